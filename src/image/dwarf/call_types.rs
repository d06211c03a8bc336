//! Finds the types that a call through a pointer can go through.
//!
//! Debug info does not describe the call itself. But the pointer must come from something that the source
//! function around the call has: a parameter, a variable, a type argument, or what another call returned.

use std::ops::Range;
use std::rc::Rc;

use gimli::DebugInfoOffset;
use rustc_hash::FxHashMap;

use super::index::{Index, Node};
use super::pointer_types::{self, Found, TypeGraph};
use crate::model::types::{PointerType, Signature};
use crate::runtime::rust_std::traits;

/// Finds the types of calls in the functions of one file. It caches what it has read, so each thread needs its own.
pub(crate) struct CallTypes<'a, 'data> {
    graph: TypeGraph<'a, 'data>,
    /// For each compilation unit, the sorted ranges of code in which the optimiser merged several places in the source.
    merged_code: FxHashMap<Option<DebugInfoOffset>, Vec<Range<u64>>>,
    /// For each function, the result of `scopes`.
    scopes: FxHashMap<Option<DebugInfoOffset>, Rc<[Scope<'a, 'data>]>>,
    /// For each function and each inlined call, the result of `types_in`.
    declared: FxHashMap<Option<DebugInfoOffset>, Rc<[DebugInfoOffset]>>,
}

/// A function's entry in the debug info.
pub(crate) struct Described<'a, 'data> {
    pub(super) node: Node<'a, 'data>,
    /// The index of the file whose debug info has the entry, since an archive has several.
    pub file: usize,
}

/// The types of the values that the source has at one instruction.
#[derive(Default)]
pub(crate) struct InScope<'data> {
    /// The type of each value, with the crate whose code holds the value. That crate decides which fields are visible.
    values: Vec<(DebugInfoOffset, Option<&'data str>)>,
    /// The crates from whose source the instruction may come. There can be several where code was merged.
    users: Vec<Option<&'data str>>,
}

pub(crate) struct Names<'data> {
    /// The last segment of the function's path with its type arguments, such as `push<u8>`.
    pub name: &'data str,
    pub symbol: &'data str,
}

/// A function, or one place where it was inlined.
struct Scope<'a, 'data> {
    node: Node<'a, 'data>,
    depth: isize,
    ranges: Vec<Range<u64>>,
}

impl InScope<'_> {
    /// Adds the types of values that no variable holds.
    pub fn add(&mut self, values: &[DebugInfoOffset]) {
        self.values.extend(self.users.iter().flat_map(|&user| values.iter().map(move |&it| (it, user))));
    }

    /// Counts the function pointers in other crates' private fields too.
    pub fn without_privacy(mut self) -> Self {
        self.values.iter_mut().for_each(|(_, user)| *user = None);
        self
    }
}

impl<'a, 'data> CallTypes<'a, 'data> {
    pub(super) fn new(index: &'a Index<'data>) -> Self {
        let (merged_code, scopes, declared) = Default::default();
        Self { graph: TypeGraph::new(index), merged_code, scopes, declared }
    }

    /// Returns all the function's scopes, the index of the innermost one that has the instruction at `offset`, and
    /// whether the instruction may also belong to the scopes inside that one.
    fn scopes_at(
        &mut self,
        function: &Node<'a, 'data>,
        offset: u64,
    ) -> Option<(Rc<[Scope<'a, 'data>]>, usize, bool)> {
        let scopes = self.scopes.entry(function.offset()).or_insert_with(|| scopes(function).into()).clone();
        let address = scopes[0].ranges.first().map_or(0, |range| range.start).wrapping_add(offset);
        let is_inside = |scope: &Scope<'_, '_>| scope.ranges.iter().any(|range| range.contains(&address));
        // GCC merges calls and leaves no mark of it, so in C the whole function counts.
        let is_c = function.has_types() && !function.is_rust();
        let place = if is_c { 0 } else { scopes.iter().rposition(is_inside)? };
        Some((scopes, place, is_c || self.is_merged(function, address)))
    }

    /// The types in scope at the instruction that lies `offset` bytes into the function. `None` where the code has no
    /// types, as in prebuilt std.
    pub fn at(&mut self, function: &Described<'a, 'data>, offset: u64) -> Option<InScope<'data>> {
        let (scopes, place, is_merged) = self.scopes_at(&function.node, offset)?;
        let (own, mut found) = (&scopes[place], InScope::default());
        let inner = scopes[place + 1..].iter().take_while(|inner| inner.depth > own.depth);
        for (scope, is_whole) in std::iter::once((own, true)).chain(inner.map(|inner| (inner, is_merged))) {
            if is_whole {
                let user = Some(scope.node.source()).filter(Node::has_types)?.crate_name();
                let declared = self.declared.entry(scope.node.offset());
                let types = declared.or_insert_with(|| types_in(&scope.node).into());
                found.values.extend(types.iter().map(|&it| (it, user)));
                found.users.extend((!found.users.contains(&user)).then_some(user));
            } else if scope.depth == own.depth + 1 {
                let result = scope.node.type_node().and_then(|it| it.offset());
                found.values.extend(result.map(|it| (it, found.users[0])));
            }
        }
        Some(found)
    }

    /// The types in scope anywhere in a function or in the code inlined into it. `None` if its debug info has no types.
    pub fn anywhere_in(&mut self, function: &Described<'a, 'data>) -> Option<InScope<'data>> {
        let scopes = function.node.source().has_types().then(|| scopes(&function.node))?;
        let values = scopes.iter().flat_map(|scope| types_in(&scope.node)).map(|it| (it, None));
        Some(InScope { values: values.collect(), users: vec![None] })
    }

    /// The innermost source function that an instruction comes from. `None` if it may come from several. Prebuilt std
    /// has no types, but such a function's name can show the trait that it calls.
    pub fn inlined_at(&mut self, function: &Described<'a, 'data>, offset: u64) -> Option<Names<'data>> {
        let (scopes, place, is_merged) = self.scopes_at(&function.node, offset)?;
        let node = Some(&scopes[place].node).filter(|_| !is_merged)?;
        Some(Names { name: node.name()?, symbol: node.symbol()? })
    }

    /// The `dyn` and `fn` types that the values in a scope can lead to.
    pub fn reach(&mut self, scope: &mut InScope<'data>) -> Found {
        scope.values.sort_unstable();
        scope.values.dedup();
        self.graph.reach_of_all(&scope.values)
    }

    /// The `dyn` and `fn` types that a value of this type can lead to, through private fields too.
    pub fn reach_of(&mut self, value: DebugInfoOffset) -> Found {
        self.graph.reach_of_all(&[(value, None)])
    }

    /// The `dyn` and `fn` types that a function's parameters and type arguments can lead to.
    pub fn given_to(&mut self, function: &Described<'a, 'data>) -> Found {
        let types: Vec<_> = function.inputs().filter_map(|it| Some((it.type_offset()?, None))).collect();
        self.graph.reach_of_all(&types)
    }

    /// Whether the code at `address` stands for several places in the source. LLVM gives such code no line or no
    /// column.
    fn is_merged(&mut self, function: &Node<'_, '_>, address: u64) -> bool {
        let read = || {
            let (mut ranges, mut open) = (Vec::new(), None);
            let mut rows = function.unit.line_program.clone().map(|program| program.rows());
            while let Some(Ok(Some((_, row)))) = rows.as_mut().map(|rows| rows.next_row()) {
                ranges.extend(open.take().map(|start| start..row.address()));
                let is_vague = row.line().is_none() || row.column() == gimli::ColumnType::LeftEdge;
                open = (is_vague && !row.end_sequence()).then_some(row.address());
            }
            ranges.sort_unstable_by_key(|range| (range.start, range.end));
            ranges
        };
        let ranges = self.merged_code.entry(function.unit.header.debug_info_offset()).or_insert_with(read);
        ranges[..ranges.partition_point(|range| range.start <= address)]
            .last()
            .is_some_and(|it| it.contains(&address))
    }

    /// Whether the function's parameters can carry what `format_args!` makes, and whether they can carry a writer.
    /// `None` if its debug info has no types.
    pub fn takes_arguments(&mut self, function: &Described<'a, 'data>) -> Option<(bool, bool)> {
        let source = Some(function.node.source()).filter(Node::has_types)?;
        let types = source.children(gimli::DW_TAG_formal_parameter).filter_map(|it| it.type_offset());
        Some(self.graph.can_hold_formatting(types.collect()))
    }

    /// The traits of `core::fmt` of which a value of this type can hold a `dyn`, outside a `Formatter`.
    pub fn stored_in(&mut self, value: DebugInfoOffset) -> Found {
        self.graph.stored_in(value)
    }

    /// As `stored_in`, for all of a function's parameters. A plain reference such as `&dyn Debug` does not count.
    pub fn stored_in_parameters(&mut self, function: &Described<'a, 'data>) -> Found {
        let parameters = function.node.source().children(gimli::DW_TAG_formal_parameter);
        let mut found = Found::new();
        for value in parameters.filter_map(|it| it.type_offset()) {
            if !traits::is_dyn_reference(self.graph.name(value)) {
                found.extend(self.graph.stored_in(value));
            }
        }
        found
    }
}

impl<'a, 'data> Described<'a, 'data> {
    /// The function's parameters and type arguments.
    fn inputs(&self) -> impl Iterator<Item = Node<'a, 'data>> + use<'a, 'data> {
        let source = self.node.source();
        let parameters = source.children(gimli::DW_TAG_formal_parameter);
        parameters.chain(source.children(gimli::DW_TAG_template_type_parameter))
    }

    /// Whether `pointer` occurs in the type name of a parameter or a type argument, as `dyn A` does in `&[Box<dyn A>]`.
    pub fn spells_out(&self, pointer: &PointerType) -> bool {
        self.inputs()
            .filter_map(|input| input.type_node()?.name())
            .any(|name| traits::is_spelt_in(name, pointer))
    }

    /// Identifies the function's compilation unit within its file.
    pub fn unit(&self) -> Option<DebugInfoOffset> {
        self.node.unit.header.debug_info_offset()
    }

    /// The type of its result.
    pub fn result(&self) -> Option<DebugInfoOffset> {
        self.node.type_node()?.offset()
    }

    /// The signature that a pointer to this function has. `None` if its debug info has no types.
    pub fn signature(&self) -> Option<Signature> {
        let source = Some(self.node.source()).filter(Node::has_types)?;
        if self.node.name().is_some_and(traits::is_closure_shim) {
            // A closure that is cast to `fn` takes the members of its tuple of arguments.
            let tuple = source.children(gimli::DW_TAG_template_type_parameter).nth(1)?.type_node()?;
            return Some(pointer_types::signature(&self.node, tuple.children(gimli::DW_TAG_member)));
        }
        Some(pointer_types::signature(&self.node, source.children(gimli::DW_TAG_formal_parameter)))
    }

    /// Whether its first parameter lies in the frame, as nearly all do without optimisation.
    pub fn keeps_parameter_in_frame(&self) -> Option<bool> {
        let is_in_frame = |parameter: Node<'_, '_>| {
            let location =
                parameter.entry.attr_value(gimli::DW_AT_location).and_then(|it| it.exprloc_value());
            // On 32-bit Arm, LLVM counts from the stack pointer where that is nearer than the frame pointer.
            let from_sp = Some(gimli::DW_OP_breg13.0).filter(|_| parameter.unit.encoding().address_size == 4);
            let first = location.and_then(|expression| expression.0.first().copied());
            first.is_some_and(|first| first == gimli::DW_OP_fbreg.0 || Some(first) == from_sp)
        };
        self.node.children(gimli::DW_TAG_formal_parameter).next().map(is_in_frame)
    }
}

/// The function's own scope, and then one for each call that was inlined into it. An outer scope comes before those
/// inside it.
fn scopes<'a, 'data>(function: &Node<'a, 'data>) -> Vec<Scope<'a, 'data>> {
    let mut scopes = vec![Scope { node: function.clone(), depth: 0, ranges: function.ranges() }];
    let mut open: Vec<isize> = Vec::new();
    for (depth, node) in function.descendants() {
        open.truncate(open.partition_point(|&outer| outer < depth));
        if node.tag() == gimli::DW_TAG_inlined_subroutine {
            open.push(depth);
            scopes.push(Scope { ranges: node.ranges(), node, depth: open.len() as isize });
        }
    }
    scopes
}

/// The types of a function's own parameters, variables, type arguments and result. An instance lists only
/// the variables that are left in its code, so its abstract form and its declaration are read too.
fn types_in(function: &Node<'_, '_>) -> Vec<DebugInfoOffset> {
    let mut types = Vec::new();
    for form in function.forms() {
        types.extend(form.type_offset());
        let mut inlined_at = isize::MAX;
        for (depth, inner) in form.descendants() {
            if depth <= inlined_at {
                inlined_at = if inner.tag() == gimli::DW_TAG_inlined_subroutine { depth } else { isize::MAX };
                types.extend(inner.type_offset());
            }
        }
    }
    types.sort_unstable();
    types.dedup();
    types
}
