//! What the commands share as parts of a process: the project in its current folder, and how it exits.

use std::path::Path;

use super::output::Output;
use crate::build::Selection;
use crate::error::Failure;
use crate::model::Batch;
use crate::progress::Progress;
use crate::project::{self, Build, Project, input};

pub(super) const REGRESSION: u8 = 1;

pub(super) const COULD_NOT_BE_DONE: u8 = 2;

pub(super) fn open_project<'a>(selection: &Selection, output: &'a Output) -> Result<Project<'a>, Failure> {
    Project::open(Path::new("."), selection.clone(), output)
}

/// Every build that the flags and the settings ask for.
pub(super) fn open_builds<'a>(
    flags: &Selection,
    config_file: Option<&Path>,
    output: &'a Output,
) -> Result<Vec<Build<'a>>, Failure> {
    let (first, others) = project::builds(Path::new("."), flags, config_file, output)?;
    Ok(std::iter::once(first).chain(others).collect())
}

/// For a command that looks at one build.
pub(super) fn open_first_build<'a>(
    flags: &Selection,
    config_file: Option<&Path>,
    output: &'a Output,
) -> Result<Build<'a>, Failure> {
    let (first, others) = project::builds(Path::new("."), flags, config_file, output)?;
    if !others.is_empty() {
        output.note("this is the first of the settings' builds; a flag such as `--profile` chooses another");
    }
    Ok(first)
}

pub(super) fn with_short_paths(mut batch: Batch) -> Batch {
    if let Ok(folder) = std::env::current_dir() {
        input::shorten_paths(&mut batch, &folder);
    }
    batch
}

/// Leaks the batches: the process is about to end, and freeing each of their names takes time.
pub(super) fn leave_to_exit<T>(batches: T) {
    std::mem::forget(batches);
}
