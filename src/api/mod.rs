//! The public library: measure, compare, judge. Its types wrap the stages, which stay free to change.

mod build;
mod frames;
mod judging;

use std::fmt;

pub use self::build::Build;
pub use self::frames::{Comparison, Frames, FunctionFrame};
pub use self::judging::{Gate, Report};
use crate::error::Failure;
use crate::report::text;

/// Why a build could not be measured or judged. Its text says what to do.
#[non_exhaustive]
pub struct Error(Box<Failure>);

impl Error {
    pub(crate) fn new(failure: impl Into<Failure>) -> Self {
        Self(Box::new(failure.into()))
    }
}

/// The text can hold symbols and paths, which must not act on the terminal that shows a failed test.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&text::indented(&self.0.to_string(), ""))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source()
    }
}

/// Shows the message, since `unwrap` and `?` in a test print this form.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
