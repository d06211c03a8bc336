//! Puts together the suspects that have one cause: by their diagnoses, and else by the calls and equal growth.

use std::collections::BTreeMap;

use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::suspects::{Suspect, Suspects};
use crate::gate::outcome::Violation;
use crate::gate::owners::AllOwners;
use crate::units::Bytes;

/// Each suspect is compared with at most this many of the largest, since a new compiler can make thousands of
/// suspects.
const MOST_COMPARED: usize = 400;
/// The most copies of one value that a frame is assumed to hold, where only sizes tie two suspects together.
const MOST_COPIES: u64 = 8;
/// Equal growth is taken for one type that grew only if this many suspects share it. Two unrelated functions can each
/// get a buffer of one size by chance.
const LEAST_ALIKE: usize = 3;

#[derive(Default)]
pub(super) struct Group<'a> {
    /// The one that grew most is first.
    pub suspects: Vec<&'a Suspect<'a>>,
    pub violations: Vec<usize>,
}

/// Sets of suspects. No set has two diagnoses that differ.
struct Sets<'a> {
    sets: UnionFind<usize>,
    /// The key of each set's diagnosis, at the index of the set's representative.
    keys: Vec<Option<&'a str>>,
}

pub(super) fn of<'a, 'e: 'a>(
    suspects: &'a Suspects<'e>,
    violations: &[Violation],
    owners: &mut AllOwners<'e>,
) -> Vec<Group<'a>> {
    let sets = Sets::of(&suspects.all, owners);
    let mut groups = BTreeMap::<usize, Group<'_>>::new();
    for (place, suspect) in suspects.all.iter().enumerate() {
        groups.entry(sets.sets.find(place)).or_default().suspects.push(suspect);
    }
    let mut of_all = Vec::new();
    for (violation, suspect) in suspects.of_violation.iter().enumerate().take(violations.len()) {
        match suspect {
            Some(place) => groups.entry(sets.sets.find(*place)).or_default().violations.push(violation),
            None => of_all.push(violation),
        }
    }
    let growth = |group: &Group<'_>| group.suspects.iter().map(|suspect| suspect.growth).sum::<Bytes>();
    let mut groups = Vec::from_iter(groups.into_values());
    groups.sort_by_key(|group| std::cmp::Reverse(growth(group)));

    // The suspects that break only the totals form a finding of their own if one of them has a diagnosis, or if there
    // is no other finding. Otherwise they join the largest.
    let (minor, mut groups): (Vec<_>, Vec<_>) = groups.into_iter().partition(|it| it.violations.is_empty());
    let is_diagnosed = |group: &Group<'_>| group.suspects.iter().any(|suspect| suspect.diagnosis.is_some());
    let is_apart = groups.is_empty() || minor.iter().any(is_diagnosed);
    let rest = Group { suspects: minor.into_iter().flat_map(|it| it.suspects).collect(), violations: of_all };
    match groups.first_mut().filter(|_| !is_apart || rest.violations.is_empty()) {
        Some(largest) => {
            largest.suspects.extend(rest.suspects);
            largest.violations.extend(rest.violations);
        }
        None => groups.push(rest),
    }
    groups
}

impl<'a> Sets<'a> {
    fn of<'e>(suspects: &'a [Suspect<'e>], owners: &mut AllOwners<'e>) -> Self {
        let keys = suspects.iter().map(|it| it.diagnosis.as_ref().map(|diagnosis| &*diagnosis.key));
        let mut sets = Self { sets: UnionFind::new(suspects.len()), keys: keys.collect() };
        let mut first_with = FxHashMap::default();
        for (place, suspect) in suspects.iter().enumerate() {
            let key = suspect.diagnosis.as_ref().map(|diagnosis| &diagnosis.key);
            key.inspect(|&key| sets.join(*first_with.entry(key).or_insert(place), place));
        }
        let largest = &suspects[..suspects.len().min(MOST_COMPARED)];
        let callers =
            largest.iter().map(|it| it.entry.id().map(|id| owners.of(it.entry.artifact).callers(id)));
        let callers = Vec::from_iter(callers.map(Option::unwrap_or_default));
        let calls = |caller: usize, callee: usize| {
            callers
                .get(callee)
                .is_some_and(|names| suspects[caller].names.iter().any(|it| names.contains(it)))
        };
        let is_same = |a: usize, b: usize| {
            let (a, b) = (&suspects[a], &suspects[b]);
            let is_namesake =
                a.function().name == b.function().name && a.function().file() == b.function().file();
            let shares_owner = a.names.iter().any(|name| b.names.contains(name));
            if a.is_own && b.is_own {
                is_namesake
            } else {
                shares_owner || (is_namesake && a.names.is_empty())
            }
        };
        let is_passed_on = |a: usize, b: usize| {
            (calls(a, b) || calls(b, a)) && are_copies(suspects[a].growth, suspects[b].growth)
        };
        let alike = Vec::from_iter(
            largest.iter().map(|a| largest.iter().filter(|b| is_equal(a.growth, b.growth)).count()),
        );
        let is_one_type = |a: usize, b: usize| {
            let is_multiple = |copies| is_equal(Bytes(suspects[a].growth.0 / copies), suspects[b].growth);
            alike[b] >= LEAST_ALIKE && !callers[b].is_empty() && (1..=MOST_COPIES).any(is_multiple)
        };
        // The surest ties come first, since two sets with different diagnoses are never joined.
        for is_tied in [&is_same as &dyn Fn(usize, usize) -> bool, &is_passed_on, &is_one_type] {
            for a in 0..suspects.len() {
                (0..largest.len()).filter(|&b| a != b && is_tied(a, b)).for_each(|b| sets.join(a, b));
            }
        }
        sets
    }

    fn join(&mut self, a: usize, b: usize) {
        let [first, second] = [a, b].map(|it| self.keys[self.sets.find_mut(it)]);
        if first.zip(second).is_none_or(|(first, second)| first == second) {
            self.sets.union(a, b);
            self.keys[self.sets.find_mut(a)] = first.or(second);
        }
    }
}

/// Whether two sizes are equal, give or take some padding.
fn is_equal(a: Bytes, b: Bytes) -> bool {
    a.min(b) > Bytes::ZERO && a.0.abs_diff(b.0) <= (a.min(b).0 / 16).min(128)
}

/// Whether both can be a few copies of one value.
fn are_copies(a: Bytes, b: Bytes) -> bool {
    let (less, more) = (a.min(b).0, a.max(b).0);
    (1..=MOST_COPIES)
        .any(|copies| (1..=copies.min(3)).any(|fewer| is_equal(Bytes(less / fewer), Bytes(more / copies))))
}
