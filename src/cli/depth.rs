//! The `depth` command, and the flags that it shares with the gate.

use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use clap::Args;

use super::arguments::Output;
use super::output::Format;
use crate::batch::Pattern;
use crate::build::Selection;
use crate::error::Failure;
use crate::gate::depth::settings::{DepthSettings, StackSize};
use crate::gate::judge_depth;
use crate::gate::limit::{Limit, Size};
use crate::gate::outcome::Verdict;
use crate::gate::settings::Settings;
use crate::measure::Wanted;
use crate::project::{Project, input, read_config_file};
use crate::report::depth::{dot, folded, terminal};
use crate::report::html;

#[derive(Args)]
pub(super) struct Depth {
    /// A binary, an object file, an archive or a saved batch [default: build this project]
    input: Option<PathBuf>,
    /// Exit with status 1 if a root is over --max-depth or --stack-size
    #[arg(long)]
    pub fail_on_regression: bool,
    /// Read the settings from this file, and not from Cargo.toml
    #[arg(long, value_name = "FILE")]
    config_file: Option<PathBuf>,
    #[command(flatten)]
    flags: DepthFlags,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    pub output: Output,
}

#[derive(Args)]
#[command(next_help_heading = "Depth")]
pub(super) struct DepthFlags {
    /// Start from the functions that match this, and not from the binary's own roots. Can be repeated
    #[arg(long, value_name = "NAME")]
    root: Vec<String>,
    /// The most stack that any root may use [default: off]
    #[arg(long, value_name = "SIZE")]
    max_depth: Option<Limit<Size>>,
    /// The stack that there is: a size, windows, thread, tokio, wasm, linux or macos [default: the binary's]
    #[arg(long, value_name = "SIZE")]
    stack_size: Option<Limit<StackSize>>,
    /// Judge the depth without the paths that only a panic takes
    #[arg(long)]
    without_panics: bool,
    /// Let a limit pass only a bound, and no "at least"
    #[arg(long)]
    require_bound: bool,
}

impl DepthFlags {
    pub fn settings(&self) -> Settings {
        let depth = DepthSettings {
            roots: self.root.iter().cloned().map(Pattern::from).collect(),
            panics: self.without_panics.then_some(false),
            require_bound: self.require_bound.then_some(true),
            ..DepthSettings::default()
        };
        Settings { max_depth: self.max_depth, stack_size: self.stack_size, depth, ..Settings::default() }
    }
}

pub(super) fn depth(
    Depth { input, config_file, flags, selection, output, .. }: &Depth,
) -> Result<Verdict, Failure> {
    let destinations = output.destinations(Format::Terminal)?;
    output.check_formats(&[Format::Terminal, Format::Json, Format::Html, Format::Dot, Format::Folded])?;
    let from_file = config_file.as_deref().map(read_config_file).transpose()?;
    let (configured, batch) = if let Some(file) = input {
        (from_file.unwrap_or_default(), input::read(file, Wanted::Calls, input::DEFAULT_SLOT_BYTES)?)
    } else {
        let mut project = Project::open(Path::new("."), selection.clone(), output)?;
        (from_file.map_or_else(|| project.settings(), Ok)?, project.measure()?)
    };
    // The process is about to end, and freeing each name by itself takes time.
    let outcome = judge_depth(&ManuallyDrop::new(batch), &flags.settings().over(configured))?;
    for destination in &destinations {
        let report = match destination.format {
            Format::Json => serde_json::to_string_pretty(&outcome)? + "\n",
            Format::Html => html::depth(&outcome, output.top),
            Format::Dot => dot::report(&outcome.depths),
            Format::Folded => folded::report(&outcome.depths),
            _ => terminal::report(&outcome, output.top),
        };
        output.write(destination, &report)?;
    }
    Ok(outcome.verdict)
}
