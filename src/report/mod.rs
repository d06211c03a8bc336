//! Renders results. Nothing here reads a file, and the same result always gives the same bytes.

pub(crate) mod json;
pub(crate) mod terminal;
pub(crate) mod text;
mod wording;
