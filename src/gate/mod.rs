//! Judges a diff by the user's settings.

mod budgets;
mod causes;
mod classify;
pub(crate) mod depth;
pub(crate) mod findings;
mod guesses;
pub(crate) mod outcome;
mod owners;
mod per_function;
mod remedy;
pub(crate) mod rule;
mod scope;
pub(crate) mod settings;
mod spills;
pub(crate) mod thresholds;
mod totals;
mod weights;

use std::cmp::Reverse;

pub(crate) use self::budgets::{BUDGET, overrun as budget_overrun};
use self::classify::{Classified, Judged};
use self::depth::{Examined, Stacks};
use self::findings::{Case, Clues};
use self::outcome::{DepthOutcome, Outcome, Status, Verdict, Violation};
use self::per_function::PerFunction;
use self::rule::{RuleError, Rules};
use self::settings::Settings;
use self::thresholds::table::{MAX_FRAME, MAX_SPILL_COST_GROWTH};
use self::totals::Totals;
use crate::diff::{Diff, Entry, Sides};
use crate::model::{Batch, Frame, Pattern, Source};
use crate::name;
use crate::units::{Bytes, counted};

#[derive(Debug, thiserror::Error)]
pub(crate) enum GateError {
    #[error("the budget for {0}")]
    UnusedBudget(String),
    #[error("the `ignore` patterns cover every paired function, so nothing was judged; narrow them")]
    AllIgnored,
    #[error("the root {0}")]
    UnusedRoot(String),
    #[error("no root was found, so no depth was judged; name one with `--root`")]
    NoRoots,
    #[error(
        "depth needs the calls between functions, and figures from {0} have none; measure a binary of a supported architecture"
    )]
    NoCalls(Source),
    #[error(
        "the {0} has no spill costs to hold against max-spill-cost-growth; they need an optimised profile, and a batch file has them only from `cargo frame-diff save --spills`"
    )]
    NoSpills(&'static str),
    #[error(transparent)]
    Rule(#[from] RuleError),
}

/// How many roots of an artifact a result lists, deepened ones first. One that breaks a limit is always listed.
const ROOTS_IN_A_RESULT: usize = 8;

/// `baseline` says in words what the diff's base is.
pub(crate) fn judge(diff: &Diff<'_>, settings: &Settings, baseline: &str) -> Result<Outcome, GateError> {
    judge_with(diff, settings, baseline, |_, _| Clues::default())
}

/// On a failure, `investigate` gets the functions that the violations lead to, and finds clues to their causes.
pub(crate) fn judge_with(
    diff: &Diff<'_>,
    settings: &Settings,
    baseline: &str,
    investigate: impl for<'a> FnOnce(&mut Outcome, &[&'a Entry<'a>]) -> Clues,
) -> Result<Outcome, GateError> {
    let settings = &settings.with_roots_in(diff.new);
    let per_function = PerFunction::new(&settings.thresholds);
    let spill_limit = settings.thresholds.get(&MAX_SPILL_COST_GROWTH);
    let Classified { mut functions, unused_patterns, lapsed } = classify::classify(&diff.entries, settings);
    let is_first = diff.base.is_some_and(|base| base.artifacts.is_empty());
    let counts = |judged: &Judged<'_>| is_first || matches!(judged.entry.sides, Sides::Both { .. });
    if !functions.iter().any(|judged| counts(judged) && !judged.is_ignored) {
        return Err(GateError::AllIgnored);
    }
    sort_by_importance(&mut functions);
    let stacks = Stacks::of_diff(diff, &functions, settings)?;
    if let Some(stacks) =
        stacks.as_ref().filter(|_| !settings.rule.is_empty() || !settings.metrics.is_empty())
    {
        stacks.add_depths(&mut functions);
    }
    let mut totals = Totals::of(&functions, diff.new, &settings.thresholds);
    totals.summary.weighted =
        settings.weights.as_ref().map(|profile| weights::averages(profile, &functions, diff.new.slot_bytes));
    spills::check_known(diff, spill_limit)?;

    let (mut violations, mut offenders) = (Vec::new(), Vec::new());
    for judged in &functions {
        let mut found = per_function.violations(judged);
        found.extend(spills::violation(judged, spill_limit));
        offenders.extend((!found.is_empty()).then_some(judged));
        violations.extend(found);
    }
    let budgets = budgets::check(diff, settings, &mut violations)?;
    let depth =
        stacks.as_ref().map(|stacks| stacks.examine(ROOTS_IN_A_RESULT)).transpose()?.unwrap_or_default();
    violations.extend(depth.violations);
    let ruling = Rules::of(settings)?.judge(&functions, &totals.summary, diff, settings)?;
    violations.extend(ruling.violations);
    offenders.extend(ruling.offenders);
    let manifest = diff.new.artifacts.first().and_then(|artifact| artifact.manifest.as_ref());
    violations
        .extend(totals.violations().map(|violation| Violation { manifest: manifest.cloned(), ..violation }));
    guesses::mark(&mut violations, diff, settings);

    let mut warnings = diff.warnings.clone();
    let unused = unused_patterns.iter().filter(|(_, pattern)| !settings.is_about_unselected(pattern));
    let causes = Pattern::explain_no_matches(unused.clone().map(|&(_, pattern)| pattern), diff.new);
    warnings.extend(unused.zip(causes).map(|((kind, _), cause)| format!("the {kind} {cause}")));
    warnings.extend(lapsed.iter().filter(|_| !violations.is_empty()).filter_map(|(allowance, sum)| {
        let (first, most) = (allowance.function.first()?, allowance.total?.0);
        Some(format!(
            "the allowance for `{first}` does not hold: its frames add up to {sum} bytes, over total = {}",
            most.0
        ))
    }));
    warnings.extend(per_function::tolerance_warning(&settings.thresholds, &functions));
    warnings.extend(settings.explain_inlining(diff.new));
    warnings.extend(diff.new.coverage_warnings());
    warnings.extend(unjudged_warning(&functions, settings));
    warnings.extend(depth.warnings);
    warnings.extend(totals.summary.weighted.as_ref().and_then(weights::warning));
    warnings.extend(spills::warning(&functions, spill_limit));
    warnings.extend(ruling.warnings);
    let skipped_lines: Vec<_> =
        diff.base.into_iter().chain([diff.new]).flat_map(|batch| &batch.skipped).cloned().collect();
    warnings.extend(skipped_lines.iter().map(ToString::to_string));
    let mut outcome = Outcome {
        format: outcome::FORMAT,
        verdict: Verdict::on(&violations),
        baseline: baseline.to_owned(),
        target: diff.new.target.clone(),
        profile: diff.new.profile.clone(),
        artifacts: diff.new.artifacts.iter().map(|artifact| artifact.name.clone()).collect(),
        feature_flags: Vec::new(),
        folder: None,
        warnings,
        thresholds: totals
            .thresholds()
            .into_iter()
            .chain(per_function.thresholds(&functions, &violations))
            .chain(depth.thresholds)
            .chain(spills::threshold(&functions, spill_limit))
            .chain(ruling.thresholds)
            .collect(),
        metrics: ruling.metrics,
        skipped_lines,
        slot_bytes: diff.new.slot_bytes,
        budgets,
        depth: Some(depth.depths).filter(|depths| !depths.roots.is_empty()),
        findings: Vec::new(),
        allowances: None,
        hangs_on_guess: violations.iter().any(|violation| violation.hangs_on_guess)
            || (depth.wants_types && violations.is_empty()),
        violations,
        changes: functions
            .iter()
            .filter(|judged| judged.status != Status::Unchanged)
            .map(Judged::to_change)
            .collect(),
        summary: totals.summary.clone(),
        causes: Vec::new(),
        explanations: Vec::new(),
        explain_command: None,
    };
    let case = Case { diff, settings, functions: &functions, offenders: &offenders, totals: &totals };
    findings::add(&mut outcome, &case, investigate);
    Ok(outcome)
}

/// Judges the depth of one build by itself.
pub(crate) fn judge_depth(batch: &Batch, settings: &Settings) -> Result<DepthOutcome, GateError> {
    let settings = &settings.with_roots_in(batch);
    let Examined { depths, violations, thresholds, mut warnings, .. } =
        Stacks::of_batch(batch, settings)?.examine(usize::MAX)?;
    if depths.roots.is_empty() {
        return Err(GateError::NoRoots);
    }
    warnings.extend(settings.explain_inlining(batch));
    warnings.extend(batch.leaves_out());
    warnings.extend(batch.coverage_warnings());
    Ok(DepthOutcome {
        format: outcome::FORMAT,
        verdict: Verdict::on(&violations),
        target: batch.target.clone(),
        profile: batch.profile.clone(),
        artifacts: batch.artifacts.iter().map(|artifact| artifact.name.clone()).collect(),
        warnings,
        thresholds,
        violations,
        depths,
    })
}

/// Sorts only the functions that changed, which are few, and puts them before the others.
fn sort_by_importance(functions: &mut Vec<Judged<'_>>) {
    let least = (Reverse(Bytes::ZERO), Status::Unchanged, Reverse(Bytes::ZERO));
    let mut others: Vec<_> = functions.extract_if(.., |judged| importance(judged) != least).collect();
    others.sort_by_cached_key(importance);
    functions.splice(..0, others);
}

/// Largest change first, where bytes that only moved or are ignored count for nothing.
fn importance(judged: &Judged<'_>) -> (Reverse<Bytes>, Status, Reverse<Bytes>) {
    let [before, after] = [judged.entry.sides.base(), judged.entry.sides.current()]
        .map(|side| side.and_then(|function| function.frame.bytes()).unwrap_or_default());
    let difference = (before - after).max(after - before);
    let weight = match judged.status {
        Status::Uncertain => Bytes(u64::MAX),
        Status::Worsened | Status::Added | Status::Allowed => judged.entry.shift.growth,
        Status::Improved => difference,
        Status::Moved | Status::Removed | Status::Ignored | Status::Unchanged => Bytes::ZERO,
    };
    (Reverse(weight), judged.status, Reverse(difference))
}

/// Names the functions that a size threshold applies to, but that have no exact size.
fn unjudged_warning(functions: &[Judged<'_>], settings: &Settings) -> Option<String> {
    let has_max_frame = settings.thresholds.get(&MAX_FRAME).is_on();
    let is_unjudged = |judged: &&Judged<'_>| {
        let applies = has_max_frame || judged.status == Status::Added;
        applies
            && !judged.is_ignored
            && judged.allowance.is_none()
            && judged.entry.sides.current().is_some_and(|new| !matches!(new.frame, Frame::Exact(_)))
    };
    let names: Vec<_> = functions.iter().filter(is_unjudged).map(|judged| &judged.function().name).collect();
    Some(format!(
        "the limits on size cannot be checked for {} with a dynamic or unknown frame, such as `{}`",
        counted(names.len(), "function"),
        name::shortened(names.first()?, 80)
    ))
}
