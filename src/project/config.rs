//! Finds and reads the settings.

use std::path::Path;

use super::working_tree::Project;
use crate::error::Failure;
use crate::files;
use crate::gate::settings::{Home, ManifestSettings, Settings, SettingsError};
use crate::units::Bytes;

const LARGEST_CONFIG: Bytes = Bytes::mebibytes(16);

/// Without a file, nothing is set.
pub(crate) fn read_config_file(file: Option<&Path>) -> Result<Settings, Failure> {
    let Some(file) = file else { return Ok(Settings::default()) };
    Settings::from_config(&files::read_text_within(file, LARGEST_CONFIG)?, file).map_err(in_file(file))
}

impl Project<'_> {
    /// A config file takes the place of the manifests.
    pub fn settings(&self, config_file: Option<&Path>) -> Result<Settings, Failure> {
        if config_file.is_some() { read_config_file(config_file) } else { self.manifest_settings() }
    }

    /// The settings of the selected packages, over those of the workspace.
    fn manifest_settings(&self) -> Result<Settings, Failure> {
        let read =
            |file: &Path| ManifestSettings::parse(&files::read_text(file)?, file).map_err(in_file(file));
        let metadata = &self.workspace.metadata;
        let root_manifest = self.workspace.root_manifest();
        let members = self.workspace.selection.members(metadata);
        let root = read(&root_manifest)?;
        let mut packages: Option<Settings> = None;
        let manifests = members.iter().map(|member| member.manifest_path.as_std_path());
        for file in manifests.filter(|file| *file != root_manifest) {
            let mut package = read(file)?.package.unwrap_or_default();
            // A bootloader and an application each have their own stack.
            if members.len() > 1 {
                let shown = file.strip_prefix(self.workspace.root()).unwrap_or(file).to_owned();
                package.of_members = vec![(shown, package.thresholds.take_those_on_roots())];
            }
            packages = Some(match packages {
                Some(others) => package.beside(others).map_err(in_file(file))?,
                None => package,
            });
        }
        let unselected_crates = self.workspace.unselected_crates();
        // A `[workspace]` table pasted into a lone package would make it a workspace.
        let builds_root_package = members.iter().any(|member| member.manifest_path == root_manifest);
        let home =
            if builds_root_package && root.workspace.is_none() { Home::Package } else { Home::Workspace };
        // The root package's settings also hold for the members that are built with it.
        let packages = match (root.package.unwrap_or_default(), packages) {
            (_, packages) if !builds_root_package => packages.unwrap_or_default(),
            (root, None) => root,
            (root, Some(members)) => members
                .over(root.clone())
                .beside(Settings {
                    rule: Vec::new(),
                    allow: Vec::new(),
                    root: Vec::new(),
                    ignore: Vec::new(),
                    ..root
                })
                .map_err(in_file(&root_manifest))?,
        };
        Ok(Settings { home, unselected_crates, ..packages.over(root.workspace.unwrap_or_default()) })
    }
}

fn in_file(file: &Path) -> impl Fn(SettingsError) -> Failure {
    move |source| Failure::Settings { file: file.to_owned(), source }
}
