//! Finds the constants that code mentions. The start of each jump table is among them.

use super::effect::{Effect, Operand, Operation, Register};
use super::listing::Listing;

/// The constants in the code, sorted.
///
/// `adrp`, `lui` and `auipc` give only the upper part of an address, which by chance can point into the
/// middle of a table. So once the lower part is added, the whole address replaces the upper part.
pub(super) fn mentioned(listing: &Listing) -> Vec<u64> {
    // Each constant, with false once it has turned out to be only the upper part of an address.
    let mut found: Vec<(u64, bool)> = Vec::new();
    // For each register, the index in `found` of the constant that it holds and that may be an upper part.
    let mut held = [None::<usize>; 64];
    for &effect in listing.all_effects() {
        match effect {
            Effect::Set(to, operation, Operand::Constant(value), right) => {
                let is_copy = (operation, right) == (Operation::Add, Operand::ZERO) || effect.is_number();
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
