//! A repository as GitHub holds it, an event in it, and the machine on which a job runs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde_json::{Value, json};

use super::api::Api;
use super::runner::{self, Finished};
use crate::inputs::{package, work};
use crate::support::{Project, Run, TOOL};

pub struct Job {
    pub remote: Project,
    pub api: Api,
    pub event: &'static str,
    pub payload: Value,
    /// What `actions/checkout` is to check out: a branch or a commit.
    pub checked_out: String,
    /// What follows the `@` of the step that uses the Action.
    pub action_ref: &'static str,
    /// The folders of `PATH`.
    pub programs: Vec<PathBuf>,
    /// The folder of the library `app`, whose `work` holds 1 KiB on `main`.
    folder: &'static str,
}

impl Job {
    /// A pull request that gives `work` a buffer of `kib` KiB.
    pub fn pull_request(kib: u64) -> Self {
        Self::pull_request_in(".", "", kib)
    }

    pub fn pull_request_in(folder: &'static str, manifest: &str, kib: u64) -> Self {
        let remote = Project::repository();
        package(&remote, folder, "app", manifest, ("lib.rs", &work(1)));
        remote.commit().git(&["branch", "topic"]);
        let path = env::var_os("PATH").unwrap();
        let mut job = Self {
            api: Api::start(),
            event: "pull_request",
            payload: json!({
                "number": 7,
                "pull_request": {"number": 7, "base": {"sha": remote.git(&["rev-parse", "main"])}, "labels": []},
                "repository": {"default_branch": "main"},
            }),
            checked_out: String::new(),
            action_ref: "main",
            programs: Path::new(TOOL)
                .parent()
                .map(Path::to_owned)
                .into_iter()
                .chain(env::split_paths(&path))
                .collect(),
            remote,
            folder,
        };
        // The base moves on, and the event does not say so.
        job.remote.write("news", "").commit();
        job.propose(&work(kib));
        job
    }

    /// Pushes a commit to the pull request, and merges it as GitHub does.
    pub fn propose(&mut self, source: &str) {
        self.remote.git(&["switch", "--quiet", "topic"]);
        self.remote.write(&format!("{}/src/lib.rs", self.folder), source).commit();
        self.remote.git(&["switch", "--quiet", "--detach", "main"]);
        self.remote.git(&["merge", "--quiet", "--no-ff", "--message=merge", "topic"]);
        self.remote.git(&["update-ref", "refs/pull/7/merge", "HEAD"]);
        self.payload["pull_request"]["head"] = json!({"sha": self.commit("topic")});
        self.checked_out = self.commit("HEAD");
        self.remote.git(&["switch", "--quiet", "main"]);
    }

    pub fn commit(&self, revision: &str) -> String {
        self.remote.git(&["rev-parse", revision])
    }

    /// A path on the machine, outside both repositories.
    pub fn place(&self, name: &str) -> PathBuf {
        self.remote.path("").parent().unwrap().join(name)
    }

    pub fn workspace(&self) -> PathBuf {
        self.place("work space")
    }

    /// A plain checkout on a fresh machine, and then the Action.
    pub fn run(&self, inputs: &[(&str, &str)]) -> Finished {
        self.check_out();
        runner::run(self, inputs)
    }

    pub fn check_out(&self) {
        for folder in [self.workspace(), self.place("runner temp")] {
            if folder.exists() {
                fs::remove_dir_all(&folder).unwrap();
            }
            fs::create_dir(folder).unwrap();
        }
        fs::write(self.place("event.json"), self.payload.to_string()).unwrap();
        let (commit, name) = (self.commit(&self.checked_out), &self.checked_out);
        self.git(&["init", "--quiet"]);
        self.git(&["remote", "add", "origin", &format!("file://{}", self.remote.path("").display())]);
        if commit == *name {
            self.git(&["fetch", "--no-tags", "--depth=1", "origin", &commit]);
            self.git(&["checkout", "--detach", &commit]);
        } else {
            self.git(&[
                "fetch",
                "--no-tags",
                "--depth=1",
                "origin",
                &format!("+{commit}:refs/remotes/origin/{name}"),
            ]);
            self.git(&["checkout", "-B", name, &format!("refs/remotes/origin/{name}")]);
        }
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        Run::of(self.command("git").args(arguments)).exits(0).stdout.trim().to_owned()
    }

    /// A command in the checkout, with GitHub's variables.
    pub fn command(&self, program: &str) -> Command {
        let mut command = self.remote.command(program);
        for (name, _) in env::vars_os() {
            let upper = name.to_string_lossy().to_uppercase();
            if upper == "CARGO" || upper.ends_with("_PROXY") || upper.starts_with("INPUT_") {
                command.env_remove(name);
            }
        }
        command
            .current_dir(self.workspace())
            .env("PATH", env::join_paths(&self.programs).unwrap())
            .env("GITHUB_WORKSPACE", self.workspace())
            .env("GITHUB_EVENT_PATH", self.place("event.json"))
            .env("RUNNER_TEMP", self.place("runner temp"))
            .envs([
                ("CI", "true"),
                ("GITHUB_ACTIONS", "true"),
                ("GITHUB_API_URL", &self.api.url),
                ("GITHUB_EVENT_NAME", self.event),
                ("GITHUB_JOB", "stack"),
                ("GITHUB_REPOSITORY", "owner/app"),
                ("GITHUB_SHA", &self.checked_out),
                ("GITHUB_WORKFLOW", "CI"),
                ("RUNNER_ARCH", "X64"),
                ("RUNNER_OS", "Linux"),
            ]);
        command
    }
}
