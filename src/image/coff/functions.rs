//! Finds the functions of a Windows file: names from its symbols or its PDB, extents from `.pdata`.

use object::{BinaryFormat, Object, ObjectSymbol, SymbolKind};
use rustc_hash::FxHashSet;

use super::{import_table, unwind};
use crate::image::code_map::{CodeMap, Label};
use crate::image::error::ImageError;
use crate::image::memory::Memory;
use crate::image::pdb::{Pdb, PdbError};
use crate::image::placed::PlacedObject;
use crate::image::ranges::Ranges;

/// `mov [rsp+16], rdx; push rbp`. A funclet, which is a function's cleanup or catch block, starts so because it is
/// handed its parent's frame in `rdx`.
const FUNCLET_PROLOGUE: &[u8] = &[0x48, 0x89, 0x54, 0x24, 0x10, 0x55];
/// `jmp [rip+…]`, which is all of an import's thunk.
const THUNK_OPCODE: &[u8] = &[0xFF, 0x25];
const THUNK_BYTES: u64 = 8;

pub(super) fn map_code<'data>(
    object: &PlacedObject<'data>,
    memory: &Memory<'_>,
    map: &mut CodeMap<'data>,
) -> Result<(), ImageError> {
    let first_label = map.labels.len();
    let pdb = pdb_of(object)?;
    match pdb {
        Some(pdb) => add_pdb_labels(object, pdb, map),
        None => add_symbol_labels(object, map)?,
    }
    let mut labels = map.labels.split_off(first_label);
    let starts_with =
        |address, bytes| memory.starting_at(address).is_some_and(|code| code.starts_with(bytes));

    let entries = unwind::entries(object, memory);
    let inside = |start: u64, end| start.saturating_add(1)..end;
    let in_procedures = Ranges::new(labels.iter().map(|label| inside(label.address, label.end())).collect());
    let in_entries =
        Ranges::new(entries.iter().map(|entry| inside(entry.code.start, entry.code.end)).collect());
    let imports: FxHashSet<_> =
        import_table::slots(&object.file)?.into_iter().filter_map(|(_, name)| name).collect();
    let mut starts = Vec::new();
    labels.retain(|label| {
        let is_thunk = imports.contains(label.name) && starts_with(label.address, THUNK_OPCODE);
        if is_thunk {
            starts.push(label.address);
            map.ignored.push(label.address..label.address.saturating_add(THUNK_BYTES));
        }
        let is_inner = in_procedures.contains(label.address) || in_entries.contains(label.address);
        !is_thunk && (label.size > 0 || !is_inner)
    });

    let sections = object.code_ranges();
    let named: FxHashSet<_> = labels.iter().map(|label| label.address).collect();
    for entry in entries.iter().filter(|entry| !entry.is_continuation && !named.contains(&entry.code.start)) {
        let start = entry.code.start;
        if in_procedures.contains(start) || starts_with(start, FUNCLET_PROLOGUE) {
            map.funclets.push(start);
        } else if let Some(pdb) = pdb {
            if pdb.lacks_debug_info_at(start) {
                return Err(PdbError::LacksFunctions.into());
            }
            // Parts of the standard library and of the C runtime come without debug info.
            let section = sections.values().find(|section| section.contains(&start));
            labels.extend(section.map(|section| Label {
                name: "",
                address: start,
                size: 0,
                kind: SymbolKind::Text,
                section_end: section.end,
                scope: map.scope,
            }));
        } else {
            starts.push(start);
        }
    }
    if pdb.is_some() && !entries.is_empty() {
        // Code with neither a name nor an entry in `.pdata` does not move the stack pointer, so it hides no frame.
        map.ignored.extend(sections.into_values());
    }

    let stated: FxHashSet<_> =
        labels.iter().filter(|label| label.size > 0).map(|label| label.address).collect();
    map.labels.extend(labels);
    map.size_up_to_next(first_label, starts);
    for label in map.labels[first_label..].iter_mut().filter(|label| !stated.contains(&label.address)) {
        // The bytes after a function's last entry in `.pdata` are padding or its jump tables.
        if let Some(end) = end_of_entries(label, &entries) {
            map.ignored.push(end..label.end());
            label.size = end - label.address;
        }
    }
    Ok(())
}

fn end_of_entries(label: &Label<'_>, entries: &[unwind::Entry]) -> Option<u64> {
    let last = entries[..entries.partition_point(|entry| entry.code.start < label.end())].last()?;
    (last.code.start >= label.address).then_some(last.code.end.min(label.end()))
}

/// `None` for a file that has symbols of its own.
fn pdb_of<'data>(object: &PlacedObject<'data>) -> Result<Option<&'data Pdb>, ImageError> {
    let file = &object.file;
    if file.format() != BinaryFormat::Pe || file.symbols().any(|symbol| symbol.kind() == SymbolKind::Text) {
        return Ok(None);
    }
    let record = file.pdb_info()?.filter(|record| !record.path().is_empty()).ok_or(ImageError::Stripped)?;
    let pdb = Pdb::find(&record, &object.sidecars.binary, file.relative_address_base())?;
    Ok(Some(object.sidecars.pdb.get_or_init(|| pdb)))
}

fn add_pdb_labels<'data>(object: &PlacedObject<'data>, pdb: &'data Pdb, map: &mut CodeMap<'data>) {
    for (_, section) in object.code_sections() {
        for function in pdb.functions.iter().filter(|function| section.contains(&function.address)) {
            map.add_label(&function.name, SymbolKind::Text, function.address, function.size, section.end);
        }
    }
}

fn add_symbol_labels<'data>(
    object: &PlacedObject<'data>,
    map: &mut CodeMap<'data>,
) -> Result<(), ImageError> {
    let sections = object.code_ranges();
    for symbol in object.file.symbols() {
        map.scope += usize::from(symbol.kind() == SymbolKind::File);
        let Some(section) = symbol.section_index().and_then(|index| sections.get(&index)) else { continue };
        let (name, address) = (symbol.name()?, object.symbol_address(&symbol));
        let is_funclet = name.starts_with("?dtor$") || name.starts_with("?catch$");
        // Assembly seldom says that a label is a function.
        let is_function = symbol.kind() == SymbolKind::Text || (symbol.is_global() && !name.starts_with('.'));
        if !section.contains(&address) {
            continue;
        } else if name.ends_with("_CTOR_LIST__") {
            // GNU ld ends the code with the lists of constructors and destructors.
            map.data.push(address..section.end);
        } else if is_funclet {
            map.funclets.push(address);
        } else if is_function && !name.ends_with("_DTOR_LIST__") {
            map.add_label(name, SymbolKind::Text, address, 0, section.end);
        }
    }
    Ok(())
}
