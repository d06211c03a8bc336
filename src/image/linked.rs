//! Loads an executable or a shared library.

use object::ObjectSection;

use super::error::ImageError;
use super::imports::Imports;
use super::loaded::Image;
use super::memory::{Memory, Region};
use super::placed::PlacedObject;
use super::routines::Routines;

/// Imports get made-up addresses from here on, above the code of any program.
const FIRST_IMPORT_64: u64 = 0xFFFF_FFF0_0000_0000;
const FIRST_IMPORT_32: u64 = 0xFF00_0000;

pub(super) fn load(object: PlacedObject<'_>) -> Result<Image<'_>, ImageError> {
    let platform = object.container.platform(&object.file);
    let mut regions = Vec::new();
    for section in object.constant_sections() {
        regions.push(Region { start: section.address(), bytes: section.data()?.into() });
    }
    let mut imports =
        Imports::starting_at(if platform.word_bytes == 8 { FIRST_IMPORT_64 } else { FIRST_IMPORT_32 });
    let pointers = object.container.loader_pointers(&object.file, &mut imports)?;
    let mut memory = Memory::new(regions, pointers, platform.word_bytes);
    let objects = vec![object];
    let routines = Routines::find(&objects, &mut memory, Default::default())?;
    Ok(Image { platform, memory, routines, imports: imports.names, objects })
}
