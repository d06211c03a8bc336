//! FreeRTOS, also as ESP-IDF has it.

use super::answers::{RootKind, Runtime};
use super::rtos::{StackSize, TaskCall, Tasks};
use crate::units::Bytes;

const IN_WORDS: TaskCall = TaskCall::Creates { function: 0, size: StackSize::Words(2) };
const IN_BYTES: TaskCall = TaskCall::Creates { function: 0, size: StackSize::Bytes(2) };

/// Each reads the top of the main stack from the vector table, and starts that stack afresh for the handlers.
const FIRST_TASK_STARTERS: [&str; 4] =
    ["prvPortStartFirstTask", "prvStartFirstTask", "vPortStartFirstTask", "vStartFirstTask"];

pub(super) const RUNTIME: Runtime = Runtime {
    tasks: Some(Tasks {
        kind: RootKind::Task,
        calls: &[
            ("xTaskCreate", IN_WORDS),
            ("xTaskCreateStatic", IN_WORDS),
            ("xTaskCreateAffinitySet", IN_WORDS),
            ("xTaskCreateStaticAffinitySet", IN_WORDS),
            ("MPU_xTaskCreate", IN_WORDS),
            ("MPU_xTaskCreateStatic", IN_WORDS),
            ("xTaskCreatePinnedToCore", IN_BYTES),
            ("xTaskCreateStaticPinnedToCore", IN_BYTES),
            ("xTaskCreateWithCaps", IN_BYTES),
            ("xTaskCreatePinnedToCoreWithCaps", IN_BYTES),
        ],
        statics: None,
        saved_on_cortex_m,
    }),
    // What a failed `assert` or `ESP_ERROR_CHECK` calls.
    starts_panic: |name| ["__assert_func", "_esp_error_check_failed"].contains(&name),
    stack_setters: &FIRST_TASK_STARTERS,
    // These only read the vector table: the scheduler does so to check that its own handlers are installed.
    keeps_vectors: |name| name == "xPortStartScheduler" || FIRST_TASK_STARTERS.contains(&name),
    ..Runtime::NOTHING
};

pub(super) fn saved_on_cortex_m(is_v8: bool, uses_floats: bool) -> Bytes {
    // A task starts this far below the top of its stack, which aligns it.
    const UNUSED: u64 = 8;
    // r4 to r11 and lr. An Armv8-M adds its stack limit and its secure context, and an FPU s16 to s31.
    Bytes(UNUSED + 36 + 8 * u64::from(is_v8) + 64 * u64::from(uses_floats))
}

/// Whether a function or an import of this name shows a program of ESP-IDF, whose stacks are arrays of bytes.
pub(crate) fn shows_esp_idf(name: &str) -> bool {
    ["xTaskCreatePinnedToCore", "xTaskCreateStaticPinnedToCore", "esp_err_to_name", "esp_log_timestamp"]
        .contains(&name)
}
