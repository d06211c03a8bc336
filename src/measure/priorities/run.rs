//! Runs a function of a Cortex-M along all its paths, and into its callees, to see which priorities it sets.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::Search;
use super::machine::{Machine, Write};
use crate::measure::effect::{Flow, Operand};
use crate::measure::listing::Listing;
use crate::measure::program::{Destination, Role};
use crate::measure::value::Value;
use crate::measure::worklist::Worklist;

/// Unoptimised code computes a priority or an interrupt's number in small helper functions, so those are followed.
/// A function larger than this is not taken for a helper.
const MOST_HELPER_BYTES: u64 = 1024;
const MOST_NESTED_HELPERS: usize = 4;
/// After so many instructions of one run, no more helpers are followed.
const MOST_STEPS_WITH_HELPERS: usize = 50_000;
const MOST_NESTED: usize = 24;
/// r0 and r1.
const RESULTS: u64 = 0b11;

#[derive(Default)]
pub(super) struct Found {
    pub writes: BTreeSet<Write>,
    /// The function gives its caller the address of a system register.
    pub returns_address: bool,
    /// The function sets the address of the vector table, and then calls nothing else before it leaves the program,
    /// as a bootloader does.
    pub moves_vectors_to_leave: bool,
}

pub(super) struct Run<'a, 'b, 'data> {
    search: &'a mut Search<'b, 'data>,
    writes: BTreeSet<Write>,
    steps: usize,
    /// The callees that are being simulated, the outermost first.
    nested: Vec<usize>,
    leaves_with_moved_vectors: bool,
    goes_on_with_moved_vectors: bool,
}

impl<'a, 'b, 'data> Run<'a, 'b, 'data> {
    pub fn of(search: &'a mut Search<'b, 'data>, routine: usize) -> Found {
        let results = results_of(search.program.role(Destination::Routine(routine)));
        let (writes, leaves_with_moved_vectors, goes_on_with_moved_vectors) = Default::default();
        let mut run = Self {
            search,
            writes,
            steps: 0,
            nested: Vec::new(),
            leaves_with_moved_vectors,
            goes_on_with_moved_vectors,
        };
        let end = run.routine(routine, Machine::at_entry(), 0);
        let goes_on = run.goes_on_with_moved_vectors || end.as_ref().is_some_and(|end| end.has_moved_vectors);
        Found {
            writes: run.writes,
            returns_address: end.is_some_and(|end| end.points_to_system(results)),
            moves_vectors_to_leave: run.leaves_with_moved_vectors && !goes_on,
        }
    }

    /// The machine as the routine returns, if it does. `helpers` counts the nested helper calls that led here.
    fn routine(&mut self, routine: usize, entry: Machine, helpers: usize) -> Option<Machine> {
        let (program, hidden) = (self.search.program, &self.search.records[routine].hidden);
        let listing: Rc<Listing> = self.search.listing(routine);
        let joins = BTreeSet::from_iter(listing.branches().map(|it| it.1).chain(hidden.iter().copied()));
        let (mut blocks, mut end) = (Worklist::new(Machine::join), None::<Machine>);
        blocks.reach(listing.index_of(program.routine(routine).entry)?, &entry);
        while let Some((mut index, mut machine)) = blocks.pop() {
            loop {
                self.search.steps_left = self.search.steps_left.checked_sub(1)?;
                self.steps += 1;
                for &effect in listing.effects(index..=index) {
                    machine.apply(effect, &program.image.memory, &mut self.writes);
                }
                let flow = listing.instructions[index].flow;
                let target = match flow {
                    Flow::Branch(to) => Some(Operand::Constant(to)),
                    Flow::Jump(target) | Flow::Call(target) => Some(target),
                    _ => None,
                };
                let target =
                    target.and_then(|it| machine.get(it).constant()).map(|it| Value::Constant(it.into()));
                let inside = program.code_address(target).and_then(|address| listing.index_of(address));
                let mut returned = None;
                match (flow, inside) {
                    (Flow::Branch(_) | Flow::Jump(_), Some(block)) => blocks.reach(block, &machine),
                    (Flow::Branch(_) | Flow::Jump(_), None) => {
                        let cases = hidden.iter().filter(|_| target.is_none());
                        cases.for_each(|&case| blocks.reach(case, &machine));
                        returned = self.call(program.destination(target), machine.clone(), helpers);
                    }
                    (Flow::Call(_), _) => match self.call(program.destination(target), machine, helpers) {
                        Some(after) => machine = after,
                        None => break,
                    },
                    (Flow::Return, _) => returned = Some(machine.clone()),
                    (Flow::Trap, _) => self.leaves_with_moved_vectors |= machine.has_moved_vectors,
                    _ => {}
                }
                if let Some(returned) = returned {
                    end.get_or_insert_with(|| returned.clone()).join(&returned);
                }
                let goes_on = matches!(flow, Flow::Next | Flow::Padding | Flow::Call(_) | Flow::Branch(_));
                match listing.after(index).filter(|_| goes_on) {
                    Some(next) if joins.contains(&next) => break blocks.reach(next, &machine),
                    Some(next) => index = next,
                    None => break,
                }
            }
        }
        end
    }

    /// The machine after a call, if that returns.
    fn call(&mut self, callee: Destination<'data>, mut machine: Machine, helpers: usize) -> Option<Machine> {
        let program = self.search.program;
        let (role, changed) = (program.role(callee), program.architecture.caller_saved);
        if let Destination::Routine(routine) = callee {
            let is_needed = self.search.open.contains_key(&routine);
            let is_handed_address = machine.hands_on_system_address() && helpers < MOST_NESTED;
            let is_helper = program.routine(routine).code_bytes() <= MOST_HELPER_BYTES
                && helpers < MOST_NESTED_HELPERS
                && self.steps < MOST_STEPS_WITH_HELPERS
                && (machine.has_moved_vectors || program.returns(callee) != Some(false));
            // A recursion has no end to simulate, and a routine that could not be walked has no code.
            let cannot_follow =
                self.nested.contains(&routine) || self.search.records[routine].pieces.is_empty();
            if cannot_follow || (is_needed && self.nested.len() >= MOST_NESTED) {
                self.writes.extend((is_needed || is_handed_address).then_some(Write::ANY));
            } else if is_needed || is_handed_address || is_helper || role == Role::Outlined {
                self.nested.push(routine);
                let helpers = if is_needed { 0 } else { helpers + 1 };
                let end = (self.nested.len() <= 2 * MOST_NESTED)
                    .then(|| self.routine(routine, machine.clone(), helpers));
                self.nested.pop();
                machine.return_from(end.flatten()?, results_of(role), changed | results_of(role));
                return Some(machine);
            }
        }
        let returns = program.returns(callee) != Some(false);
        self.goes_on_with_moved_vectors |= machine.has_moved_vectors && (returns || helpers == 0);
        machine.skip_call(changed);
        returns.then_some(machine)
    }
}

/// Outlined code is a piece of its caller, and so can leave a result in any register.
fn results_of(role: Role) -> u64 {
    if role == Role::Outlined { u64::MAX } else { RESULTS }
}
