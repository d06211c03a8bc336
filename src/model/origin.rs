//! Whose code a function is.

use serde::{Deserialize, Serialize};

/// The variants are ordered from the user's own code outwards, so `min` picks the nearest to the user.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Origin {
    #[default]
    Workspace,
    Dependency,
    Std,
}
