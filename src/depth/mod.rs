//! The worst-case depth of the stack, from a batch's frames and calls. No I/O.

mod assumptions;
mod cycles;
mod exceptions;
mod graph;
mod resolve;
pub(crate) mod result;
mod roots;
mod solve;
mod unroll;
mod view;

use std::collections::BTreeSet;

pub(crate) use self::assumptions::Assumptions;
use self::exceptions::Exceptions;
use self::result::{CallCounts, Cycle, Figure, RootKind, Unknown};
use self::view::View;
use crate::batch::{Artifact, Spellings};
use crate::units::Bytes;

/// The depths of one artifact. Functions go by their index in it.
pub(crate) struct Analysis<'a> {
    pub artifact: &'a Artifact,
    /// By function: the kind of root that it is by itself.
    pub kinds: Vec<Option<RootKind>>,
    with_panics: View<'a>,
    without_panics: View<'a>,
    exceptions: Exceptions,
}

impl<'a> Analysis<'a> {
    pub fn of(artifact: &'a Artifact, target: &str, assumptions: &Assumptions) -> Self {
        let needs_spellings = assumptions.patterns().next().is_some();
        let spellings: Vec<_> =
            artifact.functions.iter().filter(|_| needs_spellings).map(Spellings::of).collect();
        let view = |counts_panics| View::new(artifact, assumptions, &spellings, counts_panics);
        let (with_panics, without_panics) = rayon::join(|| view(true), || view(false));
        let exceptions = Exceptions::of(&artifact.functions, target, assumptions);
        Self { artifact, kinds: roots::kinds(&artifact.functions), with_panics, without_panics, exceptions }
    }

    fn view(&self, counts_panics: bool) -> &View<'a> {
        if counts_panics { &self.with_panics } else { &self.without_panics }
    }

    /// Handlers run on the stack that the program starts with.
    fn exceptions_of(&self, function: usize) -> Option<&Exceptions> {
        matches!(self.kinds[function], Some(RootKind::Start | RootKind::Main)).then_some(&self.exceptions)
    }

    /// The function, and the handlers that can run on top of it.
    fn starts(&self, function: usize) -> impl Iterator<Item = usize> {
        std::iter::once(function)
            .chain(self.exceptions_of(function).into_iter().flat_map(Exceptions::handlers))
    }

    pub fn depth(&self, function: usize, counts_panics: bool) -> Bytes {
        let view = self.view(counts_panics);
        view.depth(function)
            + self.exceptions_of(function).map_or(Bytes::ZERO, |exceptions| exceptions.bytes(view))
    }

    /// Takes constant time, and so has no path and at most one unknown.
    pub fn summary(&self, function: usize, counts_panics: bool) -> Figure {
        let view = self.view(counts_panics);
        let witness = self.starts(function).filter_map(|start| view.witness(start)).min();
        Figure {
            bytes: self.depth(function, counts_panics),
            bounded: witness.is_none(),
            unknowns: witness.map(|witness| view.unknown(witness.gap, witness.node)).into_iter().collect(),
            ..Figure::default()
        }
    }

    pub fn figure(&self, function: usize, counts_panics: bool) -> Figure {
        let view = self.view(counts_panics);
        let mut path = view.path(function, None);
        path.extend(self.exceptions_of(function).into_iter().flat_map(|exceptions| exceptions.steps(view)));
        let unknowns = view.unknowns(&self.starts(function).collect::<Vec<_>>());
        Figure { path, unknowns, ..self.summary(function, counts_panics) }
    }

    pub fn branches(&self, function: usize, counts_panics: bool) -> Vec<result::Branch> {
        self.view(counts_panics).branches(function)
    }

    /// What has no upper limit in the workspace's own code, outside panics.
    pub fn own_unknown(&self, function: usize) -> Option<Unknown> {
        let view = &self.without_panics;
        let witness = self.starts(function).filter_map(|start| view.witness(start)).min()?;
        (!witness.is_foreign).then(|| view.unknown(witness.gap, witness.node))
    }

    pub fn assumptions(&self, roots: &[usize]) -> BTreeSet<String> {
        let mut used = self.with_panics.assumptions(roots.iter().flat_map(|&root| self.starts(root)));
        used.extend(roots.iter().find_map(|&root| self.exceptions_of(root)?.assumption()));
        used
    }

    pub fn calls(&self) -> CallCounts {
        self.with_panics.counts
    }

    /// Those outside panics.
    pub fn cycles(&self) -> Vec<Cycle> {
        let (graph, functions) = (&self.without_panics.plain, &self.artifact.functions);
        let rounds = cycles::rounds(graph, |node| view::is_own(graph, functions, node));
        let cycle = |round: cycles::Round| Cycle {
            functions: round.nodes.iter().map(|&node| functions[node].name.clone()).collect(),
            artifact: self.artifact.name.clone(),
            bytes_per_level: round.bytes,
            origin: round
                .nodes
                .iter()
                .map(|&node| functions[node].origin)
                .min_by_key(|&origin| origin as u8)
                .unwrap_or_default(),
            through_pointer: round.is_through_pointer,
            stack_size: None,
            levels: None,
            base_bytes_per_level: None,
            deepened: false,
            members: round.nodes,
        };
        rounds.into_iter().map(cycle).collect()
    }

    /// By function: the place of the first of `roots` that reaches it without a panic.
    pub fn first_to_reach(&self, roots: impl Iterator<Item = usize>) -> Vec<Option<usize>> {
        let graph = &self.without_panics.plain;
        let (mut first, mut is_seen) = (vec![None; graph.nodes.len()], vec![false; graph.nodes.len()]);
        for (place, root) in roots.enumerate() {
            self.starts(root)
                .for_each(|start| graph.visit(start, &mut is_seen, |node| first[node] = Some(place)));
        }
        first
    }
}
