//! Holds the depth of each root, and of each level of recursion, against its limits.

mod cycles;
pub(super) mod defaults;
pub(super) mod facts;
mod findings;
mod firmware;
pub(super) mod futures;
mod hidden;
mod levels;
mod likely;
pub(super) mod limits;
mod parting;
mod patterns;
mod recursion;
mod roots;
mod rows;
pub(crate) mod settings;
mod shrinking;
mod sides;

use std::cmp::Reverse;
use std::ptr;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use self::rows::Largest;
pub(crate) use self::rows::is_about_depth;
use self::sides::{Base, Sides};
use super::GateError;
use super::classify::Judged;
use super::outcome::{Threshold, Violation};
use super::settings::Settings;
use crate::diff::{ArtifactPair, Diff};
use crate::graph::result::Depths;
use crate::graph::{Assumptions, CallGraph, Paths};
use crate::model::{Artifact, Batch, Function};
use crate::units::Bytes;

/// The call graph of each artifact of a build, beside that of its baseline.
pub(crate) struct Stacks<'a> {
    batch: &'a Batch,
    settings: &'a Settings,
    assumptions: Assumptions,
    artifacts: Vec<Sides<'a>>,
}

#[derive(Default)]
pub(crate) struct Examined {
    pub depths: Depths,
    pub violations: Vec<Violation>,
    pub warnings: Vec<String>,
    pub thresholds: Vec<Threshold>,
    /// A guessed call may hide a violation.
    pub wants_types: bool,
    largest: Largest,
}

impl<'a> Stacks<'a> {
    pub fn of_batch(batch: &'a Batch, settings: &'a Settings) -> Result<Self, GateError> {
        if !batch.source.has_calls() {
            return Err(GateError::NoCalls(batch.source));
        }
        Ok(Self::new(batch, &[], &[], settings))
    }

    /// `None` where a side has no calls, and no limit needs them.
    pub(super) fn of_diff(
        diff: &'a Diff<'a>,
        functions: &[Judged<'_>],
        settings: &'a Settings,
    ) -> Result<Option<Self>, GateError> {
        let Some(base) = diff.base else { return Ok(None) };
        if let Some(source) = [diff.new.source, base.source].into_iter().find(|source| !source.has_calls()) {
            return if settings.has_depth_limits() { Err(GateError::NoCalls(source)) } else { Ok(None) };
        }
        Ok(Some(Self::new(diff.new, &diff.pairs, functions, settings)))
    }

    fn new(
        batch: &'a Batch,
        pairs: &'a [ArtifactPair<'a>],
        functions: &[Judged<'_>],
        settings: &'a Settings,
    ) -> Self {
        let assumptions = settings.depth.assumptions();
        let graph_of = |artifact| Arc::new(CallGraph::of(artifact, &batch.target, &assumptions));
        let excused = functions.iter().filter(|judged| judged.is_ignored || judged.allowance.is_some());
        let excused: FxHashSet<_> = excused.map(|judged| ptr::from_ref(judged.function()).addr()).collect();
        let sides = |artifact: &'a Artifact| {
            let pair = pairs.iter().find(|pair| ptr::eq(pair.new.artifact, artifact));
            let base = pair.map(|pair| Base { graph: &pair.base, partners: &pair.partners });
            let new = pair.map_or_else(|| graph_of(artifact), |pair| Arc::clone(&pair.new));
            let is_excused = |function: &Function| excused.contains(&ptr::from_ref(function).addr());
            Sides {
                new,
                base,
                is_compared: !functions.is_empty(),
                excused: artifact.functions.iter().map(is_excused).collect(),
            }
        };
        let artifacts = batch.artifacts.par_iter().map(sides).collect();
        Self { batch, settings, assumptions, artifacts }
    }

    /// Gives each paired function its two depths, which rules read as `base.depth` and `new.depth`.
    pub(super) fn add_depths(&self, functions: &mut [Judged<'_>]) {
        let graphs = self
            .artifacts
            .iter()
            .flat_map(|sides| std::iter::once(&*sides.new).chain(sides.base.as_ref().map(|base| base.graph)));
        let paths = Paths { panics: self.settings.depth.counts_panics(), guesses: true };
        let by_place = graphs.flat_map(|graph| {
            let functions = graph.artifact.ids().zip(&graph.artifact.functions);
            functions.map(move |(id, function)| (ptr::from_ref(function), graph.depth(id, paths)))
        });
        let by_place: FxHashMap<_, _> = by_place.collect();
        for judged in functions {
            let depth = |side: Option<&Function>| by_place.get(&ptr::from_ref(side?)).copied();
            judged.depths = depth(judged.entry.sides.base())
                .zip(depth(judged.entry.sides.current()))
                .map(|both| Box::new(both.into()));
        }
    }

    /// Keeps at most `most_roots` of each artifact, besides those that break a limit.
    pub fn examine(&self, most_roots: usize) -> Result<Examined, GateError> {
        let (settings, counts_panics) = (self.settings, self.settings.depth.counts_panics());
        let mut examined = Examined {
            depths: Depths {
                counts_panics,
                settings_table: settings.home.table_name().map(str::to_owned),
                ..Depths::default()
            },
            warnings: patterns::check(self.batch, settings, &self.assumptions)?,
            ..Examined::default()
        };
        for sides in &self.artifacts {
            sides.solve();
            let first_warning = examined.warnings.len();
            let mut roots = roots::judge_all(sides, settings);
            let functions: Vec<_> = roots.iter().map(|judged| judged.function).collect();
            examined.depths.assumptions.extend(sides.new.assumptions(&functions));
            examined.depths.calls += sides.new.counts();
            examined.depths.ram.extend(firmware::ram(sides));
            examined.warnings.extend(firmware::unknown_tasks(sides).filter(|_| settings.root.is_empty()));
            cycles::examine(sides, &mut roots, settings, &mut examined);
            roots::report(sides, roots, most_roots, &mut examined);
            for warning in examined.warnings[first_warning..].iter_mut().filter(|_| self.artifacts.len() > 1)
            {
                *warning += &format!(" (in {})", sides.new.artifact.name);
            }
        }
        let Depths { roots, cycles, assumptions, .. } = &mut examined.depths;
        if roots.is_empty() && settings.has_depth_limits() {
            return Err(GateError::NoRoots);
        }
        roots.sort_by_key(|root| Reverse(root.figure(counts_panics).bytes));
        cycles.sort_by_key(|cycle| (cycle.origin, cycle.through_pointer, Reverse(cycle.bytes_per_level)));
        assumptions.sort();
        assumptions.dedup();
        examined.thresholds = examined.largest.thresholds(settings, &examined.violations);
        Ok(examined)
    }
}

/// Whether a figure grew by at least a twentieth, and by at least `least`.
fn is_notable(base: Bytes, new: Bytes, least: Bytes) -> bool {
    new - base >= least.max(Bytes(base.0 / 20))
}
