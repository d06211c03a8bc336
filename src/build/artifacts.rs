//! Chooses the files to measure among all that a build made, and names them.

use std::path::{Path, PathBuf};

use cargo_metadata::{Artifact, CrateType};
use serde::{Deserialize, Serialize};

use super::remarks::{Remarks, RemarksByUnit};
use super::selection::{is_library, names_package, package_name};
use super::workspace::Workspace;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct BuiltArtifact {
    pub name: String,
    pub file: PathBuf,
    pub features: Vec<String>,
    pub manifest: PathBuf,
    /// An rlib has no code for generics that nothing in it instantiates.
    pub is_rlib: bool,
    pub remarks: Option<Remarks>,
}

impl Workspace {
    /// The units that the user asked for, as against those that they only depend on.
    pub(super) fn artifacts(
        &self,
        units: &[Artifact],
        remarks: Option<&RemarksByUnit<'_>>,
    ) -> Vec<BuiltArtifact> {
        let selection = &self.selection;
        let members = selection.members(&self.metadata);
        let is_selected = |unit: &&Artifact| {
            let package = package_name(&unit.package_id.repr);
            members.iter().any(|member| member.id == unit.package_id)
                || selection.package.iter().any(|spec| names_package(spec, package))
        };
        let selected: Vec<_> =
            units.iter().filter(is_selected).filter(|unit| !unit.target.is_custom_build()).collect();
        let has_program = |unit: &Artifact| {
            selected.iter().any(|other| other.package_id == unit.package_id && other.target.is_bin())
        };
        let is_wanted = |unit: &&Artifact| match &unit.target {
            target if unit.profile.test || target.is_example() => true,
            target if target.is_bin() => selection.wants_bins() || !selection.names_targets(),
            target if selection.names_targets() => {
                (selection.lib || selection.all_targets) && is_library(target)
            }
            // A package that ships a program is measured there, its library's code included.
            target => is_library(target) && !(is_rlib_only(unit) && has_program(unit)),
        };
        let wanted = selected.iter().copied().filter(is_wanted);
        let mut wanted: Vec<_> = wanted.filter_map(|unit| Some((unit, measured_file(unit)?))).collect();
        // A library that a build script uses is built twice. Cargo copies only the one that was asked for out of
        // `deps`, so the shorter path is the one to keep.
        wanted.sort_by_key(|(unit, file)| {
            (!unit.target.is_bin(), &unit.package_id, label(unit), file.components().count(), *file)
        });
        wanted.dedup_by_key(|(unit, _)| (&unit.package_id, &unit.target.kind, label(unit)));

        let mut artifacts: Vec<BuiltArtifact> = Vec::new();
        for (unit, file) in wanted {
            let qualified = format!("{} ({})", unit.target.name, kind(unit));
            let with_package = format!("{}/{qualified}", package_name(&unit.package_id.repr));
            let is_free = |name: &String| artifacts.iter().all(|other| other.name != *name);
            let name = [label(unit), qualified.clone(), with_package].into_iter().find(is_free);
            artifacts.push(BuiltArtifact {
                name: name.unwrap_or(qualified),
                file: file.to_owned(),
                features: unit.features.clone(),
                manifest: unit.manifest_path.clone().into(),
                is_rlib: file.extension().is_some_and(|extension| extension == "rlib"),
                remarks: remarks.map(|remarks| remarks.linked_into(unit)),
            });
        }
        artifacts.sort_by(|a, b| a.name.cmp(&b.name));
        artifacts
    }
}

fn is_rlib_only(unit: &Artifact) -> bool {
    unit.target.crate_types.iter().all(|kind| matches!(kind, CrateType::Lib | CrateType::RLib))
}

fn kind(unit: &Artifact) -> String {
    if is_library(&unit.target) {
        "lib".to_owned()
    } else {
        unit.target.kind.first().map(ToString::to_string).unwrap_or_default()
    }
}

fn label(unit: &Artifact) -> String {
    if unit.profile.test && !unit.target.is_test() {
        format!("{} ({} tests)", unit.target.name, kind(unit))
    } else {
        unit.target.name.clone()
    }
}

/// Of a unit's files, the one nearest to what is shipped.
fn measured_file(unit: &Artifact) -> Option<&Path> {
    let with_extension = |extension| unit.filenames.iter().find(|file| file.extension() == Some(extension));
    let library = || ["so", "dylib", "dll", "a", "lib", "rlib"].into_iter().find_map(with_extension);
    // Emscripten's executable is the JavaScript that loads the module.
    with_extension("wasm").or(unit.executable.as_ref()).or_else(library).map(|file| file.as_std_path())
}
