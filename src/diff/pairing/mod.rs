//! Finds which function of the baseline each new function is: by name, and else by its place among the calls.
//!
//! Raw symbols and the order of appearance are never used: both invent regressions.

mod places;
#[cfg(test)]
mod tests;
mod threads;

use std::cmp::Reverse;
use std::hash::Hash;

use rustc_hash::{FxHashMap, FxHashSet};

use super::links::Links;
use super::{checkouts, identity};
use crate::model::{Function, FunctionId, Source};
use crate::name::{CLOSURE, without_closures};

pub(super) struct Pairing<'a> {
    base: &'a [Function],
    new: &'a [Function],
    /// For each function of the new build, its partner in the baseline. Two can have the same partner, if they were
    /// merged in the baseline.
    partners: Vec<Option<FunctionId>>,
    base_is_paired: Vec<bool>,
}

/// Some functions of the baseline, and some of the new build.
type Candidates = [Vec<FunctionId>; 2];

impl<'a> Pairing<'a> {
    pub fn of(links: &[Links<'a>; 2], sources: [Source; 2]) -> Self {
        let [base, new] = [links[0].functions, links[1].functions];
        let mut pairing =
            Self { base, new, partners: vec![None; new.len()], base_is_paired: vec![false; base.len()] };
        if sources.contains(&Source::FiveColumn) {
            pairing.pair_unique_names(|_, _| true);
            pairing.pair_by(|function| Some(&function.name));
        } else if sources.iter().any(|source| source.is_binary()) {
            pairing.pair_code(links);
        } else {
            pairing.pair_by_file_and_name();
        }
        pairing
    }

    fn pair_code(&mut self, links: &[Links<'a>; 2]) {
        self.pair_unique_names(|base, new| base.frame == new.frame);
        self.pair_by(|function| Some((function.unit.as_ref()?, &function.name)));
        self.pair_threads([links[0].artifact, links[1].artifact]);
        // Shims and instances can be alike in all but what they call.
        self.pair_in_context(|side, function| {
            let callees: Vec<_> = function.callees().map(|callee| identity(&side[callee])).collect();
            Some((identity(function), function.code_size, callees))
        });
        self.pair_by(|function| Some((identity(function), function.code_size)));
        self.pair_by(|function| Some(identity(function)));
        self.pair_aliases();
        self.pair_moved_bodies();
        self.pair_unique_names(|_, _| true);
        if self.added().next().is_some() && self.removed().next().is_some() {
            self.pair_by_place(links);
        }
    }

    /// `#[instrument]` and its like move the body of an `async fn` into a block, and leave a small function of the
    /// old name that awaits it. Where a function gained or lost such a part, its largest parts pair.
    fn pair_moved_bodies(&mut self) {
        let mut parts = FxHashMap::<&str, Candidates>::default();
        for (side, (ids, functions)) in self.leftovers().into_iter().zip([self.base, self.new]).enumerate() {
            for id in ids.into_iter().filter(|&id| functions[id].name.ends_with(CLOSURE)) {
                parts.entry(without_closures(&functions[id].name)).or_default()[side].push(id);
            }
        }
        for [base, new] in parts.into_values() {
            let largest = |ids: &[FunctionId], side: &[Function]| {
                ids.iter().copied().max_by_key(|&id| side[id].frame.bytes())
            };
            let Some((old, now)) = largest(&base, self.base).zip(largest(&new, self.new)) else { continue };
            let lacks = |ids: &[FunctionId], side: &[Function], name: &str| {
                ids.iter().all(|&id| side[id].name != name)
            };
            let has_moved =
                lacks(&base, self.base, &self.new[now].name) || lacks(&new, self.new, &self.base[old].name);
            if has_moved && self.new[now].async_fn.is_some() && self.new[now].name != self.base[old].name {
                self.pair(old, now);
            }
        }
    }

    fn pair_by_file_and_name(&mut self) {
        let files = |side: &'a [Function]| {
            side.iter().filter_map(|function| function.unit.as_deref()).collect::<FxHashSet<_>>()
        };
        let sides = [files(self.base), files(self.new)];
        let roots = checkouts::roots(&sides);
        let file = |function: &'a Function| {
            function
                .unit
                .as_deref()
                .map(|file| roots.iter().find_map(|root| file.strip_prefix(root)).unwrap_or(file))
        };
        self.pair_by(|function| Some((file(function), &function.name, function.frame)));
        self.pair_by(|function| Some((file(function), &function.name)));
    }

    /// For each function of the new build, its partner in the baseline.
    pub fn into_partners(self) -> Vec<Option<FunctionId>> {
        self.partners
    }

    pub fn partner(&self, new: FunctionId) -> Option<FunctionId> {
        self.partners[new]
    }

    /// Each pair as its function in the baseline and in the new build.
    pub fn pairs(&self) -> impl Iterator<Item = (FunctionId, FunctionId)> {
        FunctionId::all(self.new.len()).filter_map(|new| Some((self.partners[new]?, new)))
    }

    pub fn removed(&self) -> impl Iterator<Item = FunctionId> {
        FunctionId::all(self.base.len()).filter(|&base| self.is_removed(base))
    }

    pub fn is_removed(&self, base: FunctionId) -> bool {
        !self.base_is_paired[base]
    }

    /// The removed functions that the compiler merged into an identical one, each with that new function.
    pub fn merged(&self) -> FxHashMap<FunctionId, FunctionId> {
        let merged = FunctionId::all(self.new.len())
            .zip(self.new)
            .filter(|(_, function)| !function.aliases.is_empty());
        let holders: FxHashMap<_, _> =
            merged.flat_map(|(index, function)| function.names().map(move |name| (name, index))).collect();
        let mut uses = FxHashMap::<&str, usize>::default();
        let held = self.base.iter().filter(|function| holders.contains_key(function.name.as_str()));
        held.for_each(|function| *uses.entry(&function.name).or_default() += 1);
        let holder = |name: &str| holders.get(name).copied().filter(|_| uses[name] == 1);
        self.removed().filter_map(|base| Some((base, holder(&self.base[base].name)?))).collect()
    }

    fn added(&self) -> impl Iterator<Item = FunctionId> {
        FunctionId::all(self.new.len()).filter(|&new| self.partners[new].is_none())
    }

    fn leftovers(&self) -> Candidates {
        [self.removed().collect(), self.added().collect()]
    }

    fn pair(&mut self, base: FunctionId, new: FunctionId) {
        self.partners[new] = Some(base);
        self.base_is_paired[base] = true;
    }

    /// Pairs the two functions of each name that each side has once. Both sides are sorted by name,
    /// so this settles most pairs without the hashing that `pair_by` would need for them.
    fn pair_unique_names(&mut self, agree: impl Fn(&Function, &Function) -> bool) {
        let [mut base, mut new] = [self.base, self.new].map(|side| with_unique_name(side).peekable());
        while let (Some(&(old, before)), Some(&(now, after))) = (base.peek(), new.peek()) {
            let order = before.name.cmp(&after.name);
            if order.is_eq() && self.partners[now].is_none() && self.is_removed(old) && agree(before, after) {
                self.pair(old, now);
            }
            base.next_if(|_| order.is_le());
            new.next_if(|_| order.is_ge());
        }
    }

    /// Pairs the leftovers that have equal keys, the largest with the largest.
    fn pair_by<K: Hash + Eq>(&mut self, key: impl Fn(&'a Function) -> Option<K>) {
        self.pair_in_context(|_, function| key(function));
    }

    /// As `pair_by`, with a key that also sees the other functions of the same side.
    fn pair_in_context<K: Hash + Eq>(&mut self, key: impl Fn(&'a [Function], &'a Function) -> Option<K>) {
        for [base, new] in self.group_by(self.leftovers(), key) {
            base.into_iter().zip(new).for_each(|(base, new)| self.pair(base, new));
        }
    }

    /// The candidates that share a key, with the largest frames first.
    fn group_by<K: Hash + Eq>(
        &self,
        candidates: Candidates,
        key: impl Fn(&'a [Function], &'a Function) -> Option<K>,
    ) -> Vec<Candidates> {
        let (mut groups, sides) = (FxHashMap::<K, Candidates>::default(), [self.base, self.new]);
        for (side, members) in candidates.into_iter().enumerate() {
            for (key, member) in
                members.into_iter().filter_map(|id| Some((key(sides[side], &sides[side][id])?, id)))
            {
                groups.entry(key).or_default()[side].push(member);
            }
        }
        let mut groups: Vec<_> =
            groups.into_values().filter(|group| !group.iter().any(Vec::is_empty)).collect();
        for (members, functions) in groups.iter_mut().flat_map(|group| group.iter_mut().zip(sides)) {
            members.sort_by_cached_key(|&id| Reverse((functions[id].frame.bytes(), functions[id].code_size)));
        }
        groups
    }

    /// Identical functions are merged into one with several names, and an edit parts them again.
    fn pair_aliases(&mut self) {
        let (base, new) = (self.base, self.new);
        let sought: FxHashSet<&str> = self.added().flat_map(|index| new[index].names()).collect();
        let mut holders = FxHashMap::<&str, Option<FunctionId>>::default();
        for (index, function) in FunctionId::all(base.len()).zip(base) {
            for name in function.names().filter(|name| sought.contains(name)) {
                holders.entry(name).and_modify(|holder| *holder = None).or_insert(Some(index));
            }
        }
        let still_paired: FxHashSet<&str> = self
            .pairs()
            .flat_map(|(_, index)| new[index].names())
            .filter(|name| sought.contains(name))
            .collect();
        for index in self.added().collect::<Vec<_>>() {
            let mut partners = new[index]
                .names()
                .filter(|name| !still_paired.contains(name))
                .filter_map(|name| *holders.get(name)?);
            if let Some(partner) =
                partners.find(|&partner| !(base[partner].aliases.is_empty() && new[index].aliases.is_empty()))
            {
                self.pair(partner, index);
            }
        }
    }
}

/// Each function whose name no other has.
fn with_unique_name(sorted: &[Function]) -> impl Iterator<Item = (FunctionId, &Function)> {
    let mut passed = 0;
    sorted.chunk_by(|a, b| a.name == b.name).filter_map(move |namesakes| {
        passed += namesakes.len();
        (namesakes.len() == 1).then(|| (FunctionId::new(passed - 1), &namesakes[0]))
    })
}
