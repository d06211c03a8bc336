//! embassy, an executor for firmware.

use super::answers::{RootKind, Runtime};
use crate::model::{Artifact, Function};
use crate::units::Bytes;

const TASK_POLL: &str = "embassy_executor::raw::TaskStorage::poll";
pub(super) const ARENA: &str = "embassy_executor::_export::ARENA";
/// The arena's static also holds a pointer to its free space, and tasks cannot use those bytes.
const ARENA_POINTER: Bytes = Bytes(4);

pub(super) const RUNTIME: Runtime = Runtime {
    roots: &[(TASK_POLL, RootKind::Task)],
    task_holder: Some(("embassy_executor", "TaskPool<")),
    task_in_static: |name| {
        let task = name.strip_suffix("::POOL")?;
        Some(task.strip_suffix("__embassy_main").map_or(task.to_owned(), |module| format!("{module}main")))
    },
    ..Runtime::NOTHING
};

/// Up to version 0.7, each task takes its state from one arena when it is first spawned.
pub(crate) fn arena_size(artifact: &Artifact) -> Option<Bytes> {
    artifact.linkage.statics.iter().find(|it| it.name == ARENA).map(|arena| arena.bytes - ARENA_POINTER)
}

pub(crate) fn polls_task(function: &Function) -> bool {
    super::is_named(function, TASK_POLL)
}

pub(crate) fn is_executor(function: &Function) -> bool {
    function.name.starts_with("embassy_executor::") && function.name.contains("Executor::")
}

/// The function that the user wrote, from the one that `#[task]` or `#[main]` makes of it:
/// `app::__blink_task::__blink_task_inner_function`, or `app::__blink_task` in older versions.
pub(super) fn task_name(generated: &str) -> Option<String> {
    let (module, rest) = generated.split_once("::__")?;
    let own = rest.split("::").next()?.strip_suffix("_task")?;
    Some(format!("{module}::{}", if own == "__embassy_main" { "main" } else { own }))
}
