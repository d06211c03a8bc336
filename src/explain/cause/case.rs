//! What the search for each kind of cause is given, and the words that their messages share.

use crate::explain::evidence::Evidence;
use crate::explain::rows::Row;
use crate::explain::slot::Contents;
use crate::explain::state::State;
use crate::image::dwarf::{Type, Variable};
use crate::location::Location;
use crate::name;
use crate::units::Bytes;

/// A smaller value gets no advice to box it, and is not named as a cause in a frame that did not grow.
pub(super) const LARGE: Bytes = Bytes(256);

/// Smaller slots are not taken for copies of each other, since their sizes are often equal by chance.
pub(super) const LEAST_COPIED: Bytes = Bytes(64);

const TYPE_WIDTH: usize = 60;

/// What is being explained: the growth from `base`, or without one the whole frame.
pub(super) struct Case<'a> {
    pub base: Option<(&'a State, &'a Evidence)>,
    pub new: &'a State,
    pub evidence: &'a Evidence,
}

/// A local or a temporary that is new or larger.
#[derive(Clone, Copy)]
pub(super) struct GrownSlot<'a> {
    pub base: Option<&'a Contents>,
    pub new: &'a Contents,
    pub growth: Bytes,
}

impl<'a> GrownSlot<'a> {
    pub fn of(row: &'a Row) -> Option<Self> {
        let new = row.new.as_ref().filter(|_| row.kind.is_value() && row.growth() > Bytes::ZERO)?;
        Some(Self { base: row.base.as_ref(), new, growth: row.growth() })
    }
}

pub(super) fn best_named<'a>(slots: &[GrownSlot<'a>]) -> Option<&'a Variable> {
    let owners = slots.iter().filter_map(|slot| slot.new.owner());
    owners.min_by_key(|owner| (owner.is_inlined_from_std(), owner.location.as_ref().map(|at| at.line)))
}

pub(super) fn growth_of(slots: &[GrownSlot<'_>]) -> Bytes {
    slots.iter().map(|slot| slot.growth).sum()
}

pub(crate) fn type_name(value: &Type) -> String {
    name::shortened(&value.name, TYPE_WIDTH).into_owned()
}

/// Names a variable, as in `` `window: [u8; 4160]` at src/codec.rs:41 ``. One that was inlined from std is given by
/// its type and the user's line.
pub(super) fn mention(variable: &Variable) -> String {
    let what = match &variable.value {
        Some(value) if variable.is_inlined_from_std() => format!("a `{}`", type_name(value)),
        Some(value) => format!("`{}: {}`", variable.name, type_name(value)),
        None => format!("`{}`", variable.name),
    };
    what + &at(variable.place())
}

pub(super) fn at(location: Option<&Location>) -> String {
    location.map(|location| format!(" at {location}")).unwrap_or_default()
}
