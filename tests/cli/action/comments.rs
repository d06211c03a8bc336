//! The comment on the pull request. The runner checks after each step that the token is in no output.

use serde_json::json;

use super::api::{Answer, Api, BOT};
use super::job::Job;
use crate::inputs::work;

const FAILED: &str = "the stack got worse";
const PASSED: &str = "no stack regression";

#[test]
fn one_comment_follows_the_pull_request_until_it_is_fixed() {
    let mut job = Job::pull_request(5);
    job.run(&[]).ends(1, "fail");
    assert!(job.api.only_comment().contains("grew by 4,096 bytes"));
    job.propose(&work(9));
    job.run(&[]).ends(1, "fail");
    assert!(job.api.only_comment().contains("grew by 8,192 bytes"));
    job.propose(&work(1));
    job.run(&[]).ends(0, "pass");
    assert!(job.api.only_comment().contains(PASSED));
    assert_eq!(job.api.state().requests, ["GET", "POST", "GET", "PATCH", "GET", "PATCH"]);
}

#[test]
fn on_failure_starts_no_comment_for_a_pass_but_updates_one() {
    let mut job = Job::pull_request(1);
    let inputs = [("comment", "on-failure")];
    job.run(&inputs).ends(0, "pass");
    assert!(job.api.comments().is_empty());
    for (kib, text) in [(5, FAILED), (1, PASSED)] {
        job.propose(&work(kib));
        job.run(&inputs);
        assert!(job.api.only_comment().contains(text));
    }
}

#[test]
fn with_comments_off_the_api_is_not_asked() {
    let job = Job::pull_request(5);
    assert!(job.run(&[("comment", "false")]).ends(1, "fail").summary.contains(FAILED));
    assert!(job.api.state().requests.is_empty());
}

#[test]
fn each_key_and_each_build_has_its_own_comment() {
    let job = Job::pull_request(1);
    let uses = [("comment-key", "one"), ("comment-key", "two"), ("profile", "release"), ("profile", "dev")];
    for input in uses.into_iter().chain([uses[0]]) {
        job.run(&[input]).ends(0, "pass");
    }
    assert_eq!(job.api.comments().len(), uses.len());
}

#[test]
fn our_comment_is_found_on_page_three_behind_a_copy_by_someone_else() {
    let mut job = Job::pull_request(5);
    job.run(&[]).ends(1, "fail");
    let ours = job.api.only_comment();
    let others = (0..250).map(|number| match number {
        0 => ("someone".to_owned(), ours.clone()),
        _ => (BOT.to_owned(), format!("from another workflow, number {number}")),
    });
    job.api.state().comments.splice(0..0, others);
    let before = job.api.comments();

    job.propose(&work(1));
    job.run(&[]).ends(0, "pass");
    let after = job.api.comments();
    assert_eq!((after.len(), &after[..250]), (251, &before[..250]));
    assert!(after[250].contains(PASSED));
}

#[test]
fn a_persons_token_updates_that_persons_comment_and_no_other() {
    let job = Job::pull_request(1);
    for (person, comments) in [("first", 1), ("first", 1), ("second", 2)] {
        job.api.state().person = Some(person);
        job.run(&[]).ends(0, "pass");
        assert_eq!(job.api.comments().len(), comments);
    }
}

#[test]
fn a_forks_read_only_token_is_a_warning_and_keeps_the_verdict() {
    for (kib, status, verdict, summary) in [(1, 0, "pass", PASSED), (5, 1, "fail", FAILED)] {
        let job = Job::pull_request(kib);
        job.api.state().scripted.push(("POST", Answer::error(403)));
        let finished = job.run(&[]).ends(status, verdict).annotates("warning", "read-only token");
        assert!(finished.summary.contains(summary));
        assert!(job.api.comments().is_empty());
    }
}

#[test]
fn a_long_rate_limit_or_a_broken_api_is_a_warning() {
    let job = Job::pull_request(1);
    let used_up =
        Answer::error(403).with("x-ratelimit-remaining", "0").with("x-ratelimit-reset", "99999999999");
    for (answer, warning) in [
        (used_up, "rate limit"),
        (Answer::error(429).with("retry-after", "3600"), "rate limit"),
        (Answer::error(502), "HTTP 502"),
        (Answer::error(200), "cannot be read"),
    ] {
        job.api.state().scripted.push(("GET", answer));
        job.run(&[]).ends(0, "pass").annotates("warning", warning);
    }
    assert_eq!(job.api.state().requests, ["GET"; 4]);
}

#[test]
fn a_short_rate_limit_is_waited_out() {
    let job = Job::pull_request(1);
    job.api.state().scripted.push(("POST", Answer::error(403).with("retry-after", "0")));
    assert!(job.run(&[]).ends(0, "pass").annotations("warning").is_empty());
    assert!(job.api.only_comment().contains(PASSED));
}

#[test]
fn neither_a_link_nor_a_redirect_leads_to_another_host() {
    let (job, other) = (Job::pull_request(1), Api::start());
    let elsewhere = format!("{}/repos/owner/app/issues/7/comments", other.url);
    for (method, answer, warning) in [
        (
            "GET",
            Answer::new(200, json!([])).with("link", &format!("<{elsewhere}>; rel=\"next\"")),
            "another host",
        ),
        ("GET", Answer::error(302).with("location", &elsewhere), "HTTP 302"),
        ("POST", Answer::error(307).with("location", &elsewhere), "HTTP 307"),
    ] {
        job.api.state().scripted.push((method, answer));
        job.run(&[]).ends(0, "pass").annotates("warning", warning);
    }
    assert!(other.state().requests.is_empty());
}
