//! Finds the trap handlers of a RISC-V, Cortex-R or Cortex-A. These processors have no table of handlers'
//! addresses, only code that they jump to.

use std::collections::BTreeSet;

use crate::model::firmware::Mark;
use crate::model::pointer::{Entry, Linkage};
use crate::model::{Function, FunctionId};

/// How many tail calls may lie between a trap's entry and the function that returns from the trap.
const MOST_JUMPS: usize = 4;

/// An entry is code that nothing calls, and that ends in the return from a trap, itself or after some jumps.
pub(super) fn add(functions: &mut [Function], linkage: &mut Linkage) {
    let ids = FunctionId::all(functions.len());
    let returns = |&id: &FunctionId| functions[id].marks.contains(&Mark::ReturnsFromTrap);
    let mut trap_code = BTreeSet::from_iter(ids.clone().filter(returns));
    if trap_code.is_empty() {
        return;
    }
    for _ in 0..MOST_JUMPS {
        let jumps_there = |&id: &FunctionId| {
            let mut jumps = functions[id].calls.iter().filter(|call| call.is_tail);
            jumps.any(|call| call.function().is_some_and(|to| trap_code.contains(&to)))
        };
        trap_code.extend(Vec::from_iter(ids.clone().filter(jumps_there)));
    }
    // A vector table that consists of jumps is no handler itself. The functions that it jumps to are the entries.
    let is_table = |function: &Function| {
        function.frame.bytes() == Some(Default::default())
            && function.calls.iter().all(|call| call.is_tail)
            && function.marks.is_empty()
            && function.entry.is_none()
    };
    let tables = BTreeSet::from_iter(trap_code.iter().copied().filter(|&id| is_table(&functions[id])));
    let callers = ids.filter(|id| !tables.contains(id));
    let called = BTreeSet::from_iter(callers.flat_map(|id| functions[id].callees()));
    let entries = &(&trap_code - &called) - &tables;
    entries.iter().for_each(|&id| _ = functions[id].entry.get_or_insert(Entry::Interrupt));
    // No pointer call reaches a trap's entry or table: its address is taken only to be written to a register of the
    // processor. Nor does one reach the program's start, whose address often just equals the upper part of another.
    if let Some(addresses) = &mut linkage.addresses {
        let is_trap = |id: &FunctionId| {
            entries.contains(id) || tables.contains(id) || functions[*id].entry == Some(Entry::Start)
        };
        addresses.retain(|address| !matches!(&address.functions[..], [(_, id)] if is_trap(id)));
    }
}
