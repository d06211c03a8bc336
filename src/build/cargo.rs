//! Runs `cargo build`, and learns from its messages what it made.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cargo_metadata::{Artifact, CrateType, Message};

use super::selection::{is_library, names_package, package_name};
use super::{BuildError, Workspace, command_line, start_error};
use crate::progress::Progress;

/// The changes to a profile that make its output measurable.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Overrides {
    pub keep_symbols: bool,
    pub no_lto: bool,
}

pub(crate) struct Built {
    pub artifacts: Vec<BuiltArtifact>,
    /// The folders of all path packages in the build, and whether cargo reused their output.
    pub local_packages: BTreeSet<(PathBuf, bool)>,
    /// Likewise, each file of that output.
    pub local_files: Vec<(PathBuf, bool)>,
}

pub(crate) struct BuiltArtifact {
    pub name: String,
    pub file: PathBuf,
    pub features: Vec<String>,
    pub manifest: PathBuf,
    /// An rlib has no code for generics that nothing in it instantiates.
    pub is_rlib: bool,
}

impl Overrides {
    pub fn describe(self) -> String {
        let settings = [(self.keep_symbols, "strip = false"), (self.no_lto, "lto = false")];
        settings
            .iter()
            .filter(|(is_set, _)| *is_set)
            .map(|(_, setting)| format!("`{setting}`"))
            .collect::<Vec<_>>()
            .join(" and ")
    }

    fn apply(self, workspace: &Workspace, command: &mut Command) {
        let profile = format!("profile.{}", workspace.selection.profile());
        if self.no_lto {
            command.arg(format!("--config={profile}.lto=false"));
        }
        if self.keep_symbols {
            command.arg(format!("--config={profile}.strip=false"));
            for package in workspace.selection.members(&workspace.metadata) {
                command.arg(format!(
                    "--config={profile}.package.\"{}@{}\".strip=false",
                    package.name, package.version
                ));
            }
            // Flags outrank the profile. Setting any replaces all the user's, so theirs are passed on.
            let flags = &workspace.setup.rustflags;
            let mended: Vec<_> = flags.iter().map(|flag| without_stripping(flag)).collect();
            if mended != *flags {
                command.env("CARGO_ENCODED_RUSTFLAGS", mended.join("\x1f"));
            }
        }
    }
}

fn without_stripping(flag: &str) -> String {
    let endings = [
        "strip=symbols",
        "link-arg=-s",
        "link-args=-s",
        "link-arg=-Wl,-s",
        "link-args=-Wl,-s",
        "link-arg=-Wl,--strip-all",
        "link-args=-Wl,--strip-all",
    ];
    endings
        .iter()
        .find_map(|ending| flag.strip_suffix(ending))
        .map_or(flag.to_owned(), |start| format!("{start}strip=none"))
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
        command
            .arg("--message-format=json-render-diagnostics")
            .args(progress.is_quiet().then_some("--quiet"));
        command.args(progress.color().map(|choice| format!("--color={choice}")));

        let output = command
            .stdin(Stdio::null())
            .stderr(Stdio::inherit())
            .output()
            .map_err(|source| start_error(&command, source))?;
        if !output.status.success() {
            return Err(BuildError::Compilation(reproduction));
        }
        let units: Vec<_> = Message::parse_stream(&output.stdout[..])
            .filter_map(|message| match message {
                Ok(Message::CompilerArtifact(unit)) => Some(unit),
                _ => None,
            })
            .collect();
        let local = units.iter().filter(|unit| unit.package_id.repr.starts_with("path+"));
        let local_files = local
            .clone()
            .flat_map(|unit| unit.filenames.iter().map(|file| (file.into(), unit.fresh)))
            .collect();
        let local_packages =
            local.filter_map(|unit| Some((unit.manifest_path.parent()?.into(), unit.fresh))).collect();
        Ok(Built { artifacts: self.artifacts(&units), local_packages, local_files })
    }

    /// The units that the user asked for, as against those that they only depend on.
    fn artifacts(&self, units: &[Artifact]) -> Vec<BuiltArtifact> {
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
    let library = || ["so", "dylib", "dll", "wasm", "a", "lib", "rlib"].into_iter().find_map(with_extension);
    unit.executable.as_ref().or_else(library).map(|file| file.as_std_path())
}
