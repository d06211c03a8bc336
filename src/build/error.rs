//! Why a build, or a question to cargo or git, failed.

use super::command_line::CommandLine;
use crate::files::FileError;

#[derive(Debug, thiserror::Error)]
pub(crate) enum BuildError {
    #[error("cannot run `{program}`: {source}; is it installed?")]
    Start { program: String, source: std::io::Error },
    #[error("`{command}` failed:\n{output}")]
    Failed { command: CommandLine, output: String },
    /// `errors` are those that cargo has not shown itself.
    #[error("{}\nThe command was `{command}`", build_failure(errors))]
    Compilation { command: CommandLine, errors: String },
    #[error("{problem}\nPass another baseline, or repeat this from the top of the repository with `{steps}`")]
    InCheckout { problem: String, steps: String },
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
    #[error("there is no baseline: {0}, or pass `--baseline FILE`")]
    NoHistory(&'static str),
    #[error(
        "that version of `{name}` cannot be fetched; name one that is published and not yanked, and select only packages that have it. Cargo says:\n{problem}"
    )]
    NotPublished { name: String, problem: String },
    #[error("`{0}` is no commit of this repository; check its spelling, or fetch it")]
    UnknownRevision(String),
    #[error("{what}; fetch it with `{}`", CommandLine::new("git", arguments))]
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

pub(super) fn build_failure(errors: &str) -> String {
    match errors.trim_end() {
        "" => "the build failed; the errors are above".to_owned(),
        errors => format!("the build failed:\n{errors}"),
    }
}
