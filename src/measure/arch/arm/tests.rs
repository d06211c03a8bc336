use super::*;

const START: u64 = 0x1000;
/// Aligned to 8 bytes and no more.
const ENTRY_STACK: u32 = 0x2000_0038;

/// The code is written as a disassembler prints it: in halfwords.
fn listing(pieces: &[&[u16]]) -> Listing {
    let mut listing = Listing::default();
    for piece in pieces {
        let bytes: Vec<u8> = piece.iter().flat_map(|halfword| halfword.to_le_bytes()).collect();
        listing.append(&CORTEX_M, listing.instructions.last().map_or(START, |last| last.end()), &bytes);
    }
    listing
}

fn flows(listing: &Listing) -> Vec<Flow> {
    listing.instructions.iter().map(|instruction| instruction.flow).collect()
}

/// Runs the effects on real numbers, and gives the depth after each instruction that changes it.
fn depths(code: &[u16]) -> Vec<i32> {
    let listing = listing(&[code]);
    let mut registers = [None; 64];
    registers[usize::from(Register::STACK.0)] = Some(ENTRY_STACK);
    let mut depths = vec![0];
    for &effect in listing.effects(0..=listing.instructions.len() - 1) {
        let value = |operand| match operand {
            Operand::Register(Register(number)) => registers[usize::from(number)],
            Operand::Constant(value) => Some(value as u32),
        };
        if let Effect::Set(Register(to), operation, left, right) = effect {
            registers[usize::from(to)] = value(left).zip(value(right)).map(|(left, right)| match operation {
                Operation::Add => left.wrapping_add(right),
                Operation::Subtract => left.wrapping_sub(right),
                Operation::Multiply => left.wrapping_mul(right),
                Operation::And => left & right,
                Operation::Or => left | right,
                Operation::ShiftLeft => left << right,
                Operation::ShiftRight => left >> right,
                Operation::FirstKnown => left,
                Operation::Load(_) | Operation::LoadEntry(_) => panic!("there is no memory"),
            });
        } else if let Effect::Clobber(set) = effect {
            (0..64).filter(|number| set >> number & 1 == 1).for_each(|number| registers[number] = None);
        }
        let stack = registers[usize::from(Register::STACK.0)].expect("the stack pointer is followed");
        depths.push(ENTRY_STACK.wrapping_sub(stack).cast_signed());
    }
    depths.dedup();
    depths.split_off(1)
}

#[test]
fn every_kind_of_push_and_pop_moves_the_stack_pointer() {
    // push {r4, r6, r7, lr}; vpush {d8, d9}; str r8, [sp, #-4]!; strd r0, r1, [sp, #-8]!
    let pushes = [0xB5D0, 0xED2D, 0x8B04, 0xF84D, 0x8D04, 0xE96D, 0x0102];
    assert_eq!(depths(&pushes), [16, 32, 36, 44]);
    // ldrd r0, r1, [sp], #8; vpop {s16, s17}; ldr pc, [sp], #4
    let pops = [0xE8FD, 0x0102, 0xECBD, 0x8A02, 0xF85D, 0xFB04];
    assert_eq!(depths(&pops), [-8, -16, -20]);
    assert_eq!(flows(&listing(&[&pops])), [Flow::Next, Flow::Next, Flow::Return]);
}

#[test]
fn a_large_frame_is_allocated_through_a_register() {
    // movs r6, #1; lsls r6, r6, #12; adds r6, #8; rsbs r6, r6, #0; add sp, r6
    assert_eq!(depths(&[0x2601, 0x0336, 0x3608, 0x4276, 0x44B5]), [4104]);
    // movs r6, #7; mvns r6, r6; add sp, r6
    assert_eq!(depths(&[0x2607, 0x43F6, 0x44B5]), [8]);
    // movw r4, #0x86a0; movt r4, #1; sub.w sp, sp, r4
    assert_eq!(depths(&[0xF248, 0x64A0, 0xF2C0, 0x0401, 0xEBAD, 0x0D04]), [100_000]);
}

#[test]
fn a_realigned_stack_is_restored_from_the_frame_pointer() {
    // push {r4, r6, r7, lr}; add r7, sp, #8; mov r4, sp; bfc r4, #0, #6; mov sp, r4
    let prologue = [0xB5D0, 0xAF02, 0x466C, 0xF36F, 0x0405, 0x46A5];
    // subs r4, r7, #7; subs r4, #1; mov sp, r4
    let epilogue = [0x1FFC, 0x3C01, 0x46A5];
    assert_eq!(depths(&[&prologue[..], &epilogue].concat()), [16, 56, 16]);
}

#[test]
fn a_literal_is_found_from_the_aligned_program_counter() {
    // nop; ldr r6, [pc, #40]
    let word = Operation::Load(Width { bytes: 4, signed: false });
    let load = Effect::Set(Register(6), word, Operand::Constant(START + 4), Operand::Constant(40));
    assert_eq!(listing(&[&[0xBF00, 0x4E0A]]).effects(1..=1), [load]);
}

#[test]
fn a_jump_to_a_register_that_was_just_popped_is_a_return() {
    // pop {r1}; add sp, #8; bx r1; bx r1
    let flows = flows(&listing(&[&[0xBC02, 0xB002, 0x4708, 0x4708]]));
    assert_eq!(flows[2..], [Flow::Return, Flow::Jump(Register(1).into())]);
}

#[test]
fn a_conditional_return_leaves_the_other_path_with_its_frame() {
    // itee ne; movne r0, #1; addeq sp, #8; popeq {r4, pc}
    let code = [0xBF12, 0x2001, 0xB002, 0xBD10];
    let listing = listing(&[&code]);
    assert_eq!(flows(&listing), [Flow::Branch(START + 8), Flow::Next, Flow::Next, Flow::Return]);
    assert_eq!(listing.effects(0..=1), [Effect::Clobber(Register(0).bit())]);
    assert_eq!(depths(&code), [-8, -16]);
}

#[test]
fn an_epilogue_in_two_blocks_is_one_branch() {
    // it eq; addeq sp, #8; it eq; popeq {r4, pc}
    let flows = flows(&listing(&[&[0xBF08, 0xB002, 0xBF08, 0xBD10]]));
    assert_eq!(flows, [Flow::Branch(START + 8), Flow::Next, Flow::Next, Flow::Return]);
}

#[test]
fn a_move_of_the_stack_pointer_on_the_unfollowed_condition_is_not_lost() {
    // itte eq; moveq r0, #1; addeq sp, #8; movne r1, #2
    let listing = listing(&[&[0xBF06, 0x2001, 0xB002, 0x2102]]);
    assert_eq!(listing.effects(0..=0), [Effect::Clobber(Register(0).bit() | Register::STACK.bit())]);
}

#[test]
fn a_block_ends_with_its_piece() {
    // it eq, and in the next piece: b .
    assert_eq!(flows(&listing(&[&[0xBF08], &[0xE7FE]]))[1], Flow::Jump(Operand::Constant(START + 2)));
}

#[test]
fn decoding_goes_on_after_what_capstone_refuses() {
    // (undefined); mrc p7, #0, r2, c1, c2, #0; udf #249; bx lr; (half an instruction)
    let listing = listing(&[&[0xFFFF, 0xFFFF, 0xEE11, 0x2712, 0xDEF9, 0x4770, 0xF000]]);
    assert_eq!(flows(&listing), [Flow::Invalid, Flow::Next, Flow::Trap, Flow::Return, Flow::Invalid]);
    assert_eq!(listing.effects(1..=1), [Effect::Clobber(Register(2).bit())]);
}
