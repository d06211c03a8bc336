//! Follows every path through one routine, and finds how deep the stack pointer gets.
//!
//! Unwind tables were rejected as the source: with a frame pointer they stop following the stack
//! pointer, and firmware often has none.

mod calls;
mod edges;
mod jumps;
mod mentions;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::ops::Range;

use rustc_hash::FxHashMap;

use self::mentions::Mentions;
pub(super) use self::mentions::{How, Mention};
use crate::image::Extent;
use crate::measure::arguments::Argument;
use crate::measure::blocks::{Blocks, CallSite, Run};
use crate::measure::effect::{Effect, Flow};
use crate::measure::listing::Listing;
use crate::measure::program::Program;
use crate::measure::state::{Observed, State};
use crate::measure::trace::CallRecord;
use crate::measure::value::Table;
use crate::model::firmware::Mark;
use crate::model::{Call, Frame, Reason, Uncertainty};
use crate::units::Bytes;

/// The walk gives up after this many steps for each instruction, so that no input can hang it. Real code needs
/// fewer than five.
const STEPS_PER_INSTRUCTION: usize = 200;
/// Data among the code makes the decoder miss where instructions start. It starts again at most this often.
const MOST_RESTARTS: usize = 16;

#[derive(Default)]
pub(super) struct Walked {
    pub frame: Frame,
    pub uncertainty: Option<Uncertainty>,
    pub red_zone: Bytes,
    pub moves_vectors: bool,
    pub has_system_address: bool,
    pub marks: Vec<Mark>,
    pub calls: Vec<Call>,
    /// The addresses of functions and vtables that the routine stores, passes or returns.
    pub mentions: Vec<Mention>,
    /// Every constant in its code, if the program wants them.
    pub constants: Vec<u64>,
    /// The calls through a pointer that the routine got as an argument. They are not in `calls`.
    pub of_arguments: Vec<(Argument, Call)>,
    pub record: CallRecord,
}

/// Measures routine `index`. `listing` is a buffer, which saves allocating one for each routine.
pub(super) fn walk(program: &Program<'_, '_>, index: usize, listing: &mut Listing) -> Walked {
    let routine = program.routine(index);
    let unknown = |reason, address| Walked {
        uncertainty: Some(program.uncertainty(index, reason, address)),
        ..Walked::default()
    };
    if routine.extent == Extent::Unnamed {
        // If code that cannot be walked has a symbol, it is in another instruction set, as A32 is in a Thumb
        // program.
        return unknown(
            if routine.symbols.is_empty() { Reason::NoSymbol } else { Reason::Undecodable },
            routine.entry,
        );
    }
    let mut pieces = routine.pieces.clone();
    let mut decoded = program.decode(index, listing);
    let mut stopped_at = routine.entry;
    for _ in 0..MOST_RESTARTS {
        let Some(listing_so_far) = decoded else { break };
        let mut walk = Walk::new(program, index, listing_so_far);
        let Err(stopped) = walk.run() else { return walk.result() };
        stopped_at = listing_so_far.instructions.get(walk.current).map_or(routine.entry, |it| it.address);
        match stopped {
            Stopped::InsideInstruction(address) => split(&mut pieces, address),
            Stopped::OutOfSteps => return unknown(Reason::TooComplex, stopped_at),
            Stopped::Undecodable => break,
        }
        decoded = listing.decode(program.architecture, &program.image.memory, &pieces);
    }
    unknown(Reason::Undecodable, stopped_at)
}

/// Cuts the piece that holds `address` in two, so that decoding starts afresh there.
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
    /// The routine calls outlined code that cannot be decoded.
    Undecodable,
}

struct Walk<'a, 'data> {
    program: &'a Program<'a, 'data>,
    routine: usize,
    listing: &'a Listing,
    blocks: Blocks,
    /// The calls of every run of every block. Each block knows which of them are from its latest run.
    calls: Vec<CallSite<'data>>,
    /// The instruction whose flow is being followed.
    current: usize,
    mentions: Mentions,
    /// The starts of code that no visible path reaches, and that was walked from a guessed depth.
    unreached: Vec<usize>,
    steps_left: usize,
    /// The instructions that each jump table leads to.
    tables: FxHashMap<Table, Vec<usize>>,
    /// The instructions that a computed `goto` can lead to, once the walk has met one.
    taken_labels: Option<Vec<usize>>,
    /// The paths that go on after a call that may never return. They wait until all sure paths are walked.
    after_calls: VecDeque<(usize, State)>,
    /// The targets of a jump table whose end is not known. They go last, and are dropped if their depth
    /// contradicts another path's.
    doubtful_cases: VecDeque<(usize, State)>,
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
            current: 0,
            mentions: Mentions::default(),
            unreached: Vec::new(),
            steps_left: STEPS_PER_INSTRUCTION * listing.instructions.len(),
            tables: FxHashMap::default(),
            taken_labels: None,
            after_calls: VecDeque::new(),
            doubtful_cases: VecDeque::new(),
            at_shallowest_call: None,
            at_deepest_unresolved_jump: None,
        }
    }

    fn run(&mut self) -> Result<(), Stopped> {
        let routine = self.program.routine(self.routine);
        self.jump_to(routine.entry, &State::default())?;
        self.run_pending()?;
        // Windows runs a `catch` block as a funclet with a frame of its own, and then resumes in the parent's
        // frame. So the calls of a funclet must not set the depth of unreached code.
        let at_own_call = self.at_shallowest_call.take();
        for &entry in &routine.other_entries {
            self.jump_to(entry, &State::default())?;
        }
        self.run_pending()?;
        self.at_shallowest_call = at_own_call;
        self.run_unreached_code()
    }

    fn run_pending(&mut self) -> Result<(), Stopped> {
        let mut running = State::default();
        loop {
            while let Some(block) = self.blocks.next_pending() {
                running.reset_to(self.blocks.all[block].entry.as_ref().unwrap_or(&State::default()));
                self.blocks.all[block].run = self.run_block(block, &mut running)?;
            }
            if let Some((index, state)) = self.after_calls.pop_front() {
                // Code that runs without a frame cannot also follow a call that was made with one.
                if state.depth == 0 || self.blocks.depth_at(index) != Some(0) {
                    self.blocks.enter(index, &state);
                }
            } else if let Some((index, state)) = self.doubtful_cases.pop_front() {
                if self
                    .blocks
                    .depth_at(index)
                    .map_or(!self.blocks.is_reached(index), |depth| depth == state.depth)
                {
                    self.blocks.enter(index, &state);
                }
            } else {
                return Ok(());
            }
        }
    }

    /// Walks the code that no visible path reaches, such as landing pads and the targets of unresolved jumps.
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
            self.unreached.push(index);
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
            self.spend_steps(index - first + 1)?;
            self.blocks.mark_passed(first..=index, block);
            let instruction = &self.listing.instructions[index];
            self.mentions.move_to(self.listing.first_effect(first));
            let exact_effects = self.apply(self.listing.effects(first..=index), state, &mut run.observed);
            if run.observed.is_dynamic && run.dynamic_at.is_none() {
                run.dynamic_at = Some(self.listing.owner_of_effect(first, exact_effects));
            }
            self.current = index;
            let goes_on = match instruction.flow {
                Flow::Next | Flow::Padding => true,
                Flow::Branch(target) => self.branch(index, target, state, &mut run)?,
                Flow::Jump(target) => self.jump(target, state, &mut run).map(|()| false)?,
                Flow::Call(target) => self.call(index, target, state, &mut run, began_without_frame)?,
                Flow::Return => {
                    self.hand_on_results(state);
                    false
                }
                Flow::Trap => false,
                Flow::Invalid => {
                    // A guessed path can lead into data, which does not make the function undecodable.
                    run.undecodable_at = state.guessed_at.is_none().then_some(index);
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
                None if matches!(instruction.flow, Flow::Call(_)) => {}
                None if instruction.flow == Flow::Padding
                    && !self.program.falls_through_padding(self.routine, self.listing, index) => {}
                None => self.run_off_end(instruction.end(), state),
            }
            return Ok(Run { calls: first_call..self.calls.len(), ..run });
        }
    }

    /// A function's address in a result register goes to the caller.
    fn hand_on_results(&mut self, state: &State) {
        self.mentions.hand_on(self.program.architecture.passing.map_or(0, |passing| passing.results), state);
    }

    /// Applies the effects, and tells how many of them came before the frame turned dynamic.
    fn apply(&mut self, effects: &[Effect], state: &mut State, observed: &mut Observed) -> usize {
        let (program, mut exact_effects) = (self.program, 0);
        if program.follows_calls() {
            for &effect in effects {
                self.mentions.apply(effect, program, state, observed);
                exact_effects += usize::from(!observed.is_dynamic);
            }
        } else {
            let (architecture, memory) = (program.architecture, &program.image.memory);
            for &effect in effects {
                state.apply(effect, architecture, memory, observed);
                exact_effects += usize::from(!observed.is_dynamic);
            }
        }
        exact_effects
    }

    /// The first instruction from `index` on that transfers control, or that is the last of its block.
    fn end_of_straight_code(&self, mut index: usize) -> usize {
        while matches!(self.listing.instructions[index].flow, Flow::Next)
            && let Some(next) = self.listing.after(index)
            && !self.blocks.starts_at(next)
        {
            index = next;
        }
        index
    }

    fn spend_steps(&mut self, steps: usize) -> Result<(), Stopped> {
        self.steps_left = self.steps_left.checked_sub(steps).ok_or(Stopped::OutOfSteps)?;
        Ok(())
    }

    fn result(self) -> Walked {
        let runs = || self.blocks.all.iter().map(|block| &block.run);
        let bytes = |depth: Option<i64>| Bytes::of_depth(depth.unwrap_or(0));
        let deepest = bytes(runs().map(|run| run.observed.deepest).max());
        let because = |reason, index: usize| {
            Some(self.program.uncertainty(self.routine, reason, self.listing.instructions[index].address))
        };
        let (frame, uncertainty) = if let Some(index) = runs().filter_map(|run| run.undecodable_at).min() {
            (Frame::Unknown, because(Reason::Undecodable, index))
        } else if let Some(index) = runs().filter_map(|run| run.dynamic_at).min() {
            (Frame::Dynamic(deepest), because(Reason::RunTimeValue, index))
        } else if let Some(index) = self.blocks.conflict_at {
            (Frame::Dynamic(deepest), because(Reason::UnequalDepths, index))
        } else {
            (Frame::Exact(deepest), None)
        };
        let red_zone = bytes(runs().map(|run| run.observed.deepest_touch).max()) - deepest;
        let mut walked = Walked { frame, uncertainty, red_zone, ..Walked::default() };
        if self.program.follows_calls() {
            walked.record = self.record();
            self.add_edges(&mut walked);
        }
        Walked {
            moves_vectors: self.mentions.moves_vectors,
            has_system_address: self.mentions.has_system_address,
            marks: self.mentions.marks.iter().copied().collect(),
            mentions: self.mentions.finish(),
            ..walked
        }
    }
}
