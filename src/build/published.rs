//! Fetches the source of a published package, through cargo and so with the user's registries and mirrors.

use std::fs;
use std::path::{Path, PathBuf};

use cargo_metadata::Package;
use cargo_metadata::semver::Version;
use serde::Deserialize;
use toml::{Table, Value};

use super::command::output_of;
use super::error::BuildError;
use super::selection::Selection;
use super::workspace::Workspace;
use crate::files::{self, OnFile};

/// An empty table of this name keeps cargo from taking a package in the user's target folder for a member of their
/// workspace.
const WORKSPACE: &str = "workspace";
const PROFILE: &str = "profile";
/// The manifest as it was published, beside the one that is built.
const ORIGINAL: &str = "Cargo.toml.published";

/// A whole version, which may start with the `v` of a tag.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct PublishedVersion(pub Version);

impl TryFrom<String> for PublishedVersion {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let version = text.trim().trim_start_matches(['v', 'V', '=']).parse();
        version.map(Self).map_err(|_| format!("`{text}` is no version; write all three numbers, as in 1.2.0"))
    }
}

impl Workspace {
    /// The selected members that a registry can have.
    pub fn publishable_members(&self) -> Vec<&Package> {
        let mut members = self.selection.members(&self.metadata);
        members.retain(|member| member.publish.as_ref().is_none_or(|registries| !registries.is_empty()));
        members
    }

    /// Downloads a version of a member into `folder`, which must not exist yet.
    pub fn fetch_published(
        &self,
        member: &Package,
        version: &Version,
        folder: &Path,
    ) -> Result<(), BuildError> {
        let parent = folder.parent().unwrap_or(folder);
        fs::create_dir_all(parent).on_file("create", parent)?;
        let scratch = tempfile::tempdir_in(parent).on_file("create a folder in", parent)?;
        let (manifest, vendored) = (scratch.path().join("Cargo.toml"), scratch.path().join("vendor"));
        let registry = member.publish.iter().flatten().next().filter(|name| *name != "crates-io");
        let registry =
            registry.map(|name| format!("registry = {}", Value::from(&**name))).unwrap_or_default();
        let text = format!(
            "[package]\nname = \"frame-diff-baseline\"\nversion = \"0.0.0\"\nedition = \"2021\"\n\
             [lib]\npath = \"none.rs\"\n[{WORKSPACE}]\n\
             [dependencies.{}]\nversion = \"={version}\"\ndefault-features = false\n{registry}\n",
            Value::from(member.name.as_str())
        );
        fs::write(&manifest, text).on_file("write", &manifest)?;
        // Unlike `cargo metadata`, this also gives the source of a package that has only a program.
        let mut vendor = self
            .toolchain
            .cargo("vendor", &Selection { manifest_path: Some(manifest), ..Selection::default() });
        vendor.args(["--versioned-dirs", "--respect-source-config"]).arg(&vendored);
        vendor.args((self.selection.offline || self.selection.frozen).then_some("--offline"));
        let not_published = |problem| BuildError::NotPublished { name: member.name.to_string(), problem };
        output_of(&mut vendor).map_err(|error| match error {
            BuildError::Failed { output, .. } => not_published(output),
            other => other,
        })?;
        let source = vendored_folder(&vendored, &member.name, version)
            .ok_or_else(|| not_published("cargo's configuration replaces it with a local path".to_owned()))?;
        fs::copy(source.join("Cargo.toml"), source.join(ORIGINAL))
            .on_file("copy the manifest of", &source)?;
        Ok(fs::rename(&source, folder).on_file("create", folder)?)
    }

    /// Makes the package in `folder` ready to build, and returns its manifest. Publishing drops the profiles of a
    /// workspace, so the package gets those of the user's workspace that it lacks. Cargo keeps each version in
    /// `lockfile` that fits, so that a new release of a dependency is not taken for a change.
    pub fn prepare_published(&self, folder: &Path, lockfile: Option<&[u8]>) -> Result<PathBuf, BuildError> {
        let read = |file: &Path| -> Result<Table, BuildError> {
            let table = files::read_text(file)?.parse::<Table>().map_err(std::io::Error::other);
            Ok(table.on_file("read", file)?)
        };
        let profiles = |manifest: &Table| manifest.get(PROFILE).and_then(Value::as_table).cloned();
        let mut manifest = read(&folder.join(ORIGINAL))?;
        let both = [profiles(&read(&self.root_manifest())?), profiles(&manifest)];
        manifest.insert(PROFILE.to_owned(), Table::from_iter(both.into_iter().flatten().flatten()).into());
        manifest.insert(WORKSPACE.to_owned(), Table::new().into());
        let (file, text) = (folder.join("Cargo.toml"), manifest.to_string());
        // A newer file would make cargo run the package's build script again.
        if files::read_text(&file).ok().as_ref() != Some(&text) {
            files::write_atomically(&file, text.as_bytes())?;
        }
        if let Some(contents) = lockfile {
            files::write_atomically(&folder.join("Cargo.lock"), contents)?;
        }
        Ok(file)
    }
}

/// The folder's name can end in build metadata, which a version requirement leaves out.
fn vendored_folder(vendored: &Path, name: &str, version: &Version) -> Option<PathBuf> {
    let is_it = |folder: &PathBuf| {
        let found = folder.file_name()?.to_str()?.strip_prefix(name)?.strip_prefix('-')?.parse().ok()?;
        Some(version.cmp_precedence(&found).is_eq())
    };
    fs::read_dir(vendored).ok()?.flatten().map(|entry| entry.path()).find(|it| is_it(it) == Some(true))
}
