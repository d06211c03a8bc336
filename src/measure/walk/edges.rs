//! Turns the call sites of a finished walk into calls.

use std::cell::LazyCell;

use super::{Walk, Walked};
use crate::measure::arguments::Argument;
use crate::measure::blocks::CallSite;
use crate::measure::constants;
use crate::measure::program::{Destination, Role};
use crate::measure::trace::{CallRecord, Source, Tracer};
use crate::measure::value::Value;
use crate::model::pointer::{Doubt, Through};
use crate::model::{Call, Callee, FunctionId};
use crate::name;
use crate::units::Bytes;

impl Walk<'_, '_> {
    /// The call sites of each block's last run, which is the only one that holds for every path.
    fn sites(&self) -> impl Iterator<Item = &CallSite<'_>> {
        self.blocks.all.iter().flat_map(|block| &self.calls[block.run.calls.clone()])
    }

    pub(super) fn record(&self) -> CallRecord {
        // Outlined code can write any register.
        let outlined = self.sites().filter(|call| self.program.role(call.destination) == Role::Outlined);
        let after_outlined = outlined.filter_map(|call| self.listing.after(call.site.instruction));
        let direct_calls = self.sites().filter_map(|call| match call.destination {
            Destination::Routine(called) => Some((called, call.site)),
            _ => None,
        });
        CallRecord {
            pieces: self.listing.pieces().collect(),
            hidden: self
                .tables
                .values()
                .flatten()
                .chain(self.taken_labels.iter().flatten())
                .chain(&self.unreached)
                .copied()
                .chain(after_outlined)
                .collect(),
            direct_calls: direct_calls.collect(),
        }
    }

    pub(super) fn add_edges(&self, walked: &mut Walked) {
        let (program, routine) = (self.program, self.routine);
        let tracer = LazyCell::new(|| Tracer::new(program, routine, self.listing, &walked.record.hidden));
        let at = |address| callee(program.destination(Some(Value::Constant(address))));
        let mut deepest_untraced = None;
        walked.calls.reserve(self.sites().count());
        for call in self.sites() {
            let return_address = if call.is_tail { 0 } else { program.architecture.return_address_bytes };
            let offset = Bytes::of_depth(call.depth) + Bytes(return_address.into());
            let site = self.listing.instructions[call.site.instruction].address;
            let to = |callee| Call { site, ..Call::new(callee, offset, call.is_tail) };
            let Destination::Pointer(register) = call.destination else {
                walked
                    .calls
                    .extend(callee(call.destination).or(Some(Callee::Indirect(Through::Nowhere))).map(to));
                continue;
            };
            let sources = tracer.sources(call.site, register);
            // A call that could not be traced may reach any function whose address this routine loaded into a
            // register.
            let is_untraced = sources.contains(&Source::Kept(Through::Any));
            deepest_untraced = deepest_untraced.max(is_untraced.then_some(offset));
            for source in sources {
                let through = |place| to(Callee::Indirect(place));
                let doubtful = |place, doubt| Call { doubt, ..through(place) };
                let argument = |register| Argument { routine, register };
                match source {
                    Source::Address(address) => {
                        walked.calls.push(at(address).map_or(through(Through::Variable), to))
                    }
                    Source::Kept(place @ (Through::Any | Through::Slot(0)))
                        if is_untraced && self.mentions.loads_functions() =>
                    {
                        walked.calls.push(doubtful(place, Doubt::MayBeDirect))
                    }
                    Source::Kept(place) => walked.calls.push(through(place)),
                    Source::Replaced if is_untraced => {}
                    Source::Replaced => walked.calls.push(doubtful(Through::Variable, Doubt::MayBeSpill)),
                    Source::Argument(register) => {
                        walked.of_arguments.push((argument(register), through(Through::Variable)))
                    }
                    Source::Field(register, slot) => {
                        walked.of_arguments.push((argument(register), through(Through::Slot(slot))))
                    }
                }
            }
        }
        if self.program.wants_constants {
            walked.constants = constants::mentioned(self.listing);
        }
        if let Some(offset) = deepest_untraced {
            let loaded = self.mentions.only_loaded().filter_map(at);
            walked.calls.extend(loaded.map(|callee| Call::new(callee, offset, false)));
        }
    }
}

fn callee(destination: Destination<'_>) -> Option<Callee> {
    match destination {
        Destination::Routine(index) => Some(Callee::Function(FunctionId::new(index))),
        Destination::Import(symbol) => Some(Callee::Import(name::demangle(symbol).name)),
        Destination::Pointer(_) | Destination::Unknown => None,
    }
}
