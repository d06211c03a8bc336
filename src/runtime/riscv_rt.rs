//! riscv-rt, the start-up code of Rust firmware for RISC-V, and esp-riscv-rt, which builds on it.

use std::ops::Range;

use super::answers::{RootKind, Runtime};
use super::ram::Symbols;
use crate::model::Function;

/// Every exception enters here, and every interrupt unless those are vectored.
const TRAP: [&str; 2] = ["_start_trap", "_default_start_trap"];
const EXCEPTION_HANDLERS: [&str; 15] = [
    "Breakpoint",
    "ExceptionHandler",
    "IllegalInstruction",
    "InstructionFault",
    "InstructionMisaligned",
    "InstructionPageFault",
    "LoadFault",
    "LoadMisaligned",
    "LoadPageFault",
    "MachineEnvCall",
    "StoreFault",
    "StoreMisaligned",
    "StorePageFault",
    "SupervisorEnvCall",
    "UserEnvCall",
];

pub(super) const RUNTIME: Runtime = Runtime {
    roots: &[(TRAP[0], RootKind::Interrupt), (TRAP[1], RootKind::Interrupt)],
    stack_symbols: &[("_stack_start", "__estack"), ("_stack_start", "_estack")],
    settle_stack,
    heap_symbols: Some(("__eheap", "__sheap")),
    // After an overflow, esp-riscv-rt's trap starts the stack afresh, so that it can report that.
    stack_setters: &["_start", "_abs_start", TRAP[0], TRAP[1], "_pre_default_start_trap"],
    ..Runtime::NOTHING
};

/// A lone hart can use all of the range, whatever its share is said to be.
fn settle_stack(stack: Range<u64>, symbols: Symbols<'_>) -> Option<Range<u64>> {
    if symbols("_max_hart_id").is_none_or(|last| last == 0) {
        return Some(stack);
    }
    Some(stack.start.max(stack.end.checked_sub(symbols("_hart_stack_size")?)?)..stack.end)
}

pub(crate) fn takes_exceptions(function: &Function) -> bool {
    function.names().any(|name| TRAP.contains(&name))
}

/// `None` for a function that handles no exception. Otherwise, whether it does nothing else.
pub(crate) fn handles_only_exceptions(function: &Function) -> Option<bool> {
    let is_listed = |name| EXCEPTION_HANDLERS.contains(&name);
    function.names().any(is_listed).then(|| function.names().all(is_listed))
}

/// Whether the function only reads or writes a control register for its caller, as it does without optimisation.
pub(crate) fn is_accessor(function: &Function) -> bool {
    function.crate_name.as_deref() == Some("riscv")
        && !function.names().any(|it| it.contains("critical_section"))
}
