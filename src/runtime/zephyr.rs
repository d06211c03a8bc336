//! Zephyr's threads.

use super::answers::{RootKind, Runtime};
use super::rtos::{StackSize, TaskCall, Tasks};
use crate::units::Bytes;

const CREATES: TaskCall = TaskCall::Creates { function: 3, size: StackSize::Bytes(2) };

pub(super) const RUNTIME: Runtime = Runtime {
    tasks: Some(Tasks {
        kind: RootKind::Task,
        // `k_thread_create` is mostly inlined, and the kernel starts its own threads by `z_setup_new_thread`.
        calls: &[
            ("k_thread_create", CREATES),
            ("z_impl_k_thread_create", CREATES),
            ("z_setup_new_thread", CREATES),
        ],
        // What `K_THREAD_DEFINE` makes.
        statics: Some(("_k_thread_data_", [3, 2])),
        // Zephyr saves the registers in the thread's record and not on its stack. These bytes are the frame of the
        // kernel's function that calls the thread's.
        saved_on_cortex_m: |_, _| Bytes(16),
    }),
    ..Runtime::NOTHING
};
