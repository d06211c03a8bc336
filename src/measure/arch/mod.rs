//! The instruction sets. Each turns machine code into effects, and knows nothing of the walk.

mod aarch64;
mod arm;
mod disassembler;
mod riscv;
pub(super) mod wasm;
mod x86_64;
mod xtensa;

pub(super) use self::x86_64::thunk_register;
use super::effect::Register;
use super::listing::Listing;
use crate::image::Platform;

pub(super) struct Architecture {
    /// Appends the instructions of the bytes that start at an address.
    pub decode: fn(u64, &[u8], &mut Listing),
    /// The same for the code that a program marks as A32, if it can mix that with Thumb.
    pub decode_a32: Option<fn(u64, &[u8], &mut Listing)>,
    /// Arithmetic on constants wraps at this size.
    pub word_bytes: u8,
    /// The bits of a code pointer that are its address. Thumb keeps its mode in the lowest.
    pub code_address_mask: u64,
    /// What a call instruction itself puts on the stack.
    pub return_address_bytes: u8,
    /// The ABI's alignment of the stack pointer at a call.
    pub stack_alignment: u8,
    /// The bit set of registers that a callee may change.
    pub caller_saved: u64,
    /// The first arguments of a call, as its caller has them.
    pub arguments: [Register; 4],
    /// Set only if the decoder reports every `Store` and `Keep`. The walk then sees each way in which a
    /// function's address can leave a routine, so one that is loaded only to be called does not count as
    /// taken.
    pub passing: Option<PassingRegisters>,
    /// Set only if the decoder's listings with moves suit `Contents`, which needs words of 64 bits.
    pub convention: Option<Convention>,
}

/// Where a call has its arguments and its result.
pub(super) struct Convention {
    /// The registers of the arguments, in order. There are at least three.
    pub arguments: &'static [Register],
    pub result: Register,
    /// Points to the place for a result that no register can hold.
    pub large_result: Register,
}

impl Convention {
    /// The registers that can carry something into a call.
    pub fn all(&self) -> impl Iterator<Item = Register> {
        self.arguments.iter().copied().chain([self.large_result])
    }
}

/// The bit sets of registers that carry values between a caller and its callee.
#[derive(Clone, Copy)]
pub(super) struct PassingRegisters {
    pub arguments: u64,
    pub results: u64,
}

/// The instructions that count as `Flow::Padding`, but that no run gets past without a debugger: `int3`, AArch64's
/// `brk`, RISC-V's two forms of `ebreak`, and Xtensa's zeros.
pub(super) const TRAPPING_PADDING: [&[u8]; 5] =
    [&[0xCC], &[0x00, 0x00, 0x3E, 0xD4], &[0x73, 0x00, 0x10, 0x00], &[0x02, 0x90], &[0x00]];

/// The low `bytes` of a value.
pub(super) fn wrapped(value: u64, bytes: u8) -> u64 {
    value & u64::MAX >> (64 - 8 * bytes)
}

pub(super) fn for_platform(platform: &Platform) -> Option<&'static Architecture> {
    match platform.architecture {
        object::Architecture::Aarch64 => Some(&aarch64::AARCH64),
        object::Architecture::Riscv32 => Some(&riscv::RV32),
        object::Architecture::Riscv64 => Some(&riscv::RV64),
        object::Architecture::X86_64 if platform.is_windows => Some(&x86_64::WINDOWS),
        object::Architecture::X86_64 => Some(&x86_64::SYSTEM_V),
        object::Architecture::Arm if platform.is_thumb => Some(&arm::CORTEX_M),
        object::Architecture::Arm if platform.has_a32 => Some(&arm::INTERWORKING),
        object::Architecture::Xtensa if platform.is_big_endian => None,
        object::Architecture::Xtensa if platform.is_windowed => Some(&xtensa::WINDOWED),
        object::Architecture::Xtensa => Some(&xtensa::CALL0),
        _ => None,
    }
}
