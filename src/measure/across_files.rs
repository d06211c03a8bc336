//! Adds to typed calls the types that another object file describes, as in an archive or a Mach-O program.
//!
//! A static, or the result of a call, can be used without a variable. Only the file that defines it has its type.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::typing::Code;
use crate::image::dwarf::DebugInfo;
use crate::model::pointer::{Linkage, Through};
use crate::model::types::PointerType;
use crate::model::{Callee, Function, FunctionId};
use crate::runtime::rust_std::traits;

type Types = BTreeSet<PointerType>;

/// `code` has one entry for each function. Code that is not linked does not show which statics it uses, so each
/// function is then taken to use all of them.
pub(super) fn add(
    debug_info: &DebugInfo<'_>,
    code: &[Code],
    linkage: &Linkage,
    is_linked: bool,
    functions: &mut [Function],
) {
    let mut readers = debug_info.call_types();
    let (mut statics, mut everywhere) = (BTreeMap::<_, (_, Types)>::new(), Types::new());
    for (address, file, value) in debug_info.statics() {
        let types = if is_linked {
            &mut statics.entry(address).or_insert((file, Types::new())).1
        } else {
            &mut everywhere
        };
        types.extend(readers[file].reach_of(value));
    }
    let mut results = FxHashMap::default();
    let mut result = |id: FunctionId, function: &Function| {
        let read = || {
            let described = debug_info.describe(function, code[id].entry)?;
            Some((described.file, readers[described.file].reach_of(described.result()?)))
        };
        results.entry(id).or_insert_with(read).clone()
    };
    // For each family of traits: the pointer types that can be reached from what its methods return.
    let mut returned = FxHashMap::<_, Types>::default();
    for address in linkage.addresses.iter().flatten() {
        for &(_, id) in address.functions.iter().filter(|(through, _)| matches!(through, Through::Slot(1..)))
        {
            let Some((_, types)) = result(id, &functions[id]) else { continue };
            let stated = address.types.iter().filter_map(PointerType::trait_name);
            for name in stated.chain(functions[id].names().filter_map(traits::of_method)) {
                returned.entry(traits::family(name)).or_default().extend(types.iter().cloned());
            }
        }
    }
    for id in FunctionId::all(functions.len()) {
        let function = &functions[id];
        let Some(first) = function.calls.iter().find(|call| call.types.is_some()) else { continue };
        let may_chain =
            function.calls.iter().any(|it| matches!(it.callee, Callee::Indirect(_)) && it.site != first.site);
        let own_file = debug_info.describe(function, code[id].entry).map(|it| it.file);
        let mentioned = code[id].mentions.iter().filter_map(|&address| {
            let (_, found) = statics.range(..=address).next_back()?;
            debug_info.type_of_static(found.0, address).map(|_| found.clone())
        });
        let values =
            function.callees().filter_map(|callee| result(callee, &functions[callee])).chain(mentioned);
        let mut more = everywhere.clone();
        more.extend(values.filter(|(file, _)| Some(*file) != own_file).flat_map(|(_, types)| types));
        for call in &mut functions[id].calls {
            let Some(own) = &call.types else { continue };
            let mut types: Types = own.iter().chain(&more).cloned().collect();
            if may_chain {
                add_results(&mut types, &returned);
            }
            // A method is always read from its vtable, so a call through a plain variable is of no trait.
            types
                .retain(|it| call.callee != Callee::Indirect(Through::Variable) || it.trait_name().is_none());
            call.types = Some(types.into_iter().collect());
        }
    }
}

/// Adds the types that the methods of the traits in `types` return. In `a.first().second()`, no variable holds the
/// result of `first`, so debug info does not list its type at the call.
fn add_results(types: &mut Types, returned: &FxHashMap<String, Types>) {
    let mut pending: Vec<_> = types.iter().cloned().collect();
    while let Some(known) = pending.pop() {
        let results = known.trait_name().and_then(|name| returned.get(&traits::family(name)));
        pending.extend(results.into_iter().flatten().filter(|&it| types.insert(it.clone())).cloned());
    }
}
