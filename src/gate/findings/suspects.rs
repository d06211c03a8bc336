//! The functions that the violations lead to, and what is known of each.

use std::cmp::Reverse;
use std::ptr;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Case, Clues};
use crate::diff::Entry;
use crate::explain::{Diagnosis, Grown};
use crate::gate::classify::Judged;
use crate::gate::depth::is_about_depth;
use crate::gate::outcome::{Acceptance, Outcome, Status, Violation};
use crate::gate::owners::AllOwners;
use crate::graph::result::Step;
use crate::model::{Function, Origin};
use crate::units::Bytes;

/// The most suspects that get a diagnosis, since each takes a search of the source. The smaller ones are grouped by
/// their calls.
const MOST_DIAGNOSED: usize = 400;

pub(super) struct Suspect<'a> {
    pub entry: &'a Entry<'a>,
    /// The growth of its frame, without the bytes that only moved.
    pub growth: Bytes,
    /// Whether the gate fails until an allowance covers it.
    pub needs_allowance: bool,
    pub is_own: bool,
    /// It is only one of many new steps on a deeper path, so what it holds is not the cause.
    is_minor: bool,
    /// The user's names for it: its own, or those of the functions and tasks that it runs for.
    pub names: Vec<String>,
    pub diagnosis: Option<Diagnosis>,
}

pub(super) struct Suspects<'a> {
    /// Those that grew most come first.
    pub all: Vec<Suspect<'a>>,
    /// For each violation, the index in `all` of its suspect. A violation of all functions together has none.
    pub of_violation: Vec<Option<usize>>,
}

impl<'a> Suspects<'a> {
    pub fn of(outcome: &Outcome, case: &Case<'a>, owners: &mut AllOwners<'a>) -> Self {
        let to_allow = to_allow(case);
        let needed = FxHashSet::from_iter(to_allow.iter().map(|it| it.sides.latest().address()));
        let mut minor = FxHashSet::default();
        let subjects = Vec::from_iter(outcome.violations.iter().map(|violation| {
            let on_path = on_path(violation, outcome, case, &needed);
            let is_of_root = matches!(violation.accept, Some(Acceptance::Root { unbounded: false, .. }));
            minor.extend((is_of_root && on_path.is_none()).then_some(violation.subject));
            violation.function.as_ref().map(|_| on_path.map_or(violation.subject, Function::address))
        }));
        let wanted = FxHashSet::from_iter(subjects.iter().flatten().filter(|it| !needed.contains(it)));
        let mut seen = FxHashSet::default();
        let others = case.diff.entries.iter().filter(|entry| {
            let address = entry.sides.latest().address();
            wanted.contains(&address) && seen.insert(address)
        });
        let entries = to_allow.into_iter().map(|it| (it, true)).chain(others.map(|it| (it, false)));
        let mut all = Vec::from_iter(entries.map(|(entry, needs_allowance)| {
            let owners = owners.of(entry.artifact);
            Suspect {
                entry,
                growth: entry.shift.growth,
                needs_allowance,
                is_own: owners.is_own(entry.sides.latest()),
                is_minor: !needs_allowance
                    && entry.sides.base().is_none()
                    && minor.contains(&entry.sides.latest().address()),
                names: entry.id().map(|id| owners.names(id)).unwrap_or_default(),
                diagnosis: None,
            }
        }));
        all.sort_by_key(|suspect| Reverse(suspect.growth));
        let places = all.iter().enumerate().rev().map(|(place, it)| (it.function().address(), place));
        let places = FxHashMap::from_iter(places);
        Self { of_violation: subjects.iter().map(|it| places.get(it.as_ref()?).copied()).collect(), all }
    }

    pub fn diagnose(&mut self, violations: &[Violation], clues: &Clues, owners: &mut AllOwners<'a>) {
        for (place, suspect) in
            self.all.iter_mut().enumerate().take(MOST_DIAGNOSED).filter(|it| !it.1.is_minor)
        {
            let own = || {
                violations.iter().zip(&self.of_violation).filter(|(_, it)| **it == Some(place)).map(|it| it.0)
            };
            if let Some((name, message)) = own().find_map(|it| it.frameless.as_ref()?.taker.clone()) {
                suspect.diagnosis = Some(clues.sources.diagnose_item(name, message));
                continue;
            }
            let (function, owners) = (suspect.function(), owners.of(suspect.entry.artifact));
            let is_of_stack = own().any(|violation| is_about_depth(&violation.rule));
            let [before, after] = [suspect.entry.sides.base(), suspect.entry.sides.current()];
            // No edit is to blame for an unchanged frame that was over a fixed limit before too.
            if suspect.growth == Bytes::ZERO
                && !is_of_stack
                && before.map(|it| (it.frame, it.code_size)) == after.map(|it| (it.frame, it.code_size))
            {
                continue;
            }
            let grown = Grown {
                names: &suspect.names,
                callers: &suspect.entry.id().map(|id| owners.callers(id)).unwrap_or_default(),
                growth: suspect.growth,
                dependency: function.crate_name.as_deref().filter(|_| function.origin == Origin::Dependency),
                is_own: suspect.is_own,
            };
            let explanation =
                clues.explanations.get(place).filter(|_| suspect.growth > Bytes::ZERO || !is_of_stack);
            let is_own_crate =
                |name: &str| name.is_empty() || owners.is_own_crate(name) || clues.sources.has_crate(name);
            let by_name = || own().find_map(|violation| clues.sources.diagnose_by_name(&violation.message));
            // A stack that got smaller has its cause in what the violation names, and not in its root.
            let by_name =
                if suspect.growth == Bytes::ZERO && !suspect.is_edited() { by_name() } else { None };
            suspect.diagnosis =
                by_name.or_else(|| Diagnosis::of(&grown, explanation, &clues.sources, &is_own_crate));
        }
    }
}

impl<'a> Suspect<'a> {
    pub fn function(&self) -> &'a Function {
        self.entry.sides.latest()
    }

    fn is_edited(&self) -> bool {
        self.is_own && self.entry.sides.base().is_none_or(|base| base.code_size != self.function().code_size)
    }
}

/// The offenders, and the largest other growths until the totals pass too.
fn to_allow<'a>(case: &Case<'a>) -> Vec<&'a Entry<'a>> {
    let mut seen = FxHashSet::default();
    let offenders = case.offenders.iter().filter(|judged| seen.insert(ptr::from_ref(judged.entry)));
    let mut chosen = Vec::from_iter(offenders.map(|judged| judged.entry));
    let is_offender = |judged: &Judged<'_>| seen.contains(&ptr::from_ref(judged.entry));
    let mut worsened =
        Vec::from_iter(case.functions.iter().filter(|judged| judged.status == Status::Worsened));
    worsened.sort_by_key(|judged| Reverse((is_offender(judged), judged.entry.shift.growth)));
    let mut totals = case.totals.clone();
    for judged in worsened {
        if !is_offender(judged) && !totals.breaks_any() {
            break;
        }
        totals.excuse(judged);
        chosen.extend((!is_offender(judged)).then_some(judged.entry));
    }
    chosen
}

/// For a root that got deeper mostly by frames that grew on its path: the one of them that grew most.
fn on_path<'a>(
    violation: &Violation,
    outcome: &Outcome,
    case: &Case<'a>,
    needed: &FxHashSet<usize>,
) -> Option<&'a Function> {
    let Some(Acceptance::Root { unbounded: false, .. }) = violation.accept else { return None };
    let artifact = case.diff.new.artifacts.iter().find(|it| Some(&it.name) == violation.artifact.as_ref())?;
    let roots = outcome.depth.iter().flat_map(|depths| &depths.roots);
    let mut roots =
        roots.filter(|it| Some(&it.name) == violation.function.as_ref() && it.artifact == artifact.name);
    let root = roots.next()?;
    let total = |steps: &[Step]| steps.iter().map(|step| step.bytes).sum::<Bytes>();
    let (path, deeper) = match &root.parting {
        Some(parting) => (&parting.now, total(&parting.now) - total(&parting.before)),
        None => [&root.with_panics, &root.without_panics]
            .map(|it| (&it.path, it.growth()))
            .into_iter()
            .max_by_key(|it| it.1)?,
    };
    let grown = path
        .iter()
        .filter_map(|step| Some((&artifact.functions[step.function?], Bytes(step.growth?.try_into().ok()?))));
    let is_half = |bytes: Bytes| deeper > Bytes::ZERO && bytes + bytes >= deeper;
    let known = grown.clone().filter(|(function, _)| needed.contains(&function.address()));
    let largest = match is_half(known.clone().map(|(_, growth)| growth).sum()) {
        true => known.max_by_key(|&(_, growth)| growth),
        false => grown.max_by_key(|&(_, growth)| growth).filter(|&(_, growth)| is_half(growth)),
    };
    largest.map(|(function, _)| function)
}
