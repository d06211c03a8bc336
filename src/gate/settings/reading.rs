//! Reads settings from a config file or a `Cargo.toml`.

use std::path::Path;

use serde::Deserialize;

use super::{Home, Settings, SettingsError};

/// The two tables of one `Cargo.toml`.
#[derive(Default)]
pub(crate) struct ManifestSettings {
    pub workspace: Option<Settings>,
    pub package: Option<Settings>,
}

impl Settings {
    /// Reads a config file, which may also be a `Cargo.toml`.
    pub fn from_config(text: &str, file: &Path) -> Result<Self, SettingsError> {
        let table: toml::Table = toml::from_str(text)?;
        if !table.contains_key("package") && !table.contains_key("workspace") {
            return Ok(Self {
                home: Home::File(file.to_owned()),
                ..toml::from_str::<Self>(text)?.located_at(file)?
            });
        }
        let ManifestSettings { workspace, package } = ManifestSettings::parse(text, file)?;
        let home = if table.contains_key("package") { Home::Package } else { Home::Workspace };
        Ok(Self { home, ..package.unwrap_or_default().over(workspace.unwrap_or_default()) })
    }

    fn located_at(mut self, file: &Path) -> Result<Self, SettingsError> {
        if let [one, other, ..] = self.baseline_keys()[..] {
            return Err(SettingsError::TwoBaselines(one, other));
        }
        if self.build.iter().any(|table| !table.build.is_empty()) {
            return Err(SettingsError::NestedBuilds);
        }
        self.build = self.build.into_iter().map(|table| table.located_at(file)).collect::<Result<_, _>>()?;
        let files = self
            .rule
            .iter_mut()
            .map(|rule| &mut rule.file)
            .chain(self.metrics.values_mut().map(|metric| &mut metric.file));
        files.for_each(|origin| *origin = Some(file.to_owned()));
        Ok(Self {
            baseline: self.baseline.map(|baseline| file.parent().unwrap_or(file).join(baseline)),
            ..self
        })
    }
}

impl ManifestSettings {
    pub fn parse(text: &str, file: &Path) -> Result<Self, SettingsError> {
        #[derive(Deserialize)]
        struct Manifest {
            workspace: Option<Section>,
            package: Option<Section>,
        }
        #[derive(Deserialize)]
        struct Section {
            metadata: Option<Metadata>,
        }
        #[derive(Deserialize)]
        struct Metadata {
            // Settings under a near miss of the name must not be dropped in silence.
            #[serde(rename = "frame-diff", alias = "frame_diff", alias = "cargo-frame-diff")]
            settings: Option<Settings>,
        }
        let manifest: Manifest = toml::from_str(text)?;
        let settings = |section: Option<Section>| {
            section
                .and_then(|section| section.metadata?.settings)
                .map(|settings| settings.located_at(file))
                .transpose()
        };
        Ok(Self { workspace: settings(manifest.workspace)?, package: settings(manifest.package)? })
    }
}
