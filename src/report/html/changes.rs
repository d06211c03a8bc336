//! The table of changes. Only its first rows are markup; `changes.js` draws any others from JSON.

use std::collections::{BTreeMap, BTreeSet};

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
    let has_files = changes.iter().any(|it| it.location.is_some())
        || outcome.findings.iter().any(|it| it.location.is_some());
    let subject = if has_files { "Function or file" } else { "Function" };
    html! {
        section.changes data-rows=(ROWS_OF_A_PAGE) {
            h2 { "Changed frames, in bytes" }
            div.controls {
                label { "Filter " input type="search" placeholder=(subject) autocomplete="off"; }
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

/// All rows as JSON, for `changes.js`. A script element decodes no entities, and only a `<` can end it, so that
/// character alone is escaped, in JSON's way.
fn data(outcome: &Outcome) -> PreEscaped<String> {
    // A function without debug info has no file of its own, but its finding can have one.
    let files = outcome.findings.iter().flat_map(|finding| {
        let names = outcome.consequences(finding).filter_map(|it| it.function.as_ref());
        names.filter_map(|name| Some((name, finding.location.as_ref()?.to_string())))
    });
    let files = BTreeMap::from_iter(files);
    let rows = outcome.changes.iter().map(|change| {
        // The filter also finds a row by what the other sections say of its function.
        let short = Some(change.short_name()).filter(|short| *short != change.name);
        let unseen = short.into_iter().chain(files.get(&change.name).cloned());
        Value::from_iter(cells(change, outcome).into_iter().chain(unseen)).to_string()
    });
    PreEscaped(format!("[{}]", rows.collect::<Vec<_>>().join(",\n")).replace('<', "\\u003c"))
}
