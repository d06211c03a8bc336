//! Holds the measured frames of any crate against the compiler's own figures.
//!
//! `cargo run --release --example accuracy -- CRATE_FOLDER [--target TRIPLE]...`

mod check;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;

use self::check::{Check, PROFILES, Result, Row, cargo};

/// Builds a crate in several profiles, and compares its frames with `-Cremark=prologepilog`.
///
/// Exits 1 if a frame is below the compiler's figure, or above it for no reason, or if 0.1% of the
/// frames are unknown.
#[derive(Parser)]
struct Arguments {
    /// The folder of a crate that has a program
    crate_folder: PathBuf,
    /// Build for these targets [default: the host]
    #[arg(long = "target", value_name = "TRIPLE", num_args = 1..)]
    targets: Vec<String>,
    /// Check only these profiles
    #[arg(long = "profile", value_name = "NAME", num_args = 1.., value_parser = PROFILES.map(|profile| profile.name))]
    profiles: Vec<String>,
    /// Check this build of cargo-frame-diff [default: build it]
    #[arg(long, value_name = "FILE")]
    tool: Option<PathBuf>,
}

fn main() -> ExitCode {
    match run(Arguments::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::from(1),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

fn run(Arguments { crate_folder, mut targets, profiles, tool }: Arguments) -> Result<bool> {
    let tool = tool.map_or_else(build_tool, Ok)?;
    if targets.is_empty() {
        targets.push(cargo::host(&crate_folder)?);
    }
    let is_chosen = |name| profiles.is_empty() || profiles.iter().any(|chosen| chosen == name);

    println!("{}", Row::HEADER);
    let mut passes = true;
    for target in &targets {
        let check = Check { tool: &tool, crate_folder: &crate_folder, target };
        for profile in PROFILES.iter().filter(|profile| is_chosen(profile.name)) {
            let row = check.run(profile)?;
            println!("{row}");
            for finding in row.below.iter().chain(&row.unexplained).chain(&row.unknown) {
                eprintln!("{target}, {}: {finding}", row.profile);
            }
            passes &= row.passes();
        }
    }
    Ok(passes)
}

/// Cargo builds no program along with an example, so one that is lying there may be stale.
fn build_tool() -> Result<PathBuf> {
    let mut command = cargo::build_command(Path::new(env!("CARGO_MANIFEST_DIR")));
    command.args([
        "--bin",
        "cargo-frame-diff",
        "--profile",
        if cfg!(debug_assertions) { "dev" } else { "release" },
    ]);
    Ok(cargo::build(&mut command)?.executables.remove(0))
}
