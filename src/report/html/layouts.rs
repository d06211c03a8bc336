//! The slots of each explained frame, the baseline's beside the new build's.

use std::collections::BTreeMap;
use std::ops::Range;

use maud::{Markup, html};

use super::blocks::{Block, Scale, Trend};
use super::text::{code, head, left_out, plain, prose};
use crate::explain::{Explanation, Row, State};
use crate::report::explanation::{describe, slot_name, states, title};
use crate::units::Bytes;

const HEIGHT: f64 = 220.0;
/// For each width of the window: the class that the style shows there, and what fits across the chart.
const CHARACTERS: [(&str, f64); 2] = [("roomy", 68.0), ("narrow", 40.0)];
const OPEN: usize = 2;
const MOST_ROWS: usize = 30;
const SIDES: [(&str, Range<f64>); 2] = [("Base", 0.0..49.0), ("New", 51.0..100.0)];

pub(super) fn section(explanations: &[Explanation]) -> Markup {
    html! {
        @if !explanations.is_empty() {
            section.layouts {
                h2 { "What is in the frames" }
                @for (place, explanation) in explanations.iter().enumerate() {
                    details open[place < OPEN] {
                        summary { (code(&title(explanation, true))) }
                        @for note in &explanation.notes { p.quiet { "Note: " (prose(note)) } }
                        @if !explanation.rows.is_empty() {
                            div.layout { div { @for (class, characters) in CHARACTERS { div.(class) { (chart(explanation, characters)) } } } div { (table(&explanation.rows)) } }
                        }
                        dl {
                            @for (label, text) in states(explanation) { dt { (label) } dd { (plain(&text)) } }
                        }
                        @for cause in &explanation.causes { p { b { "Cause: " } (prose(&cause.message)) } }
                    }
                }
            }
        }
    }
}

fn chart(Explanation { base, new, rows, .. }: &Explanation, characters: f64) -> Markup {
    let scale = Scale {
        bytes: base.iter().chain(new).map(State::extent).max().unwrap_or_default(),
        height: HEIGHT,
        characters,
    };
    let contents = html! {
        @for (side, (state, (name, across))) in [base, new].into_iter().zip(&SIDES).enumerate() {
            @if let Some(state) = state {
                (scale.column(across, &format!("{name}: {} bytes", state.bytes), state.extent()))
                @for block in blocks(state, rows, side) { (scale.block(across, &block)) }
            } @else {
                (scale.column(across, &format!("{name}: no layout"), Bytes::ZERO))
            }
        }
    };
    scale.chart("The slots of both frames. The table beside it lists them.", &contents)
}

/// A slot has the trend of the row that it is on. A row that sums up several slots gives them none.
fn blocks(state: &State, rows: &[Row], side: usize) -> Vec<Block> {
    let mut trends = BTreeMap::<_, Vec<_>>::new();
    for row in rows {
        if let Some(contents) = [&row.base, &row.new][side] {
            // What went away is only to be seen in the baseline.
            let trend =
                if side == 0 && row.new.is_some() { Trend::default() } else { Trend::of(row.difference()) };
            trends.entry((slot_name(row.kind, contents), contents.bytes)).or_default().push(trend);
        }
    }
    let blocks = state.slots().map(|slot| {
        let (name, bytes) = (slot_name(slot.kind, &slot.contents), slot.contents.bytes);
        let trend = trends.get_mut(&(name.clone(), bytes)).and_then(Vec::pop).unwrap_or_default();
        Block { offset: slot.offset, bytes, trend, name }
    });
    blocks.collect()
}

fn table(rows: &[Row]) -> Markup {
    html! {
        table {
            (head(&["Base", "New"], &["Change", "Slot"]))
            tbody {
                @for row in rows.iter().take(MOST_ROWS) {
                    @let (trend, (what, remarks)) = (Trend::of(row.difference()), describe(row));
                    tr {
                        @for side in [&row.base, &row.new] {
                            td.number { @if let Some(contents) = side { (contents.bytes) } @else { "-" } }
                        }
                        (trend.cell())
                        td.name { (plain(&what)) " " span.quiet { (plain(&remarks.join(" · "))) } }
                    }
                }
            }
        }
        (left_out(rows.len(), MOST_ROWS))
    }
}
