//! The libraries that start a microcontroller's second core, on a stack that the program hands them.

use super::answers::{RootKind, Runtime};
use crate::model::{Artifact, Function};

const STARTS: &[(&str, RootKind)] = &[
    ("embassy_rp::multicore::spawn_core1::core1_startup", RootKind::Thread),
    ("rp2040_hal::multicore::Core::spawn::core1_startup", RootKind::Thread),
    ("rp235x_hal::multicore::Core::spawn::core1_startup", RootKind::Thread),
];

pub(super) const RUNTIME: Runtime = Runtime {
    find_roots: |artifact, kinds| {
        let starts = artifact.functions.iter().zip(kinds).filter(|(function, _)| is_of_esp_hal(function));
        starts.for_each(|(_, kind)| *kind = Some(RootKind::Thread));
    },
    roots: STARTS,
    ..Runtime::NOTHING
};

/// Whether this is esp-hal's start of the second core. Its full path differs with the chip and the version.
fn is_of_esp_hal(function: &Function) -> bool {
    function.crate_name.as_deref() == Some("esp_hal") && function.name.contains("::start_core1_init")
}

pub(crate) fn is_started(artifact: &Artifact) -> bool {
    artifact.functions.iter().any(|function| {
        is_of_esp_hal(function) || STARTS.iter().any(|(path, _)| super::is_named(function, path))
    })
}
