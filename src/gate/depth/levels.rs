//! Counts how many levels of a recursion fit the stacks of the roots that reach it.

use std::cmp::Reverse;

use super::roots::{JudgedRoot, likeliest_to_reach};
use crate::graph::result::{Root, RootLevels};
use crate::graph::{CallGraph, Paths, Recursion};
use crate::model::{FunctionId, Origin};
use crate::runtime::rust_std::THREAD_STACK;
use crate::runtime::systems;
use crate::units::{Bytes, Grouped};

/// Stays free for what no figure of a hosted program has: the environment, a thread's own data, the
/// start-up code above the root, and the C library below the last level.
const KEPT_FOR_THE_SYSTEM: Bytes = Bytes::kibibytes(16);

/// What a root's stack has left for further levels, beside the root's deepest path.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub stack_size: Bytes,
    free: Bytes,
    free_before: Bytes,
}

pub(super) struct Rooms {
    /// The room of each root, the least first. The roots whose stack is not known come last.
    rooms: Vec<Option<Room>>,
    /// For each function, the index in `rooms` of the root whose room it has.
    first: Vec<Option<usize>>,
}

impl Room {
    fn of(root: &Root, stack_size: Bytes, graph: &CallGraph<'_>, counts_panics: bool) -> Self {
        let is_hosted = graph.counts().to_imports > 0 || systems::is_hosted(&graph.target);
        let kept = if is_hosted { KEPT_FOR_THE_SYSTEM.min(Bytes(stack_size.0 / 4)) } else { Bytes::ZERO };
        let figures = [root.figure(counts_panics), &root.without_panics];
        let [now, before] = [figures.map(|it| it.bytes), figures.map(|it| it.base_bytes.unwrap_or(it.bytes))]
            .map(|[one, other]| stack_size - kept - one.max(other));
        Self { stack_size, free: now, free_before: before }
    }

    pub fn levels(self, bytes_per_level: Bytes) -> Option<u64> {
        self.free.0.checked_div(bytes_per_level.0)
    }

    /// `, so that 600 levels fit 1MiB (3,000 did)`, or nothing for a level that takes no stack.
    pub fn in_words(self, bytes_per_level: Bytes, before: Option<Bytes>) -> String {
        let Some(levels) = self.levels(bytes_per_level) else { return String::new() };
        let before = before.and_then(|before| self.free_before.0.checked_div(before.0));
        let before = before.map(|levels| format!(" ({} did)", Grouped(levels))).unwrap_or_default();
        format!(", so that {} levels fit {}{before}", Grouped(levels), self.stack_size.in_words())
    }
}

impl Rooms {
    /// Where a hosted root's stack is not known, a thread's stands in for it.
    pub fn new(graph: &CallGraph<'_>, roots: &[JudgedRoot], counts_panics: bool) -> Self {
        let usual = (!systems::is_bare_metal(&graph.target)).then_some(THREAD_STACK);
        let room = |root: &Root| Some(Room::of(root, root.stack_size.or(usual)?, graph, counts_panics));
        let mut rooms: Vec<_> = roots.iter().map(|judged| (room(&judged.root), judged.function)).collect();
        rooms.sort_by_key(|(room, _)| (room.is_none(), room.map(|room| room.free)));
        let (rooms, functions): (_, Vec<_>) = rooms.into_iter().unzip();
        Self { rooms, first: likeliest_to_reach(graph, &functions) }
    }

    pub fn is_reached(&self, function: FunctionId) -> bool {
        self.first[function].is_some()
    }

    /// The least room of any root that reaches a function. Roots that reach it only by a guess count if no other
    /// does.
    pub fn at(&self, function: FunctionId) -> Option<Room> {
        self.rooms[self.first[function]?]
    }
}

/// The pointers of std and of dependencies join much of a large program into one recursion that no run takes:
/// any `fmt` seems to call any other. Of such a recursion, only the parts that need none of those pointers count.
fn credible(graph: &CallGraph<'_>, recursions: &[Recursion]) -> Vec<Recursion> {
    let (view, functions) = (graph.view(Paths::KNOWN), &graph.artifact.functions);
    let is_credible = |recursion: &Recursion| {
        let way = recursion.heaviest.as_ref().filter(|way| way.bytes_per_level == recursion.bytes_per_level);
        let is_own = |&member: &FunctionId| functions[member].origin == Origin::Workspace;
        way.is_some_and(|way| !way.through_pointer || way.members.iter().any(is_own))
    };
    let (mut kept, doubted): (Vec<_>, Vec<_>) = recursions.iter().cloned().partition(is_credible);
    if !doubted.is_empty() {
        let parts = view.recursions_by_pointers_of(graph.artifact, |it| it.origin == Origin::Workspace);
        let is_part = |part: &Recursion| doubted.iter().any(|it| view.joins(it.members[0], part.members[0]));
        kept.extend(parts.into_iter().filter(is_part));
    }
    kept
}

/// Tells each root of the tightest recursion that it reaches without a guess.
pub(super) fn add_to_roots(
    graph: &CallGraph<'_>,
    recursions: &[Recursion],
    roots: &mut [JudgedRoot],
    counts_panics: bool,
) {
    let recursions = &credible(graph, recursions);
    let heaviest = graph.view(Paths::KNOWN).heaviest_below(recursions);
    // A root with a bound has a limit for each of its recursions, and all their levels in its figure.
    for JudgedRoot { function, root, .. } in roots.iter_mut().filter(|it| !it.root.without_panics.bounded) {
        root.recursion = heaviest[*function].and_then(|place| {
            let Recursion { members, bytes_per_level, .. } = &recursions[place];
            let functions = members.iter().map(|&it| &graph.artifact.functions[it]);
            let named = functions.min_by_key(|it| (it.origin, Reverse(it.frame.bytes())))?;
            let room = root.stack_size.map(|size| Room::of(root, size, graph, counts_panics));
            Some(RootLevels {
                function: named.name.clone(),
                bytes_per_level: *bytes_per_level,
                is_foreign: named.origin != Origin::Workspace,
                levels: room.and_then(|room| room.levels(*bytes_per_level)),
            })
        });
    }
}
