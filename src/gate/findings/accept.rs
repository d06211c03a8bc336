//! The setting that accepts each finding.

use std::collections::BTreeSet;

use super::Case;
use super::groups::Group;
use crate::gate::classify::classify;
use crate::gate::depth::Stacks;
use crate::gate::outcome::{Acceptance, Violation};
use crate::gate::owners::AllOwners;
use crate::gate::settings::{Allowance, Settings};

/// This many findings get an allowance of their own, and the rest share one, since writing each takes a pass over all
/// functions.
const MOST_ALLOWANCES: usize = 32;

/// The TOML that accepts each group. Frames that are allowed no longer count towards the defaults on stacks, so a
/// root or a recursion gets a table of its own only if it fails even then.
pub(super) fn tables<'a>(
    groups: &[Group<'a>],
    violations: &[Violation],
    case: &Case<'a>,
    owners: &mut AllOwners<'a>,
) -> Vec<Option<String>> {
    let allowances = Vec::from_iter((0..groups.len()).map(|place| {
        let sharing = match place.cmp(&MOST_ALLOWANCES) {
            std::cmp::Ordering::Less => &groups[place..=place],
            std::cmp::Ordering::Equal => &groups[place..],
            std::cmp::Ordering::Greater => &[],
        };
        let needed =
            sharing.iter().flat_map(|group| &group.suspects).filter(|suspect| suspect.needs_allowance);
        Allowance::for_frames(
            &Vec::from_iter(needed.map(|suspect| suspect.entry)),
            &case.diff.entries,
            owners,
        )
    }));
    let originals =
        |group: &Group<'_>| Vec::from_iter(group.violations.iter().map(|&place| &violations[place]));
    let is_of_stack = |violation: &&Violation| violation.accept.is_some();
    let mut of_stacks = Vec::from_iter(groups.iter().map(originals));
    let has_both =
        of_stacks.iter().zip(&allowances).any(|(all, it)| it.is_some() && all.iter().any(is_of_stack));
    let left = has_both.then(|| left_with(allowances.iter().flatten(), case)).flatten();
    if let Some(left) = &left {
        of_stacks.iter_mut().zip(&allowances).filter(|(_, it)| it.is_some()).for_each(|(all, _)| all.clear());
        for violation in left {
            // With its worst member allowed, a recursion can fail under the name of another.
            let likeness = |it: &&Violation| {
                (
                    it.rule == violation.rule,
                    it.artifact == violation.artifact,
                    it.function == violation.function,
                )
            };
            let best =
                (0..groups.len()).rev().max_by_key(|&it| originals(&groups[it]).iter().map(likeness).max());
            of_stacks[best.unwrap_or_default()].push(violation);
        }
    }
    let home = &case.settings.home;
    let table = |(violations, allowance): (&Vec<&Violation>, &Option<Allowance>)| {
        let all = BTreeSet::from_iter(violations.iter().filter_map(|violation| violation.accept.as_ref()));
        // A task has a root for each of its runtime's schedulers, and the deepest covers them all.
        let is_needed = |it: &&Acceptance| !all.iter().any(|other| other != it && other.covers(it));
        let of_stacks = all.iter().copied().filter(is_needed).map(|it| it.to_toml(home));
        let tables = Vec::from_iter(allowance.iter().map(|it| it.to_toml(home)).chain(of_stacks));
        (!tables.is_empty()).then(|| tables.join("\n"))
    };
    of_stacks.iter().zip(&allowances).map(table).collect()
}

/// The violations on stacks that remain once these allowances are pasted.
fn left_with<'a>(allowances: impl Iterator<Item = &'a Allowance>, case: &Case<'_>) -> Option<Vec<Violation>> {
    let allow = case.settings.allow.iter().cloned().chain(allowances.cloned()).collect();
    let settings = Settings { allow, ..case.settings.clone() };
    let functions = classify(&case.diff.entries, &settings).functions;
    Some(Stacks::of_diff(case.diff, &functions, &settings).ok()??.examine(0).ok()?.violations)
}
