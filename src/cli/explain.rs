//! The `explain` command.

use std::path::Path;

use super::arguments::Explain;
use super::choose::choose;
use super::format::Format;
use super::output::Output;
use super::process::{open_first_build, with_short_paths};
use crate::diff::{Diff, Entry, Sides};
use crate::error::Failure;
use crate::explain::Explanation;
use crate::gate::outcome::FORMAT;
use crate::gate::settings::Settings;
use crate::measure::Detail;
use crate::model::Batch;
use crate::progress::Progress;
use crate::project::{Baseline, Build, explain_binary, input};
use crate::report::explanation::{self, Explained};

const FORMATS: &[Format] = &[Format::Terminal, Format::Json];

pub(super) fn explain(arguments: &Explain) -> Result<(), Failure> {
    let Explain { function, selection, baseline, config_file, output, .. } = arguments;
    output.destinations(FORMATS)?;
    if let Some(file) = &arguments.input {
        let batch = with_short_paths(input::read(file, Detail::LinesAndCalls, input::DEFAULT_SLOT_BYTES)?);
        let entries = as_added(&batch);
        let (chosen, note) = choose(function, arguments.every, &entries, &batch)?;
        return write(explain_file(file, &batch, &chosen)?, note, None, &batch, output);
    }
    let Build { mut project, settings } = open_first_build(selection, config_file.as_deref(), output)?;
    let settings = baseline.settings().over(settings);
    let baseline = (!arguments.no_baseline).then(|| project.find_baseline(&settings));
    let baseline = unless_missing(baseline, &settings, output)?;
    let new = project.measure()?;
    let base =
        unless_missing(baseline.as_ref().map(|it| project.measure_baseline(it, &new)), &settings, output)?;
    let baseline = baseline.filter(|_| base.is_some());
    let entries = match &base {
        Some(base) => Diff::of(base, &new, &settings.depth.assumptions())?.entries,
        None => as_added(&new),
    };
    let (chosen, note) = choose(function, arguments.every, &entries, &new)?;
    let explanations = project.explain(baseline.as_ref().zip(base.as_ref()), &new, &chosen, &entries)?;
    write(explanations, note, baseline.as_ref(), &new, output)
}

pub(super) fn explain_file(
    file: &Path,
    batch: &Batch,
    chosen: &[&Entry<'_>],
) -> Result<Vec<Explanation>, Failure> {
    explain_binary(file, batch, chosen).ok_or_else(|| {
        let problem = format!("{} has no DWARF debug info for variables", file.display());
        Failure::Usage(format!(
            "{problem}; build it with `debug = 2`, or leave the file out and run this in its project"
        ))
    })
}

fn as_added(batch: &Batch) -> Vec<Entry<'_>> {
    batch.functions().map(|(artifact, function)| Entry::new(artifact, Sides::Added(function))).collect()
}

fn write(
    mut explanations: Vec<Explanation>,
    note: Option<String>,
    baseline: Option<&Baseline>,
    new: &Batch,
    output: &Output,
) -> Result<(), Failure> {
    explanations.iter_mut().for_each(|explanation| explanation.notes.extend(note.clone()));
    let explained = Explained {
        format: FORMAT,
        baseline: baseline.map(Baseline::description),
        target: &new.target,
        profile: new.profile.as_deref(),
        explanations,
    };
    output.destinations(FORMATS)?.iter().try_for_each(|destination| match destination.format {
        Format::Json => output.write(destination, &(serde_json::to_string_pretty(&explained)? + "\n")),
        _ => output.write(destination, &explanation::terminal(&explained, output.screen(destination))),
    })
}

/// Only a baseline that the user named has to be there.
fn unless_missing<T>(
    found: Option<Result<T, Failure>>,
    settings: &Settings,
    output: &Output,
) -> Result<Option<T>, Failure> {
    match found.transpose() {
        Err(failure) if settings.baseline_keys().is_empty() || failure.is_of_new_crate() => {
            let reason =
                if failure.is_of_new_crate() { "its crate is new".to_owned() } else { failure.to_string() };
            output.note(&format!("the frame is explained as it is now, since {reason}"));
            Ok(None)
        }
        found => found,
    }
}
