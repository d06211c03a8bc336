//! Other tools' batches, from files, folders and standard input.

mod call_graph;
mod five_column;
mod model;
mod stack_usage;

use std::fs::{self, File};
use std::path::Path;

use serde_json::Value;

use crate::inputs::{column, named, program, resize};
use crate::support::{Project, Run, TOOL};

const SAMPLES: [&str; 5] = ["SP.demo.01", "SP.demo.02", "clang.su", "gcc-windows.su", "stackusage.txt"];

fn sample(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/samples").join(name))
        .unwrap()
}

fn folder_with(files: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    for (name, text) in files {
        project.write(name, text);
    }
    project
}

fn samples() -> Project {
    let project = Project::empty();
    for name in SAMPLES {
        project.write(name, &sample(name));
    }
    project
}

fn compare(project: &Project, arguments: &[&str]) -> Run {
    project.frame_diff(&[&["compare", "--format", "json"], arguments].concat())
}

/// Compares two files, whose names say nothing of their kind.
fn compare_texts(base: &str, new: &str) -> Run {
    compare(&folder_with(&[("base", base), ("new", new)]), &["base", "new"])
}

#[track_caller]
fn functions(project: &Project, arguments: &[&str]) -> Value {
    project.frame_diff(&[&["show", "--format", "json"], arguments].concat()).exits(0).json()["functions"]
        .take()
}

/// Each change as `status name base→new` in bytes, sorted.
#[track_caller]
fn changes(run: Run) -> Vec<String> {
    let report = run.exits(0).json();
    let describe = |change: &Value| {
        let [status, name] = ["status", "name"].map(|key| change[key].as_str().unwrap());
        format!("{status} {name} {}→{}", change["base_bytes"], change["new_bytes"])
    };
    let mut changes: Vec<_> = report["changes"].as_array().unwrap().iter().map(describe).collect();
    changes.sort();
    changes
}

fn piped(project: &Project, file: &str, arguments: &[&str]) -> Run {
    Run::of(project.command(TOOL).args(arguments).stdin(File::open(project.path(file)).unwrap()))
}

#[test]
fn each_reader_gives_the_same_result_for_a_file_as_windows_or_an_editor_saves_it() {
    let project = samples();
    for name in SAMPLES {
        let text = sample(name).replace("\r\n", "\n");
        let utf16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let variants = [
            text.replace('\n', "\r\n"),
            format!("\u{feff}{text}"),
            text.replace('\t', "    "),
            if text.contains('\t') { text.replace('\t', " \t ") } else { text.replace(' ', "\t") },
            format!("\n \n{}", text.replace('\n', "\n\n")),
            format!("  {}", text.replace('\n', " \t\n  ")),
            text.trim_end().to_owned(),
            format!("Frame sizes: nightly build, 12:30:45\n{text}"),
            format!("file:line:function\tbytes\tkind\n{text}"),
        ];
        let expected = functions(&project, &[name]);
        for variant in variants.map(String::into_bytes).into_iter().chain([utf16]) {
            fs::write(project.path("variant"), &variant).unwrap();
            assert_eq!(functions(&project, &["variant"]), expected, "{}", variant.escape_ascii());
        }
    }
}

#[test]
fn a_dash_is_standard_input() {
    let project = samples();
    for name in SAMPLES {
        let report = piped(&project, name, &["show", "-", "--format", "json"]).exits(0).json();
        assert_eq!(report["functions"], functions(&project, &[name]));
    }
    for (file, sides) in [("SP.demo.01", ["-", "SP.demo.02"]), ("SP.demo.02", ["SP.demo.01", "-"])] {
        let run = piped(&project, file, &["compare", sides[0], sides[1], "--format", "classic"]);
        assert_eq!(run.exits(0).stdout, sample("SP.demo.classic.txt"));
    }
    piped(&project, "SP.demo.01", &["compare", "-", "-"]).exits(2).says("only one side");
}

#[test]
fn a_folder_is_searched_at_any_depth_and_its_other_files_are_passed_by() {
    let project = folder_with(&[
        ("old/a.su", "a.c:1:1:first\t16\tstatic\n"),
        ("old/deep/er/b.txt", "b.c:1:1:second\t32\tstatic\n"),
        ("new/all.su", "a.c:1:1:first\t16\tstatic\nb.c:1:1:second\t64\tstatic\n"),
        ("new/no-functions.su", ""),
        ("new/compile_commands.json", "{\"directory\": \".\"}"),
        ("new/notes.txt", "Notes\nwe 2 built it twice\nand it worked\n"),
        ("columns/1.txt", "01 1 det pred a\n"),
        ("columns/2.txt", "01 2 det pred b\n02 3 det pred a\n"),
    ]);
    assert_eq!(changes(compare(&project, &["old", "new"])), ["worsened second 32→64"]);
    assert_eq!(
        changes(compare(&project, &["columns"])),
        ["removed det pred b 16→null", "worsened det pred a 8→24"]
    );
}

#[test]
fn an_input_without_one_kind_of_batch_is_an_error() {
    let project = samples();
    project.write("notes/readme.txt", "nothing here\n").write("empty", "");
    for (input, reason) in [
        (".", "different kinds"),
        ("notes", "no binary and no batch"),
        ("notes/readme.txt", "it is not a binary"),
        ("empty", "it is empty"),
    ] {
        project.frame_diff(&["show", input]).exits(2).says(reason);
    }
}

#[test]
fn slot_bytes_sets_the_word_size_which_is_8_by_default() {
    let project = samples();
    for (flags, bytes, slots) in [(&[][..], 72, 26), (&["--slot-bytes", "4"], 36, 52)] {
        let shown = |file| functions(&project, &[&[file], flags].concat());
        assert_eq!(named(&shown("SP.demo.01"), "det pred old.only/1-0")["bytes"], bytes);
        assert_eq!(named(&shown("stackusage.txt"), "queue_drain")["slots"], slots);
    }
    project.write("limits.toml", "slot-bytes = 2");
    for flags in [["--slot-bytes", "2"], ["--config-file", "limits.toml"]] {
        let report = compare(&project, &[&["SP.demo.01", "SP.demo.02"][..], &flags].concat()).json();
        assert_eq!(named(&report["changes"], "det pred list.map/3-0")["new_bytes"], 12);
    }
    compare(&project, &["clang.su", "clang.su", "--slot-bytes", "0"]).exits(2).says("--slot-bytes");
    project.frame_diff(&["save", "clang.su", "--slot-bytes", "4", "-o", "saved"]).exits(0);
    compare(&project, &["saved", "clang.su"]).exits(2).says("pass `--slot-bytes`");
}

#[test]
fn what_save_writes_in_either_format_compares_equal_to_its_input() {
    let project = samples();
    for name in SAMPLES {
        for format in ["json", "classic"] {
            project.frame_diff(&["save", name, "--format", format, "--output", "saved"]).exits(0);
            assert!(changes(compare(&project, &["saved", name])).is_empty(), "{name} as {format}");
        }
    }
}

#[test]
fn the_gate_takes_five_columns_as_its_baseline_and_patterns_keep_their_meaning() {
    let project = Project::program(&program(1));
    project.frame_diff(&["save", "--format", "classic", "--output", "frames.txt"]).exits(0);
    project.append("Cargo.toml", "[package.metadata.frame-diff.budgets]\n\"app::work\" = \"16KiB\"\n");
    assert!(changes(project.gate(&["--baseline", "frames.txt"])).is_empty());

    let report = resize(&project, 8).gate(&["--baseline", "frames.txt"]).exits(1).json();
    assert_eq!(column(&report["changes"], "name"), ["app fn app::work"]);
    piped(&project, "frames.txt", &["--baseline", "-", "--fail-on-regression"])
        .exits(1)
        .says("app::work grew");

    project.write("usage/app.su", "src/main.rs:2:app::work\t24\tstatic\n");
    assert_eq!(
        named(&project.gate(&["--baseline", "usage"]).exits(1).json()["changes"], "app::work")["base_bytes"],
        24
    );
}

#[test]
fn carriage_returns_alone_end_lines_too() {
    for name in SAMPLES {
        let text = sample(name);
        let project = folder_with(&[("clean", &text), ("old", &text.lines().collect::<Vec<_>>().join("\r"))]);
        assert_eq!(functions(&project, &["old"]), functions(&project, &["clean"]), "{name}");
    }
}
