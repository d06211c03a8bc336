//! Keeps one comment on the pull request up to date.

use std::cell::LazyCell;
use std::error::Error;

use super::api::{Api, Comment};
use super::inputs::{self, Commenting, input};
use super::runner::variable;
use crate::build::Event;
use crate::files;

const WORKFLOW_BOT: &str = "github-actions[bot]";

pub(super) fn publish() -> Result<(), Box<dyn Error>> {
    let commenting = inputs::commenting()?;
    let pull_request = Event::current()?.and_then(|event| event.pull_request());
    let Some(pull_request) = pull_request.filter(|_| commenting != Commenting::Never) else { return Ok(()) };
    let required = |name| variable(name).ok_or(format!("{name} is not set"));
    let api = Api::new(
        &required("GITHUB_API_URL")?,
        required("GITHUB_REPOSITORY")?,
        input("token").ok_or("the input `token` is empty")?,
    );

    let marker = format!("<!-- frame-diff {} -->", inputs::key());
    let body = format!("{marker}\n{}", files::read_text(&inputs::report_folder().join(MARKDOWN))?);
    // The author is checked too: anyone can paste the marker into a comment, and our token could overwrite that
    // comment.
    let own_login = LazyCell::new(|| input("comment-author").or_else(|| api.login()));
    let is_ours = |comment: &Comment| {
        let has_marker = comment.body.as_ref().is_some_and(|body| body.starts_with(&marker));
        let is_us = |login: &String| login == WORKFLOW_BOT || own_login.as_ref() == Some(login);
        has_marker && comment.user.as_ref().is_some_and(|user| is_us(&user.login))
    };
    match api.find_comment(pull_request, is_ours)? {
        Some(comment) => api.update_comment(comment.id, &body)?,
        None if commenting == Commenting::OnFailure && input("verdict").as_deref() == Some("pass") => {}
        None => api.create_comment(pull_request, &body)?,
    }
    Ok(())
}

pub(super) const MARKDOWN: &str = "report.md";
