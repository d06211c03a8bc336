//! The `trace` command.

use std::path::{Path, PathBuf};

use clap::Args;

use super::explain::explain_file;
use super::format::Format;
use super::output::Output;
use super::process::{open_first_build, with_short_paths};
use crate::build::Selection;
use crate::diff::{Entry, Sides};
use crate::error::Failure;
use crate::explain::Explanation;
use crate::files::{self, OnFile};
use crate::gate::outcome::FORMAT;
use crate::gate::settings::Settings;
use crate::gate::thresholds::limit::Limit;
use crate::gate::thresholds::table::STACK_SIZE;
use crate::measure::Detail;
use crate::model::Batch;
use crate::model::backtrace::{self, Backtrace};
use crate::progress::Progress;
use crate::project::{Build, input, read_config_file};
use crate::report::explanation::{self, Explained};
use crate::report::trace::{self as report, TraceReport};
use crate::units::Bytes;

/// Enough for a stack of 8 MiB that is full of the smallest frames, with a long line for each.
const LARGEST_BACKTRACE: Bytes = Bytes::mebibytes(256);
const MOST_EXPLAINED: usize = 3;
/// A function is not worth explaining if the largest one takes more than this many times as much of the stack.
const NOTABLE_PART: u64 = 20;

#[derive(Args)]
pub(super) struct Trace {
    /// A file with a backtrace from gdb, lldb, WinDbg, Rust, probe-rs or espflash, or `-` for standard input
    backtrace: PathBuf,
    /// The binary that crashed [default: build this project]
    input: Option<PathBuf>,
    /// Name the variables in the largest frames
    #[arg(long)]
    explain: bool,
    /// The size of the thread's stack [default: the binary's, or else the platform's]
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| STACK_SIZE.unit.parse(text))]
    stack_size: Option<Limit>,
    /// Read the settings from this file, and not from Cargo.toml
    #[arg(long, value_name = "FILE")]
    config_file: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    pub output: Output,
}

pub(super) fn trace(arguments: &Trace) -> Result<(), Failure> {
    let Trace { input, config_file, selection, output, .. } = arguments;
    output.destinations(FORMATS)?;
    let text = read(&arguments.backtrace)?;
    let backtraces = backtrace::find(&text);
    if backtraces.is_empty() {
        return Err(Failure::Usage(format!(
            "there is no backtrace in {}. An overflow prints none by itself; get one with `gdb -batch -ex run -ex bt PROGRAM`",
            arguments.backtrace.display()
        )));
    }
    if let Some(file) = input {
        let settings = read_config_file(config_file.as_deref())?;
        let batch = with_short_paths(input::read(file, Detail::LinesAndCalls, input::DEFAULT_SLOT_BYTES)?);
        return write(arguments, &backtraces, &batch, &settings, |chosen, _| {
            explain_file(file, &batch, chosen)
        });
    }
    let mut selection = selection.clone();
    let ran_dev_build = ["target/debug/", "target\\debug\\"].iter().any(|folder| text.contains(folder));
    if ran_dev_build && selection.profile.is_none() && !selection.release {
        output.note("the text names a program in target/debug, so the dev profile is measured");
        selection.profile = Some("dev".to_owned());
    }
    let Build { mut project, settings } = open_first_build(&selection, config_file.as_deref(), output)?;
    let batch = project.measure()?;
    write(arguments, &backtraces, &batch, &settings, |chosen, all| project.explain(None, &batch, chosen, all))
}

const FORMATS: &[Format] = &[Format::Terminal, Format::Json];

fn read(file: &Path) -> Result<String, Failure> {
    if file != Path::new("-") {
        return Ok(files::read_text_within(file, LARGEST_BACKTRACE)?);
    }
    let bytes = files::read_within(std::io::stdin(), LARGEST_BACKTRACE);
    Ok(files::decode(&bytes.on_file("read", Path::new("standard input"))?).into_owned())
}

fn write(
    arguments: &Trace,
    backtraces: &[Backtrace],
    batch: &Batch,
    settings: &Settings,
    explain: impl for<'a> FnOnce(&[&'a Entry<'a>], &'a [Entry<'a>]) -> Result<Vec<Explanation>, Failure>,
) -> Result<(), Failure> {
    let output = &arguments.output;
    let limit = arguments.stack_size.unwrap_or(settings.thresholds.get(&STACK_SIZE).limit);
    let stack_size = if let Limit::Size(bytes) = limit { Some(bytes) } else { None };
    let traced = crate::trace::trace(backtraces, batch, &settings.depth.assumptions(), stack_size);
    let mut traced = traced.ok_or_else(|| {
        let problem = "no frame of the backtrace is in this build";
        Failure::Usage(format!(
            "{problem}; pass the binary that crashed, with its symbols, or the flags that built it"
        ))
    })?;
    let mut explanations = Vec::new();
    if arguments.explain || settings.explain == Some(true) {
        let least = traced.frames.first().map_or(0, |largest| largest.bytes.0 / NOTABLE_PART);
        let largest = traced.frames.iter().take(MOST_EXPLAINED).filter(|it| it.bytes.0 >= least);
        let entries = Vec::from_iter(largest.map(|it| Entry::new(it.subject.0, Sides::Added(it.subject.1))));
        match explain(&Vec::from_iter(&entries), &entries) {
            Ok(found) => explanations = found,
            Err(failure) => traced.warnings.push(format!("the frames cannot be explained: {failure}")),
        }
    }
    let (target, profile) = (&*batch.target, batch.profile.as_deref());
    let explained = Explained { format: FORMAT, baseline: None, target, profile, explanations };
    let whole = TraceReport {
        format: FORMAT,
        target,
        profile,
        traced: &traced,
        explanations: &explained.explanations,
    };
    output.destinations(FORMATS)?.iter().try_for_each(|destination| {
        let text = match destination.format {
            Format::Json => serde_json::to_string_pretty(&whole)? + "\n",
            _ if whole.explanations.is_empty() => report::terminal(&whole, output.screen(destination)),
            _ => {
                report::terminal(&whole, output.screen(destination))
                    + "\n"
                    + &explanation::terminal(&explained, output.screen(destination))
            }
        };
        output.write(destination, &text)
    })
}
