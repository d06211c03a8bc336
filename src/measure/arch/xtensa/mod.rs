//! Xtensa as the ESP32 and the ESP8266 run it, with register windows or without.
//!
//! capstone 5 does not know it. Its encoding is regular enough to be read from the fields of the ISA manual.

mod encoding;
mod layout;
#[cfg(test)]
mod tests;

use self::encoding::Encoding;
use super::{Architecture, PassingRegisters};
use crate::measure::effect::{Effect, Flow, Operand, Operation, Register, Width};
use crate::measure::listing::Listing;

/// A windowed call renames its caller's registers. So the walk gets six made-up ones for the arguments, which
/// the call fills and the callee's `entry` reads.
const FIRST_ARGUMENT: u8 = 16;
const ARGUMENTS: u64 = 0b11_1111 << FIRST_ARGUMENT;
/// Holds the destination of a call, whose own register may be among those that the callee gets.
const TARGET: Register = Register(22);
/// a0 and a2 to a15.
const GENERAL: u64 = 0xFFFD;
/// a2 to a5.
const RESULTS: u64 = 0b11_1100;
/// When the register file is full, the first four registers of a function's caller go below its stack pointer.
const SPILL_AREA: Effect = Effect::Touch(Register::STACK, -16);

pub(super) const WINDOWED: Architecture = Architecture {
    decode: |start, bytes, listing| decode(true, start, bytes, listing),
    decode_a32: None,
    word_bytes: 4,
    code_address_mask: u64::MAX,
    return_address_bytes: 0,
    stack_alignment: 16,
    // Compilers use `call8`, which keeps a0 to a7. Any other call clobbers the rest itself.
    caller_saved: 0xFF00 | ARGUMENTS | TARGET.bit(),
    arguments: [Register(16), Register(17), Register(18), Register(19)],
    passing: Some(PassingRegisters { arguments: ARGUMENTS, results: RESULTS }),
    convention: None,
};

pub(super) const CALL0: Architecture = Architecture {
    decode: |start, bytes, listing| decode(false, start, bytes, listing),
    // a0, and a2 to a11.
    caller_saved: 0x0FFD | TARGET.bit(),
    arguments: [Register(2), Register(3), Register(4), Register(5)],
    passing: Some(PassingRegisters { arguments: 0b1111_1100, results: RESULTS }),
    ..WINDOWED
};

fn decode(is_windowed: bool, start: u64, bytes: &[u8], listing: &mut Listing) {
    // The start and the end of the latest zero-overhead loop. They do not nest.
    let mut repeated = None;
    for (offset, encoding) in layout::instructions(start, bytes) {
        let address = start.wrapping_add(offset as u64);
        let Some(code) = encoding else {
            listing.finish(address, 1, if bytes[offset] == 0 { Flow::Padding } else { Flow::Invalid });
            continue;
        };
        let mut flow = code.flow();
        match flow {
            Flow::Call(target) => flow = call(code, target, is_windowed, listing),
            Flow::Next if leaves_handler(&bytes[offset..]) => {}
            Flow::Next => {
                let effects = effects(code);
                let moves_stack = effects.iter().any(|effect| effect.writes(Register::STACK));
                listing.extend(effects.into_iter().chain((is_windowed && moves_stack).then_some(SPILL_AREA)));
            }
            _ => {}
        }
        if let Some((first, end)) = repeated
            && end == code.end()
            && matches!(flow, Flow::Next | Flow::Padding)
        {
            flow = Flow::Branch(first);
        }
        repeated = code.end_of_loop().map(|end| (code.end(), end)).or(repeated);
        listing.finish(address, code.length(), flow);
    }
}

/// `l32i a1, a1, N; rsync; rfi` or `rfe`: a handler takes up the stack pointer that it saved, and is done.
fn leaves_handler(bytes: &[u8]) -> bool {
    matches!(
        bytes,
        [0x18, _, 0x10, 0x20, 0, _, 0x30..=0x3F, 0, ..]
            | [0x12, 0x21, _, 0x10, 0x20, 0, _, 0x30..=0x3F, 0, ..]
    )
}

fn numbered(number: u8) -> Register {
    if number == 1 { Register::STACK } else { Register(number) }
}

fn call(code: Encoding, mut target: Operand, is_windowed: bool, listing: &mut Listing) -> Flow {
    if let Operand::Register(register) = target {
        listing.add(Effect::copy(TARGET, register));
        target = TARGET.into();
    }
    match 4 * (code.t() & 3) {
        0 if is_windowed => listing.add(Effect::Clobber(CALL0.caller_saved & GENERAL)),
        0 => {}
        window => {
            let passed = (window + 2..16).take(6).map(Register);
            listing.extend(
                (FIRST_ARGUMENT..).map(Register).zip(passed).map(|(to, from)| Effect::copy(to, from)),
            );
            listing.add(Effect::Clobber(GENERAL >> window << window));
        }
    }
    Flow::Call(target)
}

/// What an instruction that does not jump does to the general registers.
fn effects(code: Encoding) -> Vec<Effect> {
    use Operation::{Add, And, Or, ShiftLeft, ShiftRight, Subtract};
    let [r, s, t] = [code.r(), code.s(), code.t()].map(numbered);
    let constant = |value: u8| Operand::Constant(value.into());
    let set = |to, operation, left: Register, right| Effect::Set(to, operation, left.into(), right);
    let load = |bytes: u8, signed, index: u8| {
        set(
            t,
            Operation::Load(Width { bytes, signed }),
            s,
            Operand::Constant(u64::from(bytes) * u64::from(index)),
        )
    };
    let small = i64::from(code.imm8().cast_signed());
    let effect = match (code.op0(), code.op1(), code.op2()) {
        (0, 0, 0) => match code.r() {
            // `movsp`, then `rsil`, then `syscall`.
            1 => Effect::copy(t, s),
            6 => Effect::Clobber(t.bit()),
            5 => Effect::Clobber(Register(2).bit()),
            _ => return Vec::new(),
        },
        (0, 0, 1 | 2) if s == t => Effect::copy(r, s),
        (0, 0, 1) => set(r, And, s, t.into()),
        (0, 0, 2) => set(r, Or, s, t.into()),
        (0, 0, 4) => match code.r() {
            // `rer`, `nsa` and `nsau`, then `rotw`. The rest set the amount of a shift.
            6 | 14 | 15 => Effect::Clobber(t.bit()),
            8 => Effect::Clobber(GENERAL),
            _ => return Vec::new(),
        },
        (0, 0, 6) if code.s() == 0 => Effect::Set(r, Subtract, Operand::ZERO, t.into()),
        (0, 0, 8) | (10, ..) => set(r, Add, s, t.into()),
        (0, 0, 12) => set(r, Subtract, s, t.into()),
        // `addx4` and its like, which index a table.
        (0, 0, kind @ 9..) => {
            let scaled = set(Register::SCRATCH, ShiftLeft, s, constant(kind & 3));
            return vec![scaled, set(r, if kind < 12 { Add } else { Subtract }, Register::SCRATCH, t.into())];
        }
        (0, 1, high @ (0 | 1)) => set(r, ShiftLeft, s, constant(32 - (high << 4 | code.t()))),
        (0, 1, 4) => set(r, ShiftRight, t, constant(code.s())),
        // `extui`.
        (0, high @ (4 | 5), bits) => {
            let shifted = set(Register::SCRATCH, ShiftRight, t, constant((high & 1) << 4 | code.s()));
            return vec![shifted, set(r, And, Register::SCRATCH, Operand::Constant((2 << bits) - 1))];
        }
        (0, 3, 8..=13) => Effect::Either(r, s),
        // `wsr`, `wur`, `s32e` and `s32nb`.
        (0, 3, 1 | 15) | (0, 9, 4 | 5) => Effect::Keep(t.into()),
        // The lookups of the MMU, `xsr`, `rsr` and `l32e`.
        (0, 0, 5) | (0, 1, 6) | (0, 3 | 9, 0) => Effect::Clobber(t.bit()),
        // Conversions from a float, and `rfr`.
        (0, 10, 8..=11 | 14) => Effect::Clobber(r.bit()),
        (0, 10, 15) if code.t() == 4 => Effect::Clobber(r.bit()),
        // The rest of the floats and the booleans.
        (0, 10, _) | (0, 11, ..=13) | (0, 2, ..=4) | (0, 8, 0 | 4) => return Vec::new(),
        (0, 8, 1 | 5) => set(s, Add, s, t.into()),
        (0, 0, 3 | 6) | (0, 1, 2 | 3 | 8..=13) | (0, 2 | 3, _) => Effect::Clobber(r.bit()),
        (1, ..) => {
            let word = Operation::Load(Width { bytes: 4, signed: false });
            Effect::Set(t, word, Operand::Constant(code.literal()), Operand::ZERO)
        }
        (2, ..) => match code.r() {
            0 => load(1, false, code.imm8()),
            1 | 9 => load(2, code.r() == 9, code.imm8()),
            2 | 11 => load(4, false, code.imm8()),
            4 | 5 => Effect::StoreBytes(t, code.r() - 3, s, i64::from(code.r() - 3) * i64::from(code.imm8())),
            6 | 15 => Effect::Store(t, s, 4 * i64::from(code.imm8())),
            10 => Effect::copy(t, Operand::signed(code.movi_immediate())),
            12 => Effect::offset(t, s, small),
            13 => Effect::offset(t, s, small << 8),
            // `s32c1i`.
            14 => return vec![Effect::Keep(t.into()), Effect::Clobber(t.bit())],
            _ => return Vec::new(),
        },
        // The load or store of a float, which can move its base.
        (3, ..) if code.r() & 8 == 0 => return Vec::new(),
        (3, ..) => Effect::offset(s, s, 4 * i64::from(code.imm8())),
        (6, ..) => {
            let Some(bytes) = code.entry_bytes() else { return Vec::new() };
            let arguments = (0..6).map(|it| Effect::copy(Register(2 + it), Register(FIRST_ARGUMENT + it)));
            return arguments.chain([Effect::offset(Register::STACK, s, -bytes)]).collect();
        }
        (8, ..) => load(4, false, code.r()),
        (9, ..) => Effect::Store(t, s, 4 * i64::from(code.r())),
        (11, ..) => Effect::offset(r, s, if code.t() == 0 { -1 } else { code.t().into() }),
        (12, ..) => {
            let value = i64::from(code.t() << 4 | code.r());
            Effect::copy(s, Operand::signed(if value < 96 { value } else { value - 128 }))
        }
        (13, ..) if code.r() == 0 => Effect::copy(t, s),
        (13, ..) => return Vec::new(),
        // A vendor's own, such as the ESP32-S3's vector instructions. No compiler makes a frame with those.
        _ => Effect::Clobber(GENERAL),
    };
    vec![effect]
}
