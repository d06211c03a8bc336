//! Reads settings from a config file or a `Cargo.toml`.

use std::path::Path;

use serde::Deserialize;
use toml::Value;

use super::{Home, Settings, SettingsError};

/// The names that the table of settings is read under.
const NAMES: [&str; 3] = ["frame-diff", "frame_diff", "cargo-frame-diff"];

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
            #[serde(rename = "frame-diff", alias = "frame_diff", alias = "cargo-frame-diff")]
            settings: Option<Settings>,
        }
        let manifest: Manifest = toml::from_str(text)?;
        refuse_near_misses(&toml::from_str(text)?)?;
        let settings = |section: Option<Section>| {
            section
                .and_then(|section| section.metadata?.settings)
                .map(|settings| settings.located_at(file))
                .transpose()
        };
        Ok(Self { workspace: settings(manifest.workspace)?, package: settings(manifest.package)? })
    }
}

/// Settings in a table that is misspelt or misplaced must not be dropped in silence.
fn refuse_near_misses(manifest: &toml::Table) -> Result<(), SettingsError> {
    let is_near =
        |key: &str, name| strsim::osa_distance(&key.to_lowercase().replace(['-', '_', ' '], ""), name) <= 1;
    let is_ours = |key: &str| is_near(key, "framediff") || is_near(key, "cargoframediff");
    let sections =
        ["package", "workspace"].map(|name| (Some(name), manifest.get(name).and_then(Value::as_table)));
    for (section, table) in sections.into_iter().chain([(None, Some(manifest))]) {
        let refuse = |path: &[&str]| {
            let found = Vec::from_iter(section.iter().chain(path).copied()).join(".");
            Err(SettingsError::Misnamed { found, section: section.unwrap_or("package") })
        };
        for (key, value) in table.into_iter().flatten() {
            let is_read = |name: &str| section.is_some() && key == "metadata" && NAMES.contains(&name);
            let mut names =
                value.as_table().filter(|_| is_near(key, "metadata")).into_iter().flat_map(|it| it.keys());
            if let Some(name) = names.find(|name| is_ours(name) && !is_read(name)) {
                return refuse(&[key, name]);
            } else if is_ours(key) {
                return refuse(&[key]);
            }
        }
    }
    Ok(())
}
