//! The commits of a range, for `bisect` and `history`.

use std::path::{Path, PathBuf};

use super::command::output_of;
use super::error::BuildError;
use super::git::Repository;
use super::revision::{Revision, abbreviated};

pub(crate) struct Commit {
    pub revision: Revision,
    pub parents: Vec<String>,
    /// As in `2024-01-31`.
    pub date: String,
    pub subject: String,
}

impl Repository {
    /// The commits after `good` that lead from it to `bad`, each after its parents. A branch that parted
    /// before `good` lacks some of its changes, so only the merge of such a branch is among them.
    pub fn commits_between(&self, good: &Revision, bad: &Revision) -> Result<Vec<Commit>, BuildError> {
        self.log(&["--ancestry-path", "--topo-order"], &format!("{}..{}", good.commit, bad.commit))
    }

    /// The first parents in a range as git writes it, oldest first.
    pub fn commits_of(&self, range: &str) -> Result<Vec<Commit>, BuildError> {
        let ends = range.split("..").map(|end| end.trim_start_matches('.')).filter(|end| !end.is_empty());
        // Git's own error would speak of paths.
        for end in ends.filter(|_| range.contains("..") || !range.contains('^')) {
            self.revision(end)?;
        }
        self.log(&["--first-parent"], range)
    }

    /// The files below `folder` that differ between two commits.
    pub fn files_changed_between(&self, [old, new]: [&str; 2], folder: &Path) -> Vec<PathBuf> {
        let list =
            output_of(self.git().args(["diff-tree", "-r", "--name-only", "-z", old, new, "--"]).arg(folder));
        list.unwrap_or_default().split_terminator('\0').map(|file| self.root.join(file)).collect()
    }

    fn log(&self, flags: &[&str], range: &str) -> Result<Vec<Commit>, BuildError> {
        let format = ["--reverse", "--format=%x00%H%x00%P%x00%cs%x00%s", "--end-of-options", range, "--"];
        let listing = self.ask(&[&["rev-list"], flags, &format].concat())?;
        let commit = |line: &str| {
            let [_, hash, parents, date, subject] = *Vec::from_iter(line.splitn(5, '\0')) else {
                return None;
            };
            Some(Commit {
                revision: Revision { commit: hash.to_owned(), description: abbreviated(hash).to_owned() },
                parents: parents.split_whitespace().map(str::to_owned).collect(),
                date: date.to_owned(),
                subject: subject.to_owned(),
            })
        };
        Ok(listing.lines().filter_map(commit).collect())
    }
}
