//! The command line.

use std::num::NonZeroU8;
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, ColorChoice, Parser, Subcommand};

use super::action::Step;
use super::depth::{Depth, DepthFlags};
use super::examples;
use super::output::{Destination, Format};
use crate::batch::folded::Profile;
use crate::build::Selection;
use crate::error::Failure;
use crate::files;
use crate::gate::limit::{CostGrowth, Count, Limit, Size};
use crate::gate::rule::Rule;
use crate::gate::settings::Settings;
use crate::project::input::DEFAULT_SLOT_BYTES;
use crate::report::markdown::LEAST_LIMIT;
use crate::units::{Bytes, Percent};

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
    Show(Show),
    /// Write a batch, to use as a baseline
    #[command(after_help = examples::SAVE)]
    Save(Save),
    /// Show what is in a function's frame, what changed since the baseline, and why
    #[command(after_help = examples::EXPLAIN)]
    Explain(Explain),
    /// Find the most stack that the program can use, and the path that uses it
    #[command(after_help = examples::DEPTH)]
    Depth(Depth),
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

#[derive(Args)]
pub(super) struct Gate {
    #[command(flatten)]
    pub selection: Selection,
    /// Compare with this batch or binary
    #[arg(long, value_name = "FILE", help_heading = "Baseline", conflicts_with = "baseline_rev")]
    pub baseline: Option<PathBuf>,
    /// Compare with this commit [default: the merge base with the default branch]
    #[arg(long, value_name = "REV", help_heading = "Baseline")]
    pub baseline_rev: Option<String>,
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
    /// Its name, the end of its name, or a pattern with `*`
    pub function: String,
    /// Explain every function that matches
    #[arg(long)]
    pub every: bool,
    #[command(flatten)]
    pub selection: Selection,
    /// Compare with this batch or binary, which has sizes but no layouts
    #[arg(long, value_name = "FILE", help_heading = "Baseline", conflicts_with = "baseline_rev")]
    pub baseline: Option<PathBuf>,
    /// Compare with this commit [default: the merge base with the default branch]
    #[arg(long, value_name = "REV", help_heading = "Baseline")]
    pub baseline_rev: Option<String>,
    /// Explain the frame as it is now, and build no baseline
    #[arg(long, help_heading = "Baseline", conflicts_with_all = ["baseline", "baseline_rev"])]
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

#[derive(Args)]
#[command(next_help_heading = "Gate (each threshold also takes `off`)")]
pub(super) struct Judging {
    /// Exit with status 1 if the stack got worse
    #[arg(long)]
    pub fail_on_regression: bool,
    /// The most that the average frame may grow [default: 5%]
    #[arg(long, value_name = "PERCENT")]
    max_avg_growth: Option<Limit<Percent>>,
    /// The most functions that may worsen, as a count or a percentage [default: off]
    #[arg(long, value_name = "COUNT")]
    max_worsened: Option<Limit<Count>>,
    /// A change of at most this size is neither worsened nor improved [default: 0]
    #[arg(long, value_name = "SIZE")]
    tolerance: Option<Limit<Size>>,
    /// The most that one frame may grow [default: 2KiB]
    #[arg(long, value_name = "SIZE")]
    max_growth: Option<Limit<Size>>,
    /// The largest frame of an added function; twice this outside the workspace [default: 4KiB]
    #[arg(long, value_name = "SIZE")]
    max_new_frame: Option<Limit<Size>>,
    /// The largest frame of any function [default: off]
    #[arg(long, value_name = "SIZE")]
    max_frame: Option<Limit<Size>>,
    /// The most that the depth of any root may grow [default: off]
    #[arg(long, value_name = "SIZE")]
    max_depth_growth: Option<Limit<Size>>,
    /// The most that one level of a recursion may grow [default: off]
    #[arg(long, value_name = "SIZE")]
    max_recursion_growth: Option<Limit<Size>>,
    /// The most that one function's spill cost may grow, as a number or a percentage [default: off]
    #[arg(long, value_name = "COST")]
    max_spill_cost_growth: Option<Limit<CostGrowth>>,
    /// Add averages that are weighted by this profile, given as folded stacks
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
    /// Fail if this expression is true, such as `new.bytes > 2 * base.bytes`. Can be repeated
    #[arg(long, value_name = "EXPR", allow_hyphen_values = true)]
    rule: Vec<String>,
    /// The word size of an input that states none [default: 8]
    #[arg(long, value_name = "BYTES")]
    slot_bytes: Option<NonZeroU8>,
    /// Read the settings from this file, and not from Cargo.toml
    #[arg(long, value_name = "FILE")]
    pub config_file: Option<PathBuf>,
    #[command(flatten)]
    depth: DepthFlags,
}

#[derive(Args, Default)]
#[command(next_help_heading = "Output")]
pub(super) struct Output {
    #[arg(long = "format", value_name = "NAME[=FILE]", help = format!("Write a report, in one of these that the command has: {}. Can be repeated", Format::names()))]
    pub formats: Vec<Destination>,
    /// Write to this file, and not to standard output
    #[arg(short = 'o', long = "output", value_name = "FILE")]
    pub file: Option<PathBuf>,
    /// When to use colour
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    pub color: ColorChoice,
    /// List this many functions
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,
    /// Cut a Markdown report to this size [default: 60000]
    #[arg(long, value_name = "SIZE", value_parser = markdown_limit)]
    pub markdown_limit: Option<Bytes>,
    /// Show no progress
    #[arg(short, long)]
    pub quiet: bool,
}

fn one_word(text: &str) -> Result<String, &'static str> {
    if text.split_whitespace().eq([text]) { Ok(text.to_owned()) } else { Err("a label is one word") }
}

fn markdown_limit(text: &str) -> Result<Bytes, String> {
    let limit = text.parse::<Bytes>().map_err(|error| error.to_string())?;
    if limit < LEAST_LIMIT {
        Err(format!("the verdict alone can take {LEAST_LIMIT} bytes"))
    } else {
        Ok(limit)
    }
}

impl Judging {
    pub fn settings(&self) -> Result<Settings, Failure> {
        let Self { max_avg_growth, max_worsened, tolerance, max_growth, max_new_frame, max_frame, .. } =
            *self;
        let profile = |file: &PathBuf| {
            Profile::parse(&files::read_text(file)?).map_err(|error| Failure::input(file, error))
        };
        Ok(Settings {
            max_spill_cost_growth: self.max_spill_cost_growth,
            weights: self.weights.as_ref().map(profile).transpose()?.map(Arc::new),
            max_avg_growth,
            max_worsened,
            tolerance,
            max_growth,
            max_new_frame,
            max_frame,
            slot_bytes: self.slot_bytes,
            rule: self.rule.iter().map(|expr| Rule::from_flag(expr)).collect(),
            max_depth_growth: self.max_depth_growth,
            max_recursion_growth: self.max_recursion_growth,
            ..self.depth.settings()
        })
    }
}
