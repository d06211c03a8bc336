//! Runs `cargo build`, and learns from its messages what it made.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{Artifact, CompilerMessage, Message};

use super::artifacts::BuiltArtifact;
use super::command;
use super::command_line::CommandLine;
use super::dependencies::Dependencies;
use super::error::BuildError;
use super::overrides::Overrides;
use super::remarks::RemarksByUnit;
use super::workspace::Workspace;
use crate::files;
use crate::progress::Progress;

/// Limits the compiler's errors in a message: the first few say what is wrong, and there can be thousands.
const MOST_ERRORS: usize = 10;

pub(crate) struct Built {
    pub artifacts: Vec<BuiltArtifact>,
    /// The folders of all path packages in the build, and whether cargo reused their output.
    pub local_packages: BTreeSet<(PathBuf, bool)>,
    /// Each output file of those packages, and whether cargo reused it.
    pub local_files: Vec<(PathBuf, bool)>,
    pub dependencies: Dependencies,
}

/// Whether cargo shows the compiler's warnings.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Warnings {
    Shown,
    Hidden,
}

impl Workspace {
    /// Builds in `own_folder`, or else just as the user's own `cargo build` would.
    pub fn build(
        &self,
        own_folder: Option<&Path>,
        overrides: Overrides,
        warnings: Warnings,
        progress: &dyn Progress,
    ) -> Result<Built, BuildError> {
        let mut command = self.toolchain.cargo("build", &self.selection);
        command.args(self.selection.arguments());
        overrides.apply(self, &mut command);
        let reproduction = CommandLine::of(&command);
        if let Some(folder) = own_folder.or(self.selection.target_dir.as_deref()) {
            command.arg("--target-dir").arg(folder);
        }
        // The user's own `build.build-dir` would be shared with the other side, so it is overridden too.
        command.envs(own_folder.map(|folder| ("CARGO_BUILD_BUILD_DIR", folder)));
        // Cargo would show every remark, were it to render the compiler's messages.
        let renders = warnings == Warnings::Shown && overrides.remarks.is_none();
        let format = if renders { "json-render-diagnostics" } else { "json" };
        command.arg(format!("--message-format={format}")).args(progress.is_quiet().then_some("--quiet"));
        command.args(progress.color().map(|choice| format!("--color={choice}")));

        let output = command::run(command.stderr(Stdio::inherit()))?;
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
            return Err(BuildError::Compilation { command: reproduction, errors: errors(&messages) });
        }
        let mut remarks = None;
        if let Some(folder) = own_folder.filter(|_| overrides.remarks.is_some()) {
            let has_target = overrides.names_target(self) || !self.setup.is_for_host_by_default;
            let output_folder = if has_target { folder.join(&self.setup.target) } else { folder.to_owned() };
            let is_for_target = |unit: &&Artifact| {
                !unit.target.is_custom_build()
                    && unit.filenames.iter().any(|file| file.starts_with(&output_folder))
            };
            remarks = RemarksByUnit::collect(units.iter().filter(is_for_target), &messages);
            if remarks.is_none() {
                log::debug!(
                    "cache miss: the compiler's remarks on a reused crate are lost, so all are compiled again"
                );
                files::remove(&output_folder)?;
                return self.build(own_folder, overrides, warnings, progress);
            }
        }
        let local = units.iter().filter(|unit| unit.package_id.repr.starts_with("path+"));
        let files =
            local.clone().flat_map(|unit| unit.filenames.iter().map(|file| (file.into(), unit.fresh)));
        let local_packages =
            local.filter_map(|unit| Some((unit.manifest_path.parent()?.into(), unit.fresh))).collect();
        let build_folder = own_folder.map_or_else(|| self.build_dir(), Path::to_owned);
        let dependencies = Dependencies::of(&units, &scripts, build_folder, self.root());
        let artifacts = self.artifacts(&units, remarks.as_ref());
        Ok(Built { artifacts, local_packages, local_files: files.collect(), dependencies })
    }
}

/// The compiler's errors as text. It is empty if cargo has shown them itself.
fn errors(messages: &[CompilerMessage]) -> String {
    let diagnostics = messages.iter().map(|it| &it.message);
    let errors = diagnostics.filter(|it| matches!(it.level, DiagnosticLevel::Error | DiagnosticLevel::Ice));
    errors.filter_map(|it| it.rendered.as_deref()).take(MOST_ERRORS).collect()
}
