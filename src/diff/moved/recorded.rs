//! What moved, where the baseline is a list of frames and depths, without their calls.

use super::{Shift, Side};
use crate::diff::links::Links;
use crate::graph::CallGraph;
use crate::model::{Frame, FunctionId};
use crate::units::Bytes;

/// What such a list says of a function.
#[derive(Clone, Copy)]
pub(crate) struct Recorded {
    pub frame: Frame,
    /// As `direct_depths` counts it. `None` if it can excuse nothing.
    pub depth: Option<Bytes>,
}

/// `depths`, `records` and the result have one entry for each function of the graph. `depths` come from
/// `direct_depths`, and a function without a record is new.
pub(crate) fn shifts_from_records(
    graph: &CallGraph<'_>,
    depths: &[Bytes],
    records: &[Option<Recorded>],
) -> Vec<Shift> {
    let links = Links::of(graph.artifact, false);
    let (side, ids) = (Side { links: &links, graph }, FunctionId::all(records.len()));
    let is_added = |function: FunctionId| records[function].is_none();
    let frames =
        |function: FunctionId| records[function]?.frame.bytes().zip(links.functions[function].frame.bytes());

    let mut gifts = Vec::new();
    for (giver, (before, after)) in ids.clone().filter_map(|giver| Some((giver, frames(giver)?))) {
        let heirs = links.functions[giver]
            .callees()
            .filter(|&heir| is_added(heir) && !side.starts_recursion(giver, heir));
        gifts.extend(heirs.map(|heir| (before - after, heir)));
    }
    let inherited = side.hand_down(gifts, is_added);
    let shift = |function: FunctionId| {
        let Some(record) = records[function] else {
            return Some(Shift::excusing(
                links.bytes(function),
                inherited.get(&function).copied().unwrap_or_default(),
            ));
        };
        let (before, after) = frames(function)?;
        let deepened = depths[function] - record.depth.unwrap_or(before);
        if after < before {
            return Some(side.split(function, before - after, deepened, is_added, Bytes::ZERO));
        }
        let may_be_inlining = record.depth.is_some() && !side.recurses(function);
        Some(Shift::excusing(
            after - before,
            if may_be_inlining { after - before - deepened } else { Bytes::ZERO },
        ))
    };
    ids.map(|function| shift(function).unwrap_or_default()).collect()
}
