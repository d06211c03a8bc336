//! Chooses the roots of one artifact, and judges them.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::facts::RootFacts;
use super::findings::Findings;
use super::sides::Sides;
use super::{Examined, is_notable};
use crate::gate::settings::Settings;
use crate::gate::thresholds::Thresholds;
use crate::gate::thresholds::table::STACK_SIZE;
use crate::graph::result::{Figure, Root, Via};
use crate::graph::{CallGraph, Paths, Stack};
use crate::model::{Frame, Function, FunctionId, Origin, Spellings};
use crate::runtime::{RootKind, futures};
use crate::units::{Bytes, counted};

/// A library can have thousands of roots, and each one's details take a search of the whole graph.
const MOST_IN_DETAIL: usize = 256;
const MOST_WITH_BRANCHES: usize = 16;
const MOST_STEPS: usize = 1 << 20;
const MOST_WARNINGS: usize = 3;

pub(super) struct JudgedRoot {
    pub function: FunctionId,
    pub root: Root,
    /// The overall limits, under those of the `[[root]]` tables that name it.
    pub limits: Thresholds,
    findings: Findings,
}

/// Judges every root of the artifact, and returns them with the deepest first.
pub(super) fn judge_all(sides: &Sides<'_>, settings: &Settings) -> Vec<JudgedRoot> {
    let (functions, hidden_growth) = (sides.new.artifact.ids(), &OnceCell::new());
    let names = |function: FunctionId| match sides.new.kinds[function] {
        Some(_) => sides.new.root_names(function).into_iter().map(Some).collect(),
        None => vec![None],
    };
    let named = functions.flat_map(|function| names(function).into_iter().map(move |name| (function, name)));
    let mut roots: Vec<_> = named.filter_map(|root| judge(sides, root, settings, hidden_growth)).collect();
    // A task's name also matches the user's own function, which is only a part of that root.
    let tasks = roots.iter().filter(|it| it.root.kind == RootKind::Task).map(|it| it.root.name.clone());
    let tasks = BTreeSet::from_iter(tasks);
    roots.retain(|it| it.root.kind != RootKind::Chosen || !tasks.contains(&it.root.name));
    drop_echoes_of_main(sides, &mut roots);
    roots.sort_by_key(|judged| Reverse(judged.root.without_panics.bytes));
    roots
}

/// For each function, the first of `roots` that is sure to reach it, or else the first that a guess leads from. A root
/// that only might get there must not decide for one that does.
pub(super) fn likeliest_to_reach(graph: &CallGraph<'_>, roots: &[FunctionId]) -> Vec<Option<usize>> {
    let [sure, guessed] =
        [Paths::KNOWN, Paths::WITHOUT_PANICS].map(|paths| graph.first_to_reach(roots.iter().copied(), paths));
    sure.into_iter().zip(guessed).map(|(sure, guessed)| sure.or(guessed)).collect()
}

/// Firmware's start-up code calls `main`, so the two roots are one stack. If both break the same default rule, only
/// the start-up root reports it, and one `[[allow-root]]` table for that root covers both.
fn drop_echoes_of_main(sides: &Sides<'_>, roots: &mut [JudgedRoot]) {
    let has_broken = |it: &&JudgedRoot| it.root.kind == RootKind::Start && !it.findings.broken.is_empty();
    let Some(start) = roots.iter().find(has_broken) else { return };
    let reached = sides.new.first_to_reach([start.function].into_iter(), Paths::KNOWN);
    let said = start.findings.broken.clone();
    for main in roots.iter_mut().filter(|it| it.root.kind == RootKind::Main && reached[it.function].is_some())
    {
        let is_echo = |rule: &str| said.iter().any(|row| row.name == rule && !main.limits.get(row).is_set);
        main.findings.violations.retain(|violation| !is_echo(&violation.rule));
        main.findings.parting.take_if(|_| main.findings.violations.is_empty());
    }
}

/// Keeps at most `most_roots`, besides those that break a limit.
pub(super) fn report(
    sides: &Sides<'_>,
    mut roots: Vec<JudgedRoot>,
    most_roots: usize,
    examined: &mut Examined,
) {
    // Types are not asked for once an `[[allow-root]]` table has accepted this change: its figure may have been taken
    // without types, and be too small with them.
    examined.wants_types |= roots.iter().any(|judged| judged.findings.is_in_doubt)
        && !roots.iter().any(|judged| judged.findings.is_change_accepted);
    for JudgedRoot { root, findings, .. } in &roots {
        let is_bound = root.figure(examined.depths.counts_panics).bounded;
        findings.figures.iter().for_each(|&(row, figure)| examined.largest.record(row, figure, is_bound));
    }
    let warnings: Vec<_> = roots
        .iter()
        .filter_map(|judged| Some(format!("`{}` {}", judged.root.name, judged.findings.warning.as_ref()?)))
        .collect();
    let more = (warnings.len() > MOST_WARNINGS)
        .then(|| format!("the like holds for {}", counted(warnings.len() - MOST_WARNINGS, "more root")));
    examined.warnings.extend(warnings.into_iter().take(MOST_WARNINGS).chain(more));

    roots.sort_by_key(|JudgedRoot { root, findings, .. }| {
        (findings.violations.is_empty(), Reverse(root.deepened.then(|| root.without_panics.growth())))
    });
    let (most_in_detail, mut steps) = (MOST_IN_DETAIL.min(most_roots), 0);
    for (place, JudgedRoot { function, mut root, findings, .. }) in roots.into_iter().enumerate() {
        if place >= most_roots && findings.violations.is_empty() {
            break;
        }
        if place < most_in_detail && steps < MOST_STEPS {
            add_details(sides, function, &mut root, place < MOST_WITH_BRANCHES);
            steps += root.with_panics.path.len();
        }
        examined.violations.extend(findings.violations);
        examined.depths.roots.push(Root { parting: findings.parting, ..root });
    }
}

fn add_details(sides: &Sides<'_>, function: FunctionId, root: &mut Root, has_branches: bool) {
    let figure = |counts_panics| sides.figure(function, counts_panics, has_branches);
    (root.with_panics, root.without_panics) = rayon::join(|| figure(true), || figure(false));
    let on_path = root
        .without_panics
        .path
        .iter()
        .filter_map(|step| Some(&sides.new.artifact.functions[step.function?]));
    let first_own = on_path
        .min_by_key(|function| function.origin)
        .filter(|own| own.origin != Origin::Std && own.name != sides.new.artifact.functions[function].name);
    root.runs = first_own
        .filter(|_| matches!(root.kind, RootKind::Thread | RootKind::Task))
        .map(|own| own.name.clone());
    root.deepened &= has_cause(&root.without_panics);
}

/// `None` for a function that is no root. `name` is given only for a function that is a root without any setting.
fn judge(
    sides: &Sides<'_>,
    (function, name): (FunctionId, Option<String>),
    settings: &Settings,
    hidden_growth: &OnceCell<Bytes>,
) -> Option<JudgedRoot> {
    let (artifact, chosen) = (sides.new.artifact, &settings.depth.roots);
    let own_kind = sides.new.kinds[function];
    // A thread or a task goes by the name that reports give it, and by that of its function.
    let reported = name.clone().map(|name| Function::new(name, Frame::Unknown));
    let known_as = std::iter::once(&artifact.functions[function]).chain(&reported);
    let has_patterns = !chosen.is_empty() || !settings.root.is_empty();
    let names = Vec::from_iter(known_as.filter(|_| has_patterns).map(Spellings::of));
    let tables = settings.root.iter().filter(|table| names.iter().any(|names| table.matches(names)));
    let is_chosen = names.iter().any(|names| chosen.iter().any(|pattern| pattern.matches(names)));
    let is_root = is_chosen || (chosen.is_empty() && own_kind.is_some()) || tables.clone().next().is_some();
    let kind = is_root.then(|| own_kind.unwrap_or(RootKind::Chosen))?;
    let limits = tables.fold(settings.thresholds_of(artifact), |lower, table| table.thresholds.over(lower));
    let given = limits.get(&STACK_SIZE).bytes();
    let stack = given.map(|bytes| Stack { bytes, source: "the settings".to_owned(), is_stated: true });
    let stack = stack.or_else(|| sides.new.stack_of(function));
    let stack_size = stack.as_ref().map(|stack| stack.bytes);
    let [with_panics, without_panics] =
        [true, false].map(|counts_panics| sides.summary(function, counts_panics));
    let name = name.unwrap_or_else(|| artifact.functions[function].name.clone());
    let future_bytes =
        (kind == RootKind::Task).then(|| futures::bytes_of(artifact, &artifact.functions[function], &name));
    let mut root = Root {
        name,
        artifact: artifact.name.clone(),
        kind,
        runs: None,
        future_bytes: future_bytes.flatten(),
        deepened: without_panics
            .base_bytes
            .is_some_and(|base| is_notable(base, without_panics.bytes, Bytes(512))),
        with_panics,
        without_panics,
        stack_size,
        base_stack_size: None,
        stack_reserved: stack_size
            .map(|size| sides.new.reserved_of(size))
            .filter(|&reserved| given.is_none() && reserved > Bytes::ZERO),
        has_default_stack: stack.as_ref().is_some_and(|stack| !stack.is_stated),
        stack_source: stack.map(|stack| stack.source),
        headroom: None,
        parting: None,
        recursion: None,
    };
    root.headroom =
        root.usable_stack().map(|size| size.signed_minus(root.figure(settings.depth.counts_panics()).bytes));
    let facts = RootFacts { function, root: &root, sides, settings, limits: &limits, hidden_growth };
    let (findings, base_stack) = (Findings::of(&facts), facts.base_stack());
    root.base_stack_size = base_stack.filter(|&before| given.is_none() && Some(before) != stack_size);
    Some(JudgedRoot { function, root, limits, findings })
}

/// A frame on the path grew, or the path has a new direct call. A new guess at a pointer is no cause.
fn has_cause(figure: &Figure) -> bool {
    let grown =
        figure.path.iter().filter_map(|step| u64::try_from(step.growth?).ok()).fold(0, u64::saturating_add);
    let mut down_to_first_pointer = figure.path.iter().take_while(|step| step.via != Some(Via::Pointer));
    grown >= figure.growth().0 / 2 || down_to_first_pointer.any(|step| step.joined)
}
