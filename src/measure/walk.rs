//! Follows every path through one routine, and finds how deep the stack pointer gets.
//!
//! Unwind tables were rejected as the source: with a frame pointer they stop following the stack
//! pointer, and firmware often has none.

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::blocks::{Blocks, CallSite, Run};
use super::effect::{Flow, Operand};
use super::listing::Listing;
use super::program::{Destination, Program};
use super::state::{State, Table, Value};
use crate::batch::Frame;
use crate::image::Extent;
use crate::units::Bytes;

/// Real code needs fewer than five steps for each instruction.
const STEPS_PER_INSTRUCTION: usize = 200;
/// How often decoding restarts after data among the code put it out of step.
const MOST_RESTARTS: usize = 16;

#[derive(Default)]
pub(super) struct Walked<'data> {
    pub frame: Frame,
    pub red_zone: Bytes,
    pub calls: Vec<CallSite<'data>>,
}

/// `listing` is only there to be reused, which saves allocating one for each routine.
pub(super) fn walk<'data>(
    program: &Program<'_, 'data>,
    index: usize,
    listing: &mut Listing,
) -> Walked<'data> {
    let routine = program.routine(index);
    if routine.extent == Extent::Unnamed {
        return Walked::default();
    }
    let mut pieces = routine.pieces.clone();
    let mut decoded = program.decode(index, listing);
    for _ in 0..MOST_RESTARTS {
        let Some(current) = decoded else { break };
        match Walk::new(program, index, current).finish() {
            Ok(walked) => return walked,
            Err(Stopped::InsideInstruction(address)) => split(&mut pieces, address),
            Err(Stopped::OutOfSteps) => break,
        }
        decoded = listing.decode(program.architecture, &program.image.memory, &pieces);
    }
    Walked::default()
}

fn split(pieces: &mut Vec<Range<u64>>, address: u64) {
    if let Some(index) = pieces.iter().position(|piece| piece.contains(&address)) {
        pieces.insert(index + 1, address..pieces[index].end);
        pieces[index].end = address;
    }
}

enum Stopped {
    /// A jump leads to this address, where the listing has no instruction.
    InsideInstruction(u64),
    OutOfSteps,
}

struct Walk<'a, 'data> {
    program: &'a Program<'a, 'data>,
    routine: usize,
    listing: &'a Listing,
    blocks: Blocks,
    /// Those of every run, also of one that was repeated since.
    calls: Vec<CallSite<'data>>,
    steps_left: usize,
    tables: FxHashMap<Table, Vec<usize>>,
    /// The paths after calls that may not return. They wait until the sure paths are known.
    after_calls: VecDeque<(usize, State)>,
    /// The state in which the unwinder enters a landing pad: a call's, without pushed arguments.
    at_shallowest_call: Option<State>,
    at_deepest_unresolved_jump: Option<State>,
}

impl<'a, 'data> Walk<'a, 'data> {
    fn new(program: &'a Program<'a, 'data>, routine: usize, listing: &'a Listing) -> Self {
        Self {
            program,
            routine,
            listing,
            blocks: Blocks::new(listing),
            calls: Vec::new(),
            steps_left: STEPS_PER_INSTRUCTION * listing.instructions.len(),
            tables: FxHashMap::default(),
            after_calls: VecDeque::new(),
            at_shallowest_call: None,
            at_deepest_unresolved_jump: None,
        }
    }

    fn finish(mut self) -> Result<Walked<'data>, Stopped> {
        self.jump_to(self.program.routine(self.routine).entry, &State::default())?;
        self.run_pending()?;
        self.run_unreached_code()?;
        Ok(self.result())
    }

    fn run_pending(&mut self) -> Result<(), Stopped> {
        let mut running = State::default();
        loop {
            while let Some(block) = self.blocks.next_pending() {
                running.reset_to(self.blocks.all[block].entry.as_ref().unwrap_or(&State::default()));
                self.blocks.all[block].run = self.run_block(block, &mut running)?;
            }
            let Some((index, state)) = self.after_calls.pop_front() else { return Ok(()) };
            // Code that runs without a frame cannot also follow a call that was made with one.
            if state.depth == 0 || self.blocks.depth_at(index) != Some(0) {
                self.blocks.enter(index, &state);
            }
        }
    }

    /// Landing pads and the targets of unresolved jumps have no path that the walk can see.
    fn run_unreached_code(&mut self) -> Result<(), Stopped> {
        let has_pads = self.program.routine(self.routine).extent == Extent::Sized;
        for index in 0..self.listing.instructions.len() {
            if self.blocks.is_reached(index) || self.listing.instructions[index].flow == Flow::Padding {
                continue;
            }
            let at_call = self.at_shallowest_call.iter().filter(|_| has_pads);
            let Some(mut state) =
                at_call.chain(&self.at_deepest_unresolved_jump).max_by_key(|state| state.depth).cloned()
            else {
                break;
            };
            state.keep_only_stack_addresses();
            state.guessed_at = Some(index);
            self.blocks.enter(index, &state);
            self.run_pending()?;
        }
        Ok(())
    }

    fn run_block(&mut self, block: usize, state: &mut State) -> Result<Run, Stopped> {
        let mut run = Run::default();
        let mut index = self.blocks.all[block].start;
        let first_call = self.calls.len();
        let began_without_frame = state.depth == 0;
        run.observed.deepest = state.depth;
        loop {
            let first = index;
            index = self.end_of_straight_code(first);
            self.spend(index - first + 1)?;
            self.blocks.mark_passed(first..=index, block);
            let instruction = &self.listing.instructions[index];
            for &effect in self.listing.effects(first..=index) {
                state.apply(effect, self.program.architecture, &self.program.image.memory, &mut run.observed);
            }
            let goes_on = match instruction.flow {
                Flow::Next | Flow::Padding => true,
                Flow::Branch(target) => self.branch(target, state, &mut run).map(|()| true)?,
                Flow::Jump(target) => self.jump(target, state).map(|()| false)?,
                Flow::Call(target) => self.call(index, target, state, &mut run, began_without_frame)?,
                Flow::Return | Flow::Trap => false,
                Flow::Invalid => {
                    // A guess can lead into data, which proves nothing about the function.
                    run.is_undecodable = state.guessed_at.is_none();
                    false
                }
            };
            match self.listing.after(index) {
                _ if !goes_on => {}
                Some(next) if self.blocks.starts_at(next) => self.blocks.enter(next, state),
                Some(next) => {
                    index = next;
                    continue;
                }
                None if matches!(instruction.flow, Flow::Call(_) | Flow::Padding) => {}
                None => self.run_off_end(instruction.end(), state),
            }
            return Ok(Run { calls: first_call..self.calls.len(), ..run });
        }
    }

    /// The first instruction from `index` on after which a run may do anything but go on.
    fn end_of_straight_code(&self, mut index: usize) -> usize {
        while matches!(self.listing.instructions[index].flow, Flow::Next)
            && let Some(next) = self.listing.after(index)
            && !self.blocks.starts_at(next)
        {
            index = next;
        }
        index
    }

    fn spend(&mut self, steps: usize) -> Result<(), Stopped> {
        self.steps_left = self.steps_left.checked_sub(steps).ok_or(Stopped::OutOfSteps)?;
        Ok(())
    }

    /// Assembly can fall into the next function.
    fn run_off_end(&mut self, address: u64, state: &State) {
        if let Some(next) =
            self.program.image.routines.containing(address).filter(|_| state.guessed_at.is_none())
        {
            self.calls.push(CallSite {
                destination: Destination::Routine(next),
                depth: state.depth,
                is_tail: true,
            });
        }
    }

    fn branch(&mut self, target: u64, state: &mut State, run: &mut Run) -> Result<(), Stopped> {
        run.observed.pushed = false;
        let loop_head_depth = || self.blocks.depth_at(self.listing.index_of(target)?);
        match run.observed.probe_limit.take() {
            // A probe loop: each round lowers the stack pointer, until it meets the limit.
            Some(limit)
                if limit >= state.depth && loop_head_depth().is_some_and(|head| head < state.depth) =>
            {
                state.depth = limit;
                run.observed.deepest = run.observed.deepest.max(limit);
                Ok(())
            }
            _ => self.jump_to(target, state),
        }
    }

    fn jump(&mut self, target: Operand, state: &State) -> Result<(), Stopped> {
        match state.value(target) {
            Some(Value::Constant(address)) => return self.jump_to(address, state),
            Some(Value::Entry(table)) => {
                let targets = self
                    .tables
                    .entry(table)
                    .or_insert_with(|| self.program.table_targets(table, self.routine, self.listing));
                for &index in &*targets {
                    self.blocks.enter(index, state);
                }
                if let count @ 1.. = targets.len() {
                    // Interpreters jump through one large table from every arm.
                    return self.spend(count.div_ceil(16));
                }
            }
            _ => {}
        }
        if self.at_deepest_unresolved_jump.as_ref().is_none_or(|deepest| state.depth > deepest.depth) {
            self.at_deepest_unresolved_jump = Some(state.clone());
        }
        self.calls.push(CallSite { destination: Destination::Unknown, depth: state.depth, is_tail: true });
        Ok(())
    }

    fn jump_to(&mut self, address: u64, state: &State) -> Result<(), Stopped> {
        let pieces = &self.program.routine(self.routine).pieces;
        if let Some(index) = self.listing.index_of(address) {
            self.blocks.enter(index, state);
        } else if !pieces.iter().any(|piece| piece.contains(&address)) {
            // A jump to the function's own end, with the frame still there, is LLVM's `unreachable`.
            if state.depth == 0 || !pieces.iter().any(|piece| piece.end == address) {
                let destination = self.program.destination(Some(Value::Constant(address)));
                self.calls.push(CallSite { destination, depth: state.depth, is_tail: true });
            }
        } else if state.guessed_at.is_none() {
            return Err(Stopped::InsideInstruction(address));
        }
        Ok(())
    }

    /// Tells whether the run goes straight on after the call.
    fn call(
        &mut self,
        index: usize,
        target: Operand,
        state: &mut State,
        run: &mut Run,
        began_without_frame: bool,
    ) -> Result<bool, Stopped> {
        let value = state.value(target);
        let destination = self.program.destination(value);
        let routine = self.program.routine(self.routine);
        if let Some(Value::Constant(address)) = value
            && destination == Destination::Routine(self.routine)
            && address != routine.entry
        {
            // A call to its own inside: a split-off piece, or a way to read the program counter.
            let mut inside = state.clone();
            inside.depth += i64::from(self.program.architecture.return_address_bytes);
            self.jump_to(address, &inside)?;
            state.forget(self.program.architecture.caller_saved);
            return Ok(address != self.listing.instructions[index].end());
        }

        self.calls.push(CallSite { destination, depth: state.depth, is_tail: false });
        if self.program.is_stack_probe(destination) {
            return Ok(true);
        }
        state.forget(self.program.architecture.caller_saved);
        if self.at_shallowest_call.as_ref().is_none_or(|shallowest| state.depth < shallowest.depth) {
            self.at_shallowest_call = Some(state.clone());
        }
        Ok(self.return_from(
            index,
            destination,
            state,
            std::mem::take(&mut run.observed.pushed),
            began_without_frame,
        ))
    }

    /// What follows a call that never returns is another block, with a depth of its own.
    fn return_from(
        &mut self,
        call: usize,
        destination: Destination<'_>,
        state: &mut State,
        pushed: bool,
        began_without_frame: bool,
    ) -> bool {
        let mut following =
            std::iter::successors(self.listing.after(call), |&index| self.listing.after(index));
        let Some(next) = following.find(|&index| {
            self.blocks.starts_at(index) || self.listing.instructions[index].flow != Flow::Padding
        }) else {
            return false;
        };
        // A jump table in code that is still to be walked without a frame can also start a block there.
        let may_start_block =
            self.blocks.starts_at(next) || (began_without_frame && self.blocks.has_pending_without_frame());
        if !pushed && !may_start_block {
            return true;
        }
        self.program.returns(destination).unwrap_or_else(|| {
            if pushed && !self.releases_stack_soon(next, state) {
                state.guessed_at = Some(call);
            }
            self.after_calls.push_back((next, state.clone()));
            false
        })
    }

    /// Whether the straight-line code from `start` pops a call's arguments, as it does after a return.
    fn releases_stack_soon(&self, start: usize, state: &State) -> bool {
        let mut later = state.clone();
        let straight = (start..self.listing.instructions.len())
            .take_while(|&index| self.listing.instructions[index].flow == Flow::Next);
        for &effect in straight.flat_map(|index| self.listing.effects(index..=index)) {
            later.apply(
                effect,
                self.program.architecture,
                &self.program.image.memory,
                &mut Default::default(),
            );
            if later.depth != state.depth {
                return later.depth < state.depth && !self.blocks.starts_at(start);
            }
        }
        false
    }

    fn result(self) -> Walked<'data> {
        let runs = || self.blocks.all.iter().map(|block| &block.run);
        let bytes = |depth: Option<i64>| Bytes(depth.unwrap_or(0).max(0).cast_unsigned());
        let deepest = bytes(runs().map(|run| run.observed.deepest).max());
        let frame = if runs().any(|run| run.is_undecodable) {
            Frame::Unknown
        } else if self.blocks.has_conflict || runs().any(|run| run.observed.is_dynamic) {
            Frame::Dynamic(deepest)
        } else {
            Frame::Exact(deepest)
        };
        let red_zone = bytes(runs().map(|run| run.observed.deepest_touch).max()) - deepest;
        let mut calls = Vec::with_capacity(self.calls.len());
        runs().for_each(|run| calls.extend_from_slice(&self.calls[run.calls.clone()]));
        Walked { frame, red_zone, calls }
    }
}
