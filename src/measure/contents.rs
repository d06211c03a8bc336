//! What registers and memory can hold at one point of a function, in terms of what it was called with.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use super::effect::{Effect, Operand, Operation, Register};
use crate::image::Memory;

/// A word that can be any of more values than this counts as unknown.
const MOST_VALUES: usize = 8;

/// What an address counts from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Base {
    /// The stack pointer at the function's entry.
    Stack,
    /// What this register held at the entry, which need not be an address.
    Argument(Register),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Value {
    Constant(u64),
    Offset(Base, i64),
    /// The word that lay at this offset from an argument, at the entry.
    Field(Register, i64),
    Unknown,
}

/// All that a word can be, over all paths. It is never empty.
pub(super) type Values = BTreeSet<Value>;

pub(super) fn unknown() -> Values {
    [Value::Unknown].into()
}

/// The value, if there is no other.
pub(super) fn only(values: &Values) -> Option<Value> {
    values.first().copied().filter(|_| values.len() == 1)
}

/// Keeps the first few values, so that a counter in a loop soon stops adding more.
fn union(mut ours: Values, theirs: Values) -> Values {
    for value in theirs {
        let has_room = ours.len() + 1 < MOST_VALUES || ours.contains(&value);
        ours.insert(if has_room { value } else { Value::Unknown });
    }
    ours
}

/// The keys at which two maps differ.
fn differing<K: Copy + Ord>(ours: &BTreeMap<K, Rc<Values>>, theirs: &BTreeMap<K, Rc<Values>>) -> Vec<K> {
    if std::ptr::eq(ours, theirs) {
        return Vec::new();
    }
    let changed = ours.iter().filter(|&(key, values)| theirs.get(key) != Some(values)).map(|(key, _)| key);
    changed.chain(theirs.keys().filter(|key| !ours.contains_key(key))).copied().collect()
}

/// Every block of a function has a copy of this, and most values are the same in all the copies, so they are shared
/// through `Rc`.
#[derive(Clone, Default)]
pub(super) struct Contents {
    /// A register that is missing has an unknown value.
    registers: BTreeMap<Register, Rc<Values>>,
    /// A word that is missing is as it was at the entry.
    words: Rc<BTreeMap<(Base, i64), Rc<Values>>>,
}

impl Contents {
    pub fn at_entry(arguments: impl Iterator<Item = Register>) -> Self {
        let bases = arguments.map(|it| (it, Base::Argument(it))).chain([(Register::STACK, Base::Stack)]);
        let mut contents = Self::default();
        bases.for_each(|(register, base)| contents.set(register, [Value::Offset(base, 0)].into()));
        contents
    }

    pub fn get(&self, operand: impl Into<Operand>) -> Values {
        match operand.into() {
            Operand::Constant(constant) => [Value::Constant(constant)].into(),
            Operand::Register(register) => {
                self.registers.get(&register).map_or_else(unknown, |it| Values::clone(it))
            }
        }
    }

    pub fn set(&mut self, register: Register, values: Values) {
        if values.len() > MOST_VALUES || only(&values) == Some(Value::Unknown) {
            self.registers.remove(&register);
        } else {
            self.registers.insert(register, values.into());
        }
    }

    /// The one place that a register points to.
    pub fn address(&self, register: Register) -> Option<(Base, i64)> {
        let Value::Offset(base, offset) = only(&self.get(register))? else { return None };
        Some((base, offset))
    }

    pub fn read(&self, (base, start): (Base, i64), offset: i64) -> Values {
        let offset = start.wrapping_add(offset);
        self.words.get(&(base, offset)).map(|it| Values::clone(it)).unwrap_or_else(|| match base {
            Base::Argument(register) => [Value::Field(register, offset)].into(),
            Base::Stack => unknown(),
        })
    }

    pub fn write(&mut self, (base, start): (Base, i64), offset: i64, values: Values) {
        let values = if values.len() > MOST_VALUES { unknown() } else { values };
        let place = (base, start.wrapping_add(offset));
        if base != Base::Stack || only(&values) != Some(Value::Unknown) {
            Rc::make_mut(&mut self.words).insert(place, values.into());
        } else if self.words.contains_key(&place) {
            Rc::make_mut(&mut self.words).remove(&place);
        }
    }

    pub fn forget(&mut self, registers: u64) {
        self.registers.retain(|register, _| registers & register.bit() == 0);
    }

    /// Whether the branch that was just applied is taken, if that is certain.
    pub fn take_condition(&mut self) -> Option<bool> {
        let mut is_zero = |register| match only(self.registers.remove(&register)?.as_ref())? {
            Value::Constant(constant) => Some(constant == 0),
            _ => None,
        };
        is_zero(Register::TAKEN_IF_ZERO).or_else(|| Some(!is_zero(Register::TAKEN_UNLESS_ZERO)?))
    }

    /// Goes on after a call, with the memory and the `changed` registers that the callee left.
    pub fn return_from(&mut self, callee: Self, changed: u64) {
        self.forget(changed);
        self.registers.extend(callee.registers.into_iter().filter(|(it, _)| changed & it.bit() != 0));
        let top = self.address(Register::STACK).map_or(i64::MIN, |(_, offset)| offset);
        self.words = callee.words;
        Rc::make_mut(&mut self.words).retain(|&(base, offset), _| base != Base::Stack || offset >= top);
    }

    /// Adds what can hold on another path, and tells whether that changed anything.
    pub fn join(&mut self, other: &Self) -> bool {
        let mut has_changed = false;
        for register in differing(&self.registers, &other.registers) {
            let ours = self.get(register);
            self.set(register, union(ours.clone(), other.get(register)));
            has_changed |= self.get(register) != ours;
        }
        for place in differing(&self.words, &other.words) {
            let ours = self.read(place, 0);
            let joined = union(ours.clone(), other.read(place, 0));
            if joined != ours {
                self.write(place, 0, joined);
                has_changed |= self.read(place, 0) != ours;
            }
        }
        has_changed
    }

    pub fn apply(&mut self, effect: Effect, memory: &Memory<'_>) {
        match effect {
            Effect::Set(to, operation, left, right) => {
                let (left, right) = (self.get(left), self.get(right));
                let pairs = left.iter().flat_map(|&left| right.iter().map(move |&right| (left, right)));
                self.set(to, pairs.flat_map(|pair| self.evaluate(operation, pair, memory)).collect());
            }
            Effect::Clobber(registers) => self.forget(registers),
            Effect::Push(bytes) => {
                self.apply(Effect::offset(Register::STACK, Register::STACK, -i64::from(bytes)), memory)
            }
            Effect::Either(to, other) => self.set(to, &self.get(to) | &self.get(other)),
            Effect::Store(from, base, offset) => {
                if let Some(address) = self.address(base) {
                    self.write(address, offset, self.get(from));
                }
            }
            // A loop that probes a large frame ends where the stack pointer has reached this register.
            Effect::CompareStack(limit) => self.set(Register::STACK, self.get(limit)),
            Effect::StoreBytes(..)
            | Effect::Touch(..)
            | Effect::Keep(_)
            | Effect::Mark(_)
            | Effect::KeepNumber(_) => {}
        }
    }

    fn evaluate(&self, operation: Operation, operands: (Value, Value), memory: &Memory<'_>) -> Values {
        use Operation::{Add, And, Load, Multiply, Or, ShiftLeft, Subtract};
        use Value::{Constant, Offset};
        let value = match (operation, operands) {
            (Add, (value, Constant(0))) => value,
            (Add, (Constant(a), Constant(b))) => Constant(a.wrapping_add(b)),
            (Subtract, (Constant(a), Constant(b))) => Constant(a.wrapping_sub(b)),
            (Multiply, (Constant(a), Constant(b))) => Constant(a.wrapping_mul(b)),
            (And, (Constant(a), Constant(b))) => Constant(a & b),
            (Or, (Constant(a), Constant(b))) => Constant(a | b),
            (ShiftLeft, (Constant(a), Constant(by @ ..64))) => Constant(a << by),
            (Add, (Offset(base, at), Constant(by))) => Offset(base, at.wrapping_add_unsigned(by)),
            (Subtract, (Offset(base, at), Constant(by))) => Offset(base, at.wrapping_sub_unsigned(by)),
            (And, (Offset(Base::Stack, at), Constant(mask))) => Offset(Base::Stack, at & mask.cast_signed()),
            (Load(width), (Constant(a), Constant(b))) => {
                memory.read(a.wrapping_add(b), width.bytes).map_or(Value::Unknown, Constant)
            }
            (Load(width), (Offset(base, at), Constant(by))) if width.bytes == 8 => {
                return self.read((base, at), by.cast_signed());
            }
            _ => Value::Unknown,
        };
        [value].into()
    }
}
