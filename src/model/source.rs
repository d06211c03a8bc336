//! Where a batch's figures come from, and what they leave out.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Source {
    /// Our own walk of the machine code.
    #[default]
    Code,
    /// The compiler's figures, from a section of the binary.
    StackSizes,
    /// The compiler's figures, as it printed them while we built the binary.
    Remarks,
    FiveColumn,
    Gcc,
    Clang,
    GccAndClang,
    /// GCC's figures with its calls, from `.ci` files.
    GccCallGraph,
}

impl Source {
    /// Whether its batches list all the symbols of a binary, as against what another tool wrote.
    pub fn is_binary(self) -> bool {
        matches!(self, Self::Code | Self::StackSizes | Self::Remarks)
    }

    pub fn has_calls(self) -> bool {
        matches!(self, Self::Code | Self::GccCallGraph)
    }

    /// What a reader would take to be in the figures, and is not.
    pub fn leaves_out(self, target: &str) -> Option<String> {
        let unknown = match self {
            Self::StackSizes => "functions without an entry",
            Self::Remarks => "functions that this build did not compile, such as those of a prebuilt std,",
            Self::Code if target.starts_with("wasm") => {
                return Some("these frames are in linear memory; wasm locals, which the engine keeps on a stack of its own, are not in the figures".to_owned());
            }
            _ => return None,
        };
        Some(format!(
            "the figures come from {self}, which may leave out pushed call arguments, realignment and growth at run time; {unknown} are unknown, and so are all calls, so inlining can look like growth"
        ))
    }

    /// The warnings for a comparison of a baseline from `base` with figures from this source.
    pub fn warnings(self, base: Self, target: &str) -> impl Iterator<Item = String> {
        let mixed = (base != self && base.is_binary() && self.is_binary()).then(|| {
            format!("the two sides have different sources: the baseline's figures come from {base} and the new ones from {self}")
        });
        mixed.into_iter().chain(self.leaves_out(target).or_else(|| base.leaves_out(target)))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Code => "machine code",
            Self::StackSizes => "`.stack_sizes`",
            Self::Remarks => "the compiler's remarks",
            Self::FiveColumn => "five columns",
            Self::Gcc | Self::GccCallGraph => "GCC",
            Self::Clang => "clang",
            Self::GccAndClang => "GCC and clang",
        })
    }
}
