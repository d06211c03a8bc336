//! What `init` needs to know of a project besides its code: where the settings belong, and what it is for.

use std::path::{Path, PathBuf};

use cargo_metadata::{Package, Target};

use super::working_tree::Project;
use crate::build::Workspace;
use crate::error::Failure;
use crate::files;
use crate::gate::settings::ManifestSettings;

pub(crate) struct Survey {
    /// The Cargo.toml that gets the settings.
    pub manifest: PathBuf,
    /// `package` or `workspace`.
    pub section: &'static str,
    pub has_settings: bool,
    /// Whether a plain `cargo build` would leave out some members, although no flag and no `default-members` asks for
    /// that.
    pub needs_workspace_flag: bool,
    pub has_programs: bool,
    pub has_examples: bool,
    /// Whether a workflow or a dependency shows that it is also built for Windows.
    pub runs_on_windows: bool,
    /// `None` where cargo builds for the host.
    pub cross_target: Option<String>,
    /// The top of the repository, or else of the workspace.
    pub top: PathBuf,
    /// A workflow that runs this tool already.
    pub workflow: Option<PathBuf>,
}

pub(crate) const WORKFLOWS: &str = ".github/workflows";

impl Project<'_> {
    pub fn survey(&self) -> Result<Survey, Failure> {
        let Workspace { metadata, selection, setup, .. } = &self.workspace;
        let (members, root) = (selection.members(metadata), self.workspace.root_manifest());
        let is_about_all =
            metadata.packages.len() > 1 && self.manifest() == root && selection.package.is_empty();
        let root_table = files::read_text(&root)?.parse::<toml::Table>().unwrap_or_default();
        let (manifest, section) = match members[..] {
            [only] if !is_about_all && !selection.workspace => (only.manifest_path.clone().into(), "package"),
            _ if !root_table.contains_key("workspace") => (root.clone(), "package"),
            _ => (root.clone(), "workspace"),
        };
        let has_defaults = root_table.get("workspace").is_some_and(|it| it.get("default-members").is_some());
        let needs_workspace_flag = is_about_all && !has_defaults && members.len() < metadata.packages.len();
        let members = if needs_workspace_flag { metadata.packages.iter().collect() } else { members };
        let has = |test: fn(&Target) -> bool| members.iter().flat_map(|it| &it.targets).any(test);

        let top = self.repository().map_or_else(|_| self.workspace.root().to_owned(), |it| it.root);
        let entries = std::fs::read_dir(top.join(WORKFLOWS)).into_iter().flatten().flatten();
        let mut workflows =
            Vec::from_iter(entries.filter_map(|it| Some((it.path(), files::read_text(&it.path()).ok()?))));
        workflows.sort();
        let has_windows_job = workflows.iter().any(|(_, text)| text.contains("windows-"));
        Ok(Survey {
            has_settings: has_settings(&manifest)? || has_settings(&root)?,
            manifest,
            section,
            needs_workspace_flag,
            has_programs: has(Target::is_bin),
            has_examples: has(Target::is_example),
            runs_on_windows: has_windows_job || members.iter().copied().any(has_windows_dependency),
            cross_target: (!setup.is_for_host_by_default).then(|| setup.target.clone()),
            top,
            workflow: workflows
                .into_iter()
                .find(|(_, text)| text.contains("frame-diff"))
                .map(|(file, _)| file),
        })
    }
}

fn has_settings(file: &Path) -> Result<bool, Failure> {
    let tables = ManifestSettings::parse(&files::read_text(file)?, file);
    Ok(!tables.is_ok_and(|it| it.package.is_none() && it.workspace.is_none()))
}

fn has_windows_dependency(package: &Package) -> bool {
    let mut platforms =
        package.dependencies.iter().filter_map(|it| it.target.as_ref()).map(ToString::to_string);
    platforms.any(|platform| platform.contains("windows") && !platform.contains("not("))
}
