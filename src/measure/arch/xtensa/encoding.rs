//! The fields of one instruction, by their names in the ISA manual, and where it leads.

use super::numbered;
use crate::measure::arch::wrapped;
use crate::measure::effect::{Flow, Operand};

#[derive(Clone, Copy)]
pub(super) struct Encoding {
    address: u64,
    word: u32,
}

impl Encoding {
    /// `None` if the bytes end within the instruction.
    pub fn at(address: u64, bytes: &[u8]) -> Option<Self> {
        let length = Self { address, word: (*bytes.first()?).into() }.length();
        let word =
            bytes.get(..length.into())?.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
        Some(Self { address, word })
    }

    pub fn length(self) -> u8 {
        match self.op0() {
            ..=7 => 3,
            8..=13 => 2,
            // Only the ESP32-S3 has these.
            _ => 4,
        }
    }

    pub fn end(self) -> u64 {
        self.address.wrapping_add(self.length().into())
    }

    fn nibble(self, index: u8) -> u8 {
        (self.word >> (4 * index) & 0xF) as u8
    }

    pub fn op0(self) -> u8 {
        self.nibble(0)
    }

    pub fn t(self) -> u8 {
        self.nibble(1)
    }

    pub fn s(self) -> u8 {
        self.nibble(2)
    }

    pub fn r(self) -> u8 {
        self.nibble(3)
    }

    pub fn op1(self) -> u8 {
        self.nibble(4)
    }

    pub fn op2(self) -> u8 {
        self.nibble(5)
    }

    pub fn imm8(self) -> u8 {
        (self.word >> 16) as u8
    }

    /// The bits of a three-byte instruction from this one up, as a signed number.
    fn signed_from(self, bit: u8) -> i64 {
        ((self.word << 8).cast_signed() >> (8 + bit)).into()
    }

    pub fn movi_immediate(self) -> i64 {
        i64::from((self.s() << 4).cast_signed()) << 4 | i64::from(self.imm8())
    }

    /// The frame that an `entry` makes.
    pub fn entry_bytes(self) -> Option<i64> {
        ((self.op0(), self.t()) == (6, 3)).then(|| 8 * i64::from(self.word >> 12))
    }

    /// The address that an `l32r` reads. It always lies before the instruction.
    pub fn literal(self) -> u64 {
        let words = i64::from(self.word >> 8) - (1 << 16);
        wrapped((self.address.wrapping_add(3) & !3).wrapping_add_signed(4 * words), 4)
    }

    fn relative(self, offset: i64) -> u64 {
        wrapped(self.address.wrapping_add_signed(4 + offset), 4)
    }

    /// For `loop`, `loopnez` and `loopgtz`: the address after the last instruction that they repeat.
    pub fn end_of_loop(self) -> Option<u64> {
        matches!((self.op0(), self.t(), self.r()), (6, 7, 8..=10)).then(|| self.relative(self.imm8().into()))
    }

    pub fn flow(self) -> Flow {
        let through = Operand::Register(numbered(self.s()));
        match (self.op0(), self.t(), self.r()) {
            (0, ..) if (self.op1(), self.op2()) != (0, 0) => Flow::Next,
            (0, 0, 0) | (13, 6, 15) => Flow::Trap,
            // `ret` and `retw`, then the returns from handlers.
            (0, 8 | 9, 0) | (13, 0 | 1, 15) | (0, _, 3) => Flow::Return,
            (0, 10, 0) => Flow::Jump(through),
            (0, 12.., 0) => Flow::Call(through),
            (0, _, 0) => Flow::Invalid,
            // `nop`, then `break`, after which a debugger may go on.
            (0, 15, 2) | (13, 3, 15) | (0, _, 4) | (13, 2, 15) => Flow::Padding,
            (5, ..) => Flow::Call(Operand::Constant(self.relative(4 * self.signed_from(6)) & !3)),
            // `entry` and `loop`.
            (6, 3, _) | (6, 7, 8) => Flow::Next,
            (6, 0 | 4 | 8 | 12, _) => Flow::Jump(Operand::Constant(self.relative(self.signed_from(6)))),
            (6, 1 | 5 | 9 | 13, _) => Flow::Branch(self.relative(self.signed_from(12))),
            (6 | 7, ..) => Flow::Branch(self.end_of_loop().unwrap_or(self.relative(self.signed_from(16)))),
            (12, high @ 8.., low) => Flow::Branch(self.relative(((high & 3) << 4 | low).into())),
            _ => Flow::Next,
        }
    }
}
