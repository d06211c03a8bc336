//! Lets firmware panic once more while it reports a panic, and no further.
//!
//! A panic handler logs, and its logger can panic, so in the graph nearly every such handler is a recursion. The
//! usual handlers stop at that second panic, as std does. Any other would go on without end, whatever the stack.
//! So the graph is copied for each number of panics, and a call that starts one leads into the next copy.

use super::network::Network;
use super::nodes::{Edge, Label, Node, NodeId};
use super::result::Via;
use crate::model::{Artifact, FunctionId};
use crate::runtime::rust_std::panics;
use crate::runtime::{self, panic_probe};

const MOST_PANICS: usize = 2;

/// The role of each function in a panic.
pub(super) struct PanicRoles {
    roles: Vec<Role>,
    /// Whether the handler is known to log only the first panic.
    logs_once: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It is called only to panic, and leads to the handler.
    Starts,
    /// It starts a panic too, and has the handler inlined.
    StartsAndHandles,
    Logs,
    Other,
}

impl PanicRoles {
    pub fn of(artifact: &Artifact) -> Self {
        let handlers = panics::handlers(artifact);
        let role = |id: FunctionId| match &artifact.functions[id] {
            function if !runtime::starts_panic(&function.name) => {
                if panic_probe::is_logging(function) {
                    Role::Logs
                } else {
                    Role::Other
                }
            }
            _ if handlers.contains(&id) => Role::StartsAndHandles,
            _ => Role::Starts,
        };
        Self { roles: artifact.ids().map(role).collect(), logs_once: panic_probe::is_handler_of(artifact) }
    }

    pub fn limited(&self, network: &Network) -> Network {
        let (nodes, count) = (&network.nodes, network.nodes.len());
        let role =
            |node: &Node| if let Label::Function(id) = node.label { self.roles[id] } else { Role::Other };
        let copy = |node: &Node, panics: usize| {
            let edge = |&edge: &Edge| {
                let callee = role(&nodes[edge.to]);
                let starts =
                    role(node) != Role::Starts && matches!(callee, Role::Starts | Role::StartsAndHandles);
                let logs = callee == Role::Logs || edge.via == Some(Via::Formatting);
                let now = panics + usize::from(starts);
                let is_made = now <= MOST_PANICS && !(logs && self.logs_once && panics == MOST_PANICS);
                is_made.then(|| Edge { to: NodeId::new(now * count + edge.to.index()), ..edge })
            };
            let mut copy =
                Node { edges: node.edges.iter().filter_map(edge).collect(), ..node.with_edges(|_| false) };
            if panics == MOST_PANICS && !self.logs_once {
                copy.assumptions.push("a panic within the panic handler causes no third one".to_owned());
            }
            copy
        };
        let copies = (0..=MOST_PANICS).flat_map(|panics| nodes.iter().map(move |node| copy(node, panics)));
        Network::new(copies.collect())
    }
}
