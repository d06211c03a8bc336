//! The batches of the Mercury compiler's `frame_sizes`: a label, slots, and three words of a name.

use std::fmt::Write;
use std::ops::Range;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::{Artifact, Batch, Frame, Function, SkippedLine, Source};
use crate::units::{Bytes, Slots, counted};

const ARTIFACT: &str = "procedures";
/// The only white space in ASCII that `split_ascii_whitespace`, which is far faster, does not split at.
const VERTICAL_TAB: char = '\x0B';

#[derive(Debug, thiserror::Error)]
pub(crate) enum ColumnsError {
    #[error("{file}:{line} has a third label, `{label}`, after `{}` and `{}`; keep the lines of two batches", .known[0], .known[1])]
    ThirdLabel { file: String, line: usize, label: String, known: Box<[String; 2]> },
    #[error(
        "it holds two batches, `{0}` and `{1}`; compare them with `cargo frame-diff compare FILE`, or keep the lines of one"
    )]
    TwoBatches(String, String),
    #[error("it holds one batch; give a second file to compare it with")]
    OneBatch,
}

/// The lines of one or more files, by label, in the order met.
#[derive(Default)]
pub(crate) struct Columns {
    groups: Vec<Group>,
    skipped: Vec<SkippedLine>,
}

#[derive(Default)]
struct Group {
    label: String,
    first_met: (String, usize),
    /// All the names in one string. Each gets a `String` of its own only after sorting, so that those lie in memory in
    /// the order in which they are read.
    names: String,
    procedures: Vec<Procedure>,
}

struct Procedure {
    /// The first bytes of the name as numbers, which settle most comparisons.
    initials: [u64; 2],
    name: Range<usize>,
    slots: Slots,
}

pub(crate) fn is_row(line: &str) -> bool {
    row(line).is_some()
}

fn row(line: &str) -> Option<(&str, u64, [&str; 3])> {
    if line.is_ascii() && !line.contains(VERTICAL_TAB) {
        five(line.split_ascii_whitespace())
    } else {
        five(line.split_whitespace())
    }
}

fn five<'a>(mut fields: impl Iterator<Item = &'a str>) -> Option<(&'a str, u64, [&'a str; 3])> {
    let row =
        (fields.next()?, fields.next()?.parse().ok()?, [fields.next()?, fields.next()?, fields.next()?]);
    fields.next().is_none().then_some(row)
}

impl Columns {
    pub fn add_file(&mut self, file: &str, contents: &str) -> Result<(), ColumnsError> {
        for (line, text) in (1..).zip(contents.lines()).filter(|(_, text)| !text.trim().is_empty()) {
            if let Some((label, slots, words)) = row(text) {
                let group = self.group(label, file, line)?;
                if group.procedures.is_empty() {
                    // Growing step by step would leave as much memory again behind.
                    group.names.reserve(contents.len());
                    group.procedures.reserve(contents.bytes().filter(|&byte| byte == b'\n').count() + 1);
                }
                group.add(&words, Slots(slots));
            } else {
                let problem = match text.split_whitespace().count() {
                    5 => "its second field is not a number of slots".to_owned(),
                    fields => format!("it has {}, not 5", counted(fields, "field")),
                };
                self.skipped.push(SkippedLine {
                    file: file.to_owned(),
                    line,
                    text: text.to_owned(),
                    problem,
                });
            }
        }
        Ok(())
    }

    fn group(&mut self, label: &str, file: &str, line: usize) -> Result<&mut Group, ColumnsError> {
        let index = self.groups.iter().position(|group| group.label == label).unwrap_or(self.groups.len());
        if index == self.groups.len() {
            if let [first, second] = &self.groups[..] {
                return Err(ColumnsError::ThirdLabel {
                    file: file.to_owned(),
                    line,
                    label: label.to_owned(),
                    known: Box::new([first, second].map(|group| group.label.clone())),
                });
            }
            self.groups.push(Group {
                label: label.to_owned(),
                first_met: (file.to_owned(), line),
                names: String::new(),
                procedures: Vec::new(),
            });
        }
        Ok(&mut self.groups[index])
    }

    pub fn into_batch(mut self, slot_bytes: u8) -> Result<Batch, ColumnsError> {
        if let [first, second] = &self.groups[..] {
            return Err(ColumnsError::TwoBatches(first.label.clone(), second.label.clone()));
        }
        Ok(Batch { skipped: self.skipped, ..self.groups.pop().unwrap_or_default().into_batch(slot_bytes) })
    }

    /// The base and the new batch. If each of two files has one label, the first is the base and the second is new,
    /// even if the labels are equal.
    pub fn into_pair(mut self, second: Option<Self>, slot_bytes: u8) -> Result<[Batch; 2], ColumnsError> {
        if let Some(mut second) = second {
            self.skipped.append(&mut second.skipped);
            if self.groups.len() == 1 && second.groups.len() == 1 {
                self.groups.append(&mut second.groups);
            }
            for group in second.groups {
                let whole = self.group(&group.label, &group.first_met.0, group.first_met.1)?;
                group.procedures().for_each(|(name, slots)| whole.add(&[name], slots));
            }
        }
        let [base, new]: [Group; 2] = self.groups.try_into().map_err(|_| ColumnsError::OneBatch)?;
        // One after the other and not in parallel, so that the second reuses the memory that the first frees.
        let [base, new] = [base, new].map(|group| group.into_batch(slot_bytes));
        Ok([Batch { skipped: self.skipped, ..base }, new])
    }
}

impl Group {
    fn add(&mut self, words: &[&str], slots: Slots) {
        let start = self.names.len();
        for word in words {
            self.names.push_str(word);
            self.names.push(' ');
        }
        self.names.pop();
        let (name, mut first) = (&self.names.as_bytes()[start..], [0; 16]);
        let count = name.len().min(first.len());
        first[..count].copy_from_slice(&name[..count]);
        let first = u128::from_be_bytes(first);
        let initials = [(first >> 64) as u64, first as u64];
        self.procedures.push(Procedure { initials, name: start..self.names.len(), slots });
    }

    fn procedures(&self) -> impl Iterator<Item = (&str, Slots)> {
        self.procedures.iter().map(|it| (&self.names[it.name.clone()], it.slots))
    }

    fn into_batch(mut self, slot_bytes: u8) -> Batch {
        let rest = |it: &Procedure| (&self.names.as_bytes()[it.name.clone()], it.name.start);
        self.procedures
            .par_sort_unstable_by(|a, b| a.initials.cmp(&b.initials).then_with(|| rest(a).cmp(&rest(b))));
        let functions = functions(self.procedures(), slot_bytes);
        drop(self);
        Batch::of_figures(Source::FiveColumn, slot_bytes, Artifact::new(ARTIFACT.to_owned(), functions))
    }
}

/// Makes functions of procedures that are sorted by name. Repeats of a name become `name#2`, `name#3` and so on.
fn functions<'a>(procedures: impl Iterator<Item = (&'a str, Slots)>, slot_bytes: u8) -> Vec<Function> {
    let (mut previous, mut uses) = ("", 0);
    let functions = procedures.map(|(name, slots)| {
        uses = if std::mem::replace(&mut previous, name) == name { uses + 1 } else { 1_usize };
        let name = if uses == 1 { name.to_owned() } else { format!("{name}#{uses}") };
        Function::new(name, Frame::Exact(Bytes(slots.0.saturating_mul(slot_bytes.into()))))
    });
    functions.collect()
}

pub(crate) fn write(batch: &Batch, label: &str) -> String {
    procedures(batch).into_iter().fold(String::new(), |mut text, ((name, slots), _)| {
        let _ = writeln!(text, "{label} {} {name}", slots.0);
        text
    })
}

/// The batch with the names and sizes that `write` gives it, so that it pairs with such a file.
pub(crate) fn convert(other: &Batch) -> Batch {
    let (procedures, originals): (Vec<_>, Vec<_>) = procedures(other).into_iter().unzip();
    let mut functions =
        functions(procedures.iter().map(|(name, slots)| (name.as_str(), *slots)), other.slot_bytes);
    for (function, original) in functions.iter_mut().zip(originals) {
        // The user's patterns are written for the function's own names.
        function.aliases = original.names().map(str::to_owned).collect();
        function.origin = original.origin;
        function.location = original.location.clone();
    }
    Batch {
        target: other.target.clone(),
        profile: other.profile.clone(),
        skipped: other.skipped.clone(),
        ..Batch::of_figures(other.source, other.slot_bytes, Artifact::new(ARTIFACT.to_owned(), functions))
    }
}

/// The rows of a batch, in an order in which repeated names get the same `#n` when they are read back. An unknown frame
/// is left out, since it must not be read as 0.
fn procedures(batch: &Batch) -> Vec<((String, Slots), &Function)> {
    let is_columns = batch.source == Source::FiveColumn;
    let names: FxHashSet<_> = batch.functions().map(|(_, function)| function.name.as_str()).collect();
    let rows = batch.functions().filter_map(|(_, function)| {
        let name = if is_columns { unnumbered(&function.name, &names) } else { (three_words(function), 1) };
        Some((name, function.frame.bytes()?.slots(batch.slot_bytes), function))
    });
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by(|(a, ..), (b, ..)| a.cmp(b));
    rows.into_iter().map(|((name, _), slots, function)| ((name, slots), function)).collect()
}

/// Splits `name#3` into the name and its number, unless the file itself spelled it so.
fn unnumbered(name: &str, names: &FxHashSet<&str>) -> (String, usize) {
    let split = name.rsplit_once('#').and_then(|(stem, number)| {
        let number: usize = number.parse().ok().filter(|&number| number > 1)?;
        let previous = if number == 2 { stem.to_owned() } else { format!("{stem}#{}", number - 1) };
        (names.contains(stem) && names.contains(previous.as_str())).then(|| (stem.to_owned(), number))
    });
    split.unwrap_or_else(|| (name.to_owned(), 1))
}

fn three_words(function: &Function) -> String {
    let word = |text: &str| text.replace(|c: char| c.is_whitespace() || c.is_control(), "_");
    let owner = function.unit.as_deref().or(function.crate_name.as_deref());
    let [owner, name] =
        [owner, Some(&function.name)].map(|text| word(text.filter(|text| !text.is_empty()).unwrap_or("-")));
    format!("{owner} fn {name}")
}
