//! Finds the vtables in a module's data, and the other words that may point to a function.
//!
//! Such a pointer is a small number like any other, so a word that only looks like one counts as one.

use std::collections::{BTreeMap, BTreeSet};

use crate::image::dwarf::DebugInfo;
use crate::image::wasm::{Contents, Module, WORD_BYTES};
use crate::model::pointer::FIRST_METHOD_SLOT;
use crate::runtime::rust_std::pointers::is_drop_glue;

pub(super) struct Vtable {
    /// Empty if the vtable comes from code without debug info.
    pub traits: BTreeSet<String>,
    /// Each slot that holds a function, with that function's index in the module.
    pub slots: Vec<(u32, usize)>,
}

pub(super) struct Data {
    /// Keyed by the address at which each starts.
    pub vtables: BTreeMap<u64, Vtable>,
    /// For the address of each word that may point to a function: that function. Words that surely belong to a
    /// vtable are left out.
    pub pointers: BTreeMap<u64, usize>,
    /// The addresses that the code or the data mentions, at which a value is taken to start.
    starts: BTreeSet<u64>,
}

impl Data {
    pub fn find(
        module: &Module<'_>,
        contents: &Contents<'_>,
        debug_info: Option<&DebugInfo<'_>>,
        in_code: impl Iterator<Item = u64>,
    ) -> Self {
        let function = |word| contents.table.get(&word).copied();
        let mentioned = in_code.chain(contents.words().map(|(_, word)| word));
        let starts: BTreeSet<_> =
            mentioned.filter(|&it| it % WORD_BYTES == 0 && contents.word(it).is_some()).collect();
        let mut pointers: BTreeMap<_, _> =
            contents.words().filter_map(|(place, word)| Some((place, function(word)?))).collect();
        let mut vtables = BTreeMap::new();
        for &start in &starts {
            let place = |slot: u32| start + u64::from(slot) * WORD_BYTES;
            let word = |slot| contents.word(place(slot));
            let traits: BTreeSet<_> = debug_info.iter().flat_map(|it| it.traits_at(start)).collect();
            // `known` counts the words from `start` that are surely no plain pointers, and `length` those of the
            // vtable.
            let (known, length) = if let Some(debug_info) = debug_info.filter(|_| !traits.is_empty()) {
                let own = debug_info.type_of_static(0, start);
                let is_inside = |&slot: &u32| debug_info.type_of_static(0, place(slot)) == own;
                let length = (0..).take_while(|slot| word(*slot).is_some() && is_inside(slot)).count() as u32;
                (length, length)
            } else if is_header(contents, start) {
                // A method that cannot be called is null, and a supertrait's vtable can come between methods.
                let methods = (FIRST_METHOD_SLOT..).take_while(|&slot| {
                    !(starts.contains(&place(slot)) && is_header(contents, place(slot)))
                        && word(slot)
                            .is_some_and(|it| it == 0 || function(it).is_some() || is_header(contents, it))
                });
                let is_sure = word(0).and_then(function).is_none_or(|index| {
                    module.functions.get(index).is_some_and(|it| it.symbols.iter().any(|it| is_drop_glue(it)))
                });
                (if is_sure { FIRST_METHOD_SLOT } else { 0 }, FIRST_METHOD_SLOT + methods.count() as u32)
            } else {
                (if is_location(contents, start) { 4 } else { 0 }, 0)
            };
            (0..known).for_each(|slot| _ = pointers.remove(&place(slot)));
            if length > 0 {
                let slots = std::iter::once(0).chain(FIRST_METHOD_SLOT..length);
                let slots = slots.filter_map(|slot| Some((slot, function(word(slot)?)?))).collect();
                vtables.insert(start, Vtable { traits, slots });
            }
        }
        Self { vtables, pointers, starts }
    }

    /// The functions that code can read from the value at an address.
    pub fn functions_at(&self, address: u64) -> Vec<usize> {
        let methods = self.vtables.get(&address).into_iter().flat_map(|it| &it.slots).map(|&(_, it)| it);
        let mut starts = self.starts.range(address..);
        let is_start = starts.next() == Some(&address);
        let end = if is_start { starts.next().copied().unwrap_or(u64::MAX) } else { address };
        methods.chain(self.pointers.range(address..end).map(|(_, &function)| function)).collect()
    }
}

/// Whether the words at `address` look like the start of a vtable: a function or null, a size, and an alignment
/// that divides the size. The function's name is not checked, since merged drop glue can have any.
fn is_header(contents: &Contents<'_>, address: u64) -> bool {
    let words = [0, 1, 2].map(|slot| contents.word(address + slot * WORD_BYTES));
    let [Some(drop), Some(size), Some(alignment)] = words else { return false };
    alignment.is_power_of_two()
        && size.is_multiple_of(alignment)
        && (drop == 0 || contents.table.contains_key(&drop))
}

/// Whether the four words at `address` are a panic's `Location`. If its line and column were taken for function
/// pointers, adding a line to the source would change the graph.
fn is_location(contents: &Contents<'_>, address: u64) -> bool {
    let file = || contents.bytes(contents.word(address)?, contents.word(address + WORD_BYTES)?);
    file().is_some_and(|file| file.ends_with(b".rs"))
        && contents.word(address + 2 * WORD_BYTES).is_some_and(|line| contents.word(line).is_none())
}
