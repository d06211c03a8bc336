//! Holds the depth of each root, and of each level of recursion, against its limits.

mod limits;
mod roots;
pub(crate) mod settings;
mod sides;

use std::cmp::Reverse;
use std::ptr;

use rustc_hash::FxHashMap;

use self::limits::Limits;
pub(crate) use self::limits::is_about_depth;
use self::limits::{MAX_DEPTH, MAX_DEPTH_GROWTH, MAX_RECURSION_GROWTH, STACK_SIZE};
use self::sides::{Base, Sides};
use super::GateError;
use super::classify::Judged;
use super::outcome::{Threshold, Violation};
use super::settings::Settings;
use crate::batch::{Batch, Callee, Frame, Function, Source, Spellings};
use crate::depth::Analysis;
use crate::depth::result::Depths;
use crate::diff::Diff;
use crate::units::Bytes;

/// The analysis of each artifact of a build.
pub(crate) struct Survey<'a> {
    batch: &'a Batch,
    settings: &'a Settings,
    artifacts: Vec<Sides<'a>>,
}

#[derive(Default)]
pub(crate) struct Examined {
    pub depths: Depths,
    pub violations: Vec<Violation>,
    pub warnings: Vec<String>,
    pub thresholds: Vec<Threshold>,
}

impl<'a> Survey<'a> {
    pub fn of_batch(batch: &'a Batch, settings: &'a Settings) -> Result<Self, GateError> {
        if batch.source != Source::Code {
            return Err(GateError::NoCalls(batch.source));
        }
        let assumptions = settings.depth.assumptions();
        let sides = |artifact| Sides { new: Analysis::of(artifact, &batch.target, &assumptions), base: None };
        Ok(Self { batch, settings, artifacts: batch.artifacts.iter().map(sides).collect() })
    }

    /// `None` where a side has no calls, and no limit needs them.
    pub fn of_diff(diff: &'a Diff<'a>, settings: &'a Settings) -> Result<Option<Self>, GateError> {
        if settings.skips_depth {
            return Ok(None);
        }
        if let Some(source) =
            [diff.new.source, diff.base.source].into_iter().find(|&source| source != Source::Code)
        {
            return if settings.has_depth_limits() { Err(GateError::NoCalls(source)) } else { Ok(None) };
        }
        let mut survey = Self::of_batch(diff.new, settings)?;
        let assumptions = settings.depth.assumptions();
        for sides in &mut survey.artifacts {
            sides.base =
                diff.pairs.iter().find(|pair| ptr::eq(pair.new, sides.new.artifact)).map(|pair| Base {
                    analysis: Analysis::of(pair.base, &diff.new.target, &assumptions),
                    partners: &pair.partners,
                });
        }
        Ok(Some(survey))
    }

    /// For the columns of rules.
    pub(super) fn add_depths(&self, functions: &mut [Judged<'_>]) {
        let analyses = self.artifacts.iter().flat_map(|sides| {
            std::iter::once(&sides.new).chain(sides.base.as_ref().map(|base| &base.analysis))
        });
        let counts_panics = self.settings.depth.counts_panics();
        let by_place = analyses.flat_map(|analysis| {
            let functions = analysis.artifact.functions.iter().enumerate();
            functions
                .map(move |(index, function)| (ptr::from_ref(function), analysis.depth(index, counts_panics)))
        });
        let by_place: FxHashMap<_, _> = by_place.collect();
        for judged in functions {
            let depth = |side: Option<&Function>| by_place.get(&ptr::from_ref(side?)).copied();
            judged.depths =
                depth(judged.entry.sides.base()).zip(depth(judged.entry.sides.current())).map(Into::into);
        }
    }

    /// Keeps at most `most_roots` of each artifact, besides those that break a limit.
    pub fn examine(&self, most_roots: usize) -> Result<Examined, GateError> {
        let mut examined = Examined { warnings: self.check_patterns()?, ..Examined::default() };
        for sides in &self.artifacts {
            roots::examine(sides, self.settings, &self.batch.target, most_roots, &mut examined);
        }
        let Depths { roots, cycles, assumptions, .. } = &mut examined.depths;
        if roots.is_empty() && self.settings.has_depth_limits() {
            return Err(GateError::NoRoots);
        }
        roots.sort_by_key(|root| Reverse(root.figure(self.settings.depth.counts_panics()).bytes));
        cycles
            .sort_by_key(|cycle| (cycle.origin as u8, cycle.through_pointer, Reverse(cycle.bytes_per_level)));
        assumptions.sort();
        assumptions.dedup();
        examined.depths.counts_panics = self.settings.depth.counts_panics();
        examined.thresholds = self.thresholds(&examined);
        Ok(examined)
    }

    /// A root that matches nothing is an error, since its limit would pass unjudged. The rest are warnings.
    fn check_patterns(&self) -> Result<Vec<String>, GateError> {
        let (settings, assumptions) = (self.settings, self.settings.depth.assumptions());
        let roots: Vec<_> = settings
            .depth
            .roots
            .iter()
            .chain(settings.root.iter().flat_map(|table| &table.function))
            .collect();
        if settings.root.iter().any(|table| table.function.is_empty()) {
            return Err(GateError::UnusedRoot("of a `[[root]]` table names no `function`".to_owned()));
        }
        if roots.is_empty() && assumptions.patterns().next().is_none() {
            return Ok(Vec::new());
        }
        let functions = || self.batch.functions().map(|(_, function)| function);
        let imports =
            functions().flat_map(|function| &function.calls).filter_map(|call| match &call.callee {
                Callee::Import(name) => Some(name),
                _ => None,
            });
        let imports: Vec<_> = std::collections::BTreeSet::from_iter(imports)
            .into_iter()
            .map(|name| Function::new(name.clone(), Frame::Unknown))
            .collect();
        let [defined, imported]: [Vec<_>; 2] =
            [functions().map(Spellings::of).collect(), imports.iter().map(Spellings::of).collect()];
        let is_idle = |pattern: &crate::batch::Pattern, names: &[Spellings<'_>]| {
            !settings.is_about_unselected(pattern) && !names.iter().any(|names| pattern.matches(names))
        };
        if let Some(pattern) = roots.into_iter().find(|pattern| is_idle(pattern, &defined)) {
            return Err(GateError::UnusedRoot(pattern.explain_no_match(self.batch)));
        }
        let idle = assumptions
            .patterns()
            .filter(|pattern| is_idle(pattern, &defined) && is_idle(pattern, &imported));
        Ok(idle
            .map(|pattern| format!("in the `depth` settings, {}", pattern.explain_no_match(self.batch)))
            .collect())
    }

    /// Only those that are set, overall or for a root.
    fn thresholds(&self, examined: &Examined) -> Vec<Threshold> {
        let (settings, depths) = (self.settings, &examined.depths);
        let figures = || depths.roots.iter().map(|root| root.figure(settings.depth.counts_panics()));
        let deepest = figures().map(|figure| figure.bytes).max();
        let growth = figures()
            .chain(depths.roots.iter().map(|root| &root.without_panics))
            .map(|figure| figure.growth())
            .max();
        let per_level = depths
            .cycles
            .iter()
            .filter_map(|cycle| Some(cycle.bytes_per_level - cycle.base_bytes_per_level?))
            .max();
        let threshold = |name: &str, value: Option<Bytes>, of: fn(Limits) -> Option<super::limit::Size>| {
            let is_per_root =
                settings.root.iter().any(|table| of(Limits::of(settings, [table].into_iter())).is_some());
            let overall = of(Limits::of(settings, [].into_iter())).map(|size| size.to_string());
            Some(Threshold {
                name: name.to_owned(),
                value: value.map_or("none".to_owned(), |bytes| format!("{bytes} bytes")),
                limit: overall.or(is_per_root.then(|| "per root".to_owned()))?,
                exceeded: examined.violations.iter().any(|violation| violation.rule == name),
            })
        };
        let all = [
            threshold(MAX_DEPTH, deepest, |limits| limits.max_depth),
            threshold(MAX_DEPTH_GROWTH, growth, |limits| limits.max_depth_growth),
            threshold(MAX_RECURSION_GROWTH, per_level, |limits| limits.max_recursion_growth),
            threshold(STACK_SIZE, deepest, |limits| limits.stack_size),
        ];
        all.into_iter().flatten().collect()
    }
}
