//! Finds and reads the settings.

use std::path::Path;

use super::Project;
use crate::error::Failure;
use crate::files;
use crate::gate::settings::{Home, ManifestSettings, Settings, SettingsError};

pub(crate) fn read_config_file(file: &Path) -> Result<Settings, Failure> {
    Settings::from_config(&files::read_text(file)?, file).map_err(in_file(file))
}

impl Project<'_> {
    /// The settings of the selected packages, over those of the workspace.
    pub fn settings(&self) -> Result<Settings, Failure> {
        let read =
            |file: &Path| ManifestSettings::parse(&files::read_text(file)?, file).map_err(in_file(file));
        let metadata = &self.workspace.metadata;
        let root_manifest = self.workspace.root().join("Cargo.toml");
        let members = self.workspace.selection.members(metadata);
        let mut packages = Settings::default();
        for file in members.iter().map(|member| member.manifest_path.as_std_path()) {
            packages = read(file)?.package.unwrap_or_default().beside(packages).map_err(in_file(file))?;
        }
        let root = read(&root_manifest)?;
        // A `[workspace]` table pasted into a lone package would make it a workspace.
        let builds_root_package = members.iter().any(|member| member.manifest_path == root_manifest);
        let home =
            if builds_root_package && root.workspace.is_none() { Home::Package } else { Home::Workspace };
        Ok(Settings { home, ..packages.over(root.workspace.unwrap_or_default()) })
    }
}

fn in_file(file: &Path) -> impl Fn(SettingsError) -> Failure {
    move |source| Failure::Settings { file: file.to_owned(), source }
}
