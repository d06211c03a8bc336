//! The effects that follow a value through memory and vector registers. Only a listing with moves has them.

use capstone::RegId;
use capstone::arch::arm64::{Arm64Operand, Arm64OperandType as Kind, Arm64Reg};

use super::{containing, general, immediate, memory, value, whole};
use crate::measure::effect::{Effect, Operand, Operation, Register, Width};
use crate::measure::listing::Listing;

const WORD: Width = Width { bytes: 8, signed: false };

/// Adds the effects of a move. Returns true if they describe the whole instruction, apart from any change to its
/// base register.
pub(super) fn add(mnemonic: &str, operands: &[Arm64Operand], listing: &mut Listing) -> bool {
    if !["ld", "st", "mov", "adr"].iter().any(|keeps_flags| mnemonic.starts_with(keeps_flags)) {
        listing.add(Effect::Clobber(Register::DIFFERENCE.bit()));
    }
    if let Some(effects) = exact(mnemonic, operands) {
        listing.extend(effects);
        return true;
    }
    let registers = operands.iter().take_while(|operand| memory(operand).is_none());
    if !mnemonic.starts_with("st") {
        let written = registers.take(if mnemonic.starts_with("ld") { operands.len() } else { 1 });
        listing.extend(written.filter_map(vector).map(|(number, _)| Effect::forget_vector(number)));
    } else if let Some((base, offset)) = place(operands) {
        let bytes = |operand| match vector(operand) {
            Some((_, bytes)) => bytes,
            None if mnemonic.ends_with(['b', 'h']) => 1,
            None => 4,
        };
        listing.extend(Effect::overwrite(base, offset, registers.map(bytes).sum()));
    }
    false
}

/// For a branch on whether a value is zero: the effect that puts that value into a `TAKEN_…` register.
pub(super) fn condition(mnemonic: &str, operands: &[Arm64Operand]) -> Option<Effect> {
    let to = if matches!(mnemonic, "cbz" | "tbz" | "b.eq") {
        Register::TAKEN_IF_ZERO
    } else {
        Register::TAKEN_UNLESS_ZERO
    };
    let (tested, mask) = match (mnemonic, operands) {
        ("b.eq" | "b.ne", _) => (Register::DIFFERENCE, u64::MAX),
        ("cbz" | "cbnz", [tested, _]) => (containing(tested)?, mask_of(tested)),
        ("tbz" | "tbnz", [tested, bit, _]) => {
            (containing(tested)?, 1_u64.checked_shl(immediate(bit)?.try_into().ok()?)?)
        }
        _ => return None,
    };
    Some(Effect::Set(to, Operation::And, tested.into(), Operand::Constant(mask)))
}

fn mask_of(register: &Arm64Operand) -> u64 {
    if whole(register).is_some() { u64::MAX } else { u32::MAX.into() }
}

fn exact(mnemonic: &str, operands: &[Arm64Operand]) -> Option<Vec<Effect>> {
    let scratch = Register::SCRATCH;
    Some(match (mnemonic, operands) {
        ("mov", [to, from]) if is_zero(from) => vec![Effect::copy(containing(to)?, Operand::ZERO)],
        ("mov", [to, from]) if whole(to).is_none() => {
            vec![Effect::low_half(containing(to)?, containing(from)?)]
        }
        ("movi", [to, from]) if value(from) == Some(Operand::ZERO) => {
            Register::halves_of_vector(vector(to)?.0)?.map(|half| Effect::copy(half, Operand::ZERO)).into()
        }
        // Without optimisation, `64 * 1024` is worked out at run time.
        ("mul" | "umull", [to, left, right]) => {
            vec![Effect::Set(
                whole(to)?,
                Operation::Multiply,
                containing(left)?.into(),
                containing(right)?.into(),
            )]
        }
        ("cmp", [left, right]) => {
            let (to, mask) = (Register::DIFFERENCE, Operand::Constant(mask_of(left)));
            vec![
                Effect::Set(
                    to,
                    Operation::Subtract,
                    containing(left)?.into(),
                    Operand::Constant(immediate(right)?),
                ),
                Effect::Set(to, Operation::And, to.into(), mask),
            ]
        }
        ("str" | "stur" | "stp", _) => {
            let (base, offset) = place(operands)?;
            let stores = words(operands)?.into_iter().zip((offset..).step_by(8));
            stores
                .flat_map(|(from, at)| [Effect::copy(scratch, from), Effect::Store(scratch, base, at)])
                .collect()
        }
        ("ldr" | "ldur" | "ldp", _) => {
            // The first load of a pair can overwrite the base.
            let (base, offset) = place(operands)?;
            let loads = words(operands)?.into_iter().zip((offset..).step_by(8)).filter_map(|(to, at)| {
                let Operand::Register(to) = to else { return None };
                Some(Effect::Set(to, Operation::Load(WORD), scratch.into(), Operand::signed(at)))
            });
            std::iter::once(Effect::copy(scratch, base)).chain(loads).collect()
        }
        _ => return None,
    })
}

/// The words that a load or a store moves. `None` for any other size.
fn words(operands: &[Arm64Operand]) -> Option<Vec<Operand>> {
    let mut words = Vec::new();
    for operand in operands.iter().take_while(|operand| memory(operand).is_none()) {
        match vector(operand) {
            Some((number, 16)) => words.extend(Register::halves_of_vector(number)?.map(Operand::Register)),
            _ => words.push(value(operand)?),
        }
    }
    Some(words)
}

/// The base and the offset of the operand that is in memory, if it has no index.
fn place(operands: &[Arm64Operand]) -> Option<(Register, i64)> {
    let place = operands.iter().find_map(memory).filter(|place| place.index() == RegId::INVALID_REG)?;
    Some((general(place.base())?, place.disp().into()))
}

fn is_zero(operand: &Arm64Operand) -> bool {
    let zeroes = [Arm64Reg::ARM64_REG_WZR, Arm64Reg::ARM64_REG_XZR];
    matches!(operand.op_type, Kind::Reg(id) if zeroes.contains(&id.0.into()))
}

/// The number of a vector register, and the bytes of it that the operand names.
fn vector(operand: &Arm64Operand) -> Option<(usize, usize)> {
    use Arm64Reg::{ARM64_REG_B0, ARM64_REG_D0, ARM64_REG_H0, ARM64_REG_Q0, ARM64_REG_S0, ARM64_REG_V0};
    let Kind::Reg(id) = operand.op_type else { return None };
    let firsts = [ARM64_REG_B0, ARM64_REG_H0, ARM64_REG_S0, ARM64_REG_D0, ARM64_REG_Q0, ARM64_REG_V0];
    firsts.into_iter().zip([1, 2, 4, 8, 16, 16]).find_map(|(first, bytes)| {
        let number = u32::from(id.0).checked_sub(first).filter(|&number| number < 32)?;
        Some((number as usize, bytes))
    })
}
