//! Finds the entries of the debug info: by name through an `Index`, and from one `Node` to the next.

use std::ops::Range;
use std::path::{Path, PathBuf};

use gimli::{
    AttributeValue, DebugInfoOffset, DebuggingInformationEntry, DwAt, DwTag, Dwarf, EndianSlice, FileEntry,
    LineProgramHeader, RunTimeEndian, Unit, UnitOffset, UnitRef,
};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::paths::Paths;
use super::placing::Placing;
use crate::location::Location;
use crate::runtime::{self, rust_std::crates};

/// The result of one pass over all debug info, for what cannot be reached from a function's own entry.
pub(super) struct Index<'data> {
    pub dwarf: Dwarf<Reader<'data>>,
    pub root: &'data Path,
    pub paths: Paths,
    /// In the order of their offsets.
    units: Vec<Unit<Reader<'data>>>,
    /// The functions that have code, by symbol.
    definitions: FxHashMap<&'data str, Vec<DebugInfoOffset>>,
    /// The full path of each future's type. It is noted during the pass, since a DWARF entry has no link to the
    /// namespace around it.
    future_paths: FxHashMap<DebugInfoOffset, String>,
    /// The function that polls each future, by that function's path, such as `app::serve::{async_fn#0}`.
    future_bodies: FxHashMap<String, DebugInfoOffset>,
    /// Sorted offsets, each with the crate of the entries from there on. A crate is a top-level namespace of a Rust
    /// unit, and entries outside any have `None`.
    crates: Vec<(DebugInfoOffset, Option<&'data str>)>,
    /// The variables that have a fixed address, vtables among them. Sorted.
    pub statics: Vec<(u64, DebugInfoOffset)>,
    /// The types in which runtimes keep the futures of tasks.
    pub task_holders: Vec<DebugInfoOffset>,
    /// The start of each unit that has types.
    typed_units: FxHashSet<Option<DebugInfoOffset>>,
}

enum Found<'data> {
    /// The unit that starts at this offset has types.
    TypedUnit,
    Definition(&'data str),
    FutureType(String),
    FutureBody(String),
    TaskHolder,
    Crate(Option<&'data str>),
    /// The address of a symbol, and the variable's offset from that.
    Static((u64, u64)),
}

impl<'data> Index<'data> {
    pub fn new(mut dwarf: Dwarf<Reader<'data>>, root: &'data Path, placing: &Placing) -> Self {
        // After LTO, many units share one table of abbreviations.
        dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
        let headers: Vec<_> = dwarf.units().map_while(Result::ok).collect();
        let units = headers.into_par_iter().filter_map(|header| dwarf.unit(header).ok()).collect();
        let (definitions, future_paths, future_bodies, crates, statics, typed_units) = Default::default();
        let mut index = Self {
            dwarf,
            root,
            paths: Paths::default(),
            units,
            definitions,
            future_paths,
            future_bodies,
            crates,
            statics,
            task_holders: Vec::new(),
            typed_units,
        };
        let found: Vec<_> =
            index.units.par_iter().filter_map(|unit| index.index_unit(unit).ok()).flatten_iter().collect();
        for (offset, found) in found {
            match found {
                Found::Definition(symbol) => index.definitions.entry(symbol).or_default().push(offset),
                Found::FutureType(path) => _ = index.future_paths.insert(offset, path),
                Found::FutureBody(path) => _ = index.future_bodies.insert(path, offset),
                Found::TaskHolder => index.task_holders.push(offset),
                Found::TypedUnit => _ = index.typed_units.insert(Some(offset)),
                Found::Crate(name) => index.crates.push((offset, name)),
                Found::Static(address) => {
                    index.statics.extend(placing.addresses(address).into_iter().map(|it| (it, offset)))
                }
            }
        }
        index.statics.sort_unstable();
        index
    }

    pub fn definitions(&self, symbol: &str) -> impl Iterator<Item = Node<'_, 'data>> {
        self.definitions.get(symbol).into_iter().flatten().filter_map(|&offset| self.node_at(offset))
    }

    /// The statics with the highest start address that is not above `address`, each with that start address.
    pub fn statics_up_to(&self, address: u64) -> impl Iterator<Item = (u64, Node<'_, 'data>)> {
        let before = &self.statics[..self.statics.partition_point(|&(start, _)| start <= address)];
        let nearest =
            before.iter().rev().take_while(|(start, _)| Some(start) == before.last().map(|it| &it.0));
        nearest.filter_map(|&(start, offset)| Some((start, self.node_at(offset)?)))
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

    fn index_unit(&self, unit: &Unit<Reader<'data>>) -> gimli::Result<Vec<(DebugInfoOffset, Found<'data>)>> {
        let mut found = Vec::new();
        let mut namespaces: Vec<(isize, &str)> = Vec::new();
        let (is_rust, mut follows_crate, mut has_types) = (is_rust(unit), true, false);
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let (at, depth) = (entries.next_offset(), entries.next_depth());
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            let tag = abbreviation.tag();
            // After LTO, prebuilt std shares its abbreviations with typed units, so only its entries can tell.
            has_types = has_types || shows_types(abbreviation);
            namespaces.truncate(namespaces.partition_point(|&(outer, _)| outer < depth));
            if depth == 1 && tag != gimli::DW_TAG_namespace && std::mem::take(&mut follows_crate) {
                found
                    .extend(at.to_debug_info_offset(&unit.header).map(|offset| (offset, Found::Crate(None))));
            }
            // Only C declares a static inside a function.
            let is_outside_functions = depth == namespaces.len() as isize + 1;
            let may_be_static = tag == gimli::DW_TAG_variable && (is_outside_functions || !is_rust);
            if !may_be_static
                && !matches!(
                    tag,
                    gimli::DW_TAG_namespace | gimli::DW_TAG_structure_type | gimli::DW_TAG_subprogram
                )
            {
                entries.skip_attributes(abbreviation.attributes())?;
                continue;
            }
            let mut attributes = Vec::new();
            entries.read_attributes(abbreviation.attributes(), &mut attributes)?;
            let entry = DebuggingInformationEntry::new(tag, abbreviation.has_children(), attributes, at);
            let node = Node { index: self, unit, entry };
            let Some(offset) = node.offset() else { continue };
            let name = node.own_text(gimli::DW_AT_name).unwrap_or_default();
            if may_be_static {
                found.extend(node.fixed_address().map(|address| (offset, Found::Static(address))));
            } else if tag == gimli::DW_TAG_namespace {
                follows_crate |= depth == 1;
                found.extend((depth == 1).then_some((offset, Found::Crate(Some(name).filter(|_| is_rust)))));
                namespaces.push((depth, name));
            } else if tag == gimli::DW_TAG_structure_type
                && namespaces.first().is_some_and(|(_, crate_name)| runtime::holds_task(crate_name, name))
            {
                found.push((offset, Found::TaskHolder));
            } else if name.starts_with("{async_") || name.starts_with("{coroutine") {
                let path = namespaces.iter().flat_map(|&(_, outer)| [outer, "::"]).chain([name]).collect();
                let is_type = tag == gimli::DW_TAG_structure_type;
                found.push((offset, if is_type { Found::FutureType(path) } else { Found::FutureBody(path) }));
            }
            if node.entry.has_attr(gimli::DW_AT_low_pc) || node.entry.has_attr(gimli::DW_AT_ranges) {
                found.extend(node.symbol().map(|symbol| (offset, Found::Definition(symbol))));
            }
        }
        let start = unit.header.debug_info_offset().filter(|_| has_types && !is_prebuilt(unit));
        found.extend(start.map(|start| (start, Found::TypedUnit)));
        Ok(found)
    }
}

/// Without types, as in prebuilt std, a unit has only functions and their lines.
pub(super) fn has_types(abbreviations: &gimli::Abbreviations) -> bool {
    (1..).map_while(|code| abbreviations.get(code)).any(shows_types)
}

fn shows_types(entry: &gimli::Abbreviation) -> bool {
    let has_type = || entry.attributes().iter().any(|attribute| attribute.name() == gimli::DW_AT_type);
    entry.tag() == gimli::DW_TAG_pointer_type || (entry.tag() == gimli::DW_TAG_formal_parameter && has_type())
}

/// After LTO, a unit of prebuilt std can hold inlined code that has types, though its own functions have none.
fn is_prebuilt(unit: &Unit<Reader<'_>>) -> bool {
    [unit.name, unit.comp_dir].into_iter().flatten().any(|path| crates::is_prebuilt_source(path.slice()))
}

fn is_rust(unit: &Unit<Reader<'_>>) -> bool {
    let root = unit.entry(unit.header.root_offset()).ok();
    root.and_then(|root| root.attr_value(gimli::DW_AT_language))
        == Some(AttributeValue::Language(gimli::DW_LANG_Rust))
}

pub(super) type Reader<'data> = EndianSlice<'data, RunTimeEndian>;

/// Limits the links from a function to its abstract form and its declaration: damaged ones could loop.
const MOST_ORIGINS: usize = 4;

/// An entry of the debug info, with all that is needed to follow its attributes.
#[derive(Clone)]
pub(super) struct Node<'a, 'data> {
    pub index: &'a Index<'data>,
    pub unit: &'a Unit<Reader<'data>>,
    pub entry: DebuggingInformationEntry<Reader<'data>>,
}

impl<'a, 'data> Node<'a, 'data> {
    pub fn tag(&self) -> DwTag {
        self.entry.tag()
    }

    pub fn offset(&self) -> Option<DebugInfoOffset> {
        self.entry.offset().to_debug_info_offset(&self.unit.header)
    }

    pub fn name(&self) -> Option<&'data str> {
        self.inherited(|node| node.own_text(gimli::DW_AT_name))
    }

    /// A function that is not mangled has only a name.
    pub fn symbol(&self) -> Option<&'data str> {
        self.inherited(|node| node.own_text(gimli::DW_AT_linkage_name)).or_else(|| self.name())
    }

    pub fn type_node(&self) -> Option<Self> {
        self.inherited(|node| node.follow(gimli::DW_AT_type))
    }

    /// The offset of the entry's type. Unlike `type_node`, this neither reads that type nor looks at the entry's
    /// origin.
    pub fn type_offset(&self) -> Option<DebugInfoOffset> {
        match self.entry.attr_value(gimli::DW_AT_type)? {
            AttributeValue::UnitRef(offset) => offset.to_debug_info_offset(&self.unit.header),
            AttributeValue::DebugInfoRef(offset) => Some(offset),
            _ => None,
        }
    }

    /// The entries that describe one function: this one, then its abstract form (which inlined copies share), then its
    /// declaration, as far as those exist.
    pub fn forms(&self) -> impl Iterator<Item = Self> + use<'a, 'data> {
        std::iter::successors(Some(self.clone()), Self::origin).take(MOST_ORIGINS + 1)
    }

    /// The last of `forms`: the entry that lies in the function's namespace and lists all its parameters.
    pub fn source(&self) -> Self {
        self.forms().last().unwrap_or_else(|| self.clone())
    }

    pub fn crate_name(&self) -> Option<&'data str> {
        let (crates, offset) = (&self.index.crates, self.offset()?);
        crates[..crates.partition_point(|&(start, _)| start <= offset)].last()?.1
    }

    pub fn has_types(&self) -> bool {
        self.index.typed_units.contains(&self.unit.header.debug_info_offset())
    }

    pub fn is_rust(&self) -> bool {
        is_rust(self.unit)
    }

    pub fn is_private(&self) -> bool {
        let access = self.entry.attr_value(gimli::DW_AT_accessibility);
        access.is_some_and(|access| access != AttributeValue::Accessibility(gimli::DW_ACCESS_public))
    }

    /// The address ranges of the entry's code. A function's first range starts at its entry point.
    pub fn ranges(&self) -> Vec<Range<u64>> {
        let mut ranges = self.index.dwarf.die_ranges(self.unit, &self.entry).ok();
        std::iter::from_fn(|| ranges.as_mut()?.next().ok()?).map(|range| range.begin..range.end).collect()
    }

    fn fixed_address(&self) -> Option<(u64, u64)> {
        let expression = self.entry.attr_value(gimli::DW_AT_location)?.exprloc_value()?;
        let mut operations = expression.operations(self.unit.encoding());
        let base = match operations.next().ok()?? {
            gimli::Operation::Address { address } => address,
            gimli::Operation::AddressIndex { index } => self.index.dwarf.address(self.unit, index).ok()?,
            _ => return None,
        };
        // On Arm, LLVM joins several statics into one.
        let offset = if let Ok(Some(gimli::Operation::PlusConstant { value })) = operations.next() {
            value
        } else {
            0
        };
        Some((base, offset))
    }

    pub fn declared_at(&self) -> Option<Location> {
        self.inherited(|node| node.location(gimli::DW_AT_decl_file, gimli::DW_AT_decl_line))
    }

    pub fn called_at(&self) -> Option<Location> {
        self.location(gimli::DW_AT_call_file, gimli::DW_AT_call_line)
    }

    pub fn number(&self, attribute: DwAt) -> Option<u64> {
        self.entry.attr(attribute)?.udata_value()
    }

    pub fn own_text(&self, attribute: DwAt) -> Option<&'data str> {
        self.index.dwarf.attr_string(self.unit, self.entry.attr_value(attribute)?).ok()?.to_string().ok()
    }

    /// The entry that holds what all instances of this one share.
    pub fn origin(&self) -> Option<Self> {
        self.follow(gimli::DW_AT_abstract_origin).or_else(|| self.follow(gimli::DW_AT_specification))
    }

    pub fn children(&self, tag: DwTag) -> impl Iterator<Item = Self> + use<'a, 'data> {
        self.descendants().filter(move |(depth, node)| *depth == 1 && node.tag() == tag).map(|(_, node)| node)
    }

    /// Depth first, each with its depth below this entry.
    pub fn descendants(&self) -> impl Iterator<Item = (isize, Self)> + use<'a, 'data> {
        let Self { index, unit, .. } = *self;
        let cursor = unit.entries_at_offset(self.entry.offset()).ok();
        let mut cursor = cursor.and_then(|mut cursor| cursor.next_entry().is_ok().then_some(cursor));
        let entries = std::iter::from_fn(move || cursor.as_mut()?.next_dfs().ok()?.cloned());
        entries
            .take_while(|entry| entry.depth() > 0)
            .map(move |entry| (entry.depth(), Self { index, unit, entry }))
    }

    fn inherited<T>(&self, read: impl Fn(&Self) -> Option<T>) -> Option<T> {
        read(self).or_else(|| {
            std::iter::successors(self.origin(), Self::origin).take(MOST_ORIGINS).find_map(|node| read(&node))
        })
    }

    pub fn follow(&self, attribute: DwAt) -> Option<Self> {
        match self.entry.attr_value(attribute)? {
            AttributeValue::UnitRef(offset) => self.index.node_in(self.unit, offset),
            AttributeValue::DebugInfoRef(offset) => self.index.node_at(offset),
            _ => None,
        }
    }

    fn location(&self, file: DwAt, line: DwAt) -> Option<Location> {
        let line = self.number(line).filter(|&line| line > 0)?;
        let AttributeValue::FileIndex(file) = self.entry.attr_value(file)? else { return None };
        let header = self.unit.line_program.as_ref()?.header();
        let path = path_of(header.file(file)?, header, self.unit.unit_ref(&self.index.dwarf)).ok()?;
        Some(Location { file: path.to_string_lossy().into_owned(), line }.relative_to(self.index.root))
    }
}

/// The whole path of a file in a unit's line table.
pub(in crate::image) fn path_of<R: gimli::Reader>(
    file: &FileEntry<R>,
    table: &LineProgramHeader<R>,
    unit: UnitRef<'_, R>,
) -> gimli::Result<PathBuf> {
    let mut path = PathBuf::new();
    if let Some(folder) = &unit.comp_dir {
        path.push(&*folder.to_string_lossy()?);
    }
    for part in file.directory(table).into_iter().chain([file.path_name()]) {
        path.push(&*unit.attr_string(part)?.to_string_lossy()?);
    }
    Ok(path)
}
