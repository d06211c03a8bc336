//! Reads types from DWARF, including futures and the values that they hold.

use std::cmp::Reverse;
use std::sync::Arc;

use gimli::DebugInfoOffset;
use rustc_hash::FxHashMap;

use super::index::Node;
use super::types::{Future, Held, Part, Shape, Type, without_paths};
use crate::name;
use crate::runtime::rust_std::values::is_guard;
use crate::units::Bytes;

/// Limits how deep types nest: more than any real type needs, and little enough for a thread's stack.
const MOST_NESTING: usize = 96;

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
        // This placeholder ends the recursion if damaged debug info makes a type contain itself.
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
                let lengths =
                    Vec::from_iter(node.children(gimli::DW_TAG_subrange_type).map(|it| length(&it)));
                lengths.into_iter().rev().try_fold(self.of(node)?, |element, length| {
                    let length = length?;
                    let name =
                        match element.name.split_at(element.name.find('[').unwrap_or(element.name.len())) {
                            _ if node.is_rust() => format!("[{}; {length}]", element.name),
                            (base, lengths) => format!("{base}[{length}]{lengths}"),
                        };
                    let bytes = Bytes(element.bytes.0.saturating_mul(length));
                    let (path, futures) = (Arc::default(), element.futures.clone());
                    Some(Type { name, bytes, path, futures, shape: Shape::Array(Arc::new(element)) })
                })
            }
            // In C, a struct often has no name but that of its `typedef`.
            gimli::DW_TAG_typedef => self.of(node).map(|aliased| match aliased.shape {
                Shape::Array(_) => aliased,
                Shape::Struct(_) => Type { path: Arc::from(&*name), name, ..aliased },
                _ => Type { name, ..aliased },
            }),
            gimli::DW_TAG_pointer_type => {
                let bytes = bytes.unwrap_or(Bytes(node.unit.address_size().into()));
                Some(Type { name, bytes, ..Type::default() })
            }
            gimli::DW_TAG_structure_type | gimli::DW_TAG_union_type | gimli::DW_TAG_class_type => {
                Some(self.composite(node, Type { name, bytes: bytes?, ..Type::default() }))
            }
            _ => bytes.map(|bytes| Type { name, bytes, ..Type::default() }).or_else(|| self.of(node)),
        }
    }

    fn composite(&mut self, node: &Node<'_, '_>, mut whole: Type) -> Type {
        if let Some(path) = node.index.future_path(node) {
            return Type::of_future(Arc::new(read_future(node, path, whole.bytes, self)));
        }
        whole.path = node.index.paths.of(node).unwrap_or_default().into();
        let mut parts = Vec::from_iter(variants(node).map(|variant| {
            let name = variant.name().unwrap_or_default().to_owned();
            let fields = variant.type_node().map(|fields| self.parts(&fields)).unwrap_or_default();
            let value = Type {
                name: name.clone(),
                bytes: fields.iter().map(|field| field.value.bytes).sum(),
                path: Arc::default(),
                futures: fields.iter().flat_map(|field| &field.value.futures).cloned().collect(),
                shape: Shape::Struct(fields.into()),
            };
            Part { name, value, location: None }
        }));
        let is_enum = !parts.is_empty();
        parts.extend(self.parts(node));
        whole.futures.extend(parts.iter().flat_map(|part| &part.value.futures).cloned());
        dedup_futures(&mut whole.futures);
        parts.sort_by_key(|part| Reverse(part.value.bytes));
        whole.shape = match is_enum {
            true => Shape::Enum(parts.into()),
            false if is_guard(&whole.name, parts.iter().map(|part| &*part.name)) => Shape::Guard,
            false => Shape::Struct(parts.into()),
        };
        whole
    }

    fn parts(&mut self, node: &Node<'_, '_>) -> Vec<Part> {
        let part = |member: Node<'_, '_>| {
            let name = member.name().unwrap_or("_").trim_start_matches("__").to_owned();
            Some(Part { name, value: self.of(&member)?, location: member.declared_at() })
        };
        node.children(gimli::DW_TAG_member).filter_map(part).collect()
    }

    pub fn fields<'data>(&mut self, node: &Node<'_, 'data>) -> Vec<(&'data str, Type)> {
        let members = node.children(gimli::DW_TAG_member);
        members.filter_map(|member| Some((member.name()?, self.of(&member)?))).collect()
    }
}

/// GCC states the last index of an array, and LLVM the count.
fn length(subrange: &Node<'_, '_>) -> Option<u64> {
    subrange.number(gimli::DW_AT_count).or_else(|| subrange.number(gimli::DW_AT_upper_bound)?.checked_add(1))
}

/// For each variant, the member whose type has the variant's fields.
fn variants<'a, 'data>(node: &Node<'a, 'data>) -> impl Iterator<Item = Node<'a, 'data>> {
    node.children(gimli::DW_TAG_variant_part)
        .flat_map(|part| part.children(gimli::DW_TAG_variant))
        .flat_map(|variant| variant.children(gimli::DW_TAG_member))
}

/// The compiler describes a future as an enum with a variant for each `.await`, declared on that line.
fn read_future(node: &Node<'_, '_>, path: &str, bytes: Bytes, types: &mut Types) -> Future {
    let body = node.index.future_body(path);
    let declarations: Vec<_> = body.iter().flat_map(own_variables).collect();
    let mut states: Vec<_> = variants(node)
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
                // Of several variables with this name, take the last that is declared before the `.await`.
                .max_by_key(|at| (awaited_at.as_ref().is_some_and(|wait| at.line <= wait.line), at.line));
            held.push(Held { name, value, declared_at, awaited_at: awaited_at.clone() });
        }
    }
    // The symbol is preferred: it names the type of an `impl`, where the path has only `{impl#0}`.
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

/// The variables of `body` itself. Those of inlined functions have no name in their own entry.
fn own_variables<'a, 'data>(
    body: &Node<'a, 'data>,
) -> impl Iterator<Item = Node<'a, 'data>> + use<'a, 'data> {
    let nodes = body.descendants().map(|(_, node)| node);
    nodes.filter(|node| node.tag() == gimli::DW_TAG_variable && node.entry.has_attr(gimli::DW_AT_name))
}

pub(super) fn dedup_futures(futures: &mut Vec<Arc<Future>>) {
    futures.sort_by(|a, b| a.id.cmp(&b.id));
    futures.dedup_by(|a, b| a.id == b.id);
}

/// Adds to `found` the futures in the type of `owner`, and those reached by following up to `steps` pointers or type
/// arguments from it.
pub(super) fn futures_near(
    owner: &Node<'_, '_>,
    steps: usize,
    types: &mut Types,
    found: &mut Vec<Arc<Future>>,
) {
    found.extend(types.of(owner).into_iter().flat_map(|value| value.futures));
    let Some(node) = owner.type_node().filter(|_| steps > 0) else { return };
    let pointer = (node.tag() == gimli::DW_TAG_pointer_type).then(|| node.clone());
    for next in pointer.into_iter().chain(node.children(gimli::DW_TAG_template_type_parameter)) {
        futures_near(&next, steps - 1, types, found);
    }
}
