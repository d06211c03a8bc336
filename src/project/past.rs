//! Measures any commits of a project, with no build of its working tree.

use super::baseline::Baseline;
use super::own_folder::FolderLock;
use super::rebuild::Purpose;
use super::working_tree::Project;
use crate::build::{BuildError, Repository, Revision};
use crate::error::Failure;
use crate::model::Batch;

/// What a commit's batch needs, beyond frames and calls.
#[derive(Clone, Copy, Default)]
pub(crate) struct Extras {
    pub types: bool,
    pub spills: bool,
}

impl Project<'_> {
    pub fn repository(&self) -> Result<Repository, BuildError> {
        Repository::containing(self.workspace.root())
    }

    /// Prepares for a run over `count` commits. The cache makes room for them all, so that a run which was killed
    /// goes on where it was.
    pub fn expect_commits(&mut self, count: usize) {
        self.expected_commits = count;
        self.lockfile = std::fs::read(self.workspace.lockfile()).ok();
    }

    /// All commits are built in one folder, so each dependency is compiled once. Not for use after `measure`,
    /// which keeps the folder locked.
    pub fn measure_past(&self, revision: &Revision, extras: Extras) -> Result<Batch, Failure> {
        let _lock = FolderLock::take(&self.workspace.target_dir(), self.progress)?;
        let repository = self.repository()?;
        let mut batch: Batch = self.measure_commit(&repository, revision, Purpose::Frames)?;
        if extras.types && batch.lacks_types() {
            batch = self.measure_commit(&repository, revision, Purpose::Types)?;
        }
        if extras.spills {
            self.add_baseline_spills(&Baseline::Commit(repository, revision.clone()), &mut batch)?;
        }
        Ok(batch)
    }
}
