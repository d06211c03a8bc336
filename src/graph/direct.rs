//! Depths by direct calls alone, which is what the depth column of a snapshot holds.
//!
//! Stored snapshots are compared with these figures, so the way that they are counted must not change.

use super::components::Components;
use super::nodes::NodeId;
use crate::model::{Artifact, Callee};
use crate::units::Bytes;

/// The depth of each function. Panics count, an import or a pointer leads nowhere, and a recursion goes round once.
pub(crate) fn direct_depths(artifact: &Artifact) -> Vec<Bytes> {
    let functions = &artifact.functions;
    let edges = artifact.ids().flat_map(|id| functions[id].callees().map(move |to| (id.into(), to.into())));
    let (components, mut depths) =
        (Components::of(functions.len(), edges), vec![Bytes::ZERO; functions.len()]);
    for members in components.iter() {
        // One round is each member's step to the next. The deepest way out comes on top of that.
        let (mut round, mut way_out) = (Bytes::ZERO, Bytes::ZERO);
        for &member in members {
            let function = &functions[member];
            let (mut step, mut deepest) =
                (Bytes::ZERO, function.frame.bytes().unwrap_or_default() + function.red_zone);
            for call in &function.calls {
                match call.callee {
                    Callee::Function(to) if components.joins(member, NodeId::from(to)) => {
                        step = step.max(call.offset)
                    }
                    Callee::Function(to) => deepest = deepest.max(call.offset + depths[to]),
                    Callee::Import(_) | Callee::Indirect(_) => deepest = deepest.max(call.offset),
                }
            }
            (round, way_out) = (round + step, way_out.max(deepest - step));
        }
        members.iter().for_each(|&member| depths[member] = round + way_out);
    }
    depths
}
