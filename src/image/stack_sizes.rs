//! Reads the `.stack_sizes` sections in which LLVM can state each function's frame.

use gimli::{EndianSlice, Reader, RunTimeEndian};
use object::{Architecture, Object, ObjectSection, RelocationTarget, Section};
use rustc_hash::FxHashMap;

use super::loaded::Image;
use super::placed::PlacedObject;

#[derive(Debug, thiserror::Error)]
#[error("its `.stack_sizes` section is damaged; build it again")]
pub(crate) struct DamagedStackSizes;

impl Image<'_> {
    /// The bytes of each frame, by entry address.
    pub fn stack_sizes(&self) -> Result<FxHashMap<u64, u64>, DamagedStackSizes> {
        let mut sizes = FxHashMap::<u64, u64>::default();
        for object in &self.objects {
            for section in object.file.sections().filter(|section| section.name() == Ok(".stack_sizes")) {
                for (address, bytes) in
                    entries(object, &section, self.pointer_bytes()).ok_or(DamagedStackSizes)?
                {
                    // A linker may point the entry of a function that it dropped at address 0.
                    let largest = sizes.entry(address).or_default();
                    *largest = bytes.max(*largest);
                }
            }
        }
        Ok(sizes)
    }

    /// The size of a pointer. AVR and MSP430 have 16-bit pointers, though their ELF files are 32-bit.
    pub fn pointer_bytes(&self) -> u8 {
        match self.platform.architecture {
            Architecture::Avr | Architecture::Msp430 => 2,
            _ => self.platform.word_bytes,
        }
    }
}

/// Each entry is a pointer to a function and a LEB128 size.
fn entries<'data>(
    object: &PlacedObject<'data>,
    section: &Section<'data, '_>,
    pointer_bytes: u8,
) -> Option<Vec<(u64, u64)>> {
    let file = &object.file;
    let is_linked = file.kind() != object::ObjectKind::Relocatable;
    let relocations: FxHashMap<_, _> = section.relocations().filter(|_| !is_linked).collect();
    let data = section.data().ok()?;
    let endian = if file.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big };
    let mut reader = EndianSlice::new(data, endian);
    let mut entries = Vec::new();
    while !reader.is_empty() {
        let place = (data.len() - reader.len()) as u64;
        let mut address = reader.read_address(pointer_bytes).ok()?;
        if let Some(relocation) = relocations.get(&place)
            && let RelocationTarget::Symbol(index) = relocation.target()
        {
            let symbol = object.symbol_address(&file.symbol_by_index(index).ok()?);
            address = address.wrapping_add(symbol).wrapping_add_signed(relocation.addend());
        }
        let thumb_bit = u64::from(file.architecture() == Architecture::Arm);
        entries.push((address & !thumb_bit, reader.read_uleb128().ok()?));
    }
    Some(entries)
}
