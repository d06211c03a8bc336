//! Reads the workspace's source files, and their text in the baseline.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::baseline::Baseline;
use super::working_tree::Project;
use crate::build::{Checkout, Repository, Revision, Workspace};
use crate::explain::{SourceFile, Sources};
use crate::files;
use crate::location::make_relative;
use crate::model::Batch;
use crate::progress::Timer;
use crate::units::Bytes;

/// Limits the changed files whose earlier text is read. Each takes a run of git, and a larger change has no single
/// edited line to point at.
const MOST_CHANGED: usize = 500;
/// A larger file is generated.
const LARGEST_SOURCE: Bytes = Bytes::mebibytes(2);

/// Each file's text now, and in the baseline.
type Texts = BTreeMap<PathBuf, (Option<String>, Option<String>)>;

impl Project<'_> {
    /// A baseline that is a file has no source, and then nothing counts as edited.
    pub fn sources(&self, baseline: Option<&Baseline>, new: &Batch) -> Sources {
        let _timer = Timer::start("reading the source");
        let root = self.workspace.root();
        let mut found = read_all(root, root);
        if let Some(Baseline::Commit(repository, revision)) = baseline {
            let mut changed = repository.changed_files(&revision.commit, root);
            changed.retain(|path| found.contains_key(path) || !path.exists());
            add_earlier_texts(&mut found, changed, repository, revision);
        }
        if let Some(Baseline::Published { version, .. }) = baseline {
            // The manifest is left out, since publishing rewrites it.
            let rust = found.iter_mut().filter(|(path, _)| path.extension().is_some_and(|it| it == "rs"));
            let members = self.workspace.publishable_members();
            for (path, (_, before)) in rust {
                let below = members
                    .iter()
                    .filter_map(|it| Some((it, path.strip_prefix(it.manifest_path.parent()?).ok()?)));
                if let Some((member, rest)) = below.min_by_key(|(_, rest)| rest.iter().count()) {
                    *before = files::read_text(&self.published_folder(member, version).join(rest)).ok();
                }
            }
        }
        self.sources_of(found, new)
    }

    /// As `sources`, for two commits. `new` is the batch of the second.
    pub fn sources_between(&self, [old, now]: [&Revision; 2], new: &Batch) -> Option<Sources> {
        let (root, repository) = (self.workspace.root(), self.repository().ok()?);
        let mut found = read_all(&Checkout::of(&repository, &now.commit).ok()?.path_of(root), root);
        let changed = repository.files_changed_between([&old.commit, &now.commit], root);
        add_earlier_texts(&mut found, changed, &repository, old);
        Some(self.sources_of(found, new))
    }

    fn sources_of(&self, found: Texts, new: &Batch) -> Sources {
        let root = self.workspace.root();
        let files = found.into_iter().map(|(path, (text, before))| {
            let mut relative = path.to_string_lossy().into_owned();
            make_relative(&mut relative, root);
            SourceFile { path: relative, module: module_of(&path, &self.workspace), text, before }
        });
        Sources::new(&Vec::from_iter(files), new)
    }
}

/// `folder` holds the files of the workspace at `root`, or a copy of them.
fn read_all(folder: &Path, root: &Path) -> Texts {
    let entries = WalkDir::new(folder).into_iter().filter_entry(|it| it.depth() == 0 || may_hold_source(it));
    let files = entries.flatten().filter(|it| SourceFile::matters(&it.file_name().to_string_lossy()));
    let texts = files.filter_map(|entry| {
        let text = files::read_text_within(entry.path(), LARGEST_SOURCE).ok();
        Some((root.join(entry.path().strip_prefix(folder).ok()?), (text.clone(), text)))
    });
    texts.collect()
}

fn add_earlier_texts(
    found: &mut Texts,
    mut changed: Vec<PathBuf>,
    repository: &Repository,
    earlier: &Revision,
) {
    changed.retain(|path| SourceFile::matters(&path.to_string_lossy()));
    for path in changed.iter().filter(|_| changed.len() <= MOST_CHANGED) {
        found.entry(path.clone()).or_default().1 = repository.text_at(&earlier.commit, path);
    }
}

/// Cargo marks its output and the packages that it vendors.
fn may_hold_source(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_marked =
        || ["CACHEDIR.TAG", ".cargo-checksum.json"].iter().any(|it| entry.path().join(it).exists());
    let is_other = name == "target" || name == "node_modules" || (name.starts_with('.') && name != ".cargo");
    !entry.file_type().is_dir() || !(is_other || is_marked())
}

/// The module path that a file has in the usual layout, such as `app::queue` for `src/queue.rs`. It is in the crate
/// whose root file is nearest, and a library wins over a program beside it.
fn module_of(file: &Path, workspace: &Workspace) -> String {
    let targets = workspace.metadata.packages.iter().flat_map(|package| &package.targets);
    let below =
        targets.filter_map(|target| Some((target, file.strip_prefix(target.src_path.parent()?).ok()?)));
    let nearest =
        below.min_by_key(|(target, rest)| (target.src_path != file, rest.iter().count(), target.is_bin()));
    let Some((target, rest)) = nearest else { return String::new() };
    let rest = rest.with_extension("");
    let modules =
        rest.iter().map(|it| it.to_string_lossy()).filter(|it| it != "mod" && target.src_path != file);
    modules.fold(target.name.replace('-', "_"), |path, module| format!("{path}::{module}"))
}
