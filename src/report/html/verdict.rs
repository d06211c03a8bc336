//! The verdict, and all that led to it.

use maud::{Markup, html};

use super::text::{code, left_out, plain, prose};
use crate::gate::outcome::{Outcome, Verdict, Violation};
use crate::report::depth::notes;
use crate::report::text::indented;
use crate::report::wording;
use crate::units::counted;

const OPEN_VIOLATIONS: usize = 5;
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

pub(super) fn section(outcome: &Outcome) -> Markup {
    let [before, after] = outcome.summary.averages();
    let totals = [wording::counts(&outcome.summary), format!("average {before:.2} → {after:.2} slots")];
    let totals =
        totals.into_iter().chain(wording::weighted(&outcome.summary)).chain(wording::metrics(outcome));
    html! {
        section.verdict aria-label="Verdict" {
            div {
                (warnings(&outcome.warnings))
                (violations(outcome))
                @for note in notes::of(outcome) {
                    @let text = html! { b { "Depth: " } (prose(&note.text)) };
                    div.finding {
                        @if note.details.is_empty() {
                            p { (text) }
                        } @else {
                            details {
                                summary { (text) } ul {
                                    @for detail in &note.details { li { (prose(detail)) } }
                                }
                            }
                        }
                    }
                }
                p { b { "Baseline: " } (plain(&outcome.baseline)) }
                p.quiet { (plain(&Vec::from_iter(totals).join(" · "))) }
                @if let Some(command) = &outcome.explain_command {
                    p { "See what grew with " (code(command)) }
                }
                @if let Some(allowances) = &outcome.allowances {
                    details {
                        summary { "To accept this, add to " (plain(&allowances.file)) }
                        @if allowances.toml.len() <= MOST_BYTES_OF_ALLOWANCES {
                            pre { (indented(&allowances.toml, "")) }
                        } @else {
                            p { "The allowances are too long for this page; the JSON report has them." }
                        }
                    }
                }
            }
            (thresholds(outcome))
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

fn violations(outcome: &Outcome) -> Markup {
    let listed = outcome.listed_violations();
    let mut each = listed.iter().map(|&(it, others)| violation(it, &wording::message(it, outcome), others));
    html! {
        @for violation in each.by_ref().take(OPEN_VIOLATIONS) { (violation) }
        @if listed.len() > OPEN_VIOLATIONS {
            details {
                summary { (counted(listed.len() - OPEN_VIOLATIONS, "more violation")) }
                @for violation in each.take(MOST_LISTED - OPEN_VIOLATIONS) { (violation) }
                (left_out(listed.len(), MOST_LISTED))
            }
        }
    }
}

/// `others` is the number of frames that grew for the same cause.
pub(super) fn violation(violation: &Violation, message: &str, others: usize) -> Markup {
    let names = violation.function.iter().flat_map(|name| [name.clone(), wording::short_name(name)]);
    let name = names.into_iter().find(|name| message.starts_with(name));
    html! {
        div.finding.error {
            p {
                b { "Error: " }
                @if let Some(name) = &name { (code(name)) }
                (prose(&message[name.map_or(0, |name| name.len())..]))
                @if let Some(others) = wording::others(others) { ", " (others) }
                @if let Some(location) = &violation.location {
                    " " span.quiet { (plain(&location.to_string())) }
                }
            }
            @if let Some(cause) = &violation.cause {
                p { b { "Cause: " } (prose(&cause.message)) }
                @if let Some(remedy) = &cause.remedy { p { b { "Help: " } (prose(remedy)) } }
            }
        }
    }
}

fn thresholds(outcome: &Outcome) -> Markup {
    let mark = |is_broken| html! { @if is_broken { td.worse { "✗ over" } } @else { td.better { "✓ ok" } } };
    html! {
        table.thresholds {
            thead { tr { th { "Threshold" } th.number { "Value" } th.number { "Limit" } th { "Result" } } }
            tbody {
                @for threshold in &outcome.thresholds {
                    tr {
                        td { (plain(&threshold.name)) }
                        td.number { (plain(&threshold.value)) }
                        td.limit { (plain(&threshold.limit)) }
                        @if threshold.is_off() { td {} } @else { (mark(threshold.exceeded)) }
                    }
                }
                @for budget in &outcome.budgets {
                    tr {
                        td { "budget " (code(&budget.pattern)) }
                        td.limit { (wording::budget_use(budget)) }
                        td.limit { (budget.limit.as_setting()) }
                        (mark(budget.headroom.is_none()))
                    }
                }
            }
        }
    }
}
