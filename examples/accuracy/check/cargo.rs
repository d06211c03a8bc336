//! Builds a crate, and collects what the compiler says of each frame.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use cargo_config2::Config;
use cargo_metadata::Message;
use cargo_metadata::diagnostic::DiagnosticLevel;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSymbol};
use wasmparser::{KnownCustom, Linking, Payload, SymbolFlags, SymbolInfo};

use super::{Result, compilers_name, pdb};

/// Stack bytes by symbol. Each codegen unit can have its own copy of a local symbol.
pub type Figures = HashMap<String, Vec<u64>>;

#[derive(Default)]
pub struct Built {
    /// Never empty.
    pub executables: Vec<PathBuf>,
    pub figures: Figures,
}

pub fn build_command(crate_folder: &Path) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command
        .current_dir(crate_folder)
        .args(["build", "--quiet", "--message-format=json"])
        .stderr(Stdio::inherit());
    command
}

fn config(crate_folder: &Path) -> Result<Config> {
    Ok(Config::load_with_cwd(std::path::absolute(crate_folder)?)?)
}

pub fn host(crate_folder: &Path) -> Result<String> {
    Ok(config(crate_folder)?.host_triple()?.to_owned())
}

/// Adds the remarks to the crate's own flags.
pub fn ask_for_remarks(command: &mut Command, crate_folder: &Path, target: &str) -> Result<()> {
    let mut flags = config(crate_folder)?.rustflags(target)?.unwrap_or_default();
    flags.push("-Cremark=prologepilog");
    if target.ends_with("-msvc") {
        flags.flags.extend(pdb::FLAGS.map(String::from));
    }
    // With `--target`, build scripts and macros do not get the flag, so their `main` adds no remark.
    command.args(["--target", target]).env("CARGO_ENCODED_RUSTFLAGS", flags.encode()?);
    Ok(())
}

pub fn build(command: &mut Command) -> Result<Built> {
    let output = command.output()?;
    let mut built = Built::default();
    for message in Message::parse_stream(output.stdout.as_slice()) {
        match message? {
            Message::CompilerArtifact(artifact) => {
                built.executables.extend(artifact.executable.map(PathBuf::from))
            }
            Message::CompilerMessage(said) if said.message.level == DiagnosticLevel::Error => {
                eprint!("{said}")
            }
            Message::CompilerMessage(said) => {
                if let Some((symbol, bytes)) = parse_remark(&said.message.message) {
                    built.figures.entry(symbol.to_owned()).or_default().push(bytes);
                }
            }
            _ => {}
        }
    }
    if !output.status.success() {
        return Err("the build failed".into());
    }
    if built.executables.is_empty() {
        return Err("the crate has no program to measure".into());
    }
    Ok(built)
}

/// The symbols that the toolchain's own libraries define, local ones included.
pub fn prebuilt_symbols(crate_folder: &Path, target: &str) -> Result<Vec<String>> {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    let folder = String::from_utf8(
        rustc.current_dir(crate_folder).args(["--print=target-libdir", "--target", target]).output()?.stdout,
    )?;
    let mut symbols = Vec::new();
    for entry in fs::read_dir(folder.trim_end())? {
        let path = entry?.path();
        if path.extension().is_none_or(|extension| extension != "rlib") {
            continue;
        }
        let data = fs::read(path)?;
        for member in ArchiveFile::parse(data.as_slice())?.members() {
            let member = member?.data(data.as_slice())?;
            if wasmparser::Parser::is_core_wasm(member) {
                symbols.extend(wasm_symbols(member)?);
            }
            let Ok(object) = object::File::parse(member) else { continue };
            for symbol in object.symbols().filter(ObjectSymbol::is_definition) {
                symbols.push(compilers_name(object.format(), symbol.name()?).to_owned());
            }
        }
    }
    Ok(symbols)
}

fn wasm_symbols(object: &[u8]) -> Result<Vec<String>> {
    let mut symbols = Vec::new();
    for payload in wasmparser::Parser::new(0).parse_all(object) {
        let Payload::CustomSection(section) = payload? else { continue };
        let KnownCustom::Linking(subsections) = section.as_known() else { continue };
        for subsection in subsections {
            let Linking::SymbolTable(table) = subsection? else { continue };
            for symbol in table {
                if let SymbolInfo::Func { flags, name: Some(name), .. } = symbol?
                    && !flags.contains(SymbolFlags::UNDEFINED)
                {
                    symbols.push(name.to_owned());
                }
            }
        }
    }
    Ok(symbols)
}

/// Reads `src/main.rs:3:0 prologepilog (analysis): 24 stack bytes in function 'main'`.
fn parse_remark(remark: &str) -> Option<(&str, u64)> {
    let (before, symbol) = remark.split_once(" stack bytes in function '")?;
    Some((symbol.strip_suffix('\'')?, before.rsplit(' ').next()?.parse().ok()?))
}
