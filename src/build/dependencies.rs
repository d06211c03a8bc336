//! Copies the compiled dependencies of one build to another's folder, so that they are compiled once.
//!
//! Only what cargo downloaded is copied: no commit can change its source, and cargo itself tells
//! whether the other build has the same version, features and flags. Links were rejected, since
//! cargo rewrites some of its files in place.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cargo_metadata::{Artifact, BuildScript};
use walkdir::WalkDir;

use crate::files;

const HASH_DIGITS: usize = 16;

/// The units of a build that come from a registry or from git.
pub(crate) struct Dependencies {
    build_folder: PathBuf,
    /// The folders at the top of `build_folder` that hold the units.
    subfolders: BTreeSet<PathBuf>,
    /// Cargo's layout changes between versions, but each file of a unit has the unit's hash in its path.
    hashes: BTreeSet<String>,
}

/// A file or folder of a unit.
struct UnitFile {
    hash: String,
    relative: PathBuf,
    metadata: Metadata,
}

impl Dependencies {
    pub(super) fn of(
        units: &[Artifact],
        scripts: &[BuildScript],
        build_folder: PathBuf,
        root: &Path,
    ) -> Self {
        // Vendored packages claim to be from a registry too.
        let home = home::cargo_home_with_cwd(root).ok();
        let downloaded = units.iter().filter(|unit| {
            !unit.package_id.repr.starts_with("path+")
                && home.as_ref().is_some_and(|home| unit.manifest_path.starts_with(home))
        });
        let packages: BTreeSet<_> = downloaded.clone().map(|unit| &unit.package_id).collect();
        let runs = scripts.iter().filter(|script| packages.contains(&script.package_id));
        let paths = downloaded.flat_map(|unit| &unit.filenames).chain(runs.map(|script| &script.out_dir));
        let places = paths.filter_map(|path| {
            let relative = path.as_std_path().strip_prefix(&build_folder).ok()?;
            Some((PathBuf::from(relative.iter().next()?), hash_in(relative)?))
        });
        let (subfolders, hashes) = places.unzip();
        Self { build_folder, subfolders, hashes }
    }

    /// Adds the units that `folder` lacks. If this fails or is killed, `folder` is gone or as it was.
    pub fn copy_to(&self, folder: &Path) -> io::Result<()> {
        let mut missing = self.hashes.clone();
        self.files_in(folder, &self.hashes)?.iter().for_each(|file| _ = missing.remove(&file.hash));
        let mut files = self.files_in(&self.build_folder, &missing)?;
        // A build script could write through a link, into the other build.
        files.iter().filter(|it| it.metadata.is_symlink()).for_each(|it| _ = missing.remove(&it.hash));
        files.retain(|file| missing.contains(&file.hash));
        if files.is_empty() {
            return Ok(());
        }

        let draft = folder.with_extension("draft");
        if draft.exists() {
            fs::remove_dir_all(&draft)?;
        }
        fs::create_dir_all(folder)?;
        fs::rename(folder, &draft)?;
        let copied = files.iter().try_for_each(|file| self.copy(file, &draft, folder)).and_then(|()| {
            let now = self.files_in(&self.build_folder, &missing)?;
            if now.iter().map(UnitFile::version).ne(files.iter().map(UnitFile::version)) {
                return Err(io::Error::other("another build changed them"));
            }
            fs::rename(&draft, folder)
        });
        copied.inspect_err(|_| _ = fs::remove_dir_all(&draft))
    }

    fn files_in(&self, folder: &Path, hashes: &BTreeSet<String>) -> io::Result<Vec<UnitFile>> {
        let subfolders = self.subfolders.iter().map(|name| folder.join(name)).filter(|path| path.exists());
        let mut files = Vec::new();
        for entry in subfolders.flat_map(|path| WalkDir::new(path).sort_by_file_name()) {
            let entry = entry?;
            if let Ok(relative) = entry.path().strip_prefix(folder)
                && let Some(hash) = hash_in(relative).filter(|hash| hashes.contains(hash))
            {
                files.push(UnitFile { hash, relative: relative.to_owned(), metadata: entry.metadata()? });
            }
        }
        Ok(files)
    }

    /// `draft` will be renamed to `folder`.
    fn copy(&self, file: &UnitFile, draft: &Path, folder: &Path) -> io::Result<()> {
        let (from, to) = (self.build_folder.join(&file.relative), draft.join(&file.relative));
        if file.metadata.is_dir() {
            return fs::create_dir_all(to);
        }
        fs::create_dir_all(to.parent().unwrap_or(draft))?;
        let mut copy = File::create(to)?;
        // A dep-info file names generated sources by absolute paths. Unless those are rewritten, they point into the
        // other build, and count as inputs from outside.
        if from.extension().is_some_and(|extension| extension == "d")
            && let Ok(text) = fs::read_to_string(&from)
        {
            let escaped = |folder: &Path| folder.to_string_lossy().replace(' ', "\\ ");
            copy.write_all(text.replace(&escaped(&self.build_folder), &escaped(folder)).as_bytes())?;
        } else {
            io::copy(&mut File::open(from)?, &mut copy)?;
        }
        // Cargo compiles again what is older than its dependencies.
        copy.set_modified(file.metadata.modified()?)?;
        copy.set_permissions(file.metadata.permissions())
    }
}

impl UnitFile {
    fn version(&self) -> impl PartialEq {
        (&self.relative, files::version(&self.metadata))
    }
}

fn hash_in(relative: &Path) -> Option<String> {
    let is_hash =
        |word: &&str| word.len() == HASH_DIGITS && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    relative.to_string_lossy().split(['/', '\\', '-', '.']).find(is_hash).map(str::to_owned)
}
