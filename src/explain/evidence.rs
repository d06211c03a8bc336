//! What the build with debug info says of one function.

use std::sync::Arc;

use crate::build::{FunctionRemarks, RemarkedSlot};
use crate::image::dwarf::{Future, Signature, Subprogram, Type, Variable};
use crate::location::Location;
use crate::units::Bytes;

pub(crate) struct Evidence {
    /// The function's frame in the build with debug info, which can differ from the measured one.
    pub bytes: Bytes,
    /// Set where debug info changed what is inlined: the name of the other function that then has most of the frame.
    /// All the evidence is about that one.
    pub stand_in: Option<String>,
    pub target: String,
    pub slot_bytes: u8,
    pub remarks: Option<FunctionRemarks>,
    pub subprogram: Option<Subprogram>,
    /// The functions that it calls, and that were not inlined.
    pub callees: Vec<Signature>,
    /// The text of its source file, where that is at hand.
    pub source: Option<String>,
}

impl Evidence {
    pub fn has_types(&self) -> bool {
        self.subprogram.is_some()
    }

    pub(super) fn slots(&self) -> Option<&[RemarkedSlot]> {
        self.remarks.as_ref()?.slots.as_deref()
    }

    pub(super) fn is_unoptimised(&self) -> bool {
        self.remarks.as_ref().is_some_and(FunctionRemarks::is_unoptimised)
    }

    pub(super) fn location(&self) -> Option<&Location> {
        self.subprogram.as_ref()?.location.as_ref()
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = &Variable> {
        self.subprogram.iter().flat_map(|it| &it.variables).map(|declared| &declared.variable)
    }

    /// What it calls, inlined or not, with the line of the call where that is known.
    pub(super) fn calls(&self) -> impl Iterator<Item = (&Signature, Option<&Location>)> {
        let inlined = self.subprogram.iter().flat_map(|subprogram| &subprogram.inlined);
        let inlined = inlined.map(|inlined| (&inlined.signature, inlined.called_at.first()));
        inlined.chain(self.callees.iter().map(|callee| (callee, None)))
    }

    /// The types of all values that it is known to handle.
    pub(super) fn types(&self) -> impl Iterator<Item = &Type> {
        let passed =
            self.signatures().flat_map(|signature| signature.parameters.iter().chain(&signature.returns));
        self.variables().flat_map(|variable| &variable.value).chain(passed)
    }

    /// The outermost futures that it is known to handle, possibly with repeats.
    pub(super) fn futures(&self) -> impl Iterator<Item = &Future> {
        self.shared_futures().map(|future| &**future)
    }

    pub(super) fn shared_futures(&self) -> impl Iterator<Item = &Arc<Future>> {
        let pointed_to = self.signatures().flat_map(|signature| &signature.futures);
        self.types().flat_map(|value| &value.futures).chain(pointed_to)
    }

    fn signatures(&self) -> impl Iterator<Item = &Signature> {
        let own = self.subprogram.iter().map(|subprogram| &subprogram.signature);
        own.chain(self.calls().map(|(signature, _)| signature))
    }
}
