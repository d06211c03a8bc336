//! Pairs what names leave over: renamed functions, and closures or instances that share a name.
//!
//! A size says little by itself, since an unrelated function may have it under a far deeper caller. So
//! a function that is gone is compared with the new ones that stand in its *place*: those that the same
//! function calls, or whose address it takes. Each new pair opens the places below it.

use std::borrow::Cow;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Candidates, Pairing};
use crate::diff::links::Links;
use crate::diff::{SMALL_FRAME, identity};
use crate::model::{Frame, Function, FunctionId, Origin};
use crate::name::{are_unrelated_methods, last_segment, without_generics};
use crate::units::Bytes;

/// Why a function that is gone and a new one are taken for the same.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Likeness {
    Name,
    FrameAndCodeSize,
    NameWithoutGenerics,
    /// The last segment of the name is the same, as after a move to another module. This counts only if both sides
    /// have equally many functions with that segment.
    LastSegment,
    NearFrame,
    /// The two have nothing in common, but the workspace lost as many functions in this place as it gained.
    Replacement,
}

use Likeness::{FrameAndCodeSize, LastSegment, Name, NameWithoutGenerics, NearFrame, Replacement};

/// The likenesses in the order in which they are tried, the surest first.
const LIKENESSES: [Likeness; 6] =
    [Name, FrameAndCodeSize, NameWithoutGenerics, LastSegment, NearFrame, Replacement];
/// The likenesses that are enough to pair two functions in different places.
const STRONG_LIKENESSES: [Likeness; 4] = [Name, FrameAndCodeSize, NameWithoutGenerics, LastSegment];

/// The most large functions of one group that are paired across places. Each is compared with every one of the other
/// side, which takes quadratic time.
const MOST_RELOCATED: usize = 16;

struct Place {
    candidates: Candidates,
    /// The function that uses the candidates kept its frame, give or take `SMALL_FRAME`, so no large buffer moved
    /// between it and them.
    is_steady: bool,
    is_of_pointers: bool,
}

/// A crate, a name, and a frame with its code size. A likeness leaves out what it does not compare.
type Key<'a> = (Option<&'a str>, Cow<'a, str>, Option<(Frame, Bytes)>);

impl Likeness {
    fn key(self, function: &Function) -> Option<Key<'_>> {
        let crate_name = function.crate_name.as_deref();
        Some(match self {
            Name => (None, function.name.as_str().into(), None),
            FrameAndCodeSize => (None, "".into(), Some((function.frame, function.code_size?))),
            NameWithoutGenerics => (None, without_generics(&function.name), None),
            LastSegment => {
                (crate_name, last_segment(&without_generics(&function.name)).to_owned().into(), None)
            }
            NearFrame if function.frame.bytes()? > Bytes::ZERO => (crate_name, "".into(), None),
            Replacement if function.origin == Origin::Workspace => (crate_name, "".into(), None),
            NearFrame | Replacement => return None,
        })
    }

    fn needs_equal_counts(self) -> bool {
        matches!(self, LastSegment | Replacement)
    }
}

impl<'a> Pairing<'a> {
    pub(super) fn pair_by_place(&mut self, links: &[Links<'a>; 2]) {
        let mut places = self.places_below(self.pairs(), links);
        places.push(Place {
            candidates: self.unused_leftovers(links),
            is_steady: false,
            is_of_pointers: true,
        });
        self.settle(places, links);

        // What is left has another caller now, as when the old one was inlined or the call was moved.
        for likeness in STRONG_LIKENESSES {
            let pairs = self.pair_relocated(likeness, links);
            self.settle(self.places_below(pairs.into_iter(), links), links);
        }
    }

    /// A weak likeness is tried only while no place has a surer one left to try.
    fn settle(&mut self, places: Vec<Place>, links: &[Links<'a>; 2]) {
        let mut waiting: [Vec<Place>; LIKENESSES.len()] = Default::default();
        waiting[0] = places;
        while let Some((rank, mut place)) =
            (0..waiting.len()).find_map(|rank| Some((rank, waiting[rank].pop()?)))
        {
            place.candidates[0].retain(|&base| self.is_removed(base));
            place.candidates[1].retain(|&new| self.partners[new].is_none());
            if place.candidates.iter().any(Vec::is_empty) {
                continue;
            }
            let pairs = self.pair_in(&place, LIKENESSES[rank], links);
            waiting[0].extend(self.places_below(pairs.into_iter(), links));
            if let Some(next) = waiting.get_mut(rank + 1) {
                next.push(place);
            }
        }
    }

    fn pair_in(
        &mut self,
        place: &Place,
        likeness: Likeness,
        links: &[Links<'a>; 2],
    ) -> Vec<(FunctionId, FunctionId)> {
        let mut pairs = Vec::new();
        for [base, new] in self.groups(place.candidates.clone(), likeness) {
            let (mut base, mut new) = (base.into_iter().peekable(), new.into_iter().peekable());
            while let (Some(&old), Some(&now)) = (base.peek(), new.peek()) {
                let (before, after) = (self.base[old].frame, self.new[now].frame);
                let agrees = match likeness {
                    // Methods of two traits are not in one place just because they share a slot: different code calls
                    // them.
                    _ if place.is_of_pointers
                        && are_unrelated_methods(&self.base[old].name, &self.new[now].name) =>
                    {
                        false
                    }
                    NearFrame => {
                        after.is_near(before) && (place.is_steady || after.bytes() > Some(SMALL_FRAME))
                    }
                    Replacement => {
                        // Without a direct caller to compare, the sizes must be alike.
                        let [was, is] = [links[0].bytes(old), links[1].bytes(now)];
                        let is_alike = SMALL_FRAME < is && is < was + Bytes(was.0 / 4);
                        let are_unseen = links[0].has_unseen_callers(old) && links[1].has_unseen_callers(now);
                        let has_same_callers = links[0].callers(old).count() == links[1].callers(now).count();
                        (place.is_steady && has_same_callers) || (are_unseen && is_alike)
                    }
                    _ => true,
                };
                pairs.extend(agrees.then_some((old, now)));
                base.next_if(|_| agrees || before.bytes() >= after.bytes());
                new.next_if(|_| agrees || before.bytes() < after.bytes());
            }
        }
        pairs.iter().for_each(|&(base, new)| self.pair(base, new));
        pairs
    }

    /// Across places, two functions pair only if both are small or the new one stands no deeper.
    fn pair_relocated(
        &mut self,
        likeness: Likeness,
        links: &[Links<'a>; 2],
    ) -> Vec<(FunctionId, FunctionId)> {
        let mut pairs = Vec::new();
        for [mut base, mut new] in self.groups(self.leftovers(), likeness) {
            let small = [(&mut base, &links[0]), (&mut new, &links[1])]
                .map(|(ids, side)| ids.split_off(ids.partition_point(|&id| side.bytes(id) > SMALL_FRAME)));
            pairs.extend(small[0].iter().copied().zip(small[1].iter().copied()));
            base.truncate(MOST_RELOCATED);
            for now in new.into_iter().take(MOST_RELOCATED) {
                let found = base.iter().position(|&old| self.stands_no_deeper(old, now, links));
                pairs.extend(found.map(|position| (base.remove(position), now)));
            }
        }
        pairs.iter().for_each(|&(base, new)| self.pair(base, new));
        pairs
    }

    fn groups(&self, candidates: Candidates, likeness: Likeness) -> Vec<Candidates> {
        let mut groups = self.group_by(candidates, |_, function| likeness.key(function));
        groups.retain(|[base, new]| base.len() == new.len() || !likeness.needs_equal_counts());
        groups
    }

    /// Whether some function calls both, through others or not, and none has much more stack above the new one.
    fn stands_no_deeper(&self, base: FunctionId, new: FunctionId, links: &[Links<'a>; 2]) -> bool {
        let mut before = FxHashMap::<_, Bytes>::default();
        for (caller, offset) in links[0].callers_above(base) {
            before.entry(caller).and_modify(|most| *most = offset.max(*most)).or_insert(offset);
        }
        let callers = links[1].callers_above(new).into_iter();
        let sinkings =
            callers.filter_map(|(caller, offset)| Some(offset - *before.get(&self.partners[caller]?)?));
        sinkings.max().is_some_and(|sinking| sinking <= SMALL_FRAME)
    }

    /// One place for the callees of each pair, and one for each kind of pointer to which it takes addresses.
    fn places_below(
        &self,
        pairs: impl Iterator<Item = (FunctionId, FunctionId)>,
        links: &[Links<'a>; 2],
    ) -> Vec<Place> {
        let mut places = FxHashMap::default();
        for (base, new) in pairs {
            let lost =
                links[0].used_by(base).filter(|&(_, used)| self.is_removed(used)).map(|used| (0, used));
            let gained = links[1]
                .used_by(new)
                .filter(|&(_, used)| self.partners[used].is_none())
                .map(|used| (1, used));
            for (side, (through, used)) in lost.chain(gained) {
                let (name, frame) = identity(&self.base[base]);
                let empty = Place {
                    candidates: Candidates::default(),
                    is_steady: true,
                    is_of_pointers: through.is_some(),
                };
                let place = places.entry((name, frame, through)).or_insert(empty);
                place.is_steady &= links[0].bytes(base).0.abs_diff(links[1].bytes(new).0) <= SMALL_FRAME.0;
                place.candidates[side].push(used);
            }
        }
        for members in places.values_mut().flat_map(|place| &mut place.candidates) {
            members.sort_unstable();
            members.dedup();
        }
        places.into_values().collect()
    }

    /// The leftovers whose callers lie outside the artifact, or are not known. They share one place.
    fn unused_leftovers(&self, links: &[Links<'a>; 2]) -> Candidates {
        let mut leftovers = self.leftovers();
        for (members, side) in leftovers.iter_mut().zip(links) {
            let used_by = |user| side.used_by(user).map(|(_, used)| used).filter(move |&used| used != user);
            let used: FxHashSet<_> = FunctionId::all(side.functions.len()).flat_map(used_by).collect();
            members.retain(|&member| !used.contains(&member) || side.functions[member].entry.is_some());
        }
        leftovers
    }
}
