//! Without optimisation no two values share a slot, so a frame holds all arms of a `match` at once.
//!
//! Debug info does not say which arm a temporary is in, so the evidence is the source.

use std::ops::RangeInclusive;

use super::case::{Case, GrownSlot, growth_of};
use super::named::{Cause, CauseKind};
use crate::explain::slot::Contents;
use crate::location::Location;
use crate::units::Bytes;

const LEAST_ARMS: usize = 3;
/// Slots below this size are in every function, and so are no evidence of a `match`.
const LEAST_BYTES: Bytes = Bytes(24);

#[derive(Debug, PartialEq)]
struct Match {
    lines: RangeInclusive<u64>,
    arms: usize,
}

pub(super) fn find(case: &Case<'_>, grown: &[GrownSlot<'_>]) -> Option<Cause> {
    let function = case.evidence.location().filter(|_| case.evidence.is_unoptimised())?;
    let Match { lines, arms } = largest_match(case.evidence.source.as_deref()?, function.line)?;
    let may_be_in_arm = |slot: &Contents| {
        let is_inside = |at: &Location| at.file == function.file && lines.contains(&at.line);
        slot.bytes >= LEAST_BYTES && slot.owner().is_none_or(|owner| owner.place().is_some_and(is_inside))
    };
    let count = case.new.values().filter(|slot| may_be_in_arm(&slot.contents)).count();
    let grown: Vec<_> = grown.iter().filter(|slot| may_be_in_arm(slot.new)).copied().collect();
    // With optimisation, all these values could have shared the largest one's slot, so only the rest is due to the
    // `match`.
    let largest = grown.iter().map(|slot| slot.growth).max()?;
    let is_any_new = grown.iter().any(|slot| slot.base.is_none());
    let bytes = growth_of(&grown) - if is_any_new && case.base.is_some() { Bytes::ZERO } else { largest };
    if arms < LEAST_ARMS || count + 1 < arms || largest + largest > growth_of(&grown) {
        return None;
    }
    let location = Location { file: function.file.clone(), line: *lines.start() };
    let message = format!(
        "the `match` at {location} has {arms} arms, and without optimisation the function keeps {count} temporaries in slots of their own"
    );
    Some(Cause { location: Some(location), ..Cause::new(CauseKind::MatchArms, bytes, message) })
}

/// The `match` with the most arms in the function that starts on `first_line`. It counts braces even inside strings,
/// where they nearly always come in pairs.
fn largest_match(source: &str, first_line: u64) -> Option<Match> {
    let mut matches = Vec::new();
    // For each open brace, the `match` that it belongs to.
    let mut open: Vec<Option<Match>> = Vec::new();
    let mut pending = None;
    'lines: for (line, text) in (1..).zip(source.lines()).skip_while(|&(line, _)| line < first_line) {
        let code = text.split("//").next().unwrap_or(text).replace("'{'", "").replace("'}'", "");
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        for (position, mark) in code.char_indices() {
            let (before, rest) = code.split_at(position);
            match mark {
                '{' => open.push(pending.take().map(|start| Match { lines: start..=start, arms: 0 })),
                '}' => {
                    let closed = open.pop().flatten();
                    matches.extend(closed.map(|it| Match { lines: *it.lines.start()..=line, ..it }));
                    if open.is_empty() {
                        break 'lines;
                    }
                }
                '=' if rest.starts_with("=>") => {
                    open.last_mut().into_iter().flatten().for_each(|it| it.arms += 1)
                }
                'm' if rest.starts_with("match ") && !before.ends_with(is_word) => pending = Some(line),
                _ => {}
            }
        }
    }
    matches.into_iter().max_by_key(|found| found.arms)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_arms_of_one_match_in_the_function_count() {
        let source = "fn before() { match a { 1 => 1, 2 => 2, 3 => 3, _ => 4 } }
            fn here() {
                match c { // match x {
                    '{' => match d { 0 => 0, _ => 1 },
                    'a' => { println!(\"{}\", 1) }
                    _ => {}
                }
            }
            fn after() { match a { 1 => 1, 2 => 2, 3 => 3, _ => 4 } }";
        assert_eq!(largest_match(source, 2), Some(Match { lines: 3..=7, arms: 3 }));
    }
}
