//! Reads the names and lines of a Windows program from its PDB.

mod names;

use std::io::{self, Cursor};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use object::CodeView;
use pdb2::{FallibleIterator, PDB, PdbInternalSectionOffset, SymbolData};
use rustc_hash::FxHashMap;

use super::named_files;
use super::ranges::Ranges;
use crate::location::Location;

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
    /// The code of the user's crates, if they were compiled without debug info.
    undescribed: Ranges,
    data: Mmap,
    image_base: u64,
}

pub(super) struct Function {
    /// The mangled symbol where there is one, and otherwise the name as reports spell it.
    pub name: String,
    pub address: u64,
    /// Its size with its funclets. 0 where only a public symbol is known.
    pub size: u64,
}

type Reader<'a> = PDB<'a, Cursor<&'a [u8]>>;

impl Pdb {
    /// The PDB that `record` asks for, from beside `binary` or from where the linker wrote it.
    pub fn find(record: &CodeView<'_>, binary: &Path, image_base: u64) -> Result<Self, PdbError> {
        let recorded = String::from_utf8_lossy(record.path());
        let name = recorded.rsplit(['/', '\\']).next().unwrap_or_default();
        let mut places = vec![binary.with_file_name(name), binary.with_extension("pdb")];
        places.extend(named_files::recorded_path(&recorded).map(Path::to_owned));
        let mut first_error = None;
        for file in places {
            let Some(mapped) = named_files::map(&file) else { continue };
            let error = match mapped.map(|data| catching_panics(|| Self::read(data, record, image_base))) {
                Ok(Ok(Some(pdb))) => return Ok(pdb),
                Ok(Ok(None)) => PdbError::Mismatched(file),
                Ok(Err(source)) => PdbError::Damaged { file, source },
                Err(source) => PdbError::Unreadable { file, source },
            };
            first_error.get_or_insert(error);
        }
        Err(first_error.unwrap_or_else(|| PdbError::Missing(name.to_owned())))
    }

    /// Whether the code at this address would have a name in a build with debug info.
    pub fn lacks_debug_info_at(&self, address: u64) -> bool {
        self.undescribed.contains(address)
    }

    /// Lines only decorate a report, so those that cannot be read count as absent.
    pub fn source_lines(&self) -> Vec<(u64, Location)> {
        let mut lines = Vec::new();
        catching_panics(|| self.add_lines(&mut lines)).ok();
        lines
    }

    /// `None` if the PDB is from another build.
    fn read(data: Mmap, record: &CodeView<'_>, image_base: u64) -> pdb2::Result<Option<Self>> {
        let (functions, undescribed) = {
            let mut reader = PDB::open(Cursor::new(&data[..]))?;
            let information = reader.pdb_information()?;
            // Tools that edit a PDB raise its own age, and leave that of the debug information.
            let age = reader.debug_information()?.age().unwrap_or(information.age);
            if information.guid.to_bytes_le() != record.guid() || age != record.age() {
                return Ok(None);
            }
            let address = addresses(&mut reader, image_base)?;
            let (functions, has_debug_info) = functions(&mut reader, &address)?;
            (functions, if has_debug_info { Vec::new() } else { users_code(&mut reader, &address)? })
        };
        Ok(Some(Self { functions, undescribed: Ranges::new(undescribed), data, image_base }))
    }

    fn add_lines(&self, lines: &mut Vec<(u64, Location)>) -> pdb2::Result<()> {
        let mut reader = PDB::open(Cursor::new(&self.data[..]))?;
        let (address, strings) = (addresses(&mut reader, self.image_base)?, reader.string_table()?);
        for_each_module(&mut reader, |_, module| {
            let program = module.line_program()?;
            for_each_procedure(module, |procedure| {
                let first =
                    program.lines_for_symbol(procedure.offset).find(|line| Ok(line.line_start > 0))?;
                if let Some((entry, line)) = address(procedure.offset).zip(first) {
                    let file = program.get_file_info(line.file_index)?.name.to_string_lossy(&strings)?;
                    lines.push((entry, Location { file: file.into_owned(), line: line.line_start.into() }));
                }
                Ok(())
            })
        })
    }
}

/// pdb2 asserts some of what it should check, and a damaged file must not end the program.
fn catching_panics<T>(read: impl FnOnce() -> pdb2::Result<T>) -> pdb2::Result<T> {
    catch_unwind(AssertUnwindSafe(read)).unwrap_or(Err(pdb2::Error::UnexpectedEof))
}

/// Turns a place in the PDB into an address of the program.
trait Addresses: Fn(PdbInternalSectionOffset) -> Option<u64> {}

impl<F: Fn(PdbInternalSectionOffset) -> Option<u64>> Addresses for F {}

fn addresses<'a>(reader: &mut Reader<'a>, image_base: u64) -> pdb2::Result<impl Addresses + use<'a>> {
    let map = reader.address_map()?;
    Ok(move |offset: PdbInternalSectionOffset| Some(image_base.wrapping_add(offset.to_rva(&map)?.0.into())))
}

fn for_each_module(
    reader: &mut Reader<'_>,
    mut visit: impl FnMut(&pdb2::Module<'_>, &pdb2::ModuleInfo<'_>) -> pdb2::Result<()>,
) -> pdb2::Result<()> {
    let information = reader.debug_information()?;
    information
        .modules()?
        .for_each(|module| reader.module_info(&module)?.map_or(Ok(()), |contents| visit(&module, &contents)))
}

fn for_each_procedure(
    module: &pdb2::ModuleInfo<'_>,
    mut visit: impl FnMut(pdb2::ProcedureSymbol<'_>) -> pdb2::Result<()>,
) -> pdb2::Result<()> {
    let mut procedures = module.symbols()?.filter(|symbol| Ok(PROCEDURE_KINDS.contains(&symbol.raw_kind())));
    while let Some(symbol) = procedures.next()? {
        if let SymbolData::Procedure(procedure) = symbol.parse()? {
            visit(procedure)?;
        }
    }
    Ok(())
}

#[derive(Default)]
struct Symbols {
    publics: Vec<String>,
    procedures: Vec<String>,
    size: u64,
}

/// The functions, and whether the user's own crates have debug info. std always has some, so it does not count.
fn functions(reader: &mut Reader<'_>, address: &impl Addresses) -> pdb2::Result<(Vec<Function>, bool)> {
    let mut places = FxHashMap::<u64, Symbols>::default();
    let mut has_debug_info = false;
    for_each_module(reader, |header, module| {
        let file = header.module_name();
        let is_users = is_users(header);
        for_each_procedure(module, |procedure| {
            if let Some(address) = address(procedure.offset) {
                let place = places.entry(address).or_default();
                let name = procedure.name.to_string();
                has_debug_info = has_debug_info || (is_users && is_of_own_crate(&name, &file));
                place.procedures.push(name.into_owned());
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
    let functions = places.into_iter().flat_map(|(address, Symbols { publics, procedures, size })| {
        names::chosen(publics, &procedures).into_iter().map(move |name| Function { name, address, size })
    });
    Ok((functions.collect(), has_debug_info))
}

/// Whether rustc wrote the object file, and not for the sysroot.
fn is_users(module: &pdb2::Module<'_>) -> bool {
    module.module_name().ends_with(".rcgu.o") && !module.object_file_name().contains("rustlib")
}

/// Whether a procedure belongs to the crate that its object file is named after. LTO puts the standard library's
/// procedures into that file too.
fn is_of_own_crate(procedure: &str, object_file: &str) -> bool {
    let file_name = object_file.rsplit(['/', '\\']).next().unwrap_or_default();
    procedure.split_once("::").is_some_and(|(owner, _)| {
        !crate::runtime::rust_std::crates::is_std(owner)
            && file_name.split(['.', '-']).any(|part| part == owner)
    })
}

fn users_code(reader: &mut Reader<'_>, address: &impl Addresses) -> pdb2::Result<Vec<Range<u64>>> {
    let information = reader.debug_information()?;
    let is_users: Vec<_> = information.modules()?.map(|module| Ok(is_users(&module))).collect()?;
    let parts = information.section_contributions()?.filter_map(|part| {
        let is_wanted =
            part.characteristics.0 & CODE_SECTION != 0 && is_users.get(part.module) == Some(&true);
        let start = address(part.offset).filter(|_| is_wanted);
        Ok(start.map(|start| start..start.saturating_add(part.size.into())))
    });
    parts.collect()
}
