//! cortex-m-rt, the start-up code of Rust firmware for Cortex-M.

use std::ops::Range;

use super::answers::Runtime;
use super::ram::Symbols;
use crate::model::Function;
use crate::name;

/// Older versions have no symbol for the end of RAM. A larger stack than this spans a gap between regions.
const LARGEST_RAM: u64 = 32 << 20;

/// This function has an alias for each interrupt without a handler. Those change between builds, so this name is
/// preferred to them.
pub(super) const DEFAULT_HANDLER: &str = "DefaultHandler";
/// The reset handler. With the feature `set-vtor`, it points the processor at the vector table that the linker
/// made.
pub(super) const RESET: &str = "Reset";

pub(super) const RUNTIME: Runtime = Runtime {
    // Older versions have no `_stack_end`. The stack then reaches down to the statics.
    stack_symbols: &[("_stack_start", "_stack_end"), ("_stack_start", "__sheap")],
    settle_stack,
    stack_setters: &[RESET],
    ..Runtime::NOTHING
};

/// Whether this is the handler of all the vectors that have none of their own. Vendors call it `Default_Handler`,
/// `DefaultISR` or `IntDefaultHandler`.
pub(crate) fn is_default_handler(function: &Function) -> bool {
    let is_so_named = |name: &str| {
        let letters = name::last_segment(name).replace('_', "").to_lowercase();
        ["default", "intdefault"].iter().any(|start| letters.starts_with(start))
    };
    function.entry.is_some() && function.names().any(is_so_named)
}

/// A script can move the top of the stack to another region, while the symbol for its bottom stays in RAM.
pub(super) fn settle_stack(stack: Range<u64>, symbols: Symbols<'_>) -> Option<Range<u64>> {
    let crosses_end = symbols("_ram_end").is_some_and(|end| stack.start <= end && end < stack.end);
    (!crosses_end && stack.end.saturating_sub(stack.start) <= LARGEST_RAM).then_some(stack)
}
