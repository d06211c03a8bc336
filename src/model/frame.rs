//! The size of a frame, and how sure it is.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::units::Bytes;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Frame {
    Exact(Bytes),
    /// At least this large: it grows at run time.
    Dynamic(Bytes),
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Certainty {
    Exact,
    Dynamic,
    Unknown,
}

impl Frame {
    /// `None` if `bytes` and `certainty` contradict each other, as with an unknown frame that has a size.
    pub fn from_parts(bytes: Option<Bytes>, certainty: Certainty) -> Option<Self> {
        match (certainty, bytes) {
            (Certainty::Exact, Some(bytes)) => Some(Self::Exact(bytes)),
            (Certainty::Dynamic, Some(bytes)) => Some(Self::Dynamic(bytes)),
            (Certainty::Unknown, None) => Some(Self::Unknown),
            _ => None,
        }
    }

    pub fn bytes(self) -> Option<Bytes> {
        match self {
            Self::Exact(bytes) | Self::Dynamic(bytes) => Some(bytes),
            Self::Unknown => None,
        }
    }

    pub fn certainty(self) -> Certainty {
        match self {
            Self::Exact(_) => Certainty::Exact,
            Self::Dynamic(_) => Certainty::Dynamic,
            Self::Unknown => Certainty::Unknown,
        }
    }

    /// Whether the frames differ by at most a sixteenth of `other`, as they might after a small edit.
    pub fn is_near(self, other: Self) -> bool {
        self.bytes().zip(other.bytes()).is_some_and(|(a, b)| a.0.abs_diff(b.0) <= b.0 / 16)
    }

    pub fn is_exact(self) -> bool {
        matches!(self, Self::Exact(_))
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact(bytes) => bytes.fmt(f),
            Self::Dynamic(bytes) => f.pad(&format!("≥{bytes}")),
            Self::Unknown => f.pad("unknown"),
        }
    }
}
