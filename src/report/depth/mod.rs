//! Reports on depth: its own command's, and what the gate's say of it.

#[cfg(feature = "cli")]
pub(crate) mod dot;
#[cfg(feature = "cli")]
pub(crate) mod folded;
pub(super) mod notes;
pub(crate) mod terminal;
