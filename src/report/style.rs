//! What the reports for a terminal are made of: headings, labelled lines and tables.

use owo_colors::{OwoColorize, Style};

use super::text::one_line;
use crate::explain::Cause;
use crate::units::Grouped;

#[derive(Clone, Copy)]
pub(super) enum Align {
    Left,
    Right,
}

/// Each row has cells, a style for them, a name and remarks. `subject` is the title of the names, which
/// go last, where a long one pushes no figure out of line.
pub(super) fn table<const N: usize>(
    columns: [(&str, Align); N],
    subject: &str,
    rows: Vec<([String; N], Style, String, Vec<String>)>,
    total: usize,
) -> Vec<String> {
    if rows.is_empty() {
        return Vec::new();
    }
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|(cells, ..)| cells[column].chars().count()).fold(columns[column].0.len(), usize::max)
    });
    let aligned = |cells: [&str; N]| -> String {
        let padded = (0..N).map(|column| match (columns[column].1, cells[column], widths[column]) {
            (Align::Left, cell, width) => format!("  {cell:<width$}"),
            (Align::Right, cell, width) => format!("  {cell:>width$}"),
        });
        padded.collect()
    };
    let mut lines = vec![
        String::new(),
        format!("{}  {}", aligned(columns.map(|(title, _)| title)), one_line(subject)).bold().to_string(),
    ];
    for (cells, style, name, remarks) in &rows {
        let remarks = if remarks.is_empty() {
            String::new()
        } else {
            format!("  {}", one_line(&remarks.join(" · ")).dimmed())
        };
        lines.push(format!(
            "{}  {}{remarks}",
            aligned(cells.each_ref().map(String::as_str)).style(*style),
            one_line(name)
        ));
    }
    lines.extend(left_out(total, rows.len()));
    lines
}

pub(super) fn left_out(total: usize, shown: usize) -> Option<String> {
    (total > shown).then(|| {
        format!("  … and {} more; `--top N` shows them", Grouped(total - shown)).dimmed().to_string()
    })
}

/// As cargo starts a line of progress.
pub(crate) fn heading(verb: &str, subject: &str) -> String {
    format!("{:>12} {}", verb.green().bold(), one_line(subject))
}

pub(super) fn labelled(label: &str, style: Style, text: &str) -> String {
    format!("{}: {}", label.style(style.bold()), one_line(text))
}

pub(super) fn cause(cause: &Cause, indent: &str) -> Vec<String> {
    let remedy = cause
        .remedy
        .iter()
        .map(|remedy| format!("{indent} {}", labelled("help", Style::new().cyan(), remedy)));
    [format!("{indent}{}", labelled("cause", Style::new().yellow(), &cause.message))]
        .into_iter()
        .chain(remedy)
        .collect()
}
