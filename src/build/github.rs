//! The baseline inside GitHub Actions, where the event says more than a clone of one commit can.

use std::env;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::revision::not_fetched;
use super::{BuildError, Repository, Revision, output_of};
use crate::files;

/// The event that started a workflow.
pub(crate) struct Event {
    name: String,
    payload: Value,
}

impl Event {
    /// `None` outside GitHub Actions.
    pub fn current() -> Result<Option<Self>, BuildError> {
        let (Ok("true"), Ok(name)) = (env::var("GITHUB_ACTIONS").as_deref(), env::var("GITHUB_EVENT_NAME"))
        else {
            return Ok(None);
        };
        let text =
            env::var_os("GITHUB_EVENT_PATH").map(|path| files::read_text(Path::new(&path))).transpose()?;
        let payload = text.map(|text| serde_json::from_str(&text)).transpose().map_err(BuildError::Event)?;
        Ok(Some(Self { name, payload: payload.unwrap_or_default() }))
    }

    pub fn pull_request(&self) -> Option<u64> {
        self.payload["pull_request"]["number"].as_u64().or(self.payload["number"].as_u64())
    }

    pub fn has_label(&self, wanted: &str) -> bool {
        let mut labels = self.payload["pull_request"]["labels"].as_array().into_iter().flatten();
        labels.any(|label| label["name"].as_str().is_some_and(|name| name.eq_ignore_ascii_case(wanted)))
    }

    fn text(&self, pointer: &str) -> Option<&str> {
        self.payload.pointer(pointer)?.as_str()
    }

    /// A hash of all zeros stands for no commit.
    fn commit(&self, pointer: &str) -> Option<&str> {
        self.text(pointer).filter(|hash| {
            hash.bytes().all(|byte| byte.is_ascii_hexdigit()) && hash.bytes().any(|byte| byte != b'0')
        })
    }
}

impl Repository {
    /// The commit that `name` gives, or else the default one. In a workflow's own checkout, which
    /// is thrown away afterwards, this goes by the event and fetches what is missing.
    pub fn baseline_revision(&self, name: Option<&str>) -> Result<Revision, BuildError> {
        let event = if self.workflow_workspace().is_some() { Event::current()? } else { None };
        self.fetching(|| match (name, &event) {
            (Some(name), _) => self.revision(name),
            (None, Some(event)) => self.revision_for(event),
            (None, None) => self.default_revision(),
        })
    }

    /// The workspace of the running workflow, if this repository is part of it.
    pub(super) fn workflow_workspace(&self) -> Option<PathBuf> {
        env::var("GITHUB_ACTIONS").ok().filter(|value| value == "true")?;
        let workspace = env::var_os("GITHUB_WORKSPACE").and_then(|folder| dunce::canonicalize(folder).ok());
        Some(workspace.unwrap_or_else(|| self.root.clone()))
            .filter(|workspace| self.root.starts_with(workspace))
    }

    /// In a workflow's checkout, runs the fetch that `find` asks for and tries again.
    pub(super) fn fetching<T>(&self, find: impl Fn() -> Result<T, BuildError>) -> Result<T, BuildError> {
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
        match (
            event.name.as_str(),
            event.commit("/merge_group/base_sha"),
            event.commit("/before"),
            default_branch,
        ) {
            ("pull_request" | "pull_request_target", ..) => self.pull_request_base(event),
            ("issue_comment", ..) if event.payload["issue"]["pull_request"].is_object() => {
                self.pull_request_base(event)
            }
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
            // GitHub's own merge. The event's base can be older than the one that it merged into.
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
            .ok_or_else(|| self.lacks(name, depth, &[commit]))
    }

    fn remote_tip(&self, branch: &str) -> Result<String, BuildError> {
        let tip = format!("refs/remotes/{}/{branch}", self.remote().unwrap_or_default());
        self.commit(&tip).ok_or_else(|| self.lacks(branch, None, &[&format!("+refs/heads/{branch}:{tip}")]))
    }

    fn merge_base_with(&self, tip: &str, name: &str) -> Result<Revision, BuildError> {
        let name = format!("the merge base with {name}");
        match self.ask(&["merge-base", "HEAD", tip]) {
            Ok(commit) => Ok(Revision::new(commit, &name)),
            Err(_) => Err(self.lacks(
                &name,
                self.is_shallow().then_some("--unshallow"),
                &[tip, &self.commit("HEAD").unwrap_or_default()],
            )),
        }
    }

    fn lacks(&self, name: &str, depth: Option<&str>, wanted: &[&str]) -> BuildError {
        let remote = self.remote().unwrap_or("origin".to_owned());
        let arguments: Vec<_> =
            depth.into_iter().chain([remote.as_str()]).chain(wanted.iter().copied()).collect();
        not_fetched(format!("this clone lacks the baseline, {name}"), &arguments)
    }
}
