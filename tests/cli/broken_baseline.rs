//! A baseline that has warnings, does not build, or lacks what is measured.

use crate::inputs::{kib_of, package, program};
use crate::support::{Project, Run};

/// Runs the steps that the error gives.
#[track_caller]
fn repeated(project: &Project, failed: &Run) -> Run {
    let (_, error) = failed.stderr.rsplit_once("error: in the baseline").expect(&failed.stderr);
    assert!(!error.contains("frame-diff-"), "{error}");
    project.run("sh", &["-c", error.rsplit('`').nth(1).unwrap()])
}

#[test]
fn only_the_working_trees_warnings_are_shown() {
    let project = Project::program(&(program(1) + "fn once_unused() {}"));
    project.write("src/main.rs", &(program(8) + "fn now_unused() {}"));
    let stderr = project.gate(&["--explain"]).exits(1).stderr;
    assert!(!stderr.contains("once_unused"), "{stderr}");
    assert_eq!(stderr.matches("function `now_unused` is never used").count(), 1, "{stderr}");
    assert_eq!(stderr.matches("generated 1 warning").count(), 1, "{stderr}");
}

#[test]
fn a_failed_build_shows_its_errors_and_the_steps_that_repeat_it() {
    let project = Project::repository();
    package(&project, "my crate", "app", "", ("main.rs", "use std::fs;\nfn main() { missing() }"));
    project.commit().write("my crate/src/main.rs", &program(1));
    let mut inside = project.command(crate::support::TOOL);
    let failed = Run::of(inside.current_dir(project.path("my crate"))).exits(2);
    let failed = failed.says("cannot find function `missing`");
    assert!(!failed.stderr.contains("unused import"), "{}", failed.stderr);
    repeated(&project, &failed).exits(101).says("cannot find function `missing`");
}

#[test]
fn a_manifest_that_cargo_refuses_is_named_by_its_path_in_the_repository() {
    let project = Project::repository();
    package(&project, "app", "app", "[profile.release]\nlto = 7\n", ("main.rs", &program(1)));
    project.commit().edit("app/Cargo.toml", "7", "false");
    let failed = project.gate(&["--manifest-path=app/Cargo.toml"]).exits(2).says("app/Cargo.toml");
    repeated(&project, &failed).exits(101).says("lto = 7");
}

#[test]
fn the_change_that_adds_a_crate_is_judged_as_a_new_artifact() {
    let project = Project::repository();
    project.write("Cargo.toml", "[workspace]\nresolver = \"2\"\nmembers = [\"crates/*\"]\n");
    package(&project, "crates/old", "old", "", ("main.rs", &program(1)));
    package(project.commit(), "crates/new", "new", "", ("main.rs", &program(1)));
    project.commit();
    let by_path = "--manifest-path=crates/new/Cargo.toml";
    project.gate(&[by_path]).exits(0).says("`new` is not in the baseline");
    project.write("crates/new/src/main.rs", &program(8));
    let failed = project.gate(&["-p", "new", "--baseline-rev=HEAD~"]).exits(1).json();
    assert_eq!(failed["violations"][0]["rule"], "max-new-frame");
    assert_eq!(failed["violations"][0]["function"], "new::work");
    project.write(
        "accepted.toml",
        &failed["allowances"]["toml"].as_str().unwrap().replace("workspace.metadata.frame-diff.", ""),
    );
    project.gate(&["-p", "new", "--baseline-rev=HEAD~", "--config-file=accepted.toml"]).exits(0);
    project.write("crates/new/src/main.rs", &program(1));
    project.gate(&[by_path, "--workspace"]).exits(0).says("`new` is not in the baseline");

    let mut inside = project.command(crate::support::TOOL);
    Run::of(inside.arg("--workspace").current_dir(project.path("crates/new"))).exits(0);

    project.frame_diff(&["save", by_path]).exits(0);
    project.commit().gate(&["-p", "old"]).exits(2).says("has nothing of the selected packages");

    project.frame_diff(&["save", "--workspace"]).exits(0);
    project.commit().gate(&[by_path]).exits(0);
    project.write("crates/new/src/main.rs", &program(8));
    assert_eq!(kib_of(&project.gate(&[by_path]).exits(1), "new::work"), [1, 8]);
}

#[test]
fn a_crate_that_moved_to_another_folder_is_not_new() {
    let project = Project::repository();
    package(&project, "here", "app", "", ("main.rs", &program(1)));
    project.commit().git(&["mv", "here", "there"]);
    project.write("there/src/main.rs", &program(8));
    assert_eq!(kib_of(&project.gate(&["--manifest-path=there/Cargo.toml"]).exits(1), "app::work"), [1, 8]);
}
