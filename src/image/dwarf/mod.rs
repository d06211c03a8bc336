//! Reads a function's variables and their types from DWARF.
//!
//! They explain a verdict and narrow down the targets of calls through pointers. No frame depends on them, so debug
//! info that cannot be read counts as absent.

mod call_types;
mod index;
mod paths;
mod placing;
mod pointer_types;
mod subprogram;
mod tasks;
mod type_reader;
mod types;

use std::borrow::Cow;
use std::convert::Infallible;
use std::path::Path;

use gimli::{DebugInfoOffset, DwarfSections, RunTimeEndian};
use rayon::prelude::*;

pub(crate) use self::call_types::{CallTypes, Described, InScope};
pub(super) use self::index::path_of;
use self::index::{Index, Node, Reader};
pub(super) use self::placing::Placing;
pub(crate) use self::subprogram::{Declared, Signature, Subprogram, Variable};
use self::type_reader::Types;
pub(crate) use self::types::{Future, Held, Part, Shape, Type};
use crate::model::Function;
use crate::name;
use crate::runtime::rust_std::traits;

/// How far into a static of unknown size an address is taken to point.
const MOST_UNSIZED_STATIC: u64 = 256;

/// The debug sections of one object file or linked file.
pub(crate) struct Sections<'data> {
    contents: DwarfSections<Cow<'data, [u8]>>,
    endian: RunTimeEndian,
    pub(super) placing: Placing,
}

/// The debug info of one artifact.
pub(crate) struct DebugInfo<'data>(Vec<Index<'data>>);

impl<'data> Sections<'data> {
    pub(super) fn load(is_little_endian: bool, section: impl Fn(&str) -> Option<Cow<'data, [u8]>>) -> Self {
        let Ok(contents) =
            DwarfSections::load(|id| Ok::<_, Infallible>(section(id.name()).unwrap_or_default()));
        Self {
            contents,
            endian: if is_little_endian { RunTimeEndian::Little } else { RunTimeEndian::Big },
            placing: Placing::Linked,
        }
    }
}

impl<'data> DebugInfo<'data> {
    /// Paths under `root` are given relative to it.
    pub fn new(files: &'data [Sections<'_>], root: &'data Path) -> Self {
        let index = |file: &'data Sections<'_>| {
            Index::new(file.contents.borrow(|section| Reader::new(section, file.endian)), root, &file.placing)
        };
        Self(files.par_iter().map(index).collect())
    }

    /// Whether any of the files has types. This looks only at the abbreviation tables, which is far faster than `new`.
    pub fn has_types(files: &[Sections<'_>]) -> bool {
        files.iter().any(|file| {
            let dwarf = file.contents.borrow(|section| Reader::new(section, file.endian));
            let mut tables =
                dwarf.units().map_while(Result::ok).filter_map(|unit| dwarf.abbreviations(&unit).ok());
            tables.any(|table| index::has_types(&table))
        })
    }

    /// A reader for each file.
    pub fn call_types(&self) -> Vec<CallTypes<'_, 'data>> {
        self.0.iter().map(CallTypes::new).collect()
    }

    /// `entry` is the function's address, which tells apart the static functions of C that share a name.
    pub fn describe(&self, function: &Function, entry: u64) -> Option<Described<'_, 'data>> {
        let start = |node: &Node<'_, '_>| node.ranges().first().map(|range| range.start);
        let copies = self.copies(function);
        let (file, node) =
            copies.min_by_key(|(_, it)| (start(it) != Some(entry), size_difference(it, function)))?;
        Some(Described { node, file })
    }

    /// The traits of the vtable at an address. Identical vtables are merged, so there can be several.
    pub fn traits_at(&self, address: u64) -> impl Iterator<Item = String> {
        self.vtables_at(address).map(|(_, _, name)| name)
    }

    /// The types whose vtable is at an address, each with the index of its file.
    pub fn implementers_at(&self, address: u64) -> impl Iterator<Item = (usize, DebugInfoOffset)> {
        self.vtables_at(address).filter_map(|(file, variable, _)| {
            Some((file, variable.type_node()?.follow(gimli::DW_AT_containing_type)?.offset()?))
        })
    }

    /// For each vtable that starts at `address`: the index of its file, the variable that describes it, and its trait.
    fn vtables_at(&self, address: u64) -> impl Iterator<Item = (usize, Node<'_, 'data>, String)> {
        self.0.iter().enumerate().flat_map(move |(file, index)| {
            index.statics_up_to(address).filter_map(move |(start, variable)| {
                let name = traits::of_vtable(variable.name().filter(|_| start == address)?)?;
                Some((file, variable, name))
            })
        })
    }

    /// The type of the static that an address of one of the files points into.
    pub fn type_of_static(&self, file: usize, address: u64) -> Option<DebugInfoOffset> {
        let (start, variable) = self.0[file].statics_up_to(address).next()?;
        let value = variable.type_node()?;
        // Arrays and C's aliases state no size.
        let bytes = value.number(gimli::DW_AT_byte_size).unwrap_or(MOST_UNSIZED_STATIC);
        value.offset().filter(|_| address - start < bytes)
    }

    pub fn subprogram(&self, function: &Function) -> Option<Subprogram> {
        Some(subprogram::read(&self.find(function)?, &mut Types::default()))
    }

    /// The last segment of a function's path, with its generic arguments in full.
    pub fn instance(&self, function: &Function) -> Option<String> {
        self.find(function)?.name().map(|name| name.to_string())
    }

    /// The name of the code that polls the future which is the function's first type argument. For a method, that name
    /// has the type of the `impl`, where the future's own name has only `{impl#0}`.
    pub fn future_body_of(&self, function: &Function) -> Option<String> {
        let node = self.find(function)?;
        let argument =
            node.forms().find_map(|it| it.children(gimli::DW_TAG_template_type_parameter).next())?;
        let body = node.index.future_body(node.index.future_path(&argument.type_node()?)?)?;
        Some(name::demangle(body.symbol()?).name)
    }

    pub fn signature(&self, function: &Function) -> Option<Signature> {
        Some(subprogram::signature(&self.find(function)?, &mut Types::default()))
    }

    fn find(&self, function: &Function) -> Option<Node<'_, 'data>> {
        self.copies(function).map(|(_, node)| node).min_by_key(|copy| size_difference(copy, function))
    }

    /// The entries that define the function, each with the index of its file. They are found by symbol, since symbols,
    /// unlike addresses, are the same before and after linking.
    fn copies(&self, function: &Function) -> impl Iterator<Item = (usize, Node<'_, 'data>)> {
        function.symbols.iter().flat_map(move |symbol| {
            let symbol = name::without_suffixes(symbol);
            let files = self.0.iter().enumerate();
            files.flat_map(move |(file, index)| index.definitions(symbol).map(move |node| (file, node)))
        })
    }
}

/// How much an entry's code size differs from the function's. An inline function can have a copy in each unit, and the
/// nearest in size is taken.
fn size_difference(copy: &Node<'_, '_>, function: &Function) -> u64 {
    copy.number(gimli::DW_AT_high_pc).unwrap_or(0).abs_diff(function.code_size.unwrap_or_default().0)
}
