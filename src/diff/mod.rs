//! Sets two batches side by side.

mod checkouts;
mod comparable;
mod links;
mod moved;
mod pairing;
#[cfg(test)]
mod testing;

use std::cell::LazyCell;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use self::links::Links;
use self::moved::{Moves, Side};
pub(crate) use self::moved::{Recorded, Shift, shifts_from_records};
use self::pairing::Pairing;
use crate::graph::{Assumptions, CallGraph, Precision};
use crate::model::{Artifact, Batch, Frame, Function, FunctionId, Origin};
use crate::units::Bytes;

/// Up to this size, a frame is no evidence of which function it is, and mistaking it for another hides little.
const SMALL_FRAME: Bytes = Bytes(512);

#[derive(Debug, thiserror::Error)]
pub(crate) enum DiffError {
    #[error(
        "the baseline's {what} is {base} and the new build's is {new}, so their frames cannot be compared; {remedy}"
    )]
    Mismatch { what: &'static str, base: String, new: String, remedy: String },
    #[error(
        "nothing was measured in the {0}: it has no function with machine code. Generic and inlined code is measured where it is used, so try `--tests` or `--example`"
    )]
    NothingMeasured(&'static str),
    #[error(
        "no function is in both the baseline ({base}) and the new build ({new}), so there is nothing to compare; use a baseline of the same program"
    )]
    NothingPaired { base: String, new: String },
    #[error(
        "a slot has {base} bytes in the baseline and {new} in the new build; pass `--slot-bytes` for the side whose file states none"
    )]
    SlotBytes { base: u8, new: u8 },
}

/// What the gate judges.
pub(crate) struct Diff<'a> {
    /// `None` where the baseline is no build but a list of frames, as a snapshot of the test plugin is.
    pub base: Option<&'a Batch>,
    pub new: &'a Batch,
    pub entries: Vec<Entry<'a>>,
    /// Empty unless both sides know their calls.
    pub pairs: Vec<ArtifactPair<'a>>,
    /// Differences between the two builds that the reader should know of.
    pub warnings: Vec<String>,
}

/// An artifact that both sides have.
pub(crate) struct ArtifactPair<'a> {
    pub base: Arc<CallGraph<'a>>,
    pub new: Arc<CallGraph<'a>>,
    /// For each function of the new build, the same function in the baseline.
    pub partners: Vec<Option<FunctionId>>,
}

/// A function of either side, or of both.
#[derive(Clone, Copy)]
pub(crate) struct Entry<'a> {
    pub artifact: &'a Artifact,
    pub sides: Sides<'a>,
    pub shift: Shift,
    /// The baseline lists only the largest frames, so a function that it lacks may be an old one that grew.
    pub may_have_existed: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Sides<'a> {
    Both { base: &'a Function, new: &'a Function },
    Added(&'a Function),
    Removed(&'a Function),
}

impl<'a> Entry<'a> {
    /// The function's id in the new artifact. `None` if the function was removed.
    pub fn id(&self) -> Option<FunctionId> {
        let functions = &self.artifact.functions;
        let offset = self.sides.current()?.address().checked_sub(functions.as_ptr().addr())?;
        Some(offset / size_of::<Function>()).filter(|&index| index < functions.len()).map(FunctionId::new)
    }

    /// An entry whose growth all counts as new, and none of it as moved.
    pub fn new(artifact: &'a Artifact, sides: Sides<'a>) -> Self {
        let [before, after] = sides.bytes();
        let before = if sides.base().is_none() { Some(Bytes::ZERO) } else { before };
        let grown = before.zip(after).map_or(Bytes::ZERO, |(before, after)| after - before);
        Self { artifact, sides, shift: Shift::excusing(grown, Bytes::ZERO), may_have_existed: false }
    }
}

impl<'a> Sides<'a> {
    pub fn base(self) -> Option<&'a Function> {
        match self {
            Self::Both { base, .. } | Self::Removed(base) => Some(base),
            Self::Added(_) => None,
        }
    }

    pub fn current(self) -> Option<&'a Function> {
        match self {
            Self::Both { new, .. } | Self::Added(new) => Some(new),
            Self::Removed(_) => None,
        }
    }

    /// The frames of the baseline and of the new build.
    pub fn bytes(self) -> [Option<Bytes>; 2] {
        [self.base(), self.current()].map(|side| side?.frame.bytes())
    }

    /// The function as it was last seen.
    pub fn latest(self) -> &'a Function {
        let (Self::Both { new: function, .. } | Self::Added(function) | Self::Removed(function)) = self;
        function
    }
}

impl<'a> Diff<'a> {
    /// Pairs the functions, and finds what moved by the call graphs, which follow the `assumptions`.
    pub fn of(base: &'a Batch, new: &'a Batch, assumptions: &Assumptions) -> Result<Self, DiffError> {
        Self::build(
            base,
            new,
            Some(assumptions).filter(|_| base.source.has_calls() && new.source.has_calls()),
        )
    }

    /// For a crate's first commit: `empty` has no artifacts, so each of `new` is judged as a new one.
    pub fn of_first(empty: &'a Batch, new: &'a Batch) -> Result<Self, DiffError> {
        if !new.has_figures() {
            return Err(DiffError::NothingMeasured("new build"));
        }
        let mut diff =
            Self { base: Some(empty), new, entries: Vec::new(), pairs: Vec::new(), warnings: Vec::new() };
        new.artifacts.iter().for_each(|artifact| diff.add_new_artifact(artifact, &FxHashSet::default()));
        Ok(diff)
    }

    /// Only pairs the functions, and builds no call graph.
    pub fn without_moves(base: &'a Batch, new: &'a Batch) -> Result<Self, DiffError> {
        Self::build(base, new, None)
    }

    fn build(base: &'a Batch, new: &'a Batch, assumptions: Option<&Assumptions>) -> Result<Self, DiffError> {
        comparable::check(base, new)?;
        let warnings = comparable::warnings(base, new);
        let mut diff = Self { base: Some(base), new, entries: Vec::new(), pairs: Vec::new(), warnings };
        let known: LazyCell<FxHashSet<_>, _> =
            LazyCell::new(|| base.functions().map(|(_, it)| identity(it)).collect());
        for pair in pair_artifacts(&base.artifacts, &new.artifacts) {
            match pair {
                (Some(before), Some(after)) => diff.add_pair([before, after], [base, new], assumptions),
                (None, Some(added)) => diff.add_new_artifact(added, &known),
                (Some(gone), None) => {
                    diff.warnings.push(format!("`{}` is in the baseline but was not built now", gone.name));
                    diff.entries.extend(gone.functions.iter().map(|it| Entry::new(gone, Sides::Removed(it))));
                }
                (None, None) => {}
            }
        }
        let has_figures = |entry: &Entry<'_>| matches!(entry.sides, Sides::Both { base, new } if base.frame.bytes().and(new.frame.bytes()).is_some());
        if !diff.entries.iter().any(has_figures) {
            let names = |batch: &Batch| {
                batch.artifacts.iter().map(|artifact| artifact.name.as_str()).collect::<Vec<_>>().join(", ")
            };
            return Err(DiffError::NothingPaired { base: names(base), new: names(new) });
        }
        Ok(diff)
    }

    fn add_pair(
        &mut self,
        [base, new]: [&'a Artifact; 2],
        batches: [&Batch; 2],
        assumptions: Option<&Assumptions>,
    ) {
        self.warnings.extend(comparable::feature_warning(base, new));
        let links = Links::of_both([base, new]);
        // Like is compared with like: what only one side records would show as a change.
        let precision = Precision::of(base).min(Precision::of(new));
        let assumptions = assumptions
            .map(|given| Assumptions { precision: precision.min(given.precision), ..given.clone() });
        let graph = |artifact, batch: &Batch| {
            Some(Arc::new(CallGraph::of(artifact, &batch.target, assumptions.as_ref()?)))
        };
        let (pairing, (base_graph, new_graph)) = rayon::join(
            || Pairing::of(&links, batches.map(|batch| batch.source)),
            || rayon::join(|| graph(base, batches[0]), || graph(new, batches[1])),
        );
        let both = |old, now| Sides::Both { base: &base.functions[old], new: &new.functions[now] };
        let current = new
            .ids()
            .map(|now| pairing.partner(now).map_or(Sides::Added(&new.functions[now]), |old| both(old, now)));
        let merged = pairing.merged();
        let removed = pairing
            .removed()
            .map(|old| merged.get(&old).map_or(Sides::Removed(&base.functions[old]), |&now| both(old, now)));
        let first = self.entries.len();
        self.entries.reserve(new.functions.len() + pairing.removed().count());
        self.entries.extend(current.chain(removed).map(|sides| Entry::new(new, sides)));

        let Some((base, new)) = base_graph.zip(new_graph) else { return };
        let [before, after] =
            [(&links[0], &base), (&links[1], &new)].map(|(links, graph)| Side { links, graph });
        let shifts = Moves { base: before, new: after, pairing: &pairing }.shifts();
        self.entries[first..].iter_mut().zip(shifts).for_each(|(entry, shift)| entry.shift = shift);
        self.pairs.push(ArtifactPair { base, new, partners: pairing.into_partners() });
    }

    /// A new artifact has its own copies of the functions of std and of dependencies. A copy does not count as growth
    /// if it is among the `known` functions, which the baseline's artifacts had.
    fn add_new_artifact(&mut self, artifact: &'a Artifact, known: &FxHashSet<(&str, Frame)>) {
        let name = &artifact.name;
        self.warnings.push(format!(
            "`{name}` is not in the baseline, so only limits that need no baseline judge it, such as max-new-frame and stack-size"
        ));
        self.entries.extend(artifact.functions.iter().map(|function| {
            let entry = Entry::new(artifact, Sides::Added(function));
            let is_known = function.origin != Origin::Workspace && known.contains(&identity(function));
            if is_known { Entry { shift: Shift::default(), ..entry } } else { entry }
        }));
    }
}

/// A function's name and frame. Functions that share both are paired in no particular order, so a comparison of
/// callees must go by these two, and not by partners.
fn identity(function: &Function) -> (&str, Frame) {
    (&function.name, function.frame)
}

fn pair_artifacts<'a>(
    base: &'a [Artifact],
    new: &'a [Artifact],
) -> Vec<(Option<&'a Artifact>, Option<&'a Artifact>)> {
    let by_name = |side: &'a [Artifact]| -> FxHashMap<&str, &Artifact> {
        side.iter().rev().map(|artifact| (&*artifact.name, artifact)).collect()
    };
    let (in_base, in_new) = (by_name(base), by_name(new));
    let mut pairs: Vec<_> = new.iter().map(|it| (in_base.get(&*it.name).copied(), Some(it))).collect();
    let leftovers: Vec<_> = base.iter().filter(|it| !in_new.contains_key(&*it.name)).collect();
    let mut unpaired: Vec<_> = pairs.iter_mut().filter(|(base, _)| base.is_none()).collect();
    if let ([lone], [(partner, _)]) = (&leftovers[..], &mut unpaired[..]) {
        *partner = Some(lone);
    } else {
        pairs.extend(leftovers.into_iter().map(|artifact| (Some(artifact), None)));
    }
    pairs
}
