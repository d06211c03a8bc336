//! How much of a library's source has no machine code to measure.

use crate::units::{Grouped, counted};

/// The functions of a library that are compiled only where they are used, and that nothing measured uses.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Unseen {
    pub functions: usize,
    /// All the functions in the library's source.
    pub declared: usize,
    /// The share of the library's code that is in them, by the length of the source.
    pub percent: usize,
    /// The name of the longest of these functions.
    pub longest: String,
}

impl Unseen {
    /// Whether a verdict would mislead without a warning. Nearly every library has some generic code,
    /// and a warning on every run of every library would go unread.
    pub fn is_much(&self) -> bool {
        self.percent >= 40
    }

    pub fn describe(&self, library: &str) -> String {
        format!(
            "about {}% of the library `{library}` was not measured: {} of its {}, such as `{}`. Generic, async and inlined functions have a frame only where they are used; add `--tests` or `--example NAME` to cover them",
            self.percent,
            Grouped(self.functions),
            counted(self.declared, "function"),
            self.longest
        )
    }
}
