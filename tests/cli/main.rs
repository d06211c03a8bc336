//! Tests through the real command, real cargo, real git and real compiler output.
#![cfg(feature = "cli")]

mod accuracy;
mod baseline;
mod build;
mod cache;
mod cases;
mod checkout;
mod inputs;
mod measure;
mod reports;
mod saved;
mod settings;
mod support;
