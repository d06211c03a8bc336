//! aarch32-rt, the start-up code of Rust firmware for Cortex-R and Cortex-A. `main` runs in System mode.

use super::answers::Runtime;

pub(super) const RUNTIME: Runtime = Runtime {
    stack_symbols: &[("_sys_stack_high_end", "_sys_stack_low_end")],
    // The range holds the stacks of all cores, in equal shares.
    settle_stack: |stack, symbols| {
        let share = stack.end.checked_sub(stack.start)?.checked_div(symbols("_num_cores").unwrap_or(1))?;
        Some(stack.end - share..stack.end)
    },
    stack_setters: &["_default_start", "_asm_core_start", "_asm_stack_setup_preallocated"],
    ..Runtime::NOTHING
};
