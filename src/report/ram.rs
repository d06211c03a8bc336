//! What `show` says of the RAM that firmware's stack has to share.

use std::cmp::Reverse;

use owo_colors::Style;
use serde::Serialize;

use super::screen::{Align, Screen};
use crate::model::{Artifact, Batch};
use crate::name::short_name;
use crate::runtime::futures;
use crate::units::Bytes;

const ROWS: usize = 10;

/// Each list has the largest first.
#[derive(Serialize)]
pub(super) struct Occupants<'a> {
    statics: Vec<Occupant<'a>>,
    futures: Vec<Occupant<'a>>,
}

#[derive(Serialize)]
struct Occupant<'a> {
    name: String,
    artifact: &'a str,
    bytes: Bytes,
}

impl<'a> Occupants<'a> {
    /// `None` unless some artifact is firmware.
    pub fn of(batch: &'a Batch) -> Option<Self> {
        let firmware = || batch.artifacts.iter().filter(|artifact| !artifact.linkage.statics.is_empty());
        let list = |sizes: fn(&Artifact) -> Vec<(String, Bytes)>| {
            let all = firmware().flat_map(|it| {
                sizes(it).into_iter().map(|(name, bytes)| Occupant { name, artifact: &it.name, bytes })
            });
            let mut all = Vec::from_iter(all);
            all.sort_by_key(|occupant| Reverse(occupant.bytes));
            all
        };
        firmware().next().map(|_| Self {
            statics: list(|it| it.linkage.statics.iter().map(|it| (it.name.clone(), it.bytes)).collect()),
            futures: list(|it| futures::by_task(it).into_iter().map(|(name, it)| (name, it.bytes)).collect()),
        })
    }

    pub fn tables(&self, screen: Screen, names_artifact: bool) -> Vec<String> {
        let tables =
            [("static", &self.statics), ("future of the task", &self.futures)].map(|(title, all)| {
                let rows = all.iter().take(screen.top.unwrap_or(ROWS)).map(|it| {
                    let place = Vec::from_iter(names_artifact.then(|| format!("in {}", it.artifact)));
                    ([it.bytes.to_string()], Style::new(), short_name(&it.name), place)
                });
                screen.table([("bytes", Align::Right)], title, rows.collect(), all.len())
            });
        tables.concat()
    }
}
