//! Chooses the commit to compare with.

use super::error::BuildError;
use super::git::Repository;

const USUAL_DEFAULT_BRANCHES: [&str; 3] = ["main", "master", "trunk"];

#[derive(Clone)]
pub(crate) struct Revision {
    pub commit: String,
    /// Which commit this is and why, for the report.
    pub description: String,
}

impl Revision {
    pub(super) fn new(commit: String, name: &str) -> Self {
        Self { description: format!("{name} ({})", abbreviated(&commit)), commit }
    }
}

pub(super) fn abbreviated(commit: &str) -> &str {
    commit.get(..7).unwrap_or(commit)
}

impl Repository {
    pub fn revision(&self, name: &str) -> Result<Revision, BuildError> {
        if let Some(commit) = self.commit(name) {
            return Ok(Revision::new(commit, name));
        }
        let remote = self.remote().ok_or_else(|| BuildError::UnknownRevision(name.to_owned()))?;
        if let Some(commit) = self.commit(&format!("refs/remotes/{remote}/{name}")) {
            return Ok(Revision::new(commit, &format!("{remote}/{name}")));
        }
        if !self.is_shallow() {
            return Err(BuildError::UnknownRevision(name.to_owned()));
        }
        let is_hash = name.len() >= 7 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        let branch = name.strip_prefix(&format!("{remote}/")).unwrap_or(name);
        let (history, wanted) = if is_hash && name.len() >= 40 {
            ("--depth=1", name.to_owned())
        } else if is_hash || name.contains(['~', '^']) {
            ("--unshallow", format!("+refs/heads/*:refs/remotes/{remote}/*"))
        } else {
            ("--depth=1", format!("+{branch}:refs/remotes/{remote}/{branch}"))
        };
        Err(self.missing_baseline(&format!("`{name}`"), Some(history), &[&wanted]))
    }

    /// The merge base with the default branch or, where that is HEAD, the state before the last change.
    pub(super) fn default_revision(&self) -> Result<Revision, BuildError> {
        let head =
            self.commit("HEAD").ok_or(BuildError::NoHistory("the repository has no commit; commit first"))?;
        if let Some(merge_base) = self.merge_base()?.filter(|merge_base| merge_base.commit != head) {
            return Ok(merge_base);
        }
        let changes =
            self.ask(&["status", "--porcelain", "--untracked-files=no", "--ignore-submodules=untracked"])?;
        if !changes.is_empty() {
            return Ok(Revision::new(head, "HEAD, without the uncommitted changes"));
        }
        let parent = self.parents_of_head()?.into_iter().next().ok_or(BuildError::NoHistory(
            "HEAD has no parent, and no tracked file is modified; change a file",
        ))?;
        if self.commit(&parent).is_none() {
            return Err(self.missing_baseline("the parent of HEAD", Some("--depth=1"), &[&parent]));
        }
        Ok(Revision::new(parent, "the parent of HEAD"))
    }

    /// `history` is the flag that says how much of it to fetch.
    pub(super) fn missing_baseline(
        &self,
        baseline: &str,
        history: Option<&str>,
        wanted: &[&str],
    ) -> BuildError {
        let clone = if self.is_shallow() { "shallow clone" } else { "clone" };
        let remote = self.remote_or_origin();
        let arguments = ["fetch"].into_iter().chain(history).chain([&*remote]).chain(wanted.iter().copied());
        BuildError::NotFetched {
            what: format!("this {clone} lacks the baseline, {baseline}"),
            arguments: arguments.map(str::to_owned).collect(),
        }
    }

    /// Read from the commit itself, since a shallow clone hides the parents from `rev-parse`.
    pub(super) fn parents_of_head(&self) -> Result<Vec<String>, BuildError> {
        let commit = self.ask(&["cat-file", "commit", "HEAD"])?;
        let header = commit.lines().take_while(|line| !line.is_empty());
        Ok(header.filter_map(|line| line.strip_prefix("parent ")).map(str::to_owned).collect())
    }

    /// `None` where HEAD is all there is to go by: detached, or on the only branch.
    fn merge_base(&self) -> Result<Option<Revision>, BuildError> {
        let remote = self.remote();
        let current = self.ask(&["symbolic-ref", "--quiet", "--short", "HEAD"]).ok();
        let listing =
            self.ask(&["for-each-ref", "--format=%(refname) %(symref)", "refs/heads", "refs/remotes"])?;
        let refs: Vec<_> = listing.lines().filter_map(|line| line.split_once(' ')).collect();
        let exists = |name: &String| refs.iter().any(|(existing, _)| existing == name);
        let on_remote = format!("refs/remotes/{}/", remote.as_deref().unwrap_or("origin"));
        let remote_head = refs.iter().find(|(name, _)| *name == format!("{on_remote}HEAD"));
        let remote_head = remote_head.map(|(_, target)| target.strip_prefix(&on_remote).unwrap_or("HEAD"));
        let configured = self.ask(&["config", "init.defaultBranch"]).ok();
        let tips_of = |branch: &str| -> Vec<_> {
            [format!("{on_remote}{branch}"), format!("refs/heads/{branch}")]
                .into_iter()
                .filter(exists)
                .collect()
        };
        let candidates = remote_head.into_iter().chain(USUAL_DEFAULT_BRANCHES).chain(configured.as_deref());
        let found = candidates.map(|branch| (branch, tips_of(branch))).find(|(_, tips)| !tips.is_empty());
        let Some((branch, mut tips)) = found else {
            return match (current, remote) {
                (Some(_), Some(_)) => Err(self.missing_baseline(
                    "which is on the default branch",
                    self.is_shallow().then_some("--unshallow"),
                    &[&format!("+HEAD:{on_remote}HEAD")],
                )),
                (Some(_), None) if refs.len() > 1 => {
                    Err(BuildError::NoMergeBase("no branch is called main, master or trunk".to_owned()))
                }
                _ => Ok(None),
            };
        };
        // On the default branch itself, the commits that are not pushed yet are the change.
        if current.as_deref() == Some(branch) {
            tips.truncate(1);
        }
        let arguments: Vec<&str> =
            ["merge-base", "HEAD"].into_iter().chain(tips.iter().map(String::as_str)).collect();
        let shown = if branch == "HEAD" { "the default branch" } else { branch };
        match (self.ask(&arguments), remote) {
            (Ok(commit), _) => Ok(Some(Revision::new(commit, &format!("the merge base with {shown}")))),
            (Err(_), Some(_)) if self.is_shallow() => {
                Err(self.missing_baseline(&format!("the merge base with {branch}"), Some("--unshallow"), &[]))
            }
            (Err(_), _) => {
                Err(BuildError::NoMergeBase(format!("HEAD has no commit in common with {branch}")))
            }
        }
    }
}
