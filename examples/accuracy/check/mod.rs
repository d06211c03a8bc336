//! Compares the output of `show` with the compiler's remarks. The test suite runs this too.

pub mod cargo;
pub mod pdb;
mod row;
mod scan;

use std::path::Path;
use std::process::{Command, Stdio};

use object::BinaryFormat;
use serde::Deserialize;
use tempfile::TempDir;

use self::cargo::Figures;
pub use self::row::Row;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub struct Profile {
    pub name: &'static str,
    cargo_profile: &'static str,
    setting: Option<&'static str>,
}

/// Only this compiles std's code too, and so gives figures for it.
const FAT_LTO: &str = "lto='fat'";

pub const PROFILES: [Profile; 4] = [
    Profile { name: "dev", cargo_profile: "dev", setting: None },
    Profile { name: "release", cargo_profile: "release", setting: None },
    Profile { name: "fat-lto", cargo_profile: "release", setting: Some(FAT_LTO) },
    Profile { name: "z", cargo_profile: "release", setting: Some("opt-level='z'") },
];

pub struct Check<'a> {
    pub tool: &'a Path,
    pub crate_folder: &'a Path,
    pub target: &'a str,
}

#[derive(Deserialize)]
struct Shown {
    functions: Vec<Function>,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    symbols: Vec<String>,
    bytes: Option<u64>,
    certainty: String,
}

impl Check<'_> {
    pub fn run(&self, profile: &Profile) -> Result<Row> {
        // Only an empty folder gives all remarks: cargo does not repeat those of a fresh dependency.
        let target_dir = TempDir::new()?;
        let mut built = self.build(profile, target_dir.path())?;
        if profile.setting != Some(FAT_LTO) {
            // Prebuilt std has copies of inline functions under the same symbols, with other frames.
            for symbol in cargo::prebuilt_symbols(self.crate_folder, self.target)? {
                built.figures.remove(&symbol);
            }
        }
        let mut row = Row { target: self.target.to_owned(), profile: profile.name, ..Row::default() };
        for executable in &built.executables {
            compare(self.tool, executable, &built.figures, &mut row)?;
        }
        Ok(row)
    }

    fn build(&self, profile: &Profile, target_dir: &Path) -> Result<cargo::Built> {
        let mut command = cargo::build_command(self.crate_folder);
        command.args(["--profile", profile.cargo_profile, "--target-dir"]).arg(target_dir);
        for setting in std::iter::once("strip=false").chain(profile.setting) {
            command.arg(format!("--config=profile.{}.{setting}", profile.cargo_profile));
        }
        cargo::ask_for_remarks(&mut command, self.crate_folder, self.target)?;
        cargo::build(&mut command)
    }
}

/// Counts each function of a linked file in `row`.
pub fn compare(tool: &Path, executable: &Path, figures: &Figures, row: &mut Row) -> Result<()> {
    let uncounted = scan::uncounted_by_symbol(executable)?;
    let functions = show(tool, executable)?;
    if executable.with_extension("pdb").exists() {
        row.unexplained.extend(pdb::differences(tool, executable, &functions)?);
    }
    for function in functions {
        let figures: Vec<u64> =
            function.symbols.iter().filter_map(|symbol| figures.get(symbol)).flatten().copied().collect();
        let uncounted = function.symbols.iter().find_map(|symbol| uncounted.get(symbol));
        row.add(&function, &figures, uncounted.copied().unwrap_or_default());
    }
    Ok(())
}

fn show(tool: &Path, executable: &Path) -> Result<Vec<Function>> {
    let output = Command::new(tool)
        .arg("show")
        .arg(executable)
        .args(["--format", "json"])
        .stderr(Stdio::inherit())
        .output()?;
    if !output.status.success() {
        return Err(format!("{} could not be measured", executable.display()).into());
    }
    Ok(serde_json::from_slice::<Shown>(&output.stdout)?.functions)
}

/// Mach-O puts an underscore before the name that the compiler reports.
fn compilers_name(format: BinaryFormat, symbol: &str) -> &str {
    symbol.strip_prefix('_').filter(|_| format == BinaryFormat::MachO).unwrap_or(symbol)
}
