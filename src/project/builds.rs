//! Joins the flags and the settings into the builds of a run.

use std::path::Path;

use super::config::read_config_file;
use super::working_tree::Project;
use crate::build::{BuildKeys, Selection};
use crate::error::Failure;
use crate::gate::settings::{Settings, SettingsError};
use crate::progress::Progress;

/// One build of a run, with the configured settings that hold for it.
pub(crate) struct Build<'a> {
    pub project: Project<'a>,
    pub settings: Settings,
}

/// The first build, and the others that `[[build]]` tables list. Cargo runs in `folder`.
pub(crate) fn builds<'a>(
    folder: &Path,
    flags: &Selection,
    config_file: Option<&Path>,
    progress: &'a dyn Progress,
) -> Result<(Build<'a>, Vec<Build<'a>>), Failure> {
    let open = |selection: Selection| Project::open(folder, selection, progress);
    let given = BuildKeys::of(flags);
    let select = |table: &Settings, mut project: Project<'a>| -> Result<_, Failure> {
        let (mut keys, mut selection) = (BuildKeys::default(), flags.clone());
        // Two rounds: a key such as `package = "app"` can select another package, whose settings have build keys too.
        for _ in 0..2 {
            keys = project.choice_of_builds(config_file)?.build_keys.over(keys);
            // A key such as `bin = "app"` is about one package, and must not narrow a build of several.
            if flags.workspace || flags.package.len() > 1 {
                keys = keys.without_targets();
            }
            let chosen = given.over(table.build_keys.over(keys.clone())).selection(flags);
            if chosen != selection {
                (project, selection) = (open(chosen.clone())?, chosen);
            }
        }
        Ok(project)
    };
    let build = |table: Settings, project: Project<'a>| -> Result<_, Failure> {
        Ok(Build { settings: table.over(project.settings(config_file)?), project })
    };
    let project = open(flags.clone())?;
    let listed = project.choice_of_builds(config_file)?.build;
    let project = select(&Settings::default(), project)?;
    // The build keys may have selected another package. If that has `[[build]]` tables, they count.
    let mut tables =
        Some(project.choice_of_builds(config_file)?.build).filter(|it| !it.is_empty()).unwrap_or(listed);
    if given.replaces(tables.iter().map(|table| &table.build_keys)) {
        tables.clear();
    }
    let mut all = tables.into_iter().map(|table| {
        let project = select(&table, open(flags.clone())?)?;
        build(table, project)
    });
    let first = all.next().unwrap_or_else(|| build(Settings::default(), project))?;
    Ok((first, all.collect::<Result<_, _>>()?))
}

impl Project<'_> {
    /// The settings that say what to build. Where the members' settings conflict, only the root manifest is read,
    /// since its `[[build]]` tables may select the members one by one.
    fn choice_of_builds(&self, config_file: Option<&Path>) -> Result<Settings, Failure> {
        match self.settings(config_file) {
            Err(Failure::Settings { source: SettingsError::Conflict(_), .. }) => {
                read_config_file(Some(&self.workspace.root_manifest()))
            }
            settings => settings,
        }
    }
}
