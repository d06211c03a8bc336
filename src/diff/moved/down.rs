//! Bytes that moved down: from a function into its callees, or from a callee that is gone into a new one.

use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;

use super::{CALL_OVERHEAD, Moves, Shift, Side};
use crate::diff::links::{CallBelow, direct_calls};
use crate::diff::{SMALL_FRAME, identity};
use crate::model::pointer::{FIRST_METHOD_SLOT, Through};
use crate::model::{Callee, FunctionId, Origin};
use crate::name::are_unrelated_methods;
use crate::units::Bytes;

/// A buffer is followed down through this many calls between functions that both sides have.
const MOST_LEVELS: usize = 3;

/// Bytes that an added function may take without making the stack deeper, and that function.
pub(super) type Gift = (Bytes, FunctionId);

impl Moves<'_> {
    /// The stack that each paired function has freed for the added functions that it calls or takes the address of.
    pub(super) fn gifts(&self) -> Vec<Gift> {
        let mut gifts = Vec::new();
        for (base, new) in self.pairing.pairs() {
            let is_added = |&(_, used): &(_, FunctionId)| self.pairing.partner(used).is_none();
            let mut heirs: Vec<_> = self.new.links.used_by(new).filter(is_added).collect();
            let is_large_loss =
                |old| self.pairing.is_removed(old) && self.base.links.bytes(old) > SMALL_FRAME;
            if self.shrunk(new) > SMALL_FRAME || self.base.links.functions[base].callees().any(is_large_loss)
            {
                // A constructor below it may make the `dyn` value whose method it calls.
                let below = self.new.calls_outside_std(new).into_iter().filter_map(|it| it.call.function());
                let taken =
                    below.flat_map(|callee| self.new.links.used_by(callee)).filter(|used| used.0.is_some());
                heirs.extend(taken.filter(is_added));
            }
            if heirs.is_empty() {
                continue;
            }
            let (vacated, kept) = self.vacated(base, new);
            for (through, heir) in heirs {
                let name = &self.new.links.functions[heir].name;
                let is_related = |it: &&Vacated| {
                    it.through.is_none()
                        || !are_unrelated_methods(&self.base.links.functions[it.by].name, name)
                };
                let gift = match self.new.offset_of(new, through, heir) {
                    Some(offset) => {
                        // A method of another trait was perhaps not called by the deepest call through its slot, so
                        // it counts as starting right below the function's frame.
                        let top = |it: &Vacated| {
                            if is_related(&it) { it.offset } else { self.base.links.bytes(base) }
                        };
                        let bottom = vacated.iter().map(|it| top(it) + it.bytes).max().unwrap_or_default();
                        self.shrunk(new).max(bottom - offset)
                    }
                    None => {
                        let handed_out = vacated.iter().filter(|it| it.through.is_some()).filter(is_related);
                        handed_out.map(|it| it.bytes).max().unwrap_or_default()
                    }
                };
                let gift = gift.max(self.parted_from(&kept, heir, base, new));
                gifts.extend((!self.new.starts_recursion(new, heir)).then_some((gift, heir)));
            }
        }
        gifts
    }

    /// The stack that a function's old callees no longer use, and the new ids of the callees that it still has.
    fn vacated(&self, base: FunctionId, new: FunctionId) -> (Vec<Vacated>, Vec<FunctionId>) {
        let (before, after) = (self.base.links, self.new.links);
        let kept: Vec<_> =
            after.used_by(new).filter(|&(_, used)| self.pairing.partner(used).is_some()).collect();
        let kept_before: FxHashMap<_, _> = kept
            .iter()
            .filter_map(|&(through, used)| {
                Some(((through, identity(&before.functions[self.pairing.partner(used)?])), used))
            })
            .collect();
        let mut vacated = Vec::new();
        for (through, old) in before.used_by(base).filter(|&(_, old)| !self.base.starts_panic(old)) {
            let bytes = match kept_before.get(&(through, identity(&before.functions[old]))) {
                Some(&still_used) => self.shrunk(still_used),
                None if self.pairing.is_removed(old) => {
                    self.base.depth_among(old, |it| self.pairing.is_removed(it))
                }
                // The compiler may have merged the new callee with this one.
                None if before.functions[old].origin != Origin::Std => before.bytes(old),
                None => Bytes::ZERO,
            };
            if bytes > Bytes::ZERO {
                let offset = self.base.offset_of(base, through, old).unwrap_or(before.bytes(base));
                vacated.push(Vacated { by: old, through, offset, bytes });
            }
        }
        (vacated, kept.into_iter().map(|(_, used)| used).collect())
    }

    /// The compiler merges identical functions, often under one name, and an edit to one parts them again.
    /// The added one then has a sibling of its size, or a caller whose code and old callees are all as they were.
    fn parted_from(
        &self,
        siblings: &[FunctionId],
        added: FunctionId,
        base: FunctionId,
        new: FunctionId,
    ) -> Bytes {
        let (before, after) = (self.base.links, self.new.links);
        let is_caller_untouched = before.functions[base].code_size.is_some()
            && before.functions[base].code_size == after.functions[new].code_size
            && before.used_by(base).count() == siblings.len();
        let common_frame = |&sibling: &FunctionId| {
            let (was, is) = (&before.functions[self.pairing.partner(sibling)?], &after.functions[sibling]);
            let bytes = was.frame.bytes().filter(|&bytes| bytes > SMALL_FRAME)?;
            let is_alike =
                bytes.0.abs_diff(after.bytes(added).0) <= CALL_OVERHEAD.0 && is.frame.is_near(was.frame);
            (is.crate_name == after.functions[added].crate_name && (is_alike || is_caller_untouched))
                .then_some(bytes)
        };
        siblings.iter().filter_map(common_frame).max().unwrap_or_default()
    }

    /// How much less stack is in use when the function starts, by whichever call it is reached.
    pub(super) fn lift(&self, function: FunctionId) -> Bytes {
        let lift = self.lift_within(function, MOST_LEVELS);
        let Some(base) = self.pairing.partner(function).filter(|_| lift > Bytes::ZERO) else { return lift };
        // A large frame cannot use the red zone, so what lay there is now part of the frame.
        lift + (self.base.links.functions[base].red_zone - self.new.links.functions[function].red_zone)
    }

    fn lift_within(&self, function: FunctionId, levels: usize) -> Bytes {
        let by_caller = |(caller, offset): (FunctionId, Bytes)| {
            let before = self.base.links.functions;
            let callee = identity(&before[self.pairing.partner(function)?]);
            let mut old_calls = direct_calls(&before[self.pairing.partner(caller)?]);
            let (_, old_offset) = old_calls.find(|&(old, _)| identity(&before[old]) == callee)?;
            Some(self.lift_within(caller, levels - 1) + old_offset - offset)
                .filter(|&lift| lift > Bytes::ZERO)
        };
        if levels == 0 || self.new.links.has_unseen_callers(function) {
            return Bytes::ZERO;
        }
        let lifts: Option<Vec<_>> = self.new.links.callers(function).map(by_caller).collect();
        lifts.into_iter().flatten().min().unwrap_or_default()
    }

    /// The most bytes that moved from this function into one old function below it: that callee's growth, as far as
    /// the callee now starts with less stack in use.
    pub(super) fn lent_to_callees(&self, function: FunctionId) -> Bytes {
        if self.shrunk(function) <= CALL_OVERHEAD {
            return Bytes::ZERO;
        }
        let below = self.new.links.calls_below(function, |callee| !self.new.starts_panic(callee));
        let borrowed = below.iter().filter_map(|call| {
            let callee = call.call.function()?;
            let grown = self.new.links.bytes(callee) - self.base.links.bytes(self.pairing.partner(callee)?);
            (grown > Bytes::ZERO).then(|| grown.min(self.lift(callee)))
        });
        borrowed.max().unwrap_or_default()
    }
}

/// Stack that a callee of the baseline no longer uses.
struct Vacated {
    by: FunctionId,
    /// The kind of pointer, if the function only handed out the callee's address.
    through: Option<Through>,
    /// Counted from the start of the function's frame.
    offset: Bytes,
    bytes: Bytes,
}

impl Side<'_> {
    /// For each added function, the largest gift that reaches it, less the added frames in between.
    pub(super) fn hand_down(
        &self,
        gifts: Vec<Gift>,
        is_added: impl Fn(FunctionId) -> bool,
    ) -> FxHashMap<FunctionId, Bytes> {
        let (mut inherited, mut gifts) = (FxHashMap::default(), BinaryHeap::from(gifts));
        while let Some((bytes, heir)) = gifts.pop().filter(|&(bytes, _)| bytes > Bytes::ZERO) {
            if inherited.contains_key(&heir) {
                continue;
            }
            inherited.insert(heir, bytes);
            let next = self
                .links
                .used_by(heir)
                .filter(|&(_, next)| is_added(next) && !self.starts_recursion(heir, next));
            gifts.extend(next.filter_map(|(through, next)| {
                let offset =
                    through.map_or(Some(self.links.bytes(heir)), |_| self.offset_of(heir, through, next))?;
                Some((bytes - offset, next))
            }));
        }
        inherited
    }

    /// The shift of a function that shrank. If its new callees take more than it gave up, the excess counts as its
    /// growth, but at most `deepened`, which is the growth of its depth. `lent` is what its old callees took.
    pub(super) fn split(
        &self,
        function: FunctionId,
        shrunk: Bytes,
        deepened: Bytes,
        is_added: impl Fn(FunctionId) -> bool,
        lent: Bytes,
    ) -> Shift {
        let deepest = |is_chosen: &dyn Fn(FunctionId) -> bool| {
            let callees = self.links.functions[function].callees().filter(|&callee| is_chosen(callee));
            callees.map(|callee| self.depth_among(callee, is_chosen)).max().unwrap_or_default()
        };
        let is_own = |callee| is_added(callee) && self.links.functions[callee].origin == Origin::Workspace;
        let mut excess = (deepest(&is_own) - shrunk).min(deepened);
        if shrunk <= CALL_OVERHEAD {
            // Any edit can shrink a frame by so little. At most a copy of the frame went to the callees, and
            // the rest of them is new code, which `max-new-frame` judges.
            excess = excess.min(self.links.bytes(function));
        }
        // A small new helper does not take the credit for a large improvement.
        let taken = deepest(&is_added).max(lent);
        Shift::new(excess, if taken + taken >= shrunk { shrunk } else { Bytes::ZERO })
    }

    /// The depth of a function if only the chosen ones below it count.
    fn depth_among(&self, function: FunctionId, is_chosen: impl Fn(FunctionId) -> bool) -> Bytes {
        let own = |function| self.links.bytes(function) + self.links.functions[function].red_zone;
        let below = self.links.calls_below(function, &is_chosen).into_iter();
        let depths = below.map(|call| {
            call.offset
                + call.call.function().filter(|&it| it != function && is_chosen(it)).map_or(Bytes::ZERO, own)
        });
        depths.fold(own(function), Bytes::max)
    }

    /// The stack that `user` has in use when `used` starts. For a function whose address it takes, that is
    /// the deepest call below it through such a pointer, and `None` if there is no such call.
    fn offset_of(&self, user: FunctionId, through: Option<Through>, used: FunctionId) -> Option<Bytes> {
        let Some(through) = through else {
            return direct_calls(&self.links.functions[user])
                .find(|&(callee, _)| callee == used)
                .map(|(_, at)| at);
        };
        let below = self.calls_outside_std(user);
        let deepest = |is_kind: &dyn Fn(Through) -> bool| {
            let chosen =
                below.iter().filter(|it| matches!(it.call.callee, Callee::Indirect(kind) if is_kind(kind)));
            chosen.map(|it| it.offset).max()
        };
        // A closure's vtable has a copy of it for each `Fn` trait, and only one of those is called.
        let is_method = |kind| matches!(kind, Through::Slot(FIRST_METHOD_SLOT..));
        deepest(&|kind| kind == through || kind == Through::Any)
            .or_else(|| deepest(&|kind| is_method(kind) && is_method(through)))
    }

    /// The calls of a function and below it. Those that std makes are left out, since nearly every function
    /// leads to some pointer call in there.
    fn calls_outside_std(&self, function: FunctionId) -> Vec<CallBelow<'_>> {
        self.links.calls_below(function, |callee| self.links.functions[callee].origin != Origin::Std)
    }

    /// Bytes that move into a new recursion are paid at every level from now on.
    pub(super) fn starts_recursion(&self, caller: FunctionId, callee: FunctionId) -> bool {
        self.recurses(callee) && !self.recurses(caller)
    }

    pub(super) fn may_call_itself_by_pointer(&self, function: FunctionId) -> bool {
        let below = self.calls_outside_std(function);
        let mut pointers = below.iter().filter(|it| matches!(it.call.callee, Callee::Indirect(_)));
        pointers.any(|it| self.targets(it).any(|target| target == function))
    }
}
