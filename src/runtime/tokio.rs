//! tokio, whose tasks run on the threads of its pool.

use super::answers::{RootKind, Runtime};
use super::rust_std::THREAD_STACK;
use super::spawning::{Part, Workers};
use crate::name::first_argument;

const BUILDER: &str = "tokio::runtime::builder::Builder::";
/// The compiler puts a builder's `Option<usize>`s among these first bytes.
const OPTIONS_BYTES: i64 = 96;
const NAME: &str = "tokio";

pub(super) const RUNTIME: Runtime = Runtime {
    roots: &[("tokio::runtime::task::raw::poll", RootKind::Task)],
    named_stacks: &[(NAME, THREAD_STACK), ("tokio-thread", THREAD_STACK)],
    task_holder: Some((NAME, "Core<")),
    spawning_modules: &[BUILDER],
    spawning_part,
    workers: Some(Workers {
        runtime: NAME,
        setting: "thread_stack_size",
        modules: &["tokio::runtime::"],
        needs_builder: true,
    }),
    ..Runtime::NOTHING
};

fn spawning_part(name: &str) -> Option<Part> {
    Some(match name.strip_prefix(BUILDER)? {
        "new" | "new_multi_thread" | "new_current_thread" => Part::NewPool(OPTIONS_BYTES),
        "thread_stack_size" => Part::Method,
        method if method.starts_with("build") => Part::BuildPool { runtime: NAME, bytes: OPTIONS_BYTES },
        _ => Part::OtherSetting,
    })
}

/// Whether the function makes a runtime that runs its tasks on the thread that calls `block_on`.
pub(crate) fn makes_single_threaded(name: &str) -> bool {
    name.strip_prefix(BUILDER) == Some("new_current_thread")
}

pub(crate) fn makes_multi_threaded(name: &str) -> bool {
    name.strip_prefix(BUILDER) == Some("new_multi_thread") || name == "tokio::runtime::runtime::Runtime::new"
}

/// Whether a task of this type is a closure for `spawn_blocking`, which always runs in the pool.
pub(crate) fn is_blocking(task: &str) -> bool {
    task.starts_with("tokio::runtime::blocking::")
}

/// In a build with debug assertions, a large future is put behind a `dyn` by one of these. All such tasks then
/// share one root.
pub(crate) fn erases_future(name: &str) -> bool {
    name.contains("tokio::runtime::AutoBox")
        && ["::box_send", "::box_local"].iter().any(|it| name.ends_with(it))
}

pub(crate) fn is_erased_future(future: &str) -> bool {
    ["core::pin::Pin<alloc::boxed::Box<dyn ", "core::pin::Pin<alloc::boxed::Box<(dyn "]
        .iter()
        .any(|it| future.starts_with(it))
}

pub(super) fn is_of_second_scheduler(name: &str) -> bool {
    name.starts_with("tokio::runtime::scheduler::multi_thread::")
}

/// The future that this drop glue is for. `roots` counts the roots that reach the glue. If that is more than one
/// task can have, the glue of several tasks was merged, its name could be that of any, and the result is `None`.
pub(super) fn future_in_glue(glue: &str, roots: usize, schedulers: usize) -> Option<&str> {
    let held_by = |holder| first_argument(&glue[glue.find(holder)?..]);
    let in_cell = held_by("tokio::runtime::task::core::Cell<").filter(|_| roots == 1);
    let in_stage = held_by("tokio::runtime::task::core::Stage<");
    in_cell.or(in_stage.filter(|future| roots <= if is_blocking(future) { 1 } else { schedulers }))
}
