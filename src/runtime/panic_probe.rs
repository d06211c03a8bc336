//! panic-probe, the usual panic handler of firmware that logs by defmt.

use crate::model::{Artifact, Function};

/// Whether panic-probe is the artifact's panic handler. It notes the first panic in the static `PANICKED`, and logs
/// no later one.
pub(crate) fn is_handler_of(artifact: &Artifact) -> bool {
    artifact
        .linkage
        .statics
        .iter()
        .any(|it| it.name.starts_with("panic_probe::") && it.name.contains("::PANICKED"))
}

pub(crate) fn is_logging(function: &Function) -> bool {
    ["defmt::export::", "_defmt_", "panic_probe::print_"].iter().any(|start| function.name.starts_with(start))
}
