//! Tests through the real command, real cargo, real git and real compiler output.
#![cfg(feature = "cli")]

mod accuracy;
mod action;
mod baseline;
mod batches;
mod broken_baseline;
mod build;
mod builds;
mod cache;
mod calls;
mod cases;
mod checkout;
mod dependencies;
mod depth;
mod docs;
mod explain;
mod fallback;
mod findings;
mod formats;
mod help;
mod history;
mod init;
mod inputs;
mod known_names;
mod measure;
mod no_core;
mod page;
#[cfg(target_os = "linux")]
mod planted;
mod plugin;
mod published;
mod reports;
mod robustness;
mod rules;
mod saved;
mod set_ups;
mod settings;
mod support;
mod targets;
#[cfg(target_os = "linux")]
mod trace;
mod typed_calls;
mod verbose;
mod wasm;
