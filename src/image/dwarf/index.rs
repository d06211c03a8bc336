//! One pass over all debug info, for what cannot be reached from a function's own entry.

use std::path::Path;

use gimli::{DebugInfoOffset, DebuggingInformationEntry, Dwarf, Unit, UnitOffset};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Reader;
use super::node::Node;

pub(super) struct Index<'data> {
    pub dwarf: Dwarf<Reader<'data>>,
    pub root: &'data Path,
    /// In the order of their offsets.
    units: Vec<Unit<Reader<'data>>>,
    /// The functions that have code, by symbol.
    definitions: FxHashMap<&'data str, Vec<DebugInfoOffset>>,
    /// The paths of the types of futures. An entry does not lead to its parent.
    future_paths: FxHashMap<DebugInfoOffset, String>,
    /// The functions that poll those types, by path.
    future_bodies: FxHashMap<String, DebugInfoOffset>,
}

enum Found<'data> {
    Definition(&'data str),
    FutureType(String),
    FutureBody(String),
}

impl<'data> Index<'data> {
    pub fn new(mut dwarf: Dwarf<Reader<'data>>, root: &'data Path) -> Self {
        // After LTO, many units share one table.
        dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
        let headers: Vec<_> = dwarf.units().map_while(Result::ok).collect();
        let units = headers.into_par_iter().filter_map(|header| dwarf.unit(header).ok()).collect();
        let (definitions, future_paths, future_bodies) = Default::default();
        let mut index = Self { dwarf, root, units, definitions, future_paths, future_bodies };
        let found: Vec<_> =
            index.units.par_iter().filter_map(|unit| index.survey(unit).ok()).flatten_iter().collect();
        for (offset, found) in found {
            match found {
                Found::Definition(symbol) => index.definitions.entry(symbol).or_default().push(offset),
                Found::FutureType(path) => _ = index.future_paths.insert(offset, path),
                Found::FutureBody(path) => _ = index.future_bodies.insert(path, offset),
            }
        }
        index
    }

    pub fn definitions(&self, symbol: &str) -> impl Iterator<Item = Node<'_, 'data>> {
        self.definitions.get(symbol).into_iter().flatten().filter_map(|&offset| self.node_at(offset))
    }

    /// `app::serve::{async_fn_env#0}`, if the type is that of a future.
    pub fn future_path(&self, node: &Node<'_, 'data>) -> Option<&str> {
        self.future_paths.get(&node.offset()?).map(String::as_str)
    }

    pub fn future_body(&self, path_of_type: &str) -> Option<Node<'_, 'data>> {
        self.node_at(*self.future_bodies.get(&path_of_type.replacen("_env#", "#", 1))?)
    }

    pub fn node_at(&self, offset: DebugInfoOffset) -> Option<Node<'_, 'data>> {
        let after = self.units.partition_point(|unit| unit.header.debug_info_offset() <= Some(offset));
        let unit = self.units.get(after.checked_sub(1)?)?;
        self.node_in(unit, offset.to_unit_offset(&unit.header)?)
    }

    pub fn node_in<'a>(&'a self, unit: &'a Unit<Reader<'data>>, at: UnitOffset) -> Option<Node<'a, 'data>> {
        Some(Node { index: self, unit, entry: unit.entry(at).ok()? })
    }

    fn survey(&self, unit: &Unit<Reader<'data>>) -> gimli::Result<Vec<(DebugInfoOffset, Found<'data>)>> {
        let mut found = Vec::new();
        let mut namespaces: Vec<(isize, &str)> = Vec::new();
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let (at, depth) = (entries.next_offset(), entries.next_depth());
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            let tag = abbreviation.tag();
            if !matches!(
                tag,
                gimli::DW_TAG_namespace | gimli::DW_TAG_structure_type | gimli::DW_TAG_subprogram
            ) {
                entries.skip_attributes(abbreviation.attributes())?;
                continue;
            }
            let mut attributes = Vec::new();
            entries.read_attributes(abbreviation.attributes(), &mut attributes)?;
            let entry = DebuggingInformationEntry::new(tag, abbreviation.has_children(), attributes, at);
            let node = Node { index: self, unit, entry };
            let Some(offset) = node.offset() else { continue };
            let name = node.own_text(gimli::DW_AT_name).unwrap_or_default();
            namespaces.truncate(namespaces.partition_point(|&(outer, _)| outer < depth));
            if tag == gimli::DW_TAG_namespace {
                namespaces.push((depth, name));
            } else if name.starts_with("{async_") || name.starts_with("{coroutine") {
                let path = namespaces.iter().flat_map(|&(_, outer)| [outer, "::"]).chain([name]).collect();
                let is_type = tag == gimli::DW_TAG_structure_type;
                found.push((offset, if is_type { Found::FutureType(path) } else { Found::FutureBody(path) }));
            }
            if node.entry.has_attr(gimli::DW_AT_low_pc) || node.entry.has_attr(gimli::DW_AT_ranges) {
                found.extend(node.symbol().map(|symbol| (offset, Found::Definition(symbol))));
            }
        }
        Ok(found)
    }
}
