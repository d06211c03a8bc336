//! What can change the room on firmware's stack though no function changed: its RAM and its priorities.

use super::sides::Sides;
use crate::graph::Paths;
use crate::graph::result::{Priority, RamChange};
use crate::model::FunctionId;
use crate::model::firmware::Mark;
use crate::name::short_name;
use crate::runtime::ram::RamUse;

pub(super) fn ram(sides: &Sides<'_>) -> Option<RamChange> {
    let artifact = sides.new.artifact;
    let base = sides.base.as_ref().and_then(|base| RamUse::of(base.graph.artifact));
    Some(RamChange { artifact: artifact.name.clone(), now: RamUse::of(artifact)?, base })
}

/// The deepest handler whose priority changed, and that change in words. The words also say if another number of
/// interrupts can now be active at once.
pub(super) fn new_priority(
    sides: &Sides<'_>,
    root: FunctionId,
    paths: Paths,
) -> Option<(FunctionId, String)> {
    let (base, partner) = sides.partner(root)?;
    let levels = [base.nested(partner, paths), sides.new.nested(root, paths)];
    let [before, now] =
        levels.each_ref().map(|levels| levels.iter().filter(|it| !it.priority.is_fault()).count());
    let priority = |known: &[u8]| known.first().map_or(Priority::Unknown, |&it| Priority::Set(it));
    let changed = sides.new.artifact.ids().filter_map(|id| {
        let old = &base.artifact.functions[sides.partner(id)?.1].priorities;
        let new = &sides.new.artifact.functions[id].priorities;
        (old != new).then(|| (id, priority(old), priority(new)))
    });
    let (handler, old, new) = changed.max_by_key(|&(id, ..)| sides.new.view(paths).depth(id))?;
    let levels = (now != before)
        .then(|| format!(", so that {now} interrupts can be active at once, where {before} could"));
    let name = short_name(&sides.new.root_name(handler));
    Some((handler, format!("`{name}` went from {old} to {new}{}", levels.unwrap_or_default())))
}

/// A warning that some tasks have no root. It is not shown once the user has added a `[[root]]` table.
pub(super) fn unknown_tasks(sides: &Sides<'_>) -> Option<String> {
    let starter =
        sides.new.artifact.functions.iter().find(|it| it.marks.contains(&Mark::StartsUnknownTask))?;
    Some(format!(
        "`{}` starts a task or a thread whose function is no constant, so that stack is not judged; add it in a `[[root]]` table",
        short_name(&starter.name)
    ))
}
