//! What is particular to Mach-O.

mod commands;
mod debug_info;
mod relocations;

use object::read::macho::{FatArch, MachOFatFile, MachOFatFile32, MachOFatFile64};
use object::{
    Architecture, File, FileKind, Object, ObjectKind, ObjectSection, ObjectSymbol, Relocation, Section,
    SectionFlags, SectionKind, SymbolFlags, SymbolKind, macho,
};

use super::container::{Container, Survey};
use super::dwarf::Sections;
use super::imports::Imports;
use super::lines;
use super::memory::{Memory, Pointers};
use super::placed::PlacedObject;
use super::reference::Reference;
use super::{ImageError, Platform, Slice};
use crate::location::Location;

const LONGEST_THUNK_BYTES: u64 = 12;

pub(super) struct MachO;

impl Container for MachO {
    fn platform(&self, file: &File<'_>) -> Platform {
        Platform::new(file, format!("{}-apple-darwin", architecture_name(file.architecture())))
    }

    fn is_constant(&self, section: &Section<'_, '_>) -> bool {
        use SectionKind::{ReadOnlyData, ReadOnlyString, Text};
        matches!(section.kind(), Text | ReadOnlyData | ReadOnlyString)
            || matches!(section.name(), Ok("__const" | "__got" | "__auth_got" | "__la_symbol_ptr"))
    }

    fn holds_functions(&self, section: &Section<'_, '_>) -> bool {
        let is_stubs = matches!(section.flags(), SectionFlags::MachO { flags, .. } if flags.typ() == macho::S_SYMBOL_STUBS);
        section.kind() == SectionKind::Text
            && !is_stubs
            && !matches!(section.name(), Ok("__stub_helper" | "__objc_stubs"))
    }

    fn plain_name<'data>(&self, symbol: &'data str) -> &'data str {
        symbol.strip_prefix('_').unwrap_or(symbol)
    }

    fn survey<'data>(
        &self,
        object: &PlacedObject<'data>,
        _: &Memory<'_>,
        survey: &mut Survey<'data>,
    ) -> Result<(), ImageError> {
        let sections = object.code_ranges();
        let first_label = survey.labels.len();
        let mut starts = commands::function_starts(&object.file)?;
        for symbol in object.file.symbols() {
            let Some(section) = symbol.section_index().and_then(|index| sections.get(&index)) else {
                continue;
            };
            let (name, address) = (symbol.name()?, object.symbol_address(&symbol));
            if !section.contains(&address) || is_temporary(name) {
                continue;
            }
            let is_inner_entry = matches!(symbol.flags(), SymbolFlags::MachO { n_desc, .. } if n_desc.contains(macho::N_ALT_ENTRY));
            if let Some(target) = thunk_target(name) {
                survey.thunks.push((address, self.plain_name(target)));
                survey.ignored.push(address..address.saturating_add(LONGEST_THUNK_BYTES));
                starts.push(address);
            } else if !is_inner_entry {
                survey.add_label(self.plain_name(name), SymbolKind::Text, address, 0, section.end);
            }
        }
        survey.size_up_to_next(first_label, starts);
        survey.data.extend(commands::data_in_code(object)?);
        Ok(())
    }

    fn loader_pointers<'data>(
        &self,
        file: &File<'data>,
        imports: &mut Imports<'data>,
    ) -> Result<Pointers, ImageError> {
        Ok(commands::loader_pointers(file, imports)?)
    }

    fn reference(&self, file: &File<'_>, place: u64, relocation: &Relocation) -> Option<Reference> {
        relocations::reference(file.architecture(), place, relocation)
    }

    fn source_lines(&self, object: &PlacedObject<'_>, entries: &[u64]) -> Vec<(u64, Location)> {
        if object.file.kind() == ObjectKind::Relocatable {
            return lines::in_dwarf(object, entries);
        }
        debug_info::in_bundle(object, entries).unwrap_or_else(|| debug_info::in_recorded_objects(object))
    }

    fn debug_sections<'data>(&self, object: &PlacedObject<'data>) -> Vec<Sections<'data>> {
        if object.file.kind() == ObjectKind::Relocatable {
            return vec![object.debug_sections()];
        }
        debug_info::sections_of_recorded_objects(object)
    }
}

/// The assembler's own labels. Every name from source code starts with an underscore.
fn is_temporary(symbol: &str) -> bool {
    symbol.is_empty() || (symbol.starts_with(['l', 'L']) && !symbol.starts_with("l_"))
}

/// The `_parse` of lld's `_parse.thunk.0` and of Apple's `_parse.island`.
fn thunk_target(symbol: &str) -> Option<&str> {
    let unnumbered = symbol.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    unnumbered.strip_suffix(".thunk").or_else(|| unnumbered.strip_suffix(".island"))
}

pub(super) fn slices(data: &[u8]) -> Result<Vec<Slice<'_>>, ImageError> {
    match FileKind::parse(data) {
        Ok(FileKind::MachOFat32) => fat_slices(MachOFatFile32::parse(data)?, data),
        Ok(FileKind::MachOFat64) => fat_slices(MachOFatFile64::parse(data)?, data),
        _ => Ok(vec![Slice { architecture: None, data }]),
    }
}

fn fat_slices<'data>(
    file: MachOFatFile<'data, impl FatArch>,
    data: &'data [u8],
) -> Result<Vec<Slice<'data>>, ImageError> {
    let mut slices = Vec::new();
    for slice in file.arches() {
        let architecture = Some(architecture_name(slice.architecture()));
        slices.push(Slice { architecture, data: slice.data(data)? });
    }
    match slices.iter().map(|slice| slice.data.len()).sum::<usize>() {
        0 => Err(ImageError::NoObjects),
        total if total > data.len() => Err(ImageError::Oversized),
        _ => Ok(slices),
    }
}

fn architecture_name(architecture: Architecture) -> String {
    format!("{architecture:?}").to_lowercase()
}
