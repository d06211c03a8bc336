//! What `bisect` prints.

use serde::Serialize;

use super::screen::Screen;
use super::style::labelled;
use super::terminal::outcomes;
use crate::gate::outcome::Outcome;

/// The JSON report of `bisect`.
#[derive(Serialize)]
pub(crate) struct Bisected<'a> {
    pub format: u64,
    /// The baseline, in words.
    pub good: &'a str,
    /// `None` if no commit fails.
    pub commit: Option<&'a str>,
    pub subject: Option<&'a str>,
    /// The commits that were tried, and could not be built or judged. Oldest first.
    pub skipped: Vec<&'a str>,
    /// The skipped commits right before `commit`, any of which may be the first to fail.
    pub also_possible: Vec<&'a str>,
    /// The gate's result for each build of `commit`.
    pub results: &'a [Outcome],
}

pub(crate) fn terminal(bisected: &Bisected<'_>, screen: Screen) -> String {
    let Some(commit) = bisected.commit else { return labelled("pass", &conclusion(bisected)) + "\n" };
    let mut lines = vec![outcomes(bisected.results, screen)];
    lines.push(labelled("first to fail", &format!("{commit} {}", bisected.subject.unwrap_or_default())));
    if !bisected.also_possible.is_empty() {
        let others = Vec::from_iter(bisected.also_possible.iter().map(|it| format!("{it:.7}"))).join(", ");
        lines.push(labelled(
            "warning",
            &format!("the cause may also be in what was skipped before it: {others}"),
        ));
    }
    lines.join("\n") + "\n"
}

pub(crate) fn conclusion(bisected: &Bisected<'_>) -> String {
    match bisected.commit {
        Some(commit) => format!("{commit:.7} is the first commit that fails against {}", bisected.good),
        None => format!(
            "the last commit passes against {}; a lower limit, such as `--max-growth 256`, finds smaller steps",
            bisected.good
        ),
    }
}
