//! Sets the slots of two states side by side.

use std::cmp::Reverse;
use std::collections::VecDeque;
use std::hash::Hash;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::slot::{Contents, Slot, SlotKind};
use super::state::State;
use crate::image::dwarf::Variable;
use crate::units::Bytes;

/// One local or temporary, or all the slots of another kind together.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Row {
    pub kind: SlotKind,
    pub base: Option<Contents>,
    pub new: Option<Contents>,
}

impl Row {
    fn of(kind: SlotKind, base: Option<&Slot>, new: Option<&Slot>) -> Self {
        let [base, new] = [base, new].map(|slot| slot.map(|slot| slot.contents.clone()));
        Self { kind, base, new }
    }

    pub fn sizes(&self) -> [Bytes; 2] {
        [&self.base, &self.new].map(|side| side.as_ref().map(|contents| contents.bytes).unwrap_or_default())
    }

    pub fn difference(&self) -> i128 {
        let [base, new] = self.sizes();
        i128::from(new.0) - i128::from(base.0)
    }

    pub(super) fn growth(&self) -> Bytes {
        let [base, new] = self.sizes();
        new - base
    }
}

/// Pairs the slots of the two states into rows, and sorts those with the largest change first.
pub(super) fn side_by_side(base: Option<&State>, new: Option<&State>) -> Vec<Row> {
    let mut pairing = Pairing { base: values(base), new: values(new), rows: Vec::new() };
    pairing.pair_by(|slot| slot.contents.owner().map(|owner| (identity(owner), slot.contents.bytes)));
    pairing.pair_by(|slot| slot.contents.owner().filter(|_| !slot.contents.is_part()).map(identity));
    pairing.pair_by(|slot| slot.contents.value().map(|value| (value.name.clone(), slot.contents.bytes)));
    // The optimiser keeps a name in one build, and loses it in the next.
    pairing.pair_by(|slot| Some(slot.contents.bytes));
    pairing.pair_by(|slot| {
        slot.contents.value().filter(|_| !slot.contents.is_part()).map(|value| value.name.clone())
    });
    pairing.pair_by(|slot| size_classes(slot.contents.bytes));
    pairing.pair_by(|slot| {
        slot.contents.variables.iter().filter(|it| !it.is_in_std()).map(identity).collect::<Vec<_>>()
    });
    pairing.pair_by(|slot| (slot.kind == SlotKind::Temporary).then_some(()));

    let Pairing { base: removed, new: added, mut rows } = pairing;
    rows.extend(removed.iter().map(|slot| Row::of(slot.kind, Some(slot), None)));
    rows.extend(added.iter().map(|slot| Row::of(slot.kind, None, Some(slot))));
    use SlotKind::{OutgoingArguments, Padding, SavedRegister, Spill, Unknown};
    let totals = [Spill, SavedRegister, OutgoingArguments, Padding, Unknown].map(|kind| Row {
        kind,
        base: total(base, kind),
        new: total(new, kind),
    });
    rows.extend(totals.into_iter().filter(|row| row.base.is_some() || row.new.is_some()));
    rows.sort_by_key(|row| (Reverse((row.difference().abs(), row.sizes()[1])), row.kind));
    rows
}

/// Two sizes that differ by under 4% have a class in common.
fn size_classes(bytes: Bytes) -> [u64; 2] {
    let class = ((bytes.0 as f64).log2() * 16.0) as u64;
    [class, class + 1]
}

/// What stays the same about a variable when lines move.
pub(super) fn identity(variable: &Variable) -> (&str, Option<&str>) {
    (&variable.name, variable.inlined_from.as_deref())
}

/// The slots that are left on each side, largest first, and the rows of those that are paired.
struct Pairing<'a> {
    base: Vec<&'a Slot>,
    new: Vec<&'a Slot>,
    rows: Vec<Row>,
}

impl<'a> Pairing<'a> {
    fn pair_by<Keys: IntoIterator<Item: Hash + Eq>>(&mut self, keys: impl Fn(&'a Slot) -> Keys) {
        let mut waiting = FxHashMap::<_, VecDeque<_>>::default();
        for (index, slot) in self.base.iter().enumerate() {
            keys(slot).into_iter().for_each(|key| waiting.entry(key).or_default().push_back(index));
        }
        let mut base: Vec<_> = self.base.drain(..).map(Some).collect();
        self.new.retain(|new| {
            let partner = keys(new).into_iter().find_map(|key| {
                let queue = waiting.get_mut(&key)?;
                std::iter::from_fn(|| queue.pop_front()).find_map(|index| base[index].take())
            });
            self.rows.extend(partner.map(|base| Row::of(new.kind, Some(base), Some(new))));
            partner.is_none()
        });
        self.base = base.into_iter().flatten().collect();
    }
}

fn values(state: Option<&State>) -> Vec<&Slot> {
    let mut values: Vec<_> = state.into_iter().flat_map(State::values).collect();
    values.sort_by_key(|slot| Reverse(slot.contents.bytes));
    values
}

fn total(state: Option<&State>, kind: SlotKind) -> Option<Contents> {
    let sizes = state?.stack.iter().filter(|slot| slot.kind == kind).map(|slot| slot.contents.bytes);
    Some(Contents { bytes: sizes.reduce(|sum, bytes| sum + bytes)?, ..Contents::default() })
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub(crate) enum Transition {
    Unchanged,
    Resized,
    Reshaped { reason: String },
}

impl Transition {
    pub(super) fn between(base: &State, new: &State, rows: &[Row]) -> Self {
        let reasons = base.incompatibilities(new);
        if !reasons.is_empty() {
            Self::Reshaped { reason: reasons.join("; ") }
        } else if base.bytes == new.bytes && rows.iter().all(|row| row.difference() == 0) {
            Self::Unchanged
        } else {
            Self::Resized
        }
    }
}
