//! Lists the ways round each recursion.
//!
//! A recursion can have exponentially many cycles. Each recursive call is shown on the shortest one
//! through it, so that a parser's arrays and its objects each get their own figure. `recursions.rs` finds the
//! heaviest.

use rustc_hash::FxHashSet;

use super::components::Components;
use super::network::Network;
use super::nodes::NodeId;
use super::result::Cycle;
use super::view::View;
use crate::model::{Artifact, FunctionId};
use crate::units::Bytes;

/// Edges that the searches may look at, for each node. Past that, the list is left incomplete.
const STEPS_PER_NODE: usize = 2_000;
/// The most steps in all where the cycles are only shown, and no limit is held against them.
const STEPS_FOR_READING: usize = 5_000_000;
/// Each member of a listed cycle takes up memory, so it is charged as this many steps.
const STEPS_PER_MEMBER: usize = 20;

/// How far the search came before it ran out of steps.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Searched {
    Part,
    AllDirect,
    All,
}

pub(super) struct Round {
    /// In the order in which they call each other, starting with the one whose name sorts first.
    pub nodes: Vec<NodeId>,
    pub bytes: Bytes,
    pub is_through_pointer: bool,
}

/// What the latest search has found. There are many searches, so they all reuse these two vectors.
struct Ways {
    /// For each node that was found, the next node on its way to the goal, and the offset of the call between the
    /// two.
    next: Vec<Option<(NodeId, Bytes)>>,
    /// The goal, and then the nodes in the order in which they were found.
    found: Vec<NodeId>,
}

impl Ways {
    fn restart(&mut self, goal: NodeId) {
        self.found.drain(..).for_each(|node| self.next[node] = None);
        self.found.push(goal);
    }

    fn add(&mut self, node: NodeId, next: NodeId, offset: Bytes) {
        self.next[node] = Some((next, offset));
        self.found.push(node);
    }

    fn has(&self, node: NodeId) -> bool {
        self.next[node].is_some()
    }
}

struct Search<'g> {
    network: &'g Network,
    /// For each node, its callers in the same component, each with the offset of its call.
    callers: Vec<Vec<(NodeId, Bytes)>>,
    ways: Ways,
    /// `None` once a search was cut short.
    steps_left: Option<usize>,
}

pub(crate) struct Cycles {
    pub found: Vec<Cycle>,
    pub searched: Searched,
}

pub(super) fn list(view: View<'_>, artifact: &Artifact, most_guesses: usize) -> Cycles {
    let network = &view.solved.plain;
    let (rounds, searched) = rounds(network, |node| view.is_own(network, node), most_guesses);
    Cycles { found: rounds.into_iter().map(|round| round.into_cycle(network, artifact)).collect(), searched }
}

/// For each function, its shortest cycle, unless that takes more than one pointer. Each further pointer makes it less
/// likely that a run takes the cycle.
pub(super) fn likely(view: View<'_>, artifact: &Artifact, functions: &[FunctionId]) -> Vec<Option<Cycle>> {
    let (network, mut search) = (&view.solved.plain, None);
    let shortest = |&function: &FunctionId| {
        let (goal, search) = (NodeId::from(function), search.get_or_insert_with(|| Search::new(network)));
        let round = search.shortest_through(goal)?;
        let pointers = round.nodes.iter().filter(|&&node| network.is_pointers(node)).count();
        (pointers <= 1).then(|| round.into_cycle(network, artifact))
    };
    functions.iter().map(shortest).collect()
}

/// Most cycles through a pointer are never taken. So one is listed only if its pointer leads to a function that
/// `is_own` accepts, and at most `most_guesses` are listed for each list of pointer targets.
fn rounds(network: &Network, is_own: impl Fn(NodeId) -> bool, most_guesses: usize) -> (Vec<Round>, Searched) {
    let mut search = Search::new(network);
    if most_guesses < usize::MAX {
        search.steps_left = search.steps_left.min(Some(STEPS_FOR_READING));
    }
    let mut rounds = search.direct();
    let at_least = search.steps_left.map_or(Searched::Part, |_| Searched::AllDirect);
    for list in network.ids().filter(|&node| network.is_pointers(node)) {
        rounds.extend(search.through(list, &is_own, most_guesses));
    }
    rounds.retain(|round| round.bytes > Bytes::ZERO);
    rounds.sort_by(|a, b| {
        (a.is_through_pointer, b.bytes, &a.nodes).cmp(&(b.is_through_pointer, a.bytes, &b.nodes))
    });
    let mut seen = FxHashSet::default();
    rounds.retain(|round| seen.insert(round.nodes.clone()));
    (rounds, search.steps_left.map_or(at_least, |_| Searched::All))
}

impl View<'_> {
    /// The bytes of one round through these functions in turn, if there is such a cycle.
    pub fn bytes_per_level(&self, functions: &[FunctionId], may_use_pointers: bool) -> Option<Bytes> {
        let nodes = &self.solved.plain.nodes;
        let step = |(&from, &to): (&FunctionId, &FunctionId)| {
            // The edges of a list are sorted by their target.
            let is_listed_in =
                |list: NodeId| nodes[list].edges.binary_search_by_key(&to.into(), |it| it.to).is_ok();
            let leads_there = |node: NodeId| {
                node == to.into()
                    || (may_use_pointers && self.solved.plain.is_pointers(node) && is_listed_in(node))
            };
            nodes[from].edges.iter().filter(|edge| leads_there(edge.to)).map(|edge| edge.offset).max()
        };
        functions.iter().zip(functions.iter().cycle().skip(1)).map(step).sum()
    }
}

impl<'g> Search<'g> {
    fn new(network: &'g Network) -> Self {
        let count = network.nodes.len();
        let mut callers = vec![Vec::new(); count];
        for (from, node) in network.ids().zip(&network.nodes).filter(|&(from, _)| !network.is_pointers(from))
        {
            let inside = node.edges.iter().filter(|edge| network.components.joins(from, edge.to));
            inside.for_each(|edge| callers[edge.to].push((from, edge.offset)));
        }
        let ways = Ways { next: vec![None; count], found: Vec::new() };
        Self { network, callers, ways, steps_left: Some(STEPS_PER_NODE * count) }
    }

    fn direct(&mut self) -> Vec<Round> {
        let (network, mut rounds, mut shown) = (self.network, Vec::new(), FxHashSet::default());
        for (from, node) in network.ids().zip(&network.nodes) {
            let is_inside = |node: NodeId| {
                network.components.joins(from, node) && network.direct_components().joins(from, node)
            };
            for edge in node.edges.iter().filter(|edge| is_inside(edge.to)) {
                if shown.contains(&(from, edge.to)) {
                    continue;
                }
                self.find_ways_to(from, Some(edge.to), Some(network.direct_components()));
                let Some((mut nodes, bytes)) = self.follow(edge.to, from) else { continue };
                nodes.push(from);
                shown.extend(nodes.iter().copied().zip(nodes.iter().copied().cycle().skip(1)));
                rounds.push(Round::new(nodes, bytes + edge.offset, false));
            }
        }
        rounds
    }

    fn through(&mut self, list: NodeId, is_own: impl Fn(NodeId) -> bool, most: usize) -> Vec<Round> {
        let network = self.network;
        self.find_ways_to(list, None, None);
        let targets = network.nodes[list].edges.iter().map(|edge| edge.to).filter(|&target| is_own(target));
        let found = targets.filter_map(|target| self.follow(target, list));
        found.take(most).map(|(nodes, bytes)| Round::new(nodes, bytes, true)).collect()
    }

    /// Searches forwards, since `callers` leaves out the lists of pointers.
    fn shortest_through(&mut self, goal: NodeId) -> Option<Round> {
        let (network, mut done) = (self.network, 0);
        self.ways.restart(goal);
        while !self.ways.has(goal) {
            let node = *self.ways.found.get(done)?;
            done += 1;
            self.spend(network.nodes[node].edges.len())?;
            for edge in &network.nodes[node].edges {
                if !self.ways.has(edge.to) && network.components.joins(goal, edge.to) {
                    self.ways.add(edge.to, node, edge.offset);
                }
            }
        }
        let (last, offset) = self.ways.next[goal]?;
        let (mut nodes, bytes) = self.follow(last, goal)?;
        nodes.push(goal);
        nodes.reverse();
        let is_through_pointer = nodes.iter().any(|&node| network.is_pointers(node));
        Some(Round::new(nodes, bytes + offset, is_through_pointer))
    }

    /// Searches backwards from `goal`, nearest first, until it has found `wanted`. If `parts` is given, the search
    /// stays in the part that holds `goal`.
    fn find_ways_to(&mut self, goal: NodeId, wanted: Option<NodeId>, parts: Option<&Components>) {
        let mut done = 0;
        self.ways.restart(goal);
        while let Some(&node) = self.ways.found.get(done)
            && !wanted.is_some_and(|wanted| wanted == goal || self.ways.has(wanted))
            && self.spend(self.callers[node].len()).is_some()
        {
            done += 1;
            for &(caller, offset) in &self.callers[node] {
                if !self.ways.has(caller) && caller != goal && parts.is_none_or(|it| it.joins(goal, caller)) {
                    self.ways.add(caller, node, offset);
                }
            }
        }
    }

    /// The nodes from `start` up to the one before `goal`, and the stack that they hold.
    fn follow(&mut self, start: NodeId, goal: NodeId) -> Option<(Vec<NodeId>, Bytes)> {
        let (mut nodes, mut bytes, mut node) = (Vec::new(), Bytes::ZERO, start);
        while node != goal {
            let (next, offset) = self.ways.next[node]?;
            self.spend(STEPS_PER_MEMBER)?;
            nodes.push(node);
            (node, bytes) = (next, bytes + offset);
        }
        Some((nodes, bytes))
    }

    fn spend(&mut self, steps: usize) -> Option<()> {
        self.steps_left = self.steps_left?.checked_sub(steps);
        self.steps_left.map(drop)
    }
}

impl Round {
    pub fn new(mut nodes: Vec<NodeId>, bytes: Bytes, is_through_pointer: bool) -> Self {
        let first = (0..nodes.len()).min_by_key(|&place| nodes[place]).unwrap_or(0);
        nodes.rotate_left(first);
        Self { nodes, bytes, is_through_pointer }
    }

    pub fn into_cycle(self, network: &Network, artifact: &Artifact) -> Cycle {
        let members: Vec<_> = self.nodes.iter().filter_map(|&node| network.function(node)).collect();
        let functions = || members.iter().map(|&member| &artifact.functions[member]);
        Cycle {
            functions: functions().map(|function| function.name.clone()).collect(),
            artifact: artifact.name.clone(),
            bytes_per_level: self.bytes,
            origin: functions().map(|function| function.origin).min().unwrap_or_default(),
            through_pointer: self.is_through_pointer,
            members,
            ..Cycle::default()
        }
    }
}
