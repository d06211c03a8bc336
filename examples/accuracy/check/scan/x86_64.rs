//! What the compiler's figure leaves out on x86-64.

use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind, Register};

use super::{Uncounted, most_padding};

const SLOT_BYTES: u64 = 8;
const PAGE_BYTES: u64 = 4096;
/// The callee-saved registers, and rax, which is pushed to allocate one slot.
const PUSHED_BY_PROLOGUES: [Register; 7] =
    [Register::RBP, Register::RBX, Register::R12, Register::R13, Register::R14, Register::R15, Register::RAX];

pub fn uncounted(code: &[u8]) -> Uncounted {
    let instructions: Vec<_> = Decoder::new(64, code, DecoderOptions::NONE).into_iter().collect();
    Uncounted {
        pushed: most_pushed(after_prologue(&instructions)).max(pushed_constant(&instructions)),
        outlined: 0,
        padding: most_padding(alignments(&instructions)),
    }
}

fn after_prologue(instructions: &[Instruction]) -> impl Iterator<Item = &Instruction> {
    let saves = |instruction: &Instruction| {
        instruction.mnemonic() == Mnemonic::Push && PUSHED_BY_PROLOGUES.contains(&instruction.op0_register())
    };
    let from_start = instructions
        .iter()
        .skip_while(move |instruction| !saves(instruction) && allocated(instruction).is_none());
    from_start.skip_while(move |instruction| {
        saves(instruction) || copies_stack_pointer(instruction) || allocated(instruction).is_some()
    })
}

/// At `opt-level = "z"`, a `push` and a `pop` load a constant, even where there is no prologue.
fn pushed_constant(instructions: &[Instruction]) -> u64 {
    let loads = |pair: &[Instruction]| {
        pair[0].op0_kind() == OpKind::Immediate8to64
            && [pair[0].mnemonic(), pair[1].mnemonic()] == [Mnemonic::Push, Mnemonic::Pop]
    };
    if instructions.windows(2).any(loads) { SLOT_BYTES } else { 0 }
}

/// The most that is put on the stack for one call.
fn most_pushed<'a>(body: impl Iterator<Item = &'a Instruction>) -> u64 {
    let (mut pending, mut most) = (0, 0);
    for instruction in body {
        match instruction.mnemonic() {
            Mnemonic::Push => {
                pending += SLOT_BYTES;
                // The slot that aligns an odd number of arguments can look like part of the prologue.
                most = u64::max(most, pending.next_multiple_of(2 * SLOT_BYTES));
            }
            Mnemonic::Call | Mnemonic::Pop => pending = 0,
            _ => pending += allocated(instruction).filter(|&bytes| bytes < PAGE_BYTES).unwrap_or(0),
        }
    }
    most
}

fn alignments(instructions: &[Instruction]) -> impl Iterator<Item = u64> {
    instructions.windows(2).filter_map(|pair| {
        let masked = pair[1].op0_register();
        let is_stack_address =
            masked == Register::RSP || (copies_stack_pointer(&pair[0]) && pair[0].op0_register() == masked);
        immediate(&pair[1])
            .filter(|_| pair[1].mnemonic() == Mnemonic::And && is_stack_address)
            .map(u64::wrapping_neg)
    })
}

fn copies_stack_pointer(instruction: &Instruction) -> bool {
    instruction.mnemonic() == Mnemonic::Mov && instruction.op1_register() == Register::RSP
}

fn allocated(instruction: &Instruction) -> Option<u64> {
    immediate(instruction)
        .filter(|_| instruction.mnemonic() == Mnemonic::Sub && instruction.op0_register() == Register::RSP)
}

fn immediate(instruction: &Instruction) -> Option<u64> {
    matches!(instruction.op1_kind(), OpKind::Immediate8to64 | OpKind::Immediate32to64)
        .then(|| instruction.immediate(1))
}
