//! A word of a Cortex-M, of which only some bits may be known.
//!
//! Armv6-M can write its priority registers only four at a time. So the code reads a word, replaces one byte
//! and writes it back, and the other three must be seen to stay as they were.

use crate::measure::effect::Operation;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Word {
    ones: u32,
    zeros: u32,
    copied: Option<Copied>,
    /// The word is this address plus an index that is not known.
    pub near: Option<u32>,
}

/// The bits of `mask` were read from the register at `from`, and have been shifted left by `shift` since.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Copied {
    from: u32,
    mask: u32,
    shift: i32,
}

impl From<u32> for Word {
    fn from(value: u32) -> Self {
        Self { ones: value, zeros: !value, ..Self::default() }
    }
}

impl Word {
    pub fn read_from(register: u32) -> Self {
        Self { copied: Some(Copied { from: register, mask: u32::MAX, shift: 0 }), ..Self::default() }
    }

    pub fn near(address: u32) -> Self {
        Self { near: Some(address), ..Self::default() }
    }

    pub fn constant(self) -> Option<u32> {
        (self.ones | self.zeros == u32::MAX).then_some(self.ones)
    }

    /// The word's value if that is known, or else the address to which an unknown index was added.
    pub fn base(self) -> Option<u32> {
        self.constant().or(self.near)
    }

    /// Whether its upper half is known, and is that of `address`.
    pub fn shares_upper_half_with(self, address: u32) -> bool {
        self.shifted(-16).constant() == Some(address >> 16)
    }

    pub fn byte(self, place: u32) -> Option<u8> {
        self.shifted(-8 * place.cast_signed()).low_bytes(1).constant().map(|byte| byte as u8)
    }

    /// Whether writing this word to `register` leaves one of its bytes as it was.
    pub fn keeps_byte(self, register: u32, place: u32) -> bool {
        let byte = 0xFF << (8 * place);
        self.copied.is_some_and(|it| (it.from, it.shift, it.mask & byte) == (register, 0, byte))
    }

    pub fn low_bytes(self, count: u8) -> Self {
        self.and(mask_of(count).into())
    }

    /// This word, with `count` of its bytes from `place` on replaced by the low ones of `part`.
    pub fn with_bytes(self, place: u32, count: u8, part: Self) -> Self {
        let shift = 8 * place;
        self.and((!(mask_of(count) << shift)).into()).or(part.low_bytes(count).shifted(shift.cast_signed()))
    }

    /// What is known of a word that can be either this one or `other`.
    pub fn or_else(self, other: Self) -> Self {
        let common =
            Self { ones: self.ones & other.ones, zeros: self.zeros & other.zeros, ..Self::default() };
        if self == other { self } else { common }
    }

    /// The result of an operation that reads no memory. Where an unknown index is added to an address, the result
    /// remembers that address in `near` only if `is_watched` holds for it.
    pub fn compute(operation: Operation, left: Self, right: Self, is_watched: fn(u32) -> bool) -> Self {
        let watched = |word: Self| word.base().filter(|&address| is_watched(address));
        match (operation, left.constant(), right.constant()) {
            (Operation::Add, Some(left), Some(right)) => left.wrapping_add(right).into(),
            (Operation::Add, _, Some(by)) if left.near.is_some() => left.moved_by(by),
            (Operation::Add, ..) => match watched(left).or(watched(right)) {
                Some(address) => Self::near(address),
                // Compilers add in place of an `or` where no bit can carry.
                None if left.zeros | right.zeros == u32::MAX => left.or(right),
                None => Self::default(),
            },
            (Operation::Subtract, Some(left), Some(right)) => left.wrapping_sub(right).into(),
            (Operation::Subtract, _, Some(by)) => left.moved_by(by.wrapping_neg()),
            (Operation::And, ..) => left.and(right),
            (Operation::Or, ..) => match watched(left).or(watched(right)) {
                Some(address) if left.or(right).constant().is_none() => Self::near(address),
                _ => left.or(right),
            },
            (Operation::ShiftLeft, _, Some(by @ ..32)) => left.shifted(by.cast_signed()),
            (Operation::ShiftRight, _, Some(by @ ..32)) => left.shifted(-by.cast_signed()),
            _ => Self::default(),
        }
    }

    fn moved_by(self, bytes: u32) -> Self {
        Self { near: self.near.map(|address| address.wrapping_add(bytes)), ..Self::default() }
    }

    /// Shifts left by `by` bits, or right if `by` is negative.
    pub fn shifted(self, by: i32) -> Self {
        let shift = |bits: u32| if by < 0 { bits >> -by } else { bits << by };
        let copied = self.copied.map(|it| Copied { mask: shift(it.mask), shift: it.shift + by, ..it });
        let moved = Self { ones: shift(self.ones), zeros: !shift(!self.zeros), copied, near: None };
        if by == 0 { self } else { moved }
    }

    fn and(self, other: Self) -> Self {
        let copied = self.copied_within(other.ones).or(other.copied_within(self.ones));
        let near = self.near.filter(|_| other.ones == u32::MAX);
        Self { ones: self.ones & other.ones, zeros: self.zeros | other.zeros, copied, near }
    }

    fn or(self, other: Self) -> Self {
        let copied = self.copied_within(other.zeros).or(other.copied_within(self.zeros));
        let near = other.near.filter(|_| self.zeros == u32::MAX);
        Self { ones: self.ones | other.ones, zeros: self.zeros & other.zeros, copied, near }
    }

    fn copied_within(self, mask: u32) -> Option<Copied> {
        self.copied.map(|it| Copied { mask: it.mask & mask, ..it }).filter(|it| it.mask != 0)
    }
}

fn mask_of(bytes: u8) -> u32 {
    u32::MAX >> (32 - 8 * bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    const REGISTER: u32 = 0xE000_E404;

    fn apply(word: Word, steps: &[(Operation, u32)]) -> Word {
        let is_watched = |address: u32| address >> 16 == 0xE000;
        steps
            .iter()
            .fold(word, |word, &(operation, by)| Word::compute(operation, word, by.into(), is_watched))
    }

    #[test]
    fn each_way_to_replace_one_byte_keeps_the_others() {
        use Operation::{Add, And, Or, ShiftLeft, ShiftRight};
        let ways: [&[_]; 3] = [
            &[(And, !0xFF), (Or, 0xC0)],
            &[(Or, 0xC0), (And, !0x3F)],
            &[(ShiftRight, 8), (ShiftLeft, 8), (Add, 0xC0)],
        ];
        for steps in ways {
            let word = apply(Word::read_from(REGISTER), steps);
            assert_eq!(word.byte(0), Some(0xC0), "{steps:?}");
            assert!((1..4).all(|place| word.keeps_byte(REGISTER, place)), "{steps:?}");
            assert!(!word.keeps_byte(REGISTER + 4, 1), "{steps:?}");
        }
    }

    #[test]
    fn a_byte_that_moved_or_changed_in_part_is_neither_known_nor_kept() {
        for steps in [[(Operation::ShiftLeft, 8)], [(Operation::Or, 0x8000)], [(Operation::Add, 1)]] {
            let word = apply(Word::read_from(REGISTER), &steps);
            assert!(word.byte(1).is_none() && !word.keeps_byte(REGISTER, 1), "{steps:?}");
        }
    }

    #[test]
    fn an_unknown_index_keeps_a_watched_address() {
        let word = apply(Word::default(), &[(Operation::Add, 0xE000_E100), (Operation::Add, 0x300)]);
        assert_eq!((word.constant(), word.near), (None, Some(0xE000_E400)));
        assert_eq!(Word::default().with_bytes(0, 4, word).near, word.near);
    }
}
