//! Keeps what was learnt of a baseline for as long as all that went into it stays the same.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::hash::Hash;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::records::RecordedReads;
use crate::digest::digest;
use crate::error::Failure;
use crate::files;

const MOST_ENTRIES: usize = 16;
/// Prefixes of the environment variables that change a build, and that no dep-info file records.
const BUILD_VARIABLES: &[&str] = &[
    "CARGO_BUILD_",
    "CARGO_ENCODED_",
    "CARGO_INCREMENTAL",
    "CARGO_PROFILE_",
    "CARGO_RESOLVER_",
    "CARGO_TARGET_",
    "CARGO_UNSTABLE_",
    "RUSTC",
    "RUSTFLAGS",
    "CC",
    "CFLAGS",
    "CXX",
];

/// The variables and the files outside the commit that a build read. They are known only after the build, so they
/// cannot be in an entry's key, and are checked when the entry is loaded.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Inputs {
    /// Digests only, since a value can be a secret.
    variables: BTreeMap<String, String>,
    outside_sources: BTreeMap<PathBuf, String>,
}

#[derive(Serialize, Deserialize)]
struct Head {
    inputs: Inputs,
    text_digest: String,
}

/// Why the cache is of no use.
#[derive(Debug, thiserror::Error)]
pub(super) enum Miss {
    #[error("there is no entry for this commit with this toolchain, these flags and this configuration")]
    Absent,
    #[error("its entry is damaged")]
    Damaged,
    #[error("the variable {0} has changed")]
    Variable(String),
    #[error("{} has changed", .0.display())]
    Source(PathBuf),
}

/// One file: a `Head` on the first line, and then the text.
pub(super) struct CacheEntry(PathBuf);

impl CacheEntry {
    /// `key` holds the inputs that are known before the build. This adds the `BUILD_VARIABLES` and the program's own
    /// version.
    pub fn new(cache: &Path, key: impl Hash) -> Self {
        let is_relevant = |name: &std::ffi::OsStr| {
            BUILD_VARIABLES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix))
        };
        let variables: BTreeMap<_, _> = std::env::vars_os().filter(|(name, _)| is_relevant(name)).collect();
        // Another build of this program may measure differently.
        let program = std::env::current_exe().and_then(fs::metadata).map(|metadata| metadata.len()).ok();
        Self(cache.join(digest((env!("CARGO_PKG_VERSION"), program, key, variables))))
    }

    pub fn load(&self) -> Result<String, Miss> {
        let file = fs::read_to_string(&self.0).map_err(|_| Miss::Absent)?;
        let (head, text) = file.split_once('\n').ok_or(Miss::Damaged)?;
        let head = serde_json::from_str::<Head>(head).ok().filter(|head| head.text_digest == digest(text));
        head.ok_or(Miss::Damaged)?.inputs.first_change().map_or(Ok(text.to_owned()), Err)
    }

    /// The digest of the text that `load` would give, found without reading that text.
    pub fn text_digest(&self) -> Option<String> {
        let line = BufReader::new(File::open(&self.0).ok()?).lines().next()?.ok()?;
        let Head { inputs, text_digest } = serde_json::from_str(&line).ok()?;
        inputs.first_change().is_none().then_some(text_digest)
    }

    /// Also removes the oldest entries beyond `MOST_ENTRIES`. A run over many commits asks for `more_room`, so that
    /// it does not evict its own entries.
    pub fn store(&self, inputs: Inputs, text: &str, more_room: usize) -> Result<(), Failure> {
        let head = serde_json::to_string(&Head { inputs, text_digest: digest(text) })?;
        files::write_atomically(&self.0, format!("{head}\n{text}").as_bytes())?;
        self.evict_oldest(MOST_ENTRIES + more_room);
        Ok(())
    }

    fn evict_oldest(&self, kept: usize) {
        let entries =
            self.0.parent().and_then(|cache| fs::read_dir(cache).ok()).into_iter().flatten().flatten();
        let by_age: BTreeSet<_> = entries
            .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path())))
            .collect();
        for (_, path) in by_age.iter().rev().skip(kept) {
            let _ = fs::remove_file(path);
        }
    }
}

impl Inputs {
    pub fn of(RecordedReads { variables, sources }: RecordedReads) -> Self {
        let variables = variables.into_iter().map(|name| (name.clone(), digest(std::env::var_os(name))));
        let sources = sources.into_iter().map(|path| (path.clone(), source_digest(&path)));
        Self { variables: variables.collect(), outside_sources: sources.collect() }
    }

    pub fn with_files(&self, files: impl Iterator<Item = PathBuf>) -> Self {
        let mut inputs = self.clone();
        inputs.outside_sources.extend(files.map(|path| (path.clone(), source_digest(&path))));
        inputs
    }

    fn first_change(self) -> Option<Miss> {
        let variable = self.variables.into_iter().find(|(name, was)| digest(std::env::var_os(name)) != *was);
        let source = || self.outside_sources.into_iter().find(|(path, was)| source_digest(path) != *was);
        variable.map(|(name, _)| Miss::Variable(name)).or_else(|| Some(Miss::Source(source()?.0)))
    }
}

/// A digest of the sizes and times of a file, or of all files in a folder.
fn source_digest(path: &Path) -> String {
    let is_source = |entry: &walkdir::DirEntry| {
        entry.file_name() != ".git" && !(entry.depth() == 1 && entry.file_name() == "target")
    };
    let walk = WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter();
    let files = walk.filter_entry(is_source).flatten().filter_map(|entry| {
        let metadata = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        Some((entry.into_path(), files::version(&metadata)))
    });
    digest(files.collect::<Vec<_>>())
}
