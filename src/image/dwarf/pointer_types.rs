//! Finds the `dyn` and `fn` types that a value of some type can lead to.

use std::collections::BTreeSet;
use std::rc::Rc;

use gimli::DebugInfoOffset;
use rustc_hash::{FxHashMap, FxHashSet};

use super::index::{Index, Node};
use crate::model::types::{PointerType, Signature};
use crate::runtime::rust_std::{fmt, traits};

/// Limits a chain of `typedef`s and qualifiers, since a damaged one could loop. No real type has so many.
const MOST_ALIASES: usize = 16;

pub(super) type Found = BTreeSet<PointerType>;

/// Reads the types of one file, each once.
pub(super) struct TypeGraph<'a, 'data> {
    index: &'a Index<'data>,
    types: FxHashMap<DebugInfoOffset, Rc<Type<'data>>>,
    reached: FxHashMap<(DebugInfoOffset, Option<&'data str>), Rc<Found>>,
    /// The types that are known to lead to no pointer at all, as most do.
    barren: FxHashSet<DebugInfoOffset>,
    /// The types that are known to hold nothing that could be formatted through a pointer.
    plain: FxHashSet<DebugInfoOffset>,
    stored: FxHashMap<DebugInfoOffset, Found>,
}

#[derive(Default)]
struct Type<'data> {
    pointers: Vec<PointerType>,
    /// Its fields, pointees and type arguments, each with the crate that it is private to.
    parts: Vec<(DebugInfoOffset, Option<&'data str>)>,
    name: &'data str,
}

impl<'a, 'data> TypeGraph<'a, 'data> {
    pub fn new(index: &'a Index<'data>) -> Self {
        let (types, reached, barren, plain, stored) = Default::default();
        Self { index, types, reached, barren, plain, stored }
    }

    /// Each value's type comes with the crate whose code has the value.
    pub fn reach_of_all(&mut self, values: &[(DebugInfoOffset, Option<&'data str>)]) -> Found {
        let mut found = Found::new();
        values.iter().for_each(|&(root, user)| found.extend(self.reach(root, user).iter().cloned()));
        found
    }

    /// What code of the crate `user` can call, given a value of the type at `root`. `None` sees all fields.
    ///
    /// A function pointer in another crate's private field is left out: that crate's own code calls it, and
    /// any handle to an executor would otherwise lead to every task. A `dyn` is often lent out, so it stays.
    fn reach(&mut self, root: DebugInfoOffset, user: Option<&'data str>) -> Rc<Found> {
        if let Some(known) = self.reached.get(&(root, user)) {
            return known.clone();
        }
        let (mut found, mut seen, mut pending) = (Found::new(), FxHashSet::default(), vec![(root, false)]);
        let mut is_barren = true;
        while let Some((at, is_hidden)) = pending.pop() {
            if self.barren.contains(&at) || seen.contains(&(at, false)) || !seen.insert((at, is_hidden)) {
                continue;
            }
            let read = self.read(at);
            is_barren &= read.pointers.is_empty();
            let is_visible = |it: &&PointerType| !is_hidden || matches!(it, PointerType::Trait(_));
            found.extend(read.pointers.iter().filter(is_visible).cloned());
            let hides = |owner: Option<&str>| owner.zip(user).is_some_and(|(owner, user)| owner != user);
            pending.extend(read.parts.iter().map(|&(part, owner)| (part, is_hidden || hides(owner))));
        }
        self.barren.extend(seen.into_iter().filter(|_| is_barren).map(|(at, _)| at));
        self.reached.entry((root, user)).or_insert(found.into()).clone()
    }

    /// Whether values of these types can carry what `format_args!` makes, and whether they can carry a writer.
    pub fn can_hold_formatting(&mut self, mut pending: Vec<DebugInfoOffset>) -> (bool, bool) {
        let (mut seen, mut arguments, mut writer) = (FxHashSet::default(), false, false);
        while let Some(at) = pending.pop().filter(|_| !(arguments && writer)) {
            if !self.plain.contains(&at) && seen.insert(at) {
                let read = self.read(at);
                arguments |= read.pointers.iter().any(fmt::can_carry_arguments);
                writer |= read.pointers.iter().any(fmt::can_carry_writer);
                pending.extend(read.parts.iter().map(|&(part, _)| part));
            }
        }
        self.plain.extend(seen.into_iter().filter(|_| !arguments && !writer));
        (arguments, writer)
    }

    /// The traits of `core::fmt` of which a value of the type at `root` can hold a `dyn`, outside a `Formatter`.
    pub fn stored_in(&mut self, root: DebugInfoOffset) -> Found {
        if let Some(known) = self.stored.get(&root) {
            return known.clone();
        }
        let (mut found, mut seen, mut pending) = (Found::new(), FxHashSet::default(), vec![root]);
        while let Some(at) = pending.pop() {
            if let Some(known) = self.stored.get(&at) {
                found.extend(known.iter().cloned());
            } else if seen.insert(at) {
                let read = self.read(at);
                found.extend(read.pointers.iter().filter(|it| fmt::is_lent_trait(it)).cloned());
                let is_loan = |owner: Option<&str>| owner.is_some_and(|it| fmt::only_borrows(it, read.name));
                pending
                    .extend(read.parts.iter().filter(|(_, owner)| !is_loan(*owner)).map(|&(part, _)| part));
            }
        }
        // If the root type holds no such `dyn`, none of its parts does, so their answers can be cached too.
        self.stored.extend(seen.into_iter().filter(|_| found.is_empty()).map(|at| (at, Found::new())));
        self.stored.entry(root).or_insert(found).clone()
    }

    pub fn name(&mut self, at: DebugInfoOffset) -> &'data str {
        self.read(at).name
    }

    fn read(&mut self, at: DebugInfoOffset) -> Rc<Type<'data>> {
        let index = self.index;
        let read = || index.node_at(at).map(|node| Type::of(&node)).unwrap_or_default().into();
        self.types.entry(at).or_insert_with(read).clone()
    }
}

impl<'data> Type<'data> {
    fn of(node: &Node<'_, 'data>) -> Self {
        let name = node.own_text(gimli::DW_AT_name).unwrap_or_default();
        if let Some(principal) = traits::of_dyn_type(name) {
            return Self { pointers: vec![PointerType::Trait(principal.into())], parts: Vec::new(), name };
        }
        let mut parts = Vec::from_iter(node.type_offset().map(|part| (part, None)));
        if node.tag() == gimli::DW_TAG_pointer_type
            && let Some(function) = node.type_node().map(unaliased)
            && function.tag() == gimli::DW_TAG_subroutine_type
        {
            let own = signature(&function, function.children(gimli::DW_TAG_formal_parameter));
            // Such a pointer can come from C as well as from Rust.
            let of_c = name.contains("extern \"").then(|| Signature { name: None, ..own.clone() });
            return Self {
                pointers: of_c.into_iter().chain([own]).map(PointerType::Function).collect(),
                parts,
                name,
            };
        }
        let (owner, mut skipped_below) = (node.crate_name(), isize::MAX);
        for (depth, inner) in node.descendants().filter(|_| node.tag() != gimli::DW_TAG_subroutine_type) {
            if depth > skipped_below {
                continue;
            }
            // Methods are declared inside their type, and each variant's fields in a type of its own.
            let is_variant = matches!(inner.tag(), gimli::DW_TAG_variant_part | gimli::DW_TAG_variant);
            skipped_below = if is_variant { isize::MAX } else { depth };
            if matches!(
                inner.tag(),
                gimli::DW_TAG_member | gimli::DW_TAG_template_type_parameter | gimli::DW_TAG_inheritance
            ) {
                parts.extend(inner.type_offset().map(|part| (part, owner.filter(|_| inner.is_private()))));
            }
        }
        Self { pointers: Vec::new(), parts, name }
    }
}

/// The signature of a function or of a function type. The type of each entry in `parameters` is that of one parameter.
pub(super) fn signature<'a, 'data: 'a>(
    function: &Node<'_, '_>,
    parameters: impl Iterator<Item = Node<'a, 'data>>,
) -> Signature {
    let types: Vec<_> = parameters.filter_map(|parameter| parameter.type_node().map(unaliased)).collect();
    let size = |node: &Node<'_, '_>| match node.number(gimli::DW_AT_byte_size) {
        None if node.tag() == gimli::DW_TAG_array_type => Some("array".to_owned()),
        bytes => Some(bytes.unwrap_or(node.unit.address_size().into()))
            .filter(|&it| it > 0)
            .map(|it| it.to_string()),
    };
    let name = |node: &Node<'_, '_>| node.name().unwrap_or("_").to_owned();
    let result =
        function.type_node().map(|it| name(&it)).filter(|it| it != "()").map(|it| format!(" -> {it}"));
    let names = types.iter().map(name).collect::<Vec<_>>().join(", ");
    Signature {
        name: function.is_rust().then(|| format!("fn({names}){}", result.unwrap_or_default()).into()),
        sizes: types.iter().filter_map(size).collect::<Vec<_>>().join(",").into(),
    }
}

/// The type behind C's `typedef`s and qualifiers.
fn unaliased<'a, 'data>(node: Node<'a, 'data>) -> Node<'a, 'data> {
    use gimli::{
        DW_TAG_atomic_type, DW_TAG_const_type, DW_TAG_restrict_type, DW_TAG_typedef, DW_TAG_volatile_type,
    };
    let behind = |node: &Node<'a, 'data>| {
        let aliases = [
            DW_TAG_atomic_type,
            DW_TAG_const_type,
            DW_TAG_restrict_type,
            DW_TAG_typedef,
            DW_TAG_volatile_type,
        ];
        aliases.contains(&node.tag()).then(|| node.type_node())?
    };
    std::iter::successors(behind(&node), behind).take(MOST_ALIASES).last().unwrap_or(node)
}
