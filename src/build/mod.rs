//! Runs cargo and git. No other stage starts a process.

mod cargo;
mod checkout;
mod dependencies;
mod git;
mod github;
mod lockfile;
mod overrides;
mod remarks;
mod revision;
mod scratch;
mod selection;
mod shared_config;
mod workspace;

use std::process::{Command, Stdio};

pub(crate) use self::cargo::{Built, BuiltArtifact};
pub(crate) use self::checkout::Checkout;
pub(crate) use self::dependencies::Dependencies;
pub(crate) use self::git::Repository;
pub(crate) use self::github::Event;
pub(crate) use self::lockfile::LockfileGuard;
pub(crate) use self::overrides::Overrides;
pub(crate) use self::remarks::{FunctionRemarks, LoopSpills, RemarkedSlot, Remarks, Topic};
pub(crate) use self::revision::Revision;
pub(crate) use self::scratch::remove_abandoned;
pub(crate) use self::selection::Selection;
pub(crate) use self::shared_config::SharedConfig;
pub(crate) use self::workspace::{Toolchain, Workspace};
use crate::files::FileError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum BuildError {
    #[error("cannot run `{program}`: {source}; is it installed?")]
    Start { program: String, source: std::io::Error },
    #[error("`{command}` failed:\n{output}")]
    Failed { command: String, output: String },
    #[error("the build failed; the compiler's errors are above. The command was `{0}`")]
    Compilation(String),
    #[error(
        "the build that asks the compiler for its figures failed:\n{errors}\nThe command was `{command}`"
    )]
    Remarks { command: String, errors: String },
    #[error("cargo's output cannot be read: {0}")]
    CargoOutput(#[from] serde_json::Error),
    #[error("cargo's configuration cannot be read: {0}")]
    CargoConfig(#[from] cargo_config2::Error),
    #[error("cargo's configuration builds for several targets at once; choose one with `--target`")]
    SeveralTargets,
    #[error(
        "there is no baseline, since this project is not in a git repository ({0}); write one with `cargo frame-diff save --output FILE`, and pass `--baseline FILE`"
    )]
    NoRepository(String),
    #[error("there is no baseline: {0}; commit first, or pass `--baseline FILE`")]
    NoHistory(&'static str),
    #[error("`{0}` is no commit of this repository; check its spelling, or fetch it")]
    UnknownRevision(String),
    #[error("{what}; fetch it with `{}`", git_command(arguments))]
    NotFetched { what: String, arguments: Vec<String> },
    #[error(
        "{what}, and it cannot be fetched; check out with `fetch-depth: 0`, or keep the credentials. {source}"
    )]
    FetchFailed { what: String, source: Box<BuildError> },
    #[error(
        "this checkout has none of the pull request's changes, as under `pull_request_target` or `issue_comment`; use `pull_request`"
    )]
    ChangesNotCheckedOut,
    #[error("the file that GITHUB_EVENT_PATH names cannot be read: {0}")]
    Event(serde_json::Error),
    #[error("{0}; name the baseline with `--baseline-rev REV`")]
    NoMergeBase(String),
    #[error(
        "it depends on {} in the working tree, so a change there would go unseen; give that dependency a relative path, or pass `--baseline FILE`",
        .0.display()
    )]
    UsesWorkingTree(std::path::PathBuf),
    #[error(transparent)]
    File(#[from] FileError),
}

/// Runs a command to its end, and returns what it printed.
fn output_of(command: &mut Command) -> Result<String, BuildError> {
    let output = command.stdin(Stdio::null()).output().map_err(|source| start_error(command, source))?;
    if !output.status.success() {
        return Err(BuildError::Failed {
            command: command_line(command),
            output: String::from_utf8_lossy(&output.stderr).trim_end().to_owned(),
        });
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches(['\r', '\n']).to_owned())
}

fn start_error(command: &Command, source: std::io::Error) -> BuildError {
    BuildError::Start { program: command.get_program().to_string_lossy().into_owned(), source }
}

fn git_command(arguments: &[String]) -> String {
    format!("git {}", arguments.iter().map(|word| shell_word(word)).collect::<Vec<_>>().join(" "))
}

fn command_line(command: &Command) -> String {
    let program = std::path::Path::new(command.get_program()).file_stem().unwrap_or_default();
    let words = std::iter::once(program).chain(command.get_args());
    words.map(|word| shell_word(&word.to_string_lossy())).collect::<Vec<_>>().join(" ")
}

/// Quotes only what a shell would misread, so that a command reads as it is typed.
pub(crate) fn shell_word(word: &str) -> String {
    word.split('=').map(shell_words::quote).collect::<Vec<_>>().join("=")
}
