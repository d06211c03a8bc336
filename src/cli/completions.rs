//! The `completions` command.

use clap::CommandFactory;

use super::arguments::Arguments;
use super::format::{Destination, Format};
use super::output::Output;
use crate::error::Failure;

pub(super) fn completions(shell: clap_complete::Shell, output: &Output) -> Result<(), Failure> {
    // Written to standard output directly, a closed pipe would be a panic.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), env!("CARGO_PKG_NAME"), &mut script);
    // For bash, clap spells a name with hyphens in two ways, and then completes no subcommand's flags.
    let script = String::from_utf8_lossy(&script).replace("__subcmd__frame__subcmd__diff", "__frame__diff");
    output.write(&Destination { format: Format::Terminal, file: None }, &script)
}
