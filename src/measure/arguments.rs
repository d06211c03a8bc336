//! Finds out what the callers pass, where a function calls its own argument.
//!
//! LLVM often replaces a `&dyn Trait` parameter's vtable with a pointer to the one method that is called. Unless
//! the callers are examined, such a call could be of any method in the program. Where LLVM does pass the whole
//! vtable, that is often a constant.

use std::collections::BTreeSet;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::effect::Register;
use super::listing::Listing;
use super::program::Program;
use super::trace::{CallRecord, Source, Tracer};
use crate::model::pointer::{Linkage, Through};
use crate::model::{Call, Callee, Function, FunctionId, Origin};
use crate::runtime::rust_std::runs_catches;

/// How many callers deep a pointer is followed.
const MOST_ROUNDS: usize = 6;
const MOST_FOLLOWED: usize = 256;
const VARIABLE: Callee = Callee::Indirect(Through::Variable);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Argument {
    pub routine: usize,
    pub register: Register,
}

/// What all callers together pass for one argument.
#[derive(Default)]
struct Passed {
    kept: BTreeSet<Through>,
    /// The constant addresses that they pass, of functions or of vtables.
    addresses: BTreeSet<u64>,
    their_arguments: Vec<Argument>,
}

type Answers = FxHashMap<Argument, Passed>;

/// `open` has the calls that go through an argument. Adds each to its function, once for each function or kind of
/// pointer that the argument can be.
pub(super) fn resolve(
    program: &Program<'_, '_>,
    records: &[CallRecord],
    open: Vec<(Argument, Call)>,
    linkage: &Linkage,
    functions: &mut [Function],
) {
    // std's calls through a vtable stay unresolved. std borrows a vtable to format or to start a stack, and the
    // graph has more exact rules for both.
    let (of_std, open): (Vec<_>, Vec<_>) = open.into_iter().partition(|(argument, call)| {
        call.callee != VARIABLE && functions[argument.routine].origin == Origin::Std
    });
    of_std.into_iter().for_each(|(argument, call)| functions[argument.routine].calls.push(call));
    let answers = ask_callers(program, records, open.iter().map(|(argument, _)| *argument).collect());
    let mut has_other_callers: Vec<_> = functions.iter().map(|function| function.entry.is_some()).collect();
    let taken = linkage.addresses.iter().flatten().flat_map(|address| &address.functions);
    taken.for_each(|&(_, function)| has_other_callers[function] = true);
    // A pointer call that the tracer resolved is in no `CallRecord`, so `ask_callers` misses what it passes. Its
    // callee therefore counts as having unknown callers.
    for (function, record) in functions.iter().zip(records) {
        let recorded = FxHashSet::from_iter(record.direct_calls.iter().map(|&(routine, _)| routine));
        function
            .callees()
            .filter(|it| !recorded.contains(&it.index()))
            .for_each(|it| has_other_callers[it] = true);
    }
    for (argument, call) in open {
        // Every `catch_unwind` passes its two callbacks to the same function. Listing them all as its callees would
        // mix them up, so the call stays indirect, and the graph gives each caller its own.
        has_other_callers[argument.routine] |= runs_catches(&functions[argument.routine]);
        let passed = passed_from_above(argument, &answers, &has_other_callers);
        let callees = if let Callee::Indirect(Through::Slot(slot)) = call.callee {
            passed.and_then(|it| it.methods(program, slot)).unwrap_or_else(|| [call.callee.clone()].into())
        } else {
            let unknown = || [Through::Any, Through::Slot(0), Through::Variable].map(Callee::Indirect).into();
            passed.map_or_else(unknown, |it| it.callees(program))
        };
        functions[argument.routine]
            .calls
            .extend(callees.into_iter().map(|callee| Call { callee, ..call.clone() }));
    }
}

fn ask_callers(program: &Program<'_, '_>, records: &[CallRecord], mut asked: FxHashSet<Argument>) -> Answers {
    let mut answers = Answers::default();
    for _ in 0..MOST_ROUNDS {
        if asked.is_empty() {
            break;
        }
        let mut questions = vec![0; records.len()];
        for &argument in &asked {
            questions[argument.routine] |= argument.register.bit();
            answers.insert(argument, Passed::default());
        }
        let ask =
            |listing: &mut Listing, (caller, record)| passed_by(program, caller, record, &questions, listing);
        let given: Vec<_> = records.par_iter().enumerate().map_init(Listing::default, ask).collect();
        for (caller, given) in given.into_iter().enumerate() {
            given
                .into_iter()
                .for_each(|(argument, source)| answers.entry(argument).or_default().add(caller, source));
        }
        let onward = asked.iter().map(|argument| &answers[argument]).filter(|passed| passed.is_known());
        let onward = onward.flat_map(|passed| passed.their_arguments.iter().copied());
        asked = onward.filter(|argument| !answers.contains_key(argument)).collect();
    }
    answers
}

/// `questions` has for each routine the bit set of registers that its callers are asked about.
fn passed_by(
    program: &Program<'_, '_>,
    caller: usize,
    record: &CallRecord,
    questions: &[u64],
    listing: &mut Listing,
) -> Vec<(Argument, Source)> {
    let asked = record.direct_calls.iter().flat_map(|&(routine, site)| {
        Register::all_in(questions[routine]).map(move |register| (Argument { routine, register }, site))
    });
    let mut asked = asked.peekable();
    let decoded = asked
        .peek()
        .and_then(|_| listing.decode(program.architecture, &program.image.memory, &record.pieces));
    let Some(tracer) = decoded.map(|listing| Tracer::new(program, caller, listing, &record.hidden)) else {
        return Vec::new();
    };
    let answer = |(argument, site): (Argument, _)| {
        tracer.sources(site, argument.register).into_iter().map(move |source| (argument, source))
    };
    asked.flat_map(answer).collect()
}

impl Passed {
    fn add(&mut self, caller: usize, source: Source) {
        match source {
            Source::Kept(through) => _ = self.kept.insert(through),
            Source::Field(_, slot) => _ = self.kept.insert(Through::Slot(slot)),
            Source::Replaced => _ = self.kept.insert(Through::Variable),
            Source::Argument(register) => self.their_arguments.push(Argument { routine: caller, register }),
            Source::Address(address) => _ = self.addresses.insert(address),
        }
    }

    /// False once some caller may pass any method at all, since no further answer can then narrow the call.
    fn is_known(&self) -> bool {
        !self.kept.contains(&Through::Any)
    }

    /// The callees, if the argument is itself the function pointer that is called.
    fn callees(&self, program: &Program<'_, '_>) -> BTreeSet<Callee> {
        let named = self.addresses.iter().map(|&address| function_at(program, address).unwrap_or(VARIABLE));
        let mut callees: BTreeSet<_> = named.chain(self.kept.iter().copied().map(Callee::Indirect)).collect();
        // A call through a variable already covers the named functions, so they need not be listed too.
        if callees.is_empty() || callees.contains(&VARIABLE) {
            callees.retain(|callee| !matches!(callee, Callee::Function(_)));
            callees.insert(VARIABLE);
        }
        callees
    }

    /// The callees, if the argument is a vtable. `None` unless each caller passes a constant vtable with a function
    /// in this slot.
    fn methods(&self, program: &Program<'_, '_>, slot: u32) -> Option<BTreeSet<Callee>> {
        let word_bytes = program.architecture.word_bytes;
        let method = |vtable: &u64| {
            let place = vtable.checked_add(u64::from(slot) * u64::from(word_bytes))?;
            function_at(program, program.image.memory.read(place, word_bytes)?)
        };
        let is_constant = self.kept.is_empty() && !self.addresses.is_empty();
        is_constant.then(|| self.addresses.iter().map(method).collect())?
    }
}

fn function_at(program: &Program<'_, '_>, address: u64) -> Option<Callee> {
    program.image.routine_at(address).map(|routine| Callee::Function(FunctionId::new(routine)))
}

/// What the callers pass, and their callers where they hand an argument on. `None` if that is not all known.
fn passed_from_above(argument: Argument, answers: &Answers, has_other_callers: &[bool]) -> Option<Passed> {
    let (mut all, mut seen, mut pending) = (Passed::default(), FxHashSet::default(), vec![argument]);
    while let Some(argument) = pending.pop() {
        let passed =
            answers.get(&argument).filter(|passed| passed.is_known() && seen.len() < MOST_FOLLOWED)?;
        all.addresses.extend(&passed.addresses);
        all.kept.extend(&passed.kept);
        all.kept.extend(has_other_callers[argument.routine].then_some(Through::Variable));
        pending.extend(passed.their_arguments.iter().filter(|&&next| seen.insert(next)).take(MOST_FOLLOWED));
    }
    Some(all)
}
