//! Tells from an ELF file which target it was likeliest built for.

use object::{Architecture, File, FileFlags, Object, ObjectSection, ObjectSymbol, SymbolKind, elf};
use rustc_hash::FxHashMap;

use crate::image::platform::Platform;

// Tags of ARM's build attributes.
const CPU_ARCH: u64 = 6;
const CPU_ARCH_PROFILE: u64 = 7;
const FP_ARCH: u64 = 10;
const ABI_VFP_ARGS: u64 = 28;
const COMPATIBILITY: u64 = 32;

pub(super) fn of(file: &File<'_>) -> Platform {
    let architecture = file.architecture();
    let is_thumb = architecture == Architecture::Arm && is_thumb(file);
    let has_a32 = architecture == Architecture::Arm && !is_thumb && file.is_little_endian();
    let is_windowed = architecture == Architecture::Xtensa && super::xtensa::is_windowed(file);
    let target = match architecture {
        Architecture::X86_64 => "x86_64-unknown-linux-gnu".to_owned(),
        Architecture::Aarch64 => "aarch64-unknown-linux-gnu".to_owned(),
        Architecture::Arm => arm_target(file),
        Architecture::Xtensa if is_windowed => "xtensa-esp32-none-elf".to_owned(),
        Architecture::Xtensa => "xtensa-esp8266-none-elf".to_owned(),
        Architecture::Riscv32 => riscv32_target(file).to_owned(),
        Architecture::Riscv64 if is_hosted(file) => "riscv64gc-unknown-linux-gnu".to_owned(),
        Architecture::Riscv64 => "riscv64gc-unknown-none-elf".to_owned(),
        other => format!("{other:?}-unknown-unknown").to_lowercase(),
    };
    let has_fpu = is_thumb && arm_attributes(file).get(&FP_ARCH).is_some_and(|&version| version != 0);
    Platform {
        is_thumb,
        has_a32,
        is_windowed,
        has_fpu,
        rustc: rustc_version(file),
        ..Platform::new(file, target)
    }
}

/// Whether an ARM file is for a Cortex-M. A file that names no processor counts as one if most of its code is Thumb.
pub(super) fn is_thumb(file: &File<'_>) -> bool {
    let attributes = arm_attributes(file);
    attributes.get(&CPU_ARCH_PROFILE) == Some(&b'M'.into())
        || (!attributes.contains_key(&CPU_ARCH) && is_mostly_thumb(file))
}

fn is_mostly_thumb(file: &File<'_>) -> bool {
    let functions = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
    let votes = functions
        .map(|symbol| i128::from(symbol.size()) * if symbol.address() & THUMB_BIT == 0 { -1 } else { 1 });
    votes.sum::<i128>() > 0
}

fn arm_target(file: &File<'_>) -> String {
    let attributes = arm_attributes(file);
    let version = match (attributes.get(&CPU_ARCH), attributes.get(&CPU_ARCH_PROFILE) == Some(&b'M'.into())) {
        (Some(1 | 2), _) => "v4t",
        (Some(3..=5), _) => "v5te",
        (Some(6..=9), _) => "v6",
        (Some(14), _) => "v8a",
        (Some(15), _) => "v8r",
        (Some(11 | 12), _) => "v6m",
        (Some(13), _) => "v7em",
        (Some(16), _) => "v8m.base",
        (Some(17 | 21), _) => "v8m.main",
        (Some(10), true) => "v7m",
        (Some(10), false) => "v7",
        _ => "",
    };
    let set = if is_thumb(file) || is_mostly_thumb(file) { "thumb" } else { "arm" };
    let system = if is_hosted(file) { "unknown-linux-gnu" } else { "none-" };
    let floats = if attributes.get(&ABI_VFP_ARGS) == Some(&1) { "hf" } else { "" };
    format!("{set}{version}-{system}eabi{floats}")
}

/// The build attributes that are numbers, by tag. They only refine the guess of the target, so damage ends the list and
/// is no error.
fn arm_attributes(file: &File<'_>) -> FxHashMap<u64, u64> {
    let mut found = FxHashMap::default();
    let mut read = || {
        let data = file.section_by_name(".ARM.attributes")?.data().ok()?;
        let section =
            object::read::elf::AttributesSection::<elf::FileHeader32<_>>::new(file.endianness(), data)
                .ok()?;
        let standard = section.subsections().ok()?.flatten().find(|part| part.vendor() == b"aeabi")?;
        let mut attributes = standard.subsubsections().next().ok()??.attributes();
        while let Some(tag) = attributes.read_tag().ok()? {
            let is_text = matches!(tag, 4 | 5) || (tag > COMPATIBILITY && tag % 2 == 1);
            if !is_text {
                found.insert(tag, attributes.read_integer().ok()?);
            }
            if is_text || tag == COMPATIBILITY {
                attributes.read_string().ok()?;
            }
        }
        Some(())
    };
    read();
    found
}

fn riscv32_target(file: &File<'_>) -> &'static str {
    let FileFlags::Elf { e_flags, .. } = file.flags() else { return "riscv32-unknown-unknown" };
    let attributes = file.section_by_name(".riscv.attributes").and_then(|section| section.data().ok());
    let extensions = String::from_utf8_lossy(attributes.unwrap_or_default());
    match (e_flags.contains(elf::EF_RISCV_RVC), extensions.contains("_a2"), extensions.contains("_f2")) {
        _ if is_hosted(file) => "riscv32gc-unknown-linux-gnu",
        (true, true, true) => "riscv32imafc-unknown-none-elf",
        (true, true, false) => "riscv32imac-unknown-none-elf",
        (true, false, _) => "riscv32imc-unknown-none-elf",
        (false, ..) if extensions.contains("_m2") => "riscv32im-unknown-none-elf",
        (false, ..) => "riscv32i-unknown-none-elf",
    }
}

fn is_hosted(file: &File<'_>) -> bool {
    [".dynamic", ".note.ABI-tag"].iter().any(|name| file.section_by_name(name).is_some())
}

fn rustc_version(file: &File<'_>) -> Option<String> {
    let comment = file.section_by_name(".comment")?.data().ok()?;
    String::from_utf8_lossy(comment)
        .split('\0')
        .find_map(|entry| entry.strip_prefix("rustc version "))
        .map(str::to_owned)
}

/// Set in the value of a function's symbol if the function is Thumb code.
pub(super) const THUMB_BIT: u64 = 1;
