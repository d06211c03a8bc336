//! What the commands print.

use std::process::Stdio;

use serde_json::json;

use crate::inputs::{Pair, batch, batch_of, column, function, with};
use crate::support::{Run, TOOL};

const ESCAPE: char = '\u{1b}';
const LONG_NAME: &str = "core::iter::adapters::map::Map<core::iter::adapters::filter::Filter<core::slice::iter::Iter<app::model::Record>, app::select::{{closure}}>, app::render::{{closure}}>::fold";

#[track_caller]
pub fn assert_snapshot(name: &str, text: &str) {
    insta::with_settings!({snapshot_path => concat!(env!("CARGO_MANIFEST_DIR"), "/snapshots"), prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}

/// A change of each kind. `app::inlined` went into `app::run`.
pub fn eventful() -> Pair {
    let same = || {
        [
            function("app::main", 40),
            with(function("app::scratch", 64), json!({"certainty": "dynamic"})),
            with(function("app::switch", 0), json!({"bytes": null, "certainty": "unknown"})),
        ]
    };
    let run = with(function("app::run", 24), json!({"calls": [{"to": "app::inlined", "offset": 32}]}));
    let base = [
        ("app::parse", 1064),
        ("app::print", 512),
        ("app::old", 96),
        ("app::inlined", 3000),
        ("app::before::load", 200),
        (LONG_NAME, 56),
    ];
    let new = [
        ("app::parse", 5160),
        ("app::print", 256),
        ("app::fresh", 720),
        ("app::run", 3016),
        ("app::after::load", 216),
        (LONG_NAME, 120),
    ];
    let functions = |frames: [(&'static str, u64); 6]| {
        frames
            .map(|(name, bytes)| with(function(name, bytes), json!({"crate": name.split("::").next()})))
            .into_iter()
            .chain(same())
    };
    Pair::new(&batch_of(functions(base).chain([run])), &batch_of(functions(new)))
}

#[test]
fn a_failure_lists_the_largest_change_first_and_ends_with_the_cause_and_a_next_step() {
    assert_snapshot("failure", &eventful().compare(&["--fail-on-regression"]).exits(1).stdout);
}

#[test]
fn the_json_report_has_every_change_under_its_whole_name() {
    assert_snapshot("failure_json", &eventful().gate(&[]).exits(1).says(LONG_NAME).stdout);
}

#[test]
fn a_clean_result_is_a_few_lines() {
    let frames = [("app::main", 40), ("app::parse", 1064)];
    assert_snapshot("clean", &Pair::of(&frames, &frames).compare(&["--fail-on-regression"]).exits(0).stdout);
}

#[test]
fn a_pass_shows_warnings_budgets_and_what_was_allowed() {
    let pair = eventful();
    let config = "max-avg-growth = \"10%\"\nmax-worsened = 2\nignore = [\"app::gone\"]\nbudgets = { \"app::run\" = \"4KiB\" }\n\
                  allow = [{ function = \"app::parse\", up-to = \"6KiB\", reason = \"holds a whole line\" }]";
    pair.0.write("limits.toml", config);
    assert_snapshot(
        "configured",
        &pair
            .compare(&["--fail-on-regression", "--config-file", "limits.toml", "--top", "3"])
            .exits(0)
            .stdout,
    );
}

#[test]
fn show_lists_the_largest_frames_and_its_json_lists_them_all() {
    let Pair(project) = eventful();
    assert_snapshot("show", &project.frame_diff(&["show", "new.json"]).exits(0).stdout);
    assert_snapshot(
        "show_json",
        &project.frame_diff(&["show", "new.json", "--top", "1", "--format", "json"]).exits(0).stdout,
    );
}

#[test]
fn there_is_colour_only_where_it_is_asked_for() {
    let pair = eventful();
    let has_colour = |variables: &[&str], arguments: &[&str]| {
        let mut command = pair.0.command(TOOL);
        command
            .args(["frame-diff", "compare", "base.json", "new.json"])
            .args(arguments)
            .envs(variables.iter().map(|name| (name, "1")));
        Run::of(&mut command).exits(0).stdout.contains(ESCAPE)
    };
    assert!(!has_colour(&[], &[]));
    assert!(has_colour(&[], &["--color", "always"]));
    assert!(has_colour(&["NO_COLOR"], &["--color", "always"]));
    assert!(has_colour(&["CLICOLOR_FORCE"], &[]));
    assert!(!has_colour(&["CLICOLOR_FORCE", "NO_COLOR"], &[]));
    assert!(!has_colour(&["CLICOLOR_FORCE"], &["--color", "never"]));
    assert!(!has_colour(&[], &["--color", "always", "--format", "json"]));
}

#[test]
fn one_run_writes_several_formats_with_the_same_bytes_as_separate_runs() {
    let pair = eventful();
    let [terminal, json] =
        ["terminal", "json"].map(|format| pair.compare(&["--format", format]).exits(0).stdout);
    assert_eq!(
        pair.compare(&["--format", "terminal", "--format", "json=report.json"]).exits(0).stdout,
        terminal
    );
    assert_eq!(pair.0.read("report.json"), json);
    assert_eq!(pair.compare(&["--output", "report.txt"]).exits(0).stdout, "");
    assert_eq!(pair.0.read("report.txt"), terminal);
    pair.compare(&["--format", "terminal", "--format", "json"]).exits(2);
}

#[test]
fn the_order_of_a_batchs_lines_does_not_show_in_the_report() {
    let [base, new] = [8, 16].map(|bytes| ["app::a", "app::b", "app::c"].map(|name| (name, bytes)));
    let reversed = |frames: [_; 3]| Vec::from_iter(frames.into_iter().rev());
    let run = Pair::of(&reversed(base), &reversed(new)).gate(&[]).exits(0);
    assert_eq!(run.stdout, Pair::of(&base, &new).gate(&[]).stdout);
    assert_eq!(column(&run.json()["changes"], "name"), ["app::a", "app::b", "app::c"]);
}

#[test]
fn control_characters_in_a_name_stay_text() {
    let name = "app::\u{1b}[2Jodd\r\nforged\u{7}";
    let pair = Pair::of(&[(name, 8)], &[(name, 8000)]);
    for run in
        [pair.compare(&["--color", "always"]), pair.0.frame_diff(&["show", "new.json", "--color", "always"])]
    {
        let report = run.exits(0).says("odd").stdout;
        assert!(
            !["\u{1b}[2J", "\r", "\nforged", "\u{7}"].iter().any(|raw| report.contains(raw)),
            "{report:?}"
        );
    }
    assert_eq!(pair.gate(&[]).json()["changes"][0]["name"], name);
}

#[test]
fn a_smaller_frame_that_worsened_says_why() {
    let run = with(function("app::run", 760), json!({"calls": [{"to": "app::setup", "offset": 760}]}));
    let setup = with(function("app::setup", 648), json!({"origin": "workspace"}));
    let pair = Pair::new(&batch(&[("app::run", 1000)]), &batch_of([run, setup]));
    pair.compare(&[]).exits(0).says("app::run  408 more with the added functions that it calls");
}

#[test]
fn a_closed_pipe_is_no_error_and_keeps_the_verdict() {
    let pair = Pair::new(&batch(&[("app::parse", 8)]), &batch(&[("app::parse", 8000)]));
    for (arguments, status) in
        [(&["show", "new.json"][..], 0), (&["compare", "base.json", "new.json", "--fail-on-regression"], 1)]
    {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = Run::of(pair.0.command(TOOL).arg("frame-diff").args(arguments).stdout(Stdio::from(writer)))
            .exits(status);
        assert_eq!(run.stderr, "");
    }
}
