//! How control can reach a function other than by a direct call.

use serde::{Deserialize, Serialize};

use super::firmware::TaskFuture;
use super::id::FunctionId;
use super::stack::{Pool, StackSource, Static};
use super::types::PointerType;

/// A vtable starts with the drop glue, the size and the alignment.
pub(crate) const FIRST_METHOD_SLOT: u32 = 3;

/// Where an indirect call takes its destination from, or where a function's address is kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Through {
    /// A variable or any method of a vtable.
    #[default]
    Any,
    /// Anything but a vtable.
    Variable,
    /// This word of a vtable. A call cannot tell that from a field of a struct.
    Slot(u32),
    /// A wasm table's functions of one type, by a hash of that type.
    Signature(u32),
    /// An address at which the file has no function.
    Nowhere,
}

impl Through {
    /// Where a pointer of unknown origin can come from. `Any` leaves out drop glue.
    pub const UNKNOWN: [Self; 2] = [Self::Any, Self::Slot(0)];
}

/// Why what looks like a call through a pointer may be none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Doubt {
    #[default]
    None,
    /// It could not be traced, in code that also makes direct calls through registers.
    MayBeDirect,
    /// Its instruction is also listed with the pointer's real source. On the way that lay on the stack,
    /// where the program could replace it if the place is a variable.
    MayBeSpill,
}

/// The address of a function, an import or a vtable, which the program hands around as a value.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TakenAddress {
    /// The one function, or each function of the vtable with its slot. Empty for an import.
    pub functions: Vec<(Through, FunctionId)>,
    pub import: Option<String>,
    /// The functions whose code takes the address. Sorted.
    pub takers: Vec<FunctionId>,
    /// Whether the program's data holds the address, so that any code may come by it.
    pub is_in_data: bool,
    /// For a function in the data: the words of their tables that hold it.
    pub words: Vec<u32>,
    /// Optimised code takes the address more than once, so the function may stand for several. For a vtable:
    /// debug info shows that its methods are optimised, or does not describe them.
    pub may_be_merged: bool,
    /// Its takers at most put it on the stack, as they also do to keep it for a direct call.
    pub may_be_spill: bool,
    /// For a function in a wasm table: only vtables hold its position.
    pub is_only_method: bool,
    /// From debug info: the traits of a vtable, or the signature of a function.
    pub types: Vec<PointerType>,
    /// For a function that may stand for several: their other signatures, if its takers' types show them.
    pub merged_types: Option<Vec<PointerType>>,
    /// A call through a pointer of the function's signature was traced to it, and so is listed as direct.
    pub is_traced: bool,
}

impl TakenAddress {
    /// `None` unless all that can come by the address are known.
    pub fn only_takers(&self) -> Option<&[FunctionId]> {
        (!self.is_in_data && !self.takers.is_empty()).then_some(&self.takers)
    }
}

/// What format 1 of the batch file has in place of taken addresses: one release's conclusions from them.
/// They stay words here, which `runtime/` reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Format1Pointer {
    pub through: Through,
    pub purpose: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_panic: bool,
}

/// Why something outside the file calls a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Entry {
    Start,
    /// Cortex-M's NMI and HardFault, whose priorities are above all others.
    Fault,
    Interrupt,
    Export,
}

/// What an artifact as a whole says of its stack and its pointers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Linkage {
    /// Other files can hand it pointers, as they can to a library.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_open: bool,
    /// Nothing shows which of its functions are handlers, tasks or the targets of pointers, as in `.ci` files.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub hides_entries: bool,
    /// Whether debug info gave types to its calls and addresses.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_types: bool,
    /// Only from format 1: the imports whose address it hands around.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pointed_imports: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack_size: Option<crate::units::Bytes>,
    /// Format 1 has a size without its source.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack_source: Option<StackSource>,
    /// What the linker's script reserves for a heap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heap_size: Option<crate::units::Bytes>,
    /// From debug info. Sorted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub futures: Vec<TaskFuture>,
    /// Only where they share their RAM with the stack. Sorted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub statics: Vec<Static>,
    /// Sorted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pools: Vec<Pool>,
    /// `None` where they were not recorded, as in format 1. Sorted.
    #[serde(skip)]
    pub addresses: Option<Vec<TakenAddress>>,
}
