//! Which functions a snapshot holds.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::api::{Build, Gate};
use crate::model::{Batch, Function, Pattern, Spellings};
use crate::report::text::one_line;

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

/// Names, by the indices of an artifact in its batch and of a function in that artifact.
pub(super) type Chosen<'a> = BTreeMap<(usize, usize), &'a str>;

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

    /// The name by which the patterns choose a function, if they do. It can be an alias, since the compiler merges
    /// identical functions into one.
    pub(super) fn name_of<'a>(&self, function: &'a Function) -> Option<&'a str> {
        let matches = |function: &Function| {
            let spellings = Spellings::of(function);
            self.patterns.iter().any(|pattern| pattern.matches(&spellings))
        };
        let own = function.names().find(|&name| matches(&Function::new(name.to_owned(), function.frame)));
        // The body of an `async fn` also matches that function's name, which is not among its own names.
        own.or_else(|| matches(function).then_some(&*function.name))
    }

    /// A frame without a figure may be the largest of all, so it is chosen on top of the count.
    pub(super) fn choose<'a>(&self, batch: &'a Batch) -> Chosen<'a> {
        let all = batch.artifacts.iter().enumerate().flat_map(|(outer, artifact)| {
            artifact.functions.iter().enumerate().map(move |(inner, function)| ((outer, inner), function))
        });
        let mut matching: Vec<_> = all
            .filter_map(|(place, function)| Some((function.frame.bytes(), place, self.name_of(function)?)))
            .collect();
        matching.sort_by_key(|(bytes, ..)| bytes.map(Reverse));
        let unknown = matching.partition_point(|(bytes, ..)| bytes.is_none());
        matching.truncate(self.most.unwrap_or(usize::MAX).saturating_add(unknown));
        matching.into_iter().map(|(_, place, name)| (place, name)).collect()
    }

    /// The choice in words, as the `functions:` line of a snapshot has it.
    pub(super) fn describe(&self) -> String {
        let patterns: Vec<_> = self.patterns.iter().map(|pattern| format!("`{pattern}`")).collect();
        let count = self.most.map(|most| format!("the largest {most} of ")).unwrap_or_default();
        one_line(&(count + &patterns.join(", "))).into_owned()
    }
}

impl<S: AsRef<str>> From<S> for Functions {
    fn from(pattern: S) -> Self {
        Self::matching(pattern.as_ref())
    }
}
