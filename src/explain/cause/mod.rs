//! Names the causes that the evidence shows.

mod arms;
mod boxed;
mod case;
mod copies;
mod future;
mod named;
mod value;

use std::cmp::Reverse;

pub(crate) use self::case::type_name;
use self::case::{Case, GrownSlot, LARGE};
pub(super) use self::future::{Futures, with_nested};
pub(crate) use self::named::{Cause, CauseKind};
use super::evidence::Evidence;
use super::rows::{self, Row};
use super::slot::SlotKind;
use super::state::State;
use crate::units::{Bytes, counted};

/// A cause is named only if it accounts for at least one in this many bytes of the growth.
const LEAST_SHARE: u64 = 10;
const MOST_CAUSES: usize = 5;
pub(super) fn find(
    base: Option<(&State, &Evidence)>,
    (new, evidence): (&State, &Evidence),
    rows: &[Row],
    base_futures: &Futures<'_>,
) -> Vec<Cause> {
    let case = Case { base: base.filter(|(base, _)| new.extent() > base.extent()), new, evidence };
    let total = new.extent() - case.base.map_or(Bytes::ZERO, |(base, _)| base.extent());
    let whole = case.base.is_none().then(|| rows::side_by_side(None, Some(new)));
    let rows = whole.as_deref().unwrap_or(rows);
    let mut grown: Vec<_> = rows.iter().filter_map(GrownSlot::of).collect();
    let grown_count = grown.len();

    let mut causes = future::find(&case, &mut grown, base_futures);
    causes.extend(boxed::find(&case, &mut grown));
    causes.extend(arms::find(&case, &grown));
    causes.extend(value::find(&case, &grown));
    let least = Bytes(total.0 / LEAST_SHARE).max(if case.base.is_some() { Bytes(1) } else { LARGE });
    causes.retain(|cause| cause.bytes >= least && cause.is_sure());
    let spilled = rows.iter().find(|row| row.kind == SlotKind::Spill).map(Row::growth);
    causes.extend(spills(base.map(|(base, _)| base), new, spilled.filter(|&bytes| bytes >= least)));
    causes.sort_by_key(|cause| (Reverse(cause.bytes), cause.kind));
    causes.truncate(MOST_CAUSES);

    let named: Bytes = causes.iter().map(|cause| cause.bytes).sum();
    if causes.is_empty() || case.base.is_some() && named + named < total {
        causes.push(unknown(&case, total - named, grown_count));
    }
    causes
}

/// `bytes` is the growth of the spill slots, or `None` if that is too small to be named.
fn spills(base: Option<&State>, new: &State, bytes: Option<Bytes>) -> Option<Cause> {
    let costs = base.and_then(|base| base.spills).zip(new.spills).map(|(base, new)| (base.cost, new.cost));
    let rise = costs.filter(|(before, after)| after > before);
    let rise = rise.map(|(before, after)| format!("its spill cost rose from {before} to {after}"));
    let room = bytes.map(|bytes| format!("spilled registers account for {bytes} bytes"));
    let mut message = room.into_iter().chain(rise).reduce(|room, rise| format!("{room}, and {rise}"))?;
    let hottest = new.loops.first();
    message.extend(hottest.map(|it| format!("; {it} has a cost of {}", it.remarked.spills.cost)));
    Some(Cause {
        location: hottest.and_then(|it| it.location().cloned()),
        ..Cause::new(CauseKind::Spills, bytes.unwrap_or_default(), message)
    })
}

fn unknown(case: &Case<'_>, bytes: Bytes, slots: usize) -> Cause {
    let spread = match slots {
        0 | 1 => String::new(),
        _ => format!(", which are spread over {}", counted(slots, "slot")),
    };
    let message = match case.base {
        Some(_) => format!("the evidence shows no cause for {bytes} bytes of the growth{spread}"),
        None => "the evidence shows no large value in this frame".to_owned(),
    };
    Cause::new(CauseKind::Unknown, bytes, message)
}
