//! A frame as three lists (its locals, its other slots and its locks), and how two such states compare.

use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use super::slot::{Slot, SlotKind};
use super::spills::{self, Loop};
use super::{layout, locks};
use crate::image::dwarf::Variable;
use crate::spills::Spills;
use crate::units::{Bytes, counted};

/// The slots of `locals` and `stack` lie end to end, and add up to `bytes` and `red_zone`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct State {
    pub bytes: Bytes,
    /// How far the slots reach below the stack pointer, which is no part of the frame.
    pub red_zone: Bytes,
    pub locals: Vec<Slot>,
    pub stack: Vec<Slot>,
    /// A guard that has a slot is among the locals too.
    pub locks: Vec<Variable>,
    /// `[locals: [a,_,b] stack: [spill,temp] locks: [guard]]`
    pub line: String,
    /// The functions that its own code calls, and that were inlined into it.
    pub inlined: Vec<String>,
    pub spills: Option<Spills>,
    /// Costliest first.
    pub loops: Vec<Loop>,
}

impl State {
    pub(super) fn of(evidence: &Evidence) -> Self {
        let slots = layout::slots(evidence);
        let end = slots.last().map_or(Bytes::ZERO, |last| last.offset + last.contents.bytes);
        let (locals, stack) = slots.into_iter().partition(|slot| slot.kind == SlotKind::Local);
        let inlined = evidence.subprogram.iter().flat_map(|subprogram| &subprogram.inlined);
        let mut inlined: Vec<_> =
            inlined.filter(|it| it.is_direct).map(|it| it.signature.function.clone()).collect();
        inlined.sort_unstable();
        inlined.dedup();
        Self {
            bytes: evidence.bytes,
            red_zone: end - evidence.bytes,
            locals,
            stack,
            locks: locks::held(evidence),
            line: String::new(),
            inlined,
            spills: evidence.remarks.as_ref().and_then(|remarks| remarks.spills),
            loops: spills::loops(evidence),
        }
    }

    pub fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.locals.iter().chain(&self.stack)
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &Slot> {
        self.slots().filter(|slot| slot.kind.is_value())
    }

    /// All that its slots take up.
    pub fn extent(&self) -> Bytes {
        self.bytes + self.red_zone
    }

    /// How the two differ in shape, as against in size: in the number or kinds of the slots in `stack`, or in the
    /// number of locks. Empty if they do not.
    pub(super) fn incompatibilities(&self, new: &Self) -> Vec<String> {
        let mut places = self.stack.iter().zip(&new.stack).zip(1..);
        let stack = if self.stack.len() == new.stack.len() {
            places.find(|((before, after), _)| before.kind != after.kind).map(|((before, after), place)| {
                format!("place {place} of the stack changed from {} to {}", before.kind, after.kind)
            })
        } else {
            Some(format!("the stack has {} and had {}", counted(new.stack.len(), "place"), self.stack.len()))
        };
        let locks = (self.locks.len() != new.locks.len())
            .then(|| format!("it holds {} and held {}", counted(new.locks.len(), "lock"), self.locks.len()));
        stack.into_iter().chain(locks).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::SlotKind::{Padding, Spill, Temporary};
    use super::*;
    use crate::explain::slot::Contents;

    fn state(stack: &[SlotKind], locks: usize) -> State {
        let slot = |&kind| Slot { kind, offset: Bytes::ZERO, contents: Contents::default() };
        State {
            bytes: Bytes::ZERO,
            red_zone: Bytes::ZERO,
            locals: Vec::new(),
            stack: stack.iter().map(slot).collect(),
            locks: vec![Variable::default(); locks],
            line: String::new(),
            inlined: Vec::new(),
            spills: None,
            loops: Vec::new(),
        }
    }

    #[test]
    fn states_are_compatible_by_length_kinds_and_locks() {
        let base = state(&[Spill, Padding], 1);
        for (new, reasons) in [
            (state(&[Spill, Padding], 1), ""),
            (state(&[Spill], 1), "the stack has 1 place and had 2"),
            (state(&[Spill, Temporary], 1), "place 2 of the stack changed from padding to temp"),
            (state(&[Padding, Spill], 1), "place 1 of the stack changed from spill to padding"),
            (state(&[Spill, Padding], 2), "it holds 2 locks and held 1"),
        ] {
            assert_eq!(base.incompatibilities(&new).concat(), reasons);
        }
    }
}
