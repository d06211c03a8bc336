//! What each command does.

use std::path::{Path, PathBuf};

use clap::CommandFactory;

use super::arguments::{Arguments, Clean, Compare, Gate, Output, Report, Save, Show};
use super::explain;
use super::output::{Destination, Format};
use crate::batch::{Batch, Source, five_column, saved};
use crate::build::Selection;
use crate::diff::{Diff, DiffError};
use crate::error::Failure;
use crate::files;
use crate::gate::outcome::{Outcome, Verdict};
use crate::gate::rule::Rules;
use crate::gate::settings::Settings;
use crate::gate::{GateError, judge};
use crate::measure::Wanted;
use crate::progress::Progress;
use crate::project::{self, Project, input, read_config_file};
use crate::report::json;
use crate::units::counted;

pub(super) fn gate(arguments: &Gate) -> Result<Outcome, Failure> {
    let Gate { selection, output, .. } = arguments;
    let destinations = output.outcome_destinations()?;
    let mut project = Project::open(Path::new("."), selection.clone(), output)?;
    let settings = settings(arguments, &project)?;

    let baseline = project.find_baseline(&settings)?;
    let description = baseline.description().to_owned();
    output.status("Comparing", &format!("with {description}"));
    let mut new = project.measure()?;
    let mut base = project.measure_baseline(&baseline)?;
    if arguments.spills || settings.needs_spills() {
        project.add_spills(&mut new)?;
        project.add_baseline_spills(&baseline, &mut base)?;
    }
    let mut outcome = Outcome {
        folder: project.folder_in_repository(),
        ..judge_batches(&base, &new, &settings, &description)?
    };
    explain::add_causes(&mut outcome, arguments, &project, (&baseline, &base), &new);
    output.write_outcomes(std::slice::from_ref(&outcome), &destinations)?;
    leave_to_exit((base, new));
    Ok(outcome)
}

/// The flags, over the config.
pub(super) fn settings(
    Gate { baseline, baseline_rev, judging, .. }: &Gate,
    project: &Project<'_>,
) -> Result<Settings, Failure> {
    let configured = judging.config_file.as_deref().map_or_else(|| project.settings(), read_config_file)?;
    checked(
        Settings { baseline: baseline.clone(), baseline_rev: baseline_rev.clone(), ..judging.settings()? }
            .over(configured),
    )
}

pub(super) fn report(Report { results, output, .. }: &Report) -> Result<Verdict, Failure> {
    let destinations = output.outcome_destinations()?;
    let mut outcomes = Vec::new();
    for file in results {
        let read = json::read_outcomes(&files::read_text(file)?);
        outcomes.extend(read.map_err(|error| Failure::input(file, error))?);
    }
    output.write_outcomes(&outcomes, &destinations)?;
    Ok(Verdict::of(&outcomes))
}

pub(super) fn compare(Compare { base, new, judging, output }: &Compare) -> Result<Outcome, Failure> {
    let destinations = output.outcome_destinations()?;
    let settings = checked(
        judging
            .settings()?
            .over(judging.config_file.as_deref().map(read_config_file).transpose()?.unwrap_or_default()),
    )?;
    let [base_batch, new_batch] = input::read_pair(
        base,
        new.as_deref(),
        settings.slot_bytes.map_or(input::DEFAULT_SLOT_BYTES, Into::into),
    )?;
    let new_batch = with_short_paths(new_batch);
    let outcome = judge_batches(&base_batch, &new_batch, &settings, &base.display().to_string())?;
    leave_to_exit((base_batch, new_batch));
    output.write_outcomes(std::slice::from_ref(&outcome), &destinations)?;
    Ok(outcome)
}

pub(super) fn show(arguments: &Show) -> Result<(), Failure> {
    let output = &arguments.output;
    let destinations = output.destinations(Format::Terminal)?;
    output.check_formats(&[Format::Terminal, Format::Json])?;
    let (batch, _) = one_batch(arguments, Wanted::Lines)?;
    let batch = with_short_paths(batch);
    output.write_frames(&batch, &destinations)?;
    leave_to_exit(batch);
    Ok(())
}

/// The process is about to end, and freeing each name by itself takes time.
fn leave_to_exit<T>(batches: T) {
    std::mem::forget(batches);
}

pub(super) fn save(Save { label, what }: &Save) -> Result<(), Failure> {
    let output = &what.output;
    let mut destinations = output.destinations(Format::Json)?;
    destinations.truncate(output.formats.len().max(1));
    output.check_formats(&[Format::Json, Format::Classic])?;
    let (batch, default_file) = one_batch(what, Wanted::Calls)?;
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

pub(super) fn clean(Clean { manifest_path, target_dir, quiet }: &Clean) -> Result<(), Failure> {
    let selection = Selection {
        manifest_path: manifest_path.clone(),
        target_dir: target_dir.clone(),
        ..Selection::default()
    };
    Project::open(Path::new("."), selection, &Output { quiet: *quiet, ..Output::default() })?.clean()
}

pub(super) fn completions(shell: clap_complete::Shell, output: &Output) -> Result<(), Failure> {
    // Written to standard output directly, a closed pipe would be a panic.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), env!("CARGO_PKG_NAME"), &mut script);
    // For bash, clap spells a name with hyphens in two ways, and then completes no subcommand's flags.
    let script = String::from_utf8_lossy(&script).replace("__subcmd__frame__subcmd__diff", "__frame__diff");
    output.write(&Destination { format: Format::Terminal, file: None }, &script)
}

/// The batch of the input or else of the project, and where `save` puts it by default.
fn one_batch(
    Show { input, slot_bytes, spills, selection, output }: &Show,
    wanted: Wanted,
) -> Result<(Batch, PathBuf), Failure> {
    let (batch, default_file) = if let Some(file) = input {
        let batch = input::read(file, wanted, *slot_bytes)?;
        let default_file =
            project::snapshot_file(&batch.target, batch.profile.as_deref().unwrap_or(selection.profile()));
        (batch, default_file)
    } else {
        let mut project = Project::open(Path::new("."), selection.clone(), output)?;
        let mut batch = project.measure()?;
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

/// A mistake in a rule is found before anything is built or read.
fn checked(settings: Settings) -> Result<Settings, Failure> {
    Rules::of(&settings).map_err(GateError::from)?;
    Ok(settings)
}

/// Against five columns, the other side is given the names that it would have in such a file.
fn judge_batches(base: &Batch, new: &Batch, settings: &Settings, baseline: &str) -> Result<Outcome, Failure> {
    let has_columns = [base, new].iter().any(|batch| batch.source == Source::FiveColumn);
    let converted = [base, new].map(|batch| {
        (has_columns && batch.source != Source::FiveColumn).then(|| five_column::convert(batch))
    });
    Ok(judge(
        &Diff::of(converted[0].as_ref().unwrap_or(base), converted[1].as_ref().unwrap_or(new))?,
        settings,
        baseline,
    )?)
}

fn with_short_paths(mut batch: Batch) -> Batch {
    if let Ok(folder) = std::env::current_dir() {
        input::shorten_paths(&mut batch, &folder);
    }
    batch
}
