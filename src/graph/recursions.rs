//! Finds the heaviest way round each recursion, by which its levels are counted.
//!
//! Any stack in a recursion is made of whole rounds that repeat no function, and one path that repeats none. So the
//! number of levels that surely fit is the room that the deepest such path leaves, divided by the heaviest such
//! round.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::cycles::Round;
use super::network::Network;
use super::nodes::{Edge, NodeId};
use super::result::Cycle;
use super::view::View;
use crate::model::{Artifact, Function, FunctionId, Origin};
use crate::units::Bytes;

/// The ways round can be exponentially many. These limit the calls that one search looks at.
const STEPS_PER_MEMBER: usize = 2_000;
const MOST_STEPS: usize = 1 << 20;
const MOST_STEPS_BETWEEN_TWO: usize = 1 << 14;

/// Functions that all lead to each other.
#[derive(Clone)]
pub(crate) struct Recursion {
    /// Sorted.
    pub members: Vec<FunctionId>,
    /// The heaviest way round that was found.
    pub heaviest: Option<Cycle>,
    /// No way round takes more. Where they are too many to try, this is what all members hold together.
    pub bytes_per_level: Bytes,
}

/// A search for the heaviest path that repeats nothing, within one component.
struct Search<'n> {
    network: &'n Network,
    steps_left: usize,
    /// The heaviest path so far, without its last node, and the stack that it holds.
    heaviest: Option<(Vec<NodeId>, Bytes)>,
}

impl Search<'_> {
    /// Tries each path from `from` to `to` whose other steps `may_take` allows. `None` if it is cut short.
    fn try_all(&mut self, from: NodeId, to: NodeId, may_take: impl Fn(NodeId, NodeId) -> bool) -> Option<()> {
        let network = self.network;
        let mut path = vec![(from, Bytes::ZERO, network.nodes[from].edges.iter())];
        let mut on_path = FxHashSet::from_iter([from]);
        while let Some((node, above, edges)) = path.last_mut() {
            self.steps_left = self.steps_left.checked_sub(1)?;
            let Some(edge) = edges.next() else {
                on_path.remove(node);
                path.pop();
                continue;
            };
            let bytes = *above + edge.offset;
            if edge.to != to {
                if network.components.joins(from, edge.to)
                    && may_take(*node, edge.to)
                    && on_path.insert(edge.to)
                {
                    path.push((edge.to, bytes, network.nodes[edge.to].edges.iter()));
                }
            } else if self.heaviest.as_ref().is_none_or(|(_, most)| bytes > *most) {
                self.heaviest = Some((path.iter().map(|&(node, ..)| node).collect(), bytes));
                self.steps_left = self.steps_left.saturating_sub(path.len());
            }
        }
        Some(())
    }
}

impl Network {
    /// What the members of a component hold if each makes its deepest call to another.
    fn held_by_all(&self, member: NodeId) -> Bytes {
        let held = |&node: &NodeId| {
            let inside = self.nodes[node].edges.iter().filter(|edge| self.components.joins(node, edge.to));
            inside.map(|edge| edge.offset).max()
        };
        self.components.members(self.components.index_of(member)).iter().filter_map(held).sum()
    }

    pub(super) fn recursions(&self, artifact: &Artifact) -> Vec<Recursion> {
        let recursive = self.components.iter().filter(|members| self.recurses(&self.components, members));
        recursive.map(|members| self.recursion(members, artifact)).collect()
    }

    fn recursion(&self, members: &[NodeId], artifact: &Artifact) -> Recursion {
        // Most ways round pass the member with the most callers, so few are left once that one is done.
        let mut callers = FxHashMap::<NodeId, usize>::default();
        for edge in members.iter().flat_map(|&member| &self.nodes[member].edges) {
            *callers.entry(edge.to).or_default() += 1;
        }
        let mut starts = members.to_vec();
        starts.sort_by_key(|member| Reverse(callers.get(member)));

        let steps_left = MOST_STEPS.min(STEPS_PER_MEMBER * members.len());
        let (mut search, mut done) =
            (Search { network: self, steps_left, heaviest: None }, FxHashSet::default());
        let tried_all = starts.into_iter().all(|start| {
            done.insert(start);
            search.try_all(start, start, |_, next| !done.contains(&next)).is_some()
        });
        let heaviest = search.heaviest.map(|(nodes, bytes)| {
            let is_through_pointer = nodes.iter().any(|&node| self.is_pointers(node));
            Round::new(nodes, bytes, is_through_pointer).into_cycle(self, artifact)
        });
        let exact = heaviest.as_ref().filter(|_| tried_all).map(|cycle| cycle.bytes_per_level);
        Recursion {
            members: members.iter().filter_map(|&member| self.function(member)).collect(),
            bytes_per_level: exact.unwrap_or_else(|| self.held_by_all(members[0])),
            heaviest,
        }
    }
}

impl View<'_> {
    /// The recursions of this view, except those that lie wholly in std and go through a pointer: std's formatting
    /// seems to recurse that way in every program.
    pub fn recursions(&self, artifact: &Artifact) -> Vec<Recursion> {
        let mut all = self.solved.plain.recursions(artifact);
        all.retain(|it| {
            it.members.iter().any(|&member| self.functions[member].origin != Origin::Std)
                || it.heaviest.as_ref().is_some_and(|cycle| !cycle.through_pointer)
        });
        all
    }

    /// The recursions that are left if only some functions make their calls through pointers.
    pub fn recursions_by_pointers_of(
        &self,
        artifact: &Artifact,
        is_followed: impl Fn(&Function) -> bool,
    ) -> Vec<Recursion> {
        let network = &self.solved.plain;
        let nodes = network.ids().map(|from| {
            let calls_pointers = network.function(from).is_none_or(|it| is_followed(&self.functions[it]));
            network.nodes[from].with_edges(|edge: &Edge| {
                network.components.joins(from, edge.to) && (calls_pointers || !network.is_pointers(edge.to))
            })
        });
        Network::new(nodes.collect()).recursions(artifact)
    }

    /// Whether each of two functions leads to the other.
    pub fn joins(&self, one: FunctionId, other: FunctionId) -> bool {
        self.solved.plain.components.joins(one.into(), other.into())
    }

    /// Whether some members recurse by direct calls, or one outside std calls a pointer that leads back.
    pub fn needs_no_pointer_of_std(&self, members: &[FunctionId]) -> bool {
        let network = &self.solved.plain;
        let direct = network.direct_components();
        members.iter().any(|&member| {
            network.recurses(direct, &[member.into()])
                || (self.functions[member].origin != Origin::Std
                    && network.goes_round_by_pointer(&network.components, member.into()))
        })
    }

    /// For each function, the index in `recursions` of the heaviest recursion that it leads to.
    pub fn heaviest_below(&self, recursions: &[Recursion]) -> Vec<Option<usize>> {
        let network = &self.solved.plain;
        let mut heaviest = vec![None; network.nodes.len()];
        for (place, recursion) in recursions.iter().enumerate() {
            recursion.members.iter().for_each(|&member| heaviest[member] = Some(place));
        }
        for members in network.components.iter().filter(|_| !recursions.is_empty()) {
            let callees = members.iter().flat_map(|&it| &network.nodes[it].edges).map(|edge| edge.to);
            let found = callees.chain(members.iter().copied()).filter_map(|node| heaviest[node]);
            let most = found.max_by_key(|&place| recursions[place].bytes_per_level);
            members.iter().for_each(|&member| heaviest[member] = most);
        }
        heaviest
    }

    /// The most stack between the starts of two functions of one recursion, which may be the same. `may_pass`
    /// chooses the functions in between, and is told whether a pointer leads to each.
    pub fn heaviest_way(
        &self,
        from: FunctionId,
        to: FunctionId,
        may_pass: impl Fn(&Function, bool) -> bool,
    ) -> Option<Bytes> {
        let network = &self.solved.plain;
        network.components.joins(from.into(), to.into()).then_some(())?;
        let mut search = Search { network, steps_left: MOST_STEPS_BETWEEN_TWO, heaviest: None };
        let may_take = |caller, next| {
            network.function(next).is_none_or(|it| may_pass(&self.functions[it], network.is_pointers(caller)))
        };
        match search.try_all(from.into(), to.into(), may_take) {
            Some(()) => search.heaviest.map(|(_, bytes)| bytes),
            None => Some(network.held_by_all(from.into())),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::graph::testing::artifact;
    use crate::graph::{Assumptions, CallGraph, Paths};

    fn bytes_per_level(text: &str) -> Vec<u64> {
        let artifact = artifact(text);
        let graph = CallGraph::of(&artifact, "x86_64", &Assumptions::default());
        graph.view(Paths::KNOWN).recursions(&artifact).iter().map(|it| it.bytes_per_level.0).collect()
    }

    #[test]
    fn the_heaviest_way_round_can_be_the_shortest_for_none_of_its_calls() {
        // Each of the two detours can be left out.
        let text = "a 1 b long_1 \n long_1 100 b \n b 10 a long_2 \n long_2 1000 a";
        assert_eq!(bytes_per_level(text), [1111]);
    }

    #[test]
    fn two_arms_of_one_function_are_two_levels() {
        assert_eq!(bytes_per_level("value 1 list map \n list 10 value \n map 100 value"), [101]);
    }

    #[test]
    fn past_the_budget_every_member_counts() {
        let arms = Vec::from_iter((0..40).map(|number| format!("f{number}")));
        let text = String::from_iter(arms.iter().map(|arm| format!("{arm} 10 {}\n", arms.join(" "))));
        assert_eq!(bytes_per_level(&text), [400]);
    }
}
