//! Copies what debug info tells from a build that has it to the build that the user ships.
//!
//! Debug info can change the code, so the frames and calls stay those of the shipped build. A function
//! gets types only from a twin: one with the same symbol that makes the same calls. Without a twin its
//! pointer calls stay guesses, which can only make a figure higher.
//!
//! The patterns here name every field, so that a new one does not compile until it is copied or passed over.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::model::pointer::{TakenAddress, Through};
use crate::model::types::PointerType;
use crate::model::{Artifact, Batch, Call, Callee, Details, Function, FunctionId};

/// The functions of the build with debug info, as seen from the shipped one.
struct Twins<'a> {
    typed: &'a Artifact,
    /// For each shipped function, the functions of `typed` that share a symbol with it. There can be several, since
    /// each codegen unit can have its own copy.
    namesakes: Vec<Vec<FunctionId>>,
}

pub(super) fn transplant(typed: &Batch, shipped: &mut Batch) {
    for artifact in shipped.artifacts.iter_mut().filter(|artifact| !artifact.linkage.has_types) {
        if let Some(typed) =
            typed.artifacts.iter().find(|it| it.name == artifact.name && it.linkage.has_types)
        {
            Twins::of(typed, artifact).copy_to(artifact);
            // The copied types of tasks can name more of them.
            crate::runtime::async_fns::mark(artifact);
        }
    }
}

/// The symbols by which twins are matched. They lack the `.llvm.` suffix that a private function gets when codegen
/// units share it. A private function in a PDB has no symbol, so its name serves.
fn symbols(function: &Function) -> impl Iterator<Item = &str> {
    let plain =
        function.symbols.iter().map(|symbol| symbol.split_once(".llvm.").map_or(&**symbol, |it| it.0));
    plain.chain(function.symbols.is_empty().then_some(&*function.name))
}

fn pointer_calls(function: &Function) -> impl Iterator<Item = &Call> {
    function.calls.iter().filter(|call| matches!(call.callee, Callee::Indirect(_)))
}

fn has_typed_call(artifact: &Artifact) -> bool {
    artifact.functions.iter().flat_map(pointer_calls).any(|call| call.types.is_some())
}

impl<'a> Twins<'a> {
    fn of(typed: &'a Artifact, shipped: &Artifact) -> Self {
        let mut by_symbol = FxHashMap::<&str, Vec<FunctionId>>::default();
        for (id, function) in typed.ids().zip(&typed.functions) {
            symbols(function).for_each(|symbol| by_symbol.entry(symbol).or_default().push(id));
        }
        // Merged code has several symbols. It gets namesakes only if all of them are found, since the types of one
        // function need not hold for the others.
        let namesakes = |function| {
            let lists: Option<Vec<_>> = symbols(function).map(|symbol| by_symbol.get(symbol)).collect();
            Vec::from_iter(BTreeSet::from_iter(lists.into_iter().flatten().flatten().copied()))
        };
        Self { typed, namesakes: shipped.functions.iter().map(namesakes).collect() }
    }

    fn copy_to(&self, shipped: &mut Artifact) {
        for (id, function) in shipped.ids().zip(&mut shipped.functions) {
            let namesakes = Vec::from_iter(self.namesakes[id].iter().map(|&it| &self.typed.functions[it]));
            copy_details(&namesakes, function);
            if function.calls_indirectly() {
                let twins: Vec<_> =
                    namesakes.into_iter().filter(|it| self.calls_alike(function, it)).collect();
                copy_call_types(&twins, function);
            }
        }
        let mut by_member = FxHashMap::<_, Vec<_>>::default();
        for address in self.typed.addresses() {
            address.functions.iter().for_each(|&member| by_member.entry(member).or_default().push(address));
        }
        for address in shipped.linkage.addresses.iter_mut().flatten() {
            self.copy_address_types(&by_member, address);
        }
        // If the typed build has typed calls and none of them was copied, no twins were found, and the shipped build
        // must not count as having types.
        shipped.linkage.futures.clone_from(&self.typed.linkage.futures);
        shipped.linkage.has_types = has_typed_call(shipped) || !has_typed_call(self.typed);
    }

    /// Whether `shipped` calls every function that `typed` calls. If not, it has inlined one, and so may have pointer
    /// calls that the types of `typed` say nothing of.
    fn calls_alike(&self, shipped: &Function, typed: &Function) -> bool {
        let callees: BTreeSet<_> = shipped.callees().flat_map(|it| &self.namesakes[it]).copied().collect();
        typed.callees().all(|callee| callees.contains(&callee))
    }

    /// One address can be several vtables that the linker merged, so it gets the types of all that fit.
    fn copy_address_types(
        &self,
        by_member: &FxHashMap<(Through, FunctionId), Vec<&TakenAddress>>,
        address: &mut TakenAddress,
    ) {
        let Some(&(through, last)) = address.functions.last() else { return };
        let has_all_members = |other: &&TakenAddress| {
            other.functions.len() == address.functions.len()
                && address.functions.iter().all(|&(through, member)| {
                    self.namesakes[member].iter().any(|&it| other.functions.contains(&(through, it)))
                })
        };
        let sharing = self.namesakes[last].iter().filter_map(|&it| by_member.get(&(through, it))).flatten();
        let twins: Vec<_> = sharing.copied().filter(has_all_members).collect();
        #[rustfmt::skip]
        let TakenAddress {
            may_be_merged, is_only_method, is_traced, types, merged_types,
            functions: _, import: _, takers: _, is_in_data: _, words: _, may_be_spill: _,
        } = address;
        let all = |test: fn(&TakenAddress) -> bool| !twins.is_empty() && twins.iter().copied().all(test);
        let union = |of: fn(&TakenAddress) -> &[PointerType]| {
            Vec::from_iter(BTreeSet::from_iter(twins.iter().copied().flat_map(of).cloned()))
        };
        // An address counts as possibly merged unless it has twins, and all of them show that it is not.
        *may_be_merged = !all(|twin| !twin.may_be_merged);
        *is_only_method |= all(|twin| twin.is_only_method);
        *is_traced = all(|twin| twin.is_traced);
        if all(|twin| !twin.types.is_empty()) {
            *types = union(|twin| &twin.types);
        }
        *merged_types = all(|twin| twin.merged_types.is_some())
            .then(|| union(|twin| twin.merged_types.as_deref().unwrap_or_default()));
    }
}

fn copy_details(namesakes: &[&Function], function: &mut Function) {
    #[rustfmt::skip]
    let Details {
        location, instance_of, is_handed_no_arguments, is_handed_no_writer, stored_traits, tasks,
        calls: _, aliases: _, symbols: _, mangling: _, crate_name: _, unit: _, origin: _, uncertainty: _,
        red_zone: _, code_size: _, always_calls: _, entry: _, more_vectors: _, format_1: _, moves_vectors: _,
        thread_stacks: _, spills: _, async_fn: _, inlined_async_fns: _, priorities: _, marks: _,
        start: _,
        task_stacks: _,
    } = &mut **function;
    *location = location.take().or_else(|| namesakes.iter().find_map(|it| it.location.clone()));
    *instance_of = instance_of.take().or_else(|| namesakes.iter().find_map(|it| it.instance_of.clone()));
    *is_handed_no_arguments = namesakes.iter().map(|it| it.is_handed_no_arguments).min().flatten();
    *is_handed_no_writer = namesakes.iter().map(|it| it.is_handed_no_writer).min().flatten();
    *tasks = namesakes.first().map(|it| it.tasks.clone()).unwrap_or_default();
    let stored = BTreeSet::from_iter(namesakes.iter().flat_map(|it| &it.stored_traits));
    *stored_traits = stored.into_iter().cloned().collect();
}

/// A function lists one call for each kind of pointer and set of types, so a call can become several.
fn copy_call_types(twins: &[&Function], function: &mut Function) {
    let typed = |call: &Call| {
        let alike = twins.iter().flat_map(|twin| pointer_calls(twin)).filter(|it| it.callee == call.callee);
        let types: BTreeSet<_> =
            alike.map(|it| (it.types.clone(), it.merged_types.clone(), it.doubt)).collect();
        let with = |(types, merged_types, doubt)| {
            let Call { callee, offset, is_tail, site, .. } = call.clone();
            Call { callee, offset, is_tail, site, types, merged_types, doubt }
        };
        let calls: Vec<_> = types.into_iter().map(with).collect();
        if calls.is_empty() { vec![call.clone()] } else { calls }
    };
    function.calls = function.calls.iter().flat_map(typed).collect();
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::testing::artifact;

    #[test]
    fn a_build_has_types_only_if_a_twin_gave_it_some() {
        let mut typed = artifact("app::send 8 *3");
        typed.functions[0].calls[0].types = Some([PointerType::Trait("app::Sink".into())].into());
        for (name, is_twin) in [("app::send", true), ("app::other", false)] {
            let mut shipped = artifact(&format!("{name} 8 *3"));
            Twins::of(&typed, &shipped).copy_to(&mut shipped);
            assert_eq!((shipped.linkage.has_types, has_typed_call(&shipped)), (is_twin, is_twin));
        }
    }
}
