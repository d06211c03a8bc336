//! Finds the functions that a command is asked about.

use std::cmp::Reverse;

use crate::diff::Entry;
use crate::error::Failure;
use crate::model::{Batch, Origin, Pattern, Spellings};
use crate::name;
use crate::units::counted;

const MOST_CANDIDATES: usize = 20;

/// The values of `--function`, each of which must match.
pub(super) fn patterns_in(texts: &[String], batch: &Batch) -> Result<Vec<Pattern>, Failure> {
    let pattern = |text: &String| {
        let pattern = Pattern::from(text.clone()).in_batch(batch);
        let matches_any = batch.functions().any(|(_, it)| pattern.matches(&Spellings::of(it)));
        if matches_any { Ok(pattern) } else { Err(Failure::Usage(pattern.explain_no_match(batch))) }
    };
    texts.iter().map(pattern).collect()
}

/// The functions that `text` names, and a note on any others of the same name that were passed over.
pub(super) fn choose<'a>(
    text: &str,
    takes_all: bool,
    entries: &'a [Entry<'a>],
    new: &Batch,
) -> Result<(Vec<&'a Entry<'a>>, Option<String>), Failure> {
    let numbered =
        text.rsplit_once('#').and_then(|(name, number)| Some((name, number.parse::<usize>().ok()?)));
    let text = numbered.map_or(text, |(name, _)| name).trim();
    let mut found = candidates(text, entries, new);
    let Some(first) = found.first().map(|entry| entry.sides.latest()) else {
        return Err(Failure::Usage(Pattern::from(text.to_owned()).explain_no_match(new)));
    };
    let count = counted(found.len(), "function");
    if let Some((_, number)) = numbered {
        let entry = number.checked_sub(1).and_then(|index| found.get(index));
        let entry = entry
            .ok_or_else(|| Failure::Usage(format!("`{text}` matches {count}, so there is no #{number}")))?;
        return Ok((vec![entry], None));
    }
    if takes_all || found.len() == 1 {
        return Ok((found, None));
    }
    if found.iter().any(|entry| entry.sides.latest().name != first.name) {
        let listed = found.iter().zip(1..).take(MOST_CANDIDATES).map(|(entry, number)| {
            format!("\n#{number} {} ({})", name::shortened(&entry.sides.latest().name, 200), sizes(entry))
        });
        let (listed, more): (String, _) =
            (listed.collect(), if found.len() > MOST_CANDIDATES { "\n…" } else { "" });
        let how = "name one, add its number as in `NAME#2`, or pass `--every`";
        return Err(Failure::Usage(format!("`{text}` matches {count}; {how}:{listed}{more}")));
    }
    // All matches have the same name. The first is taken with a note, and no error, so that the `explain` command
    // which the gate suggests still works.
    let others = found.split_off(1);
    let others: Vec<_> =
        others.iter().zip(2..).take(5).map(|(entry, n)| format!("#{n} ({})", sizes(entry))).collect();
    let note = format!("{count} have this name; add a number to it to see another: {}", others.join(", "));
    Ok((found, Some(note)))
}

/// The functions that match `text` as a name, else as a pattern, else as the end of a name, else as
/// a debugger prints one.
/// They are sorted by growth and then by frame, largest first.
fn candidates<'a>(text: &str, entries: &'a [Entry<'a>], new: &Batch) -> Vec<&'a Entry<'a>> {
    let matching = |reading: String| {
        let pattern = Pattern::from(reading);
        let is_named = |entry: &&Entry<'_>| {
            let sides = [entry.sides.current(), entry.sides.base()];
            sides.into_iter().flatten().any(|function| pattern.matches(&Spellings::of(function)))
        };
        entries.iter().filter(is_named).collect::<Vec<_>>()
    };
    let mut found: Vec<_> = entries.iter().filter(|entry| entry.sides.latest().name == text).collect();
    if found.is_empty() {
        found = matching(text.to_owned());
    }
    if found.is_empty() {
        // The body of an `async fn` is a closure. That is tried too, since the optimiser may have removed the call by
        // which such a body is recognised.
        let endings =
            [format!("*::{text}"), format!("{text}::{{{{closure}}}}"), format!("*::{text}::{{{{closure}}}}")];
        let readings = endings.map(matching);
        let is_own = |entry: &&Entry<'_>| entry.sides.latest().origin == Origin::Workspace;
        let own = readings.iter().map(|all| all.iter().copied().filter(is_own).collect::<Vec<_>>());
        found = own.chain(readings.clone()).find(|found| !found.is_empty()).unwrap_or_default();
    }
    if found.is_empty() {
        let printed = Pattern::from(text.to_owned()).in_batch(new);
        let is_named =
            |entry: &&Entry<'_>| entry.sides.current().is_some_and(|it| printed.matches(&Spellings::of(it)));
        found = entries.iter().filter(is_named).collect();
    }
    found.sort_by_key(|entry| Reverse((entry.shift.growth, entry.sides.bytes()[1])));
    found
}

fn sizes(entry: &Entry<'_>) -> String {
    let frames =
        [entry.sides.base(), entry.sides.current()].into_iter().flatten().map(|it| it.frame.to_string());
    let removed = if entry.sides.current().is_none() { ", removed" } else { "" };
    format!("{} bytes in {}{removed}", frames.collect::<Vec<_>>().join(" → "), entry.artifact.name)
}
