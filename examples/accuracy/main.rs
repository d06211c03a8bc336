//! Holds the measured frames of any crate against the compiler's own figures.
//!
//! `cargo run --release --example accuracy -- CRATE_FOLDER`

mod check;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;

use self::check::{Check, PROFILES, Result, Row, cargo};

/// Builds a crate in dev, release and fat LTO, and compares its frames with `-Cremark=prologepilog`.
///
/// Exits 1 if a frame is below the compiler's figure, or above it for no reason, or if 0.1% of the
/// frames are unknown.
#[derive(Parser)]
struct Arguments {
    /// The folder of a crate that has a program
    crate_folder: PathBuf,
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

fn run(Arguments { crate_folder }: Arguments) -> Result<bool> {
    let check = Check { tool: &build_tool()?, crate_folder: &crate_folder };
    let rows = PROFILES.iter().map(|profile| check.run(profile)).collect::<Result<Vec<_>>>()?;

    println!("{}", Row::HEADER);
    for row in &rows {
        println!("{row}");
    }
    for row in &rows {
        for finding in row.below.iter().chain(&row.unexplained).chain(&row.unknown) {
            eprintln!("{}: {finding}", row.profile);
        }
    }
    Ok(rows.iter().all(Row::passes))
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
