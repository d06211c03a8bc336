//! Lays out tables for a terminal of some width.

use owo_colors::{OwoColorize, Style};

use super::style::left_out;
use super::text::one_line;
use crate::name::shortened;

/// A narrower column would leave nothing of a name.
const LEAST_FOR_A_NAME: usize = 32;
/// Stands between the names of one row, which can be broken there.
pub(super) const ARROW: &str = " → ";

/// How much a report may show.
#[derive(Clone, Copy)]
pub(crate) struct Screen {
    /// The rows of each list, if the user chose that.
    pub top: Option<usize>,
    /// In characters.
    pub width: usize,
}

#[derive(Clone, Copy)]
pub(super) enum Align {
    Left,
    Right,
}

/// A row of a table: its cells, a style for them, a name and remarks.
pub(super) type Row<const N: usize> = ([String; N], Style, String, Vec<String>);

impl Screen {
    /// For a file, a pipe or a test's output, which have no width of their own.
    pub const PLAIN: Self = Self { top: None, width: 120 };

    /// `subject` is the title of the column of names. That column goes last, where a long name pushes no figure out
    /// of line. `total` counts the rows before they were cut to `--top`.
    pub(super) fn table<const N: usize>(
        self,
        columns: [(&str, Align); N],
        subject: &str,
        rows: Vec<Row<N>>,
        total: usize,
    ) -> Vec<String> {
        if rows.is_empty() {
            return Vec::new();
        }
        let widths: [usize; N] = std::array::from_fn(|column| {
            rows.iter().map(|(cells, ..)| length(&cells[column])).fold(columns[column].0.len(), usize::max)
        });
        let aligned = |cells: [&str; N]| -> String {
            let padded = (0..N).map(|column| match (columns[column].1, cells[column], widths[column]) {
                (Align::Left, cell, width) => format!("  {cell:<width$}"),
                (Align::Right, cell, width) => format!("  {cell:>width$}"),
            });
            padded.collect()
        };
        let titles = aligned(columns.map(|(title, _)| title));
        let (margin, room) = (" ".repeat(length(&titles)), self.width.saturating_sub(length(&titles) + 2));
        let room = room.max(LEAST_FOR_A_NAME);
        let beside = |cells: String, texts: Vec<String>| {
            let starts = std::iter::once(cells).chain(std::iter::repeat(margin.clone()));
            starts.zip(texts).map(|(start, text)| format!("{start}  {text}"))
        };
        let mut lines = vec![String::new()];
        lines.extend(beside(titles, wrapped(subject, room)).map(|line| line.bold().to_string()));
        for (cells, style, name, remarks) in &rows {
            let cells = aligned(cells.each_ref().map(String::as_str)).style(*style).to_string();
            lines.extend(beside(cells, name_and_remarks(name, &remarks.join(" · "), room)));
        }
        lines.extend(left_out(total, rows.len()));
        lines
    }

    /// Indented, dimmed and broken between words.
    pub(super) fn aside(self, text: &str) -> Vec<String> {
        let lines = wrapped(text, self.width.saturating_sub(2).max(LEAST_FOR_A_NAME));
        lines.into_iter().map(|line| format!("  {}", line.dimmed())).collect()
    }
}

/// The remarks go beneath the name where they do not fit beside it.
fn name_and_remarks(name: &str, remarks: &str, room: usize) -> Vec<String> {
    let (name, mut lines) = (one_line(name), Vec::<String>::new());
    for part in name.split(ARROW) {
        match lines.last_mut() {
            None => lines.push(shortened(part, room).into_owned()),
            Some(line) if length(line) + length(ARROW) + length(part) <= room => line.extend([ARROW, part]),
            Some(_) => lines.push(format!("→ {}", shortened(part, room - 2))),
        }
    }
    match lines.last_mut() {
        _ if remarks.is_empty() => {}
        Some(line) if length(line) + 2 + length(&one_line(remarks)) <= room => {
            *line += &format!("  {}", one_line(remarks).dimmed());
        }
        _ => lines.extend(wrapped(remarks, room).iter().map(|line| line.dimmed().to_string())),
    }
    lines
}

/// A path that is longer than a line stays whole, so that a terminal can still link it.
fn wrapped(text: &str, room: usize) -> Vec<String> {
    let options =
        textwrap::Options::new(room).break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&one_line(text), options).into_iter().map(String::from).collect()
}

fn length(text: &str) -> usize {
    text.chars().count()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn row(width: usize, name: &str, remark: &str) -> Vec<String> {
        let rows = vec![(["64".to_owned()], Style::new(), name.to_owned(), vec![remark.to_owned()])];
        let lines = Screen { top: None, width }.table([("bytes", Align::Right)], "function", rows, 1);
        lines[2..].iter().map(|line| anstream::adapter::strip_str(line).to_string()).collect()
    }

    #[test]
    fn a_row_that_is_too_long_goes_on_beneath_its_name() {
        let (name, remark) = ("app::parse_value → app::parse_array", "817 levels fit 2MiB");
        assert_eq!(
            row(80, name, remark),
            ["     64  app::parse_value → app::parse_array  817 levels fit 2MiB"]
        );
        assert_eq!(
            row(42, name, remark),
            ["     64  app::parse_value", "         → app::parse_array", "         817 levels fit 2MiB"]
        );
    }

    #[test]
    fn a_long_name_keeps_both_ends() {
        let [line] = &row(50, &format!("app::{}::run", "x".repeat(90)), "")[..] else { panic!() };
        assert!(length(line) == 50 && line.contains("  app::x") && line.ends_with("x::run"), "{line}");
    }
}
