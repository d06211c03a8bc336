//! Compares the output of `show` with the compiler's remarks. The test suite runs this too.

pub mod cargo;
mod x86_64;

use std::collections::HashMap;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{fmt, fs};

use object::{Architecture, Object, ObjectSection, ObjectSymbol};
use serde::Deserialize;
use tempfile::TempDir;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

pub struct Profile {
    name: &'static str,
    cargo_profile: &'static str,
    is_fat_lto: bool,
}

/// Only fat LTO compiles std's code too, and so gives figures for it.
pub const PROFILES: [Profile; 3] = [
    Profile { name: "dev", cargo_profile: "dev", is_fat_lto: false },
    Profile { name: "release", cargo_profile: "release", is_fat_lto: false },
    Profile { name: "fat-lto", cargo_profile: "release", is_fat_lto: true },
];

pub struct Check<'a> {
    pub tool: &'a Path,
    pub crate_folder: &'a Path,
}

/// The result for one profile. The lists describe one function each.
#[derive(Debug, Default)]
pub struct Row {
    pub profile: &'static str,
    pub functions: usize,
    pub equal: usize,
    pub pushes: usize,
    pub realigns: usize,
    pub unexplained: Vec<String>,
    pub below: Vec<String>,
    pub unknown: Vec<String>,
}

/// The most bytes that a function can use beyond the compiler's figure.
#[derive(Default)]
struct Uncounted {
    pushed: u64,
    padding: u64,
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
        if !profile.is_fat_lto {
            // Prebuilt std has copies of inline functions under the same symbols, with other frames.
            for symbol in cargo::prebuilt_symbols(self.crate_folder)? {
                built.figures.remove(&symbol);
            }
        }
        let mut row = Row { profile: profile.name, ..Row::default() };
        for executable in &built.executables {
            let uncounted = uncounted_by_symbol(executable)?;
            for function in self.show(executable)? {
                let figures: Vec<u64> = function
                    .symbols
                    .iter()
                    .filter_map(|symbol| built.figures.get(symbol))
                    .flatten()
                    .copied()
                    .collect();
                let uncounted = function.symbols.iter().find_map(|symbol| uncounted.get(symbol));
                row.add(&function, &figures, uncounted.unwrap_or(&Uncounted::default()));
            }
        }
        Ok(row)
    }

    fn build(&self, profile: &Profile, target_dir: &Path) -> Result<cargo::Built> {
        let mut command = cargo::build_command(self.crate_folder);
        command.args(["--profile", profile.cargo_profile, "--target-dir"]).arg(target_dir);
        for setting in std::iter::once("strip=false").chain(profile.is_fat_lto.then_some("lto='fat'")) {
            command.arg(format!("--config=profile.{}.{setting}", profile.cargo_profile));
        }
        cargo::ask_for_remarks(&mut command, self.crate_folder)?;
        cargo::build(&mut command)
    }

    fn show(&self, executable: &Path) -> Result<Vec<Function>> {
        let output = Command::new(self.tool)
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
}

fn uncounted_by_symbol(executable: &Path) -> Result<HashMap<String, Uncounted>> {
    let data = fs::read(executable)?;
    let file = object::File::parse(data.as_slice())?;
    let scan = match file.architecture() {
        Architecture::X86_64 => x86_64::uncounted,
        other => return Err(format!("there is no scan for {other:?}").into()),
    };
    let mut by_symbol = HashMap::<_, Uncounted>::new();
    for symbol in file.symbols().filter(|symbol| symbol.kind() == object::SymbolKind::Text) {
        let Some(section) = symbol.section_index() else { continue };
        let found = scan(
            file.section_by_index(section)?.data_range(symbol.address(), symbol.size())?.unwrap_or_default(),
        );
        let most = by_symbol.entry(symbol.name()?.to_owned()).or_default();
        *most = Uncounted { pushed: most.pushed.max(found.pushed), padding: most.padding.max(found.padding) };
    }
    Ok(by_symbol)
}

impl Row {
    pub const HEADER: &str = "\
| profile | functions | compared |  equal | above: pushes | above: realigns | unexplained | below | unknown |
|---------|----------:|---------:|-------:|--------------:|----------------:|------------:|------:|--------:|";

    fn add(&mut self, function: &Function, figures: &[u64], uncounted: &Uncounted) {
        self.functions += 1;
        let Some(bytes) = function.bytes else {
            return self.unknown.push(format!("{} is unknown", function.name));
        };
        if figures.is_empty() {
            return;
        }
        let finding = || {
            format!(
                "{} has {bytes} bytes ({}), and the compiler says {figures:?}",
                function.name, function.certainty
            )
        };
        match figures.iter().filter_map(|&figure| bytes.checked_sub(figure)).min() {
            None => self.below.push(finding()),
            // Rust has no frames that grow at run time.
            Some(_) if function.certainty != "exact" => self.unexplained.push(finding()),
            Some(0) => self.equal += 1,
            Some(excess) if excess <= uncounted.pushed => self.pushes += 1,
            Some(excess) if excess - uncounted.pushed <= uncounted.padding => self.realigns += 1,
            Some(_) => self.unexplained.push(finding()),
        }
    }

    fn compared(&self) -> usize {
        self.equal + self.pushes + self.realigns + self.unexplained.len() + self.below.len()
    }

    pub fn passes(&self) -> bool {
        self.compared() > 0
            && self.below.is_empty()
            && self.unexplained.is_empty()
            && self.unknown.len() * 1000 < self.functions
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { profile, functions, equal, pushes, realigns, .. } = self;
        let [compared, unexplained, below, unknown] =
            [self.compared(), self.unexplained.len(), self.below.len(), self.unknown.len()];
        write!(
            f,
            "| {profile:7} | {functions:9} | {compared:8} | {equal:6} | {pushes:13} | {realigns:15} | {unexplained:11} | {below:5} | {unknown:7} |"
        )
    }
}
