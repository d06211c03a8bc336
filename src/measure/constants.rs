//! Finds the constants that code mentions. The start of each jump table is among them.

use super::effect::{Effect, Operand, Operation, Register};

/// Sorted. `adrp`, `lui` and `auipc` give only the upper part of an address, which can point into the
/// middle of a table, so the whole address takes its place.
pub(super) fn mentioned(effects: &[Effect]) -> Vec<u64> {
    // Each value, and whether it is whole.
    let mut found: Vec<(u64, bool)> = Vec::new();
    // By register: which of those it holds, until it is put to another use than adding the rest.
    let mut held = [None::<usize>; 64];
    for &effect in effects {
        match effect {
            Effect::Set(to, operation, Operand::Constant(value), right) => {
                let is_copy = (operation, right) == (Operation::Add, Operand::ZERO);
                held[usize::from(to.0)] = is_copy.then_some(found.len());
                found.push((value, true));
            }
            Effect::Set(
                to,
                Operation::Add | Operation::Load(_),
                Operand::Register(from),
                Operand::Constant(rest),
            ) => {
                if let Some(upper) = held[usize::from(from.0)] {
                    found[upper].1 = false;
                    found.push((found[upper].0.wrapping_add(rest), true));
                }
                held[usize::from(to.0)] = None;
            }
            Effect::Set(to, _, left, right) => {
                for operand in [to.into(), left, right] {
                    if let Operand::Register(used) = operand {
                        held[usize::from(used.0)] = None;
                    }
                }
            }
            Effect::Either(to, _) => held[usize::from(to.0)] = None,
            Effect::Clobber(registers) => {
                Register::all_in(registers).for_each(|register| held[usize::from(register.0)] = None);
            }
            _ => {}
        }
    }
    let mut whole: Vec<_> =
        found.into_iter().filter_map(|(value, is_whole)| is_whole.then_some(value)).collect();
    whole.sort_unstable();
    whole
}
