//! The commands that give the gate's verdict: the gate itself, `compare` and `report`.

use super::arguments::{Compare, Gate, Report};
use super::causes::{Asked, investigate, investigate_files};
use super::format::{Destination, Format};
use super::output::Output;
use super::process::{leave_to_exit, open_builds, with_short_paths};
use crate::diff::{Diff, Entry};
use crate::error::Failure;
use crate::files;
use crate::gate::findings::Clues;
use crate::gate::outcome::{Outcome, Verdict};
use crate::gate::rule::Rules;
use crate::gate::settings::Settings;
use crate::gate::{GateError, judge_with};
use crate::model::{Batch, Source, five_column};
use crate::progress::{Progress, Timer};
use crate::project::{Baseline, Build, WorkingTree, input, read_config_file};
use crate::report::{classic, github, gitlab, html, json, junit, markdown, sarif, terminal};
use crate::runtime;

/// The results of a run, one for each build.
pub(super) struct Ruling {
    pub outcomes: Vec<Outcome>,
    /// Whether some build failed the gate under `fail-on-regression`, so that the exit status must show it.
    pub is_regression: bool,
}

pub(super) fn gate(arguments: &Gate) -> Result<Ruling, Failure> {
    let output = &arguments.output;
    let destinations = output.destinations(Format::OF_OUTCOMES)?;
    let builds = builds(arguments)?;
    let has_several = builds.len() > 1;
    let mut ruling = Ruling { outcomes: Vec::new(), is_regression: false };
    for build in builds {
        let flags = build.project.selection().arguments().join(" ");
        let feature_flags = if has_several { build.project.selection().feature_flags() } else { Vec::new() };
        let sets_status = build.settings.fail_on_regression == Some(true);
        let outcome = gate_one(build, arguments, has_several).map_err(|failure| match has_several {
            true => failure.in_side(format!("the build with `{flags}`")),
            false => failure,
        })?;
        ruling.is_regression |= sets_status && outcome.verdict == Verdict::Fail;
        ruling.outcomes.push(Outcome { feature_flags, ..outcome });
    }
    write(output, &ruling.outcomes, &destinations)?;
    Ok(ruling)
}

fn gate_one(
    Build { mut project, settings }: Build<'_>,
    arguments: &Gate,
    is_one_of_several: bool,
) -> Result<Outcome, Failure> {
    let mut baseline = project.find_baseline(&settings)?;
    let description = baseline.description().to_owned();
    arguments.output.status("Comparing", &format!("with {description}"));
    let (mut new, question) = match project.measure_unless_passed(&baseline, (&settings, arguments.spills))? {
        WorkingTree::Measured(new, question) => (new, question),
        WorkingTree::Passed(outcome) => return Ok(*outcome),
    };
    let mut base = project.measure_baseline_or_empty(&mut baseline, &new)?;
    let is_first = matches!(baseline, Baseline::Empty { .. });
    let asked = Asked { arguments, explains: settings.explain == Some(true), is_one_of_several };
    if settings.needs_tasks_of(&new) {
        project.add_types(&mut new)?;
    }
    let needs_spills = settings.needs_spills();
    if needs_spills {
        project.add_spills(&mut new)?;
        project.add_baseline_spills(&baseline, &mut base)?;
    }
    let judged = |base: &Batch, new: &Batch, may_add_types: bool| {
        judge_batches([base, new], is_first, &settings, &description, |outcome, suspects, diff| {
            match may_add_types && wants_types(outcome, new) {
                true => Clues::default(),
                false => investigate(outcome, suspects, diff, &asked, &project, (&baseline, base)),
            }
        })
    };
    let may_add_types = baseline.can_get_types(&base, &new);
    let mut outcome = judged(&base, &new, may_add_types)?;
    if may_add_types && wants_types(&outcome, &new) {
        // A baseline gets its types by being measured anew, which leaves it without spills.
        let loses_spills = needs_spills && base.lacks_types();
        project.add_types_to_both(&baseline, &mut base, &mut new)?;
        if loses_spills {
            project.add_baseline_spills(&baseline, &mut base)?;
        }
        outcome = judged(&base, &new, false)?;
    }
    outcome.folder = project.folder_in_repository();
    project.keep_if_passed(&baseline, &question, &outcome);
    if !is_one_of_several {
        leave_to_exit((base, new));
    }
    Ok(outcome)
}

/// Whether to judge again with debug info: the verdict hangs on a guessed call, or firmware failed, whose tasks only
/// debug info can name.
pub(super) fn wants_types(outcome: &Outcome, new: &Batch) -> bool {
    let lacks_names = outcome.verdict == Verdict::Fail && new.artifacts.iter().any(runtime::has_static_tasks);
    outcome.hangs_on_guess || lacks_names
}

/// Each build, with the flags over its settings.
pub(super) fn builds(gate: &Gate) -> Result<Vec<Build<'_>>, Failure> {
    let builds = open_builds(&gate.selection, gate.judging.config_file.as_deref(), &gate.output)?;
    let (explain, spills) = (gate.explain.then_some(true), gate.spills.then_some(true));
    let flags = Settings { explain, spills, ..gate.baseline.settings().over(gate.judging.settings()?) };
    let with_flags =
        |Build { project, settings }| Ok(Build { project, settings: checked(flags.clone().over(settings))? });
    builds.into_iter().map(with_flags).collect()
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

/// Returns whether the exit status is to be that of a regression.
pub(super) fn compare(Compare { base, new, judging, output }: &Compare) -> Result<bool, Failure> {
    let destinations = output.destinations(Format::OF_OUTCOMES)?;
    let settings = checked(judging.settings()?.over(read_config_file(judging.config_file.as_deref())?))?;
    let [base_batch, new_batch] = input::read_pair(base, new.as_deref(), input::slot_bytes(&settings))?;
    let new_batch = with_short_paths(new_batch);
    let (files, description) =
        ([base, new.as_ref().unwrap_or(base)].map(|it| &**it), base.display().to_string());
    let outcome =
        judge_batches([&base_batch, &new_batch], false, &settings, &description, |_, suspects, diff| {
            investigate_files(suspects, diff, files)
        })?;
    leave_to_exit((base_batch, new_batch));
    write(output, std::slice::from_ref(&outcome), &destinations)?;
    Ok(outcome.verdict == Verdict::Fail && settings.fail_on_regression == Some(true))
}

/// Compiles the rules, so that a mistake in one is found before anything is built or read.
pub(super) fn checked(settings: Settings) -> Result<Settings, Failure> {
    Rules::of(&settings).map_err(GateError::from)?;
    Ok(settings)
}

/// Pairs and judges two batches. If only one is from a five-column file, the other is first given the names that it
/// would have in such a file.
pub(super) fn judge_batches(
    [base, new]: [&Batch; 2],
    is_first: bool,
    settings: &Settings,
    baseline: &str,
    investigate: impl for<'a> FnOnce(&mut Outcome, &[&'a Entry<'a>], &'a Diff<'a>) -> Clues,
) -> Result<Outcome, Failure> {
    let _timer = Timer::start("pairing and judging");
    let has_columns = [base, new].iter().any(|batch| batch.source == Source::FiveColumn);
    let converted = [base, new].map(|batch| {
        (has_columns && batch.source != Source::FiveColumn).then(|| five_column::convert(batch))
    });
    let [base, new] = [converted[0].as_ref().unwrap_or(base), converted[1].as_ref().unwrap_or(new)];
    let diff = if is_first {
        Diff::of_first(base, new)
    } else {
        Diff::of(base, new, &settings.depth.assumptions())
    }?;
    Ok(judge_with(&diff, settings, baseline, |outcome, suspects| investigate(outcome, suspects, &diff))?)
}

fn write(output: &Output, outcomes: &[Outcome], destinations: &[Destination]) -> Result<(), Failure> {
    let _timer = Timer::start("writing the reports");
    // The classic report has no place for warnings, so they go to standard error.
    if destinations.iter().all(|destination| destination.format == Format::Classic) {
        outcomes.iter().flat_map(|outcome| &outcome.warnings).for_each(|warning| output.warn(warning));
    }
    destinations.iter().try_for_each(|it| output.write(it, &render(output, outcomes, it)?))
}

pub(super) fn render(
    output: &Output,
    outcomes: &[Outcome],
    destination: &Destination,
) -> Result<String, Failure> {
    Ok(match destination.format {
        Format::Terminal => terminal::outcomes(outcomes, output.screen(destination)),
        Format::Json => json::outcomes(outcomes)?,
        Format::Markdown => markdown::report(outcomes, output.top, output.markdown_limit()),
        Format::Html => html::outcomes(outcomes, output.top),
        Format::Github => github::annotations(outcomes, github::Level::Error),
        Format::Sarif => sarif::report(outcomes),
        Format::Junit => junit::report(outcomes),
        Format::Gitlab => gitlab::report(outcomes),
        Format::Classic => classic::report(outcomes),
        Format::Dot | Format::Folded => return Err(destination.unsupported(Format::OF_OUTCOMES)),
    })
}
