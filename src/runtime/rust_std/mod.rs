//! Rust's standard library.

pub(crate) mod crates;
pub(crate) mod fmt;
pub(crate) mod futures;
pub(crate) mod panics;
pub(crate) mod pointers;
pub(crate) mod recursion;
pub(crate) mod threads;
pub(crate) mod traits;
pub(crate) mod values;

pub(crate) use self::panics::runs_catches;
pub(crate) use self::threads::is_body;
use super::answers::Runtime;
use crate::units::Bytes;

/// The stack of a thread that asks for no other size.
pub(crate) const THREAD_STACK: Bytes = Bytes::kibibytes(2048);
/// The method of `thread::Builder` that asks for another size.
pub(crate) const THREAD_SETTING: &str = "stack_size";

pub(super) const RUNTIME: Runtime = Runtime {
    find_roots: threads::find_roots,
    stack_entry_points: &[threads::LANG_START],
    starts_panic: panics::starts_panic,
    named_stacks: &[("thread", THREAD_STACK), ("rust", THREAD_STACK), ("rust-thread", THREAD_STACK)],
    spawning_modules: &["::thread::"],
    spawning_part: threads::spawning_part,
    ..Runtime::NOTHING
};
