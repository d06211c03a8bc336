//! The commands that give the gate's verdict: the gate itself, `compare` and `report`.

use super::arguments::{Compare, Gate, Report};
use super::causes::add_causes;
use super::format::{Destination, Format};
use super::output::Output;
use super::process::{leave_to_exit, open_project, with_short_paths};
use crate::diff::Diff;
use crate::error::Failure;
use crate::files;
use crate::gate::outcome::{Outcome, Verdict};
use crate::gate::rule::Rules;
use crate::gate::settings::Settings;
use crate::gate::{GateError, judge};
use crate::model::{Batch, Source, five_column};
use crate::progress::{Progress, Timer};
use crate::project::{Project, input, read_config_file};
use crate::report::{classic, github, gitlab, html, json, junit, markdown, sarif, terminal};

pub(super) fn gate(arguments: &Gate) -> Result<Outcome, Failure> {
    let Gate { selection, output, .. } = arguments;
    let destinations = output.destinations(Format::OF_OUTCOMES)?;
    let mut project = open_project(selection, output)?;
    let settings = settings(arguments, &project)?;

    let baseline = project.find_baseline(&settings)?;
    let description = baseline.description().to_owned();
    output.status("Comparing", &format!("with {description}"));
    let mut new = project.measure()?;
    let mut base = project.measure_baseline(&baseline, &new)?;
    let needs_spills = arguments.spills || settings.needs_spills();
    if needs_spills {
        project.add_spills(&mut new)?;
        project.add_baseline_spills(&baseline, &mut base)?;
    }
    let mut outcome = judge_batches(&base, &new, &settings, &description)?;
    // A baseline gets its types by being measured anew, which leaves it without spills.
    let loses_spills = needs_spills && base.lacks_types();
    if outcome.hangs_on_guess && project.add_types_to_both(&baseline, &mut base, &mut new)? {
        if loses_spills {
            project.add_baseline_spills(&baseline, &mut base)?;
        }
        outcome = judge_batches(&base, &new, &settings, &description)?;
    }
    outcome.folder = project.folder_in_repository();
    add_causes(&mut outcome, arguments, &project, (&baseline, &base), &new, &settings);
    write(output, std::slice::from_ref(&outcome), &destinations)?;
    leave_to_exit((base, new));
    Ok(outcome)
}

/// The flags, over the config.
pub(super) fn settings(gate: &Gate, project: &Project<'_>) -> Result<Settings, Failure> {
    let configured = project.settings(gate.judging.config_file.as_deref())?;
    checked(gate.baseline.settings().over(gate.judging.settings()?).over(configured))
}

pub(super) fn report(Report { results, output, .. }: &Report) -> Result<Verdict, Failure> {
    let destinations = output.destinations(Format::OF_OUTCOMES)?;
    let mut outcomes = Vec::new();
    for file in results {
        let read = json::read_outcomes(&files::read_text(file)?);
        outcomes.extend(read.map_err(|error| Failure::input(file, error))?);
    }
    write(output, &outcomes, &destinations)?;
    Ok(Verdict::of(&outcomes))
}

pub(super) fn compare(Compare { base, new, judging, output }: &Compare) -> Result<Verdict, Failure> {
    let destinations = output.destinations(Format::OF_OUTCOMES)?;
    let settings = checked(judging.settings()?.over(read_config_file(judging.config_file.as_deref())?))?;
    let [base_batch, new_batch] = input::read_pair(base, new.as_deref(), input::slot_bytes(&settings))?;
    let new_batch = with_short_paths(new_batch);
    let outcome = judge_batches(&base_batch, &new_batch, &settings, &base.display().to_string())?;
    leave_to_exit((base_batch, new_batch));
    write(output, std::slice::from_ref(&outcome), &destinations)?;
    Ok(outcome.verdict)
}

/// A mistake in a rule is found before anything is built or read.
fn checked(settings: Settings) -> Result<Settings, Failure> {
    Rules::of(&settings).map_err(GateError::from)?;
    Ok(settings)
}

/// Against five columns, the other side is given the names that it would have in such a file.
fn judge_batches(base: &Batch, new: &Batch, settings: &Settings, baseline: &str) -> Result<Outcome, Failure> {
    let _timer = Timer::start("pairing and judging");
    let has_columns = [base, new].iter().any(|batch| batch.source == Source::FiveColumn);
    let converted = [base, new].map(|batch| {
        (has_columns && batch.source != Source::FiveColumn).then(|| five_column::convert(batch))
    });
    Ok(judge(
        &Diff::of(
            converted[0].as_ref().unwrap_or(base),
            converted[1].as_ref().unwrap_or(new),
            &settings.depth.assumptions(),
        )?,
        settings,
        baseline,
    )?)
}

fn write(output: &Output, outcomes: &[Outcome], destinations: &[Destination]) -> Result<(), Failure> {
    let _timer = Timer::start("writing the reports");
    // The classic report has no place for them.
    if destinations.iter().all(|destination| destination.format == Format::Classic) {
        outcomes.iter().flat_map(|outcome| &outcome.warnings).for_each(|warning| output.warn(warning));
    }
    destinations.iter().try_for_each(|destination| {
        let report = match destination.format {
            Format::Terminal => terminal::outcomes(outcomes, output.top),
            Format::Json => json::outcomes(outcomes)?,
            Format::Markdown => markdown::report(
                outcomes,
                output.top,
                output.markdown_limit.unwrap_or(markdown::DEFAULT_LIMIT),
            ),
            Format::Html => html::outcomes(outcomes, output.top),
            Format::Github => github::annotations(outcomes, github::Level::Error),
            Format::Sarif => sarif::report(outcomes),
            Format::Junit => junit::report(outcomes),
            Format::Gitlab => gitlab::report(outcomes),
            Format::Classic => classic::report(outcomes),
            Format::Dot | Format::Folded => return Err(destination.unsupported(Format::OF_OUTCOMES)),
        };
        output.write(destination, &report)
    })
}
