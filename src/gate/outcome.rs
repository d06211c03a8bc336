//! The result of judging. It is the JSON report, and every other format is drawn from it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::findings::Finding;
use super::thresholds::limit::OFF;
use crate::explain::{Cause, Explanation};
use crate::graph::result::Depths;
use crate::location::Location;
use crate::model::{Certainty, Frame, Origin, SkippedLine};
use crate::name::short_name;
use crate::units::{Bytes, Percent, Slots};

pub(crate) const FORMAT: u64 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub format: u64,
    pub verdict: Verdict,
    /// Which baseline was used, in words.
    pub baseline: String,
    pub target: String,
    pub slot_bytes: u8,
    pub profile: Option<String>,
    pub artifacts: Vec<String>,
    /// In a run of several builds: the flags that chose this one's features.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub feature_flags: Vec<String>,
    /// The workspace's folder within its repository, which relative paths start from.
    pub folder: Option<String>,
    pub warnings: Vec<String>,
    pub skipped_lines: Vec<SkippedLine>,
    pub summary: Summary,
    pub metrics: Vec<Metric>,
    pub thresholds: Vec<Threshold>,
    pub budgets: Vec<Budget>,
    /// `None` where the calls are not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub depth: Option<Depths>,
    /// One for each cause of the violations, the most dangerous first.
    #[serde(default)]
    pub findings: Vec<Finding>,
    pub violations: Vec<Violation>,
    /// The config that would accept the violations.
    pub allowances: Option<Allowances>,
    /// Largest first.
    pub changes: Vec<Change>,
    /// Under `--explain`: each cause once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub causes: Vec<SharedCause>,
    /// Under `--explain`: the functions that the violations are about.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub explanations: Vec<Explanation>,
    /// Without `--explain`: the command that explains the first violation.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub explain_command: Option<String>,
    /// Types for the calls through pointers could change the verdict, or clear a function that it blames.
    #[serde(skip)]
    pub hangs_on_guess: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SharedCause {
    #[serde(flatten)]
    pub cause: Cause,
    /// The function of each violation that has this cause.
    pub functions: Vec<String>,
}

/// The result of `depth`, which has no baseline.
#[derive(Serialize)]
pub(crate) struct DepthOutcome {
    pub format: u64,
    pub verdict: Verdict,
    pub target: String,
    pub profile: Option<String>,
    pub artifacts: Vec<String>,
    pub warnings: Vec<String>,
    /// The limits that were set or are broken. Without any, nothing was checked.
    pub thresholds: Vec<Threshold>,
    pub violations: Vec<Violation>,
    #[serde(flatten)]
    pub depths: Depths,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Verdict {
    Pass,
    Fail,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    pub matched: usize,
    /// The paired functions that the slot totals cover.
    pub averaged: usize,
    pub base_slots: Slots,
    pub new_slots: Slots,
    /// In percent. `None` for growth from no slots at all.
    pub avg_growth: Option<Percent>,
    pub worsened: usize,
    pub improved: usize,
    pub added: usize,
    pub removed: usize,
    pub moved: usize,
    pub allowed: usize,
    pub ignored: usize,
    pub dynamic: usize,
    pub unknown: usize,
    /// The weighted averages, which only `--weights` gives.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub weighted: Option<Weighted>,
}

/// Averages over a profile's samples. `None` where no function with that figure has a sample.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Weighted {
    pub base_slots: Option<f64>,
    pub new_slots: Option<f64>,
    pub base_spill_cost: Option<f64>,
    pub new_spill_cost: Option<f64>,
}

/// A threshold, and the figure that it was held against.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Threshold {
    pub name: String,
    pub value: String,
    pub limit: String,
    pub exceeded: bool,
    /// The value is no bound, so a run can break the limit although the value keeps to it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_unsure: bool,
}

/// A figure that the user's settings define.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Metric {
    pub name: String,
    /// Its value, or the largest if it has one for each function. `None` if that is not a finite number.
    pub value: Option<f64>,
    pub is_per_function: bool,
}

/// A budget, and the largest function under it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Budget {
    pub pattern: String,
    pub limit: Bytes,
    pub function: String,
    pub bytes: Option<Bytes>,
    pub certainty: Certainty,
    /// `None` where the budget is broken.
    pub headroom: Option<Bytes>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Violation {
    pub rule: String,
    /// `None` for a rule about all functions together.
    pub function: Option<String>,
    /// The `async fn` whose body that function is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub async_fn: Option<String>,
    pub message: String,
    pub artifact: Option<String>,
    pub location: Option<Location>,
    /// The `Cargo.toml` of the artifact's package.
    pub manifest: Option<String>,
    /// The function's two frames, which tell it from others of its name.
    #[serde(skip)]
    pub frames: [Option<Bytes>; 2],
    /// The address of the function to look at: its own, or for a root the one at fault.
    #[serde(skip)]
    pub subject: usize,
    /// It would not be a violation if no guessed call were real.
    #[serde(skip)]
    pub hangs_on_guess: bool,
    /// For a rule on stacks: the narrowest table that accepts it.
    #[serde(skip)]
    pub accept: Option<Acceptance>,
    #[serde(skip)]
    pub frameless: Option<Frameless>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
}

/// A cause of a violation that lies in no frame, such as a stack that got smaller.
#[derive(Clone, Debug)]
pub(crate) struct Frameless {
    pub help: &'static str,
    /// The static or the task that took the stack's RAM, and a sentence that says so.
    pub taker: Option<(String, String)>,
}

/// An `[[allow-root]]` or `[[allow-recursion]]` table.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Acceptance {
    Root { function: String, up_to: Bytes, unbounded: bool, lacks_room: bool },
    Recursion { function: String, up_to: Bytes, endless: bool },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Allowances {
    /// Where to paste them, in words.
    pub file: String,
    pub toml: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Change {
    pub name: String,
    /// The `async fn` whose body it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub async_fn: Option<String>,
    /// The baseline's name for it, where that differs.
    pub base_name: Option<String>,
    pub artifact: String,
    pub origin: Origin,
    pub status: Status,
    pub base_bytes: Option<Bytes>,
    pub new_bytes: Option<Bytes>,
    pub base_certainty: Option<Certainty>,
    pub new_certainty: Option<Certainty>,
    pub counted_growth: Bytes,
    pub moved_bytes: Bytes,
    /// The reason of the allowance that accepted it.
    pub reason: Option<String>,
    pub location: Option<Location>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    Worsened,
    /// Only its certainty changed, or a side has no figure.
    Uncertain,
    Added,
    Allowed,
    Moved,
    Improved,
    Removed,
    Ignored,
    Unchanged,
}

impl Verdict {
    pub(super) fn on(violations: &[Violation]) -> Self {
        if violations.is_empty() { Self::Pass } else { Self::Fail }
    }

    /// The one verdict on several builds.
    pub fn of(outcomes: &[Outcome]) -> Self {
        let passes = |outcome: &Outcome| outcome.verdict == Self::Pass && outcome.violations.is_empty();
        if outcomes.iter().all(passes) { Self::Pass } else { Self::Fail }
    }
}

impl Violation {
    /// Its function's name as the user wrote it, cut to fit a sentence.
    pub fn short_name(&self) -> Option<String> {
        self.async_fn.as_ref().or(self.function.as_ref()).map(|name| short_name(name))
    }

    pub fn short_message(&self) -> String {
        match self.function.as_ref().zip(self.short_name()) {
            Some((name, short)) => self.message.replacen(name, &short, 1),
            None => self.message.clone(),
        }
    }
}

impl Threshold {
    pub fn is_off(&self) -> bool {
        self.limit == OFF
    }

    /// `None` where the value keeps to the limit, but is no bound.
    pub fn holds(&self) -> Option<bool> {
        (self.exceeded || !self.is_unsure).then_some(!self.exceeded)
    }

    pub(super) fn of_size(
        name: &str,
        largest: Option<Bytes>,
        limit: String,
        violations: &[Violation],
    ) -> Self {
        Self {
            name: name.to_owned(),
            value: largest.map_or("none".to_owned(), |bytes| format!("{bytes} bytes")),
            limit,
            exceeded: violations.iter().any(|violation| violation.rule == name),
            is_unsure: false,
        }
    }

    pub(super) fn mark_as_unsure(&mut self) {
        self.value += ", and a run can take more";
        self.is_unsure = true;
    }
}

impl Summary {
    pub fn plus(self, other: &Self) -> Self {
        let sum = |count: fn(&Self) -> usize| count(&self).saturating_add(count(other));
        let (base_slots, new_slots) = (self.base_slots + other.base_slots, self.new_slots + other.new_slots);
        Self {
            matched: sum(|summary| summary.matched),
            averaged: sum(|summary| summary.averaged),
            base_slots,
            new_slots,
            avg_growth: new_slots.growth_from(base_slots),
            worsened: sum(|summary| summary.worsened),
            improved: sum(|summary| summary.improved),
            added: sum(|summary| summary.added),
            removed: sum(|summary| summary.removed),
            moved: sum(|summary| summary.moved),
            allowed: sum(|summary| summary.allowed),
            ignored: sum(|summary| summary.ignored),
            dynamic: sum(|summary| summary.dynamic),
            unknown: sum(|summary| summary.unknown),
            // Weighted averages cannot be added up, since each build has samples of its own.
            weighted: None,
        }
    }

    /// The average slots of the baseline and of the new build.
    pub fn averages(&self) -> [f64; 2] {
        [self.base_slots, self.new_slots].map(|slots| slots.0 as f64 / self.averaged.max(1) as f64)
    }

    pub fn growth_text(&self) -> String {
        self.avg_growth.map_or("up from 0".to_owned(), |growth| format!("{:+.2}%", growth.0))
    }
}

impl Change {
    /// As the user wrote it, cut to fit a row.
    pub fn short_name(&self) -> String {
        short_name(self.async_fn.as_ref().unwrap_or(&self.name))
    }

    pub fn base_frame(&self) -> Option<Frame> {
        Frame::from_parts(self.base_bytes, self.base_certainty?)
    }

    pub fn new_frame(&self) -> Option<Frame> {
        Frame::from_parts(self.new_bytes, self.new_certainty?)
    }

    /// How much the frame itself changed, a missing function counting as none. `None` if unknown.
    pub fn difference(&self) -> Option<i128> {
        let bytes = |frame: Option<Frame>| {
            frame.map_or(Some(0), |frame| frame.bytes().map(|bytes| i128::from(bytes.0)))
        };
        Some(bytes(self.new_frame())? - bytes(self.base_frame())?)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
