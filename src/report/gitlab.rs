//! GitLab's code quality report.

use serde_json::{Value, json};

use super::annotations::annotations;
use crate::digest::digest;
use crate::gate::outcome::Outcome;

pub(crate) fn report(outcomes: &[Outcome]) -> String {
    let issues = annotations(outcomes).into_iter().map(|finding| {
        json!({
            "description": finding.lines.join("\n"),
            "check_name": format!("frame-diff/{}", finding.violation.rule),
            "fingerprint": finding.fingerprint,
            "severity": "major",
            "location": {"path": finding.file, "lines": {"begin": finding.line}},
        })
    });
    format!("{:#}\n", issues.chain(outcomes.iter().flat_map(warnings)).collect::<Value>())
}

/// An issue must have a place, so a warning is put on the workspace's manifest.
fn warnings(outcome: &Outcome) -> impl Iterator<Item = Value> {
    let manifest =
        outcome.folder.as_ref().map_or("Cargo.toml".to_owned(), |folder| format!("{folder}/Cargo.toml"));
    outcome.warnings.iter().map(move |warning| {
        json!({
            "description": warning,
            "check_name": "frame-diff/warning",
            "fingerprint": digest((&manifest, &outcome.target, &outcome.profile, warning)),
            "severity": "info",
            "location": {"path": manifest, "lines": {"begin": 1}},
        })
    })
}
