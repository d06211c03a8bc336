//! Lists the cycles that the roots of one artifact reach, and holds them against a limit that the user sets.

use rustc_hash::{FxHashMap, FxHashSet};

use super::levels::{self, Room, Rooms};
use super::recursion::{self, Rules};
use super::roots::JudgedRoot;
use super::sides::{Base, Sides};
use super::{Examined, is_notable};
use crate::gate::outcome::{Acceptance, Violation};
use crate::gate::settings::Settings;
use crate::gate::thresholds::table::MAX_RECURSION_GROWTH;
use crate::graph::result::Cycle;
use crate::graph::{Cycles, Paths, Recursion, Searched};
use crate::model::{FunctionId, Origin};
use crate::units::Bytes;

/// The most cycles that are listed through each list of pointer targets, unless a limit needs them all.
const MOST_GUESSES_SHOWN: usize = 32;

pub(super) fn examine(
    sides: &Sides<'_>,
    roots: &mut [JudgedRoot],
    settings: &Settings,
    examined: &mut Examined,
) {
    let (graph, artifact) = (&sides.new, sides.new.artifact);
    let (recursions, counts_panics) =
        (graph.view(Paths::KNOWN).recursions(artifact), settings.depth.counts_panics());
    levels::add_to_roots(graph, &recursions, roots, counts_panics);
    let rooms = Rooms::new(graph, roots, counts_panics);
    let rule = MAX_RECURSION_GROWTH.name;
    let limit_of = |judged: &JudgedRoot| judged.limits.get(&MAX_RECURSION_GROWTH).bytes();
    let has_limit = roots.iter().any(|judged| limit_of(judged).is_some());
    let most_guesses = if has_limit { usize::MAX } else { MOST_GUESSES_SHOWN };
    let (Cycles { found: mut cycles, searched }, mut before) = rayon::join(
        || graph.cycles(Paths::WITHOUT_PANICS, most_guesses),
        || sides.base.as_ref().map(|base| (base.graph.cycles(Paths::WITHOUT_PANICS, most_guesses), base)),
    );
    if let Some((before, base)) = before.as_mut().filter(|_| has_limit) {
        list_heaviest(&mut cycles, &recursions);
        list_heaviest(&mut before.found, &base.graph.view(Paths::KNOWN).recursions(base.graph.artifact));
    }
    if let Some((before, base)) = &before {
        add_base_figures(&mut cycles, &before.found, base);
    }
    let searched_before = before.map(|(before, _)| before.searched);
    if has_limit && searched_before.is_some_and(|before| before.min(searched) < Searched::All) {
        examined.warnings.push(format!(
            "`{}` has too many ways to recurse, so {rule} is checked for only some; name the targets of its pointers in `depth.calls`",
            artifact.name
        ));
    }

    // Of the roots with a limit of their own that reach a cycle, the strictest counts.
    let overall = settings.thresholds.get(&MAX_RECURSION_GROWTH).bytes();
    let mut by_limit: Vec<_> = roots.iter().map(|judged| (limit_of(judged), judged.function)).collect();
    by_limit.sort_by_key(|&(limit, _)| (limit == overall, limit.is_none(), limit));
    let (limits, functions): (Vec<_>, Vec<_>) = by_limit.into_iter().unzip();
    // A root that reaches a cycle only by a guess can tighten its limit, but not loosen it.
    let choices = [Paths::KNOWN, Paths::WITHOUT_PANICS]
        .map(|paths| graph.first_to_reach(functions.iter().copied(), paths));
    let limit_at = |function: FunctionId| choices.iter().filter_map(|it| limits[it[function]?]).min();
    let mut listed = Vec::new();
    for mut cycle in cycles {
        let Some(&first) = cycle.members.first().filter(|&&it| rooms.is_reached(it)) else { continue };
        let room = rooms.at(first);
        count_levels(&mut cycle, room, None);
        cycle.deepened =
            cycle.base_bytes_per_level.is_some_and(|base| is_notable(base, cycle.bytes_per_level, Bytes(64)));

        let is_judged_if_new = searched_before >= Some(Searched::AllDirect)
            && !cycle.through_pointer
            && cycle.origin == Origin::Workspace;
        let base = cycle.base_bytes_per_level.or(is_judged_if_new.then_some(Bytes::ZERO));
        let growth = base.map(|base| cycle.bytes_per_level - base);
        growth.inspect(|&growth| examined.largest.record(&MAX_RECURSION_GROWTH, growth, false));
        let members = cycle.members.iter().map(|&member| &artifact.functions[member]);
        if let Some(limit) = limit_at(first).filter(|&limit| growth > Some(limit))
            && !recursion::is_allowed(settings, members.clone(), cycle.bytes_per_level, false)
            && let Some(function) =
                members.max_by_key(|member| (member.origin == Origin::Workspace, member.frame.bytes()))
        {
            let finding = format!("{}, over {rule} = {}", describe(&cycle, room), limit.as_setting());
            let (name, up_to) = (function.name.clone(), cycle.bytes_per_level);
            let accept = Some(Acceptance::Recursion { function: name, up_to, endless: false });
            examined
                .violations
                .push(Violation { accept, ..Violation::about(artifact, function, rule, &finding) });
        }
        listed.push(cycle);
    }
    if let Some(rules) = Rules::new(sides, settings, &rooms, roots) {
        rules.check(&recursions, examined);
    }
    let reached = recursions.iter().filter(|it| rooms.is_reached(it.members[0]));
    for (Recursion { bytes_per_level, members, .. }, place) in list_heaviest(&mut listed, reached) {
        let at_most = listed[place].bytes_per_level.max(*bytes_per_level);
        count_levels(&mut listed[place], rooms.at(members[0]), Some(at_most));
    }
    examined.depths.cycles.append(&mut listed);
}

/// Gives each cycle the baseline's figure: of the same cycle, or else of the costliest that shares a function.
fn add_base_figures(cycles: &mut [Cycle], before: &[Cycle], base: &Base<'_>) {
    let mut containing = FxHashMap::<FunctionId, Vec<usize>>::default();
    for (index, old) in before.iter().enumerate() {
        old.members.iter().for_each(|&member| containing.entry(member).or_default().push(index));
    }
    // Instances that share a name pair by size alone, which says nothing of the cycle that each is on.
    let unchanged: FxHashSet<_> = before.iter().map(|old| (&old.functions, old.bytes_per_level)).collect();
    let base_figure = |cycle: &Cycle| {
        if unchanged.contains(&(&cycle.functions, cycle.bytes_per_level)) {
            return Some(cycle.bytes_per_level);
        }
        let partners = cycle.members.iter().map(|&member| base.partners[member]);
        // The baseline can have the same cycle, and list a shorter one in its place.
        let all_partners: Option<Vec<_>> = partners.clone().collect();
        if let Some(same) = all_partners.and_then(|all| {
            base.graph.view(Paths::WITHOUT_PANICS).bytes_per_level(&all, cycle.through_pointer)
        }) {
            return Some(same);
        }
        let mut shared = FxHashMap::<usize, usize>::default();
        let sharing = partners.filter_map(|partner| containing.get(&partner?)).flatten();
        sharing.for_each(|&index| *shared.entry(index).or_default() += 1);
        // A cycle through a pointer may never be taken, so two such cycles are compared only if one has all the
        // functions of the other.
        let comparable =
            shared.into_iter().map(|(index, count)| (&before[index], count)).filter(|&(old, count)| {
                old.through_pointer == cycle.through_pointer
                    && (!old.through_pointer || count == old.members.len().min(cycle.members.len()))
            });
        comparable.map(|(old, _)| old.bytes_per_level).max()
    };
    cycles.iter_mut().for_each(|cycle| cycle.base_bytes_per_level = base_figure(cycle));
}

fn describe(cycle: &Cycle, room: Option<Room>) -> String {
    let now = cycle.bytes_per_level;
    let change = match cycle.base_bytes_per_level {
        Some(base) => format!("recurses with {} more bytes a level ({base} → {now})", now - base),
        None => format!("now recurses, with {now} bytes a level"),
    };
    change + &room.map(|room| room.in_words(now, None)).unwrap_or_default()
}

/// `at_most` stands in for the cycle's own figure, where a way round that was not found may be heavier.
fn count_levels(cycle: &mut Cycle, room: Option<Room>, at_most: Option<Bytes>) {
    cycle.stack_size = room.map(|room| room.stack_size);
    cycle.levels = room.and_then(|room| room.levels(at_most.unwrap_or(cycle.bytes_per_level)));
}

/// Adds the heaviest way round each recursion, which need not be the shortest through any of its calls. Gives its
/// place in the list.
fn list_heaviest<'r>(
    listed: &mut Vec<Cycle>,
    recursions: impl IntoIterator<Item = &'r Recursion>,
) -> Vec<(&'r Recursion, usize)> {
    let places: FxHashMap<_, _> = listed.iter().map(|cycle| cycle.members.clone()).zip(0..).collect();
    let with_place = |recursion: &'r Recursion| {
        let heaviest = recursion.heaviest.as_ref()?;
        let place = places.get(&heaviest.members).copied().unwrap_or(listed.len());
        listed.extend((place == listed.len()).then(|| heaviest.clone()));
        Some((recursion, place))
    };
    recursions.into_iter().filter_map(with_place).collect()
}
