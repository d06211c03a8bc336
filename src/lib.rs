//! Measures the stack frame of every function in a binary, and judges how it changed.
// Parts of each stage serve only the command. The build with it finds what is really unused.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod batch;
mod build;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod diff;
mod error;
mod files;
mod gate;
mod image;
mod measure;
mod progress;
mod project;
mod report;
mod units;
