//! Finds out what the callers pass, where a function calls its own argument.
//!
//! LLVM turns most `&dyn Trait` parameters into the one method that is called. Without this, such a
//! call could be of any method in the program.

use std::collections::BTreeSet;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::listing::Listing;
use super::program::Program;
use super::trace::Source;
use super::walk;
use crate::batch::pointer::Through;
use crate::batch::{Call, Callee, Function};

/// How many callers deep a pointer is followed.
const MOST_ROUNDS: usize = 6;
const MOST_FOLLOWED: usize = 256;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Argument {
    pub routine: usize,
    pub register: u8,
}

/// By routine: the registers that its callers are asked about.
pub(super) type Questions = FxHashMap<usize, Vec<u8>>;
/// Each source with the caller that it is in.
type Answers = FxHashMap<Argument, Vec<(usize, Source)>>;

/// Adds each of `open` to its function: as it is, and for each slot that its argument can come from.
pub(super) fn resolve(program: &Program<'_, '_>, open: Vec<(Argument, Call)>, functions: &mut [Function]) {
    let answers = ask_callers(program, open.iter().map(|(argument, _)| *argument).collect(), functions);
    for (argument, call) in open {
        let slots = places(argument, &answers)
            .into_iter()
            .map(|through| Call { callee: Callee::Indirect(through), ..call });
        let calls: Vec<_> = slots.collect();
        functions[argument.routine].calls.extend(calls.into_iter().chain([call]));
    }
}

fn ask_callers(program: &Program<'_, '_>, mut unasked: Vec<Argument>, functions: &[Function]) -> Answers {
    let mut answers = Answers::default();
    for _ in 0..MOST_ROUNDS {
        let mut questions = Questions::default();
        for argument in unasked.drain(..) {
            answers.entry(argument).or_insert_with(|| {
                questions.entry(argument.routine).or_default().push(argument.register);
                Vec::new()
            });
        }
        let is_asked =
            |&caller: &usize| functions[caller].callees().any(|callee| questions.contains_key(&callee));
        let callers: Vec<_> =
            (0..functions.len()).filter(|_| !questions.is_empty()).filter(is_asked).collect();
        let ask = |listing: &mut Listing, caller| {
            (caller, walk::walk(program, caller, &questions, listing).answers)
        };
        for (caller, given) in callers.into_par_iter().map_init(Listing::default, ask).collect::<Vec<_>>() {
            for (argument, source) in given {
                answers.entry(argument).or_default().push((caller, source));
                if let Source::Argument(register) = source {
                    unasked.push(Argument { routine: caller, register });
                }
            }
        }
    }
    answers
}

fn places(argument: Argument, answers: &Answers) -> BTreeSet<Through> {
    let (mut places, mut seen, mut pending) = (BTreeSet::new(), FxHashSet::default(), vec![argument]);
    let unknown = Source::UNKNOWN.map(|source| (0, source));
    while let Some(argument) = pending.pop() {
        for &(routine, source) in
            answers.get(&argument).filter(|_| seen.len() < MOST_FOLLOWED).map_or(&unknown[..], Vec::as_slice)
        {
            match source {
                Source::Kept(through) => _ = places.insert(through),
                Source::Argument(register) => {
                    pending.extend(Some(Argument { routine, register }).filter(|&next| seen.insert(next)))
                }
                Source::Address(_) => {}
            }
        }
    }
    places
}
