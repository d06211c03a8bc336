//! Measures the stack frame of every function in a binary, and judges how it changed.
//!
//! In a test, [`assert_frames_snapshot!`] keeps frames in an insta snapshot, and
//! [`assert_frame_size!`] holds a function to a budget. [`assert_stack_depth!`] does that for a function
//! with all that it calls, and [`measure_stack`] finds what one run really uses. Without macros, the steps are measure,
//! compare and judge:
//!
//! ```no_run
//! use frame_diff::{Build, Frames, Gate};
//!
//! let base = Frames::read("snapshots/x86_64-unknown-linux-gnu-release.frames.json")?;
//! let new = Build::new().bin("app").measure()?;
//! let report = base.compare(&new)?.judge(&Gate::default())?;
//! assert!(report.passed(), "{report}");
//! # Ok::<(), frame_diff::Error>(())
//! ```

// Parts of each stage serve only the command. A build with the feature `cli` still finds code that is really unused.
#![cfg_attr(not(feature = "cli"), allow(dead_code, unused_imports))]

mod api;
mod build;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
mod diff;
mod digest;
mod error;
mod explain;
mod files;
#[cfg(all(fuzzing, feature = "cli"))]
#[doc(hidden)]
pub mod fuzzing;
mod gate;
mod graph;
mod harness;
mod id;
mod image;
mod location;
mod measure;
mod model;
mod name;
mod progress;
mod project;
mod report;
mod runtime;
mod spills;
mod trace;
mod units;

pub use api::{Build, Comparison, Error, Frames, FunctionFrame, Gate, Report};
pub use harness::Functions;
#[cfg(any(
    target_arch = "x86_64",
    target_arch = "x86",
    all(
        not(windows),
        any(
            target_arch = "aarch64",
            target_arch = "arm",
            target_arch = "riscv64",
            target_arch = "riscv32",
            target_arch = "loongarch64",
            target_abi = "elfv2"
        )
    )
))]
pub use harness::painted::measure_stack;

/// What the macros expand to. It can change in any release.
#[doc(hidden)]
pub mod __private {
    pub use insta;

    pub use crate::harness::{assert_frame_size, assert_stack_depth, frames_snapshot, report_snapshot};
}
