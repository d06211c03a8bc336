//! The checks of the limits that the user sets on a root. They go by every call that may happen.

use super::defaults;
use super::facts::{Finding, RootFacts};
use crate::gate::thresholds::InForce;
use crate::gate::thresholds::limit::Limit;
use crate::gate::thresholds::table::MAX_DEPTH;
use crate::graph::result::Unknown;
use crate::runtime::RootKind;
use crate::units::Bytes;

pub(in crate::gate) fn bytes(facts: &RootFacts<'_>) -> Option<Bytes> {
    Some(facts.figure().bytes)
}

pub(in crate::gate) fn growth(facts: &RootFacts<'_>) -> Option<Bytes> {
    Some(facts.figure().growth().max(facts.root.without_panics.growth()))
}

pub(in crate::gate) fn headroom(facts: &RootFacts<'_>) -> Option<Bytes> {
    Some(facts.root.usable_stack()? - facts.figure().bytes)
}

pub(in crate::gate) fn is_too_deep(facts: &RootFacts<'_>, limit: InForce) -> Option<Finding> {
    overrun(facts, limit, limit.bytes()?).or_else(|| lacks_bound(facts, limit))
}

pub(in crate::gate) fn overflows(facts: &RootFacts<'_>, limit: InForce) -> Option<Finding> {
    let unbounded = || Some(needs_bound(facts, limit, forbidden_unknown(facts)?));
    if let Some(size) = limit.bytes() {
        return overrun(facts, limit, size).or_else(unbounded).or_else(|| has_less_ram(facts, limit));
    }
    // Nobody chose a platform's default, so it asks for no bound.
    let asks_for_bound = limit.limit != Limit::Off && !facts.root.has_default_stack;
    match defaults::overflows(facts, limit) {
        Some(violation) if violation.need.is_some() => Some(violation),
        other => unbounded().filter(|_| asks_for_bound).or(other),
    }
}

/// Warns where firmware keeps to the given `stack-size`, but not to the stack that its statics leave. It is an easy
/// mistake to give the size of the whole RAM.
fn has_less_ram(facts: &RootFacts<'_>, limit: InForce) -> Option<Finding> {
    let is_firmware =
        facts.root.kind == RootKind::Start && !facts.sides.new.artifact.linkage.statics.is_empty();
    let left = facts.sides.new.stack_of(facts.function).filter(|_| is_firmware)?.bytes;
    let words = format!(
        "keeps to {limit}, but the statics leave its stack only {left} bytes, and it uses {}",
        facts.figure()
    );
    (facts.figure().known() > left).then(|| Finding::warning(words))
}

pub(in crate::gate) fn has_too_little_room(facts: &RootFacts<'_>, limit: InForce) -> Option<Finding> {
    let (least, figure) = (limit.bytes()?, facts.figure());
    let Some(size) = facts.root.usable_stack() else {
        return Some(Finding::warning(format!("has no known stack to hold against {limit}; set stack-size")));
    };
    if figure.bytes + least <= size {
        return lacks_bound(facts, limit);
    }
    let (left, stack) = (size - figure.bytes, facts.stack_in_words()?);
    let words = format!("can use {figure} bytes, which leaves {left} of {stack}, under {limit}");
    let finding = Finding::violation(words, figure.bytes).with_smaller_stack(facts);
    Some(finding.hanging_if(figure.known() + least <= size))
}

/// A deep panic path would hide growth elsewhere, so both figures count.
pub(in crate::gate) fn got_too_much_deeper(facts: &RootFacts<'_>, limit: InForce) -> Option<Finding> {
    if !limit.is_set {
        return defaults::got_too_much_deeper(facts, limit);
    }
    let (most, plain) = (limit.bytes()?, &facts.root.without_panics);
    for (figure, place) in [(plain, ""), (facts.figure(), " on a panic's path")] {
        if let Some(base) = figure.base_bytes.filter(|_| figure.growth() > most) {
            let words =
                format!("got {} bytes deeper{place} ({base} → {figure}), over {limit}", figure.growth());
            return Some(
                Finding::violation(words, facts.figure().bytes).hanging_if(figure.known() - base <= most),
            );
        }
    }
    if let Some(unknown) = facts.new_own_unknown() {
        let words = format!("may have grown by more than {limit}, since it now has {unknown}");
        return Some(Finding::unbounded(words, facts.figure().known(), &unknown));
    }
    let is_new = facts.sides.base.is_some() && plain.base_bytes.is_none();
    if is_new && plain.bytes > most {
        let other = MAX_DEPTH.name;
        let words = format!("is a new root that uses {plain} bytes, which {limit} cannot judge; {other} can");
        return Some(Finding::warning(words));
    }
    Finding::doubt_if(facts.hidden_growth() > most)
}

fn overrun(facts: &RootFacts<'_>, limit: InForce, most: Bytes) -> Option<Finding> {
    let (figure, plain) = (facts.figure(), &facts.root.without_panics);
    if figure.bytes <= most {
        return None;
    }
    let mut words = format!("can use {figure} bytes of stack, over {limit}");
    words.extend(
        figure
            .base_bytes
            .filter(|&base| base > most)
            .map(|base| format!(", as the baseline did with {base}")),
    );
    words.extend((plain.bytes <= most).then(|| format!("; without panics it is {plain}")));
    Some(Finding::violation(words, figure.bytes).hanging_if(figure.known() <= most))
}

/// Only what the workspace's own code leaves unknown is a violation, since only that can be mended.
fn lacks_bound(facts: &RootFacts<'_>, limit: InForce) -> Option<Finding> {
    let own = facts.sides.new.own_unknown(facts.function);
    if let Some(unknown) = own.as_ref().or(forbidden_unknown(facts)) {
        return Some(needs_bound(facts, limit, unknown));
    }
    let figure = facts.figure();
    Some(Finding::warning(format!("{}; it uses {figure} bytes", no_bound(limit, figure.unknowns.first()?))))
}

/// Under `require-bound`, whatever is unknown breaks a limit.
fn forbidden_unknown<'a>(facts: &'a RootFacts<'_>) -> Option<&'a Unknown> {
    facts.figure().unknowns.first().filter(|_| facts.settings.depth.require_bound == Some(true))
}

fn no_bound(limit: InForce, unknown: &Unknown) -> String {
    let against = limit.bytes().map_or("its stack".to_owned(), |_| limit.to_string());
    format!("has no bound to hold against {against}, because of {unknown}")
}

fn needs_bound(facts: &RootFacts<'_>, limit: InForce, unknown: &Unknown) -> Finding {
    let words = no_bound(limit, unknown) + "; state what you know of it in the `depth` settings";
    Finding::unbounded(words, facts.figure().known(), unknown)
}
