//! `explain`, `--explain`, `--spills` and `--weights`. Sizes and lines come from the programs' source.

mod advice;
mod causes;
mod choosing;
mod futures;
mod gate;
mod layouts;
mod spills;
mod weights;

use serde_json::{Value, json};

use crate::support::Project;

const PROFILES: [&str; 2] = ["dev", "release"];

/// Its `window` has 64 bytes.
const PARSER: &str = "
#[inline(never)]
fn parse() {
    let mut window = [0u8; 64];
    black_box(&mut window);
}
fn main() { parse() }";

/// The program `app`, committed, and then changed by one replacement.
fn edited(main: &str, from: &str, to: &str) -> Project {
    let project = Project::program(&format!("#![allow(unused)]\nuse std::hint::black_box;\n{main}\n"));
    project.edit("src/main.rs", from, to);
    project
}

fn grown_parser() -> Project {
    edited(PARSER, "; 64]", "; 4160]")
}

/// The one explanation, whose layouts are checked to add up.
#[track_caller]
fn explained(project: &Project, arguments: &[&str]) -> Value {
    let report = project.frame_diff(&[&["explain", "--format=json"], arguments].concat()).exits(0).json();
    let [explanation] = list(&report["explanations"]) else { panic!("{report:#}") };
    assert_adds_up(explanation);
    // Shown if the test fails.
    println!("{arguments:?}: {explanation:#}");
    explanation.clone()
}

/// The slots lie end to end, and end where the frame and its red zone do.
#[track_caller]
fn assert_adds_up(explanation: &Value) {
    for state in [&explanation["base"], &explanation["new"]].into_iter().filter(|state| !state.is_null()) {
        let mut slots: Vec<_> = list(&state["locals"]).iter().chain(list(&state["stack"])).collect();
        slots.sort_by_key(|slot| number(&slot["offset"]));
        let end = slots.iter().fold(0, |end, slot| {
            assert_eq!(slot["offset"], end, "{explanation:#}");
            end + number(&slot["bytes"])
        });
        assert_eq!(end, number(&state["bytes"]) + number(&state["red_zone"]), "{explanation:#}");
    }
}

#[track_caller]
fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("no list: {value}"))
}

#[track_caller]
fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| panic!("no number: {value}"))
}

/// The first line of the program that holds `text`.
#[track_caller]
fn line_with(project: &Project, text: &str) -> Value {
    let line = project.read("src/main.rs").lines().position(|line| line.contains(text)).expect(text) + 1;
    json!({"file": "src/main.rs", "line": line})
}

/// Its name, its type, its size and its line.
fn described(variable: &Value) -> Value {
    json!([variable["name"], variable["type"]["name"], variable["type"]["bytes"], variable["location"]])
}

#[track_caller]
fn assert_says(text: &Value, part: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(part)), "no {part:?} in {text}");
}
