//! The values that the walk follows, and the arithmetic on them.

use super::arch::{self, Architecture};
use super::effect::{Operation, Width};
use crate::image::Memory;

/// A greater depth counts as unknown. No stack is this deep, and sums of smaller depths cannot overflow.
const DEPTH_LIMIT: i64 = 1 << 40;
/// To align a frame to a page or more, compilers touch each page on the way down, in a loop.
const PAGE_BYTES: u64 = 4096;
/// A smaller constant is taken for a field's offset and not for a table, even where memory starts at 0.
const LEAST_TABLE_ADDRESS: u64 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Value {
    Constant(u64),
    /// This many bytes below the stack pointer at entry; after realignment, in the worst case.
    Stack(i64),
    /// A `Stack` address that was just aligned to a page or more.
    PageAligned(i64),
    /// A `Stack` address shifted right, which is how Thumb-1 starts to align one.
    ShiftedStack(i64, u8),
    /// Between 0 and this, as the low bits of a `Stack` address are. Xtensa aligns a frame by moving up within it.
    AtMost(u64),
    /// This address plus an unknown index.
    Indexed(u64),
    /// One of the entries of this jump table.
    Entry(Table),
}

/// A jump table. Each destination is `base` plus an entry shifted left.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Table {
    pub start: u64,
    pub width: Width,
    pub shift: u8,
    pub base: u64,
}

/// The result of an operation. In the operands and in the result, `None` is a value that is not known.
#[inline]
pub(super) fn evaluate(
    operation: Operation,
    left: Option<Value>,
    right: Option<Value>,
    architecture: &Architecture,
    memory: &Memory<'_>,
) -> Option<Value> {
    match (operation, left, right) {
        (Operation::FirstKnown, ..) => left.or(right),
        (_, Some(left), Some(right)) => evaluate_known(operation, left, right, architecture, memory),
        (Operation::Add | Operation::Load(_), Some(Value::Constant(address)), None)
        | (Operation::Add | Operation::Load(_), None, Some(Value::Constant(address)))
            if address >= LEAST_TABLE_ADDRESS && memory.starting_at(address).is_some() =>
        {
            evaluate_known(operation, Value::Indexed(address), Value::Constant(0), architecture, memory)
        }
        _ => None,
    }
}

fn evaluate_known(
    operation: Operation,
    left: Value,
    right: Value,
    architecture: &Architecture,
    memory: &Memory<'_>,
) -> Option<Value> {
    use Operation::{Add, And, Load, LoadEntry, Or, ShiftLeft, ShiftRight, Subtract};
    use Value::{AtMost, Constant, Entry, Indexed, PageAligned, ShiftedStack, Stack};
    let wrapped = |value: u64| arch::wrapped(value, architecture.word_bytes);
    let signed =
        |value: u64| Width { bytes: architecture.word_bytes, signed: true }.extend(value).cast_signed();
    let sum = |a: u64, b: u64| wrapped(a.wrapping_add(b));
    Some(match (operation, left, right) {
        (Add, Constant(a), Constant(b)) => Constant(sum(a, b)),
        (Subtract, Constant(a), Constant(b)) => Constant(wrapped(a.wrapping_sub(b))),
        (And, Constant(a), Constant(b)) => Constant(wrapped(a & b)),
        (Or, Constant(a), Constant(b)) => Constant(wrapped(a | b)),
        (ShiftLeft, Constant(a), Constant(by @ ..64)) => Constant(wrapped(a << by)),
        (ShiftRight, Constant(a), Constant(by @ ..64)) => Constant(wrapped(a) >> by),

        (Add, Stack(depth) | PageAligned(depth), Constant(by)) | (Add, Constant(by), Stack(depth)) => {
            Stack(plausible(depth.checked_sub(signed(by)))?)
        }
        (Subtract, Stack(depth) | PageAligned(depth), Constant(by)) => {
            Stack(plausible(depth.checked_add(signed(by)))?)
        }
        (And, Stack(_), Constant(mask)) if signed(mask) > 0 && mask < 1 << 20 => AtMost(mask),
        (Subtract, Constant(from), AtMost(most)) if from >= most && signed(from) > 0 => AtMost(from),
        (Add, Stack(depth), AtMost(_)) => Stack(depth),
        (And, Stack(depth), Constant(mask)) | (And, Constant(mask), Stack(depth)) => {
            aligned(depth, signed(mask).cast_unsigned().wrapping_neg(), architecture)?
        }
        (ShiftRight, Stack(depth), Constant(by @ ..64)) => ShiftedStack(depth, by as u8),
        (ShiftLeft, ShiftedStack(depth, shift), Constant(by)) if by == u64::from(shift) => {
            aligned(depth, 1 << by, architecture)?
        }

        (Add, Indexed(address), Constant(by)) | (Add, Constant(by), Indexed(address)) => {
            Indexed(sum(address, by))
        }
        (Load(width), Constant(a), Constant(b)) => {
            Constant(wrapped(width.extend(memory.read(sum(a, b), width.bytes)?)))
        }
        // A negative offset belongs to the index, as in `table[index - 2]`. But if the address is a multiple
        // of a page, it came from a `lui`, and the offset is the low part of the table's address.
        (Load(width), Indexed(start), Constant(by))
            if signed(by) < 0 && !start.is_multiple_of(PAGE_BYTES) =>
        {
            Entry(Table { start, width, shift: 0, base: 0 })
        }
        (LoadEntry(width), Constant(a), Constant(b)) | (Load(width), Indexed(a), Constant(b)) => {
            Entry(Table { start: sum(a, b), width, shift: 0, base: 0 })
        }
        // The index was itself looked up in a table.
        (Load(width), Entry(Table { base: a @ LEAST_TABLE_ADDRESS.., .. }), Constant(b)) => {
            Entry(Table { start: sum(a, b), width, shift: 0, base: 0 })
        }
        (Add, Entry(table), Constant(by)) | (Add, Constant(by), Entry(table)) => {
            Entry(Table { base: sum(table.base, by), ..table })
        }
        (ShiftLeft, Entry(table @ Table { shift: 0, base: 0, .. }), Constant(by @ ..8)) => {
            Entry(Table { shift: by as u8, ..table })
        }
        _ => return None,
    })
}

fn plausible(depth: Option<i64>) -> Option<i64> {
    depth.filter(|depth| (-DEPTH_LIMIT..DEPTH_LIMIT).contains(depth))
}

/// The lowest that aligning the address at `depth` can take it, given the ABI's alignment at entry.
fn aligned(depth: i64, alignment: u64, architecture: &Architecture) -> Option<Value> {
    let wanted = i64::try_from(alignment).ok().filter(|_| alignment.is_power_of_two())?;
    let assured = wanted.min(architecture.stack_alignment.into());
    let misalignment = (-depth - i64::from(architecture.return_address_bytes)).rem_euclid(assured);
    let depth = plausible(depth.checked_add(wanted - assured + misalignment))?;
    Some(if alignment >= PAGE_BYTES { Value::PageAligned(depth) } else { Value::Stack(depth) })
}
