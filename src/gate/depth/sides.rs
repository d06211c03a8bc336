//! The depths of one artifact, beside those of its baseline.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::limits::OwnUnknown;
use crate::depth::Analysis;
use crate::depth::result::{Cycle, Figure, Step};
use crate::units::Bytes;

pub(super) struct Sides<'a> {
    pub new: Analysis<'a>,
    pub base: Option<Base<'a>>,
}

pub(super) struct Base<'a> {
    pub analysis: Analysis<'a>,
    /// By new function: its index in the baseline.
    pub partners: &'a [Option<usize>],
}

impl Sides<'_> {
    fn partner(&self, function: usize) -> Option<(&Analysis<'_>, usize)> {
        self.base.as_ref().and_then(|base| Some((&base.analysis, base.partners[function]?)))
    }

    pub fn summary(&self, function: usize, counts_panics: bool) -> Figure {
        let base_bytes = self.partner(function).map(|(base, partner)| base.depth(partner, counts_panics));
        Figure { base_bytes, ..self.new.summary(function, counts_panics) }
    }

    pub fn own_unknown(&self, function: usize) -> OwnUnknown {
        let is_new =
            self.partner(function).is_some_and(|(base, partner)| base.own_unknown(partner).is_none());
        OwnUnknown { now: self.new.own_unknown(function), is_new }
    }

    /// With its paths, and with how they changed.
    pub fn figure(&self, function: usize, counts_panics: bool, has_branches: bool) -> Figure {
        let mut figure = self.new.figure(function, counts_panics);
        if has_branches {
            figure.branches = self.new.branches(function, counts_panics);
        }
        let branches = figure.branches.iter_mut().flat_map(|branch| &mut branch.path);
        figure.path.iter_mut().chain(branches).for_each(|step| step.growth = self.growth(step));
        let Some((base, partner)) = self.partner(function) else { return figure };

        let before = base.figure(partner, counts_panics);
        let partner_of = |step: &Step| Some(self.partner(step.function?)?.1);
        let on_old_path: FxHashSet<_> = before.path.iter().filter_map(|step| step.function).collect();
        let on_new_path: FxHashSet<_> = figure.path.iter().filter_map(partner_of).collect();
        for step in figure.path.iter_mut().filter(|step| step.function.is_some()) {
            step.joined = !partner_of(step).is_some_and(|partner| on_old_path.contains(&partner));
        }
        let has_left = |step: &Step| step.function.is_some_and(|function| !on_new_path.contains(&function));
        Figure {
            base_bytes: Some(before.bytes),
            left_path: before.path.into_iter().filter(has_left).collect(),
            ..figure
        }
    }

    fn growth(&self, step: &Step) -> Option<i64> {
        let function = step.function.filter(|_| self.base.is_some())?;
        let before = self
            .partner(function)
            .map_or(Some(Bytes::ZERO), |(base, partner)| base.artifact.functions[partner].frame.bytes());
        Some(self.new.artifact.functions[function].frame.bytes()?.signed_minus(before?))
    }

    /// Each with the figure of the baseline's cycle that is most like it.
    pub fn cycles(&self) -> Vec<Cycle> {
        let mut cycles = self.new.cycles();
        let Some(base) = self.base.as_ref().filter(|_| !cycles.is_empty()) else { return cycles };
        let before = base.analysis.cycles();
        let mut containing = FxHashMap::<usize, Vec<usize>>::default();
        for (index, cycle) in before.iter().enumerate() {
            cycle.members.iter().for_each(|&member| containing.entry(member).or_default().push(index));
        }
        for cycle in &mut cycles {
            let mut shared = FxHashMap::<usize, usize>::default();
            let partners = cycle.members.iter().filter_map(|&member| containing.get(&base.partners[member]?));
            partners.flatten().for_each(|&index| *shared.entry(index).or_default() += 1);
            // One through a pointer is a guess, which only the same guess can be held against.
            let alike =
                shared.into_iter().map(|(index, count)| (&before[index], count)).filter(|&(old, count)| {
                    old.through_pointer == cycle.through_pointer
                        && (!old.through_pointer || [old.members.len(), cycle.members.len()] == [count; 2])
                });
            let best = alike.max_by_key(|&(old, count)| {
                let is_same = [old.members.len(), cycle.members.len()] == [count; 2];
                (is_same, count, old.bytes_per_level, Reverse(old.members.len()))
            });
            cycle.base_bytes_per_level = best.map(|(old, _)| old.bytes_per_level);
        }
        cycles
    }
}
