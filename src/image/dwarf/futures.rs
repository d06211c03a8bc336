//! What a future keeps while it waits.
//!
//! The compiler describes its type as an enum with a variant for each `.await`, declared on that line.

use std::sync::Arc;

use super::node::Node;
use super::types::{self, Type, Types};
use crate::location::Location;
use crate::name;
use crate::units::Bytes;

#[derive(Debug)]
pub(crate) struct Future {
    /// The full path of its type.
    pub id: String,
    /// The `async fn`, or the function that has the `async` block.
    pub function: String,
    pub is_block: bool,
    pub bytes: Bytes,
    pub held: Vec<Held>,
}

/// A value that lives in a future.
#[derive(Debug)]
pub(crate) struct Held {
    /// `None` for a temporary, and for the future that is awaited.
    pub name: Option<String>,
    pub value: Type,
    pub declared_at: Option<Location>,
    /// The first one that it outlives. `None` for an argument that is gone by then.
    pub awaited_at: Option<Location>,
}

pub(super) fn read(node: &Node<'_, '_>, path: &str, bytes: Bytes, types: &mut Types) -> Future {
    let body = node.index.future_body(path);
    let declarations: Vec<_> = body.iter().flat_map(own_variables).collect();
    let mut states: Vec<_> = types::variants(node)
        .filter_map(|state| {
            let fields = state.type_node()?;
            Some((state.declared_at().filter(|_| fields.name().is_some_and(is_suspended)), fields))
        })
        .collect();
    states.sort_by_key(|(awaited_at, _)| awaited_at.is_none());

    let mut held: Vec<Held> = Vec::new();
    for (awaited_at, fields) in states {
        for (name, value) in types.fields(&fields) {
            let name = (!name.starts_with("__")).then(|| name.to_owned());
            if held.iter().any(|other| other.name == name && other.value.name == value.name) {
                continue;
            }
            let declared_at = declarations
                .iter()
                .filter(|variable| name.is_some() && variable.name() == name.as_deref())
                .filter_map(Node::declared_at)
                // Of those that shadow each other, the last before the `.await`.
                .max_by_key(|at| (awaited_at.as_ref().is_some_and(|wait| at.line <= wait.line), at.line));
            held.push(Held { name, value, declared_at, awaited_at: awaited_at.clone() });
        }
    }
    // Only a symbol has the type of an `impl`.
    let function = match body.and_then(|body| body.symbol()) {
        Some(symbol) => name::without_closures(&name::demangle(symbol).name).to_owned(),
        None => path.split("::{async").next().unwrap_or(path).to_owned(),
    };
    Future {
        id: path.to_owned(),
        function,
        is_block: !node.name().is_some_and(|name| name.starts_with("{async_fn")),
        bytes,
        held,
    }
}

fn is_suspended(state: &str) -> bool {
    state.starts_with("Suspend")
}

/// Those of inlined functions have their names elsewhere.
fn own_variables<'a, 'data>(
    body: &Node<'a, 'data>,
) -> impl Iterator<Item = Node<'a, 'data>> + use<'a, 'data> {
    let nodes = body.descendants().map(|(_, node)| node);
    nodes.filter(|node| node.tag() == gimli::DW_TAG_variable && node.entry.has_attr(gimli::DW_AT_name))
}

pub(super) fn dedup(futures: &mut Vec<Arc<Future>>) {
    futures.sort_by(|a, b| a.id.cmp(&b.id));
    futures.dedup_by(|a, b| a.id == b.id);
}

/// The futures in the type of `owner`, or as many as `steps` pointers and type arguments away.
pub(super) fn near(owner: &Node<'_, '_>, steps: usize, types: &mut Types, found: &mut Vec<Arc<Future>>) {
    found.extend(types.of(owner).into_iter().flat_map(|value| value.futures));
    let Some(node) = owner.type_node().filter(|_| steps > 0) else { return };
    let pointer = (node.tag() == gimli::DW_TAG_pointer_type).then(|| node.clone());
    for next in pointer.into_iter().chain(node.children(gimli::DW_TAG_template_type_parameter)) {
        near(&next, steps - 1, types, found);
    }
}
