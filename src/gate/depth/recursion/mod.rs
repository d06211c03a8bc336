//! The rules on recursion that hold where the user sets no limit.

mod before;
mod endless;
mod growth;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;

use rustc_hash::FxHashSet;

use self::before::Before;
use super::Examined;
use super::levels::Rooms;
use super::roots::{JudgedRoot, likeliest_to_reach};
use super::sides::{Base, Sides};
use crate::gate::outcome::{Acceptance, Violation};
use crate::gate::settings::Settings;
use crate::gate::thresholds::table::MAX_RECURSION_GROWTH;
use crate::graph::result::Cycle;
use crate::graph::{Paths, Recursion};
use crate::model::{Call, Callee, Function, FunctionId, Origin, Spellings};
use crate::name::short_name;
use crate::runtime::rust_std::fmt::is_fmt_method;
use crate::runtime::rust_std::recursion::dropped_type;
use crate::units::{Bytes, counted};

const MOST_WARNINGS: usize = 3;

/// All that the rules know of one artifact and its baseline.
pub(super) struct Rules<'a> {
    sides: &'a Sides<'a>,
    base: &'a Base<'a>,
    settings: &'a Settings,
    rooms: &'a Rooms,
    roots: &'a [JudgedRoot],
    before: Before<'a>,
    workspace_crates: OnceCell<FxHashSet<&'a str>>,
}

impl<'a> Rules<'a> {
    /// `None` without a baseline.
    pub fn new(
        sides: &'a Sides<'a>,
        settings: &'a Settings,
        rooms: &'a Rooms,
        roots: &'a [JudgedRoot],
    ) -> Option<Self> {
        let base = sides.base.as_ref()?;
        let before = Before::new(sides.new.artifact, base);
        Some(Self { sides, base, settings, rooms, roots, before, workspace_crates: OnceCell::new() })
    }

    /// `recursions` are those without a guess.
    pub fn check(&self, recursions: &[Recursion], examined: &mut Examined) {
        let endless = self.sides.new.endless_recursions();
        examined.violations.extend(self.newly_endless(&endless));
        if !self.settings.judges_stacks() {
            return;
        }
        // A limit of the user's takes the default's place in all that its root reaches.
        let is_limited = self.reached_by(|judged| judged.limits.get(&MAX_RECURSION_GROWTH).is_set);
        let endless: FxHashSet<_> = endless.iter().flat_map(|it| &it.members).collect();
        let is_judged =
            |id: FunctionId| self.rooms.is_reached(id) && !is_limited[id] && !endless.contains(&id);

        let own = recursions.iter().filter(|it| it.members.iter().all(|&member| is_judged(member)));
        let own: Vec<_> = own.filter(|it| self.subject(it).is_some()).collect();
        examined.violations.extend(self.grown(&own, &mut examined.largest));
        let guessed = self.grown_by_guess(is_judged);
        examined.wants_types |=
            self.sides.lacks_types() && (!guessed.is_empty() || self.may_newly_recurse(is_judged));

        // Pointers can join a new recursion of direct calls to an old one, which then hides it.
        let (view, direct) = (self.sides.new.view(Paths::KNOWN), OnceCell::new());
        let new_part = |whole: &Recursion| {
            whole.heaviest.as_ref().filter(|way| way.through_pointer)?;
            let direct =
                direct.get_or_init(|| view.recursions_by_pointers_of(self.sides.new.artifact, |_| false));
            let mut parts = direct.iter().filter(|part| view.joins(whole.members[0], part.members[0]));
            parts.find_map(|part| self.new_recursion(part))
        };
        let new = own.iter().filter_map(|it| self.new_recursion(it).or_else(|| new_part(it)));
        let warnings: Vec<_> = new.chain(guessed).collect();
        let more = (warnings.len() > MOST_WARNINGS).then(|| {
            format!("the like holds for {}", counted(warnings.len() - MOST_WARNINGS, "more recursion"))
        });
        examined.warnings.extend(warnings.into_iter().take(MOST_WARNINGS).chain(more));
    }

    /// For each function, whether a root that passes `test` reaches it. A guessed call does not count where another
    /// root is sure to get there.
    fn reached_by(&self, test: impl Fn(&JudgedRoot) -> bool) -> Vec<bool> {
        let (chosen, others): (Vec<_>, Vec<_>) = self.roots.iter().partition(|judged| test(judged));
        if chosen.is_empty() {
            return vec![false; self.sides.new.artifact.functions.len()];
        }
        let all = Vec::from_iter(chosen.iter().chain(&others).map(|judged| judged.function));
        let first = likeliest_to_reach(&self.sides.new, &all);
        first.into_iter().map(|place| place.is_some_and(|place| place < chosen.len())).collect()
    }

    fn function(&self, id: FunctionId) -> &'a Function {
        &self.sides.new.artifact.functions[id]
    }

    /// What makes a recursion the workspace's, in words: one of its functions, or the drop of one of its types.
    fn subject(&self, recursion: &Recursion) -> Option<String> {
        let members = || recursion.members.iter().map(|&member| self.function(member));
        let own = members().find(|member| member.origin == Origin::Workspace);
        own.map(|own| quoted(&own.name)).or_else(|| {
            let crates = self.workspace_crates.get_or_init(|| {
                let own =
                    self.sides.new.artifact.functions.iter().filter(|it| it.origin == Origin::Workspace);
                own.filter_map(|function| function.crate_name.as_deref()).collect()
            });
            let is_own = |path: &&str| path.split_once("::").is_some_and(|(start, _)| crates.contains(start));
            let dropped = members().filter_map(|member| dropped_type(&member.name)).find(is_own)?;
            Some(format!("the drop of {}", quoted(dropped)))
        })
    }

    fn new_recursion(&self, recursion: &Recursion) -> Option<String> {
        let (members, bytes) = (&recursion.members, recursion.bytes_per_level);
        let is_excused =
            |&member: &FunctionId| self.sides.excused[member] && self.function(member).origin != Origin::Std;
        // Inlining elsewhere decides whether a derived `fmt` is seen on its type's recursion, or only its copies.
        let own = || members.iter().copied().filter(|&it| self.function(it).origin == Origin::Workspace);
        let is_old_format = |id: FunctionId| is_fmt_method(self.function(id)) && self.is_unchanged(id);
        if (own().next().is_some() && own().all(is_old_format))
            || !self.before.lacks(recursion)
            || !self.sides.new.view(Paths::KNOWN).needs_no_pointer_of_std(members)
            || members.iter().any(is_excused)
            || self.is_allowed(members, bytes, false)
        {
            return None;
        }
        let fit = self.levels_in_words(members[0], bytes, None);
        Some(format!("{} now recurses, with {bytes} bytes a level{fit}", self.subject(recursion)?))
    }

    /// Whether a new call through a pointer in the workspace can lead back to its caller, if a guess is right.
    fn may_newly_recurse(&self, is_judged: impl Fn(FunctionId) -> bool) -> bool {
        let has_new_call = |&id: &FunctionId| {
            let before =
                self.sides.partner(id).map_or(&[][..], |(base, it)| &base.artifact.functions[it].calls);
            let is_new = |call: &Call| {
                matches!(call.callee, Callee::Indirect(_)) && before.iter().all(|it| it.callee != call.callee)
            };
            let function = self.function(id);
            function.origin == Origin::Workspace && function.calls.iter().any(is_new) && is_judged(id)
        };
        let callers = Vec::from_iter(self.sides.new.artifact.ids().filter(has_new_call));
        let is_own_pointer = |way: Cycle| {
            let all_own = way.members.iter().all(|&it| self.function(it).origin != Origin::Dependency);
            way.through_pointer && all_own
        };
        self.sides.new.likely_cycles(&callers).into_iter().flatten().any(is_own_pointer)
    }

    fn is_unchanged(&self, id: FunctionId) -> bool {
        let (new, old) =
            (self.function(id), self.base.partners[id].map(|it| &self.base.graph.artifact.functions[it]));
        old.is_some_and(|old| (old.frame, old.code_size) == (new.frame, new.code_size))
    }

    fn levels_in_words(&self, member: FunctionId, bytes_per_level: Bytes, before: Option<Bytes>) -> String {
        self.rooms.at(member).map(|room| room.in_words(bytes_per_level, before)).unwrap_or_default()
    }

    fn is_allowed(&self, members: &[FunctionId], bytes_per_level: Bytes, is_endless: bool) -> bool {
        is_allowed(self.settings, members.iter().map(|&it| self.function(it)), bytes_per_level, is_endless)
    }

    fn violation(&self, id: FunctionId, rule: &str, finding: &str, up_to: Bytes, endless: bool) -> Violation {
        let function = self.function(id);
        Violation {
            accept: Some(Acceptance::Recursion { function: function.name.clone(), up_to, endless }),
            ..Violation::about(self.sides.new.artifact, function, rule, finding)
        }
    }
}

/// Whether an `[[allow-recursion]]` table names one of the members, and accepts this much.
pub(super) fn is_allowed<'f>(
    settings: &Settings,
    members: impl Iterator<Item = &'f Function> + Clone,
    bytes_per_level: Bytes,
    is_endless: bool,
) -> bool {
    let tables = settings.allow_recursion.iter();
    tables.filter(|table| table.up_to.0 >= bytes_per_level && (table.endless || !is_endless)).any(|table| {
        members.clone().map(Spellings::of).any(|names| table.function.iter().any(|it| it.matches(&names)))
    })
}

fn quoted(name: &str) -> String {
    format!("`{}`", short_name(name))
}
