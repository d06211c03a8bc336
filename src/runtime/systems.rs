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

/// The size of the main stack of a program that states none, with a phrase such as "the default of Linux".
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

/// Whether an operating system that we know starts the program, and puts its arguments on the stack.
pub(crate) fn is_hosted(target: &str) -> bool {
    default_main_stack(target).is_some() && !target.starts_with("wasm")
}

/// The kinds of processor that differ in how they take an interrupt.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Processor {
    CortexM,
    CortexAOrR,
    RiscV,
    Xtensa,
}

/// `None` where an operating system takes the interrupts, and for any other processor.
pub(crate) fn processor(target: &str) -> Option<Processor> {
    let mut parts = target.split('-');
    let set = parts.next()?;
    parts.find(|part| ["none", "espidf", "nuttx"].contains(part))?;
    match set {
        _ if set.starts_with("riscv") => Some(Processor::RiscV),
        "xtensa" => Some(Processor::Xtensa),
        "thumbv4t" | "thumbv5te" | "thumbv6" | "thumbv7" | "thumbv7a" | "thumbv7r" | "thumbv8a"
        | "thumbv8r" => Some(Processor::CortexAOrR),
        _ if set.starts_with("thumb") => Some(Processor::CortexM),
        _ => set.starts_with("arm").then_some(Processor::CortexAOrR),
    }
}

/// Whether all of a program's code runs on its main stack, as on bare metal and in wasm.
pub(crate) fn has_one_stack(target: &str) -> bool {
    is_bare_metal(target) || (target.starts_with("wasm") && !target.ends_with("-threads"))
}

/// The part of a stack that a Rust program cannot use. On Windows, std keeps 20 KiB of each thread's stack to
/// report an overflow with, but the system first rounds the size up to a multiple of 64 KiB.
pub(crate) fn reserved_of(stack: Bytes, target: &str) -> Bytes {
    let rounded = stack.0.checked_next_multiple_of(Bytes::kibibytes(64).0).map_or(stack, Bytes);
    if target.contains("-windows-") { Bytes::kibibytes(20) - (rounded - stack) } else { Bytes::ZERO }
}
