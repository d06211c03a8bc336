//! Matches calls with candidates by type. Calls and candidates get labels, and a call reaches the candidates that
//! share a label with it.
//!
//! Soundness comes first: a candidate whose type is missing or in doubt stays a guess for every call that
//! could reach it without types.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::candidates::{Candidate, Target};
use crate::model::pointer::{FIRST_METHOD_SLOT, TakenAddress, Through};
use crate::model::types::{PointerType, Signature};
use crate::model::{Artifact, Function, FunctionId, Origin};
use crate::name;
use crate::runtime::rust_std::{crates, fmt, traits};
use crate::runtime::{self, RootKind};
use crate::units::Bytes;

/// Code this short is often merged with another function's, whose name it may then have.
const SHORT_CODE: Option<Bytes> = Some(Bytes(64));
/// Code this short that makes no call is identical to so many functions that the linker may have merged it with one,
/// and left no trace of that.
const TRIVIAL_CODE: Option<Bytes> = Some(Bytes(32));

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum TypeLabel<'a> {
    /// Every candidate has this one, for the calls that have no type.
    Every,
    /// Every candidate has this one, except the methods of traits from outside std, which std's own code cannot call.
    KnownToStd,
    /// In a vtable that debug info gives this trait.
    Trait(&'a str),
    /// In a vtable whose methods' names show a trait of this family.
    Family(String),
    /// In a vtable of which nothing shows the trait. One that holds only std's functions is of a trait of std.
    UnknownTrait { is_of_std: bool },
    /// A function of this signature. If only tables hold its address, the word of the table is given.
    Signature(&'a str, Place),
    /// A function whose parameters have these sizes.
    Sizes(&'a str, Language),
    /// A function that may also stand for one of another signature, whose parameters have these sizes.
    Merged(&'a str, Place),
    /// A function that may also stand for one of this signature.
    StandIn(&'a str),
    /// A function without a signature, or with one that no call has. So its address is cast, or std calls it.
    UnknownSignature,
}

/// How well a candidate with some label fits a call.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fit {
    Typed,
    /// A guess, but one that explains the call's type.
    Likely,
    Guess,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Anywhere,
    Word(u32),
    SomeWord,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Language {
    C,
    Rust,
}

pub(super) struct Labeller<'a> {
    artifact: &'a Artifact,
    functions: &'a [Function],
    /// For each function, in how many places the program calls it or holds its address.
    uses: Vec<u32>,
    called_signatures: FxHashSet<&'a Signature>,
    called_families: FxHashSet<String>,
    /// For each function, the families that its names show. They are cached, since merged code has many names and
    /// stands in many vtables.
    families: Vec<OnceLock<BTreeSet<String>>>,
    /// For a trait without methods of its own: the families of its supertraits.
    supertraits: FxHashMap<&'a str, BTreeSet<String>>,
    /// For each trait and slot, the families that may declare the method in that slot, as the names of its
    /// implementations show. A slot has no entry if none of those names can be trusted.
    declarers: FxHashMap<(&'a str, u32), BTreeSet<String>>,
    /// For each function, the vtables that hold it, each with the slot.
    vtables: FxHashMap<FunctionId, Vec<(&'a TakenAddress, u32)>>,
}

impl<'a> Labeller<'a> {
    pub fn of(artifact: &'a Artifact) -> Self {
        let (called_signatures, called_families, supertraits, declarers, vtables) = Default::default();
        let functions = &artifact.functions;
        let mut uses = vec![0; functions.len()];
        let held = artifact.addresses().iter().flat_map(|address| &address.functions).map(|&(_, id)| id);
        held.chain(functions.iter().flat_map(Function::callees)).for_each(|id| uses[id] += 1);
        let mut labeller = Self {
            artifact,
            functions,
            uses,
            families: vec![OnceLock::new(); functions.len()],
            called_signatures,
            called_families,
            supertraits,
            declarers,
            vtables,
        };
        let calls = artifact.functions.iter().flat_map(|function| &function.calls);
        let traced = artifact.addresses().iter().filter(|it| it.is_traced).flat_map(|it| &it.types);
        let called = calls.flat_map(|call| call.types.as_deref().unwrap_or_default());
        for called in FxHashSet::from_iter(called.chain(traced)) {
            match called {
                PointerType::Trait(name) => labeller.called_families.insert(traits::family(name)),
                PointerType::Function(signature) => labeller.called_signatures.insert(signature),
            };
        }
        artifact.addresses().iter().for_each(|vtable| labeller.learn_from(vtable));
        labeller.learn_from_agreement();
        for address in artifact.addresses() {
            for &(through, id) in &address.functions {
                if let Through::Slot(slot) = through {
                    labeller.vtables.entry(id).or_default().push((address, slot));
                }
            }
        }
        labeller
    }

    /// A slot means the same in all vtables of a trait, so what one of them shows holds for the others.
    fn learn_from(&mut self, vtable: &'a TakenAddress) {
        for name in stated_traits(vtable) {
            let (own, mut all) = (traits::family(name), BTreeSet::new());
            for (slot, id) in methods(vtable) {
                let shown: Vec<_> = self.families(id).collect();
                if shown.contains(&own) || self.is_telling(vtable, id) {
                    self.declarers.entry((name, slot)).or_default().extend(shown.iter().cloned());
                }
                all.extend(shown);
            }
            if !all.contains(&own) {
                self.supertraits.entry(name).or_default().extend(all);
            }
        }
    }

    /// Short methods in one slot of a trait's vtables are trusted if they differ, and all show the same trait.
    fn learn_from_agreement(&mut self) {
        let mut slots = FxHashMap::<_, BTreeSet<FunctionId>>::default();
        for vtable in self.artifact.addresses() {
            for name in stated_traits(vtable) {
                methods(vtable).for_each(|(slot, id)| _ = slots.entry((name, slot)).or_default().insert(id));
            }
        }
        slots.retain(|slot, members| members.len() > 1 && !self.declarers.contains_key(slot));
        for (slot, members) in slots {
            let names = members.iter().flat_map(|&id| self.functions[id].names());
            let shown: Option<BTreeSet<_>> =
                names.map(|it| traits::of_method(it).map(traits::family)).collect();
            self.declarers.extend(shown.filter(|all| all.len() == 1).map(|all| (slot, all)));
        }
    }

    /// Whether this is the vtable of a supertrait, which an upcast gives. The sign is that exactly one other vtable
    /// holds its last method too, followed by a word that is no method: the pointer to this vtable.
    fn is_of_supertrait(&self, vtable: &TakenAddress) -> bool {
        let Some((_, last)) = methods(vtable).last().filter(|&(_, id)| self.uses[id] == 2) else {
            return false;
        };
        self.vtables[&last].iter().any(|&(other, slot)| {
            stated_traits(other).any(|name| self.declarers.contains_key(&(name, slot)))
                && methods(other).find(|&(next, _)| next > slot).is_some_and(|(next, _)| next > slot + 1)
        })
    }

    /// The label that a call without types looks for. std's own code cannot call the methods of the user's traits,
    /// but a short function of std may have been merged with one of the user's, which can.
    pub fn of_untyped_call(&self, caller: FunctionId, through: Through) -> TypeLabel<'a> {
        let function = &self.functions[caller];
        let is_of_std = matches!(through, Through::Slot(FIRST_METHOD_SLOT..))
            && function.code_size > SHORT_CODE
            && crates::holds_only_std(function);
        if is_of_std { TypeLabel::KnownToStd } else { TypeLabel::Every }
    }

    /// The families that a method's names show.
    fn families(&self, method: FunctionId) -> impl Iterator<Item = String> {
        let shown_by = |method| {
            let family = traits::family(traits::of_method(method)?);
            (name::trait_of(method).is_some() || self.called_families.contains(&family)).then_some(family)
        };
        let all = self.families[method]
            .get_or_init(|| self.functions[method].names().filter_map(shown_by).collect());
        all.iter().cloned()
    }

    /// Whether a method's name is its own, and not that of another function with which it was merged.
    fn is_telling(&self, vtable: &TakenAddress, id: FunctionId) -> bool {
        let method = &self.functions[id];
        let is_trivial = method.calls.is_empty() && method.code_size <= TRIVIAL_CODE;
        // No other trait's method looks like one that calls std's formatting.
        let is_unlike_others = method.code_size > SHORT_CODE || fmt::is_fmt_method(method);
        !vtable.may_be_merged || (!is_trivial && (self.uses[id] == 1 || is_unlike_others))
    }

    pub fn of_candidate(&self, candidate: &Candidate<'a>) -> Vec<TypeLabel<'a>> {
        let mut labels = match (candidate.address, candidate.through, candidate.target) {
            (Some(vtable), Through::Slot(slot), _) => self.of_method(vtable, slot),
            (Some(address), Through::Signature(_), Target::Function(id)) => self.of_table_entry(address, id),
            (Some(address), _, Target::Function(id)) => self.of_function(address, id),
            _ => vec![TypeLabel::UnknownSignature],
        };
        let is_foreign = |label: &TypeLabel<'_>| match label {
            TypeLabel::Trait(name) => !traits::is_of_std(name),
            TypeLabel::Family(family) => !traits::is_of_std(family),
            _ => false,
        };
        let is_stated = candidate.address.is_some_and(|it| stated_traits(it).next().is_some());
        if !is_stated || !labels.iter().all(is_foreign) {
            labels.push(TypeLabel::KnownToStd);
        }
        // This `fmt` method is charged to its lender. It is an ordinary candidate too only because it may have been
        // merged with another function, so here it must not match calls that format.
        if candidate.is_also_lent {
            labels.retain(|label| match label {
                TypeLabel::Trait(name) => !fmt::is_formatting_trait(name),
                TypeLabel::Family(family) => *family != traits::FORMATTING,
                other => !matches!(other, TypeLabel::Signature(fmt::VALUE_SIGNATURE, _)),
            });
        }
        labels
    }

    /// A wasm call shows no slot, so one entry of the table stands for all the ways to hold its function.
    fn of_table_entry(&self, address: &'a TakenAddress, id: FunctionId) -> Vec<TypeLabel<'a>> {
        let Some(vtables) = self.vtables.get(&id) else { return self.of_function(address, id) };
        let plain = if address.is_only_method { Vec::new() } else { self.of_function(address, id) };
        vtables.iter().flat_map(|&(vtable, slot)| self.of_method(vtable, slot)).chain(plain).collect()
    }

    fn of_method(&self, vtable: &'a TakenAddress, own_slot: u32) -> Vec<TypeLabel<'a>> {
        let stated: Vec<_> = stated_traits(vtable).collect();
        let mut families = BTreeSet::new();
        for (slot, id) in methods(vtable) {
            // After an upcast, a supertrait uses the start of this vtable, up to its own last method.
            let declarers = stated.iter().filter_map(|&name| self.declarers.get(&(name, slot)));
            families.extend(declarers.filter(|_| slot >= own_slot).flatten().cloned());
            families.extend(self.families(id).filter(|_| stated.is_empty() || slot == own_slot));
        }
        families.retain(|family| !stated.iter().any(|name| traits::family(name) == *family));
        let is_unknown = if stated.is_empty() {
            let shows_trait = |(_, id)| self.is_telling(vtable, id) && self.families(id).next().is_some();
            !(methods(vtable).any(shows_trait)
                || self.has_agreeing_methods(vtable)
                || self.is_of_supertrait(vtable))
        } else {
            // The method may belong to a supertrait that no name shows any more, since merging took the names of its
            // methods. That is not assumed of std's traits.
            let slot = methods(vtable).map(|(slot, _)| slot).find(|&slot| slot >= own_slot);
            let is_hidden = |name| slot.is_some_and(|slot| !self.declarers.contains_key(&(name, slot)));
            stated.iter().any(|&name| !traits::is_of_std(name) && is_hidden(name))
        };
        let is_of_std = vtable.only_takers().is_some_and(|takers| {
            let members = vtable.functions.iter().map(|(_, id)| id);
            takers.iter().chain(members).all(|&id| self.functions[id].origin == Origin::Std)
        });
        let labels =
            stated.iter().copied().map(TypeLabel::Trait).chain(families.into_iter().map(TypeLabel::Family));
        labels.chain(is_unknown.then_some(TypeLabel::UnknownTrait { is_of_std })).collect()
    }

    /// Whether two methods show the same trait, and one of them is used nowhere else. Had that one been merged
    /// with another trait's, a second vtable would hold it.
    fn has_agreeing_methods(&self, vtable: &TakenAddress) -> bool {
        let shown = |id: FunctionId| name::trait_of(&self.functions[id].name);
        let mut unshared = methods(vtable).filter(|&(_, id)| self.uses[id] == 1);
        let agrees = |own, other| own != other && shown(own).is_some() && shown(own) == shown(other);
        unshared.any(|(_, own)| methods(vtable).any(|(_, other)| agrees(own, other)))
    }

    fn of_function(&self, address: &'a TakenAddress, id: FunctionId) -> Vec<TypeLabel<'a>> {
        let function = &self.functions[id];
        let mut labels = Vec::from_iter(
            fmt::is_fmt_method(function)
                .then_some(TypeLabel::Signature(fmt::VALUE_SIGNATURE, Place::Anywhere)),
        );
        let may_be_cast = labels.is_empty() && !is_only_called(address, self.artifact);
        let signatures = || address.types.iter().filter_map(PointerType::signature);
        if may_be_cast && !signatures().any(|it| self.called_signatures.contains(it)) {
            labels.push(TypeLabel::UnknownSignature);
        }
        let places = if address.takers.is_empty() && !address.words.is_empty() {
            address.words.iter().copied().map(Place::Word).chain([Place::SomeWord]).collect()
        } else {
            vec![Place::Anywhere]
        };
        // An executor's poll function is like no other, and as a guess it would make each task call all tasks.
        let may_be_merged = address.may_be_merged && runtime::listed_root(function) != Some(RootKind::Task);
        let may_be_any = may_be_merged && address.merged_types.is_none();
        for Signature { name, sizes } in signatures() {
            labels.push(TypeLabel::Sizes(sizes, if name.is_some() { Language::Rust } else { Language::C }));
            for (name, &place) in name.iter().flat_map(|name| places.iter().map(move |it| (name, it))) {
                labels.push(TypeLabel::Signature(name, place));
                labels.extend(may_be_any.then_some(TypeLabel::Merged(sizes, place)));
            }
        }
        let others = address.merged_types.iter().flatten().filter(|_| may_be_merged);
        labels.extend(others.filter_map(|it| it.signature()?.name.as_deref()).map(TypeLabel::StandIn));
        labels
    }

    /// The labels that a call through `called` looks for. `all` are the call's types.
    pub fn of_call(
        &self,
        through: Through,
        called: &'a PointerType,
        all: &[PointerType],
    ) -> Vec<(TypeLabel<'a>, Fit)> {
        use Fit::{Guess, Likely, Typed};
        match called {
            PointerType::Trait(name) => {
                let supertraits = self.supertraits.get(&**name).into_iter().flatten();
                let mut labels = vec![
                    (TypeLabel::Trait(name), Typed),
                    // A closure's name does not show its arguments.
                    (
                        TypeLabel::Family(traits::family(name)),
                        if traits::is_of_closures(name) { Guess } else { Typed },
                    ),
                    (TypeLabel::UnknownTrait { is_of_std: false }, Guess),
                ];
                labels.extend(supertraits.map(|family| (TypeLabel::Family(family.clone()), Guess)));
                labels.extend(
                    traits::is_of_std(name).then_some((TypeLabel::UnknownTrait { is_of_std: true }, Guess)),
                );
                labels
            }
            PointerType::Function(Signature { name: None, sizes }) => vec![
                (TypeLabel::Sizes(sizes, Language::C), Typed),
                (TypeLabel::Sizes(sizes, Language::Rust), Guess),
                (TypeLabel::UnknownSignature, Guess),
            ],
            PointerType::Function(Signature { name: Some(name), .. }) if fmt::is_value_signature(name) => {
                vec![(TypeLabel::Signature(fmt::VALUE_SIGNATURE, Place::Anywhere), Typed)]
            }
            PointerType::Function(Signature { name: Some(name), sizes }) => {
                // A table's function is most likely read from its own word, but the program can copy it.
                let word =
                    if let Through::Slot(word) = through { Place::Word(word) } else { Place::SomeWord };
                // A waker's functions nearly always stand in a table, unlike others that share their signature.
                let needs_table = &**name == traits::WAKER_SIGNATURE && traits::has_waker(all);
                vec![
                    (TypeLabel::Signature(name, Place::Anywhere), if needs_table { Likely } else { Typed }),
                    (TypeLabel::StandIn(name), Likely),
                    (TypeLabel::Signature(name, word), Typed),
                    (TypeLabel::Signature(name, Place::SomeWord), Guess),
                    (TypeLabel::Merged(sizes, Place::Anywhere), Guess),
                    (TypeLabel::Merged(sizes, word), Guess),
                    (TypeLabel::UnknownSignature, Guess),
                ]
            }
        }
    }
}

/// Whether a function's address seems to be taken only because its direct callers keep it on the stack.
pub(super) fn is_only_called(address: &TakenAddress, artifact: &Artifact) -> bool {
    let [(_, id)] = address.functions[..] else { return false };
    let calls_it = |&taker: &FunctionId| artifact.functions[taker].callees().any(|callee| callee == id);
    address.may_be_spill && address.only_takers().is_some_and(|takers| takers.iter().all(calls_it))
}

/// The methods of a vtable, each with its slot.
fn methods(vtable: &TakenAddress) -> impl Iterator<Item = (u32, FunctionId)> {
    vtable.functions.iter().filter_map(|&(through, id)| match through {
        Through::Slot(slot @ FIRST_METHOD_SLOT..) => Some((slot, id)),
        _ => None,
    })
}

fn stated_traits(vtable: &TakenAddress) -> impl Iterator<Item = &str> {
    vtable.types.iter().filter_map(PointerType::trait_name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::testing::{artifact, id};

    /// Whether the first of these optimised vtables, each a trait and its methods, is a guess for every trait.
    fn is_unknown(vtables: &[(Option<&str>, &[&str])]) -> bool {
        let mut program = artifact("first 8 import\nsecond 8\nthird 8");
        let vtable = |&(stated, methods): &(Option<&str>, &[&str])| TakenAddress {
            functions: (3..).zip(methods).map(|(slot, it)| (Through::Slot(slot), id(&program, it))).collect(),
            types: Vec::from_iter(stated.map(|name| PointerType::Trait(name.into()))),
            may_be_merged: true,
            ..TakenAddress::default()
        };
        program.linkage.addresses = Some(vtables.iter().map(vtable).collect());
        program.functions.iter_mut().for_each(|it| it.name = format!("<u8 as app::A>::{}", it.name));
        let labels = Labeller::of(&program).of_method(&program.addresses()[0], 3);
        labels.contains(&TypeLabel::UnknownTrait { is_of_std: false })
    }

    #[test]
    fn a_short_method_in_two_vtables_shows_no_trait() {
        assert!(!is_unknown(&[(None, &["first"])]));
        assert!(is_unknown(&[(None, &["first"]), (Some("app::A"), &["first"])]));
    }

    #[test]
    fn a_trivial_method_shows_its_trait_only_beside_another() {
        assert!(is_unknown(&[(None, &["second"])]));
        assert!(!is_unknown(&[(None, &["second", "third"])]));
        assert!(is_unknown(&[(None, &["second", "third"]), (None, &["third", "second"])]));
    }

    #[test]
    fn different_methods_in_one_slot_vouch_for_each_other() {
        assert!(is_unknown(&[(Some("app::B"), &["second"])]));
        assert!(!is_unknown(&[(Some("app::B"), &["second"]), (Some("app::B"), &["third"])]));
    }

    #[test]
    fn a_slot_whose_methods_were_all_merged_may_be_of_any_supertrait() {
        assert!(is_unknown(&[(Some("app::B"), &["first"]), (Some("app::A"), &["first"])]));
        assert!(!is_unknown(&[(Some("app::A"), &["first"]), (Some("app::B"), &["first"])]));
    }
}
