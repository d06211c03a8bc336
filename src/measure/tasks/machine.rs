//! The constants that registers and memory hold at one point of a run.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::measure::arch::wrapped;
use crate::measure::effect::{Effect, Operand, Operation, Register, Width};
use crate::measure::program::Program;
use crate::measure::value::{Value, evaluate};

/// The made-up addresses of the simulated stack, chosen where no program has data.
const STACK: Range<u64> = 0xF000_0000..0xF100_0000;
const STACK_AT_ENTRY: u64 = 0xF0F0_0000;
/// Memory is kept in cells of this size, the smallest that holds an address or a stack's size.
const CELL_BYTES: u64 = 4;
/// How many bytes behind a pointer a callee is taken to overwrite. It also limits how much of a `memcpy` is
/// simulated.
const MOST_OBJECT_BYTES: u64 = 128;

#[derive(Clone, PartialEq)]
pub(super) struct Machine {
    /// A register that is missing has an unknown value.
    registers: BTreeMap<Register, u64>,
    /// The cells that were written, by their address, with `None` for an unknown value. A cell that is missing is
    /// unknown on the stack, and elsewhere has the value that it has in the file.
    cells: BTreeMap<u64, Option<u32>>,
}

impl Machine {
    pub fn at_entry() -> Self {
        Self { registers: [(Register::STACK, STACK_AT_ENTRY)].into(), cells: BTreeMap::new() }
    }

    pub fn get(&self, operand: impl Into<Operand>) -> Option<u64> {
        match operand.into() {
            Operand::Constant(value) => Some(value),
            Operand::Register(register) => self.registers.get(&register).copied(),
        }
    }

    pub fn forget(&mut self, registers: u64) {
        self.registers.retain(|register, _| registers & register.bit() == 0);
    }

    /// `unwritten` reads what the run has not written.
    pub fn load(&self, address: u64, bytes: u8, unwritten: impl Fn() -> Option<u64>) -> Option<u64> {
        let cells = cells_of(address, bytes.into()).map(|cell| self.cells.get(&cell));
        if cells.clone().all(|cell| cell.is_none()) {
            return unwritten();
        }
        let whole = cells.rev().try_fold(0, |high: u64, cell| Some(high << 32 | u64::from((*cell?)?)))?;
        Some(wrapped(whole >> (8 * (address % CELL_BYTES)), bytes))
    }

    pub fn store(&mut self, address: u64, bytes: u64, value: Option<u64>) {
        let mut value = value.filter(|_| (address | bytes).is_multiple_of(CELL_BYTES));
        for cell in cells_of(address, bytes) {
            if value.is_none() && STACK.contains(&cell) {
                self.cells.remove(&cell);
            } else {
                self.cells.insert(cell, value.map(|value| value as u32));
            }
            value = value.map(|value| value >> 32);
        }
    }

    /// Forgets a variable on the stack, whose address a callee was given.
    pub fn overwrite(&mut self, address: u64) {
        if STACK.contains(&address) {
            self.store(address, MOST_OBJECT_BYTES, None);
        }
    }

    pub fn copy(&mut self, [to, from, length]: [u64; 3], program: &Program<'_, '_>) {
        for offset in (0..length.min(MOST_OBJECT_BYTES)).step_by(CELL_BYTES as usize) {
            let (from, bytes) = (from.wrapping_add(offset), CELL_BYTES as u8);
            let value = self.load(from, bytes, || program.image.memory.read(from, bytes));
            self.store(to.wrapping_add(offset), CELL_BYTES.min(length - offset), value);
        }
    }

    /// Keeps what also holds on another path, and tells whether that changed anything.
    pub fn join(&mut self, other: &Self) -> bool {
        let before = self.clone();
        self.registers.retain(|register, value| other.registers.get(register) == Some(value));
        for &cell in before.cells.keys().chain(other.cells.keys()) {
            if before.cells.get(&cell) != other.cells.get(&cell) {
                self.store(cell, CELL_BYTES, None);
            }
        }
        *self != before
    }

    pub fn apply(&mut self, effect: Effect, program: &Program<'_, '_>) {
        let word_bytes = program.architecture.word_bytes;
        match effect {
            Effect::Set(to, operation, left, right) => {
                let operands = self.get(left).zip(self.get(right));
                let value = operands.and_then(|operands| self.evaluate(operation, operands, program));
                self.forget(to.bit());
                self.registers.extend(value.map(|value| (to, value)));
            }
            Effect::Push(bytes) => {
                self.apply(Effect::offset(Register::STACK, Register::STACK, -i64::from(bytes)), program)
            }
            Effect::Store(from, base, offset) => {
                self.apply(Effect::StoreBytes(from, word_bytes, base, offset), program)
            }
            Effect::StoreBytes(from, bytes, base, offset) => {
                if let Some(base) = self.get(base) {
                    let address = wrapped(base.wrapping_add_signed(offset), word_bytes);
                    self.store(address, bytes.into(), self.get(from));
                }
            }
            _ => self.forget(effect.written()),
        }
    }

    fn evaluate(
        &self,
        operation: Operation,
        (left, right): (u64, u64),
        program: &Program<'_, '_>,
    ) -> Option<u64> {
        let (architecture, memory) = (program.architecture, &program.image.memory);
        let value = match operation {
            Operation::Load(width @ Width { bytes, .. }) => {
                let address = wrapped(left.wrapping_add(right), architecture.word_bytes);
                width.extend(self.load(address, bytes, || memory.read(address, bytes))?)
            }
            Operation::Multiply => left.wrapping_mul(right),
            _ => {
                let [left, right] = [left, right].map(|operand| Some(Value::Constant(operand)));
                let Value::Constant(value) = evaluate(operation, left, right, architecture, memory)? else {
                    return None;
                };
                value
            }
        };
        Some(wrapped(value, architecture.word_bytes))
    }
}

/// The address of each cell that some bytes lie in.
fn cells_of(address: u64, bytes: u64) -> impl DoubleEndedIterator<Item = u64> + Clone {
    (address / CELL_BYTES..address.saturating_add(bytes).div_ceil(CELL_BYTES)).map(|cell| cell * CELL_BYTES)
}
