//! The settings about depth.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use serde::{Deserialize, Deserializer};

use crate::gate::settings::{clash, one_or_many, stated_reason};
use crate::gate::thresholds::limit::Size;
use crate::gate::thresholds::{Row, ThresholdKeys, Thresholds};
use crate::graph::Assumptions;
use crate::model::{Pattern, Spellings};
use crate::units::{Bytes, UnitError};

/// The `depth` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct DepthSettings {
    /// In place of the roots that the binary has.
    #[serde(deserialize_with = "one_or_many")]
    pub roots: Vec<Pattern>,
    pub panics: Option<bool>,
    pub require_bound: Option<bool>,
    pub nesting: Option<usize>,
    pub exception_frame: Option<Size>,
    pub costs: BTreeMap<String, Size>,
    pub calls: BTreeMap<String, Targets>,
    pub recursion: BTreeMap<String, NonZeroU64>,
    pub priorities: BTreeMap<String, u8>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
pub(crate) struct Targets(#[serde(deserialize_with = "one_or_many")] Vec<Pattern>);

/// A `[[root]]` table: more roots, with limits in place of the overall ones.
#[derive(Clone, Debug, Deserialize)]
#[serde(remote = "Self")]
pub(crate) struct RootSettings {
    #[serde(deserialize_with = "one_or_many")]
    pub function: Vec<Pattern>,
    #[serde(skip)]
    pub thresholds: Thresholds,
}

/// An `[[allow-root]]` table: accepts what the rules find in some roots, up to a depth.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct RootAllowance {
    #[serde(deserialize_with = "one_or_many")]
    pub function: Vec<Pattern>,
    pub up_to: Size,
    /// Also accepts that the root has no bound.
    #[serde(default)]
    pub unbounded: bool,
    /// Also accepts that it overflows its stack, or leaves too little of it.
    #[serde(default)]
    pub lacks_room: bool,
    #[serde(rename = "reason", deserialize_with = "stated_reason")]
    _reason: String,
}

/// An `[[allow-recursion]]` table: accepts the recursions through some functions, up to a size of a level.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct RecursionAllowance {
    #[serde(deserialize_with = "one_or_many")]
    pub function: Vec<Pattern>,
    pub up_to: Size,
    /// Also accepts that no way out of it is seen.
    #[serde(default)]
    pub endless: bool,
    #[serde(rename = "reason", deserialize_with = "stated_reason")]
    _reason: String,
}

impl<'de> Deserialize<'de> for RootSettings {
    fn deserialize<D: Deserializer<'de>>(table: D) -> Result<Self, D::Error> {
        let mut thresholds = Thresholds::default();
        let fields = Self::deserialize(ThresholdKeys::new(table, Row::is_about_depth, &mut thresholds))?;
        Ok(Self { thresholds, ..fields })
    }
}

impl RootSettings {
    pub(super) fn matches(&self, names: &Spellings<'_>) -> bool {
        self.function.iter().any(|pattern| pattern.matches(names))
    }
}

impl DepthSettings {
    pub fn counts_panics(&self) -> bool {
        self.panics.unwrap_or(true)
    }

    /// These, with `lower` filling in what they leave out.
    pub fn over(mut self, mut lower: Self) -> Self {
        lower.costs.append(&mut self.costs);
        lower.calls.append(&mut self.calls);
        lower.recursion.append(&mut self.recursion);
        lower.priorities.append(&mut self.priorities);
        Self {
            roots: if self.roots.is_empty() { lower.roots } else { self.roots },
            panics: self.panics.or(lower.panics),
            require_bound: self.require_bound.or(lower.require_bound),
            nesting: self.nesting.or(lower.nesting),
            exception_frame: self.exception_frame.or(lower.exception_frame),
            ..lower
        }
    }

    /// Whether one member's settings would change how the other is judged.
    pub fn contradicts(&self, other: &Self) -> bool {
        let plain =
            |it: &Self| (it.roots.clone(), it.panics, it.require_bound, it.nesting, it.exception_frame);
        plain(self) != plain(other)
            || clash(&self.costs, &other.costs)
            || clash(&self.calls, &other.calls)
            || clash(&self.recursion, &other.recursion)
            || clash(&self.priorities, &other.priorities)
    }

    pub fn assumptions(&self) -> Assumptions {
        let pattern = |text: &String| Pattern::from(text.clone());
        Assumptions {
            costs: self.costs.iter().map(|(text, size)| (pattern(text), size.0)).collect(),
            calls: self.calls.iter().map(|(text, targets)| (pattern(text), targets.0.clone())).collect(),
            recursion: self.recursion.iter().map(|(text, levels)| (pattern(text), *levels)).collect(),
            priorities: self.priorities.iter().map(|(text, priority)| (pattern(text), *priority)).collect(),
            nesting: self.nesting,
            exception_frame: self.exception_frame.map(|size| size.0),
            ..Assumptions::default()
        }
    }
}

/// Reads a size, or the name of a well-known stack.
pub(in crate::gate) fn parse_stack_size(text: &str) -> Result<Bytes, UnitError> {
    let word = text.trim().to_ascii_lowercase();
    match crate::runtime::named_stack(&word) {
        Some(bytes) => Ok(bytes),
        None if word.starts_with(char::is_alphabetic) => Err(UnitError::StackSize(text.to_owned())),
        None => text.parse(),
    }
}
