//! x86-64, decoded by iced-x86.

mod moves;

use iced_x86::{
    Code, ConditionCode, Decoder, DecoderOptions, FlowControl, Instruction, InstructionInfoFactory,
    InstructionInfoOptions, Mnemonic, OpAccess, OpKind, Register as Named,
};

use super::{Architecture, Convention, PassingRegisters};
use crate::measure::effect::{Effect, Flow, Operand, Operation, Register, Width};
use crate::measure::listing::Listing;

pub(super) const SYSTEM_V: Architecture = Architecture {
    decode: |address, bytes, listing| decode(address, bytes, listing, |_, _| false),
    decode_a32: None,
    word_bytes: 8,
    code_address_mask: u64::MAX,
    return_address_bytes: 8,
    stack_alignment: 16,
    // rax, rcx, rdx, rsi, rdi and r8 to r11.
    caller_saved: 0b1111_1100_0111,
    arguments: [Register(7), Register(6), Register(2), Register(1)],
    // rcx, rdx, rsi, rdi, r8 and r9; then rax, rcx and rdx.
    passing: Some(PassingRegisters { arguments: 0b11_1100_0110, results: 0b111 }),
    // rdi, rsi, rdx, rcx, r8 and r9.
    convention: Some(Convention {
        arguments: &[Register(7), Register(6), Register(2), Register(1), Register(8), Register(9)],
        result: Register(0),
        large_result: Register(7),
    }),
};

pub(super) const WINDOWS: Architecture = Architecture {
    decode: |address, bytes, listing| decode(address, bytes, listing, is_windows_trap),
    // rax, rcx, rdx and r8 to r11.
    caller_saved: 0b1111_0000_0111,
    // rcx, rdx, r8 and r9.
    arguments: [Register(1), Register(2), Register(8), Register(9)],
    convention: Some(Convention {
        arguments: &[Register(1), Register(2), Register(8), Register(9)],
        result: Register(0),
        large_result: Register(1),
    }),
    ..SYSTEM_V
};

/// The interrupt by which a Windows process ends itself at once.
const FAST_FAIL: u8 = 0x29;
const LOCK_PREFIX: u8 = 0xF0;
const RBP: Register = Register(5);
/// Stands for the stack slot in which GCC saves the address of a function's stack arguments.
const SAVED_ARGUMENTS: Register = Register(61);
const QUADWORD: Width = Width { bytes: 8, signed: false };
const SIGNED_DOUBLEWORD: Width = Width { bytes: 4, signed: true };

fn decode(address: u64, bytes: &[u8], listing: &mut Listing, is_trap: impl Fn(&Instruction, Flow) -> bool) {
    let mut decoder = Decoder::with_ip(64, bytes, address, DecoderOptions::NONE);
    let mut info = InstructionInfoFactory::new();
    let mut instruction = Instruction::default();
    let mut previous = Flow::Next;
    let mut new_return_address = None;
    while decoder.can_decode() {
        // glibc jumps over a `lock` prefix, which is then left alone at the end of a piece.
        if bytes[decoder.position()..] == [LOCK_PREFIX] {
            return listing.finish(decoder.ip(), 1, Flow::Next);
        }
        decoder.decode_out(&mut instruction);
        let mut flow = if is_trap(&instruction, previous) { Flow::Trap } else { flow(&instruction, listing) };
        // A retpoline jumps through a register by `mov [rsp], rax; ret`.
        if let (Flow::Return, Some(target)) = (flow, new_return_address) {
            listing.add(Effect::offset(Register::STACK, Register::STACK, 8));
            flow = Flow::Jump(Operand::Register(target));
        }
        (previous, new_return_address) = (flow, stored_on_top_of_stack(&instruction));
        if matches!(flow, Flow::Next | Flow::Branch(_)) && !instruction.is_jcc_short_or_near() {
            listing.extend(red_zone_use(&instruction));
            let is_move = listing.has_moves && moves::add(&instruction, &mut info, listing);
            if !is_move && tracked_effects(&instruction, listing).is_none() {
                add_kept(&instruction, listing);
                listing.extend(clobbers(&instruction, &mut info));
            }
        }
        if listing.has_moves {
            listing.extend(moves::condition(&instruction));
        }
        listing.finish(instruction.ip(), instruction.len() as u8, flow);
    }
}

/// The register of a `mov [rsp], REGISTER`.
fn stored_on_top_of_stack(instruction: &Instruction) -> Option<Register> {
    let is_store = instruction.code() == Code::Mov_rm64_r64 && is_at(instruction, Named::RSP, 0);
    is_store.then(|| whole(instruction.op1_register()))?
}

/// The register that a Spectre thunk of this name jumps through, as rax for `__x86_indirect_thunk_rax`.
pub(in crate::measure) fn thunk_register(symbol: &str) -> Option<Register> {
    const FAMILIES: [&str; 4] =
        ["x86_indirect_thunk_", "llvm_retpoline_", "llvm_external_retpoline_", "llvm_lvi_thunk_"];
    let name = symbol.strip_prefix("__")?.trim_start_matches('_');
    let wanted = FAMILIES.iter().find_map(|family| name.strip_prefix(family))?.rsplit('_').next()?;
    whole(Named::values().find(|register| format!("{register:?}").eq_ignore_ascii_case(wanted))?)
}

fn is_windows_trap(instruction: &Instruction, previous: Flow) -> bool {
    match instruction.mnemonic() {
        Mnemonic::Int => instruction.immediate8() == FAST_FAIL,
        // Compilers put `int3` after a call that never returns, so that the unwinder finds its return
        // address inside the function.
        Mnemonic::Int3 => matches!(previous, Flow::Call(_)),
        _ => false,
    }
}

fn flow(instruction: &Instruction, listing: &mut Listing) -> Flow {
    let is_near = instruction.op0_kind() == OpKind::NearBranch64;
    match instruction.flow_control() {
        FlowControl::Next if instruction.mnemonic() == Mnemonic::Nop => Flow::Padding,
        FlowControl::ConditionalBranch | FlowControl::XbeginXabortXend if is_near => {
            Flow::Branch(instruction.near_branch64())
        }
        FlowControl::UnconditionalBranch | FlowControl::IndirectBranch => {
            Flow::Jump(destination(instruction, listing))
        }
        FlowControl::Call | FlowControl::IndirectCall if instruction.mnemonic() == Mnemonic::Call => {
            Flow::Call(destination(instruction, listing))
        }
        FlowControl::Return => Flow::Return,
        // A debugger resumes after a breakpoint, so this is not a trap.
        FlowControl::Interrupt if instruction.mnemonic() == Mnemonic::Int3 => Flow::Padding,
        FlowControl::Exception if instruction.is_invalid() => Flow::Invalid,
        FlowControl::Exception => Flow::Trap,
        _ => Flow::Next,
    }
}

/// The target of a call or a jump. An indirect one is put into the scratch register.
fn destination(instruction: &Instruction, listing: &mut Listing) -> Operand {
    if instruction.op0_kind() == OpKind::NearBranch64 {
        return Operand::Constant(instruction.near_branch64());
    }
    let value = match instruction.op0_kind() {
        OpKind::Memory => load(Register::SCRATCH, instruction, QUADWORD),
        _ => whole(instruction.op0_register()).map(|register| Effect::copy(Register::SCRATCH, register)),
    };
    listing.add(value.unwrap_or(Effect::Clobber(Register::SCRATCH.bit())));
    Register::SCRATCH.into()
}

/// Adds the effects of an instruction that the walk follows exactly. `None` for any other.
fn tracked_effects(instruction: &Instruction, listing: &mut Listing) -> Option<()> {
    use Operation::FirstKnown;
    let first = (instruction.op0_kind() == OpKind::Register).then(|| instruction.op0_register());
    let target = || whole(first?);
    let arithmetic =
        |operation| Some(Effect::Set(target()?, operation, target()?.into(), source(instruction)?));
    let effect = match instruction.mnemonic() {
        Mnemonic::Push | Mnemonic::Pushf | Mnemonic::Pushfq => {
            add_kept(instruction, listing);
            // To realign a frame that has stack arguments, GCC keeps their address in r10 or r13:
            // `lea r10, [rsp + 8]; and rsp, -32; push [r10 - 8]`. It then saves that register in the frame.
            if is_at(instruction, Named::R10, -8) || is_at(instruction, Named::R13, -8) {
                let arguments = whole(instruction.memory_base())?.into();
                listing.add(Effect::Set(SAVED_ARGUMENTS, FirstKnown, SAVED_ARGUMENTS.into(), arguments));
            }
            Effect::Push(instruction.stack_pointer_increment().unsigned_abs() as u8)
        }
        Mnemonic::Pop | Mnemonic::Popf | Mnemonic::Popfq => {
            listing.add(Effect::offset(
                Register::STACK,
                Register::STACK,
                instruction.stack_pointer_increment().into(),
            ));
            Effect::Clobber(first.and_then(containing).map_or(0, Register::bit))
        }
        Mnemonic::Enter => {
            listing.add(Effect::offset(RBP, Register::STACK, -8));
            Effect::offset(Register::STACK, Register::STACK, instruction.stack_pointer_increment().into())
        }
        Mnemonic::Leave => {
            listing.add(Effect::offset(Register::STACK, RBP, 8));
            Effect::Clobber(RBP.bit())
        }
        // The epilogue of a frame that GCC realigned reloads r10 or r13, and takes the stack pointer from it.
        Mnemonic::Lea
            if first == Some(Named::RSP)
                && (is_at(instruction, Named::R10, -8) || is_at(instruction, Named::R13, -16)) =>
        {
            let (arguments, offset) = address(instruction)?;
            listing.add(Effect::Set(Register::SCRATCH, FirstKnown, arguments, SAVED_ARGUMENTS.into()));
            Effect::Set(Register::STACK, Operation::Add, Register::SCRATCH.into(), offset)
        }
        Mnemonic::Mov | Mnemonic::Xor | Mnemonic::And if matches!(first, Some(Named::SPL | Named::SP)) => {
            Effect::Set(Register::STACK, Operation::And, Register::STACK.into(), alignment_mask(instruction)?)
        }
        Mnemonic::Mov if first.is_none() => {
            match (source(instruction), address(instruction)) {
                (
                    Some(Operand::Register(value)),
                    Some((Operand::Register(base), Operand::Constant(offset))),
                ) if instruction.memory_index() == Named::None => {
                    listing.add(Effect::Store(value, base, offset.cast_signed()));
                }
                _ => add_kept(instruction, listing),
            }
            return Some(());
        }
        Mnemonic::Mov if instruction.op1_kind() == OpKind::Immediate32 => {
            Effect::number(containing(first?)?, instruction.immediate32().into())
        }
        Mnemonic::Mov if instruction.op1_kind() == OpKind::Memory => load(target()?, instruction, QUADWORD)?,
        Mnemonic::Mov => Effect::copy(target()?, source(instruction)?),
        Mnemonic::Movsxd if instruction.op1_kind() == OpKind::Memory => {
            load(target()?, instruction, SIGNED_DOUBLEWORD)?
        }
        Mnemonic::Lea if instruction.memory_index() == Named::None => {
            let (base, offset) = address(instruction)?;
            Effect::Set(target()?, Operation::Add, base, offset)
        }
        Mnemonic::Add => arithmetic(Operation::Add)?,
        Mnemonic::Sub => arithmetic(Operation::Subtract)?,
        Mnemonic::And => arithmetic(Operation::And)?,
        Mnemonic::Cmp => match (target(), source(instruction)) {
            (Some(Register::STACK), Some(Operand::Register(other)))
            | (Some(other), Some(Operand::Register(Register::STACK))) => Effect::CompareStack(other),
            _ => return Some(()),
        },
        // The decoder's tables do not know that the kernel returns its result in rax.
        Mnemonic::Syscall | Mnemonic::Int => Effect::Clobber(SYSTEM_V.caller_saved),
        Mnemonic::Movups | Mnemonic::Movaps | Mnemonic::Movdqu | Mnemonic::Movdqa
            if instruction.is_ip_rel_memory_operand() =>
        {
            Effect::Keep(Operand::Constant(instruction.memory_displacement64()))
        }
        Mnemonic::Test
        | Mnemonic::Movups
        | Mnemonic::Movaps
        | Mnemonic::Movdqu
        | Mnemonic::Movdqa
        | Mnemonic::Xorps
        | Mnemonic::Pxor => {
            return Some(());
        }
        // `cmov`: nothing else with a condition has two operands.
        _ if instruction.op_count() == 2 && instruction.condition_code() != ConditionCode::None => {
            let to = target()?;
            if instruction.op1_kind() == OpKind::Memory {
                listing.add(load(Register::SCRATCH, instruction, QUADWORD)?);
            }
            Effect::Either(to, whole(instruction.op1_register()).unwrap_or(Register::SCRATCH))
        }
        _ => return None,
    };
    listing.add(effect);
    Some(())
}

/// The bits of rsp that an instruction on its low part keeps. GCC aligns to 256 with `mov spl, 0`.
fn alignment_mask(instruction: &Instruction) -> Option<Operand> {
    let low_part = instruction.op0_register();
    let kept_low_bits = match (instruction.mnemonic(), instruction.try_immediate(1).ok()) {
        (Mnemonic::And, Some(mask)) => mask,
        (Mnemonic::Mov, Some(0)) => 0,
        (Mnemonic::Xor, None) if instruction.op1_register() == low_part => 0,
        _ => return None,
    };
    Some(Operand::Constant(u64::MAX << if low_part == Named::SPL { 8 } else { 16 } | kept_low_bits))
}

/// For an instruction that the walk does not follow, adds a `Keep` of each operand that may be a
/// function's address.
fn add_kept(instruction: &Instruction, listing: &mut Listing) {
    use Mnemonic::{Mov, Movq, Movsx, Movzx, Push, Vmovq, Xor};
    let mnemonic = instruction.mnemonic();
    if matches!(mnemonic, Movsx | Movzx | Xor) {
        return;
    }
    let writes_first = matches!(mnemonic, Mov | Movq | Vmovq | Mnemonic::Lea);
    for operand in u32::from(writes_first)..instruction.op_count() {
        let kept = match instruction.op_kind(operand) {
            OpKind::Register => whole(instruction.op_register(operand)).map(|it| Effect::Keep(it.into())),
            OpKind::Memory if instruction.is_ip_rel_memory_operand() => {
                Some(Effect::Keep(Operand::Constant(instruction.memory_displacement64())))
            }
            OpKind::Immediate32to64 if matches!(mnemonic, Mov | Push) => {
                Some(Effect::KeepNumber(instruction.immediate32to64().cast_unsigned()))
            }
            _ => None,
        };
        listing.extend(kept);
    }
}

fn clobbers(instruction: &Instruction, info: &mut InstructionInfoFactory) -> Option<Effect> {
    use Mnemonic::{Add, And, Dec, Inc, Lea, Mov, Movsx, Movzx, Neg, Or, Sete, Setne, Shl, Shr, Sub, Xor};
    // The commonest instructions write their first operand only, and asking the tables is slow.
    if matches!(
        instruction.mnemonic(),
        Add | And | Dec | Inc | Lea | Mov | Movsx | Movzx | Neg | Or | Sete | Setne | Shl | Shr | Sub | Xor
    ) {
        return containing(instruction.op0_register()).map(|register| Effect::Clobber(register.bit()));
    }
    let used = info.info_options(instruction, InstructionInfoOptions::NO_MEMORY_USAGE).used_registers();
    let written = used.iter().filter(|used| !matches!(used.access(), OpAccess::Read | OpAccess::CondRead));
    let registers =
        written.filter_map(|used| containing(used.register())).fold(0, |set, register| set | register.bit());
    (registers != 0).then_some(Effect::Clobber(registers))
}

fn red_zone_use(instruction: &Instruction) -> Option<Effect> {
    let offset = instruction.memory_displacement64().cast_signed();
    // With an index, a negative displacement is as likely to be `array[i - 1]`.
    let is_below_base = offset < 0 && instruction.memory_index() == Named::None;
    (is_below_base && matches!(instruction.memory_base(), Named::RSP | Named::RBP))
        .then_some(Effect::Touch(whole(instruction.memory_base())?, offset))
}

fn load(to: Register, instruction: &Instruction, width: Width) -> Option<Effect> {
    let (base, offset) = address(instruction)?;
    let operation = match instruction.memory_index() {
        Named::None => Operation::Load(width),
        _ if instruction.memory_index_scale() == u32::from(width.bytes) => Operation::LoadEntry(width),
        _ => return None,
    };
    Some(Effect::Set(to, operation, base, offset))
}

/// Whether the memory operand is `[base + offset]`.
fn is_at(instruction: &Instruction, base: Named, offset: i64) -> bool {
    instruction.memory_base() == base
        && instruction.memory_index() == Named::None
        && instruction.memory_displacement64().cast_signed() == offset
}

/// The two terms of the memory operand, without its index.
fn address(instruction: &Instruction) -> Option<(Operand, Operand)> {
    let displacement = Operand::Constant(instruction.memory_displacement64());
    match instruction.memory_base() {
        _ if matches!(instruction.segment_prefix(), Named::FS | Named::GS) => None,
        Named::RIP | Named::None => Some((displacement, Operand::ZERO)),
        base => Some((whole(base)?.into(), displacement)),
    }
}

fn source(instruction: &Instruction) -> Option<Operand> {
    match instruction.op1_kind() {
        OpKind::Register => whole(instruction.op1_register()).map(Operand::Register),
        _ => instruction.try_immediate(1).ok().map(Operand::Constant),
    }
}

/// The register, if this is all 64 bits of a general one.
fn whole(register: Named) -> Option<Register> {
    match register {
        Named::RSP => Some(Register::STACK),
        _ => register.is_gpr64().then(|| Register(register.number() as u8)),
    }
}

fn containing(register: Named) -> Option<Register> {
    whole(register.full_register())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn traps(architecture: &Architecture, bytes: &[u8]) -> Vec<bool> {
        let mut listing = Listing::default();
        listing.append(architecture, 0, bytes);
        listing.instructions.iter().map(|instruction| instruction.flow == Flow::Trap).collect()
    }

    #[test]
    fn only_windows_stops_at_a_fast_fail_and_at_a_breakpoint_after_a_call() {
        // int3; int 0x29; call rax; int3
        let code = [0xCC, 0xCD, 0x29, 0xFF, 0xD0, 0xCC];
        assert_eq!(traps(&WINDOWS, &code), [false, true, false, true]);
        assert_eq!(traps(&SYSTEM_V, &code), [false; 4]);
    }
}
