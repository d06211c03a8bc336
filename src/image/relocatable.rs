//! Links object files in memory, so that the walk sees an archive as it sees an executable.

use std::borrow::Cow;

use object::{
    File, Object, ObjectSection, ObjectSymbol, Relocation, RelocationKind, RelocationTarget, Section,
    SectionIndex, SectionKind, Symbol,
};
use rustc_hash::FxHashMap;

use super::memory::{Memory, Region, little_endian};
use super::{Image, ImageError, Routines, elf};

const FIRST_SECTION: u64 = 0x1_0000;
const SECTION_ALIGNMENT: u64 = 16;
const LINKER_SLOT_BYTES: u64 = 8;

/// A file, and where its sections went.
pub(super) struct PlacedObject<'data> {
    pub file: File<'data>,
    /// Empty for a file that was linked already.
    section_starts: FxHashMap<SectionIndex, u64>,
}

impl<'data> PlacedObject<'data> {
    pub fn linked(file: File<'data>) -> Self {
        Self { file, section_starts: FxHashMap::default() }
    }

    pub fn section_address(&self, section: &Section<'data, '_>) -> u64 {
        self.section_starts.get(&section.index()).copied().unwrap_or(section.address())
    }

    pub fn symbol_address(&self, symbol: &Symbol<'data, '_>) -> u64 {
        let start = symbol.section_index().and_then(|index| self.section_starts.get(&index));
        symbol.address().wrapping_add(start.copied().unwrap_or(0))
    }

    /// The bytes of a debug section, which refers only to places in its own file.
    pub fn debug_section(&self, name: &str) -> Option<Cow<'data, [u8]>> {
        let section = self.file.section_by_name(name)?;
        let mut bytes = section.uncompressed_data().ok()?;
        if self.section_starts.is_empty() {
            return Some(bytes);
        }
        for (offset, relocation) in section.relocations() {
            if relocation.kind() == RelocationKind::Absolute
                && let Some(symbol) = self.target_of(&relocation)
            {
                patch(bytes.to_mut(), offset, &relocation, self.symbol_address(&symbol));
            }
        }
        Some(bytes)
    }

    fn target_of(&self, relocation: &Relocation) -> Option<Symbol<'data, '_>> {
        let RelocationTarget::Symbol(index) = relocation.target() else { return None };
        self.file.symbol_by_index(index).ok()
    }
}

pub(super) fn link(files: Vec<File<'_>>, input_bytes: usize) -> Result<Image<'_>, ImageError> {
    let has_code = |file: &&File<'_>| {
        file.sections().any(|section| section.kind() == SectionKind::Text && section.size() > 0)
    };
    let platform = elf::platform(files.iter().find(has_code).or(files.first()).ok_or(ImageError::NoObjects)?);
    if files.iter().filter(has_code).any(|file| file.architecture() != platform.architecture) {
        return Err(ImageError::MixedArchitectures);
    }

    let mut linker =
        Linker { next_address: FIRST_SECTION, unplaced_bytes: input_bytes as u64, ..Linker::default() };
    let objects = files.into_iter().map(|file| linker.place(file)).collect::<Result<Vec<_>, _>>()?;
    linker.collect_definitions(&objects);
    let first_slot = linker.next_address;
    let mut regions = Vec::new();
    for object in &objects {
        for section in object.file.sections().filter(elf::is_constant) {
            regions.push(linker.relocate(object, &section)?);
        }
    }
    regions.push(Region {
        start: first_slot,
        bytes: vec![0; (linker.next_address - first_slot) as usize].into(),
    });

    let pointers = linker.got.iter().map(|(&target, &slot)| (slot, Some(target))).collect();
    let memory = Memory::new(regions, pointers, platform.word_bytes);
    let routines = Routines::find(&objects, &memory)?;
    Ok(Image { platform, memory, routines, imports: linker.imports, objects })
}

#[derive(Default)]
struct Linker<'data> {
    next_address: u64,
    /// Sections that claim more than the input holds overlap, and copying them could exhaust memory.
    unplaced_bytes: u64,
    definitions: FxHashMap<&'data str, u64>,
    imports: FxHashMap<u64, &'data str>,
    /// The GOT slot of each address that has one.
    got: FxHashMap<u64, u64>,
}

impl<'data> Linker<'data> {
    fn place(&mut self, file: File<'data>) -> Result<PlacedObject<'data>, ImageError> {
        let mut section_starts = FxHashMap::default();
        for section in file.sections().filter(elf::is_constant) {
            let size = section.data()?.len() as u64;
            self.unplaced_bytes = self.unplaced_bytes.checked_sub(size).ok_or(ImageError::Oversized)?;
            section_starts.insert(section.index(), self.next_address);
            // The gap keeps the end of one section from being the start of the next.
            self.next_address = (self.next_address + size + 1).next_multiple_of(SECTION_ALIGNMENT);
        }
        Ok(PlacedObject { file, section_starts })
    }

    fn collect_definitions(&mut self, objects: &[PlacedObject<'data>]) {
        for object in objects {
            for symbol in object.file.symbols().filter(|symbol| symbol.is_global()) {
                if let (Ok(name), Some(address)) = (symbol.name(), placed_address(object, &symbol))
                    && !(symbol.is_weak() && self.definitions.contains_key(name))
                {
                    self.definitions.insert(name, address);
                }
            }
        }
    }

    fn relocate(
        &mut self,
        object: &PlacedObject<'data>,
        section: &Section<'data, '_>,
    ) -> Result<Region<'data>, ImageError> {
        let start = object.section_address(section);
        let mut bytes = Cow::Borrowed(section.data()?);
        for (offset, relocation) in section.relocations() {
            let Some(symbol) = object.target_of(&relocation) else { continue };
            let target = self.resolve(object, &symbol);
            let place = start.wrapping_add(offset);
            let value = match relocation.kind() {
                RelocationKind::Absolute => target,
                RelocationKind::Relative | RelocationKind::PltRelative => target.wrapping_sub(place),
                RelocationKind::GotRelative => self.got_slot(target).wrapping_sub(place),
                _ => continue,
            };
            patch(bytes.to_mut(), offset, &relocation, value);
        }
        Ok(Region { start, bytes })
    }

    /// Writable data has no place in memory, and all of it gets address 0.
    fn resolve(&mut self, object: &PlacedObject<'data>, symbol: &Symbol<'data, '_>) -> u64 {
        let name = symbol.name().unwrap_or_default();
        if symbol.is_global()
            && let Some(&address) = self.definitions.get(name)
        {
            return address;
        }
        if !symbol.is_undefined() {
            return placed_address(object, symbol).unwrap_or(0);
        }
        let address = FIRST_IMPORT + LINKER_SLOT_BYTES * self.imports.len() as u64;
        self.definitions.insert(name, address);
        self.imports.insert(address, name);
        address
    }

    fn got_slot(&mut self, target: u64) -> u64 {
        *self.got.entry(target).or_insert_with(|| {
            self.next_address += LINKER_SLOT_BYTES;
            self.next_address - LINKER_SLOT_BYTES
        })
    }
}

/// Within reach of a 32-bit displacement, and outside memory, so that an import cannot be read.
const FIRST_IMPORT: u64 = 0x7000_0000;

fn placed_address<'data>(object: &PlacedObject<'data>, symbol: &Symbol<'data, '_>) -> Option<u64> {
    object.section_starts.contains_key(&symbol.section_index()?).then(|| object.symbol_address(symbol))
}

fn patch(bytes: &mut [u8], offset: u64, relocation: &Relocation, value: u64) {
    let width = usize::from(relocation.size() / 8).min(8);
    let Some(field) =
        usize::try_from(offset).ok().and_then(|offset| bytes.get_mut(offset..)?.get_mut(..width))
    else {
        return;
    };
    let implicit_addend = if relocation.has_implicit_addend() { little_endian(field) } else { 0 };
    let value = value.wrapping_add_signed(relocation.addend()).wrapping_add(implicit_addend);
    field.copy_from_slice(&value.to_le_bytes()[..width]);
}
