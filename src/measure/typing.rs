//! Adds the types of debug info to the calls through pointers, and to the functions that they can reach.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use gimli::DebugInfoOffset;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::merged::{Search, Target, Types, Uses};
use super::stored::{self, Stored};
use crate::image::dwarf::{CallTypes, DebugInfo, Described, InScope, Sections};
use crate::model::pointer::{Linkage, TakenAddress, Through};
use crate::model::types::PointerType;
use crate::model::{Call, Callee, Function, FunctionId};
use crate::name;
use crate::runtime::rust_std::{fmt, traits};

/// Few tasks for each thread, since neighbouring functions share most of their types and each task reads them anew.
const TASKS_PER_THREAD: usize = 2;

/// What only the machine code shows of a function.
#[derive(Default)]
pub(super) struct Code {
    pub entry: u64,
    /// The addresses that the function's code mentions.
    pub mentions: Vec<u64>,
    /// The addresses of the vtables that hold the function.
    pub vtables: Vec<u64>,
}

/// The program whose calls get types. Each slice but `addresses` has one entry for each function.
pub(super) struct Subject<'s, 'a, 'data> {
    pub debug_info: &'a DebugInfo<'data>,
    pub functions: &'s [Function],
    pub code: &'s [Code],
    pub described: &'s [Option<Described<'a, 'data>>],
    pub addresses: &'s [TakenAddress],
    is_unoptimised: &'s [bool],
}

/// For an object file's index and a family of traits: the types that the family's methods return.
type Returned = FxHashMap<(usize, String), BTreeSet<DebugInfoOffset>>;

/// What debug info says of one function.
struct Found {
    id: FunctionId,
    calls: Vec<Typed>,
    /// Whether the function can be handed what `format_args!` makes, and whether it can be handed a writer.
    takes_arguments: Option<(bool, bool)>,
    stored: Stored,
    as_target: Option<Target>,
}

/// The types of one call. `place` is the call's index in its function's `calls`.
struct Typed {
    place: usize,
    own: Types,
    merged: Types,
}

/// `None` unless some code has types. The debug info is read while other threads walk the code.
pub(super) fn read<'a>(sections: &'a [Sections<'_>]) -> Option<DebugInfo<'a>> {
    DebugInfo::has_types(sections).then(|| DebugInfo::new(sections, Path::new("")))
}

/// `code` has one entry for each function.
pub(super) fn add(
    debug_info: &DebugInfo<'_>,
    code: &[Code],
    functions: &mut [Function],
    linkage: &mut Linkage,
) {
    let described: Vec<_> = functions
        .par_iter()
        .zip(code)
        .map(|(function, code)| debug_info.describe(function, code.entry))
        .collect();
    let is_unoptimised = &unoptimised(&described);
    let addresses = linkage.addresses.as_deref_mut().unwrap_or_default();
    addresses.par_iter_mut().for_each(|address| match address.functions[..] {
        [(Through::Variable | Through::Signature(_), id)] => {
            address
                .types
                .extend(described[id].as_ref().and_then(Described::signature).map(PointerType::Function));
            address.may_be_merged &= !is_unoptimised[id];
        }
        [_, ..] => {
            let mut methods = address.functions.iter().filter(|(through, _)| *through != Through::Slot(0));
            address.may_be_merged = !methods.any(|&(_, id)| is_unoptimised[id]);
        }
        [] => {}
    });

    let subject = Subject { debug_info, functions, code, described: &described, addresses, is_unoptimised };
    let (uses, returned) = rayon::join(|| Uses::of(&subject), || subject.returned());
    let task_size = functions.len().div_ceil(TASKS_PER_THREAD * rayon::current_num_threads()).max(1);
    let indices = (0..functions.len()).into_par_iter().with_min_len(task_size);
    let start_task = || (debug_info.call_types(), Search::new(&subject, &uses));
    let found = indices.map_init(start_task, |(readers, search), index| {
        let (id, own) = (FunctionId::new(index), described[index].as_ref()?);
        let reader = &mut readers[own.file];
        Some(Found {
            id,
            takes_arguments: (!functions[id].calls.is_empty()).then(|| reader.takes_arguments(own)).flatten(),
            stored: Stored {
                in_parameters: reader.stored_in_parameters(own),
                in_result: own.result().map(|it| reader.stored_in(it)).unwrap_or_default(),
            },
            calls: subject.type_calls(id, own, &returned, readers, search),
            as_target: search.as_target(id, readers),
        })
    });
    let mut all_stored = vec![Stored::default(); functions.len()];
    for Found { id, calls, takes_arguments, stored, as_target } in found.flatten().collect::<Vec<_>>() {
        all_stored[id] = stored;
        if let Some(Target { address, merged_types, is_traced }) = as_target {
            addresses[address].merged_types = merged_types.map(Vec::from_iter);
            addresses[address].is_traced = is_traced;
        }
        functions[id].is_handed_no_arguments = takes_arguments.map(|(arguments, _)| !arguments);
        functions[id].is_handed_no_writer = takes_arguments.map(|(_, writer)| !writer);
        for Typed { place, own, merged } in calls {
            let call = &mut functions[id].calls[place];
            call.merged_types = (!merged.is_empty()).then(|| Arc::from_iter(merged));
            call.types = Some(Arc::from_iter(own));
        }
    }
    stored::add(debug_info, code, &all_stored, addresses, functions);
    linkage.has_types = true;
}

/// For each function: whether it was compiled without optimisation. Debug info does not state that. But unoptimised
/// code keeps its parameters in the frame, so the functions of each compilation unit vote by where theirs are.
fn unoptimised(described: &[Option<Described<'_, '_>>]) -> Vec<bool> {
    let unit = |it: &Described<'_, '_>| (it.file, it.unit());
    let signs =
        described.par_iter().flatten().filter_map(|it| Some((unit(it), it.keeps_parameter_in_frame()?)));
    let mut votes = FxHashMap::<_, i64>::default();
    // A vote for "optimised" weighs more, since optimised code too keeps a parameter in the frame if its address is
    // taken.
    for (unit, is_in_frame) in signs.collect::<Vec<_>>() {
        *votes.entry(unit).or_default() += if is_in_frame { 1 } else { -3 };
    }
    described.iter().map(|it| it.as_ref().is_some_and(|it| votes.get(&unit(it)) > Some(&0))).collect()
}

impl<'a, 'data> Subject<'_, 'a, 'data> {
    pub fn may_be_merged(&self, id: FunctionId) -> bool {
        !self.is_unoptimised[id]
    }

    /// The types of the statics and of the results of calls, which can be used without a variable holding them.
    pub fn unnamed_values(&self, id: FunctionId, file: usize) -> Vec<DebugInfoOffset> {
        let callees = FxHashSet::from_iter(self.functions[id].callees());
        let callees = callees.into_iter().filter_map(|callee| self.described[callee].as_ref());
        let results = callees.filter(|callee| callee.file == file).filter_map(Described::result);
        let statics =
            self.code[id].mentions.iter().filter_map(|&at| self.debug_info.type_of_static(file, at));
        Vec::from_iter(results.chain(statics).collect::<BTreeSet<_>>())
    }

    fn returned(&self) -> Returned {
        let mut returned = Returned::default();
        for address in self.addresses {
            for &(_, id) in address.functions.iter().filter(|(through, _)| *through != Through::Slot(0)) {
                let Some(method) = &self.described[id] else { continue };
                let Some(result) = method.result() else { continue };
                let stated = address.types.iter().filter_map(PointerType::trait_name);
                for name in stated.chain(self.functions[id].names().filter_map(traits::of_method)) {
                    returned.entry((method.file, traits::family(name))).or_default().insert(result);
                }
            }
        }
        returned
    }

    /// Leaves out the calls whose types are not known.
    fn type_calls(
        &self,
        id: FunctionId,
        function: &Described<'a, 'data>,
        returned: &Returned,
        readers: &mut [CallTypes<'a, 'data>],
        search: &mut Search<'_, 'a, 'data>,
    ) -> Vec<Typed> {
        let is_indirect = |(_, call): &(usize, &Call)| matches!(call.callee, Callee::Indirect(_));
        let calls: Vec<_> = self.functions[id].calls.iter().enumerate().filter(is_indirect).collect();
        let Some((_, first)) = calls.first() else { return Vec::new() };
        let may_chain = calls.iter().any(|(_, call)| call.site != first.site);
        let (values, mut stand_ins) = (self.unnamed_values(id, function.file), FxHashMap::default());
        let type_call = |&(place, call): &(usize, &Call)| {
            let (reader, offset) = (&mut readers[function.file], call.site.wrapping_sub(self.code[id].entry));
            let Some(mut scope) = reader.at(function, offset) else {
                let inlined = reader.inlined_at(function, offset)?;
                let shown = match call.callee {
                    Callee::Indirect(Through::Slot(0))
                        if !traits::may_drop_any_dyn(&self.functions[id].name) =>
                    {
                        traits::dropped_by(inlined.name)?
                    }
                    Callee::Indirect(Through::Slot(1..)) => {
                        fmt::called_by(&name::demangle(inlined.symbol).name)?.to_owned()
                    }
                    _ => return None,
                };
                return Some(Typed {
                    place,
                    own: [PointerType::Trait(shown.into())].into(),
                    merged: Types::new(),
                });
            };
            scope.add(&values);
            let mut own = reader.reach(&mut scope);
            if may_chain {
                add_results(&mut own, &mut scope, reader, |name| {
                    returned.get(&(function.file, traits::family(name)))
                });
            }
            // A method is always read from its vtable, so a call through a plain variable is of no trait.
            own.retain(|it| call.callee != Callee::Indirect(Through::Variable) || it.trait_name().is_none());
            let mut merged = Types::new();
            for known in &own {
                let others =
                    stand_ins.entry(known.clone()).or_insert_with(|| search.stand_ins(id, known, readers));
                merged.extend(others.as_ref()?.difference(&own).cloned());
            }
            Some(Typed { place, own, merged })
        };
        calls.iter().filter_map(type_call).collect()
    }
}

/// Adds the types that the methods of the traits in `types` return. In `a.first().second()`, no variable holds the
/// result of `first`, so debug info does not list its type at the call.
fn add_results<'r, 'data>(
    types: &mut Types,
    scope: &mut InScope<'data>,
    reader: &mut CallTypes<'_, 'data>,
    returned: impl Fn(&str) -> Option<&'r BTreeSet<DebugInfoOffset>>,
) {
    let mut followed = Types::new();
    while followed.len() < types.len() {
        let names = types.difference(&followed).filter_map(PointerType::trait_name);
        scope.add(&Vec::from_iter(names.filter_map(&returned).flatten().copied()));
        followed = std::mem::replace(types, reader.reach(scope));
    }
}
