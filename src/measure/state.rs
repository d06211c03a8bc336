//! What the walk knows at one point of a function.

use super::arch::Architecture;
use super::effect::{Effect, Operand, Register};
use super::value::{Value, evaluate};
use crate::image::Memory;

#[derive(Clone, Debug, Default)]
pub(super) struct State {
    /// How far the stack pointer is below its value at entry.
    pub depth: i64,
    /// Where `depth` became a guess that may be too deep: at a call that may never return, or at code that
    /// no visible path reaches.
    pub guessed_at: Option<usize>,
    /// The bit set of registers that hold a function's address on some path to here.
    pub may_hold_function: u64,
    known: Vec<(Register, Value)>,
    /// A bit set with at least the registers in `known`. It spares most effects a search of that list.
    maybe_known: u64,
}

/// What running some effects showed, beyond the state that they left.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Observed {
    /// The greatest depth of the stack pointer.
    pub deepest: i64,
    /// The depth of the lowest memory that was used below the stack pointer, in the red zone.
    pub deepest_touch: i64,
    /// The stack pointer took a value that is only known at run time.
    pub is_dynamic: bool,
    /// The last move of the stack pointer was a push.
    pub pushed: bool,
    /// The depth that the stack pointer was last compared with.
    pub probe_limit: Option<i64>,
}

impl Observed {
    /// Notes that memory below the stack pointer is in use, down to `depth`.
    pub fn touch(&mut self, depth: i64) {
        self.deepest_touch = self.deepest_touch.max(depth);
    }
}

impl State {
    /// Becomes a copy of `other` without allocating.
    pub fn reset_to(&mut self, other: &Self) {
        self.known.clone_from(&other.known);
        self.may_hold_function = other.may_hold_function;
        (self.depth, self.guessed_at, self.maybe_known) = (other.depth, other.guessed_at, other.maybe_known);
    }

    pub fn value(&self, operand: Operand) -> Option<Value> {
        match operand {
            Operand::Constant(value) => Some(Value::Constant(value)),
            Operand::Register(Register::STACK) => Some(Value::Stack(self.depth)),
            Operand::Register(wanted) if self.maybe_known & wanted.bit() == 0 => None,
            Operand::Register(wanted) => {
                self.known.iter().find(|(register, _)| *register == wanted).map(|&(_, value)| value)
            }
        }
    }

    // The innermost loop of the walk.
    #[inline(always)]
    pub fn apply(
        &mut self,
        effect: Effect,
        architecture: &Architecture,
        memory: &Memory<'_>,
        observed: &mut Observed,
    ) {
        match effect {
            Effect::Set(register, operation, left, right) => {
                let value = evaluate(operation, self.value(left), self.value(right), architecture, memory);
                if register == Register::STACK {
                    self.move_stack(value, observed);
                } else {
                    self.forget(register.bit());
                    if let Some(value) = value {
                        self.known.push((register, value));
                        self.maybe_known |= register.bit();
                    }
                }
            }
            Effect::Clobber(registers) => {
                observed.is_dynamic |= registers & Register::STACK.bit() != 0;
                self.forget(registers);
            }
            Effect::Push(bytes) => {
                self.depth += i64::from(bytes);
                observed.pushed = true;
            }
            Effect::Either(register, _) => {
                observed.is_dynamic |= register == Register::STACK;
                self.forget(register.bit());
            }
            Effect::Store(..)
            | Effect::StoreBytes(..)
            | Effect::Keep(_)
            | Effect::Mark(_)
            | Effect::KeepNumber(_) => {}
            Effect::Touch(base, offset) => {
                if let Some(Value::Stack(depth)) = self.value(base.into()) {
                    let touched = depth.saturating_sub(offset);
                    if touched > self.depth {
                        observed.touch(touched);
                    }
                }
            }
            Effect::CompareStack(other) => match self.value(other.into()) {
                // A loop that probes its way down to an aligned address always ends at that address.
                Some(Value::PageAligned(depth)) => (self.depth, observed.probe_limit) = (depth, Some(depth)),
                Some(Value::Stack(depth)) => observed.probe_limit = Some(depth),
                _ => {}
            },
        }
        observed.deepest = observed.deepest.max(self.depth);
    }

    fn move_stack(&mut self, value: Option<Value>, observed: &mut Observed) {
        observed.pushed = false;
        match value {
            Some(Value::Stack(depth) | Value::PageAligned(depth)) => self.depth = depth,
            // The walk goes on from the old depth, which makes all that follows a lower bound.
            _ => observed.is_dynamic = true,
        }
    }

    pub fn forget(&mut self, registers: u64) {
        self.may_hold_function &= !registers;
        if self.maybe_known & registers != 0 {
            self.known.retain(|(register, _)| registers & register.bit() == 0);
            self.maybe_known &= !registers;
        }
    }

    /// The bit set of registers that point into the stack.
    pub fn stack_addresses(&self) -> u64 {
        let known =
            self.known.iter().filter(|(_, value)| matches!(value, Value::Stack(_) | Value::PageAligned(_)));
        known.fold(Register::STACK.bit(), |set, (register, _)| set | register.bit())
    }

    /// Forgets all but the registers that point into the stack, such as the frame pointer.
    pub fn keep_only_stack_addresses(&mut self) {
        self.known.retain(|(_, value)| matches!(value, Value::Stack(_)));
    }

    /// Keeps what also holds in `other`, which has the same depth. Tells whether that changed anything.
    pub fn join(&mut self, other: &Self) -> bool {
        let before = (self.known.len(), self.guessed_at, self.may_hold_function);
        self.known.retain(|entry| other.known.contains(entry));
        self.guessed_at = other.guessed_at.and(self.guessed_at);
        self.may_hold_function |= other.may_hold_function;
        before != (self.known.len(), self.guessed_at, self.may_hold_function)
    }
}
