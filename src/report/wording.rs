//! The phrases that the reports for people share.

use std::collections::BTreeSet;

use crate::gate::BUDGET;
use crate::gate::depth::is_about_depth;
use crate::gate::outcome::{Budget, Change, Outcome, Status, Summary, Verdict, Violation};
use crate::gate::rule::number_text;
use crate::gate::thresholds::table::{
    ENDLESS_RECURSION, LOST_BOUND, MAX_AVG_GROWTH, MAX_SPILL_COST_GROWTH, MAX_WORSENED,
};
use crate::location::Location;
use crate::model::{Frame, UNKNOWN_TARGET};
pub(super) use crate::name::short_name;
use crate::units::{Bytes, Grouped, counted};

/// `release · x86_64-unknown-linux-gnu`
pub(super) fn build(profile: Option<&str>, target: &str) -> String {
    let target = if target == UNKNOWN_TARGET { "target not stated" } else { target };
    profile.map_or(target.to_owned(), |profile| format!("{profile} · {target}"))
}

/// The cells `base`, `new` and `change`.
pub(super) fn sizes(change: &Change) -> [String; 3] {
    let size = |frame: Option<Frame>| frame.map_or("-".to_owned(), |frame| frame.to_string());
    let difference = change.difference().map_or("?".to_owned(), signed);
    [size(change.base_frame()), size(change.new_frame()), difference]
}

pub(super) fn signed(bytes: i128) -> String {
    format!("{}{}", ["-", "", "+"][(bytes.signum() + 1) as usize], Grouped(bytes.unsigned_abs()))
}

/// What there is to say of a change, beyond its name and its sizes.
pub(super) fn remarks(change: &Change, outcome: &Outcome) -> Vec<String> {
    let is_partly_moved = change.moved_bytes > Bytes::ZERO && change.status != Status::Moved;
    let (moved, counted) = (change.moved_bytes, change.counted_growth);
    // Without its cause, a smaller frame that is `worsened` reads as a mistake.
    let division = if change.difference().is_some_and(|bytes| bytes < 0) && counted > Bytes::ZERO {
        Some(format!("{counted} more with the added functions that it calls"))
    } else {
        is_partly_moved.then(|| format!("{moved} moved, {counted} counted"))
    };
    let remarks = [
        (outcome.artifacts.len() > 1).then(|| format!("in {}", change.artifact)),
        change.base_name.as_ref().map(|name| format!("was {}", short_name(name))),
        division,
        change.reason.clone(),
        change.location.as_ref().map(Location::to_string),
    ];
    remarks.into_iter().flatten().collect()
}

pub(super) fn counts(summary: &Summary) -> String {
    let always =
        [(summary.matched, "paired"), (summary.worsened, "worsened"), (summary.improved, "improved")];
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
    counts.map(|(count, label)| format!("{} {label}", Grouped(count))).collect::<Vec<_>>().join(" · ")
}

/// The average and the worsened count, each beside its limit.
pub(super) fn totals(outcome: &Outcome) -> String {
    let [before, after] = outcome.summary.averages();
    let beside_limit = |name| {
        let threshold = outcome.thresholds.iter().find(|threshold| threshold.name == name);
        threshold
            .map(|threshold| format!("{} ({name} = {})", threshold.value, threshold.limit))
            .unwrap_or_default()
    };
    format!(
        "average {before:.2} → {after:.2} slots, {} · worsened {}{}",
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

/// Says how many further violations are not listed because they have the same cause.
pub(super) fn others(count: usize) -> Option<String> {
    (count > 0).then(|| format!("and {}, for the same cause", counted(count, "more frame")))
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

pub(super) fn message(violation: &Violation, outcome: &Outcome) -> String {
    let message = match &violation.function {
        Some(name) => violation.message.replacen(name, &short_name(name), 1),
        None => violation.message.clone(),
    };
    match violation.artifact.as_ref().filter(|_| outcome.artifacts.len() > 1) {
        Some(artifact) => format!("{message} (in {artifact})"),
        None => message,
    }
}

/// Tells one build of a matrix from the others.
pub(super) fn title(outcome: &Outcome) -> String {
    let folder = outcome.folder.as_ref().map(|folder| format!(" in {folder}")).unwrap_or_default();
    let build = build(outcome.profile.as_deref(), &outcome.target);
    format!("{}{folder} · {build}", outcome.artifacts.join(", "))
}

pub(super) fn verdict(outcomes: &[Outcome]) -> String {
    if Verdict::of(outcomes) == Verdict::Pass {
        return "no stack regression".to_owned();
    }
    let violations = outcomes.iter().flat_map(|outcome| &outcome.violations);
    let rules: BTreeSet<_> = violations.clone().map(|violation| violation.rule.as_str()).collect();
    let count = counted(violations.count(), "violation");
    format!("the stack got worse: {count} of {}", Vec::from_iter(rules).join(", "))
}

pub(super) fn next_step(outcome: &Outcome) -> String {
    let accept = outcome.allowances.as_ref().map(|_| "accept the growth with the allowance above");
    let raise =
        outcome.violations.iter().any(|violation| violation.rule == BUDGET).then_some("raise the budget");
    let is_too_deep = outcome.violations.iter().any(|violation| is_about_depth(&violation.rule));
    let paths = is_too_deep.then_some("see the paths with `cargo frame-diff depth`");
    let is_only = |rule| outcome.violations.iter().all(|violation| violation.rule == rule);
    let fix = if is_only(MAX_SPILL_COST_GROWTH.name) {
        "keep fewer values alive in the loop"
    } else if is_only(ENDLESS_RECURSION.name) {
        "call what was meant in place of the function itself"
    } else if is_only(LOST_BOUND.name) {
        "use a loop in place of the recursion, or state its limit in the `depth` settings"
    } else {
        "move large values to the heap"
    };
    [Some(fix), accept, raise, paths].into_iter().flatten().collect::<Vec<_>>().join(", or ")
}
