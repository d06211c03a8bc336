//! Finds what the baseline has in the place of a recursion, or of one way round it.
//!
//! It is not enough to compare the heaviest cycles of the two sides. If a function with two recursive arms is inlined
//! into both, one cycle then goes through both arms and weighs double, though no run takes more. So a way is held
//! against the baseline's walk through the same functions in the same order.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::gate::depth::sides::Base;
use crate::graph::result::Cycle;
use crate::graph::{Paths, Recursion, View};
use crate::model::{Artifact, Function, FunctionId, Origin};
use crate::name;
use crate::runtime::rust_std::recursion::dropped_type;
use crate::units::Bytes;

pub(super) struct Before<'a> {
    new: &'a Artifact,
    base: &'a Base<'a>,
    view: View<'a>,
    recursions: OnceCell<Recursions<'a>>,
}

/// The recursions of the baseline.
struct Recursions<'a> {
    /// The heaviest level of any that has a member of this name, or that drops the type of this name.
    by_name: FxHashMap<&'a str, Bytes>,
    /// The bytes per level of each recursion whose functions are all gone from the new build, perhaps only renamed.
    gone: Vec<Bytes>,
}

/// A name by which to recognise a member's recursion in the other build. std's generics are in many recursions, so of
/// std only drop glue has such a name: that of the type that it drops.
fn telling_name(function: &Function) -> Option<&str> {
    if function.origin == Origin::Std { dropped_type(&function.name) } else { Some(&function.name) }
}

impl<'a> Before<'a> {
    pub fn new(new: &'a Artifact, base: &'a Base<'a>) -> Self {
        Self { new, base, view: base.graph.view(Paths::KNOWN), recursions: OnceCell::new() }
    }

    fn recursions(&self) -> &Recursions<'a> {
        self.recursions.get_or_init(|| {
            let old = self.base.graph.artifact;
            let kept: FxHashSet<_> = self.new.functions.iter().filter_map(telling_name).collect();
            let mut found = Recursions { by_name: FxHashMap::default(), gone: Vec::new() };
            for Recursion { members, bytes_per_level, .. } in self.view.recursions(old) {
                let names = || members.iter().filter_map(|&member| telling_name(&old.functions[member]));
                for name in names() {
                    let heaviest = found.by_name.entry(name).or_default();
                    *heaviest = bytes_per_level.max(*heaviest);
                }
                let is_gone = names().next().is_some() && !names().any(|name| kept.contains(name));
                found.gone.extend(is_gone.then_some(bytes_per_level));
            }
            found
        })
    }

    /// The heaviest level of any recursion of the baseline that shares a name with these functions.
    fn by_names(&self, members: &[FunctionId]) -> Option<Bytes> {
        let names = members.iter().filter_map(|&member| telling_name(&self.new.functions[member]));
        names.filter_map(|name| self.recursions().by_name.get(name).copied()).max()
    }

    /// Whether the baseline has nothing that could be this recursion.
    pub fn lacks(&self, recursion: &Recursion) -> bool {
        let (members, bytes) = (&recursion.members, recursion.bytes_per_level);
        let telling = members.iter().filter(|&&member| telling_name(&self.new.functions[member]).is_some());
        let partners: Vec<_> = telling.filter_map(|&member| self.base.partners[member]).collect();
        let is_alike = |&old: &Bytes| old.max(bytes) - old.min(bytes) <= Bytes(old.0 / 4);
        // A recursion through a `dyn` that became generic was only a guess before.
        let is_through_own_pointer = |cycle: Cycle| {
            let mut old = cycle.members.iter().map(|&member| &self.base.graph.artifact.functions[member]);
            old.any(|function| function.origin == Origin::Workspace && function.calls_indirectly())
        };
        !partners.iter().any(|&partner| self.view.recurses(partner))
            && self.by_names(members).is_none()
            && !self.recursions().gone.iter().any(is_alike)
            && !self.base.graph.likely_cycles(&partners).into_iter().flatten().any(is_through_own_pointer)
    }

    /// The baseline's bytes for one level of this way round. `None` if the way joins what were separate recursions,
    /// or is in a new one.
    pub fn bytes_per_level(&self, way: &Cycle) -> Option<Bytes> {
        let members = &way.members;
        let anchors: Vec<_> =
            (0..members.len()).filter_map(|place| Some((place, self.anchor(members[place])?))).collect();
        if anchors.is_empty() {
            return self.by_names(members);
        }
        let stretch = |(&(start, from), &(end, to)): (&(usize, _), &(usize, _))| {
            let count = if end > start { end - start } else { end + members.len() - start };
            let functions =
                (start..start + count).map(|place| &self.new.functions[members[place % members.len()]]);
            self.bytes_between(from, to, &Vec::from_iter(functions))
        };
        anchors.iter().zip(anchors.iter().cycle().skip(1)).map(stretch).sum()
    }

    /// A member's partner, if that recursed too and is surely the same function. That is not sure for a closure,
    /// which may be renumbered, nor for instances that share a name, which pair by size alone.
    fn anchor(&self, member: FunctionId) -> Option<FunctionId> {
        let (functions, function) = (&self.new.functions, &self.new.functions[member]);
        // Functions are in the order of their names.
        let neighbours =
            [member.index().wrapping_sub(1), member.index() + 1].map(|place| functions.get(place));
        let is_sure = function.origin != Origin::Std
            && name::without_closures(&function.name) == function.name
            && neighbours.iter().flatten().all(|other| other.name != function.name);
        self.base.partners[member].filter(|&partner| is_sure && self.view.recurses(partner))
    }

    /// The baseline's bytes from one anchor to the next. `stretch` is the new way, without its last function.
    fn bytes_between(&self, from: FunctionId, to: FunctionId, stretch: &[&Function]) -> Option<Bytes> {
        let old = &self.base.graph.artifact.functions;
        let passed: FxHashSet<_> = stretch.iter().skip(1).map(|function| &*function.name).collect();
        let callees = || stretch.iter().flat_map(|function| function.callees());
        let partners = callees().filter_map(|callee| self.base.partners[callee]).map(|it| &*old[it].name);
        let still_called: FxHashSet<_> =
            callees().map(|it| &*self.new.functions[it].name).chain(partners).collect();
        // The same way can have had functions on it that have been inlined since, but none that is still called.
        let is_on_same_way = |function: &Function, is_behind_pointer: bool| {
            passed.contains(&*function.name)
                || (!is_behind_pointer && !still_called.contains(&*function.name))
        };
        // A way through a function that is new to the recursion is held against the heaviest that there was.
        let recursed = |name: &&str| {
            let first = old.partition_point(|function| *function.name < **name);
            let mut namesakes = (first..old.len()).take_while(|&place| old[place].name == *name);
            namesakes.any(|place| self.view.joins(from, FunctionId::new(place)))
        };
        let same = passed.iter().all(recursed).then(|| self.view.heaviest_way(from, to, is_on_same_way));
        same.flatten().or_else(|| self.view.heaviest_way(from, to, |_, _| true))
    }
}
