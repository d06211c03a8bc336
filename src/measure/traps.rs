//! Finds where a RISC-V, Cortex-R or Cortex-A enters a program for a trap. It has no table of handlers, only code to jump to.

use std::collections::BTreeSet;

use crate::model::firmware::Mark;
use crate::model::pointer::{Entry, Linkage};
use crate::model::{Function, FunctionId};

/// No trap's code jumps more often before it returns.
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
    // A table of jumps has no code of its own, so what it leads to are the entries.
    let is_table = |function: &Function| {
        function.frame.bytes() == Some(Default::default())
            && function.marks.is_empty()
            && function.entry.is_none()
    };
    let tables = BTreeSet::from_iter(trap_code.iter().copied().filter(|&id| is_table(&functions[id])));
    let callers = ids.filter(|id| !tables.contains(id));
    let called = BTreeSet::from_iter(callers.flat_map(|id| functions[id].callees()));
    let entries = &(&trap_code - &called) - &tables;
    entries.iter().for_each(|&id| _ = functions[id].entry.get_or_insert(Entry::Interrupt));
    // Their addresses are only written to the processor's register, and no pointer call can return from them.
    // Nor from the start, whose address is often just the upper part of another.
    if let Some(addresses) = &mut linkage.addresses {
        let is_trap = |id: &FunctionId| {
            entries.contains(id) || tables.contains(id) || functions[*id].entry == Some(Entry::Start)
        };
        addresses.retain(|address| !matches!(&address.functions[..], [(_, id)] if is_trap(id)));
    }
}
