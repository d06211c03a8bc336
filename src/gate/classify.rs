//! Gives each function its status.

use super::outcome::{Change, Status};
use super::owners::AllOwners;
use super::scope;
use super::settings::{Allowance, Settings};
use super::thresholds::table::TOLERANCE;
use crate::diff::{Entry, Sides};
use crate::model::{Function, Pattern, PatternIndex, Spellings};
use crate::spills::Spills;
use crate::units::Bytes;

/// An entry of the diff, with what the settings say of it.
pub(super) struct Judged<'a> {
    pub entry: &'a Entry<'a>,
    pub status: Status,
    pub is_ignored: bool,
    /// The allowance that covers the new frame.
    pub allowance: Option<&'a Allowance>,
    /// An allowance that names the function, but does not cover the new frame.
    pub outgrown: Option<&'a Allowance>,
    /// Its depths in the baseline and now. Only rules need them, so a box keeps the other entries small.
    pub depths: Option<Box<[Bytes; 2]>>,
}

pub(super) struct Classified<'a> {
    pub functions: Vec<Judged<'a>>,
    /// The patterns that match no function, each with the kind of setting that it is in.
    pub unused_patterns: Vec<(&'static str, &'a Pattern)>,
    /// The allowances whose frames add up to more than their `total`, each with that sum.
    pub lapsed: Vec<(&'a Allowance, Bytes)>,
}

pub(super) fn classify<'a>(entries: &'a [Entry<'a>], settings: &'a Settings) -> Classified<'a> {
    let ignores = settings.ignore.iter().map(|pattern| (pattern, None));
    let allows = settings.allow.iter().enumerate();
    let allows = allows.flat_map(|(place, it)| it.function.iter().map(move |pattern| (pattern, Some(place))));
    let patterns: Vec<_> = ignores.chain(allows).collect();
    let index = PatternIndex::new(patterns.iter().map(|&(pattern, _)| pattern));
    let for_generic_code =
        Vec::from_iter(settings.allow.iter().enumerate().filter(|(_, it)| it.generic_code));
    let mut is_used = vec![false; patterns.len()];
    let tolerance = settings.thresholds.get(&TOLERANCE).bytes().unwrap_or_default();

    let (mut owners, mut covered) = (AllOwners::default(), vec![Vec::new(); settings.allow.len()]);
    let mut functions = Vec::with_capacity(entries.len());
    for (place, entry) in entries.iter().enumerate() {
        let (function, mut is_ignored) = (entry.sides.latest(), false);
        let matching = (!patterns.is_empty()).then(|| index.matching(&Spellings::of(function)));
        for pattern in matching.into_iter().flatten() {
            is_used[pattern] = true;
            match patterns[pattern].1 {
                None => is_ignored = true,
                Some(table) => {
                    covered[table].extend(settings.allow[table].is_in_file(function).then_some(place))
                }
            }
        }
        for &(table, allowance) in &for_generic_code {
            if allowance.has_generic_code(entry, &mut owners) {
                covered[table].push(place);
            }
        }
        let status = plain_status(entry, tolerance);
        functions.push(Judged { entry, status, is_ignored, allowance: None, outgrown: None, depths: None });
    }

    let mut lapsed = Vec::new();
    for (allowance, mut places) in settings.allow.iter().zip(covered) {
        places.dedup();
        let total = scope::total(places.iter().map(|&place| &entries[place]));
        if allowance.total.is_some_and(|most| total > most.0) {
            lapsed.push((allowance, total));
            continue;
        }
        for place in places {
            let judged = &mut functions[place];
            if covers(allowance, judged.entry) {
                judged.allowance = Some(allowance);
            } else if !allowance.generic_code {
                judged.outgrown = Some(allowance);
            }
        }
    }
    for judged in &mut functions {
        judged.status = match judged.status {
            Status::Unchanged => Status::Unchanged,
            _ if judged.is_ignored => Status::Ignored,
            Status::Worsened | Status::Added | Status::Uncertain if judged.allowance.is_some() => {
                Status::Allowed
            }
            status => status,
        };
    }
    // A table with `generic-code` is never reported as unused: it may name a task whose code is all inlined, so that
    // no function has that name.
    let is_idle = |table: Option<usize>| table.is_none_or(|table| !settings.allow[table].generic_code);
    let unused =
        patterns.into_iter().zip(is_used).filter(|&((_, table), is_used)| !is_used && is_idle(table));
    let kind = |table: Option<usize>| if table.is_some() { "allowance" } else { "ignore pattern" };
    Classified {
        functions,
        unused_patterns: unused.map(|((it, table), _)| (kind(table), it)).collect(),
        lapsed,
    }
}

fn plain_status(entry: &Entry<'_>, tolerance: Bytes) -> Status {
    let shift = entry.shift;
    match entry.sides {
        Sides::Removed(_) => Status::Removed,
        Sides::Added(_) if shift.growth == Bytes::ZERO && shift.moved > Bytes::ZERO => Status::Moved,
        Sides::Added(_) => Status::Added,
        Sides::Both { .. } if shift.growth > tolerance => Status::Worsened,
        Sides::Both { .. } if shift.moved > tolerance => Status::Moved,
        Sides::Both { base, new } => match base.frame.bytes().zip(new.frame.bytes()) {
            // A smaller lower bound is no improvement on an exact figure.
            _ if base.frame.certainty() != new.frame.certainty() => Status::Uncertain,
            Some((before, after)) if before - after > tolerance => Status::Improved,
            _ => Status::Unchanged,
        },
    }
}

fn covers(allowance: &Allowance, entry: &Entry<'_>) -> bool {
    size_to_allow(entry) <= allowance.up_to.0 && (allowance.inexact || !needs_inexact_allowance(entry.sides))
}

/// The `up-to` that an allowance needs. That is the frame, unless the function was split: then the
/// new callees' frames count too, or an allowance for one frame would accept a chain of any length.
pub(super) fn size_to_allow(entry: &Entry<'_>) -> Bytes {
    let [before, after] = entry.sides.bytes().map(Option::unwrap_or_default);
    if after < before && entry.shift.growth > Bytes::ZERO { before + entry.shift.growth } else { after }
}

/// Whether the function stopped being exact, or has no figure to hold against a size.
pub(super) fn needs_inexact_allowance(sides: Sides<'_>) -> bool {
    let frame = sides.latest().frame;
    frame.bytes().is_none() || (!frame.is_exact() && sides.base().is_some_and(|base| base.frame.is_exact()))
}

impl<'a> Judged<'a> {
    pub fn function(&self) -> &'a Function {
        self.entry.sides.latest()
    }

    /// Its spills in the baseline and now.
    pub fn spills(&self) -> Option<[Spills; 2]> {
        Some([self.entry.sides.base()?.spills?, self.entry.sides.current()?.spills?])
    }

    /// The sizes that enter the average, without what only moved. `None` if it stays out.
    pub fn averaged_sizes(&self) -> Option<(Bytes, Bytes)> {
        let Sides::Both { base, new } = self.entry.sides else { return None };
        let (before, after) = base.frame.bytes().zip(new.frame.bytes())?;
        match self.status {
            _ if self.is_ignored => None,
            Status::Worsened => Some((before, before + self.entry.shift.growth)),
            Status::Improved | Status::Unchanged => Some((before, after)),
            _ => None,
        }
    }

    pub fn to_change(&self) -> Change {
        let (base, new) = (self.entry.sides.base(), self.entry.sides.current());
        let function = self.function();
        Change {
            name: function.name.clone(),
            async_fn: function.async_fn.clone(),
            base_name: base.map(|base| &base.name).filter(|name| **name != function.name).cloned(),
            artifact: self.entry.artifact.name.clone(),
            origin: function.origin,
            status: self.status,
            base_bytes: base.and_then(|base| base.frame.bytes()),
            new_bytes: new.and_then(|new| new.frame.bytes()),
            base_certainty: base.map(|base| base.frame.certainty()),
            new_certainty: new.map(|new| new.frame.certainty()),
            counted_growth: self.entry.shift.growth,
            moved_bytes: self.entry.shift.moved,
            reason: self
                .allowance
                .filter(|_| self.status == Status::Allowed)
                .map(|allowance| allowance.reason.clone()),
            location: new.and_then(|new| new.location.clone()),
        }
    }
}
