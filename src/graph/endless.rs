//! Finds the recursions that have no way out: each member calls the next on every path.

use super::CallGraph;
use super::network::Network;
use super::nodes::{Edge, Label, Node};
use super::recursions::Recursion;
use crate::model::FunctionId;

impl CallGraph<'_> {
    /// A cycle of tail calls does not count as a recursion, since it takes no stack.
    pub fn endless_recursions(&self) -> Vec<Recursion> {
        let functions = &self.artifact.functions;
        if functions.iter().all(|function| function.always_calls.is_empty()) {
            return Vec::new();
        }
        let node = |id: FunctionId| {
            let Node { own, edges, .. } = &self.resolved.nodes[id];
            let edge = |&callee: &FunctionId| {
                // There may be no edge: a `fmt` method whose address also stands in static data does not count as
                // lent, so the function that formats with it has no edge to it.
                let offset = edges.iter().filter(|it| it.to == callee.into()).map(|it| it.offset).max();
                Edge::new(callee.into(), offset.unwrap_or(*own), None)
            };
            let edges = functions[id].always_calls.iter().map(edge).collect();
            Node { label: Label::Function(id), edges, ..Node::default() }
        };
        Network::new(self.artifact.ids().map(node).collect()).recursions(self.artifact)
    }

    /// The functions outside a recursion that call a member, or that take the address of one.
    pub fn callers_of(&self, recursion: &Recursion) -> impl Iterator<Item = FunctionId> {
        let (artifact, is_member) =
            (self.artifact, |id: FunctionId| recursion.members.binary_search(&id).is_ok());
        let callers = artifact.ids().filter(move |&id| artifact.functions[id].callees().any(is_member));
        let taken =
            artifact.addresses().iter().filter(move |it| it.functions.iter().any(|&(_, id)| is_member(id)));
        callers.chain(taken.flat_map(|it| it.takers.iter().copied())).filter(move |&id| !is_member(id))
    }
}

#[cfg(test)]
mod tests {
    use crate::graph::testing::{artifact, id};
    use crate::graph::{Assumptions, CallGraph};

    fn endless(text: &str, always: &[(&str, &str)]) -> Vec<u64> {
        let mut artifact = artifact(text);
        for (caller, callee) in always {
            let (caller, callee) = (id(&artifact, caller), id(&artifact, callee));
            artifact.functions[caller].always_calls.push(callee);
        }
        let graph = CallGraph::of(&artifact, "x86_64", &Assumptions::default());
        graph.endless_recursions().iter().map(|it| it.bytes_per_level.0).collect()
    }

    #[test]
    fn one_member_with_a_way_out_is_enough() {
        assert_eq!(endless("a 10 b \n b 20 a", &[("a", "b"), ("b", "a")]), [30]);
        assert_eq!(endless("a 10 b \n b 20 a", &[("a", "b")]), [0; 0]);
    }

    #[test]
    fn a_cycle_that_holds_no_stack_is_a_loop() {
        assert_eq!(endless("a 0 b \n b 0 a", &[("a", "b"), ("b", "a")]), [0; 0]);
    }
}
