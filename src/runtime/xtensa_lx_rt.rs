//! xtensa-lx-rt, the start-up code of Rust firmware for the ESP32, and esp-hal, which builds on it.

use super::answers::{RootKind, Runtime};
use crate::model::{Artifact, FunctionId};

/// The processor jumps to these for the interrupts of levels 1 to 7. An exception enters at the first too.
const LEVELS: [&str; 7] = [
    "_UserExceptionVector",
    "_Level2InterruptVector",
    "_Level3InterruptVector",
    "_Level4InterruptVector",
    "_Level5InterruptVector",
    "_Level6InterruptVector",
    "_Level7InterruptVector",
];
/// This vector saves as much as that of level 1 and runs the same exception handler, but no interrupt's handler.
const EXCEPTIONS: &str = "_DoubleExceptionVector";
/// A function that only xtensa-lx-rt has. It tells these vectors from those of ESP-IDF and Zephyr, which have the
/// same names but switch to a stack of their own.
const SAVES_CONTEXT: &str = "__default_naked_exception";

pub(super) const RUNTIME: Runtime = Runtime {
    find_roots: |artifact, kinds| {
        vectors(artifact).into_iter().for_each(|(_, id)| kinds[id] = Some(RootKind::Interrupt))
    },
    stack_symbols: &[("_stack_start_cpu0", "_stack_end_cpu0")],
    // The `_WindowUnderflow` handlers set up no stack. They only reload the stack pointer that a caller had.
    stack_setters: &["ESP32Reset", "_WindowUnderflow4", "_WindowUnderflow8", "_WindowUnderflow12"],
    ..Runtime::NOTHING
};

/// Each vector with its level, the lowest first. The vector for exceptions has no level, and comes last.
pub(crate) fn vectors(artifact: &Artifact) -> Vec<(Option<u8>, FunctionId)> {
    let named = |name| artifact.ids().find(|&id| artifact.functions[id].names().any(|it| it == name));
    if named(SAVES_CONTEXT).is_none() {
        return Vec::new();
    }
    let all = (1..).map(Some).zip(LEVELS).chain([(None, EXCEPTIONS)]);
    all.filter_map(|(level, name)| Some((level, named(name)?))).collect()
}
