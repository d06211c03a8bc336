//! What a linked module's memory and table hold at its start.

use std::collections::BTreeMap;

use wasmparser::{DataKind, DataSectionReader, ElementItems, ElementKind, ElementSectionReader};

use super::tables::constant;

/// The bytes of a pointer in 32-bit wasm.
pub(crate) const WORD_BYTES: u64 = 4;

/// A module's data segments and its table of functions. A pointer to a function is its position in that table.
pub(crate) struct Contents<'data> {
    /// The bytes of each data segment, by its start address.
    segments: BTreeMap<u64, &'data [u8]>,
    /// The index of the function at each position.
    pub table: BTreeMap<u64, usize>,
}

impl<'data> Contents<'data> {
    /// `None` if a segment gets its place only at run time, as in a module with threads or a position-independent one.
    pub(super) fn read(
        data: Option<DataSectionReader<'data>>,
        elements: Option<ElementSectionReader<'data>>,
    ) -> Option<Self> {
        let (mut segments, mut table) = (BTreeMap::new(), BTreeMap::new());
        for segment in data.into_iter().flatten() {
            let segment = segment.ok()?;
            let DataKind::Active { memory_index: 0, offset_expr } = segment.kind else { return None };
            segments.insert(u32::try_from(constant(&offset_expr)?).ok()?.into(), segment.data);
        }
        for element in elements.into_iter().flatten() {
            let element = element.ok()?;
            let ElementKind::Active { table_index: None | Some(0), offset_expr } = element.kind else {
                return None;
            };
            let ElementItems::Functions(indices) = element.items else { return None };
            let first = u32::try_from(constant(&offset_expr)?).ok()?;
            for (position, index) in (u64::from(first)..).zip(indices) {
                table.insert(position, index.ok()? as usize);
            }
        }
        Some(Self { segments, table })
    }

    pub fn bytes(&self, address: u64, count: u64) -> Option<&'data [u8]> {
        let (start, segment) = self.segments.range(..=address).next_back()?;
        segment.get(usize::try_from(address - start).ok()?..)?.get(..usize::try_from(count).ok()?)
    }

    pub fn word(&self, address: u64) -> Option<u64> {
        Some(u32::from_le_bytes(self.bytes(address, WORD_BYTES)?.try_into().ok()?).into())
    }

    /// The address and the value of each aligned word.
    pub fn words(&self) -> impl Iterator<Item = (u64, u64)> {
        let places = self.segments.iter().flat_map(|(&start, segment)| {
            (start.next_multiple_of(WORD_BYTES)..start + segment.len() as u64).step_by(WORD_BYTES as usize)
        });
        places.filter_map(|place| Some((place, self.word(place)?)))
    }
}
