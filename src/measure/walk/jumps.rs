//! Branches, jumps and jump tables.

use super::{Stopped, Walk};
use crate::measure::blocks::Run;
use crate::measure::effect::{Flow, Operand, Register};
use crate::measure::program::{Destination, Role};
use crate::measure::state::State;
use crate::measure::value::{Table, Value};

/// An interpreter jumps through one large table from every arm, which must not use up the walk's steps.
const TARGETS_PER_STEP: usize = 16;

impl Walk<'_, '_> {
    /// Assembly can fall through into the next function, which counts as a tail call.
    pub(super) fn run_off_end(&mut self, address: u64, state: &State) {
        if let Some(next) =
            self.program.image.routines.containing(address).filter(|_| state.guessed_at.is_none())
        {
            self.add_call(Destination::Routine(next), state, true);
        }
    }

    /// Tells whether the run goes straight on.
    pub(super) fn branch(
        &mut self,
        index: usize,
        target: u64,
        state: &mut State,
        run: &mut Run,
    ) -> Result<bool, Stopped> {
        run.observed.pushed = false;
        // A probe loop lowers the stack pointer in each round, until it meets the limit.
        if let Some(limit) = run.observed.probe_limit.take() {
            let is_loop_head = |address| {
                self.listing
                    .index_of(address)
                    .filter(|&head| head <= index)
                    .and_then(|head| self.blocks.depth_at(head))
                    .is_some_and(|head| head < state.depth && head <= limit)
            };
            let (repeats, leaves) = (is_loop_head(target), self.next_jump(index).is_some_and(is_loop_head));
            if repeats || leaves {
                // On AArch64 the last round can step past the limit without using memory there, so the depth
                // of this round does not count.
                let other = Some(run.observed.deepest).filter(|&deepest| deepest > state.depth);
                run.observed.deepest = other.unwrap_or(0).max(limit);
                state.depth = limit;
                return if repeats { Ok(true) } else { self.jump_to(target, state).map(|()| false) };
            }
        }
        self.jump(Operand::Constant(target), state, run).map(|()| true)
    }

    /// Where the straight code after an instruction jumps to.
    fn next_jump(&self, index: usize) -> Option<u64> {
        match self.listing.instructions[self.end_of_straight_code(self.listing.after(index)?)].flow {
            Flow::Jump(Operand::Constant(target)) => Some(target),
            _ => None,
        }
    }

    pub(super) fn jump(&mut self, target: Operand, state: &State, run: &mut Run) -> Result<(), Stopped> {
        let value = state.value(target);
        if let Some(address) = self.program.code_address(value) {
            if let Some(index) = self.listing.index_of(address) {
                self.blocks.enter(index, state);
                return Ok(());
            }
            let destination = self.program.destination(value);
            if let Some(pointer) = self.program.through_thunk(target, destination) {
                run.observed.touch(state.depth + i64::from(self.program.architecture.return_address_bytes));
                return self.jump(pointer, state, run);
            }
            match (self.program.role(destination), destination) {
                // The compiler can outline the whole end of a function, with the code that makes its frame.
                (Role::Outlined, Destination::Routine(outlined)) => {
                    self.run_outlined(outlined, true, &mut state.clone(), run)?;
                }
                (Role::ReturnThunk, _) => self.hand_on_results(state),
                _ => {}
            }
            return self.jump_to(address, state);
        }
        if let Some(Value::Entry(table)) = value
            && !self.tables.contains_key(&table)
            && let Some(case) = self.program.missed_case(table, self.listing)
        {
            return Err(Stopped::InsideInstruction(case));
        }
        if let Some(Value::Entry(table)) = value
            && let count @ 1.. = self.enter_cases(table, state)
        {
            return self.spend_steps(count.div_ceil(TARGETS_PER_STEP));
        }
        if self.at_deepest_unresolved_jump.as_ref().is_none_or(|deepest| state.depth > deepest.depth) {
            self.at_deepest_unresolved_jump = Some(state.clone());
        }
        self.add_call(self.program.destination_of(target, state), state, true);
        // With the frame in place this is no tail call. It may be a computed `goto` back to an `alloca`,
        // which needs a frame pointer.
        if state.depth > 0 && state.guessed_at.is_none() && state.stack_addresses() != Register::STACK.bit() {
            let labels = self
                .taken_labels
                .get_or_insert_with(|| self.program.taken_labels(self.routine, self.listing));
            labels.iter().for_each(|&label| self.blocks.enter(label, state));
            let steps = labels.len().div_ceil(TARGETS_PER_STEP);
            return self.spend_steps(steps);
        }
        Ok(())
    }

    /// Follows a jump to a known address. One that leaves the routine is a tail call.
    pub(super) fn jump_to(&mut self, address: u64, state: &State) -> Result<(), Stopped> {
        let pieces = &self.program.routine(self.routine).pieces;
        if let Some(index) = self.listing.index_of(address) {
            self.blocks.enter(index, state);
        } else if !pieces.iter().any(|piece| piece.contains(&address)) {
            let destination = self.program.destination(Some(Value::Constant(address)));
            // The linker can send a branch within the routine through a stub.
            if destination == Destination::Routine(self.routine)
                && let Some(index) =
                    self.program.stub_target(address).and_then(|it| self.listing.index_of(it))
            {
                self.blocks.enter(index, state);
                return Ok(());
            }
            // LLVM writes `unreachable` as a jump to the function's end, with the frame still in place.
            // That is no tail call of the next function, unless that function is this one's outlined
            // epilogue.
            if state.depth == 0
                || !pieces.iter().any(|piece| piece.end == address)
                || self.program.role(destination) == Role::Outlined
            {
                self.add_call(destination, state, true);
            }
        } else if state.guessed_at.is_none() {
            return Err(Stopped::InsideInstruction(address));
        }
        Ok(())
    }

    /// Follows a jump table to each of its targets, and tells how many there are.
    fn enter_cases(&mut self, table: Table, state: &State) -> usize {
        // Any data after a table of one- or two-byte offsets looks like more entries, so the table's end is a
        // guess.
        let is_doubtful = table.width.bytes < 4 && !self.program.is_among_code(table, self.routine);
        let targets = self
            .tables
            .entry(table)
            .or_insert_with(|| self.program.table_targets(table, self.routine, self.listing));
        for &index in &*targets {
            let follows_straight_code = index
                .checked_sub(1)
                .is_some_and(|previous| self.listing.instructions[previous].flow == Flow::Next);
            if !is_doubtful {
                self.blocks.enter(index, state);
            } else if self.blocks.starts_at(index) || !follows_straight_code {
                self.doubtful_cases.push_back((index, state.clone()));
            }
        }
        targets.len()
    }
}
