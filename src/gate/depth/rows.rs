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
pub(super) struct Largest(BTreeMap<&'static str, Worst>);

#[derive(Clone, Copy)]
struct Worst {
    bytes: Bytes,
    /// Whether every figure was a bound.
    is_sure: bool,
}

fn is_minimum(row: &Row) -> bool {
    matches!(row.check, Check::Root { is_minimum: true, .. })
}

impl Largest {
    pub fn record(&mut self, row: &Row, bytes: Bytes, is_bound: bool) {
        let worst = self.0.entry(row.name).or_insert(Worst { bytes, is_sure: true });
        worst.bytes = if is_minimum(row) { bytes.min(worst.bytes) } else { bytes.max(worst.bytes) };
        // A growth is no total, and the size of a future is exact whatever its task calls.
        let is_a_total = matches!(row.check, Check::Root { needs_baseline: false, .. });
        worst.is_sure &= is_bound || !is_a_total || row.name == table::MAX_FUTURE.name;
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
            let worst = self.0.get(row.name);
            let mut threshold = Threshold::of_size(row.name, worst.map(|it| it.bytes), limit, violations);
            if worst.is_some_and(|it| !it.is_sure) {
                threshold.mark_as_unsure();
            }
            let limits = worst.zip(settings.thresholds.get(row).bytes());
            let is_over = limits
                .is_some_and(|(it, most)| if is_minimum(row) { it.bytes < most } else { it.bytes > most });
            if is_over && !threshold.exceeded {
                threshold.value += ", but that root has an allowance or a limit of its own";
            }
            (is_overall || is_per_root || threshold.exceeded).then_some(threshold)
        };
        table::ALL.iter().filter(|row| row.is_about_depth()).filter_map(threshold).collect()
    }
}
