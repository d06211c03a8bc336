//! JUnit XML: a suite for each build, a failed test for each finding, and a passed one for each
//! threshold or budget that holds.

use quick_xml::escape::escape;

use super::annotations::annotations;
use super::text::one_line;
use super::wording;
use crate::gate::outcome::Outcome;

pub(crate) fn report(outcomes: &[Outcome]) -> String {
    let suites: Vec<_> = outcomes.iter().map(suite).collect();
    let tests: usize = suites.iter().map(|(_, tests)| tests).sum();
    let failures: usize = outcomes.iter().map(|outcome| outcome.findings.len()).sum();
    let suites: String = suites.into_iter().map(|(xml, _)| xml).collect();
    format!(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"frame-diff\" tests=\"{tests}\" failures=\"{failures}\" errors=\"0\">\n{suites}</testsuites>\n"
    )
}

/// The XML, and how many tests it holds.
fn suite(outcome: &Outcome) -> (String, usize) {
    let title = text(&wording::title(outcome));
    let failed = annotations(std::slice::from_ref(outcome)).into_iter().map(|finding| {
        let (rule, lines) =
            (text(&finding.violation.rule), Vec::from_iter(finding.lines.iter().map(|it| text(it))));
        let (message, body) = (&lines[0], lines.join("\n"));
        let function = finding.violation.function.as_deref();
        let name = function.map_or(rule.clone(), |function| format!("{rule}: {}", text(function)));
        let failure = format!("<failure type=\"{rule}\" message=\"{message}\">{body}</failure>");
        let place = format!("file=\"{}\" line=\"{}\"", text(&finding.file), finding.line);
        let opening = format!("<testcase classname=\"{title}\" name=\"{name}\" {place}>");
        format!("    {opening}\n      {failure}\n    </testcase>\n")
    });
    let thresholds = outcome.thresholds.iter().filter(|it| !it.exceeded && !it.is_off());
    let budgets = outcome.budgets.iter().filter(|budget| budget.headroom.is_some());
    let passed = (thresholds.map(|threshold| threshold.name.clone()))
        .chain(budgets.map(|budget| format!("budget: {}", budget.pattern)))
        .map(|name| format!("    <testcase classname=\"{title}\" name=\"{}\"/>\n", text(&name)));
    let cases: Vec<_> = failed.chain(passed).collect();
    let totals = [wording::counts(&outcome.summary), wording::totals(outcome)];
    let output: Vec<_> = outcome.warnings.iter().chain(&totals).map(|line| text(line)).collect();
    let output = format!("<system-out>{}</system-out>", output.join("\n"));
    let (tests, failures) = (cases.len(), outcome.findings.len());
    let opening =
        format!("<testsuite name=\"{title}\" tests=\"{tests}\" failures=\"{failures}\" errors=\"0\">");
    (format!("  {opening}\n{}    {output}\n  </testsuite>\n", cases.concat()), tests)
}

/// XML cannot hold most control characters, even escaped.
fn text(raw: &str) -> String {
    escape(one_line(raw)).into_owned()
}
