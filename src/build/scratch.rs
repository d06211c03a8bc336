//! A temporary folder that a later run removes, if this one is killed before it can.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

const PREFIX: &str = "frame-diff-";
/// A file that the run which made the folder keeps locked. It is empty until that lock is held.
const MARK: &str = ".frame-diff-in-use";

pub(super) struct Scratch {
    /// With every link resolved.
    pub path: PathBuf,
    // Closed first, since Windows cannot remove an open file.
    _mark: File,
    _folder: TempDir,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        remove_abandoned();
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir()?;
        let mut mark = File::create(folder.path().join(MARK))?;
        // On a file system without locks the mark stays empty, so the folder is never taken for abandoned.
        if mark.lock().is_ok() {
            mark.write_all(b"locked\n")?;
        }
        Ok(Self { path: dunce::canonicalize(folder.path())?, _mark: mark, _folder: folder })
    }
}

/// Removes the folders of runs that were killed. One that cannot be removed, such as another user's, stays.
pub(crate) fn remove_abandoned() {
    for entry in fs::read_dir(std::env::temp_dir()).into_iter().flatten().flatten() {
        let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
        if is_folder && entry.file_name().to_string_lossy().starts_with(PREFIX) && is_abandoned(&entry.path())
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

fn is_abandoned(folder: &Path) -> bool {
    let mark = folder.join(MARK);
    mark.symlink_metadata().is_ok_and(|mark| mark.is_file() && mark.len() > 0)
        && File::open(mark).is_ok_and(|mark| mark.try_lock().is_ok())
}
