//! The deep paths of a root side by side. A frame that several share spans their columns.

use std::cmp::Reverse;

use maud::{Markup, html};
use rustc_hash::FxHashSet;

use super::blocks::{Block, Scale, Trend};
use crate::graph::result::{Branch, Figure, Step};
use crate::units::Bytes;

const HEIGHT: f64 = 340.0;
const MOST_BRANCHES: usize = 4;
/// The column of the deepest path is this many times as wide as the others.
const WIDTH_OF_DEEPEST: f64 = 2.0;
/// A chart for each width of the window, of which the style shows one: its class, the paths beside the deepest,
/// and the characters that fit across it.
const WIDTHS: [(&str, usize, f64); 3] =
    [("wide", MOST_BRANCHES, 140.0), ("medium", 1, 80.0), ("narrow", 0, 40.0)];

pub(super) fn trend(step: &Step) -> Trend {
    Trend { growth: step.growth.unwrap_or(0).into(), joined: step.joined }
}

/// The other paths that have the most bytes of their own: many only take a detour to the deepest.
/// Those that part last come first, so that a shared frame is one block.
pub(super) fn branches(figure: &Figure) -> Vec<&Branch> {
    let mut shown: FxHashSet<_> = figure.path.iter().map(|step| &step.name).collect();
    let mut branches = Vec::new();
    while branches.len() < MOST_BRANCHES {
        let own_bytes = |branch: &Branch| {
            let own = branch.path.iter().filter(|step| !shown.contains(&step.name));
            own.map(|step| step.bytes).sum::<Bytes>()
        };
        let novel = figure.branches.iter().filter(|branch| own_bytes(branch) > Bytes::ZERO);
        let Some(branch) = novel.min_by_key(|branch| Reverse(own_bytes(branch))) else { break };
        shown.extend(branch.path.iter().map(|step| &step.name));
        branches.push(branch);
    }
    branches.sort_by_key(|branch| (Reverse(branch.shared), Reverse(branch.bytes)));
    branches
}

/// How deep the stack is where a branch's own steps start.
pub(super) fn start(branch: &Branch) -> Bytes {
    branch.path.iter().fold(branch.bytes, |rest, step| rest - step.bytes)
}

/// Each step with the bytes above it.
pub(super) fn stacked(path: &[Step], start: Bytes) -> impl Iterator<Item = (Bytes, &Step)> {
    path.iter().scan(start, |offset, step| Some((std::mem::replace(offset, *offset + step.bytes), step)))
}

pub(super) fn charts(figure: &Figure, stack_size: Option<Bytes>) -> Markup {
    let branches = branches(figure);
    html! {
        @for (class, most, characters) in WIDTHS {
            div.(class) { (chart(figure, &branches[..most.min(branches.len())], stack_size, characters)) }
        }
    }
}

fn chart(figure: &Figure, branches: &[&Branch], stack_size: Option<Bytes>, characters: f64) -> Markup {
    let deepest = figure.bytes.max(figure.base_bytes.unwrap_or_default());
    // A stack that is far larger would squeeze the frames flat.
    let near_end = stack_size.filter(|&size| size <= deepest + deepest);
    let scale = Scale { bytes: deepest.max(near_end.unwrap_or_default()), height: HEIGHT, characters };
    let edge = |others: usize| {
        100.0 * (WIDTH_OF_DEEPEST + others as f64) / (WIDTH_OF_DEEPEST + branches.len() as f64)
    };
    let draw = |across, offset, step: &Step| {
        scale
            .block(&across, &Block { offset, bytes: step.bytes, trend: trend(step), name: step.name.clone() })
    };
    let contents = html! {
        (scale.column(&(0.0..edge(0)), &format!("Deepest path: {}", figure.bytes), figure.bytes))
        @for (place, branch) in branches.iter().enumerate() {
            @let heading = format!("Path {}: {}", place + 2, branch.bytes);
            (scale.column(&(edge(place)..edge(place + 1)), &heading, branch.bytes))
        }
        @for (place, (offset, step)) in stacked(&figure.path, Bytes::ZERO).enumerate() {
            (draw(0.0..edge(branches.partition_point(|branch| branch.shared > place)), offset, step))
        }
        @for (place, branch) in branches.iter().enumerate() {
            @for (offset, step) in stacked(&branch.path, start(branch)) {
                (draw(edge(place)..edge(place + 1), offset, step))
            }
        }
        @if let Some(base) = figure.base_bytes.filter(|&base| base != figure.bytes) {
            (scale.line("baseline", &format!("baseline: {base}"), base, 99.5))
        }
        @if let Some(size) = near_end {
            (scale.line("end", &format!("end of the stack: {size}"), size, if characters < 100.0 { 55.0 } else { 82.0 }))
        }
    };
    scale.chart(
        &format!("The deepest path takes {figure} bytes. The tables below list its frames."),
        &contents,
    )
}
