//! Made-up addresses for the functions of other files.

use rustc_hash::FxHashMap;

/// Keeps an import aligned as code is, and clear of the Thumb bit.
const SPACING: u64 = 8;

pub(super) struct Imports<'data> {
    next: u64,
    addresses: FxHashMap<&'data str, u64>,
    pub names: FxHashMap<u64, &'data str>,
}

impl<'data> Imports<'data> {
    /// No memory may lie at or above `first`, so that an import cannot be read.
    pub fn starting_at(first: u64) -> Self {
        Self { next: first, addresses: FxHashMap::default(), names: FxHashMap::default() }
    }

    pub fn address_of(&mut self, name: &'data str) -> u64 {
        *self.addresses.entry(name).or_insert_with(|| {
            let address = self.next;
            self.next += SPACING;
            self.names.insert(address, name);
            address
        })
    }
}
