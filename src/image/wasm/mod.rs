//! Reads WebAssembly: a module, a component, an object file or an archive of them.
//!
//! Its functions have numbers and no addresses, so it does not become an `Image`. An object file
//! needs no relocating either: each operand already holds its index within that file.

mod data;
mod error;
mod module;
mod tables;

use object::read::archive::ArchiveFile;
use wasmparser::{BinaryReader, Parser};

pub(crate) use self::data::{Contents, WORD_BYTES};
pub(crate) use self::error::WasmError;
pub(crate) use self::module::Module;
use super::bitcode::BITCODE_MAGIC;
use super::error::ImageError;
use super::platform::Platform;

const MAGIC: &[u8] = b"\0asm";
const HEADER_BYTES: usize = 8;
const COMPONENT_MODULE_SECTION: u8 = 1;

pub(crate) fn recognises(data: &[u8]) -> bool {
    let is_wasm_archive = |archive: ArchiveFile<'_>| {
        let mut members = archive.members().map_while(Result::ok);
        members.any(|member| member.data(data).is_ok_and(|contents| contents.starts_with(MAGIC)))
    };
    data.starts_with(MAGIC) || ArchiveFile::parse(data).is_ok_and(is_wasm_archive)
}

pub(crate) fn parse(data: &[u8]) -> Result<Vec<Module<'_>>, WasmError> {
    if data.starts_with(MAGIC) {
        return Ok(vec![Module::parse(if Parser::is_component(data) { main_module(data)? } else { data })?]);
    }
    let mut modules = Vec::new();
    for member in ArchiveFile::parse(data).map_err(ImageError::from)?.members() {
        let member = member.map_err(ImageError::from)?;
        let contents = member.data(data).map_err(ImageError::from)?;
        if contents.starts_with(BITCODE_MAGIC) {
            return Err(ImageError::Bitcode.into());
        }
        // A member named like an object file must parse: skipping it would hide its functions.
        if contents.starts_with(MAGIC) || member.name().ends_with(b".o") {
            modules.push(Module::parse(contents)?);
        }
    }
    Ok(modules)
}

/// The largest module of a component. The others are adapters that the linker added.
fn main_module(component: &[u8]) -> Result<&[u8], WasmError> {
    let mut reader = BinaryReader::new(component, 0);
    reader.read_bytes(HEADER_BYTES)?;
    let mut modules = Vec::new();
    while !reader.eof() {
        let (id, size) = (reader.read_u8()?, reader.read_var_u32()?);
        let contents = reader.read_bytes(size as usize)?;
        modules.extend((id == COMPONENT_MODULE_SECTION).then_some(contents));
    }
    Ok(modules.into_iter().max_by_key(|module| module.len()).ok_or(ImageError::NoObjects)?)
}

pub(crate) fn platform(modules: &[Module<'_>]) -> Platform {
    let (architecture, name, word_bytes) = if modules.iter().any(|module| module.is_64) {
        (object::Architecture::Wasm64, "wasm64", 8)
    } else {
        (object::Architecture::Wasm32, "wasm32", 4)
    };
    Platform {
        architecture,
        target: format!("{name}-unknown-unknown"),
        word_bytes,
        is_thumb: false,
        has_a32: false,
        is_windowed: false,
        is_big_endian: false,
        has_fpu: false,
        is_windows: false,
        rustc: modules.iter().find_map(|module| module.rustc).map(str::to_owned),
    }
}
