//! A line of a source file.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Location {
    pub file: String,
    pub line: u64,
}

pub(crate) fn is_in_project(file: &str) -> bool {
    !Path::new(file).has_root() && !file.contains(":\\") && !file.contains(":/")
}

/// Writes a path under `root` relative to it, as editors and code hosts expect.
pub(crate) fn make_relative(file: &mut String, root: &Path) {
    if let Ok(relative) = Path::new(file).strip_prefix(root) {
        *file = relative.to_string_lossy().replace('\\', "/");
    }
}

impl Location {
    pub fn relative_to(mut self, root: &Path) -> Self {
        make_relative(&mut self.file, root);
        self
    }

    /// Whether the file is in the workspace. Paths in it were made relative, so an absolute path lies outside.
    pub fn is_in_project(&self) -> bool {
        is_in_project(&self.file)
    }

    /// Whether the user can edit the file: it is neither in std nor in a dependency that cargo downloaded.
    pub fn is_editable(&self) -> bool {
        let file = self.file.replace('\\', "/");
        !self.is_in_std()
            && !["/registry/src/", "/git/checkouts/", "/rust/deps/"].iter().any(|it| file.contains(it))
    }

    pub fn is_in_std(&self) -> bool {
        let file = self.file.replace('\\', "/");
        file.starts_with("/rustc/") || file.contains("/lib/rustlib/src/")
    }
}

/// Cuts the compiler's and the registry's folders from a path, since they only take up room.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.file.replace('\\', "/");
        let after_folder =
            |marker| path.split_once(marker).and_then(|(_, rest)| rest.split_once('/')).map(|(_, rest)| rest);
        let in_std = after_folder("/rustc/").or_else(|| after_folder("/lib/rustlib/src/"));
        let file = after_folder("/registry/src/")
            .or_else(|| path.strip_prefix("/rust/deps/"))
            .or_else(|| in_std.filter(|rest| rest.starts_with("library/")));
        write!(f, "{}:{}", file.unwrap_or(&path), self.line)
    }
}
