//! The functions through which the size of a stack passes, on its way to a new thread.

use super::ALL;
use crate::name::without_generics;
use crate::units::Bytes;

/// No system starts a thread with a smaller stack, and no other setting of a builder is ever this large.
pub(crate) const LEAST_STACK: Bytes = Bytes::kibibytes(16);

/// The part that a function plays in starting a thread.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    /// Starts a thread, with the size that is its argument at `place`. `is_of_system` marks a function of the
    /// operating system, whose call counts only where std's `Thread::new` was inlined.
    Start { place: usize, is_of_system: bool },
    /// Gives the size for a thread that asks for none.
    DefaultSize,
    /// Makes, changes or moves a builder. Its code is simulated to see how.
    Method,
    /// Takes a builder by reference and returns it, and leaves its size alone.
    OtherSetting,
    /// Returns a new builder for a pool. Every option within this many of its first bytes is `None`.
    NewPool(i64),
    /// Starts a pool from a builder, which has the stack size somewhere in its first `bytes`.
    BuildPool { runtime: &'static str, bytes: i64 },
}

/// A runtime's threads, on which its tasks run.
pub(crate) struct Workers {
    pub runtime: &'static str,
    /// The method that sets the size of their stacks.
    pub setting: &'static str,
    /// The name of a worker's closure or of a task's root starts with one of these.
    pub modules: &'static [&'static str],
    /// Whether a program can start these threads only through a builder. If so, and no call of the builder is
    /// found, the call was inlined. Otherwise the program may be using a default pool.
    pub needs_builder: bool,
}

pub(crate) fn part(name: &str) -> Option<Part> {
    let mut named = ALL.iter().filter(|it| it.spawning_modules.iter().any(|module| name.contains(module)));
    named.find_map(|runtime| (runtime.spawning_part)(&without_generics(name)))
}

pub(crate) fn part_of_import(name: &str) -> Option<Part> {
    ["pthread_attr_setstacksize", "CreateThread"]
        .contains(&name)
        .then_some(Part::Start { place: 1, is_of_system: true })
}

/// Whether this call is std's `unwrap_or_else` on a thread's optional size.
pub(crate) fn applies_default(caller: &str, callee: &str) -> bool {
    caller.contains("::spawn_unchecked") && callee.contains("::unwrap_or_else")
}

/// Whether a vtable whose first method has this name can be that of a `dyn FnOnce`.
pub(crate) fn may_run_boxed_closure(name: &str) -> bool {
    name.contains("::call_once") || name.contains("::spawn_unchecked")
}

/// Whether a function of std does nothing but call a closure or a pointer that it is given.
pub(crate) fn forwards_call(name: &str) -> bool {
    name.contains("core::ops::function::Fn")
}

/// The pool that a function belongs to, if it is a worker's closure or the root of a task.
pub(crate) fn workers_of(name: &str) -> Option<&'static Workers> {
    let mut all = ALL.iter().filter_map(|runtime| runtime.workers.as_ref());
    all.find(|workers| workers.modules.iter().any(|module| name.starts_with(module)))
}
