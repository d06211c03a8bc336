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
        for (id, component) in callees_first(functions, is_chosen).iter().enumerate() {
            for member in component {
                component_of[member.index()] = id;
            }
            // A cycle counts once: each member's step to the next, then the deepest way out.
            let (mut round, mut way_out, mut is_cycle) = (Bytes::ZERO, Bytes::ZERO, false);
            for function in component.iter().map(|member| &functions[member.index()]) {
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
                        Callee::Import(_) | Callee::Indirect => deepest = deepest.max(call.offset),
                    }
                }
                round = round + step;
                way_out = way_out.max(deepest - step);
            }
            for member in component {
                result.depths[member.index()] = round + way_out;
                result.on_cycle[member.index()] = is_cycle;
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

/// Kosaraju's algorithm is the one in petgraph that does not recurse.
fn callees_first(functions: &[Function], is_chosen: impl Fn(usize) -> bool) -> Vec<Vec<NodeIndex>> {
    let mut graph = DiGraph::<(), ()>::with_capacity(functions.len(), 0);
    for _ in functions {
        graph.add_node(());
    }
    for (caller, function) in functions.iter().enumerate().filter(|&(caller, _)| is_chosen(caller)) {
        graph.extend_with_edges(
            function.callees().map(|callee| (NodeIndex::new(caller), NodeIndex::new(callee))),
        );
    }
    let mut components = kosaraju_scc(&graph);
    components.retain(|component| is_chosen(component[0].index()));
    components
}
