//! SARIF 2.1.0, for code scanning.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use super::annotations::{Annotation, annotations};
use super::wording;
use crate::gate::outcome::Outcome;
use crate::units::counted;

/// GitHub rejects a run that has more.
const MOST_RESULTS: usize = 25_000;
const ESCAPED_IN_PATHS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub(crate) fn report(outcomes: &[Outcome]) -> String {
    let findings = annotations(outcomes);
    let rules: BTreeSet<_> = findings.iter().map(|finding| &finding.violation.rule).collect();
    let rules = rules.into_iter().map(
        |rule| json!({"id": rule, "shortDescription": {"text": format!("The stack got worse: {rule}")}}),
    );
    let left_out = (findings.len() > MOST_RESULTS)
        .then(|| format!("{} left out", counted(findings.len() - MOST_RESULTS, "finding")));
    let warnings = outcomes
        .iter()
        .flat_map(|outcome| &outcome.warnings)
        .chain(&left_out)
        .map(|warning| json!({"level": "warning", "message": message(warning)}));
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": env!("CARGO_PKG_NAME"),
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.collect::<Vec<_>>(),
            }},
            "invocations": [{
                "executionSuccessful": true,
                "toolExecutionNotifications": warnings.collect::<Vec<_>>(),
            }],
            "properties": {"totals": outcomes.iter().map(wording::totals).collect::<Vec<_>>()},
            "results": findings.iter().take(MOST_RESULTS).map(result).collect::<Vec<_>>(),
        }],
    });
    format!("{log:#}\n")
}

fn result(finding: &Annotation<'_>) -> Value {
    let function =
        finding.violation.function.iter().map(|name| json!({"fullyQualifiedName": name, "kind": "function"}));
    json!({
        "ruleId": finding.violation.rule,
        "level": "error",
        "message": message(&finding.lines.join("\n")),
        "locations": [{
            "physicalLocation": {
                "artifactLocation": {"uri": utf8_percent_encode(&finding.file, ESCAPED_IN_PATHS).to_string()},
                "region": {"startLine": finding.line.max(1)},
            },
            "logicalLocations": function.collect::<Vec<_>>(),
        }],
        // GitHub reads only `primaryLocationLineHash`. By default it hashes the line's text for that, which many
        // findings share.
        "partialFingerprints": {
            "frameDiff/v1": finding.fingerprint,
            "primaryLocationLineHash": format!("{}:1", finding.fingerprint),
        },
    })
}

/// In SARIF's plain text, `[text](target)` is a link. Braces count only where there are arguments.
fn message(text: &str) -> Value {
    let has_link = text.contains("](");
    json!({"text": if has_link { text.replace('\\', "\\\\").replace("](", "\\](") } else { text.to_owned() }})
}
