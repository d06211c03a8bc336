//! The decoded instructions of one routine.

use std::ops::Range;

use super::arch::Architecture;
use super::effect::{Effect, Flow, Instruction, Operand};
use crate::image::Memory;

#[derive(Default)]
pub(super) struct Listing {
    /// Sorted by address.
    pub instructions: Vec<Instruction>,
    effects: Vec<Effect>,
}

impl Listing {
    /// Decodes each piece from its start to its end. `None` if a piece is not in the file.
    pub fn decode(architecture: &Architecture, memory: &Memory<'_>, pieces: &[Range<u64>]) -> Option<Self> {
        let mut listing = Self::default();
        for piece in pieces {
            let bytes = memory.bytes(piece)?;
            listing.instructions.reserve(bytes.len() / 4);
            listing.effects.reserve(bytes.len() / 4);
            (architecture.decode)(piece.start, bytes, &mut listing);
        }
        Some(listing)
    }

    /// Adds an effect to the instruction that the next `finish` completes.
    pub fn add(&mut self, effect: Effect) {
        self.effects.push(effect);
    }

    pub fn extend(&mut self, effects: impl IntoIterator<Item = Effect>) {
        self.effects.extend(effects);
    }

    pub fn finish(&mut self, address: u64, length: u8, flow: Flow) {
        let first = self.instructions.last().map_or(0, |previous| previous.effects.end);
        self.instructions.push(Instruction { address, length, flow, effects: first..self.effects.len() });
    }

    pub fn effects(&self, instruction: &Instruction) -> &[Effect] {
        &self.effects[instruction.effects.clone()]
    }

    pub fn index_of(&self, address: u64) -> Option<usize> {
        self.instructions.binary_search_by_key(&address, |instruction| instruction.address).ok()
    }

    /// The instruction that directly follows this one in memory.
    pub fn after(&self, index: usize) -> Option<usize> {
        let next = self.instructions.get(index + 1)?;
        (next.address == self.instructions[index].end()).then_some(index + 1)
    }

    /// The constants that the code mentions, sorted. The start of each jump table is among them.
    pub fn constants(&self) -> Vec<u64> {
        let mut constants = Vec::new();
        for effect in &self.effects {
            if let Effect::Set(_, _, Operand::Constant(value), _) = effect {
                constants.push(*value);
            }
        }
        constants.sort_unstable();
        constants
    }
}
