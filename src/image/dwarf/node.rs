//! An entry of the debug info, with all that is needed to follow its attributes.

use gimli::{AttributeValue, DebugInfoOffset, DebuggingInformationEntry, DwAt, DwTag, Unit};

use super::Reader;
use super::index::Index;
use crate::location::Location;

/// A concrete function, its abstract form and its declaration. Damaged links could go on for ever.
const MOST_ORIGINS: usize = 4;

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

    fn follow(&self, attribute: DwAt) -> Option<Self> {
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
        let path = super::path_of(header.file(file)?, header, self.unit.unit_ref(&self.index.dwarf)).ok()?;
        Some(Location { file: path.to_string_lossy().into_owned(), line }.relative_to(self.index.root))
    }
}
