//! Cargo writes Cargo.lock when it is missing or out of date. The user's tree must not change.

use std::fs;
use std::path::PathBuf;

/// Puts the file back as it was, when dropped.
pub(crate) struct LockfileGuard {
    path: PathBuf,
    original: Option<Vec<u8>>,
}

impl LockfileGuard {
    pub fn new(path: PathBuf) -> Option<Self> {
        // A file that is there but cannot be read is not ours to remove.
        let original = if path.symlink_metadata().is_ok() { Some(fs::read(&path).ok()?) } else { None };
        Some(Self { path, original })
    }
}

impl Drop for LockfileGuard {
    fn drop(&mut self) {
        // A failure leaves what the user's own build would have left, which is no reason to stop.
        match &self.original {
            _ if fs::read(&self.path).ok() == self.original => {}
            Some(original) => drop(crate::files::write_atomically(&self.path, original)),
            None => drop(fs::remove_file(&self.path)),
        }
    }
}
