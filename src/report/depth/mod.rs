//! Reports on depth: its own command's, and what the gate's say of it.

#[cfg(feature = "cli")]
pub(crate) mod dot;
pub(super) mod fit;
#[cfg(feature = "cli")]
pub(crate) mod folded;
pub(super) mod notes;
pub(super) mod outline;
pub(crate) mod terminal;
pub(super) mod unknowns;
