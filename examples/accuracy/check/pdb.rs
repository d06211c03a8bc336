//! A PDB lacks the symbols of private functions, by which the compiler reports its figures. So a
//! Windows program is linked with a symbol table too. It is compared through that, and must then
//! have the same frames when it is read through its PDB.

use std::fs;
use std::path::{Path, PathBuf};

use object::LittleEndian;
use object::pe::{ImageDosHeader, ImageNtHeaders64};
use tempfile::TempDir;

use super::{Function, Result, show};

/// The second is for `rust-lld`; Microsoft's linker writes no symbol table.
pub const FLAGS: [&str; 2] = ["-Cdebuginfo=line-tables-only", "-Clink-arg=/debug:full,symtab"];

/// Copies a program into `folder`, as it is without its symbol table.
pub fn copy_without_symbols(executable: &Path, folder: &Path) -> Result<PathBuf> {
    let mut data = fs::read(executable)?;
    let offset = ImageDosHeader::parse(data.as_slice())?.nt_headers_offset() as usize;
    let (headers, _) = object::from_bytes_mut::<ImageNtHeaders64>(&mut data[offset..])
        .map_err(|()| "the program is cut short")?;
    headers.file_header.pointer_to_symbol_table.set(LittleEndian, 0);
    headers.file_header.number_of_symbols.set(LittleEndian, 0);
    let copy = folder.join("program.exe");
    fs::write(&copy, data)?;
    Ok(copy)
}

/// Describes each frame that only one of the two readings has. Those of 0 bytes are left out: a
/// function that has neither debug info nor an unwind entry is not listed.
pub(super) fn differences(tool: &Path, executable: &Path, by_symbols: &[Function]) -> Result<Vec<String>> {
    let folder = TempDir::new()?;
    let copy = copy_without_symbols(executable, folder.path())?;
    fs::copy(executable.with_extension("pdb"), copy.with_extension("pdb"))?;
    let mut by_pdb = show(tool, &copy)?;
    by_pdb.retain(|function| function.bytes != Some(0));

    let only = |source, function: &Function| {
        format!("{} has {:?} bytes only by the {source}", function.name, function.bytes)
    };
    let mut differences = Vec::new();
    for function in by_symbols.iter().filter(|function| function.bytes != Some(0)) {
        let is_alike =
            |other: &Function| (other.bytes, &other.certainty) == (function.bytes, &function.certainty);
        let namesake = by_pdb.iter().position(|other| is_alike(other) && other.name == function.name);
        match namesake.or_else(|| by_pdb.iter().position(is_alike)) {
            Some(index) => drop(by_pdb.swap_remove(index)),
            None => differences.push(only("symbol table", function)),
        }
    }
    differences.extend(by_pdb.iter().map(|function| only("PDB", function)));
    Ok(differences)
}
