//! The graph whose deepest paths are sought.

use super::result::{Gap, Via};
use crate::batch::callees_first;
use crate::units::Bytes;

/// Its first nodes are the artifact's functions, in their order.
#[derive(Clone, Default)]
pub(super) struct Graph<'a> {
    pub nodes: Vec<Node<'a>>,
}

#[derive(Clone, Default)]
pub(super) struct Node<'a> {
    pub label: Label<'a>,
    /// The stack that it uses if it calls nothing.
    pub own: Bytes,
    pub edges: Vec<Edge>,
    pub gaps: Vec<Gap>,
    pub assumptions: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Label<'a> {
    Function(usize),
    Import(&'a str),
    /// Leads to each function that one kind of pointer can call. It keeps the number of edges linear.
    #[default]
    Pointers,
    /// Only leads on, from where a function with a recursion limit was.
    Forward,
    /// The repeated levels of a recursion through this function.
    Levels(usize),
}

#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub to: usize,
    /// The stack in use when the callee starts.
    pub offset: Bytes,
    pub via: Option<Via>,
}

/// A graph's strongly connected components, callees first.
pub(super) struct Components {
    pub all: Vec<Vec<usize>>,
    /// By node.
    pub index_of: Vec<usize>,
}

impl<'a> Graph<'a> {
    pub fn add(&mut self, node: Node<'a>) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    pub fn is_pointers(&self, node: usize) -> bool {
        self.nodes[node].label == Label::Pointers
    }

    pub fn components(&self) -> Components {
        self.components_by(|_, _| true)
    }

    /// The components without calls through pointers.
    pub fn direct_components(&self) -> Components {
        self.components_by(|_, to| !self.is_pointers(to))
    }

    pub fn components_by(&self, is_followed: impl Fn(usize, usize) -> bool) -> Components {
        let edges = self
            .nodes
            .iter()
            .enumerate()
            .flat_map(|(from, node)| node.edges.iter().map(move |edge| (from, edge.to)));
        let edges = edges.filter(|&(from, to)| is_followed(from, to));
        let mut all = callees_first(self.nodes.len(), edges);
        let mut index_of = vec![0; self.nodes.len()];
        for (index, members) in all.iter_mut().enumerate() {
            members.sort_unstable();
            members.iter().for_each(|&member| index_of[member] = index);
        }
        Components { all, index_of }
    }

    /// Whether going round a component takes stack. A cycle of tail calls is only a loop.
    pub fn recurses(&self, components: &Components, component: usize) -> bool {
        let mut edges = components.all[component].iter().flat_map(|&member| &self.nodes[member].edges);
        edges.any(|edge| components.index_of[edge.to] == component && edge.offset > Bytes::ZERO)
    }

    /// Visits each node that `start` leads to, unless `is_seen` has it already.
    pub fn visit(&self, start: usize, is_seen: &mut [bool], mut visit: impl FnMut(usize)) {
        let mut pending = vec![start];
        while let Some(node) = pending.pop() {
            if !std::mem::replace(&mut is_seen[node], true) {
                visit(node);
                pending.extend(self.nodes[node].edges.iter().map(|edge| edge.to).filter(|&to| !is_seen[to]));
            }
        }
    }
}
