//! The verdict, and all that led to it.

use maud::{Markup, html};

use super::stacks;
use super::text::{code, left_out, plain, prose, settings};
use crate::gate::findings::Finding;
use crate::gate::outcome::{Outcome, Verdict, Violation};
use crate::location::Location;
use crate::report::depth::{fit, notes};
use crate::report::wording::{self, Consequence};
use crate::units::counted;

const OPEN_FINDINGS: usize = 5;
const OPEN_CONSEQUENCES: usize = 3;
const MOST_LISTED: usize = 200;
const MOST_BYTES_OF_ALLOWANCES: usize = 100_000;

pub(super) fn badge(verdict: Verdict) -> Markup {
    match verdict {
        Verdict::Pass => html! { span.badge.better { "✓ Pass" } },
        Verdict::Fail => html! { span.badge.worse { "✗ Fail" } },
    }
}

/// The contents of a page on several builds.
pub(super) fn builds(outcomes: &[Outcome]) -> Markup {
    html! {
        nav aria-label="Builds" {
            @for (place, outcome) in outcomes.iter().enumerate() {
                p {
                    (badge(outcome.verdict)) " "
                    a href={ "#build-" (place) } {
                        (plain(&wording::title(outcome)))
                    }
                }
            }
        }
    }
}

/// In the order of a reader's questions: what got worse, does it still fit, why, and what to do.
pub(super) fn section(outcome: &Outcome) -> Markup {
    let totals = [wording::counts(&outcome.summary), wording::average(outcome)];
    let totals =
        totals.into_iter().chain(wording::weighted(&outcome.summary)).chain(wording::metrics(outcome));
    html! {
        section.verdict aria-label="Verdict" {
            div {
                (warnings(&outcome.warnings))
                @if !outcome.findings.is_empty() { h3 { "What got worse" } (findings(outcome)) }
                (stacks(outcome))
                (reasons(outcome))
                @if !outcome.findings.is_empty() { h3 { "What to do" } (remedies(outcome)) }
            }
            div {
                (thresholds(outcome))
                p { b { "Baseline: " } (plain(&outcome.baseline)) }
                p.quiet { (plain(&Vec::from_iter(totals).join(" · "))) }
            }
        }
    }
}

fn stacks(outcome: &Outcome) -> Markup {
    let answers = fit::answers(outcome);
    // No bar can show a recursion without an end.
    let depths = outcome.depth.as_ref().filter(|_| fit::endless(outcome).is_none());
    html! {
        @if !answers.is_empty() { h3 { "Does it still fit?" } }
        @if let Some(depths) = depths { (stacks::bars(depths, &outcome.violations)) }
        @else {
            @for answer in answers {
                p { (stacks::mark(answer.fit)) " " @if let Some(name) = &answer.name { (code(name)) " " } (prose(&answer.words)) }
            }
        }
    }
}

fn reasons(outcome: &Outcome) -> Markup {
    let notes = notes::of(outcome);
    html! {
        @if !notes.is_empty() { h3 { @if outcome.findings.is_empty() { "What changed" } @else { "Why" } } }
        @for note in notes {
            div.finding {
                p { (prose(&note.text)) }
                @if !note.details.is_empty() { ul { @for detail in &note.details { li { (prose(detail)) } } } }
            }
        }
    }
}

fn remedies(outcome: &Outcome) -> Markup {
    html! {
        ul.remedies {
            @for finding in outcome.findings.iter().take(MOST_LISTED) {
                @if let Some(help) = &finding.help {
                    li {
                        b { "Fix" }
                        @if let Some(subject) = wording::reminder(finding, outcome) { " for " (code(&subject)) }
                        ": " (prose(help))
                    }
                }
            }
            @if let Some(command) = &outcome.explain_command { li { "See what grew with " (code(command)) } }
        }
        @if let Some(allowances) = &outcome.allowances {
            @if allowances.toml.len() <= MOST_BYTES_OF_ALLOWANCES {
                p { "If the change is safe, accept it by adding this to " (plain(&allowances.file)) ", with your reason:" }
                (settings(&allowances.toml))
            } @else {
                p { "The settings that accept this are too long for this page; the JSON report has them." }
            }
        }
    }
}

pub(super) fn warnings(warnings: &[String]) -> Markup {
    html! {
        @for warning in warnings.iter().take(MOST_LISTED) {
            div.finding.warning { p { b { "Warning: " } (prose(warning)) } }
        }
        (left_out(warnings.len(), MOST_LISTED))
    }
}

fn findings(outcome: &Outcome) -> Markup {
    let (count, mut each) = (outcome.findings.len(), outcome.findings.iter().map(|it| finding(it, outcome)));
    html! {
        @for finding in each.by_ref().take(OPEN_FINDINGS) { (finding) }
        @if count > OPEN_FINDINGS {
            details {
                summary { (counted(count - OPEN_FINDINGS, "more finding")) }
                @for finding in each.take(MOST_LISTED - OPEN_FINDINGS) { (finding) }
                (left_out(count, MOST_LISTED))
            }
        }
    }
}

fn finding(finding: &Finding, outcome: &Outcome) -> Markup {
    let consequences = wording::consequences(finding, outcome, Some(MOST_LISTED));
    let (open, rest) = consequences.split_at(consequences.len().min(OPEN_CONSEQUENCES));
    let list = |all: &[Consequence]| html! { ul { @for it in all { li { (with_name(&it.text, it.function.as_ref())) } } } };
    let (message, name) = (wording::headline(finding, outcome), wording::leading_name(finding, outcome));
    html! {
        div.finding.error {
            (error(&message, name.as_ref(), finding.location.as_ref()))
            @if !open.is_empty() { (list(open)) }
            @if !rest.is_empty() { details { summary { "Its other violations" } (list(rest)) } }
        }
    }
}

/// For `depth`, which has no findings.
pub(super) fn violation(violation: &Violation) -> Markup {
    html! { div.finding.error { (error(&violation.message, violation.function.as_ref(), violation.location.as_ref())) } }
}

fn error(message: &str, name: Option<&String>, location: Option<&Location>) -> Markup {
    html! {
        p {
            b { "Error: " } (with_name(message, name))
            @if let Some(location) = location { " " span.quiet { (plain(&location.to_string())) } }
        }
    }
}

/// Sets the name that a text starts with as code.
fn with_name(text: &str, name: Option<&String>) -> Markup {
    match name.and_then(|name| Some((name, text.strip_prefix(name)?))) {
        Some((name, rest)) => html! { (code(name)) (prose(rest)) },
        None => prose(text),
    }
}

fn thresholds(outcome: &Outcome) -> Markup {
    let mark = |holds| match holds {
        Some(true) => html! { td.better { "✓ ok" } },
        Some(false) => html! { td.worse { "✗ over" } },
        None => html! { td.same { "? no bound" } },
    };
    html! {
        table.thresholds {
            thead { tr { th { "Threshold" } th.number { "Value" } th.number { "Limit" } th { "Result" } } }
            tbody {
                @for threshold in &outcome.thresholds {
                    tr {
                        td { (plain(&threshold.name)) }
                        td.limit { (plain(&threshold.value)) }
                        td.limit { (plain(&threshold.limit)) }
                        @if threshold.is_off() { td {} } @else { (mark(threshold.holds())) }
                    }
                }
                @for budget in &outcome.budgets {
                    tr {
                        td { "budget " (code(&budget.pattern)) }
                        td.limit { (wording::budget_use(budget)) }
                        td.limit { (budget.limit.as_setting()) }
                        (mark(Some(budget.headroom.is_some())))
                    }
                }
            }
        }
    }
}
