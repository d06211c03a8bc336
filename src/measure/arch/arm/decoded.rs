//! One instruction from capstone, in the walk's registers and operands.

use capstone::arch::arm::ArmInsn::*;
use capstone::arch::arm::ArmReg::{
    ARM_REG_CPSR, ARM_REG_LR, ARM_REG_PC, ARM_REG_R0, ARM_REG_R12, ARM_REG_SP,
};
use capstone::arch::arm::{ArmCC, ArmInsn, ArmInsnDetail, ArmOperand, ArmOperandType, ArmShift};
use capstone::arch::{ArchDetail, DetailsArchInsn};
use capstone::{Insn, InsnDetail, RegId};

use crate::measure::effect::{Operand, Register};

pub(super) const LR: Register = Register(14);
/// Holds the destination of a computed jump. Reading the program counter gives a constant.
pub(super) const PC: Register = Register(15);

pub(super) struct Decoded<'a> {
    pub id: ArmInsn,
    instruction: &'a Insn<'a>,
    written: &'a [RegId],
    detail: ArmInsnDetail<'a>,
    /// The encoding of an A32 instruction. `None` for Thumb.
    a32: Option<u32>,
}

pub(super) struct MemoryOperand {
    pub base: Register,
    pub offset: i64,
    pub index: Option<(Register, ArmShift)>,
    /// What is added to the base after the access.
    pub step: Option<Operand>,
}

impl<'a> Decoded<'a> {
    pub fn new(instruction: &'a Insn<'a>, detail: &'a InsnDetail<'a>, is_a32: bool) -> Option<Self> {
        let ArchDetail::ArmDetail(arm) = detail.arch_detail() else { return None };
        let a32 = instruction.bytes().try_into().ok().filter(|_| is_a32).map(u32::from_le_bytes);
        Some(Self {
            id: instruction.id().0.into(),
            instruction,
            written: detail.regs_write(),
            detail: arm,
            a32,
        })
    }

    pub fn bytes(&self) -> &[u8] {
        self.instruction.bytes()
    }

    pub fn mnemonic(&self) -> &str {
        self.instruction.mnemonic().unwrap_or_default()
    }

    /// capstone's bindings have no names for the system registers.
    pub fn names_main_stack_pointer(&self) -> bool {
        self.instruction.op_str().is_some_and(|operands| operands.starts_with("msp,"))
    }

    /// On a Cortex-R or a Cortex-A: `rfe`, `eret`, or a write to the program counter that also restores the flags.
    pub fn returns_from_exception(&self) -> bool {
        let restores_flags = match self.id {
            ARM_INS_ERET | ARM_INS_RFEIA | ARM_INS_RFEIB | ARM_INS_RFEDA | ARM_INS_RFEDB => return true,
            ARM_INS_LDM => self.a32.is_some_and(|word| word >> 22 & 1 == 1),
            _ => ["subs", "movs"].iter().any(|start| self.mnemonic().starts_with(start)),
        };
        restores_flags && self.written() & PC.bit() != 0
    }

    /// On a Cortex-R or a Cortex-A: whether it can go on with the stack pointer of another mode.
    pub fn changes_mode(&self) -> bool {
        match self.id {
            ARM_INS_CPS => self.count() > 0,
            ARM_INS_MSR => self.instruction.op_str().is_some_and(|operands| operands.starts_with("cpsr_")),
            _ => false,
        }
    }

    /// The condition, numbered as in the encoding, where it differs from its opposite in the lowest bit.
    pub fn condition(&self) -> Option<u8> {
        match self.detail.cc() {
            ArmCC::ARM_CC_AL | ArmCC::ARM_CC_INVALID => None,
            condition => Some(condition as u8 - ArmCC::ARM_CC_EQ as u8),
        }
    }

    pub fn sets_flags(&self) -> bool {
        self.detail.update_flags() || self.written.iter().any(|id| u32::from(id.0) == ARM_REG_CPSR)
    }

    pub fn writes_back(&self) -> bool {
        self.detail.writeback()
            || self.single_transfer().is_some_and(|word| word >> 24 & 1 == 0 || word >> 21 & 1 == 1)
    }

    /// The encoding, if this is an A32 load or store of one register or a pair. capstone's details of those can
    /// lack the write-back and the sign of the offset.
    fn single_transfer(&self) -> Option<u32> {
        let is_single = |word: &u32| {
            word >> 28 != 0xF && (word >> 26 & 3 == 1 || (word >> 25 & 7 == 0 && word & 0x60 != 0))
        };
        self.a32.filter(is_single).filter(|_| ["ldr", "str"].iter().any(|it| self.mnemonic().starts_with(it)))
    }

    /// The bit set of general registers that capstone knows to be written.
    pub fn written(&self) -> u64 {
        let is_result_first =
            matches!(self.id, ARM_INS_ADD | ARM_INS_SUB | ARM_INS_SUBS | ARM_INS_MOV | ARM_INS_LDR);
        let listed =
            self.a32.filter(|word| word & 0x0E10_8000 == 0x0810_8000 && word >> 28 != 0xF).map(|_| PC);
        let left_out = is_result_first.then(|| self.register(0)).flatten().or(listed);
        let all = self.written.iter().filter_map(|&id| general(id)).chain(left_out);
        all.fold(0, |set, register| set | register.bit())
    }

    pub fn count(&self) -> usize {
        self.detail.operands().len() - usize::from(self.rotated_immediate().is_some())
    }

    /// capstone gives some immediates of A32 as two operands, a byte and its rotation, as in `add ip, pc, #0, #12`.
    fn rotated_immediate(&self) -> Option<i32> {
        let word = self.a32.filter(|word| word >> 25 & 7 == 1)?;
        let immediates = self.detail.operands().filter(|it| matches!(it.op_type, ArmOperandType::Imm(_)));
        (immediates.count() == 2).then(|| (word & 0xFF).rotate_right(2 * (word >> 8 & 0xF)).cast_signed())
    }

    fn operand(&self, index: usize) -> Option<ArmOperand> {
        self.detail.operands().nth(index)
    }

    pub fn register_id(&self, index: usize) -> Option<RegId> {
        let ArmOperandType::Reg(id) = self.operand(index)?.op_type else { return None };
        Some(id)
    }

    pub fn register(&self, index: usize) -> Option<Register> {
        general(self.register_id(index)?)
    }

    pub fn immediate(&self, index: usize) -> Option<i64> {
        let ArmOperandType::Imm(value) = self.operand(index)?.op_type else { return None };
        Some(self.rotated_immediate().unwrap_or(value).into())
    }

    /// An immediate or a general register, before any shift.
    pub fn value(&self, index: usize) -> Option<Operand> {
        self.immediate(index).map(Operand::signed).or_else(|| Some(self.read(self.register(index)?)))
    }

    pub fn shift(&self, index: usize) -> ArmShift {
        self.operand(index).map_or(ArmShift::Invalid, |operand| operand.shift)
    }

    pub fn read(&self, register: Register) -> Operand {
        if register == PC {
            Operand::Constant(self.instruction.address().wrapping_add(if self.a32.is_some() { 8 } else { 4 }))
        } else {
            register.into()
        }
    }

    /// An immediate offset counts from the program counter rounded down to a word.
    pub fn read_base(&self, register: Register) -> Operand {
        match self.read(register) {
            Operand::Constant(address) => Operand::Constant(address & !3),
            register => register,
        }
    }

    pub fn memory(&self) -> Option<MemoryOperand> {
        self.detail.operands().enumerate().find_map(|(position, operand)| {
            let ArmOperandType::Mem(memory) = operand.op_type else { return None };
            let subtracts = self.single_transfer().is_some_and(|word| word >> 23 & 1 == 0);
            let signed = |offset: i64| if subtracts { -offset.abs() } else { offset };
            let (index, step) = (general(memory.index()), self.immediate(position + 1).map(signed));
            // The walk follows no register that is subtracted.
            if subtracts && (index.is_some() || self.register(position + 1).is_some()) {
                return None;
            }
            Some(MemoryOperand {
                base: general(memory.base())?,
                offset: signed(memory.disp().into()),
                index: index.map(|index| (index, operand.shift)),
                step: step.map(Operand::signed).or_else(|| self.value(position + 1)),
            })
        })
    }
}

pub(super) fn numbered(number: u8) -> Register {
    if number == 13 { Register::STACK } else { Register(number) }
}

fn general(id: RegId) -> Option<Register> {
    match id.0.into() {
        ARM_REG_SP => Some(Register::STACK),
        ARM_REG_LR => Some(LR),
        ARM_REG_PC => Some(PC),
        id @ ARM_REG_R0..=ARM_REG_R12 => Some(Register((id - ARM_REG_R0) as u8)),
        _ => None,
    }
}
