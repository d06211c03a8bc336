//! The `explain` command, and `--explain` on the gate.

use std::cmp::Reverse;
use std::path::Path;

use super::arguments::{Explain, Gate, Output};
use super::output::Format;
use crate::batch::{Batch, Origin, Pattern, Spellings, name};
use crate::build::shell_word;
use crate::diff::{Diff, Entry, Shift, Sides};
use crate::error::Failure;
use crate::gate::outcome::{FORMAT, Outcome};
use crate::gate::settings::Settings;
use crate::progress::Progress;
use crate::project::{Baseline, Project, read_config_file};
use crate::report::explanation::{self, Explained};
use crate::units::counted;

const MOST_CANDIDATES: usize = 20;

pub(super) fn explain(arguments: &Explain) -> Result<(), Failure> {
    let Explain { function, selection, baseline, baseline_rev, output, .. } = arguments;
    let destinations = output.destinations(Format::Terminal)?;
    output.check_formats(&[Format::Terminal, Format::Json])?;
    let mut project = Project::open(Path::new("."), selection.clone(), output)?;
    let settings =
        Settings { baseline: baseline.clone(), baseline_rev: baseline_rev.clone(), ..Settings::default() };
    let settings =
        settings.over(arguments.config_file.as_deref().map_or_else(|| project.settings(), read_config_file)?);
    let baseline = (!arguments.no_baseline).then(|| project.find_baseline(&settings));
    let baseline = unless_missing(baseline, &settings, output)?;
    let new = project.measure()?;
    let base = unless_missing(baseline.as_ref().map(|it| project.measure_baseline(it)), &settings, output)?;
    let baseline = baseline.filter(|_| base.is_some());
    let entries = match &base {
        Some(base) => Diff::of(base, &new)?.entries,
        None => Vec::from_iter(new.functions().map(|(artifact, function)| Entry {
            artifact,
            sides: Sides::Added(function),
            shift: Shift::default(),
        })),
    };
    let (chosen, note) = choose(function, arguments.every, &entries, &new)?;
    let mut explanations = project.explain(baseline.as_ref().zip(base.as_ref()), &new, &chosen)?;
    explanations.iter_mut().for_each(|explanation| explanation.notes.extend(note.clone()));
    let explained = Explained {
        format: FORMAT,
        baseline: baseline.as_ref().map(Baseline::description),
        target: &new.target,
        profile: new.profile.as_deref(),
        explanations,
    };
    destinations.iter().try_for_each(|destination| match destination.format {
        Format::Json => output.write(destination, &(serde_json::to_string_pretty(&explained)? + "\n")),
        _ => output.write(destination, &explanation::terminal(&explained, output.top)),
    })
}

/// Only a baseline that the user named has to be there.
fn unless_missing<T>(
    found: Option<Result<T, Failure>>,
    settings: &Settings,
    output: &Output,
) -> Result<Option<T>, Failure> {
    match found.transpose() {
        Err(failure) if settings.baseline.is_none() && settings.baseline_rev.is_none() => {
            output.note(&format!("the frame is explained as it is now, since {failure}"));
            Ok(None)
        }
        found => found,
    }
}

/// Also returns a note on those that it passed over.
fn choose<'a>(
    text: &str,
    takes_all: bool,
    entries: &'a [Entry<'a>],
    new: &Batch,
) -> Result<(Vec<&'a Entry<'a>>, Option<String>), Failure> {
    let numbered =
        text.rsplit_once('#').and_then(|(name, number)| Some((name, number.parse::<usize>().ok()?)));
    let text = numbered.map_or(text, |(name, _)| name).trim();
    let mut found = candidates(text, entries);
    let Some(first) = found.first().map(|entry| entry.sides.latest()) else {
        return Err(Failure::Usage(Pattern::from(text.to_owned()).explain_no_match(new)));
    };
    let count = counted(found.len(), "function");
    if let Some((_, number)) = numbered {
        let entry = number.checked_sub(1).and_then(|index| found.get(index));
        let entry = entry
            .ok_or_else(|| Failure::Usage(format!("`{text}` matches {count}, so there is no #{number}")))?;
        return Ok((vec![entry], None));
    }
    if takes_all || found.len() == 1 {
        return Ok((found, None));
    }
    if found.iter().any(|entry| entry.sides.latest().name != first.name) {
        let listed = found.iter().zip(1..).take(MOST_CANDIDATES).map(|(entry, number)| {
            format!("\n#{number} {} ({})", name::shortened(&entry.sides.latest().name, 200), sizes(entry))
        });
        let (listed, more): (String, _) =
            (listed.collect(), if found.len() > MOST_CANDIDATES { "\n…" } else { "" });
        let how = "name one, add its number as in `NAME#2`, or pass `--every`";
        return Err(Failure::Usage(format!("`{text}` matches {count}; {how}:{listed}{more}")));
    }
    // No name tells these apart, and the gate's advice must still work.
    let others = found.split_off(1);
    let others: Vec<_> =
        others.iter().zip(2..).take(5).map(|(entry, n)| format!("#{n} ({})", sizes(entry))).collect();
    let note = format!("{count} have this name; add a number to it to see another: {}", others.join(", "));
    Ok((found, Some(note)))
}

/// By the strictest reading of `text` that matches any. Largest growth first, then largest frame.
fn candidates<'a>(text: &str, entries: &'a [Entry<'a>]) -> Vec<&'a Entry<'a>> {
    let matching = |reading: String| {
        let pattern = Pattern::from(reading);
        let is_named = |entry: &&Entry<'_>| {
            let sides = [entry.sides.current(), entry.sides.base()];
            sides.into_iter().flatten().any(|function| pattern.matches(&Spellings::of(function)))
        };
        entries.iter().filter(is_named).collect::<Vec<_>>()
    };
    let mut found: Vec<_> = entries.iter().filter(|entry| entry.sides.latest().name == text).collect();
    if found.is_empty() {
        found = matching(text.to_owned());
    }
    if found.is_empty() {
        // The code of an `async fn` is in its closure.
        let endings =
            [format!("*::{text}"), format!("{text}::{{{{closure}}}}"), format!("*::{text}::{{{{closure}}}}")];
        let readings = endings.map(matching);
        let is_own = |entry: &&Entry<'_>| entry.sides.latest().origin == Origin::Workspace;
        let own = readings.iter().map(|all| all.iter().copied().filter(is_own).collect::<Vec<_>>());
        found = own.chain(readings.clone()).find(|found| !found.is_empty()).unwrap_or_default();
    }
    found.sort_by_key(|entry| Reverse((entry.shift.growth, entry.sides.bytes()[1])));
    found
}

fn sizes(entry: &Entry<'_>) -> String {
    let frames =
        [entry.sides.base(), entry.sides.current()].into_iter().flatten().map(|it| it.frame.to_string());
    let removed = if entry.sides.current().is_none() { ", removed" } else { "" };
    format!("{} bytes in {}{removed}", frames.collect::<Vec<_>>().join(" → "), entry.artifact.name)
}

/// Adds the causes under `--explain`, and else the command that gives them. It cannot fail, since
/// the verdict stands without them.
pub(super) fn add_causes(
    outcome: &mut Outcome,
    arguments: &Gate,
    project: &Project<'_>,
    (baseline, base): (&Baseline, &Batch),
    new: &Batch,
) {
    if !arguments.explain {
        outcome.explain_command = outcome.first_culprit().map(|function| command(function, arguments));
    } else if outcome.first_culprit().is_some() {
        let diff = Diff::of(base, new).map_err(Failure::from);
        match diff.and_then(|diff| project.explain(Some((baseline, base)), new, &outcome.culprits(&diff))) {
            Ok(explanations) => outcome.add_explanations(explanations),
            Err(failure) => outcome.warnings.push(format!("the violations cannot be explained: {failure}")),
        }
    }
}

fn command(function: &str, Gate { selection, baseline, baseline_rev, judging, .. }: &Gate) -> String {
    let mut flags = selection.arguments();
    flags.retain(|flag| flag != "--profile=release");
    let paths = [
        ("manifest-path", &selection.manifest_path),
        ("target-dir", &selection.target_dir),
        ("config-file", &judging.config_file),
        ("baseline", baseline),
    ];
    flags.extend(
        paths.iter().filter_map(|(name, path)| Some(format!("--{name}={}", path.as_ref()?.display()))),
    );
    flags.extend(baseline_rev.iter().map(|revision| format!("--baseline-rev={revision}")));
    let flags: String = flags.iter().map(|flag| format!(" {}", shell_word(flag))).collect();
    format!("cargo frame-diff explain {}{flags}", shell_word(function))
}
