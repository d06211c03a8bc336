//! A baseline is built once, and neither a cached batch nor an old artifact is ever out of date.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::inputs::{kib_of, program, resize};
use crate::support::{Project, Run, TOOL};

/// The committed program has a buffer of `kib` KiB, and the working tree's is 10 KiB larger.
fn grown(kib: &str) -> Project {
    let project = Project::program(&program(kib));
    project
        .append("Cargo.toml", "[features]\nwide = []\n")
        .commit()
        .write("src/main.rs", &program(format!("10 + {kib}")));
    project
}

fn gate_with_env(project: &Project, variables: &[(&str, &str)]) -> Run {
    Run::of(project.command(TOOL).args(["frame-diff", "--format", "json"]).envs(variables.iter().copied()))
}

fn is_cached(run: &Run) -> bool {
    run.stderr.contains("cached")
}

fn batches_in(folder: &Path) -> Vec<PathBuf> {
    let is_batch = |path: &PathBuf| fs::read_to_string(path).is_ok_and(|text| text.contains("slot_bytes"));
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap())
        .filter(|entry| !entry.file_type().unwrap().is_symlink())
        .map(|entry| entry.path());
    paths
        .flat_map(
            |path| {
                if path.is_dir() { batches_in(&path) } else { Vec::from_iter(Some(path).filter(is_batch)) }
            },
        )
        .collect()
}

#[test]
fn a_second_run_compiles_nothing_and_reports_the_same_bytes() {
    let project = grown("1");
    let [first, second] = [(); 2].map(|()| project.gate(&[]).exits(1));
    assert!(!is_cached(&first) && is_cached(&second), "{}\n{}", first.stderr, second.stderr);
    assert!(!second.stderr.contains("Compiling"), "{}", second.stderr);
    assert_eq!(first.stdout, second.stdout);
}

#[test]
fn other_flags_features_or_profile_settings_rebuild_the_baseline() {
    let project = grown(
        "1 + cfg!(wide) as usize + 2 * cfg!(feature = \"wide\") as usize + 4 * cfg!(debug_assertions) as usize",
    );
    assert_eq!(kib_of(&project.gate(&[]), "app::work"), [1, 11]);
    assert_eq!(kib_of(&gate_with_env(&project, &[("RUSTFLAGS", "--cfg=wide")]), "app::work"), [2, 12]);
    assert_eq!(kib_of(&project.gate(&["--features", "wide"]), "app::work"), [3, 13]);
    assert_eq!(
        kib_of(&gate_with_env(&project, &[("CARGO_PROFILE_RELEASE_DEBUG_ASSERTIONS", "true")]), "app::work"),
        [5, 15]
    );
    project.write("../.cargo/config.toml", "[profile.release]\ndebug-assertions = true\n");
    assert_eq!(kib_of(&project.gate(&[]), "app::work"), [5, 15]);
}

#[test]
fn a_variable_that_the_code_reads_rebuilds_the_baseline_and_another_does_not() {
    let project = grown("match option_env!(\"WIDTH\") { Some(text) => text.len(), None => 1 }");
    assert_eq!(kib_of(&project.gate(&[]), "app::work"), [1, 11]);
    assert_eq!(kib_of(&gate_with_env(&project, &[("WIDTH", "xxx")]), "app::work"), [3, 13]);
    assert!(is_cached(&gate_with_env(&project, &[("WIDTH", "xxx"), ("UNRELATED", "1")])));
}

#[test]
fn a_variable_that_a_build_script_reads_rebuilds_the_baseline() {
    let script = r#"fn main() {
        println!("cargo::rerun-if-env-changed=WIDTH");
        let file = std::env::var("OUT_DIR").unwrap() + "/width.rs";
        std::fs::write(file, std::env::var("WIDTH").unwrap()).unwrap();
    }"#;
    let project = Project::program(&program("include!(concat!(env!(\"OUT_DIR\"), \"/width.rs\"))"));
    project.write("build.rs", script).commit().edit("src/main.rs", "include!", "10 + include!");
    assert_eq!(kib_of(&gate_with_env(&project, &[("WIDTH", "1")]), "app::work"), [1, 11]);
    assert_eq!(kib_of(&gate_with_env(&project, &[("WIDTH", "3")]), "app::work"), [3, 13]);
}

#[test]
fn a_damaged_cache_entry_is_built_again() {
    let project = grown("1");
    let report = project.gate(&[]).exits(1).stdout;
    let entries = batches_in(&project.path("target"));
    assert!(!entries.is_empty());
    for entry in entries {
        let bytes = fs::read(&entry).unwrap();
        fs::write(entry, &bytes[..bytes.len() / 2]).unwrap();
    }
    assert_eq!(project.gate(&[]).exits(1).stdout, report);
    assert!(is_cached(&project.gate(&[])));
}

#[test]
fn a_stale_artifact_of_one_side_never_stands_in_for_the_other() {
    for variable in ["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"] {
        let shared = Project::empty();
        let project = Project::program(&program(1)).with_env(variable, shared.path("").to_str().unwrap());
        resize(&project, 2).commit();
        // Cargo takes a source that is older than an artifact for unchanged.
        let source = File::options().write(true).open(resize(&project, 8).path("src/main.rs")).unwrap();
        source.set_modified(SystemTime::now() - Duration::from_secs(86_400)).unwrap();

        for (revision, kib) in [("HEAD", 2), ("HEAD~", 1), ("HEAD", 2)] {
            assert_eq!(
                kib_of(&project.gate(&["--baseline-rev", revision]).exits(1), "app::work"),
                [kib, 8],
                "{variable}"
            );
        }
    }
}

#[test]
fn a_binary_that_another_checkout_left_in_a_shared_target_folder_is_not_the_new_side() {
    let shared = Project::empty();
    let checkout =
        || Project::program(&program(1)).with_env("CARGO_TARGET_DIR", shared.path("").to_str().unwrap());
    let (ours, other) = (checkout(), checkout());
    resize(&ours, 8);
    other.run("cargo", &["build", "--release"]).exits(0);
    assert_eq!(kib_of(&ours.gate(&[]).exits(1).says("other checkouts may share"), "app::work"), [1, 8]);
}

#[test]
fn runs_at_the_same_time_each_get_their_own_baseline() {
    let project = Project::program(&program(1));
    project.run("cargo", &["generate-lockfile"]).exits(0);
    resize(resize(&project, 2).commit(), 8);
    std::thread::scope(|scope| {
        for (revision, kib) in [("HEAD", 2), ("HEAD~", 1)] {
            let project = &project;
            scope.spawn(move || {
                assert_eq!(kib_of(&project.gate(&["--baseline-rev", revision]), "app::work"), [kib, 8])
            });
        }
    });
}

#[test]
fn a_file_included_from_outside_the_repository_rebuilds_the_baseline() {
    let project = grown("include!(\"../../the width.rs\")");
    assert_eq!(kib_of(&project.write("../the width.rs", "1").gate(&[]), "app::work"), [1, 11]);
    assert!(is_cached(&project.gate(&[])));
    assert_eq!(kib_of(&project.write("../the width.rs", "3").gate(&[]), "app::work"), [3, 13]);
}

/// Whether the gate, with these arguments and this status, measured a binary.
#[track_caller]
fn measures(project: &Project, arguments: &[&str], status: i32) -> bool {
    project.gate(&[arguments, &["--verbose"]].concat()).exits(status).stderr.contains("measuring")
}

#[test]
fn a_pass_is_repeated_in_every_format_without_measuring() {
    let project = Project::program(&program(1));
    let recursion =
        "fn main() { work(); if std::hint::black_box(false) { main(); std::hint::black_box(1); } }";
    project.write("src/main.rs", &(crate::inputs::work(2) + recursion));
    project.append(
        "Cargo.toml",
        "[profile.release]\ndebug = 1\n[package.metadata.frame-diff]\nmax-avg-growth = 'off'",
    );
    project
        .append("Cargo.toml", "budgets = { 'app::work' = 5000 }\nmetrics = { third = 'sum(new.bytes) / 3' }");
    let formats = ["terminal", "markdown", "html", "github", "sarif", "junit", "gitlab", "classic", "json"];
    let flags = formats.map(|format| format!("--format={format}=../{format}"));
    let [(first, has_measured), (second, has_measured_again)] = [(); 2].map(|()| {
        let has_measured = measures(&project, &flags.each_ref().map(String::as_str), 0);
        (formats.map(|format| project.read(&format!("../{format}"))), has_measured)
    });
    assert_eq!((has_measured, has_measured_again), (true, false));
    first.iter().zip(&second).for_each(|(first, second)| assert_eq!(first, second));
}

#[test]
fn a_pass_is_not_repeated_once_anything_that_decides_it_has_changed() {
    let project = Project::program(&program(r#"1 + 8 * include!("../../factor")"#));
    project.write("../factor", "0").commit().git(&["tag", "small"]);
    resize(&project, 8).commit().commit();
    let passes_again = |arguments: &[&str]| {
        measures(&project, arguments, 0);
        assert!(!measures(&project, arguments, 0));
    };
    passes_again(&[]);
    assert!(measures(&project, &["--max-frame=4KiB"], 1) && measures(&project, &["--baseline-rev=small"], 1));

    project.append("Cargo.toml", "[package.metadata.frame-diff]\nmax-frame = '4KiB'");
    assert!(measures(&project, &[], 1));
    project.git(&["checkout", "Cargo.toml"]);
    // The user's own build leaves the gate's nothing to compile.
    passes_again(&[]);
    resize(&project, 16).run("cargo", &["build", "--release"]).exits(0);
    assert!(measures(&project, &[], 1));

    // Only the baseline reads this file.
    resize(&project, 8).write("../factor", "1");
    passes_again(&["--baseline-rev=small"]);
    project.write("../factor", "0");
    assert!(measures(&project, &["--baseline-rev=small"], 1));
}

#[test]
fn two_builds_in_a_shared_folder_both_stay_known_as_this_checkouts() {
    let shared = Project::empty();
    let project = grown("1").with_env("CARGO_TARGET_DIR", shared.path("").to_str().unwrap());
    for profile in ["--profile=dev", "--profile=release", "--profile=dev"] {
        let run = project.gate(&[profile]).exits(1);
        assert!(!run.stderr.contains("built again"), "{}", run.stderr);
    }
}
