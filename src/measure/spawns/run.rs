//! Runs a function along all its paths, to learn what it passes to each of its callees.
//!
//! The walk was not extended for this: it keeps no memory, and only a handful of functions need it.

use std::collections::{BTreeMap, BTreeSet};

use super::Spawns;
use crate::measure::contents::{Contents, Value, only, unknown};
use crate::measure::effect::{Effect, Flow, Operand, Register};
use crate::measure::listing::Listing;
use crate::measure::program::{Destination, Role};
use crate::measure::worklist::Worklist;
use crate::runtime::spawning::Part;
use crate::runtime::{c, rust_std::THREAD_STACK};

/// Not a real register: holds the routine of the closure whose vtable was last stored or passed on.
pub(super) const LAST_CLOSURE: Register = Register(60);
/// A builder's methods call each other only a few levels deep.
const MOST_NESTED: usize = 4;
/// How many bytes behind a pointer a callee that is not followed is taken to overwrite. It also limits how much of
/// a `memcpy` is simulated.
const MOST_OBJECT_BYTES: i64 = 256;

/// For the index of each call instruction: its callee, and the contents just before the call.
pub(super) type Calls<'data> = BTreeMap<usize, (Destination<'data>, Contents)>;

pub(super) struct Run<'a, 'data> {
    spawns: &'a Spawns<'a, 'data>,
    is_wanted: &'a dyn Fn(Destination<'data>) -> bool,
    calls: Calls<'data>,
    /// The addresses that callees were given. An object ends where the next of them starts.
    objects: BTreeSet<Value>,
}

impl<'a, 'data> Run<'a, 'data> {
    /// The routine's calls of the callees for which `is_wanted` holds. Empty if the steps ran out.
    pub fn calls(
        spawns: &'a Spawns<'a, 'data>,
        routine: usize,
        is_wanted: &'a dyn Fn(Destination<'data>) -> bool,
    ) -> Calls<'data> {
        let mut run = Self { spawns, is_wanted, calls: Calls::new(), objects: BTreeSet::new() };
        run.routine(routine, Contents::at_entry(spawns.convention.all()), 0);
        if spawns.steps_left.get() == 0 { Calls::new() } else { run.calls }
    }

    /// Simulates a routine from `entry`, and gives the contents with which it returns.
    fn routine(&mut self, routine: usize, entry: Contents, nesting: usize) -> Option<Contents> {
        let (program, record) = (self.spawns.program, &self.spawns.records[routine]);
        let mut listing = Listing::with_moves();
        let listing = listing.decode(program.architecture, &program.image.memory, &record.pieces)?;
        let joins =
            BTreeSet::from_iter(listing.branches().map(|it| it.1).chain(record.hidden.iter().copied()));
        let (mut blocks, mut result) = (Worklist::new(Contents::join), None::<Contents>);
        blocks.reach(listing.index_of(program.routine(routine).entry)?, &entry);
        while let Some((mut index, mut contents)) = blocks.pop() {
            loop {
                self.spawns.steps_left.set(self.spawns.steps_left.get().checked_sub(1)?);
                for &effect in listing.effects(index..=index) {
                    if let Effect::Store(from, ..) = effect {
                        self.note_closure(from, &mut contents);
                    }
                    contents.apply(effect, &program.image.memory);
                }
                let (flow, mut returns) = (listing.instructions[index].flow, false);
                let is_taken = contents.take_condition();
                match flow {
                    Flow::Branch(_) if is_taken == Some(false) => {}
                    Flow::Branch(to) | Flow::Jump(Operand::Constant(to))
                        if listing.index_of(to).is_some() =>
                    {
                        blocks.reach(listing.index_of(to)?, &contents)
                    }
                    Flow::Call(target) | Flow::Jump(target) => {
                        let callee = self.destination(target, &contents);
                        let is_call = matches!(flow, Flow::Call(_));
                        if !is_call && callee == Destination::Unknown {
                            record.hidden.iter().for_each(|&case| blocks.reach(case, &contents));
                        }
                        contents = self.call(routine, (index, callee), contents, nesting);
                        if program.returns(callee) == Some(false) {
                            break;
                        }
                        returns = !is_call;
                    }
                    _ => returns = flow == Flow::Return,
                }
                if returns {
                    result.get_or_insert_with(|| contents.clone()).join(&contents);
                }
                let goes_on = matches!(flow, Flow::Next | Flow::Padding | Flow::Call(_) | Flow::Branch(_));
                match listing.after(index).filter(|_| goes_on && is_taken != Some(true)) {
                    Some(next) if joins.contains(&next) => break blocks.reach(next, &contents),
                    Some(next) => index = next,
                    None => break,
                }
            }
        }
        result
    }

    fn destination(&self, target: Operand, contents: &Contents) -> Destination<'data> {
        let Some(Value::Constant(address)) = only(&contents.get(target)) else { return Destination::Unknown };
        self.spawns.program.destination(Some(crate::measure::value::Value::Constant(address)))
    }

    fn note_closure(&self, register: Register, contents: &mut Contents) {
        if let Some(Value::Constant(address)) = only(&contents.get(register))
            && let Some(closure) = self.spawns.closure_of_vtable(address)
        {
            contents.set(LAST_CLOSURE, [Value::Constant(closure as u64)].into());
        }
    }

    /// The contents after a call.
    fn call(
        &mut self,
        caller: usize,
        (index, callee): (usize, Destination<'data>),
        mut contents: Contents,
        nesting: usize,
    ) -> Contents {
        let Spawns { program, convention, .. } = self.spawns;
        let [first, second, third] = [0, 1, 2].map(|place| convention.arguments[place]);
        convention.all().for_each(|register| self.note_closure(register, &mut contents));
        self.objects.extend(convention.all().filter_map(|register| only(&contents.get(register))));
        if nesting == 0 && (self.is_wanted)(callee) {
            self.calls.insert(index, (callee, contents.clone()));
        }
        let changed = program.architecture.caller_saved | Register::VECTORS | Register::DIFFERENCE.bit();
        let result = match (self.spawns.part(callee), callee) {
            _ if program.role(callee) == Role::StackProbe => return contents,
            (Some(Part::Method), Destination::Routine(method)) if nesting < MOST_NESTED => {
                let mut entry = contents.clone();
                entry.apply(Effect::Push(program.architecture.return_address_bytes), &program.image.memory);
                // If it cannot be followed, it may have written anywhere.
                let left = self.routine(method, entry, nesting + 1).unwrap_or_default();
                contents.return_from(left, changed);
                return contents;
            }
            (Some(Part::OtherSetting), _) => contents.get(first),
            (Some(Part::NewPool(bytes)), _) => {
                if let Some(pool) = contents.address(convention.large_result) {
                    (0..bytes)
                        .step_by(8)
                        .for_each(|at| contents.write(pool, at, contents.get(Operand::ZERO)));
                }
                contents.get(convention.large_result)
            }
            (Some(Part::DefaultSize), _) => [Value::Constant(THREAD_STACK.0), Value::Unknown].into(),
            _ if self.spawns.applies_default(caller, callee) => {
                &contents.get(second) | &[Value::Constant(THREAD_STACK.0), Value::Unknown].into()
            }
            _ if self.spawns.name(callee).is_some_and(|name| c::COPIERS.contains(&name)) => {
                copy([first, second, third], &mut contents);
                contents.get(first)
            }
            _ => {
                convention.all().for_each(|register| self.overwrite(register, &mut contents));
                unknown()
            }
        };
        contents.forget(changed);
        contents.set(convention.result, result);
        contents
    }

    /// Forgets the object that a register points to.
    fn overwrite(&self, register: Register, contents: &mut Contents) {
        let Some((base, start)) = contents.address(register) else { return };
        let [from, to] = [8, MOST_OBJECT_BYTES].map(|bytes| Value::Offset(base, start.saturating_add(bytes)));
        let bytes = match self.objects.range(from..to).next() {
            Some(&Value::Offset(_, next)) => next - start,
            _ => MOST_OBJECT_BYTES,
        };
        (0..bytes).step_by(8).for_each(|at| contents.write((base, start), at, unknown()));
    }
}

fn copy([to, from, length]: [Register; 3], contents: &mut Contents) {
    let Some(to) = contents.address(to) else { return };
    let (from, bytes) = match only(&contents.get(length)) {
        Some(Value::Constant(bytes)) => (contents.address(from), bytes.min(MOST_OBJECT_BYTES as u64) as i64),
        _ => (None, MOST_OBJECT_BYTES),
    };
    let words =
        (0..bytes).step_by(8).map(|at| (at, from.map_or_else(unknown, |from| contents.read(from, at))));
    Vec::from_iter(words).into_iter().for_each(|(at, values)| contents.write(to, at, values));
}
