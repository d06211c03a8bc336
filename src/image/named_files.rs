//! Opens the files that a binary names, such as its PDB, without trusting those names.

use std::fs::File;
use std::io;
use std::path::Path;

use memmap2::Mmap;

/// Maps a file, if it is a regular one: a binary can name any path, and a pipe would block.
pub(super) fn map(path: &Path) -> Option<io::Result<Mmap>> {
    // SAFETY: the map is only read, and linkers replace their output and do not rewrite it.
    path.is_file().then(|| unsafe { Mmap::map(&File::open(path)?) })
}

/// A path that a binary names. `None` for a network path, since merely looking at one would contact a host that the
/// binary chose.
pub(super) fn recorded_path(path: &str) -> Option<&Path> {
    let is_remote = matches!(path.as_bytes(), [b'/' | b'\\', b'/' | b'\\' | b'?', ..]);
    (!is_remote).then_some(Path::new(path))
}
