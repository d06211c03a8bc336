//! Judges a build against a stored snapshot, as the gate judges it against a baseline.

use std::collections::HashSet;
use std::error::Error;
use std::io::{self, Write};

use insta::{Comparator, Snapshot};

use super::baseline::Baseline;
use super::functions::Functions;
use super::rows;
use crate::api::{Frames, Gate, Report};
use crate::diff::Diff;
use crate::gate::judge;
use crate::gate::outcome::{Outcome, Status, Verdict};
use crate::gate::settings::Settings;
use crate::gate::thresholds::limit::Limit;
use crate::gate::thresholds::table::{MAX_GROWTH, MAX_NEW_FRAME};
use crate::graph::{Assumptions, CallGraph};
use crate::report::text::indented;

#[derive(Clone)]
pub(super) struct ByThresholds {
    pub frames: Frames,
    pub functions: Functions,
    pub gate: Gate,
}

impl Comparator for ByThresholds {
    fn matches(&self, reference: &Snapshot, test: &Snapshot) -> bool {
        if insta::DefaultComparator.matches(reference, test) {
            return true;
        }
        match self.judge(&reference.as_text().map(ToString::to_string).unwrap_or_default()) {
            Ok(report) if report.passed() => return true,
            Ok(report) => tell(&format!("{report}\nTo accept this, run `cargo insta review`.")),
            Err(error) => {
                tell(&indented(&format!("The stored snapshot cannot be judged against: {error}"), ""))
            }
        }
        false
    }

    fn dyn_clone(&self) -> Box<dyn Comparator> {
        Box::new(self.clone())
    }
}

impl ByThresholds {
    fn judge(&self, stored: &str) -> Result<Report, Box<dyn Error>> {
        let stored = rows::read(stored, &self.functions)?;
        let sizes: Vec<_> = stored.values().flatten().filter_map(|row| row.function.frame.bytes()).collect();
        let is_full = self.functions.most.is_some_and(|most| sizes.len() >= most);
        let floor = sizes.into_iter().min().filter(|_| is_full);
        let max_growth = self.gate.0.thresholds.get(&MAX_GROWTH).bytes();
        let baseline = Baseline { functions: &self.functions, floor, max_growth };

        let new = &*self.frames.0;
        // A lone artifact may have been renamed.
        let lone = stored.values().next().filter(|_| stored.len() == 1 && new.artifacts.len() == 1);
        let entries = new.artifacts.iter().flat_map(|artifact| {
            let rows = lone.or(stored.get(artifact.name.as_str())).map_or(&[][..], Vec::as_slice);
            baseline.entries(rows, artifact, &CallGraph::of(artifact, &new.target, &Assumptions::default()))
        });
        let diff =
            Diff { base: None, new, entries: entries.collect(), pairs: Vec::new(), warnings: Vec::new() };

        let mut outcome = judge(&diff, &self.settings(&baseline), "the stored snapshot")?;
        keep_to_changes(&mut outcome);
        let has_newcomer = outcome.changes.iter().any(|change| change.status == Status::Added);
        outcome.warnings.extend(floor.filter(|_| has_newcomer).map(|floor| {
            format!(
                "a function that is new to the largest may have grown from {floor} bytes or less, so max-new-frame is at most that plus max-growth"
            )
        }));
        Ok(Report(outcome))
    }

    fn settings(&self, baseline: &Baseline<'_>) -> Settings {
        let mut settings = self.gate.0.clone();
        if let Some(limit) = baseline.floor.zip(baseline.max_growth).map(|(floor, growth)| floor + growth)
            && settings.thresholds.get(&MAX_NEW_FRAME).bytes().is_none_or(|most| most > limit)
        {
            settings.thresholds.set(&MAX_NEW_FRAME, Limit::Size(limit));
        }
        // A budget may be for another artifact, which is no error here.
        settings.budgets.retain(|pattern, _| !self.frames.matching(&pattern.clone().into()).is_empty());
        settings
    }
}

/// Drops the violations of functions that did not change, since the gate also applies budgets and `max-frame` to
/// functions that the snapshot does not cover. Also drops the parts of the report that are of no use in a test.
fn keep_to_changes(outcome: &mut Outcome) {
    let changed: HashSet<_> = outcome.changes.iter().map(|change| change.name.clone()).collect();
    outcome.retain_violations(|found| found.function.as_ref().is_none_or(|name| changed.contains(name)));
    if outcome.violations.is_empty() {
        outcome.verdict = Verdict::Pass;
    }
    outcome.allowances = None;
    outcome.findings.iter_mut().for_each(|finding| finding.accept = None);
    outcome.budgets.clear();
    outcome.warnings.clear();
}

/// Insta takes only yes or no from a comparator, so the reason goes to the test's output.
fn tell(reason: &str) {
    // `cargo insta test` makes every test pass, and what a passing test printed is dropped.
    if std::env::var_os("INSTA_FORCE_PASS").is_some_and(|value| value == "1") {
        let _ = writeln!(io::stderr().lock(), "\n{reason}\n");
    } else {
        eprintln!("{reason}\n");
    }
}
