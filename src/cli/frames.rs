//! The commands on the frames of one build: `show` and `save`.

use std::path::PathBuf;

use super::arguments::{Save, Show};
use super::format::{Destination, Format};
use super::process::{leave_to_exit, open_project, with_short_paths};
use crate::diff::DiffError;
use crate::error::Failure;
use crate::measure::Detail;
use crate::model::{Batch, five_column, saved};
use crate::progress::Progress;
use crate::project::{self, input};
use crate::report::{json, terminal};
use crate::runtime;
use crate::units::counted;

pub(super) fn show(arguments: &Show) -> Result<(), Failure> {
    let output = &arguments.output;
    let destinations = output.destinations(&[Format::Terminal, Format::Json])?;
    let (batch, _) = one_batch(arguments, Detail::Lines)?;
    let batch = with_short_paths(batch);
    for destination in &destinations {
        let report = match destination.format {
            Format::Json => json::frames(&batch)?,
            _ => terminal::frames(&batch, output.top),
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
    let (batch, default_file) = one_batch(what, Detail::Calls)?;
    for Destination { format, file } in destinations {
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
fn one_batch(
    Show { input, slot_bytes, spills, selection, output }: &Show,
    wanted: Detail,
) -> Result<(Batch, PathBuf), Failure> {
    let (batch, default_file) = if let Some(file) = input {
        let batch = input::read(file, wanted, *slot_bytes)?;
        let default_file =
            project::snapshot_file(&batch.target, batch.profile.as_deref().unwrap_or(selection.profile()));
        (batch, default_file)
    } else {
        let mut project = open_project(selection, output)?;
        let mut batch = project.measure()?;
        // A baseline cannot be built again once it is a file, and only debug info has the futures of tasks.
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
