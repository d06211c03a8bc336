//! Joins the settings of flags, packages and the workspace.

use std::collections::BTreeMap;

use super::{Settings, SettingsError};

impl Settings {
    /// These settings, with `lower` filling in what they leave out. Lists add up.
    pub fn over(mut self, mut lower: Self) -> Self {
        if !self.baseline_keys().is_empty() {
            (lower.baseline, lower.baseline_rev) = (self.baseline, self.baseline_rev);
            lower.baseline_version = self.baseline_version;
        }
        if !self.build.is_empty() {
            lower.build = self.build;
        }
        lower.ignore.append(&mut self.ignore);
        lower.budgets.append(&mut self.budgets);
        lower.allow.append(&mut self.allow);
        lower.allow_root.append(&mut self.allow_root);
        lower.allow_recursion.append(&mut self.allow_recursion);
        lower.rule.append(&mut self.rule);
        lower.metrics.append(&mut self.metrics);
        lower.root.append(&mut self.root);
        lower.of_members.iter_mut().for_each(|(_, own)| *own = self.thresholds.over(std::mem::take(own)));
        lower.of_members.append(&mut self.of_members);
        Self {
            thresholds: self.thresholds.over(lower.thresholds),
            build_keys: self.build_keys.over(lower.build_keys),
            explain: self.explain.or(lower.explain),
            fail_on_regression: self.fail_on_regression.or(lower.fail_on_regression),
            depth: self.depth.over(lower.depth),
            spills: self.spills.or(lower.spills),
            weights: self.weights.or(lower.weights),
            slot_bytes: self.slot_bytes.or(lower.slot_bytes),
            ..lower
        }
    }

    /// Joins the settings of two members. They must agree, or one's threshold would judge the other.
    pub fn beside(self, other: Self) -> Result<Self, SettingsError> {
        let builds_differ = self.build.len() != other.build.len()
            || self
                .build
                .iter()
                .zip(&other.build)
                .any(|(ours, theirs)| ours.clone().beside(theirs.clone()).is_err());
        let conflicts = [
            ("metrics", clash(&self.metrics, &other.metrics)),
            ("depth", self.depth.contradicts(&other.depth)),
            ("fail-on-regression", self.fail_on_regression != other.fail_on_regression),
            ("slot-bytes", self.slot_bytes != other.slot_bytes),
            ("baseline", self.baseline != other.baseline),
            ("baseline-rev", self.baseline_rev != other.baseline_rev),
            ("baseline-version", self.baseline_version != other.baseline_version),
            ("build", builds_differ),
            ("budgets", clash(&self.budgets, &other.budgets)),
        ];
        let other_key = conflicts.into_iter().find_map(|(key, differs)| differs.then_some(key));
        let other_key = other_key.or(self.build_keys.first_difference(&other.build_keys));
        match self.thresholds.first_difference(&other.thresholds).or(other_key) {
            Some(key) => Err(SettingsError::Conflict(key)),
            None => Ok(self.over(other)),
        }
    }
}

/// Whether the two give one key different values.
pub(in crate::gate) fn clash<T: PartialEq>(a: &BTreeMap<String, T>, b: &BTreeMap<String, T>) -> bool {
    a.iter().any(|(key, value)| b.get(key).is_some_and(|other| other != value))
}
