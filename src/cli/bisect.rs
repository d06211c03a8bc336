//! The `bisect` command.

use clap::Args;

use super::format::Format;
use super::judge::{checked, judge_batches, render, wants_types};
use super::output::Output;
use super::process::open_builds;
use super::search::Search;
use super::settings::Judging;
use crate::build::{Revision, Selection};
use crate::error::Failure;
use crate::gate::findings::Clues;
use crate::gate::outcome::{FORMAT, Outcome, Verdict};
use crate::model::Batch;
use crate::progress::Progress;
use crate::project::{Build, Extras};
use crate::report::bisect::{self as report, Bisected};
use crate::units::counted;

#[derive(Args)]
pub(super) struct Bisect {
    /// The commit to compare with, such as the tag of a release that worked
    good: String,
    /// A later commit that fails the gate against it
    #[arg(default_value = "HEAD")]
    bad: String,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    judging: Judging,
    #[command(flatten)]
    pub output: Output,
}

/// Returns whether the exit status is to be that of a regression.
pub(super) fn bisect(Bisect { good, bad, selection, judging, output }: &Bisect) -> Result<bool, Failure> {
    let destinations = output.destinations(Format::OF_OUTCOMES)?;
    let mut builds = open_builds(selection, judging.config_file.as_deref(), output)?;
    let repository = builds[0].project.repository()?;
    let (good, bad) = (repository.revision(good)?, repository.revision(bad)?);
    let commits = repository.commits_between(&good, &bad)?;
    if commits.is_empty() {
        let (good, bad) = (good.description, bad.description);
        return Err(Failure::Usage(format!(
            "no commit leads from {good} to {bad}; name the older one first, and see that it is an ancestor of the other"
        )));
    }
    let (mut bases, entries) = (Vec::new(), commits.len() * builds.len());
    for Build { project, settings } in &mut builds {
        *settings = checked(judging.settings()?.over(std::mem::take(settings)))?;
        project.expect_commits(entries);
        let base = project.measure_past(&good, Extras { types: false, spills: settings.needs_spills() });
        bases.push(base.map_err(|failure| failure.in_side(&good.description))?);
    }

    let (mut search, mut skipped, mut first) = (Search::among(&commits), Vec::new(), None);
    while let Some(place) = search.next() {
        let (commit, left) = (&commits[place], counted(search.suspects().len(), "commit"));
        output.status("Bisecting", &format!("{left}, at {:.7} {}", commit.revision.commit, commit.subject));
        let judged =
            builds.iter().zip(&bases).map(|(build, base)| judge(build, (&good, base), &commit.revision));
        match judged.collect::<Result<Vec<_>, _>>() {
            Ok(outcomes) => {
                let fails = Verdict::of(&outcomes) == Verdict::Fail;
                search.record(place, fails);
                first = fails.then_some((place, outcomes)).or(first);
            }
            Err(failure) if failure.is_of_the_commit() => {
                output
                    .status("Skipping", &format!("{:.7}: {}", commit.revision.commit, failure.first_line()));
                skipped.push((place, failure));
            }
            Err(failure) => return Err(failure),
        }
    }
    let suspects = search.suspects();
    let (place, outcomes) = first.unzip();
    if place.is_none()
        && let Some((last, failure)) =
            skipped.iter().position(|it| Some(&it.0) == suspects.last()).map(|it| skipped.remove(it))
    {
        let side = format!("{}, so no commit that fails was found", commits[last].revision.description);
        return Err(failure.in_side(side));
    }
    skipped.sort_by_key(|&(place, _)| place);
    let (outcomes, hash) = (outcomes.unwrap_or_default(), |place: usize| &*commits[place].revision.commit);
    let bisected = Bisected {
        format: FORMAT,
        good: &good.description,
        commit: place.map(hash),
        subject: place.map(|place| &*commits[place].subject),
        skipped: skipped.iter().map(|&(place, _)| hash(place)).collect(),
        also_possible: suspects.iter().copied().filter(|&it| Some(it) != place).map(hash).collect(),
        results: &outcomes,
    };
    output.status("Finished", &report::conclusion(&bisected));
    for destination in &destinations {
        let text = match destination.format {
            Format::Json => serde_json::to_string_pretty(&bisected)? + "\n",
            Format::Terminal => report::terminal(&bisected, output.screen(destination)),
            // There is no report to give in another format.
            _ if outcomes.is_empty() => continue,
            _ => render(output, &outcomes, destination)?,
        };
        output.write(destination, &text)?;
    }
    Ok(place.is_some() && builds.iter().any(|build| build.settings.fail_on_regression == Some(true)))
}

/// As the gate would judge `commit` against `good`, whose batch is `base`.
fn judge(
    Build { project, settings }: &Build<'_>,
    (good, base): (&Revision, &Batch),
    commit: &Revision,
) -> Result<Outcome, Failure> {
    let judged = |base: &Batch, new: &Batch| {
        judge_batches([base, new], false, settings, &good.description, |_, _, _| Clues {
            sources: project.sources_between([good, commit], new).unwrap_or_default(),
            ..Clues::default()
        })
    };
    let extras = Extras { types: settings.needs_tasks_of(base), spills: settings.needs_spills() };
    let new = project.measure_past(commit, extras)?;
    let mut outcome = judged(base, &new)?;
    if wants_types(&outcome, &new) && (base.lacks_types() || new.lacks_types()) {
        let typed = |revision| project.measure_past(revision, Extras { types: true, ..extras });
        outcome = judged(&typed(good)?, &typed(commit)?)?;
    }
    Ok(Outcome { folder: project.folder_in_repository(), ..outcome })
}
