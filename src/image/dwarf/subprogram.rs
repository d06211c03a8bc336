//! The variables of a function and of all that was inlined into it.

use std::sync::Arc;

use gimli::{AttributeValue, Operation};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::index::Node;
use super::type_reader::{Types, dedup_futures, futures_near};
use super::types::{self, Future, Type};
use crate::location::Location;
use crate::name;

/// How far to look for a future in a type: enough to reach the `F` of a `Pin<&mut F>` or a `&mut Stage<F>`.
const STEPS_TO_A_FUTURE: usize = 2;

pub(crate) struct Subprogram {
    /// The last segment of its path with the type arguments of this instance, such as `push<u8>`. A legacy symbol lacks
    /// those.
    pub instance: Option<String>,
    pub location: Option<Location>,
    pub signature: Signature,
    pub variables: Vec<Declared>,
    /// Each function once, however often it was inlined.
    pub inlined: Vec<Inlined>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Variable {
    pub name: String,
    /// `None` without DWARF, as on MSVC.
    #[serde(rename = "type")]
    pub value: Option<Type>,
    pub location: Option<Location>,
    pub inlined_from: Option<String>,
    /// The line that calls `inlined_from`. If that line is in std, the nearest calling line outside std.
    pub inlined_at: Option<Location>,
    #[serde(skip)]
    pub is_parameter: bool,
}

pub(crate) struct Inlined {
    pub signature: Signature,
    pub declared_at: Option<Location>,
    /// Each line that calls the inlined function. For a line in std, the nearest calling line outside std.
    pub called_at: Vec<Location>,
    /// Whether the outer function calls it directly, and not only through another inlined function.
    pub is_direct: bool,
}

pub(crate) struct Declared {
    pub variable: Variable,
    /// The offsets from the frame's base at which the variable or its pieces lie. Empty unless it stays in the frame
    /// for all its life.
    pub offsets: Vec<i64>,
}

pub(crate) struct Signature {
    pub function: String,
    pub parameters: Vec<Type>,
    pub returns: Option<Type>,
    /// The futures that its parameters and type arguments are, or point to.
    pub futures: Vec<Arc<Future>>,
}

/// An inlined function that the walk is inside.
struct Scope {
    depth: isize,
    function: String,
    declared_at: Option<Location>,
    called_at: Option<Location>,
}

impl Variable {
    pub fn is_in_std(&self) -> bool {
        self.location.as_ref().is_some_and(Location::is_in_std)
    }

    /// Whether it belongs to inlined code of std, whose names mean nothing to the function's author.
    pub fn is_inlined_from_std(&self) -> bool {
        self.inlined_from.is_some() && self.is_in_std()
    }

    /// The line to show: the variable's own, or for a variable of std, the line that calls into std.
    pub fn place(&self) -> Option<&Location> {
        self.inlined_at.as_ref().filter(|_| self.is_in_std()).or(self.location.as_ref())
    }
}

pub(super) fn read(node: &Node<'_, '_>, types: &mut Types) -> Subprogram {
    let mut subprogram = Subprogram {
        instance: node.name().filter(|name| name.contains('<')).map(types::without_paths),
        location: node.declared_at(),
        signature: signature(node, types),
        variables: Vec::new(),
        inlined: Vec::new(),
    };
    let (mut scopes, mut seen) = (Vec::<Scope>::new(), FxHashMap::default());
    for (depth, inner) in node.descendants() {
        scopes.truncate(scopes.partition_point(|scope| scope.depth < depth));
        match inner.tag() {
            gimli::DW_TAG_inlined_subroutine => {
                let outer = scopes.last().and_then(|scope| scope.called_at.clone());
                let called_at = inner.called_at().filter(|at| !at.is_in_std() || outer.is_none()).or(outer);
                let origin = inner.origin().unwrap_or(inner);
                let index = *seen.entry(origin.offset()).or_insert_with(|| {
                    let (signature, declared_at) = (signature(&origin, types), origin.declared_at());
                    let inlined = Inlined { signature, declared_at, called_at: Vec::new(), is_direct: false };
                    subprogram.inlined.push(inlined);
                    subprogram.inlined.len() - 1
                });
                let inlined = &mut subprogram.inlined[index];
                inlined.called_at.extend(called_at.clone());
                inlined.is_direct |= scopes.is_empty();
                let (function, declared_at) =
                    (inlined.signature.function.clone(), inlined.declared_at.clone());
                scopes.push(Scope { depth, function, declared_at, called_at });
            }
            gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter => {
                let Some(name) = inner.name() else { continue };
                let (owner, start) =
                    scopes.last().map_or((&subprogram.signature.function, &subprogram.location), |it| {
                        (&it.function, &it.declared_at)
                    });
                let variable = Variable {
                    name: name.to_owned(),
                    value: types.of(&inner),
                    location: inner.declared_at().map(|at| within(at, owner, start.as_ref())),
                    inlined_from: scopes.last().map(|scope| scope.function.clone()),
                    inlined_at: scopes.last().and_then(|scope| scope.called_at.clone()),
                    is_parameter: inner.tag() == gimli::DW_TAG_formal_parameter,
                };
                subprogram
                    .variables
                    .push(Declared { variable, offsets: offsets(&inner).unwrap_or_default() });
            }
            _ => {}
        }
    }
    subprogram
}

pub(super) fn signature(node: &Node<'_, '_>, types: &mut Types) -> Signature {
    let parameters = node.children(gimli::DW_TAG_formal_parameter);
    Signature {
        function: name::demangle(node.symbol().unwrap_or_default()).name,
        parameters: parameters.filter_map(|parameter| types.of(&parameter)).collect(),
        returns: types.of(node),
        futures: futures_of(node, types),
    }
}

fn futures_of(function: &Node<'_, '_>, types: &mut Types) -> Vec<Arc<Future>> {
    let mut found = Vec::new();
    for form in [Some(function.clone()), function.origin()].into_iter().flatten() {
        let arguments = form.children(gimli::DW_TAG_template_type_parameter);
        for owner in arguments.chain(form.children(gimli::DW_TAG_formal_parameter)) {
            futures_near(&owner, STEPS_TO_A_FUTURE, types, &mut found);
        }
    }
    dedup_futures(&mut found);
    found
}

/// `None` for a variable that moves about, or that the frame only points to.
fn offsets(variable: &Node<'_, '_>) -> Option<Vec<i64>> {
    let AttributeValue::Exprloc(expression) = variable.entry.attr_value(gimli::DW_AT_location)? else {
        return None;
    };
    let mut offsets = Vec::new();
    for operation in expression.operations(variable.unit.encoding()) {
        match operation.ok()? {
            Operation::FrameOffset { offset } | Operation::RegisterOffset { offset, .. } => {
                offsets.push(offset)
            }
            Operation::PlusConstant { value } => {
                let last: &mut i64 = offsets.last_mut()?;
                *last = last.saturating_add_unsigned(value);
            }
            Operation::Piece { .. } => {}
            _ => return None,
        }
    }
    Some(offsets)
}

/// Gives a variable that is declared outside its function the line at which the function starts. Such a variable comes
/// from a macro, whose line all the macro's users share. Closures are exempt, since their captures really are declared
/// before them.
fn within(variable: Location, function: &str, start: Option<&Location>) -> Location {
    let is_outside = |start: &&Location| start.file != variable.file || start.line > variable.line;
    let start = start.filter(|_| !function.contains('{') && !variable.is_in_std());
    start.filter(is_outside).cloned().unwrap_or(variable)
}
