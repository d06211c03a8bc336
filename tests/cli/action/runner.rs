//! A stand-in for GitHub's runner, which runs the steps of the real `action.yml`.

use std::collections::BTreeMap;
use std::fs;
use std::process::Command;

use yaml_rust2::{Yaml, YamlLoader};

use super::api::TOKEN;
use super::expression::Context;
use super::job::Job;
use crate::support::Run;

/// What one use of the Action left behind.
#[derive(Default)]
pub struct Finished {
    pub status: i32,
    pub log: String,
    pub summary: String,
    pub outputs: BTreeMap<String, String>,
}

pub fn run(job: &Job, inputs: &[(&str, &str)]) -> Finished {
    let action = YamlLoader::load_from_str(include_str!("../../../action.yml")).unwrap().remove(0);
    let mut context = Context::default();
    context.0.insert("github.token".to_owned(), TOKEN.to_owned());
    context.0.insert("github.action_repository".to_owned(), "maker/tool".to_owned());
    context.0.insert("github.action_ref".to_owned(), job.action_ref.to_owned());
    for (name, input) in entries(&action["inputs"]) {
        context.0.insert(format!("inputs.{name}"), context.expand(input["default"].as_str().unwrap()));
    }
    for (name, value) in inputs {
        let default = context.0.insert(format!("inputs.{name}"), (*value).to_owned());
        assert!(default.is_some(), "there is no input {name}");
    }

    let mut finished = Finished::default();
    for step in action["runs"]["steps"].as_vec().unwrap() {
        let runs = finished.status == 0 && step["if"].as_str().is_none_or(|when| context.holds(when));
        let with = |name: &str| context.expand(step["with"][name].as_str().unwrap());
        let outputs = match step["uses"].as_str() {
            _ if !runs => Vec::new(),
            Some(used) if used.starts_with("actions/upload-artifact@") => {
                upload(job, with).unwrap_or_else(|| {
                    finished.status = i32::from(step["continue-on-error"].as_bool() != Some(true));
                    Vec::new()
                })
            }
            Some(used) => cache(job, used, with),
            None => shell(job, step, &context, &mut finished),
        };
        if let Some(id) = step["id"].as_str() {
            context.0.insert(format!("steps.{id}.outcome"), String::new());
            context.0.extend(
                outputs.into_iter().map(|(name, value)| (format!("steps.{id}.outputs.{name}"), value)),
            );
        }
    }
    finished.outputs = entries(&action["outputs"])
        .map(|(name, output)| (name.to_owned(), context.expand(output["value"].as_str().unwrap())))
        .collect();
    finished
}

fn entries(table: &Yaml) -> impl Iterator<Item = (&str, &Yaml)> {
    table.as_hash().into_iter().flatten().map(|(name, value)| (name.as_str().unwrap(), value))
}

fn shell(job: &Job, step: &Yaml, context: &Context, finished: &mut Finished) -> Vec<(String, String)> {
    assert_eq!(step["shell"].as_str(), Some("bash"));
    let [script, outputs, summary] = ["step.sh", "outputs", "summary"].map(|name| job.place(name));
    fs::write(&script, context.expand(step["run"].as_str().unwrap())).unwrap();
    fs::write(&outputs, "").unwrap();
    fs::write(&summary, "").unwrap();
    let run = Run::of(
        job.command("bash")
            .args(["--noprofile", "--norc", "-e", "-o", "pipefail"])
            .arg(script)
            .current_dir(
                job.workspace().join(context.expand(step["working-directory"].as_str().unwrap_or("."))),
            )
            .env("GITHUB_ACTION_PATH", env!("CARGO_MANIFEST_DIR"))
            .env("GITHUB_OUTPUT", &outputs)
            .env("GITHUB_STEP_SUMMARY", &summary)
            .envs(entries(&step["env"]).map(|(name, value)| (name, context.expand(value.as_str().unwrap())))),
    );
    let [outputs, summary] = [outputs, summary].map(|file| fs::read_to_string(file).unwrap());
    for text in [&run.stdout, &run.stderr, &outputs, &summary] {
        assert!(!text.contains(TOKEN), "the token is in\n{text}");
    }
    finished.status = run.status.unwrap();
    finished.log += &(run.stdout + &run.stderr);
    if summary.len() <= 1024 * 1024 {
        finished.summary += &summary;
    }
    let assignments = outputs.lines().map(|line| line.split_once('=').unwrap());
    assignments.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

/// Stands in for `actions/cache`, whose entries never change.
fn cache(job: &Job, used: &str, with: impl Fn(&str) -> String) -> Vec<(String, String)> {
    let (folder, entry) = (with("path").into(), job.place(&format!("cache-{}", with("key"))));
    let is_hit = entry.exists();
    let (from, to) = match (used.split_once('@').unwrap().0, is_hit) {
        ("actions/cache/restore", true) => (entry, folder),
        ("actions/cache/restore", false) => return Vec::new(),
        ("actions/cache/save", false) => (folder, entry),
        _ => panic!("cannot run {used}, where the key's presence is {is_hit}"),
    };
    fs::create_dir_all(&to).unwrap();
    Run::of(Command::new("cp").arg("-R").arg(from.join(".")).arg(to)).exits(0);
    vec![("cache-hit".to_owned(), is_hit.to_string())]
}

/// Stands in for `actions/upload-artifact`, which refuses some characters, and a name that the run has.
fn upload(job: &Job, with: impl Fn(&str) -> String) -> Option<Vec<(String, String)>> {
    let (name, store) = (with("name"), job.place("artifacts"));
    let artifact = store.join(&name);
    if name.contains(['"', ':', '<', '>', '|', '*', '?', '\r', '\n', '\\', '/']) || artifact.exists() {
        return None;
    }
    fs::create_dir_all(store).and_then(|()| fs::copy(with("path"), &artifact)).ok()?;
    Some(vec![("artifact-url".to_owned(), artifact.display().to_string())])
}

impl Finished {
    #[track_caller]
    pub fn ends(self, status: i32, verdict: &str) -> Self {
        assert_eq!((self.status, self.outputs["verdict"].as_str()), (status, verdict), "{}", self.log);
        self
    }

    /// The lines of the log that the runner takes for annotations of this level.
    pub fn annotations(&self, level: &str) -> Vec<&str> {
        let mut resuming_line = None;
        let commands = self.log.lines().map(str::trim_start).filter(|line| {
            match resuming_line.take() {
                Some(awaited) => resuming_line = (awaited != *line).then_some(awaited),
                None => {
                    resuming_line = line.strip_prefix("::stop-commands::").map(|word| format!("::{word}::"))
                }
            }
            resuming_line.is_none()
        });
        commands.filter(|line| line.starts_with(&format!("::{level}"))).collect()
    }

    #[track_caller]
    pub fn annotates(self, level: &str, text: &str) -> Self {
        let is_found = self.annotations(level).iter().any(|line| line.contains(text));
        assert!(is_found, "no {level} with {text:?} in\n{}", self.log);
        self
    }

    /// The text of the file that an output names.
    pub fn report(&self, output: &str) -> String {
        fs::read_to_string(&self.outputs[output]).unwrap()
    }

    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.report("json-report")).unwrap()
    }
}
