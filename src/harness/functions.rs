//! Which functions a snapshot holds.

use std::collections::BTreeSet;

use crate::api::{Build, Gate};
use crate::batch::{Batch, Function, Pattern, Spellings};

/// The functions of a snapshot, the build that they are in, and how a change is judged.
///
/// A string converts to [`Functions::matching`].
#[non_exhaustive]
#[derive(Clone, Debug)]
#[must_use]
pub struct Functions {
    pub(super) patterns: Vec<Pattern>,
    pub(super) most: Option<usize>,
    pub(super) build: Build,
    pub(super) gate: Option<Gate>,
    pub(super) is_exact: bool,
}

/// The indices of an artifact in its batch, and of a function in that artifact.
pub(super) type Chosen = BTreeSet<(usize, usize)>;

impl Functions {
    /// The functions that match a pattern, in which `*` stands for any text.
    pub fn matching(pattern: &str) -> Self {
        Self {
            patterns: vec![pattern.to_owned().into()],
            most: None,
            build: Build::new(),
            gate: None,
            is_exact: false,
        }
    }

    /// The largest frames of the whole build, std and dependencies included.
    pub fn largest(count: usize) -> Self {
        Self::matching("*").only_largest(count)
    }

    /// Also the functions that match another pattern.
    pub fn and(mut self, pattern: &str) -> Self {
        self.patterns.push(pattern.to_owned().into());
        self
    }

    /// Only the largest of those that match.
    pub fn only_largest(self, count: usize) -> Self {
        Self { most: Some(count), ..self }
    }

    /// Takes them from this build, and not from the package's release build.
    pub fn of(self, build: Build) -> Self {
        Self { build, ..self }
    }

    /// Judges by these thresholds, and not by those in `Cargo.toml`.
    pub fn judged_by(self, gate: Gate) -> Self {
        Self { gate: Some(gate), is_exact: false, ..self }
    }

    /// Fails on any change, an improvement too.
    pub fn exact(self) -> Self {
        Self { is_exact: true, ..self }
    }

    pub(super) fn matches(&self, function: &Function) -> bool {
        let spellings = Spellings::of(function);
        self.patterns.iter().any(|pattern| pattern.matches(&spellings))
    }

    pub(super) fn choose(&self, batch: &Batch) -> Chosen {
        let all = batch.artifacts.iter().enumerate().flat_map(|(outer, artifact)| {
            artifact.functions.iter().enumerate().map(move |(inner, function)| ((outer, inner), function))
        });
        let mut matching: Vec<_> = all.filter(|(_, function)| self.matches(function)).collect();
        matching.sort_by_key(|(_, function)| function.frame.bytes().map(std::cmp::Reverse));
        matching.into_iter().take(self.most.unwrap_or(usize::MAX)).map(|(place, _)| place).collect()
    }
}

impl From<&str> for Functions {
    fn from(pattern: &str) -> Self {
        Self::matching(pattern)
    }
}
