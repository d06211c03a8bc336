//! The name, the size and the make-up of a type.

use std::cmp::Reverse;
use std::sync::Arc;

use gimli::DebugInfoOffset;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::futures::{self, Future};
use super::node::Node;
use crate::units::Bytes;

/// Deeper than any real type, and shallow enough for the stack of a thread.
const MOST_NESTING: usize = 96;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Type {
    /// As in the source, without module paths.
    pub name: String,
    pub bytes: Bytes,
    #[serde(skip)]
    pub shape: Shape,
    /// The outermost futures that a value of it is or contains.
    #[serde(skip)]
    pub futures: Vec<Arc<Future>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Shape {
    Array,
    /// Largest field first.
    Struct(Arc<[Part]>),
    /// Largest variant first.
    Enum(Arc<[Part]>),
    /// It keeps a lock or a borrow until it is dropped.
    Guard,
    #[default]
    Other,
}

/// A field or a variant.
#[derive(Debug)]
pub(crate) struct Part {
    pub name: String,
    pub bytes: Bytes,
}

/// The types of one file that have been read so far.
#[derive(Default)]
pub(super) struct Types {
    known: FxHashMap<DebugInfoOffset, Option<Type>>,
    nesting: usize,
}

impl Types {
    /// The type of a variable or a field, or the one that a function returns.
    pub fn of(&mut self, owner: &Node<'_, '_>) -> Option<Type> {
        let node = owner.type_node()?;
        let offset = node.offset().filter(|_| self.nesting < MOST_NESTING)?;
        if let Some(known) = self.known.get(&offset) {
            return known.clone();
        }
        // Only damage makes a type contain itself.
        self.known.insert(offset, None);
        self.nesting += 1;
        let read = self.read(&node);
        self.nesting -= 1;
        self.known.insert(offset, read.clone());
        read
    }

    fn read(&mut self, node: &Node<'_, '_>) -> Option<Type> {
        let name = without_paths(node.name().unwrap_or("_"));
        let bytes = node.number(gimli::DW_AT_byte_size).map(Bytes);
        match node.tag() {
            gimli::DW_TAG_array_type => {
                let element = self.of(node)?;
                let count = node.children(gimli::DW_TAG_subrange_type).next()?.number(gimli::DW_AT_count)?;
                Some(Type {
                    name: format!("[{}; {count}]", element.name),
                    bytes: Bytes(element.bytes.0.saturating_mul(count)),
                    shape: Shape::Array,
                    ..element
                })
            }
            gimli::DW_TAG_pointer_type => {
                let bytes = bytes.unwrap_or(Bytes(node.unit.address_size().into()));
                Some(Type { name, bytes, ..Type::default() })
            }
            gimli::DW_TAG_structure_type | gimli::DW_TAG_union_type => {
                Some(self.composite(node, Type { name, bytes: bytes?, ..Type::default() }))
            }
            _ => bytes.map(|bytes| Type { name, bytes, ..Type::default() }).or_else(|| self.of(node)),
        }
    }

    fn composite(&mut self, node: &Node<'_, '_>, mut whole: Type) -> Type {
        if let Some(path) = node.index.future_path(node) {
            let future = futures::read(node, path, whole.bytes, self);
            return Type { name: without_paths(path), futures: vec![Arc::new(future)], ..whole };
        }
        let mut parts = Vec::new();
        let mut is_enum = false;
        for variant in variants(node) {
            is_enum = true;
            let fields = variant.type_node().map(|fields| self.fields(&fields)).unwrap_or_default();
            let bytes = fields.iter().map(|(_, field)| field.bytes).sum();
            parts.push(Part { name: variant.name().unwrap_or_default().to_owned(), bytes });
            whole.futures.extend(fields.into_iter().flat_map(|(_, field)| field.futures));
        }
        for (name, field) in self.fields(node) {
            parts.push(Part { name: name.trim_start_matches("__").to_owned(), bytes: field.bytes });
            whole.futures.extend(field.futures);
        }
        futures::dedup(&mut whole.futures);
        parts.sort_by_key(|part| Reverse(part.bytes));
        whole.shape = match is_enum {
            true => Shape::Enum(parts.into()),
            false if is_guard(&whole.name, &parts) => Shape::Guard,
            false => Shape::Struct(parts.into()),
        };
        whole
    }

    pub fn fields<'data>(&mut self, node: &Node<'_, 'data>) -> Vec<(&'data str, Type)> {
        let members = node.children(gimli::DW_TAG_member);
        members.filter_map(|member| Some((member.name()?, self.of(&member)?))).collect()
    }
}

/// For each variant, the member whose type has the variant's fields.
pub(super) fn variants<'a, 'data>(node: &Node<'a, 'data>) -> impl Iterator<Item = Node<'a, 'data>> {
    node.children(gimli::DW_TAG_variant_part)
        .flat_map(|part| part.children(gimli::DW_TAG_variant))
        .flat_map(|variant| variant.children(gimli::DW_TAG_member))
}

/// By the names that std, parking_lot, tokio, spin and their like agree on.
fn is_guard(name: &str, fields: &[Part]) -> bool {
    let name = name.split('<').next().unwrap_or(name);
    match name {
        "Ref" | "RefMut" => fields.iter().any(|field| field.name == "borrow"),
        "StdinLock" | "StdoutLock" | "StderrLock" => true,
        _ => {
            name.ends_with("Guard")
                && ["Mutex", "Lock", "Read", "Write"].iter().any(|kind| name.contains(kind))
        }
    }
}

/// `Vec<app::Row, alloc::alloc::Global>` becomes `Vec<Row>`. A closure keeps its function's name.
pub(super) fn without_paths(name: &str) -> String {
    let is_in_path = |c: char| c.is_alphanumeric() || "_:{}#".contains(c);
    let name = name.replace(", alloc::alloc::Global", "");
    let shortened = name.split_inclusive(|c| !is_in_path(c)).map(|path| {
        let mut starts = path.rmatch_indices("::").map(|(position, _)| position + 2);
        &path[starts.find(|&start| !path[start..].starts_with('{')).unwrap_or(0)..]
    });
    shortened.collect()
}
