//! The tables that a 64-bit Mach-O file's load commands point to.

use std::ops::Range;

use object::macho::{self, DataInCodeEntry, LinkeditDataCommand, LoadCommandType};
use object::read::macho::{Fixup, MachOFile64, Section as _};
use object::{Endianness, File, Object, ObjectSection, ObjectSegment, ObjectSymbol, Result, SymbolIndex};

use crate::image::imports::Imports;
use crate::image::memory::Pointers;
use crate::image::placed::PlacedObject;

const POINTER_BYTES: u64 = 8;

/// Mach-O puts an underscore before each name from the source.
pub(super) fn plain_name(symbol: &str) -> &str {
    symbol.strip_prefix('_').unwrap_or(symbol)
}

/// The start of each function, even if its symbol was stripped. An object file lists none.
pub(super) fn function_starts(file: &File<'_>) -> Result<Vec<u64>> {
    let File::MachO64(file) = file else { return Ok(Vec::new()) };
    let Some(table) = table(file, macho::LC_FUNCTION_STARTS)? else { return Ok(Vec::new()) };
    table.function_starts(file.endian(), file.data(), header_address(file))?.collect()
}

pub(super) fn data_in_code(object: &PlacedObject<'_>) -> Result<Vec<Range<u64>>> {
    let File::MachO64(file) = &object.file else { return Ok(Vec::new()) };
    let Some(table) = table(file, macho::LC_DATA_IN_CODE)? else { return Ok(Vec::new()) };
    let (endian, base) = (file.endian(), header_address(file));
    let entries =
        object::slice_from_all_bytes::<DataInCodeEntry<Endianness>>(table.data(endian, file.data())?);
    let sections: Vec<_> =
        object.code_sections().map(|(section, placed)| (section.address(), placed)).collect();
    let ranges = entries.unwrap_or_default().iter().filter_map(|entry| {
        let address = base.wrapping_add(entry.offset.get(endian).into());
        let start = sections.iter().find_map(|(origin, placed)| {
            placed.start.checked_add(address.checked_sub(*origin)?).filter(|start| placed.contains(start))
        })?;
        Some(start..start.saturating_add(entry.length.get(endian).into()))
    });
    Ok(ranges.collect())
}

/// The words that the loader fills in. In a file without chained fixups, a pointer into the file itself already holds
/// its target, and so is not listed.
pub(super) fn loader_pointers<'data>(file: &File<'data>, imports: &mut Imports<'data>) -> Result<Pointers> {
    let mut pointers = Pointers::default();
    if let File::MachO64(file) = file {
        add_chained_fixups(file, imports, &mut pointers)?;
        add_indirect_symbols(file, imports, &mut pointers)?;
    }
    Ok(pointers)
}

fn add_chained_fixups<'data>(
    file: &MachOFile64<'data>,
    imports: &mut Imports<'data>,
    pointers: &mut Pointers,
) -> Result<()> {
    let Some(table) = table(file, macho::LC_DYLD_CHAINED_FIXUPS)? else { return Ok(()) };
    let (endian, base) = (file.endian(), header_address(file));
    let fixups = table.chained_fixups(endian, file.data())?;
    let mut bound = Vec::new();
    for import in fixups.imports(endian)? {
        let import = import?;
        let address = str::from_utf8(import.name).ok().map(|name| imports.address_of(plain_name(name)));
        bound.push(address.map(|address| address.wrapping_add_signed(import.addend)));
    }
    for chains in fixups.segments(endian)? {
        let chains = chains?;
        let Some(segment) = file.segments().nth(chains.index() as usize) else { continue };
        for fixup in chains.fixups(endian, base, segment.data()?) {
            let (offset, fixup) = fixup?;
            let value = match fixup {
                Fixup::Rebase(rebase) => Some(base.wrapping_add(rebase.target_offset)),
                Fixup::Bind(bind) if bind.addend == 0 => bound.get(bind.ordinal as usize).copied().flatten(),
                _ => None,
            };
            pointers.insert(segment.address().wrapping_add(offset), value);
        }
    }
    Ok(())
}

/// The slots that stubs jump through, and the GOT.
fn add_indirect_symbols<'data>(
    file: &MachOFile64<'data>,
    imports: &mut Imports<'data>,
    pointers: &mut Pointers,
) -> Result<()> {
    let endian = file.endian();
    let mut all = &[][..];
    for command in file.macho_load_commands()? {
        if let Some(table) = command?.dysymtab()? {
            all = table.indirect_symbols(endian, file.data())?;
        }
    }
    for section in file.sections() {
        let header = section.macho_section();
        if header.section_type(endian) == macho::S_SYMBOL_STUBS {
            continue;
        }
        for (slot, entry) in (0..).zip(header.indirect_symbols(endian, all)?) {
            let Some(index) = entry.get(endian).index() else { continue };
            let symbol = file.symbol_by_index(SymbolIndex(index as usize))?;
            let value = if symbol.is_undefined() {
                imports.address_of(plain_name(symbol.name()?))
            } else {
                symbol.address()
            };
            pointers.insert(section.address().wrapping_add(slot * POINTER_BYTES), Some(value));
        }
    }
    Ok(())
}

fn table<'data>(
    file: &MachOFile64<'data>,
    wanted: LoadCommandType,
) -> Result<Option<&'data LinkeditDataCommand<Endianness>>> {
    for command in file.macho_load_commands()? {
        let command = command?;
        if command.cmd() == wanted {
            return command.data().map(Some);
        }
    }
    Ok(None)
}

/// The address that the offsets in the tables count from.
/// It is 0 in an object file, whose one segment has no name.
fn header_address(file: &MachOFile64<'_>) -> u64 {
    file.segments()
        .find(|segment| segment.name() == Ok(Some("__TEXT")))
        .map_or(0, |segment| segment.address())
}
