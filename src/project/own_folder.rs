//! `target/frame-diff`: locks it, bounds its size, and clears it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::files::{self, FileError, OnFile};
use crate::progress::Progress;
use crate::units::Bytes;

/// The folder of the cached baselines. `trim` leaves it alone, since the cache limits its own entries.
pub(super) const BATCHES: &str = "batches";
/// The target folder of the test plugin. It has a `frame-diff` folder of its own inside, with its own lock.
pub(super) const LIBRARY: &str = "library";
/// The lock file is never removed: a run that waited on the old file would not exclude one with a new file.
const LOCK: &str = "lock";
const USAGE: &str = "usage";

/// Cargo never removes an old artifact, so the folder is cleared at this many times its largest build.
/// A bound in bytes would not do, since one build can need any amount.
const MOST_BUILDS_WORTH: u64 = 4;
const ALWAYS_KEPT: Bytes = Bytes::mebibytes(2048);

/// Keeps other runs out of the folder until it is dropped.
pub(super) struct FolderLock {
    folder: PathBuf,
    _lock: File,
}

/// The disk space of the builds, as the previous run found it.
#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Usage {
    size: Bytes,
    /// The most that one run has added.
    largest_step: Bytes,
}

pub(super) fn within(target_dir: &Path) -> PathBuf {
    target_dir.join("frame-diff")
}

/// Returns how much was removed.
pub(super) fn clear(target_dir: &Path, progress: &dyn Progress) -> Result<Bytes, FileError> {
    if !within(target_dir).exists() {
        return Ok(Bytes::ZERO);
    }
    let lock = FolderLock::take(target_dir, progress)?;
    let library = lock.folder.join(LIBRARY);
    let of_library = within(&library).is_dir().then(|| FolderLock::take(&library, progress)).transpose()?;
    let entries = lock.entries_but(&[LOCK])?;
    let size = size_of(&entries);
    // Windows cannot move a folder that has an open file.
    drop(of_library);
    entries.iter().try_for_each(|entry| files::remove(entry))?;
    Ok(size)
}

impl FolderLock {
    pub fn take(target_dir: &Path, progress: &dyn Progress) -> Result<Self, FileError> {
        let (folder, is_new) = (within(target_dir), !target_dir.exists());
        let lock = files::lock(&folder.join(LOCK), || {
            progress.status("Waiting", &format!("for another run in {}", folder.display()));
        })?;
        // Cargo marks the folder as a cache only when it makes the folder itself.
        if is_new {
            let tag = b"Signature: 8a477f597d28d172789f06886806bc55\n";
            let _ = files::write_atomically(&target_dir.join("CACHEDIR.TAG"), tag);
        }
        Ok(Self { folder, _lock: lock })
    }

    /// Removes all builds once they take more than `ALWAYS_KEPT`, and several times what any one run has added. Most
    /// of the space must then be old artifacts.
    pub fn trim(&self, progress: &dyn Progress) -> Result<(), FileError> {
        let (builds, record) = (self.entries_but(&[LOCK, USAGE, BATCHES, LIBRARY])?, self.folder.join(USAGE));
        let before: Usage =
            fs::read(&record).ok().and_then(|text| serde_json::from_slice(&text).ok()).unwrap_or_default();
        let size = size_of(&builds);
        let mut now = Usage { size, largest_step: before.largest_step.max(size - before.size) };
        if size > ALWAYS_KEPT && size.0 / MOST_BUILDS_WORTH > now.largest_step.0 {
            progress.status("Removing", &format!("{size} bytes of old builds in {}", self.folder.display()));
            builds.iter().try_for_each(|build| files::remove(build))?;
            now = Usage::default();
        }
        if now == before {
            return Ok(());
        }
        files::write_atomically(&record, &serde_json::to_vec(&now).unwrap_or_default())
    }

    fn entries_but(&self, kept: &[&str]) -> Result<Vec<PathBuf>, FileError> {
        let entries = fs::read_dir(&self.folder).on_file("read", &self.folder)?.flatten();
        let others = entries.filter(|entry| kept.iter().all(|name| entry.file_name() != *name));
        Ok(others.map(|entry| entry.path()).collect())
    }
}

fn size_of(paths: &[PathBuf]) -> Bytes {
    let entries = paths.iter().flat_map(|path| WalkDir::new(path).follow_root_links(false)).flatten();
    let files = entries.filter(|entry| entry.file_type().is_file()).flat_map(|entry| entry.metadata());
    files.map(|file| Bytes(file.len())).sum()
}
