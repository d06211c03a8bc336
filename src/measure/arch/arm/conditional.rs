//! Turns `it` blocks into branches.
//!
//! The walk follows the instructions that run whenever the block's last one does, since only that one
//! may jump. The `it` becomes a branch past them, and clobbers whatever the others may write.

use capstone::arch::arm::ArmInsn::{ARM_INS_B, ARM_INS_IT};

use super::decoded::{Decoded, PC};
use crate::measure::effect::{Effect, Flow, Operand, Register};
use crate::measure::listing::Listing;

/// How an instruction takes part in conditional execution, which its flow and its effects do not tell.
#[derive(Clone, Copy, Default)]
pub(super) struct Predication {
    /// The condition of an `it` or a branch. Any other instruction gets its condition from the `it`
    /// before it.
    condition: Option<u8>,
    /// The mask of an `it`, or 0 for any other instruction.
    mask: u8,
    sets_flags: bool,
}

impl Predication {
    pub fn of(decoded: &Decoded<'_>) -> Self {
        match (decoded.id, decoded.bytes()) {
            // Read from the encoding: capstone loses count of a block that has an instruction it refuses.
            (ARM_INS_IT, &[fields @ ..0xE0, _]) => {
                Self { condition: Some(fields >> 4), mask: fields & 0xF, sets_flags: false }
            }
            (ARM_INS_B, _) => Self { condition: decoded.condition(), ..Self::default() },
            _ => Self { sets_flags: decoded.sets_flags(), ..Self::default() },
        }
    }

    /// The condition of this instruction, and of each in the block that it opens.
    fn conditions(self) -> impl Iterator<Item = u8> {
        let later = (self.mask.trailing_zeros() + 1..4).rev().map(move |bit| self.mask >> bit & 1);
        self.condition.into_iter().flat_map(move |first| {
            let block = std::iter::once(first).chain(later.clone().map(move |lowest| first & !1 | lowest));
            std::iter::once(first).chain(block.filter(move |_| self.mask != 0))
        })
    }
}

/// Appends the instructions of `unconditional`, with each `it` block made a branch. `predications` has one entry
/// for each instruction.
pub(super) fn apply(unconditional: &Listing, predications: &[Predication], listing: &mut Listing) {
    let mut index = 0;
    while let Some(instruction) = unconditional.instructions.get(index) {
        if predications[index].mask == 0 {
            listing.extend(unconditional.effects(index..=index).iter().copied());
            listing.finish(instruction.address, instruction.length, instruction.flow);
            index += 1;
        } else {
            let block = ItBlock::new(unconditional, predications, index);
            block.append_to(listing);
            index = block.last() + 1;
        }
    }
}

struct ItBlock<'a> {
    code: &'a Listing,
    predications: &'a [Predication],
    /// The index of the `it`.
    start: usize,
    /// One for each instruction from `start` on.
    conditions: Vec<u8>,
}

impl<'a> ItBlock<'a> {
    fn new(code: &'a Listing, predications: &'a [Predication], start: usize) -> Self {
        let mut block = Self { code, predications, start, conditions: Vec::new() };
        block.take_in(start);
        // A conditional epilogue can be longer than one block. Its parts run together or not at all.
        while block.is_unfinished_epilogue() {
            block.take_in(block.last() + 1);
        }
        block
    }

    fn take_in(&mut self, index: usize) {
        self.conditions.extend(self.predications[index].conditions().take(self.predications.len() - index));
    }

    fn last(&self) -> usize {
        self.start + self.conditions.len() - 1
    }

    fn condition(&self, index: usize) -> u8 {
        self.conditions[index - self.start]
    }

    fn written(&self, index: usize) -> u64 {
        self.code.effects(index..=index).iter().fold(0, |set, effect| set | effect.written())
    }

    fn is_unfinished_epilogue(&self) -> bool {
        let last = self.last();
        self.predications.get(last + 1).is_some_and(|next| next.condition == Some(self.condition(last)))
            && self.code.instructions[last].flow == Flow::Next
            && (self.start..=last).any(|index| self.written(index) & Register::STACK.bit() != 0)
    }

    fn append_to(&self, listing: &mut Listing) {
        let last = self.last();
        // After `cmp`, the same condition no longer means that the same instructions run.
        let flags_set_at =
            (self.start..last).rfind(|&index| self.predications[index].sets_flags).unwrap_or(self.start);
        let is_followed = |index| index > flags_set_at && self.condition(index) == self.condition(last);
        let others = (self.start..=last).filter(|&index| !is_followed(index));
        let clobbered = others.fold(0, |set, index| set | self.written(index));
        listing.extend((clobbered != 0).then_some(Effect::Clobber(clobbered)));

        for index in self.start..=last {
            let instruction = &self.code.instructions[index];
            for &effect in self.code.effects(index..=index) {
                match effect {
                    _ if is_followed(index) => listing.add(effect),
                    Effect::Mark(_) => listing.add(effect),
                    // A store that may or may not happen leaves the memory unknown. So its address is still
                    // computed, and it stores the clobbered `PC`, which serves as an unknown value.
                    Effect::Set(Register::SCRATCH, ..) if listing.has_moves => listing.add(effect),
                    Effect::StoreBytes(_, bytes, base, offset) => listing
                        .extend([Effect::Clobber(PC.bit()), Effect::StoreBytes(PC, bytes, base, offset)]),
                    _ => {}
                }
            }
            let flow = match instruction.flow {
                _ if index == self.start => Flow::Branch(self.code.instructions[last].end()),
                Flow::Next | Flow::Padding => Flow::Next,
                // The processor's manual allows no jump before the end of a block.
                _ if index != last => Flow::Invalid,
                Flow::Branch(target) => Flow::Jump(Operand::Constant(target)),
                flow => flow,
            };
            listing.finish(instruction.address, instruction.length, flow);
        }
    }
}
