//! The variables, files and log lines by which a step talks to the runner.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use crate::digest::digest;
use crate::files::{FileError, OnFile};

pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub(super) fn set_outputs(outputs: &[(&str, String)]) -> Result<(), FileError> {
    let line = |(name, value): &(&str, String)| {
        if value.contains(['\r', '\n']) {
            format!("{name}<<{0}\n{value}\n{0}\n", digest(value))
        } else {
            format!("{name}={value}\n")
        }
    };
    append("GITHUB_OUTPUT", &outputs.iter().map(line).collect::<String>())
}

pub(super) fn add_summary(markdown: &str) -> Result<(), FileError> {
    append("GITHUB_STEP_SUMMARY", markdown)
}

pub(super) fn log(text: &str) {
    // A log that cannot be written must not change the verdict.
    let _ = std::io::stdout().write_all(text.as_bytes());
}

/// Runs `work` with the runner's workflow commands turned off, since its output holds users' text, which could spell
/// one.
pub(super) fn without_commands<T>(work: impl FnOnce() -> T) -> T {
    let token = random_word();
    log(&format!("::stop-commands::{token}\n"));
    let result = work();
    log(&format!("::{token}::\n"));
    result
}

pub(super) fn random_word() -> String {
    digest(std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ()))
}

fn append(file_variable: &str, text: &str) -> Result<(), FileError> {
    let Some(path) = variable(file_variable) else { return Ok(()) };
    File::options()
        .create(true)
        .append(true)
        .open(&path)
        .and_then(|mut file| file.write_all(text.as_bytes()))
        .on_file("write", Path::new(&path))
}
