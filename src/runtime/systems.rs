//! The stack that each system gives a program's main thread.

use super::answers::Runtime;
use crate::model::stack::StackSource;
use crate::units::Bytes;

/// The usual `ulimit -s`.
const LINUX: Bytes = Bytes::mebibytes(8);
const MACOS: Bytes = Bytes::mebibytes(8);
const WINDOWS: Bytes = Bytes::mebibytes(1);
/// What rustc asks of the linker.
const WASM: Bytes = Bytes::mebibytes(1);

/// A part of a target's triple, the size of the main stack there, and whose default that is.
const MAIN_STACKS: &[(&str, Bytes, &str)] = &[
    ("-linux-", LINUX, "the default of Linux"),
    ("-apple-darwin", MACOS, "the default of macOS"),
    ("-windows-", WINDOWS, "the default of Windows"),
    ("wasm", WASM, "the default of wasm"),
];

pub(super) const RUNTIME: Runtime = Runtime {
    named_stacks: &[
        ("windows", WINDOWS),
        ("windows-main", WINDOWS),
        ("wasm", WASM),
        ("linux", LINUX),
        ("macos", MACOS),
    ],
    ..Runtime::NOTHING
};

/// The main stack of a program that states none, and in words whose default that is.
pub(crate) fn default_main_stack(target: &str) -> Option<(Bytes, &'static str)> {
    MAIN_STACKS.iter().find(|(part, ..)| target.contains(part)).map(|&(_, bytes, source)| (bytes, source))
}

/// Whether the system gives the main thread what the binary states there. Linux goes by `ulimit -s` alone.
pub(crate) fn obeys(target: &str, source: StackSource) -> bool {
    source != StackSource::PtGnuStack || target.ends_with("-freebsd")
}

pub(crate) fn is_bare_metal(target: &str) -> bool {
    target.split('-').any(|part| part == "none")
}

/// Whether all of a program's code runs on its main stack, as on bare metal and in wasm.
pub(crate) fn has_one_stack(target: &str) -> bool {
    is_bare_metal(target) || (target.starts_with("wasm") && !target.ends_with("-threads"))
}
