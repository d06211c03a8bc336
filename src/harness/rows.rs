//! The text of a snapshot: for each artifact, a row for each function with its frame and depth.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::Write;

use super::functions::{Chosen, Functions};
use crate::graph::direct_depths;
use crate::model::{Batch, Details, Frame, Function};
use crate::report::text::one_line;
use crate::units::Bytes;

const TITLE: &str = "frame-diff snapshot, format";
const FORMAT: &str = "1";
const CHOICE: &str = "functions: ";
const COLUMNS: [&str; 3] = ["frame", "depth", "function"];

#[derive(Debug, thiserror::Error)]
pub(super) enum RowsError {
    #[error("it has format {0}, and this version reads format {FORMAT}; upgrade cargo-frame-diff")]
    Newer(String),
    #[error("`{0}` is not a row of a frame, a depth and a function")]
    BadRow(String),
    #[error("it holds {stored}, and the test now asks for {asked}; accept the new snapshot")]
    OtherFunctions { stored: String, asked: String },
    #[error("it has no rows")]
    Empty,
}

pub(super) struct Row {
    /// It has a name, a frame and a crate, and no more.
    pub function: Function,
    pub depth: Option<Bytes>,
}

/// The rows are sorted by name, so that a change of size moves none of them.
pub(super) fn write(batch: &Batch, functions: &Functions, chosen: &Chosen<'_>) -> String {
    let mut text = format!("{TITLE} {FORMAT}\n{CHOICE}{}\n", functions.describe());
    for (outer, artifact) in batch.artifacts.iter().enumerate() {
        let depths = direct_depths(artifact);
        let mut rows: Vec<_> = chosen
            .range((outer, 0)..(outer + 1, 0))
            .map(|(&(_, inner), &name)| (name, artifact.functions[inner].frame, depths[inner]))
            .collect();
        if rows.is_empty() {
            continue;
        }
        rows.sort_by_key(|&(name, frame, depth)| (name, Reverse((frame.bytes(), depth))));
        let [frame, depth, function] = COLUMNS;
        let _ = writeln!(text, "\n[{}]\n{frame:>8} {depth:>8}  {function}", one_line(&artifact.name));
        for (name, frame, depth) in rows {
            let (frame, depth) = match frame {
                Frame::Exact(bytes) => (bytes.0.to_string(), depth.0.to_string()),
                Frame::Dynamic(bytes) => (format!("{}+", bytes.0), format!("{}+", depth.0)),
                Frame::Unknown => ("unknown".to_owned(), "unknown".to_owned()),
            };
            let _ = writeln!(text, "{frame:>8} {depth:>8}  {}", one_line(name));
        }
    }
    text
}

/// The rows of each artifact, by its name.
pub(super) fn read<'a>(
    text: &'a str,
    functions: &Functions,
) -> Result<BTreeMap<&'a str, Vec<Row>>, RowsError> {
    let mut artifacts = BTreeMap::<_, Vec<_>>::new();
    let mut current = None;
    for line in
        text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.split_whitespace().eq(COLUMNS))
    {
        if let Some(format) = line.strip_prefix(TITLE).map(str::trim) {
            if format != FORMAT {
                return Err(RowsError::Newer(format.to_owned()));
            }
        } else if let Some(stored) = line.strip_prefix(CHOICE) {
            // A passing test does not rewrite the snapshot, so the functions that the test now asks for would never
            // get their rows.
            let asked = functions.describe();
            if stored != asked {
                return Err(RowsError::OtherFunctions { stored: stored.to_owned(), asked });
            }
        } else if let Some(name) = line.strip_prefix('[').and_then(|line| line.strip_suffix(']')) {
            current = Some(artifacts.entry(name).or_default());
        } else {
            let (rows, row) =
                current.as_mut().zip(row(line)).ok_or_else(|| RowsError::BadRow(line.to_owned()))?;
            rows.push(row);
        }
    }
    if artifacts.values().all(Vec::is_empty) { Err(RowsError::Empty) } else { Ok(artifacts) }
}

fn row(line: &str) -> Option<Row> {
    let (frame, rest) = line.split_once(char::is_whitespace)?;
    let (depth, name) = rest.trim_start().split_once(char::is_whitespace)?;
    let size = |cell: &str| match cell.strip_suffix('+') {
        _ if cell == "unknown" => Some(Frame::Unknown),
        Some(least) => least.parse().ok().map(Bytes).map(Frame::Dynamic),
        None => cell.parse().ok().map(Bytes).map(Frame::Exact),
    };
    let name = name.trim_start();
    let details = Details {
        crate_name: name.trim_start_matches('<').split_once("::").map(|(first, _)| first.to_owned()),
        ..Details::default()
    };
    Some(Row {
        function: Function::with_details(name.to_owned(), size(frame)?, details),
        depth: size(depth)?.bytes(),
    })
}
