//! The effects that follow a value through memory and vector registers. Only a listing with moves has them.

use iced_x86::{Instruction, InstructionInfoFactory, Mnemonic, OpAccess, OpKind, Register as Named};

use super::{QUADWORD, address, containing, whole};
use crate::measure::arch::wrapped;
use crate::measure::effect::{Effect, Operand, Operation, Register};
use crate::measure::listing::Listing;

const RAX: Register = Register(0);
const RDX: Register = Register(2);

/// Adds the effects of a move, and tells whether those are all that the instruction has.
pub(super) fn add(
    instruction: &Instruction,
    info: &mut InstructionInfoFactory,
    listing: &mut Listing,
) -> bool {
    listing
        .extend((instruction.rflags_modified() != 0).then_some(Effect::Clobber(Register::DIFFERENCE.bit())));
    listing.extend(comparison(instruction).into_iter().flatten());
    if let Some(effects) = exact(instruction) {
        listing.extend(effects);
        return true;
    }
    if instruction.op0_register().is_vector_register() {
        listing.add(Effect::forget_vector(instruction.op0_register().number()));
    } else if !matches!(info.info(instruction).op0_access(), OpAccess::Read | OpAccess::NoMemAccess)
        && let Some((Operand::Register(base), offset)) = place(instruction, 0)
    {
        listing.extend(Effect::overwrite(base, offset, instruction.memory_size().size()));
    }
    false
}

/// For `je` and `jne`: the effect that puts the last comparison's difference into a `TAKEN_…` register.
pub(super) fn condition(instruction: &Instruction) -> Option<Effect> {
    match instruction.mnemonic() {
        Mnemonic::Je => Some(Effect::copy(Register::TAKEN_IF_ZERO, Register::DIFFERENCE)),
        Mnemonic::Jne => Some(Effect::copy(Register::TAKEN_UNLESS_ZERO, Register::DIFFERENCE)),
        _ => None,
    }
}

fn comparison(instruction: &Instruction) -> Option<[Effect; 3]> {
    let operation = match instruction.mnemonic() {
        Mnemonic::Test => Operation::And,
        Mnemonic::Cmp => Operation::Subtract,
        _ => return None,
    };
    let (to, first) = (Register::DIFFERENCE, instruction.op0_register());
    let is_high_byte = [Named::AH, Named::BH, Named::CH, Named::DH].contains(&first);
    let (left, bytes) = match place(instruction, 0) {
        Some(place) => (load(to, place), instruction.memory_size().size()),
        None => (Effect::copy(to, containing(first).filter(|_| !is_high_byte)?), first.size()),
    };
    let right = match instruction.try_immediate(1) {
        Ok(constant) => Operand::Constant(constant),
        Err(_) => (first == instruction.op1_register()).then_some(to.into())?,
    };
    let mask = Operand::Constant(wrapped(u64::MAX, bytes.clamp(1, 8) as u8));
    Some([
        left,
        Effect::Set(to, operation, to.into(), right),
        Effect::Set(to, Operation::And, to.into(), mask),
    ])
}

fn load(to: Register, (base, offset): (Operand, i64)) -> Effect {
    Effect::Set(to, Operation::Load(QUADWORD), base, Operand::signed(offset))
}

fn exact(instruction: &Instruction) -> Option<Vec<Effect>> {
    use Mnemonic::{Mov, Movaps, Movdqa, Movdqu, Movups, Vmovaps, Vmovdqa, Vmovdqu, Vmovups};
    let (first, second) = (instruction.op0_register(), instruction.op1_register());
    let is_zeroing = first == second && [Named::None, first].contains(&instruction.op2_register());
    let constant = |operand| instruction.try_immediate(operand).ok().map(Operand::Constant);
    let scratch = Register::SCRATCH;
    Some(match instruction.mnemonic() {
        Mnemonic::Xor if is_zeroing && first.size() >= 4 => {
            vec![Effect::copy(containing(first)?, Operand::ZERO)]
        }
        Mnemonic::Xorps | Mnemonic::Pxor | Mnemonic::Vxorps | Mnemonic::Vpxor if is_zeroing => {
            halves(first)?.map(|half| Effect::copy(half, Operand::ZERO)).into()
        }
        Mov if first.is_gpr32() && second.is_gpr32() => {
            vec![Effect::low_half(containing(first)?, containing(second)?)]
        }
        // Code that is optimised for size clears a word with `and`.
        Mov | Mnemonic::And if instruction.memory_size().size() == 8 => {
            let (Operand::Register(base), offset) = place(instruction, 0)? else { return None };
            let value = whole(second).map(Operand::Register).or_else(|| constant(1));
            let value = value.filter(|&value| instruction.mnemonic() == Mov || value == Operand::ZERO)?;
            vec![Effect::copy(scratch, value), Effect::Store(scratch, base, offset)]
        }
        Movups | Movaps | Movdqu | Movdqa | Vmovups | Vmovaps | Vmovdqu | Vmovdqa => {
            match (place(instruction, 0), place(instruction, 1)) {
                (Some((Operand::Register(base), at)), _) => {
                    let [low, high] = halves(second)?;
                    vec![Effect::Store(low, base, at), Effect::Store(high, base, at.wrapping_add(8))]
                }
                (_, Some((base, at))) => {
                    let [low, high] = halves(first)?;
                    vec![load(low, (base, at)), load(high, (base, at.wrapping_add(8)))]
                }
                _ => return None,
            }
        }
        Mnemonic::Push => vec![
            Effect::copy(scratch, whole(first).map(Operand::Register).or_else(|| constant(0))?),
            Effect::Push(8),
            Effect::Store(scratch, Register::STACK, 0),
        ],
        Mnemonic::Pop => vec![
            load(whole(first)?, (Register::STACK.into(), 0)),
            Effect::offset(Register::STACK, Register::STACK, 8),
        ],
        // Without optimisation, `64 * 1024` is worked out at run time.
        Mnemonic::Mul => vec![
            Effect::Set(RAX, Operation::Multiply, RAX.into(), whole(first)?.into()),
            Effect::Clobber(RDX.bit()),
        ],
        _ => return None,
    })
}

/// The base and the offset of an operand that is in memory, and has no index.
fn place(instruction: &Instruction, operand: u32) -> Option<(Operand, i64)> {
    let is_plain =
        instruction.op_kind(operand) == OpKind::Memory && instruction.memory_index() == Named::None;
    let (base, Operand::Constant(offset)) = address(instruction).filter(|_| is_plain)? else { return None };
    Some((base, offset.cast_signed()))
}

fn halves(vector: Named) -> Option<[Register; 2]> {
    Register::halves_of_vector(vector.number()).filter(|_| vector.is_xmm())
}
