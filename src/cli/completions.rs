//! The `completions` command.

use clap::{Command, CommandFactory};

use super::arguments::Arguments;
use super::format::{Destination, Format};
use super::output::Output;
use crate::error::Failure;

pub(super) fn completions(shell: clap_complete::Shell, output: &Output) -> Result<(), Failure> {
    // The script goes to a buffer first, since `generate` panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut visible_commands(), env!("CARGO_PKG_NAME"), &mut script);
    // For bash, clap spells a name with hyphens in two ways, and then completes no subcommand's flags.
    let script = String::from_utf8_lossy(&script).replace("__subcmd__frame__subcmd__diff", "__frame__diff");
    output.write(&Destination { format: Format::Terminal, file: None }, &script)
}

/// The scripts would offer a hidden command like any other, and clap cannot remove one.
fn visible_commands() -> Command {
    let all = Arguments::command();
    Command::new(env!("CARGO_PKG_NAME"))
        .version(env!("CARGO_PKG_VERSION"))
        .args(all.get_arguments())
        .groups(all.get_groups())
        .subcommands(all.get_subcommands().filter(|command| !command.is_hide_set()))
}
