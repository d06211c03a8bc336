//! One file of an image, where its sections went, and what its format must be able to say about it.

use std::borrow::Cow;
use std::ops::Range;

use object::{
    File, Object, ObjectSection, ObjectSymbol, Relocation, RelocationTarget, Section, SectionIndex, Symbol,
};
use rustc_hash::FxHashMap;

use super::code_map::CodeMap;
use super::dwarf::{Placing, Sections};
use super::error::ImageError;
use super::field::Field;
use super::imports::Imports;
use super::lines;
use super::memory::{Memory, Pointers};
use super::platform::Platform;
use super::reference::{Formula, Reference};
use super::sidecars::Sidecars;
use crate::location::Location;

/// A compressed section that claims to expand more than this many times is damaged: zlib cannot do it.
const MOST_COMPRESSION: u64 = 1_000;

pub(super) struct PlacedObject<'data> {
    pub file: File<'data>,
    pub container: &'static dyn Container,
    pub sidecars: &'data Sidecars,
    /// For each section, what to add to a symbol's value to get its address in the image. Empty for a file that was
    /// linked already.
    shifts: FxHashMap<SectionIndex, u64>,
}

/// Says where the relocations of a section lead.
pub(super) trait Resolver<'data> {
    fn symbol(&mut self, object: &PlacedObject<'data>, symbol: &Symbol<'data, '_>) -> u64 {
        object.symbol_address(symbol)
    }

    /// The address of a word that holds `target`.
    fn slot(&mut self, target: u64) -> u64 {
        target
    }

    /// Makes a branch to `address` stand for one to `target`.
    fn detour(&mut self, _address: u64, _target: u64) {}

    /// Makes `address` hold the same word as `literal`.
    fn copy(&mut self, _address: u64, _literal: u64) {}
}

/// A debug section refers only to places in its own file.
struct WithinFile;

impl Resolver<'_> for WithinFile {}

impl<'data> PlacedObject<'data> {
    /// Leaves every section at the address that the file gives it.
    pub fn new(file: File<'data>, container: &'static dyn Container, sidecars: &'data Sidecars) -> Self {
        Self { file, container, sidecars, shifts: FxHashMap::default() }
    }

    pub fn with_sections_at(mut self, starts: Vec<(SectionIndex, u64)>) -> Result<Self, ImageError> {
        for (index, start) in starts {
            let origin = self.container.symbol_origin(&self.file.section_by_index(index)?);
            self.shifts.insert(index, start.wrapping_sub(origin));
        }
        Ok(self)
    }

    pub fn section_address(&self, section: &Section<'data, '_>) -> u64 {
        let shift = self.shifts.get(&section.index());
        shift.map_or(section.address(), |shift| self.container.symbol_origin(section).wrapping_add(*shift))
    }

    pub fn symbol_address(&self, symbol: &Symbol<'data, '_>) -> u64 {
        self.placed_address(symbol).unwrap_or(symbol.address())
    }

    /// `None` unless the symbol's section was given an address here.
    pub fn placed_address(&self, symbol: &Symbol<'data, '_>) -> Option<u64> {
        Some(symbol.address().wrapping_add(*self.shifts.get(&symbol.section_index()?)?))
    }

    pub fn constant_sections(&self) -> impl Iterator<Item = Section<'data, '_>> {
        self.file.sections().filter(|section| self.container.is_constant(section))
    }

    pub fn code_sections(&self) -> impl Iterator<Item = (Section<'data, '_>, Range<u64>)> {
        self.file.sections().filter(|section| self.container.holds_functions(section)).map(|section| {
            let start = self.section_address(&section);
            let end = start.saturating_add(section.size());
            (section, start..end)
        })
    }

    pub fn code_ranges(&self) -> FxHashMap<SectionIndex, Range<u64>> {
        self.code_sections().map(|(section, range)| (section.index(), range)).collect()
    }

    pub fn debug_section(&self, name: &str) -> Option<Cow<'data, [u8]>> {
        self.debug_contents(&self.file.section_by_name(name)?)
    }

    /// Where the routines at the sorted `entries` start in the source, by the file's own DWARF.
    pub fn dwarf_lines(&self, entries: &[u64]) -> Vec<(u64, Location)> {
        lines::in_sections(|name| self.debug_section(name), entries)
    }

    /// Whether the loader chooses the file's address, and so writes every address that the file stores.
    pub fn is_position_independent(&self) -> bool {
        self.file.format() == object::BinaryFormat::Elf && self.file.kind() == object::ObjectKind::Dynamic
    }

    pub fn debug_sections(&self) -> Sections<'data> {
        let mut sections = Sections::load(self.file.is_little_endian(), |name| self.debug_section(name));
        if self.file.kind() == object::ObjectKind::Relocatable {
            sections.placing = Placing::Unlinked;
        }
        sections
    }

    pub fn debug_contents(&self, section: &Section<'data, '_>) -> Option<Cow<'data, [u8]>> {
        let stored = section.compressed_data().ok()?;
        // `decompress` allocates the size that the header claims before it reads any data.
        if stored.uncompressed_size / MOST_COMPRESSION > stored.data.len() as u64 {
            return None;
        }
        let bytes = stored.decompress().ok()?;
        if self.shifts.is_empty() {
            return Some(bytes);
        }
        self.relocated(section, bytes, &mut WithinFile).ok()
    }

    /// The `bytes` of `section` with its relocations applied.
    pub fn relocated(
        &self,
        section: &Section<'data, '_>,
        mut bytes: Cow<'data, [u8]>,
        resolver: &mut impl Resolver<'data>,
    ) -> Result<Cow<'data, [u8]>, ImageError> {
        let (start, span) = (self.section_address(section), span(bytes.len()));
        let mut results = FxHashMap::default();
        let (mut paired, mut lowest_copy) = (Vec::new(), start);
        for (offset, relocation) in section.relocations() {
            let unlinked_place = section.address().wrapping_add(offset);
            let Some(reference) = self.container.reference(&self.file, unlinked_place, &relocation) else {
                continue;
            };
            let Some(mut target) = self.resolve(relocation.target(), resolver) else { continue };
            if let Some(index) = relocation.subtractor() {
                target =
                    target.wrapping_sub(self.resolve(RelocationTarget::Symbol(index), resolver).unwrap_or(0));
            }
            let Some(field) = bytes.to_mut().get_mut(offset as usize..) else { continue };
            if reference.formula == Formula::SameAsAtTarget {
                paired.push((offset as usize, reference.field, target));
                continue;
            }
            let place = start.wrapping_add(offset);
            let reference = Reference { field: reference.field.in_instruction(field), ..reference };
            // An `l32r` can read only an aligned word at a lower address. A literal that lies elsewhere is copied to
            // such a word, just below the section.
            let literal = target.wrapping_add_signed(reference.addend);
            if reference.field == Field::XtensaLiteral
                && (!literal.is_multiple_of(4) || reference.field.falls_short_of(literal.wrapping_sub(place)))
            {
                lowest_copy = lowest_copy.wrapping_sub(4);
                resolver.copy(lowest_copy, literal);
                target = target.wrapping_sub(literal).wrapping_add(lowest_copy);
            }
            let detour = start.wrapping_add(span).wrapping_add(reference.field.detour_offset(offset));
            let result = apply(reference, field, target, place, detour, resolver)?;
            if reference.field.starts_pair() {
                results.insert(place, result);
            }
        }
        for (offset, field, partner) in paired {
            results.get(&partner).and_then(|&result| field.write(&mut bytes.to_mut()[offset..], result));
        }
        Ok(bytes)
    }

    fn resolve(&self, target: RelocationTarget, resolver: &mut impl Resolver<'data>) -> Option<u64> {
        match target {
            RelocationTarget::Symbol(index) => {
                Some(resolver.symbol(self, &self.file.symbol_by_index(index).ok()?))
            }
            // The field holds the address from before the section was moved.
            RelocationTarget::Section(index) => Some(self.shifts.get(&index).copied().unwrap_or(0)),
            _ => None,
        }
    }
}

/// How many addresses a section of this size takes in the image, with the gap after it.
pub(super) fn span(section_bytes: usize) -> u64 {
    const ALIGNMENT: u64 = 16;
    // The gap keeps the end of one section from being the start of the next.
    (section_bytes as u64 + 1).next_multiple_of(ALIGNMENT)
}

fn apply<'data>(
    reference: Reference,
    field: &mut [u8],
    target: u64,
    place: u64,
    detour: u64,
    resolver: &mut impl Resolver<'data>,
) -> Result<u64, ImageError> {
    let held = if reference.adds_field { reference.field.read(field).unwrap_or(0) } else { 0 };
    let target = if reference.is_through_slot { resolver.slot(target) } else { target };
    let result_for = |target: u64| {
        let sum = target.wrapping_add_signed(reference.addend);
        let signed = if reference.formula == Formula::Negated { sum.wrapping_neg() } else { sum };
        reference.result(signed.wrapping_add(held), place)
    };
    let mut result = result_for(target);
    if reference.field.falls_short_of(result) {
        resolver.detour(detour, target.wrapping_add_signed(reference.addend));
        result = detour.wrapping_add(held).wrapping_sub(place);
        if reference.field.falls_short_of(result) {
            return Err(ImageError::OutOfReach);
        }
    }
    reference.field.write(field, result >> reference.shift);
    Ok(result)
}

/// What the rest of the reader needs to know about a file format.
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

    /// For an undefined symbol that names a pointer to another, that other symbol: COFF's `__imp_foo` gives `foo`.
    fn pointee<'data>(&self, _symbol: &'data str) -> Option<&'data str> {
        None
    }

    /// Adds what the file says about its code.
    fn map_code<'data>(
        &self,
        object: &PlacedObject<'data>,
        memory: &Memory<'_>,
        map: &mut CodeMap<'data>,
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
        object.dwarf_lines(entries)
    }

    /// The DWARF that describes the file, wherever that is kept. `stored` has the addresses in its data.
    fn debug_sections<'data>(
        &self,
        object: &PlacedObject<'data>,
        _stored: &[(u64, u64)],
    ) -> Vec<Sections<'data>> {
        vec![object.debug_sections()]
    }
}
