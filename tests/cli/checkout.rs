//! The baseline is built as the user would build it, away from their repository.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::inputs::{kib_of, package, program, resize, work};
use crate::support::{Project, Run, TOOL};

const CALLS_PART: (&str, &str) = ("main.rs", "fn main() {\n    part::work();\n}\n");

/// Every file but the build's, with git's own: the index, the stash, the reflogs, the worktrees.
fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| !path.ends_with("target"));
    paths
        .flat_map(|path| {
            if path.is_dir() { files_in(&path) } else { [(path.clone(), fs::read(path).unwrap())].into() }
        })
        .collect()
}

#[track_caller]
fn gate_leaving_all_alone(project: &Project) -> Run {
    let before = files_in(&project.path(""));
    let run = project.gate(&[]);
    let after = files_in(&project.path(""));
    let touched: Vec<_> =
        before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path)).collect();
    assert!(touched.is_empty(), "{touched:?}");
    run
}

#[test]
fn the_working_tree_and_the_repository_stay_byte_for_byte_as_they_were() {
    let project = Project::program(&program(1));
    project.run("cargo", &["generate-lockfile"]).exits(0);
    resize(project.commit(), 2).git(&["stash", "--quiet"]);
    resize(&project, 3).git(&["add", "src"]);
    resize(&project, 8).write("notes.txt", "untracked");
    // A new time on an unchanged file tempts git to refresh the index.
    project.write("Cargo.toml", &project.read("Cargo.toml"));

    assert_eq!(kib_of(&gate_leaving_all_alone(&project).exits(1), "app::work"), [1, 8]);
}

#[test]
fn a_project_without_a_lock_file_is_left_without_one() {
    let project = Project::program(&program(1));
    gate_leaving_all_alone(resize(&project, 8)).exits(1);
    gate_leaving_all_alone(project.write("src/main.rs", "broken")).exits(2);
}

#[test]
fn the_gate_in_a_git_hook_leaves_the_index_of_the_commit_alone() {
    let project =
        Project::program(&program(1)).with_env("GIT_INDEX_FILE", ".git/index").with_env("GIT_DIR", ".git");
    resize(&project, 8).git(&["add", "src"]);
    assert_eq!(kib_of(&gate_leaving_all_alone(&project), "app::work"), [1, 8]);
}

#[test]
fn a_linked_worktree_is_compared_like_any_checkout() {
    let project = Project::program(&program(1));
    project.git(&["worktree", "add", "--quiet", "../other"]);
    project.write("../other/src/main.rs", &program(8));
    assert_eq!(kib_of(&project.gate(&["--manifest-path", "../other/Cargo.toml"]), "app::work"), [1, 8]);
}

#[test]
fn a_submodule_is_built_at_the_commit_that_the_baseline_records() {
    let part = Project::repository();
    package(&part, ".", "part", "", ("lib.rs", &work(1)));
    part.commit();
    let project = Project::repository();
    package(&project, ".", "app", "[dependencies]\npart = { path = \"vendor/the part\" }\n", CALLS_PART);
    project.git(&[
        "-c",
        "protocol.file.allow=always",
        "submodule",
        "--quiet",
        "add",
        part.path("").to_str().unwrap(),
        "vendor/the part",
    ]);
    project.commit().write("vendor/the part/src/lib.rs", &work(8));
    assert_eq!(kib_of(&gate_leaving_all_alone(&project), "part::work"), [1, 8]);

    project.git(&["-C", "vendor/the part", "commit", "--quiet", "--all", "--message=grow"]);
    assert_eq!(kib_of(&project.commit().gate(&[]).exits(1), "part::work"), [1, 8]);
}

#[test]
fn a_crate_in_a_subfolder_takes_its_path_dependency_from_the_baseline() {
    let project = Project::repository();
    package(
        &project,
        "rust/the app",
        "app",
        "[dependencies]\npart = { path = \"../../part\" }\n",
        CALLS_PART,
    );
    package(&project, "part", "part", "", ("lib.rs", &work(1)));
    project.commit().write("part/src/lib.rs", &work(8));

    assert_eq!(
        kib_of(&project.gate(&["--manifest-path", "rust/the app/Cargo.toml"]).exits(1), "part::work"),
        [1, 8]
    );
    let from_inside = Run::of(
        project
            .command(TOOL)
            .args(["frame-diff", "--format", "json"])
            .current_dir(project.path("rust/the app/src")),
    );
    assert_eq!(kib_of(&from_inside, "part::work"), [1, 8]);
}

#[test]
fn a_path_dependency_outside_the_repository_serves_both_sides_as_it_is_now() {
    let project = Project::repository();
    package(&project, "../sizes", "sizes", "", ("lib.rs", "pub const KIB: usize = 1;"));
    package(
        &project,
        ".",
        "app",
        "[dependencies]\nsizes = { path = \"../sizes\" }\n",
        ("main.rs", &program("sizes::KIB")),
    );
    project.commit().write("src/main.rs", &program("sizes::KIB + 7"));
    assert_eq!(kib_of(&project.gate(&[]), "app::work"), [1, 8]);

    project.write("../sizes/src/lib.rs", "pub const KIB: usize = 3;");
    assert_eq!(kib_of(&project.gate(&[]), "app::work"), [3, 10]);
}

#[test]
fn cargo_config_applies_exactly_once_to_both_sides() {
    // rustc refuses a second `--diagnostic-width`, and cargo joins the lists of all config files.
    let config = "[build]\nrustflags = [\"--cfg=wide\", \"--diagnostic-width=80\"]\n";
    for folder in ["../.cargo", ".cargo"] {
        // Cargo also reads its home, and the folders above the temporary copy.
        for (variable, value) in [("CARGO_TARGET_DIR", "../out"), ("CARGO_HOME", folder), ("TMPDIR", "..")] {
            let project = Project::program(&program("if cfg!(wide) { 3 } else { 1 }"));
            project.write(&format!("{folder}/config.toml"), config).commit().edit(
                "src/main.rs",
                "{ 3 }",
                "{ 8 }",
            );
            let path = project.path(value);
            let run = project.with_env(variable, path.to_str().unwrap()).gate(&[]);
            assert_eq!(kib_of(&run, "app::work"), [3, 8], "{folder} with {variable}");
        }
    }
}

#[test]
fn a_change_to_the_tracked_cargo_config_is_a_change_like_any_other() {
    let project = Project::program(&program("if cfg!(wide) { 8 } else { 1 }"));
    project.write(".cargo/config.toml", "[build]\nrustflags = [\"--cfg=wide\"]\n").commit();
    assert_eq!(kib_of(&project.gate(&[]).exits(1), "app::work"), [1, 8]);
}

#[test]
fn files_that_git_leaves_out_of_archives_are_in_the_baseline() {
    let project = Project::program(&program(1));
    project.write(".gitattributes", "src export-ignore\n").commit();
    assert_eq!(kib_of(&resize(&project, 8).gate(&[]), "app::work"), [1, 8]);
}

#[test]
fn cargo_config_that_git_ignores_is_the_users_own_and_serves_both_sides() {
    let project = Project::program(&program("if cfg!(wide) { 3 } else { 1 }"));
    project.append(".gitignore", ".cargo/\n").commit().edit("src/main.rs", "if", "7 + if");
    assert_eq!(kib_of(&project.gate(&[]), "app::work"), [1, 8]);
    project.write(".cargo/config.toml", "[build]\nrustflags = [\"--cfg=wide\"]\n");
    assert_eq!(kib_of(&project.gate(&[]), "app::work"), [3, 10]);
}

#[test]
fn a_baseline_that_reaches_into_the_working_tree_is_an_error_and_no_pass() {
    let project = Project::repository();
    let dependency = format!("[dependencies]\npart = {{ path = {:?} }}\n", project.path("part"));
    package(&project, ".", "app", &dependency, CALLS_PART);
    package(&project, "part", "part", "", ("lib.rs", &work(1)));
    project.commit().write("part/src/lib.rs", &work(8)).gate(&[]).exits(2).says("relative");
}

#[test]
fn only_what_the_build_did_to_the_lock_file_is_undone() {
    let project = Project::program(&program(1));
    project.run("cargo", &["generate-lockfile"]).exits(0);
    resize(project.commit(), 8).edit("Cargo.toml", "0.1.0", "0.2.0");
    gate_leaving_all_alone(&project).exits(1);

    // The script stands for a user who changes the file while the gate builds.
    let script = r##"fn main() {
        let mut file = std::fs::File::options().append(true).open("Cargo.lock").unwrap();
        std::io::Write::write_all(&mut file, b"# mine\n").unwrap();
    }"##;
    project.edit("Cargo.toml", "0.2.0", "0.1.0").write("build.rs", script).gate(&[]).exits(1);
    assert!(project.read("Cargo.lock").ends_with("# mine\n"));
}
