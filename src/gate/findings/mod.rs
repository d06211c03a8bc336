//! Groups the violations by their cause. Each finding has one message, one place and one setting that accepts it.

mod accept;
mod danger;
mod groups;
mod suspects;
mod words;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use self::suspects::Suspects;
use super::classify::Judged;
use super::outcome::{Allowances, Outcome, Violation};
use super::owners::AllOwners;
use super::settings::Settings;
use super::totals::Totals;
use crate::diff::{Diff, Entry};
use crate::explain::{Explanation, Sources};
use crate::location::Location;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Finding {
    pub message: String,
    /// The edited line where that is known, and else the function to look at.
    pub location: Option<Location>,
    #[serde(default)]
    pub help: Option<String>,
    /// The TOML that accepts it. `None` for a budget or a rule on all functions together, which no table lifts.
    pub accept: Option<String>,
    /// Places in the list of violations, the most dangerous first.
    pub violations: Vec<usize>,
}

/// What is known beyond the two batches. Findings are made without it too, from the calls and the sizes alone.
#[derive(Default)]
pub(crate) struct Clues {
    pub sources: Sources,
    /// The explanations of the suspects that `investigate` was given, in the same order. The list may end early.
    pub explanations: Vec<Explanation>,
}

/// What the gate has worked out on its way to the violations.
pub(super) struct Case<'a> {
    pub diff: &'a Diff<'a>,
    pub settings: &'a Settings,
    pub functions: &'a [Judged<'a>],
    /// The functions that broke a threshold or a rule by themselves.
    pub offenders: &'a [&'a Judged<'a>],
    pub totals: &'a Totals,
}

/// Sets `findings` and `allowances`. `investigate` gets the functions that it should find clues on.
pub(super) fn add(
    outcome: &mut Outcome,
    case: &Case<'_>,
    investigate: impl for<'a> FnOnce(&mut Outcome, &[&'a Entry<'a>]) -> Clues,
) {
    if outcome.violations.is_empty() {
        return;
    }
    let mut owners = AllOwners::default();
    let mut suspects = Suspects::of(outcome, case, &mut owners);
    let clues = investigate(outcome, &Vec::from_iter(suspects.all.iter().map(|it| it.entry)));
    suspects.diagnose(&outcome.violations, &clues, &mut owners);

    let mut groups = groups::of(&suspects, &outcome.violations, &mut owners);
    groups.iter_mut().for_each(|group| danger::sort(&mut group.violations, &outcome.violations, &suspects));
    groups.sort_by_key(|group| {
        group.violations.first().map(|&it| danger::of(it, &outcome.violations, &suspects))
    });
    let tables = accept::tables(&groups, &outcome.violations, case, &mut owners);
    let all_tables = Vec::from_iter(tables.iter().flatten().map(String::as_str)).join("\n");
    outcome.allowances =
        (!all_tables.is_empty()).then(|| Allowances { file: case.settings.home.file(), toml: all_tables });
    let mut known = words::Known::default();
    let findings = groups.iter().zip(tables).map(|(group, accept)| Finding {
        accept,
        ..words::finding(group, outcome, &clues.sources, &mut known)
    });
    outcome.findings = findings.collect();
}

impl Outcome {
    /// Repairs the findings of a result that was read from a file. Older releases wrote none, so each violation then
    /// becomes one.
    pub fn complete_findings(&mut self) {
        let count = self.violations.len();
        self.findings.iter_mut().for_each(|finding| finding.violations.retain(|&place| place < count));
        self.findings.retain(|finding| !finding.violations.is_empty());
        if self.findings.is_empty() {
            let finding = |(place, violation): (usize, &Violation)| Finding {
                message: violation
                    .cause
                    .as_ref()
                    .map_or_else(|| violation.short_message(), |it| it.message.clone()),
                location: violation.location.clone(),
                help: violation.cause.as_ref().and_then(|cause| cause.remedy.clone()),
                accept: None,
                violations: vec![place],
            };
            self.findings = self.violations.iter().enumerate().map(finding).collect();
        }
    }

    /// Drops the other violations, and the findings that are left without any.
    pub fn retain_violations(&mut self, is_kept: impl Fn(&Violation) -> bool) {
        let kept = (0..self.violations.len()).filter(|&place| is_kept(&self.violations[place]));
        let new_places = FxHashMap::from_iter(kept.zip(0..));
        self.violations.retain(is_kept);
        for finding in &mut self.findings {
            finding.violations =
                finding.violations.iter().filter_map(|it| new_places.get(it)).copied().collect();
        }
        self.findings.retain(|finding| !finding.violations.is_empty());
    }

    pub fn consequences<'a>(&'a self, finding: &'a Finding) -> impl Iterator<Item = &'a Violation> + Clone {
        finding.violations.iter().filter_map(|&place| self.violations.get(place))
    }
}
