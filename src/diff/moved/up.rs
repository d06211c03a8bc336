//! Bytes that moved up: from a callee into the function that it was inlined into.
//!
//! The inlined bytes now stay on the stack during the function's other calls. So each call that the function
//! makes is compared with the same call before, made by the function itself or by a callee that it lost.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Moves;
use crate::diff::links::CallBelow;
use crate::diff::{SMALL_FRAME, identity};
use crate::graph::Paths;
use crate::model::{Call, Callee, Frame, Function, FunctionId, Origin};
use crate::runtime;
use crate::units::Bytes;

impl Moves<'_> {
    /// How many of the `grown` bytes came from callees and leave the stack no deeper: if every guessed call is
    /// real, and if none is.
    pub(super) fn inlined(&self, base: FunctionId, new: FunctionId, grown: Bytes) -> [Bytes; 2] {
        let (functions, function) = (self.base.links.functions, &self.new.links.functions[new]);
        let kept: FxHashSet<_> = function
            .callees()
            .filter_map(|callee| Some(identity(&functions[self.pairing.partner(callee)?])))
            .collect();
        let is_lost =
            |callee| !kept.contains(&identity(&functions[callee])) && !self.base.starts_panic(callee);
        let mut old_calls = self.base.links.calls_below(base, is_lost);

        let methods = self.inlined_methods(base, &old_calls, function, grown);
        let depths = methods.iter().map(|&(method, offset)| (self.base.depth(method), offset));
        let (method_bytes, method_bottom) =
            depths.map(|(depth, offset)| (depth, offset + depth)).max().unwrap_or_default();
        for (method, offset) in methods {
            let calls = self.base.links.calls_below(method, is_lost).into_iter();
            old_calls.extend(calls.map(|call| CallBelow { offset: offset + call.offset, ..call }));
        }
        let taken = self.taken_from_callees(base, new) + method_bytes;
        if taken == Bytes::ZERO {
            return [Bytes::ZERO; 2];
        }
        let depth_before = self.base.depth(base).max(method_bottom);
        let starts_panic = |call: &Call| match &call.callee {
            Callee::Function(callee) => self.new.starts_panic(*callee),
            Callee::Import(name) => runtime::starts_panic(name),
            Callee::Indirect(_) => false,
        };
        [Paths::WITHOUT_PANICS, Paths::KNOWN].map(|paths| {
            let deepened_by = |(place, call): (usize, &Call)| {
                let onward = self.new.graph.onward(new, place, paths);
                let sunk = call.offset - self.old_offset(call, &old_calls, onward.leads_back);
                if onward.leads_back { sunk } else { sunk.min(call.offset + onward.depth - depth_before) }
            };
            let calls = function.calls.iter().enumerate().filter(|(_, call)| !starts_panic(call));
            let deepened = calls.map(deepened_by).fold(self.new.links.bytes(new) - depth_before, Bytes::max);
            taken.min(grown - deepened)
        })
    }

    /// The offset at which the baseline made the same call, or zero if it did not. Of several, the deepest
    /// counts, unless they may have had different targets or each is paid at every level of a recursion.
    fn old_offset(&self, call: &Call, old_calls: &[CallBelow<'_>], leads_back: bool) -> Bytes {
        let functions = self.base.links.functions;
        let offsets = |is_same: &dyn Fn(&Callee) -> bool| {
            old_calls
                .iter()
                .filter(|old| is_same(&old.call.callee))
                .map(|old| old.offset)
                .collect::<Vec<_>>()
                .into_iter()
        };
        let offset = match call.callee {
            Callee::Function(callee) => self.pairing.partner(callee).and_then(|partner| {
                let same = offsets(&|old| matches!(*old, Callee::Function(old) if identity(&functions[old]) == identity(&functions[partner])));
                // What the callee gave up to its caller lay above its own calls before, except for its tail calls.
                let has_tail_call = self.new.links.functions[callee].calls.iter().any(|call| call.is_tail);
                let given_up = if has_tail_call { Bytes::ZERO } else { self.shrunk(callee) };
                Some(if leads_back { same.min()? } else { same.max()? } + given_up)
            }),
            // Inlining can change what is seen of a pointer, as from any slot to a certain one.
            Callee::Indirect(_) => {
                offsets(&|old| *old == call.callee).min().or_else(|| offsets(&|old| matches!(old, Callee::Indirect(_))).min())
            }
            Callee::Import(_) => offsets(&|old| *old == call.callee).max(),
        };
        offset.unwrap_or_default()
    }

    /// The most bytes that a change of callees can have brought up into the function. Only callees that were lost or
    /// that shrank count, so growth is not excused merely because a deeper call hides it.
    fn taken_from_callees(&self, base: FunctionId, new: FunctionId) -> Bytes {
        let (old_functions, new_functions) = (self.base.links.functions, self.new.links.functions);
        let (before, after) = (&old_functions[base], &new_functions[new]);
        // Callees are counted by name, since the instances of a generic that share a name pair in no particular
        // order.
        let old_name = |callee| {
            self.pairing.partner(callee).map_or(&new_functions[callee].name, |old| &old_functions[old].name)
        };
        let mut balance = FxHashMap::<&str, isize>::default();
        before.callees().for_each(|callee| *balance.entry(&old_functions[callee].name).or_default() += 1);
        after.callees().for_each(|callee| *balance.entry(old_name(callee)).or_default() -= 1);

        let lost = before.callees().filter(|&callee| balance[old_functions[callee].name.as_str()] > 0);
        let taken: Bytes = lost.map(|callee| self.inlinable_bytes(callee)).sum();
        let has_other_calls =
            balance.values().any(|&count| count != 0) || !imports(before).eq(imports(after));
        taken + after.callees().filter(|_| has_other_calls).map(|callee| self.shrunk(callee)).sum()
    }

    fn inlinable_bytes(&self, callee: FunctionId) -> Bytes {
        // A function of std that is still there was most likely just called no more.
        let is_dropped_call =
            self.base.links.functions[callee].origin == Origin::Std && !self.pairing.is_removed(callee);
        match (self.base.starts_panic(callee), is_dropped_call) {
            (true, _) => Bytes::ZERO,
            (false, true) => self.base.links.bytes(callee),
            (false, false) => self.base.depth(callee),
        }
    }

    /// A call through a pointer that is gone may have become a direct one, and then been inlined. Its target is
    /// gone too, or has the size by which the function grew. Gives the deepest such target of each call, with
    /// the call's offset.
    fn inlined_methods(
        &self,
        base: FunctionId,
        old_calls: &[CallBelow<'_>],
        function: &Function,
        grown: Bytes,
    ) -> Vec<(FunctionId, Bytes)> {
        let is_gone = |old: &&CallBelow<'_>| {
            matches!(old.call.callee, Callee::Indirect(_))
                && !function.calls.iter().any(|call| call.callee == old.call.callee)
                && (old.caller == base || self.base.links.functions[old.caller].origin != Origin::Std)
        };
        let is_inlined = |&target: &FunctionId| {
            let method = &self.base.links.functions[target];
            self.pairing.is_removed(target)
                || (grown > SMALL_FRAME && method.frame.is_near(Frame::Exact(grown)))
        };
        let methods = old_calls.iter().filter(is_gone).filter_map(|old| {
            let targets = self.base.targets(old).filter(is_inlined);
            Some((targets.max_by_key(|&target| self.base.depth(target))?, old.offset))
        });
        methods.collect()
    }
}

fn imports(function: &Function) -> impl Iterator<Item = &Callee> {
    function.calls.iter().map(|call| &call.callee).filter(|callee| matches!(callee, Callee::Import(_)))
}
