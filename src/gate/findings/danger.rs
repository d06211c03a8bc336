//! Which violation a reader should see first.

use std::cmp::Reverse;

use super::suspects::Suspects;
use crate::gate::depth::is_about_depth;
use crate::gate::outcome::Violation;
use crate::gate::thresholds::table::{ENDLESS_RECURSION, MAX_RECURSION_GROWTH, MIN_HEADROOM, STACK_SIZE};

/// A sure overflow is worst. Then comes a recursion, whose every level pays the growth.
const WORST_RULES: [&str; 4] =
    [ENDLESS_RECURSION.name, STACK_SIZE.name, MIN_HEADROOM.name, MAX_RECURSION_GROWTH.name];

/// A sort key that puts the most dangerous first: whole stacks, the user's frames, the frames of others, and last the
/// totals.
pub(super) fn of(place: usize, violations: &[Violation], suspects: &Suspects<'_>) -> impl Ord + use<> {
    let (rule, suspect) =
        (&*violations[place].rule, suspects.of_violation[place].map(|it| &suspects.all[it]));
    let rank = WORST_RULES.iter().position(|worst| *worst == rule).unwrap_or(WORST_RULES.len());
    (rank, !is_about_depth(rule), Reverse(suspect.map(|it| (it.is_own, it.growth))), place)
}

pub(super) fn sort(places: &mut [usize], violations: &[Violation], suspects: &Suspects<'_>) {
    places.sort_by_key(|&place| of(place, violations, suspects));
}
