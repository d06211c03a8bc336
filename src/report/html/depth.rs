//! The roots, each with its paths and what is unknown below it, and the cycles.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::blocks::Trend;
use super::icicle;
use super::text::{code, head, left_out, plain, prose, settings};
use crate::gate::outcome::Violation;
use crate::graph::result::{Cycle, Depths, Figure, Gap, Root, Step, Via};
use crate::model::Origin;
use crate::report::depth::fit::Stack;
use crate::report::depth::{notes, unknowns};
use crate::report::text::one_line;
use crate::report::wording::short_name;
use crate::units::{Bytes, Grouped, counted};

const ROOTS: usize = 32;
const MOST_LISTED: usize = 200;
const OPEN_CYCLES: usize = 10;
const NAMES_OF_A_CYCLE: usize = 8;

pub(super) fn section(depths: &Depths, violations: &[Violation], top: Option<usize>) -> Markup {
    let roots = chosen(depths, violations, top.unwrap_or(ROOTS).max(1));
    if roots.is_empty() {
        return html! {};
    }
    html! {
        section.depth {
            h2 { "Depth" }
            (cycles(&depths.cycles))
            div.controls {
                label {
                    "Root "
                    select autocomplete="off" {
                        @for (root, name) in roots.iter().zip(distinct_names(&roots)) {
                            @let text = |counts_panics| menu_entry(root, &name, counts_panics);
                            option data-true=(text(true)) data-false=(text(false)) { (text(depths.counts_panics)) }
                        }
                    }
                }
                label {
                    input type="checkbox" autocomplete="off" checked[depths.counts_panics]; " With panics"
                }
                @if roots.len() < depths.roots.len() {
                    span.quiet { (Grouped(roots.len())) " of " (counted(depths.roots.len(), "root")) }
                }
            }
            @for (place, root) in roots.iter().enumerate() {
                @for counts_panics in [true, false] {
                    @let is_shown = place == 0 && counts_panics == depths.counts_panics;
                    div.root data-root=(place) data-panics=(counts_panics) hidden[!is_shown] {
                        (panel(root, counts_panics, depths))
                    }
                }
            }
            @if !depths.assumptions.is_empty() {
                h3 { "Assumptions" }
                ul { @for assumption in &depths.assumptions { li { (prose(assumption)) } } }
            }
        }
    }
}

/// Threads can share a name. What they run tells them apart, or else a number.
fn distinct_names(roots: &[&Root]) -> Vec<String> {
    let names_artifact = roots.windows(2).any(|pair| pair[0].artifact != pair[1].artifact);
    let names = Vec::from_iter(roots.iter().map(|root| {
        let runs = root
            .runs
            .as_ref()
            .filter(|&it| *it != root.name)
            .map(|it| format!(", which runs {}", short_name(it)));
        let place = names_artifact.then(|| format!(" in {}", root.artifact));
        short_name(&root.name) + &runs.unwrap_or_default() + &place.unwrap_or_default()
    }));
    let uses = |name: &String, among: &[String]| among.iter().filter(|&it| it == name).count();
    let numbered = names.iter().enumerate().map(|(place, name)| match uses(name, &names) {
        1 => name.clone(),
        _ => format!("{name} #{}", uses(name, &names[..=place])),
    });
    numbered.collect()
}

fn menu_entry(root: &Root, name: &str, counts_panics: bool) -> String {
    let deeper = if root.deepened { " · ▲ deeper" } else { "" };
    format!("{} · {} · {} bytes{deeper}", one_line(name), root.kind, root.figure(counts_panics))
}

/// The roots to show. Those that break a limit come first, then those that got deeper, and then the deepest.
fn chosen<'a>(depths: &'a Depths, violations: &[Violation], most: usize) -> Vec<&'a Root> {
    let broken = notes::over_a_limit(violations);
    let mut roots: Vec<_> = depths.roots.iter().collect();
    roots.sort_by_key(|root| (!broken.contains(&(&root.artifact, &root.name)), !root.deepened));
    roots.truncate(most);
    roots
}

fn panel(root: &Root, counts_panics: bool, depths: &Depths) -> Markup {
    let figure = root.figure(counts_panics);
    html! {
        p.figures {
            (code(&short_name(&root.name))) " (" (root.kind) ") takes " b { (figure) " bytes" }
            @if counts_panics { " with panics" } @else { " without panics" }
            @if let Some(base) = figure.base_bytes {
                @let trend = Trend::of(figure.bytes.signed_minus(base).into());
                " · "
                @if base == figure.bytes { "as in the baseline" }
                @else { b.(trend.class()) { (trend.mark()) } }
            }
            @if let Some(room) = (Stack { root, figure }).room() { " · " (prose(&room)) }
        }
        @if !figure.path.is_empty() {
            (icicle::charts(figure, root.stack_size))
            p.legend.quiet {
                @if figure.base_bytes.is_some() {
                    span.worse { "▲ grew" }
                    span.better { "▼ shrank" }
                    span.joined {
                        "◆ joined the deepest path"
                    }
                }
                "The stack grows down. A block's height is what its function holds at the call below it, with the "
                "return address. That can differ from its whole frame."
            }
            details.path {
                summary { "Deepest path: " (counted(figure.path.len(), "frame")) }
                (path(&figure.path, Bytes::ZERO, figure))
            }
            (other_paths(figure))
        }
        @if !figure.left_path.is_empty() {
            @let item = |step: &Step| html! { (code(&step.name)) ", " (step.bytes) " bytes" };
            details {
                summary { "No longer on the deepest path: " (counted(figure.left_path.len(), "frame")) }
                (list(figure.left_path.iter().map(item)))
            }
        }
        @if !figure.unknowns.is_empty() {
            (what_is_unknown(figure, depths))
        }
    }
}

fn what_is_unknown(figure: &Figure, depths: &Depths) -> Markup {
    let kinds = unknowns::by_kind(&figure.unknowns, depths);
    html! {
        details.unknowns {
            summary { "A run can take more, because of " (Vec::from_iter(kinds.iter().map(|it| it.count())).join(", ")) }
            @for kind in &kinds {
                details {
                    summary { (kind.count()) ": " (prose(&kind.advice())) }
                    (list(kind.names.iter().map(|name| code(name))))
                }
            }
            p { "To get a bound, add this to " (unknowns::file(depths)) ", and fill it in:" }
            (settings(&unknowns::toml(&kinds, depths)))
        }
    }
}

fn list(items: impl ExactSizeIterator<Item = Markup>) -> Markup {
    let total = items.len();
    html! { ul { @for item in items.take(MOST_LISTED) { li { (item) } } } (left_out(total, MOST_LISTED)) }
}

fn other_paths(figure: &Figure) -> Markup {
    let branches = icicle::branches(figure);
    html! {
        @if !branches.is_empty() {
            details {
                summary { (counted(branches.len(), "other path")) }
                @for (place, branch) in branches.iter().enumerate() {
                    @let caller = branch.shared.checked_sub(1).and_then(|caller| figure.path.get(caller));
                    h3 {
                        "Path " (place + 2)
                        @if let Some(caller) = caller { ", from " (code(&short_name(&caller.name))) }
                    }
                    (path(&branch.path, icicle::start(branch), figure))
                }
            }
        }
    }
}

fn path(steps: &[Step], start: Bytes, figure: &Figure) -> Markup {
    let inexact = figure
        .unknowns
        .iter()
        .filter(|it| matches!(it.kind, Gap::Import | Gap::DynamicFrame | Gap::UnknownFrame));
    let inexact: BTreeSet<_> = inexact.map(|unknown| &unknown.name).collect();
    html! {
        table {
            (head(&["At the call", "Total"], &["Change", "Function", "Reached"]))
            tbody {
                @for (offset, step) in icicle::stacked(steps, start).take(MOST_LISTED) {
                    tr {
                        td.number { @if inexact.contains(&step.name) { "≥" } (step.bytes) }
                        td.number { (offset + step.bytes) }
                        (icicle::trend(step).cell())
                        td.name { (plain(&step.name)) }
                        td.remarks { (step.via.map_or("", reached)) }
                    }
                }
            }
        }
        (left_out(steps.len(), MOST_LISTED))
    }
}

fn reached(via: Via) -> &'static str {
    match via {
        Via::TailCall => "by a tail call",
        Via::Pointer => "through a pointer",
        Via::Formatting => "through the formatting code",
        Via::Recursion => "by recursion, in all its repeated levels",
        Via::Exception => "by an exception",
    }
}

/// The tables of recursions. The workspace's own start unfolded, unless there are many. Those of std and of
/// dependencies start folded, since they seldom matter.
fn cycles(cycles: &[Cycle]) -> Markup {
    let mut sorted: Vec<_> = cycles.iter().collect();
    sorted.sort_by_key(|cycle| !cycle.deepened);
    let (own, others): (Vec<_>, Vec<_>) = sorted.into_iter().partition(|it| it.origin == Origin::Workspace);
    let lists = [("your code", own.len() <= OPEN_CYCLES, own), ("std or a dependency", false, others)];
    html! {
        @for (place, is_open, list) in lists.iter().filter(|(.., list)| !list.is_empty()) {
            details.cycles open[*is_open] {
                summary { "Recursion in " (place) ": " (counted(list.len(), "cycle")) }
                table {
                    (head(&["Bytes a level", "Levels that fit"], &["Change", "Functions"]))
                    tbody { @for each in list.iter().take(MOST_LISTED) { (cycle(each)) } }
                }
                (left_out(list.len(), MOST_LISTED))
            }
        }
    }
}

fn cycle(cycle: &Cycle) -> Markup {
    let trend = Trend::of(
        cycle.base_bytes_per_level.map_or(0, |base| cycle.bytes_per_level.signed_minus(base)).into(),
    );
    html! {
        tr {
            td.number { (cycle.bytes_per_level) }
            td.number {
                @if let Some((levels, size)) = cycle.levels.zip(cycle.stack_size) {
                    (Grouped(levels)) " in " (size.in_words())
                }
            }
            (trend.cell())
            td.name {
                (plain(&notes::members(cycle, NAMES_OF_A_CYCLE)))
                @if cycle.through_pointer { " " span.quiet { "(possible, through a pointer)" } }
            }
        }
    }
}
