//! The depth of each function, by the calls that are known.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::{Callee, Function};
use crate::units::Bytes;

/// Depths for judging what moved. They are no bounds: imports and indirect calls count as leaves.
pub(crate) struct CallGraph {
    depths: Vec<Bytes>,
    on_cycle: Vec<bool>,
}

impl CallGraph {
    pub fn of(functions: &[Function]) -> Self {
        Self::among(functions, |_| true)
    }

    /// The depths that the chosen functions reach by themselves. The others have none.
    pub fn among(functions: &[Function], is_chosen: impl Fn(usize) -> bool) -> Self {
        let mut result =
            Self { depths: vec![Bytes::ZERO; functions.len()], on_cycle: vec![false; functions.len()] };
        let mut component_of = vec![usize::MAX; functions.len()];
        let callers = functions.iter().enumerate().filter(|&(caller, _)| is_chosen(caller));
        let edges =
            callers.flat_map(|(caller, function)| function.callees().map(move |callee| (caller, callee)));
        let components = callees_first(functions.len(), edges);
        for (id, component) in components.iter().filter(|component| is_chosen(component[0])).enumerate() {
            for &member in component {
                component_of[member] = id;
            }
            // A cycle counts once: each member's step to the next, then the deepest way out.
            let (mut round, mut way_out, mut is_cycle) = (Bytes::ZERO, Bytes::ZERO, false);
            for function in component.iter().map(|&member| &functions[member]) {
                let mut step = Bytes::ZERO;
                let mut deepest = function
                    .recorded_depth
                    .unwrap_or(function.frame.bytes().unwrap_or_default() + function.red_zone);
                for call in &function.calls {
                    match call.callee {
                        Callee::Function(callee) if component_of[callee] == id => {
                            is_cycle = true;
                            step = step.max(call.offset);
                        }
                        Callee::Function(callee) => {
                            deepest = deepest.max(call.offset + result.depths[callee])
                        }
                        Callee::Import(_) | Callee::Indirect(_) => deepest = deepest.max(call.offset),
                    }
                }
                round = round + step;
                way_out = way_out.max(deepest - step);
            }
            for &member in component {
                result.depths[member] = round + way_out;
                result.on_cycle[member] = is_cycle;
            }
        }
        result
    }

    pub fn depth(&self, function: usize) -> Bytes {
        self.depths[function]
    }

    pub fn is_on_cycle(&self, function: usize) -> bool {
        self.on_cycle[function]
    }
}

/// The strongly connected components of a graph. Each comes after all that it leads to.
///
/// Kosaraju's algorithm is the one in petgraph that does not recurse.
pub(crate) fn callees_first(count: usize, edges: impl Iterator<Item = (usize, usize)>) -> Vec<Vec<usize>> {
    let mut graph = DiGraph::<(), ()>::with_capacity(count, 0);
    for _ in 0..count {
        graph.add_node(());
    }
    graph.extend_with_edges(edges.map(|(from, to)| (NodeIndex::new(from), NodeIndex::new(to))));
    kosaraju_scc(&graph)
        .into_iter()
        .map(|members| members.into_iter().map(NodeIndex::index).collect())
        .collect()
}
