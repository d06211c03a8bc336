//! Loads an executable or a shared library.

use object::{File, Object, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget};
use rustc_hash::FxHashMap;

use super::elf::{self, Fixup};
use super::memory::{Memory, Region};
use super::relocatable::PlacedObject;
use super::{Image, ImageError, Routines};

/// Above every address that a program can have.
const FIRST_IMPORT: u64 = 0xFFFF_FFF0_0000_0000;

pub(super) fn load(file: File<'_>) -> Result<Image<'_>, ImageError> {
    // The exports alone will not do: a regression in any other function would pass unseen.
    if file.symbols().next().is_none() {
        return Err(ImageError::Stripped);
    }
    let platform = elf::platform(&file);
    let mut regions = Vec::new();
    for section in file.sections().filter(elf::is_constant) {
        regions.push(Region { start: section.address(), bytes: section.data()?.into() });
    }
    let mut imports = FxHashMap::default();
    let pointers = loader_pointers(&file, &mut imports);
    let memory = Memory::new(regions, pointers, platform.word_bytes);
    let objects = vec![PlacedObject::linked(file)];
    let routines = Routines::find(&objects, &memory)?;
    Ok(Image { platform, memory, routines, imports, objects })
}

fn loader_pointers<'data>(
    file: &File<'data>,
    imports: &mut FxHashMap<u64, &'data str>,
) -> FxHashMap<u64, Option<u64>> {
    let symbols = file.dynamic_symbol_table();
    let mut symbol_address = |target| {
        let RelocationTarget::Symbol(index) = target else { return None };
        let symbol = symbols.as_ref()?.symbol_by_index(index).ok()?;
        if !symbol.is_undefined() {
            return Some(symbol.address());
        }
        let address = FIRST_IMPORT.wrapping_add(index.0 as u64);
        imports.insert(address, symbol.name().ok()?);
        Some(address)
    };
    let relocations = file.dynamic_relocations().into_iter().flatten();
    relocations
        .map(|(place, relocation)| {
            let value = match elf::fixup(file.architecture(), &relocation) {
                Fixup::Address(address) => Some(address),
                Fixup::Symbol => symbol_address(relocation.target())
                    .map(|address| address.wrapping_add_signed(relocation.addend())),
                Fixup::Unknown => None,
            };
            (place, value)
        })
        .collect()
}
