//! Pieces that the sections share. Maud escapes markup in users' text; `plain` spells out control characters.

use maud::{Markup, html};

use crate::report::text::{indented, one_line};
use crate::units::Grouped;

const MOST_LINES_IN_SIGHT: usize = 20;

pub(super) fn plain(text: &str) -> Markup {
    html! { (one_line(text)) }
}

pub(super) fn code(text: &str) -> Markup {
    html! { code { (plain(text)) } }
}

/// For our own messages, which quote names in backticks.
pub(super) fn prose(text: &str) -> Markup {
    if text.matches('`').count() % 2 == 1 {
        return plain(text);
    }
    html! {
        @for (index, part) in text.split('`').enumerate() {
            @if index % 2 == 1 { (code(part)) } @else { (plain(part)) }
        }
    }
}

/// TOML to paste. It stands in a field, which the keyboard can reach and select.
pub(super) fn settings(toml: &str) -> Markup {
    html! {
        div.settings {
            textarea readonly rows=(toml.lines().count().min(MOST_LINES_IN_SIGHT)) aria-label="Settings to paste" {
                (indented(toml, "")) "\n"
            }
            button hidden { "Copy" }
        }
    }
}

/// The head of a table whose columns of figures come first.
pub(super) fn head(numbers: &[&str], others: &[&str]) -> Markup {
    html! {
        thead {
            tr { @for title in numbers { th.number { (title) } } @for title in others { th { (title) } } }
        }
    }
}

/// The line under a list that was cut, which says how many items are missing.
pub(super) fn left_out(total: usize, shown: usize) -> Markup {
    html! {
        @if total > shown { p.quiet { "… and " (Grouped(total - shown)) " more; the JSON report has them" } }
    }
}
