//! What the gate's reports say of depth, in plain words with names in backticks.

use std::collections::BTreeSet;

use crate::gate::depth::is_about_depth;
use crate::gate::outcome::{Outcome, Violation};
use crate::graph::result::{Cycle, Depths, Figure, Parting, Root, Step, Via};
use crate::report::wording::{short_name, signed};
use crate::units::{Bytes, Grouped, counted};

const MOST_NOTES: usize = 3;
const MOST_STEPS: usize = 6;

/// A sentence, and the lines that go under it.
pub(in crate::report) struct Note {
    pub text: String,
    pub details: Vec<String>,
}

pub(in crate::report) fn of(outcome: &Outcome) -> Vec<Note> {
    let Some(depths) = &outcome.depth else { return Vec::new() };
    let broken = over_a_limit(&outcome.violations);
    let breaks_limit = |root: &Root| broken.contains(&(&root.artifact, &root.name));
    let mut roots: Vec<_> = depths
        .roots
        .iter()
        .filter(|root| root.parting.is_none())
        .filter(|root| root.deepened || (root.with_panics.growth().0 > 0 && breaks_limit(root)))
        .collect();
    // Where only the root's own frame grew, the table of changes says it all.
    roots.retain(|root| {
        let own = root.with_panics.path.first().and_then(|step| step.growth);
        [&root.with_panics, &root.without_panics]
            .iter()
            .any(|figure| i64::try_from(figure.growth().0).ok() > own)
    });
    roots.sort_by_key(|root| std::cmp::Reverse(root.without_panics.growth()));
    // The findings of a failure say what matters, and must not be buried.
    let most = if outcome.findings.is_empty() { MOST_NOTES } else { broken.len().clamp(1, MOST_NOTES) };
    let is_told = |cycle: &Cycle| cycle.functions.iter().any(|it| broken.contains(&(&cycle.artifact, it)));
    let cycles = depths.cycles.iter().filter(|cycle| cycle.deepened && !is_told(cycle));
    let plain = |text| Note { text, details: Vec::new() };
    let has_limits = outcome.thresholds.iter().any(|threshold| is_about_depth(&threshold.name));
    let assumed = (has_limits && !depths.assumptions.is_empty())
        .then(|| Note { text: "the depths assume that".to_owned(), details: depths.assumptions.clone() });
    (depths.roots.iter().filter_map(|root| parted(root, depths.counts_panics)).take(MOST_NOTES))
        .chain(roots.into_iter().take(most).map(deepened))
        .chain(cycles.take(most).map(costlier).map(plain))
        .chain(least_headroom(depths).map(plain))
        .chain(assumed)
        .collect()
}

/// The artifact and the name of each root that breaks a limit on depth.
pub(in crate::report) fn over_a_limit(violations: &[Violation]) -> BTreeSet<(&String, &String)> {
    let broken = violations.iter().filter(|violation| is_about_depth(&violation.rule));
    broken.filter_map(|violation| violation.artifact.as_ref().zip(violation.function.as_ref())).collect()
}

/// The old and the new path of a root that breaks a default rule, and the room that is left.
fn parted(root: &Root, counts_panics: bool) -> Option<Note> {
    let Parting { before, now } = root.parting.as_ref()?;
    let room = headroom(root, root.figure(counts_panics)).map(|room| format!("it {room}"));
    Some(Note {
        text: format!("the deepest path of `{}`, from where it changed", short_name(&root.name)),
        details: [format!("was: {}", chain(before)), format!("now: {}", chain(now))]
            .into_iter()
            .chain(room)
            .collect(),
    })
}

/// The first step and the largest others, each with its bytes.
fn chain(steps: &[Step]) -> String {
    let mut by_size: Vec<_> = (0..steps.len()).collect();
    by_size.sort_by_key(|&place| (place != 0, std::cmp::Reverse(steps[place].bytes)));
    let shown: BTreeSet<_> = by_size.into_iter().take(MOST_STEPS).collect();
    let places = Vec::from_iter(0..steps.len());
    let runs = places.chunk_by(|a, b| !shown.contains(a) && !shown.contains(b)).map(|run| {
        let bytes: Bytes = run.iter().map(|&place| steps[place].bytes).sum();
        match *run {
            [place] if steps[place].via == Some(Via::Pointer) => {
                format!("`{}` ({bytes}, through a pointer)", short_name(&steps[place].name))
            }
            [place] => format!("`{}` ({bytes})", short_name(&steps[place].name)),
            _ => format!("{} ({bytes})", counted(run.len(), "step")),
        }
    });
    Vec::from_iter(runs).join(" → ")
}

fn deepened(root: &Root) -> Note {
    let (figure, place) = if root.without_panics.growth().0 > 0 {
        (
            &root.without_panics,
            if root.with_panics.bytes > root.without_panics.bytes { " outside panics" } else { "" },
        )
    } else {
        (&root.with_panics, " on a panic's path")
    };
    let (name, base) = (short_name(&root.name), figure.base_bytes.unwrap_or_default());
    Note {
        text: format!("`{name}` got {} bytes deeper{place} ({base} → {figure})", figure.growth()),
        details: path_changes(figure),
    }
}

/// The largest of them, in the order of the path.
fn path_changes(figure: &Figure) -> Vec<String> {
    let holding = |step: &Step, verb| {
        (
            step.bytes.0,
            format!("`{}` {verb} the deepest path, with {} bytes", short_name(&step.name), step.bytes),
        )
    };
    let on_path = figure.path.iter().filter_map(|step| match step.growth {
        _ if step.joined => Some(holding(step, "joined")),
        Some(growth) if growth != 0 => Some((
            growth.unsigned_abs(),
            format!("`{}` changed by {} bytes", short_name(&step.name), signed(growth.into())),
        )),
        _ => None,
    });
    let mut changes: Vec<_> =
        on_path.chain(figure.left_path.iter().map(|step| holding(step, "left"))).enumerate().collect();
    let mut seen = BTreeSet::new();
    changes.retain(|(_, (_, line))| seen.insert(line.clone()));
    let more = changes.len().checked_sub(MOST_STEPS).filter(|&more| more > 0);
    changes.sort_by_key(|(_, (bytes, _))| std::cmp::Reverse(*bytes));
    changes.truncate(MOST_STEPS);
    changes.sort_by_key(|(place, _)| *place);
    let lines = changes.into_iter().map(|(_, (_, line))| line);
    lines.chain(more.map(|more| format!("and {}", counted(more, "smaller change")))).collect()
}

fn costlier(cycle: &Cycle) -> String {
    let (base, fit) =
        (cycle.base_bytes_per_level.unwrap_or_default(), levels(cycle).map(|levels| format!("; {levels}")));
    let first = cycle.functions.first().map(|name| short_name(name)).unwrap_or_default();
    format!(
        "each level of the recursion in `{first}` takes {} bytes, up from {base}{}",
        cycle.bytes_per_level,
        fit.unwrap_or_default()
    )
}

/// `a → b → 3 more functions`
pub(in crate::report) fn members(cycle: &Cycle, most: usize) -> String {
    let more = (cycle.functions.len() > most).then(|| counted(cycle.functions.len() - most, "more function"));
    Vec::from_iter(cycle.functions.iter().take(most).map(|name| short_name(name)).chain(more)).join(" → ")
}

pub(super) fn levels(cycle: &Cycle) -> Option<String> {
    Some(format!("{} levels fit {}", Grouped(cycle.levels?), cycle.stack_size?.in_words()))
}

fn least_headroom(depths: &Depths) -> Option<String> {
    let stated = depths.roots.iter().filter(|root| root.headroom.is_some() && !root.has_default_stack);
    let root = stated.min_by_key(|root| root.headroom).filter(|root| root.parting.is_none())?;
    let figure = root.figure(depths.counts_panics);
    Some(format!("`{}` uses {figure} bytes, and {}", short_name(&root.name), headroom(root, figure)?))
}

/// A figure for a table. Only a path without a guess may be called "at least".
pub(in crate::report) fn cell(figure: &Figure) -> String {
    match (figure.bounded, figure.known()) {
        (true, _) => figure.bytes.to_string(),
        (false, known) if known == figure.bytes => format!("≥{known}"),
        (false, known) => format!("≥{known}, guessed {}", figure.bytes),
    }
}

/// A headroom says little where each level of a recursion takes some of it, so this stands in its place.
fn root_levels(root: &Root) -> Option<String> {
    let recursion = root.recursion.as_ref()?;
    Some(format!("{} levels of `{}`", Grouped(recursion.levels?), short_name(&recursion.function)))
}

pub(super) fn headroom(root: &Root, figure: &Figure) -> Option<String> {
    let (size, used) = (root.stack_size?, if figure.bounded { figure.bytes } else { figure.known() });
    let source = root.stack_source.as_ref().map(|source| format!(" (from {source})")).unwrap_or_default();
    let (stack, left) = (format!("a stack of {}{source}", size.in_words()), size - used);
    let levels = root_levels(root);
    Some(match figure.bounded {
        _ if figure.known() > size => format!("overflows {stack} by {} bytes", used - size),
        _ if figure.bytes > size => {
            format!("overflows {stack} by {} bytes if the guessed calls are real", figure.bytes - size)
        }
        _ if levels.is_some() => format!("has room for {} in {stack}", levels?),
        true => format!("leaves {left} bytes of headroom in {stack}"),
        false => format!("leaves at most {left} bytes of headroom in {stack}"),
    })
}
