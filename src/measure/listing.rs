//! The decoded instructions of one routine.

use std::ops::{Range, RangeInclusive};

use super::arch::{Architecture, TRAPPING_PADDING};
use super::effect::{Effect, Flow, Instruction, Operand};
use crate::image::Memory;

const NO_INSTRUCTION: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Listing {
    /// Sorted by address.
    pub instructions: Vec<Instruction>,
    effects: Vec<Effect>,
    /// The start of each decoded piece, and its part of `starting_at`.
    pieces: Vec<(u64, Range<usize>)>,
    /// For each byte of code: the index of the instruction that starts there, or `NO_INSTRUCTION`.
    starting_at: Vec<u32>,
    /// Whether this is a "listing with moves": the decoder also reports the loads, stores and copies that a frame
    /// does not depend on, so that a value can be followed through memory. That is slower.
    pub has_moves: bool,
}

impl Listing {
    pub fn with_moves() -> Self {
        Self { has_moves: true, ..Self::default() }
    }

    /// Replaces the contents with each piece, from its start to its end. `None` if one is not in the file.
    pub fn decode(
        &mut self,
        architecture: &Architecture,
        memory: &Memory<'_>,
        pieces: &[Range<u64>],
    ) -> Option<&Self> {
        self.instructions.clear();
        self.effects.clear();
        self.pieces.clear();
        self.starting_at.clear();
        for piece in pieces {
            self.append_from(architecture, memory, piece)?;
        }
        Some(self)
    }

    /// Each part of the piece is decoded in its own instruction set.
    pub fn append_from(
        &mut self,
        architecture: &Architecture,
        memory: &Memory<'_>,
        piece: &Range<u64>,
    ) -> Option<()> {
        let Some(decode_a32) = architecture.decode_a32 else {
            self.append(architecture, piece.start, memory.bytes(piece)?);
            return Some(());
        };
        for (part, is_a32) in memory.by_instruction_set(piece) {
            self.append_by(
                if is_a32 { decode_a32 } else { architecture.decode },
                part.start,
                memory.bytes(&part)?,
            );
        }
        Some(())
    }

    pub fn append(&mut self, architecture: &Architecture, start: u64, bytes: &[u8]) {
        self.append_by(architecture.decode, start, bytes);
    }

    fn append_by(&mut self, decode: fn(u64, &[u8], &mut Self), start: u64, bytes: &[u8]) {
        let (first_byte, first_instruction) = (self.starting_at.len(), self.instructions.len());
        self.instructions.reserve(bytes.len() / 4);
        self.effects.reserve(bytes.len() / 4);
        decode(start, bytes, self);
        self.starting_at.resize(first_byte + bytes.len(), NO_INSTRUCTION);
        for (index, instruction) in self.instructions.iter().enumerate().skip(first_instruction) {
            self.starting_at[first_byte + instruction.address.wrapping_sub(start) as usize] = index as u32;
        }
        self.pieces.push((start, first_byte..self.starting_at.len()));
    }

    /// Adds an effect to the instruction that the next `finish` completes.
    pub fn add(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    /// Replaces the latest effect, as when a `jalr` shows that the `auipc` before it was half of a call.
    pub fn replace_last(&mut self, effect: Effect) {
        self.effects.last_mut().into_iter().for_each(|last| *last = effect);
    }

    pub fn extend(&mut self, effects: impl IntoIterator<Item = Effect>) {
        effects.into_iter().for_each(|effect| self.add(effect));
    }

    /// Completes an instruction, with the effects that were added since the last one.
    pub fn finish(&mut self, address: u64, length: u8, flow: Flow) {
        self.instructions.push(Instruction { address, length, flow, effects_end: self.effects.len() as u32 });
    }

    /// The place of an instruction's first effect among those of the whole listing.
    pub fn first_effect(&self, instruction: usize) -> u32 {
        instruction.checked_sub(1).map_or(0, |previous| self.instructions[previous].effects_end)
    }

    pub fn effects(&self, instructions: RangeInclusive<usize>) -> &[Effect] {
        let (first, last) = instructions.into_inner();
        &self.effects[self.first_effect(first) as usize..self.instructions[last].effects_end as usize]
    }

    pub fn all_effects(&self) -> &[Effect] {
        &self.effects
    }

    /// The instruction that an effect belongs to. `effect` counts from the first effect of instruction `first`.
    pub fn owner_of_effect(&self, first: usize, effect: usize) -> usize {
        let position = self.effects(0..=first).len() - self.effects(first..=first).len() + effect;
        self.instructions.partition_point(|instruction| instruction.effects_end as usize <= position)
    }

    pub fn pieces(&self) -> impl Iterator<Item = Range<u64>> {
        self.pieces.iter().map(|(start, part)| *start..start.wrapping_add(part.len() as u64))
    }

    pub fn index_of(&self, address: u64) -> Option<usize> {
        self.pieces.iter().find_map(|(start, part)| {
            let offset = usize::try_from(address.checked_sub(*start)?).ok()?;
            let index = *self.starting_at[part.clone()].get(offset)?;
            (index != NO_INSTRUCTION).then_some(index as usize)
        })
    }

    /// The instruction that directly follows this one in memory.
    pub fn after(&self, index: usize) -> Option<usize> {
        let next = self.instructions.get(index + 1)?;
        (next.address == self.instructions[index].end()).then_some(index + 1)
    }

    /// Each branch and jump to a fixed place in the listing, as the indices of itself and of its target.
    pub fn branches(&self) -> impl Iterator<Item = (usize, usize)> {
        self.instructions.iter().enumerate().filter_map(|(index, instruction)| match instruction.flow {
            Flow::Branch(target) | Flow::Jump(Operand::Constant(target)) => {
                Some((index, self.index_of(target)?))
            }
            _ => None,
        })
    }

    /// Whether a run gets past the padding that ends at `index`. The instruction before it must go straight on, and
    /// be no call.
    pub fn runs_through_padding(&self, index: usize, memory: &Memory<'_>) -> bool {
        let is_nop = |it: &&Instruction| {
            let bytes = memory.bytes(&(it.address..it.end())).unwrap_or_default();
            it.flow == Flow::Padding && !TRAPPING_PADDING.contains(&bytes)
        };
        let before = self.instructions.iter().take(index + 1).rev().find(|it| !is_nop(it));
        before.is_none_or(|last| matches!(last.flow, Flow::Next | Flow::Branch(_)))
    }

    /// Whether some instruction returns or leaves the listing.
    pub fn has_way_out(&self) -> bool {
        let runs_off_its_end =
            self.instructions.last().is_none_or(|last| matches!(last.flow, Flow::Next | Flow::Branch(_)));
        runs_off_its_end
            || self.instructions.iter().any(|instruction| match instruction.flow {
                Flow::Jump(Operand::Constant(target)) | Flow::Branch(target) => {
                    self.index_of(target).is_none()
                }
                Flow::Return | Flow::Jump(_) | Flow::Invalid => true,
                Flow::Next | Flow::Padding | Flow::Call(_) | Flow::Trap => false,
            })
    }
}
