//! Thumb as Cortex-M runs it, and Thumb mixed with A32 as Cortex-R and Cortex-A do. capstone decodes both.

mod a32;
mod conditional;
mod decoded;
mod effects;
mod moves;
#[cfg(test)]
mod tests;

use capstone::arch::arm::ArmInsn::*;
use capstone::{Arch, ExtraMode, Mode};

use self::decoded::{Decoded, LR, PC};
use super::Architecture;
use super::disassembler::Disassembler;
use crate::measure::effect::{Effect, Flow, Operand, Operation, Register, Width};
use crate::measure::listing::Listing;

pub(super) const CORTEX_M: Architecture = Architecture {
    decode: |start, bytes, listing| OF_CORTEX_M.with(|thumb| decode(thumb, start, bytes, listing)),
    decode_a32: None,
    word_bytes: 4,
    code_address_mask: 0xFFFF_FFFE,
    return_address_bytes: 0,
    stack_alignment: 8,
    // r0 to r3, r12 and lr.
    caller_saved: 0b101_0000_0000_1111,
    arguments: [Register(0), Register(1), Register(2), Register(3)],
    passing: None,
    convention: None,
};

pub(super) const INTERWORKING: Architecture = Architecture {
    decode: |start, bytes, listing| OF_OTHERS.with(|thumb| decode(thumb, start, bytes, listing)),
    decode_a32: Some(a32::decode),
    ..CORTEX_M
};

/// `movs r0, r0` and `mov r8, r8`, which align a literal pool where there is no `nop`.
const FILLERS: [&[u8]; 2] = [&[0x00, 0x00], &[0xC0, 0x46]];
/// `str r0, [sp, #4]; pop {r0, pc}`: how a linker's v6-M thunk jumps, having no free register.
const THUNK_END: [u8; 4] = [0x01, 0x90, 0x01, 0xBD];

thread_local! {
    static OF_CORTEX_M: Disassembler =
        Disassembler::new(Arch::ARM, Mode::Thumb, &[ExtraMode::MClass, ExtraMode::V8], length_of)
            .or_else(unknown_to_capstone);
    static OF_OTHERS: Disassembler =
        Disassembler::new(Arch::ARM, Mode::Thumb, &[ExtraMode::V8], length_of).or_else(unknown_to_capstone);
}

fn decode(disassembler: &Disassembler, start: u64, bytes: &[u8], listing: &mut Listing) {
    // What an `it` does depends on the instructions after it, so all are first read as unconditional.
    let mut unconditional = if listing.has_moves { Listing::with_moves() } else { Listing::default() };
    let mut predications = Vec::new();
    let mut popped = None;
    disassembler.decode(start, bytes, &mut unconditional, |instruction, detail, listing| {
        let Some(decoded) = Decoded::new(instruction, detail, false) else { return Flow::Invalid };
        predications.resize_with(listing.instructions.len(), Default::default);
        predications.push(conditional::Predication::of(&decoded));
        let end = instruction.address().wrapping_sub(start) as usize + instruction.len();
        if bytes[..end].ends_with(&THUNK_END) {
            listing.add(Effect::copy(Register::SCRATCH, Register(0)));
            effects::add(&decoded, listing);
            return Flow::Jump(Register::SCRATCH.into());
        }
        if leaves_program(bytes, end - instruction.len()) {
            return Flow::Trap;
        }
        effects::add(&decoded, listing);
        let flow = flow(&decoded, popped, listing);
        popped = just_popped(&decoded, popped);
        flow
    });
    predications.resize_with(unconditional.instructions.len(), Default::default);
    conditional::apply(&unconditional, &predications, listing);
}

/// Whether the instruction at `offset` is either half of `msr msp, rN; bx rM`. With this pair, a bootloader starts
/// another program on that program's own stack.
fn leaves_program(bytes: &[u8], offset: usize) -> bool {
    [Some(offset), offset.checked_sub(4)].into_iter().flatten().any(|start| {
        let pair = bytes.get(start..start + 6);
        matches!(pair, Some(&[0x80..=0x8C, 0xF3, 0x08, 0x88, jump @ ..0x68, 0x47]) if jump & 7 == 0)
    })
}

fn length_of(bytes: &[u8]) -> u8 {
    if matches!(bytes, [_, 0xE8..=0xFF, ..]) { 4 } else { 2 }
}

fn unknown_to_capstone(encoding: &[u8], listing: &mut Listing) -> Flow {
    match *encoding {
        [_, 0xDE] => Flow::Trap,
        // In v8 mode capstone refuses `mcrr`, `mrrc`, `mcr`, `mrc` and `cdp` for a vendor's coprocessors,
        // 0 to 7.
        [first @ 0x40..=0x5F, 0xEC | 0xFC, _, last] | [first, 0xEE | 0xFE, _, last] if last & 8 == 0 => {
            let is_pair = encoding[1] & 2 == 0;
            let writes = first & 0x10 != 0 && (is_pair || encoding[2] & 0x10 != 0);
            let registers = [last >> 4, first & 0xF].map(|number| decoded::numbered(number).bit());
            listing.extend(
                writes.then_some(Effect::Clobber(registers[0] | if is_pair { registers[1] } else { 0 })),
            );
            Flow::Next
        }
        _ => Flow::Invalid,
    }
}

/// The register that may hold a return address that was just popped. v6-M cannot pop `lr`, so with more stack to
/// release, it returns by `pop {r1}; add sp, #8; bx r1`.
fn just_popped(decoded: &Decoded<'_>, before: Option<Register>) -> Option<Register> {
    match decoded.id {
        ARM_INS_POP if decoded.count() == 1 => decoded.register(0),
        ARM_INS_ADD if decoded.register(0) == Some(Register::STACK) => before,
        _ => None,
    }
}

/// Where control goes after the instruction. Its effects have already put any computed destination into `PC`.
fn flow(decoded: &Decoded<'_>, popped: Option<Register>, listing: &mut Listing) -> Flow {
    let is_return_address =
        |index| decoded.register(index).is_some_and(|register| register == LR || popped == Some(register));
    let last = decoded.count().checked_sub(1).and_then(|index| decoded.value(index));
    let destination = last.map(|last| match last {
        Operand::Constant(address) => Operand::Constant(address & CORTEX_M.code_address_mask),
        register => register,
    });
    match (decoded.id, destination) {
        (ARM_INS_B, Some(target)) if decoded.condition().is_none() => Flow::Jump(target),
        (ARM_INS_B | ARM_INS_CBZ | ARM_INS_CBNZ, Some(Operand::Constant(target))) => Flow::Branch(target),
        (ARM_INS_BL | ARM_INS_BLX | ARM_INS_BLXNS, Some(target)) => Flow::Call(target),
        (ARM_INS_BX | ARM_INS_BXNS, _) if is_return_address(0) => Flow::Return,
        (ARM_INS_BX | ARM_INS_BXNS, Some(target)) => Flow::Jump(target),
        (ARM_INS_TBB, _) => table_branch(decoded, 1, listing),
        (ARM_INS_TBH, _) => table_branch(decoded, 2, listing),
        (ARM_INS_UDF | ARM_INS_TRAP, _) => Flow::Trap,
        _ if decoded.returns_from_exception() => Flow::Return,
        _ if decoded.mnemonic().starts_with("nop") || FILLERS.contains(&decoded.bytes()) => Flow::Padding,
        _ if decoded.written() & PC.bit() == 0 => Flow::Next,
        (ARM_INS_POP | ARM_INS_LDM | ARM_INS_LDMDB | ARM_INS_LDMIB | ARM_INS_LDMDA, _) => Flow::Return,
        (ARM_INS_MOV, _) if is_return_address(1) => Flow::Return,
        (ARM_INS_LDR, _) if decoded.memory().is_some_and(|memory| memory.base == Register::STACK) => {
            Flow::Return
        }
        _ => Flow::Jump(PC.into()),
    }
}

/// `tbb` or `tbh`. Each entry of its table counts halfwords from the end of the instruction.
fn table_branch(decoded: &Decoded<'_>, bytes: u8, listing: &mut Listing) -> Flow {
    let Some(memory) = decoded.memory() else { return Flow::Invalid };
    let width = Width { bytes, signed: false };
    let entry = if listing.has_moves {
        let address = moves::address(decoded, listing);
        listing.extend(address);
        Effect::Set(PC, Operation::Load(width), Register::SCRATCH.into(), Operand::ZERO)
    } else {
        Effect::Set(PC, Operation::LoadEntry(width), decoded.read(memory.base), Operand::ZERO)
    };
    listing.extend([
        entry,
        Effect::Set(PC, Operation::ShiftLeft, PC.into(), Operand::Constant(1)),
        Effect::Set(PC, Operation::Add, PC.into(), decoded.read(PC)),
    ]);
    Flow::Jump(PC.into())
}
