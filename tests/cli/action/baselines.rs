//! The baseline of each event, in a clone of one commit.

use serde_json::json;

use super::job::Job;
use crate::inputs::{package, work};
use crate::support::{Run, TOOL};

/// Asserts that the Action and the bare command, each in a fresh clone, compare with `revision`.
#[track_caller]
fn assert_baseline(job: &Job, revision: &str) {
    let by_action = job.run(&[]).ends(1, "fail").json()["baseline"].clone();
    assert!(
        by_action.as_str().unwrap().contains(&job.commit(revision)[..7]),
        "{by_action} is not {revision}"
    );
    job.check_out();
    assert_eq!(job.git(&["rev-list", "--count", "--all"]), "1");
    let bare = Run::of(job.command(TOOL).args(["frame-diff", "--format", "json"])).exits(0);
    assert_eq!(bare.json()["baseline"], by_action);
}

fn push(job: &mut Job, branch: &str, before: &str) {
    (job.event, job.checked_out) = ("push", branch.to_owned());
    let pushed = format!("refs/heads/{branch}");
    job.payload = json!({"ref": pushed, "before": before, "repository": {"default_branch": "main"}});
}

#[test]
fn a_pull_request_is_compared_with_what_it_was_merged_into() {
    assert_baseline(&Job::pull_request(5), "main");
}

#[test]
fn a_checkout_of_the_pull_requests_head_is_compared_with_the_merge_base() {
    let mut job = Job::pull_request(5);
    job.propose(&(work(5) + "// more"));
    job.payload["pull_request"]["base"]["sha"] = job.commit("main").into();
    job.checked_out = job.commit("topic");
    assert_baseline(&job, "main~");
}

#[test]
fn a_head_that_is_itself_a_merge_is_not_taken_for_githubs_merge() {
    let mut job = Job::pull_request(5);
    job.remote.git(&["switch", "--quiet", "topic"]);
    job.remote.git(&["merge", "--quiet", "--message=update", "main"]);
    job.checked_out = job.commit("topic");
    job.payload["pull_request"] =
        json!({"number": 7, "base": {"sha": job.commit("main")}, "head": {"sha": job.checked_out}});
    assert_baseline(&job, "main");
}

#[test]
fn a_merge_group_is_compared_with_its_base_and_gets_no_comment() {
    let mut job = Job::pull_request(5);
    job.event = "merge_group";
    job.payload = json!({"merge_group": {"base_sha": job.commit("main~")}});
    assert_baseline(&job, "main~");
    assert!(job.api.state().requests.is_empty());
}

#[test]
fn a_push_to_the_default_branch_is_compared_with_the_commit_before_all_of_it() {
    let mut job = Job::pull_request(1);
    let before = job.commit("main");
    job.remote.write("src/lib.rs", &work(5)).commit().commit();
    push(&mut job, "main", &before);
    assert_baseline(&job, &before);
    assert!(job.api.state().requests.is_empty());
}

#[test]
fn each_push_to_another_branch_is_compared_with_the_merge_base() {
    let mut job = Job::pull_request(5);
    let first_push = job.commit("topic");
    job.propose(&(work(5) + "// more"));
    for before in ["0".repeat(40), first_push] {
        push(&mut job, "topic", &before);
        assert_baseline(&job, "main~");
    }
}

#[test]
fn a_named_baseline_is_fetched() {
    let job = Job::pull_request(5);
    job.remote.git(&["tag", "v1", "topic"]);
    job.run(&[("baseline-rev", "v1")]).ends(0, "pass");
    job.run(&[("baseline-rev", "v2")]).ends(2, "error").annotates("error", "v2");
}

#[test]
fn pull_request_target_does_not_pass_by_judging_the_base() {
    let mut job = Job::pull_request(5);
    (job.event, job.checked_out) = ("pull_request_target", job.commit("main"));
    job.run(&[]).ends(2, "error").annotates("error", "none of the pull request's changes");
}

#[test]
fn a_comment_on_a_pull_request_does_not_pass_by_judging_the_default_branch() {
    let mut job = Job::pull_request(5);
    (job.event, job.checked_out) = ("issue_comment", job.commit("main"));
    job.payload = json!({"issue": {"pull_request": {}}});
    job.run(&[]).ends(2, "error").annotates("error", "none of the pull request's changes");
}

#[test]
fn the_pull_request_that_adds_the_crate_is_judged_as_a_new_artifact() {
    let mut job = Job::pull_request(1);
    job.remote.git(&["switch", "--quiet", "topic"]);
    package(&job.remote, "extra", "extra", "", ("lib.rs", &work(1)));
    job.propose(&work(1));
    job.run(&[("working-directory", "extra")]).ends(0, "pass");
    assert!(job.api.only_comment().contains("is not in the baseline"));
}

#[test]
fn the_comment_on_a_broken_baseline_has_its_first_error_and_the_steps_that_repeat_it() {
    let mut job = Job::pull_request(1);
    job.remote.write("src/bin/old.rs", &format!("compile_error!(\"{}\");", "long ".repeat(2000))).commit();
    job.remote.git(&["branch", "--force", "topic", "main"]);
    job.remote.git(&["switch", "--quiet", "topic"]);
    job.remote.git(&["rm", "--quiet", "src/bin/old.rs"]);
    job.propose(&work(1));
    job.run(&[]).ends(2, "error");
    let comment = job.api.only_comment();
    assert!(comment.len() < 5000 && comment.contains("error: long long"), "{comment}");
    assert!(comment.contains("`git worktree add --detach ../baseline-"), "{comment}");
}

#[test]
fn a_checkout_of_another_owner_is_read_also_by_a_git_that_takes_no_safe_directory_as_a_flag() {
    let mut job = Job::pull_request_in("in a folder", "", 5);
    let real = Run::of(job.remote.command("bash").args(["-c", "command -v git"])).stdout;
    let script = format!(
        r#"#!/usr/bin/env bash
while [[ $1 = -c && $2 = safe.directory=* ]]; do shift 2; done
[[ $PWD = "$GITHUB_WORKSPACE"* && $1 != fetch ]] && export GIT_TEST_ASSUME_DIFFERENT_OWNER=1
exec '{}' "$@"
"#,
        real.trim()
    );
    job.remote.write("../old/git", &script).run("chmod", &["+x", "../old/git"]).exits(0);
    job.check_out();
    job.programs.insert(0, job.place("old"));
    Run::of(job.command("git").arg("status")).exits(128).says("safe.directory");
    super::runner::run(&job, &[("working-directory", "in a folder")]).ends(1, "fail");
}
