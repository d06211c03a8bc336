//! The C library, its start-up code, and the unwinder.

use super::answers::Runtime;
use crate::units::Bytes;

/// Functions that check the pages of a large frame, and keep all registers.
const STACK_PROBES: &[&str] = &["__rust_probestack", "__chkstk", "___chkstk_ms", "__chkstk_darwin"];
/// The stack that an imported probe is assumed to use. Each saves two or three registers, and calls nothing.
pub(crate) const STACK_PROBE_BYTES: Bytes = Bytes(32);
pub(crate) const IMPORTS_THAT_NEVER_RETURN: &[&str] = &[
    "_Unwind_Resume",
    "__assert_fail",
    "__cxa_rethrow",
    "__cxa_throw",
    "__stack_chk_fail",
    "_exit",
    "abort",
    "exit",
];
/// Functions that copy memory. They take a destination, a source and a length.
pub(crate) const COPIERS: &[&str] = &["memcpy", "memmove"];
/// Imports that look up a function at run time. The pointer that they return can lead into any file.
pub(crate) const LOADERS: &[&str] = &["dlsym", "dlvsym", "GetProcAddress"];
/// Where a program starts above a C library.
pub(crate) const ENTRY_POINT: &str = "_start";
/// These take the address of an import only to see whether it is there, and call it themselves.
pub(super) const START_UP_CODE: &[&str] = &[
    "_init",
    ENTRY_POINT,
    "__do_global_dtors_aux",
    "call_weak_fn",
    "deregister_tm_clones",
    "frame_dummy",
    "register_tm_clones",
];

pub(crate) fn is_stack_probe(symbol: &str) -> bool {
    STACK_PROBES.iter().any(|probe| symbol.ends_with(probe))
}

/// Whether a call of this import may never return to its caller, as with `exit`, `execv` or `longjmp`.
pub(crate) fn ends_run(import: &str) -> bool {
    IMPORTS_THAT_NEVER_RETURN.contains(&import)
        || ["exit", "Exit", "longjmp", "exec", "raise", "kill", "syscall"]
            .iter()
            .any(|it| import.contains(it))
}

pub(super) const RUNTIME: Runtime = Runtime {
    starts_panic: |name| ["_Unwind_Resume", "_Unwind_RaiseException", "_CxxThrowException"].contains(&name),
    ..Runtime::NOTHING
};
