//! Finds the functions that can read a stored `dyn Write`, `dyn Debug` or the like.
//!
//! Such a `dyn` is mostly only lent to `core::fmt`. But its lender can also store it, for others to use later.

use std::collections::BTreeMap;

use super::merged::Types;
use super::typing::Code;
use crate::image::dwarf::DebugInfo;
use crate::model::pointer::TakenAddress;
use crate::model::{Function, FunctionId};

/// The traits of `core::fmt` whose `dyn` values can be stored in one function's parameters or result.
#[derive(Clone, Default)]
pub(super) struct Stored {
    pub in_parameters: Types,
    pub in_result: Types,
}

/// `code` and `stored` have one entry for each function.
pub(super) fn add(
    debug_info: &DebugInfo<'_>,
    code: &[Code],
    stored: &[Stored],
    addresses: &[TakenAddress],
    functions: &mut [Function],
) {
    let mut readers = debug_info.call_types();
    let statics = debug_info.statics().map(|(at, file, value)| (at, (file, readers[file].stored_in(value))));
    let statics: BTreeMap<_, _> = statics.filter(|(_, (_, types))| !types.is_empty()).collect();
    let in_static = |&address: &u64| {
        let (&start, (file, types)) = statics.range(..=address).next_back()?;
        let own = debug_info.type_of_static(*file, address)?;
        (Some(own) == debug_info.type_of_static(*file, start)).then_some(types)
    };
    let behind_pointers = addresses.iter().flat_map(|address| &address.functions);
    let from_pointers: Types = behind_pointers.flat_map(|&(_, id)| &stored[id].in_result).cloned().collect();
    for id in FunctionId::all(functions.len()) {
        let function = &functions[id];
        // A callee can return the `dyn`, or put it into one of this function's variables.
        let from_callees =
            function.callees().flat_map(|it| [&stored[it].in_parameters, &stored[it].in_result]);
        let all = from_callees
            .chain([&stored[id].in_parameters])
            .chain(code[id].mentions.iter().filter_map(in_static))
            .chain(function.calls_indirectly().then_some(&from_pointers));
        functions[id].stored_traits = Vec::from_iter(Types::from_iter(all.flatten().cloned()));
    }
}
