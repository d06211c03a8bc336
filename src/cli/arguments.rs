//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};

use super::bisect::Bisect;
use super::examples;
use super::history::History;
use super::init::Init;
use super::output::Output;
use super::settings::{BaselineFlags, DepthFlags, Judging};
use super::trace::Trace;
use crate::build::Selection;
use crate::project::input::DEFAULT_SLOT_BYTES;

/// Measures every function's stack frame, compares with a baseline, and judges the change
#[derive(Parser)]
#[command(name = "cargo-frame-diff", bin_name = "cargo frame-diff", version, args_conflicts_with_subcommands = true, after_help = examples::GATE)]
pub(super) struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub gate: Gate,
}

#[derive(Subcommand)]
pub(super) enum Command {
    /// Compare two binaries, object files, archives or batches; needs no cargo project
    #[command(after_help = examples::COMPARE)]
    Compare(Compare),
    /// List the largest frames of this project or of a file
    #[command(after_help = examples::SHOW)]
    Show(List),
    /// Write a batch, to use as a baseline
    #[command(after_help = examples::SAVE)]
    Save(Save),
    /// Show what is in a function's frame, what changed since the baseline, and why
    #[command(after_help = examples::EXPLAIN)]
    Explain(Explain),
    /// Find the most stack that the program can use, and the path that uses it
    #[command(after_help = examples::DEPTH)]
    Depth(Depth),
    /// List who calls what, and how that is known
    #[command(after_help = examples::CALLS)]
    Calls(Calls),
    /// Say where the stack of a crash went, from its backtrace
    #[command(after_help = examples::TRACE)]
    Trace(Trace),
    /// Find the first commit that fails the gate against a good one
    #[command(after_help = examples::BISECT)]
    Bisect(Bisect),
    /// Give the depth of each stack, or some frames, commit by commit
    #[command(after_help = examples::HISTORY)]
    History(History),
    /// Show this project's stacks, and write the settings and the workflow that suit it
    #[command(after_help = examples::INIT)]
    Init(Init),
    /// Merge earlier JSON results into one report and one verdict
    #[command(after_help = examples::REPORT)]
    Report(Report),
    /// Remove the cached baselines and the builds in target/frame-diff
    #[command(after_help = examples::CLEAN)]
    Clean(Clean),
    /// Print a script that completes this command in a shell
    #[command(after_help = examples::COMPLETIONS)]
    Completions {
        /// The shell that will run it
        #[arg(ignore_case = true)]
        shell: clap_complete::Shell,
    },
    /// Run a step of the GitHub Action
    #[command(hide = true)]
    Action { step: Step },
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Step {
    /// Find and fetch the baseline, and name its cache
    Prepare,
    /// Judge, and write the reports and outputs. The exit status is one of those
    Gate,
    /// Post the report on the pull request
    Comment,
}

#[derive(Args)]
pub(super) struct Gate {
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub baseline: BaselineFlags,
    /// Add the cause to each violation, from builds with debug info
    #[arg(long, help_heading = "Causes and spills")]
    pub explain: bool,
    /// Record each function's spills, for rules and for max-spill-cost-growth
    #[arg(long, help_heading = "Causes and spills")]
    pub spills: bool,
    #[command(flatten)]
    pub judging: Judging,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub(super) struct Explain {
    /// Its name, the end of its name, a pattern with `*`, a symbol or an address
    pub function: String,
    /// A binary with debug info [default: build this project]
    #[arg(conflicts_with_all = ["baseline", "baseline_rev", "baseline_version"])]
    pub input: Option<PathBuf>,
    /// Explain every function that matches
    #[arg(long)]
    pub every: bool,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub baseline: BaselineFlags,
    /// Explain the frame as it is now, and build no baseline
    #[arg(long, help_heading = "Baseline", conflicts_with_all = ["baseline", "baseline_rev", "baseline_version"])]
    pub no_baseline: bool,
    /// Read the baseline's setting from this file, and not from Cargo.toml
    #[arg(long, value_name = "FILE", help_heading = "Baseline")]
    pub config_file: Option<PathBuf>,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub(super) struct Compare {
    /// The baseline: a file, a folder, or `-` for standard input
    pub base: PathBuf,
    /// What to judge against it; leave it out if BASE holds two five-column batches
    pub new: Option<PathBuf>,
    #[command(flatten)]
    pub judging: Judging,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub(super) struct Depth {
    /// A binary, an object file, an archive or a saved batch [default: build this project]
    pub input: Option<PathBuf>,
    /// Exit with status 1 if a root is over --max-depth or --stack-size
    #[arg(long)]
    pub fail_on_regression: bool,
    /// Read the settings from this file, and not from Cargo.toml
    #[arg(long, value_name = "FILE")]
    pub config_file: Option<PathBuf>,
    #[command(flatten)]
    pub flags: DepthFlags,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub(super) struct Calls {
    /// A binary, an object file, an archive or a saved batch [default: build this project]
    pub input: Option<PathBuf>,
    /// List only the calls of the functions that match this. Can be repeated
    #[arg(long, value_name = "NAME")]
    pub function: Vec<String>,
    /// Read the settings from this file, and not from Cargo.toml
    #[arg(long, value_name = "FILE")]
    pub config_file: Option<PathBuf>,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub(super) struct Report {
    /// Files that `--format json` wrote
    #[arg(required = true, value_name = "RESULT.json")]
    pub results: Vec<PathBuf>,
    /// Exit with status 1 if the stack got worse in any of them
    #[arg(long)]
    pub fail_on_regression: bool,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
pub(super) struct Clean {
    /// Path to Cargo.toml
    #[arg(long, value_name = "PATH")]
    pub manifest_path: Option<PathBuf>,
    /// The target folder that was given to the other commands
    #[arg(long, value_name = "FOLDER")]
    pub target_dir: Option<PathBuf>,
    /// Show no progress
    #[arg(short, long)]
    pub quiet: bool,
    /// Log each command that is run, with its time
    #[arg(short, long)]
    pub verbose: bool,
}

#[derive(Args)]
pub(super) struct Save {
    /// The first column of `--format classic`
    #[arg(long, value_name = "WORD", default_value = "01", value_parser = one_word)]
    pub label: String,
    #[command(flatten)]
    pub what: Show,
}

#[derive(Args)]
pub(super) struct List {
    /// List only the functions that match this. Can be repeated
    #[arg(long, value_name = "NAME")]
    pub function: Vec<String>,
    /// List only the workspace's functions, and none of std or of a dependency
    #[arg(long)]
    pub own_code: bool,
    #[command(flatten)]
    pub what: Show,
}

#[derive(Args)]
pub(super) struct Show {
    /// A binary, an object file, an archive or a batch [default: build this project]
    pub input: Option<PathBuf>,
    /// The word size of an input that states none
    #[arg(long, value_name = "BYTES", default_value_t = DEFAULT_SLOT_BYTES, value_parser = clap::value_parser!(u8).range(1..))]
    pub slot_bytes: u8,
    /// Record each function's spills too
    #[arg(long, conflicts_with = "input")]
    pub spills: bool,
    #[command(flatten)]
    pub selection: Selection,
    #[command(flatten)]
    pub output: Output,
}

fn one_word(text: &str) -> Result<String, &'static str> {
    if text.split_whitespace().eq([text]) { Ok(text.to_owned()) } else { Err("a label is one word") }
}
