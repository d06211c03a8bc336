//! RISC-V, 32 and 64 bits, decoded by capstone.
//!
//! Instructions are told apart by mnemonic: an alias keeps the id of its instruction but drops operands.
//! capstone does not say which registers are written, and gives branch targets as offsets.

mod extensions;

use capstone::arch::DetailsArchInsn;
use capstone::arch::riscv::{RiscVOperand, RiscVReg};
use capstone::{Arch, ExtraMode, Mode, RegId};

use self::extensions::PushAndPop;
use super::Architecture;
use super::disassembler::Disassembler;
use crate::measure::effect::{Effect, Flow, Operand, Operation, Register, Width};
use crate::measure::listing::Listing;
use crate::model::firmware::Mark;

pub(super) const RV32: Architecture = Architecture {
    decode: |start, bytes, listing| NARROW.with(|narrow| decode(narrow, 4, start, bytes, listing)),
    decode_a32: None,
    word_bytes: 4,
    code_address_mask: !1,
    return_address_bytes: 0,
    stack_alignment: 16,
    // ra, t0 to t2, a0 to a7 and t3 to t6.
    caller_saved: 0xF003_FCE2,
    arguments: [Register(10), Register(11), Register(12), Register(13)],
    passing: None,
    convention: None,
};

pub(super) const RV64: Architecture = Architecture {
    decode: |start, bytes, listing| WIDE.with(|wide| decode(wide, 8, start, bytes, listing)),
    word_bytes: 8,
    ..RV32
};

const ZERO: Register = Register(0);
const RA: Register = Register(1);
/// The link register of outlined functions and of `__riscv_save_N`.
const T0: Register = Register(5);
const A0: Register = Register(10);
const A1: Register = Register(11);

thread_local! {
    static NARROW: Disassembler = disassembler(Mode::RiscV32);
    static WIDE: Disassembler = disassembler(Mode::RiscV64);
}

fn disassembler(mode: Mode) -> Disassembler {
    let length_of = |bytes: &[u8]| if bytes.first().is_some_and(|low| low & 0b11 == 0b11) { 4 } else { 2 };
    Disassembler::new(Arch::RISCV, mode, &[ExtraMode::RiscVC], length_of).or_else(extensions::judge)
}

/// One instruction, in a form that is the same whether or not it was compressed.
struct Decoded<'a> {
    address: u64,
    /// Without the prefix `c.` of a compressed instruction.
    mnemonic: &'a str,
    /// In the order of the assembly, with the base of an address. `None` is a floating-point register.
    registers: &'a [Option<Register>],
    immediate: Option<i64>,
}

/// The latest `auipc` or `lui`, with any `addi` after it. If a `jalr` through its register follows at once, they are
/// together a call of a constant address.
#[derive(Clone, Copy)]
struct UpperTarget {
    register: Register,
    value: u64,
    end: u64,
}

fn decode(disassembler: &Disassembler, word_bytes: u8, start: u64, bytes: &[u8], listing: &mut Listing) {
    let mut registers = Vec::new();
    let mut upper = None;
    let mut push_and_pop = PushAndPop::new(word_bytes);
    disassembler.decode(start, bytes, listing, |instruction, detail, listing| {
        if let Some(flow) = push_and_pop.translate(instruction.bytes(), listing) {
            return flow;
        }
        let detail = detail.arch_detail();
        let (Some(mnemonic), Some(detail)) = (instruction.mnemonic(), detail.riscv()) else {
            return Flow::Invalid;
        };
        let immediate = split_operands(detail.operands(), &mut registers);
        let mnemonic = mnemonic.trim_start_matches("c.");
        let decoded = Decoded { address: instruction.address(), mnemonic, registers: &registers, immediate };
        listing.extend(mark(instruction.bytes()).map(Effect::Mark));
        if let Some(flow) = decoded.flow(upper, word_bytes, listing) {
            return flow;
        }
        if let Some(effect) = decoded.other_move().filter(|_| listing.has_moves) {
            listing.add(effect);
        } else if let Some(written) = decoded.written() {
            listing
                .add(decoded.tracked_effect(written, word_bytes).unwrap_or(Effect::Clobber(written.bit())));
            if written == Register::STACK {
                push_and_pop.note_stack_move();
            }
            let before = upper.filter(|it| it.end == decoded.address && it.register == written);
            let value = match (mnemonic, before) {
                ("auipc", _) => decoded.upper_address(),
                ("lui", _) => decoded.upper_immediate().map(i64::cast_unsigned),
                ("addi" | "mv", Some(before)) if registers.iter().all(|&it| it == Some(written)) => {
                    Some(before.value.wrapping_add_signed(immediate.unwrap_or(0)))
                }
                _ => None,
            };
            let end = decoded.address.wrapping_add(instruction.len() as u64);
            upper = value.map(|value| UpperTarget { register: written, value, end });
        }
        Flow::Next
    });
}

/// Read from the encoding, since capstone gives no operand for a control register.
fn mark(bytes: &[u8]) -> Option<Mark> {
    const SYSTEM: u32 = 0x73;
    const MRET_AND_SRET: [u32; 2] = [0x3020_0073, 0x1020_0073];
    const MEPC_AND_SEPC: [u32; 2] = [0x341, 0x141];
    const MSTATUS_AND_SSTATUS: [u32; 2] = [0x300, 0x100];
    let word = u32::from_le_bytes(bytes.try_into().ok()?);
    let (register, has_source, kind) = (word >> 20, word >> 15 & 31 != 0, word >> 12 & 3);
    let writes_or_sets = word & 0x7F == SYSTEM && has_source && matches!(kind, 1 | 2);
    match word {
        _ if MRET_AND_SRET.contains(&word) => Some(Mark::ReturnsFromTrap),
        _ if writes_or_sets && MEPC_AND_SEPC.contains(&register) => Some(Mark::SetsTrapReturn),
        _ if writes_or_sets && MSTATUS_AND_SSTATUS.contains(&register) => Some(Mark::SetsStatus),
        _ => None,
    }
}

/// Fills `registers`, and returns the immediate or the offset.
fn split_operands(
    operands: impl Iterator<Item = RiscVOperand>,
    registers: &mut Vec<Option<Register>>,
) -> Option<i64> {
    registers.clear();
    let mut immediate = None;
    for operand in operands {
        match operand {
            RiscVOperand::Reg(id) => registers.push(general(id)),
            RiscVOperand::Imm(value) => immediate = Some(value),
            RiscVOperand::Mem(place) => {
                registers.push(general(place.base()));
                immediate = Some(place.disp());
            }
            RiscVOperand::Invalid => {}
        }
    }
    immediate
}

impl Decoded<'_> {
    /// `None` for an instruction that only computes.
    fn flow(&self, upper: Option<UpperTarget>, word_bytes: u8, listing: &mut Listing) -> Option<Flow> {
        let offset = self.immediate.unwrap_or(0);
        let target = |from: u64| super::wrapped(from.wrapping_add_signed(offset), word_bytes);
        let mut through = |link, base: Register| match upper {
            Some(upper) if upper.end == self.address && upper.register == base => {
                listing.replace_last(Effect::Clobber(base.bit()));
                transfer(link, Operand::Constant(target(upper.value)))
            }
            _ if link == ZERO && matches!(base, RA | T0) && offset == 0 => Flow::Return,
            _ => {
                listing.add(Effect::Set(
                    Register::SCRATCH,
                    Operation::Add,
                    read(base),
                    Operand::signed(offset),
                ));
                transfer(link, Register::SCRATCH.into())
            }
        };
        Some(match (self.mnemonic, self.registers) {
            ("j", _) => transfer(ZERO, Operand::Constant(target(self.address))),
            ("jal", []) => transfer(RA, Operand::Constant(target(self.address))),
            ("jal", &[Some(link)]) => transfer(link, Operand::Constant(target(self.address))),
            ("ret", _) => through(ZERO, RA),
            ("jr", &[Some(base)]) => through(ZERO, base),
            ("jalr", &[Some(base)]) => through(RA, base),
            ("jalr", &[Some(link), Some(base)]) => through(link, base),
            ("jal" | "jr" | "jalr", _) => Flow::Invalid,
            (branch, compared) if branch.starts_with('b') => {
                if let [Some(Register::STACK), Some(limit)] | [Some(limit), Some(Register::STACK)] = *compared
                {
                    listing.add(Effect::CompareStack(limit));
                }
                Flow::Branch(target(self.address))
            }
            ("mret" | "sret" | "uret", _) => Flow::Return,
            ("unimp", _) => Flow::Trap,
            ("nop", _) => Flow::Padding,
            // A debugger resumes after a breakpoint, and answers a semihosting request as a kernel would.
            ("ecall" | "ebreak", _) => {
                listing.add(Effect::Clobber(A0.bit() | A1.bit()));
                if self.mnemonic == "ebreak" { Flow::Padding } else { Flow::Next }
            }
            _ => return None,
        })
    }

    /// The effect of a store or a load that only a listing with moves needs.
    fn other_move(&self) -> Option<Effect> {
        let &[Some(value), Some(base)] = self.registers else { return None };
        let offset = self.immediate?;
        let load = |bytes, signed| {
            Effect::Set(value, Operation::Load(Width { bytes, signed }), base.into(), Operand::signed(offset))
        };
        Some(match self.mnemonic {
            "sb" => Effect::StoreBytes(value, 1, base, offset),
            "sh" => Effect::StoreBytes(value, 2, base, offset),
            "sw" | "swsp" => Effect::StoreBytes(value, 4, base, offset),
            "sd" | "sdsp" => Effect::StoreBytes(value, 8, base, offset),
            "lh" | "lhu" => load(2, self.mnemonic == "lh"),
            "lwsp" => load(4, true),
            "ldsp" => load(8, true),
            _ => return None,
        })
    }

    fn written(&self) -> Option<Register> {
        match (self.mnemonic, self.registers) {
            ("sb" | "sh" | "sw" | "sd" | "swsp" | "sdsp" | "csrw" | "csrs" | "csrc" | "sfence.vma", _)
            | ("fscsr" | "fsrm" | "fsflags", [_]) => None,
            (_, registers) => registers.first()?.filter(|&register| register != ZERO),
        }
    }

    /// The effect of an instruction that the walk follows exactly. `None` for any other.
    fn tracked_effect(&self, to: Register, word_bytes: u8) -> Option<Effect> {
        // The sources come last, and a compressed form uses its first register twice.
        let mut sources = self.registers.iter().rev().map(|register| register.map(read));
        let mut last = || sources.next().flatten();
        let mut binary = |operation| {
            let right = self.immediate.map(Operand::signed).or_else(&mut last)?;
            Some(Effect::Set(to, operation, last()?, right))
        };
        match self.mnemonic {
            // `addiw` adds the low part of a constant. Its result differs from that of `addi` only near 2 GiB.
            "add" | "addi" | "addiw" | "addi16sp" | "addi4spn" => binary(Operation::Add),
            "sub" => binary(Operation::Subtract),
            "and" | "andi" => binary(Operation::And),
            "or" | "ori" => binary(Operation::Or),
            "slli" => binary(Operation::ShiftLeft),
            "srli" => binary(Operation::ShiftRight),
            "lw" => binary(Operation::Load(Width { bytes: 4, signed: word_bytes == 8 })),
            "lwu" => binary(Operation::Load(Width { bytes: 4, signed: false })),
            "ld" => binary(Operation::Load(Width { bytes: 8, signed: false })),
            "mv" => Some(Effect::copy(to, last()?)),
            "li" => Some(Effect::copy(to, Operand::signed(self.immediate?))),
            "lui" => Some(Effect::copy(to, Operand::signed(self.upper_immediate()?))),
            "auipc" => Some(Effect::copy(to, Operand::Constant(self.upper_address()?))),
            _ => None,
        }
    }

    fn upper_immediate(&self) -> Option<i64> {
        Some(((self.immediate? << 12) as i32).into())
    }

    fn upper_address(&self) -> Option<u64> {
        Some(self.address.wrapping_add_signed(self.upper_immediate()?))
    }
}

fn transfer(link: Register, target: Operand) -> Flow {
    if link == ZERO { Flow::Jump(target) } else { Flow::Call(target) }
}

fn read(register: Register) -> Operand {
    if register == ZERO { Operand::ZERO } else { register.into() }
}

fn general(id: RegId) -> Option<Register> {
    u32::from(id.0).checked_sub(RiscVReg::RISCV_REG_X0).filter(|&number| number < 32).map(numbered)
}

/// The register that the lowest five bits name.
fn numbered(field: u32) -> Register {
    match field & 31 {
        2 => Register::STACK,
        number => Register(number as u8),
    }
}
