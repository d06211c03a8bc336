//! Finds the size of the stack that each thread and each pool of threads is started with.
//!
//! A thread's size is followed backwards from the call that starts it, into as many callers as it takes. A
//! pool's size passes through the heap on its way there, so it is read from the pool's builder instead.

mod run;

use std::cell::Cell;
use std::collections::BTreeSet;

use rayon::prelude::*;

use self::run::{LAST_CLOSURE, Run};
use super::arch::Convention;
use super::contents::{Base, Contents, Value, Values, only, unknown};
use super::program::{Destination, Program};
use super::trace::CallRecord;
use crate::model::pointer::{FIRST_METHOD_SLOT, Linkage, Through};
use crate::model::stack::{AskedSize, Pool};
use crate::model::{Callee, Function, FunctionId};
use crate::runtime::rust_std::THREAD_STACK;
use crate::runtime::spawning::{self, LEAST_STACK, Part};
use crate::units::Bytes;

/// How many instructions are simulated for one thread or pool, at most. If they run out, its size is unknown.
const MOST_STEPS: usize = 200_000;
/// The same for a whole program.
const MOST_STEPS_IN_ALL: usize = 2_000_000;
/// How many callers deep a size is followed.
const MOST_CALLERS: usize = 8;
/// A function up to this size that calls a builder's methods is followed as if it were one of them.
const MOST_HELPER_BYTES: Option<Bytes> = Some(Bytes(1024));
const NONE: Value = Value::Constant(0);
const SOME: Value = Value::Constant(1);

struct Spawns<'a, 'data> {
    program: &'a Program<'a, 'data>,
    convention: &'static Convention,
    records: &'a [CallRecord],
    functions: &'a [Function],
    linkage: &'a Linkage,
    /// For each routine: the part that it plays in starting a thread, if any.
    parts: Vec<Option<Part>>,
    steps_left: Cell<usize>,
    steps_left_in_all: Cell<usize>,
}

/// What the two words of an `Option<usize>` can hold.
struct Optional {
    tag: Values,
    size: Values,
}

pub(super) fn add(
    program: &Program<'_, '_>,
    records: &[CallRecord],
    functions: &mut [Function],
    linkage: &mut Linkage,
) {
    let Some(convention) = &program.architecture.convention else { return };
    let mut parts: Vec<_> = functions.par_iter().map(|it| it.names().find_map(spawning::part)).collect();
    let is_helper = |&id: &usize| {
        let callees = || functions[id].callees().filter_map(|callee| parts[callee]);
        parts[id].is_none()
            && functions[id].code_size <= MOST_HELPER_BYTES
            && callees().next().is_some()
            && callees().all(|part| matches!(part, Part::Method | Part::OtherSetting | Part::NewPool(_)))
    };
    let helpers = Vec::from_iter((0..functions.len()).filter(is_helper));
    helpers.into_iter().for_each(|helper| parts[helper] = Some(Part::Method));
    let (steps_left, steps_left_in_all) = (Cell::new(0), Cell::new(MOST_STEPS_IN_ALL));
    let spawns =
        Spawns { program, convention, records, functions, linkage, parts, steps_left, steps_left_in_all };
    let (threads, pools) = (spawns.threads(), spawns.pools());
    threads.into_iter().for_each(|(closure, size)| functions[closure].thread_stacks.push(size));
    linkage.pools = pools.into_iter().collect();
}

impl<'data> Spawns<'_, 'data> {
    /// The routine of each closure that a thread starts with, and a size that it is given.
    fn threads(&self) -> BTreeSet<(usize, AskedSize)> {
        let mut found = BTreeSet::new();
        let starts = |part| matches!(part, Part::Start { .. });
        for starter in self.callers_of(starts).filter(|&it| !self.parts[it].is_some_and(starts)) {
            let mut started = BTreeSet::new();
            self.renew_steps();
            let is_wanted = |callee| self.part(callee).is_some_and(starts);
            for (callee, contents) in Run::calls(self, starter, &is_wanted).into_values() {
                let Some(Part::Start { place, is_of_system }) = self.part(callee) else { continue };
                let Some(Value::Constant(closure)) = only(&contents.get(LAST_CLOSURE)) else { continue };
                // Only the first call of the system's function counts: if that refuses a size, std rounds it and
                // asks again.
                if started.insert(closure) || !is_of_system {
                    let given = contents.get(self.convention.arguments[place]);
                    self.renew_steps();
                    let sizes = self.sizes(starter, as_optional(given, is_of_system, self.convention), 0);
                    found.extend(sizes.into_iter().map(|size| (closure as usize, size)));
                }
            }
        }
        found
    }

    /// All the stack sizes that `option` can stand for in `routine`. Where it comes from the routine's arguments,
    /// the callers are simulated to find out. `callers` counts the levels that the search has already gone up.
    fn sizes(&self, routine: usize, option: Optional, callers: usize) -> Vec<AskedSize> {
        let is_callers = |it: &Value| matches!(it, Value::Field(..) | Value::Offset(Base::Argument(_), 0));
        let size = |value: &Value| match *value {
            Value::Constant(bytes) => AskedSize::Bytes(Bytes(bytes)),
            _ => AskedSize::Unknown,
        };
        match only(&option.tag) {
            Some(NONE) => return vec![AskedSize::Default],
            Some(SOME) if !option.size.iter().any(is_callers) => {
                return option.size.iter().map(size).collect();
            }
            Some(tag) if (tag == SOME || is_callers(&tag)) && callers < MOST_CALLERS => {}
            _ => return vec![AskedSize::Unknown],
        }
        let mut sizes = Vec::from_iter(self.has_unseen_callers(routine).then_some(AskedSize::Unknown));
        for (caller, record) in self.records.iter().enumerate() {
            let sites = record.direct_calls.iter().filter(|&&(callee, _)| callee == routine);
            let mut sites = sites.map(|(_, site)| site.instruction).peekable();
            if sites.peek().is_none() {
                continue;
            }
            let calls = Run::calls(self, caller, &|callee| callee == Destination::Routine(routine));
            sizes.extend(sites.flat_map(|site| match calls.get(&site) {
                Some((_, contents)) => {
                    let [tag, size] = [&option.tag, &option.size].map(|values| as_passed(values, contents));
                    self.sizes(caller, Optional { tag, size }, callers + 1)
                }
                None => vec![AskedSize::Unknown],
            }));
        }
        sizes
    }

    fn pools(&self) -> BTreeSet<Pool> {
        let mut found = BTreeSet::new();
        let builds = |part| matches!(part, Part::BuildPool { .. });
        for builder in self.callers_of(builds).filter(|&it| !self.parts[it].is_some_and(builds)) {
            self.renew_steps();
            let calls = Run::calls(self, builder, &|callee| self.part(callee).is_some_and(builds));
            for &(callee, site) in &self.records[builder].direct_calls {
                let Some(Part::BuildPool { runtime, bytes }) = self.parts[callee] else { continue };
                let contents = calls.get(&site.instruction).map(|(_, contents)| contents);
                let size = contents.and_then(|contents| self.size_in_builder(contents, bytes));
                let (runtime, built_in) = (runtime.to_owned(), self.functions[builder].name.clone());
                found.insert(Pool { runtime, built_in, size: size.unwrap_or(AskedSize::Unknown) });
            }
        }
        found
    }

    /// Reads the stack size from a pool's builder. The builder's layout is not known, but of the `Option<usize>`s
    /// in its first `bytes`, only the stack size can be as large as `LEAST_STACK`.
    fn size_in_builder(&self, contents: &Contents, bytes: i64) -> Option<AskedSize> {
        // The builder is the second argument if the first is the place for a large result, and else the first.
        let has_shifted = self.convention.large_result == self.convention.arguments[0];
        let places = self.convention.arguments[..=usize::from(has_shifted)].iter().rev();
        let builder = places.filter_map(|&register| contents.address(register)).next()?;
        let is_tag = |values: &Values| values.iter().all(|value| matches!(value, Value::Constant(_)));
        let mut size = is_tag(&contents.read(builder, 0)).then_some(AskedSize::Default)?;
        for offset in (0..bytes).step_by(16) {
            let tag = contents.read(builder, offset);
            match only(&contents.read(builder, offset + 8)) {
                _ if !tag.contains(&SOME) => {}
                Some(Value::Constant(small)) if small < LEAST_STACK.0 => {}
                Some(Value::Constant(bytes)) if tag.len() == 1 => size = AskedSize::Bytes(Bytes(bytes)),
                _ => return None,
            }
        }
        Some(size)
    }

    fn renew_steps(&self) {
        let in_all = self.steps_left_in_all.get() + self.steps_left.get();
        self.steps_left.set(in_all.min(MOST_STEPS));
        self.steps_left_in_all.set(in_all - self.steps_left.get());
    }

    fn callers_of(&self, is_wanted: impl Fn(Part) -> bool) -> impl Iterator<Item = usize> {
        let part = |callee: &Callee| match callee {
            Callee::Function(id) => self.parts[*id],
            Callee::Import(name) => spawning::part_of_import(name),
            Callee::Indirect(_) => None,
        };
        (0..self.functions.len()).filter(move |&caller| {
            self.functions[caller].calls.iter().any(|call| part(&call.callee).is_some_and(&is_wanted))
        })
    }

    fn has_unseen_callers(&self, routine: usize) -> bool {
        let mut taken = self.linkage.addresses.iter().flatten().flat_map(|address| &address.functions);
        let is_in_vtable =
            |&(through, id): &(_, FunctionId)| id.index() == routine && through != Through::Variable;
        self.functions[routine].entry.is_some() || taken.any(is_in_vtable)
    }

    fn name(&self, callee: Destination<'data>) -> Option<&str> {
        match callee {
            Destination::Routine(routine) => Some(&self.functions[routine].name),
            Destination::Import(symbol) => Some(crate::name::without_suffixes(symbol)),
            _ => None,
        }
    }

    fn part(&self, callee: Destination<'data>) -> Option<Part> {
        match callee {
            Destination::Routine(routine) => self.parts[routine],
            _ => spawning::part_of_import(self.name(callee)?),
        }
    }

    fn applies_default(&self, caller: usize, callee: Destination<'data>) -> bool {
        self.name(callee)
            .is_some_and(|callee| spawning::applies_default(&self.functions[caller].name, callee))
    }

    /// The routine that calls a boxed closure, if this is the address of its vtable.
    fn closure_of_vtable(&self, address: u64) -> Option<usize> {
        let image = self.program.image;
        let slot = address.checked_add(8 * u64::from(FIRST_METHOD_SLOT))?;
        let routine =
            image.routine_at(image.memory.read(slot, 8)?).filter(|_| self.program.is_in_vtable(slot))?;
        self.functions[routine].names().any(spawning::may_run_boxed_closure).then_some(routine)
    }
}

/// Recovers the `Option<usize>` from `given`, the values that std's `unwrap_or(default)` can make of it. In memory
/// and among arguments, an option's tag comes just before its size.
fn as_optional(mut given: Values, is_of_system: bool, convention: &Convention) -> Optional {
    let has_default = given.contains(&Value::Unknown) && given.remove(&Value::Constant(THREAD_STACK.0));
    // Drop the values that are not the user's: those from parsing `RUST_MIN_STACK`, and the system's least size.
    given.retain(|&value| match value {
        Value::Unknown => !has_default && !is_of_system,
        Value::Constant(bytes) if has_default => bytes > LEAST_STACK.0,
        _ => !is_of_system || value != Value::Constant(LEAST_STACK.0),
    });
    let tag = match only(&given) {
        _ if !has_default => SOME,
        _ if given.is_empty() => NONE,
        Some(Value::Field(register, offset)) => Value::Field(register, offset.wrapping_sub(8)),
        Some(Value::Offset(Base::Argument(register), 0)) => {
            let pair = convention.arguments.windows(2).find(|pair| pair[1] == register);
            pair.map_or(Value::Unknown, |pair| Value::Offset(Base::Argument(pair[0]), 0))
        }
        _ => Value::Unknown,
    };
    Optional { tag: [tag].into(), size: if given.is_empty() { unknown() } else { given } }
}

/// What a callee's values are in the terms of its caller, which has `contents` at the call.
fn as_passed(values: &Values, contents: &Contents) -> Values {
    let passed = |&value: &Value| match value {
        Value::Constant(_) => [value].into(),
        Value::Offset(Base::Argument(register), 0) => contents.get(register),
        Value::Field(register, at) => {
            contents.address(register).map_or_else(unknown, |it| contents.read(it, at))
        }
        _ => unknown(),
    };
    values.iter().flat_map(passed).collect()
}
