//! Joins the settings of flags, packages and the workspace.

use std::collections::BTreeMap;

use super::{Settings, SettingsError};

impl Settings {
    /// These settings, with `lower` filling in what they leave out. Lists add up.
    pub fn over(mut self, mut lower: Self) -> Self {
        if self.baseline.is_some() || self.baseline_rev.is_some() {
            (lower.baseline, lower.baseline_rev) = (self.baseline, self.baseline_rev);
        }
        lower.ignore.append(&mut self.ignore);
        lower.budgets.append(&mut self.budgets);
        lower.allow.append(&mut self.allow);
        lower.rule.append(&mut self.rule);
        lower.metrics.append(&mut self.metrics);
        lower.root.append(&mut self.root);
        Self {
            max_depth: self.max_depth.or(lower.max_depth),
            max_depth_growth: self.max_depth_growth.or(lower.max_depth_growth),
            max_recursion_growth: self.max_recursion_growth.or(lower.max_recursion_growth),
            stack_size: self.stack_size.or(lower.stack_size),
            depth: self.depth.over(lower.depth),
            max_avg_growth: self.max_avg_growth.or(lower.max_avg_growth),
            max_worsened: self.max_worsened.or(lower.max_worsened),
            tolerance: self.tolerance.or(lower.tolerance),
            max_growth: self.max_growth.or(lower.max_growth),
            max_new_frame: self.max_new_frame.or(lower.max_new_frame),
            max_frame: self.max_frame.or(lower.max_frame),
            max_spill_cost_growth: self.max_spill_cost_growth.or(lower.max_spill_cost_growth),
            spills: self.spills.or(lower.spills),
            weights: self.weights.or(lower.weights),
            slot_bytes: self.slot_bytes.or(lower.slot_bytes),
            ..lower
        }
    }

    /// Joins the settings of two members. They must agree, or one's threshold would judge the other.
    pub fn beside(self, other: Self) -> Result<Self, SettingsError> {
        let conflicts = [
            ("max-avg-growth", self.max_avg_growth != other.max_avg_growth),
            ("max-worsened", self.max_worsened != other.max_worsened),
            ("tolerance", self.tolerance != other.tolerance),
            ("max-growth", self.max_growth != other.max_growth),
            ("max-new-frame", self.max_new_frame != other.max_new_frame),
            ("max-frame", self.max_frame != other.max_frame),
            ("metrics", clash(&self.metrics, &other.metrics)),
            ("max-depth", self.max_depth != other.max_depth),
            ("max-depth-growth", self.max_depth_growth != other.max_depth_growth),
            ("max-recursion-growth", self.max_recursion_growth != other.max_recursion_growth),
            ("stack-size", self.stack_size != other.stack_size),
            ("depth", self.depth.contradicts(&other.depth)),
            ("max-spill-cost-growth", self.max_spill_cost_growth != other.max_spill_cost_growth),
            ("slot-bytes", self.slot_bytes != other.slot_bytes),
            ("baseline", self.baseline != other.baseline),
            ("baseline-rev", self.baseline_rev != other.baseline_rev),
            ("budgets", clash(&self.budgets, &other.budgets)),
        ];
        match conflicts.into_iter().find(|(_, differs)| *differs) {
            Some((key, _)) => Err(SettingsError::Conflict(key)),
            None => Ok(self.over(other)),
        }
    }
}

/// Whether the two give one key different values.
pub(in crate::gate) fn clash<T: PartialEq>(a: &BTreeMap<String, T>, b: &BTreeMap<String, T>) -> bool {
    a.iter().any(|(key, value)| b.get(key).is_some_and(|other| other != value))
}
