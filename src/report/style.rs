//! What the reports for a terminal are made of: headings and labelled lines.

use owo_colors::{OwoColorize, Style};

use super::glossary;
use super::screen::Screen;
use super::text::one_line;
use crate::units::Grouped;

pub(super) fn left_out(total: usize, shown: usize) -> Option<String> {
    (total > shown).then(|| {
        format!("  … and {} more; `--top N` shows them", Grouped(total - shown)).dimmed().to_string()
    })
}

/// Explains the terms that a report has used.
pub(super) fn terms(report: &str, screen: Screen) -> Vec<String> {
    let terms = glossary::used_in(report).map(|term| format!("{}: {}", term.word, term.meaning));
    let mut lines = Vec::from_iter(terms.flat_map(|text| screen.aside(&text)));
    lines.splice(..0, (!lines.is_empty()).then(String::new));
    lines
}

/// As cargo starts a line of progress.
pub(crate) fn heading(verb: &str, subject: &str) -> String {
    format!("{:>12} {}", verb.green().bold(), one_line(subject))
}

/// `error: text`. A label has the same colour in every report.
pub(super) fn labelled(label: &str, text: &str) -> String {
    let style = match label {
        "error" | "fail" => Style::new().red(),
        "warning" | "cause" => Style::new().yellow(),
        "pass" => Style::new().green(),
        _ => Style::new().cyan(),
    };
    format!("{}: {}", label.style(style.bold()), one_line(text))
}

#[cfg(feature = "cli")]
pub(super) fn cause(cause: &crate::explain::Cause) -> Vec<String> {
    let remedy = cause.remedy.iter().map(|remedy| format!(" {}", labelled("help", remedy)));
    std::iter::once(labelled("cause", &cause.message)).chain(remedy).collect()
}
