use super::*;

const START: u64 = 0x4000_1000;

fn flows(bytes: &[u8]) -> Vec<(u64, Flow)> {
    let mut listing = Listing::default();
    listing.append(&WINDOWED, START, bytes);
    listing.instructions.iter().map(|it| (it.address - START, it.flow)).collect()
}

#[test]
fn a_zero_after_a_jump_is_padding_unless_a_branch_leads_to_it() {
    // beqz.n a2, 1f; retw.n; (padding); 1: slli a2, a3, 16; retw.n
    let flows = flows(&[0x8C, 0x12, 0x1D, 0xF0, 0x00, 0x00, 0x23, 0x11, 0x1D, 0xF0]);
    let branch = Flow::Branch(START + 5);
    assert_eq!(
        flows,
        [(0, branch), (2, Flow::Return), (4, Flow::Padding), (5, Flow::Next), (8, Flow::Return)]
    );
}

#[test]
fn the_last_instruction_of_a_loop_leads_back_to_its_first() {
    // loopnez a4, 1f; addi.n a2, a2, 1; addi.n a3, a3, 1; 1: retw.n
    let flows = flows(&[0x76, 0x94, 0x03, 0x1B, 0x22, 0x1B, 0x33, 0x1D, 0xF0]);
    assert_eq!(flows[..3], [(0, Flow::Branch(START + 7)), (3, Flow::Next), (5, Flow::Branch(START + 3))]);
}
