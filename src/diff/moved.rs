//! Tells growth of the stack from bytes that only changed owner, through inlining or splitting.

use std::collections::BinaryHeap;

use super::pairing::Pairing;
use crate::batch::{CallGraph, Callee, Function, Origin};
use crate::units::Bytes;

/// What a call itself costs: a return address, saved registers and alignment. Moving code across
/// a call changes the depth by this much, which is no growth of the code that moved.
const CALL_OVERHEAD: Bytes = Bytes(64);

/// How one function's change of size divides up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Shift {
    /// The growth that the gate judges. For an added function, the part of its frame that is new.
    pub growth: Bytes,
    pub moved: Bytes,
}

impl Shift {
    fn new(growth: Bytes, moved: Bytes) -> Self {
        if growth <= CALL_OVERHEAD && growth < moved {
            Self { growth: Bytes::ZERO, moved: moved + growth }
        } else {
            Self { growth, moved }
        }
    }
}

struct Side<'a> {
    functions: &'a [Function],
    graph: CallGraph,
}

struct Analysis<'a> {
    base: Side<'a>,
    new: Side<'a>,
    pairing: &'a Pairing<'a>,
    /// The new side with only its added functions, for the depth that they take up by themselves.
    added: CallGraph,
    added_in_workspace: CallGraph,
}

/// The shift of each new function.
pub(super) fn shifts(base: &[Function], new: &[Function], pairing: &Pairing<'_>) -> Vec<Shift> {
    let is_added = |index: usize| pairing.partner(index).is_none();
    let analysis = Analysis {
        base: Side { functions: base, graph: CallGraph::of(base) },
        new: Side { functions: new, graph: CallGraph::of(new) },
        pairing,
        added: CallGraph::among(new, is_added),
        added_in_workspace: CallGraph::among(new, |index| {
            is_added(index) && new[index].origin == Origin::Workspace
        }),
    };
    let handed_down = analysis.handed_down();
    let shift = |index: usize| match (pairing.partner(index), new[index].frame.bytes()) {
        (Some(partner), _) => analysis.paired(partner, index).unwrap_or_default(),
        (None, Some(frame)) => Shift::new(frame - handed_down[index], frame.min(handed_down[index])),
        (None, None) => Shift::default(),
    };
    (0..new.len()).map(shift).collect()
}

impl Analysis<'_> {
    fn frames(&self, base: usize, new: usize) -> Option<(Bytes, Bytes)> {
        self.base.functions[base].frame.bytes().zip(self.new.functions[new].frame.bytes())
    }

    fn paired(&self, base: usize, new: usize) -> Option<Shift> {
        let (before, after) = self.frames(base, new)?;
        let deepened = self.new.graph.depth(new) - self.base.graph.depth(base);
        if after >= before {
            let grown = after - before;
            let may_have_moved =
                grown > Bytes::ZERO && !self.new.graph.is_on_cycle(new) && self.took_from_callee(base, new);
            let growth = if may_have_moved { grown.min(deepened) } else { grown };
            return Some(Shift::new(growth, grown - growth));
        }
        let shrunk = before - after;
        let deepest = |graph: &CallGraph| {
            self.new.functions[new].callees().map(|callee| graph.depth(callee)).max().unwrap_or_default()
        };
        let excess = (deepest(&self.added_in_workspace) - shrunk).min(deepened);
        // A small new helper does not take the credit for a large improvement.
        let taken = deepest(&self.added).min(shrunk);
        Some(Shift::new(excess, if taken + taken >= shrunk { shrunk } else { Bytes::ZERO }))
    }

    /// Whether the callees changed in a way that can bring bytes up: one went, or one got shallower.
    /// A callee that was only gained brings none, however deep another one hides the growth.
    fn took_from_callee(&self, base: usize, new: usize) -> bool {
        if self.base.functions[base].recorded_depth.is_some() {
            return true;
        }
        let before = callee_names(&self.base.functions[base], |callee| &self.base.functions[callee].name);
        let after = callee_names(&self.new.functions[new], |callee| match self.pairing.partner(callee) {
            Some(partner) => &self.base.functions[partner].name,
            None => &self.new.functions[callee].name,
        });
        let mut remaining = after.iter();
        let lost_one = !before.iter().all(|name| remaining.any(|other| other == name));
        let is_shallower = |callee| {
            self.pairing
                .partner(callee)
                .is_some_and(|partner| self.new.graph.depth(callee) < self.base.graph.depth(partner))
        };
        lost_one || (before != after && self.new.functions[new].callees().any(is_shallower))
    }

    /// By added function: the most that a paired caller shrank, less the added frames in between.
    fn handed_down(&self) -> Vec<Bytes> {
        let mut handed = vec![Bytes::ZERO; self.new.functions.len()];
        let shrunk = self
            .pairing
            .pairs()
            .filter_map(|(base, new)| self.frames(base, new).map(|(before, after)| (before - after, new)));
        let mut givers: BinaryHeap<_> = shrunk.filter(|(bytes, _)| *bytes > Bytes::ZERO).collect();
        while let Some((bytes, giver)) = givers.pop() {
            for callee in self.new.functions[giver].callees() {
                if self.pairing.partner(callee).is_none() && handed[callee] < bytes {
                    handed[callee] = bytes;
                    givers.extend(
                        self.new.functions[callee].frame.bytes().map(|frame| (bytes - frame, callee)),
                    );
                }
            }
        }
        handed
    }
}

/// Sorted, and with repeats, since the instances of a generic can share a name.
fn callee_names<'a>(function: &'a Function, name_of: impl Fn(usize) -> &'a String) -> Vec<&'a str> {
    let names = function.calls.iter().filter_map(|call| match &call.callee {
        Callee::Function(index) => Some(name_of(*index).as_str()),
        Callee::Import(name) => Some(name.as_str()),
        Callee::Indirect => None,
    });
    let mut names: Vec<_> = names.collect();
    names.sort_unstable();
    names
}
