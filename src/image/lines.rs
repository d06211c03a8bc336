//! Finds the source line of each routine in the DWARF line tables.
//!
//! Lines only decorate a report, so debug info that cannot be read counts as absent.

use std::borrow::Cow;
use std::convert::Infallible;
use std::path::PathBuf;

use gimli::{DwarfSections, EndianSlice, LittleEndian, SectionId};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Routines;
use super::relocatable::PlacedObject;

type Reader<'a> = EndianSlice<'a, LittleEndian>;

pub(crate) struct SourceLine {
    pub file: PathBuf,
    pub line: u64,
}

pub(super) fn read(objects: &[PlacedObject<'_>], routines: &Routines<'_>) -> FxHashMap<u64, SourceLine> {
    let entries: FxHashSet<u64> = routines.all().iter().map(|routine| routine.entry).collect();
    objects.par_iter().flat_map(|object| object_lines(object, &entries)).collect()
}

fn object_lines(object: &PlacedObject<'_>, entries: &FxHashSet<u64>) -> Vec<(u64, SourceLine)> {
    use SectionId::{DebugAbbrev, DebugAddr, DebugInfo, DebugLine, DebugLineStr, DebugStr, DebugStrOffsets};
    let Ok(sections) = DwarfSections::load(|id| -> Result<Cow<'_, [u8]>, Infallible> {
        let needed = matches!(
            id,
            DebugAbbrev | DebugAddr | DebugInfo | DebugLine | DebugLineStr | DebugStr | DebugStrOffsets
        );
        Ok(needed.then(|| object.debug_section(id.name())).flatten().unwrap_or_default())
    });
    let dwarf = sections.borrow(|section| Reader::new(section, LittleEndian));
    let headers: Vec<_> = dwarf.units().map_while(Result::ok).collect();
    headers.into_par_iter().filter_map(|header| unit_lines(&dwarf, header, entries).ok()).flatten().collect()
}

fn unit_lines<'a>(
    dwarf: &gimli::Dwarf<Reader<'a>>,
    header: gimli::UnitHeader<Reader<'a>>,
    entries: &FxHashSet<u64>,
) -> gimli::Result<Vec<(u64, SourceLine)>> {
    let mut unit = dwarf.unit(header)?;
    let Some(program) = unit.line_program.take() else { return Ok(Vec::new()) };
    let mut lines = Vec::new();
    let mut rows = program.rows();
    let mut previous = None;
    while let Some((header, row)) = rows.next_row()? {
        let address = (!row.end_sequence()).then(|| row.address());
        // The first row at an address is the function's own; later ones belong to inlined code.
        let is_first = std::mem::replace(&mut previous, address) != address;
        if let Some(address) = address.filter(|address| is_first && entries.contains(address))
            && let (Some(line), Some(entry)) = (row.line(), row.file(header))
        {
            let mut file = PathBuf::new();
            file.extend(unit.comp_dir.map(|folder| folder.to_string_lossy().into_owned()));
            for part in entry.directory(header).into_iter().chain([entry.path_name()]) {
                file.push(&*dwarf.attr_string(&unit, part)?.to_string_lossy());
            }
            lines.push((address, SourceLine { file, line: line.get() }));
        }
    }
    Ok(lines)
}
