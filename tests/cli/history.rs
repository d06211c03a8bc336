//! `bisect` and `history`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::inputs::{named, program};
use crate::support::{Project, Run, TOOL};

/// The tag `good` has a buffer of 1 KiB. Then comes a commit for each size, where 0 does not build.
fn with_commits(sizes: &[u64]) -> (Project, Vec<String>) {
    let project = Project::program(&program(1));
    project.git(&["tag", "good"]);
    let commit = |&kib: &u64| {
        project.write("src/main.rs", &if kib == 0 { "no Rust".to_owned() } else { program(kib) });
        project.commit().git(&["rev-parse", "HEAD"])
    };
    let hashes = sizes.iter().map(commit).collect();
    (project, hashes)
}

fn builds(run: &Run) -> usize {
    run.stderr.matches("Compiling app ").count()
}

fn users_state(project: &Project) -> impl PartialEq + std::fmt::Debug + use<> {
    let files = [".git/index", ".git/HEAD", ".git/logs/HEAD", "src/main.rs"];
    (files.map(|file| std::fs::read(project.path(file)).unwrap()), project.path("Cargo.lock").exists())
}

#[test]
fn bisect_finds_the_planted_commit_past_one_that_does_not_build() {
    let (project, hashes) = with_commits(&[1, 1, 1, 1, 1, 0, 1, 1, 8, 8, 8, 8]);
    let before = users_state(project.write("src/main.rs", "an edit that is not done"));
    let run = project.frame_diff(&["bisect", "good", "--format=json"]).exits(0);
    let report = run.json();
    assert_eq!((&report["commit"], &report["skipped"]), (&hashes[8].as_str().into(), &[&*hashes[5]].into()));
    assert!(builds(&run) <= 6, "{}", run.stderr);
    assert_eq!(users_state(&project), before);

    let again = project.frame_diff(&["bisect", "good", "--fail-on-regression"]).exits(1);
    assert_eq!(builds(&again), 1, "only the broken commit is tried again");
    again.says(&hashes[8]).says("`buffer` in app::work").says("src/main.rs:3");

    let passing = project.frame_diff(&["bisect", "good", &hashes[7], "--format=json"]).exits(0).json();
    assert!(passing["commit"].is_null());
    project.frame_diff(&["bisect", "good", &hashes[5]]).exits(2).says("no commit that fails was found");
    project.frame_diff(&["bisect", "HEAD", "good"]).exits(2).says("name the older one first");
}

#[test]
fn bisect_says_when_a_skipped_commit_may_be_the_cause() {
    let (project, hashes) = with_commits(&[0, 8]);
    let report = project.frame_diff(&["bisect", "good", "--format=json"]).exits(0).json();
    assert_eq!(
        (&report["commit"], &report["also_possible"][0]),
        (&hashes[1].as_str().into(), &hashes[0].as_str().into())
    );
}

#[test]
fn history_gives_figures_by_commit_and_goes_on_after_a_kill() {
    let (project, hashes) = with_commits(&[2, 3, 0, 9]);
    project.git(&["commit", "--quiet", "--amend", "--message=<script>\u{1b}[31m"]);
    let (before, arguments) = (users_state(&project), ["history", "good..", "--function=app::work"]);
    let mut child =
        project.command(TOOL).args(arguments).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut progress = BufReader::new(child.stderr.take().unwrap()).lines();
    progress.find(|line| line.as_ref().unwrap().contains("3 of 4")).unwrap().unwrap();
    child.kill().and(child.wait()).unwrap();

    let run = project
        .frame_diff(&[&arguments[..], &["--format=json", "--format=html=page.html"]].concat())
        .exits(0);
    assert!(builds(&run) <= 2, "{}", run.stderr);
    let commits = run.json()["commits"].as_array().unwrap().clone();
    let kib = commits.iter().map(|it| it["functions"][0]["bytes"].as_u64().map(|bytes| bytes / 1024));
    assert_eq!(Vec::from_iter(kib), [Some(2), Some(3), None, Some(9)]);
    assert_eq!(commits[0]["commit"], hashes[0]);
    assert_eq!(users_state(&project), before);
    let page = project.read("page.html");
    assert!(
        page.matches("<circle").count() == 3 && page.contains("&lt;script&gt;") && !page.contains('\u{1b}')
    );

    project.frame_diff(&arguments).exits(0).says("▁▂·█").says("1 commit could not be measured");
    let roots = project.frame_diff(&["history", "HEAD~..", "--format=json"]).exits(0).json();
    assert_eq!(named(&roots["commits"][0]["functions"], "app::main")["bytes"].as_u64().unwrap() / 1024, 9);
    project
        .frame_diff(&["history", "HEAD~..", "--function=app::wrok"])
        .exits(2)
        .says("Did you mean `app::work`");
    project.frame_diff(&["history", "HEAD..good"]).exits(2).says("has no commits");
    project.frame_diff(&["history", "nowhere.."]).exits(2).says("`nowhere` is no commit");
}
