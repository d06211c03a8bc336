//! The phrases that the reports for people share.

use std::collections::BTreeSet;

use super::depth::fit::{Fit, Stack};
use crate::gate::depth::is_about_depth;
use crate::gate::findings::Finding;
use crate::gate::outcome::{Budget, Change, DepthOutcome, Outcome, Status, Summary, Verdict, Violation};
use crate::gate::rule::number_text;
use crate::gate::thresholds::table::{MAX_AVG_GROWTH, MAX_WORSENED};
use crate::location::Location;
use crate::model::{Frame, UNKNOWN_TARGET};
pub(super) use crate::name::short_name;
use crate::name::without_closures;
use crate::units::{Bytes, Grouped, counted};

const MOST_CONSEQUENCES: usize = 3;

/// `release · x86_64-unknown-linux-gnu`
pub(super) fn build(profile: Option<&str>, target: &str) -> String {
    let target = if target == UNKNOWN_TARGET { "target not stated" } else { target };
    profile.map_or(target.to_owned(), |profile| format!("{profile} · {target}"))
}

/// The cells `base`, `new` and `change`.
pub(super) fn sizes(change: &Change) -> [String; 3] {
    let size = |frame: Option<Frame>| frame.map_or("-".to_owned(), |frame| frame.to_string());
    let difference = grew_through_callees(change).map(|bytes| bytes.0.into()).or(change.difference());
    let difference = difference.map_or("?".to_owned(), signed);
    [size(change.base_frame()), size(change.new_frame()), difference]
}

/// A function that was split can be worse for it although its own frame is smaller. Its row shows that growth,
/// since a worsened row with a minus sign reads as a mistake.
fn grew_through_callees(change: &Change) -> Option<Bytes> {
    let has_shrunk = change.difference().is_some_and(|bytes| bytes < 0);
    Some(change.counted_growth).filter(|&growth| has_shrunk && growth > Bytes::ZERO)
}

pub(super) fn signed(bytes: i128) -> String {
    format!("{}{}", ["-", "", "+"][(bytes.signum() + 1) as usize], Grouped(bytes.unsigned_abs()))
}

/// What there is to say of a change, beyond its name and its sizes.
pub(super) fn remarks(change: &Change, outcome: &Outcome) -> Vec<String> {
    let is_partly_moved = change.moved_bytes > Bytes::ZERO && change.status != Status::Moved;
    let (moved, counted) = (change.moved_bytes, change.counted_growth);
    let division = if grew_through_callees(change).is_some() {
        Some(format!("{counted} more with the added functions that it calls"))
    } else {
        is_partly_moved.then(|| format!("{moved} moved, {counted} counted"))
    };
    let is_renamed = |before: &&String| change.async_fn.as_deref() != Some(without_closures(before));
    let remarks = [
        (outcome.artifacts.len() > 1).then(|| format!("in {}", change.artifact)),
        change.async_fn.as_ref().map(|_| "async".to_owned()),
        change.base_name.as_ref().filter(is_renamed).map(|name| format!("was {}", short_name(name))),
        division,
        change.reason.clone(),
        change.location.as_ref().map(Location::to_string),
    ];
    remarks.into_iter().flatten().collect()
}

pub(super) fn counts(summary: &Summary) -> String {
    let always = [(summary.worsened, "worsened"), (summary.improved, "improved")];
    let if_any = [
        (summary.added, "added"),
        (summary.removed, "removed"),
        (summary.moved, "moved"),
        (summary.allowed, "allowed"),
        (summary.ignored, "ignored"),
        (summary.dynamic, "dynamic"),
        (summary.unknown, "unknown"),
    ];
    let counts = always.into_iter().chain(if_any.into_iter().filter(|&(count, _)| count > 0));
    let counts = String::from_iter(counts.map(|(count, label)| format!(" · {} {label}", Grouped(count))));
    format!("{} in both builds{counts}", counted(summary.matched, "function"))
}

pub(super) fn average(outcome: &Outcome) -> String {
    let [before, after] = outcome.summary.averages();
    format!("average frame {before:.2} → {after:.2} slots of {} bytes", outcome.slot_bytes)
}

/// The average and the worsened count, each beside its limit.
pub(super) fn totals(outcome: &Outcome) -> String {
    let beside_limit = |name| {
        let threshold = outcome.thresholds.iter().find(|threshold| threshold.name == name);
        threshold
            .map(|threshold| format!("{} ({name} = {})", threshold.value, threshold.limit))
            .unwrap_or_default()
    };
    format!(
        "{}, {} · worsened {}{}",
        average(outcome),
        beside_limit(MAX_AVG_GROWTH.name),
        beside_limit(MAX_WORSENED.name),
        weighted(&outcome.summary).map(|text| format!(" · {text}")).unwrap_or_default()
    )
}

pub(super) fn weighted(summary: &Summary) -> Option<String> {
    let weighted = summary.weighted?;
    let pair = |label: &str, sides: [Option<f64>; 2]| {
        let [base, new] = sides.map(|side| side.map_or("none".to_owned(), |figure| format!("{figure:.2}")));
        sides.iter().any(Option::is_some).then(|| format!("weighted {label} {base} → {new}"))
    };
    let slots = pair("slots", [weighted.base_slots, weighted.new_slots]);
    let cost = pair("spill cost", [weighted.base_spill_cost, weighted.new_spill_cost]);
    slots.into_iter().chain(cost).reduce(|slots, cost| format!("{slots} · {cost}"))
}

pub(super) fn metrics(outcome: &Outcome) -> Option<String> {
    let shown = outcome.metrics.iter().map(|metric| {
        // Six significant digits say enough; the JSON report has them all.
        let rounded =
            |value: f64| if value.fract() == 0.0 { Some(value) } else { format!("{value:.5e}").parse().ok() };
        let value = metric.value.and_then(rounded).map_or("undefined".to_owned(), number_text);
        format!("{} {} {value}", metric.name, if metric.is_per_function { "up to" } else { "=" })
    });
    (!outcome.metrics.is_empty()).then(|| shown.collect::<Vec<_>>().join(" · "))
}

pub(super) fn budget_use(budget: &Budget) -> String {
    let frame = Frame::from_parts(budget.bytes, budget.certainty).unwrap_or_default();
    let headroom =
        budget.headroom.map_or("no headroom".to_owned(), |bytes| format!("{bytes} bytes of headroom"));
    format!("{frame} of {} bytes, {headroom}", budget.limit)
}

/// A finding's message. If that is just the message of one of its violations, it names the artifact as the line for
/// that violation would.
pub(super) fn headline(finding: &Finding, outcome: &Outcome) -> String {
    let same = outcome.consequences(finding).find(|it| it.short_message() == finding.message);
    same.map_or_else(|| finding.message.clone(), |violation| message(violation, outcome))
}

/// A line beneath a finding.
pub(super) struct Consequence {
    pub text: String,
    /// The name that the text starts with.
    pub function: Option<String>,
}

/// The most dangerous violations of a finding, unless its message says just the same, and a count of the rest.
pub(super) fn consequences(finding: &Finding, outcome: &Outcome, top: Option<usize>) -> Vec<Consequence> {
    let mut seen = BTreeSet::from([finding.message.clone()]);
    let distinct = Vec::from_iter(outcome.consequences(finding).filter(|it| seen.insert(it.short_message())));
    let most = top.unwrap_or(MOST_CONSEQUENCES);
    let (shown, rest) =
        distinct.split_at(if distinct.len() > most.saturating_add(1) { most } else { distinct.len() });
    let shown = shown.iter().map(|it| Consequence { text: message(it, outcome), function: it.short_name() });
    let rest = (!rest.is_empty())
        .then(|| Consequence { text: format!("and {} more", Grouped(rest.len())), function: None });
    shown.chain(rest).collect()
}

fn message(violation: &Violation, outcome: &Outcome) -> String {
    match violation.artifact.as_ref().filter(|_| outcome.artifacts.len() > 1) {
        Some(artifact) => format!("{} (in {artifact})", violation.short_message()),
        None => violation.short_message(),
    }
}

/// The name of the function that a finding's message starts with, if it is that of a violation.
pub(super) fn leading_name(finding: &Finding, outcome: &Outcome) -> Option<String> {
    let mut names = outcome.consequences(finding).filter_map(|it| it.short_name());
    names.find(|name| finding.message.strip_prefix(name).is_some_and(|rest| rest.starts_with(' ')))
}

/// A place or a name that says which finding a remedy is for, since remedies are listed apart from the findings.
/// `None` if there is only one finding.
pub(super) fn reminder(finding: &Finding, outcome: &Outcome) -> Option<String> {
    let first = outcome.consequences(finding).next()?;
    let subject = finding.location.as_ref().map(Location::to_string).or_else(|| first.short_name());
    (outcome.findings.len() > 1).then(|| subject.unwrap_or_else(|| first.rule.clone()))
}

/// Tells one build of a matrix from the others.
pub(super) fn title(outcome: &Outcome) -> String {
    let folder = outcome.folder.as_ref().map(|folder| format!(" in {folder}")).unwrap_or_default();
    let build = build(outcome.profile.as_deref(), &outcome.target);
    let features = String::from_iter(outcome.feature_flags.iter().map(|flag| format!(" {flag}")));
    format!("{}{folder} · {build}{features}", outcome.artifacts.join(", "))
}

pub(super) fn verdict(outcomes: &[Outcome]) -> String {
    if Verdict::of(outcomes) == Verdict::Pass {
        return "no stack regression".to_owned();
    }
    let violations = outcomes.iter().flat_map(|outcome| &outcome.violations);
    let rules: BTreeSet<_> = violations.clone().map(|violation| violation.rule.as_str()).collect();
    let findings = counted(outcomes.iter().map(|outcome| outcome.findings.len()).sum(), "finding");
    let count = counted(violations.count(), "violation");
    format!("the stack got worse: {findings}, with {count} of {}", Vec::from_iter(rules).join(", "))
}

pub(super) fn depth_title(outcome: &DepthOutcome) -> String {
    format!("{} · {}", outcome.artifacts.join(", "), build(outcome.profile.as_deref(), &outcome.target))
}

/// A label and a sentence. Only limits that were checked, and against bounds, make a plain pass.
pub(super) fn depth_verdict(outcome: &DepthOutcome) -> (&'static str, String) {
    let rules = |all: BTreeSet<&str>| Vec::from_iter(all).join(", ");
    let checked = rules(outcome.thresholds.iter().map(|it| &*it.name).collect());
    if outcome.verdict == Verdict::Fail {
        let broken = rules(outcome.violations.iter().map(|it| &*it.rule).collect());
        ("fail", format!("{} of {broken}", counted(outcome.violations.len(), "violation")))
    } else if outcome.depths.roots.iter().any(|root| Stack::of(root, &outcome.depths).fit() == Fit::No) {
        (
            "warning",
            "a stack overflows, but no limit fails on that; to set one, give `--min-headroom`".to_owned(),
        )
    } else if checked.is_empty() {
        ("note", "no limit was checked; to set one, give `--min-headroom` or `--max-depth`".to_owned())
    } else if outcome.thresholds.iter().any(|it| it.is_unsure) {
        ("note", format!("what is known keeps to {checked}, but a run can take more"))
    } else {
        ("pass", format!("every stack keeps to {checked}"))
    }
}

/// The commands that tell more about a failure.
pub(super) fn next_steps(outcome: &Outcome) -> impl Iterator<Item = String> {
    let is_too_deep = outcome.violations.iter().any(|violation| is_about_depth(&violation.rule));
    let paths = is_too_deep.then(|| "see the paths with `cargo frame-diff depth`".to_owned());
    paths.into_iter().chain(outcome.explain_command.iter().map(|it| format!("see what grew with `{it}`")))
}
