//! The default of `max-recursion-growth`: a level grew by more than a quarter, and by more than 256 bytes.

use rustc_hash::FxHashMap;

use super::{Rules, quoted};
use crate::gate::depth::rows::Largest;
use crate::gate::outcome::Violation;
use crate::gate::thresholds::table::MAX_RECURSION_GROWTH;
use crate::graph::result::Cycle;
use crate::graph::{Paths, Recursion};
use crate::model::{FunctionId, Origin};
use crate::units::Bytes;

const LEAST_GROWTH: Bytes = Bytes(256);
/// What a plain call holds beside its caller's frame: the return address.
const MOST_PER_CALL: Bytes = Bytes(8);

fn is_too_much(before: Bytes, growth: Bytes) -> bool {
    growth > LEAST_GROWTH.max(Bytes(before.0 / 4))
}

impl Rules<'_> {
    /// At most one violation for each recursion, about the heaviest way round it that grew too much.
    pub(super) fn grown(&self, recursions: &[&Recursion], largest: &mut Largest) -> Vec<Violation> {
        if recursions.is_empty() {
            return Vec::new();
        }
        let members = recursions
            .iter()
            .enumerate()
            .flat_map(|(place, it)| it.members.iter().map(move |&id| (id, place)));
        let place_of: FxHashMap<_, _> = members.collect();
        let shortest = self.sides.new.cycles(Paths::KNOWN, usize::MAX).found;
        let mut worst: Vec<Option<(&Cycle, Bytes)>> = vec![None; recursions.len()];
        for way in recursions.iter().filter_map(|it| it.heaviest.as_ref()).chain(&shortest) {
            let Some(&place) = way.members.first().and_then(|first| place_of.get(first)) else { continue };
            if worst[place].is_none_or(|(other, _)| way.bytes_per_level > other.bytes_per_level)
                && let Some(before) = self.before_too_much_growth(way)
            {
                worst[place] = Some((way, before));
            }
        }
        let violation = |(recursion, worst): (&&Recursion, Option<(&Cycle, Bytes)>)| {
            let (way, before) = worst?;
            let (now, rule) = (way.bytes_per_level, MAX_RECURSION_GROWTH.name);
            if self.is_allowed(&recursion.members, now, false) {
                return None;
            }
            let at_fault = self.at_fault(way)?;
            largest.record(&MAX_RECURSION_GROWTH, now - before, false);
            let finding = format!(
                "recurses with {} more bytes a level ({before} → {now}){}, over {}",
                now - before,
                self.levels_in_words(at_fault, now, Some(before)),
                self.settings.thresholds.get(&MAX_RECURSION_GROWTH)
            );
            Some(self.violation(at_fault, rule, &finding, now, false))
        };
        recursions.iter().zip(worst).filter_map(violation).collect()
    }

    /// The baseline's bytes per level for a way round, but only if the way has grown too much since.
    fn before_too_much_growth(&self, way: &Cycle) -> Option<Bytes> {
        let members = || way.members.iter().copied();
        // A new implementation of a trait joins every cycle through that trait, whether or not a run takes it.
        let has_grown =
            |id: FunctionId| self.base.partners[id].is_some() && self.frame_growth(id) > Bytes::ZERO;
        if way.bytes_per_level <= LEAST_GROWTH
            || (way.through_pointer
                && !members().any(|id| self.function(id).origin != Origin::Std && has_grown(id)))
        {
            return None;
        }
        let before = self.before.bytes_per_level(way)?;
        let excused = members().filter(|&id| self.sides.excused[id]).map(|id| self.frame_growth(id)).sum();
        // A way through formatting also holds the deepest that any value or writer of the program can take it.
        // That changes with unrelated edits, so only the members' own frames count there.
        let held = |id: FunctionId| self.function(id).frame.bytes().unwrap_or_default() + MOST_PER_CALL;
        let mut growth = way.bytes_per_level - before;
        if way.bytes_per_level > members().map(held).sum() {
            growth = growth.min(members().map(|id| self.frame_growth(id)).sum());
        }
        is_too_much(before, growth - excused).then_some(before)
    }

    /// All of a new function's frame is growth.
    fn frame_growth(&self, id: FunctionId) -> Bytes {
        let before =
            self.base.partners[id].and_then(|it| self.base.graph.artifact.functions[it].frame.bytes());
        self.function(id).frame.bytes().unwrap_or_default() - before.unwrap_or_default()
    }

    /// The member that grew most. The user can do nothing about one of std's, so any other goes first.
    fn at_fault(&self, way: &Cycle) -> Option<FunctionId> {
        way.members.iter().copied().max_by_key(|&id| {
            let origin = self.function(id).origin;
            (
                origin != Origin::Std,
                !self.sides.excused[id],
                self.frame_growth(id),
                origin == Origin::Workspace,
            )
        })
    }

    /// A warning for each function of the workspace that grew too much on a cycle that only a guess closes.
    pub(super) fn grown_by_guess(&self, is_judged: impl Fn(FunctionId) -> bool) -> Vec<String> {
        let (new, base) = (&self.sides.new, self.base.graph);
        let has_grown = |&id: &FunctionId| {
            self.function(id).origin == Origin::Workspace
                && self.frame_growth(id) > LEAST_GROWTH
                && !self.sides.excused[id]
                && is_judged(id)
        };
        let pairs = new.artifact.ids().filter(has_grown).filter_map(|id| Some((id, self.base.partners[id]?)));
        let (grown, partners): (Vec<_>, Vec<_>) = pairs
            .filter(|&(id, old)| {
                !(new.view(Paths::KNOWN).recurses(id) && base.view(Paths::KNOWN).recurses(old))
            })
            .unzip();
        let rounds = new.likely_cycles(&grown).into_iter().zip(base.likely_cycles(&partners));
        let warning = |(&id, (now, before)): (&FunctionId, (Option<Cycle>, Option<Cycle>))| {
            let (way, before) = (now?, before?.bytes_per_level);
            let now = way.bytes_per_level;
            (is_too_much(before, now - before) && !self.is_allowed(&way.members, now, false)).then(|| {
                let (name, fit) = (quoted(&self.function(id).name), self.levels_in_words(id, now, Some(before)));
                format!("if a guessed call is real, {name} recurses with {now} bytes a level, up from {before}{fit}")
            })
        };
        grown.iter().zip(rounds).filter_map(warning).collect()
    }
}
