//! The commands on the frames of one build: `show` and `save`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use super::arguments::{List, Save, Show};
use super::choose::patterns_in;
use super::format::{Destination, Format};
use super::output::Output;
use super::process::{leave_to_exit, open_builds, open_first_build, with_short_paths};
use crate::diff::DiffError;
use crate::error::Failure;
use crate::measure::Detail;
use crate::model::pointer::Linkage;
use crate::model::{Batch, Origin, Spellings, five_column, saved};
use crate::progress::Progress;
use crate::project::{self, Project, input};
use crate::report::{json, terminal};
use crate::runtime;
use crate::units::counted;

pub(super) fn show(List { function, own_code, what: arguments }: &List) -> Result<(), Failure> {
    let output = &arguments.output;
    let destinations = output.destinations(&[Format::Terminal, Format::Json])?;
    let first = || open_first_build(&arguments.selection, None, output).map(|build| build.project);
    let (batch, _) = one_batch(arguments, first, Detail::Lines)?;
    let mut batch = with_short_paths(batch);
    let patterns = patterns_in(function, &batch)?;
    for artifact in batch.artifacts.iter_mut().filter(|_| *own_code || !patterns.is_empty()) {
        artifact.functions.retain(|it| {
            let is_named =
                patterns.is_empty() || patterns.iter().any(|pattern| pattern.matches(&Spellings::of(it)));
            is_named && (!own_code || it.origin == Origin::Workspace)
        });
        // The linkage refers to functions by their indices, which no longer hold.
        artifact.linkage = Linkage::default();
    }
    for destination in &destinations {
        let report = match destination.format {
            Format::Json => json::frames(&batch)?,
            _ => terminal::frames(&batch, output.screen(destination)),
        };
        output.write(destination, &report)?;
    }
    leave_to_exit(batch);
    Ok(())
}

pub(super) fn save(Save { label, what }: &Save) -> Result<(), Failure> {
    let output = &what.output;
    let mut destinations = output.destinations(&[Format::Json, Format::Classic])?;
    // Unlike a report, a batch is not also written by default once a format is asked for.
    destinations.truncate(output.formats.len().max(1));
    let is_baseline = destinations.iter().all(|it| it.format == Format::Json && it.file.is_none());
    if what.input.is_some() || !is_baseline {
        let first = || open_first_build(&what.selection, None, output).map(|build| build.project);
        return write(one_batch(what, first, Detail::Calls)?, &destinations, label, output);
    }
    let builds = open_builds(&what.selection, None, output)?;
    let mut files = BTreeSet::new();
    if let Some(file) =
        builds.iter().map(|it| it.project.snapshot_path()).find(|it| !files.insert(it.clone()))
    {
        return Err(Failure::Usage(format!(
            "two builds would be saved to {}; save each by its flags with `--output FILE`, and name that file as the `baseline` of its table",
            file.display()
        )));
    }
    builds.into_iter().try_for_each(|build| {
        write(one_batch(what, || Ok(build.project), Detail::Calls)?, &destinations, label, output)
    })
}

fn write(
    (batch, default_file): (Batch, PathBuf),
    destinations: &[Destination],
    label: &str,
    output: &Output,
) -> Result<(), Failure> {
    for Destination { format, file } in destinations.iter().cloned() {
        // The default file is the gate's baseline, which five columns must not replace.
        let file = file.or_else(|| (format == Format::Json).then(|| default_file.clone()));
        let text =
            if format == Format::Json { saved::write(&batch)? } else { five_column::write(&batch, label) };
        let inexact = batch.functions().filter(|(_, function)| !function.frame.is_exact()).count();
        if format == Format::Classic && inexact > 0 {
            output.warn(&format!("five columns cannot mark {} as inexact: a dynamic one is written as its lower bound, and an unknown one is left out", counted(inexact, "frame")));
        }
        output.write(&Destination { format, file: file.clone() }, &text)?;
        if let Some(file) = file {
            output.status(
                "Saved",
                &format!("{} to {}", counted(batch.functions().count(), "function"), file.display()),
            );
        }
    }
    Ok(())
}

/// The batch of the input or else of the project, and where `save` puts it by default.
fn one_batch<'a>(
    Show { input, slot_bytes, spills, selection, output }: &Show,
    open: impl FnOnce() -> Result<Project<'a>, Failure>,
    wanted: Detail,
) -> Result<(Batch, PathBuf), Failure> {
    let (batch, default_file) = if let Some(file) = input {
        let batch = input::read(file, wanted, *slot_bytes)?;
        let default_file =
            project::snapshot_file(&batch.target, batch.profile.as_deref().unwrap_or(selection.profile()));
        (batch, default_file)
    } else {
        let mut project = open()?;
        let mut batch = project.measure()?;
        // `save` always adds types, since a baseline file cannot be built again to get them. `show` needs them only
        // for the futures of firmware's tasks.
        if wanted == Detail::Calls || batch.artifacts.iter().any(runtime::has_static_tasks) {
            project.add_types(&mut batch)?;
        }
        if *spills {
            project.add_spills(&mut batch)?;
        }
        (batch, project.snapshot_path())
    };
    batch.skipped.iter().for_each(|skipped| output.warn(&skipped.to_string()));
    if batch.functions().next().is_none() {
        return Err(DiffError::NothingMeasured("input").into());
    }
    Ok((batch, default_file))
}
