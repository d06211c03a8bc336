//! What `trace` prints.

use owo_colors::Style;
use serde::Serialize;

use super::screen::{Align, Screen};
use super::style::{heading, labelled};
use super::wording;
use crate::explain::Explanation;
use crate::model::Certainty;
use crate::name::short_name;
use crate::trace::{Recursion, Traced};
use crate::units::{Bytes, Grouped, counted};

const ROWS: usize = 10;
const MOST_NAMED: usize = 5;

/// The JSON report of `trace`.
#[derive(Serialize)]
pub(crate) struct TraceReport<'a> {
    pub format: u64,
    pub target: &'a str,
    pub profile: Option<&'a str>,
    #[serde(flatten)]
    pub traced: &'a Traced<'a>,
    /// Under `--explain`: the functions that took most.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub explanations: &'a [Explanation],
}

pub(crate) fn terminal(report: &TraceReport<'_>, screen: Screen) -> String {
    let traced = report.traced;
    let build = wording::build(report.profile, report.target);
    let mut lines = vec![heading("Trace", &format!("{} · {build}", traced.artifact))];
    lines.extend(traced.warnings.iter().map(|warning| labelled("warning", warning)));
    lines.extend(frames(traced, screen));
    lines.push(String::new());
    lines.push(labelled("stack", &total(traced)));
    lines.extend(traced.recursions.iter().map(|it| labelled("recursion", &recursion(it, traced))));
    if traced.truncated {
        let what = match traced.missing {
            0 => "it stops before the start of its stack".to_owned(),
            missing => format!("its numbers skip {} lines", Grouped(missing)),
        };
        lines.push(labelled("warning", &format!("the backtrace is truncated: {what}, so more was in use")));
    }
    if !traced.not_found.is_empty() {
        let names = traced.not_found.iter().map(|it| match it.count {
            1 => short_name(&it.name),
            count => format!("{} ({} times)", short_name(&it.name), Grouped(count)),
        });
        let count = counted(traced.not_found.iter().map(|it| it.count).sum(), "frame");
        let names = listed(names, ", ", screen.top.unwrap_or(MOST_NAMED));
        lines.push(labelled(
            "note",
            &format!("no size was found for {count}, which the sum leaves out: {names}"),
        ));
    }
    if report.explanations.is_empty() {
        lines.push(labelled("help", "`--explain` names the variables in the largest frames"));
    }
    lines.join("\n") + "\n"
}

fn frames(traced: &Traced<'_>, screen: Screen) -> Vec<String> {
    let rows = traced.frames.iter().take(screen.top.unwrap_or(ROWS)).map(|it| {
        let at_least = if it.certainty == Certainty::Exact { "" } else { "≥" };
        let cells = [
            format!("{at_least}{}", it.bytes),
            percent(it.bytes, traced.bytes + traced.overflow_bytes),
            Grouped(it.count).to_string(),
            Bytes(it.bytes.0 / it.count.max(1) as u64).to_string(),
        ];
        let remarks = [
            it.location.map(ToString::to_string),
            it.ambiguous.then(|| "the largest of its namesakes".to_owned()),
        ];
        (
            cells,
            Style::new(),
            short_name(it.async_fn.unwrap_or(it.name)),
            remarks.into_iter().flatten().collect(),
        )
    });
    let columns = ["bytes", "share", "times", "each"].map(|title| (title, Align::Right));
    screen.table(columns, "function", rows.collect(), traced.frames.len())
}

fn total(traced: &Traced<'_>) -> String {
    let needed = traced.bytes + traced.overflow_bytes;
    let count = counted(traced.frames.iter().map(|it| it.count).sum(), "frame");
    let is_partial = traced.truncated || traced.frames.iter().any(|it| it.certainty != Certainty::Exact);
    let sum = format!("{}{needed} bytes in {count}", if is_partial { "at least " } else { "" });
    let Some((size, source)) = traced.stack_size.zip(traced.stack_source.as_ref()) else {
        return format!("{sum}; `--stack-size` holds that against the thread's size");
    };
    let over = match traced.overflow_bytes {
        Bytes::ZERO => String::new(),
        bytes => format!("; the last {bytes} bytes of the innermost frame did not fit"),
    };
    format!("{sum}, {} of {} from {source}{over}", percent(needed, size), size.in_words())
}

fn recursion(Recursion { functions, levels, bytes_per_level }: &Recursion, traced: &Traced<'_>) -> String {
    let fitting = traced.stack_size.and_then(|size| size.0.checked_div(bytes_per_level.0));
    let fitting =
        fitting.filter(|_| traced.truncated).map(|most| format!("; about {} fill the stack", Grouped(most)));
    let way = listed(functions.iter().map(|name| short_name(name)), " → ", MOST_NAMED);
    format!("{} of {bytes_per_level} bytes: {way}{}", counted(*levels, "level"), fitting.unwrap_or_default())
}

fn listed(names: impl ExactSizeIterator<Item = String>, separator: &str, most: usize) -> String {
    let more = (names.len() > most).then(|| format!("{} more", Grouped(names.len() - most)));
    Vec::from_iter(names.take(most).chain(more)).join(separator)
}

fn percent(part: Bytes, whole: Bytes) -> String {
    format!("{:.0}%", 100.0 * part.0 as f64 / whole.0.max(1) as f64)
}
