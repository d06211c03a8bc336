//! What `init` prints.

use owo_colors::Style;

use super::depth::fit::Stack;
use super::depth::notes;
use super::screen::{Align, Screen};
use super::style::{heading, labelled};
use super::text::one_line;
use super::wording;
use crate::gate::outcome::DepthOutcome;
use crate::name::short_name;

const ROWS: usize = 5;

/// Text that is added to a file.
pub(crate) struct Edit {
    pub file: String,
    pub text: String,
}

pub(crate) fn terminal(
    depth: Option<&DepthOutcome>,
    edits: &[Edit],
    kept: &[String],
    is_dry_run: bool,
    screen: Screen,
) -> String {
    let mut lines = depth.map(|depth| stacks(depth, screen)).unwrap_or_default();
    for Edit { file, text } in edits {
        lines.extend([heading(if is_dry_run { "Would write" } else { "Wrote" }, file), String::new()]);
        lines.extend(text.lines().map(|line| format!("  {}", one_line(line)).trim_end().to_owned()));
        lines.push(String::new());
    }
    lines.extend(kept.iter().map(|what| heading("Kept", what)));
    if !edits.is_empty() && !is_dry_run {
        lines.push(labelled("help", "commit this; `cargo frame-diff` runs the same gate here"));
    }
    lines.join("\n").trim_end().to_owned() + "\n"
}

fn stacks(outcome: &DepthOutcome, screen: Screen) -> Vec<String> {
    let (depths, build) = (&outcome.depths, wording::build(outcome.profile.as_deref(), &outcome.target));
    let mut lines = vec![heading("Stacks", &format!("{} · {build}", outcome.artifacts.join(", ")))];
    lines.extend(outcome.warnings.iter().map(|warning| labelled("warning", warning)));
    let rows = depths.roots.iter().take(screen.top.unwrap_or(ROWS)).map(|root| {
        let stack = Stack::of(root, depths);
        let room = stack.room().unwrap_or("the size of its stack is not known".to_owned());
        ([root.kind.to_string(), notes::cell(stack.figure)], Style::new(), short_name(&root.name), vec![room])
    });
    let columns = [("", Align::Left), ("bytes", Align::Right)];
    lines.extend(screen.table(columns, "root", rows.collect(), depths.roots.len()));
    lines.push(String::new());
    lines
}
