//! Inputs whose frames are known beforehand: sources with one buffer, and batch files.

use serde_json::{Value, json};

use crate::support::{Project, Run, manifest};

pub const HOST: &str = "x86_64-unknown-linux-gnu";

/// The function `work`, whose frame is a little over `kib` KiB. `kib` can be any constant.
pub fn work(kib: impl std::fmt::Display) -> String {
    format!(
        "#[inline(never)]\npub fn work() {{\n    let mut buffer = [0u8; ({kib}) * 1024];\n    std::hint::black_box(&mut buffer);\n}}\n"
    )
}

/// A program that calls [`work`].
pub fn program(kib: impl std::fmt::Display) -> String {
    work(kib) + "fn main() {\n    work();\n}\n"
}

/// Writes a package with one source file into `folder`.
pub fn package(project: &Project, folder: &str, name: &str, rest: &str, (file, source): (&str, &str)) {
    project
        .write(&format!("{folder}/Cargo.toml"), &manifest(name, rest))
        .write(&format!("{folder}/src/{file}"), source);
}

/// Gives the program in `project` a buffer of another size.
pub fn resize(project: &Project, kib: u64) -> &Project {
    project.write("src/main.rs", &program(kib))
}

/// The entry of a JSON list whose `name` is `name`.
#[track_caller]
pub fn named<'a>(list: &'a Value, name: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|entry| entry["name"] == name);
    found.unwrap_or_else(|| panic!("no {name} in {list:#}"))
}

/// The whole KiB of a changed function in the baseline and now, which tell what was built.
#[track_caller]
pub fn kib_of(run: &Run, function: &str) -> [u64; 2] {
    let report = run.json();
    ["base_bytes", "new_bytes"].map(|side| named(&report["changes"], function)[side].as_u64().unwrap() / 1024)
}

/// One text field of each entry of a JSON list.
pub fn column<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|entry| entry[field].as_str().unwrap()).collect()
}

/// A function of a batch file. Its name gives it a code size of its own, so that it pairs by name.
pub fn function(name: &str, bytes: u64) -> Value {
    let code_size: u64 = name.bytes().map(u64::from).sum();
    json!({"artifact": "app", "name": name, "bytes": bytes, "certainty": "exact", "code_size": code_size})
}

/// `value`, with `fields` set.
pub fn with(mut value: Value, fields: Value) -> Value {
    value.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    value
}

pub fn batch_of(functions: impl IntoIterator<Item = Value>) -> Value {
    json!({"format": 1, "target": HOST, "slot_bytes": 8, "profile": "release", "rustc": "1.90.0", "functions": Vec::from_iter(functions)})
}

pub fn batch(frames: &[(&str, u64)]) -> Value {
    batch_of(frames.iter().map(|&(name, bytes)| function(name, bytes)))
}

/// Two batch files in a folder that is no cargo project.
pub struct Pair(pub Project);

impl Pair {
    pub fn new(base: &Value, new: &Value) -> Self {
        let project = Project::empty();
        project.write("base.json", &base.to_string()).write("new.json", &new.to_string());
        Self(project)
    }

    pub fn of(base: &[(&str, u64)], new: &[(&str, u64)]) -> Self {
        Self::new(&batch(base), &batch(new))
    }

    pub fn compare(&self, arguments: &[&str]) -> Run {
        self.0.frame_diff(&[&["compare", "base.json", "new.json"], arguments].concat())
    }

    pub fn gate(&self, arguments: &[&str]) -> Run {
        self.compare(&[&["--fail-on-regression", "--format", "json"], arguments].concat())
    }

    pub fn gate_with(&self, config: &str, arguments: &[&str]) -> Run {
        self.0.write("limits.toml", config);
        self.gate(&[&["--config-file", "limits.toml"], arguments].concat())
    }
}
