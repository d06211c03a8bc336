//! Finds what a slot holds. The compiler gives it names and lines, and DWARF gives those their types.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::evidence::Evidence;
use super::slot::{Contents, SlotKind};
use crate::build::RemarkedSlot;
use crate::image::dwarf::{Declared, Type, Variable};
use crate::location::Location;
use crate::units::Bytes;

/// Below this size, too many types are equally large for a slot's size to tell its type.
const LEAST_DISTINCTIVE_SIZE: Bytes = Bytes(64);

pub(super) struct SlotNamer<'a> {
    /// DWARF's variables, by name and line. There are several where a generic function was inlined more than once.
    /// `None` without DWARF.
    declared: Option<FxHashMap<(&'a str, u64), Vec<&'a Declared>>>,
    /// What to add to the compiler's offset of a slot to get DWARF's.
    shift: i64,
    by_size: FxHashMap<Bytes, &'a Type>,
}

impl<'a> SlotNamer<'a> {
    pub fn new(slots: &[&'a RemarkedSlot], evidence: &'a Evidence) -> Self {
        let declared = evidence.subprogram.as_ref().map(|subprogram| {
            let mut by_name = FxHashMap::<_, Vec<_>>::default();
            for declared in &subprogram.variables {
                let Variable { name, location, .. } = &declared.variable;
                let line = location.as_ref().map_or(0, |at| at.line);
                by_name.entry((&**name, line)).or_default().push(declared);
            }
            by_name
        });
        let mut by_size = FxHashMap::<_, &Type>::default();
        for value in evidence.types().filter(|value| value.bytes >= LEAST_DISTINCTIVE_SIZE) {
            // A `T` says more than the `Option<T>` and the `MaybeUninit<T>` of its size.
            let known = by_size.entry(value.bytes).or_insert(value);
            *known = std::cmp::min_by_key(*known, value, |value| value.name.len());
        }
        let mut names = Self { declared, shift: 0, by_size };
        names.shift = names.commonest_shift(slots);
        names
    }

    pub fn contents(&self, slot: &'a RemarkedSlot) -> (SlotKind, Contents) {
        let named = slot.variables.iter().filter(|(name, _)| !name.is_empty());
        let mut variables =
            largest_first(named.filter_map(|(name, at)| self.variable(name, at, slot)).collect());
        variables.sort_by_key(|variable| size(variable) != slot.bytes);
        let contents = Contents { bytes: slot.bytes, variables, likely_type: None };
        if contents.owner().is_some() {
            return (SlotKind::Local, contents);
        }
        let likely_type = self.by_size.get(&slot.bytes).copied().cloned();
        (SlotKind::Temporary, Contents { likely_type, ..contents })
    }

    /// The variable that the compiler names for a slot, with its type. `None` if it does not live in the slot: the
    /// compiler also names variables that the slot only points to.
    fn variable(&self, name: &'a str, at: &Location, slot: &RemarkedSlot) -> Option<Variable> {
        if self.declared.is_none() {
            return Some(Variable {
                name: name.to_owned(),
                location: Some(at.clone()),
                ..Variable::default()
            });
        }
        let start = slot.offset.saturating_add(self.shift);
        let extent = start..start.saturating_add_unsigned(slot.bytes.0);
        let scored = self.candidates(name, at).iter().map(|declared| {
            let is_here = declared.offsets.iter().any(|offset| extent.contains(offset));
            let fills_it = size(&declared.variable) == slot.bytes
                && (!declared.offsets.is_empty() || slot.bytes >= LEAST_DISTINCTIVE_SIZE);
            ((is_here, fills_it), &declared.variable)
        });
        let (score, best) = scored.max_by_key(|(score, _)| *score)?;
        (score != (false, false)).then(|| best.clone())
    }

    fn candidates(&self, name: &'a str, at: &Location) -> &[&'a Declared] {
        self.declared.as_ref().and_then(|declared| declared.get(&(name, at.line))).map_or(&[], Vec::as_slice)
    }

    /// Finds `shift`. DWARF counts offsets from a register whose place in the frame it does not state, so this takes
    /// the difference on which most variables agree.
    fn commonest_shift(&self, slots: &[&'a RemarkedSlot]) -> i64 {
        let mut votes = BTreeMap::<i64, usize>::new();
        for slot in slots.iter().filter(|slot| !slot.is_spill) {
            let candidates = slot.variables.iter().flat_map(|(name, at)| self.candidates(name, at));
            for offset in candidates.filter_map(|declared| declared.offsets.first()) {
                *votes.entry(offset.saturating_sub(slot.offset)).or_default() += 1;
            }
        }
        votes.into_iter().max_by_key(|&(_, count)| count).map_or(0, |(shift, _)| shift)
    }
}

/// The slots that DWARF alone shows, from the top down.
pub(super) fn declared_slots(evidence: &Evidence) -> impl Iterator<Item = Contents> {
    let mut by_offset = BTreeMap::<_, Vec<_>>::new();
    for declared in evidence.subprogram.iter().flat_map(|subprogram| &subprogram.variables) {
        if let [offset] = declared.offsets[..] {
            by_offset.entry(offset).or_default().push(declared.variable.clone());
        }
    }
    by_offset.into_values().rev().map(largest_first).map(|variables| Contents {
        bytes: variables.first().map(size).unwrap_or_default(),
        variables,
        likely_type: None,
    })
}

/// Among equals, the name that the function's author knows comes first.
fn largest_first(mut variables: Vec<Variable>) -> Vec<Variable> {
    variables.sort_by_cached_key(|it| {
        let line = it.location.as_ref().map(|at| at.line);
        (Reverse(size(it)), it.is_in_std(), it.inlined_from.clone(), line, it.name.clone())
    });
    variables.dedup_by(|a, b| (&a.name, &a.location) == (&b.name, &b.location));
    variables
}

fn size(variable: &Variable) -> Bytes {
    variable.value.as_ref().map(|value| value.bytes).unwrap_or_default()
}
