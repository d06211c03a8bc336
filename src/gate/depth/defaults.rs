//! The rules on a root that hold with no settings. They fail a root only for a path without a guessed call.

use super::facts::{Finding, RootFacts};
use super::likely;
use super::parting::Change;
use crate::gate::thresholds::InForce;
use crate::gate::thresholds::limit::Limit;
use crate::gate::thresholds::table::{MAX_GROWTH, MAX_NEW_FRAME, STACK_SIZE};
use crate::graph::Paths;
use crate::graph::result::Gap;
use crate::runtime::RootKind;
use crate::units::Bytes;

/// A root may grow by one part in this many of its stack, and by at most `MOST_GROWTH`.
const PARTS_OF_THE_STACK: u64 = 20;
const MOST_GROWTH: Bytes = Bytes::kibibytes(64);
/// The least growth that the default allows where `stack-size` is set. The user has said how much stack is enough,
/// and a twentieth of a small one would fail nearly every edit.
const ALWAYS_WITHIN_A_GIVEN_STACK: Bytes = Bytes::kibibytes(1);
/// The least growth that the default allows for an RTOS's task, whose stack is often only a few hundred bytes.
const ALWAYS_WITHIN_A_TASK: Bytes = Bytes(256);

const LEADS_ELSEWHERE: &str = ". That path goes through a pointer, which may well lead elsewhere";

/// A root that fitted its stack no longer does. One that did not fit before gets a warning.
pub(super) fn overflows(facts: &RootFacts<'_>, limit: InForce) -> Option<Finding> {
    let (size, figure) = (facts.root.usable_stack()?, facts.figure());
    // Nothing says on which stack a library's caller runs it.
    let is_callers =
        facts.root.has_default_stack && matches!(facts.root.kind, RootKind::Export | RootKind::Uncalled);
    if figure.bytes <= size || is_callers {
        return None;
    }
    let words = format!("can use {figure} bytes, over {}", facts.stack_in_words()?);
    let is_sure = figure.known() > size;
    let warning = |words| {
        let is_worth_it = is_sure || !facts.root.has_default_stack;
        Finding { words: is_worth_it.then_some(words), ..Finding::warning(String::new()) }
    };
    if !facts.sides.is_compared || limit.limit == Limit::Off {
        return Some(warning(words));
    }
    let paths = Paths { panics: facts.settings.depth.counts_panics(), guesses: false };
    let Some(change) = Change::of(facts.sides, facts.function, paths) else {
        let finding = Finding::violation(format!("is a new root that {words}"), figure.known());
        return Some(if is_sure { finding } else { warning(words).hanging_if(true) });
    };
    let (base_size, base_bytes) = (facts.base_stack()?, figure.base_bytes?);
    let base_size = base_size - facts.root.stack_reserved.unwrap_or_default();
    if change.before > base_size {
        return Some(warning(format!(
            "{words}, and did not fit in the baseline either, with {}",
            change.before
        )));
    }
    // A call that was a guess and is now direct makes the known path longer, and the stack no deeper.
    let has_less_room = figure.bytes - size > base_bytes - base_size;
    if !is_sure || (!has_less_room && facts.sides.lacks_types()) {
        return Some(warning(words + facts.sides.if_guesses_are_real()).hanging_if(is_sure || has_less_room));
    }
    if change.now - change.bytes_in_doubt() <= size {
        return Some(warning(words + LEADS_ELSEWHERE));
    }
    let cause = change.cause().map(|cause| format!("; {cause}")).unwrap_or_default();
    let words = format!("{words}, where the baseline used {}{cause}", change.before);
    Some(Finding::violation(words, figure.known()).showing(change).with_smaller_stack(facts))
}

pub(super) fn got_too_much_deeper(facts: &RootFacts<'_>, limit: InForce) -> Option<Finding> {
    let (most, figure) = (most_growth(facts)?, &facts.root.without_panics);
    let is_share = facts.root.stack_size.is_some_and(|size| size.0 / PARTS_OF_THE_STACK == most.0);
    let limit =
        format!("{} = {}{}", limit.name, most.in_words(), if is_share { " (5% of its stack)" } else { "" });
    let (base, partner) = facts.sides.partner(facts.function)?;
    let has_grown = figure.growth() > most;
    let hands_down_more = || {
        figure.known() > most && likely::heavier_value(facts.sides, facts.function, Paths::KNOWN).is_some()
    };
    if figure.known() - base.depth(partner, Paths::KNOWN) <= most && !hands_down_more() {
        // The depth with guesses can jump when a new method merely joins a slot, so something must have grown too.
        if has_grown && facts.hidden_growth() > most {
            let words = format!("got {} bytes deeper, over {limit}", figure.growth());
            return Some(Finding::warning(words + facts.sides.if_guesses_are_real()).hanging_if(true));
        }
        return Finding::doubt_if(has_grown || facts.hidden_growth() > most);
    }
    let change = Change::of(facts.sides, facts.function, Paths::KNOWN)?;
    let growth = change.now - change.before;
    if growth - change.excused() <= most {
        return None;
    }
    let mut words = format!("got {growth} bytes deeper ({} → {}), over {limit}", change.before, change.now);
    words.extend(change.cause().map(|cause| format!("; {cause}")));
    if !has_grown && facts.sides.lacks_types() {
        let doubt =
            ". The baseline may have gone as deep through a pointer; builds with `debug = 2` would tell";
        return Some(Finding::warning(words + doubt).hanging_if(true));
    }
    if growth - change.excused() - change.bytes_in_doubt() <= most {
        return Some(Finding::warning(words + LEADS_ELSEWHERE));
    }
    Some(Finding::violation(words, change.now).showing(change))
}

/// The default limit on the growth of a root's depth. A user who lets one frame grow by more has accepted as much for
/// the stack, so `max-growth` and `max-new-frame` raise it. `None` if either of those is set to `off`.
fn most_growth(facts: &RootFacts<'_>) -> Option<Bytes> {
    // A size from the settings holds for both sides, whatever their binaries say.
    let is_stack_given = facts.limits.get(&STACK_SIZE).is_on();
    let stack = facts.root.stack_size.max(facts.base_stack().filter(|_| !is_stack_given));
    let share = stack.map_or(MOST_GROWTH, |size| Bytes(size.0 / PARTS_OF_THE_STACK).min(MOST_GROWTH));
    let share = if is_stack_given { share.max(ALWAYS_WITHIN_A_GIVEN_STACK) } else { share };
    let is_task = !facts.sides.new.artifact.functions[facts.function].task_stacks.is_empty();
    let share = if is_task { share.max(ALWAYS_WITHIN_A_TASK) } else { share };
    let given = [MAX_GROWTH, MAX_NEW_FRAME].map(|row| facts.limits.get(&row));
    given
        .into_iter()
        .filter(|limit| limit.is_set)
        .try_fold(share, |most, limit| Some(most.max(limit.bytes()?)))
}

/// A root had a bound, and the workspace's code took it away.
pub(in crate::gate) fn lost_its_bound(facts: &RootFacts<'_>, limit: InForce) -> Option<Finding> {
    if !limit.is_on() || !(limit.is_set || facts.settings.judges_stacks()) {
        return None;
    }
    let (base, partner) = facts.sides.partner(facts.function)?;
    let (unknown, culprit) = facts
        .sides
        .new
        .own_unknown_at(facts.function, Paths::KNOWN)
        .or_else(|| facts.sides.new.own_unknown_at(facts.function, Paths::WITHOUT_PANICS))?;
    // A callback that a library's export is handed comes from the library's caller, who must bound it.
    let is_callers = facts.root.kind == RootKind::Export && unknown.kind == Gap::UnresolvedCall;
    // A frame that stops being exact already fails under `certainty`.
    let has_own_rule = matches!(unknown.kind, Gap::DynamicFrame | Gap::UnknownFrame)
        && culprit
            .and_then(|it| facts.sides.partner(it))
            .is_some_and(|(_, old)| base.artifact.functions[old].frame.is_exact());
    let is_excused = culprit.is_some_and(|it| facts.sides.excused[it]);
    let panics = facts.settings.depth.counts_panics();
    if is_callers || has_own_rule || is_excused || !base.is_bounded(partner, Paths { panics, guesses: false })
    {
        return None;
    }
    let before = base.summary(partner, panics);
    let is_sure = !facts.sides.new.is_bounded(facts.function, Paths::KNOWN);
    // Only guesses kept the baseline from a bound, so with types it may turn out to have had one.
    if !before.bounded {
        return Finding::doubt_if(is_sure || base.own_unknown(partner).is_none());
    }
    let words = format!("had a bound of {before} bytes, and now has none, because of {unknown}");
    let finding = if is_sure {
        Finding::unbounded(words, facts.figure().known(), &unknown).hanging_if(false)
    } else {
        Finding::warning(words + facts.sides.if_guesses_are_real()).hanging_if(true)
    };
    let change = Change::of(facts.sides, facts.function, Paths { panics, guesses: false });
    Some(Finding { culprit, parting: change.and_then(Change::parting), ..finding })
}
