//! The `history` command.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;

use super::format::Format;
use super::output::Output;
use super::process::open_first_build;
use crate::build::Selection;
use crate::error::Failure;
use crate::gate::judge_depth;
use crate::gate::outcome::FORMAT;
use crate::gate::settings::Settings;
use crate::model::{Batch, Pattern, Spellings};
use crate::progress::Progress;
use crate::project::{Build, Extras};
use crate::report::history::{self as report, Figure, Measure, Point, Timeline};
use crate::report::html;
use crate::runtime;

#[derive(Args)]
pub(super) struct History {
    /// The commits, as git names them: `v1.0..HEAD`, or `HEAD~20..`
    range: String,
    /// Give the frames of the functions that match this, and not the depths of the roots. Can be repeated
    #[arg(long, value_name = "NAME")]
    function: Vec<String>,
    /// Read the settings from this file, and not from Cargo.toml
    #[arg(long, value_name = "FILE")]
    config_file: Option<PathBuf>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    pub output: Output,
}

pub(super) fn history(
    History { range, function, config_file, selection, output }: &History,
) -> Result<(), Failure> {
    let destinations = output.destinations(&[Format::Terminal, Format::Json, Format::Html])?;
    let Build { mut project, settings } = open_first_build(selection, config_file.as_deref(), output)?;
    let commits = project.repository()?.commits_of(range)?;
    project.expect_commits(commits.len());
    let (mut points, mut latest, mut last_failure) = (Vec::new(), None, None);
    for (commit, number) in commits.iter().zip(1..) {
        let (hash, subject) = (&*commit.revision.commit, &*commit.subject);
        output.status("Measuring", &format!("{number} of {}, {hash:.7} {subject}", commits.len()));
        let mut measure = || {
            let mut batch = project.measure_past(&commit.revision, Extras::default())?;
            // Only debug info has the names of firmware's tasks.
            if function.is_empty() && batch.artifacts.iter().any(runtime::has_static_tasks) {
                batch = project.measure_past(&commit.revision, Extras { types: true, spills: false })?;
            }
            let batch = latest.insert(batch);
            if function.is_empty() { depths(batch, &settings) } else { Ok(frames(batch, function)) }
        };
        let (functions, problem) = match measure() {
            Ok(figures) => (largest_of_each_name(figures), None),
            Err(failure) if failure.is_of_the_commit() => {
                output.status("Skipping", &format!("{hash:.7}: {}", failure.first_line()));
                (Vec::new(), Some(last_failure.insert(failure).first_line()))
            }
            Err(failure) => return Err(failure),
        };
        points.push(Point { commit: hash, date: &commit.date, subject, functions, problem });
    }
    let Some(batch) = latest.as_ref().filter(|_| points.iter().any(|point| !point.functions.is_empty()))
    else {
        return Err(match (latest.zip(function.first()), last_failure) {
            (Some((batch, text)), _) => Failure::Usage(Pattern::from(text.clone()).explain_no_match(&batch)),
            (_, Some(failure)) => failure.in_side("every commit of the range"),
            _ => Failure::Usage(format!(
                "`{range}` has no commits; name the older end first, as in `v1.0..HEAD`"
            )),
        });
    };
    let measure = if function.is_empty() { Measure::Depth } else { Measure::Frame };
    let timeline = Timeline {
        format: FORMAT,
        target: &batch.target,
        profile: batch.profile.as_deref(),
        measure,
        commits: points,
    };
    destinations.iter().try_for_each(|destination| {
        let text = match destination.format {
            Format::Json => serde_json::to_string_pretty(&timeline)? + "\n",
            Format::Html => html::history::page(&timeline, output.top),
            _ => report::terminal(&timeline, output.screen(destination)),
        };
        output.write(destination, &text)
    })
}

/// A depth through guessed calls changes with any edit, so each root gives that of its known calls.
fn depths(batch: &Batch, settings: &Settings) -> Result<Vec<Figure>, Failure> {
    let depths = judge_depth(batch, settings)?.depths;
    let figures = depths.roots.iter().map(|root| {
        let figure = &root.without_panics;
        let (name, artifact) = (root.name.clone(), root.artifact.clone());
        Figure {
            name,
            artifact,
            bytes: Some(figure.known()),
            exact: figure.bounded && figure.known() == figure.bytes,
        }
    });
    Ok(figures.collect())
}

fn frames(batch: &Batch, texts: &[String]) -> Vec<Figure> {
    let patterns = Vec::from_iter(texts.iter().map(|text| Pattern::from(text.clone()).in_batch(batch)));
    let named = batch
        .functions()
        .filter(|(_, it)| patterns.iter().any(|pattern| pattern.matches(&Spellings::of(it))));
    let figures = named.map(|(artifact, it)| Figure {
        name: it.name.clone(),
        artifact: artifact.name.clone(),
        bytes: it.frame.bytes(),
        exact: it.frame.is_exact(),
    });
    figures.collect()
}

/// Keeps one figure for each name, since nothing tells functions of one name apart from commit to commit. An unknown
/// frame wins, since it may be the largest.
fn largest_of_each_name(mut figures: Vec<Figure>) -> Vec<Figure> {
    figures.sort_by_key(|it| (it.bytes.is_none(), it.bytes));
    BTreeMap::from_iter(figures.into_iter().map(|it| ((it.name.clone(), it.artifact.clone()), it)))
        .into_values()
        .collect()
}
