//! Finds the baseline: a file, a commit or a published version.

use std::path::{Path, PathBuf};

use cargo_metadata::semver::Version;

use super::commit::Cacheable;
use super::rebuild::{Purpose, Rebuild};
use super::working_tree::Project;
use super::{input, own_folder};
use crate::build::{PublishedVersion, RemarkTopic, Repository, Revision, Workspace};
use crate::digest::digest;
use crate::error::Failure;
use crate::gate::settings::Settings;
use crate::measure::Detail;
use crate::model::Batch;

pub(crate) enum Baseline {
    File {
        batch: Batch,
        description: String,
    },
    Commit(Repository, Revision),
    Published {
        version: Version,
        description: String,
    },
    /// The baseline has none of the selected packages or targets, as for a crate's first commit.
    Empty {
        description: String,
    },
}

impl Baseline {
    pub fn description(&self) -> &str {
        match self {
            Self::File { description, .. }
            | Self::Commit(_, Revision { description, .. })
            | Self::Published { description, .. }
            | Self::Empty { description } => description,
        }
    }
}

impl Project<'_> {
    /// This builds nothing, so a baseline that is missing is known at once.
    pub fn find_baseline(&self, settings: &Settings) -> Result<Baseline, Failure> {
        let file = |path: &Path| -> Result<Baseline, Failure> {
            let description = path.strip_prefix(self.workspace.root()).unwrap_or(path).display().to_string();
            Ok(Baseline::File {
                batch: input::read(path, Detail::Calls, input::slot_bytes(settings))?,
                description,
            })
        };
        if let Some(path) = &settings.baseline {
            return file(path);
        }
        if let Some(PublishedVersion(version)) = &settings.baseline_version {
            if self.workspace.publishable_members().is_empty() {
                let problem = "no selected package is published, since each has `publish = false`";
                return Err(Failure::Usage(format!("{problem}; use `--baseline-rev` with a release's tag")));
            }
            let description = format!("the published version {version}");
            return Ok(Baseline::Published { version: version.clone(), description });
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
        Some((self.cache_folder(Purpose::Frames), format!("{}-{build}", revision.commit)))
    }

    /// Where the results of a build for `purpose` are cached. Batches with and without types share one folder, so
    /// that one cache of CI keeps both.
    pub(super) fn cache_folder(&self, purpose: Purpose) -> PathBuf {
        match purpose {
            Purpose::Types => self.cache_folder(Purpose::Frames),
            Purpose::Binaries => self.folder_for(purpose).join("binaries"),
            _ => self.folder_for(purpose).join(own_folder::BATCHES),
        }
    }

    /// Call this after `measure`, whose result is `new`: a commit that has no Cargo.lock is built with the one that
    /// `measure` used.
    pub fn measure_baseline(&self, baseline: &Baseline, new: &Batch) -> Result<Batch, Failure> {
        match baseline {
            Baseline::File { batch, description } => {
                let batch = self.without_other_members(batch.clone(), new);
                if batch.artifacts.is_empty() {
                    Err(Failure::OfOtherMembers(description.clone()))
                } else {
                    Ok(batch)
                }
            }
            _ => self.build_baseline(baseline, Purpose::Frames)?.ok_or(Failure::NotInBaseline),
        }
    }

    /// As `measure_baseline`, but a baseline that lacks all that is selected becomes an empty one.
    pub fn measure_baseline_or_empty(&self, baseline: &mut Baseline, new: &Batch) -> Result<Batch, Failure> {
        match self.measure_baseline(baseline, new) {
            Err(failure) if failure.is_of_new_crate() => {
                *baseline = Baseline::Empty { description: baseline.description().to_owned() };
                // CI complains of a cache whose folder is not there.
                let _ = std::fs::create_dir_all(self.cache_folder(Purpose::Frames));
                Ok(new.without_artifacts())
            }
            measured => measured,
        }
    }

    /// `None` for a baseline that has no source to build.
    pub(super) fn build_baseline<T: Cacheable>(
        &self,
        baseline: &Baseline,
        purpose: Purpose,
    ) -> Result<Option<T>, Failure> {
        let built = match baseline {
            Baseline::Commit(repository, revision) => self.measure_commit(repository, revision, purpose),
            Baseline::Published { version, .. } => self.measure_published(version, purpose),
            Baseline::File { .. } | Baseline::Empty { .. } => return Ok(None),
        };
        built
            .map(Some)
            .map_err(|failure| failure.in_side(format!("the baseline, {}", baseline.description())))
    }

    /// Drops the baseline's artifacts of members that are not selected. A new artifact would otherwise pair
    /// with one of them, as if it had been renamed.
    fn without_other_members(&self, mut base: Batch, new: &Batch) -> Batch {
        let has = |batch: &Batch, name: &str| batch.artifacts.iter().any(|artifact| artifact.name == name);
        if new.artifacts.iter().any(|artifact| !has(&base, &artifact.name)) {
            let others = self.workspace.unselected_crates();
            base.artifacts.retain(|it| has(new, &it.name) || !others.contains(&it.name.replace('-', "_")));
        }
        base
    }

    /// `None` for a baseline that has no source to build, such as a file.
    pub(super) fn rebuild_baseline(
        &self,
        baseline: &Baseline,
        topic: RemarkTopic,
    ) -> Result<Option<Rebuild>, Failure> {
        self.build_baseline(baseline, Purpose::Remarks(topic))
    }
}
