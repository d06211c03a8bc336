//! The loads and stores in full, for a listing with moves. The walk itself needs only some of them.

use capstone::arch::arm::ArmInsn::*;
use capstone::arch::arm::ArmShift;

use super::decoded::Decoded;
use super::effects::{shifted, writeback};
use crate::measure::effect::{Effect, Operand, Operation, Register, Width};
use crate::measure::listing::Listing;

const ADDRESS: Register = Register::SCRATCH;

/// `None` for an instruction that has the same effects as in any other listing.
pub(super) fn add(decoded: &Decoded<'_>, listing: &mut Listing) -> Option<()> {
    let (is_load, bytes, signed) = match decoded.id {
        ARM_INS_UXTB => return mask(decoded, 0xFF, listing),
        ARM_INS_UXTH => return mask(decoded, 0xFFFF, listing),
        ARM_INS_LSL if decoded.shift(decoded.count().checked_sub(1)?) != ArmShift::Invalid => return None,
        ARM_INS_LSL if decoded.immediate(decoded.count().checked_sub(1)?).is_none() => {
            let [value, by] = [2, 1].map(|back| decoded.value(decoded.count().checked_sub(back)?));
            listing.add(Effect::Set(decoded.register(0)?, Operation::ShiftLeft, value?, by?));
            return Some(());
        }
        ARM_INS_LDR | ARM_INS_LDRD | ARM_INS_LDM | ARM_INS_POP => (true, 4, false),
        ARM_INS_LDRH | ARM_INS_LDRSH => (true, 2, decoded.id == ARM_INS_LDRSH),
        ARM_INS_LDRB | ARM_INS_LDRSB => (true, 1, decoded.id == ARM_INS_LDRSB),
        ARM_INS_STR | ARM_INS_STRD | ARM_INS_STM | ARM_INS_PUSH => (false, 4, false),
        ARM_INS_STRH => (false, 2, false),
        ARM_INS_STRB => (false, 1, false),
        _ => return None,
    };
    let first = usize::from(matches!(decoded.id, ARM_INS_LDM | ARM_INS_STM));
    let registers = Vec::from_iter((first..).map_while(|index| decoded.register(index)));
    let address = match decoded.id {
        ARM_INS_PUSH => Effect::offset(ADDRESS, Register::STACK, -4 * registers.len() as i64),
        ARM_INS_POP => Effect::copy(ADDRESS, Register::STACK),
        ARM_INS_LDM | ARM_INS_STM => Effect::copy(ADDRESS, decoded.register(0)?),
        _ => address(decoded, listing)?,
    };
    listing.add(address);
    listing.extend(writeback(decoded));
    listing.extend(registers.into_iter().zip((0..).step_by(4)).map(|(register, offset)| {
        if is_load {
            let load = Operation::Load(Width { bytes, signed });
            Effect::Set(register, load, ADDRESS.into(), Operand::signed(offset))
        } else {
            Effect::StoreBytes(register, bytes, ADDRESS, offset)
        }
    }));
    Some(())
}

/// Puts the address of an instruction's operand in memory into the scratch register.
pub(super) fn address(decoded: &Decoded<'_>, listing: &mut Listing) -> Option<Effect> {
    let memory = decoded.memory()?;
    let (base, offset) = match memory.index {
        Some((index, shift)) => (decoded.read(memory.base), shifted(index.into(), shift, listing)?),
        None => (decoded.read_base(memory.base), Operand::signed(memory.offset)),
    };
    Some(Effect::Set(ADDRESS, Operation::Add, base, offset))
}

fn mask(decoded: &Decoded<'_>, bits: u64, listing: &mut Listing) -> Option<()> {
    let value = shifted(decoded.value(1)?, decoded.shift(1), listing)?;
    listing.add(Effect::Set(decoded.register(0)?, Operation::And, value, Operand::Constant(bits)));
    Some(())
}
