//! A copy of one commit, outside the user's repository.
//!
//! Inside the repository, cargo would also read the working tree's `.cargo/config.toml` and take its manifest for the
//! workspace root. So `/home/me/app` is copied to `SCRATCH/home/me/app`, and links stand in for all that lies around
//! the repository, such as a path dependency in `../lib`.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::command_line::CommandLine;
use super::error::{BuildError, build_failure};
use super::extract::extract;
use super::git::Repository;
use super::revision::abbreviated;
use super::scratch::Scratch;
use crate::files::OnFile;
use crate::progress::Timer;

pub(crate) struct Checkout {
    scratch: Scratch,
    /// The top of the repository, in the copy.
    root: PathBuf,
    commit: String,
}

impl Checkout {
    pub fn of(repository: &Repository, commit: &str) -> Result<Self, BuildError> {
        let _timer = Timer::start(format_args!("copying commit {}", abbreviated(commit)));
        let scratch = Scratch::new().on_file("create a folder in", &std::env::temp_dir())?;
        let root = within(&scratch, &repository.root);
        let checkout = Self { scratch, root, commit: commit.to_owned() };
        extract(repository, commit, &checkout.root)?;
        checkout.link_surroundings(&repository.root);
        Ok(checkout)
    }

    /// Where an absolute path of the user's is found in the copy.
    pub fn path_of(&self, path: &Path) -> PathBuf {
        within(&self.scratch, path)
    }

    /// The copy of a folder, or else of the nearest one above it that the commit has.
    pub fn nearest_folder(&self, folder: &Path) -> PathBuf {
        folder.ancestors().map(|it| self.path_of(it)).find(|copy| copy.is_dir()).unwrap_or(self.root.clone())
    }

    /// Whether a path exists as part of the copy, and not behind one of its links.
    pub fn contains(&self, path: &Path) -> bool {
        dunce::canonicalize(path).is_ok_and(|resolved| resolved.starts_with(&self.scratch.path))
    }

    /// The real place of a path that exists outside the copy, or behind one of its links.
    pub fn resolve_outside(&self, path: &Path) -> Option<PathBuf> {
        dunce::canonicalize(path).ok().filter(|resolved| !resolved.starts_with(&self.scratch.path))
    }

    /// The copy is gone by the time that an error is read. So a command that failed in its `folder`
    /// is restated for a worktree beside the repository, where the same paths lead outside.
    pub fn reproducible(&self, error: BuildError, folder: &Path) -> BuildError {
        let (problem, mut command) = match error {
            BuildError::Compilation { command, errors } => (build_failure(&errors), command),
            BuildError::Failed { command, output } => (format!("it cannot be built:\n{output}"), command),
            other => return other,
        };
        let folder = folder.strip_prefix(&self.root).unwrap_or(Path::new(""));
        for word in &mut command.words {
            if let Ok(path) = Path::new(word).strip_prefix(&self.root) {
                let up: PathBuf = folder.iter().map(|_| "..").collect();
                *word = path.strip_prefix(folder).map_or(up.join(path), Path::to_owned).display().to_string();
            }
        }
        let worktree = format!("../baseline-{}", abbreviated(&self.commit));
        let inside: PathBuf = Path::new(&worktree).iter().chain(folder).collect();
        let submodules = self.root.join(".gitmodules").exists();
        let steps = [
            Some(CommandLine::new("git", ["worktree", "add", "--detach", &worktree, &self.commit])),
            Some(CommandLine::new("cd", [inside])),
            submodules.then(|| CommandLine::new("git", ["submodule", "update", "--init", "--recursive"])),
            Some(command),
        ];
        let problem = problem.replace(&self.root.join("").display().to_string(), "");
        BuildError::InCheckout {
            problem: problem.replace(&self.scratch.path.display().to_string(), ""),
            steps: Vec::from_iter(steps.iter().flatten().map(ToString::to_string)).join(" && "),
        }
    }

    /// A link that cannot be made matters only if the build needs it, and then cargo says so.
    fn link_surroundings(&self, root: &Path) {
        let cargo_home = home::cargo_home_with_cwd(root).ok();
        for folder in root.ancestors().skip(1) {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                let path = entry.path();
                // Cargo finds its home and any `.cargo` above the scratch folder by itself. Reading one again through
                // a link would repeat its flags.
                let is_read_anyway = entry.file_name() == ".cargo"
                    && (self.scratch.path.starts_with(folder) || cargo_home.as_ref() == Some(&path));
                if !is_read_anyway && !root.starts_with(&path) && path != self.scratch.path {
                    let _ = symlink::symlink_auto(&path, self.path_of(&path));
                }
            }
        }
    }
}

fn within(scratch: &Scratch, path: &Path) -> PathBuf {
    scratch.path.join(PathBuf::from_iter(path.components().filter(|it| matches!(it, Component::Normal(_)))))
}
