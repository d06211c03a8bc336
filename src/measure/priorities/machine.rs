//! The registers and the stack of a Cortex-M at one point of a run, and what its stores do to the priorities.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::word::Word;
use crate::image::Memory;
use crate::measure::effect::{Effect, Operand, Operation, Register};

/// The addresses of the System Control Space, which holds the interrupt controller's registers.
pub(in crate::measure) const SYSTEM: Range<u32> = 0xE000_E000..0xE000_F000;
/// The register that holds the address of the vector table.
pub(in crate::measure) const VTOR: u32 = 0xE000_ED08;
/// The priority registers of the system exceptions and of the interrupts. Each range has one byte for each vector,
/// and comes with the number of its first vector.
const PRIORITIES: [(Range<u32>, u32); 2] = [(0xE000_ED18..0xE000_ED24, 4), (0xE000_E400..0xE000_E5F0, 16)];
/// The first system priority is that of vector 4. So code that indexes them by vector uses a base address four
/// bytes before their range.
const BEFORE_THE_FIRST: u32 = 4;
/// The made-up addresses of the simulated stack, chosen where no microcontroller has memory.
const STACK: Range<u32> = 0xF000_0000..0xF100_0000;
const STACK_AT_ENTRY: u32 = 0xF0F0_0000;
/// r0 to r3.
const ARGUMENTS: u64 = 0b1111;

/// A store to a priority register. `None` is a vector or a priority that is not known.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Write {
    pub vector: Option<u32>,
    pub priority: Option<u8>,
}

impl Write {
    pub const ANY: Self = Self { vector: None, priority: None };
}

#[derive(Clone, PartialEq)]
pub(super) struct Machine {
    /// A register that is missing has an unknown value.
    registers: BTreeMap<Register, Word>,
    /// The words of the stack, by their aligned address. A word that is missing has an unknown value.
    stack: BTreeMap<u32, Word>,
    pub has_moved_vectors: bool,
}

impl Machine {
    pub fn at_entry() -> Self {
        let registers = [(Register::STACK, STACK_AT_ENTRY.into())].into();
        Self { registers, stack: BTreeMap::new(), has_moved_vectors: false }
    }

    pub fn get(&self, operand: Operand) -> Word {
        match operand {
            Operand::Constant(value) => (value as u32).into(),
            Operand::Register(register) => self.registers.get(&register).copied().unwrap_or_default(),
        }
    }

    /// Whether one of a bit set of registers holds the address of a system register.
    pub fn points_to_system(&self, registers: u64) -> bool {
        Register::all_in(registers).any(|register| is_system(self.get(register.into())))
    }

    pub fn hands_on_system_address(&self) -> bool {
        self.points_to_system(ARGUMENTS)
    }

    /// Goes on after a call that was not followed, and that may have written behind its arguments.
    pub fn skip_call(&mut self, changed: u64) {
        let arguments = Register::all_in(ARGUMENTS).filter_map(|register| self.get(register.into()).base());
        if let Some(lowest) = arguments.filter(|address| STACK.contains(address)).min() {
            self.forget_stack_from(lowest);
        }
        self.forget(changed);
    }

    /// Goes on after a call that was followed. Only the `results` of a callee's registers mean anything.
    pub fn return_from(&mut self, mut callee: Self, results: u64, changed: u64) {
        self.forget(changed);
        callee.forget(!results);
        self.registers.append(&mut callee.registers);
        let top = self.get(Register::STACK.into()).constant().unwrap_or(0);
        (self.stack, self.has_moved_vectors) = (callee.stack.split_off(&top), callee.has_moved_vectors);
    }

    /// Adds what can hold on another path, and tells whether that changed anything.
    pub fn join(&mut self, other: &Self) -> bool {
        let joined = Self {
            registers: joined(&self.registers, &other.registers),
            stack: joined(&self.stack, &other.stack),
            has_moved_vectors: self.has_moved_vectors || other.has_moved_vectors,
        };
        std::mem::replace(self, joined) != *self
    }

    pub fn apply(&mut self, effect: Effect, memory: &Memory<'_>, writes: &mut BTreeSet<Write>) {
        let compute = |operation, left, right| Word::compute(operation, left, right, is_watched);
        match effect {
            Effect::Set(to, Operation::Load(width), base, offset) => {
                let address = compute(Operation::Add, self.get(base), self.get(offset));
                let word = address.constant().map(|address| self.load(address, width.bytes, memory));
                let word = word.unwrap_or_default();
                let extended = word.constant().map(|value| (width.extend(value.into()) as u32).into());
                self.registers.insert(to, if width.signed { extended.unwrap_or_default() } else { word });
            }
            Effect::Set(to, Operation::Add, from, Operand::ZERO) => {
                self.registers.insert(to, self.get(from));
            }
            Effect::Set(to, operation, left, right) => {
                self.registers.insert(to, compute(operation, self.get(left), self.get(right)));
            }
            Effect::StoreBytes(from, bytes, base, offset) => {
                let address = compute(Operation::Add, self.get(base.into()), (offset as u32).into());
                let address = if offset == 0 { self.get(base.into()) } else { address };
                self.store(self.get(from.into()), bytes, address, writes);
            }
            _ => self.forget(effect.written()),
        }
    }

    fn load(&self, address: u32, bytes: u8, memory: &Memory<'_>) -> Word {
        let place = address % 4;
        match self.stack.get(&(address - place)) {
            Some(word) if place + u32::from(bytes) <= 4 => {
                word.shifted(-8 * place.cast_signed()).low_bytes(bytes)
            }
            _ if vector_at(address).is_some() => Word::read_from(address).low_bytes(bytes),
            _ => {
                let constant = memory.read(address.into(), bytes).map(|value| Word::from(value as u32));
                constant.unwrap_or_default().low_bytes(bytes)
            }
        }
    }

    fn store(&mut self, value: Word, bytes: u8, address: Word, writes: &mut BTreeSet<Write>) {
        let is_on_stack = address.base().is_some_and(|address| STACK.contains(&address));
        // Once the address of a priority register is stored outside the stack, any code could write through it.
        if !is_on_stack && value.base().is_some_and(may_index_priorities) {
            writes.insert(Write::ANY);
        }
        match (address.constant(), address.near) {
            (Some(address), _) if is_on_stack && address % 4 + u32::from(bytes) <= 4 => {
                let word = self.stack.entry(address & !3).or_default();
                *word = word.with_bytes(address % 4, bytes, value);
            }
            (Some(address), _) | (_, Some(address)) if is_on_stack => self.forget_stack_from(address & !3),
            (Some(address), _) => {
                self.has_moved_vectors |= address == VTOR;
                let changed = (0..bytes.into()).filter(|&place| !value.keeps_byte(address, place));
                writes.extend(changed.filter_map(|place| {
                    let vector = vector_at(address.checked_add(place)?)?;
                    Some(Write { vector: Some(vector), priority: value.byte(place) })
                }));
            }
            // The priorities are the only system registers that code writes one byte at a time.
            (_, Some(base)) if may_index_priorities(base) || bytes == 1 => _ = writes.insert(Write::ANY),
            _ => writes.extend(address.shares_upper_half_with(SYSTEM.start).then_some(Write::ANY)),
        }
    }

    fn forget(&mut self, registers: u64) {
        self.registers.retain(|register, _| registers & register.bit() == 0);
    }

    /// Forgets the stack from `lowest` upwards. Words that hold a system register's address are kept, so that a
    /// later store through one is not missed.
    fn forget_stack_from(&mut self, lowest: u32) {
        self.stack.retain(|&address, word| address < lowest || is_system(*word));
    }
}

fn joined<K: Copy + Ord>(ours: &BTreeMap<K, Word>, theirs: &BTreeMap<K, Word>) -> BTreeMap<K, Word> {
    let join = |&key: &K| {
        let both = [ours, theirs].map(|side| side.get(&key).copied().unwrap_or_default());
        let watched = both.iter().filter_map(|word| word.base()).filter(|&address| is_watched(address));
        // Of two addresses, keep a priority register's, or else the lower. A fixed order makes loops converge.
        let word = match watched.min_by_key(|&address| (!may_index_priorities(address), address)) {
            Some(address) if both[0] != both[1] => Word::near(address),
            _ => both[0].or_else(both[1]),
        };
        (word != Word::default()).then_some((key, word))
    };
    ours.keys().chain(theirs.keys()).filter_map(join).collect()
}

fn vector_at(address: u32) -> Option<u32> {
    let (range, first) = PRIORITIES.iter().find(|(range, _)| range.contains(&address))?;
    Some(first + (address - range.start))
}

fn may_index_priorities(base: u32) -> bool {
    vector_at(base).or(vector_at(base.wrapping_add(BEFORE_THE_FIRST))).is_some()
}

fn is_system(word: Word) -> bool {
    word.base().is_some_and(|address| SYSTEM.contains(&address))
}

fn is_watched(address: u32) -> bool {
    SYSTEM.contains(&address) || STACK.contains(&address)
}
