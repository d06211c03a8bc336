//! Follows a future that grew down to the `async fn`, the `.await` and the variable.
//!
//! A future is as large as all that it keeps while it waits, and it is moved through the frames of
//! the executor. Those grow, and the frames of the code that is at fault do not.

use rustc_hash::FxHashMap;

use super::case::{Case, GrownSlot, LARGE, at, growth_of, type_name};
use super::named::{Cause, CauseKind};
use crate::image::dwarf::{Future, Held, Type, Variable};
use crate::name::short_name;
use crate::units::{Bytes, counted};

/// A slot that grew by more than this many times the variable's growth did so for another reason.
const MOST_COPIES: u64 = 8;

/// Futures, by the path of their type.
pub(in crate::explain) type Futures<'a> = FxHashMap<&'a str, &'a Future>;

struct Culprit<'a> {
    future: &'a Future,
    held: &'a Held,
    earlier_future: Option<&'a Future>,
    earlier: Option<&'a Type>,
}

/// Takes the slots that it accounts for out of `grown`.
pub(super) fn find(case: &Case<'_>, grown: &mut Vec<GrownSlot<'_>>, base: &Futures<'_>) -> Vec<Cause> {
    [larger_future(case, grown, base), more_copies(grown)].into_iter().flatten().collect()
}

fn larger_future(case: &Case<'_>, grown: &mut Vec<GrownSlot<'_>>, base: &Futures<'_>) -> Option<Cause> {
    let futures = with_nested(case.evidence.futures());
    let culprit = Culprit::among(&futures, base)
        .or_else(|| Culprit::among(&futures, &Futures::default()).filter(|_| case.base.is_none()))?;
    let slots: Vec<_> = grown.extract_if(.., |slot| culprit.accounts_for(slot)).collect();
    let size = match culprit.earlier_future {
        Some(earlier) => format!("grew from {} to {} bytes", earlier.bytes, culprit.future.bytes),
        None => format!("has {} bytes", culprit.future.bytes),
    };
    let message = format!("{}, whose future {size}", culprit.clause());
    (!slots.is_empty()).then(|| culprit.cause(growth_of(&slots), message))
}

/// The cause that the executor now moves a future through more slots. The executor's names for those slots say
/// nothing to the user, so this names the future's largest value, which the user can make smaller.
fn more_copies<'a>(grown: &mut Vec<GrownSlot<'a>>) -> Option<Cause> {
    let filling = |slot: &GrownSlot<'a>| {
        let futures = &slot.new.value().filter(|_| slot.base.is_none())?.futures;
        futures.iter().find(|future| future.bytes >= LARGE && future.bytes + future.bytes > slot.new.bytes)
    };
    let future = grown.iter().filter_map(filling).max_by_key(|future| future.bytes)?;
    let largest = Culprit::among(&with_nested([&**future].into_iter()), &Futures::default())?;
    let slots: Vec<_> =
        grown.extract_if(.., |slot| filling(slot).is_some_and(|other| other.id == future.id)).collect();
    let message = format!(
        "the future of {} has {} bytes, and fills {}; in it, {}",
        owner(future),
        future.bytes,
        counted(slots.len(), "new slot"),
        largest.clause()
    );
    Some(largest.cause(growth_of(&slots), message))
}

fn owner(future: &Future) -> String {
    match future.is_block {
        true => format!("an async block of `{}`", short_name(&future.function)),
        false => format!("`async fn {}`", short_name(&future.function)),
    }
}

pub(in crate::explain) fn with_nested<'a>(outermost: impl Iterator<Item = &'a Future>) -> Futures<'a> {
    let (mut all, mut waiting) = (Futures::default(), Vec::from_iter(outermost));
    while let Some(future) = waiting.pop() {
        if all.insert(&future.id, future).is_none() {
            waiting.extend(future.held.iter().flat_map(|held| &held.value.futures).map(|nested| &**nested));
        }
    }
    all
}

impl<'a> Culprit<'a> {
    /// The value that grew most, in a future that grew. A value that is itself a future is skipped, since the cause
    /// lies inside it.
    fn among(new: &Futures<'a>, base: &Futures<'a>) -> Option<Self> {
        let suspects = new.values().flat_map(|&future| {
            let earlier_future = base.get(&*future.id).copied();
            let has_grown = earlier_future.is_none_or(|earlier| earlier.bytes < future.bytes);
            let values = future.held.iter().filter(move |held| has_grown && held.value.futures.is_empty());
            values.map(move |held| {
                let is_same = |other: &&Held| {
                    other.name == held.name && (held.name.is_some() || other.value.name == held.value.name)
                };
                let same = earlier_future.into_iter().flat_map(|earlier| &earlier.held).filter(is_same);
                let earlier = same.map(|other| &other.value).max_by_key(|value| value.bytes);
                Self { future, held, earlier_future, earlier }
            })
        });
        // Where a value is handed on, the smallest future that has it is the one that keeps it.
        suspects.filter(|suspect| suspect.growth() > Bytes::ZERO).max_by_key(|suspect| {
            let Self { future, held, .. } = suspect;
            (suspect.growth(), held.name.is_some(), std::cmp::Reverse(future.bytes), &future.id)
        })
    }

    fn growth(&self) -> Bytes {
        self.held.value.bytes - self.earlier.map(|earlier| earlier.bytes).unwrap_or_default()
    }

    fn accounts_for(&self, slot: &GrownSlot<'_>) -> bool {
        let may_hold_it = match slot.new.value() {
            Some(value) if !value.futures.is_empty() => true,
            // The value itself, on its way into the future.
            Some(value) => {
                value.name == self.held.value.name
                    && slot.new.owner().is_none_or(Variable::is_inlined_from_std)
            }
            None => slot.new.owner().is_none(),
        };
        let growth = self.growth().0;
        may_hold_it
            && slot.new.bytes >= self.held.value.bytes
            && (growth / 2..=growth.saturating_mul(MOST_COPIES)).contains(&slot.growth.0)
    }

    /// Says which value it is, and why its future keeps it.
    fn clause(&self) -> String {
        let Held { name, value, declared_at, awaited_at } = self.held;
        let subject = match name {
            Some(name) => format!("`{name}: {}`{}", type_name(value), at(declared_at.as_ref())),
            None => format!("a temporary `{}`", type_name(value)),
        };
        let was = self.earlier.filter(|earlier| earlier.name != value.name);
        let was = was.map(|earlier| format!(", which was `{}`,", type_name(earlier))).unwrap_or_default();
        let how = match awaited_at {
            Some(wait) => format!("is held across the `.await` at {wait} in"),
            None => "is passed into".to_owned(),
        };
        format!("{subject}{was} {how} {}", owner(self.future))
    }

    fn cause(&self, bytes: Bytes, message: String) -> Cause {
        let Held { name, value, declared_at, awaited_at } = self.held;
        let location = declared_at.as_ref().or(awaited_at.as_ref()).cloned();
        let variable = name.clone().map(|name| Variable {
            name,
            value: Some(value.clone()),
            location: declared_at.clone(),
            ..Variable::default()
        });
        Cause { variable, location, ..Cause::new(CauseKind::Future, bytes, message) }
    }
}
