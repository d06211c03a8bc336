//! The message, the place and the advice of a finding.

use std::ffi::OsString;
use std::path::Path;

use rustc_hash::FxHashMap;

use super::Finding;
use super::groups::Group;
use super::suspects::Suspect;
use crate::explain::{CauseKind, Means, Sources};
use crate::gate::BUDGET;
use crate::gate::depth::is_about_depth;
use crate::gate::outcome::{Outcome, Violation};
use crate::gate::thresholds::table::{ENDLESS_RECURSION, LOST_BOUND, MAX_SPILL_COST_GROWTH, STACK_SIZE};
use crate::location::Location;
use crate::model::{Artifact, Function, Origin};
use crate::name::{self, short_name};
use crate::units::{Bytes, counted};

/// Caches what takes a pass over an artifact's functions, since a new compiler can make thousands of findings.
#[derive(Default)]
pub(super) struct Known<'a> {
    /// Where each function is declared. The keys are the artifact, and the function's name without its closures.
    places: FxHashMap<&'a str, FxHashMap<&'a str, &'a Location>>,
    /// What the code can do to save stack. The key is the artifact, and the extension of the source file.
    means: FxHashMap<(&'a str, Option<OsString>), Means>,
}

impl<'a> Known<'a> {
    fn place(&mut self, artifact: &'a Artifact, function: &str) -> Option<Location> {
        let places = self.places.entry(&artifact.name).or_insert_with(|| {
            let place = |it: &'a Function| Some((name::without_closures(&it.name), it.location.as_ref()?));
            artifact.functions.iter().rev().filter_map(place).filter(|(_, at)| at.is_editable()).collect()
        });
        places.get(name::without_closures(function)).copied().cloned()
    }

    fn means(&mut self, artifact: &'a Artifact, at: Option<&Location>) -> Means {
        let kind = at.map(|at| Path::new(&at.file).extension().unwrap_or_default().to_owned());
        *self.means.entry((&artifact.name, kind)).or_insert_with(|| Means::of(artifact, at))
    }
}

pub(super) fn finding<'a>(
    group: &Group<'a>,
    outcome: &Outcome,
    sources: &Sources,
    known: &mut Known<'a>,
) -> Finding {
    let violations = Vec::from_iter(group.violations.iter().map(|&place| &outcome.violations[place]));
    // A finding of the totals alone can gather several causes, and then the largest speaks for it.
    let diagnoses = group.suspects.iter().filter_map(|suspect| suspect.diagnosis.as_ref());
    let key = diagnoses.clone().next().map(|first| &first.key);
    let diagnosis = diagnoses
        .filter(|it| Some(&it.key) == key)
        .rev()
        .max_by_key(|it| (it.message.is_some(), it.grounds, it.kind == Some(CauseKind::Future)));
    let lead =
        group.suspects.iter().copied().find(|suspect| suspect.is_own).or(group.suspects.first().copied());
    let first = violations.first().copied();
    let location = diagnosis
        .and_then(|diagnosis| diagnosis.location.clone())
        .or_else(|| place_of(lead?, sources, known))
        .or_else(|| first?.location.clone());
    let message = diagnosis.and_then(|diagnosis| diagnosis.message.clone());
    let message =
        message.or_else(|| of_generic_code(lead?, &violations)).or(first.map(Violation::short_message));

    let has_rule = |rule: &str| violations.iter().any(|violation| violation.rule == rule);
    let kind = diagnosis.and_then(|diagnosis| diagnosis.kind);
    let is_theirs = diagnosis.map_or_else(
        || group.suspects.iter().all(|it| it.function().origin == Origin::Dependency),
        |diagnosis| diagnosis.dependency.is_some(),
    );
    let help = lead.map(|lead| match known.means(lead.entry.artifact, location.as_ref()) {
        _ if has_rule(ENDLESS_RECURSION.name) => "call what was meant in place of the function itself",
        _ if kind.is_none() && has_rule(LOST_BOUND.name) => {
            "use a loop in place of the recursion, or state its limit in the `depth` settings"
        }
        means if kind.is_none() && has_rule(MAX_SPILL_COST_GROWTH.name) => {
            means.advice(Some(CauseKind::Spills))
        }
        Means::NoHeap if has_rule(STACK_SIZE.name) && !lead.entry.artifact.linkage.statics.is_empty() => {
            "make it smaller, or free other RAM: a `static` would take from the stack too"
        }
        means if is_theirs => means.advice_on_dependency(kind),
        means => means.advice(kind),
    });
    let help = first.and_then(|it| it.frameless.as_ref()).map(|it| it.help).or(help);
    let raise = has_rule(BUDGET).then_some("raise the budget");
    Finding {
        message: message.unwrap_or_default(),
        location,
        help: help
            .into_iter()
            .chain(raise)
            .map(str::to_owned)
            .reduce(|fix, raise| format!("{fix}, or {raise}")),
        accept: None,
        violations: group.violations.clone(),
    }
}

/// The declaration of the user's function, or of the one that it runs for.
fn place_of<'a>(suspect: &Suspect<'a>, sources: &Sources, known: &mut Known<'a>) -> Option<Location> {
    let own = suspect.function().location.clone().filter(|at| suspect.is_own && at.is_editable());
    own.or_else(|| {
        suspect.names.iter().find_map(|name| {
            sources.declaration_of(name).or_else(|| known.place(suspect.entry.artifact, name))
        })
    })
}

/// The message where only frames of std or of dependencies grew. Their names would say nothing to the user, so it
/// names the user's function that they run for.
fn of_generic_code(lead: &Suspect<'_>, violations: &[&Violation]) -> Option<String> {
    let is_of_frames = violations.len() > 1 && !violations.iter().any(|it| is_about_depth(&it.rule));
    let owner = lead.names.first().filter(|_| !lead.is_own && is_of_frames && lead.growth > Bytes::ZERO)?;
    let frames = violations.iter().filter(|violation| violation.function.is_some()).count();
    (frames > 1).then(|| {
        format!(
            "{} that run for {} grew, by up to {} bytes",
            counted(frames, "frame"),
            short_name(owner),
            lead.growth
        )
    })
}
