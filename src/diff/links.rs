//! Who calls whom and who takes whose address, for looking at the neighbourhood of one function.

use std::collections::VecDeque;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::pointer::Through;
use crate::model::{Artifact, Call, Function, FunctionId};
use crate::units::Bytes;

/// A search stops after this many calls, so that judging a function costs the same in any program.
const MOST_CALLS_SEARCHED: usize = 512;

pub(super) struct Links<'a> {
    pub artifact: &'a Artifact,
    pub functions: &'a [Function],
    /// For each function, the addresses that its code takes, each with the kind of pointer that holds it.
    taken: FxHashMap<FunctionId, Vec<(Through, FunctionId)>>,
    behind_pointers: FxHashSet<FunctionId>,
    /// Each direct call as its callee, caller and offset. Sorted.
    calls_by_callee: OnceLock<Vec<(FunctionId, FunctionId, Bytes)>>,
}

impl<'a> Links<'a> {
    /// Taken addresses count only if both sides record them, which an old baseline does not.
    pub fn of_both(sides: [&'a Artifact; 2]) -> [Self; 2] {
        let has_addresses = sides.iter().all(|side| side.linkage.addresses.is_some());
        sides.map(|side| Self::of(side, has_addresses))
    }

    pub fn of(artifact: &'a Artifact, with_addresses: bool) -> Self {
        let mut taken = FxHashMap::<_, Vec<_>>::default();
        for address in artifact.addresses().iter().filter(|_| with_addresses) {
            address
                .takers
                .iter()
                .for_each(|&taker| taken.entry(taker).or_default().extend(&address.functions));
        }
        let recorded = artifact.addresses().iter().flat_map(|address| &address.functions).map(|&(_, id)| id);
        let of_format_1 = artifact.ids().filter(|&id| !artifact.functions[id].format_1.0.is_empty());
        let behind_pointers = recorded.chain(of_format_1).collect();
        Self {
            artifact,
            functions: &artifact.functions,
            taken,
            behind_pointers,
            calls_by_callee: OnceLock::new(),
        }
    }

    /// An unknown frame counts as empty here.
    pub fn bytes(&self, function: FunctionId) -> Bytes {
        self.functions[function].frame.bytes().unwrap_or_default()
    }

    /// Whether it can be reached other than by the direct calls that `callers` lists.
    pub fn has_unseen_callers(&self, function: FunctionId) -> bool {
        self.functions[function].entry.is_some() || self.behind_pointers.contains(&function)
    }

    /// The functions that it calls, and those whose address it takes, with the kind of that pointer.
    pub fn used_by(&self, function: FunctionId) -> impl Iterator<Item = (Option<Through>, FunctionId)> {
        let taken =
            self.taken.get(&function).into_iter().flatten().map(|&(through, target)| (Some(through), target));
        self.functions[function].callees().map(|callee| (None, callee)).chain(taken)
    }

    /// Each direct caller, with the offset of its call.
    pub fn callers(&self, function: FunctionId) -> impl Iterator<Item = (FunctionId, Bytes)> {
        let calls = self.calls_by_callee.get_or_init(|| {
            let calls_of =
                |caller| direct_calls(&self.functions[caller]).map(move |(callee, at)| (callee, caller, at));
            let mut calls: Vec<_> = FunctionId::all(self.functions.len()).flat_map(calls_of).collect();
            calls.sort_unstable();
            calls
        });
        let rest = calls[calls.partition_point(|call| call.0 < function)..].iter();
        rest.take_while(move |call| call.0 == function).map(|&(_, caller, offset)| (caller, offset))
    }

    /// The calls of `start`, and of the callees that the search `enters`, the nearest first.
    pub fn calls_below(&self, start: FunctionId, enters: impl Fn(FunctionId) -> bool) -> Vec<CallBelow<'a>> {
        let functions = self.functions;
        let steps = |caller: FunctionId| {
            functions[caller]
                .calls
                .iter()
                .enumerate()
                .map(move |(place, call)| ((caller, place, call), call.offset, call.function()))
        };
        let found = search(start, steps, enters).into_iter();
        found.map(|((caller, place, call), offset)| CallBelow { caller, place, call, offset }).collect()
    }

    /// The nearest functions from which direct calls lead to `start`, each with the stack in between.
    pub fn callers_above(&self, start: FunctionId) -> Vec<(FunctionId, Bytes)> {
        search(start, |callee| self.callers(callee).map(|(caller, at)| (caller, at, Some(caller))), |_| true)
    }
}

pub(super) struct CallBelow<'a> {
    pub caller: FunctionId,
    /// The index of the call among the caller's calls.
    pub place: usize,
    pub call: &'a Call,
    /// The stack in use when the callee starts, counted from where the search began.
    pub offset: Bytes,
}

/// Each callee, with the offset of its call.
pub(super) fn direct_calls(function: &Function) -> impl Iterator<Item = (FunctionId, Bytes)> {
    function.calls.iter().filter_map(|call| Some((call.function()?, call.offset)))
}

/// Breadth first. A step is what to report, the stack that it takes, and the function that it leads to.
fn search<T, I: Iterator<Item = (T, Bytes, Option<FunctionId>)>>(
    start: FunctionId,
    steps: impl Fn(FunctionId) -> I,
    enters: impl Fn(FunctionId) -> bool,
) -> Vec<(T, Bytes)> {
    let (mut found, mut seen) = (Vec::new(), FxHashSet::from_iter([start]));
    let mut pending = VecDeque::from([(start, Bytes::ZERO)]);
    while let Some((function, before)) = pending.pop_front().filter(|_| found.len() < MOST_CALLS_SEARCHED) {
        for (step, bytes, next) in steps(function) {
            found.push((step, before + bytes));
            pending.extend(
                next.filter(|&next| enters(next) && seen.insert(next)).map(|next| (next, before + bytes)),
            );
        }
    }
    found
}
