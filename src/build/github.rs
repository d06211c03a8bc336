//! The baseline inside GitHub Actions, where the event says more than a clone of one commit can.

use std::env;
use std::path::PathBuf;

use super::command::output_of;
use super::error::BuildError;
use super::event::{Event, is_in_workflow};
use super::git::Repository;
use super::revision::Revision;

impl Repository {
    /// The commit that `name` gives, or else the default one. In a workflow's own checkout, which
    /// is thrown away afterwards, this goes by the event and fetches what is missing.
    pub fn baseline_revision(&self, name: Option<&str>) -> Result<Revision, BuildError> {
        let event = if self.workflow_workspace().is_some() { Event::current()? } else { None };
        self.fetching_as_needed(|| match (name, &event) {
            (Some(name), _) => self.revision(name),
            (None, Some(event)) => self.revision_for(event),
            (None, None) => self.default_revision(),
        })
    }

    /// The workspace of the running workflow, if this repository is part of it.
    pub(super) fn workflow_workspace(&self) -> Option<PathBuf> {
        if !is_in_workflow() {
            return None;
        }
        let workspace = env::var_os("GITHUB_WORKSPACE").and_then(|folder| dunce::canonicalize(folder).ok());
        Some(workspace.unwrap_or_else(|| self.root.clone()))
            .filter(|workspace| self.root.starts_with(workspace))
    }

    /// In a workflow's checkout, runs the fetch that `find` asks for and tries again.
    pub(super) fn fetching_as_needed<T>(
        &self,
        find: impl Fn() -> Result<T, BuildError>,
    ) -> Result<T, BuildError> {
        // The default branch, then its history, then a parent: each fetch can show the need for the next.
        for _ in 0..3 {
            match find() {
                Err(BuildError::NotFetched { what, arguments }) if self.workflow_workspace().is_some() => {
                    output_of(self.git().args(&arguments))
                        .map_err(|source| BuildError::FetchFailed { what, source: source.into() })?;
                }
                found => return found,
            }
        }
        find()
    }

    fn revision_for(&self, event: &Event) -> Result<Revision, BuildError> {
        let default_branch = event.text("/repository/default_branch");
        let is_other_branch = default_branch.zip(event.text("/ref")).is_some_and(|(default, pushed)| {
            pushed.strip_prefix("refs/heads/").is_some_and(|pushed| pushed != default)
        });
        let (queue_base, before) = (event.commit("/merge_group/base_sha"), event.commit("/before"));
        match (event.name.as_str(), queue_base, before, default_branch) {
            ("pull_request" | "pull_request_target", ..) => self.pull_request_base(event),
            _ if event.is_comment_on_pull_request() => self.pull_request_base(event),
            ("merge_group", Some(base), ..) => self.fetched(base, "the base of the merge queue"),
            // Against the previous push, a branch's second push would hide the first one's regression.
            ("push", _, _, Some(default)) if is_other_branch => {
                self.merge_base_with(&self.remote_tip(default)?, default)
            }
            ("push", _, Some(before), _) => self.fetched(before, "the commit before the push"),
            _ => self.default_revision(),
        }
    }

    fn pull_request_base(&self, event: &Event) -> Result<Revision, BuildError> {
        let (head, proposed) = (self.commit("HEAD"), event.commit("/pull_request/head/sha"));
        let is_event_commit = head == env::var("GITHUB_SHA").ok();
        if event.name != "pull_request" && is_event_commit {
            return Err(BuildError::ChangesNotCheckedOut);
        }
        match (&self.parents_of_head()?[..], event.commit("/pull_request/base/sha")) {
            // HEAD is the merge commit that GitHub made for the pull request. Its first parent is the baseline, since
            // the base that the event names can be older.
            ([base, merged], _)
                if head.as_deref() != proposed
                    && (is_event_commit || proposed.is_none_or(|proposed| proposed == merged)) =>
            {
                self.fetched(base, "the base of the pull request")
            }
            (_, Some(base)) => match self.merge_base_with(base, "the pull request's base")? {
                merge_base if Some(&merge_base.commit) == head.as_ref() => {
                    Err(BuildError::ChangesNotCheckedOut)
                }
                merge_base => Ok(merge_base),
            },
            (_, None) => self.default_revision(),
        }
    }

    fn fetched(&self, commit: &str, name: &str) -> Result<Revision, BuildError> {
        let depth = self.is_shallow().then_some("--depth=1");
        self.commit(commit)
            .map(|commit| Revision::new(commit, name))
            .ok_or_else(|| self.missing_baseline(name, depth, &[commit]))
    }

    fn remote_tip(&self, branch: &str) -> Result<String, BuildError> {
        let tip = format!("refs/remotes/{}/{branch}", self.remote_or_origin());
        self.commit(&tip)
            .ok_or_else(|| self.missing_baseline(branch, None, &[&format!("+refs/heads/{branch}:{tip}")]))
    }

    fn merge_base_with(&self, tip: &str, name: &str) -> Result<Revision, BuildError> {
        let name = format!("the merge base with {name}");
        self.ask(&["merge-base", "HEAD", tip]).map(|commit| Revision::new(commit, &name)).map_err(|_| {
            let head = self.commit("HEAD").unwrap_or_default();
            self.missing_baseline(&name, self.is_shallow().then_some("--unshallow"), &[tip, &head])
        })
    }
}
