//! Nodes with one choice of their edges, and the cycles that those form.

use std::collections::VecDeque;
use std::sync::OnceLock;

use super::components::Components;
use super::nodes::{Label, Node, NodeId};
use crate::model::FunctionId;
use crate::units::Bytes;

pub(super) struct Network {
    pub nodes: Vec<Node>,
    pub components: Components,
    direct_components: OnceLock<Components>,
}

fn edges(nodes: &[Node]) -> impl Iterator<Item = (NodeId, NodeId)> {
    NodeId::all(nodes.len()).flat_map(|from| nodes[from].edges.iter().map(move |edge| (from, edge.to)))
}

impl Network {
    pub fn new(nodes: Vec<Node>) -> Self {
        let components = Components::of(nodes.len(), edges(&nodes));
        Self { nodes, components, direct_components: OnceLock::new() }
    }

    pub fn ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        NodeId::all(self.nodes.len())
    }

    pub fn is_pointers(&self, node: NodeId) -> bool {
        self.nodes[node].label == Label::Pointers
    }

    pub fn function(&self, node: NodeId) -> Option<FunctionId> {
        if let Label::Function(function) = self.nodes[node].label { Some(function) } else { None }
    }

    /// The components that are left if calls through pointers are not followed.
    pub fn direct_components(&self) -> &Components {
        self.direct_components.get_or_init(|| self.parts_by(|_, to| !self.is_pointers(to)))
    }

    /// The components that are left if only the edges that `is_followed` accepts are followed.
    pub fn parts_by(&self, is_followed: impl Fn(NodeId, NodeId) -> bool) -> Components {
        let inner = edges(&self.nodes).filter(|&(from, to)| self.components.joins(from, to));
        Components::of(self.nodes.len(), inner.filter(|&(from, to)| is_followed(from, to)))
    }

    /// Whether going round one of `components` takes stack. A cycle of tail calls is only a loop.
    pub fn recurses(&self, components: &Components, members: &[NodeId]) -> bool {
        members.iter().any(|&member| {
            let mut edges = self.nodes[member].edges.iter();
            edges.any(|edge| edge.offset > Bytes::ZERO && components.joins(member, edge.to))
        })
    }

    /// Whether a node calls a pointer that can lead back to it, within one of `components`.
    pub fn goes_round_by_pointer(&self, components: &Components, node: NodeId) -> bool {
        self.nodes[node].edges.iter().any(|edge| components.joins(node, edge.to) && self.is_pointers(edge.to))
    }

    /// Visits each node that `start` leads to, unless `is_seen` has it already.
    pub fn visit(&self, start: NodeId, is_seen: &mut [bool], mut visit: impl FnMut(NodeId)) {
        // Breadth first, since the processor can then fetch several nodes at once.
        let mut is_new = |node: &NodeId| !std::mem::replace(&mut is_seen[*node], true);
        let mut pending = VecDeque::from_iter(Some(start).filter(&mut is_new));
        while let Some(node) = pending.pop_front() {
            visit(node);
            pending.extend(self.nodes[node].edges.iter().map(|edge| edge.to).filter(&mut is_new));
        }
    }
}
