//! The thresholds on one function.

use super::classify::{Judged, size_to_allow};
use super::outcome::{Status, Threshold, Violation};
use super::thresholds::{Check, InForce, Row, Thresholds, table};
use crate::diff::{Entry, Sides};
use crate::model::{Artifact, Frame, Function, Origin};
use crate::runtime::rust_std::values::unavoidable_bytes;
use crate::units::Bytes;

const CERTAINTY: &str = "certainty";
const ALLOWANCE: &str = "allowance";

/// The thresholds of the table that are held against each function, with their limits.
pub(super) struct PerFunction(Vec<FunctionCheck>);

struct FunctionCheck {
    limit: InForce,
    figure: fn(&Judged<'_>) -> Option<Bytes>,
    finding: fn(&Judged<'_>, InForce) -> Option<String>,
}

impl PerFunction {
    pub fn new(thresholds: &Thresholds) -> Self {
        let check = |row: &Row| match row.check {
            Check::Function { figure, finding } => {
                Some(FunctionCheck { limit: thresholds.get(row), figure, finding })
            }
            _ => None,
        };
        Self(table::ALL.iter().filter_map(check).collect())
    }

    pub fn violations(&self, judged: &Judged<'_>) -> Vec<Violation> {
        if !judged.is_held_to_thresholds() {
            return Vec::new();
        }
        let outgrown = judged.outgrown.map(|allowance| {
            format!(
                "; its allowance covers {} frames up to {} bytes",
                if allowance.inexact { "all" } else { "exact" },
                allowance.up_to.0
            )
        });
        let findings = self.0.iter().map(|check| (check.limit.name, (check.finding)(judged, check.limit)));
        let violation = |(rule, finding): (_, Option<String>)| {
            Some(Violation::of(judged.entry, rule, &(finding? + outgrown.as_deref().unwrap_or_default())))
        };
        let found: Vec<_> =
            findings.chain([(CERTAINTY, certainty(judged.entry))]).filter_map(violation).collect();
        if found.is_empty() {
            Vec::from_iter(violation((ALLOWANCE, outgrew_allowance(judged))))
        } else {
            found
        }
    }

    /// The report's rows: each threshold, with the largest figure that it was held against.
    pub fn thresholds(&self, functions: &[Judged<'_>], violations: &[Violation]) -> Vec<Threshold> {
        let threshold = |&FunctionCheck { limit, figure, .. }: &FunctionCheck| {
            let held = functions.iter().filter(|judged| judged.is_held_to_thresholds());
            let figures = held.filter_map(|judged| Some((figure(judged)?, judged.function())));
            let largest = figures.clone().max_by_key(|&(bytes, _)| bytes);
            let mut threshold =
                Threshold::of_size(limit.name, largest.map(|it| it.0), limit.limit.to_string(), violations);
            if limit.is_on() && figures.clone().any(|(_, it)| matches!(it.frame, Frame::Dynamic(_))) {
                threshold.mark_as_unsure();
            }
            // Only `max-new-frame` lets a figure pass that is over it.
            if largest.zip(limit.bytes()).is_some_and(|((bytes, _), most)| bytes > most)
                && !threshold.exceeded
            {
                threshold.value += ", but in std or a dependency, which may have more";
            }
            threshold
        };
        self.0.iter().map(threshold).collect()
    }
}

/// Growth within the tolerance is not held against `max-growth`, so a larger tolerance replaces that limit.
pub(super) fn tolerance_warning(thresholds: &Thresholds, functions: &[Judged<'_>]) -> Option<String> {
    let [tolerance, limit] = [&table::TOLERANCE, &table::MAX_GROWTH].map(|row| thresholds.get(row));
    let passed = limit.bytes()? + Bytes(1)..=tolerance.bytes()?;
    let has_passed = |it: &Judged<'_>| it.is_held_to_thresholds() && passed.contains(&it.entry.shift.growth);
    (!passed.is_empty() && (limit.is_set || functions.iter().any(has_passed))).then(|| {
        format!("{tolerance} is above {limit}, so a frame may grow by that much; lower the one, or raise the other")
    })
}

pub(super) fn growth(judged: &Judged<'_>) -> Option<Bytes> {
    (judged.status == Status::Worsened).then_some(judged.entry.shift.growth)
}

/// A frame that the baseline could not measure has nothing to be compared with, so it counts as new.
pub(super) fn new_frame(judged: &Judged<'_>) -> Option<Bytes> {
    let bytes = judged.function().frame.bytes()?;
    match judged.entry.sides.base() {
        Some(base) => (base.frame == Frame::Unknown).then_some(bytes),
        None => (judged.status == Status::Added).then_some(judged.entry.shift.growth),
    }
}

pub(super) fn grew_too_much(judged: &Judged<'_>, limit: InForce) -> Option<String> {
    if growth(judged)? <= limit.bytes()? {
        return None;
    }
    let shift = judged.entry.shift;
    let (before, after) = (judged.entry.sides.base()?.frame, judged.function().frame);
    let how = if after.bytes() < before.bytes() {
        format!("and the new functions that it calls take {} bytes more than it did alone", shift.growth)
    } else if shift.moved > Bytes::ZERO {
        format!("grew by {} bytes ({before} → {after}, of which {} only moved)", shift.growth, shift.moved)
    } else {
        format!("grew by {} bytes ({before} → {after})", shift.growth)
    };
    Some(format!("{how}, over {limit}"))
}

pub(super) fn is_new_and_large(judged: &Judged<'_>, limit: InForce) -> Option<String> {
    let entry = judged.entry;
    let (function, is_added) = (judged.function(), entry.sides.base().is_none());
    let most = limit.bytes()?;
    let is_strict = function.origin == Origin::Workspace
        || (entry.may_have_existed && function.origin == Origin::Dependency);
    if function.frame == Frame::Unknown {
        return (is_added && is_strict)
            .then(|| format!("is new and could not be measured, so it may be over {limit}"));
    }
    // Code outside the workspace gets twice the limit, since one call to std's `sort` brings a frame of 4,152 bytes.
    let (allowed, times) = if is_strict { (most, "") } else { (most + most, "twice ") };
    let moved = if entry.shift.moved > Bytes::ZERO {
        format!(", of which {} only moved", entry.shift.moved)
    } else {
        String::new()
    };
    let what = if is_added { "is new, with" } else { "could not be measured in the baseline, and has" };
    (new_frame(judged)? - unavoidable_bytes(function) > allowed)
        .then(|| format!("{what} a frame of {} bytes{moved}, over {times}{limit}", function.frame))
}

/// An allowance states the most that is safe, so growth past it fails even if no threshold is broken.
fn outgrew_allowance(judged: &Judged<'_>) -> Option<String> {
    let (size, growth) = (size_to_allow(judged.entry), growth(judged)?);
    (size > judged.outgrown?.up_to.0).then(|| format!("grew by {growth} bytes, to {size}"))
}

fn certainty(entry: &Entry<'_>) -> Option<String> {
    let Sides::Both { base, new } = entry.sides else { return None };
    let why = || new.uncertainty.map(|uncertainty| format!(": {uncertainty}")).unwrap_or_default();
    match (base.frame, new.frame) {
        (Frame::Exact(before), Frame::Dynamic(_)) => {
            Some(format!("had a frame of exactly {before} bytes, and now grows at run time{}", why()))
        }
        (Frame::Exact(before), Frame::Unknown) => {
            Some(format!("had a frame of exactly {before} bytes, and now cannot be measured{}", why()))
        }
        _ => None,
    }
}

impl Judged<'_> {
    pub(super) fn is_held_to_thresholds(&self) -> bool {
        !self.is_ignored && self.allowance.is_none() && self.entry.sides.current().is_some()
    }
}

impl Violation {
    /// `finding` goes on from the function's name.
    pub(super) fn of(entry: &Entry<'_>, rule: &str, finding: &str) -> Self {
        Self {
            frames: entry.sides.bytes(),
            async_fn: entry.sides.latest().async_fn.clone(),
            ..Self::about(entry.artifact, entry.sides.latest(), rule, finding)
        }
    }

    pub(super) fn about(artifact: &Artifact, function: &Function, rule: &str, finding: &str) -> Self {
        Self {
            rule: rule.to_owned(),
            function: Some(function.name.clone()),
            message: format!("{} {finding}", function.name),
            artifact: Some(artifact.name.clone()),
            location: function.location.clone(),
            manifest: artifact.manifest.clone(),
            subject: function.address(),
            ..Self::default()
        }
    }
}
