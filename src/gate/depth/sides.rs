//! The depths of one artifact, beside those of its baseline.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::graph::result::{Figure, Step};
use crate::graph::{CallGraph, Paths};
use crate::model::FunctionId;
use crate::units::Bytes;

pub(super) struct Sides<'a> {
    pub new: Arc<CallGraph<'a>>,
    pub base: Option<Base<'a>>,
    /// Whether there is a baseline at all, even one that lacks this artifact.
    pub is_compared: bool,
    /// For each function of the new build, whether it is allowed or ignored, and so does not count towards a default
    /// on growth.
    pub excused: Vec<bool>,
}

pub(super) struct Base<'a> {
    pub graph: &'a CallGraph<'a>,
    /// For each function of the new build, the same function in the baseline.
    pub partners: &'a [Option<FunctionId>],
}

impl Sides<'_> {
    /// Solves all views in parallel, which is faster than solving each when it is first needed.
    pub fn solve(&self) {
        let graphs = std::iter::once(&*self.new).chain(self.base.as_ref().map(|base| base.graph));
        let all = [Paths::ALL, Paths::WITHOUT_PANICS, Paths { panics: true, guesses: false }, Paths::KNOWN];
        let views: Vec<_> = graphs.flat_map(|graph| all.map(|paths| (graph, paths))).collect();
        views.into_par_iter().for_each(|(graph, paths)| _ = graph.view(paths));
    }

    /// Whether a build with debug info would settle some guesses.
    pub fn lacks_types(&self) -> bool {
        self.new.artifact.lacks_types()
            || self.base.as_ref().is_some_and(|it| it.graph.artifact.lacks_types())
    }

    /// Words to end a warning with.
    pub fn if_guesses_are_real(&self) -> &'static str {
        if self.lacks_types() {
            ", if the guessed calls are real; builds with `debug = 2` would tell"
        } else {
            ", if the guessed calls are real"
        }
    }

    pub fn partner(&self, function: FunctionId) -> Option<(&CallGraph<'_>, FunctionId)> {
        self.base.as_ref().and_then(|base| Some((base.graph, base.partners[function]?)))
    }

    pub fn summary(&self, function: FunctionId, counts_panics: bool) -> Figure {
        self.with_base(self.new.summary(function, counts_panics), function, counts_panics)
    }

    fn with_base(&self, figure: Figure, function: FunctionId, panics: bool) -> Figure {
        let [base_bytes, base_known_bytes] = [true, false].map(|guesses| {
            self.partner(function).map(|(base, partner)| base.depth(partner, Paths { panics, guesses }))
        });
        Figure { base_bytes, base_known_bytes, ..figure }
    }

    /// A root's full figure: with its paths, and with how they changed since the baseline.
    pub fn figure(&self, function: FunctionId, counts_panics: bool, has_branches: bool) -> Figure {
        let mut figure = self.new.figure(function, counts_panics, has_branches);
        let branches = figure.branches.iter_mut().flat_map(|branch| &mut branch.path);
        figure.path.iter_mut().chain(branches).for_each(|step| step.growth = self.growth(step));
        let Some((base, partner)) = self.partner(function) else { return figure };

        let before = base.path(partner, Paths { panics: counts_panics, guesses: true });
        // A step is the same if its function pairs, or has the same name and size.
        let as_in_base = |step: &Step| Some(self.partner(step.function?)?.1);
        let keys =
            |path: &[Step], function: &dyn Fn(&Step) -> Option<FunctionId>| -> (FxHashSet<_>, FxHashSet<_>) {
                (
                    path.iter().filter_map(function).collect(),
                    path.iter().map(|step| (step.name.clone(), step.bytes)).collect(),
                )
            };
        let (old, new) = (keys(&before, &|step| step.function), keys(&figure.path, &as_in_base));
        let is_off =
            |(functions, looks): &(FxHashSet<_>, FxHashSet<_>), step: &Step, function: Option<FunctionId>| {
                step.function.is_some()
                    && !function.is_some_and(|it| functions.contains(&it))
                    && !looks.contains(&(step.name.clone(), step.bytes))
            };
        figure.path.iter_mut().for_each(|step| step.joined = is_off(&old, step, as_in_base(step)));
        let has_left = |step: &Step| is_off(&new, step, step.function);
        let left_path = before.into_iter().filter(has_left).collect();
        self.with_base(Figure { left_path, ..figure }, function, counts_panics)
    }

    pub fn growth(&self, step: &Step) -> Option<i64> {
        let function = step.function.filter(|_| self.base.is_some())?;
        let before = self
            .partner(function)
            .map_or(Some(Bytes::ZERO), |(base, partner)| base.artifact.functions[partner].frame.bytes());
        Some(self.new.artifact.functions[function].frame.bytes()?.signed_minus(before?))
    }
}
