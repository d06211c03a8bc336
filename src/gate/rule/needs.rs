//! The figures that an expression uses, and that only some functions or some runs have.

use std::collections::BTreeSet;

use super::syntax::{Expression, Kind};
use super::{Metrics, variables};
use crate::gate::classify::Judged;
use crate::gate::outcome::Summary;

/// The names that an expression uses, also by way of metrics.
pub(super) struct Needs<'a>(BTreeSet<&'a str>);

impl<'a> Needs<'a> {
    pub fn of(expression: &'a Expression, metrics: &'a Metrics) -> Self {
        let (mut names, mut waiting) = (BTreeSet::new(), vec![expression]);
        while let Some(expression) = waiting.pop() {
            waiting.extend(expression.operands());
            if let Kind::Name(name) = &expression.kind
                && names.insert(name.as_str())
            {
                waiting.extend(metrics.get(name));
            }
        }
        Self(names)
    }

    /// The functions that have every figure that the expression needs. The spills of prebuilt std are unknown, not 0.
    pub fn among<'f>(&self, functions: &[&'f Judged<'f>]) -> Vec<&'f Judged<'f>> {
        let needs_spills = self.spill_column().is_some();
        functions.iter().copied().filter(|judged| !needs_spills || judged.spills().is_some()).collect()
    }

    /// Why the expression has no value in this run, if it has none.
    pub fn unmet(&self, functions: &[&Judged<'_>], summary: &Summary) -> Option<String> {
        if let Some(name) =
            self.spill_column().filter(|_| functions.iter().all(|judged| judged.spills().is_none()))
        {
            return Some(format!("`{name}` needs `--spills` and an optimised profile, on both sides"));
        }
        if let Some(name) =
            self.depth_column().filter(|_| functions.iter().any(|judged| judged.depths.is_none()))
        {
            return Some(format!(
                "`{name}` needs the calls between functions, which only a binary or its batch has"
            ));
        }
        let is_missing = |name: &&&str| {
            variables::weighted_scalar(name).is_some_and(|it| summary.weighted.and_then(it).is_none())
        };
        let name = self.0.iter().find(is_missing)?;
        let spills = if name.ends_with("spill_cost") { "`--spills`, and " } else { "" };
        Some(format!("`{name}` needs {spills}`--weights` with a sample in a function of that side"))
    }

    pub fn depth_column(&self) -> Option<&'a str> {
        self.0.iter().copied().find(|name| variables::depth_column(name).is_some())
    }

    pub fn spill_column(&self) -> Option<&'a str> {
        self.0.iter().copied().find(|name| variables::spill_column(name).is_some())
    }
}
