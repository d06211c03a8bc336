//! Adds explanations to an outcome. The verdict stays as it is.

use rustc_hash::{FxHashMap, FxHashSet};

use super::depth::is_about_depth;
use super::outcome::{Outcome, SharedCause, Status, Violation};
use super::thresholds::table::MAX_SPILL_COST_GROWTH;
use crate::diff::{Diff, Entry};
use crate::explain::{Cause, CauseKind, Explanation};
use crate::model::Origin;
use crate::name;
use crate::units::Bytes;

/// The most explanations that an outcome keeps, since one frame's layout can take 100 KB of JSON. Every violation
/// still gets its cause.
const MOST_EXPLANATIONS: usize = 50;

/// A function's artifact, name and two frames, which tell apart the instances of a generic.
type Key<'a> = (&'a str, &'a str, [Option<Bytes>; 2]);

impl Outcome {
    /// The entries that the violations are about, each once.
    pub fn culprits<'a>(&self, diff: &'a Diff<'a>) -> Vec<&'a Entry<'a>> {
        let key =
            |entry: &'a Entry<'a>| (&*entry.artifact.name, &*entry.sides.latest().name, entry.sides.bytes());
        let mut entries: FxHashMap<Key<'_>, _> = FxHashMap::default();
        for entry in &diff.entries {
            // Entries with one key can still differ in their spill cost, so keep the one whose cost grew most.
            let known = entries.entry(key(entry)).or_insert(entry);
            *known = std::cmp::max_by(*known, entry, |a, b| spill_growth(a).total_cmp(&spill_growth(b)));
        }
        self.violations.iter().filter_map(|violation| entries.remove(&self.subject(violation)?)).collect()
    }

    pub fn add_explanations(&mut self, mut explanations: Vec<Explanation>) {
        let by_key: FxHashMap<Key<'_>, _> = explanations
            .iter()
            .map(|it| ((&*it.artifact, &*it.function, [it.base_bytes, it.new_bytes]), it))
            .collect();
        let explained: Vec<_> =
            self.violations.iter().map(|it| by_key.get(&self.subject(it)?).copied()).collect();
        let mut places = FxHashMap::default();
        for (violation, explanation) in self.violations.iter_mut().zip(explained) {
            let Some(explanation) = explanation else { continue };
            if violation.function.is_some() && violation.location.is_none() {
                violation.location.clone_from(&explanation.location);
            }
            let cause = cause(violation, explanation);
            if let Some((cause, function)) = cause.as_ref().zip(violation.function.clone()) {
                let place = *places.entry(cause.message.clone()).or_insert_with(|| {
                    self.causes.push(SharedCause { cause: cause.clone(), functions: Vec::new() });
                    self.causes.len() - 1
                });
                self.causes[place].functions.push(function);
            }
            violation.cause = cause;
        }
        explanations.truncate(MOST_EXPLANATIONS);
        self.explanations = explanations;
    }

    /// The function to look at first, which is the user's own if any is.
    pub fn first_culprit(&self) -> Option<&str> {
        let own = self.changes.iter().filter(|change| change.origin == Origin::Workspace);
        let own = FxHashSet::from_iter(own.map(|change| &*change.name));
        let culprits = self.violations.iter().filter_map(|violation| Some(self.subject(violation)?.1));
        culprits.min_by_key(|function| !own.contains(function))
    }

    /// A violation of all functions together, or of a whole path, is explained by the one that grew most.
    fn subject<'a>(&'a self, violation: &'a Violation) -> Option<Key<'a>> {
        if let Some((artifact, function)) = violation.artifact.as_ref().zip(violation.function.as_ref())
            && !is_about_depth(&violation.rule)
        {
            return Some((artifact, function, violation.frames));
        }
        let largest = self.changes.iter().find(|change| change.status == Status::Worsened);
        let largest = largest.filter(|_| violation.frameless.is_none())?;
        Some((&largest.artifact, &largest.name, [largest.base_bytes, largest.new_bytes]))
    }
}

fn spill_growth(entry: &Entry<'_>) -> f64 {
    let [base, new] = [entry.sides.base(), entry.sides.current()].map(|side| Some(side?.spills?.cost));
    base.zip(new).map_or(0.0, |(base, new)| new - base)
}

fn cause(violation: &Violation, explanation: &Explanation) -> Option<Cause> {
    let is_about_spills = violation.rule == MAX_SPILL_COST_GROWTH.name;
    let spills = explanation.causes.iter().find(|cause| is_about_spills && cause.kind == CauseKind::Spills);
    let mut cause = spills.cloned().or_else(|| explanation.main_cause())?;
    if violation.function.is_none() || is_about_depth(&violation.rule) {
        let function = name::shortened(&explanation.function, name::WIDTH_IN_A_SENTENCE);
        cause.message = format!("in `{function}`, which grew most, {}", cause.message);
    }
    Some(cause)
}
