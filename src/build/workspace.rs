//! A cargo workspace, and the toolchain that builds it.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use cargo_metadata::{Metadata, Package};

use super::cargo_config;
use super::command::output_of;
use super::error::BuildError;
use super::rustup::Choice;
use super::selection::Selection;

/// Which cargo runs, and in which folder: cargo and rustup look for their settings from there.
#[derive(Clone)]
pub(crate) struct Toolchain {
    pub folder: PathBuf,
    pub choice: Choice,
}

/// What cargo's configuration and the compiler say about a build.
#[derive(PartialEq)]
pub(crate) struct Setup {
    pub target: String,
    /// Whether neither a flag nor the configuration names the target.
    pub is_for_host_by_default: bool,
    pub rustc: String,
    pub rustflags: Vec<String>,
    /// The `[env]` table, with relative paths resolved.
    variables: Vec<(String, OsString, bool)>,
}

pub(crate) struct Workspace {
    pub toolchain: Toolchain,
    pub selection: Selection,
    /// The metadata of the members only, since resolving the dependencies would write Cargo.lock.
    pub metadata: Metadata,
    pub setup: Setup,
}

impl Toolchain {
    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder);
        // Cargo sets these for a test. Build scripts that watch them would be run again for nothing.
        let prefixes = ["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_BIN_", "CARGO_CRATE_"];
        for (name, _) in env::vars_os() {
            if prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        self.choice.apply(&mut command);
        command
    }

    pub(super) fn cargo(&self, subcommand: &str, selection: &Selection) -> Command {
        let mut command = self.command(
            env::var_os("CARGO").filter(|_| self.choice != Choice::ByFolder).unwrap_or("cargo".into()),
        );
        command.arg(subcommand);
        if let Some(manifest) = &selection.manifest_path {
            command.arg("--manifest-path").arg(manifest);
        }
        command
    }

    fn setup(&self, selection: &Selection) -> Result<Setup, BuildError> {
        let config = cargo_config::load(&self.folder)?;
        let version =
            output_of(self.command(config.build.rustc.as_deref().unwrap_or(Path::new("rustc"))).arg("-vV"))?;
        let field =
            |label| version.lines().find_map(|line| line.strip_prefix(label)).unwrap_or_default().to_owned();
        let target = match (&selection.target, config.build.target.as_deref()) {
            (Some(target), _) => target.as_str().into(),
            (None, Some([target])) => target.clone(),
            (None, Some([_, _, ..])) => return Err(BuildError::SeveralTargets),
            (None, _) => field("host: ").into(),
        };
        let target = if target.triple() == "host-tuple" { field("host: ").into() } else { target };
        // The flags cannot be worked out for a target that only a custom toolchain knows. It may still build, so it
        // counts as having none.
        let rustflags = config.rustflags(&target).ok().flatten().map(|flags| flags.flags).unwrap_or_default();
        Ok(Setup {
            target: target.triple().to_owned(),
            is_for_host_by_default: selection.target.is_none() && config.build.target.is_none(),
            rustc: field("rustc "),
            rustflags,
            variables: config.env.into_iter().map(|(name, it)| (name, it.value, it.force)).collect(),
        })
    }
}

impl Workspace {
    pub fn open(toolchain: Toolchain, selection: Selection) -> Result<Self, BuildError> {
        let mut command = toolchain.cargo("metadata", &selection);
        let (metadata, setup) = rayon::join(
            || output_of(command.args(["--no-deps", "--format-version=1"])),
            || toolchain.setup(&selection),
        );
        Ok(Self { metadata: serde_json::from_str(&metadata?)?, setup: setup?, toolchain, selection })
    }

    pub fn root(&self) -> &Path {
        self.metadata.workspace_root.as_std_path()
    }

    /// The crates of the members that are left out of this build.
    pub fn unselected_crates(&self) -> Vec<String> {
        let members = self.selection.members(&self.metadata);
        crate_names(self.metadata.packages.iter().filter(|package| !members.contains(package)))
    }

    pub fn root_manifest(&self) -> PathBuf {
        self.root().join("Cargo.toml")
    }

    pub fn lockfile(&self) -> PathBuf {
        self.root().join("Cargo.lock")
    }

    pub fn target_dir(&self) -> PathBuf {
        match &self.selection.target_dir {
            Some(folder) => self.toolchain.folder.join(folder),
            None => self.metadata.target_directory.clone().into(),
        }
    }

    /// Where cargo keeps all but the final files.
    pub(super) fn build_dir(&self) -> PathBuf {
        let Metadata { build_directory, target_directory, .. } = &self.metadata;
        let apart = build_directory.as_ref().filter(|folder| *folder != target_directory);
        apart.map_or_else(|| self.target_dir(), Into::into)
    }

    /// Whether other checkouts may build into the same folders.
    pub fn may_share_output(&self) -> bool {
        let is_outside =
            |folder: &Path| !dunce::canonicalize(folder).is_ok_and(|folder| folder.starts_with(self.root()));
        is_outside(&self.target_dir()) || is_outside(&self.build_dir())
    }
}

/// The names that the code of these packages has in symbols.
pub(crate) fn crate_names<'a>(packages: impl IntoIterator<Item = &'a Package>) -> Vec<String> {
    let targets = packages.into_iter().flat_map(|package| &package.targets);
    targets.map(|target| target.name.replace('-', "_")).collect()
}
