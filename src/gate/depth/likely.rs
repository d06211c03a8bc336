//! Which of its targets a typed call through a pointer takes on one path.
//!
//! The graph lets such a call reach every function of its trait or signature, whichever path leads to the call. The
//! graph itself must not narrow that: a caller that makes one value may pass on others too, and a bound must count
//! those.

use super::sides::Sides;
use crate::graph::result::{Step, Via};
use crate::graph::{CallGraph, Paths, Target};
use crate::model::pointer::Through;
use crate::model::{Call, Callee, FunctionId};
use crate::units::Bytes;

/// The call by which a path gets to one of its steps.
struct PointerCall<'a> {
    graph: &'a CallGraph<'a>,
    caller: FunctionId,
    call: &'a Call,
    /// The target that the path takes.
    target: FunctionId,
    targets: Vec<FunctionId>,
}

impl<'a> PointerCall<'a> {
    fn to(graph: &'a CallGraph<'a>, path: &[Step], place: usize) -> Option<Self> {
        let target = path[place].function.filter(|_| path[place].via == Some(Via::Pointer))?;
        let caller = path[..place].last()?.function?;
        let calls = graph.artifact.functions[caller].calls.iter().enumerate();
        calls.filter(|(_, call)| call.types.is_some()).find_map(|(index, call)| {
            let typed = graph.targets(caller, index).into_iter().filter_map(|found| match found {
                (Target::Function(function), resolved_by) if !resolved_by.is_guess() => Some(function),
                _ => None,
            });
            let targets = Vec::from_iter(typed);
            targets.contains(&target).then_some(Self { graph, caller, call, target, targets })
        })
    }

    /// The targets to which these steps make a pointer.
    fn made_by(&self, steps: &[Step]) -> Vec<FunctionId> {
        let takers = Vec::from_iter(steps.iter().filter_map(|step| step.function));
        let addresses = self.graph.artifact.addresses().iter();
        let made = addresses.filter(|address| address.takers.iter().any(|taker| takers.contains(taker)));
        let functions = made.flat_map(|address| &address.functions).map(|&(_, function)| function);
        functions.filter(|function| self.targets.contains(function)).collect()
    }

    /// Whether it reads a function from one field, and the program calls another field of the same signature.
    fn shares_its_signature(&self) -> bool {
        let is_field = |call: &Call| matches!(call.callee, Callee::Indirect(Through::Slot(_)));
        let types = self.call.types.as_deref().unwrap_or_default();
        let is_other_field = |call: &Call| {
            is_field(call) && call.callee != self.call.callee && call.types.as_deref() == Some(types)
        };
        is_field(self.call)
            && types.iter().all(|it| it.trait_name().is_none())
            && self.graph.artifact.functions.iter().flat_map(|function| &function.calls).any(is_other_field)
    }
}

/// How much shallower the new path is if a pointer call after its step `start` takes its likely target instead of its
/// deepest. The likely target is a function whose address the steps above take, as when a generic call has become a
/// `dyn` one. For a new call of one of several `fn` fields with one signature, it is the lightest target.
pub(super) fn bytes_in_doubt(sides: &Sides<'_>, path: &[Step], start: usize, paths: Paths) -> Bytes {
    let depth = |&function: &FunctionId| sides.new.view(paths).depth(function);
    let in_doubt = |place: usize| {
        let call = PointerCall::to(&sides.new, path, place)?;
        let is_new = || {
            let before = sides.partner(call.caller).map(|(base, it)| &base.artifact.functions[it].calls);
            before.into_iter().flatten().all(|old| old.callee != call.call.callee)
        };
        let likely = call.made_by(&path[start..place]).iter().map(depth).max().or_else(|| {
            call.targets.iter().map(depth).min().filter(|_| is_new() && call.shares_its_signature())
        })?;
        Some(depth(&call.target) - likely)
    };
    (start + 1..path.len()).filter_map(in_doubt).max().unwrap_or_default()
}

/// Finds a step of the new path that passes down a pointer to a deep function, such as a method of a `dyn` value,
/// where in the baseline it passed only lighter ones. The baseline's graph had the path through the deep function
/// too, but no run took it, so comparing the two depths would show no growth. Gives the index of that step, and the
/// deepest path that the baseline did take.
pub(super) fn heavier_value(sides: &Sides<'_>, root: FunctionId, paths: Paths) -> Option<(usize, Vec<Step>)> {
    let (base, old_root) = sides.partner(root).filter(|(base, _)| base.artifact.linkage.has_types)?;
    let (view, new_path) = (base.view(paths), sides.new.view(paths).path(root));
    let old_path = view.path(old_root);
    let new_place = |old_place: usize| {
        let partner = |step: &Step| Some(sides.partner(step.function?)?.1);
        new_path.iter().position(|step| partner(step) == old_path[old_place].function)
    };
    (1..old_path.len()).find_map(|end| {
        let old_call = PointerCall::to(base, &old_path, end)?;
        let mut made = (0..end).rev().map(|start| (start, old_call.made_by(&old_path[start..=start])));
        let (start, made) = made.find(|(_, made)| !made.is_empty())?;
        let lighter = made.into_iter().max_by_key(|&function| view.depth(function))?;
        (view.depth(lighter) < view.depth(old_call.target)).then_some(())?;

        // With one value left, the optimiser makes the pointer further down, or calls the function directly.
        let (maker, place) = (new_place(start)?, new_place(end)?);
        let above = new_path.get(maker..place)?;
        let is_made = |call: PointerCall<'_>| call.made_by(above).contains(&call.target);
        PointerCall::to(&sides.new, &new_path, place).is_none_or(is_made).then_some(())?;

        let mut by_lighter = [&old_path[..end], &view.path(lighter)].concat();
        by_lighter.get_mut(end)?.via = Some(Via::Pointer);
        let branches = view.branches(old_root, usize::MAX).into_iter().filter(|branch| branch.shared <= end);
        let others = branches.map(|branch| [&old_path[..branch.shared], &branch.path].concat());
        let deepest = others.chain([by_lighter]).max_by_key(|path| bytes_of(path))?;
        let handlers = base.path(old_root, paths).into_iter().skip(old_path.len());
        Some((maker, deepest.into_iter().chain(handlers).collect()))
    })
}

pub(super) fn bytes_of(path: &[Step]) -> Bytes {
    path.iter().map(|step| step.bytes).sum()
}
