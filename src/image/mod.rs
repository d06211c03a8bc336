//! Reads a binary into one form that says nothing of its container: memory, routines and imports.

mod bitcode;
mod code_map;
mod coff;
pub(crate) mod dwarf;
mod elf;
mod entries;
mod error;
mod field;
mod imports;
mod lines;
mod linked;
mod loaded;
mod macho;
mod main_stack;
mod memory;
mod named_files;
mod pdb;
mod placed;
mod platform;
mod ranges;
mod reference;
mod relocatable;
mod routines;
mod sidecars;
pub(crate) mod stack_sizes;
mod stored;
pub(crate) mod wasm;

use object::read::archive::ArchiveFile;
use object::{BinaryFormat, FileKind, Object, ObjectKind};

use self::bitcode::is_bitcode;
pub(crate) use self::entries::VectorTable;
pub(crate) use self::error::ImageError;
pub(crate) use self::loaded::Image;
use self::macho::universal::Slice;
pub(crate) use self::memory::Memory;
pub(crate) use self::pdb::PdbError;
use self::placed::{Container, PlacedObject};
pub(crate) use self::platform::Platform;
pub(crate) use self::routines::{Extent, Routine, Routines};
pub(crate) use self::sidecars::Sidecars;

impl<'data> Image<'data> {
    /// Whether `data` starts as some kind of binary does.
    pub fn recognises(data: &[u8]) -> bool {
        is_bitcode(data)
            || data.starts_with(&object::elf::ELFMAG)
            || data.starts_with(&object::archive::MAGIC)
            || FileKind::parse(data).is_ok()
    }

    /// Each part of a universal file, or else the whole file.
    pub fn slices(data: &'data [u8]) -> Result<Vec<Slice<'data>>, ImageError> {
        macho::universal::slices(data)
    }

    pub fn parse(data: &'data [u8], sidecars: &'data Sidecars) -> Result<Self, ImageError> {
        if data.starts_with(&object::archive::MAGIC) || data.starts_with(&object::archive::THIN_MAGIC) {
            let members = archive_members(data)?.into_iter().map(|file| with_container(file, sidecars));
            return relocatable::link(members.collect::<Result<_, _>>()?, data.len());
        }
        let object = with_container(parse_object(data)?, sidecars)?;
        match object.file.kind() {
            ObjectKind::Relocatable => relocatable::link(vec![object], data.len()),
            _ => linked::load(object),
        }
    }
}

fn with_container<'data>(
    file: object::File<'data>,
    sidecars: &'data Sidecars,
) -> Result<PlacedObject<'data>, ImageError> {
    let container: &dyn Container = match file.format() {
        BinaryFormat::Elf => &elf::Elf,
        BinaryFormat::MachO => &macho::MachO,
        BinaryFormat::Pe | BinaryFormat::Coff => &coff::Coff,
        other => return Err(ImageError::UnsupportedContainer(other)),
    };
    Ok(PlacedObject::new(file, container, sidecars))
}

fn parse_object(data: &[u8]) -> Result<object::File<'_>, ImageError> {
    if is_bitcode(data) {
        return Err(ImageError::Bitcode);
    }
    Ok(object::File::parse(data)?)
}

fn archive_members(data: &[u8]) -> Result<Vec<object::File<'_>>, ImageError> {
    let archive = ArchiveFile::parse(data)?;
    if archive.is_thin() {
        return Err(ImageError::ThinArchive);
    }
    let mut objects = Vec::new();
    for member in archive.members() {
        let member = member?;
        let contents = member.data(data)?;
        // An entry of an import library has no code.
        if FileKind::parse(contents) == Ok(FileKind::CoffImport) {
            continue;
        }
        // A member named like an object file must parse: skipping it would hide its functions.
        if Image::recognises(contents) || member.name().ends_with(b".o") || member.name().ends_with(b".obj") {
            objects.push(parse_object(contents)?);
        }
    }
    Ok(objects)
}
