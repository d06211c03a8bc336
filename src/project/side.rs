//! Builds and measures one side of a comparison.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{coverage, input, provenance};
use crate::build::{
    Built, BuiltArtifact, Dependencies, Overrides, RemarkTopic, Warnings, Workspace, crate_names,
};
use crate::digest::digest;
use crate::error::{Failure, InputError};
use crate::image::wasm::WasmError;
use crate::image::{ImageError, PdbError};
use crate::measure::Detail;
use crate::model::{Artifact, Batch, Origin, Source};
use crate::progress::Progress;
use crate::runtime::async_fns;
use crate::runtime::rust_std::crates;

pub(super) struct Side<'a> {
    pub workspace: &'a Workspace,
    /// The target folder for builds that differ from the user's own `cargo build`. No other side may build there.
    pub own_folder: &'a Path,
    pub is_users_tree: bool,
    /// The overrides that are known to be needed before the first build.
    pub overrides: Overrides,
    pub progress: &'a dyn Progress,
}

pub(super) struct MeasuredSide {
    pub batch: Batch,
    pub overrides: Overrides,
    /// The files that the batch was measured from.
    pub artifacts: Vec<BuiltArtifact>,
    /// The folders of the path packages that went into it, and whether cargo reused their output.
    pub local_packages: BTreeSet<(PathBuf, bool)>,
    /// The compiled dependencies of each build that was needed to measure the side.
    pub dependencies: Vec<Dependencies>,
}

impl Side<'_> {
    pub fn measure(&self) -> Result<MeasuredSide, Failure> {
        self.measure_from(self.first_build()?)
    }

    pub fn first_build(&self) -> Result<Built, Failure> {
        self.build(self.first_overrides())
    }

    fn first_overrides(&self) -> Overrides {
        Overrides { keep_symbols: self.workspace.strips_symbols(), ..self.overrides }
    }

    /// Takes each artifact from the build with the fewest overrides that lets it be measured.
    pub fn measure_from(&self, mut built: Built) -> Result<MeasuredSide, Failure> {
        let (mut batch, mut artifacts) = (self.empty_batch(), Vec::<BuiltArtifact>::new());
        let mut overrides = self.first_overrides();
        let (mut local_packages, mut dependencies) = (BTreeSet::new(), Vec::new());
        loop {
            local_packages.extend(built.local_packages);
            dependencies.push(built.dependencies);
            let mut needed = overrides;
            for artifact in built.artifacts {
                if artifacts.iter().any(|known| known.name == artifact.name) {
                    continue;
                }
                let Err(failure) = self.add(&artifact, &mut batch) else {
                    artifacts.push(artifact);
                    continue;
                };
                if with_remedy(overrides, &failure) == overrides {
                    return Err(failure);
                }
                needed = with_remedy(needed, &failure);
            }
            if needed == overrides {
                if self.is_shown() && artifacts.iter().any(|artifact| artifact.is_rlib) {
                    coverage::mark_unseen(&mut batch, &artifacts, &self.workspace.metadata.packages);
                    note_libraries(&artifacts, self.progress);
                }
                batch.artifacts.sort_by(|a, b| a.name.cmp(&b.name));
                return Ok(MeasuredSide { batch, overrides, artifacts, local_packages, dependencies });
            }
            // LTO is turned off only once no other override is missing, so that each program is measured with its
            // LTO.
            let with_lto = Overrides { no_lto: overrides.no_lto, ..needed };
            overrides = if with_lto == overrides { needed } else { with_lto };
            built = self.build(overrides)?;
        }
    }

    /// Measures again what was built before.
    pub fn read(&self, artifacts: &[BuiltArtifact]) -> Result<Batch, Failure> {
        let mut batch = self.empty_batch();
        artifacts.iter().try_for_each(|artifact| self.add(artifact, &mut batch))?;
        batch.artifacts.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(batch)
    }

    fn empty_batch(&self) -> Batch {
        let Workspace { setup, selection, .. } = self.workspace;
        Batch {
            target: setup.target.clone(),
            slot_bytes: 0,
            profile: Some(selection.profile().to_owned()),
            rustc: Some(setup.rustc.clone()),
            source: Source::Code,
            artifacts: Vec::new(),
            skipped: Vec::new(),
        }
    }

    /// Whether this is the build that the user asked for, whose warnings and notes they should see. A baseline is
    /// not, nor a rebuild for remarks.
    fn is_shown(&self) -> bool {
        self.is_users_tree && !self.overrides.asks_for_more()
    }

    fn build(&self, overrides: Overrides) -> Result<Built, Failure> {
        let is_overridden = overrides != Overrides::default();
        if is_overridden && self.is_shown() {
            self.progress.note(&format!("{} in {}", overrides.describe(), self.own_folder.display()));
        }
        // A rebuild's files are read again later, so the build without LTO must not overwrite the programs that were
        // built with it.
        let apart =
            (overrides.no_lto && self.overrides.remarks.is_some()).then(|| self.own_folder.join("no-lto"));
        // Nobody can mend the warnings of an old commit.
        let warnings = if self.is_shown() { Warnings::Shown } else { Warnings::Hidden };
        let mut built = self.workspace.build(
            (is_overridden || !self.is_users_tree).then_some(apart.as_deref().unwrap_or(self.own_folder)),
            overrides,
            warnings,
            self.progress,
        )?;
        let may_be_foreign = self.is_users_tree && !is_overridden && self.workspace.may_share_output();
        // Each choice of flags has its own record, so that the builds of one run do not erase each other's.
        let ending = format!("{:.8}.built", digest(self.workspace.selection.arguments()));
        if may_be_foreign
            && !provenance::is_from_this_checkout(&built, &self.own_folder.with_extension(ending))
        {
            self.progress.note(&format!("cargo reused output from a folder that other checkouts may share, so this one is built again in {}", self.own_folder.display()));
            built = self.workspace.build(Some(self.own_folder), overrides, warnings, self.progress)?;
        }
        if built.artifacts.is_empty() { Err(Failure::NothingSelected) } else { Ok(built) }
    }

    fn add(&self, built: &BuiltArtifact, batch: &mut Batch) -> Result<(), Failure> {
        let has_lines =
            self.is_users_tree && self.overrides.remarks.is_none_or(|it| it == RemarkTopic::Layouts);
        let wanted = if has_lines { Detail::LinesAndCalls } else { Detail::Calls };
        let mut measured = input::read_built(&built.file, wanted, built.remarks.as_ref())?;
        let crates = crate_names(&self.workspace.metadata.packages);
        for function in measured.functions_mut() {
            function.origin = crates::origin(function.crate_name.as_deref(), Some(&crates));
        }
        measured.artifacts.iter_mut().for_each(async_fns::mark);
        // A single C file can bring a `.stack_sizes` section that has no figure for any of the user's Rust code. That
        // must count as having no section, so that the build is repeated with remarks.
        let own = || {
            measured.functions().filter(|(_, it)| it.origin == Origin::Workspace && it.crate_name.is_some())
        };
        if measured.source == Source::StackSizes
            && own().next().is_some()
            && own().all(|(_, function)| function.frame.bytes().is_none())
        {
            return Err(Failure::input(&built.file, InputError::FewStackSizes));
        }
        batch.source = measured.source;
        batch.slot_bytes = measured.slot_bytes;
        let manifest = Some(built.manifest.to_string_lossy().into_owned());
        let artifacts = measured.artifacts.into_iter();
        batch.artifacts.extend(artifacts.map(|artifact| Artifact {
            name: built.name.clone(),
            features: Some(built.features.clone()),
            manifest: manifest.clone(),
            ..artifact
        }));
        Ok(())
    }
}

pub(super) fn note_libraries(artifacts: &[BuiltArtifact], progress: &dyn Progress) {
    let libraries = artifacts.iter().filter(|artifact| artifact.is_rlib);
    let names: Vec<_> = libraries.map(|artifact| format!("`{}`", artifact.name)).collect();
    if !names.is_empty() {
        progress.note(&format!("generic code of the library {}, like functions small enough to inline, is measured where it is instantiated; add `--tests` or `--example NAME` to cover it", names.join(", ")));
    }
}

/// `overrides` with the one that would have avoided `failure`, if there is one.
fn with_remedy(overrides: Overrides, failure: &Failure) -> Overrides {
    let Failure::Input { source, .. } = failure else { return overrides };
    match &**source {
        InputError::Image(error) | InputError::Wasm(WasmError::Image(error)) => match error {
            ImageError::Stripped | ImageError::Pdb(PdbError::Missing(_)) => {
                Overrides { keep_symbols: true, ..overrides }
            }
            ImageError::Bitcode => Overrides { no_lto: true, ..overrides },
            ImageError::Pdb(PdbError::LacksFunctions) => Overrides { line_tables: true, ..overrides },
            _ => overrides,
        },
        InputError::NoStackSizes(_) | InputError::FewStackSizes => {
            Overrides { remarks: overrides.remarks.or(Some(RemarkTopic::Frames)), ..overrides }
        }
        _ => overrides,
    }
}
