//! Finds where instructions start.
//!
//! After a jump, the assembler pads with zeros, and an instruction can start with a zero too. Reading on from
//! the first byte to the last would fall out of step there, so the branches are followed instead.

use std::collections::VecDeque;

use super::encoding::Encoding;
use crate::measure::effect::{Flow, Operand};

/// The offset of each instruction, in order, and of each byte that is part of none.
pub(super) fn instructions(start: u64, bytes: &[u8]) -> Vec<(usize, Option<Encoding>)> {
    let (mut found, mut is_taken) = (Vec::new(), vec![false; bytes.len()]);
    for gap in 0..bytes.len() {
        if is_taken[gap] {
            continue;
        }
        // No branch leads here, but a jump table may.
        let is_padding =
            gap > 0 && is_padding(start.wrapping_add(gap as u64), &bytes[gap..], !is_taken[gap - 1]);
        let mut pending = VecDeque::from_iter((!is_padding).then_some(gap));
        while let Some(offset) = pending.pop_back() {
            let code =
                bytes.get(offset..).and_then(|rest| Encoding::at(start.wrapping_add(offset as u64), rest));
            let Some(code) = code else { continue };
            let end = offset + usize::from(code.length());
            if offset < gap || is_taken[offset..end].contains(&true) {
                continue;
            }
            is_taken[offset..end].fill(true);
            found.push((offset, Some(code)));
            let flow = code.flow();
            if let Flow::Branch(target) | Flow::Jump(Operand::Constant(target)) = flow {
                pending.extend(usize::try_from(target.wrapping_sub(start)));
            }
            // Not every call returns, so a zero after one may be padding. It is decoded last, after the targets of
            // all the branches.
            match flow {
                Flow::Call(_) if bytes.get(end) == Some(&0) => pending.push_front(end),
                Flow::Call(_) | Flow::Next | Flow::Padding | Flow::Branch(_) => pending.push_back(end),
                _ => {}
            }
        }
        found.extend((!is_taken[gap]).then_some((gap, None)));
    }
    found.sort_unstable_by_key(|&(offset, _)| offset);
    found
}

/// Few instructions start with a zero, and padding mostly ends at a multiple of four.
fn is_padding(address: u64, bytes: &[u8], follows_padding: bool) -> bool {
    match bytes {
        [0] | [0, 0, ..] => true,
        // `ssr` or `ssl`, `slli` by 16, `sext` and `sll`.
        [0, ..=0x1F, 0x40, ..] | [0, _, 0x11 | 0x23 | 0xA1, ..] => {
            address % 4 == 3 || (follows_padding && !address.is_multiple_of(4))
        }
        _ => bytes.starts_with(&[0]),
    }
}
