//! What the rest of the reader needs to know about a file format.

use std::ops::Range;

use object::{BinaryFormat, File, Relocation, Section, SymbolKind};

use super::dwarf::Sections;
use super::imports::Imports;
use super::lines;
use super::memory::{Memory, Pointers};
use super::placed::PlacedObject;
use super::reference::Reference;
use super::{ImageError, Platform, coff, elf, macho};
use crate::location::Location;

pub(super) trait Container: Sync {
    fn platform(&self, file: &File<'_>) -> Platform;

    /// Whether the section holds the same bytes for as long as the program runs.
    fn is_constant(&self, section: &Section<'_, '_>) -> bool;

    /// Whether the section holds code, other than the linker's jumps to imports.
    fn holds_functions(&self, section: &Section<'_, '_>) -> bool;

    /// The value that a symbol at the start of this section has in an object file.
    fn symbol_origin(&self, section: &Section<'_, '_>) -> u64 {
        object::ObjectSection::address(section)
    }

    /// A symbol's name without what the format adds to it.
    fn plain_name<'data>(&self, symbol: &'data str) -> &'data str {
        symbol
    }

    /// The symbol whose address the linker stores at this undefined one, if its name says so.
    fn pointee<'data>(&self, _symbol: &'data str) -> Option<&'data str> {
        None
    }

    /// Adds what the file says about its code.
    fn survey<'data>(
        &self,
        object: &PlacedObject<'data>,
        memory: &Memory<'_>,
        survey: &mut Survey<'data>,
    ) -> Result<(), ImageError>;

    /// The words that the loader fills in, in a linked file.
    fn loader_pointers<'data>(
        &self,
        file: &File<'data>,
        imports: &mut Imports<'data>,
    ) -> Result<Pointers, ImageError>;

    /// What a relocation asks for. `place` is its address before linking. `None` if it cannot matter.
    fn reference(&self, file: &File<'_>, place: u64, relocation: &Relocation) -> Option<Reference>;

    /// Where the routines start in the source. `entries` are their addresses, sorted.
    fn source_lines(&self, object: &PlacedObject<'_>, entries: &[u64]) -> Vec<(u64, Location)> {
        lines::in_dwarf(object, entries)
    }

    /// The DWARF that describes the file, wherever that is kept.
    fn debug_sections<'data>(&self, object: &PlacedObject<'data>) -> Vec<Sections<'data>> {
        vec![object.debug_sections()]
    }
}

pub(super) fn of(format: BinaryFormat) -> Result<&'static dyn Container, ImageError> {
    match format {
        BinaryFormat::Elf => Ok(&elf::Elf),
        BinaryFormat::MachO => Ok(&macho::MachO),
        BinaryFormat::Pe | BinaryFormat::Coff => Ok(&coff::Coff),
        other => Err(ImageError::UnsupportedContainer(other)),
    }
}

/// What is where in the sections that hold functions.
#[derive(Default)]
pub(super) struct Survey<'data> {
    pub labels: Vec<Label<'data>>,
    /// Literal pools, jump tables and vector tables.
    pub data: Vec<Range<u64>>,
    /// Code in another instruction set than the platform's.
    pub foreign: Vec<Range<u64>>,
    /// Code that is no function, and so needs no symbol.
    pub ignored: Vec<Range<u64>>,
    /// Where the linker put a jump to a far function, and that function's symbol.
    pub thunks: Vec<(u64, &'data str)>,
    /// See `Routine::other_entries`.
    pub funclets: Vec<u64>,
    /// The scope of the labels that are being added.
    pub scope: usize,
}

pub(super) struct Label<'data> {
    /// Empty for a function of which only the extent is known.
    pub name: &'data str,
    pub address: u64,
    pub size: u64,
    pub kind: SymbolKind,
    pub section_end: u64,
    /// Tells apart the local symbols of different source files.
    pub scope: usize,
}

impl<'data> Survey<'data> {
    pub fn add_label(
        &mut self,
        name: &'data str,
        kind: SymbolKind,
        address: u64,
        size: u64,
        section_end: u64,
    ) {
        self.labels.push(Label { name, address, size, kind, section_end, scope: self.scope });
    }

    /// For symbols without sizes: each label from `first` on ends at the next, or at one of `starts`.
    pub fn size_up_to_next(&mut self, first: usize, mut starts: Vec<u64>) {
        let labels = &mut self.labels[first..];
        starts.extend(labels.iter().map(|label| label.address));
        starts.sort_unstable();
        for label in labels.iter_mut().filter(|label| label.size == 0) {
            let next = starts.get(starts.partition_point(|&start| start <= label.address));
            label.size = next.map_or(label.section_end, |&next| next.min(label.section_end)) - label.address;
        }
    }
}

impl Label<'_> {
    pub fn end(&self) -> u64 {
        self.address.saturating_add(self.size).min(self.section_end)
    }

    pub fn is_plain(&self) -> bool {
        self.size == 0 && self.kind != SymbolKind::Text
    }
}
