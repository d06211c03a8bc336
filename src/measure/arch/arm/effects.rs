//! What an instruction does to the general registers, if its condition holds.

use capstone::arch::arm::ArmInsn::*;
use capstone::arch::arm::ArmReg::{ARM_REG_D0, ARM_REG_D31};
use capstone::arch::arm::ArmShift;

use super::decoded::{Decoded, PC};
use super::{CORTEX_M, moves};
use crate::measure::effect::{Effect, Operand, Operation, Register, Width};
use crate::measure::listing::Listing;
use crate::model::firmware::Mark;

const ALL_ONES: Operand = Operand::signed(-1);

pub(super) fn add(decoded: &Decoded<'_>, listing: &mut Listing) {
    match decoded.id {
        ARM_INS_BXNS | ARM_INS_BLXNS => listing.add(Effect::Mark(Mark::IsSecure)),
        _ if decoded.returns_from_exception() => return listing.add(Effect::Mark(Mark::ReturnsFromTrap)),
        _ if decoded.changes_mode() => listing.add(Effect::Mark(Mark::ChangesMode)),
        // `srsdb` saves the return address and the status on the stack of the mode that the handler goes on in.
        ARM_INS_SRSDB => return listing.add(Effect::offset(Register::STACK, Register::STACK, -8)),
        // The old calling convention returns by loading the stack pointer along with the program counter.
        ARM_INS_LDM | ARM_INS_LDMDB if !decoded.writes_back() && decoded.written() & PC.bit() != 0 => return,
        _ if decoded.mnemonic().starts_with('v') => listing.add(Effect::Mark(Mark::UsesFloats)),
        _ if listing.has_moves && moves::add(decoded, listing).is_some() => return,
        _ => {}
    }
    let mut unfollowed = written(decoded);
    for effect in [result(decoded, listing), writeback(decoded)].into_iter().flatten() {
        if let Effect::Set(register, ..) = effect {
            unfollowed &= !register.bit();
        }
        listing.add(effect);
    }
    listing.extend((unfollowed != 0).then_some(Effect::Clobber(unfollowed)));
}

fn written(decoded: &Decoded<'_>) -> u64 {
    let bit = |index| decoded.register(index).map_or(0, Register::bit);
    match decoded.id {
        // The walk itself accounts for the registers that a jump or a call writes.
        ARM_INS_B | ARM_INS_BX | ARM_INS_BL | ARM_INS_BLX => 0,
        // capstone's tables leave out what these write.
        ARM_INS_TT | ARM_INS_TTA | ARM_INS_TTAT | ARM_INS_TTT => bit(0),
        ARM_INS_MRC | ARM_INS_MRRC => bit(2) | bit(3),
        ARM_INS_SVC => CORTEX_M.caller_saved,
        // A debugger's answer to a semihosting call.
        ARM_INS_BKPT => Register(0).bit(),
        ARM_INS_MSR if decoded.names_main_stack_pointer() => Register::STACK.bit(),
        _ => decoded.written(),
    }
}

/// The effect on the first operand, if the walk follows it. Intermediate effects are added to the listing.
fn result(decoded: &Decoded<'_>, listing: &mut Listing) -> Option<Effect> {
    use Operation::{Add, And, Or, ShiftLeft, ShiftRight, Subtract};
    let to = decoded.register(0)?;
    let last = decoded.count() - 1;
    // With two operands, the first is both the destination and the left source.
    let left = || {
        let register = decoded.register(last.checked_sub(1)?)?;
        Some(if decoded.immediate(last).is_some() {
            decoded.read_base(register)
        } else {
            decoded.read(register)
        })
    };
    let mut right = || shifted(decoded.value(last)?, decoded.shift(last), listing);
    let (operation, left, right) = match decoded.id {
        ARM_INS_MOV | ARM_INS_MOVS | ARM_INS_MOVW => (Add, right()?, Operand::ZERO),
        ARM_INS_MVN => (Subtract, ALL_ONES, right()?),
        ARM_INS_ADR => (Add, decoded.read_base(PC), right()?),
        ARM_INS_ADD | ARM_INS_ADDW => (Add, left()?, right()?),
        ARM_INS_SUB | ARM_INS_SUBS | ARM_INS_SUBW => (Subtract, left()?, right()?),
        ARM_INS_RSB => (Subtract, right()?, left()?),
        ARM_INS_AND => (And, left()?, right()?),
        ARM_INS_ORR => (Or, left()?, right()?),
        // In A32 a shift is a move with a shifted operand.
        ARM_INS_LSL | ARM_INS_LSR if decoded.shift(last) != ArmShift::Invalid => {
            (Add, right()?, Operand::ZERO)
        }
        ARM_INS_LSL => (ShiftLeft, left()?, Operand::signed(decoded.immediate(last)?)),
        ARM_INS_LSR => (ShiftRight, left()?, Operand::signed(decoded.immediate(last)?)),
        ARM_INS_BIC => {
            let cleared = right()?;
            listing.add(Effect::Set(Register::SCRATCH, Subtract, ALL_ONES, cleared));
            (And, left()?, Register::SCRATCH.into())
        }
        ARM_INS_BFC => {
            let bit = |index: i64| 1_i64.checked_shl(index.try_into().ok()?);
            let (lowest, width) = (decoded.immediate(1)?, decoded.immediate(2)?);
            (And, to.into(), Operand::signed(!bit(lowest + width)?.wrapping_sub(bit(lowest)?)))
        }
        ARM_INS_MOVT => {
            listing.add(Effect::Set(to, And, to.into(), Operand::Constant(0xFFFF)));
            (Or, to.into(), Operand::signed(decoded.immediate(1)? << 16))
        }
        ARM_INS_LDR => load(decoded, 4, listing)?,
        ARM_INS_LDRH => load(decoded, 2, listing)?,
        ARM_INS_LDRB => load(decoded, 1, listing)?,
        ARM_INS_STR => {
            let memory = decoded.memory().filter(|memory| memory.index.is_none())?;
            return Some(Effect::Store(to, memory.base, memory.offset));
        }
        ARM_INS_CMP => {
            return match (to, decoded.register(1)?) {
                (Register::STACK, other) | (other, Register::STACK) => Some(Effect::CompareStack(other)),
                _ => None,
            };
        }
        _ => return None,
    };
    Some(Effect::Set(to, operation, left, right))
}

pub(super) fn shifted(value: Operand, shift: ArmShift, listing: &mut Listing) -> Option<Operand> {
    let (operation, by) = match shift {
        ArmShift::Invalid => return Some(value),
        ArmShift::Lsl(by) => (Operation::ShiftLeft, by),
        ArmShift::Lsr(by) => (Operation::ShiftRight, by),
        _ => return None,
    };
    listing.add(Effect::Set(Register::SCRATCH, operation, value, Operand::Constant(by.into())));
    Some(Register::SCRATCH.into())
}

fn load(decoded: &Decoded<'_>, bytes: u8, listing: &mut Listing) -> Option<(Operation, Operand, Operand)> {
    let memory = decoded.memory().filter(|memory| memory.base != Register::STACK)?;
    let load = Operation::Load(Width { bytes, signed: false });
    let Some((index, shift)) = memory.index else {
        return Some((load, decoded.read_base(memory.base), Operand::signed(memory.offset)));
    };
    let index = shifted(index.into(), shift, listing)?;
    listing.add(Effect::Set(Register::SCRATCH, Operation::Add, decoded.read(memory.base), index));
    Some((load, Register::SCRATCH.into(), Operand::ZERO))
}

/// How a load or a store moves its base register.
pub(super) fn writeback(decoded: &Decoded<'_>) -> Option<Effect> {
    let (base, direction, first_listed) = match decoded.id {
        ARM_INS_PUSH | ARM_INS_VPUSH => (Register::STACK, -1, 0),
        ARM_INS_POP | ARM_INS_VPOP => (Register::STACK, 1, 0),
        _ if !decoded.writes_back() => return None,
        ARM_INS_STMDB | ARM_INS_LDMDB | ARM_INS_VSTMDB | ARM_INS_VLDMDB => (decoded.register(0)?, -1, 1),
        ARM_INS_STMDA | ARM_INS_LDMDA => (decoded.register(0)?, -1, 1),
        ARM_INS_STMIB | ARM_INS_LDMIB => (decoded.register(0)?, 1, 1),
        ARM_INS_STM | ARM_INS_LDM | ARM_INS_VSTMIA | ARM_INS_VLDMIA => (decoded.register(0)?, 1, 1),
        _ => {
            let memory = decoded.memory()?;
            let step = memory.step.or((memory.offset != 0).then_some(Operand::signed(memory.offset)))?;
            return Some(Effect::Set(memory.base, Operation::Add, memory.base.into(), step));
        }
    };
    let is_double = (ARM_REG_D0..=ARM_REG_D31).contains(&decoded.register_id(first_listed)?.0.into());
    let bytes = (decoded.count() - first_listed) as i64 * if is_double { 8 } else { 4 };
    Some(Effect::offset(base, base, direction * bytes))
}
