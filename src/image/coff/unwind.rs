//! The function table of x86-64, in `.pdata`. Only a function that leaves the stack alone has no entry.

use std::ops::Range;

use object::pe::ImageRuntimeFunctionEntry;
use object::{Architecture, LittleEndian, Object, ObjectSection};

use crate::image::memory::Memory;
use crate::image::placed::PlacedObject;

/// `UNW_FLAG_CHAININFO`, in the first byte of an entry's unwind info.
const CHAINED: u64 = 4 << 3;

pub(super) struct Entry {
    pub code: Range<u64>,
    /// Whether it is a later part of a function, with a frame that is set up already.
    pub is_continuation: bool,
}

/// The entries of `.pdata`, sorted by address.
pub(super) fn entries(object: &PlacedObject<'_>, memory: &Memory<'_>) -> Vec<Entry> {
    if object.file.architecture() != Architecture::X86_64 {
        return Vec::new();
    }
    let base = object.file.relative_address_base();
    let address = |field: object::U32<LittleEndian>| base.wrapping_add(field.get(LittleEndian).into());
    let tables = object
        .constant_sections()
        .filter(|section| section.size() > 0 && section.name().is_ok_and(|name| name.starts_with(".pdata")))
        .filter_map(|section| memory.starting_at(object.section_address(&section)));
    let mut entries: Vec<_> = tables
        .flat_map(|table| table.chunks_exact(size_of::<ImageRuntimeFunctionEntry>()))
        .filter_map(|bytes| object::from_bytes::<ImageRuntimeFunctionEntry>(bytes).ok())
        .map(|(entry, _)| Entry {
            code: address(entry.begin_address)..address(entry.end_address),
            is_continuation: memory
                .read(address(entry.unwind_info_address_or_data), 1)
                .is_some_and(|flags| flags & CHAINED != 0),
        })
        .filter(|entry| !entry.code.is_empty())
        .collect();
    entries.sort_unstable_by_key(|entry| entry.code.start);
    entries
}
