//! The `cargo frame-diff` command.

mod action;
mod arguments;
mod commands;
mod depth;
mod examples;
mod explain;
mod output;

use std::process::ExitCode;

use clap::Parser;

use self::arguments::{Arguments, Command};
use crate::gate::outcome::{Outcome, Verdict};

const REGRESSION: u8 = 1;
const COULD_NOT_BE_DONE: u8 = 2;

/// Runs the command with the process's arguments.
pub fn main() -> ExitCode {
    // Cargo passes the subcommand's name first. Run by itself, the program does not get it.
    let words =
        std::env::args_os().enumerate().filter(|(position, word)| *position != 1 || word != "frame-diff");
    let Arguments { command, gate } = Arguments::parse_from(words.map(|(_, word)| word));
    let fails = |is_asked: bool| move |outcome: Outcome| is_asked && outcome.verdict == Verdict::Fail;
    let (output, result) = match &command {
        None => (&gate.output, commands::gate(&gate).map(fails(gate.judging.fail_on_regression))),
        Some(Command::Compare(compare)) => {
            (&compare.output, commands::compare(compare).map(fails(compare.judging.fail_on_regression)))
        }
        Some(Command::Report(report)) => (
            &report.output,
            commands::report(report).map(|verdict| report.fail_on_regression && verdict == Verdict::Fail),
        ),
        Some(Command::Depth(depth)) => (
            &depth.output,
            depth::depth(depth).map(|verdict| depth.fail_on_regression && verdict == Verdict::Fail),
        ),
        Some(Command::Action { step }) => (&gate.output, action::run(*step).map(|()| false)),
        Some(Command::Clean(clean)) => (&gate.output, commands::clean(clean).map(|()| false)),
        Some(Command::Completions { shell }) => {
            (&gate.output, commands::completions(*shell, &gate.output).map(|()| false))
        }
        Some(Command::Explain(it)) => (&it.output, explain::explain(it).map(|()| false)),
        Some(Command::Show(show)) => (&show.output, commands::show(show).map(|()| false)),
        Some(Command::Save(save)) => (&save.what.output, commands::save(save).map(|()| false)),
    };
    match result {
        Ok(false) => ExitCode::SUCCESS,
        Ok(true) => ExitCode::from(REGRESSION),
        Err(failure) => {
            output.show_failure(&failure);
            ExitCode::from(COULD_NOT_BE_DONE)
        }
    }
}
