//! What is built and measured, and what happens when it cannot be.

use std::collections::BTreeSet;

use crate::inputs::{HOST, column, kib_of, named, package, program, resize, work};
use crate::support::{Project, Run};

const GENERIC: &str =
    "#[inline(never)]\npub fn hold<const N: usize>() {\n    std::hint::black_box(&mut [0u8; N]);\n}\n";

fn library(source: &str, manifest_rest: &str) -> Project {
    let project = Project::repository();
    package(&project, ".", "part", manifest_rest, ("lib.rs", source));
    project.commit();
    project
}

/// The programs `one`, the default member, and `two`.
fn workspace() -> Project {
    let project = Project::repository();
    project.write(
        "Cargo.toml",
        "[workspace]\nresolver = \"2\"\nmembers = [\"crates/*\"]\ndefault-members = [\"crates/one\"]\n",
    );
    for name in ["one", "two"] {
        package(&project, &format!("crates/{name}"), name, "", ("main.rs", &program(1)));
    }
    project.commit();
    project
}

fn show(project: &Project, arguments: &[&str]) -> Run {
    project.frame_diff(&[&["show", "--format", "json"], arguments].concat())
}

/// The crates whose function `work` is measured.
#[track_caller]
fn measured(project: &Project, arguments: &[&str]) -> Vec<String> {
    let report = show(project, arguments).exits(0).json();
    let crates: BTreeSet<_> = column(&report["functions"], "name")
        .into_iter()
        .filter_map(|name| name.strip_suffix("::work"))
        .collect();
    crates.into_iter().map(str::to_owned).collect()
}

#[track_caller]
fn assert_release_build_is_fresh(project: &Project) {
    let progress = project.run("cargo", &["build", "--release"]).exits(0).stderr;
    assert!(!progress.contains("Compiling"), "{progress}");
}

#[test]
fn packages_are_selected_as_cargo_selects_them() {
    let project = workspace();
    assert_eq!(measured(&project, &[]), ["one"]);
    assert_eq!(measured(&project, &["-p", "two"]), ["two"]);
    assert_eq!(measured(&project, &["-p", "t*"]), ["two"]);
    assert_eq!(measured(&project, &["-p", "two@0.1.0", "-p", "one"]), ["one", "two"]);
    assert_eq!(measured(&project, &["--workspace"]), ["one", "two"]);
    assert_eq!(measured(&project, &["--manifest-path", "crates/two/Cargo.toml"]), ["two"]);
    show(&project, &["-p", "three"]).exits(2).says("three");
}

#[test]
fn targets_are_selected_as_cargo_selects_them() {
    let project = library(&work(1), "");
    project
        .write("src/bin/first.rs", &program(2))
        .write("src/bin/second.rs", &program(3))
        .write("examples/demo.rs", &program(4));
    project.write("build.rs", &program(5));
    assert_eq!(measured(&project, &[]), ["first", "second"]);
    assert_eq!(measured(&project, &["--lib"]), ["part"]);
    assert_eq!(measured(&project, &["--bin", "second"]), ["second"]);
    assert_eq!(measured(&project, &["--example", "demo", "--bin", "first"]), ["demo", "first"]);
}

#[test]
fn features_profile_and_target_reach_cargo() {
    let kib = "1 + cfg!(feature = \"a\") as usize + 2 * cfg!(feature = \"b\") as usize + 4 * cfg!(debug_assertions) as usize";
    let project = library(
        &work(kib),
        "[features]\ndefault = [\"a\"]\na = []\nb = []\n[profile.checked]\ninherits = \"release\"\ndebug-assertions = true\n",
    );
    for (arguments, kib) in [
        (&[][..], 2),
        (&["--release", "--offline"], 2),
        (&["--no-default-features"], 1),
        (&["--no-default-features", "--features", "b"], 3),
        (&["--features", "a b"], 4),
        (&["--all-features"], 4),
        (&["--profile", "dev"], 6),
        (&["--profile", "checked"], 6),
        (&["--target", HOST, "--target-dir", "out"], 2),
    ] {
        let report = show(&project, arguments).exits(0).json();
        assert_eq!(
            named(&report["functions"], "part::work")["bytes"].as_u64().unwrap() / 1024,
            kib,
            "{arguments:?}"
        );
        assert_eq!(report["target"], HOST);
    }
    assert!(project.path("out").join(HOST).is_dir());
    show(&project, &["--locked"]).exits(2).says("--locked");
}

#[test]
fn each_artifact_of_a_workspace_is_compared_with_its_own_baseline() {
    let project = workspace();
    let report = project.write("crates/two/src/main.rs", &program(8)).gate(&["--workspace"]).exits(1).json();
    assert_eq!(column(&report["changes"], "name"), ["two::work"]);
    assert_eq!(report["violations"][0]["artifact"], "two");
    project.gate(&[]).exits(0);
}

#[test]
fn one_members_thresholds_do_not_judge_the_others() {
    let project = workspace();
    project
        .append("crates/one/Cargo.toml", "[package.metadata.frame-diff]\nmax-growth = \"off\"\n")
        .write("crates/two/src/main.rs", &program(64));
    project.gate(&["--workspace"]).exits(2).says("`max-growth` differs").says("`-p`");
    assert!(
        column(&project.gate(&["-p", "two"]).exits(1).json()["violations"], "rule").contains(&"max-growth")
    );
}

#[test]
fn a_budget_or_a_rule_for_a_member_that_is_not_selected_is_no_error() {
    let project = workspace();
    project.append(
        "Cargo.toml",
        r#"[workspace.metadata.frame-diff]
        budgets = { "two::work" = 16 }
        rule = [{ name = "lean", scope = "two::*", expr = "max(new.bytes) > 16" }]"#,
    );
    assert!(project.gate(&["-p", "one"]).exits(0).json()["warnings"].as_array().unwrap().is_empty());
    assert_eq!(
        column(&project.gate(&["-p", "two"]).exits(1).json()["violations"], "rule"),
        ["budget", "lean"]
    );
}

#[test]
fn a_new_artifact_is_judged_by_its_sizes_alone() {
    let project = workspace();
    package(&project, "crates/three", "three", "", ("main.rs", &program(3)));
    project.commit();
    let strict = ["--workspace", "--max-avg-growth", "0%", "--max-worsened", "0", "--max-growth", "0"];
    project.gate(&strict).exits(0).says("`three` is not in the baseline");
    project.gate(&["-p", "one", "-p", "three"]).exits(0).says("`three` is not in the baseline");

    project.write("crates/three/src/main.rs", &program(8));
    let report = project.gate(&[&strict[..], &["--baseline-rev", "HEAD~"]].concat()).exits(1).json();
    assert_eq!(column(&report["violations"], "rule"), ["max-new-frame"]);
    assert_eq!(column(&report["violations"], "function"), ["three::work"]);
}

#[test]
fn a_library_is_gated_with_a_note_on_generic_code() {
    let project = library(&work(1), "");
    let run = project.write("src/lib.rs", &work(8)).gate(&[]).exits(1).says("--tests").says("--example");
    assert_eq!(kib_of(&run, "part::work"), [1, 8]);
}

#[test]
fn generic_code_is_measured_where_tests_or_examples_use_it() {
    let project = library(GENERIC, "");
    project.write("examples/demo.rs", "fn main() {\n    part::hold::<1024>();\n}\n");
    project.write("tests/uses.rs", "#[test]\nfn holds() {\n    part::hold::<1024>();\n}\n").commit();
    project.edit("src/lib.rs", "&mut [0u8; N]", "(&mut [0u8; N], &mut [1u8; 8192])");
    project.gate(&[]).exits(2).says("--tests");
    for arguments in [&["--tests"][..], &["--example", "demo"]] {
        let report = project.gate(arguments).exits(1).json();
        assert!(report["violations"][0]["function"].as_str().unwrap().starts_with("part::hold"), "{report}");
    }
}

#[test]
fn a_library_and_a_program_of_one_name_can_both_be_measured() {
    let project = library(&work(1), "");
    project.write("src/main.rs", "fn main() {}\n").commit().write("src/lib.rs", &work(8));
    assert_eq!(kib_of(&project.gate(&["--lib", "--bins"]).exits(1), "part::work"), [1, 8]);
}

#[test]
fn shared_and_static_libraries_are_gated() {
    for kind in ["cdylib", "staticlib"] {
        let exported = |kib| work(kib) + "#[no_mangle]\npub extern \"C\" fn entry() {\n    work();\n}\n";
        let project = library(&exported(1), &format!("[lib]\ncrate-type = [\"{kind}\"]\n"));
        assert_eq!(
            kib_of(&project.write("src/lib.rs", &exported(8)).gate(&[]).exits(1), "part::work"),
            [1, 8],
            "{kind}"
        );
    }
}

#[test]
fn the_next_cargo_build_compiles_nothing() {
    let project = Project::program(&program(1)).with_env("RUSTFLAGS", "-Cforce-frame-pointers=yes");
    resize(&project, 8).gate(&[]).exits(1).says("Compiling app");
    assert_release_build_is_fresh(&project);
}

#[test]
fn a_profile_that_strips_is_built_aside_and_the_users_binary_is_kept() {
    let project = Project::program(&program(1));
    project.append("Cargo.toml", "[profile.release]\nstrip = true\n").commit();
    resize(&project, 8).run("cargo", &["build", "--release"]).exits(0);
    let shipped = || std::fs::read(project.path("target/release/app")).unwrap();
    let before = shipped();

    assert_eq!(kib_of(&project.gate(&[]).exits(1).says("strip"), "app::work"), [1, 8]);
    assert!(shipped() == before);
    assert_release_build_is_fresh(&project);
}

#[test]
fn stripping_by_rustflags_is_undone_and_the_other_flags_are_kept() {
    let project = Project::program(&program("if cfg!(wide) { 3 } else { 1 }"))
        .with_env("RUSTFLAGS", "-C strip=symbols --cfg=wide");
    assert_eq!(kib_of(&resize(&project, 8).gate(&[]).exits(1).says("strip"), "app::work"), [3, 8]);
}

#[test]
fn a_library_that_lto_leaves_as_bitcode_is_built_aside_as_machine_code() {
    let project = library(&work(1), "[profile.release]\nlto = true\n");
    project.write("src/lib.rs", &work(8)).run("cargo", &["build", "--release"]).exits(0);
    assert_eq!(kib_of(&project.gate(&[]).exits(1).says("lto"), "part::work"), [1, 8]);
    assert_release_build_is_fresh(&project);
}

#[test]
fn a_failed_build_shows_the_compilers_error_and_says_which_side_failed() {
    let project = Project::program(&program(1));
    let last_error = |run: Run| {
        let run = run.exits(2).says("cannot find function `missing`");
        assert_eq!(run.stdout, "");
        run.stderr.rsplit("\nerror: ").next().unwrap().to_owned()
    };
    let error = last_error(project.write("src/main.rs", "fn main() { missing() }").gate(&[]));
    assert!(error.contains("working tree") && !error.contains("baseline"), "{error}");
    assert!(error.contains("`cargo build --profile=release`"), "{error}");
    let error = last_error(resize(project.commit(), 1).gate(&[]));
    assert!(error.contains("baseline") && !error.contains("working tree"), "{error}");
}

#[test]
fn a_gate_that_measured_nothing_exits_2() {
    for manifest_rest in ["", "[lib]\nproc-macro = true\n"] {
        library("", manifest_rest).commit().gate(&[]).exits(2).says("nothing");
    }
    Project::empty().gate(&[]).exits(2).says("Cargo.toml");
}

#[test]
fn a_feature_of_a_dependency_that_the_baseline_lacks_is_left_out_there() {
    let project = Project::program(&program(1));
    let outside = Project::empty();
    package(&outside, "extra", "extra", "[features]\nwide = []\n", ("lib.rs", ""));
    let dependency = format!("[dependencies]\nextra.path = {:?}\n", outside.path("extra"));
    project.append("Cargo.toml", &dependency).write("src/main.rs", &program(9));
    assert_eq!(kib_of(&project.gate(&["--features=extra/wide"]).exits(1), "app::work"), [1, 9]);
}
