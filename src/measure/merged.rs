//! Finds the types that a call has in the functions which the compiler may have merged into its own.
//!
//! Dropping a `Box<dyn A>` takes the same code as dropping a `Box<dyn B>`. So only one of the two functions is
//! left, with only its own debug info. The other's types still show in the places that lead to it.

use std::collections::BTreeSet;
use std::mem::discriminant;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::typing::Subject;
use crate::image::dwarf::CallTypes;
use crate::model::pointer::{TakenAddress, Through};
use crate::model::types::PointerType;
use crate::model::{FunctionId, Origin};
use crate::runtime::rust_std::{fmt, traits};
use crate::units::Bytes;

/// A function's callers can be merged too. This many levels of them are looked at.
const MOST_LEVELS: usize = 3;
/// A method of at most this size may only forward to another, as methods of many types do alike.
const FORWARDING_CODE: Option<Bytes> = Some(Bytes(48));
/// Limits how many of a function's takers and call sites are examined. Beyond it, the function stays a guessed
/// target of more calls than it need be.
const MOST_USERS: usize = 8;

pub(super) type Types = BTreeSet<PointerType>;

/// What leads to each function, and what each hands on. Every list has one entry for each function.
pub(super) struct Uses<'a> {
    /// The function's callers, each with the address of its call.
    sites: Vec<Vec<(FunctionId, u64)>>,
    /// The vtables and the plain pointers that lead to the function.
    held_by: Vec<Vec<(Through, &'a TakenAddress)>>,
    /// The types of the addresses that the function takes. It can pass those on without any variable holding them.
    taken: Vec<Types>,
    /// The index in `Subject::addresses` of the plain pointer to the function.
    pointer: Vec<Option<usize>>,
}

/// What the users of a function show of the plain pointer to it. `TakenAddress` describes the fields.
pub(super) struct Target {
    /// The pointer's index in `Subject::addresses`.
    pub address: usize,
    pub merged_types: Option<Types>,
    pub is_traced: bool,
}

/// The search caches the types that it has read, so each thread needs its own.
pub(super) struct Search<'s, 'a, 'data> {
    subject: &'s Subject<'s, 'a, 'data>,
    uses: &'s Uses<'s>,
    given: FxHashMap<FunctionId, Rc<Types>>,
    at_sites: FxHashMap<u64, Option<Rc<Types>>>,
}

impl<'a> Uses<'a> {
    pub fn of(subject: &Subject<'a, '_, '_>) -> Self {
        let count = subject.functions.len();
        let mut uses = Self {
            sites: vec![Vec::new(); count],
            held_by: vec![Vec::new(); count],
            taken: vec![Types::new(); count],
            pointer: vec![None; count],
        };
        for (caller, function) in FunctionId::all(count).zip(subject.functions) {
            for call in function.calls.iter().filter(|call| call.site != 0) {
                call.function().into_iter().for_each(|callee| uses.sites[callee].push((caller, call.site)));
            }
        }
        for (place, address) in subject.addresses.iter().enumerate() {
            if let [(Through::Variable, id)] = address.functions[..] {
                uses.pointer[id] = Some(place);
            }
            address.functions.iter().for_each(|&(through, id)| uses.held_by[id].push((through, address)));
            let methods =
                address.functions.iter().filter(|(through, _)| matches!(through, Through::Slot(1..)));
            let shown = methods.filter_map(|&(_, id)| traits::of_method(&subject.functions[id].name));
            let shown =
                shown.filter(|_| address.types.is_empty()).map(|name| PointerType::Trait(name.into()));
            let types = address.types.iter().cloned().chain(shown);
            // Most functions take some `fmt`, and only to lend it to std.
            let types: Vec<_> = types.filter(|it| !fmt::is_part_of_formatting(it)).collect();
            address.takers.iter().for_each(|&taker| uses.taken[taker].extend(types.iter().cloned()));
        }
        uses
    }
}

impl<'s, 'a, 'data> Search<'s, 'a, 'data> {
    pub fn new(subject: &'s Subject<'s, 'a, 'data>, uses: &'s Uses<'s>) -> Self {
        Self { subject, uses, given: FxHashMap::default(), at_sites: FxHashMap::default() }
    }

    /// The types that functions merged into `function` may have had in place of its type `own`. `None` if the debug
    /// info does not show them.
    pub fn stand_ins(
        &mut self,
        function: FunctionId,
        own: &PointerType,
        readers: &mut [CallTypes<'a, 'data>],
    ) -> Option<Types> {
        let (mut found, mut seen, mut level) = (Types::new(), FxHashSet::default(), vec![function]);
        for _ in 0..MOST_LEVELS {
            for id in std::mem::take(&mut level) {
                if self.subject.may_be_merged(id) && seen.insert(id) && self.given(id, readers).contains(own)
                {
                    level.extend(self.add_users(id, own, &mut found, readers)?);
                }
            }
        }
        found.retain(|other| discriminant(other) == discriminant(own));
        Some(found)
    }

    /// Adds to `found` the types at the call sites and vtables that lead to function `id`. Returns the callers that
    /// also have the type `own`, and so may be merged themselves. `None` if some user's types are hidden.
    fn add_users(
        &mut self,
        id: FunctionId,
        own: &PointerType,
        found: &mut Types,
        readers: &mut [CallTypes<'a, 'data>],
    ) -> Option<Vec<FunctionId>> {
        let (subject, function) = (self.subject, &self.subject.functions[id]);
        let (sites, held_by) = (&self.uses.sites[id], &self.uses.held_by[id]);
        // Functions are often merged if their signatures name the `dyn` itself, as with `&dyn A` and `&dyn B`. They
        // seldom are if it lies inside two different structs.
        let is_spelt_out = subject.described[id].as_ref()?.spells_out(own);
        if !is_spelt_out && fmt::is_part_of_formatting(own) {
            return Some(Vec::new());
        }
        let is_in_doubt = function.symbols.len() > 1 || (is_spelt_out && sites.len() + held_by.len() > 1);
        let mut callers = Vec::new();
        for &(caller, site) in sites {
            match self.at_site(caller, site, readers) {
                None if is_spelt_out && function.origin == Origin::Std => return None,
                None => {}
                Some(types) => {
                    let has_own = types.contains(own);
                    found.extend(types.iter().filter(|_| is_in_doubt || !has_own).cloned());
                    callers.extend(has_own.then_some(caller));
                }
            }
        }
        // A vtable's variable names the type of `self`, but not those of the other parameters.
        let (given, mut is_of_self) = (self.given(id, readers), false);
        for &vtable in &subject.code[id].vtables {
            for (file, implementer) in subject.debug_info.implementers_at(vtable) {
                let types = readers[file].reach_of(implementer);
                is_of_self |= types.contains(own);
                found.extend(types.difference(&given).cloned());
            }
        }
        let places: FxHashSet<_> = held_by.iter().map(|&(through, it)| (through, &it.types)).collect();
        let is_hidden = |&(through, address): &(Through, &TakenAddress)| match through {
            Through::Slot(_) if address.types.is_empty() => {
                is_spelt_out || function.code_size <= FORWARDING_CODE
            }
            Through::Slot(_) => is_spelt_out && !is_of_self && (places.len() > 1 || address.types.len() > 1),
            _ => is_spelt_out && address.may_be_merged && !address.may_be_spill,
        };
        (!held_by.iter().any(is_hidden)).then_some(callers)
    }

    /// Describes the function as a target of pointer calls. `None` unless its address is taken and it has a
    /// signature.
    pub fn as_target(&mut self, id: FunctionId, readers: &mut [CallTypes<'a, 'data>]) -> Option<Target> {
        let (subject, place) = (self.subject, self.uses.pointer[id]?);
        let address = &subject.addresses[place];
        let own = address.types.first().filter(|_| !fmt::is_fmt_method(&subject.functions[id]))?;
        let sizes = &own.signature()?.sizes;
        // A taker can call the function and also store its address without a type, as memchr's do.
        let sites = self.uses.sites[id].iter().filter(|(caller, _)| !address.takers.contains(caller));
        let has_pointer = |&(caller, site): &(FunctionId, u64)| {
            self.in_scope(caller, site, readers).is_some_and(|types| types.contains(own))
        };
        let is_traced = sites.take(MOST_USERS).any(has_pointer);
        let takers = address.only_takers().filter(|all| address.may_be_merged && all.len() <= MOST_USERS);
        let shown: Option<Vec<_>> =
            takers.and_then(|all| all.iter().map(|&taker| self.places_of(taker, readers)).collect());
        let fits = |it: &PointerType| it.signature().is_some_and(|it| it.sizes == *sizes);
        // A taker with no place for such a pointer has cast it, or was itself merged with the real one.
        let shown = shown.filter(|all| all.iter().all(|types| types.iter().any(fits)));
        let merged_types =
            shown.map(|all| all.into_iter().flatten().filter(|it| fits(it) && it != own).collect());
        Some(Target { address: place, merged_types, is_traced })
    }

    /// The types of all the places where a function can put a pointer: its own values, and the parameters of
    /// what it calls. `None` if it has no types.
    fn places_of(&mut self, id: FunctionId, readers: &mut [CallTypes<'a, 'data>]) -> Option<Types> {
        let (subject, described) = (self.subject, self.subject.described[id].as_ref()?);
        let mut scope = readers[described.file].anywhere_in(described)?;
        scope.add(&subject.unnamed_values(id, described.file));
        let mut types = readers[described.file].reach(&mut scope);
        let is_called = |address: &&TakenAddress| address.types.iter().any(|it| types.contains(it));
        let addresses = if subject.functions[id].calls_indirectly() { subject.addresses } else { &[] };
        let behind_pointers = addresses.iter().filter(is_called).flat_map(|it| &it.functions);
        let callees = subject.functions[id].callees().chain(behind_pointers.map(|&(_, callee)| callee));
        for callee in FxHashSet::from_iter(callees) {
            types.extend(self.given(callee, readers).iter().cloned());
        }
        Some(types)
    }

    fn given(&mut self, id: FunctionId, readers: &mut [CallTypes<'a, 'data>]) -> Rc<Types> {
        let described = self.subject.described[id].as_ref();
        let read = || described.map(|it| readers[it.file].given_to(it)).unwrap_or_default().into();
        self.given.entry(id).or_insert_with(read).clone()
    }

    /// The types of all that a caller can pass at one call site. `None` if debug info has no types there.
    fn at_site(
        &mut self,
        caller: FunctionId,
        site: u64,
        readers: &mut [CallTypes<'a, 'data>],
    ) -> Option<Rc<Types>> {
        if let Some(known) = self.at_sites.get(&site) {
            return known.clone();
        }
        let taken = self.uses.taken[caller].iter().cloned();
        let types = self.in_scope(caller, site, readers).map(|own| own.into_iter().chain(taken).collect());
        self.at_sites.entry(site).or_insert(types.map(Rc::new)).clone()
    }

    /// The types that the source has at a call, whichever crate they are private to.
    fn in_scope(&self, caller: FunctionId, site: u64, readers: &mut [CallTypes<'a, 'data>]) -> Option<Types> {
        let (subject, described) = (self.subject, self.subject.described[caller].as_ref()?);
        let reader = &mut readers[described.file];
        let mut scope = reader.at(described, site.wrapping_sub(subject.code[caller].entry))?;
        scope.add(&subject.unnamed_values(caller, described.file));
        Some(reader.reach(&mut scope.without_privacy()))
    }
}
