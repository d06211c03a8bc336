//! Opens the user's cargo project, and builds and measures its working tree.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::input;
use super::own_folder::{self, FolderLock};
use super::side::{MeasuredSide, Side};
use crate::build::{
    self, Built, BuiltArtifact, Choice, Dependencies, LockfileGuard, Overrides, Repository, Selection,
    Toolchain, Workspace,
};
use crate::digest::digest;
use crate::error::Failure;
use crate::files::OnFile;
use crate::model::Batch;
use crate::progress::Progress;

/// The user's cargo project.
pub(crate) struct Project<'a> {
    pub(super) workspace: Workspace,
    pub(super) progress: &'a dyn Progress,
    /// The Cargo.lock that the working tree was built with.
    pub(super) lockfile: Option<Vec<u8>>,
    /// The overrides that the working tree needed to be measurable.
    pub(super) overrides: Overrides,
    /// The dependencies that were compiled for the working tree, which the baseline can reuse.
    pub(super) dependencies: Vec<Dependencies>,
    /// As `dependencies`, for the build with debug info, once that is made.
    pub(super) debug_dependencies: OnceLock<Vec<Dependencies>>,
    /// The files that the working tree was measured from.
    pub(super) artifacts: Vec<BuiltArtifact>,
    /// How many commits this run goes through. It is 0 for one that has just a baseline.
    pub(super) expected_commits: usize,
    /// Keeps another run from rebuilding an artifact before this one has read it.
    lock: Option<FolderLock>,
}

impl<'a> Project<'a> {
    /// Cargo runs in `folder`.
    pub fn open(
        folder: &Path,
        mut selection: Selection,
        progress: &'a dyn Progress,
    ) -> Result<Self, Failure> {
        let resolved = |path: &Path| dunce::canonicalize(path).on_file("find", path);
        selection.manifest_path =
            selection.manifest_path.map(|manifest| resolved(&folder.join(manifest))).transpose()?;
        let workspace =
            Workspace::open(Toolchain { folder: resolved(folder)?, choice: Choice::Inherited }, selection)?;
        Ok(Self {
            workspace,
            progress,
            lockfile: None,
            overrides: Overrides::default(),
            dependencies: Vec::new(),
            debug_dependencies: OnceLock::new(),
            artifacts: Vec::new(),
            expected_commits: 0,
            lock: None,
        })
    }

    /// Builds in a folder of our own from now on: a test must not replace the programs under test.
    pub fn apart(mut self) -> Self {
        self.workspace.selection.target_dir = Some(self.own_folder().join(own_folder::LIBRARY));
        self
    }

    /// Builds and measures the working tree.
    pub fn measure(&mut self) -> Result<Batch, Failure> {
        let (built, _guard) = self.build()?;
        self.measure_built(built)
    }

    /// Makes the first build of the working tree. Keep the guard until `measure_built`, which may make more.
    pub(super) fn build(&mut self) -> Result<(Built, Option<LockfileGuard>), Failure> {
        if self.lock.is_none() {
            let lock = FolderLock::take(&self.workspace.target_dir(), self.progress)?;
            if let Err(error) = lock.trim(self.progress) {
                self.progress.note(&format!("old builds are not removed: {error}"));
            }
            self.lock = Some(lock);
        }
        let guard = self.guard_lockfile();
        let own_folder = self.own_folder().join(self.tree_name());
        let built =
            self.working_tree(&own_folder, Overrides::default()).first_build().map_err(in_working_tree)?;
        self.lockfile = std::fs::read(self.workspace.lockfile()).ok();
        Ok((built, guard))
    }

    pub(super) fn measure_built(&mut self, built: Built) -> Result<Batch, Failure> {
        let own_folder = self.own_folder().join(self.tree_name());
        let side = self.working_tree(&own_folder, Overrides::default());
        let MeasuredSide { mut batch, overrides, dependencies, artifacts, .. } =
            side.measure_from(built).map_err(in_working_tree)?;
        (self.overrides, self.dependencies, self.artifacts) = (overrides, dependencies, artifacts);
        input::shorten_paths(&mut batch, self.workspace.root());
        // Without optimisation no body is inlined, so the source has nothing to add.
        if batch.functions().any(|(_, function)| !function.inlined_async_fns.is_empty()) {
            let sources = self.sources(None, &batch);
            batch.artifacts.iter_mut().for_each(|artifact| sources.place_async_fns(artifact));
        }
        Ok(batch)
    }

    /// Removes all that earlier runs kept.
    pub fn clean(&self) -> Result<(), Failure> {
        build::remove_abandoned();
        let size = own_folder::clear(&self.workspace.target_dir(), self.progress)?;
        self.progress.status("Removed", &format!("{size} bytes from {}", self.own_folder().display()));
        Ok(())
    }

    pub fn selection(&self) -> &Selection {
        &self.workspace.selection
    }

    /// Where `save` writes by default.
    pub fn snapshot_path(&self) -> PathBuf {
        self.workspace
            .root()
            .join(snapshot_file(&self.workspace.setup.target, self.workspace.selection.profile()))
    }

    /// `None` for a workspace that is at the top of its repository, or in none.
    pub fn folder_in_repository(&self) -> Option<String> {
        let repository = Repository::containing(self.workspace.root()).ok()?;
        let folder = self.workspace.root().strip_prefix(repository.root).ok()?;
        Some(folder.to_string_lossy().replace('\\', "/")).filter(|folder| !folder.is_empty())
    }

    pub(super) fn working_tree<'b>(&'b self, own_folder: &'b Path, overrides: Overrides) -> Side<'b> {
        Side {
            workspace: &self.workspace,
            own_folder,
            is_users_tree: true,
            overrides,
            progress: self.progress,
        }
    }

    /// Names this checkout's build folder. Checkouts may share a target folder, but must not share a build.
    pub(super) fn tree_name(&self) -> String {
        format!("new-{:.8}", digest(self.workspace.root()))
    }

    pub(super) fn guard_lockfile(&self) -> Option<LockfileGuard> {
        LockfileGuard::of(&self.workspace)
    }

    pub(super) fn own_folder(&self) -> PathBuf {
        own_folder::within(&self.workspace.target_dir())
    }

    /// The manifest that cargo starts from.
    pub(super) fn manifest(&self) -> PathBuf {
        let Workspace { toolchain, selection, .. } = &self.workspace;
        let mut manifests = toolchain.folder.ancestors().map(|folder| folder.join("Cargo.toml"));
        let manifest = selection.manifest_path.clone().or_else(|| manifests.find(|it| it.exists()));
        manifest.unwrap_or_else(|| self.workspace.root_manifest())
    }
}

fn in_working_tree(failure: Failure) -> Failure {
    failure.in_side("the new build, of the working tree")
}

pub(crate) fn snapshot_file(target: &str, profile: &str) -> PathBuf {
    Path::new("snapshots").join(format!("{target}-{profile}.frames.json"))
}
