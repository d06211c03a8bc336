//! The builds that ask the compiler for more than a binary holds: types, spills, slots and variables.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::side::{MeasuredSide, Side};
use super::working_tree::Project;
use crate::build::{BuiltArtifact, Overrides, RemarkTopic, Workspace};
use crate::error::Failure;
use crate::model::Batch;

/// Why a side is built.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Frames,
    /// The same build as for `Frames`, but its files are wanted, to read the debug info that the profile gives them.
    Binaries,
    Types,
    Remarks(RemarkTopic),
}

/// One side, built once more in a folder of our own.
#[derive(Serialize, Deserialize)]
pub(super) struct Rebuild {
    /// Where the workspace was when it was built.
    pub root: PathBuf,
    pub artifacts: Vec<BuiltArtifact>,
}

impl Project<'_> {
    pub(super) fn rebuild(&self, topic: RemarkTopic) -> Result<Rebuild, Failure> {
        let artifacts = self.build_again(Purpose::Remarks(topic))?.artifacts;
        Ok(Rebuild { root: self.workspace.root().to_owned(), artifacts })
    }

    pub(super) fn build_again(&self, purpose: Purpose) -> Result<MeasuredSide, Failure> {
        self.progress.status("Building", &format!("the working tree{}", purpose.in_words()));
        let _guard = self.guard_lockfile();
        let folder = self.folder_for(purpose).join(self.tree_name());
        let overrides = self.overrides_for(purpose);
        let mut measured = self.working_tree(&folder, overrides).measure()?;
        if overrides.remarks == Some(RemarkTopic::Layouts) {
            self.debug_dependencies.get_or_init(|| std::mem::take(&mut measured.dependencies));
        }
        Ok(measured)
    }

    pub(super) fn overrides_for(&self, purpose: Purpose) -> Overrides {
        let overrides = self.overrides.for_same_target();
        match purpose {
            Purpose::Frames | Purpose::Binaries => overrides,
            Purpose::Types => self.overrides_for(Purpose::Remarks(RemarkTopic::Layouts)),
            Purpose::Remarks(topic) => Overrides { remarks: Some(topic), ..overrides },
        }
    }

    pub(super) fn measure_rebuild(&self, rebuild: &Rebuild) -> Result<Batch, Failure> {
        self.read_built(&self.workspace, &rebuild.artifacts)
    }

    /// Measures the files that an earlier build of `workspace` left.
    pub(super) fn read_built(
        &self,
        workspace: &Workspace,
        artifacts: &[BuiltArtifact],
    ) -> Result<Batch, Failure> {
        let folder = self.own_folder();
        Side { workspace, is_users_tree: false, ..self.working_tree(&folder, Overrides::default()) }
            .read(artifacts)
    }

    /// Builds with different flags have different folders, or cargo would recompile a shared one every time.
    pub(super) fn folder_for(&self, purpose: Purpose) -> PathBuf {
        match purpose {
            Purpose::Frames | Purpose::Binaries | Purpose::Remarks(RemarkTopic::Frames) => self.own_folder(),
            Purpose::Remarks(RemarkTopic::Spills) => self.own_folder().join("spills"),
            Purpose::Types | Purpose::Remarks(RemarkTopic::Layouts) => self.own_folder().join("layouts"),
        }
    }
}

impl Purpose {
    /// The purpose that the files of the same build can serve later.
    pub fn also_serves(self) -> Option<Self> {
        match self {
            Self::Frames => Some(Self::Binaries),
            Self::Types => Some(Self::Remarks(RemarkTopic::Layouts)),
            _ => None,
        }
    }

    /// Ends a progress line such as "Building the working tree".
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Frames | Self::Remarks(RemarkTopic::Frames) => "",
            Self::Binaries => ", for its debug info",
            Self::Types => ", with debug info for its types",
            Self::Remarks(RemarkTopic::Spills) => ", for its spills",
            Self::Remarks(RemarkTopic::Layouts) => ", with debug info",
        }
    }
}
