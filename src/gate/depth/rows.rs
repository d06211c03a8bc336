//! The rows that the thresholds on depth get in the report.

use std::collections::BTreeMap;

use crate::gate::outcome::{Threshold, Violation};
use crate::gate::settings::Settings;
use crate::gate::thresholds::table;
use crate::gate::thresholds::{Check, Row, Thresholds};
use crate::units::Bytes;

pub(crate) fn is_about_depth(rule: &str) -> bool {
    table::ALL.iter().any(|row| row.name == rule && row.is_about_depth())
}

/// The worst figure that each threshold was held against, also of roots that the report leaves out.
#[derive(Default)]
pub(super) struct Largest(BTreeMap<&'static str, Bytes>);

impl Largest {
    pub fn record(&mut self, row: &Row, figure: Bytes) {
        let worst = self.0.entry(row.name).or_insert(figure);
        let is_minimum = matches!(row.check, Check::Root { is_minimum: true, .. });
        *worst = if is_minimum { figure.min(*worst) } else { figure.max(*worst) };
    }

    /// Only for the thresholds that are broken or that the user turned on, overall or for a root.
    pub fn thresholds(&self, settings: &Settings, violations: &[Violation]) -> Vec<Threshold> {
        let threshold = |row: &Row| {
            let is_given = |limits: &Thresholds| limits.get(row).is_set && limits.get(row).is_on();
            let is_overall = is_given(&settings.thresholds);
            let is_per_root = !is_overall && settings.narrower_thresholds().any(is_given);
            let limit = if is_per_root {
                "per root".to_owned()
            } else {
                settings.thresholds.get(row).limit.to_string()
            };
            let threshold = Threshold::of_size(row.name, self.0.get(row.name).copied(), limit, violations);
            (is_overall || is_per_root || threshold.exceeded).then_some(threshold)
        };
        table::ALL.iter().filter(|row| row.is_about_depth()).filter_map(threshold).collect()
    }
}
