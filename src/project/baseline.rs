//! Finds the baseline, and measures it if it is a commit.

use std::fs;
use std::path::{Path, PathBuf};

use super::cache::{Entry, Inputs};
use super::records::Records;
use super::side::Side;
use super::{Project, input};
use crate::batch::Batch;
use crate::build::{
    BuildError, Checkout, Repository, Revision, Selection, SharedConfig, Toolchain, Workspace,
};
use crate::digest::digest;
use crate::error::Failure;
use crate::files::OnFile;
use crate::gate::settings::Settings;
use crate::measure::Lines;

pub(crate) enum Baseline {
    File { batch: Batch, description: String },
    Commit(Repository, Revision),
}

impl Baseline {
    pub fn description(&self) -> &str {
        match self {
            Self::File { description, .. } | Self::Commit(_, Revision { description, .. }) => description,
        }
    }
}

impl Project<'_> {
    /// This builds nothing, so a baseline that is missing is known at once.
    pub fn find_baseline(&self, settings: &Settings) -> Result<Baseline, Failure> {
        let file = |path: &Path| -> Result<Baseline, Failure> {
            let description = path.strip_prefix(self.workspace.root()).unwrap_or(path).display().to_string();
            Ok(Baseline::File {
                batch: input::read(
                    path,
                    Lines::Skip,
                    settings.slot_bytes.map_or(input::DEFAULT_SLOT_BYTES, Into::into),
                )?,
                description,
            })
        };
        if let Some(path) = &settings.baseline {
            return file(path);
        }
        let repository = Repository::containing(self.workspace.root())?;
        if settings.baseline_rev.is_none() && repository.tracks(&self.snapshot_path()) {
            return file(&self.snapshot_path());
        }
        let revision = repository.baseline_revision(settings.baseline_rev.as_deref())?;
        Ok(Baseline::Commit(repository, revision))
    }

    /// The folder that will hold the baseline's batch, and a key under which CI can keep it.
    pub fn baseline_cache(&self, baseline: &Baseline) -> Option<(PathBuf, String)> {
        let Baseline::Commit(_, revision) = baseline else { return None };
        let Workspace { setup, selection, .. } = &self.workspace;
        let build = digest((
            env!("CARGO_PKG_VERSION"),
            &setup.rustc,
            &setup.target,
            &setup.rustflags,
            selection.arguments(),
            self.manifest(),
        ));
        Some((self.batch_folder(), format!("{}-{build}", revision.commit)))
    }

    fn batch_folder(&self) -> PathBuf {
        self.own_folder().join("batches")
    }

    /// Call this after `measure`, whose Cargo.lock serves a commit that has none.
    pub fn measure_baseline(&self, baseline: Baseline) -> Result<Batch, Failure> {
        match baseline {
            Baseline::File { batch, .. } => Ok(batch),
            Baseline::Commit(repository, revision) => self
                .measure_commit(&repository, &revision)
                .map_err(|failure| failure.in_side(format!("the baseline, {}", revision.description))),
        }
    }

    fn measure_commit(&self, repository: &Repository, revision: &Revision) -> Result<Batch, Failure> {
        let Workspace { toolchain, selection, .. } = &self.workspace;
        let commit = &revision.commit;
        let lockfile = self
            .lockfile
            .as_deref()
            .filter(|_| !repository.has_file(commit, &self.workspace.root().join("Cargo.lock")));
        let config = SharedConfig::find(repository, &toolchain.folder);
        let entry = |rustc: &str| {
            let places = [&toolchain.folder, self.workspace.root(), &self.manifest()]
                .map(|path| path.strip_prefix(&repository.root).unwrap_or(path).to_owned());
            Entry::new(
                &self.batch_folder(),
                (commit, rustc, selection.arguments(), places, lockfile, config.contents()),
            )
        };
        let cached = |rustc: &str| {
            entry(rustc).load().inspect(|_| {
                self.progress.status("Reusing", &format!("the cached baseline, {}", revision.description))
            })
        };

        // A toolchain that the user named outranks the files, for both sides.
        let is_named =
            std::env::var("RUSTUP_TOOLCHAIN_SOURCE").is_ok_and(|source| source == "cli" || source == "env");
        let chooses_anew = !is_named && repository.changed_toolchain(commit, &toolchain.folder);
        if !chooses_anew && let Some(batch) = cached(&self.workspace.setup.rustc) {
            return Ok(batch);
        }
        let checkout = Checkout::of(repository, commit)?;
        config.apply_to(&checkout)?;
        let workspace = self.open_copy(&checkout, chooses_anew, lockfile)?;
        if chooses_anew && let Some(batch) = cached(&workspace.setup.rustc) {
            return Ok(batch);
        }
        self.progress.status("Building", &format!("the baseline, {}", revision.description));
        let (batch, inputs) = self.build_copy(repository, &checkout, &workspace)?;
        if let Err(failure) = entry(&workspace.setup.rustc).store(inputs, &batch) {
            self.progress.note(&format!("the baseline is not cached: {failure}"));
        }
        Ok(batch)
    }

    fn open_copy(
        &self,
        checkout: &Checkout,
        chooses_anew: bool,
        lockfile: Option<&[u8]>,
    ) -> Result<Workspace, Failure> {
        let Workspace { toolchain, selection, metadata, .. } = &self.workspace;
        let folder = checkout.path_of(&toolchain.folder);
        fs::create_dir_all(&folder).on_file("create", &folder)?;
        let manifest = checkout.path_of(&self.manifest());
        if !manifest.exists() {
            return Err(Failure::NotInBaseline);
        }
        // The copy's Cargo.lock is ours to update, and an old commit cannot be mended.
        let selection = Selection {
            manifest_path: Some(manifest),
            locked: false,
            frozen: false,
            offline: selection.offline || selection.frozen,
            ..selection.clone()
        };
        let mut workspace = Workspace::open(Toolchain { folder, chooses_anew }, selection)?;
        workspace.selection =
            workspace.selection.limited_to(&workspace.metadata, metadata).ok_or(Failure::NotInBaseline)?;
        // With the same versions on both sides, a dependency's release is not taken for a change.
        let copy = workspace.root().join("Cargo.lock");
        if let Some(contents) = lockfile.filter(|_| !copy.exists() && checkout.contains(workspace.root())) {
            fs::write(&copy, contents).on_file("write", &copy)?;
        }
        Ok(workspace)
    }

    fn build_copy(
        &self,
        repository: &Repository,
        checkout: &Checkout,
        workspace: &Workspace,
    ) -> Result<(Batch, Inputs), Failure> {
        let own_folder = self.own_folder().join("baseline");
        let side = Side {
            workspace,
            own_folder: &own_folder,
            is_users_tree: false,
            overrides: self.overrides.for_same_target(),
            progress: self.progress,
        };
        let mut measured = side.measure()?;
        // Cargo goes by file times. All of the copy is new, so whatever it reused is another commit's.
        let is_stale = |(folder, is_fresh): &(PathBuf, bool)| {
            *is_fresh
                && checkout.contains(folder)
                && !measured.local_packages.contains(&(folder.clone(), false))
        };
        if measured.local_packages.iter().any(is_stale) {
            fs::remove_dir_all(&own_folder).on_file("remove", &own_folder)?;
            measured = side.measure()?;
        }
        let packages = measured.local_packages.into_iter().map(|(folder, _)| folder);
        let outside: Vec<_> = packages.filter_map(|folder| checkout.resolve_outside(&folder)).collect();
        if let Some(folder) =
            outside.iter().find(|folder| folder.starts_with(&repository.root) && repository.tracks(folder))
        {
            return Err(BuildError::UsesWorkingTree(folder.clone()).into());
        }
        let mut records = Records::read(&own_folder, workspace.root());
        records.sources =
            records.sources.iter().filter_map(|file| checkout.resolve_outside(file)).chain(outside).collect();
        Ok((measured.batch, Inputs::of(records)))
    }
}
