//! What the gate's reports say of depth, in plain words with names in backticks.

use std::collections::BTreeSet;

use crate::gate::depth::is_about_depth;
use crate::gate::outcome::{Outcome, Violation};
use crate::graph::result::{Cycle, Depths, Figure, Parting, RamChange, Root, Step, Via};
use crate::report::screen::ARROW;
use crate::report::wording::{short_name, signed};
use crate::runtime::RootKind;
use crate::runtime::ram::RamUse;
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
        .filter(|root| root.parting.is_none() && !is_part_of_start(root, depths))
        .filter(|root| match breaks_limit(root) {
            true => root.deepened || root.with_panics.growth().0 > 0,
            // The findings of a failure say what matters, and must not be buried.
            false => root.deepened && outcome.findings.is_empty(),
        })
        .collect();
    // Where only the root's own frame grew, the table of changes says it all.
    roots.retain(|root| {
        let own = root.with_panics.path.first().and_then(|step| step.growth);
        [&root.with_panics, &root.without_panics]
            .iter()
            .any(|figure| i64::try_from(figure.growth().0).ok() > own)
    });
    roots.sort_by_key(|root| std::cmp::Reverse(root.without_panics.growth()));
    let is_told = |cycle: &Cycle| cycle.functions.iter().any(|it| broken.contains(&(&cycle.artifact, it)));
    let cycles = depths.cycles.iter().filter(|cycle| cycle.deepened && !is_told(cycle));
    let plain = |text| Note { text, details: Vec::new() };
    let has_limits = outcome.thresholds.iter().any(|threshold| is_about_depth(&threshold.name));
    let assumed = (has_limits && !depths.assumptions.is_empty())
        .then(|| Note { text: "the depths assume that".to_owned(), details: depths.assumptions.clone() });
    (depths.roots.iter().filter_map(|root| parted(root, depths.counts_panics)).take(MOST_NOTES))
        .chain(roots.into_iter().take(MOST_NOTES).map(deepened))
        .chain(cycles.take(if outcome.findings.is_empty() { MOST_NOTES } else { 1 }).map(costlier).map(plain))
        .chain(ram(depths).map(plain))
        .chain(assumed)
        .collect()
}

/// Whether `root` is a `main` that lies on the deepest path of firmware's start-up code. Reporting it too would only
/// repeat that path.
pub(in crate::report) fn is_part_of_start(root: &Root, depths: &Depths) -> bool {
    let has_it = |start: &Root| start.without_panics.path.iter().any(|step| step.name == root.name);
    let mut starts =
        depths.roots.iter().filter(|it| it.kind == RootKind::Start && it.artifact == root.artifact);
    root.kind == RootKind::Main && starts.any(has_it)
}

/// The artifact and the name of each root that breaks a limit on depth.
pub(in crate::report) fn over_a_limit(violations: &[Violation]) -> BTreeSet<(&String, &String)> {
    let broken = violations.iter().filter(|violation| is_about_depth(&violation.rule));
    broken.filter_map(|violation| violation.artifact.as_ref().zip(violation.function.as_ref())).collect()
}

/// The old and the new path of a root that breaks a default rule.
fn parted(root: &Root, counts_panics: bool) -> Option<Note> {
    let Parting { before, now } = root.parting.as_ref()?;
    let is_same = |(old, new): &(&Step, &Step)| (&old.name, old.bytes) == (&new.name, new.bytes);
    let same = before.iter().skip(1).rev().zip(now.iter().skip(1).rev()).take_while(is_same).count();
    // One shared step stays, since it can be what a new call leads to.
    let chain = |steps: &[Step]| {
        let (changed, rest) = steps.split_at(steps.len() - same.saturating_sub(1));
        let bytes: Bytes = rest.iter().map(|step| step.bytes).sum();
        let rest = (bytes > Bytes::ZERO).then(|| format!("{ARROW}the same calls below ({bytes})"));
        chain(changed) + &rest.unwrap_or_default()
    };
    Some(Note {
        text: format!(
            "the deepest calls from `{}`, from where they changed, each with the bytes that it holds at its call",
            short_name(&root.name)
        ),
        details: [format!("was: {}", chain(before)), format!("now: {}", chain(now))]
            .into_iter()
            .chain(sum_of_levels(root.figure(counts_panics)))
            .collect(),
    })
}

/// The places of the steps that a shortened path keeps.
pub(super) fn first_and_largest(steps: &[Step], most: usize) -> BTreeSet<usize> {
    let mut by_size: Vec<_> = (0..steps.len()).collect();
    by_size.sort_by_key(|&place| (place != 0, std::cmp::Reverse(steps[place].bytes)));
    by_size.into_iter().take(most).collect()
}

/// The first step and the largest others, each with its bytes.
fn chain(steps: &[Step]) -> String {
    let shown = first_and_largest(steps, MOST_STEPS);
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
    Vec::from_iter(runs).join(ARROW)
}

fn sum_of_levels(figure: &Figure) -> Option<String> {
    let levels = figure.nested.iter().map(|level| {
        let handler =
            level.handler.as_deref().map(|name| format!(" `{}`", short_name(name))).unwrap_or_default();
        format!(" + {} + {} ({}{handler})", level.exception_frame, level.bytes, level.priority)
    });
    let sum = format!("{}{} = {}", figure.below_handlers(), String::from_iter(levels), figure.bytes);
    (!figure.nested.is_empty())
        .then(|| format!("the worst case, with an exception frame and a handler for each level: {sum}"))
}

/// A sentence on the use of RAM, for each artifact that is firmware.
pub(in crate::report) fn ram(depths: &Depths) -> impl Iterator<Item = String> {
    depths.ram.iter().map(|RamChange { artifact, now, base }| {
        let shares = |it: &RamUse| [Some(it.statics), Some(it.futures), Some(it.heap), it.stack];
        let in_words = |bytes: Option<Bytes>| bytes.map_or("unknown".to_owned(), |bytes| bytes.to_string());
        let changes = shares(base.as_ref().unwrap_or(now)).into_iter().zip(shares(now));
        let parts =
            ["statics", "futures", "heap", "stack"].into_iter().zip(changes).map(|(share, (before, now))| {
                let before = (before != now).then(|| format!("{} → ", in_words(before)));
                format!("{share} {}{}", before.unwrap_or_default(), in_words(now))
            });
        let advice = if now.stack.is_none() {
            "; the linker's symbols do not settle that, so set `stack-size`"
        } else {
            ""
        };
        format!("the RAM of {artifact}, in bytes: {}{advice}", Vec::from_iter(parts).join(" · "))
    })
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

/// A line for each of the largest changes to the deepest path, in the order of the path.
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
    // A new path ends in other small functions of std, which say nothing of the change.
    let (mut seen, least) = (BTreeSet::new(), figure.growth().0 / 5);
    let least = least.min(changes.iter().map(|(_, (bytes, _))| *bytes).max().unwrap_or_default());
    changes.retain(|(_, (bytes, line))| *bytes >= least && seen.insert(line.clone()));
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
    Vec::from_iter(cycle.functions.iter().take(most).map(|name| short_name(name)).chain(more)).join(ARROW)
}

pub(super) fn levels(cycle: &Cycle) -> Option<String> {
    Some(format!("{} levels fit {}", Grouped(cycle.levels?), cycle.stack_size?.in_words()))
}

/// A figure for a table. Only a path without a guess may be called "at least".
pub(in crate::report) fn cell(figure: &Figure) -> String {
    match (figure.bounded, figure.known()) {
        (true, _) => figure.bytes.to_string(),
        (false, known) if known == figure.bytes => format!("≥{known}"),
        (false, known) => format!("≥{known}, guessed {}", figure.bytes),
    }
}
