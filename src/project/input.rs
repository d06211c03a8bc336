//! Turns a file, a folder or standard input into a batch. A file's kind is told by its content, except that a `.su`
//! file in a folder goes by its name.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Deref;
use std::path::{Path, PathBuf};

use memmap2::Mmap;
use walkdir::WalkDir;

use super::binary;
use crate::build::Remarks;
use crate::error::{Failure, InputError};
use crate::files::{self, FileError, OnFile};
use crate::gate::settings::Settings;
use crate::image::dwarf::DebugInfo;
use crate::image::{Image, Sidecars, wasm};
use crate::location::make_relative;
use crate::measure::Detail;
use crate::model::call_graph::{self, CallGraphs};
use crate::model::five_column::{self, Columns};
use crate::model::stack_usage::{self, StackUsage};
use crate::model::{Batch, saved};
use crate::progress::Timer;
use crate::runtime::async_fns;
use crate::units::Grouped;

/// The word size of an input that does not state its own.
pub(crate) const DEFAULT_SLOT_BYTES: u8 = 8;
/// Limits the lines of a batch file: each becomes a `Function`, far larger than its text.
const MOST_LINES: usize = 10_000_000;

/// In the order in which a folder's files are preferred: a build leaves objects beside `.su` files.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    CallGraph,
    StackUsage,
    FiveColumn,
    Saved,
    Binary,
}

/// What a file was read into. One five-column file can hold both sides of a comparison, so its rows
/// stay as they are until the caller says how many batches it wants.
enum Input {
    Batch(Batch),
    Columns(Columns),
}

type Contents = Box<dyn Deref<Target = [u8]>>;

pub(crate) fn slot_bytes(settings: &Settings) -> u8 {
    settings.slot_bytes.map_or(DEFAULT_SLOT_BYTES, Into::into)
}

pub(crate) fn read(path: &Path, wanted: Detail, slot_bytes: u8) -> Result<Batch, Failure> {
    load(path, wanted, slot_bytes)?.into_batch(path, slot_bytes)
}

/// The baseline and the new batch, from two inputs or from one that holds both.
pub(crate) fn read_pair(base: &Path, new: Option<&Path>, slot_bytes: u8) -> Result<[Batch; 2], Failure> {
    if base == Path::new("-") && new == Some(base) {
        return Err(Failure::Usage(
            "only one side can come from standard input; put the other in a file".to_owned(),
        ));
    }
    let (first, second) = rayon::join(
        || load(base, Detail::Calls, slot_bytes),
        || new.map(|new| load(new, Detail::LinesAndCalls, slot_bytes)).transpose(),
    );
    match (first?, second?.zip(new)) {
        (Input::Columns(both), None) => both.into_pair(None, slot_bytes).map_err(about(base)),
        (Input::Columns(first), Some((Input::Columns(second), new))) => {
            first.into_pair(Some(second), slot_bytes).map_err(about(new))
        }
        (Input::Batch(_), None) => Err(about(base)(five_column::ColumnsError::OneBatch)),
        (first, Some((second, new))) => {
            Ok([first.into_batch(base, slot_bytes)?, second.into_batch(new, slot_bytes)?])
        }
    }
}

impl Input {
    fn into_batch(self, path: &Path, slot_bytes: u8) -> Result<Batch, Failure> {
        match self {
            Self::Batch(batch) => Ok(batch),
            Self::Columns(columns) => columns.into_batch(slot_bytes).map_err(about(path)),
        }
    }
}

fn load(path: &Path, wanted: Detail, slot_bytes: u8) -> Result<Input, Failure> {
    let _timer = Timer::start(format_args!("reading {}", path.display()));
    let (mut usage, mut columns, mut batches) = (StackUsage::default(), Columns::default(), Vec::new());
    let mut graphs = CallGraphs::default();
    let mut add = |kind, file: &Path, contents: &[u8], name: &Path| -> Result<(), InputError> {
        files::note_input(file);
        match kind {
            Kind::CallGraph => graphs.add_file(&text_of(contents)?)?,
            Kind::StackUsage => usage.add_file(&file.to_string_lossy(), &text_of(contents)?)?,
            Kind::FiveColumn => columns.add_file(&file.to_string_lossy(), &text_of(contents)?)?,
            Kind::Saved => batches.push(saved::read(&text_of(contents)?)?),
            Kind::Binary => {
                batches.push(binary::measure(contents, file, name.display().to_string(), wanted, None)?);
            }
        }
        Ok(())
    };
    let kind = if path.is_dir() {
        let (kind, members) = folder_members(path)?;
        for file in &members {
            add(kind, file, &open(file)?, file.strip_prefix(path).unwrap_or(file)).map_err(about(file))?;
        }
        kind
    } else {
        let contents = open(path)?;
        let kind = recognise(&contents, false).ok_or(InputError::Unrecognised).map_err(about(path))?;
        add(kind, path, &contents, path.file_stem().unwrap_or_default().as_ref()).map_err(about(path))?;
        kind
    };
    match kind {
        Kind::CallGraph => Ok(Input::Batch(graphs.into_batch(slot_bytes))),
        Kind::StackUsage => Ok(Input::Batch(usage.into_batch(slot_bytes))),
        Kind::FiveColumn => Ok(Input::Columns(columns)),
        Kind::Saved | Kind::Binary => {
            batches.iter_mut().flat_map(|batch| &mut batch.artifacts).for_each(async_fns::mark);
            Batch::joined(batches).map(Input::Batch).ok_or(InputError::MixedFolder).map_err(about(path))
        }
    }
}

fn text_of(contents: &[u8]) -> Result<Cow<'_, str>, InputError> {
    files::check_size(contents.len() as u64, files::LARGEST_TEXT).map_err(InputError::TooLarge)?;
    let text = files::decode(contents);
    let has_too_many = text.len() > MOST_LINES && text.lines().nth(MOST_LINES).is_some();
    if has_too_many { Err(InputError::TooManyLines(Grouped(MOST_LINES))) } else { Ok(text) }
}

/// The files of the preferred kind, at any depth, sorted by path.
fn folder_members(folder: &Path) -> Result<(Kind, Vec<PathBuf>), Failure> {
    let mut found = Vec::new();
    let walk = WalkDir::new(folder).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || entry.file_name() != ".git") {
        let file = entry.map_err(io::Error::from).on_file("read", folder)?.into_path();
        if file.is_file() {
            // A `.su` file goes by its name, so that a damaged one is an error and is not skipped as unrecognised.
            let is_su = file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("su"));
            let kind = if is_su { Some(Kind::StackUsage) } else { recognise(&open(&file)?, true) };
            found.extend(kind.map(|kind| (kind, file)));
        }
    }
    // A `.ci` file has all that the `.su` file beside it has. If any `.su` file lacks its `.ci` file, only the `.su`
    // files cover the whole program.
    let stems = |wanted| {
        BTreeSet::from_iter(found.iter().filter(|it| it.0 == wanted).map(|(_, file)| file.with_extension("")))
    };
    if !stems(Kind::StackUsage).is_subset(&stems(Kind::CallGraph)) {
        found.retain(|(kind, _)| *kind != Kind::CallGraph);
    }
    let has = |wanted| found.iter().any(|(kind, _)| *kind == wanted);
    if (has(Kind::StackUsage) || has(Kind::CallGraph)) && has(Kind::FiveColumn) {
        return Err(about(folder)(InputError::MixedFolder));
    }
    let preferred =
        found.iter().map(|(kind, _)| *kind).min().ok_or(InputError::EmptyFolder).map_err(about(folder))?;
    Ok((preferred, found.into_iter().filter(|(kind, _)| *kind == preferred).map(|(_, file)| file).collect()))
}

/// Tells the kind of a file from its start. A file that was merely found in a folder must be mostly
/// rows, since any text can have one line that happens to look like a row.
fn recognise(contents: &[u8], is_among_others: bool) -> Option<Kind> {
    const SAMPLE_BYTES: usize = 1 << 16;
    const TITLE_LINES: usize = 4;
    if Image::recognises(contents) || wasm::recognises(contents) {
        return Some(Kind::Binary);
    }
    let text = files::decode(&contents[..contents.len().min(SAMPLE_BYTES)]);
    if text.trim_start().starts_with('{') {
        return (!is_among_others || text.contains("\"slot_bytes\"")).then_some(Kind::Saved);
    }
    // A graph that starts further down is a quotation in some other text.
    if text.lines().filter(|line| !line.trim().is_empty()).take(TITLE_LINES + 1).any(call_graph::starts_graph)
    {
        return (!is_among_others || call_graph::has_figures(&text)).then_some(Kind::CallGraph);
    }
    let count = |is_row: fn(&str) -> bool| text.lines().filter(|line| is_row(line)).count();
    let (usage_rows, column_rows) = (count(stack_usage::is_row), count(five_column::is_row));
    let least = if is_among_others { count(|line| !line.trim().is_empty()).div_ceil(2).max(1) } else { 1 };
    let kind = if usage_rows >= column_rows { Kind::StackUsage } else { Kind::FiveColumn };
    (usage_rows.max(column_rows) >= least).then_some(kind)
}

fn open(path: &Path) -> Result<Contents, FileError> {
    let read_all = |reader: &mut dyn Read| -> io::Result<Contents> {
        Ok(Box::new(files::read_within(reader, files::LARGEST_TEXT)?))
    };
    if path == Path::new("-") {
        return read_all(&mut io::stdin()).on_file("read", Path::new("standard input"));
    }
    let mut file = File::open(path).on_file("open", path)?;
    if !path.is_file() {
        return read_all(&mut file).on_file("read", path);
    }
    // SAFETY: the map is only read, and compilers replace their output and do not rewrite it.
    Ok(Box::new(unsafe { Mmap::map(&file) }.on_file("read", path)?))
}

/// Measures a file that a build has just made.
pub(super) fn read_built(path: &Path, wanted: Detail, remarks: Option<&Remarks>) -> Result<Batch, Failure> {
    let _timer = Timer::start(format_args!("measuring {}", path.display()));
    files::note_input(path);
    binary::measure(&open(path)?, path, String::new(), wanted, remarks).map_err(about(path))
}

/// Source paths under `root` are given relative to it.
pub(super) fn with_debug_info(
    path: &Path,
    root: &Path,
    read: impl FnOnce(&DebugInfo<'_>),
) -> Result<(), Failure> {
    let _timer = Timer::start(format_args!("reading the debug info of {}", path.display()));
    debug_info_of(&open(path)?, path, root, read).map_err(about(path))
}

pub(crate) fn debug_info_of(
    contents: &[u8],
    path: &Path,
    root: &Path,
    read: impl FnOnce(&DebugInfo<'_>),
) -> Result<(), InputError> {
    let sidecars = Sidecars::beside(path);
    let sections = if wasm::recognises(contents) {
        wasm::parse(contents)?.iter().map(wasm::Module::debug_sections).collect()
    } else {
        Image::parse(contents, &sidecars)?.debug_sections(&[])
    };
    read(&DebugInfo::new(&sections, root));
    Ok(())
}

fn about<E: Into<InputError>>(file: &Path) -> impl Fn(E) -> Failure {
    move |error| Failure::input(file, error)
}

pub(crate) fn shorten_paths(batch: &mut Batch, root: &Path) {
    let shorten = |file: &mut String| make_relative(file, root);
    batch.artifacts.iter_mut().flat_map(|artifact| &mut artifact.manifest).for_each(shorten);
    batch
        .functions_mut()
        .filter(|function| function.location.is_some())
        .flat_map(|function| &mut function.location)
        .for_each(|location| shorten(&mut location.file));
}
