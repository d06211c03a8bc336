//! What each command does.

use std::path::Path;

use super::arguments::{Compare, Gate, Report, Show};
use super::output::{Destination, Format};
use crate::batch::{Batch, saved};
use crate::diff::{Diff, DiffError};
use crate::error::Failure;
use crate::files;
use crate::gate::judge;
use crate::gate::outcome::{Outcome, Verdict};
use crate::gate::settings::Settings;
use crate::measure::Lines;
use crate::progress::Progress;
use crate::project::{self, Project, input, read_config_file};
use crate::report::json;
use crate::units::counted;

pub(super) fn gate(arguments: &Gate) -> Result<Outcome, Failure> {
    let Gate { selection, output, .. } = arguments;
    let destinations = output.destinations(Format::Terminal)?;
    let mut project = Project::open(Path::new("."), selection.clone(), output)?;
    let settings = settings(arguments, &project)?;

    let baseline = project.find_baseline(&settings)?;
    let description = baseline.description().to_owned();
    output.status("Comparing", &format!("with {description}"));
    let new = project.measure()?;
    let base = project.measure_baseline(baseline)?;
    let outcome = Outcome {
        folder: project.folder_in_repository(),
        ..judge(&Diff::of(&base, &new)?, &settings, &description)?
    };
    output.write_outcomes(std::slice::from_ref(&outcome), &destinations)?;
    Ok(outcome)
}

/// The flags, over the config.
pub(super) fn settings(
    Gate { baseline, baseline_rev, judging, .. }: &Gate,
    project: &Project<'_>,
) -> Result<Settings, Failure> {
    let configured = judging.config_file.as_deref().map_or_else(|| project.settings(), read_config_file)?;
    Ok(Settings { baseline: baseline.clone(), baseline_rev: baseline_rev.clone(), ..judging.settings() }
        .over(configured))
}

pub(super) fn report(Report { results, output, .. }: &Report) -> Result<Verdict, Failure> {
    let destinations = output.destinations(Format::Terminal)?;
    let mut outcomes = Vec::new();
    for file in results {
        let read = json::read_outcomes(&files::read_text(file)?);
        outcomes.extend(read.map_err(|error| Failure::Input { file: file.clone(), source: error.into() })?);
    }
    output.write_outcomes(&outcomes, &destinations)?;
    Ok(Verdict::of(&outcomes))
}

pub(super) fn compare(Compare { base, new, judging, output }: &Compare) -> Result<Outcome, Failure> {
    let destinations = output.destinations(Format::Terminal)?;
    let settings = judging
        .settings()
        .over(judging.config_file.as_deref().map(read_config_file).transpose()?.unwrap_or_default());
    let (base_batch, new_batch) = rayon::join(|| input::read(base, Lines::Skip), || read_with_lines(new));
    let outcome = judge(&Diff::of(&base_batch?, &new_batch?)?, &settings, &base.display().to_string())?;
    output.write_outcomes(std::slice::from_ref(&outcome), &destinations)?;
    Ok(outcome)
}

pub(super) fn show(Show { input, selection, output }: &Show) -> Result<(), Failure> {
    let destinations = output.destinations(Format::Terminal)?;
    output.check_formats(&[Format::Terminal, Format::Json])?;
    let batch = match input {
        Some(file) => read_with_lines(file)?,
        None => Project::open(Path::new("."), selection.clone(), output)?.measure()?,
    };
    check_measured(&batch)?;
    output.write_frames(&batch, &destinations)
}

pub(super) fn save(Show { input, selection, output }: &Show) -> Result<(), Failure> {
    let mut destinations = output.destinations(Format::Json)?;
    destinations.truncate(output.formats.len().max(1));
    output.check_formats(&[Format::Json])?;
    let (batch, default_file) = if let Some(file) = input {
        let batch = input::read(file, Lines::Skip)?;
        let default_file =
            project::snapshot_file(&batch.target, batch.profile.as_deref().unwrap_or(selection.profile()));
        (batch, default_file)
    } else {
        let mut project = Project::open(Path::new("."), selection.clone(), output)?;
        (project.measure()?, project.snapshot_path())
    };
    check_measured(&batch)?;
    for Destination { format, file } in destinations {
        let file = file.unwrap_or_else(|| default_file.clone());
        output.write(&Destination { format, file: Some(file.clone()) }, &saved::write(&batch)?)?;
        output.status(
            "Saved",
            &format!("{} to {}", counted(batch.functions().count(), "function"), file.display()),
        );
    }
    Ok(())
}

fn read_with_lines(file: &Path) -> Result<Batch, Failure> {
    let mut batch = input::read(file, Lines::Read)?;
    if let Ok(folder) = std::env::current_dir() {
        input::shorten_paths(&mut batch, &folder);
    }
    Ok(batch)
}

fn check_measured(batch: &Batch) -> Result<(), DiffError> {
    batch.functions().next().map(drop).ok_or(DiffError::NothingMeasured("input"))
}
