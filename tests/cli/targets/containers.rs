//! What is particular to one container.

use std::fs;

use super::{Build, FIXTURES};
use crate::accuracy::check::pdb;
use crate::measure::Functions;
use crate::support::Project;

const MSVC: &str = "x86_64-pc-windows-msvc";

/// A folder with a Windows program, and `pdb` under the name that the program asks for.
fn windows_program(pdb: Option<Build>) -> Project {
    let project = Project::empty();
    pdb::copy_without_symbols(Build::small(MSVC).linked().as_ref(), &project.path("")).unwrap();
    if let Some(build) = pdb {
        fs::copy(build.file("pdb"), project.path("small.pdb")).unwrap();
    }
    project
}

#[test]
fn a_windows_program_takes_its_names_and_callees_from_the_pdb_beside_it() {
    let project = windows_program(Some(Build::small(MSVC)));
    let functions = Functions::saved(&project, "program.exe");
    assert_eq!(functions.named("probe::tail_call")["calls"][0]["to"], "probe::prologue_after_branch");
}

#[test]
fn a_missing_pdb_is_an_error() {
    windows_program(None).frame_diff(&["show", "program.exe"]).exits(2).says("small.pdb");
}

#[test]
fn the_pdb_of_another_build_is_an_error() {
    let project = windows_program(Some(Build::fast(MSVC)));
    project.frame_diff(&["show", "program.exe"]).exits(2).says("small.pdb").says("another build");
}

#[test]
fn funclets_count_with_their_parent() {
    let project = Project::empty();
    for file in [Build::small(MSVC), Build::fast(MSVC)].into_iter().flat_map(Build::files) {
        let functions = Functions::shown(&project, &file);
        let parts = functions
            .names()
            .into_iter()
            .filter(|name| name.contains("landing_pads") || name.contains("dtor"));
        assert_eq!(parts.collect::<Vec<_>>(), ["probe::landing_pads"], "{file}");
    }
}

#[test]
fn a_universal_file_has_the_frames_of_both_its_programs() {
    let project = Project::empty();
    let sizes = |file: &str| -> Vec<_> {
        Functions::shown(&project, file).0.iter().map(|function| function["bytes"].as_u64()).collect()
    };
    let mut apart = ["x86_64-apple-darwin", "aarch64-apple-darwin"]
        .map(|target| sizes(&Build::small(target).linked()))
        .concat();
    let mut joined = sizes(&format!("{FIXTURES}/universal"));
    apart.sort_unstable();
    joined.sort_unstable();
    assert_eq!(joined, apart);
}

#[test]
fn the_report_on_wasm_says_that_locals_are_left_out() {
    let file = Build::small("wasm32-unknown-unknown").linked();
    Project::empty().frame_diff(&["show", &file]).exits(0).says("locals");
}

#[test]
fn a_file_that_is_cut_short_is_measured_or_refused_without_a_panic() {
    let project = windows_program(Some(Build::small(MSVC)));
    for file in super::TARGETS.into_iter().flat_map(|target| Build::small(target).files()) {
        let bytes = fs::read(&file).unwrap();
        for length in [40, bytes.len() / 2, bytes.len() - 9] {
            fs::write(project.path("cut"), &bytes[..length]).unwrap();
            let run = project.frame_diff(&["show", "cut"]);
            assert!(matches!(run.status, Some(0 | 2)), "{length} bytes of {file}: {}", run.stderr);
        }
    }
}
