//! AArch64, decoded by capstone.
//!
//! Instructions are told apart by mnemonic. capstone's lists of written registers were rejected: they
//! are wrong for aliases, and have `cmp sp, x9` write the stack pointer.

mod moves;

use capstone::arch::DetailsArchInsn;
use capstone::arch::arm64::{
    Arm64Extender, Arm64OpMem, Arm64Operand, Arm64OperandType as Kind, Arm64Reg, Arm64Shift,
};
use capstone::{Arch, Mode, RegId};

use super::disassembler::Disassembler;
use super::{Architecture, Convention};
use crate::measure::effect::{Effect, Flow, Operand, Operation, Register, Width};
use crate::measure::listing::Listing;

pub(super) const AARCH64: Architecture = Architecture {
    decode,
    decode_a32: None,
    word_bytes: 8,
    code_address_mask: u64::MAX,
    return_address_bytes: 0,
    stack_alignment: 16,
    // x0 to x18, and the link register.
    caller_saved: 0x7_FFFF | LINK.bit(),
    arguments: [Register(0), Register(1), Register(2), Register(3)],
    passing: None,
    convention: Some(Convention {
        arguments: &[
            Register(0),
            Register(1),
            Register(2),
            Register(3),
            Register(4),
            Register(5),
            Register(6),
            Register(7),
        ],
        result: Register(0),
        large_result: Register(8),
    }),
};

const INSTRUCTION_BYTES: u8 = 4;
const LINK: Register = Register(30);
/// The `brk` that a debugger resumes after.
const DEBUG_BREAK: u64 = 0xF000;
/// The highest byte of hints, barriers and moves to and from system registers.
const SYSTEM_CLASS: u8 = 0xD5;
/// The `b.le 1f` of a probe loop whose first round the compiler has peeled off:
/// `cmp sp, x9; b.le 1f; 0: str xzr, [sp]; sub sp, …; cmp sp, x9; b.gt 0b; 1:`. The decoder ignores this branch,
/// since the path through the loop ends at the same label.
const SKIP_PROBE_LOOP: [u8; 4] = 0x5400_00AD_u32.to_le_bytes();

thread_local! {
    static DISASSEMBLER: Disassembler =
        Disassembler::new(Arch::ARM64, Mode::Arm, &[], |_| INSTRUCTION_BYTES).or_else(judge_by_class);
}

fn decode(start: u64, bytes: &[u8], listing: &mut Listing) {
    let mut operands = Vec::new();
    let mut is_before_probe_loop = false;
    DISASSEMBLER.with(|disassembler| {
        disassembler.decode(start, bytes, listing, |instruction, detail, listing| {
            let detail = detail.arch_detail();
            let (Some(mnemonic), Some(detail)) = (instruction.mnemonic(), detail.arm64()) else {
                return Flow::Invalid;
            };
            if std::mem::take(&mut is_before_probe_loop) || mnemonic.starts_with("prf") {
                return Flow::Next;
            }
            // Reading the operands of a system instruction or a prefetch is unsound: capstone's bindings cast
            // any number to an enum there.
            if instruction.bytes().last() == Some(&SYSTEM_CLASS) {
                return if mnemonic == "nop" {
                    Flow::Padding
                } else {
                    judge_by_class(instruction.bytes(), listing)
                };
            }
            operands.clear();
            operands.extend(detail.operands());
            if let Some(flow) = flow(mnemonic, &operands) {
                if listing.has_moves {
                    listing.extend(moves::condition(mnemonic, &operands));
                }
                return flow;
            }
            if let Some(limit) = compared_with_stack(mnemonic, &operands) {
                let end = instruction.address().wrapping_sub(start) as usize + instruction.len();
                is_before_probe_loop = bytes[end..].starts_with(&SKIP_PROBE_LOOP);
                listing.extend((!is_before_probe_loop).then_some(Effect::CompareStack(limit)));
            } else if !(listing.has_moves && moves::add(mnemonic, &operands, listing))
                && tracked_effects(mnemonic, &operands, listing).is_none()
            {
                listing.extend(clobbers(mnemonic, &operands));
            }
            listing.extend(base_effect(&operands, detail.writeback()));
            Flow::Next
        });
    });
}

/// `None` for an instruction that only goes on.
fn flow(mnemonic: &str, operands: &[Arm64Operand]) -> Option<Flow> {
    let destination = || operands.first().and_then(value);
    let label = || operands.last().and_then(immediate);
    let flow = match mnemonic {
        "b" | "br" | "braa" | "brab" | "braaz" | "brabz" => destination().map(Flow::Jump),
        "bl" | "blr" | "blraa" | "blrab" | "blraaz" | "blrabz" => destination().map(Flow::Call),
        "cbz" | "cbnz" | "tbz" | "tbnz" => label().map(Flow::Branch),
        _ if mnemonic.starts_with("b.") || mnemonic.starts_with("bc.") => label().map(Flow::Branch),
        "ret" | "retaa" | "retab" | "eret" | "eretaa" | "eretab" => Some(Flow::Return),
        "brk" if label() == Some(DEBUG_BREAK) => Some(Flow::Padding),
        "brk" | "udf" => Some(Flow::Trap),
        _ => return None,
    };
    Some(flow.unwrap_or(Flow::Invalid))
}

fn compared_with_stack(mnemonic: &str, operands: &[Arm64Operand]) -> Option<Register> {
    match (mnemonic, operands) {
        ("cmp", [left, right]) if whole(left) == Some(Register::STACK) => whole(right),
        _ => None,
    }
}

/// Adds the effects of an instruction that the walk follows exactly. `None` for any other.
fn tracked_effects(mnemonic: &str, operands: &[Arm64Operand], listing: &mut Listing) -> Option<()> {
    let (first, sources) = operands.split_first()?;
    let to = containing(first)?;
    let is_whole = whole(first).is_some();
    let size_mask = if is_whole { u64::MAX } else { u32::MAX.into() };
    let constant = |value: u64| Effect::copy(to, Operand::Constant(value & size_mask));
    let mut arithmetic = |operation| match sources {
        [left, right] if is_whole => Some(Effect::Set(to, operation, value(left)?, shifted(right, listing)?)),
        _ => None,
    };
    let effect = match (mnemonic, sources) {
        ("add" | "adds", _) => arithmetic(Operation::Add)?,
        ("sub" | "subs", _) => arithmetic(Operation::Subtract)?,
        ("and", _) => arithmetic(Operation::And)?,
        ("orr", _) => arithmetic(Operation::Or)?,
        ("lsl", _) => arithmetic(Operation::ShiftLeft)?,
        ("lsr", _) => arithmetic(Operation::ShiftRight)?,
        ("mov", [from]) if whole(from).is_some() => Effect::copy(to, whole(from)?),
        ("mov" | "movz" | "adr" | "adrp", [from]) => constant(immediate(from)?),
        ("movn", [from]) => constant(!immediate(from)?),
        ("movk", [part]) => {
            let (bits, kept) = (immediate(part)?, !0xFFFF_u64.checked_shl(left_shift(part)?)? & size_mask);
            listing.add(Effect::Set(to, Operation::And, to.into(), Operand::Constant(kept)));
            Effect::Set(to, Operation::Or, to.into(), Operand::Constant(bits))
        }
        ("ldr" | "ldur", [from]) => load(to, from, if is_whole { 8 } else { 4 }, false)?,
        ("ldrb", [from]) => load(to, from, 1, false)?,
        ("ldrh", [from]) => load(to, from, 2, false)?,
        ("ldrsw", [from]) => load(to, from, 4, true)?,
        _ => return None,
    };
    listing.add(effect);
    Some(())
}

fn load(to: Register, from: &Arm64Operand, bytes: u8, signed: bool) -> Option<Effect> {
    let width = Width { bytes, signed };
    let Kind::Mem(place) = from.op_type else {
        return Some(Effect::Set(to, Operation::Load(width), value(from)?, Operand::ZERO));
    };
    let operation = match place.index() {
        RegId::INVALID_REG => Operation::Load(width),
        _ if left_shift(from)? == bytes.ilog2() => Operation::LoadEntry(width),
        _ => return None,
    };
    Some(Effect::Set(to, operation, general(place.base())?.into(), Operand::signed(place.disp().into())))
}

fn clobbers(mnemonic: &str, operands: &[Arm64Operand]) -> Option<Effect> {
    let starts_with_any = |prefixes: &[&str]| prefixes.iter().any(|prefix| mnemonic.starts_with(prefix));
    let written = match mnemonic {
        "svc" | "hvc" | "smc" | "hlt" => return Some(Effect::Clobber(AARCH64.caller_saved)),
        "cmp" | "cmn" | "tst" | "ccmp" | "ccmn" => 0,
        // An exclusive store writes whether it succeeded to its first operand.
        _ if starts_with_any(&["stx", "stlx", "st64bv"]) => 1,
        _ if mnemonic.starts_with("st") => 0,
        _ if starts_with_any(&["ld", "swp", "cas", "cpy", "set"]) => operands.len(),
        _ => 1,
    };
    let before_address = operands.iter().take(written).take_while(|operand| memory(operand).is_none());
    let registers = before_address.filter_map(containing).fold(0, |set, register| set | register.bit());
    (registers != 0).then_some(Effect::Clobber(registers))
}

/// What an access to memory does with its base register: moves it, or reaches into the red zone.
fn base_effect(operands: &[Arm64Operand], writes_back: bool) -> Option<Effect> {
    let mut from_address = operands.iter().skip_while(|operand| memory(operand).is_none());
    let place = memory(from_address.next()?)?;
    let (base, offset) = (general(place.base())?, i64::from(place.disp()));
    match from_address.next().map(value) {
        Some(Some(step)) => Some(Effect::Set(base, Operation::Add, base.into(), step)),
        _ if writes_back && offset != 0 => Some(Effect::offset(base, base, offset)),
        _ if writes_back => Some(Effect::Clobber(base.bit())),
        _ => (base == Register::STACK && offset < 0).then_some(Effect::Touch(base, offset)),
    }
}

/// Decodes an instruction that is too new for capstone, by its class, which fixes the registers that it
/// can write.
fn judge_by_class(encoding: &[u8], listing: &mut Listing) -> Flow {
    let Ok(word) = encoding.try_into().map(u32::from_le_bytes) else { return Flow::Invalid };
    let field = |lowest_bit: u32| (word >> lowest_bit & 31) as u8;
    let or_zero = |lowest_bit| Register(field(lowest_bit)).bit();
    let or_stack =
        |lowest_bit| if field(lowest_bit) == 31 { Register::STACK.bit() } else { or_zero(lowest_bit) };
    let (is_addsvl, is_addpt) = (word & 0xFFA0_F000 == 0x0420_5000, word & 0xBFE0_E000 == 0x9A00_2000);
    listing.add(Effect::Clobber(match word >> 25 & 0b1111 {
        _ if is_addsvl || is_addpt => or_stack(0),
        // SME.
        0b0000 if word >> 31 == 1 => or_zero(0),
        // A system instruction has one bit that says it reads into a register, and one for a pair.
        0b1010 if word >> 24 == u32::from(SYSTEM_CLASS) => match field(21) & 0b11 {
            0b01 => or_zero(0),
            0b11 => or_zero(0) | or_zero(0) << 1,
            _ => 0,
        },
        // Reserved, or a branch.
        0b0000 | 0b0001 | 0b0011 | 0b1010 | 0b1011 => return Flow::Invalid,
        // Loads and stores, which may move their base.
        0b0100 | 0b0110 | 0b1100 | 0b1110 => or_zero(0) | or_zero(16) | or_stack(5),
        _ => or_zero(0),
    }));
    Flow::Next
}

/// The last operand of arithmetic. A shifted register goes through the scratch register.
fn shifted(operand: &Arm64Operand, listing: &mut Listing) -> Option<Operand> {
    use Arm64Extender::{ARM64_EXT_INVALID, ARM64_EXT_SXTX, ARM64_EXT_UXTX};
    if !matches!(operand.ext, ARM64_EXT_INVALID | ARM64_EXT_UXTX | ARM64_EXT_SXTX) {
        return None;
    }
    match (value(operand)?, left_shift(operand)?) {
        (register @ Operand::Register(_), by @ 1..) => {
            let by = Operand::Constant(by.into());
            listing.add(Effect::Set(Register::SCRATCH, Operation::ShiftLeft, register, by));
            Some(Register::SCRATCH.into())
        }
        (value, _) => Some(value),
    }
}

fn value(operand: &Arm64Operand) -> Option<Operand> {
    match operand.op_type {
        Kind::Reg(id) if u32::from(id.0) == Arm64Reg::ARM64_REG_XZR => Some(Operand::ZERO),
        Kind::Reg(_) => whole(operand).map(Operand::Register),
        _ => immediate(operand).map(Operand::Constant),
    }
}

fn immediate(operand: &Arm64Operand) -> Option<u64> {
    let Kind::Imm(value) = operand.op_type else { return None };
    value.cast_unsigned().checked_shl(left_shift(operand)?)
}

/// `None` for a shift of another kind.
fn left_shift(operand: &Arm64Operand) -> Option<u32> {
    match operand.shift {
        Arm64Shift::Invalid => Some(0),
        Arm64Shift::Lsl(by) => Some(by),
        _ => None,
    }
}

fn memory(operand: &Arm64Operand) -> Option<Arm64OpMem> {
    if let Kind::Mem(place) = operand.op_type { Some(place) } else { None }
}

/// The register, if this is all 64 bits of a general one.
fn whole(operand: &Arm64Operand) -> Option<Register> {
    if let Kind::Reg(id) = operand.op_type { general(id) } else { None }
}

fn containing(operand: &Arm64Operand) -> Option<Register> {
    let Kind::Reg(id) = operand.op_type else { return None };
    match u32::from(id.0) {
        Arm64Reg::ARM64_REG_WSP => Some(Register::STACK),
        id @ Arm64Reg::ARM64_REG_W0..=Arm64Reg::ARM64_REG_W30 => {
            Some(Register((id - Arm64Reg::ARM64_REG_W0) as u8))
        }
        _ => general(id),
    }
}

fn general(id: RegId) -> Option<Register> {
    match u32::from(id.0) {
        Arm64Reg::ARM64_REG_SP => Some(Register::STACK),
        Arm64Reg::ARM64_REG_FP => Some(Register(29)),
        Arm64Reg::ARM64_REG_LR => Some(LINK),
        id @ Arm64Reg::ARM64_REG_X0..=Arm64Reg::ARM64_REG_X28 => {
            Some(Register((id - Arm64Reg::ARM64_REG_X0) as u8))
        }
        _ => None,
    }
}
