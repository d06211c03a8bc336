//! File access whose errors name the file.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fs::{self, File, Metadata, TryLockError};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use crate::units::Bytes;

/// Limits any file that is read into memory. A binary in a regular file is mapped, and can be larger.
pub(crate) const LARGEST_TEXT: Bytes = Bytes::mebibytes(1024);

/// The files that no report may replace. They are noted as they are read, since no one place knows them all: flags,
/// settings, git and cargo each name some.
static INPUTS: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

#[derive(Debug, thiserror::Error)]
#[error("cannot {action} {}: {source}", path.display())]
pub(crate) struct FileError {
    action: &'static str,
    path: PathBuf,
    source: io::Error,
}

impl FileError {
    pub fn is_closed_pipe(&self) -> bool {
        self.source.kind() == io::ErrorKind::BrokenPipe
    }
}

pub(crate) trait OnFile<T> {
    fn on_file(self, action: &'static str, path: &Path) -> Result<T, FileError>;
}

impl<T> OnFile<T> for io::Result<T> {
    fn on_file(self, action: &'static str, path: &Path) -> Result<T, FileError> {
        self.map_err(|source| FileError { action, path: path.to_owned(), source })
    }
}

pub(crate) fn read_text(path: &Path) -> Result<String, FileError> {
    read_text_within(path, LARGEST_TEXT)
}

pub(crate) fn read_text_within(path: &Path, limit: Bytes) -> Result<String, FileError> {
    let read = || {
        let file = File::open(path)?;
        check_size(file.metadata()?.len(), limit)?;
        note_input(path);
        read_within(file, limit)
    };
    read().map(|bytes| decode(&bytes).into_owned()).on_file("read", path)
}

/// Reads at most `limit` bytes, since a pipe or a device may never end.
pub(crate) fn read_within(reader: impl Read, limit: Bytes) -> io::Result<Vec<u8>> {
    let (mut reader, mut contents) = (reader.take(limit.0 + 1), Vec::new());
    let read = reader.by_ref().take(limit.0).read_to_end(&mut contents);
    // Memory can run out before the limit is reached. The rest of the input is then still counted, so that an input
    // over the limit is reported as that.
    if read.as_ref().err().is_none_or(|error| error.kind() == io::ErrorKind::OutOfMemory) {
        io::copy(&mut reader, &mut io::sink())?;
        check_size(limit.0 + 1 - reader.limit(), limit)?;
    }
    read.map(|_| contents)
}

pub(crate) fn note_input(path: &Path) {
    INPUTS.lock().unwrap_or_else(PoisonError::into_inner).insert(path.to_owned());
}

/// Whether this process has read the file as an input, under any name.
pub(crate) fn is_input(path: &Path) -> bool {
    let inputs = INPUTS.lock().unwrap_or_else(PoisonError::into_inner);
    let file = dunce::canonicalize(path).ok().filter(|file| file.is_file());
    file.is_some_and(|file| inputs.iter().flat_map(dunce::canonicalize).any(|input| input == file))
}

pub(crate) fn check_size(size: u64, limit: Bytes) -> io::Result<()> {
    if size <= limit.0 {
        return Ok(());
    }
    let problem = format!("it is over the limit of {}; check that it is the right file", limit.as_setting());
    Err(io::Error::new(io::ErrorKind::FileTooLarge, problem))
}

/// Decodes text as UTF-8, unless a byte order mark names another encoding. In a text without a line feed, carriage
/// returns end the lines.
pub(crate) fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let text = encoding_rs::UTF_8.decode(bytes).0;
    if !text.contains('\n') && text.contains('\r') { text.replace('\r', "\n").into() } else { text }
}

/// Tells one state of a file from another by size and time, as cargo does.
pub(crate) fn version(file: &Metadata) -> (u64, Option<SystemTime>) {
    (file.len(), file.modified().ok())
}

/// Writes a file so that it has either its old contents or the new ones, even if the program is killed midway.
pub(crate) fn write_atomically(path: &Path, contents: &[u8]) -> Result<(), FileError> {
    let write = || {
        // A pipe or a device, such as /dev/stdout, must not be replaced.
        if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
            return fs::write(path, contents);
        }
        let path = dunce::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = path.parent().unwrap_or(&path);
        fs::create_dir_all(folder)?;
        // `File::create_new` gives the usual permissions, where `tempfile`'s own would be private to the user.
        let mut draft = tempfile::Builder::new().make_in(folder, |draft| File::create_new(draft))?;
        if let Ok(old) = fs::metadata(&path) {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.write_all(contents)?;
        draft.as_file().sync_all()?;
        draft.persist(&path).map(drop).map_err(|error| error.error)
    };
    write().on_file("write", path)
}

/// Removes a file or a folder. Whenever the program stops, no part of a folder is left under its name:
/// cargo would trust what remained of a build.
pub(crate) fn remove(path: &Path) -> Result<(), FileError> {
    let remove = || {
        if !path.symlink_metadata()?.is_dir() {
            return fs::remove_file(path);
        }
        let bin = tempfile::Builder::new().prefix("removed-").tempdir_in(path.parent().unwrap_or(path));
        // A full disk has no room for one more folder.
        let Ok(bin) = bin else { return fs::remove_dir_all(path) };
        fs::rename(path, bin.path().join("folder"))?;
        bin.close()
    };
    remove().on_file("remove", path)
}

/// Locks the file against other runs until the result is dropped. If another run has the lock, calls `before_waiting`
/// and waits.
pub(crate) fn lock(path: &Path, before_waiting: impl FnOnce()) -> Result<File, FileError> {
    let lock = || {
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        let file = File::create(path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                before_waiting();
                file.lock()?;
            }
            other => other?,
        }
        Ok(file)
    };
    lock().on_file("lock", path)
}
