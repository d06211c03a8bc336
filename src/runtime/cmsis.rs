//! Arm's CMSIS: its RTOS interface, and its start-up code as ST ships that.
//!
//! The first version of the interface needs no entry. Its `osThreadCreate` is followed into the kernel's call.

use super::answers::{RootKind, Runtime};
use super::rtos::{StackSize, TaskCall, Tasks};
use super::{cortex_m_rt, freertos};

/// Each vector that has no handler of its own holds an alias of this function.
pub(super) const DEFAULT_HANDLER: &str = "Default_Handler";

pub(super) const RUNTIME: Runtime = Runtime {
    tasks: Some(Tasks {
        kind: RootKind::Task,
        calls: &[(
            "osThreadNew",
            TaskCall::Creates { function: 0, size: StackSize::Field { argument: 2, word: 5 } },
        )],
        statics: None,
        // The other kernels behind this interface save no more.
        saved_on_cortex_m: freertos::saved_on_cortex_m,
    }),
    // The stack is all the RAM above the statics and the heap. `_Min_Stack_Size` is not its size: it only makes the
    // linker check that so much is left.
    stack_symbols: &[("_estack", "_ebss")],
    settle_stack: cortex_m_rt::settle_stack,
    heap_size_symbol: Some("_Min_Heap_Size"),
    stack_setters: &["Reset_Handler"],
    keeps_vectors: |name| name == "SystemInit",
    ..Runtime::NOTHING
};
