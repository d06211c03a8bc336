//! The `.su` files of GCC and clang, and the Linux kernel's `stackusage` list.

use super::{Artifact, Batch, Details, Frame, Function, SkippedLine, Source};
use crate::location::Location;
use crate::name;
use crate::units::Bytes;

pub(super) const ARTIFACT: &str = "stack usage";

#[derive(Debug, thiserror::Error)]
#[error(
    "line {line} is not a place, a size and `static`, `dynamic` or `dynamic,bounded`; compile with `-fstack-usage` again"
)]
pub(crate) struct DamagedLine {
    line: usize,
}

/// The lines of one or more files.
#[derive(Default)]
pub(crate) struct StackUsage {
    functions: Vec<Function>,
    source: Option<Source>,
    skipped: Vec<SkippedLine>,
}

struct Row<'a> {
    file: &'a str,
    line: Option<u64>,
    name: &'a str,
    frame: Frame,
    source: Source,
}

pub(crate) fn is_row(line: &str) -> bool {
    row(line).is_some()
}

fn row(text: &str) -> Option<Row<'_>> {
    let (rest, qualifier) = text.trim().rsplit_once(char::is_whitespace)?;
    let (place, size) = rest.trim_end().rsplit_once(char::is_whitespace)?;
    let frame = frame(size, qualifier)?;
    let (file, after_file) = split_file(place.trim_end())?;
    let (line, name, source) = split_line(after_file);
    let name = name.trim();
    // Rows that ran together would read as one with a long name.
    let is_one_name = !name.is_empty() && !name.contains(['\t', '\r']);
    is_one_name.then_some(Row { file, line, name, frame, source })
}

pub(super) fn frame(size: &str, qualifier: &str) -> Option<Frame> {
    let (bytes, qualifier) = (Bytes(size.parse().ok()?), qualifier.to_ascii_lowercase());
    // Only STM32CubeIDE's GCC adds `ignoring_inline_asm`. It is dropped, since no compiler counts what inline assembly
    // pushes.
    match qualifier.replace(",ignoring_inline_asm", "").as_str() {
        // A bounded figure is the most that the function takes, as ours is with pushed arguments.
        "static" | "dynamic,bounded" => Some(Frame::Exact(bytes)),
        "dynamic" => Some(Frame::Dynamic(bytes)),
        _ => None,
    }
}

pub(super) fn function(name: &str, frame: Frame, file: &str, line: Option<u64>) -> Function {
    let file = normalised(file);
    // `crate_name` stays unset: a C++ namespace is no crate, even if it is called `core` or `test`.
    let details = Details {
        location: line.map(|line| Location { file: file.clone(), line }),
        unit: Some(file),
        ..Details::default()
    };
    Function::with_details(name::demangle(name).name, frame, details)
}

/// Splits `LINE:COLUMN:NAME`, where either number may be missing. Its shape tells the compiler: GCC writes a column,
/// and clang does not.
fn split_line(text: &str) -> (Option<u64>, &str, Source) {
    let Some((line, rest)) = leading_number(text) else { return (None, text, Source::Clang) };
    // The kernel's list sets GCC's names off by a tab.
    let Some(rest) = rest.strip_prefix(':') else { return (Some(line), rest, Source::Gcc) };
    match leading_number(rest) {
        Some((_column, name)) => (Some(line), name.strip_prefix(':').unwrap_or(name), Source::Gcc),
        None => (Some(line), rest, Source::Clang),
    }
}

/// Both a path and a name can hold colons, so the line number is looked for first.
fn split_file(place: &str) -> Option<(&str, &str)> {
    let has_drive =
        matches!(place.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic());
    let mut colons = place
        .match_indices(':')
        .skip(has_drive.into())
        .map(|(position, _)| (&place[..position], &place[position + 1..]));
    colons.clone().find(|(_, rest)| leading_number(rest).is_some()).or_else(|| colons.next())
}

/// A number that more text follows, after a colon or white space.
fn leading_number(text: &str) -> Option<(u64, &str)> {
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    rest.starts_with(|c: char| c == ':' || c.is_whitespace()).then_some((digits.parse().ok()?, rest))
}

/// Tells a row that was cut short or garbled from a comment, a title or the heads of the columns.
fn is_damaged_row(text: &str, follows_rows: bool) -> bool {
    let Some((_, after_file)) = split_file(text).filter(|_| !text.starts_with('#')) else { return false };
    let has_tabbed_figure = text.contains('\t') && after_file.contains(|c: char| c.is_ascii_digit());
    has_tabbed_figure || (follows_rows && leading_number(after_file).is_some())
}

/// One spelling for a path, whichever system wrote it.
fn normalised(file: &str) -> String {
    let parts: Vec<_> = file
        .split(['/', '\\'])
        .enumerate()
        .filter(|&(index, part)| part != "." && (index == 0 || !part.is_empty()))
        .map(|(_, part)| part)
        .collect();
    let mut path = parts.join("/");
    if let Some(drive) = path.get_mut(..2).filter(|start| start.ends_with(':')) {
        drive.make_ascii_uppercase();
    }
    path
}

impl StackUsage {
    pub fn add_file(&mut self, file: &str, text: &str) -> Result<(), DamagedLine> {
        let mut has_rows = false;
        for (line, text) in (1..).zip(text.lines()).filter(|(_, text)| !text.trim().is_empty()) {
            match row(text) {
                Some(row) => {
                    has_rows = true;
                    self.add(&row);
                }
                // To skip it would drop its function from the comparison.
                None if is_damaged_row(text, has_rows) => {
                    return Err(DamagedLine { line });
                }
                None => self.skipped.push(SkippedLine {
                    file: file.to_owned(),
                    line,
                    text: text.to_owned(),
                    problem: "it gives no function's stack usage".to_owned(),
                }),
            }
        }
        Ok(())
    }

    fn add(&mut self, row: &Row<'_>) {
        self.source = Some(if self.source.is_none_or(|source| source == row.source) {
            row.source
        } else {
            Source::GccAndClang
        });
        self.functions.push(function(row.name, row.frame, row.file, row.line));
    }

    pub fn into_batch(self, slot_bytes: u8) -> Batch {
        let artifact = Artifact::new(ARTIFACT.to_owned(), self.functions);
        Batch {
            skipped: self.skipped,
            ..Batch::of_figures(self.source.unwrap_or(Source::Gcc), slot_bytes, artifact)
        }
    }
}
