//! Builds and measures a commit in a copy of the repository, unless the cache has the result.

use std::cell::LazyCell;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

use super::cache::{CacheEntry, Inputs, Miss};
use super::rebuild::{Purpose, Rebuild};
use super::records::RecordedReads;
use super::side::{MeasuredSide, Side};
use super::transplant::transplant;
use super::working_tree::Project;
use crate::build::{
    BuildError, Checkout, Choice, Dependencies, RemarkTopic, Repository, Revision, Selection, SharedConfig,
    Toolchain, Workspace,
};
use crate::error::Failure;
use crate::files::{self, OnFile};
use crate::model::{Batch, saved};
use crate::runtime::async_fns;

/// A result of a commit's build that the cache can store as text.
pub(super) trait Cacheable: Sized {
    fn of(measured: MeasuredSide, root: &Path) -> Self;
    fn write(&self) -> serde_json::Result<String>;
    fn read(text: &str) -> Option<Self>;
}

impl Cacheable for Batch {
    fn of(measured: MeasuredSide, _root: &Path) -> Self {
        measured.batch
    }

    fn write(&self) -> serde_json::Result<String> {
        saved::write(self)
    }

    fn read(text: &str) -> Option<Self> {
        let mut batch = saved::read(text).ok()?;
        batch.artifacts.iter_mut().for_each(async_fns::mark);
        Some(batch)
    }
}

impl Cacheable for Rebuild {
    fn of(measured: MeasuredSide, root: &Path) -> Self {
        Self { root: root.to_owned(), artifacts: measured.artifacts }
    }

    fn write(&self) -> serde_json::Result<String> {
        serde_json::to_string(self)
    }

    fn read(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok()
    }
}

/// What tells one build of a commit from another, besides the compiler, the flags and the environment.
struct Key<'a> {
    commit: &'a str,
    /// Where cargo runs, the workspace and the manifest, within the repository.
    places: [PathBuf; 3],
    /// The working tree's Cargo.lock, if the commit has none and so is built with that one.
    lockfile: Option<&'a [u8]>,
    config: SharedConfig,
}

impl Project<'_> {
    /// A digest of the batch that the cache has for a commit. `None` if it has none, or if only a copy of the
    /// commit can tell its compiler.
    pub(super) fn cached_batch_digest(&self, repository: &Repository, commit: &str) -> Option<String> {
        let Workspace { toolchain, setup, .. } = &self.workspace;
        let (key, files_differ) = rayon::join(
            || self.key_of(repository, commit),
            || repository.changed_toolchain(commit, &toolchain.folder),
        );
        self.cache_entry(&key, Purpose::Frames, &setup.rustc).text_digest().filter(|_| !files_differ)
    }

    fn key_of<'a>(&'a self, repository: &Repository, commit: &'a str) -> Key<'a> {
        let folder = &self.workspace.toolchain.folder;
        Key {
            commit,
            places: [folder, self.workspace.root(), &self.manifest()]
                .map(|path| path.strip_prefix(&repository.root).unwrap_or(path).to_owned()),
            lockfile: self
                .lockfile
                .as_deref()
                .filter(|_| !repository.has_file(commit, &self.workspace.lockfile())),
            config: SharedConfig::find(repository, folder),
        }
    }

    fn cache_entry(&self, key: &Key<'_>, purpose: Purpose, rustc: &str) -> CacheEntry {
        let Key { commit, places, lockfile, config } = key;
        let (arguments, is_typed) = (self.workspace.selection.arguments(), purpose == Purpose::Types);
        let key = (commit, rustc, arguments, places, lockfile, config.contents(), is_typed);
        CacheEntry::new(&self.cache_folder(purpose), key)
    }

    pub(super) fn measure_commit<T: Cacheable>(
        &self,
        repository: &Repository,
        revision: &Revision,
        purpose: Purpose,
    ) -> Result<T, Failure> {
        let role = if self.expected_commits == 0 { "baseline, " } else { "commit " };
        let subject = format!("{role}{}{}", revision.description, purpose.in_words());
        let (toolchain, commit) = (&self.workspace.toolchain, &revision.commit);
        let key = self.key_of(repository, commit);
        let Key { lockfile, config, .. } = &key;
        let entry_for = |purpose, rustc: &str| self.cache_entry(&key, purpose, rustc);
        let entry = |rustc: &str| entry_for(purpose, rustc);
        let cached = |rustc: &str| {
            let found = entry(rustc).load().and_then(|text| T::read(&text).ok_or(Miss::Damaged));
            let found = found.inspect_err(|miss| log::debug!("cache miss for the {subject}: {miss}")).ok()?;
            log::debug!("cache hit for the {subject}");
            self.progress.status("Reusing", &format!("the cached {subject}"));
            Some(found)
        };

        // Asking rustup takes time, so it is put off unless the commit may name another toolchain, which would change
        // the cache's key.
        let files_differ = repository.changed_toolchain(commit, &toolchain.folder);
        let choice = LazyCell::new(|| Choice::for_copy(&toolchain.folder, files_differ));
        let chooses_by_folder = files_differ && *choice == Choice::ByFolder;
        if !chooses_by_folder && let Some(kept) = cached(&self.workspace.setup.rustc) {
            return Ok(kept);
        }
        let checkout = Checkout::of(repository, commit)?;
        config.apply_to(&checkout)?;
        let reproducible = |failure| match failure {
            Failure::Build(error) => {
                checkout.reproducible(error, &checkout.nearest_folder(&toolchain.folder)).into()
            }
            other => other,
        };
        let workspace =
            self.open_copy(repository, &checkout, choice.clone(), *lockfile).map_err(reproducible)?;
        if chooses_by_folder && let Some(kept) = cached(&workspace.setup.rustc) {
            return Ok(kept);
        }
        self.progress.status("Building", &format!("the {subject}"));
        let build =
            |purpose| self.build_copy(repository, &checkout, &workspace, purpose).map_err(reproducible);
        let (mut measured, inputs) = build(purpose)?;
        // An entry that only names the built files must expire when another commit is built over them.
        let with_files = inputs.with_files(measured.artifacts.iter().map(|artifact| artifact.file.clone()));
        if let Some(other) = purpose.also_serves() {
            let files = Rebuild { root: workspace.root().to_owned(), artifacts: measured.artifacts.clone() };
            // Without this entry, the commit is merely built again.
            let _ = entry_for(other, &workspace.setup.rustc).store(with_files.clone(), &files.write()?, 0);
        }
        let inputs = if matches!(purpose, Purpose::Frames | Purpose::Types) { inputs } else { with_files };
        if purpose == Purpose::Types {
            // The cached frames have no symbols to match the types by, so they are measured again: from the files of
            // their build if those are still there.
            let files = entry_for(Purpose::Binaries, &workspace.setup.rustc).load().ok();
            let read = |files: Rebuild| self.read_built(&workspace, &files.artifacts).ok();
            let shipped = match files.and_then(|text| Rebuild::read(&text)).and_then(read) {
                Some(batch) => batch,
                None => build(Purpose::Frames)?.0.batch,
            };
            let typed = std::mem::replace(&mut measured.batch, shipped);
            transplant(&typed, &mut measured.batch);
        }
        let kept = T::of(measured, workspace.root());
        // Each commit can have one entry with types, and one without.
        let more_room = 2 * self.expected_commits;
        if let Err(failure) = entry(&workspace.setup.rustc).store(inputs, &kept.write()?, more_room) {
            self.progress.note(&format!("the baseline is not cached: {failure}"));
        }
        Ok(kept)
    }

    fn open_copy(
        &self,
        repository: &Repository,
        checkout: &Checkout,
        choice: Choice,
        lockfile: Option<&[u8]>,
    ) -> Result<Workspace, Failure> {
        let Workspace { toolchain, selection, metadata, .. } = &self.workspace;
        let own_manifest = self.manifest();
        // Cargo runs in the copy of the user's current folder, so that is created. Not for a package that the
        // commit lacks, though: its empty folder would match a glob in `members` and fail the build.
        if checkout.path_of(&own_manifest).exists() {
            let folder = checkout.path_of(&toolchain.folder);
            fs::create_dir_all(&folder).on_file("create", &folder)?;
        }
        let folder = checkout.nearest_folder(&toolchain.folder);
        // Where the flags name the packages, cargo can start from the root manifest if the commit lacks the current
        // folder's.
        let names_packages = selection.workspace || !selection.package.is_empty();
        let root_manifest = names_packages.then(|| self.workspace.root_manifest());
        let mut copies = std::iter::once(&own_manifest).chain(&root_manifest).map(|it| checkout.path_of(it));
        let (folder, manifest) = match copies.find(|copy| copy.exists()) {
            Some(manifest) => (folder, manifest),
            None => {
                let manifest = self.moved_manifest(&checkout.path_of(&repository.root))?;
                (manifest.parent().map_or(folder, Path::to_owned), manifest)
            }
        };
        // `--locked` is dropped: the copy's Cargo.lock is ours to update, and nobody can mend a stale one in an old
        // commit.
        let selection = Selection {
            manifest_path: Some(manifest),
            locked: false,
            frozen: false,
            offline: selection.offline || selection.frozen,
            ..selection.clone()
        };
        let mut workspace = Workspace::open(Toolchain { folder, choice }, selection)?;
        let limited = workspace.selection.limited_to(&workspace.metadata, metadata);
        workspace.selection = limited.ok_or(Failure::NotInBaseline)?;
        // A commit without a Cargo.lock gets the working tree's, so that a new release of a dependency is not taken
        // for a change.
        let copy = workspace.lockfile();
        if let Some(contents) = lockfile.filter(|_| !copy.exists() && checkout.contains(workspace.root())) {
            fs::write(&copy, contents).on_file("write", &copy)?;
        }
        Ok(workspace)
    }

    /// Searches the copy of a commit for the manifest of the selected packages, by their names. A package that was
    /// moved to another folder must not count as new.
    fn moved_manifest(&self, copy: &Path) -> Result<PathBuf, Failure> {
        let members = self.workspace.selection.members(&self.workspace.metadata);
        let table = |file: &Path| files::read_text(file).ok()?.parse::<toml::Table>().ok();
        let is_member = |file: &PathBuf| {
            let name = || Some(table(file)?.get("package")?.get("name")?.as_str()?.to_owned());
            file.ends_with("Cargo.toml")
                && name().is_some_and(|name| members.iter().any(|it| *it.name == name))
        };
        let files = WalkDir::new(copy).sort_by_file_name().into_iter().flatten().map(DirEntry::into_path);
        let found = files.filter(is_member).min_by_key(|file| file.iter().count());
        let found = found.ok_or(Failure::NotInBaseline)?;
        let mut above =
            found.ancestors().skip(1).take_while(|it| it.starts_with(copy)).map(|it| it.join("Cargo.toml"));
        let root = above
            .find(|file| members.len() > 1 && table(file).is_some_and(|it| it.contains_key("workspace")));
        Ok(root.unwrap_or(found))
    }

    fn build_copy(
        &self,
        repository: &Repository,
        checkout: &Checkout,
        workspace: &Workspace,
        purpose: Purpose,
    ) -> Result<(MeasuredSide, Inputs), Failure> {
        let own_folder = self.folder_for(purpose).join("baseline");
        let side = Side {
            workspace,
            own_folder: &own_folder,
            is_users_tree: false,
            overrides: self.overrides_for(purpose),
            progress: self.progress,
        };
        let compiled = match side.overrides.remarks {
            None => Some(&self.dependencies),
            Some(RemarkTopic::Layouts) => self.debug_dependencies.get(),
            Some(_) => None,
        };
        self.share_dependencies(compiled.map_or(&[], Vec::as_slice), workspace, &own_folder);
        let mut measured = side.measure()?;
        // Every file of the copy was just written, so cargo should have compiled each of its packages. If it reused
        // one's output, file times misled it, and that output is another commit's.
        let is_stale = |(folder, is_fresh): &(PathBuf, bool)| {
            *is_fresh
                && checkout.contains(folder)
                && !measured.local_packages.contains(&(folder.clone(), false))
        };
        if measured.local_packages.iter().any(is_stale) {
            files::remove(&own_folder)?;
            measured = side.measure()?;
        }
        let packages = measured.local_packages.iter().map(|(folder, _)| folder);
        let outside: Vec<_> = packages.filter_map(|folder| checkout.resolve_outside(folder)).collect();
        if let Some(folder) =
            outside.iter().find(|folder| folder.starts_with(&repository.root) && repository.tracks(folder))
        {
            return Err(BuildError::UsesWorkingTree(folder.clone()).into());
        }
        let mut records = RecordedReads::read(&own_folder, workspace.root());
        records.sources =
            records.sources.iter().filter_map(|file| checkout.resolve_outside(file)).chain(outside).collect();
        Ok((measured, Inputs::of(records)))
    }

    /// Copies the compiled dependencies of the working tree to the baseline. This is left out
    /// where `[env]` differs, or points into each side's own tree: a build script can read a
    /// variable without telling cargo, which would then take one side's output for the other's.
    pub(super) fn share_dependencies(&self, compiled: &[Dependencies], baseline: &Workspace, folder: &Path) {
        if baseline.setup == self.workspace.setup
            && let Err(error) = compiled.iter().try_for_each(|it| it.copy_to(folder))
        {
            self.progress
                .note(&format!("the dependencies are compiled again, since they cannot be copied: {error}"));
        }
    }
}
