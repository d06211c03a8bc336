//! A bar for each stack, before and after, against its size.

use maud::{Markup, html};

use super::text::{code, left_out, plain, prose};
use crate::gate::outcome::Violation;
use crate::graph::result::Depths;
use crate::name::short_name;
use crate::report::depth::fit::{self, Fit, Stack};
use crate::units::Bytes;

const OPEN: usize = 4;
const MOST: usize = 32;
/// The least width that is drawn, in percent of a bar. A stack that is hardly used must not look unused.
const LEAST_WIDTH: f64 = 0.4;

pub(super) fn bars(depths: &Depths, violations: &[Violation]) -> Markup {
    let stacks = fit::stacks(depths, violations);
    let names_artifact = stacks.windows(2).any(|pair| pair[0].0.root.artifact != pair[1].0.root.artifact);
    let mut each = stacks.iter().take(MOST).map(|&(it, _)| stack(it, names_artifact));
    html! {
        @for stack in each.by_ref().take(OPEN) { (stack) }
        @if stacks.len() > OPEN {
            details {
                summary { "The other stacks" }
                @for stack in each { (stack) }
                (left_out(stacks.len(), MOST))
            }
        }
    }
}

pub(super) fn mark(fit: Fit) -> Markup {
    match fit.is_sure_to_fit() {
        Some(true) => html! { b.better { "✓" } },
        Some(false) => html! { b.worse { "✗" } },
        None => html! {},
    }
}

fn stack(stack: Stack<'_>, names_artifact: bool) -> Markup {
    let root = stack.root;
    let before = stack.used_before().map(|used| (used, root.base_stack_size.or(root.stack_size)));
    let now = (stack.used(), root.stack_size);
    let widest = before.into_iter().chain([now]).map(|(used, size)| used.max(size.unwrap_or_default())).max();
    let bar = |label, side| bar(label, side, widest.unwrap_or_default(), stack.figure.bounded);
    html! {
        div.stack {
            p {
                (mark(stack.fit())) " " (code(&short_name(&root.name)))
                @if names_artifact { " in " (plain(&root.artifact)) }
                " " (prose(&stack.answer()))
            }
            @if let Some(before) = before { (bar("before", before)) }
            (bar("now", now))
        }
    }
}

fn bar(label: &str, (used, size): (Bytes, Option<Bytes>), widest: Bytes, is_bound: bool) -> Markup {
    let share =
        |bytes: Bytes| format!("{:.2}%", (100.0 * bytes.0 as f64 / widest.0.max(1) as f64).max(LEAST_WIDTH));
    html! {
        div.bar {
            span.quiet { (label) }
            svg aria-hidden="true" {
                @if let Some(size) = size { rect.size width=(share(size)) {} }
                rect.used.(label) width=(share(used)) {}
                @if let Some(size) = size.filter(|&size| used > size) {
                    rect.over x=(share(size)) width=(share(used - size)) {}
                }
            }
            span.number {
                @if !is_bound { "≥" } (used)
                @if let Some(size) = size { " of " (size.in_words()) }
            }
        }
    }
}
