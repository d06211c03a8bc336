//! The files that lie beside a binary and describe it.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use memmap2::Mmap;

use super::pdb::Pdb;

/// Outlives the image, which borrows names from what is read here.
pub(crate) struct Sidecars {
    pub(super) binary: PathBuf,
    pub(super) pdb: OnceLock<Pdb>,
}

impl Sidecars {
    pub fn beside(binary: &Path) -> Self {
        Self { binary: binary.to_owned(), pdb: OnceLock::new() }
    }
}

/// `None` unless there is a regular file: a binary can name any path, and a pipe would block.
pub(super) fn map(path: &Path) -> Option<io::Result<Mmap>> {
    // SAFETY: the map is only read, and linkers replace their output and do not rewrite it.
    path.is_file().then(|| unsafe { Mmap::map(&File::open(path)?) })
}

/// A path from inside a binary. Merely looking at a network path would contact a host of its choosing.
pub(super) fn recorded_path(path: &str) -> Option<&Path> {
    let is_remote = matches!(path.as_bytes(), [b'/' | b'\\', b'/' | b'\\' | b'?', ..]);
    (!is_remote).then_some(Path::new(path))
}
