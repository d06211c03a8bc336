//! The report of `depth` for a terminal.

use owo_colors::{OwoColorize, Style};

use super::notes;
use crate::gate::outcome::DepthOutcome;
use crate::graph::result::{Cycle, Depths, Figure, Nested, Root, Step, Via};
use crate::report::style::{Align, heading, labelled, table};
use crate::report::text::one_line;
use crate::report::wording::{build, short_name};
use crate::units::{Bytes, counted};

const ROWS: usize = 10;
const STEPS: usize = 12;
const ROOTS_WITH_PATHS: usize = 3;
const UNKNOWNS_OF_A_KIND: usize = 5;
const NAMES_OF_A_CYCLE: usize = 4;

pub(crate) fn report(outcome: &DepthOutcome, top: Option<usize>) -> String {
    let DepthOutcome { depths, artifacts, .. } = outcome;
    let subject =
        format!("{} · {}", artifacts.join(", "), build(outcome.profile.as_deref(), &outcome.target));
    let mut lines = vec![heading("Depth", &subject)];
    lines.extend(outcome.warnings.iter().map(|warning| labelled("warning", warning)));
    lines.extend(roots(depths, top.unwrap_or(ROWS), artifacts.len() > 1));
    let place = |artifact: &str| if artifacts.len() > 1 { format!(" in {artifact}") } else { String::new() };
    let with_paths = depths.roots.iter().filter(|root| !notes::is_part_of_start(root, depths));
    for root in with_paths.take(top.unwrap_or(ROOTS_WITH_PATHS)) {
        let name = short_name(&root.name) + &place(&root.artifact);
        lines.extend(levels(root.figure(depths.counts_panics), &name));
        lines.extend(paths(root, &name, depths.counts_panics, top));
    }
    lines.extend(cycles(&depths.cycles, top.unwrap_or(ROWS)));
    lines.push(String::new());
    lines.extend(depths.assumptions.iter().map(|assumption| labelled("assumed", assumption)));
    lines.extend(notes::ram(depths).map(|text| labelled("note", &text)));
    lines.extend(outcome.violations.iter().map(|violation| {
        let artifact =
            violation.artifact.as_ref().filter(|_| artifacts.len() > 1).map(|it| format!(" (in {it})"));
        labelled("error", &format!("{}{}", violation.message, artifact.unwrap_or_default()))
    }));
    if depths.roots.iter().any(|root| !root.figure(depths.counts_panics).bounded) {
        let help = "`≥` is no bound; the `depth` settings can state an import's cost, a call's targets and a recursion's limit";
        lines.push(labelled("help", help));
    }
    lines.join("\n").trim_end().to_owned() + "\n"
}

fn roots(depths: &Depths, top: usize, names_artifact: bool) -> Vec<String> {
    let rows = depths.roots.iter().take(top).map(|root| {
        let artifact = names_artifact.then(|| format!("in {}", root.artifact));
        let remarks = artifact
            .into_iter()
            .chain(
                root.runs
                    .as_ref()
                    .filter(|&name| *name != root.name)
                    .map(|name| format!("runs {}", short_name(name))),
            )
            .chain(root.future_bytes.map(|bytes| format!("future: {bytes}")))
            .chain(notes::headroom(root, root.figure(depths.counts_panics)));
        let style =
            if root.headroom.is_some_and(|bytes| bytes < 0) { Style::new().red() } else { Style::new() };
        (
            [root.kind.to_string(), notes::cell(&root.with_panics), notes::cell(&root.without_panics)],
            style,
            short_name(&root.name),
            remarks.collect(),
        )
    });
    let columns = [("", Align::Left), ("worst case", Align::Right), ("without panics", Align::Right)];
    table(columns, "root", rows.collect(), depths.roots.len())
}

/// The worst case as a sum: the root's own code, and each level of interrupts on top.
fn levels(figure: &Figure, name: &str) -> Vec<String> {
    let on_top: Bytes = figure.nested.iter().map(|level| level.exception_frame + level.bytes).sum();
    let mut total = figure.bytes - on_top;
    let own = ([String::new(), String::new(), total.to_string(), total.to_string()], name.to_owned());
    let nested = figure.nested.iter().map(|Nested { priority, handler, exception_frame, bytes }| {
        total = total + *exception_frame + *bytes;
        let handler =
            handler.as_deref().map_or("a non-secure handler, on its own stack".to_owned(), short_name);
        ([priority.to_string(), exception_frame.to_string(), bytes.to_string(), total.to_string()], handler)
    });
    let rows =
        std::iter::once(own).chain(nested).map(|(cells, name)| (cells, Style::new(), name, Vec::new()));
    let columns = [
        ("", Align::Left),
        ("exception frame", Align::Right),
        ("bytes", Align::Right),
        ("total", Align::Right),
    ];
    let rows = Vec::from_iter(rows.filter(|_| !figure.nested.is_empty()));
    let count = rows.len();
    table(columns, &format!("worst case of {name}, with each level of interrupts on top"), rows, count)
}

fn paths(root: &Root, name: &str, counts_panics: bool, top: Option<usize>) -> Vec<String> {
    let (plain, worst) = (&root.without_panics, &root.with_panics);
    let differs = counts_panics && (worst.bytes, &worst.unknowns) != (plain.bytes, &plain.unknowns);
    let title = format!("deepest path of {name}{}", if differs { ", without panics" } else { "" });
    let mut lines = paths_of(plain, &title, top);
    lines.extend(unknowns(plain, None, top));
    if differs && worst.bytes > plain.bytes {
        lines.extend(paths_of(worst, &format!("deepest path of {name}, with a panic"), top));
    }
    lines.extend(unknowns(worst, Some(plain), top).into_iter().filter(|_| differs));
    lines
}

/// Without a bound, guesses can lead far from any real run, so the known path comes first.
fn paths_of(figure: &Figure, title: &str, top: Option<usize>) -> Vec<String> {
    if figure.known_path.is_empty() || figure.bounded {
        return path(&figure.path, title, top);
    }
    [path(&figure.known_path, title, top), path(&figure.path, &format!("{title}, with guessed calls"), top)]
        .concat()
}

/// A long path is cut to its root and its largest steps.
fn path(steps: &[Step], title: &str, top: Option<usize>) -> Vec<String> {
    let shown = notes::first_and_largest(steps, top.map_or(STEPS, |top| top.max(STEPS)));
    let totals = steps.iter().scan(Bytes::ZERO, |total, step| {
        *total = *total + step.bytes;
        Some((step, *total))
    });
    let rows = totals.enumerate().filter(|(place, _)| shown.contains(place)).map(|(place, (step, total))| {
        let via = step.via.and_then(|via| match via {
            Via::TailCall => Some("by a tail call"),
            Via::Pointer => Some("through a pointer"),
            Via::Formatting => Some("through the formatting code, which counts in the step before"),
            Via::Recursion => Some("its repeated levels"),
            Via::Exception => None,
        });
        let skipped = shown.range(..place).next_back().map_or(0, |before| place - before - 1);
        let after = (skipped > 0).then(|| format!("after {}", counted(skipped, "small step")));
        (
            [step.bytes.to_string(), total.to_string()],
            Style::new(),
            short_name(&step.name),
            after.into_iter().chain(via.map(str::to_owned)).collect(),
        )
    });
    table([("bytes", Align::Right), ("total", Align::Right)], title, rows.collect(), steps.len())
}

/// A line for each kind, without those that `shown` has.
fn unknowns(figure: &Figure, shown: Option<&Figure>, top: Option<usize>) -> Vec<String> {
    let new: Vec<_> = figure
        .unknowns
        .iter()
        .filter(|unknown| shown.is_none_or(|shown| shown.unknowns.binary_search(unknown).is_err()))
        .collect();
    let (most, label) = (
        top.unwrap_or(UNKNOWNS_OF_A_KIND).max(1),
        if shown.is_some() { "unknown in a panic" } else { "unknown" },
    );
    let lines = new.chunk_by(|a, b| a.kind == b.kind).map(|alike| {
        let names: Vec<_> = alike.iter().take(most).map(|unknown| short_name(&unknown.name)).collect();
        let more =
            if alike.len() > most { format!(", and {} more", alike.len() - most) } else { String::new() };
        format!("  {}: {} {}{more}", label.yellow().bold(), alike[0].kind, one_line(&names.join(", ")))
    });
    lines.collect()
}

fn cycles(cycles: &[Cycle], top: usize) -> Vec<String> {
    let rows = cycles.iter().take(top).map(|cycle| {
        let remarks = notes::levels(cycle)
            .into_iter()
            .chain(cycle.through_pointer.then(|| "possible, through a pointer".to_owned()));
        (
            [cycle.bytes_per_level.to_string()],
            Style::new(),
            notes::members(cycle, NAMES_OF_A_CYCLE),
            remarks.collect(),
        )
    });
    table([("bytes per level", Align::Right)], "recursion", rows.collect(), cycles.len())
}
