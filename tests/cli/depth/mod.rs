//! The `depth` command, and the limits on depth.

mod canary;
mod firmware;
mod gate;
mod graphs;
mod known;
mod programs;
mod reading;
mod rtos;
mod targets;
mod threads;

use serde_json::{Value, json};

use crate::inputs::{batch_of, function, with};
use crate::support::{Project, Run};

/// A function that calls each of `callees` with its whole frame and a return address on the stack.
fn calling(name: &str, bytes: u64, callees: &[&str]) -> Value {
    let call = |callee: &&str| match callee.strip_prefix("import ") {
        Some(import) => json!({"import": import, "offset": bytes + 8}),
        None => json!({"to": callee, "offset": bytes + 8}),
    };
    with(function(name, bytes), json!({"calls": Vec::from_iter(callees.iter().map(call))}))
}

/// A batch file, and a config file that starts empty.
struct Graph(Project);

impl Graph {
    fn of(functions: impl IntoIterator<Item = Value>) -> Self {
        Self::of_batch(&batch_of(functions))
    }

    fn of_batch(batch: &Value) -> Self {
        let project = Project::empty();
        project.write("app.json", &batch.to_string()).write("config.toml", "");
        Self(project)
    }

    fn configured(&self, config: &str) -> &Self {
        self.0.write("config.toml", config);
        self
    }

    fn run(&self, arguments: &[&str]) -> Run {
        self.0.frame_diff(&[&["depth", "app.json", "--config-file=config.toml"], arguments].concat())
    }

    #[track_caller]
    fn json(&self, arguments: &[&str]) -> Value {
        self.run(&[&["--format=json"], arguments].concat()).exits(0).json()
    }

    /// The deepest root.
    #[track_caller]
    fn root(&self) -> Value {
        checked(&self.json(&[])["roots"][0]).clone()
    }
}

/// A path adds up to its figure, and a bound is what has no unknowns.
#[track_caller]
fn checked(root: &Value) -> &Value {
    for figure in [root, &root["without_panics"]] {
        let steps = figure["path"].as_array().unwrap().iter();
        assert_eq!(
            figure["bytes"],
            steps.map(|step| step["bytes"].as_u64().unwrap()).sum::<u64>(),
            "{root:#}"
        );
        assert_eq!(figure["bounded"], figure["unknowns"] == json!([]), "{root:#}");
    }
    root
}

fn figure(of: &Value) -> (u64, bool) {
    (of["bytes"].as_u64().unwrap(), of["bounded"].as_bool().unwrap())
}
