//! Roots and the starts of panics are known by their names. This fails when std, tokio or rayon renames one.

use serde_json::Value;

use super::checked;
use crate::inputs::{column, named};
use crate::support::{Project, manifest};

const MANIFEST: &str = r#"
[dependencies]
rayon = "1"
tokio = { version = "1", features = ["rt-multi-thread"] }
[profile.dev]
debug = false
[profile.release]
overflow-checks = true
"#;
const PROGRAM: &str = include_str!("../../fixtures/canary.rs");

/// The functions of the module `fails`, each with what a run of it prints.
const PANICS: [(&str, &str); 14] = [
    ("index", "index out of bounds"),
    ("unwrap", "on a `None` value"),
    ("unwrap_result", "on an `Err` value"),
    ("expect", "a number"),
    ("overflow", "with overflow"),
    ("divide", "divide by zero"),
    ("assert", "assertion failed"),
    ("assert_equal", "left == right"),
    ("panic", "gave up at 200"),
    ("slice", "out of range"),
    ("slice_text", "byte index"),
    ("borrow", "borrowed"),
    ("out_of_memory", "memory allocation"),
    ("capacity", "capacity overflow"),
];

#[test]
fn roots_and_panics_are_found_in_dev() {
    check(&canary(), "dev");
}

#[test]
fn roots_and_panics_are_found_in_release() {
    check(&canary(), "release");
}

#[test]
#[ignore = "needs rustup's nightly toolchain; .ci/run runs it"]
fn roots_and_panics_are_found_on_nightly() {
    let cargo = Project::empty().run("rustup", &["which", "--toolchain=nightly", "cargo"]).exits(0).stdout;
    let project = canary().with_env("RUSTUP_TOOLCHAIN", "nightly").with_env("CARGO", cargo.trim());
    for profile in ["dev", "release"] {
        let rustc = &report(&project, profile, &["show"])["rustc"];
        assert!(rustc.as_str().unwrap().contains("nightly"), "{rustc}");
        check(&project, profile);
    }
}

fn canary() -> Project {
    let project = Project::repository();
    project.write("Cargo.toml", &manifest("app", MANIFEST)).write("src/main.rs", PROGRAM);
    project
}

fn report(project: &Project, profile: &str, arguments: &[&str]) -> Value {
    project
        .frame_diff(&[arguments, &["--offline", "--format=json", "--profile", profile]].concat())
        .exits(0)
        .json()
}

fn check(project: &Project, profile: &str) {
    check_panics(&report(project, profile, &["depth", "--root=app::fails::*"])["roots"], profile);

    let program =
        project.path(format!("target/{}/app", profile.replace("dev", "debug"))).display().to_string();
    // `block_on` has code to poll tasks, for a runtime of one thread. Only types show where that call leads.
    check_roots(&report(project, profile, &["depth"])["roots"], 2);
    check_roots(&project.frame_diff(&["depth", &program, "--format=json"]).exits(0).json()["roots"], 1);
    project.run(&program, &[]).exits(0).says("3 stacks: [\"thread\", \"task\", \"job\"]");
    for (function, message) in PANICS {
        assert_ne!(project.run(&program, &[function]).says(message).status, Some(0), "{function}");
    }
}

/// The buffers are so far apart that a figure in hundreds of KiB tells which of them it holds.
fn check_roots(roots: &Value, known_on_main: u64) {
    let hundreds = |root: &Value, field: &str| root["without_panics"][field].as_u64().unwrap() / (100 * 1024);
    let all = || roots.as_array().unwrap().iter().map(checked);
    let summary: Vec<_> = all()
        .map(|it| {
            format!(
                "{} {} {}..{}",
                it["kind"],
                it["name"],
                hundreds(it, "known_bytes"),
                hundreds(it, "bytes")
            )
        })
        .collect();
    let has = |kind: &str, field: &str, buffer: u64| {
        assert!(
            all().any(|it| it["kind"] == kind && hundreds(it, field) == buffer),
            "{kind} {buffer}: {summary:#?}"
        );
    };
    has("thread", "known_bytes", 8);
    has("task", "known_bytes", 2);
    // A worker of rayon gets each job as a pointer.
    let is_worker =
        |root: &&Value| root["kind"] == "task" && root["name"].as_str().unwrap().contains("rayon");
    assert_eq!(all().find(is_worker).map(|worker| hundreds(worker, "bytes")), Some(4), "{summary:#?}");

    let main = named(roots, "app::main");
    assert_eq!(main["kind"], "main");
    // `main` lends the `fmt` method to `core::fmt`. A job has the signature of a waker, and is not known here.
    assert_eq!(hundreds(main, "known_bytes"), known_on_main, "{summary:#?}");
    // A guess can lead from `main` to a task or a job, whose addresses are taken, but never into a thread.
    assert!((1..8).contains(&hundreds(main, "bytes")), "{summary:#?}");
}

fn check_panics(roots: &Value, profile: &str) {
    for (function, _) in PANICS {
        let name = format!("app::fails::{function}");
        let root = checked(named(roots, &name));
        let [plain, worst] = [&root["without_panics"], root].map(|figure| figure["bytes"].as_u64().unwrap());
        let path = column(&root["without_panics"]["path"], "name");
        assert!(plain < 1024 && worst > plain + 1024, "{name} takes {plain} and {worst}, by {path:?}");
        // Once optimised, these call nothing but the start of their panic.
        if profile == "release" && function != "capacity" {
            assert_eq!(path, [&name]);
        }
    }
}
