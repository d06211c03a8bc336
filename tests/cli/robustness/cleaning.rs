//! `target/frame-diff` is bounded, and `clean` clears it.

use std::fs::{self, File};

use crate::inputs::{kib_of, program, resize};
use crate::support::Project;

const GIB: u64 = 1 << 30;

fn grown() -> Project {
    let project = Project::program(&program(1));
    resize(&project, 8);
    project
}

#[test]
fn clean_removes_the_cache_and_leaves_the_users_build() {
    let project = grown();
    project.frame_diff(&["clean"]).exits(0);
    assert!(!project.path("target").exists());

    project.gate(&["--target-dir", "target/out"]).exits(1);
    project.write("target/out/frame-diff/library/frame-diff/lock", "");
    project.frame_diff(&["clean", "--target-dir", "target/out"]).exits(0).says("Removed");
    let left = fs::read_dir(project.path("target/out/frame-diff")).unwrap();
    assert_eq!(left.map(|entry| entry.unwrap().file_name()).collect::<Vec<_>>(), ["lock"]);

    let run = project.gate(&["--target-dir", "target/out"]).exits(1).says("Building the baseline");
    assert_eq!((kib_of(&run, "app::work"), run.stderr.matches("Compiling").count()), ([1, 8], 1));
}

#[test]
#[cfg_attr(windows, ignore = "its files are not sparse")]
fn builds_are_removed_once_they_hold_four_times_what_any_run_added() {
    let project = grown();
    project.gate(&[]).exits(1);
    project.gate(&[]).exits(1);
    let old = |number| project.path(format!("target/frame-diff/baseline/old-{number}"));
    for (number, is_kept) in [(1, true), (2, true), (3, true), (4, false)] {
        File::create(old(number)).unwrap().set_len(GIB).unwrap();
        project.gate(&[]).exits(1).says("cached");
        assert_eq!(old(1).exists(), is_kept, "{number}");
    }
}

#[test]
fn the_sixteen_newest_baselines_are_kept() {
    let project = grown();
    for number in 0..20 {
        project.write(&format!("target/frame-diff/batches/{number}"), "");
    }
    project.gate(&[]).exits(1);
    assert_eq!(fs::read_dir(project.path("target/frame-diff/batches")).unwrap().count(), 16);
    project.gate(&[]).exits(1).says("cached");
}
