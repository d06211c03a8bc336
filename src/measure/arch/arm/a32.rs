//! A32, in which every instruction has a condition.
//!
//! A conditional instruction becomes two of half the length: a guard that may branch past it, and its body.
//! Neighbours with the same condition run together or not at all, as the parts of an epilogue must.

use capstone::arch::arm::ArmInsn::*;
use capstone::arch::arm::ArmShift;
use capstone::{Arch, ExtraMode, Mode};
use rustc_hash::FxHashSet;

use super::decoded::{Decoded, PC, numbered};
use super::{Disassembler, effects};
use crate::measure::effect::{Effect, Flow, Operand, Register};
use crate::measure::listing::Listing;

const LENGTH: u8 = 4;
const HALF: u8 = LENGTH / 2;
/// The condition codes 14 and 15 both mean that the instruction always runs.
const ALWAYS: u8 = 14;
/// `mov r0, r0` and zeros, which align code where there is no `nop`.
const FILLERS: [u32; 2] = [0xE1A0_0000, 0];
/// `mov lr, pc`, without its condition bits. Before `blx` existed, this and a jump after it made a call.
const LINK: u32 = 0x01A0_E00F;

thread_local! {
    static DISASSEMBLER: Disassembler =
        Disassembler::new(Arch::ARM, Mode::Arm, &[ExtraMode::V8], |_| LENGTH).or_else(unknown_to_capstone);
}

pub(super) fn decode(start: u64, bytes: &[u8], listing: &mut Listing) {
    let words = Vec::from_iter(bytes.chunks(LENGTH.into()).map(word_of));
    let mut unconditional = if listing.has_moves { Listing::with_moves() } else { Listing::default() };
    let mut sets_flags = vec![true; words.len()];
    let (mut in_table, mut has_looked_up, mut is_realigned) = (false, false, false);
    DISASSEMBLER.with(|disassembler| {
        disassembler.decode(start, bytes, &mut unconditional, |instruction, detail, listing| {
            let Some(decoded) = Decoded::new(instruction, detail, true) else { return Flow::Invalid };
            let index = listing.instructions.len();
            let is_jump = |index: usize| words.get(index).is_some_and(|word| word >> 24 == 0xEA);
            sets_flags[index] = decoded.sets_flags();
            let follows_load =
                std::mem::replace(&mut has_looked_up, decoded.memory().is_some_and(|it| it.index.is_some()));
            // `add pc, pc, r0, lsl #2` skips some of the instructions after it, which are mostly a row of jumps.
            if skips_instructions(&decoded) && !follows_load {
                in_table = true;
                return Flow::Next;
            }
            in_table &= is_jump(index) && is_jump(index + 1);
            if let Some(bytes) = realignment(&words[..=index], &mut is_realigned) {
                listing.add(Effect::offset(Register::STACK, Register::STACK, bytes));
                return Flow::Next;
            }
            effects::add(&decoded, listing);
            let is_linked = index.checked_sub(1).is_some_and(|previous| words[previous] << 4 == LINK << 4);
            match super::flow(&decoded, None, listing) {
                Flow::Jump(Operand::Constant(case)) if in_table => Flow::Branch(case),
                Flow::Jump(target) if is_linked => Flow::Call(target),
                Flow::Branch(target) => Flow::Jump(Operand::Constant(target)),
                _ if FILLERS.contains(&words[index]) => Flow::Padding,
                flow => flow,
            }
        });
    });
    let condition = |&word: &u32| Some((word >> 28) as u8).filter(|&it| it < ALWAYS && word != 0);
    add_conditions(&unconditional, &Vec::from_iter(words.iter().map(condition)), &sets_flags, listing);
}

/// Gives 0 for fewer than four bytes, as can be left at the end of a piece.
fn word_of(bytes: &[u8]) -> u32 {
    bytes.try_into().map_or(0, u32::from_le_bytes)
}

/// An exception handler aligns its stack with `and r0, sp, #7; sub sp, sp, r0`, and undoes that with
/// `add sp, sp, r0`. If the last of `words` is that `sub` or `add`, gives the most that it moves the stack pointer.
fn realignment(words: &[u32], is_realigned: &mut bool) -> Option<i64> {
    const SUB_SP: u32 = 0xE04D_D000;
    const ADD_SP: u32 = 0xE08D_D000;
    const AND: u32 = 0xE200_0000;
    let [.., before, last] = *words else { return None };
    let masks = [4, 7].map(|mask| AND | (last & 0xF) << 12 | mask);
    let bytes = match last & !0xF {
        SUB_SP if masks.contains(&(before & !0xF_0000)) => -4,
        ADD_SP if *is_realigned => 4,
        _ => return None,
    };
    *is_realigned = bytes < 0;
    Some(bytes)
}

fn skips_instructions(decoded: &Decoded<'_>) -> bool {
    decoded.id == ARM_INS_ADD
        && [0, 1].map(|index| decoded.register(index)) == [Some(PC); 2]
        && matches!(decoded.shift(2), ArmShift::Lsl(2..))
}

/// In v8 mode capstone refuses `swp`, and the instructions of the coprocessors that Armv8 dropped.
fn unknown_to_capstone(encoding: &[u8], listing: &mut Listing) -> Flow {
    let word = word_of(encoding);
    let registers = [12, 16].map(|lowest| numbered((word >> lowest & 0xF) as u8).bit());
    let (is_swap, is_of_coprocessor) = (word & 0x0FB0_0FF0 == 0x0100_0090, word >> 26 & 3 == 3);
    let moves_stack = word >> 25 & 7 == 6 && word >> 21 & 1 == 1 && registers[1] == Register::STACK.bit();
    match word {
        _ if word & 0xFFF0_00F0 == 0xE7F0_00F0 => Flow::Trap,
        _ if is_swap || (is_of_coprocessor && !moves_stack) => {
            listing.add(Effect::Clobber((registers[0] | registers[1]) & !Register::STACK.bit()));
            Flow::Next
        }
        _ => Flow::Invalid,
    }
}

/// Where control goes on after one conditional instruction.
#[derive(Clone, Copy, Default)]
struct Onward {
    if_run: u64,
    if_skipped: u64,
    /// The next instruction has the same condition or the opposite one, and the flags are still the same.
    decides_next: bool,
}

/// Appends the instructions of `code`, with each conditional one split into a guard and a body. `conditions` and
/// `sets_flags` have one entry for each instruction.
fn add_conditions(code: &Listing, conditions: &[Option<u8>], sets_flags: &[bool], listing: &mut Listing) {
    let mut onward = vec![Onward::default(); conditions.len()];
    for (index, instruction) in code.instructions.iter().enumerate().rev() {
        let (next, next_body) = (instruction.end(), instruction.end().wrapping_add(HALF.into()));
        // Opposite conditions differ in their lowest bit.
        let difference =
            conditions[index].zip(conditions.get(index + 1).copied().flatten()).map(|(a, b)| a ^ b);
        let (if_run, if_skipped) = match difference {
            Some(0) => (next_body, onward[index + 1].if_skipped),
            Some(1) => (onward[index + 1].if_skipped, next_body),
            _ => (next, next),
        };
        let keeps_flags = !sets_flags[index] && !matches!(instruction.flow, Flow::Call(_));
        let decides_next = keeps_flags && if_run != next;
        onward[index] = Onward { if_run: if keeps_flags { if_run } else { next }, if_skipped, decides_next };
    }
    let targets = FxHashSet::from_iter(code.branches().map(|(_, target)| target));
    for (index, instruction) in code.instructions.iter().enumerate() {
        let effects = code.effects(index..=index).iter().copied();
        if conditions[index].is_none() {
            listing.extend(effects);
            listing.finish(instruction.address, instruction.length, instruction.flow);
            continue;
        }
        // If the previous instruction settles this one's condition, every path skips this guard. It then becomes
        // padding, or else the walk would take it for code that is reached in a hidden way.
        let is_decided = index > 0 && onward[index - 1].decides_next && !targets.contains(&index);
        let Onward { if_run, if_skipped, decides_next } = onward[index];
        listing.finish(
            instruction.address,
            HALF,
            if is_decided { Flow::Padding } else { Flow::Branch(if_skipped) },
        );
        listing.extend(effects);
        let flow = match instruction.flow {
            Flow::Next | Flow::Padding if decides_next => Flow::Jump(Operand::Constant(if_run)),
            flow => flow,
        };
        listing.finish(instruction.address.wrapping_add(HALF.into()), HALF, flow);
    }
}
