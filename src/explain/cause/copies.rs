//! One large value in several slots.

use super::case::{Case, GrownSlot, LEAST_COPIED, at, best_named, growth_of, type_name};
use super::named::{Cause, CauseKind};
use crate::explain::slot::Contents;
use crate::image::dwarf::Shape;

/// The cause that a value has several slots, if it does. `slots` are all of one size.
pub(super) fn find(case: &Case<'_>, slots: &[GrownSlot<'_>]) -> Option<Cause> {
    let first = slots.iter().map(|slot| slot.new).find(|slot| !slot.is_part())?;
    let value = best_named(slots)
        .and_then(|owner| owner.value.as_ref())
        .filter(|value| value.bytes == first.bytes)
        .or(first.value())?;
    let is_copy = |slot: &&Contents| {
        slot.bytes == first.bytes
            && (slot.owner().is_none() || slot.value().is_some_and(|own| own.name == value.name))
    };
    let all: Vec<_> = case.new.values().map(|slot| &slot.contents).filter(is_copy).collect();
    if all.len() < 2 || first.bytes < LEAST_COPIED || all.iter().all(|slot| is_named_array(slot)) {
        return None;
    }
    let mut named: Vec<_> =
        all.iter().filter_map(|slot| slot.owner()).filter(|it| !it.is_inlined_from_std()).collect();
    named.sort_by_key(|it| (it.place().map(|at| at.line), &it.name));
    let mut holders: Vec<_> =
        named.iter().take(3).map(|it| format!("`{}`{}", it.name, at(it.place()))).collect();
    holders.extend(match all.len() - holders.len() {
        0 => None,
        _ if holders.is_empty() => Some("none has a name".to_owned()),
        rest => Some(format!("and {rest} more")),
    });
    let message = format!(
        "{} slots have the {} bytes of a `{}`: {}",
        all.len(),
        first.bytes,
        type_name(value),
        holders.join(", ")
    );
    // Where no copy is new, the first slot's growth is left out, so that the value's own growth ranks above its
    // copies.
    let added: Vec<_> = slots.iter().filter(|slot| slot.base.is_none()).copied().collect();
    let bytes = if added.is_empty() { growth_of(&slots[1..]) } else { growth_of(&added) };
    let is_new_array = matches!(value.shape, Shape::Array(_)) && added.len() == all.len();
    let bytes = if is_new_array { bytes - first.bytes } else { bytes };
    Some(Cause::new(CauseKind::Copies, bytes, message).about(best_named(slots)))
}

/// Two arrays of one size are more often two buffers than one buffer twice.
pub(super) fn is_named_array(slot: &Contents) -> bool {
    slot.owner().is_some_and(|owner| !owner.is_inlined_from_std())
        && slot.value().is_some_and(|value| matches!(value.shape, Shape::Array(_)))
}
