//! The addresses of functions and vtables that one routine hands around.
//!
//! x86-64 makes many direct calls through a register, so loading an address is not yet handing it on.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use crate::measure::effect::{Effect, Operand, Operation, Register};
use crate::measure::priorities::{SYSTEM, VTOR};
use crate::measure::program::Program;
use crate::measure::state::{Observed, State};
use crate::measure::value::Value;
use crate::model::firmware::Mark;

/// One place where a routine hands an address around.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::measure) struct Mention {
    pub address: u64,
    pub how: How,
    /// The index in the listing of the effect that makes the mention.
    pub position: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(in crate::measure) enum How {
    Loaded,
    Kept,
    /// As an argument or a result.
    Passed,
    /// The address is one of two, between which a conditional move chooses.
    Chosen,
    /// The address is put on the stack, or may be left in an argument's register. Both also happen to the address
    /// of a function that is only called directly.
    Spilled,
}

#[derive(Default)]
pub(super) struct Mentions {
    position: u32,
    /// The routine writes to `VTOR`, or has that address in a register.
    pub moves_vectors: bool,
    /// The routine has the address of some system register of a Cortex-M.
    pub has_system_address: bool,
    pub marks: BTreeSet<Mark>,
    handed_on: Vec<Mention>,
    /// The functions that were in a register, perhaps only to be called.
    loaded: Vec<u64>,
    /// Set if one of `loaded` was handed on where the walk no longer knew which. All of them then count as handed
    /// on in this way.
    lost: Option<How>,
}

impl Mentions {
    pub fn move_to(&mut self, position: u32) {
        self.position = position;
    }

    fn add(&mut self, address: u64, how: How) {
        self.handed_on.push(Mention { address, how, position: self.position });
    }

    /// Applies an effect to the state, and notes what it does with an address.
    #[inline(always)]
    pub fn apply(
        &mut self,
        effect: Effect,
        program: &Program<'_, '_>,
        state: &mut State,
        observed: &mut Observed,
    ) {
        let (architecture, memory) = (program.architecture, &program.image.memory);
        match effect {
            Effect::Keep(Operand::Register(register)) => self.leave_sight(register.bit(), How::Kept, state),
            Effect::Mark(mark) => _ = self.marks.insert(mark),
            Effect::Store(register, base, offset) => {
                if let Some(Value::Constant(address)) = state.value(base.into()) {
                    self.moves_vectors |= program.image.platform.is_thumb
                        && address.wrapping_add_signed(offset) == u64::from(VTOR);
                }
                let is_on_stack = matches!(state.value(base.into()), Some(Value::Stack(_)));
                self.leave_sight(register.bit(), if is_on_stack { How::Spilled } else { How::Kept }, state);
            }
            Effect::Either(to, other) => {
                if let Some(Value::Constant(address)) = state.value(other.into()) {
                    self.load(other, address, program, state);
                }
                self.leave_sight(to.bit() | other.bit(), How::Chosen, state);
                state.apply(effect, architecture, memory, observed);
            }
            Effect::KeepNumber(_) if program.image.is_position_independent() => {}
            Effect::Keep(Operand::Constant(address)) | Effect::KeepNumber(address) => {
                let both =
                    [Some(address), memory.read(address, architecture.word_bytes)].into_iter().flatten();
                let taken =
                    both.filter(|&address| program.is_function(address) || program.is_in_vtable(address));
                taken.for_each(|address| self.add(address, How::Kept));
            }
            // A function can lie at 0x110000 by chance, which is also how an `Option<char>` says `None`.
            _ if effect.is_number() && program.image.is_position_independent() => {
                state.apply(effect, architecture, memory, observed)
            }
            Effect::Set(to, operation, left, right) if to != Register::SCRATCH => {
                let source = match left {
                    Operand::Register(source) if state.may_hold_function & source.bit() != 0 => Some(source),
                    _ => None,
                };
                let is_copy = (operation, right) == (Operation::Add, Operand::ZERO);
                if let Some(source) = source.filter(|_| !is_copy) {
                    self.compute_with(source, to, program, state);
                }
                state.apply(effect, architecture, memory, observed);
                // Arm makes an address with `movw` and `movt`, or loads it from a pool. So a lone 16-bit constant
                // is a number, even if it equals a function's address, as it can where flash starts at 0.
                let is_number = is_copy
                    && matches!(left, Operand::Constant(_))
                    && program.image.platform.architecture == object::Architecture::Arm;
                match state.value(to.into()) {
                    Some(Value::Constant(number)) if is_number && number <= u16::MAX.into() => {}
                    Some(Value::Constant(address)) => self.load(to, address, program, state),
                    _ if source.is_some() && is_copy => state.may_hold_function |= to.bit(),
                    _ => {}
                }
            }
            _ => state.apply(effect, architecture, memory, observed),
        }
        self.position += 1;
    }

    fn load(&mut self, register: Register, address: u64, program: &Program<'_, '_>, state: &mut State) {
        if program.is_function(address) {
            state.may_hold_function |= register.bit();
            if program.architecture.passing.is_some() {
                self.loaded.push(address)
            } else {
                self.add(address, How::Loaded)
            }
        } else if program.may_start_table(address) {
            self.add(address, How::Loaded);
        } else if program.image.platform.is_thumb {
            self.moves_vectors |= address == u64::from(VTOR);
            self.has_system_address |= SYSTEM.contains(&(address as u32));
        }
    }

    /// Handles arithmetic on a register that seems to hold a function's address. The upper part of another address,
    /// as `adrp` or `lui` gives it, can equal a function's by chance. So where a load alone counts as a mention,
    /// that mention is taken back.
    fn compute_with(&mut self, source: Register, to: Register, program: &Program<'_, '_>, state: &State) {
        if program.architecture.passing.is_some() {
            self.leave_sight(source.bit(), How::Kept, state);
        } else if source == to {
            self.handed_on.pop_if(|last| state.value(source.into()) == Some(Value::Constant(last.address)));
        }
    }

    /// Notes the functions in this bit set of registers as passed to a callee, or returned to the caller.
    pub fn hand_on(&mut self, registers: u64, state: &State) {
        self.leave_sight(registers, How::Passed, state);
    }

    /// Notes that any function's address in this bit set of registers goes where the walk cannot follow it.
    fn leave_sight(&mut self, registers: u64, how: How, state: &State) {
        for register in Register::all_in(registers & state.may_hold_function) {
            match state.value(register.into()) {
                Some(Value::Constant(address)) => self.add(address, how),
                _ if matches!(how, How::Spilled | How::Passed) => {
                    self.lost = self.lost.or(Some(How::Spilled))
                }
                _ => self.lost = Some(How::Chosen),
            }
        }
    }

    pub fn loads_functions(&self) -> bool {
        !self.loaded.is_empty()
    }

    /// The functions that were loaded and not handed on.
    pub fn only_loaded(&self) -> impl Iterator<Item = u64> {
        let handed_on = FxHashSet::from_iter(self.handed_on.iter().map(|mention| mention.address));
        self.loaded.iter().copied().filter(move |address| !handed_on.contains(address))
    }

    pub fn finish(mut self) -> Vec<Mention> {
        if let Some(how) = self.lost {
            std::mem::take(&mut self.loaded).into_iter().for_each(|address| self.add(address, how));
        }
        self.handed_on.sort_unstable();
        self.handed_on.dedup();
        self.handed_on
    }
}
