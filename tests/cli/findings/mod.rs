//! One edit gives one finding, at the edited line. Sizes and lines come from the programs' source.

mod accepting;
mod async_fns;
mod c;
mod edits;

use serde_json::{Value, json};

use crate::support::{Project, manifest};

/// Release has no debug info and dev has, and `--explain` adds the compiler's slots.
const MODES: [&[&str]; 3] = [&["--profile=release"], &["--profile=dev"], &["--profile=release", "--explain"]];

/// The program `app`, committed. tokio is a dev-dependency of this package, so that cargo has it offline.
fn program(main: &str) -> Project {
    let project = Project::repository().with_env("CARGO_NET_OFFLINE", "true");
    let tokio = "[dependencies]\ntokio = { version = \"1\", features = [\"rt\"] }\n";
    project.write("Cargo.toml", &manifest("app", if main.contains("tokio") { tokio } else { "" }));
    project.write("src/main.rs", &format!("#![allow(unused)]\nuse std::hint::black_box;\n{main}\n")).commit();
    project
}

/// The findings of a failure. Each violation is in just one.
#[track_caller]
fn findings(project: &Project, flags: &[&str]) -> Vec<Value> {
    let report = project.gate(flags).exits(1).json();
    let findings = report["findings"].as_array().unwrap().clone();
    let places = findings.iter().flat_map(|finding| finding["violations"].as_array().unwrap());
    let mut places = Vec::from_iter(places.map(|place| place.as_u64().unwrap() as usize));
    places.sort_unstable();
    assert_eq!(places, Vec::from_iter(0..report["violations"].as_array().unwrap().len()));
    findings
}

/// Asserts that there is one finding, on the first line that holds `line`, and that it has these words.
#[track_caller]
fn only_finding(project: &Project, flags: &[&str], line: &str, words: &[&str]) -> Value {
    let all = findings(project, flags);
    let [finding] = &all[..] else { panic!("{flags:?}: {all:#?}") };
    assert_eq!(finding["location"], line_with(project, line), "{flags:?}: {finding:#}");
    assert!(
        words.iter().all(|it| text(&finding["message"]).contains(it)),
        "{flags:?}: {words:?} in {finding:#}"
    );
    finding.clone()
}

#[track_caller]
fn line_with(project: &Project, text: &str) -> Value {
    let line = project.read("src/main.rs").lines().position(|line| line.contains(text)).expect(text) + 1;
    json!({"file": "src/main.rs", "line": line})
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("no text: {value}"))
}
