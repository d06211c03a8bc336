//! Builds and measures a published version of the selected packages.

use std::path::PathBuf;

use cargo_metadata::Package;
use cargo_metadata::semver::Version;

use super::commit::Cacheable;
use super::rebuild::Purpose;
use super::side::{MeasuredSide, Side};
use super::transplant::transplant;
use super::working_tree::Project;
use crate::build::{Selection, Workspace};
use crate::error::Failure;

impl Project<'_> {
    /// The source stays in our folder, so cargo's own cache serves the next run.
    pub(super) fn measure_published<T: Cacheable>(
        &self,
        version: &Version,
        purpose: Purpose,
    ) -> Result<T, Failure> {
        let mut whole: Option<(MeasuredSide, PathBuf)> = None;
        for member in self.workspace.publishable_members() {
            let Some(workspace) = self.open_published(member, version)? else { continue };
            let subject = format!("the baseline, {} {version}{}", member.name, purpose.in_words());
            self.progress.status("Building", &subject);
            let mut part = self.build_published(&workspace, purpose)?;
            if purpose == Purpose::Types {
                let typed = std::mem::replace(&mut part, self.build_published(&workspace, Purpose::Frames)?);
                transplant(&typed.batch, &mut part.batch);
            }
            match &mut whole {
                Some((whole, _)) => {
                    whole.batch.artifacts.append(&mut part.batch.artifacts);
                    whole.artifacts.append(&mut part.artifacts);
                }
                None => whole = Some((part, workspace.root().to_owned())),
            }
        }
        let (mut whole, root) = whole.ok_or(Failure::NotInBaseline)?;
        whole.batch.artifacts.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(T::of(whole, &root))
    }

    pub(super) fn published_folder(&self, member: &Package, version: &Version) -> PathBuf {
        let registry = member.publish.iter().flatten().next().map_or("default", String::as_str);
        self.own_folder().join("published-sources").join(registry).join(format!("{}-{version}", member.name))
    }

    /// `None` if the published version has none of the targets that the flags name.
    fn open_published(&self, member: &Package, version: &Version) -> Result<Option<Workspace>, Failure> {
        let Workspace { toolchain, selection, metadata, .. } = &self.workspace;
        let folder = self.published_folder(member, version);
        if !folder.exists() {
            self.progress.status("Fetching", &format!("{} {version}", member.name));
            self.workspace.fetch_published(member, version, &folder)?;
        }
        let selection = Selection {
            manifest_path: Some(self.workspace.prepare_published(&folder, self.lockfile.as_deref())?),
            package: Vec::new(),
            workspace: false,
            exclude: Vec::new(),
            locked: false,
            frozen: false,
            offline: selection.offline || selection.frozen,
            ..selection.clone()
        };
        // Cargo runs in the user's folder, so both sides have one toolchain and one configuration.
        let workspace = Workspace::open(toolchain.clone(), selection)?;
        let limited = workspace.selection.limited_to(&workspace.metadata, metadata);
        Ok(limited.map(|selection| Workspace { selection, ..workspace }))
    }

    fn build_published(&self, workspace: &Workspace, purpose: Purpose) -> Result<MeasuredSide, Failure> {
        let own_folder = self.folder_for(purpose).join("published");
        let overrides = self.overrides_for(purpose);
        if overrides.remarks.is_none() {
            self.share_dependencies(&self.dependencies, workspace, &own_folder);
        }
        Side { workspace, own_folder: &own_folder, is_users_tree: false, overrides, progress: self.progress }
            .measure()
    }
}
