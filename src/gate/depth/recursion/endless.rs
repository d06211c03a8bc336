//! `endless-recursion`: a function of the workspace newly calls itself on every path.

use rustc_hash::FxHashSet;

use super::{Rules, quoted};
use crate::gate::outcome::Violation;
use crate::gate::thresholds::Thresholds;
use crate::gate::thresholds::table::ENDLESS_RECURSION;
use crate::graph::{Paths, Precision, Recursion};
use crate::model::{FunctionId, Origin};
use crate::runtime::rust_std::fmt::is_fmt_method;

impl Rules<'_> {
    pub(super) fn newly_endless(&self, endless: &[Recursion]) -> Vec<Violation> {
        if endless.is_empty() {
            return Vec::new();
        }
        let is_on = |limits: &Thresholds| {
            let limit = limits.get(&ENDLESS_RECURSION);
            limit.is_on() && (limit.is_set || self.settings.judges_stacks())
        };
        // Where a root turns the rule on or off against the overall setting, that holds for all that the root
        // reaches.
        let overall = is_on(&self.settings.thresholds);
        let differs = self.reached_by(|judged| is_on(&judged.limits) != overall);

        let before = self.base.graph.endless_recursions();
        let before: FxHashSet<_> = before.iter().flat_map(|it| &it.members).copied().collect();
        let violation = |recursion: &Recursion| {
            let Recursion { members, bytes_per_level, .. } = recursion;
            let first = self.at_fault_for(recursion)?;
            let nearest = members.iter().map(|&it| self.function(it).origin).min();
            let telling = || members.iter().copied().filter(|&it| Some(self.function(it).origin) == nearest);
            if overall == differs[first]
                || telling().all(|member| self.was_endless(member, &before))
                || self.is_allowed(&[members, &[first][..]].concat(), *bytes_per_level, true)
            {
                return None;
            }
            let other = telling().find(|&member| member != first);
            let through = other.map(|it| format!(", through {},", quoted(&self.function(it).name)));
            let finding = format!(
                "now calls itself{} on every path, and so overflows any stack ({})",
                through.unwrap_or_default(),
                ENDLESS_RECURSION.name
            );
            Some(self.violation(first, ENDLESS_RECURSION.name, &finding, *bytes_per_level, true))
        };
        endless.iter().filter_map(violation).collect()
    }

    /// `None` where a dependency is at fault.
    fn at_fault_for(&self, recursion: &Recursion) -> Option<FunctionId> {
        let origin = |id: FunctionId| self.function(id).origin;
        let members = recursion.members.iter().copied();
        let member = members.min_by_key(|&it| (origin(it), self.is_unchanged(it)))?;
        // std has no endless recursion of its own. The optimiser has inlined the user's function into one of
        // its generics, as a `fmt` into that of a reference, and a copy that is left still leads there.
        let callers = self.sides.new.callers_of(recursion).filter(|_| origin(member) == Origin::Std);
        let caller =
            callers.min_by_key(|&it| (origin(it), !is_fmt_method(self.function(it)), self.is_unchanged(it)));
        let at_fault = caller.filter(|&it| origin(it) != Origin::Std).unwrap_or(member);
        (origin(at_fault) != Origin::Dependency).then_some(at_fault)
    }

    fn was_endless(&self, member: FunctionId, before: &FxHashSet<FunctionId>) -> bool {
        let (graph, partner) = (self.base.graph, self.base.partners[member]);
        if Precision::of(graph.artifact) == Precision::Format1 {
            // Format 1 does not say what is called on every path, and shows no cycle through formatting.
            return self.is_unchanged(member)
                || partner.is_some_and(|it| graph.view(Paths::KNOWN).recurses(it));
        }
        let is_namesake =
            |&old: &FunctionId| graph.artifact.functions[old].name == self.function(member).name;
        partner.is_some_and(|it| before.contains(&it)) || before.iter().any(is_namesake)
    }
}
