//! The HTML report as an artifact of the run.

use std::fs;

use super::job::Job;

#[test]
fn each_job_of_a_matrix_uploads_its_page_even_where_all_inputs_are_alike() {
    let job = Job::pull_request(5);
    for _ in 0..2 {
        let finished = job.run(&[("explain", "false"), ("comment-key", "a/b: \"c\"")]).ends(1, "fail");
        let page = finished.report("html-report");
        assert!(page.contains("<code>app::work</code> grew by 4,096 bytes"), "{page}");
        assert_eq!(finished.report("html-url"), page);
        assert!(finished.outputs["html-url"].contains("frame-diff-stack-a-b-c-"), "{:?}", finished.outputs);
    }
    assert_eq!(fs::read_dir(job.place("artifacts")).unwrap().count(), 2);
}

#[test]
fn the_upload_can_be_turned_off_and_the_page_is_still_written() {
    let job = Job::pull_request(1);
    let finished = job.run(&[("upload-html", "false")]).ends(0, "pass");
    assert!(finished.report("html-report").contains("no stack regression"));
    job.run(&[("upload-html", "no")]).ends(2, "error").annotates("error", "`upload-html`");
    assert!(!job.place("artifacts").exists());
}

#[test]
fn a_failed_upload_changes_neither_the_verdict_nor_the_comment() {
    let job = Job::pull_request(1);
    fs::write(job.place("artifacts"), "a file, where the store would be").unwrap();
    assert_eq!(job.run(&[]).ends(0, "pass").outputs["html-url"], "");
    assert!(job.api.only_comment().contains("no stack regression"));
}
