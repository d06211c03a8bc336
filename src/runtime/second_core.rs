//! The libraries that start a microcontroller's second core, on a stack that the program hands them.

use super::answers::{RootKind, Runtime};
use crate::model::Artifact;

const STARTS: &[(&str, RootKind)] = &[
    ("embassy_rp::multicore::spawn_core1::core1_startup", RootKind::Thread),
    ("rp2040_hal::multicore::Core::spawn::core1_startup", RootKind::Thread),
    ("rp235x_hal::multicore::Core::spawn::core1_startup", RootKind::Thread),
];

pub(super) const RUNTIME: Runtime = Runtime { roots: STARTS, ..Runtime::NOTHING };

pub(crate) fn is_started(artifact: &Artifact) -> bool {
    artifact.functions.iter().any(|function| STARTS.iter().any(|(path, _)| super::is_named(function, path)))
}
