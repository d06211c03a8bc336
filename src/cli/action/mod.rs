//! The steps of the GitHub Action. `action.yml` only calls them in order.
//!
//! They are separate so that the caches can go between them, and so that the step that builds the
//! user's code never has the token.

mod api;
mod comment;
mod inputs;
mod runner;

use std::path::Path;

use self::comment::MARKDOWN;
use super::arguments::{Gate, Step};
use super::format::{Destination, Format};
use super::judge;
use super::process::{COULD_NOT_BE_DONE, REGRESSION};
use crate::build::Event;
use crate::digest::digest;
use crate::error::Failure;
use crate::files;
use crate::gate::outcome::{Outcome, Summary, Verdict};
use crate::project::Build;
use crate::report::github::{self, Level};
use crate::report::markdown;

/// The other reports, each with the output that gives its path.
const REPORTS: [(&str, Format, &str); 4] = [
    ("html-report", Format::Html, "report.html"),
    ("json-report", Format::Json, "report.json"),
    ("sarif-report", Format::Sarif, "report.sarif"),
    ("junit-report", Format::Junit, "report.xml"),
];

/// A step's outputs, each with its name.
type Outputs = Vec<(&'static str, String)>;

/// Fails only if the runner cannot be told the result.
pub(super) fn run(step: Step) -> Result<(), Failure> {
    match step {
        Step::Prepare => {
            // The gate meets the same failure again, and reports it in full.
            let mut outputs = runner::without_commands(cache_outputs).unwrap_or_default();
            outputs.push(("inputs", inputs::packed()));
            Ok(runner::set_outputs(&outputs)?)
        }
        Step::Gate => gate(),
        Step::Comment => {
            if let Err(error) = comment::publish() {
                runner::log(&github::annotation(
                    Level::Warning,
                    &format!("The report is in the job summary only, since {error}"),
                ));
            }
            Ok(())
        }
    }
}

fn cache_outputs() -> Result<Outputs, Failure> {
    let arguments = inputs::gate()?;
    let mut caches = Vec::new();
    for Build { project, settings } in judge::builds(&arguments)? {
        caches.extend(project.baseline_cache(&project.find_baseline(&settings)?));
    }
    // The builds of a run keep their baselines in one folder.
    let key = match &caches[..] {
        [] => return Ok(Vec::new()),
        [(_, key)] => key.clone(),
        [(_, first), ..] => format!("{first}-{}", digest(Vec::from_iter(caches.iter().map(|(_, key)| key)))),
    };
    let folder = caches[0].0.display().to_string();
    Ok(vec![("cache-path", folder), ("cache-key", format!("frame-diff-baseline-{key}"))])
}

fn gate() -> Result<(), Failure> {
    let folder = inputs::report_folder();
    let (markdown, mut outputs) = match runner::without_commands(|| write_reports(&folder)) {
        Ok((outcomes, arguments)) => announce(&outcomes, &arguments, &folder)?,
        Err(failure) => {
            runner::log(&github::annotation(Level::Error, &failure.to_string()));
            (
                markdown::failure(&failure.to_string()),
                vec![("verdict", "error".to_owned()), ("status", COULD_NOT_BE_DONE.to_string())],
            )
        }
    };
    files::write_atomically(&folder.join(MARKDOWN), markdown.as_bytes())?;
    outputs.push(("markdown-report", folder.join(MARKDOWN).display().to_string()));
    runner::add_summary(&markdown)?;
    Ok(runner::set_outputs(&outputs)?)
}

fn write_reports(folder: &Path) -> Result<(Vec<Outcome>, Gate), Failure> {
    // These inputs are checked now, since the later steps that use them cannot fail the job.
    inputs::commenting()?;
    inputs::uploads_page()?;
    let mut arguments = inputs::gate()?;
    arguments.output.start_log();
    arguments
        .output
        .formats
        .extend(REPORTS.map(|(_, format, file)| Destination { format, file: Some(folder.join(file)) }));
    Ok((judge::gate(&arguments)?.outcomes, arguments))
}

/// Writes the annotations, and returns the Markdown report and the step's outputs.
fn announce(
    outcomes: &[Outcome],
    Gate { judging, output, .. }: &Gate,
    folder: &Path,
) -> Result<(String, Outputs), Failure> {
    let event = Event::current()?;
    let has_failed = Verdict::of(outcomes) == Verdict::Fail;
    let label = inputs::input("accept-label")
        .filter(|label| has_failed && event.is_some_and(|event| event.has_label(label)));
    let fails_job = has_failed && judging.fail_on_regression && label.is_none();
    let summary = outcomes.iter().fold(Summary::default(), |total, outcome| total.plus(&outcome.summary));
    runner::log(&github::annotations(outcomes, if fails_job { Level::Error } else { Level::Warning }));

    let accepted = label
        .as_deref()
        .map(|label| format!("\nThis regression is accepted by the label {}.\n", markdown::code(label)));
    let mut outputs = vec![
        ("verdict", if has_failed { "fail" } else { "pass" }.to_owned()),
        ("status", if fails_job { REGRESSION } else { 0 }.to_string()),
        ("accepted", label.is_some().to_string()),
        ("average-growth", summary.avg_growth.map(|growth| format!("{:.2}", growth.0)).unwrap_or_default()),
        ("worsened", summary.worsened.to_string()),
    ];
    outputs.extend(REPORTS.map(|(output, _, file)| (output, folder.join(file).display().to_string())));
    outputs.extend(inputs::uploads_page()?.then(|| ("artifact", inputs::artifact_name())));
    let limit = output.markdown_limit.unwrap_or(markdown::DEFAULT_LIMIT).min(markdown::DEFAULT_LIMIT);
    Ok((markdown::report(outcomes, output.top, limit) + &accepted.unwrap_or_default(), outputs))
}
