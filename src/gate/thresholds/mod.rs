//! What a threshold is, and the limits that the user gave. The thresholds themselves are in `table.rs`.

mod keys;
pub(crate) mod limit;
pub(crate) mod table;

use std::collections::BTreeMap;
use std::fmt;

pub(super) use self::keys::ThresholdKeys;
use self::limit::{Limit, Unit};
use super::classify::Judged;
use super::depth::facts::{Finding, RootFacts};
use crate::units::Bytes;

pub(crate) struct Row {
    /// The name of the flag, the key and the Action's input, and a violation's `rule`.
    pub name: &'static str,
    help: &'static str,
    pub unit: Unit,
    default: Limit,
    pub(super) check: Check,
}

/// What a threshold is held against. `figure` gives the size that the report's row shows, which is the
/// largest of all. `finding` says how the limit is broken, in words that go on from the function's name.
pub(super) enum Check {
    /// Each function of the new build that is neither ignored nor allowed.
    Function { figure: fn(&Judged<'_>) -> Option<Bytes>, finding: fn(&Judged<'_>, InForce) -> Option<String> },
    /// Each root. A threshold that needs no baseline is also a flag of the `depth` command.
    Root {
        needs_baseline: bool,
        /// It is held against the stack's size, so only `lacks-room` accepts it.
        is_about_room: bool,
        /// The report's row shows the smallest figure.
        is_minimum: bool,
        figure: fn(&RootFacts<'_>) -> Option<Bytes>,
        finding: fn(&RootFacts<'_>, InForce) -> Option<Finding>,
    },
    /// Each recursion that a root reaches, in `depth/cycles.rs`.
    Cycle,
    /// None of those: the code that it concerns asks for the limit with [`Thresholds::get`].
    Elsewhere,
}

/// The limits that the user gave in one place, such as the flags or one table, by the threshold's name.
#[derive(Clone, Debug, Default)]
pub(crate) struct Thresholds(BTreeMap<&'static str, Limit>);

/// A threshold with the limit that holds for it. It displays as `max-growth = 2KiB`.
#[derive(Clone, Copy)]
pub(crate) struct InForce {
    pub name: &'static str,
    pub limit: Limit,
    /// The user gave the limit, so it is not the default.
    pub is_set: bool,
}

impl Row {
    #[cfg(feature = "cli")]
    pub fn help(&self) -> String {
        format!("{} [default: {}]", self.help, self.default)
    }

    /// Such a threshold is also a key of a `[[root]]` table.
    pub fn is_about_depth(&self) -> bool {
        matches!(self.check, Check::Root { .. } | Check::Cycle)
    }

    #[cfg(feature = "cli")]
    pub fn is_flag_of_depth_command(&self) -> bool {
        matches!(self.check, Check::Root { needs_baseline: false, .. })
    }
}

impl Thresholds {
    pub fn get(&self, row: &Row) -> InForce {
        let given = self.0.get(row.name).copied();
        InForce { name: row.name, limit: given.unwrap_or(row.default), is_set: given.is_some() }
    }

    pub fn set(&mut self, row: &Row, limit: Limit) {
        self.0.insert(row.name, limit);
    }

    /// These limits, with `lower` filling in what they leave out.
    pub fn over(&self, mut lower: Self) -> Self {
        lower.0.extend(&self.0);
        lower
    }

    /// Takes out the limits that are held against each root.
    pub fn take_those_on_roots(&mut self) -> Self {
        let rows = table::ALL.iter().filter(|row| matches!(row.check, Check::Root { .. }));
        Self(rows.filter_map(|row| self.0.remove_entry(row.name)).collect())
    }

    /// The name of a threshold that the two do not set alike.
    pub fn first_difference(&self, other: &Self) -> Option<&'static str> {
        table::ALL.iter().map(|row| row.name).find(|name| self.0.get(name) != other.0.get(name))
    }
}

impl InForce {
    /// `None` unless the limit is a size, so also where it is `off`.
    pub fn bytes(self) -> Option<Bytes> {
        if let Limit::Size(bytes) = self.limit { Some(bytes) } else { None }
    }

    /// Whether there is a limit, given or by default. A derived default is none until its check finds it.
    pub fn is_on(self) -> bool {
        !matches!(self.limit, Limit::Off | Limit::Derived(_))
    }
}

impl fmt::Display for InForce {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} = {}", self.name, self.limit)
    }
}
