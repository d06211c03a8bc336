//! How much stack a program's main thread is given, and the statics that share its RAM.

use object::read::elf::{ElfFile, FileHeader, ProgramHeader};
use object::read::macho::MachOFile64;
use object::{
    BinaryFormat, File, LittleEndian, Object, ObjectSection, ObjectSymbol, SectionFlags, SymbolKind, elf,
};

use super::loaded::Image;
use crate::model::stack::{StackSource, Static};
use crate::name;
use crate::runtime::ram::Ram;
use crate::units::Bytes;

impl Image<'_> {
    /// The size of the main thread's stack, and what states it. `None` unless the file is a program that does.
    pub fn stack_size(&self) -> Option<(Bytes, StackSource)> {
        let file = self.linked_file().filter(|_| !self.is_library())?;
        if let Some(ram) = self.ram() {
            return Some((ram.stack?, StackSource::LinkerSymbols));
        }
        let (size, source) = match file {
            File::Pe32(file) => {
                let size = file.nt_headers().optional_header.size_of_stack_reserve;
                (size.get(LittleEndian).into(), StackSource::PeHeader)
            }
            File::Pe64(file) => {
                let size = file.nt_headers().optional_header.size_of_stack_reserve;
                (size.get(LittleEndian), StackSource::PeHeader)
            }
            File::MachO64(file) => (in_main_command(file)?, StackSource::LcMain),
            File::Elf32(file) => (in_program_header(file)?, StackSource::PtGnuStack),
            File::Elf64(file) => (in_program_header(file)?, StackSource::PtGnuStack),
            _ => return None,
        };
        // A size of 0 leaves the choice to the system.
        (size > 0).then_some((Bytes(size), source))
    }

    /// `None` unless the file has the symbols that firmware's start-up code takes its stack from.
    pub fn ram(&self) -> Option<Ram> {
        let is_for_system = self.platform.target.contains("-linux-") && !self.imports.is_empty();
        let file = self.linked_file().filter(|file| file.format() == BinaryFormat::Elf && !is_for_system)?;
        let sections = file.sections().filter_map(|section| {
            let is_loaded =
                matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(elf::SHF_ALLOC));
            let extent = section.address()..section.address().checked_add(section.size())?;
            is_loaded.then_some((section.name().ok()?, extent))
        });
        Ram::of(&|name| Some(file.symbol_by_name(name)?.address()), sections)
    }

    /// The writable statics of an ELF program, sorted by name.
    pub fn statics(&self) -> Vec<Static> {
        let Some(file) = self.linked_file() else { return Vec::new() };
        let is_writable = |index| {
            let flags = file.section_by_index(index).map(|section| section.flags());
            matches!(flags, Ok(SectionFlags::Elf { sh_flags, .. }) if sh_flags.contains(elf::SHF_WRITE))
        };
        let symbols = file.symbols().filter(|symbol| {
            symbol.kind() == SymbolKind::Data
                && symbol.size() > 0
                && symbol.section_index().is_some_and(is_writable)
        });
        // LLVM's `.L_MergedGlobals` spans several statics, which keep their own symbols.
        let named = symbols.filter_map(|symbol| {
            let name = symbol.name().ok().filter(|name| !name.starts_with(".L"))?;
            Some(Static { name: name::demangle(name).name, bytes: Bytes(symbol.size()) })
        });
        let mut statics: Vec<_> = named.collect();
        statics.sort_unstable();
        statics
    }
}

fn in_main_command(file: &MachOFile64<'_>) -> Option<u64> {
    let mut commands = file.macho_load_commands().ok()?.map_while(Result::ok);
    Some(commands.find_map(|command| command.entry_point().ok()?)?.stacksize.get(file.endian()))
}

fn in_program_header<Elf: FileHeader>(file: &ElfFile<'_, Elf>) -> Option<u64> {
    let endian = file.endian();
    let header = file.elf_program_headers().iter().find(|it| it.p_type(endian) == elf::PT_GNU_STACK)?;
    Some(header.p_memsz(endian).into())
}
