//! What a function's spills cost.

use serde::{Deserialize, Serialize};

/// The instructions that move registers to the frame and back, for want of more registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spills {
    #[serde(rename = "spills")]
    pub stores: u64,
    pub reloads: u64,
    /// How many of them run in one call, by the compiler's estimate.
    pub cost: f64,
}
