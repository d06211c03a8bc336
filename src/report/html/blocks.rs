//! Draws a stack from the top down, as blocks whose heights are their bytes.

use std::ops::Range;

use maud::{Markup, html};

use super::text::plain;
use crate::report::wording::signed;
use crate::units::Bytes;

/// In pixels, as all heights here.
const HEADINGS: f64 = 22.0;
const LEAST_DRAWN: f64 = 0.5;
const LEAST_LABELLED: f64 = 15.0;

/// How a block differs from the baseline.
#[derive(Clone, Copy)]
pub(super) enum Trend {
    Same,
    /// Never by 0.
    Changed(i128),
    Joined,
}

pub(super) struct Block {
    pub offset: Bytes,
    pub bytes: Bytes,
    pub trend: Trend,
    pub label: String,
    /// The label in full.
    pub name: String,
}

pub(super) struct Scale {
    pub bytes: Bytes,
    pub height: f64,
}

impl Trend {
    pub fn of(difference: i128) -> Self {
        if difference == 0 { Self::Same } else { Self::Changed(difference) }
    }

    pub fn class(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Changed(..0) => "better",
            Self::Changed(_) => "worse",
            Self::Joined => "joined",
        }
    }

    /// Says what the colour does.
    pub fn mark(self) -> String {
        match self {
            Self::Same => String::new(),
            Self::Changed(bytes) => format!("{} {}", if bytes < 0 { "▼" } else { "▲" }, signed(bytes)),
            Self::Joined => "◆ joined".to_owned(),
        }
    }
}

impl Scale {
    fn pixels(&self, bytes: Bytes) -> f64 {
        self.height * bytes.0 as f64 / self.bytes.0.max(1) as f64
    }

    pub fn chart(&self, description: &str, contents: &Markup) -> Markup {
        html! { svg.chart role="img" aria-label=(description) height=(HEADINGS + self.height + 2.0) { (contents) } }
    }

    /// The heading of a column, and the ground on which blocks too thin to draw still count.
    /// `across` is in percent of the chart's width.
    pub fn column(&self, across: &Range<f64>, heading: &str, bytes: Bytes) -> Markup {
        html! {
            svg.column x=(percent(across.start)) width=(percent(across.end - across.start)) {
                text x="2" y="14" { (heading) }
                rect y=(HEADINGS) width="100%" height=(rounded(self.pixels(bytes))) {}
            }
        }
    }

    pub fn block(&self, across: &Range<f64>, block: &Block) -> Markup {
        let (height, mark) = (self.pixels(block.bytes), block.trend.mark());
        let gap = if mark.is_empty() { "" } else { " · " };
        html! {
            @if height >= LEAST_DRAWN {
                svg.block.(block.trend.class()).thin[height < 3.0]
                    x=(percent(across.start)) y=(rounded(HEADINGS + self.pixels(block.offset)))
                    width=(percent(across.end - across.start)) height=(rounded(height))
                {
                    title { (plain(&block.name)) ": " (block.bytes) " bytes" (gap) (mark) }
                    rect width="100%" height="100%" {}
                    @if height >= LEAST_LABELLED {
                        text x="6" y=(if height < 22.0 { "50%" } else { "11" }) {
                            (mark) (gap) (plain(&block.label)) " " tspan { (block.bytes) }
                        }
                    }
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

fn rounded(number: f64) -> String {
    format!("{number:.1}")
}

fn percent(number: f64) -> String {
    format!("{number:.2}%")
}
