//! Chooses the roots of one artifact, and judges them and the cycles that they reach.

use std::cmp::Reverse;

use super::Examined;
use super::limits::{Findings, Limits, MAX_RECURSION_GROWTH};
use super::settings::RUST_THREAD;
use super::sides::Sides;
use crate::batch::{Origin, Spellings};
use crate::depth::result::{Cycle, Figure, Root, RootKind, Via};
use crate::gate::outcome::Violation;
use crate::gate::settings::Settings;
use crate::units::{Bytes, Grouped, counted};

/// A library can have thousands of roots, and each one's details take a search of the whole graph.
const MOST_IN_DETAIL: usize = 256;
const MOST_WITH_BRANCHES: usize = 16;
const MOST_STEPS: usize = 1 << 20;
const MOST_WARNINGS: usize = 3;

struct Judged {
    function: usize,
    root: Root,
    limits: Limits,
    findings: Findings,
}

pub(super) fn examine(
    sides: &Sides<'_>,
    settings: &Settings,
    target: &str,
    most_roots: usize,
    examined: &mut Examined,
) {
    let (analysis, artifact) = (&sides.new, sides.new.artifact);
    let mut roots: Vec<_> =
        (0..artifact.functions.len()).filter_map(|function| judge(sides, function, settings)).collect();
    roots.sort_by_key(|judged| Reverse(judged.root.without_panics.bytes));
    add_cycles(sides, &roots, settings, target, examined);
    examined
        .depths
        .assumptions
        .extend(analysis.assumptions(&roots.iter().map(|judged| judged.function).collect::<Vec<_>>()));
    let (sum, calls) = (&mut examined.depths.calls, analysis.calls());
    sum.direct += calls.direct;
    sum.to_imports += calls.to_imports;
    sum.resolved += calls.resolved;
    sum.unresolved += calls.unresolved;

    let warnings: Vec<_> = roots
        .iter()
        .filter_map(|judged| Some(format!("`{}` {}", judged.root.name, judged.findings.warning.as_ref()?)))
        .collect();
    let more = (warnings.len() > MOST_WARNINGS)
        .then(|| format!("the like holds for {}", counted(warnings.len() - MOST_WARNINGS, "more root")));
    examined.warnings.extend(warnings.into_iter().take(MOST_WARNINGS).chain(more));

    roots.sort_by_key(|Judged { root, findings, .. }| {
        (findings.violations.is_empty(), Reverse(root.deepened.then(|| root.without_panics.growth())))
    });
    let (most_in_detail, mut steps) = (MOST_IN_DETAIL.min(most_roots), 0);
    for (place, Judged { function, mut root, findings, .. }) in roots.into_iter().enumerate() {
        if place >= most_roots && findings.violations.is_empty() {
            break;
        }
        if place < most_in_detail && steps < MOST_STEPS {
            [root.with_panics, root.without_panics] = [true, false]
                .map(|counts_panics| sides.figure(function, counts_panics, place < MOST_WITH_BRANCHES));
            steps += root.with_panics.path.len();
            let functions =
                root.without_panics.path.iter().filter_map(|step| Some(&artifact.functions[step.function?]));
            let first_own = functions
                .min_by_key(|function| function.origin as u8)
                .filter(|own| own.origin != Origin::Std && own.name != root.name);
            root.runs = first_own
                .filter(|_| matches!(root.kind, RootKind::Thread | RootKind::Task))
                .map(|own| own.name.clone());
            root.deepened &= has_cause(&root.without_panics);
        }
        let violation = |(rule, finding): (_, String)| {
            Violation::about(artifact, &artifact.functions[function], rule, &finding)
        };
        examined.violations.extend(findings.violations.into_iter().map(violation));
        examined.depths.roots.push(root);
    }
}

/// `None` for a function that is no root.
fn judge(sides: &Sides<'_>, function: usize, settings: &Settings) -> Option<Judged> {
    let (artifact, chosen) = (sides.new.artifact, &settings.depth.roots);
    let names = (!chosen.is_empty() || !settings.root.is_empty())
        .then(|| Spellings::of(&artifact.functions[function]));
    let tables =
        settings.root.iter().filter(|table| names.as_ref().is_some_and(|names| table.matches(names)));
    let own_kind = sides.new.kinds[function];
    let is_chosen = names.as_ref().is_some_and(|names| chosen.iter().any(|pattern| pattern.matches(names)));
    let is_root = is_chosen || (chosen.is_empty() && own_kind.is_some()) || tables.clone().next().is_some();
    let (kind, limits) =
        is_root.then(|| (own_kind.unwrap_or(RootKind::Chosen), Limits::of(settings, tables)))?;
    let stated = artifact.linkage.stack_size.filter(|_| !matches!(kind, RootKind::Thread | RootKind::Task));
    let stack_size = limits.stack_size.map(|size| size.0).or(stated);
    let [with_panics, without_panics] =
        [true, false].map(|counts_panics| sides.summary(function, counts_panics));
    let mut root = Root {
        name: artifact.functions[function].name.clone(),
        artifact: artifact.name.clone(),
        kind,
        runs: None,
        deepened: without_panics
            .base_bytes
            .is_some_and(|base| is_notable(base, without_panics.bytes, Bytes(512))),
        with_panics,
        without_panics,
        stack_size,
        headroom: None,
    };
    root.headroom =
        stack_size.map(|size| size.signed_minus(root.figure(settings.depth.counts_panics()).bytes));
    let findings = limits.check(&root, &sides.own_unknown(function), sides.base.is_some(), settings);
    Some(Judged { function, root, limits, findings })
}

/// By a twentieth, and by at least `least`.
fn is_notable(base: Bytes, new: Bytes, least: Bytes) -> bool {
    new - base >= least.max(Bytes(base.0 / 20))
}

/// A frame on the path grew, or the path has a new direct call. A new guess at a pointer is no cause.
fn has_cause(figure: &Figure) -> bool {
    let grown =
        figure.path.iter().filter_map(|step| u64::try_from(step.growth?).ok()).fold(0, u64::saturating_add);
    let mut down_to_first_pointer = figure.path.iter().take_while(|step| step.via != Some(Via::Pointer));
    grown >= figure.growth().0 / 2 || down_to_first_pointer.any(|step| step.joined)
}

/// `roots` are the deepest first.
fn add_cycles(
    sides: &Sides<'_>,
    roots: &[Judged],
    settings: &Settings,
    target: &str,
    examined: &mut Examined,
) {
    let (analysis, artifact) = (&sides.new, sides.new.artifact);
    let deepest = analysis.first_to_reach(roots.iter().map(|judged| judged.function));
    // Of the roots with a limit of their own that reach a cycle, the strictest counts.
    let overall = Limits::of(settings, [].into_iter()).max_recursion_growth;
    let mut by_limit: Vec<_> = roots.iter().collect();
    by_limit.sort_by_key(|judged| {
        let limit = judged.limits.max_recursion_growth;
        (limit == overall, limit.is_none(), limit.map(|size| size.0))
    });
    let strictest = analysis.first_to_reach(by_limit.iter().map(|judged| judged.function));
    for mut cycle in sides.cycles() {
        let Some((deepest, strictest)) =
            cycle.members.first().and_then(|&first| deepest[first].zip(strictest[first]))
        else {
            continue;
        };
        let root = &roots[deepest].root;
        cycle.stack_size = root.stack_size.or((!target.contains("-none-")).then_some(RUST_THREAD));
        cycle.levels = cycle
            .stack_size
            .and_then(|size| (size - root.without_panics.bytes).0.checked_div(cycle.bytes_per_level.0));
        cycle.deepened =
            cycle.base_bytes_per_level.is_some_and(|base| is_notable(base, cycle.bytes_per_level, Bytes(64)));

        let members = cycle.members.iter().map(|&member| &artifact.functions[member]);
        let is_new_and_own = sides.base.is_some()
            && !cycle.through_pointer
            && members.clone().any(|member| member.origin == Origin::Workspace);
        if let Some(limit) = by_limit[strictest].limits.max_recursion_growth
            && let Some(base) = cycle.base_bytes_per_level.or(is_new_and_own.then_some(Bytes::ZERO))
            && cycle.bytes_per_level - base > limit.0
            && let Some(function) =
                members.max_by_key(|member| (member.origin == Origin::Workspace, member.frame.bytes()))
        {
            let finding = format!("{}, over {MAX_RECURSION_GROWTH} = {limit}", describe(&cycle));
            examined.violations.push(Violation::about(artifact, function, MAX_RECURSION_GROWTH, &finding));
        }
        examined.depths.cycles.push(cycle);
    }
}

fn describe(cycle: &Cycle) -> String {
    let now = cycle.bytes_per_level;
    let change = match cycle.base_bytes_per_level {
        Some(base) => format!("recurses with {} more bytes a level ({base} → {now})", now - base),
        None => format!("now recurses, with {now} bytes a level"),
    };
    let fit = cycle
        .levels
        .zip(cycle.stack_size)
        .map(|(levels, size)| format!(", so that {} levels fit {}", Grouped(levels), size.in_words()));
    change + &fit.unwrap_or_default()
}
