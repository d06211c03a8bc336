//! Which baseline is used, and whether the two sides can be compared.

use serde_json::json;

use crate::inputs::{HOST, Pair, batch, batch_of, column, function, kib_of, program, resize, with};
use crate::support::{Project, Run};

/// `main` has 1 KiB, 2 KiB and then 3 KiB. `topic` leaves it at 2 KiB for 7 KiB and then 8 KiB.
fn branched() -> Project {
    let project = Project::program(&program(1));
    project.git(&["tag", "first"]);
    resize(&project, 2).commit().git(&["branch", "topic"]);
    resize(&project, 3).commit().git(&["switch", "--quiet", "topic"]);
    resize(&project, 7).commit();
    resize(&project, 8).commit();
    project
}

/// Clones `origin` into a project of its own.
fn clone_of(origin: &Project, options: &[&str]) -> Project {
    let clone = Project::empty();
    clone.git(
        &[&["clone", "--quiet", &format!("file://{}", origin.path("").display()), "."], options].concat(),
    );
    clone
}

#[track_caller]
fn baseline_kib(run: Run) -> u64 {
    kib_of(&run, "app::work")[0]
}

#[test]
fn a_branch_is_compared_with_its_merge_base_and_the_report_names_it() {
    let project = branched();
    let run = project.gate(&[]).exits(1);
    assert_eq!(kib_of(&run, "app::work"), [2, 8]);

    let commit = &project.git(&["rev-parse", "main~"])[..7];
    assert!(run.json()["baseline"].as_str().unwrap().contains(commit));
    let report = project.frame_diff(&[]).exits(0).stdout;
    assert!(report.contains(commit) && report.contains("main"), "{report}");

    project.git(&["switch", "--quiet", "--detach"]);
    assert_eq!(baseline_kib(project.gate(&[])), 2);
}

#[test]
fn flags_come_before_the_config_then_the_tracked_batch_then_the_merge_base() {
    let project = branched();
    resize(&project, 4).frame_diff(&["save"]).exits(0);
    resize(&project, 5).frame_diff(&["save", "--output", "five.json"]).exits(0);
    resize(&project, 8);
    assert_eq!(baseline_kib(project.gate(&[])), 2, "git does not track the saved batch yet");

    let saved = format!("snapshots/{HOST}-release.frames.json");
    project.git(&["add", &saved]);
    assert_eq!(baseline_kib(project.gate(&[]).says(&saved)), 4);

    project.append("Cargo.toml", "[package.metadata.frame-diff]\nbaseline-rev = \"first\"\n");
    assert_eq!(baseline_kib(project.gate(&[])), 1);
    assert_eq!(baseline_kib(project.gate(&["--baseline", "five.json"]).says("five.json")), 5);

    project.edit("Cargo.toml", "baseline-rev = \"first\"", "baseline = \"five.json\"");
    assert_eq!(baseline_kib(project.gate(&[])), 5);
    assert_eq!(baseline_kib(project.gate(&["--baseline-rev", "first"])), 1);
}

#[test]
fn on_the_default_branch_the_baseline_is_head_if_files_are_modified_and_else_its_parent() {
    let project = Project::program(&program(1));
    resize(&project, 2).commit().write("untracked.txt", "not a modification");
    for switch in [["--no-detach", "main"], ["--detach", "main"]] {
        project.git(&[&["switch", "--quiet"], &switch[..]].concat());
        assert_eq!(kib_of(&project.gate(&[]), "app::work"), [1, 2]);
        assert_eq!(kib_of(&resize(&project, 3).gate(&[]), "app::work"), [2, 3]);
        project.git(&["add", "src"]);
        assert_eq!(kib_of(&project.gate(&[]), "app::work"), [2, 3]);
        project.git(&["reset", "--quiet", "--hard"]);
    }
}

#[test]
fn a_merge_on_the_default_branch_is_compared_with_its_first_parent() {
    let project = branched();
    project.git(&["switch", "--quiet", "main"]);
    project.git(&["merge", "--quiet", "--no-edit", "--strategy-option=theirs", "topic"]);
    assert_eq!(kib_of(&project.gate(&[]), "app::work"), [3, 8]);
}

#[test]
fn the_default_branch_is_the_one_that_the_remote_names() {
    let origin = branched();
    origin.git(&["branch", "--move", "main", "stable"]);
    origin.git(&["switch", "--quiet", "stable"]);
    let clone = clone_of(&origin, &["--branch", "topic"]);
    assert_eq!(baseline_kib(clone.gate(&[]).says("stable")), 2);
}

#[test]
fn with_nothing_to_compare_with_the_gate_exits_2_and_names_the_way_out() {
    let project = Project::program(&program(1));
    project.gate(&[]).exits(2).says("--baseline");
    project.gate(&["--baseline-rev", "no-such-branch"]).exits(2).says("no-such-branch");
    project.gate(&["--baseline", "no-such-file.json"]).exits(2).says("no-such-file.json");
    project.gate(&["--baseline", "a.json", "--baseline-rev", "HEAD"]).exits(2).says("--baseline-rev");

    std::fs::remove_dir_all(project.path(".git")).unwrap();
    project.gate(&[]).exits(2).says("--baseline");
    project.git(&["init", "--quiet"]);
    project.gate(&[]).exits(2).says("--baseline");
}

#[test]
fn a_saved_batch_is_a_baseline_without_git() {
    let project = Project::program(&program(1));
    std::fs::remove_dir_all(project.path(".git")).unwrap();
    project.frame_diff(&["save", "--output", "before.json"]).exits(0);
    assert_eq!(
        kib_of(&resize(&project, 8).gate(&["--baseline", "before.json"]).exits(1), "app::work"),
        [1, 8]
    );
}

/// Runs the fetch command of the gate's error, and returns the baseline that it then finds.
#[track_caller]
fn baseline_kib_after_fetch(clone: &Project, arguments: &[&str]) -> u64 {
    let error = clone.gate(arguments).exits(2).stderr;
    let command = error.split('`').find(|text| text.starts_with("git fetch"));
    clone.run("sh", &["-c", command.unwrap_or_else(|| panic!("no command in {error}"))]).exits(0);
    baseline_kib(clone.gate(arguments))
}

#[test]
fn a_shallow_clone_gets_the_command_that_fetches_its_baseline() {
    let origin = branched();
    origin.git(&["switch", "--quiet", "main"]);
    let first = origin.git(&["rev-parse", "first"]);
    let shallow = |options: &[&str]| clone_of(&origin, &[&["--depth=1"], options].concat());

    assert_eq!(baseline_kib_after_fetch(&shallow(&[]), &[]), 2);
    assert_eq!(baseline_kib_after_fetch(&shallow(&["--branch=topic"]), &[]), 2);
    assert_eq!(baseline_kib_after_fetch(&shallow(&["--branch=topic", "--no-single-branch"]), &[]), 2);
    for (revision, kib) in [(first.as_str(), 1), ("first", 1), ("origin/main", 3), ("HEAD~1", 7)] {
        assert_eq!(
            baseline_kib_after_fetch(&shallow(&["--branch=topic"]), &["--baseline-rev", revision]),
            kib,
            "{revision}"
        );
    }
}

#[test]
fn another_target_or_profile_is_an_error_that_names_both() {
    let new = batch(&[("app::f", 8)]);
    for (key, base_value, new_value) in
        [("target", "x86_64-unknown-linux-musl", HOST), ("profile", "dev", "release")]
    {
        Pair::new(&with(new.clone(), json!({key: base_value})), &new)
            .gate(&[])
            .exits(2)
            .says(key)
            .says(base_value)
            .says(new_value)
            .says(&format!("compare two builds of one {key}"));
    }
}

#[test]
fn the_gate_names_the_flag_that_builds_for_the_baselines_profile() {
    let project = Project::program(&program(1));
    project.frame_diff(&["save", "--profile", "dev", "--output", "dev.json"]).exits(0);
    project.gate(&["--baseline", "dev.json"]).exits(2).says("pass `--profile dev`");
}

#[test]
fn another_compiler_or_feature_set_is_a_warning_above_the_changes() {
    let base = with(
        batch(&[("app::f", 8)]),
        json!({"rustc": "1.88.0", "artifacts": [{"name": "app", "features": ["small"]}]}),
    );
    let new = with(
        batch_of([function("app::f", 16)]),
        json!({"artifacts": [{"name": "app", "features": ["fast"]}]}),
    );
    let report = Pair::new(&base, &new).compare(&["--fail-on-regression"]).exits(0).stdout;
    let (top, _) = report.split_once("app::f").unwrap();
    for text in ["warning", "1.88.0", "1.90.0", "small", "fast"] {
        assert!(top.contains(text), "no {text} in {top}");
    }
}

#[test]
fn a_saved_batch_records_the_profile_and_features_of_its_build() {
    let project = Project::program(&program(1));
    project
        .append("Cargo.toml", "[features]\nturbo = []\n")
        .frame_diff(&["save", "--output", "plain.json"])
        .exits(0);
    project.gate(&["--baseline", "plain.json", "--profile", "dev"]).exits(2).says("profile");

    let report = project.gate(&["--baseline", "plain.json", "--features", "turbo"]).exits(0).json();
    assert!(report["warnings"][0].as_str().unwrap().contains("turbo"), "{report}");
    assert_eq!(column(&report["changes"], "name"), [""; 0]);
}
