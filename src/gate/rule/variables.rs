//! The names that an expression can use, besides the user's metrics.

use crate::gate::outcome::{Summary, Weighted};
use crate::spills::Spills;
use crate::units::Bytes;

/// A paired function that has a figure on both sides.
pub(super) struct Row<'a> {
    pub name: &'a str,
    pub base: Bytes,
    pub new: Bytes,
    /// Of the baseline and of the new build.
    pub spills: Option<[Spills; 2]>,
    pub depths: Option<[Bytes; 2]>,
}

/// Reads a row, given the size of a slot.
type Column = fn(&Row<'_>, u8) -> u64;
type Scalar = fn(&Summary) -> u64;

const COLUMNS: [(&str, Column); 4] = [
    ("base.bytes", |row, _| row.base.0),
    ("base.slots", |row, slot_bytes| row.base.slots(slot_bytes).0),
    ("new.bytes", |row, _| row.new.0),
    ("new.slots", |row, slot_bytes| row.new.slots(slot_bytes).0),
];

const SCALARS: [(&str, Scalar); 13] = [
    ("matched", |summary| summary.matched as u64),
    ("averaged", |summary| summary.averaged as u64),
    ("base_slots", |summary| summary.base_slots.0),
    ("new_slots", |summary| summary.new_slots.0),
    ("worsened", |summary| summary.worsened as u64),
    ("improved", |summary| summary.improved as u64),
    ("added", |summary| summary.added as u64),
    ("removed", |summary| summary.removed as u64),
    ("moved", |summary| summary.moved as u64),
    ("allowed", |summary| summary.allowed as u64),
    ("ignored", |summary| summary.ignored as u64),
    ("dynamic", |summary| summary.dynamic as u64),
    ("unknown", |summary| summary.unknown as u64),
];

type SpillColumn = fn([Spills; 2]) -> f64;
type WeightedScalar = fn(Weighted) -> Option<f64>;

/// Not every function has these.
const SPILL_COLUMNS: [(&str, SpillColumn); 6] = [
    ("base.spills", |[base, _]| base.stores as f64),
    ("base.reloads", |[base, _]| base.reloads as f64),
    ("base.spill_cost", |[base, _]| base.cost),
    ("new.spills", |[_, new]| new.stores as f64),
    ("new.reloads", |[_, new]| new.reloads as f64),
    ("new.spill_cost", |[_, new]| new.cost),
];

/// Not every run has these.
const WEIGHTED_SCALARS: [(&str, WeightedScalar); 4] = [
    ("base_weighted_slots", |weighted| weighted.base_slots),
    ("new_weighted_slots", |weighted| weighted.new_slots),
    ("base_weighted_spill_cost", |weighted| weighted.base_spill_cost),
    ("new_weighted_spill_cost", |weighted| weighted.new_spill_cost),
];

/// Only the batches of binaries have these.
const DEPTH_COLUMNS: [&str; 2] = ["base.depth", "new.depth"];

/// Which of a row's two depths it is.
pub(super) fn depth_column(wanted: &str) -> Option<usize> {
    DEPTH_COLUMNS.iter().position(|name| *name == wanted)
}

pub(super) fn is_column(name: &str) -> bool {
    column(name).is_some() || spill_column(name).is_some() || depth_column(name).is_some()
}

pub(super) fn spill_column(wanted: &str) -> Option<SpillColumn> {
    SPILL_COLUMNS.into_iter().find(|(name, _)| *name == wanted).map(|(_, column)| column)
}

pub(super) fn weighted_scalar(wanted: &str) -> Option<WeightedScalar> {
    WEIGHTED_SCALARS.into_iter().find(|(name, _)| *name == wanted).map(|(_, scalar)| scalar)
}

pub(super) fn column(wanted: &str) -> Option<Column> {
    COLUMNS.into_iter().find(|(name, _)| *name == wanted).map(|(_, column)| column)
}

pub(super) fn scalar(wanted: &str) -> Option<Scalar> {
    SCALARS.into_iter().find(|(name, _)| *name == wanted).map(|(_, scalar)| scalar)
}

pub(super) fn names<'a>() -> impl Iterator<Item = &'a str> {
    COLUMNS
        .map(|(name, _)| name)
        .into_iter()
        .chain(SCALARS.map(|(name, _)| name))
        .chain(DEPTH_COLUMNS)
        .chain(SPILL_COLUMNS.map(|(name, _)| name))
        .chain(WEIGHTED_SCALARS.map(|(name, _)| name))
}
