//! The figures of a root: the function at the bottom of a stack, with the handlers that can run on top of it.

use std::collections::BTreeSet;

use super::exceptions::WorstCase;
use super::result::{Figure, Nested, Step, Unknown};
use super::unknowns::Reason;
use super::{CallGraph, Paths};
use crate::model::{Artifact, FunctionId};
use crate::runtime::{self, RootKind};
use crate::units::Bytes;

/// Branches are only for reading, and in a tangle of recursions each can be as long as the program.
const MOST_STEPS_IN_BRANCHES: usize = 10_000;

/// The kind of root that each function is, if any. Where a file has no other roots or may hide some, the functions
/// that nothing calls are roots.
pub(super) fn kinds(artifact: &Artifact) -> Vec<Option<RootKind>> {
    let mut kinds = runtime::roots(artifact);
    if artifact.linkage.hides_entries || kinds.iter().all(Option::is_none) {
        for (kind, function) in kinds.iter_mut().zip(&artifact.functions) {
            *kind = kind.or(function.format_1.0.is_empty().then_some(RootKind::Uncalled));
        }
        let taken = artifact.addresses().iter().flat_map(|address| &address.functions).map(|&(_, id)| id);
        let called =
            artifact.ids().flat_map(|id| artifact.functions[id].callees().filter(move |&it| it != id));
        taken.chain(called).for_each(|id| _ = kinds[id].take_if(|kind| *kind == RootKind::Uncalled));
    }
    kinds
}

impl CallGraph<'_> {
    /// Handlers run on the stack that the program starts with.
    fn has_handlers(&self, root: FunctionId) -> bool {
        matches!(self.kinds[root], Some(RootKind::Start | RootKind::Main)) && !self.levels.all.is_empty()
    }

    fn worst_case(&self, root: FunctionId, paths: Paths) -> Option<WorstCase<'_>> {
        self.has_handlers(root).then(|| WorstCase::of(self, root, paths))
    }

    /// The root, and the handlers that can run on top of it.
    fn starts(&self, root: FunctionId) -> impl Iterator<Item = FunctionId> {
        let levels = self.levels.all.iter().filter(move |_| self.has_handlers(root));
        std::iter::once(root).chain(levels.flat_map(|level| level.handlers.iter().copied()))
    }

    fn bytes_by(&self, root: FunctionId, paths: Paths) -> Bytes {
        let on_top: Bytes = self.on_top_of_task(root, paths).iter().map(|step| step.bytes).sum();
        self.worst_case(root, paths)
            .map_or_else(|| self.view(paths).depth(root) + on_top, |case| case.bytes())
    }

    /// Chooses `paths`, or `paths` without guesses if that is at least as deep. It can even be deeper, since the
    /// search within a recursion is not exact.
    fn deepest(&self, root: FunctionId, paths: Paths) -> Paths {
        let known = Paths { guesses: false, ..paths };
        if self.bytes_by(root, known) >= self.bytes_by(root, paths) { known } else { paths }
    }

    pub fn depth(&self, root: FunctionId, paths: Paths) -> Bytes {
        self.bytes_by(root, self.deepest(root, paths))
    }

    pub fn path(&self, root: FunctionId, paths: Paths) -> Vec<Step> {
        let paths = self.deepest(root, paths);
        let alone = || {
            let mut path = self.view(paths).path(root);
            path.extend(self.on_top_of_task(root, paths));
            path
        };
        self.worst_case(root, paths).map_or_else(alone, |case| case.steps())
    }

    /// The levels of handlers on the path that [`Self::path`] gives.
    pub fn nested(&self, root: FunctionId, paths: Paths) -> Vec<Nested> {
        self.worst_case(root, self.deepest(root, paths)).map(|case| case.nested()).unwrap_or_default()
    }

    /// The weightiest reason why the depth is no bound.
    fn reason(&self, root: FunctionId, paths: Paths) -> Option<Reason> {
        self.starts(root).filter_map(|start| self.view(paths).reason(start)).min()
    }

    /// A root's figure without its paths and with at most one unknown, which makes it cheap enough for every root.
    pub fn summary(&self, root: FunctionId, panics: bool) -> Figure {
        let paths = Paths { panics, guesses: true };
        let reason = self.reason(root, paths);
        Figure {
            bytes: self.depth(root, paths),
            known_bytes: Some(self.depth(root, Paths { guesses: false, ..paths })),
            bounded: reason.is_none(),
            unknowns: Vec::from_iter(reason.map(|reason| self.view(paths).unknown(reason))),
            ..Figure::default()
        }
    }

    pub fn figure(&self, root: FunctionId, panics: bool, has_branches: bool) -> Figure {
        let (paths, summary) = (Paths { panics, guesses: true }, self.summary(root, panics));
        let differs = summary.known() < summary.bytes;
        Figure {
            path: self.path(root, paths),
            nested: self.nested(root, paths),
            known_path: if differs { self.path(root, Paths { guesses: false, ..paths }) } else { Vec::new() },
            unknowns: self.view(paths).unknowns(self.starts(root)),
            branches: if has_branches
                && (!self.has_handlers(root) || self.jobs.len() + self.masked_calls.len() == 0)
            {
                self.view(self.deepest(root, paths)).branches(root, MOST_STEPS_IN_BRANCHES)
            } else {
                Vec::new()
            },
            ..summary
        }
    }

    /// What has no upper limit in the workspace's own code, outside panics.
    pub fn own_unknown(&self, root: FunctionId) -> Option<Unknown> {
        self.own_unknown_at(root, Paths::WITHOUT_PANICS).map(|(unknown, _)| unknown)
    }

    /// Like [`Self::own_unknown`], but along the given `paths`, and with the function in which the unknown lies.
    pub fn own_unknown_at(&self, root: FunctionId, paths: Paths) -> Option<(Unknown, Option<FunctionId>)> {
        let (own, view) = (self.reason(root, paths).filter(|reason| !reason.is_foreign)?, self.view(paths));
        Some((view.unknown(own), view.function_of(own)))
    }

    pub fn is_bounded(&self, root: FunctionId, paths: Paths) -> bool {
        self.reason(root, paths).is_none()
    }

    /// The settings that the depths of these roots rest on, in words.
    pub fn assumptions(&self, roots: &[FunctionId]) -> BTreeSet<String> {
        let mut used = self.view(Paths::ALL).assumptions(roots.iter().flat_map(|&root| self.starts(root)));
        if roots.iter().any(|root| matches!(self.kinds[*root], Some(RootKind::Start | RootKind::Main))) {
            used.extend(self.levels.assumptions.iter().cloned());
            let during_init = "RTIC's `init` leaves interrupts off".to_owned();
            used.extend((!self.masked_calls.is_empty()).then_some(during_init));
        }
        used
    }

    /// For each function, the index in `roots` of the first root that reaches it.
    pub fn first_to_reach(
        &self,
        roots: impl Iterator<Item = FunctionId>,
        paths: Paths,
    ) -> Vec<Option<usize>> {
        let network = &self.view(paths).solved.plain;
        let (mut first, mut is_seen) = (vec![None; network.nodes.len()], vec![false; network.nodes.len()]);
        for (place, root) in roots.enumerate() {
            for start in self.starts(root) {
                network.visit(start.into(), &mut is_seen, |node| first[node] = Some(place));
            }
        }
        first
    }
}
