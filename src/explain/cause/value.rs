//! The causes that lie in one value: what it is, what it was, and where it came from.

use std::collections::BTreeMap;

use super::case::{Case, GrownSlot, LARGE, LEAST_COPIED, at, best_named, growth_of, mention, type_name};
use super::copies::{self, is_named_array};
use super::named::{Cause, CauseKind};
use crate::explain::evidence::Evidence;
use crate::explain::rows::identity;
use crate::explain::slot::SlotKind;
use crate::image::dwarf::{Part, Shape, Type, Variable};
use crate::units::Bytes;

pub(super) fn find(case: &Case<'_>, grown: &[GrownSlot<'_>]) -> Vec<Cause> {
    // A temporary counts with the values of its size, of which it is likely to be a copy.
    let mut by_value = BTreeMap::<_, Vec<_>>::new();
    for (index, slot) in grown.iter().enumerate() {
        let is_by_itself =
            slot.new.bytes < LEAST_COPIED || is_named_array(slot.new) && !has_temporary(case, slot.new.bytes);
        by_value.entry((slot.new.bytes, is_by_itself.then_some(index))).or_default().push(*slot);
    }
    let causes = by_value.values().flat_map(|slots| {
        let copies = copies::find(case, slots);
        // Where the copies account for all the bytes, a cause that only says "this value is new" would repeat them.
        let says_more = |cause: &Cause| {
            cause.kind != CauseKind::Value || copies.as_ref().is_none_or(|it| it.bytes < cause.bytes)
        };
        [cause_of_value(case, slots).filter(says_more), copies]
    });
    causes.flatten().collect()
}

fn has_temporary(case: &Case<'_>, bytes: Bytes) -> bool {
    case.new.stack.iter().any(|slot| slot.kind == SlotKind::Temporary && slot.contents.bytes == bytes)
}

/// What kind of value it is, or the inlining that brought it.
fn cause_of_value(case: &Case<'_>, slots: &[GrownSlot<'_>]) -> Option<Cause> {
    let owner = best_named(slots);
    let slot = slots.iter().find(|slot| slot.new.owner().map(identity) == owner.map(identity))?;
    let value = slot.new.value();
    let subject = match (owner, value) {
        (Some(owner), _) if slot.new.is_part() => format!("a part of {}", mention(owner)),
        (Some(owner), _) => mention(owner),
        (None, Some(value)) => format!("a temporary of the size of `{}`", type_name(value)),
        (None, None) => return None,
    };
    let cause = |kind, message| Cause::new(kind, growth_of(slots), message).about(owner);
    if let Some(callee) = owner.and_then(|owner| newly_inlined(case, owner)) {
        let message =
            format!("`{callee}` is inlined{}, and brings {subject}", at(owner?.inlined_at.as_ref()));
        return Some(cause(CauseKind::Inlined, message));
    }

    let bytes = value.map_or(slot.new.bytes, |value| value.bytes.min(slot.new.bytes));
    let before =
        earlier_type(case, slot).filter(|before| value.is_some_and(|value| before.bytes < value.bytes));
    let had_slot = owner.is_some_and(|owner| earlier_variable(case, owner).is_some());
    // A type that grew a little does not account for a slot that grew a lot.
    let accounts_for_it = |before: &&Type| {
        let growth = value.map_or(bytes, |value| value.bytes) - before.bytes;
        growth + growth >= slot.growth || before.bytes + before.bytes < bytes
    };
    let before = before.filter(accounts_for_it);
    let change = match before.zip(value) {
        Some((before, value)) if before.name != value.name => format!("was `{}`", type_name(before)),
        Some((before, value)) => format!("grew from {} to {} bytes", before.bytes, value.bytes),
        None if case.base.is_none() => format!("takes {bytes} bytes"),
        None if had_slot && slot.base.is_some() => format!("takes {} bytes more", slot.growth),
        None if had_slot || owner.is_some_and(|owner| was_declared(case, owner)) => {
            format!("now has a slot of {bytes} bytes")
        }
        None => format!("is new, and takes {bytes} bytes"),
    };
    let origin =
        owner.filter(|it| !(it.is_parameter && it.is_in_std())).and_then(|owner| owner.inlined_from.as_ref());
    let origin = origin.map(|callee| format!(", inlined from `{callee}`,")).unwrap_or_default();
    let message = format!("{subject}{origin} {change}");
    let shape = value.map_or(&Shape::Other, |value| &value.shape);
    let cause = if matches!(shape, Shape::Array(_)) {
        cause(CauseKind::Array, message)
    } else if let Some(sizes) = outsized_variant(shape) {
        cause(CauseKind::EnumVariant, message + &sizes)
    } else {
        let field = responsible_field(shape, before).unwrap_or_default();
        cause(CauseKind::Value, message + &field)
    };
    let is_large = value.map_or(bytes, |value| value.bytes) >= LARGE;
    Some(Cause { remedy: cause.remedy.filter(|_| is_large), ..cause })
}

/// The callee that `variable` belongs to, unless the baseline had inlined that too.
fn newly_inlined<'a>(case: &Case<'_>, variable: &'a Variable) -> Option<&'a String> {
    let was_inlined = |callee: &str| {
        let base = case.base.and_then(|(_, base)| base.subprogram.as_ref());
        base.is_some_and(|base| base.inlined.iter().any(|inlined| inlined.signature.function == callee))
    };
    // An argument is the caller's own value under another name, and so are most values in std.
    let is_its_own = !variable.is_parameter && !variable.is_in_std();
    variable.inlined_from.as_ref().filter(|callee| is_its_own && !was_inlined(callee))
}

/// Whether the baseline had the variable too, if only in registers or in another variable's slot.
fn was_declared(case: &Case<'_>, variable: &Variable) -> bool {
    let count =
        |evidence: &Evidence| evidence.variables().filter(|it| identity(it) == identity(variable)).count();
    case.base.is_some_and(|(_, base)| count(base) >= count(case.evidence))
}

fn earlier_variable<'a>(case: &Case<'a>, variable: &Variable) -> Option<&'a Variable> {
    let (base, _) = case.base?;
    let in_slots = base.slots().flat_map(|slot| &slot.contents.variables);
    let same = in_slots.filter(|other| identity(other) == identity(variable));
    // Several variables can have one name. An old one that the new build still has elsewhere, with the same type, is
    // not the earlier form of `variable`.
    let is_still_there = |other: &Variable| {
        let now = case.new.slots().flat_map(|slot| &slot.contents.variables);
        now.filter(|now| identity(now) == identity(other) && now.location != variable.location)
            .any(|now| now.value.as_ref().map(|it| &it.name) == other.value.as_ref().map(|it| &it.name))
    };
    same.into_iter().find(|other| !is_still_there(other))
}

/// What the slot's value was in the baseline, where it may have had no slot.
fn earlier_type<'a>(case: &Case<'a>, slot: &GrownSlot<'a>) -> Option<&'a Type> {
    let (_, base) = case.base?;
    let same_name =
        || base.types().find(|other| slot.new.value().is_some_and(|value| value.name == other.name));
    let Some(owner) = slot.new.owner().filter(|owner| !owner.is_inlined_from_std()) else {
        return same_name().or_else(|| slot.base?.value());
    };
    let in_registers = || {
        let mut same = base.variables().filter(|other| identity(other) == identity(owner));
        let is_unique =
            case.evidence.variables().filter(|other| identity(other) == identity(owner)).count() == 1;
        same.next().filter(|_| is_unique)
    };
    earlier_variable(case, owner).or_else(in_registers)?.value.as_ref()
}

/// Words on the variant of an enum that is more than twice as large as the next, if there is one. `Some`, `Ok` and
/// the like do not count, since their payload is what the enum is there for.
fn outsized_variant(shape: &Shape) -> Option<String> {
    let Shape::Enum(variants) = shape else { return None };
    let [largest, next, ..] = &variants[..] else { return None };
    let is_outsized =
        largest.value.bytes > next.value.bytes + next.value.bytes && largest.value.bytes >= LEAST_COPIED;
    (is_outsized && !["Some", "Ok", "Continue", "Ready"].contains(&&*largest.name)).then(|| {
        format!(
            "; its variant `{}` has {} bytes, and the next largest {}",
            largest.name, largest.value.bytes, next.value.bytes
        )
    })
}

/// The field that grew most, or else one that is most of the whole.
fn responsible_field(shape: &Shape, before: Option<&Type>) -> Option<String> {
    let Shape::Struct(fields) = shape else { return None };
    let Some(Shape::Struct(earlier)) = before.map(|before| &before.shape) else {
        let [largest, next, ..] = &fields[..] else { return None };
        return (largest.value.bytes > next.value.bytes + next.value.bytes)
            .then(|| format!("; its field `{}` has {}", largest.name, largest.value.bytes));
    };
    let was =
        |field: &Part| earlier.iter().find(|other| other.name == field.name).map(|other| other.value.bytes);
    let field = fields.iter().max_by_key(|field| field.value.bytes - was(field).unwrap_or_default())?;
    Some(match was(field) {
        Some(bytes) => format!("; its field `{}` grew from {bytes} to {}", field.name, field.value.bytes),
        None => format!("; its new field `{}` has {}", field.name, field.value.bytes),
    })
}
