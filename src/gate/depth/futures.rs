//! The checks on the state of tasks, which lies outside the stack.

use super::facts::{Finding, RootFacts};
use crate::gate::thresholds::InForce;
use crate::model::Artifact;
use crate::name::short_name;
use crate::runtime::{RootKind, embassy, futures};
use crate::units::Bytes;

/// The most that the arena skips to align one task's state.
const MOST_PADDING: u64 = 4;

pub(in crate::gate) fn bytes(facts: &RootFacts<'_>) -> Option<Bytes> {
    facts.root.future_bytes
}

pub(in crate::gate) fn is_too_large(facts: &RootFacts<'_>, limit: InForce) -> Option<Finding> {
    let (most, artifact) = (limit.bytes()?, facts.sides.new.artifact);
    let Some(bytes) = facts.root.future_bytes else {
        let words =
            format!("has a future of unknown size to hold against {limit}; build it with `debug = 2`");
        let is_async =
            facts.root.kind == RootKind::Task && artifact.functions[facts.function].task_stacks.is_empty();
        let is_unknown = is_async && !artifact.linkage.has_types;
        return is_unknown.then(|| Finding::violation(words, Bytes::ZERO).hanging_if(true));
    };
    let help = "hold less across an `.await`; `cargo frame-diff explain` on the task shows what it holds";
    (bytes > most).then(|| {
        Finding::violation(format!("has a future of {bytes} bytes, over {limit}"), bytes).advising(help)
    })
}

/// A task that finds the arena full panics, usually at boot.
pub(in crate::gate) fn fill_arena(facts: &RootFacts<'_>, limit: InForce) -> Option<Finding> {
    let artifact = facts.sides.new.artifact;
    let size =
        embassy::arena_size(artifact).filter(|_| limit.is_on() && facts.root.kind == RootKind::Start)?;
    let tasks = futures::by_task(artifact);
    let Some((name, largest)) = tasks.iter().max_by_key(|(_, future)| future.stored_bytes) else {
        let words =
            format!("has an arena of {size} bytes for its tasks; a build with `debug = 2` tells if they fit");
        return Some(Finding::warning(words).hanging_if(true));
    };
    let needed = needed_of_arena(artifact);
    if needed + Bytes(MOST_PADDING * tasks.len() as u64) <= size {
        return None;
    }
    let words = format!(
        "needs {needed} bytes for its tasks, in an arena of {size}; the largest is `{}`, with {}",
        short_name(name),
        largest.stored_bytes
    );
    let help = "choose a larger `task-arena-size-…` feature of the executor, or hold less across an `.await`";
    let base = facts.sides.base.as_ref().map(|base| base.graph.artifact);
    Some(
        match base.filter(|base| embassy::arena_size(base).is_some_and(|size| needed_of_arena(base) > size)) {
            _ if needed <= size => Finding::warning(format!("{words}. Their alignment may not leave room")),
            Some(base) if needed_of_arena(base) >= needed => {
                Finding::warning(format!("{words}. They did not fit in the baseline either"))
            }
            _ => Finding::violation(format!("{words}. Spawning them all panics"), needed)
                .advising(help)
                .hanging_if(base.is_some_and(Artifact::lacks_types)),
        },
    )
}

fn needed_of_arena(artifact: &Artifact) -> Bytes {
    futures::by_task(artifact).values().map(|future| future.stored_bytes).sum()
}
