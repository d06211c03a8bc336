//! Times whole processes beside their peers. docs/performance.md has the method and the results.

mod generated;
mod rows;
mod timing;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

use self::rows::{Bench, Row};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Parser)]
#[command(bin_name = "cargo bench --bench speed --")]
struct Arguments {
    /// The rows to run [default: all]
    rows: Vec<Row>,
    /// A git repository of ripgrep. It is cloned, and left as it is
    #[arg(long, value_name = "FOLDER")]
    ripgrep: Option<PathBuf>,
    /// The path of llvm-readobj, which rustup's llvm-tools component has
    #[arg(long, value_name = "FILE", default_value = "llvm-readobj")]
    readobj: PathBuf,
    /// The build of cargo-frame-diff to time
    #[arg(long, value_name = "FILE", default_value = env!("CARGO_BIN_EXE_cargo-frame-diff"))]
    tool: PathBuf,
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() -> Result<()> {
    // Cargo adds `--bench`. Without it, this is `cargo test --all-targets`, which times nothing.
    if !std::env::args_os().any(|word| word == "--bench") {
        return Ok(());
    }
    let Arguments { rows, ripgrep, readobj, tool, .. } = Arguments::parse();
    let scratch = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("speed");
    std::fs::create_dir_all(&scratch)?;
    let bench = Bench { tool, readobj, ripgrep, scratch };

    let mut failures = 0;
    for row in if rows.is_empty() { Row::value_variants() } else { &rows } {
        timing::heading(row.to_possible_value().ok_or("a row has no name")?.get_name());
        if let Err(error) = bench.run(*row) {
            println!("  not measured: {error}");
            failures += 1;
        }
    }
    if failures == 0 { Ok(()) } else { Err(format!("{failures} rows were not measured").into()) }
}
