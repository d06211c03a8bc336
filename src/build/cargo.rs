//! Runs `cargo build`, and learns from its messages what it made.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{Artifact, CompilerMessage, CrateType, Message};
use serde::{Deserialize, Serialize};

use super::remarks::{Remarks, RemarksByUnit};
use super::selection::{is_library, names_package, package_name};
use super::{BuildError, Dependencies, Overrides, Workspace, command_line, start_error};
use crate::files;
use crate::progress::Progress;

pub(crate) struct Built {
    pub artifacts: Vec<BuiltArtifact>,
    /// The folders of all path packages in the build, and whether cargo reused their output.
    pub local_packages: BTreeSet<(PathBuf, bool)>,
    /// Likewise, each file of that output.
    pub local_files: Vec<(PathBuf, bool)>,
    pub dependencies: Dependencies,
}

#[derive(Serialize, Deserialize)]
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
    /// Builds in `own_folder`, or else just as the user's own `cargo build` would.
    pub fn build(
        &self,
        own_folder: Option<&Path>,
        overrides: Overrides,
        progress: &dyn Progress,
    ) -> Result<Built, BuildError> {
        let mut command = self.toolchain.cargo("build", &self.selection);
        command.args(self.selection.arguments());
        overrides.apply(self, &mut command);
        let reproduction = command_line(&command);
        if let Some(folder) = own_folder.or(self.selection.target_dir.as_deref()) {
            command.arg("--target-dir").arg(folder);
        }
        // A build folder that the user set apart would be shared with the other side.
        command.envs(own_folder.map(|folder| ("CARGO_BUILD_BUILD_DIR", folder)));
        // Cargo would show every remark, were it to render the compiler's messages.
        let format = if overrides.remarks.is_some() { "json" } else { "json-render-diagnostics" };
        command.arg(format!("--message-format={format}")).args(progress.is_quiet().then_some("--quiet"));
        command.args(progress.color().map(|choice| format!("--color={choice}")));

        let output = command
            .stdin(Stdio::null())
            .stderr(Stdio::inherit())
            .output()
            .map_err(|source| start_error(&command, source))?;
        let (mut units, mut scripts, mut messages) = (Vec::new(), Vec::new(), Vec::new());
        for message in Message::parse_stream(&output.stdout[..]).flatten() {
            match message {
                Message::CompilerArtifact(unit) => units.push(unit),
                Message::BuildScriptExecuted(script) => scripts.push(script),
                Message::CompilerMessage(message) => messages.push(message),
                _ => {}
            }
        }
        if !output.status.success() {
            return Err(compilation_error(reproduction, &messages));
        }
        let mut remarks = None;
        if let Some(folder) = own_folder.filter(|_| overrides.remarks.is_some()) {
            let output_folder = folder.join(&self.setup.target);
            let is_for_target =
                |unit: &&Artifact| unit.filenames.iter().any(|file| file.starts_with(&output_folder));
            remarks = RemarksByUnit::collect(units.iter().filter(is_for_target), &messages, folder)?;
            if remarks.is_none() {
                files::remove(&output_folder)?;
                return self.build(own_folder, overrides, progress);
            }
        }
        let local = units.iter().filter(|unit| unit.package_id.repr.starts_with("path+"));
        let local_files = local
            .clone()
            .flat_map(|unit| unit.filenames.iter().map(|file| (file.into(), unit.fresh)))
            .collect();
        let local_packages =
            local.filter_map(|unit| Some((unit.manifest_path.parent()?.into(), unit.fresh))).collect();
        let build_folder = own_folder.map_or_else(|| self.build_dir(), Path::to_owned);
        let dependencies = Dependencies::of(&units, &scripts, build_folder, self.root());
        Ok(Built {
            artifacts: self.artifacts(&units, remarks.as_ref()),
            local_packages,
            local_files,
            dependencies,
        })
    }

    /// The units that the user asked for, as against those that they only depend on.
    fn artifacts(&self, units: &[Artifact], remarks: Option<&RemarksByUnit<'_>>) -> Vec<BuiltArtifact> {
        let selection = &self.selection;
        let members = selection.members(&self.metadata);
        let is_selected = |unit: &&Artifact| {
            members.iter().any(|member| member.id == unit.package_id)
                || selection
                    .package
                    .iter()
                    .any(|spec| names_package(spec, package_name(&unit.package_id.repr)))
        };
        let selected: Vec<_> =
            units.iter().filter(is_selected).filter(|unit| !unit.target.is_custom_build()).collect();
        let is_wanted =
            |unit: &Artifact| match (unit.profile.test || unit.target.is_example(), unit.target.is_bin()) {
                (true, _) => true,
                (_, true) => selection.wants_bins() || !selection.names_targets(),
                _ if selection.names_targets() => {
                    (selection.lib || selection.all_targets) && is_library(&unit.target)
                }
                // A package that ships a program is measured there, its library's code included.
                _ => {
                    is_library(&unit.target)
                        && (!is_rlib_only(unit)
                            || !selected
                                .iter()
                                .any(|other| other.package_id == unit.package_id && other.target.is_bin()))
                }
            };
        let mut wanted: Vec<_> = selected
            .iter()
            .filter(|unit| is_wanted(unit))
            .filter_map(|&unit| Some((unit, measured_file(unit)?)))
            .collect();
        // A library that a build script uses is built twice. Cargo copies out only the one asked for.
        wanted.sort_by_key(|(unit, file)| {
            (!unit.target.is_bin(), &unit.package_id, label(unit), file.components().count(), *file)
        });
        wanted.dedup_by_key(|(unit, _)| (&unit.package_id, &unit.target.kind, label(unit)));

        let mut artifacts: Vec<BuiltArtifact> = Vec::new();
        for (unit, file) in wanted {
            let qualified = format!("{} ({})", unit.target.name, kind(unit));
            let names = [
                label(unit),
                qualified.clone(),
                format!("{}/{qualified}", package_name(&unit.package_id.repr)),
            ];
            let name = names
                .into_iter()
                .find(|name| artifacts.iter().all(|other| other.name != *name))
                .unwrap_or(qualified);
            let is_rlib = file.extension().is_some_and(|extension| extension == "rlib");
            artifacts.push(BuiltArtifact {
                name,
                file: file.to_owned(),
                features: unit.features.clone(),
                manifest: unit.manifest_path.clone().into(),
                is_rlib,
                remarks: remarks.map(|remarks| remarks.linked_into(unit)),
            });
        }
        artifacts.sort_by(|a, b| a.name.cmp(&b.name));
        artifacts
    }
}

/// There are `messages` only where cargo has not shown them itself.
fn compilation_error(command: String, messages: &[CompilerMessage]) -> BuildError {
    let errors = messages
        .iter()
        .filter(|it| matches!(it.message.level, DiagnosticLevel::Error | DiagnosticLevel::Ice));
    let errors: String = errors.filter_map(|it| it.message.rendered.as_deref()).collect();
    if errors.is_empty() { BuildError::Compilation(command) } else { BuildError::Remarks { command, errors } }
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
