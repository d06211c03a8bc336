//! Markdown's syntax, in which users' text stays text.

use crate::report::glossary;
use crate::report::text::{indented, one_line};

pub(super) fn details(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{body}\n</details>\n")
}

/// Ends a report with the meaning of the terms that it uses.
pub(super) fn terms(report: String) -> String {
    let terms = glossary::used_in(&report).map(|term| format!("**{}**: {}.", term.word, term.meaning));
    match Vec::from_iter(terms).join(" ") {
        terms if terms.is_empty() => report,
        terms => format!("{report}\n> {terms}\n"),
    }
}

/// A row of a table. Each `|` is escaped, since it ends a cell even inside a code span.
pub(super) fn row(cells: impl IntoIterator<Item = String>) -> String {
    format!("| {} |\n", Vec::from_iter(cells.into_iter().map(|cell| cell.replace('|', "\\|"))).join(" | "))
}

/// Only in a code span is all text inert: escapes do not stop GitHub from linking `@name` or `#1`.
pub(crate) fn code(text: &str) -> String {
    let (fence, text) = (fence_for(text, 1), one_line(text));
    let padding = if fence.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}

pub(super) fn fenced(language: &str, text: &str) -> String {
    let fence = fence_for(text, 3);
    format!("{fence}{language}\n{}\n{fence}", indented(text, ""))
}

fn fence_for(text: &str, least: usize) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest_run + 1))
}

/// Plain words stay as they are, and each other word goes into a code span.
pub(super) fn prose(text: &str) -> String {
    let text = one_line(text);
    let words = text.split(' ').map(|word| {
        let core = word.trim_end_matches([':', ',', '.', ';']);
        let is_plain = core.chars().all(|c| c.is_alphanumeric() || "'%()+,-.=·→≥…".contains(c))
            && !core.to_lowercase().contains("www.");
        if is_plain { word.to_owned() } else { code(core) + &word[core.len()..] }
    });
    words.collect::<Vec<_>>().join(" ")
}

/// For our own messages, which quote names in backticks.
pub(super) fn quoting_prose(text: &str) -> String {
    let parts: Vec<_> = text.split('`').collect();
    if parts.len() % 2 == 0 {
        return prose(text);
    }
    let parts =
        parts.iter().enumerate().map(|(index, part)| if index % 2 == 1 { code(part) } else { prose(part) });
    parts.filter(|part| !part.is_empty()).fold(String::new(), |text, part| {
        // Two fences that touch would read as one.
        let gap = if text.ends_with('`') && part.starts_with('`') { " " } else { "" };
        text + gap + &part
    })
}
