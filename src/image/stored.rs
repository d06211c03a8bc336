//! The addresses that a program's data holds when it starts.

use object::{
    BinaryFormat, Object, ObjectKind, ObjectSection, ObjectSymbol, Section, SectionKind, SymbolKind,
};

use super::elf::is_writable;
use super::loaded::Image;
use super::memory::little_endian;
use super::placed::PlacedObject;

/// The sections whose addresses are the linker's, the loader's or the unwinder's, and no values of the program. Where
/// code takes an address from the GOT, the walk sees that.
const NOT_THE_PROGRAMS: [&str; 10] = [
    ".got",
    "__got",
    "__auth_got",
    "__la_symbol_ptr",
    ".idata",
    ".pdata",
    ".eh_frame",
    "__eh_frame",
    ".gcc_except_table",
    "__mod_init_func",
];

impl Image<'_> {
    /// Each place in the data that holds an address, with that address, sorted by place. A number that looks like an
    /// address counts too.
    pub fn stored_addresses(&self) -> Vec<(u64, u64)> {
        let word_bytes = usize::from(self.platform.word_bytes);
        let (mut found, mut extents) = (Vec::new(), Vec::new());
        for object in &self.objects {
            for section in object.file.sections().filter(|section| self.may_hold_addresses(object, section)) {
                let start = object.section_address(&section);
                let bytes = if object.container.is_constant(&section) {
                    self.memory.bytes(&(start..start.saturating_add(section.size())))
                } else {
                    section.data().ok().filter(|_| object.file.kind() != ObjectKind::Relocatable)
                };
                let bytes = bytes.unwrap_or_default();
                extents.push(start..start.saturating_add(bytes.len() as u64));
                let unaligned = start.wrapping_neg() as usize % word_bytes;
                let words = bytes.get(unaligned..).unwrap_or_default().chunks_exact(word_bytes);
                let places =
                    (unaligned..).step_by(word_bytes).map(|offset| start.wrapping_add(offset as u64));
                let is_code = section.kind() == SectionKind::Text;
                found.extend(places.zip(words.map(little_endian)).filter(|&(place, value)| {
                    self.is_address(value)
                        && !self.memory.pointers().contains_key(&place)
                        && !(is_code
                            && (self.routines.containing(place).is_some() || self.routines.is_literal(place)))
                }));
            }
        }
        // On Windows, the loader fills in only the table of imports.
        if !self.platform.is_windows {
            let extents = super::ranges::Ranges::new(extents);
            let filled = self.memory.pointers().iter().filter(|(place, _)| extents.contains(**place));
            found.extend(filled.filter_map(|(&place, &value)| Some((place, value?))));
        }
        found.sort_unstable();
        found
    }

    /// The word at an address when the program starts, also in a linked file's writable data.
    pub fn initial_word(&self, address: u64) -> Option<u64> {
        let bytes = self.platform.word_bytes;
        self.memory.read_at_start(address, bytes).or_else(|| {
            let mut data = self.linked_file()?.sections().filter(|it| it.kind() == SectionKind::Data);
            data.find_map(|section| section.data_range(address, bytes.into()).ok()?).map(little_endian)
        })
    }

    /// The name and the address of each static.
    pub fn data_symbols(&self) -> impl Iterator<Item = (&str, u64)> {
        self.objects.iter().flat_map(|object| {
            let data = object.file.symbols().filter(|it| it.kind() == SymbolKind::Data && it.is_definition());
            data.filter_map(|symbol| Some((symbol.name().ok()?, object.symbol_address(&symbol))))
        })
    }

    fn is_address(&self, value: u64) -> bool {
        value != 0 && (self.memory.starting_at(value).is_some() || self.imports.contains_key(&value))
    }

    fn may_hold_addresses(&self, object: &PlacedObject<'_>, section: &Section<'_, '_>) -> bool {
        let name = section.name().unwrap_or_default();
        // In a position-independent file the loader writes every stored address, so read-only sections hold none.
        let is_movable = object.is_position_independent();
        !NOT_THE_PROGRAMS.iter().any(|start| name.starts_with(start))
            && match section.kind() {
                SectionKind::Data | SectionKind::Tls | SectionKind::ReadOnlyDataWithRel => true,
                SectionKind::Text if is_writable(section) => true,
                // A linker script can put constants among the code.
                SectionKind::Text => !is_movable && object.file.format() == BinaryFormat::Elf,
                _ => !is_movable && object.container.is_constant(section),
            }
    }
}
