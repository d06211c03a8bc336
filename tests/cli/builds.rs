//! Build flags as settings, and several builds in one run.

use crate::inputs::{column, kib_of, package, program};
use crate::support::Project;

const TWO_BUILDS: &str = r#"
[[package.metadata.frame-diff.build]]
release = true
[[package.metadata.frame-diff.build]]
profile = "dev"
"#;

/// Only the dev build of the working tree has grown.
fn grown_in_dev(settings: &str) -> Project {
    let project = Project::program(&program(1));
    project.append("Cargo.toml", settings).commit();
    project.write("src/main.rs", &program("if cfg!(debug_assertions) { 8 } else { 1 }"));
    project
}

#[test]
fn the_tables_give_one_report_and_one_verdict_and_a_flag_replaces_them() {
    let project = grown_in_dev(TWO_BUILDS);
    let report = project.gate(&[]).exits(1).json();
    assert_eq!(column(&report["results"], "profile"), ["release", "dev"]);
    assert_eq!(column(&report["results"], "verdict"), ["pass", "fail"]);
    assert!(report["results"][1]["explain_command"].as_str().unwrap().ends_with("--profile=dev"));
    assert_eq!(project.gate(&["--release"]).exits(0).json()["profile"], "release");
    project.gate(&["-p", "app"]).exits(1);

    project.append("Cargo.toml", "max-growth = \"off\"\nmax-avg-growth = \"off\"\n");
    project.gate(&[]).exits(0);
    project.gate(&["--max-growth=1KiB"]).exits(1);

    project.frame_diff(&["save"]).exits(0).says("-release.frames.json").says("-dev.frames.json");
}

#[test]
fn keys_stand_for_flags_in_every_command() {
    let project = grown_in_dev(
        "[package.metadata.frame-diff]\nprofile = \"dev\"\nbin = \"app\"\nfail-on-regression = true\nexplain = true\n",
    );
    project.write("src/bin/broken.rs", "no Rust");
    let run = project.frame_diff(&["--format=json"]).exits(1);
    assert_eq!(kib_of(&run, "app::work"), [1, 8]);
    assert_eq!(run.json()["explanations"][0]["function"], "app::work");
    for command in ["show", "depth"] {
        assert_eq!(project.frame_diff(&[command, "--format=json"]).exits(0).json()["profile"], "dev");
    }
    project.frame_diff(&["--release"]).exits(0);
    project.edit("Cargo.toml", "bin = \"app\"", "bin = 3").frame_diff(&[]).exits(2).says("a list of names");
}

#[test]
fn a_table_selects_a_package_whose_own_settings_then_hold() {
    let project = Project::repository();
    let tables =
        ["one", "two"].map(|name| format!("[[workspace.metadata.frame-diff.build]]\npackage = \"{name}\"\n"));
    let workspace = "[workspace]\nresolver = \"2\"\nmembers = [\"one\", \"two\"]\n";
    project.write("Cargo.toml", &(workspace.to_owned() + &tables.concat()));
    package(&project, "one", "one", "", ("main.rs", &program(1)));
    let own = "[package.metadata.frame-diff]\nprofile = \"dev\"\nmax-growth = \"1KiB\"\n";
    package(&project, "two", "two", own, ("main.rs", &program(1)));
    project.commit().write("two/src/main.rs", &program(3));
    let report = project.gate(&[]).exits(1).json();
    assert_eq!(column(&report["results"], "profile"), ["release", "dev"]);
    assert_eq!(project.gate(&["-p", "one"]).exits(0).json()["artifacts"], serde_json::json!(["one"]));
}

#[test]
fn builds_that_differ_only_in_features_are_told_apart() {
    let table = "[[package.metadata.frame-diff.build]]\n";
    let project = Project::program(&program(1));
    project
        .append("Cargo.toml", &format!("[features]\nwide = []\n{table}{table}features = [\"wide\"]\n"))
        .commit();
    project.write("src/main.rs", &program("if cfg!(feature = \"wide\") { 8 } else { 1 }"));
    assert_eq!(column(&project.gate(&[]).exits(1).json()["results"], "verdict"), ["pass", "fail"]);
    assert!(
        project
            .frame_diff(&[])
            .stdout
            .lines()
            .any(|it| it.contains("Build ") && it.ends_with("--features=wide"))
    );
    project.frame_diff(&["save"]).exits(2).says("two builds would be saved to");
}

/// The members `one` and `two`, committed with these settings. Then `two` grows by 1 KiB, which the defaults pass.
fn members(of_workspace: &str, of_one: &str, of_two: &str) -> Project {
    let project = Project::repository();
    let workspace = "[workspace]\nresolver = \"2\"\nmembers = [\"one\", \"two\"]\n";
    project.write(
        "Cargo.toml",
        &format!("{workspace}[workspace.metadata.frame-diff]\nmax-avg-growth = \"off\"\n{of_workspace}"),
    );
    package(&project, "one", "one", of_one, ("main.rs", &program(1)));
    package(&project, "two", "two", of_two, ("main.rs", &program(1)));
    project.commit().write("two/src/main.rs", &program(2));
    project
}

const TABLE: &str = "[[package.metadata.frame-diff.build]]\nprofile = \"release\"\n";

#[test]
fn no_members_table_is_lost_in_silence() {
    let strict = format!("{TABLE}max-growth = 64\n");
    members("package = \"two\"\n", "", &strict).gate(&[]).exits(1).says("two::work");
    members("", TABLE, &strict).gate(&[]).exits(2).says("build");
}

#[test]
fn a_key_that_names_one_program_does_not_narrow_the_whole_workspace() {
    let project = members("bin = \"one\"\nmax-growth = 64\n", "", "");
    project.gate(&[]).exits(0);
    project.gate(&["--workspace"]).exits(1).says("two::work");
}

#[test]
fn a_renamed_package_is_not_taken_for_a_new_one() {
    let project = members("", "", "");
    project.edit("two/Cargo.toml", "\"two\"", "\"second\"");
    for flag in ["--package=second", "--bin=second"] {
        let report = project.gate(&[flag]).json();
        assert!(report["summary"]["matched"].as_u64() > Some(0), "{flag}: {report:#}");
        assert_eq!(report["warnings"], serde_json::json!([]), "{flag}");
    }
}

#[test]
fn the_key_for_the_exit_status_holds_for_depth_too() {
    let project = grown_in_dev("[package.metadata.frame-diff]\nfail-on-regression = true\nmax-depth = 64\n");
    project.frame_diff(&["depth"]).exits(1);
}
