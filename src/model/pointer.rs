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
    /// The word of a vtable with this index. At a call, that looks the same as a field of a struct at the same offset.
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
    /// The pointer could not be traced, and the caller also loads known functions into registers, so this may be a
    /// direct call of one of those.
    MayBeDirect,
    /// The pointer was traced to its source, and the instruction is also listed as a call from there. But on its way
    /// the pointer lay on the stack, where the program could have replaced it, unless that place was only a spill.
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
    /// For a function whose address is in tables of the data: the index of the word that holds it in each table.
    pub words: Vec<u32>,
    /// Optimised code takes the address more than once, so the compiler may have merged several functions into this
    /// one. For a vtable: debug info shows that its methods are optimised, or does not describe them.
    pub may_be_merged: bool,
    /// The takers do nothing with the address but put it on the stack, which may only be a spill before a direct call.
    pub may_be_spill: bool,
    /// For a function in a wasm table: only vtables hold its position.
    pub is_only_method: bool,
    /// From debug info: the traits of a vtable, or the signature of a function.
    pub types: Vec<PointerType>,
    /// If `may_be_merged`: the signatures of the other functions that may have been merged into this one. `None` if the
    /// types in its takers do not show them.
    pub merged_types: Option<Vec<PointerType>>,
    /// A call through a pointer of the function's signature was traced to it, and so is listed as direct.
    pub is_traced: bool,
}

impl TakenAddress {
    /// The takers, if no other code can get the address. `None` if the data holds it, or if no taker is known.
    pub fn only_takers(&self) -> Option<&[FunctionId]> {
        (!self.is_in_data && !self.takers.is_empty()).then_some(&self.takers)
    }
}

/// Format 1 of the batch file has no taken addresses, only what the release that wrote it concluded from them.
/// `purpose` stays a string here, since only `runtime/` knows what it means.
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
    /// What states `stack_size`. A file of format 1 has the size without this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stack_source: Option<StackSource>,
    /// What the linker's script reserves for a heap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub heap_size: Option<crate::units::Bytes>,
    /// The futures of its tasks, from debug info. Sorted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub futures: Vec<TaskFuture>,
    /// The writable statics, listed only where they share their RAM with the stack, as in firmware. Sorted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub statics: Vec<Static>,
    /// Sorted.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pools: Vec<Pool>,
    /// The taken addresses, sorted. `None` where they were not recorded, as in format 1.
    #[serde(skip)]
    pub addresses: Option<Vec<TakenAddress>>,
}
