//! GitLab's code quality report.

use serde_json::{Value, json};

use super::findings::findings;
use crate::gate::outcome::Outcome;

pub(crate) fn report(outcomes: &[Outcome]) -> String {
    let issues = findings(outcomes).into_iter().map(|finding| {
        json!({
            "description": finding.message,
            "check_name": format!("frame-diff/{}", finding.violation.rule),
            "fingerprint": finding.fingerprint,
            "severity": "major",
            "location": {"path": finding.file, "lines": {"begin": finding.line}},
        })
    });
    format!("{:#}\n", issues.collect::<Value>())
}
