//! Read-only questions to the user's repository.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::command::output_of;
use super::error::BuildError;

/// Git sets these variables for its hooks. If we run in a hook, they would point our commands at the wrong
/// repository.
const REPOSITORY_VARIABLES: &[&str] =
    &["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"];

pub(crate) struct Repository {
    pub root: PathBuf,
}

impl Repository {
    pub fn containing(folder: &Path) -> Result<Self, BuildError> {
        let mut start = Self { root: folder.to_owned() };
        if let Some(workspace) = start.workflow_workspace()
            && let Some(top) =
                folder.ancestors().find(|it| it.starts_with(&workspace) && it.join(".git").exists())
        {
            start.root = top.to_owned();
        }
        match start.ask(&["rev-parse", "--show-toplevel"]) {
            Ok(root) => Ok(Self { root: dunce::canonicalize(&root).unwrap_or(root.into()) }),
            Err(BuildError::Failed { output, .. }) => Err(BuildError::NoRepository(output)),
            Err(other) => Err(other),
        }
    }

    pub(super) fn git(&self) -> Command {
        let mut command = Command::new("git");
        // Without optional locks, `git status` does not refresh the index.
        command.current_dir(&self.root).env("GIT_OPTIONAL_LOCKS", "0").env("GIT_LITERAL_PATHSPECS", "1");
        for variable in REPOSITORY_VARIABLES {
            command.env_remove(variable);
        }
        // In a container job the runner owns the checkout, and `actions/checkout` trusts it for itself only.
        if let Some(workspace) = self.workflow_workspace() {
            for folder in [&workspace, &self.root, &workspace.join("*")] {
                command.arg("-c").arg(format!("safe.directory={}", folder.display()));
            }
            // Git before 2.38 ignores that setting on the command line, but trusts a repository that is named.
            if self.root.join(".git").exists() {
                command.env("GIT_DIR", self.root.join(".git")).env("GIT_WORK_TREE", &self.root);
            } else if self.root.join("objects").is_dir() && self.root.join("HEAD").is_file() {
                command.env("GIT_DIR", &self.root);
            }
        }
        command
    }

    pub(super) fn ask(&self, arguments: &[&str]) -> Result<String, BuildError> {
        output_of(self.git().args(arguments))
    }

    /// The commit that `revision` names, if the repository has it.
    pub(super) fn commit(&self, revision: &str) -> Option<String> {
        self.ask(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")])
            .ok()
    }

    pub(super) fn is_shallow(&self) -> bool {
        self.ask(&["rev-parse", "--is-shallow-repository"]).is_ok_and(|answer| answer == "true")
    }

    /// `origin`, or else the first remote.
    pub(super) fn remote(&self) -> Option<String> {
        self.ask(&["remote"]).ok()?.lines().min_by_key(|remote| *remote != "origin").map(str::to_owned)
    }

    pub(super) fn remote_or_origin(&self) -> String {
        self.remote().unwrap_or("origin".to_owned())
    }

    pub fn tracks(&self, file: &Path) -> bool {
        self.lists(&["ls-files"], file)
    }

    pub(super) fn ignores(&self, file: &Path) -> bool {
        self.lists(&["ls-files", "--others", "--ignored", "--exclude-standard"], file)
    }

    pub fn has_file(&self, commit: &str, file: &Path) -> bool {
        self.lists(&["ls-tree", "--name-only", commit], file)
    }

    /// The files below `folder` that may differ from the commit's, those that git does not track yet included.
    pub fn changed_files(&self, commit: &str, folder: &Path) -> Vec<PathBuf> {
        let commands = [
            &["diff-index", "--name-only", "-z", commit][..],
            &["ls-files", "--others", "--exclude-standard", "-z"],
        ];
        let lists =
            commands.map(|it| output_of(self.git().args(it).arg("--").arg(folder)).unwrap_or_default());
        lists.iter().flat_map(|list| list.split_terminator('\0')).map(|file| self.root.join(file)).collect()
    }

    /// `None` for a file that the commit lacks.
    pub fn text_at(&self, commit: &str, file: &Path) -> Option<String> {
        let path = file.strip_prefix(&self.root).ok()?.to_string_lossy().replace('\\', "/");
        self.ask(&["cat-file", "blob", &format!("{commit}:{path}")]).ok()
    }

    /// Whether a git command that lists files has anything to list at `path`.
    fn lists(&self, arguments: &[&str], path: &Path) -> bool {
        output_of(self.git().args(arguments).arg("--").arg(path)).is_ok_and(|listed| !listed.is_empty())
    }

    /// Whether a commit names another toolchain for `folder` than the working tree does.
    pub fn changed_toolchain(&self, commit: &str, folder: &Path) -> bool {
        let folders = folder.ancestors().take_while(|folder| folder.starts_with(&self.root));
        let files: Vec<_> = folders
            .flat_map(|folder| ["rust-toolchain", "rust-toolchain.toml"].map(|name| folder.join(name)))
            .collect();
        // `diff-index` never writes the index. It may take a touched file for changed, which is safe.
        !files.is_empty()
            && output_of(self.git().args(["diff-index", "--quiet", commit, "--"]).args(files)).is_err()
    }
}
