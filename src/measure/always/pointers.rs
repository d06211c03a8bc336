//! Finds the calls through a pointer that are sure to reach one function, because their caller makes the pointer.
//!
//! To go by types was rejected: `self.child.visit(self)` makes a `dyn` value and calls a method of its trait,
//! but not on that value. So the address itself is followed, through straight code and into callees.

use rustc_hash::FxHashSet;

use super::Walks;
use crate::measure::arch::Convention;
use crate::measure::contents::{Contents, Value, only};
use crate::measure::effect::{Effect, Flow, Operand, Register};
use crate::measure::listing::Listing;
use crate::measure::program::{Destination, Role};
use crate::measure::value;
use crate::model::{Callee, FunctionId};

/// Without optimisation, a few wrappers lie between the code that makes a pointer and the code that calls it.
const MOST_NESTED: usize = 4;
/// How many instructions are followed below one call, at most.
const MOST_STEPS: usize = 2_000;

pub(super) struct Follower<'a> {
    walks: &'a Walks<'a>,
    convention: &'static Convention,
    /// The addresses of the functions and vtables that are being followed.
    addresses: &'a [u64],
    steps_left: usize,
    reached: Vec<usize>,
}

impl<'a> Follower<'a> {
    /// The routines that `routine` is sure to call through a pointer, itself or in a callee that it hands one of
    /// `addresses`. Each comes with the index of the call in `routine` that leads there.
    pub fn calls(walks: &'a Walks<'a>, routine: usize, addresses: &'a [u64]) -> Option<Vec<(usize, usize)>> {
        let convention = walks.program.architecture.convention.as_ref()?;
        let mut follower = Self { walks, convention, addresses, steps_left: 0, reached: Vec::new() };
        let listing = follower.decode(routine)?;
        let hidden = walks.records[routine].hidden.iter().copied();
        let joins: FxHashSet<_> = listing.branches().map(|(_, target)| target).chain(hidden).collect();
        let (mut known, mut found) = (None, Vec::new());
        for (index, instruction) in listing.instructions.iter().enumerate() {
            let known_before = known.take().filter(|_| !joins.contains(&index));
            // Each register gets a base of its own, since any of them can be the frame pointer.
            let mut contents = known_before.unwrap_or_else(|| Contents::at_entry((0..32).map(Register)));
            follower.apply(listing.effects(index..=index), &mut contents);
            known = match instruction.flow {
                Flow::Next | Flow::Padding | Flow::Branch(_) => Some(contents),
                Flow::Call(target) => {
                    follower.steps_left = MOST_STEPS;
                    let after = follower.call((routine, index), target, contents.clone(), 0);
                    found.extend(follower.reached.drain(..).map(|callee| (callee, index)));
                    Some(after.unwrap_or_else(|| follower.after_unknown_code(contents)))
                }
                _ => None,
            };
        }
        Some(found)
    }

    fn decode(&self, routine: usize) -> Option<Listing> {
        let (program, mut listing) = (self.walks.program, Listing::with_moves());
        listing.decode(program.architecture, &program.image.memory, &self.walks.records[routine].pieces)?;
        Some(listing)
    }

    fn apply(&self, effects: &[Effect], contents: &mut Contents) {
        effects.iter().for_each(|&effect| contents.apply(effect, &self.walks.program.image.memory));
    }

    fn changed_by_a_call(&self) -> u64 {
        self.walks.program.architecture.caller_saved | Register::VECTORS
    }

    fn after_unknown_code(&self, mut contents: Contents) -> Contents {
        contents.return_from(Contents::default(), self.changed_by_a_call());
        contents
    }

    /// The contents after a call, or a tail call. `None` if the code after it is not sure to run.
    fn call(
        &mut self,
        (caller, index): (usize, usize),
        target: Operand,
        mut contents: Contents,
        nesting: usize,
    ) -> Option<Contents> {
        let program = self.walks.program;
        let constant = |operand: Operand| match only(&contents.get(operand))? {
            Value::Constant(address) => Some(address),
            _ => None,
        };
        let callee = match program.destination(constant(target).map(value::Value::Constant)) {
            destination if program.role(destination) == Role::StackProbe => return Some(contents),
            Destination::Routine(callee) => callee,
            destination if program.returns(destination) == Some(false) => return None,
            _ => return Some(self.after_unknown_code(contents)),
        };
        let mut direct = self.walks.records[caller].direct_calls.iter();
        if !direct.any(|&(to, site)| (to, site.instruction) == (callee, index)) {
            self.reached.push(callee);
        }
        let mut arguments = self.convention.all().filter_map(|register| constant(register.into()));
        if nesting == MOST_NESTED || !arguments.any(|address| self.addresses.contains(&address)) {
            let goes_on = nesting == 0 || self.walks.comes_back(&Callee::Function(FunctionId::new(callee)));
            return goes_on.then(|| self.after_unknown_code(contents));
        }
        let mut entry = contents.clone();
        self.apply(&[Effect::Push(program.architecture.return_address_bytes)], &mut entry);
        let left = self.run(callee, entry, nesting + 1)?;
        contents.return_from(left, self.changed_by_a_call());
        Some(contents)
    }

    /// The contents with which a routine returns. `None` if the run meets a conditional branch, since nothing after
    /// that is sure to happen.
    fn run(&mut self, routine: usize, mut contents: Contents, nesting: usize) -> Option<Contents> {
        let listing = self.decode(routine)?;
        let mut index = listing.index_of(self.walks.program.routine(routine).entry)?;
        loop {
            self.steps_left = self.steps_left.checked_sub(1)?;
            self.apply(listing.effects(index..=index), &mut contents);
            index = match listing.instructions[index].flow {
                Flow::Next | Flow::Padding => listing.after(index)?,
                Flow::Jump(Operand::Constant(to)) if listing.index_of(to).is_some() => {
                    listing.index_of(to)?
                }
                Flow::Jump(target) => return self.call((routine, index), target, contents, nesting),
                Flow::Call(target) => {
                    contents = self.call((routine, index), target, contents, nesting)?;
                    listing.after(index)?
                }
                Flow::Return => return Some(contents),
                Flow::Branch(_) | Flow::Trap | Flow::Invalid => return None,
            };
        }
    }
}
