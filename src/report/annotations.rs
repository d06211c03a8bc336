//! Findings as code hosts want them: each on a line of a file in the repository.

use super::wording;
use crate::digest::digest;
use crate::gate::findings::Finding;
use crate::gate::outcome::{Outcome, Violation};
use crate::location::is_in_project;
use crate::model::saved::numbered;

const HOW_TO_GET_LINES: &str =
    "To see this on the function's line, set `debug = \"line-tables-only\"` in the profile.";

pub(super) struct Annotation<'a> {
    /// The finding's most dangerous violation.
    pub violation: &'a Violation,
    /// The finding's message, then a line for each of its consequences, and one for its advice.
    pub lines: Vec<String>,
    /// Relative to the repository's root.
    pub file: String,
    pub line: u64,
    /// The same for as long as the same function breaks the same rule, and unique in a report.
    pub fingerprint: String,
}

pub(super) fn annotations(outcomes: &[Outcome]) -> Vec<Annotation<'_>> {
    let mut all = Vec::new();
    for outcome in outcomes {
        all.extend(outcome.findings.iter().filter_map(|it| annotation(it, outcome, outcomes.len() > 1)));
    }
    let unique: Vec<_> = numbered(all.iter().map(|it| it.fingerprint.as_str())).iter().map(digest).collect();
    all.iter_mut().zip(unique).for_each(|(annotation, fingerprint)| annotation.fingerprint = fingerprint);
    all
}

fn annotation<'a>(
    finding: &'a Finding,
    outcome: &'a Outcome,
    is_one_of_many: bool,
) -> Option<Annotation<'a>> {
    let violation = outcome.consequences(finding).next()?;
    let mut message = wording::headline(finding, outcome);
    if is_one_of_many {
        message = format!("{message} [{}]", wording::title(outcome));
    }
    let place = finding.location.as_ref().filter(|location| location.is_in_project());
    match (place, &finding.location) {
        (None, Some(location)) => message = format!("{message}. It is at {location}."),
        (None, None) if violation.function.is_some() => message = format!("{message}. {HOW_TO_GET_LINES}"),
        _ => {}
    }
    let manifest = violation.manifest.as_deref().filter(|manifest| is_in_project(manifest));
    let (file, line) = place.map_or((manifest.unwrap_or("Cargo.toml"), 1), |at| (&at.file, at.line));
    let consequences =
        wording::consequences(finding, outcome, None).into_iter().map(|it| format!("- {}", it.text));
    let help = finding.help.iter().map(|help| format!("Help: {help}."));
    let identity = [
        outcome.folder.as_ref(),
        Some(&outcome.target),
        outcome.profile.as_ref(),
        violation.artifact.as_ref(),
        Some(&violation.rule),
        violation.function.as_ref(),
    ];
    Some(Annotation {
        violation,
        lines: std::iter::once(message).chain(consequences).chain(help).collect(),
        file: outcome.folder.as_deref().into_iter().chain([file]).collect::<Vec<_>>().join("/"),
        line,
        fingerprint: identity.map(|part| part.map_or("", String::as_str)).join("\n"),
    })
}
