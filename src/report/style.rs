//! What the reports for a terminal are made of: headings, labelled lines and tables.

use owo_colors::{OwoColorize, Style};

use super::text::one_line;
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
        let cells = aligned(cells.each_ref().map(String::as_str));
        let mut line = format!("{}  {}", cells.style(*style), one_line(name));
        if !remarks.is_empty() {
            line += &format!("  {}", one_line(&remarks.join(" · ")).dimmed());
        }
        lines.push(line);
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
