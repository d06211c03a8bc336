//! What is particular to ELF.

use object::{
    Architecture, File, Object, ObjectSection, Relocation, RelocationFlags, RelocationKind, SectionKind, elf,
};

use super::Platform;

pub(super) fn platform(file: &File<'_>) -> Platform {
    let architecture = file.architecture();
    let target = match architecture {
        Architecture::X86_64 => "x86_64-unknown-linux-gnu".to_owned(),
        other => format!("{other:?}-unknown-unknown").to_lowercase(),
    };
    Platform {
        architecture,
        target,
        word_bytes: if file.is_64() { 8 } else { 4 },
        rustc: rustc_version(file),
    }
}

fn rustc_version(file: &File<'_>) -> Option<String> {
    let comment = file.section_by_name(".comment")?.data().ok()?;
    String::from_utf8_lossy(comment)
        .split('\0')
        .find_map(|entry| entry.strip_prefix("rustc version "))
        .map(str::to_owned)
}

/// Whether the section holds the same bytes for as long as the program runs.
pub(super) fn is_constant<'data>(section: &impl ObjectSection<'data>) -> bool {
    use SectionKind::{ReadOnlyData, ReadOnlyDataWithRel, ReadOnlyString, Text};
    let name = section.name().unwrap_or_default();
    matches!(section.kind(), Text | ReadOnlyData | ReadOnlyDataWithRel | ReadOnlyString)
        || name.starts_with(".got")
        || name.starts_with(".data.rel.ro")
}

/// Whether the section holds the linker's jumps to imports, which are not functions.
pub(super) fn holds_stubs<'data>(section: &impl ObjectSection<'data>) -> bool {
    section.name().is_ok_and(|name| name.starts_with(".plt") || name == ".iplt")
}

/// Whether the section still holds the old code of the functions that BOLT moved elsewhere.
pub(super) fn holds_leftovers<'data>(section: &impl ObjectSection<'data>) -> bool {
    section.name() == Ok(".bolt.org.text")
}

/// What the loader writes for a dynamic relocation.
pub(super) enum Fixup {
    Address(u64),
    Symbol,
    Unknown,
}

pub(super) fn fixup(architecture: Architecture, relocation: &Relocation) -> Fixup {
    let RelocationFlags::Elf { r_type } = relocation.flags() else { return Fixup::Unknown };
    match (architecture, r_type) {
        (Architecture::X86_64, elf::R_X86_64_RELATIVE) => Fixup::Address(relocation.addend().cast_unsigned()),
        (Architecture::X86_64, elf::R_X86_64_GLOB_DAT | elf::R_X86_64_JUMP_SLOT) => Fixup::Symbol,
        _ if relocation.kind() == RelocationKind::Absolute => Fixup::Symbol,
        _ => Fixup::Unknown,
    }
}
