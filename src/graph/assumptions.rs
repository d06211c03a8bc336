//! What the user knows of the stack, and the binary cannot show.

use std::num::NonZeroU64;

use crate::model::pointer::Linkage;
use crate::model::{Artifact, Pattern, Spellings};
use crate::units::Bytes;

/// How much is recorded of an artifact's pointers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Precision {
    Format1,
    Addresses,
    #[default]
    Types,
}

impl Precision {
    pub fn of(artifact: &Artifact) -> Self {
        match artifact.linkage {
            Linkage { addresses: None, .. } => Self::Format1,
            Linkage { has_types: false, .. } => Self::Addresses,
            _ => Self::Types,
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Assumptions {
    /// Whatever the artifact records beyond this precision is ignored, so that two sides are compared on equal terms.
    pub precision: Precision,
    /// The whole depth of an import or a function.
    pub costs: Vec<(Pattern, Bytes)>,
    /// All that the indirect calls of a function can reach.
    pub calls: Vec<(Pattern, Vec<Pattern>)>,
    /// How often a function can be on the stack at once.
    pub recursion: Vec<(Pattern, NonZeroU64)>,
    /// How many interrupt handlers can be active at once. `None` is all of them.
    pub nesting: Option<usize>,
    /// The priority of a Cortex-M's handler, in place of what the code sets.
    pub priorities: Vec<(Pattern, u8)>,
    pub exception_frame: Option<Bytes>,
}

impl Assumptions {
    pub fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        let calls = self.calls.iter().flat_map(|(caller, targets)| std::iter::once(caller).chain(targets));
        let recursion = self.recursion.iter().map(|(pattern, _)| pattern);
        let priorities = self.priorities.iter().map(|(pattern, _)| pattern);
        self.costs.iter().map(|(pattern, _)| pattern).chain(calls).chain(recursion).chain(priorities)
    }
}

/// Of the patterns that match, the longest counts, so that `*` can give a default.
pub(super) fn best_match<'a, T>(
    table: &'a [(Pattern, T)],
    names: &Spellings<'_>,
) -> Option<&'a (Pattern, T)> {
    table
        .iter()
        .filter(|(pattern, _)| pattern.matches(names))
        .max_by_key(|(pattern, _)| pattern.to_string().len())
}
