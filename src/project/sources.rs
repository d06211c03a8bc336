//! Reads the workspace's source files, and their text in the baseline.

use std::collections::BTreeMap;
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use super::baseline::Baseline;
use super::working_tree::Project;
use crate::build::Workspace;
use crate::explain::{SourceFile, Sources};
use crate::files;
use crate::location::make_relative;
use crate::model::Batch;
use crate::progress::Timer;
use crate::units::Bytes;

/// Each takes a run of git, and a change of more files has no one edited line to point at.
const MOST_CHANGED: usize = 500;
/// A larger file is generated.
const LARGEST_SOURCE: Bytes = Bytes::mebibytes(2);

impl Project<'_> {
    /// A baseline that is a file has no source, and then nothing counts as edited.
    pub fn sources(&self, baseline: Option<&Baseline>, new: &Batch) -> Sources {
        let _timer = Timer::start("reading the source");
        let root = self.workspace.root();
        let entries =
            WalkDir::new(root).into_iter().filter_entry(|it| it.depth() == 0 || may_hold_source(it));
        let mut found = BTreeMap::new();
        for entry in entries.flatten().filter(|it| SourceFile::matters(&it.file_name().to_string_lossy())) {
            let text = files::read_text_within(entry.path(), LARGEST_SOURCE).ok();
            found.insert(entry.into_path(), (text.clone(), text));
        }
        if let Some(Baseline::Commit(repository, revision)) = baseline {
            let mut changed = repository.changed_files(&revision.commit, root);
            changed.retain(|path| {
                SourceFile::matters(&path.to_string_lossy()) && (found.contains_key(path) || !path.exists())
            });
            for path in changed.iter().filter(|_| changed.len() <= MOST_CHANGED) {
                found.entry(path.clone()).or_default().1 = repository.text_at(&revision.commit, path);
            }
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
        let files = found.into_iter().map(|(path, (text, before))| {
            let mut relative = path.to_string_lossy().into_owned();
            make_relative(&mut relative, root);
            SourceFile { path: relative, module: module_of(&path, &self.workspace), text, before }
        });
        Sources::new(&Vec::from_iter(files), new)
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

/// By the usual layout, under the crate whose root file is nearest. A library wins over a program beside it.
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
