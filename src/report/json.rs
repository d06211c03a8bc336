//! Reports for programs.

use serde::Serialize;

use crate::batch::{Batch, Certainty, Location, Origin};
use crate::gate::outcome::{FORMAT, Outcome};
use crate::units::{Bytes, Slots};

#[derive(Serialize)]
struct Frames<'a> {
    format: u64,
    target: &'a str,
    slot_bytes: u8,
    profile: Option<&'a str>,
    rustc: Option<&'a str>,
    functions: Vec<Row<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    aliases: &'a [String],
    symbols: &'a [String],
    artifact: &'a str,
    bytes: Option<Bytes>,
    slots: Option<Slots>,
    certainty: Certainty,
    red_zone: Bytes,
    #[serde(rename = "crate")]
    crate_name: Option<&'a str>,
    origin: Origin,
    location: Option<&'a Location>,
}

pub(crate) fn outcome(outcome: &Outcome) -> serde_json::Result<String> {
    Ok(serde_json::to_string_pretty(outcome)? + "\n")
}

/// Every function, largest frame first.
pub(crate) fn frames(batch: &Batch) -> serde_json::Result<String> {
    let rows = batch.largest_first().into_iter().map(|(artifact, function)| Row {
        name: &function.name,
        aliases: &function.aliases,
        symbols: &function.symbols,
        artifact: &artifact.name,
        bytes: function.frame.bytes(),
        slots: function.frame.bytes().map(|bytes| bytes.slots(batch.slot_bytes)),
        certainty: function.frame.certainty(),
        red_zone: function.red_zone,
        crate_name: function.crate_name.as_deref(),
        origin: function.origin,
        location: function.location.as_ref(),
    });
    let frames = Frames {
        format: FORMAT,
        target: &batch.target,
        slot_bytes: batch.slot_bytes,
        profile: batch.profile.as_deref(),
        rustc: batch.rustc.as_deref(),
        functions: rows.collect(),
    };
    Ok(serde_json::to_string(&frames)? + "\n")
}
