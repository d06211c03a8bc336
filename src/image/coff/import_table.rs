//! The import address table of a PE file.

use object::pe::ImageNtHeaders64;
use object::read::pe::Import;
use object::{File, LittleEndian, Object, Result};

const SLOT_BYTES: u64 = 8;

/// The address of each slot, and the name of the function that the loader puts there. A function that is imported by
/// ordinal has no name.
pub(super) fn slots<'data>(file: &File<'data>) -> Result<Vec<(u64, Option<&'data str>)>> {
    let mut slots = Vec::new();
    let File::Pe64(file) = file else { return Ok(slots) };
    let Some(table) = file.import_table()? else { return Ok(slots) };
    let mut libraries = table.descriptors()?;
    while let Some(library) = libraries.next()? {
        let first_slot = library.first_thunk.get(LittleEndian);
        let names = Some(library.original_first_thunk.get(LittleEndian)).filter(|&names| names != 0);
        let mut thunks = table.thunks(names.unwrap_or(first_slot))?;
        let mut slot = file.relative_address_base().wrapping_add(first_slot.into());
        while let Some(thunk) = thunks.next::<ImageNtHeaders64>()? {
            let name = match table.import::<ImageNtHeaders64>(thunk)? {
                Import::Name(_, name) => str::from_utf8(name).ok(),
                Import::Ordinal(_) => None,
            };
            slots.push((slot, name));
            slot = slot.wrapping_add(SLOT_BYTES);
        }
    }
    Ok(slots)
}
