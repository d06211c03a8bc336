//! Measures the growth that guessed calls can hide.
//!
//! A root's known depth stops at each guess, and its depth with guesses can be ruled by a path that is never
//! taken. So a real change behind a pointer can show in neither.

use rustc_hash::FxHashSet;

use super::sides::Sides;
use crate::graph::{Paths, Target};
use crate::model::{Artifact, Call, Callee, Function, FunctionId, Origin};
use crate::units::Bytes;

/// The largest change that a guessed call can lead to: in a function's known depth, behind a new call, behind
/// a pointer that is newly made, or in all the workspace's frames together.
pub(super) fn growth(sides: &Sides<'_>) -> Bytes {
    let Some(base) = &sides.base else { return Bytes::ZERO };
    let (new, old) = (sides.new.view(Paths::KNOWN), base.graph.view(Paths::KNOWN));
    let taken = sides.new.artifact.addresses().iter().flat_map(|address| &address.functions);
    let targets =
        taken.map(|&(_, function)| function).filter(|&function| sides.new.kinds[function].is_none());
    let deepest_target = targets.map(|function| new.depth(function)).max().unwrap_or_default();
    let (mut largest, mut of_frames) = (Bytes::ZERO, Bytes::ZERO);
    for (id, function) in sides.new.artifact.ids().zip(&sides.new.artifact.functions) {
        let partner = base.partners[id];
        let before = partner.map(|partner| &base.graph.artifact.functions[partner]);
        let deeper = new.depth(id) - partner.map_or(Bytes::ZERO, |partner| old.depth(partner));
        largest = largest.max(deeper).max(behind_new_calls(sides, id, before, deepest_target));
        if function.origin == Origin::Workspace {
            let frame = |function: &Function| function.frame.bytes().unwrap_or_default();
            of_frames = of_frames + (frame(function) - before.map_or(Bytes::ZERO, frame));
        }
    }
    largest.max(of_frames).max(behind_new_pointers(sides))
}

/// The deepest old function to which a function of the workspace makes a pointer, and did not before.
fn behind_new_pointers(sides: &Sides<'_>) -> Bytes {
    let Some(base) = &sides.base else { return Bytes::ZERO };
    let before: FxHashSet<_> = pointers(base.graph.artifact).collect();
    let is_new = |&(taker, target): &(FunctionId, FunctionId)| {
        base.partners[taker].zip(base.partners[target]).is_some_and(|old| !before.contains(&old))
    };
    let targets = pointers(sides.new.artifact).filter(is_new).map(|(_, target)| target);
    targets.map(|target| sides.new.view(Paths::KNOWN).depth(target)).max().unwrap_or_default()
}

/// Each function of the workspace that takes an address, with each function behind that.
fn pointers(artifact: &Artifact) -> impl Iterator<Item = (FunctionId, FunctionId)> {
    artifact.addresses().iter().flat_map(|address| {
        let own = address.takers.iter().filter(|&&it| artifact.functions[it].origin == Origin::Workspace);
        own.flat_map(|&taker| address.functions.iter().map(move |&(_, target)| (taker, target)))
    })
}

/// A new direct call counts too, since it can lead to an old function that calls through a pointer.
fn behind_new_calls(
    sides: &Sides<'_>,
    caller: FunctionId,
    before: Option<&Function>,
    deepest_target: Bytes,
) -> Bytes {
    let (known, guessed) = (sides.new.view(Paths::KNOWN), sides.new.view(Paths::WITHOUT_PANICS));
    let had = |callee: &Callee| before.is_some_and(|old| old.calls.iter().any(|it| it.callee == *callee));
    let behind = |(place, call): (usize, &Call)| match call.callee {
        Callee::Indirect(_) if !had(&call.callee) => {
            let targets = sides.new.targets(caller, place).into_iter();
            let depths = targets.filter_map(|(target, resolved_by)| match target {
                Target::Function(function) if resolved_by.is_guess() => Some(known.depth(function)),
                _ => None,
            });
            depths.max()
        }
        // Guesses can chain without end, so the figure is cut to what one of them can add.
        Callee::Function(callee) if guessed.depth(callee) > known.depth(callee) => {
            let (_, partner) = sides.partner(callee)?;
            (!had(&Callee::Function(partner)))
                .then(|| guessed.depth(callee).min(known.depth(callee) + deepest_target))
        }
        _ => None,
    };
    sides.new.artifact.functions[caller].calls.iter().enumerate().filter_map(behind).max().unwrap_or_default()
}
