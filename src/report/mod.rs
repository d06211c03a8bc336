//! Renders results. Nothing here reads a file, and the same result always gives the same bytes.

#[cfg(feature = "cli")]
mod annotations;
#[cfg(feature = "cli")]
pub(crate) mod bisect;
#[cfg(feature = "cli")]
pub(crate) mod calls;
pub(crate) mod classic;
pub(crate) mod depth;
#[cfg(feature = "cli")]
pub(crate) mod explanation;
#[cfg(feature = "cli")]
pub(crate) mod github;
#[cfg(feature = "cli")]
pub(crate) mod gitlab;
mod glossary;
#[cfg(feature = "cli")]
pub(crate) mod history;
#[cfg(feature = "cli")]
pub(crate) mod html;
#[cfg(feature = "cli")]
pub(crate) mod init;
pub(crate) mod json;
#[cfg(feature = "cli")]
pub(crate) mod junit;
#[cfg(feature = "cli")]
pub(crate) mod markdown;
mod ram;
#[cfg(feature = "cli")]
pub(crate) mod sarif;
pub(crate) mod screen;
pub(crate) mod style;
pub(crate) mod terminal;
pub(crate) mod text;
#[cfg(feature = "cli")]
pub(crate) mod trace;
mod wording;
