//! What is particular to ELF.

mod platform;
mod relocations;
mod veneers;
mod xtensa;

use std::ops::Range;

use object::{
    Architecture, File, Object, ObjectKind, ObjectSection, ObjectSymbol, Relocation, Section, SectionFlags,
    SectionKind, SymbolKind,
};

use self::platform::THUMB_BIT;
use super::code_map::CodeMap;
use super::error::ImageError;
use super::imports::Imports;
use super::memory::{Memory, Pointers};
use super::placed::{Container, PlacedObject};
use super::platform::Platform;
use super::reference::Reference;

pub(super) struct Elf;

impl Container for Elf {
    fn platform(&self, file: &File<'_>) -> Platform {
        platform::of(file)
    }

    fn is_constant(&self, section: &Section<'_, '_>) -> bool {
        use SectionKind::{ReadOnlyData, ReadOnlyDataWithRel, ReadOnlyString, Text};
        let name = section.name().unwrap_or_default();
        matches!(section.kind(), Text | ReadOnlyData | ReadOnlyDataWithRel | ReadOnlyString)
            || name.starts_with(".got")
            || name.starts_with(".data.rel.ro")
            // ESP-IDF's script flags its flash as writable.
            || name == ".flash.rodata"
    }

    fn holds_functions(&self, section: &Section<'_, '_>) -> bool {
        section.kind() == SectionKind::Text
            && !section.name().is_ok_and(|name| name.starts_with(".plt") || name == ".iplt")
    }

    fn symbol_origin(&self, _: &Section<'_, '_>) -> u64 {
        0
    }

    fn map_code<'data>(
        &self,
        object: &PlacedObject<'data>,
        memory: &Memory<'_>,
        map: &mut CodeMap<'data>,
    ) -> Result<(), ImageError> {
        let file = &object.file;
        // The exports alone will not do: a regression in any other function would pass unseen.
        if file.kind() != ObjectKind::Relocatable && file.symbols().next().is_none() {
            return Err(ImageError::Stripped);
        }
        let sections = object.code_ranges();
        // BOLT leaves the old code of the functions that it moved elsewhere.
        let leftovers = file.section_by_name(".bolt.org.text");
        map.ignored.extend(leftovers.and_then(|section| sections.get(&section.index())).cloned());

        let is_arm = file.architecture() == Architecture::Arm;
        let has_thunks = is_arm || file.architecture() == Architecture::Aarch64;
        let has_marks = file.architecture() != Architecture::X86_64;
        let is_thumb = is_arm && platform::is_thumb(file);
        let (mut marks, mut source, first_label) = (Vec::new(), "", map.labels.len());
        for symbol in file.symbols() {
            let kind = symbol.kind();
            map.scope += usize::from(kind == SymbolKind::File);
            source = if kind == SymbolKind::File { symbol.name().unwrap_or_default() } else { source };
            let Some(section) = symbol.section_index().and_then(|index| sections.get(&index)) else {
                continue;
            };
            let (name, value, size) = (symbol.name()?, object.symbol_address(&symbol), symbol.size());
            let is_function = kind == SymbolKind::Text;
            let address = if is_arm && is_function { value & !THUMB_BIT } else { value };
            if !section.contains(&address) {
                continue;
            }
            let home = || file.section_by_index(symbol.section_index()?).ok();
            if kind == SymbolKind::Data && home().is_some_and(|it| is_writable(&it)) {
                map.variables.push(address..address.saturating_add(size));
            }
            let contents = match name.as_bytes() {
                _ if is_function && is_arm && address == value => Some(Contents::A32),
                _ if is_function => Some(Contents::Code),
                [b'$', b'd'] | [b'$', b'd', b'.', ..] => Some(Contents::Data),
                [b'$', b'a', ..] if is_arm => Some(Contents::A32),
                [b'$', ..] => Some(Contents::Code),
                _ => None,
            };
            marks.extend(contents.filter(|_| has_marks).map(|contents| (address, contents, section.end)));
            if has_thunks && veneers::add((name, address, size), section.end, memory, map) {
                continue;
            }
            if is_function || !(name.is_empty() || name.starts_with(".L") || name.starts_with('$')) {
                map.add_label(name, kind, address, size, section.end);
                // Only C and C++ files count: rustc's file symbol names a codegen unit, which changes between builds.
                let is_source = [".c", ".cc", ".cpp"].iter().any(|ending| source.ends_with(ending));
                map.files.extend((is_source && symbol.is_local()).then_some((address, source)));
            }
        }
        for (range, contents) in marked_ranges(marks) {
            match contents {
                Contents::Data => map.data.push(range),
                Contents::A32 if is_thumb => map.foreign.push(range),
                Contents::A32 => map.a32.push(range),
                Contents::Code => {}
            }
        }
        let stubs = file.sections().filter(|it| it.kind() == SectionKind::Text && !self.holds_functions(it));
        map.a32.extend(
            stubs
                .filter(|_| is_arm && !is_thumb)
                .map(|it| it.address()..it.address().saturating_add(it.size())),
        );
        if file.architecture() == Architecture::Xtensa {
            xtensa::map_code(object, first_label, memory, map);
        }
        Ok(())
    }

    fn loader_pointers<'data>(
        &self,
        file: &File<'data>,
        imports: &mut Imports<'data>,
    ) -> Result<Pointers, ImageError> {
        if file.architecture() == Architecture::Xtensa {
            imports.names.extend(xtensa::in_rom(file));
        }
        Ok(relocations::loader_pointers(file, imports))
    }

    fn reference(&self, file: &File<'_>, _: u64, relocation: &Relocation) -> Option<Reference> {
        relocations::reference(file.architecture(), relocation)
    }
}

/// Whether an ELF section can be written. Its kind does not tell, if it also holds code.
pub(super) fn is_writable(section: &Section<'_, '_>) -> bool {
    matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(object::elf::SHF_WRITE))
}

/// What a mapping symbol says of the bytes up to the next one. Of several at one address, the one whose variant is
/// listed last here counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Contents {
    Data,
    A32,
    Code,
}

/// The range that each mapping symbol covers. A mark is the symbol's address, its meaning and the end of its section.
fn marked_ranges(mut marks: Vec<(u64, Contents, u64)>) -> impl Iterator<Item = (Range<u64>, Contents)> {
    marks.sort_unstable();
    (0..marks.len()).map(move |index| {
        let (start, contents, section_end) = marks[index];
        (start..marks.get(index + 1).map_or(section_end, |next| next.0.min(section_end)), contents)
    })
}
