//! The depths of an artifact by one choice of its calls, and the paths behind them.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::Onward;
use super::nested_panics::PanicRoles;
use super::network::Network;
use super::nodes::{Label, Node, NodeId};
use super::result::{Branch, Step, Unknown, Via};
use super::solve::Solution;
use super::unknowns::{Reason, Unknowns};
use super::unroll::{self, Limits};
use crate::model::pointer::Entry;
use crate::model::{Function, FunctionId, Origin};
use crate::name;
use crate::units::Bytes;

const BRANCHES_OF_A_STEP: usize = 4;
const MOST_BRANCHES: usize = 40;

#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(super) functions: &'a [Function],
    pub(super) imports: &'a [&'a str],
    pub(super) solved: &'a Solved,
}

pub(super) struct Solved {
    /// The graph before unrolling: every recursion is a cycle here, even one that the user has limited.
    pub plain: Network,
    unrolled: Option<Network>,
    solution: Solution,
    unknowns: OnceLock<Unknowns>,
}

impl Solved {
    pub fn new(nodes: Vec<Node>, limits: &Limits, panics: Option<&PanicRoles>) -> Self {
        let plain = Network::new(nodes);
        let unrolled = (!limits.is_empty()).then(|| unroll::unrolled(&plain, limits));
        let unrolled = panics.map(|roles| roles.limited(unrolled.as_ref().unwrap_or(&plain))).or(unrolled);
        let solution = Solution::of(unrolled.as_ref().unwrap_or(&plain));
        Self { plain, unrolled, solution, unknowns: OnceLock::new() }
    }
}

impl<'a> View<'a> {
    fn network(&self) -> &Network {
        self.solved.unrolled.as_ref().unwrap_or(&self.solved.plain)
    }

    /// A function's frame plus its deepest chain of callees.
    pub fn depth(&self, function: FunctionId) -> Bytes {
        self.solved.solution.depth(function.into())
    }

    /// Whether a function can call itself, directly or through others.
    pub fn recurses(&self, function: FunctionId) -> bool {
        self.onward(function, self.solved.plain.nodes[function].edges.iter().map(|edge| edge.to)).leads_back
    }

    pub(super) fn onward(&self, caller: FunctionId, targets: impl Iterator<Item = NodeId>) -> Onward {
        targets.fold(Onward { depth: Bytes::ZERO, leads_back: false }, |others, target| Onward {
            depth: others.depth.max(self.solved.solution.depth(target)),
            leads_back: others.leads_back || self.solved.plain.components.joins(caller.into(), target),
        })
    }

    /// Whether a node is a function of the workspace. Start-up code does not count: it sets the stack pointer, which
    /// makes its frame dynamic through no fault of the user's.
    pub(super) fn is_own(&self, network: &Network, node: NodeId) -> bool {
        let function = network.function(node).map(|id| &self.functions[id]);
        function.is_some_and(|it| it.origin == Origin::Workspace && it.entry != Some(Entry::Start))
    }

    fn all_unknowns(&self) -> &Unknowns {
        self.solved
            .unknowns
            .get_or_init(|| Unknowns::of(self.network(), |node| self.is_own(self.network(), node)))
    }

    /// The weightiest reason why a function has no bound.
    pub(super) fn reason(&self, function: FunctionId) -> Option<Reason> {
        self.all_unknowns().weightiest[function]
    }

    pub(super) fn unknown(&self, reason: Reason) -> Unknown {
        Unknown { kind: reason.gap, name: self.name(reason.node).unwrap_or_default().to_owned() }
    }

    pub(super) fn function_of(&self, reason: Reason) -> Option<FunctionId> {
        self.network().function(reason.node)
    }

    /// All that is unknown below some functions.
    pub(super) fn unknowns(&self, functions: impl Iterator<Item = FunctionId>) -> Vec<Unknown> {
        let mut found = Vec::new();
        self.visit(functions.filter(|&function| self.reason(function).is_some()), |node| {
            let gaps =
                self.network().nodes[node].gaps.iter().chain(self.all_unknowns().recursions.get(&node));
            found.extend(gaps.map(|&gap| (gap, node)));
        });
        // Functions are in the order of their names, so this leaves few names to compare.
        found.sort_unstable();
        let mut named: Vec<_> =
            found.into_iter().map(|(gap, node)| (gap, self.name(node).unwrap_or_default())).collect();
        named.sort();
        named.dedup();
        named.into_iter().map(|(kind, name)| Unknown { kind, name: name.to_owned() }).collect()
    }

    /// The settings that the depths of these functions rest on, in words.
    pub fn assumptions(&self, functions: impl Iterator<Item = FunctionId>) -> BTreeSet<String> {
        let (nodes, mut found) = (&self.network().nodes, BTreeSet::new());
        if nodes.iter().any(|node| !node.assumptions.is_empty()) {
            self.visit(functions, |node| found.extend(nodes[node].assumptions.iter().cloned()));
        }
        found
    }

    fn visit(&self, starts: impl Iterator<Item = FunctionId>, mut visit: impl FnMut(NodeId)) {
        let mut is_seen = vec![false; self.network().nodes.len()];
        starts.for_each(|start| self.network().visit(start.into(), &mut is_seen, &mut visit));
    }

    pub fn path(&self, function: FunctionId) -> Vec<Step> {
        self.path_from(function.into(), None)
    }

    /// The deepest path from a node. `via` says how that node itself is reached.
    fn path_from(&self, node: NodeId, via: Option<Via>) -> Vec<Step> {
        self.steps(node, via).into_iter().map(|(_, step)| step).collect()
    }

    fn steps(&self, node: NodeId, mut via: Option<Via>) -> Vec<(NodeId, Step)> {
        let (mut links, mut steps) = (self.solved.solution.path(node).peekable(), Vec::new());
        while let Some(link) = links.next() {
            let onward = link.next.and_then(|(_, via)| via);
            let Some(name) = self.name(link.node) else {
                via = via.filter(|_| onward != Some(Via::Recursion)).or(onward);
                continue;
            };
            let bytes = link.depth - links.peek().map_or(Bytes::ZERO, |next| next.depth);
            let function = self.network().function(link.node);
            let caller = steps.last().map_or("", |(_, caller): &(_, Step)| &caller.name);
            let name = function.map_or(name, |it| name::nearest(name, &self.functions[it].aliases, caller));
            steps.push((link.node, Step { name: name.to_owned(), bytes, via, function, ..Step::default() }));
            via = onward;
        }
        steps
    }

    /// For each step of the deepest path, the deepest of its other calls. The list ends once it has `most_steps` steps.
    pub fn branches(&self, root: FunctionId, most_steps: usize) -> Vec<Branch> {
        let (steps, mut above, mut starts) = (self.steps(root.into(), None), Bytes::ZERO, Vec::new());
        for (place, (node, step)) in steps.iter().enumerate() {
            let taken = steps.get(place + 1).map(|(next, _)| *next);
            let first_named = |node| {
                self.solved.solution.path(node).map(|link| link.node).find(|&node| self.name(node).is_some())
            };
            let edges = self.network().nodes[*node].edges.iter();
            let mut others: Vec<_> = edges
                .filter(|edge| {
                    edge.to != *node
                        && self.solved.solution.depth(edge.to) > Bytes::ZERO
                        && first_named(edge.to) != taken
                })
                .map(|edge| {
                    (
                        std::cmp::Reverse(above + edge.offset + self.solved.solution.depth(edge.to)),
                        first_named(edge.to),
                        edge.to,
                        edge.via,
                    )
                })
                .collect();
            others.sort_by_key(|&(depth, first, ..)| (depth, first));
            others.dedup_by_key(|(_, first, ..)| *first);
            let ranked = others.into_iter().take(BRANCHES_OF_A_STEP).enumerate();
            starts.extend(ranked.map(|(rank, (depth, _, to, via))| ((rank, place), depth.0, to, via)));
            above = above + step.bytes;
        }
        starts.sort_by_key(|&(order, ..)| order);
        let branch =
            |((_, place), bytes, to, via)| Branch { shared: place + 1, bytes, path: self.path_from(to, via) };
        // Inside a recursion, a callee's own deepest path can go through one of its callers again.
        let places: FxHashMap<_, _> = steps.iter().map(|(node, _)| *node).zip(0..).collect();
        let repeats = |place, to| {
            self.solved.solution.path(to).any(|link| places.get(&link.node).is_some_and(|&it| it <= place))
        };
        let starts =
            starts.into_iter().filter(|&((_, place), bytes, to, _)| bytes <= above && !repeats(place, to));
        let mut listed = 0;
        let has_room = |branch: &Branch| {
            listed += branch.path.len();
            listed - branch.path.len() < most_steps
        };
        starts.take(MOST_BRANCHES).map(branch).take_while(has_room).collect()
    }

    fn name(&self, node: NodeId) -> Option<&'a str> {
        match self.network().nodes[node].label {
            Label::Function(index) | Label::Levels(index) => Some(&self.functions[index].name),
            Label::Import(place) => Some(self.imports[place]),
            Label::Pointers | Label::Forward => None,
        }
    }
}
