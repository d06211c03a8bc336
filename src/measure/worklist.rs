//! The blocks that a run along all the paths of a function has yet to go through.

use std::collections::{BTreeMap, BTreeSet};

/// `S` is what the run knows at one point. A block is identified by the index of its first instruction.
pub(super) struct Worklist<S> {
    starts: BTreeMap<usize, S>,
    pending: BTreeSet<usize>,
    /// Adds what holds on another path, and tells whether that changed anything.
    join: fn(&mut S, &S) -> bool,
}

impl<S: Clone> Worklist<S> {
    pub fn new(join: fn(&mut S, &S) -> bool) -> Self {
        Self { starts: BTreeMap::new(), pending: BTreeSet::new(), join }
    }

    pub fn reach(&mut self, block: usize, state: &S) {
        let has_changed = match self.starts.get_mut(&block) {
            Some(known) => (self.join)(known, state),
            None => self.starts.insert(block, state.clone()).is_none(),
        };
        self.pending.extend(has_changed.then_some(block));
    }

    /// The first block that is waiting, and what holds at its start.
    pub fn pop(&mut self) -> Option<(usize, S)> {
        let block = self.pending.pop_first()?;
        Some((block, self.starts[&block].clone()))
    }
}
