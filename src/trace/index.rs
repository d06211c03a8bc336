//! Finds the functions of an artifact by what a backtrace says of them.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::backtrace::TracedFrame;
use crate::model::{Artifact, DEBUGGER_OFFSETS, Function, FunctionId, Pattern, Spellings};
use crate::name::{self, Printed};

/// A system moves a program by whole pages.
const PAGE: u64 = 4096;
/// So many addresses are enough to tell where the program was loaded.
const MOST_VOTERS: usize = 200;
const MOST_PAGES_OF_A_FUNCTION: usize = 1024;

pub(super) struct Index<'a> {
    pub artifact: &'a Artifact,
    by_ending: FxHashMap<String, Vec<FunctionId>>,
    /// The start address of each function, sorted.
    by_address: Vec<(u64, FunctionId)>,
}

/// How the addresses of a backtrace relate to the artifact's.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Placement {
    /// The backtrace's addresses are higher by this offset, and the names beside them confirm it.
    At(u64),
    /// The addresses seem higher by this offset, but the backtrace has too few names to confirm it.
    Unchecked(u64),
    /// The addresses are those of another build.
    Foreign,
    Absent,
}

impl<'a> Index<'a> {
    pub fn of(artifact: &'a Artifact) -> Self {
        let mut by_ending = FxHashMap::<_, Vec<_>>::default();
        let mut by_address = Vec::new();
        for (id, function) in artifact.ids().zip(&artifact.functions) {
            let endings = FxHashSet::from_iter(function.names().map(name::ending));
            endings.into_iter().for_each(|ending| by_ending.entry(ending).or_default().push(id));
            by_address.extend(function.code().map(|code| (code.start, id)));
        }
        by_address.sort_unstable();
        Self { artifact, by_ending, by_address }
    }

    /// The functions that may have this name. If the printed hash or symbol is that of a function, its namesakes are
    /// left out.
    pub fn named(&self, printed: &Printed) -> Vec<FunctionId> {
        let (alike, pattern) = (self.ending_like(printed), Pattern::from(printed.pattern()));
        let those = |test: &dyn Fn(&Function) -> bool| {
            let found =
                Vec::from_iter(alike.iter().copied().filter(|&id| test(&self.artifact.functions[id])));
            Some(found).filter(|found| !found.is_empty())
        };
        those(&|function| printed.mark.as_ref().is_some_and(|mark| function.has_mark(mark)))
            .or_else(|| those(&|function| pattern.names_it(&Spellings::of(function))))
            .or_else(|| {
                // Debug info and symbols give a method of a trait different paths.
                let start = printed.name.trim_start_matches('<').split("::").next().unwrap_or_default();
                let may_differ = |name: &str| name::has_unnamed_type(name) && name.contains(start);
                those(&|it| printed.is_bare() || (printed.mark.is_none() && may_differ(&it.name)))
            })
            .unwrap_or_default()
    }

    /// The function at an address of the backtrace. Every frame but the innermost has a return address, which can lie
    /// just past a function that ends in a call, so the byte before it is looked up.
    pub fn at(&self, address: u64, offset: u64, is_innermost: bool) -> Option<FunctionId> {
        let address = address.wrapping_sub(offset).checked_sub(u64::from(!is_innermost))?;
        let after = self.by_address.partition_point(|&(start, _)| start <= address);
        let &(_, id) = self.by_address.get(after.checked_sub(1)?)?;
        self.artifact.functions[id].code()?.contains(&address).then_some(id)
    }

    pub fn ending_like(&self, printed: &Printed) -> &[FunctionId] {
        self.by_ending.get(&name::ending(&printed.name)).map_or(&[], Vec::as_slice)
    }

    /// Finds where the program was loaded. Each frame votes for the offsets that put its address inside a function of
    /// its name.
    pub fn placement(&self, frames: &[TracedFrame]) -> Placement {
        let mut seen = FxHashSet::default();
        let distinct = frames.iter().filter_map(|frame| Some((frame.address?, frame)));
        let distinct =
            Vec::from_iter(distinct.filter(|&(address, _)| seen.insert(address)).take(MOST_VOTERS));
        if distinct.is_empty() || self.by_address.is_empty() {
            return Placement::Absent;
        }
        let (mut votes, mut voters) = (FxHashMap::<u64, usize>::default(), 0);
        for &(address, frame) in distinct.iter().filter(|(_, frame)| !frame.may_name_inlined) {
            let codes =
                self.named(&frame.name).into_iter().filter_map(|id| self.artifact.functions[id].code());
            let offsets = FxHashSet::from_iter(codes.flat_map(|code| {
                let highest = address.wrapping_sub(code.start) & !(PAGE - 1);
                let offsets = (0..).map(move |pages| highest.wrapping_sub(pages * PAGE));
                offsets
                    .take_while(move |&it| address.wrapping_sub(it) <= code.end)
                    .take(MOST_PAGES_OF_A_FUNCTION)
            }));
            // A bare name, such as `start_thread`, may as well be that of another library's function.
            voters += usize::from(!frame.name.is_bare() && self.may_have(&frame.name));
            offsets.into_iter().for_each(|offset| *votes.entry(offset).or_default() += 1);
        }
        let landing =
            |offset: u64| distinct.iter().filter(|it| self.at(it.0, offset, true).is_some()).count();
        let most = votes.values().copied().max().unwrap_or(0);
        let best = votes.into_iter().filter(|&(_, count)| count == most).map(|(offset, _)| offset);
        match best.max_by_key(|&offset| (landing(offset), offset == 0, offset)) {
            Some(offset) if 4 * most >= 3 * voters && (most > 1 || DEBUGGER_OFFSETS.contains(&offset)) => {
                Placement::At(offset)
            }
            _ if voters > 1 => Placement::Foreign,
            _ => DEBUGGER_OFFSETS
                .into_iter()
                .find(|&it| landing(it) > 0)
                .map_or(Placement::Absent, Placement::Unchecked),
        }
    }

    fn may_have(&self, printed: &Printed) -> bool {
        !self.named(printed).is_empty()
    }
}
