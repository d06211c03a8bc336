//! Tells which function each frame of a backtrace is: by its address, or else by its name and its neighbours.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::index::{Index, Placement};
use crate::model::backtrace::TracedFrame;
use crate::model::{Artifact, Callee, FunctionId};

/// How many lines can lie between a function and its callee, all of them inlined.
const MOST_INLINED: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Resolved {
    /// `is_ambiguous` where namesakes of other sizes fit too. The largest is taken.
    Function {
        id: FunctionId,
        is_ambiguous: bool,
    },
    Inlined,
    NotFound,
}

struct Candidates {
    functions: Rc<[FunctionId]>,
    /// Whether the backtrace shows that this is a frame, and no inlined function.
    is_frame: bool,
}

/// Tells whether one function's frame can directly follow another's on a stack.
struct Links<'a> {
    artifact: &'a Artifact,
    pointed_to: FxHashSet<FunctionId>,
    /// For each caller: its callees and the functions that they tail-call, and whether any such call goes through a
    /// pointer.
    callees: FxHashMap<FunctionId, (FxHashSet<FunctionId>, bool)>,
}

/// One result for each of `frames`.
pub(super) fn resolve(frames: &[TracedFrame], index: &Index<'_>, placement: Placement) -> Vec<Resolved> {
    let mut all = candidates(frames, index, placement);
    let mut links = Links::of(index.artifact);
    let mut resolved = vec![Resolved::NotFound; frames.len()];
    // From the outermost frame inwards, each frame keeps only the candidates that its caller can call.
    let mut chain: Vec<(usize, bool)> = Vec::new();
    let mut end = frames.len();
    while let Some(place) = end.checked_sub(1) {
        let callers = chain.last().filter(|it| it.0 == end && !frames[end].follows_gap);
        let callers = callers.map(|&(caller, _)| Rc::clone(&all[caller].functions));
        let is_in_reach = |it: usize| it == place || !(all[it + 1].is_frame || frames[it + 1].follows_gap);
        let near = (0..end).rev().take(MOST_INLINED).take_while(|&it| is_in_reach(it));
        let called = callers.and_then(|callers| {
            near.map(|it| (it, links.called(&callers, &all[it].functions)))
                .find(|(_, found)| !found.is_empty())
        });
        end = place;
        if let Some((callee, functions)) = called {
            resolved[callee + 1..=place].fill(Resolved::Inlined);
            (all[callee].functions, end) = (functions.into(), callee);
            chain.push((callee, true));
        } else if !all[place].functions.is_empty() {
            chain.push((place, false));
        }
    }
    // Then outwards, each frame keeps only the candidates that can call the function chosen for its callee.
    let mut callee: Option<(FunctionId, bool)> = None;
    for &(place, is_called) in chain.iter().rev() {
        let calls_it =
            |&id: &FunctionId| callee.is_none_or(|(it, is_called)| !is_called || links.can_call(id, it));
        let fitting = Vec::from_iter(all[place].functions.iter().copied().filter(calls_it));
        let frame = |id: FunctionId| index.artifact.functions[id].frame;
        let Some(&id) = fitting.iter().max_by_key(|&&id| frame(id).bytes()) else { continue };
        // lldb can show the host of inlined functions twice, which is no recursion if it cannot call itself.
        let is_repeat = callee == Some((id, false))
            && !index.artifact.functions[id].calls.is_empty()
            && frames[place].inlined > 0
            && place.checked_sub(1).is_some_and(|it| {
                resolved[it] != Resolved::NotFound && frames[it].address != frames[place].address
            });
        let is_ambiguous = fitting.iter().any(|&other| frame(other) != frame(id));
        resolved[place] = if is_repeat { Resolved::Inlined } else { Resolved::Function { id, is_ambiguous } };
        callee = Some((id, is_called));
    }
    resolved
}

fn candidates(frames: &[TracedFrame], index: &Index<'_>, placement: Placement) -> Vec<Candidates> {
    let mut known = FxHashMap::<_, Rc<[FunctionId]>>::default();
    let of_frame = |(place, frame): (usize, &TracedFrame)| {
        let key = (Rc::as_ptr(&frame.name), frame.address, place == 0, place + 1 == frames.len());
        let functions = known.entry(key).or_insert_with(|| {
            let named = index.named(&frame.name);
            let (Placement::At(offset) | Placement::Unchecked(offset), Some(address)) =
                (placement, frame.address)
            else {
                return named.into();
            };
            // The last line of a backtrace that was cut off can be an inlined function's.
            let name_decides = !(frame.may_name_inlined || place + 1 == frames.len() || named.is_empty());
            match index.at(address, offset, place == 0 && !frame.follows_gap) {
                Some(id) if !name_decides || index.ending_like(&frame.name).contains(&id) => [id].into(),
                None if frame.name.is_bare() => [].into(),
                _ => named.into(),
            }
        });
        Candidates { functions: Rc::clone(functions), is_frame: frame.address.is_some() || frame.inlined > 0 }
    };
    frames.iter().enumerate().map(of_frame).collect()
}

impl<'a> Links<'a> {
    fn of(artifact: &'a Artifact) -> Self {
        let taken = artifact.addresses().iter().flat_map(|address| &address.functions).map(|&(_, id)| id);
        let mut links = Self { artifact, pointed_to: FxHashSet::default(), callees: FxHashMap::default() };
        links.pointed_to = links.with_jumps(taken.collect()).0;
        links
    }

    /// Those of `callees` that one of `callers` can call.
    fn called(&mut self, callers: &[FunctionId], callees: &[FunctionId]) -> Vec<FunctionId> {
        let is_called = |&callee: &FunctionId| callers.iter().any(|&caller| self.can_call(caller, callee));
        callees.iter().copied().filter(is_called).collect()
    }

    fn can_call(&mut self, caller: FunctionId, callee: FunctionId) -> bool {
        if !self.callees.contains_key(&caller) {
            let function = &self.artifact.functions[caller];
            let (callees, jumps_to_pointer) = self.with_jumps(function.callees().collect());
            self.callees.insert(caller, (callees, jumps_to_pointer || function.calls_indirectly()));
        }
        let (callees, has_pointers) = &self.callees[&caller];
        callees.contains(&callee) || (*has_pointers && self.pointed_to.contains(&callee))
    }

    /// The functions in `waiting` and all that they tail-call, since a tail call's target takes its caller's place on
    /// the stack. Also tells whether any of those tail calls goes through a pointer.
    fn with_jumps(&self, mut waiting: Vec<FunctionId>) -> (FxHashSet<FunctionId>, bool) {
        let (mut found, mut has_pointers) = (FxHashSet::default(), false);
        while let Some(id) = waiting.pop() {
            let is_new = found.insert(id);
            for jump in self.artifact.functions[id].calls.iter().filter(|call| is_new && call.is_tail) {
                waiting.extend(jump.function());
                has_pointers |= matches!(jump.callee, Callee::Indirect(_));
            }
        }
        (found, has_pointers)
    }
}
