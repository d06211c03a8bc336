//! What an instruction does, in words that fit every architecture.

use crate::model::firmware::Mark;

/// A general register, by a number below 64 that its architecture chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Register(pub u8);

impl Register {
    /// The stack pointer has this number on every architecture.
    pub const STACK: Self = Self(63);
    /// Holds a value between two effects of one instruction.
    pub const SCRATCH: Self = Self(62);

    // The registers below are made up, and appear only in a listing with moves (see `Listing::has_moves`).
    /// The bit set of the halves of vector registers.
    pub const VECTORS: u64 = ((1 << 24) - 1) << 32;
    /// Is zero if the last comparison found its operands equal.
    pub const DIFFERENCE: Self = Self(56);
    /// A conditional branch puts the value that it tests into one of these two registers.
    pub const TAKEN_IF_ZERO: Self = Self(57);
    pub const TAKEN_UNLESS_ZERO: Self = Self(58);

    /// The low and the high word of one of the first vector registers.
    pub fn halves_of_vector(number: usize) -> Option<[Self; 2]> {
        (number < 12).then(|| [32, 33].map(|first| Self(first + 2 * number as u8)))
    }

    pub const fn bit(self) -> u64 {
        1 << self.0
    }

    /// The members of a bit set.
    pub fn all_in(mut set: u64) -> impl Iterator<Item = Self> {
        std::iter::from_fn(move || {
            let lowest = (set != 0).then(|| Self(set.trailing_zeros() as u8))?;
            set &= !lowest.bit();
            Some(lowest)
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operand {
    Register(Register),
    Constant(u64),
}

impl Operand {
    pub const ZERO: Self = Self::Constant(0);

    pub const fn signed(value: i64) -> Self {
        Self::Constant(value.cast_unsigned())
    }
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Operation {
    Add,
    Subtract,
    Multiply,
    And,
    Or,
    ShiftLeft,
    ShiftRight,
    /// The left operand if its value is known, and else the right one.
    FirstKnown,
    /// Reads memory at the sum of the operands.
    Load(Width),
    /// Reads some entry of the table that starts at the sum of the operands.
    LoadEntry(Width),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Width {
    pub bytes: u8,
    pub signed: bool,
}

impl Width {
    pub fn extend(self, value: u64) -> u64 {
        let unused = 64 - 8 * u32::from(self.bytes);
        if self.signed { ((value << unused).cast_signed() >> unused).cast_unsigned() } else { value }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effect {
    /// Gives the register the result of the operation on the two operands.
    Set(Register, Operation, Operand, Operand),
    /// The registers of this bit set now hold something that the walk does not follow.
    Clobber(u64),
    /// Moves the stack pointer down to store what may be an argument of the next call.
    Push(u8),
    /// Uses memory at an offset from a register, which may be in the red zone.
    Touch(Register, i64),
    /// A conditional move: the first register keeps its value, or takes the second's.
    Either(Register, Register),
    /// Writes the first register to memory, at an offset from the second.
    Store(Register, Register, i64),
    /// Like `Store`, but writes only the given number of the register's low bytes. Arm and RISC-V use it in place
    /// of `Store` in a listing with moves, and Xtensa for every store of less than a word.
    StoreBytes(Register, u8, Register, i64),
    /// Copies a value to where the walk cannot follow it, such as a vector register. A constant may be the
    /// value itself, or the address that the value is read from.
    Keep(Operand),
    /// Like `Keep`, for an immediate operand. That can be an address only in a program that is not
    /// position-independent.
    KeepNumber(u64),
    /// Compares the stack pointer with a register, as a probe loop does.
    CompareStack(Register),
    /// Changes no register, and tells something of the whole function.
    Mark(Mark),
}

impl Effect {
    pub fn copy(to: Register, from: impl Into<Operand>) -> Self {
        Self::Set(to, Operation::Add, from.into(), Operand::ZERO)
    }

    /// Loads an immediate, as `mov eax, 0x1000` does and `lea rax, [rip + 0x1000]` does not. The result is that of
    /// `copy`, but it is written as an `Or`, so that `is_number` can tell the two apart.
    pub fn number(to: Register, value: u64) -> Self {
        Self::Set(to, Operation::Or, Operand::Constant(value), Operand::ZERO)
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Set(_, Operation::Or, Operand::Constant(_), Operand::ZERO))
    }

    pub fn offset(to: Register, from: Register, by: i64) -> Self {
        Self::Set(to, Operation::Add, from.into(), Operand::signed(by))
    }

    /// Copies the low 32 bits of a register, and clears the others.
    pub fn low_half(to: Register, from: Register) -> Self {
        Self::Set(to, Operation::And, from.into(), Operand::Constant(u32::MAX.into()))
    }

    pub fn forget_vector(number: usize) -> Self {
        Self::Clobber(Register::halves_of_vector(number).map_or(0, |[low, high]| low.bit() | high.bit()))
    }

    /// Makes `bytes` bytes of memory unknown, by storing an unknown value to each aligned 64-bit word they touch.
    pub fn overwrite(base: Register, offset: i64, bytes: usize) -> impl Iterator<Item = Self> {
        let words = (offset & !7..offset.saturating_add(bytes as i64)).step_by(8);
        let stores = words.map(move |word| Self::Store(Register::SCRATCH, base, word));
        std::iter::once(Self::Clobber(Register::SCRATCH.bit())).chain(stores)
    }

    /// The bit set of registers that this effect may change.
    pub fn written(self) -> u64 {
        match self {
            Self::Set(to, ..) | Self::Either(to, _) => to.bit(),
            Self::Clobber(registers) => registers,
            _ => 0,
        }
    }

    pub fn writes(self, register: Register) -> bool {
        self.written() & register.bit() != 0
    }
}

/// Where control goes after an instruction's effects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flow {
    Next,
    /// Goes on like `Next`, but may be filler between blocks that never runs, such as a `nop`.
    Padding,
    Call(Operand),
    Jump(Operand),
    /// Jumps or goes on.
    Branch(u64),
    Return,
    Trap,
    /// The bytes are no instruction.
    Invalid,
}

#[derive(Clone, Debug)]
pub(super) struct Instruction {
    pub address: u64,
    pub length: u8,
    pub flow: Flow,
    /// The index in the listing's effects at which this instruction's end. They start where the previous
    /// instruction's end.
    pub effects_end: u32,
}

impl Instruction {
    pub fn end(&self) -> u64 {
        self.address.wrapping_add(self.length.into())
    }
}
