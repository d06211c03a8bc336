//! A kill, a full disk, and damage to what a run keeps.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::Stdio;

use walkdir::WalkDir;

use crate::inputs::{Pair, kib_of, program, resize};
use crate::support::{Project, Run, TOOL};

/// Kills the gate and its cargo as soon as it has printed each of `cues`.
fn kill_after(project: &Project, cues: &[&str]) {
    let mut command = project.command(TOOL);
    let mut gate = command.process_group(0).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(gate.stderr.take().unwrap()).lines();
    for cue in cues {
        assert!(lines.any(|line| line.unwrap().contains(cue)), "no {cue}");
    }
    project.run("bash", &["-c", &format!("kill -KILL -- -{}", gate.id())]);
    gate.wait().unwrap();
}

#[test]
fn after_a_kill_at_any_stage_the_verdict_is_right_and_no_checkout_is_left() {
    let temporary = Project::empty();
    let project = Project::program(&program(1)).with_env("TMPDIR", temporary.path("").to_str().unwrap());
    temporary.write("frame-diff-notes/todo", "not the gate's");
    let stages: [&[&str]; 4] =
        [&["Compiling"], &["Building"], &["Building", "Compiling"], &["Building", "Finished"]];
    for (kib, cues) in (2..).zip(stages) {
        resize(resize(&project, kib).commit(), 20 + kib);
        kill_after(&project, cues);
        assert_eq!(kib_of(&project.gate(&[]).exits(1), "app::work"), [kib, 20 + kib], "{cues:?}");
    }
    project.frame_diff(&["clean"]).exits(0);
    let names = fs::read_dir(temporary.path("")).unwrap().map(|it| it.unwrap().file_name().into_string());
    let left: Vec<_> = names.flatten().filter(|name| name.starts_with("frame-diff-")).collect();
    assert_eq!(left, ["frame-diff-notes"]);
}

#[test]
fn a_save_that_runs_out_of_room_or_is_killed_leaves_the_old_baseline() {
    let pair = Pair::of(&[("app::f", 8)], &[(&"f".repeat(10_000), 8)]);
    let old = pair.0.read("base.json");
    // A write past the limit raises this signal, or fails if the signal is ignored.
    for (prelude, status) in [("trap '' XFSZ", Some(2)), ("ulimit -c 0", None)] {
        let script = format!("{prelude}; ulimit -f 2; exec \"$0\" save new.json --output base.json");
        assert_eq!(pair.0.run("bash", &["-c", &script, TOOL]).status, status);
        assert_eq!(pair.0.read("base.json"), old);
    }
}

#[test]
fn a_report_that_finds_the_disk_full_is_an_error_and_no_pass() {
    let pair = Pair::of(&[("app::f", 8)], &[("app::f", 8)]);
    pair.gate(&["--output", "/dev/full"]).exits(2).says("No space left");
    for format in ["terminal", "json"] {
        let mut command = pair.0.command(TOOL);
        command.args(["compare", "base.json", "new.json", "--format", format]);
        Run::of(command.stdout(File::create("/dev/full").unwrap())).exits(2).says("standard output");
    }
}

#[test]
fn a_cache_that_cannot_be_written_changes_no_verdict() {
    let project = Project::program(&program(1));
    resize(&project, 8).write("target/frame-diff/batches", "in the folder's way");
    assert_eq!(kib_of(&project.gate(&[]).exits(1).says("is not cached"), "app::work"), [1, 8]);
}

#[test]
fn no_record_that_cannot_be_written_changes_the_verdict() {
    // A target folder outside the workspace adds a record of what this checkout built.
    let (project, flags) = (Project::program(&program(1)), ["--spills", "--target-dir=../out"]);
    resize(&project, 8).gate(&flags).exits(1);
    let files = WalkDir::new(project.path("../out/frame-diff")).into_iter().map(|it| it.unwrap().into_path());
    let records = Vec::from_iter(files.filter(|file| {
        let is_named = |word| file.to_str().unwrap().rsplit('/').take(2).any(|name| name.contains(word));
        file.is_file() && ["batches", "remarks", "usage", ".built"].into_iter().any(is_named)
    }));
    assert!(records.len() >= 5, "{records:?}");
    for record in records {
        fs::remove_file(&record).and_then(|()| fs::create_dir(&record)).unwrap();
    }
    assert_eq!(kib_of(&resize(&project, 9).gate(&flags).exits(1), "app::work"), [1, 9]);
}

#[test]
fn a_kept_figure_that_was_changed_is_not_believed() {
    let project = Project::program(&program(1));
    let report = resize(&project, 8).gate(&["--spills"]).exits(1).stdout;
    let files = WalkDir::new(project.path("target/frame-diff")).into_iter().map(|it| it.unwrap().into_path());
    let kept = files.filter(|file| {
        file.parent().unwrap().ends_with("batches") || file.extension().is_some_and(|it| it == "remarks")
    });
    let changed = kept.map(|file| {
        let text = fs::read_to_string(&file).unwrap();
        fs::write(file, text.replace("\"bytes\":1", "\"bytes\":9").replace("\"stores\":0", "\"stores\":9"))
    });
    assert_eq!(changed.map(Result::unwrap).count(), 4);
    project.write("target/frame-diff/usage", "damaged");
    let run = project.gate(&["--spills"]).exits(1);
    assert_eq!(run.stdout, report);
}

#[test]
fn a_closed_pipe_ends_quietly_whatever_is_written_to_it() {
    let pair = Pair::of(&[("app::f", 8)], &[("app::f", 8)]);
    for arguments in [
        &["completions", "bash"][..],
        &["--help"],
        &["save", "new.json", "--quiet", "--output", "/dev/stdout"],
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        assert_eq!(Run::of(pair.0.command(TOOL).args(arguments).stdout(writer)).exits(0).stderr, "");
    }
}
