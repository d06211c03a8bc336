//! The futures of a program's tasks, under the names of the user's functions.

use std::collections::BTreeMap;

use super::started;
use crate::model::firmware::TaskFuture;
use crate::model::{Artifact, Function};
use crate::units::Bytes;

/// The largest future for each task's name. Debug info also describes the pools of firmware tasks that nothing
/// spawns, so a pool counts only if its static is in the binary.
pub(crate) fn by_task(artifact: &Artifact) -> BTreeMap<String, &TaskFuture> {
    let statics = &artifact.linkage.statics;
    let spawned = Vec::from_iter(statics.iter().filter_map(|it| super::task_in_static(&it.name)));
    let mut largest = BTreeMap::<_, &TaskFuture>::new();
    for future in &artifact.linkage.futures {
        let name = started::task_name(&future.type_name);
        if future.copies.is_none() || spawned.is_empty() || spawned.contains(&name) {
            let known = largest.entry(name).or_insert(future);
            *known = std::cmp::max_by_key(*known, future, |it| it.bytes);
        }
    }
    largest
}

/// The size of the future of the task that has this root and name.
pub(crate) fn bytes_of(artifact: &Artifact, root: &Function, name: &str) -> Option<Bytes> {
    let futures = || artifact.linkage.futures.iter();
    // A root that several tasks share was made for a type that tells nothing of them.
    let own =
        futures().filter(|it| root.tasks.is_empty() && Some(&it.type_name) == root.instance_of.as_ref());
    let named = || futures().filter(|future| started::task_name(&future.type_name) == name);
    own.map(|it| it.bytes).max().or_else(|| named().map(|it| it.bytes).max())
}
