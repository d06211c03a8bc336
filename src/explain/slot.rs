//! One stretch of a frame, and what it holds.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::image::dwarf::{Type, Variable};
use crate::units::Bytes;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Slot {
    pub kind: SlotKind,
    /// The bytes of the frame above it.
    pub offset: Bytes,
    #[serde(flatten)]
    pub contents: Contents,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Contents {
    pub bytes: Bytes,
    /// The variable that fills the slot comes first. Several share a slot when no two are alive at once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub variables: Vec<Variable>,
    /// For a temporary: a type of just its size, among those that the function handles.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub likely_type: Option<Type>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum SlotKind {
    Local,
    Temporary,
    Spill,
    SavedRegister,
    OutgoingArguments,
    /// Bytes that are left empty for alignment.
    Padding,
    /// Nothing says what is there.
    Unknown,
}

impl Contents {
    /// The variable that fills the slot. A small one can also share the slot of a large temporary.
    pub fn owner(&self) -> Option<&Variable> {
        let fills_it = |value: &Type| value.bytes.0 >= self.bytes.0 - self.bytes.0 / 8;
        self.variables.first().filter(|largest| largest.value.as_ref().is_none_or(fills_it))
    }

    /// Whether the optimiser split its variable, and this is one of the pieces.
    pub fn is_part(&self) -> bool {
        self.value().is_some_and(|value| value.bytes > self.bytes)
    }

    pub fn value(&self) -> Option<&Type> {
        self.owner().and_then(|owner| owner.value.as_ref()).or(self.likely_type.as_ref())
    }
}

impl SlotKind {
    pub(super) fn is_value(self) -> bool {
        matches!(self, Self::Local | Self::Temporary)
    }
}

impl fmt::Display for SlotKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Local => "local",
            Self::Temporary => "temp",
            Self::Spill => "spill",
            Self::SavedRegister => "saved",
            Self::OutgoingArguments => "args",
            Self::Padding => "padding",
            Self::Unknown => "unknown",
        })
    }
}
