//! Finds where the linker put the data of an object file.
//!
//! A vtable's symbol is gone from the program, so the vtable is found by the functions that it holds.

use std::collections::BTreeMap;

use object::{File, Object, ObjectMap, ObjectSection, ObjectSymbol, RelocationTarget, SectionKind, Symbol};
use rustc_hash::FxHashMap;

/// The addresses of the linked program's symbols, and the addresses that its data holds.
pub(super) struct Linked<'a> {
    /// The addresses of the symbols that have each name.
    symbols: FxHashMap<&'a [u8], Vec<u64>>,
    /// The address of each symbol in the debug map, by the index of its object file and its name. Most symbols are
    /// there.
    recorded: FxHashMap<(usize, &'a [u8]), u64>,
    /// Each place in the data that holds an address, with that address. Sorted.
    stored: &'a [(u64, u64)],
    /// The inverse of `stored`: for each address, the places that hold it.
    holders: FxHashMap<u64, Vec<u64>>,
}

impl<'a> Linked<'a> {
    pub fn new(file: &File<'a>, map: &ObjectMap<'a>, stored: &'a [(u64, u64)]) -> Self {
        let (mut symbols, mut holders) =
            (FxHashMap::<_, Vec<_>>::default(), FxHashMap::<_, Vec<_>>::default());
        for symbol in file.symbols().filter(|symbol| !symbol.is_undefined()) {
            symbols.entry(symbol.name_bytes().unwrap_or_default()).or_default().push(symbol.address());
        }
        stored.iter().for_each(|&(place, address)| holders.entry(address).or_default().push(place));
        let recorded = map.symbols().iter().map(|it| ((it.object_index(), it.name()), it.address()));
        Self { symbols, recorded: recorded.collect(), stored, holders }
    }

    /// For each symbol of `object`, its address there and the addresses that it may have in the program. `index` is the
    /// object file's place in the debug map.
    pub fn moves(&self, object: &File<'_>, index: usize) -> Vec<(u64, Vec<u64>)> {
        let by_name = |symbol: &Symbol<'_, '_>| {
            let name = symbol.name_bytes().unwrap_or_default();
            let recorded = self.recorded.get(&(index, name)).map(|&address| vec![address]);
            recorded.or_else(|| self.symbols.get(name).cloned()).unwrap_or_default()
        };
        let mut moves = BTreeMap::<_, Vec<_>>::new();
        for symbol in object.symbols().filter(|symbol| symbol.section_index().is_some()) {
            // The assembler numbers its own labels anew in each file.
            let is_label = symbol.name().is_ok_and(|name| name.starts_with("ltmp"));
            moves.entry(symbol.address()).or_default().extend(if is_label {
                Vec::new()
            } else {
                by_name(&symbol)
            });
        }
        // For each symbol's start: the offsets in its data that hold a known address, each with that address.
        let mut contents = BTreeMap::<_, Vec<_>>::new();
        for section in
            object.sections().filter(|it| it.name() == Ok("__const") && it.kind() != SectionKind::Text)
        {
            for (offset, relocation) in section.relocations() {
                let place = section.address().wrapping_add(offset);
                if let RelocationTarget::Symbol(target) = relocation.target()
                    && let Ok(target) = object.symbol_by_index(target)
                    && let [address] = by_name(&target)[..]
                    && let Some((&start, _)) = moves.range(..=place).next_back()
                {
                    contents.entry(start).or_default().push((place - start, address));
                }
            }
        }
        let place = |(start, named): (u64, Vec<u64>)| match contents.get(&start) {
            Some(words) if named.is_empty() => (start, self.places_of(words)),
            _ => (start, named),
        };
        moves.into_iter().map(place).collect()
    }

    /// Each place at which the data has all these addresses, at their offsets.
    fn places_of(&self, words: &[(u64, u64)]) -> Vec<u64> {
        let holders = |address| self.holders.get(address).map_or(&[][..], Vec::as_slice);
        let Some((offset, rarest)) = words.iter().min_by_key(|(_, address)| holders(address).len()) else {
            return Vec::new();
        };
        let holds_all = |start: &u64| {
            words
                .iter()
                .all(|&(offset, it)| self.stored.binary_search(&(start.wrapping_add(offset), it)).is_ok())
        };
        holders(rarest).iter().map(|place| place.wrapping_sub(*offset)).filter(holds_all).collect()
    }
}
