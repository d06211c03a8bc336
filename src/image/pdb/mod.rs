//! Reads the names and lines of a Windows program from its PDB.

mod names;

use std::io::{self, Cursor};
use std::ops::Range;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use object::CodeView;
use pdb2::{FallibleIterator, PDB, PdbInternalSectionOffset, SymbolData};
use rustc_hash::{FxHashMap, FxHashSet};

use super::lines::SourceLine;
use super::ranges::Ranges;
use super::sidecars;

/// The kinds of record that describe a procedure. Parsing only these saves most of the time.
const PROCEDURE_KINDS: [u16; 4] = [0x110F, 0x1110, 0x1146, 0x1147];
const PUBLIC_KIND: u16 = 0x110E;
const CODE_SECTION: u32 = 0x20;

#[derive(Debug, thiserror::Error)]
pub(crate) enum PdbError {
    #[error("the names of its functions are in {0}, which is missing; put that file beside it")]
    Missing(String),
    #[error("{} is from another build; put the PDB that was linked with it there", .0.display())]
    Mismatched(PathBuf),
    #[error("cannot read {}: {source}", file.display())]
    Unreadable { file: PathBuf, source: io::Error },
    #[error("{} is damaged ({source}); build it again", file.display())]
    Damaged { file: PathBuf, source: pdb2::Error },
    #[error("its PDB does not name its private functions; build it with `debug = \"line-tables-only\"`")]
    LacksFunctions,
}

pub(super) struct Pdb {
    pub functions: Vec<Function>,
    rust_code: Ranges,
    data: Mmap,
    image_base: u64,
}

pub(super) struct Function {
    /// The mangled symbol where there is one, and otherwise the name as reports spell it.
    pub name: String,
    pub address: u64,
    /// With its funclets. 0 where only a public symbol is known.
    pub size: u64,
}

type Reader<'a> = PDB<'a, Cursor<&'a [u8]>>;

impl Pdb {
    /// The PDB that `record` asks for, from beside `binary` or from where the linker wrote it.
    pub fn find(record: &CodeView<'_>, binary: &Path, image_base: u64) -> Result<Self, PdbError> {
        let recorded = String::from_utf8_lossy(record.path());
        let name = recorded.rsplit(['/', '\\']).next().unwrap_or_default();
        let mut places = vec![binary.with_file_name(name), binary.with_extension("pdb")];
        // Merely looking at a network path would contact a host of the file's choosing.
        if !recorded.replace('/', "\\").starts_with("\\\\") && !recorded.starts_with("\\??") {
            places.push(PathBuf::from(&*recorded));
        }
        let mut first_error = None;
        for file in places {
            let Some(mapped) = sidecars::map(&file) else { continue };
            let error = match mapped.map(|data| Self::read(data, record, image_base)) {
                Ok(Ok(Some(pdb))) => return Ok(pdb),
                Ok(Ok(None)) => PdbError::Mismatched(file),
                Ok(Err(source)) => PdbError::Damaged { file, source },
                Err(source) => PdbError::Unreadable { file, source },
            };
            first_error.get_or_insert(error);
        }
        Err(first_error.unwrap_or_else(|| PdbError::Missing(name.to_owned())))
    }

    /// Whether rustc compiled the code at this address.
    pub fn is_rust_code(&self, address: u64) -> bool {
        self.rust_code.contains(address)
    }

    /// Lines only decorate a report, so those that cannot be read count as absent.
    pub fn source_lines(&self) -> Vec<(u64, SourceLine)> {
        let mut lines = Vec::new();
        self.add_lines(&mut lines).ok();
        lines
    }

    /// `None` if the PDB is from another build.
    fn read(data: Mmap, record: &CodeView<'_>, image_base: u64) -> pdb2::Result<Option<Self>> {
        let (functions, rust_code) = {
            let mut reader = PDB::open(Cursor::new(&data[..]))?;
            let information = reader.pdb_information()?;
            // Tools that edit a PDB raise its own age, and leave that of the debug information.
            let age = reader.debug_information()?.age().unwrap_or(information.age);
            if information.guid.to_bytes_le() != record.guid() || age != record.age() {
                return Ok(None);
            }
            let address = addresses(&mut reader, image_base)?;
            (functions(&mut reader, &address)?, rust_code(&mut reader, &address)?)
        };
        Ok(Some(Self { functions, rust_code: Ranges::new(rust_code), data, image_base }))
    }

    fn add_lines(&self, lines: &mut Vec<(u64, SourceLine)>) -> pdb2::Result<()> {
        let mut reader = PDB::open(Cursor::new(&self.data[..]))?;
        let (address, strings) = (addresses(&mut reader, self.image_base)?, reader.string_table()?);
        let mut sought: FxHashSet<_> = self.functions.iter().map(|function| function.address).collect();
        for_each_module(&mut reader, |module| {
            let program = module.line_program()?;
            program.lines().for_each(|line| {
                if let Some(entry) =
                    address(line.offset).filter(|entry| line.line_start > 0 && sought.remove(entry))
                {
                    let file = program.get_file_info(line.file_index)?.name.to_string_lossy(&strings)?;
                    lines.push((entry, SourceLine { file: file.into_owned(), line: line.line_start.into() }));
                }
                Ok(())
            })
        })
    }
}

trait Addresses: Fn(PdbInternalSectionOffset) -> Option<u64> {}

impl<F: Fn(PdbInternalSectionOffset) -> Option<u64>> Addresses for F {}

fn addresses<'a>(reader: &mut Reader<'a>, image_base: u64) -> pdb2::Result<impl Addresses + use<'a>> {
    let map = reader.address_map()?;
    Ok(move |offset: PdbInternalSectionOffset| Some(image_base.wrapping_add(offset.to_rva(&map)?.0.into())))
}

fn for_each_module(
    reader: &mut Reader<'_>,
    mut visit: impl FnMut(&pdb2::ModuleInfo<'_>) -> pdb2::Result<()>,
) -> pdb2::Result<()> {
    let information = reader.debug_information()?;
    information
        .modules()?
        .for_each(|module| reader.module_info(&module)?.map_or(Ok(()), |module| visit(&module)))
}

#[derive(Default)]
struct Place {
    publics: Vec<String>,
    procedures: Vec<String>,
    size: u64,
}

fn functions(reader: &mut Reader<'_>, address: &impl Addresses) -> pdb2::Result<Vec<Function>> {
    let mut places = FxHashMap::<u64, Place>::default();
    for_each_module(reader, |module| {
        module.symbols()?.for_each(|symbol| {
            if PROCEDURE_KINDS.contains(&symbol.raw_kind())
                && let SymbolData::Procedure(procedure) = symbol.parse()?
                && let Some(address) = address(procedure.offset)
            {
                let place = places.entry(address).or_default();
                place.procedures.push(procedure.name.to_string().into_owned());
                place.size = place.size.max(procedure.len.into());
            }
            Ok(())
        })
    })?;
    reader.global_symbols()?.iter().for_each(|symbol| {
        if symbol.raw_kind() == PUBLIC_KIND
            && let SymbolData::Public(public) = symbol.parse()?
            && let Some(address) = address(public.offset)
        {
            places.entry(address).or_default().publics.push(public.name.to_string().into_owned());
        }
        Ok(())
    })?;
    let functions = places.into_iter().flat_map(|(address, Place { publics, procedures, size })| {
        names::chosen(publics, &procedures).into_iter().map(move |name| Function { name, address, size })
    });
    Ok(functions.collect())
}

fn rust_code(reader: &mut Reader<'_>, address: &impl Addresses) -> pdb2::Result<Vec<Range<u64>>> {
    let information = reader.debug_information()?;
    let is_rust: Vec<_> =
        information.modules()?.map(|module| Ok(module.module_name().ends_with(".rcgu.o"))).collect()?;
    let parts = information.section_contributions()?.filter_map(|part| {
        let is_wanted = part.characteristics.0 & CODE_SECTION != 0 && is_rust.get(part.module) == Some(&true);
        let start = address(part.offset).filter(|_| is_wanted);
        Ok(start.map(|start| start..start.saturating_add(part.size.into())))
    });
    parts.collect()
}
