//! Finds out which nodes have no bound, and why.

use rustc_hash::{FxHashMap, FxHashSet};

use super::network::Network;
use super::nodes::NodeId;
use super::result::Gap;

/// One reason why a node has no bound.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Reason {
    /// False if a change to the workspace's own code could remove the reason. Those reasons sort first.
    pub is_foreign: bool,
    pub gap: Gap,
    pub node: NodeId,
}

pub(super) struct Unknowns {
    /// For each node, the weightiest reason among all the nodes that it leads to.
    pub weightiest: Vec<Option<Reason>>,
    /// One node for each recursion, by which it is named.
    pub recursions: FxHashMap<NodeId, Gap>,
}

impl Unknowns {
    pub fn of(network: &Network, is_own: impl Fn(NodeId) -> bool) -> Self {
        let own_guesses = own_pointer_recursions(network, &is_own);
        let mut found = Self {
            weightiest: vec![None; network.nodes.len()],
            recursions: own_guesses.iter().map(|&node| (node, Gap::PossibleRecursion)).collect(),
        };
        for members in network.components.iter() {
            if network.recurses(&network.components, members) {
                found.name_recursions(network, members, &is_own);
            }
            let of_member = |&node: &NodeId| {
                let is_foreign =
                    |gap| !is_own(node) || (gap == Gap::PossibleRecursion && !own_guesses.contains(&node));
                let gaps = network.nodes[node].gaps.iter().chain(found.recursions.get(&node));
                let own = gaps.map(|&gap| Reason { is_foreign: is_foreign(gap), gap, node });
                own.chain(network.nodes[node].edges.iter().filter_map(|edge| found.weightiest[edge.to])).min()
            };
            let reason = members.iter().filter_map(of_member).min();
            members.iter().for_each(|&member| found.weightiest[member] = reason);
        }
        found
    }

    fn name_recursions(&mut self, network: &Network, members: &[NodeId], is_own: impl Fn(NodeId) -> bool) {
        let own_first = |nodes: &mut dyn Iterator<Item = NodeId>| nodes.min_by_key(|&node| !is_own(node));
        let goes_round = |&node: &NodeId| network.goes_round_by_pointer(&network.components, node);
        let caller = own_first(&mut members.iter().copied().filter(goes_round));
        self.recursions.extend(caller.map(|caller| (caller, Gap::PossibleRecursion)));
        let direct = network.direct_components();
        let parts = members.iter().map(|&member| (member, direct.members(direct.index_of(member))));
        for (_, part) in parts.filter(|&(member, part)| part[0] == member && network.recurses(direct, part)) {
            self.recursions.extend(own_first(&mut part.iter().copied()).map(|node| (node, Gap::Recursion)));
        }
    }
}

/// Finds the recursions whose calls through pointers all lead from the workspace's code to the workspace's code.
/// Gives one function of each that makes such a call.
fn own_pointer_recursions(network: &Network, is_own: impl Fn(NodeId) -> bool) -> FxHashSet<NodeId> {
    let has_pointers =
        |members: &[NodeId]| members.len() > 1 && members.iter().any(|&node| network.is_pointers(node));
    if !network.components.iter().any(has_pointers) {
        return FxHashSet::default();
    }
    let parts = network.parts_by(|from, to| {
        (!network.is_pointers(to) || is_own(from)) && (!network.is_pointers(from) || is_own(to))
    });
    let goes_round = |node: NodeId| network.goes_round_by_pointer(&parts, node);
    let recursions = parts.iter().filter(|members| members.len() > 1 && network.recurses(&parts, members));
    recursions
        .filter_map(|members| members.iter().copied().find(|&node| goes_round(node) && is_own(node)))
        .collect()
}
