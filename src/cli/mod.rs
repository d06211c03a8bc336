//! The `cargo frame-diff` command.

mod action;
mod arguments;
mod bisect;
mod calls;
mod causes;
mod choose;
mod completions;
mod depth;
mod examples;
mod explain;
mod format;
mod frames;
mod history;
mod init;
mod judge;
mod output;
mod process;
mod search;
mod settings;
mod trace;

use std::process::ExitCode;

use clap::Parser;

use self::arguments::{Arguments, Clean, Command, List, Save};
use self::output::Output;
use self::process::{COULD_NOT_BE_DONE, REGRESSION, open_project};
use crate::build::Selection;
use crate::error::Failure;
use crate::gate::outcome::Verdict;
use crate::progress::Timer;

/// Runs the command with the process's arguments.
pub fn main() -> ExitCode {
    // Cargo passes the subcommand's name first. Run by itself, the program does not get it.
    let words =
        std::env::args_os().enumerate().filter(|(position, word)| *position != 1 || word != "frame-diff");
    let Arguments { command, gate } = Arguments::parse_from(words.map(|(_, word)| word));
    let output = match &command {
        Some(Command::Compare(it)) => &it.output,
        Some(Command::Report(it)) => &it.output,
        Some(Command::Depth(it)) => &it.output,
        Some(Command::Calls(it)) => &it.output,
        Some(Command::Trace(it)) => &it.output,
        Some(Command::Bisect(it)) => &it.output,
        Some(Command::History(it)) => &it.output,
        Some(Command::Init(it)) => &it.output,
        Some(Command::Explain(it)) => &it.output,
        Some(Command::Show(List { what: it, .. }) | Command::Save(Save { what: it, .. })) => &it.output,
        Some(Command::Clean(it)) => &Output { quiet: it.quiet, verbose: it.verbose, ..Output::default() },
        Some(Command::Action { .. } | Command::Completions { .. }) | None => &gate.output,
    };
    output.start_log();
    let _timer = Timer::start("the whole run");
    let regression = |is_one| if is_one { ExitCode::from(REGRESSION) } else { ExitCode::SUCCESS };
    let status =
        |fail_on_regression| move |verdict| regression(fail_on_regression && verdict == Verdict::Fail);
    let done = |()| ExitCode::SUCCESS;
    let result = match &command {
        None => judge::gate(&gate).map(|ruling| regression(ruling.is_regression)),
        Some(Command::Compare(it)) => judge::compare(it).map(regression),
        Some(Command::Report(it)) => judge::report(it).map(status(it.fail_on_regression)),
        Some(Command::Depth(it)) => depth::depth(it).map(regression),
        Some(Command::Calls(it)) => calls::calls(it).map(done),
        Some(Command::Explain(it)) => explain::explain(it).map(done),
        Some(Command::Trace(it)) => trace::trace(it).map(done),
        Some(Command::Bisect(it)) => bisect::bisect(it).map(regression),
        Some(Command::History(it)) => history::history(it).map(done),
        Some(Command::Init(it)) => init::init(it).map(done),
        Some(Command::Show(it)) => frames::show(it).map(done),
        Some(Command::Save(it)) => frames::save(it).map(done),
        Some(Command::Clean(it)) => clean(it, output).map(done),
        Some(Command::Action { step }) => action::run(*step).map(done),
        Some(Command::Completions { shell }) => completions::completions(*shell, output).map(done),
    };
    result.unwrap_or_else(|failure| {
        output.show_failure(&failure);
        ExitCode::from(COULD_NOT_BE_DONE)
    })
}

fn clean(Clean { manifest_path, target_dir, .. }: &Clean, output: &Output) -> Result<(), Failure> {
    let selection = Selection {
        manifest_path: manifest_path.clone(),
        target_dir: target_dir.clone(),
        ..Selection::default()
    };
    open_project(&selection, output)?.clean()
}
