//! The thresholds on all functions together: average growth and the worsened count.

use super::classify::Judged;
use super::outcome::{Status, Summary, Threshold, Violation};
use super::thresholds::limit::Limit;
use super::thresholds::table::{MAX_AVG_GROWTH, MAX_WORSENED};
use super::thresholds::{InForce, Thresholds};
use crate::diff::Sides;
use crate::model::{Batch, Certainty};
use crate::units::{Bytes, Grouped, Percent, Slots, counted};

#[derive(Clone)]
pub(super) struct Totals {
    pub summary: Summary,
    slot_bytes: u8,
    base_bytes: Bytes,
    new_bytes: Bytes,
    max_avg_growth: InForce,
    max_worsened: InForce,
    /// The average passes if all frames together grew by less than this. That spares a tiny crate, where one more
    /// call is a large share.
    least_total_growth: Bytes,
}

impl Totals {
    pub fn of(functions: &[Judged<'_>], new: &Batch, thresholds: &Thresholds) -> Self {
        let max_avg_growth = thresholds.get(&MAX_AVG_GROWTH);
        // Another tool's batch holds just what the user put there, however little that is.
        let spares_tiny_crates = !max_avg_growth.is_set && new.source.is_binary();
        let mut totals = Self {
            summary: Summary::default(),
            slot_bytes: new.slot_bytes,
            base_bytes: Bytes::ZERO,
            new_bytes: Bytes::ZERO,
            max_avg_growth,
            max_worsened: thresholds.get(&MAX_WORSENED),
            least_total_growth: if spares_tiny_crates { Bytes(256) } else { Bytes::ZERO },
        };
        functions.iter().for_each(|judged| totals.add(judged));
        totals.summary.avg_growth = totals.growth();
        totals
    }

    fn add(&mut self, judged: &Judged<'_>) {
        let summary = &mut self.summary;
        summary.matched += usize::from(matches!(judged.entry.sides, Sides::Both { .. }));
        match judged.status {
            Status::Worsened => summary.worsened += 1,
            Status::Improved => summary.improved += 1,
            Status::Added => summary.added += 1,
            Status::Removed => summary.removed += 1,
            Status::Moved => summary.moved += 1,
            Status::Allowed => summary.allowed += 1,
            Status::Ignored => summary.ignored += 1,
            Status::Uncertain | Status::Unchanged => {}
        }
        match judged.entry.sides.current().map(|new| new.frame.certainty()) {
            Some(Certainty::Dynamic) => summary.dynamic += 1,
            Some(Certainty::Unknown) => summary.unknown += 1,
            Some(Certainty::Exact) | None => {}
        }
        if let Some((before, after)) = judged.averaged_sizes() {
            summary.averaged += 1;
            summary.base_slots = summary.base_slots + before.slots(self.slot_bytes);
            summary.new_slots = summary.new_slots + after.slots(self.slot_bytes);
            (self.base_bytes, self.new_bytes) = (self.base_bytes + before, self.new_bytes + after);
        }
    }

    /// Takes a worsened function out, as an allowance for it would.
    pub fn excuse(&mut self, judged: &Judged<'_>) {
        let Some((before, after)) = judged.averaged_sizes() else { return };
        let less = |total: Slots, bytes: Bytes| Slots(total.0.saturating_sub(bytes.slots(self.slot_bytes).0));
        self.summary.worsened -= 1;
        (self.summary.base_slots, self.summary.new_slots) =
            (less(self.summary.base_slots, before), less(self.summary.new_slots, after));
        (self.base_bytes, self.new_bytes) = (self.base_bytes - before, self.new_bytes - after);
    }

    fn growth(&self) -> Option<Percent> {
        self.summary.new_slots.growth_from(self.summary.base_slots)
    }

    fn is_over_average(&self) -> bool {
        matches!(self.max_avg_growth.limit, Limit::Share(most) if self.growth().is_none_or(|growth| growth > most))
    }

    fn breaks_average(&self) -> bool {
        self.is_over_average() && self.new_bytes - self.base_bytes >= self.least_total_growth
    }

    fn breaks_count(&self) -> bool {
        let Summary { worsened, matched, .. } = self.summary;
        match self.max_worsened.limit {
            Limit::Count(most) => worsened > most,
            Limit::Share(most) => Percent::of(worsened as f64, matched as f64) > Some(most),
            _ => false,
        }
    }

    pub fn breaks_any(&self) -> bool {
        self.breaks_average() || self.breaks_count()
    }

    pub fn thresholds(&self) -> [Threshold; 2] {
        let mut growth = self.summary.growth_text();
        if self.is_over_average() && !self.breaks_average() {
            growth += &format!(", but under {} bytes in all", self.least_total_growth);
        }
        [
            Threshold {
                name: MAX_AVG_GROWTH.name.to_owned(),
                value: growth,
                limit: self.max_avg_growth.limit.to_string(),
                exceeded: self.breaks_average(),
                is_unsure: false,
            },
            Threshold {
                name: MAX_WORSENED.name.to_owned(),
                value: Grouped(self.summary.worsened).to_string(),
                limit: self.max_worsened.limit.to_string(),
                exceeded: self.breaks_count(),
                is_unsure: false,
            },
        ]
    }

    pub fn violations(&self) -> impl Iterator<Item = Violation> {
        let violation =
            |rule: &str, message| Violation { rule: rule.to_owned(), message, ..Violation::default() };
        let [before, after] = self.summary.averages();
        let average = format!(
            "the average frame grew from {before:.2} to {after:.2} slots of {} bytes ({}), over {}",
            self.slot_bytes,
            self.summary.growth_text(),
            self.max_avg_growth
        );
        let count = format!(
            "{} of {} worsened, over {}",
            counted(self.summary.worsened, "function"),
            Grouped(self.summary.matched),
            self.max_worsened
        );
        let average = self.breaks_average().then(|| violation(MAX_AVG_GROWTH.name, average));
        average.into_iter().chain(self.breaks_count().then(|| violation(MAX_WORSENED.name, count)))
    }
}
