//! The modules that an entry is in. A DWARF entry has no link to its parent, so its whole unit is walked to find them.

use std::sync::{Arc, Mutex};

use gimli::{DebugInfoOffset, UnitOffset};
use rustc_hash::FxHashMap;

use super::index::Node;

/// Each place of a unit at which the namespace changes, with the path from there on. Sorted.
type Namespaces = Arc<[(UnitOffset, String)]>;

/// Only an explanation needs paths, so a unit is walked when it is first asked about.
#[derive(Default)]
pub(super) struct Paths(Mutex<FxHashMap<Option<DebugInfoOffset>, Namespaces>>);

impl Paths {
    /// The entry's full path, such as `app::queue::Ring<u8, 4>`.
    pub fn of(&self, node: &Node<'_, '_>) -> Option<String> {
        let mut units = self.0.lock().ok()?;
        let namespaces = units.entry(node.unit.header.debug_info_offset()).or_insert_with(|| walk(node));
        let before = &namespaces[..namespaces.partition_point(|&(start, _)| start <= node.entry.offset())];
        Some(format!("{}{}", before.last().map_or("", |(_, path)| path), node.name()?))
    }
}

fn walk(member: &Node<'_, '_>) -> Namespaces {
    let root = member.index.node_in(member.unit, member.unit.header.root_offset());
    let (mut open, mut changes) = (Vec::<(isize, &str)>::new(), Vec::new());
    for (depth, node) in root.iter().flat_map(Node::descendants) {
        let (before, is_namespace) = (open.len(), node.tag() == gimli::DW_TAG_namespace);
        open.truncate(open.partition_point(|&(outer, _)| outer < depth));
        open.extend(is_namespace.then(|| (depth, node.name().unwrap_or_default())));
        if is_namespace || open.len() != before {
            changes.push((node.entry.offset(), open.iter().flat_map(|&(_, name)| [name, "::"]).collect()));
        }
    }
    changes.into()
}
