//! Finds the deepest path from every node.
//!
//! Without recursion that is exact. With it there is no deepest path, and the longest one that repeats
//! nothing is NP-hard to find. So the figure is then that of one such path, and is no bound.

use rustc_hash::{FxHashMap, FxHashSet};

use super::network::Network;
use super::nodes::{Edge, NodeId};
use super::result::Via;
use crate::units::Bytes;

/// How many steps of paths are checked for a repeated function in one recursion. The members share this budget, but
/// each gets at least `LEAST_COMPARED_EACH`.
const MOST_COMPARED: usize = 1 << 20;
const LEAST_COMPARED_EACH: usize = 16;

/// The start of a path. Paths share their ends, so all of them together take linear room.
#[derive(Clone, Copy)]
pub(super) struct Link {
    pub node: NodeId,
    pub depth: Bytes,
    /// The index of the link that continues the path, and how this node calls it.
    pub next: Option<(usize, Option<Via>)>,
}

pub(super) struct Solution {
    links: Vec<Link>,
    /// For each node, the index in `links` at which its deepest path starts.
    best: Vec<Option<usize>>,
}

/// One recursion that is being solved.
struct Recursion<'n> {
    network: &'n Network,
    /// For each member, its deepest path that leaves the recursion at once.
    exits: FxHashMap<NodeId, usize>,
    /// A path is cut after this many steps within the recursion, since checking it for repeats takes time.
    most_steps: usize,
}

impl Solution {
    pub fn of(network: &Network) -> Self {
        let count = network.nodes.len();
        let mut solution = Self { links: Vec::with_capacity(count), best: vec![None; count] };
        for members in network.components.iter() {
            let first_exit = solution.links.len();
            members
                .iter()
                .for_each(|&member| _ = solution.add_deepest(network, member, |known, to| known.best[to]));
            if members.len() > 1 && network.recurses(&network.components, members) {
                solution.settle_recursion(network, members, first_exit);
            } else {
                solution.settle_loop(members, first_exit);
            }
        }
        solution
    }

    pub fn depth(&self, node: NodeId) -> Bytes {
        self.best[node].map_or(Bytes::ZERO, |link| self.links[link].depth)
    }

    pub fn path(&self, node: NodeId) -> impl Iterator<Item = Link> {
        self.best[node].into_iter().flat_map(|link| self.chain(link))
    }

    fn chain(&self, first: usize) -> impl Iterator<Item = Link> {
        std::iter::successors(Some(self.links[first]), |link| link.next.map(|(next, _)| self.links[next]))
    }

    fn add(&mut self, link: Link) -> usize {
        self.links.push(link);
        self.links.len() - 1
    }

    /// Adds the deepest path from `node` that goes on by one of the paths that `rest` gives.
    fn add_deepest(
        &mut self,
        network: &Network,
        node: NodeId,
        rest: impl Fn(&Self, NodeId) -> Option<usize>,
    ) -> usize {
        let mut link = Link { node, depth: network.nodes[node].own, next: None };
        for &Edge { to, offset, via, .. } in &network.nodes[node].edges {
            let Some(next) = rest(self, to) else { continue };
            let depth = offset + self.links[next].depth;
            if depth > link.depth || (depth == link.depth && link.next.is_none()) {
                link = Link { node, depth, next: Some((next, via)) };
            }
        }
        self.add(link)
    }

    /// One node, or several that reach each other without taking any stack. All share the deepest way out.
    fn settle_loop(&mut self, members: &[NodeId], first_exit: usize) {
        let exits = first_exit..self.links.len();
        let Some(best) = exits.clone().max_by_key(|&exit| self.links[exit].depth) else { return };
        for (&node, exit) in members.iter().zip(exits) {
            let depth = self.links[best].depth;
            if self.links[exit].depth < depth {
                self.links[exit] = Link { node, depth, next: Some((best, Some(Via::TailCall))) };
            }
            self.best[node] = Some(exit);
        }
    }

    /// Solves a recursion in two passes. The first follows only direct calls that do not lead back. The second
    /// follows all calls, which lets a path take one pointer within the recursion. Most such pointers are guesses,
    /// and each further one would make the path less likely.
    fn settle_recursion(&mut self, network: &Network, members: &[NodeId], first_exit: usize) {
        let exits: FxHashMap<_, _> = members.iter().copied().zip(first_exit..).collect();
        let (lists, functions): (Vec<_>, Vec<_>) = members.iter().partition(|&&it| network.is_pointers(it));
        let order = callees_first(network, &functions);
        for &node in &order {
            self.best[node] = Some(self.add_deepest(network, node, |known, to| known.best[to]));
        }
        let mut shortest = FxHashMap::default();
        for &list in &lists {
            let leaves_at_once = |known: &Self, to| exits.get(&to).copied().or(known.best[to]);
            shortest.insert(list, self.add_deepest(network, list, leaves_at_once));
            self.best[list] = Some(self.add_deepest(network, list, |known, to| known.best[to]));
        }
        let most_steps = (MOST_COMPARED / members.len()).max(LEAST_COMPARED_EACH);
        let recursion = Recursion { network, exits, most_steps };
        for node in order {
            for edge in network.nodes[node].edges.iter().filter(|edge| recursion.exits.contains_key(&edge.to))
            {
                for rest in self.best[edge.to].into_iter().chain(shortest.get(&edge.to).copied()) {
                    self.deepen(node, edge, rest, &recursion);
                }
            }
        }
    }

    /// Lets `node` go on by the path `rest`, or by as much of it as does not hold `node`, if that is deeper.
    fn deepen(&mut self, node: NodeId, edge: &Edge, mut rest: usize, recursion: &Recursion<'_>) {
        let is_deeper = |known: &Self, below: Bytes| edge.offset + below > known.depth(node);
        if !is_deeper(self, self.links[rest].depth) {
            return;
        }
        let inside = self.chain(rest).take_while(|link| recursion.network.components.joins(node, link.node));
        let mut steps: Vec<_> = inside.take(recursion.most_steps + 1).collect();
        let repeat = steps.iter().position(|link| link.node == node);
        if let Some(end) = repeat.or((steps.len() > recursion.most_steps).then_some(recursion.most_steps)) {
            // The path leaves the recursion where that takes it deepest.
            let above = |link: &Link| self.links[rest].depth - link.depth;
            let by_exit = |link: &Link| above(link) + self.links[recursion.exits[&link.node]].depth;
            let deepest = steps[..end].iter().map(by_exit).zip(0..).max();
            let Some((depth, last)) = deepest.filter(|&(depth, _)| is_deeper(self, depth)) else { return };
            let lost = self.links[rest].depth - depth;
            rest = recursion.exits[&steps[last].node];
            steps.truncate(last);
            for step in steps.into_iter().rev() {
                let next = step.next.map(|(_, via)| (rest, via));
                rest = self.add(Link { depth: step.depth - lost, next, ..step });
            }
        }
        let depth = edge.offset + self.links[rest].depth;
        self.best[node] = Some(self.add(Link { node, depth, next: Some((rest, edge.via)) }));
    }
}

/// The functions of one recursion, each after those that it calls directly, except where the call leads back.
fn callees_first(network: &Network, functions: &[NodeId]) -> Vec<NodeId> {
    let (mut order, mut unseen) = (Vec::new(), FxHashSet::from_iter(functions.iter().copied()));
    for &start in functions {
        let mut path =
            Vec::from_iter(unseen.remove(&start).then(|| (start, network.nodes[start].edges.iter())));
        while let Some((node, edges)) = path.last_mut() {
            match edges.find(|edge| unseen.remove(&edge.to)) {
                Some(edge) => path.push((edge.to, network.nodes[edge.to].edges.iter())),
                None => {
                    order.push(*node);
                    path.pop();
                }
            }
        }
    }
    order
}
