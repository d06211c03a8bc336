//! A routine's basic blocks: the state in which each is entered, and which are still to be walked.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::{Range, RangeInclusive};

use super::listing::Listing;
use super::program::Destination;
use super::state::{Observed, State};
use super::trace::Site;

/// Straight-line code, from a place that a jump can reach up to the next one.
#[derive(Default)]
pub(super) struct Block {
    /// The index of its first instruction.
    pub start: usize,
    /// What holds on all the paths that have reached it so far.
    pub entry: Option<State>,
    /// A block is run again whenever its entry state changes. Only the latest run holds for every path.
    pub run: Run,
}

/// What one pass over a block found.
#[derive(Default)]
pub(super) struct Run {
    pub observed: Observed,
    /// The calls that it made, as indices into the walk's list of calls.
    pub calls: Range<usize>,
    /// The first instruction that gave the stack pointer a run-time value.
    pub dynamic_at: Option<usize>,
    /// Where the run met bytes that are no instruction.
    pub undecodable_at: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct CallSite<'data> {
    pub destination: Destination<'data>,
    pub site: Site,
    pub depth: i64,
    pub is_tail: bool,
}

pub(super) struct Blocks {
    pub all: Vec<Block>,
    /// For each instruction: the block that starts there.
    starting_at: Vec<Option<u32>>,
    /// For each instruction: the block whose run last passed it.
    passed_by: Vec<Option<u32>>,
    /// The blocks to run, each as whether it starts with a frame, and its first instruction. Those without a
    /// frame go first, so that they are known before the walk must guess whether a call returns into them.
    pending: BinaryHeap<Reverse<(bool, usize)>>,
    /// The first instruction at which two paths met with different depths.
    pub conflict_at: Option<usize>,
}

impl Blocks {
    pub fn new(listing: &Listing) -> Self {
        let count = listing.instructions.len();
        let mut blocks = Self {
            all: Vec::with_capacity(count / 4),
            starting_at: vec![None; count],
            passed_by: vec![None; count],
            pending: BinaryHeap::new(),
            conflict_at: None,
        };
        for (_, target) in listing.branches() {
            blocks.split_at(target);
        }
        blocks
    }

    pub fn starts_at(&self, index: usize) -> bool {
        self.starting_at[index].is_some()
    }

    pub fn is_reached(&self, index: usize) -> bool {
        self.passed_by[index].is_some()
    }

    pub fn depth_at(&self, index: usize) -> Option<i64> {
        Some(self.all[self.starting_at[index]? as usize].entry.as_ref()?.depth)
    }

    pub fn mark_passed(&mut self, instructions: RangeInclusive<usize>, block: usize) {
        self.passed_by[instructions].fill(Some(block as u32));
    }

    pub fn has_pending_without_frame(&self) -> bool {
        self.pending.peek().is_some_and(|&Reverse((has_frame, _))| !has_frame)
    }

    pub fn next_pending(&mut self) -> Option<usize> {
        let next @ Reverse((_, start)) = self.pending.pop()?;
        while self.pending.peek() == Some(&next) {
            self.pending.pop();
        }
        self.starting_at[start].map(|block| block as usize)
    }

    /// Merges a path into the block that starts at `index`, and schedules the block if that changed it.
    ///
    /// Two depths that differ are a conflict, unless the deeper one is only a guess. Then the other wins.
    pub fn enter(&mut self, index: usize, arriving: &State) {
        let block = self.split_at(index);
        let is_deeper_by_guess = |deeper: &State, other: &State| {
            deeper.depth > other.depth && deeper.guessed_at.is_some() && deeper.guessed_at != other.guessed_at
        };
        match &mut self.all[block].entry {
            Some(entry) if entry.depth == arriving.depth => {
                if !entry.join(arriving) {
                    return;
                }
            }
            Some(entry) if is_deeper_by_guess(arriving, entry) => return,
            Some(entry) if !is_deeper_by_guess(entry, arriving) => {
                self.conflict_at.get_or_insert(index);
                return;
            }
            entry => *entry = Some(arriving.clone()),
        }
        self.schedule(block);
    }

    fn schedule(&mut self, block: usize) {
        let Block { start, entry, .. } = &self.all[block];
        self.pending.push(Reverse((entry.as_ref().is_some_and(|entry| entry.depth != 0), *start)));
    }

    /// The block that starts at `index`, which is made if there is none.
    fn split_at(&mut self, index: usize) -> usize {
        if let Some(block) = self.starting_at[index] {
            return block as usize;
        }
        // A run that already passed this instruction kept no state for it, so that run is repeated.
        if let Some(earlier) = self.passed_by[index] {
            self.schedule(earlier as usize);
        }
        self.starting_at[index] = Some(self.all.len() as u32);
        self.all.push(Block { start: index, ..Block::default() });
        self.all.len() - 1
    }
}
