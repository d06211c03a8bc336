//! One file of an image, and where its sections went.

use std::borrow::Cow;
use std::ops::Range;

use object::{File, Object, ObjectSection, ObjectSymbol, RelocationTarget, Section, SectionIndex, Symbol};
use rustc_hash::FxHashMap;

use super::container::{self, Container};
use super::dwarf::Sections;
use super::reference::{Formula, Reference};
use super::{ImageError, Sidecars};

/// Debug info shrinks some five times, and zlib can shrink nothing by much more than this.
const MOST_COMPRESSION: u64 = 1_000;

pub(super) struct PlacedObject<'data> {
    pub file: File<'data>,
    pub container: &'static dyn Container,
    pub sidecars: &'data Sidecars,
    /// What to add to the symbols of each section. Empty for a file that was linked already.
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
}

/// A debug section refers only to places in its own file.
struct WithinFile;

impl Resolver<'_> for WithinFile {}

impl<'data> PlacedObject<'data> {
    /// With every section where the file says that it is.
    pub fn new(file: File<'data>, sidecars: &'data Sidecars) -> Result<Self, ImageError> {
        Ok(Self { container: container::of(file.format())?, file, sidecars, shifts: FxHashMap::default() })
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

    pub fn debug_sections(&self) -> Sections<'data> {
        Sections::load(self.file.is_little_endian(), |name| self.debug_section(name))
    }

    pub fn debug_contents(&self, section: &Section<'data, '_>) -> Option<Cow<'data, [u8]>> {
        let stored = section.compressed_data().ok()?;
        // Room is made for the size that the header claims, before any of it is seen.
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
        let mut paired = Vec::new();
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
            let result = apply(reference, field, target, place, place.wrapping_add(span), resolver)?;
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

/// The addresses that a section takes. As many again follow it, for the detours of its branches.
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
