//! Reads the priority of each handler of a Cortex-M from the code that sets it.
//!
//! Each function that has the address of a system register is simulated. Where what it writes depends on its
//! arguments, its callers are simulated in its place. A priority counts only if every write that may set it agrees.

mod machine;
mod run;
mod word;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use self::machine::Write;
pub(super) use self::machine::{SYSTEM, VTOR};
use self::run::Run;
use super::listing::Listing;
use super::program::Program;
use super::trace::CallRecord;
use crate::model::Function;
use crate::model::pointer::Linkage;
use crate::runtime::cortex_m_rt::is_default_handler;

/// How many instructions are simulated for a whole program, at most. If they run out, no priority is known.
const MOST_STEPS: usize = 2_000_000;
/// How many callers deep an interrupt's number or a priority is followed.
const MOST_CALLERS: usize = 6;

struct Search<'a, 'data> {
    program: &'a Program<'a, 'data>,
    records: &'a [CallRecord],
    listings: BTreeMap<usize, Rc<Listing>>,
    /// The routines whose writes or result depend on their callers, and which are therefore simulated as part of
    /// those. Each has its distance in calls from the routine that has the system register's address.
    open: BTreeMap<usize, usize>,
    steps_left: usize,
}

/// `suspects` are the routines that have the address of a system register.
pub(super) fn add(
    program: &Program<'_, '_>,
    records: &[CallRecord],
    suspects: Vec<usize>,
    linkage: &Linkage,
    functions: &mut [Function],
) {
    let Some(table) = program.image.vector_table() else { return };
    let (listings, open) = Default::default();
    let mut search = Search { program, records, listings, open, steps_left: MOST_STEPS };
    let writes = search.writes(suspects, linkage, functions);
    if search.steps_left == 0 || writes.contains(&Write::ANY) {
        return;
    }
    for (routine, vector) in table.handlers {
        let written = Vec::from_iter(writes.iter().filter(|write| write.vector == Some(vector)));
        if let [Write { priority: Some(priority), .. }] = written[..] {
            functions[routine].priorities.push(*priority);
        }
    }
    // A default handler counts as one interrupt, which could be any of its vectors, so it has no known priority.
    for function in functions.iter_mut().filter(|function| is_default_handler(function)) {
        function.priorities.clear();
    }
}

impl Search<'_, '_> {
    fn writes(
        &mut self,
        suspects: Vec<usize>,
        linkage: &Linkage,
        functions: &mut [Function],
    ) -> BTreeSet<Write> {
        let mut callers = BTreeMap::<_, BTreeSet<_>>::new();
        for (caller, function) in functions.iter().enumerate() {
            function
                .callees()
                .for_each(|callee| _ = callers.entry(callee.index()).or_default().insert(caller));
        }
        let taken = linkage.addresses.iter().flatten().flat_map(|address| &address.functions);
        let taken = BTreeSet::from_iter(taken.map(|(_, function)| function.index()));

        let mut pending = BTreeMap::from_iter(suspects.into_iter().map(|routine| (routine, 0)));
        let mut by_routine = BTreeMap::new();
        while let Some((routine, level)) = pending.pop_first() {
            let mut found = Run::of(self, routine);
            functions[routine].moves_vectors &= !found.moves_vectors_to_leave;
            let is_exact = |write: &Write| write.priority.is_some();
            let is_open = found.returns_address || !found.writes.iter().all(is_exact);
            if let Some(callers) = callers.get(&routine).filter(|_| is_open && level < MOST_CALLERS) {
                if self.open.insert(routine, level).is_none() {
                    pending.extend(callers.iter().map(|&caller| (caller, level + 1)));
                }
                let has_other_callers = taken.contains(&routine) || functions[routine].entry.is_some();
                found.writes.retain(|write| has_other_callers || is_exact(write));
            }
            by_routine.insert(routine, found.writes);
        }
        by_routine.into_values().flatten().collect()
    }

    fn listing(&mut self, routine: usize) -> Rc<Listing> {
        let decode = || {
            let mut listing = Listing::with_moves();
            listing.decode(
                self.program.architecture,
                &self.program.image.memory,
                &self.records[routine].pieces,
            );
            Rc::new(listing)
        };
        Rc::clone(self.listings.entry(routine).or_insert_with(decode))
    }
}
