//! How the Action ends, what it reports, and what its inputs change.

use serde_json::{Value, json};

use super::api::TOKEN;
use super::job::Job;
use crate::inputs::{batch, work};

const LINES: &str = "[profile.release]\ndebug = \"line-tables-only\"\n";

#[test]
fn a_harmless_pull_request_passes_with_no_inputs_and_its_baseline_is_built_once() {
    let job = Job::pull_request(1);
    let first = job.run(&[]).ends(0, "pass");
    assert!(first.summary.contains("no stack regression"), "{}", first.summary);
    assert_eq!([&first.outputs["average-growth"], &first.outputs["worsened"]], ["0.00", "0"]);
    assert!(
        first.annotations("error").is_empty() && first.annotations("warning").is_empty(),
        "{}",
        first.log
    );
    assert_eq!(job.git(&["status", "--porcelain"]), "");

    let second = job.run(&[]).ends(0, "pass");
    assert!(!first.log.contains("the cached baseline"), "{}", first.log);
    assert!(second.log.contains("the cached baseline"), "{}", second.log);
}

#[test]
fn a_regression_is_reported_everywhere_before_it_fails_the_job() {
    let job = Job::pull_request_in(".", LINES, 5);
    let finished = job.run(&[]).ends(1, "fail");
    let finished = finished.annotates(
        "error",
        "file=src/lib.rs,line=3,title=frame-diff%3A max-growth::`buffer` in app::work grew from 1,024 to 5,120 bytes",
    );
    assert!(finished.summary.contains("`app::work` grew by 4,096 bytes"), "{}", finished.summary);
    assert!(finished.summary.contains("and was `[u8; 1024]`"), "{}", finished.summary);
    assert!(job.api.only_comment().ends_with(&finished.summary));

    assert_eq!([&finished.outputs["worsened"], &finished.outputs["accepted"]], ["1", "false"]);
    // From a little over 1 KiB to 4 KiB more.
    assert!((350.0..=400.0).contains(&finished.outputs["average-growth"].parse::<f64>().unwrap()));
    assert_eq!(finished.report("markdown-report"), finished.summary);
    assert_eq!(finished.json()["verdict"], "fail");
    assert_eq!(serde_json::from_str::<Value>(&finished.report("sarif-report")).unwrap()["version"], "2.1.0");
    assert!(finished.report("junit-report").contains("<failure "));
    assert!(!job.run(&[("explain", "false")]).ends(1, "fail").summary.contains("[u8; 1024]"));
}

#[test]
fn a_crate_in_a_subfolder_is_annotated_by_its_path_in_the_repository() {
    let job = Job::pull_request_in("crates/my app", LINES, 5);
    for input in [("working-directory", "crates/my app"), ("manifest-path", "crates/my app/Cargo.toml")] {
        job.run(&[input]).ends(1, "fail").annotates("error", "file=crates/my app/src/lib.rs,line=3,");
    }
}

#[test]
fn the_label_accepts_a_regression_and_the_report_says_so() {
    let mut job = Job::pull_request(5);
    job.payload["pull_request"]["labels"] = json!([{"name": "bug"}, {"name": "accept-stack-growth"}]);
    let finished = job.run(&[]).ends(0, "fail").annotates("warning", "app::work grew");
    assert_eq!(finished.outputs["accepted"], "true");
    assert!(finished.annotations("error").is_empty());
    assert!(job.api.only_comment().contains("accepted by the label `accept-stack-growth`"));
    job.run(&[("accept-label", "another")]).ends(1, "fail");
}

#[test]
fn only_false_keeps_a_regression_from_failing_the_job() {
    let job = Job::pull_request(5);
    job.run(&[("fail-on-regression", "false")]).ends(0, "fail").annotates("warning", "app::work grew");
    job.run(&[("fail-on-regression", "")]).ends(1, "fail");
    job.run(&[("args", "--fail-on-regression")]).ends(1, "fail");
    job.run(&[("fail-on-regression", "no")]).ends(2, "error").annotates("error", "write `true` or `false`");
}

#[test]
fn the_inputs_choose_the_build_and_the_thresholds() {
    let mut job = Job::pull_request_in(".", "[features]\nbig = []\nother = []\n", 1);
    job.propose(&work("if cfg!(feature = \"big\") { 5 } else { 1 }"));
    let build = [("package", "app"), ("lib", "true"), ("features", "other, big")];
    job.run(&build).ends(1, "fail");
    job.run(&[&build[..], &[("max-growth", "8KiB"), ("max-avg-growth", "off")]].concat()).ends(0, "pass");
    job.run(&[("max-growth", "much")]).ends(2, "error").annotates("error", "much");
}

#[test]
fn a_build_error_fails_the_job_whatever_accepts_a_regression() {
    let mut job = Job::pull_request(1);
    job.propose("compile_error!(\"broken\\n::error::forged\");");
    job.payload["pull_request"]["labels"] = json!([{"name": "accept-stack-growth"}]);
    let finished =
        job.run(&[("fail-on-regression", "false")]).ends(2, "error").annotates("error", "the build failed");
    assert!(finished.log.contains("::error::forged"), "{}", finished.log);
    assert_eq!(finished.annotations("error").len(), 1, "{}", finished.log);
    assert!(finished.summary.contains("could not be judged"));
    assert!(job.api.only_comment().contains("could not be judged"));
}

#[test]
fn quotes_and_substitutions_in_inputs_stay_text() {
    let odd = "it's \"$(touch ran)\" `touch ran` $HOME";
    let mut job = Job::pull_request(5);
    job.remote.write(odd, "max-growth = \"3KiB\"").commit();
    job.propose(&work(5));
    job.payload["pull_request"]["labels"] = json!([{"name": odd}]);
    let finished = job.run(&[
        ("config-file", odd),
        ("accept-label", odd),
        ("comment-key", "--> \"$(touch ran)\"\nverdict=pass"),
        ("comment-author", odd),
        ("args", "--format \"json=$(touch ran) it's.json\"\n--top 1"),
    ]);
    assert!(finished.ends(0, "fail").summary.contains("max-growth = 3KiB"));
    assert_eq!(job.git(&["ls-files", "--others", "--exclude-standard"]), "$(touch ran) it's.json");
    assert!(job.api.only_comment().contains(odd));
}

#[test]
fn an_oversized_report_is_cut_to_fit_the_comment_and_the_summary() {
    let job = Job::pull_request(5);
    let names: Vec<_> =
        (0..3000).map(|number| format!("app::a_function_that_has_since_been_removed_{number}")).collect();
    let frames: Vec<_> = names.iter().map(|name| (name.as_str(), 64)).chain([("app::work", 1024)]).collect();
    let baseline = job.place("baseline.json");
    std::fs::write(&baseline, batch(&frames).to_string()).unwrap();

    let finished = job.run(&[("baseline", baseline.to_str().unwrap())]).ends(1, "fail");
    assert_eq!(finished.json()["summary"]["removed"], 3000);
    for report in [job.api.only_comment(), finished.summary] {
        assert!(report.contains("`app::work` grew") && report.contains("left out"), "{report}");
    }
}

#[test]
fn the_build_does_not_get_the_token() {
    let mut job = Job::pull_request(1);
    let script = r#"fn main() {
        assert!(!format!("{:?}", Vec::from_iter(std::env::vars_os())).contains("TOKEN_VALUE"));
        println!("cargo:warning=looked");
    }"#;
    job.remote.write("build.rs", &script.replace("TOKEN_VALUE", TOKEN)).commit();
    job.propose(&work(1));
    assert!(job.run(&[]).ends(0, "pass").log.contains("looked"));
}
