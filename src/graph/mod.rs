//! The one call graph of an artifact: where each call can lead, how deep the stack gets, and what recurses.
//!
//! It is built once for a side. A [`View`] of it follows some of the calls, and is solved when first asked for.

mod assumptions;
mod candidates;
mod components;
mod cycles;
mod direct;
mod endless;
mod exceptions;
mod labels;
mod lending;
mod levels;
mod lists;
mod nested_panics;
mod network;
mod nodes;
mod recursions;
mod resolve;
pub(crate) mod result;
mod roots;
mod solve;
pub(crate) mod stacks;
mod tasks;
#[cfg(test)]
pub(crate) mod testing;
#[cfg(test)]
mod tests;
mod unknowns;
mod unroll;
mod view;
mod writers;

use std::collections::BTreeSet;
use std::sync::OnceLock;

pub(crate) use self::assumptions::{Assumptions, Precision};
pub(crate) use self::candidates::Target;
pub(crate) use self::cycles::{Cycles, Searched};
pub(crate) use self::direct::direct_depths;
use self::exceptions::{Job, Jobs, PROBE};
use self::levels::Levels;
use self::lists::Lead;
use self::nested_panics::PanicRoles;
use self::nodes::{Edge, Label, Node, NodeId};
pub(crate) use self::recursions::Recursion;
use self::resolve::Resolved;
use self::result::{CallCounts, Cycle, Gap, ResolvedBy};
pub(crate) use self::stacks::Stack;
use self::view::Solved;
pub(crate) use self::view::View;
use crate::model::types::PointerType;
use crate::model::{Artifact, Callee, FunctionId, Spellings};
use crate::runtime::{self, RootKind, rtic, systems};
use crate::units::Bytes;

pub(crate) struct CallGraph<'a> {
    pub artifact: &'a Artifact,
    /// For each function, the kind of root that it is without any setting. `None` if it is no root.
    pub kinds: Vec<Option<RootKind>>,
    pub target: String,
    resolved: Resolved<'a>,
    recursion_limits: unroll::Limits,
    /// `None` for a hosted program: only firmware's graph limits how often a panic can follow a panic.
    panic_roles: Option<PanicRoles>,
    levels: Levels,
    stated_exception_frame: Option<Bytes>,
    jobs: Vec<Job>,
    /// The calls that are made with interrupts off, each as its caller and its callee.
    masked_calls: Vec<(FunctionId, FunctionId)>,
    /// Whether the graph has edges that only a panic takes, and edges that are guesses. Views that differ only in a
    /// kind of edge that the graph lacks share one solution.
    has: Paths,
    threads: OnceLock<stacks::Threads>,
    views: Views,
    /// The views that `exceptions.rs` needs, one set for each variant of `Jobs`.
    views_for_jobs: [Views; 2],
}

/// Four views, indexed first by whether they follow panics, and then by whether they follow guesses.
type Views = [[OnceLock<Solved>; 2]; 2];

/// Which calls a view follows, besides those that are sure or typed and need no panic.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Paths {
    pub panics: bool,
    pub guesses: bool,
}

/// What lies behind one call.
#[derive(Clone, Copy)]
pub(crate) struct Onward {
    /// The depth of the call's deepest target.
    pub depth: Bytes,
    /// Whether a target can call the caller again.
    pub leads_back: bool,
}

impl Paths {
    pub const ALL: Self = Self { panics: true, guesses: true };
    pub const WITHOUT_PANICS: Self = Self { panics: false, guesses: true };
    pub const KNOWN: Self = Self { panics: false, guesses: false };

    fn follows(self, edge: &Edge) -> bool {
        (self.panics || !edge.in_panic) && (self.guesses || !edge.resolved_by.is_guess())
    }
}

impl<'a> CallGraph<'a> {
    pub fn of(artifact: &'a Artifact, target: &str, assumptions: &Assumptions) -> Self {
        let is_firmware = systems::is_bare_metal(target);
        let needs_spellings = assumptions.patterns().next().is_some();
        let spellings: Vec<_> =
            artifact.functions.iter().filter(|_| needs_spellings).map(Spellings::of).collect();
        let (mut resolved, kinds) =
            rayon::join(|| resolve::resolve(artifact, assumptions, &spellings), || roots::kinds(artifact));
        let levels = Levels::of(artifact, &resolved.installed_handlers, target, assumptions);
        levels.reentered.into_iter().for_each(|trap| resolved.nodes[trap].gaps.push(Gap::NestedTraps));
        // Start-up code sets the stack pointer, which marks its frame as dynamic. The frame is measured from that
        // point on, so its figure is exact all the same.
        for id in artifact.ids().filter(|&id| is_firmware && runtime::sets_up_stack(&artifact.functions[id]))
        {
            resolved.nodes[id].gaps.retain(|&gap| gap != Gap::DynamicFrame);
        }
        let has_types = assumptions.precision.min(Precision::of(artifact)) == Precision::Types;
        let has_handlers = !levels.all.is_empty();
        let edges = || resolved.nodes.iter().flat_map(|node| &node.edges);
        Self {
            artifact,
            kinds,
            target: target.to_owned(),
            recursion_limits: unroll::limits(assumptions, &spellings),
            panic_roles: is_firmware.then(|| PanicRoles::of(artifact)),
            levels,
            stated_exception_frame: assumptions.exception_frame,
            jobs: if has_handlers { exceptions::jobs(artifact, has_types) } else { Vec::new() },
            masked_calls: if has_handlers { rtic::calls_during_init(artifact) } else { Vec::new() },
            has: Paths {
                panics: edges().any(|edge| edge.in_panic),
                guesses: edges().any(|edge| edge.resolved_by.is_guess()),
            },
            resolved,
            threads: OnceLock::new(),
            views: Default::default(),
            views_for_jobs: Default::default(),
        }
    }

    /// Solving a view starts no parallel work, so it is safe to ask for one from any of rayon's threads.
    pub fn view(&self, paths: Paths) -> View<'_> {
        self.view_in(&self.views, paths, |_| {})
    }

    fn view_with(&self, jobs: Jobs, paths: Paths) -> View<'_> {
        if self.jobs.is_empty() && self.masked_calls.is_empty() {
            return self.view(paths);
        }
        self.view_in(&self.views_for_jobs[jobs as usize], paths, |nodes| {
            for &(caller, callee) in &self.masked_calls {
                nodes[caller].edges.retain(|edge| edge.to != callee.into());
            }
            let all = BTreeSet::from_iter(self.jobs.iter().map(|job| NodeId::from(job.function)));
            match jobs {
                Jobs::LeftOut => {
                    nodes.iter_mut().for_each(|node| node.edges.retain(|it| !all.contains(&it.to)))
                }
                Jobs::Probed => {
                    all.into_iter().for_each(|job| (nodes[job].own, nodes[job].edges) = (PROBE, Vec::new()))
                }
            }
        })
    }

    /// `change` is applied to the nodes before they are solved.
    fn view_in<'g>(&'g self, views: &'g Views, paths: Paths, change: impl FnOnce(&mut [Node])) -> View<'g> {
        let (panics, guesses) = (paths.panics && self.has.panics, paths.guesses && self.has.guesses);
        let solved = views[usize::from(panics)][usize::from(guesses)].get_or_init(|| {
            let nodes = self.resolved.nodes.iter().map(|node| node.with_edges(|edge| paths.follows(edge)));
            let mut nodes = Vec::from_iter(nodes);
            change(&mut nodes);
            Solved::new(nodes, &self.recursion_limits, self.panic_roles.as_ref().filter(|_| panics))
        });
        View { functions: &self.artifact.functions, imports: &self.resolved.imports, solved }
    }

    /// Every target of a call, and how that target is known. `call` is an index into the function's calls.
    pub fn targets(&self, function: FunctionId, call: usize) -> Vec<(Target<'a>, ResolvedBy)> {
        let target = |node: NodeId| match self.resolved.nodes[node].label {
            Label::Function(function) => Some(Target::Function(function)),
            Label::Import(place) => Some(Target::Import(self.resolved.imports[place])),
            _ => None,
        };
        let mut targets = match &self.artifact.functions[function].calls[call].callee {
            Callee::Function(callee) => vec![(Target::Function(*callee), ResolvedBy::Address)],
            Callee::Import(name) => vec![(Target::Import(name), ResolvedBy::Address)],
            Callee::Indirect(_) => Vec::from_iter(self.indirect(function, call).flat_map(
                |Lead { to: node, resolved_by, .. }| {
                    let members =
                        self.resolved.nodes[node].edges.iter().filter(move |_| target(node).is_none());
                    let nodes = std::iter::once(node).chain(members.map(|edge| edge.to));
                    nodes.filter_map(target).map(move |target| (target, resolved_by))
                },
            )),
        };
        targets.sort_unstable();
        targets.dedup_by_key(|(target, _)| *target);
        targets
    }

    /// What lies behind the function's call with the index `call`. An import counts as taking no stack.
    pub fn onward(&self, function: FunctionId, call: usize, paths: Paths) -> Onward {
        let direct = self.artifact.functions[function].calls[call].function().map(NodeId::from);
        let followed = self
            .indirect(function, call)
            .filter(|it| !it.kind.is_lent() && (paths.guesses || !it.resolved_by.is_guess()));
        self.view(paths).onward(function, followed.map(|lead| lead.to).chain(direct))
    }

    /// Those types of a call through a pointer that matched at least one target.
    pub fn matched_types(&self, function: FunctionId, call: usize) -> BTreeSet<&'a PointerType> {
        self.indirect(function, call).filter_map(|lead| lead.by_type).collect()
    }

    fn indirect(&self, function: FunctionId, call: usize) -> impl Iterator<Item = Lead<'a>> {
        self.resolved.indirect.get(&(function, call)).into_iter().flatten().copied()
    }

    pub fn counts(&self) -> CallCounts {
        self.resolved.counts
    }

    /// For each function, its shortest cycle outside panics, if that takes at most one pointer, guessed or not.
    pub fn likely_cycles(&self, functions: &[FunctionId]) -> Vec<Option<Cycle>> {
        cycles::likely(self.view(Paths::WITHOUT_PANICS), self.artifact, functions)
    }

    /// The cycles, with at most `most_guesses` through each list of pointer targets.
    pub fn cycles(&self, paths: Paths, most_guesses: usize) -> Cycles {
        cycles::list(self.view(paths), self.artifact, most_guesses)
    }
}
