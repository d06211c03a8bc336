//! The bytes of an image, by address.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::ranges::Ranges;

/// Words that the loader fills in, and their values where those are known.
pub(super) type Pointers = FxHashMap<u64, Option<u64>>;

pub(super) struct Region<'data> {
    pub start: u64,
    pub bytes: Cow<'data, [u8]>,
}

/// Holds only the bytes that cannot change at run time: a pointer read from writable data would prove nothing.
pub(crate) struct Memory<'data> {
    regions: Vec<Region<'data>>,
    pointers: Pointers,
    word_bytes: u8,
    /// The A32 code of an ARM program that can also have Thumb code.
    pub(super) a32: Ranges,
    /// The statics within `regions` that the program can write after all. Only `read_at_start` gives their values.
    pub(super) variables: Ranges,
}

impl<'data> Memory<'data> {
    pub(super) fn new(mut regions: Vec<Region<'data>>, pointers: Pointers, word_bytes: u8) -> Self {
        regions.retain(|region| !region.bytes.is_empty());
        regions.sort_by_key(|region| region.start);
        let [a32, variables] = [(); 2].map(|()| Ranges::new(Vec::new()));
        Self { regions, pointers, word_bytes, a32, variables }
    }

    /// For each pair `(to, from)`, puts at `to` a copy of the word at `from`.
    pub(super) fn add_copies(&mut self, copies: &[(u64, u64)]) {
        let copy = |&(start, from): &(u64, u64)| {
            let word = self.starting_at(from)?.get(..self.word_bytes.into())?;
            Some(Region { start, bytes: word.to_vec().into() })
        };
        let copies = Vec::from_iter(copies.iter().filter_map(copy));
        self.regions.extend(copies);
        self.regions.sort_by_key(|region| region.start);
    }

    pub(super) fn pointers(&self) -> &Pointers {
        &self.pointers
    }

    /// The parts of some code in their order, each with whether it is A32.
    pub fn by_instruction_set(&self, code: &Range<u64>) -> Vec<(Range<u64>, bool)> {
        let (mut parts, mut position) = (Vec::new(), code.start);
        for other in self.a32.gaps_in(code).into_iter().chain(std::iter::once(code.end..code.end)) {
            parts.push((std::mem::replace(&mut position, other.end)..other.start, true));
            parts.push((other, false));
        }
        parts.retain(|(part, _)| !part.is_empty());
        parts
    }

    /// The bytes from `address` to the end of its section.
    pub fn starting_at(&self, address: u64) -> Option<&[u8]> {
        let following = self.regions.partition_point(|region| region.start <= address);
        let region = &self.regions[following.checked_sub(1)?];
        let bytes = region.bytes.get(usize::try_from(address - region.start).ok()?..)?;
        (!bytes.is_empty()).then_some(bytes)
    }

    pub fn bytes(&self, range: &Range<u64>) -> Option<&[u8]> {
        let length = usize::try_from(range.end.checked_sub(range.start)?).ok()?;
        self.starting_at(range.start)?.get(..length)
    }

    /// The little-endian value of `width` bytes that keep their value for as long as the program runs.
    pub fn read(&self, address: u64, width: u8) -> Option<u64> {
        self.read_at_start(address, width).filter(|_| !self.variables.contains(address))
    }

    /// The little-endian value of `width` bytes, as it will be once the program is loaded.
    pub(super) fn read_at_start(&self, address: u64, width: u8) -> Option<u64> {
        let stored = self.starting_at(address)?.get(..usize::from(width))?;
        if width == self.word_bytes
            && let Some(&pointer) = self.pointers.get(&address)
        {
            return pointer;
        }
        Some(little_endian(stored))
    }
}

pub(super) fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}
