//! Where a panic starts, and how it is caught.

use crate::model::{Artifact, Function, FunctionId};
use crate::name;

/// Parts of the names of std's functions that do nothing but panic.
const MARKS: [&str; 9] = [
    "core::panicking::",
    "std::panicking::begin",
    "::resume_unwind",
    "_fail",
    "::panic_",
    "::do_panic",
    "::handle_error",
    "::handle_alloc_error",
    "::capacity_overflow",
];

pub(super) fn starts_panic(name: &str) -> bool {
    let is_marked = |name: &str| MARKS.iter().any(|mark| name.contains(mark));
    // A mark among the generic arguments is part of a type's name.
    ["core::", "alloc::", "std::"].iter().any(|start| name.starts_with(start))
        && is_marked(name)
        && is_marked(&name::without_generics(name))
        && !name.contains("::panic_count")
}

/// In unoptimised code, every instance of `catch_unwind` passes its two halves, `do_call` and `do_catch`, to this
/// one function.
pub(crate) fn runs_catches(function: &Function) -> bool {
    function.name == "__rust_try"
}

pub(super) fn is_half_of_catch(function: &Function) -> bool {
    ["std::panicking::catch_unwind::do_", "std::panicking::try::do_"]
        .iter()
        .any(|start| function.name.starts_with(start))
}

/// The program's `#[panic_handler]`, or else the functions of `core` that it was inlined into.
pub(crate) fn handlers(artifact: &Artifact) -> Vec<FunctionId> {
    let named = |ends: &[&str]| {
        let has_name = |&id: &FunctionId| ends.iter().any(|end| artifact.functions[id].name.ends_with(end));
        Vec::from_iter(artifact.ids().filter(has_name))
    };
    let own = named(&["rust_begin_unwind"]);
    if own.is_empty() {
        named(&["core::panicking::panic_fmt", "core::panicking::panic_nounwind_fmt"])
    } else {
        own
    }
}
