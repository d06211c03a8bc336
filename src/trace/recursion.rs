//! Folds the repeats of a stack into levels.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use crate::model::{Artifact, FunctionId};
use crate::units::Bytes;

/// A function that is on the stack twice is often just a helper that two callers use.
const LEAST_LEVELS: usize = 3;
const MOST_RECURSIONS: usize = 3;

#[derive(Serialize)]
pub(crate) struct Recursion {
    /// In the order of their calls.
    pub functions: Vec<String>,
    pub levels: usize,
    /// The average, where the levels differ.
    pub bytes_per_level: Bytes,
}

/// `stack` has the outermost frame first. The recursion whose function took the most bytes comes first.
pub(super) fn find(mut stack: Vec<(FunctionId, Bytes)>, artifact: &Artifact) -> Vec<Recursion> {
    let next = || {
        let mut places = FxHashMap::<_, Vec<_>>::default();
        stack.iter().enumerate().for_each(|(place, &(id, _))| places.entry(id).or_default().push(place));
        let weight =
            |places: &Vec<usize>| (places.iter().map(|&it| stack[it].1).sum::<Bytes>(), Reverse(places[0]));
        let places = places.into_values().filter(|places| places.len() >= LEAST_LEVELS).max_by_key(weight)?;
        let levels = Vec::from_iter(stack.drain(places[0]..*places.last()?));
        let mut members = FxHashSet::default();
        let distinct = levels.iter().map(|&(id, _)| id).filter(|&id| members.insert(id));
        let functions = distinct.map(|id| artifact.functions[id].written_name().to_owned()).collect();
        let bytes: Bytes = levels.iter().map(|&(_, bytes)| bytes).sum();
        stack.retain(|(id, _)| !members.contains(id));
        let bytes_per_level = Bytes(bytes.0 / (places.len() as u64 - 1));
        Some(Recursion { functions, levels: places.len(), bytes_per_level })
    };
    std::iter::from_fn(next).take(MOST_RECURSIONS).collect()
}
