//! The places in data and in instructions that a relocation fills in.

use super::memory::little_endian;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    /// A whole number of this many bits, at most 64.
    Data(u8),
    A64Branch26,
    A64Branch19,
    A64Branch14,
    /// The immediate of `adr` and `adrp`.
    A64Address,
    /// The immediate of `add`, or of a load or store, which scales it by the size of the access.
    A64Low12,
    A64Move,
    A32Branch,
    A32Move,
    ThumbBranch24,
    ThumbBranch20,
    ThumbBranch11,
    ThumbMove,
    RiscvBranch,
    RiscvJump,
    RiscvShortBranch,
    RiscvShortJump,
    /// The immediates of `auipc` and of the `jalr` after it.
    RiscvCall,
    RiscvHigh,
    RiscvLow,
    RiscvStoreLow,
    /// Stands for one of the Xtensa fields below, until `in_instruction` has seen the opcode.
    XtensaOperand,
    XtensaLiteral,
    XtensaCall,
    XtensaJump,
    XtensaBranch12,
    XtensaBranch8,
    XtensaShortBranch,
}

/// A run of bits: its place in the value, its place in the little-endian instruction, and its length.
type Run = (u8, u8, u8);

impl Field {
    /// Finds the field from the opcode, since Xtensa has one relocation for all instructions. `bytes` start at the
    /// instruction.
    pub fn in_instruction(self, bytes: &[u8]) -> Self {
        let (Self::XtensaOperand, &[first, second, ..]) = (self, bytes) else { return self };
        match (first & 0xF, first >> 4, second >> 4) {
            (1, ..) => Self::XtensaLiteral,
            (5, ..) => Self::XtensaCall,
            (6, 0 | 4 | 8 | 12, _) => Self::XtensaJump,
            (6, 1 | 5 | 9 | 13, _) => Self::XtensaBranch12,
            (6 | 7, ..) => Self::XtensaBranch8,
            (12, 8.., _) => Self::XtensaShortBranch,
            _ => self,
        }
    }

    /// Where the detour of the branch at `offset` lies, counted from the end of its section. A detour is a made-up
    /// address that stands for a target out of the branch's reach, so each branch must get its own.
    pub fn detour_offset(self, offset: u64) -> u64 {
        match self {
            // A call reaches only whole words, and can follow another after three bytes.
            Self::XtensaCall | Self::XtensaJump => offset.wrapping_mul(2) & !3,
            _ => offset,
        }
    }

    /// The signed number that the field holds. `bytes` start at the field.
    pub fn read(self, bytes: &[u8]) -> Option<u64> {
        let word = little_endian(bytes.get(..self.bytes())?);
        let gathered = match self {
            Self::Data(_) => word,
            _ => self
                .runs(word)
                .iter()
                .fold(0, |value, &(low, at, length)| value | (word >> at & mask(length)) << low),
        };
        Some(sign_extended(self.encoded(gathered), self.bits()))
    }

    /// `None` if the field lies outside `bytes`.
    pub fn write(self, bytes: &mut [u8], value: u64) -> Option<()> {
        let stored = bytes.get_mut(..self.bytes())?;
        let (old, value) = (little_endian(stored), self.encoded(value));
        let word = match self {
            Self::Data(_) => value,
            _ => self.runs(old).iter().fold(old, |word, &(low, at, length)| {
                word & !(mask(length) << at) | (value >> low & mask(length)) << at
            }),
        };
        stored.copy_from_slice(&word.to_le_bytes()[..self.bytes()]);
        Some(())
    }

    /// Whether this is a branch that cannot go so far.
    pub fn falls_short_of(self, distance: u64) -> bool {
        use Field::*;
        let is_branch = matches!(
            self,
            A32Branch
                | XtensaCall
                | XtensaJump
                | A64Branch26
                | A64Branch19
                | A64Branch14
                | ThumbBranch24
                | ThumbBranch20
                | ThumbBranch11
                | RiscvBranch
                | RiscvJump
                | RiscvShortBranch
                | RiscvShortJump
        );
        let distance =
            if matches!(self, XtensaCall | XtensaJump) { self.encoded(distance) } else { distance };
        match self {
            XtensaLiteral => !(-1 << self.bits()..0).contains(&distance.cast_signed()),
            // An A32 branch reaches only whole words, so never a Thumb function, whose address is odd.
            A32Branch if !distance.is_multiple_of(4) => true,
            _ => is_branch && sign_extended(distance, self.bits()) != distance,
        }
    }

    /// Whether another field may take its value from this one, as RISC-V's `%pcrel_lo` does from `%pcrel_hi`.
    pub fn starts_pair(self) -> bool {
        self == Self::RiscvHigh
    }

    fn bytes(self) -> usize {
        match self {
            Self::Data(bits) => usize::from(bits / 8).min(8),
            Self::ThumbBranch11 | Self::RiscvShortBranch | Self::RiscvShortJump => 2,
            Self::XtensaOperand | Self::XtensaShortBranch => 2,
            Self::XtensaLiteral | Self::XtensaCall | Self::XtensaJump => 3,
            Self::XtensaBranch12 | Self::XtensaBranch8 => 3,
            Self::RiscvCall => 8,
            _ => 4,
        }
    }

    fn bits(self) -> u8 {
        match self {
            Self::Data(bits) => bits,
            _ => self.runs(0).iter().map(|&(low, _, length)| low + length).max().unwrap_or(0),
        }
    }

    fn encoded(self, value: u64) -> u64 {
        match self {
            // The two bits below the sign are stored inverted in a forward branch.
            Self::ThumbBranch24 if value >> 24 & 1 == 0 => value ^ 0b11 << 22,
            // The low part is signed, so the high part is rounded.
            Self::RiscvCall | Self::RiscvHigh => value.wrapping_add((value & 0x800) << 1),
            // A call counts from the word after the one that it starts in, and a branch from four bytes on.
            Self::XtensaCall => value.wrapping_sub(1),
            Self::XtensaJump | Self::XtensaBranch12 | Self::XtensaBranch8 | Self::XtensaShortBranch => {
                value.wrapping_sub(4)
            }
            _ => value,
        }
    }

    #[rustfmt::skip]
    fn runs(self, instruction: u64) -> &'static [Run] {
        const SCALED: [[Run; 1]; 5] = [[(0, 10, 12)], [(1, 10, 11)], [(2, 10, 10)], [(3, 10, 9)], [(4, 10, 8)]];
        match self {
            Self::Data(_) | Self::XtensaOperand => &[],
            Self::A64Branch26 => &[(2, 0, 26)],
            Self::A64Branch19 => &[(2, 5, 19)],
            Self::A64Branch14 => &[(2, 5, 14)],
            Self::A64Address => &[(0, 29, 2), (2, 5, 19)],
            Self::A64Low12 => &SCALED[access_scale(instruction)],
            Self::A64Move => &[(0, 5, 16)],
            Self::A32Branch => &[(2, 0, 24)],
            Self::A32Move => &[(0, 0, 12), (12, 16, 4)],
            Self::ThumbBranch24 => &[(1, 16, 11), (12, 0, 10), (22, 27, 1), (23, 29, 1), (24, 10, 1)],
            Self::ThumbBranch20 => &[(1, 16, 11), (12, 0, 6), (18, 29, 1), (19, 27, 1), (20, 10, 1)],
            Self::ThumbBranch11 => &[(1, 0, 11)],
            Self::ThumbMove => &[(0, 16, 8), (8, 28, 3), (11, 10, 1), (12, 0, 4)],
            Self::RiscvBranch => &[(1, 8, 4), (5, 25, 6), (11, 7, 1), (12, 31, 1)],
            Self::RiscvJump => &[(1, 21, 10), (11, 20, 1), (12, 12, 8), (20, 31, 1)],
            Self::RiscvShortBranch => &[(1, 3, 2), (3, 10, 2), (5, 2, 1), (6, 5, 2), (8, 12, 1)],
            Self::RiscvShortJump => &[(1, 3, 3), (4, 11, 1), (5, 2, 1), (6, 7, 1), (7, 6, 1), (8, 9, 2), (10, 8, 1), (11, 12, 1)],
            Self::RiscvCall => &[(0, 52, 12), (12, 12, 20)],
            Self::RiscvHigh => &[(12, 12, 20)],
            Self::RiscvLow => &[(0, 20, 12)],
            Self::RiscvStoreLow => &[(0, 7, 5), (5, 25, 7)],
            Self::XtensaLiteral => &[(2, 8, 16)],
            Self::XtensaCall => &[(2, 6, 18)],
            Self::XtensaJump => &[(0, 6, 18)],
            Self::XtensaBranch12 => &[(0, 12, 12)],
            Self::XtensaBranch8 => &[(0, 16, 8)],
            Self::XtensaShortBranch => &[(0, 12, 4), (4, 4, 2)],
        }
    }
}

/// The logarithm of the bytes that an AArch64 load or store moves, and 0 for other instructions.
fn access_scale(instruction: u64) -> usize {
    const WHOLE_VECTOR: u64 = 0x0480_0000;
    if instruction & 0x3B00_0000 != 0x3900_0000 {
        0
    } else if instruction & WHOLE_VECTOR == WHOLE_VECTOR {
        4
    } else {
        (instruction >> 30 & 3) as usize
    }
}

fn mask(bits: u8) -> u64 {
    (1 << bits) - 1
}

fn sign_extended(value: u64, bits: u8) -> u64 {
    let unused = 64 - bits.clamp(1, 64);
    ((value << unused).cast_signed() >> unused).cast_unsigned()
}
