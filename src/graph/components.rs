//! The strongly connected components of a graph: the sets of nodes that all lead to each other.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::nodes::NodeId;

/// Each component comes after all that it leads to.
pub(super) struct Components {
    /// Component by component, and sorted within each.
    nodes: Vec<NodeId>,
    /// Where each component starts in `nodes`, and where the last ends.
    starts: Vec<usize>,
    /// For each node, the index of its component.
    index_of: Vec<usize>,
}

impl Components {
    pub fn of(count: usize, edges: impl Iterator<Item = (NodeId, NodeId)>) -> Self {
        let mut graph = DiGraph::<(), ()>::with_capacity(count, count);
        (0..count).for_each(|_| _ = graph.add_node(()));
        let index = |node: NodeId| NodeIndex::new(node.index());
        edges.for_each(|(from, to)| _ = graph.add_edge(index(from), index(to), ()));
        let mut found = Self { nodes: Vec::with_capacity(count), starts: vec![0], index_of: vec![0; count] };
        // Kosaraju's algorithm is the one in petgraph that does not recurse.
        for (index, mut members) in kosaraju_scc(&graph).into_iter().enumerate() {
            members.sort_unstable();
            members.iter().for_each(|member| found.index_of[member.index()] = index);
            found.nodes.extend(members.into_iter().map(|member| NodeId::new(member.index())));
            found.starts.push(found.nodes.len());
        }
        found
    }

    pub fn iter(&self) -> impl Iterator<Item = &[NodeId]> {
        self.starts.windows(2).map(|ends| &self.nodes[ends[0]..ends[1]])
    }

    pub fn index_of(&self, node: NodeId) -> usize {
        self.index_of[node]
    }

    pub fn members(&self, index: usize) -> &[NodeId] {
        &self.nodes[self.starts[index]..self.starts[index + 1]]
    }

    /// Whether each of the two nodes leads to the other.
    pub fn joins(&self, a: NodeId, b: NodeId) -> bool {
        self.index_of[a] == self.index_of[b]
    }
}
