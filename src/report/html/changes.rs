//! The table of changes. Only its first rows are markup; `changes.js` draws any others from JSON.

use std::collections::BTreeSet;

use maud::{Markup, PreEscaped, html};
use serde_json::Value;

use crate::gate::outcome::{Change, Outcome};
use crate::report::text::one_line;
use crate::report::wording;
use crate::units::Grouped;

const ROWS_OF_A_PAGE: usize = 50;
/// Each column's title and CSS class.
const COLUMNS: [(&str, &str); 6] = [
    ("Status", "status"),
    ("Base", "number"),
    ("New", "number"),
    ("Change", "number"),
    ("Function", "name"),
    ("Remarks", "remarks"),
];

pub(super) fn section(outcome: &Outcome) -> Markup {
    let changes = &outcome.changes;
    if changes.is_empty() {
        return html! { section { h2 { "Changes" } p { "No frame changed." } } };
    }
    let statuses: BTreeSet<_> = changes.iter().map(|change| change.status).collect();
    html! {
        section.changes data-rows=(ROWS_OF_A_PAGE) {
            h2 { "Changes" }
            div.controls {
                label { "Filter " input type="search" placeholder="Function or file" autocomplete="off"; }
                label {
                    "Status "
                    select autocomplete="off" {
                        option value="" { "all" }
                        @for status in statuses { option { (status) } }
                    }
                }
                output {}
                button.previous { "Previous" }
                button.next { "Next" }
            }
            table {
                thead { tr { @for (title, class) in COLUMNS { th class=(class) { button { (title) } } } } }
                tbody {
                    @for change in changes.iter().take(ROWS_OF_A_PAGE) {
                        tr class=(change.status) {
                            @for (cell, (_, class)) in cells(change, outcome).iter().zip(COLUMNS) {
                                td class=(class) { (cell) }
                            }
                        }
                    }
                }
            }
            @if changes.len() > ROWS_OF_A_PAGE {
                noscript {
                    p.quiet { "The other " (Grouped(changes.len() - ROWS_OF_A_PAGE)) " need JavaScript." }
                }
            }
            script type="application/json" { (data(outcome)) }
        }
    }
}

fn cells(change: &Change, outcome: &Outcome) -> [String; 6] {
    let [base, new, difference] = wording::sizes(change);
    let [name, remarks] =
        [change.async_fn.as_ref().unwrap_or(&change.name), &wording::remarks(change, outcome).join(" · ")]
            .map(|text| one_line(text).into_owned());
    [change.status.to_string(), base, new, difference, name, remarks]
}

/// A script element takes no entities, and only a `<` can end it.
fn data(outcome: &Outcome) -> PreEscaped<String> {
    let rows = outcome.changes.iter().map(|change| Value::from(cells(change, outcome)).to_string());
    PreEscaped(format!("[{}]", rows.collect::<Vec<_>>().join(",\n")).replace('<', "\\u003c"))
}
