//! Lays the slots end to end, and says what the gaps between them are.

use super::evidence::Evidence;
use super::names::{self, SlotNamer};
use super::slot::{Contents, Slot, SlotKind};
use crate::build::RemarkedSlot;
use crate::units::Bytes;

/// From the top of the frame down, without a gap or an overlap.
pub(super) fn slots(evidence: &Evidence) -> Vec<Slot> {
    let mut layout = Layout::default();
    match evidence.remarks.as_ref().zip(evidence.slots()) {
        Some((remarks, slots)) => layout.add_remarked(slots, remarks.bytes, evidence),
        None => layout.add_declared(evidence),
    }
    layout.slots
}

#[derive(Default)]
struct Layout {
    slots: Vec<Slot>,
    end: Bytes,
}

impl Layout {
    /// `stated` is the compiler's figure, which leaves out realignment and pushed arguments.
    fn add_remarked(&mut self, slots: &[RemarkedSlot], stated: Bytes, evidence: &Evidence) {
        // A slot at an offset of 0 or more is an argument in the caller's frame.
        let mut slots: Vec<_> = slots.iter().filter(|slot| slot.offset < 0 && slot.bytes.0 > 0).collect();
        slots.sort_by_key(|slot| depth(slot));
        let names = SlotNamer::new(&slots, evidence);
        let saved = saved_registers(&slots, evidence);
        let usual_alignment = stack_alignment(evidence);
        let alignment = slots.iter().map(|slot| slot.alignment).fold(usual_alignment, Bytes::max);
        for (place, slot) in slots.iter().enumerate() {
            let top = depth(slot) - slot.bytes;
            self.fill(if top - self.end < alignment { SlotKind::Padding } else { SlotKind::Unknown }, top);
            let (kind, contents) = match slot.is_spill {
                true if place < saved => (SlotKind::SavedRegister, Contents::default()),
                true => (SlotKind::Spill, Contents::default()),
                false => names.contents(slot),
            };
            self.add(kind, depth(slot), contents);
        }
        let is_reserved_for_calls = stated - self.end >= alignment;
        let rest = if is_reserved_for_calls { SlotKind::OutgoingArguments } else { SlotKind::Padding };
        self.fill(rest, stated.min(evidence.bytes));
        if alignment > usual_alignment {
            self.fill(SlotKind::Padding, (self.end + alignment).min(evidence.bytes));
        }
        self.fill(SlotKind::OutgoingArguments, evidence.bytes);
    }

    /// Debug info gives the order of the variables, but not where the frame starts.
    fn add_declared(&mut self, evidence: &Evidence) {
        for contents in names::declared_slots(evidence) {
            if self.end + contents.bytes <= evidence.bytes {
                self.add(SlotKind::Local, self.end + contents.bytes, contents);
            }
        }
        self.fill(SlotKind::Unknown, evidence.bytes);
    }

    fn fill(&mut self, kind: SlotKind, up_to: Bytes) {
        match self.slots.last_mut().filter(|last| last.kind == kind) {
            Some(last) => {
                self.end = self.end.max(up_to);
                last.contents.bytes = self.end - last.offset;
            }
            None => self.add(kind, up_to, Contents::default()),
        }
    }

    fn add(&mut self, kind: SlotKind, up_to: Bytes, contents: Contents) {
        if up_to > self.end {
            let contents = Contents { bytes: up_to - self.end, ..contents };
            self.slots.push(Slot { kind, offset: std::mem::replace(&mut self.end, up_to), contents });
        }
    }
}

/// The bytes from the top of the frame to the end of the slot.
fn depth(slot: &RemarkedSlot) -> Bytes {
    Bytes(slot.offset.unsigned_abs())
}

fn stack_alignment(evidence: &Evidence) -> Bytes {
    let is_arm =
        evidence.slot_bytes == 4 && ["thumb", "arm"].iter().any(|it| evidence.target.starts_with(it));
    Bytes(if is_arm { 8 } else { 16 })
}

/// How many of the first slots hold the caller's registers. The compiler lists them as spills, but
/// they come first, and it spills little while it has such a register left.
fn saved_registers(slots: &[&RemarkedSlot], evidence: &Evidence) -> usize {
    let spills = evidence.remarks.as_ref().and_then(|remarks| remarks.spills);
    if spills.is_some_and(|spills| spills.stores == 0 && spills.reloads == 0) {
        return slots.len();
    }
    let most = match &*evidence.target {
        target if target.starts_with("x86_64") => match slots.first() {
            // Only a pushed register is known to have the alignment of the stack.
            Some(first) if first.alignment <= first.bytes => 0,
            _ if target.contains("windows") => 8,
            _ => 6,
        },
        target if target.starts_with("aarch64") => 12,
        target if target.starts_with("riscv") => 13,
        target if target.starts_with("thumbv6m") => 5,
        target if target.starts_with("thumb") || target.starts_with("arm") => 9,
        _ => 4,
    };
    slots.iter().take(most).take_while(|slot| slot.is_spill).count()
}
