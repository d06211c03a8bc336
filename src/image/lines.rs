//! Finds the source line of each routine in the DWARF line tables.
//!
//! Lines only decorate a report, so debug info that cannot be read counts as absent.
//! The declarations in `.debug_info` were rejected as the source: they are slow to read, and
//! `debug = "line-tables-only"` leaves their lines out.

use std::borrow::Cow;
use std::collections::hash_map::Entry;
use std::convert::Infallible;
use std::path::PathBuf;

use gimli::{DwarfSections, EndianSlice, LittleEndian, SectionId};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::dwarf;
use crate::location::Location;

type Reader<'a> = EndianSlice<'a, LittleEndian>;

/// The source line of each routine. `entries` are the routines' sorted addresses, and `section` finds a debug section
/// by name.
pub(super) fn in_sections<'a>(
    section: impl Fn(&str) -> Option<Cow<'a, [u8]>>,
    entries: &[u64],
) -> Vec<(u64, Location)> {
    use SectionId::{DebugAbbrev, DebugAddr, DebugInfo, DebugLine, DebugLineStr, DebugStr, DebugStrOffsets};
    let Ok(sections) = DwarfSections::load(|id| -> Result<Cow<'_, [u8]>, Infallible> {
        let needed = matches!(
            id,
            DebugAbbrev | DebugAddr | DebugInfo | DebugLine | DebugLineStr | DebugStr | DebugStrOffsets
        );
        Ok(needed.then(|| section(id.name())).flatten().unwrap_or_default())
    });
    let mut dwarf = sections.borrow(|section| Reader::new(section, LittleEndian));
    // After LTO, many units share one table of abbreviations.
    dwarf.populate_abbreviations_cache(gimli::AbbreviationsCacheStrategy::Duplicates);
    let headers: Vec<_> = dwarf.units().map_while(Result::ok).collect();
    headers
        .into_par_iter()
        .filter_map(|header| unit_lines(&dwarf, header, entries).ok())
        .flatten_iter()
        .collect()
}

fn unit_lines<'a>(
    dwarf: &gimli::Dwarf<Reader<'a>>,
    header: gimli::UnitHeader<Reader<'a>>,
    entries: &[u64],
) -> gimli::Result<Vec<(u64, Location)>> {
    let mut unit = dwarf.unit(header)?;
    let Some(program) = unit.line_program.take() else { return Ok(Vec::new()) };
    let folder = unit.comp_dir.map(|folder| PathBuf::from(&*folder.to_string_lossy())).unwrap_or_default();
    let mut files = FxHashMap::default();
    let mut lines = FxHashMap::default();
    let mut rows = program.rows();
    // Addresses only rise within a sequence, so no row below this one starts a routine.
    let mut next_entry = 0;
    // The entry of the routine whose own line is still to be found.
    let mut sought = None;
    // A linker moves the lines of the code that it drops to address 0, where firmware has other code.
    let mut is_dropped = None;
    while let Some((header, row)) = rows.next_row()? {
        if row.end_sequence() {
            (next_entry, sought, is_dropped) = (0, None, None);
            continue;
        }
        if *is_dropped.get_or_insert(row.address() == 0 && entries.first() != Some(&0)) {
            continue;
        }
        let mut is_first = false;
        if row.address() >= next_entry {
            let (passed, ahead) = entries.split_at(entries.partition_point(|&entry| entry <= row.address()));
            next_entry = ahead.first().copied().unwrap_or(u64::MAX);
            is_first = passed.last() == Some(&row.address());
        }
        if is_first {
            sought = Some(row.address());
        }
        let Some(entry) = sought else { continue };
        let (Some(line), Some(file)) = (row.line(), row.file(header)) else { continue };
        let file = match files.entry(row.file_index()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let path = dwarf::path_of(file, header, unit.unit_ref(dwarf))?;
                unknown.insert((path.starts_with(&folder), path.to_string_lossy().into_owned()))
            }
        };
        let (is_in_project, file) = &*file;
        // A prologue has the line of the declaration. Without one, the first rows may be inlined code.
        let is_own = (is_first && !row.prologue_end()) || *is_in_project;
        if is_own || is_first {
            lines.insert(entry, Location { file: file.clone(), line: line.get() });
        }
        sought = sought.filter(|_| !is_own);
    }
    Ok(lines.into_iter().collect())
}
