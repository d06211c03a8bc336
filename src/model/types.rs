//! What debug info says of the pointers that a function calls, and of the function as such a pointer's target.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A type through which a call can go.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum PointerType {
    /// The trait of a `dyn`, with its generic arguments and without its associated types.
    Trait(Arc<str>),
    Function(Signature),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Signature {
    /// As in `fn(u8, &app::Row) -> u8`. `None` for C's, whose pointers are cast too freely to go by it.
    #[serde(default, rename = "fn", skip_serializing_if = "Option::is_none")]
    pub name: Option<Arc<str>>,
    /// The sizes of the parameters, as in `1,8`. The compiler can merge functions that agree in these.
    pub sizes: Arc<str>,
}

impl PointerType {
    pub fn trait_name(&self) -> Option<&str> {
        if let Self::Trait(name) = self { Some(name) } else { None }
    }

    pub fn signature(&self) -> Option<&Signature> {
        if let Self::Function(signature) = self { Some(signature) } else { None }
    }
}

impl fmt::Display for PointerType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Trait(name) => write!(f, "dyn {name}"),
            Self::Function(Signature { name: Some(name), .. }) => f.write_str(name),
            Self::Function(Signature { sizes, .. }) => {
                write!(f, "a C function whose parameters have [{sizes}] bytes")
            }
        }
    }
}
