//! Draws a stack from the top down, as blocks whose heights are their bytes.

use std::ops::Range;

use maud::{Markup, html};

use super::text::plain;
use crate::name::shortened;
use crate::report::wording::signed;
use crate::units::Bytes;

/// The height of a chart's headings. All heights here are in pixels.
const HEADINGS: f64 = 22.0;
const LEAST_DRAWN: f64 = 0.5;
const LINE: f64 = 16.0;

/// How a block differs from the baseline.
#[derive(Clone, Copy, Default)]
pub(super) struct Trend {
    pub growth: i128,
    /// Whether the function is new to the deepest path.
    pub joined: bool,
}

pub(super) struct Block {
    pub offset: Bytes,
    pub bytes: Bytes,
    pub trend: Trend,
    pub name: String,
}

pub(super) struct Scale {
    pub bytes: Bytes,
    pub height: f64,
    /// About how many characters fit across the chart.
    pub characters: f64,
}

impl Trend {
    pub fn of(growth: i128) -> Self {
        Self { growth, joined: false }
    }

    pub fn class(self) -> &'static str {
        match self.growth {
            1.. => "worse",
            _ if self.joined => "joined",
            0 => "same",
            ..0 => "better",
        }
    }

    pub fn cell(self) -> Markup {
        html! { td.(self.class()) { (self.mark()) } }
    }

    /// Says in text what the colour shows, such as `▲ +64`.
    pub fn mark(self) -> String {
        let arrow = if self.growth < 0 { "▼" } else { "▲" };
        let growth = (self.growth != 0).then(|| format!("{arrow} {}", signed(self.growth)));
        Vec::from_iter(growth.into_iter().chain(self.joined.then(|| "◆ joined".to_owned()))).join(" ")
    }
}

impl Block {
    fn figures(&self) -> String {
        format!("{} {}", self.bytes, self.trend.mark()).trim_end().to_owned()
    }

    /// The text inside a block. The figures come before the name, since a narrow window cuts the end of a line, and
    /// half a figure would mislead.
    fn label(&self, height: f64, room: usize) -> Markup {
        let (figures, sign) = (self.figures(), String::from_iter(self.trend.mark().chars().take(1)));
        let lead = if figures.chars().count() * 2 < room { &figures } else { &sign };
        html! {
            @if height >= 2.0 * LINE + 4.0 {
                text.figures x="6" y="11" { (figures) }
                text x="6" y=(11.0 + LINE) { (plain(&end_of(&self.name, room))) }
            } @else if height >= LINE {
                text x="6" y="50%" {
                    tspan.figures { (lead) } " "
                    (plain(&end_of(&self.name, room.saturating_sub(lead.chars().count() + 1))))
                }
            }
        }
    }
}

impl Scale {
    fn pixels(&self, bytes: Bytes) -> f64 {
        self.height * bytes.0 as f64 / self.bytes.0.max(1) as f64
    }

    pub fn chart(&self, description: &str, contents: &Markup) -> Markup {
        html! {
            figure {
                svg.chart role="img" aria-label=(description) height=(HEADINGS + self.height + 2.0) {
                    (contents)
                }
            }
        }
    }

    /// The heading of a column, and its background, which gives the column its full height even where blocks are too
    /// thin to draw. `across` is in percent of the chart's width.
    pub fn column(&self, across: &Range<f64>, heading: &str, bytes: Bytes) -> Markup {
        html! {
            svg.column x=(percent(across.start)) width=(percent(across.end - across.start)) {
                text x="2" y="14" { (heading) }
                rect y=(HEADINGS) width="100%" height=(rounded(self.pixels(bytes))) {}
            }
        }
    }

    pub fn block(&self, across: &Range<f64>, block: &Block) -> Markup {
        let height = self.pixels(block.bytes);
        let room = (self.characters * (across.end - across.start) / 100.0) as usize;
        html! {
            @if height >= LEAST_DRAWN {
                svg.block.(block.trend.class()).thin[height < 3.0]
                    x=(percent(across.start)) y=(rounded(HEADINGS + self.pixels(block.offset)))
                    width=(percent(across.end - across.start)) height=(rounded(height))
                {
                    title { (plain(&block.name)) ": " (block.figures()) }
                    rect width="100%" height="100%" {}
                    (block.label(height, room))
                }
            }
        }
    }

    /// A line across the chart, with its label above it, which ends at `end` percent.
    pub fn line(&self, class: &str, label: &str, bytes: Bytes, end: f64) -> Markup {
        let y = HEADINGS + self.pixels(bytes);
        html! {
            g.line.(class) {
                line x2="100%" y1=(rounded(y)) y2=(rounded(y)) {}
                text x=(percent(end)) y=(rounded(y - 5.0)) { (label) }
            }
        }
    }
}

/// Cuts a name to `room` characters and keeps its end, which tells most about it.
fn end_of(name: &str, room: usize) -> String {
    let name = shortened(name, room.max(60));
    match name.chars().count().saturating_sub(room) {
        0 => name.into_owned(),
        excess => std::iter::once('…').chain(name.chars().skip(excess + 1)).collect(),
    }
}

fn rounded(number: f64) -> String {
    format!("{number:.1}")
}

fn percent(number: f64) -> String {
    format!("{number:.2}%")
}
