//! What the report of `depth` says, and in which order. A `Sheet` gives it the form of a terminal or of Markdown.

use std::collections::BTreeSet;

use owo_colors::Style;

use super::fit::{Fit, Stack};
use super::notes;
use super::unknowns::{self, Kind};
use crate::gate::outcome::DepthOutcome;
use crate::graph::result::{Cycle, Depths, Figure, Nested, Root, Step, Unknown, Via};
use crate::model::Origin;
use crate::report::screen::{Align, Row};
use crate::report::wording::short_name;
use crate::units::{Bytes, counted};

const ROWS: usize = 10;
const STEPS: usize = 12;
const ROOTS_WITH_PATHS: usize = 3;
const RECURSIONS_OF_OTHERS: usize = 3;
const UNKNOWNS_OF_A_KIND: usize = 3;
const NAMES_OF_A_CYCLE: usize = 4;

pub(in crate::report) trait Sheet {
    /// As `Screen::table`. One without rows is left out.
    fn table<const N: usize>(
        &mut self,
        columns: [(&str, Align); N],
        subject: &str,
        rows: Vec<Row<N>>,
        total: usize,
    );

    /// Sentences that have their names in backticks.
    fn notes(&mut self, label: &str, texts: Vec<String>);

    /// TOML to paste into a file.
    fn settings(&mut self, file: &str, toml: &str);
}

pub(in crate::report) fn write(outcome: &DepthOutcome, top: Option<usize>, sheet: &mut impl Sheet) {
    let DepthOutcome { depths, artifacts, violations, .. } = outcome;
    let place = |artifact: &str| (artifacts.len() > 1).then(|| format!("in {artifact}"));
    let errors = violations.iter().map(|violation| match violation.artifact.as_deref().and_then(place) {
        Some(place) => format!("{} ({place})", violation.message),
        None => violation.message.clone(),
    });
    sheet.notes("error", errors.collect());
    sheet.notes("warning", outcome.warnings.clone());

    // How deep input may nest is the first question of a parser's author.
    let (own, others): (Vec<_>, Vec<_>) = depths.cycles.iter().partition(|it| it.origin == Origin::Workspace);
    cycles(&own, "recursion in your code", top.unwrap_or(ROWS), &place, sheet);
    roots(depths, top.unwrap_or(ROWS), &place, sheet);
    sheet.notes("note", notes::ram(depths).collect());

    let (broken, mut printed) = (notes::over_a_limit(violations), Vec::<&Root>::new());
    for root in &depths.roots {
        if printed.len() < top.unwrap_or(ROOTS_WITH_PATHS) && !printed.iter().any(|it| has_path_of(it, root))
        {
            printed.push(root);
        }
    }
    for (rank, root) in printed.into_iter().enumerate() {
        let name = [short_name(&root.name)].into_iter().chain(place(&root.artifact));
        let name = Vec::from_iter(name).join(" ");
        levels(root.figure(depths.counts_panics), &name, sheet);
        // The paths of a panic and of guesses are much the same for every root.
        let has_all = rank == 0 || top.is_some() || broken.contains(&(&root.artifact, &root.name));
        paths(root, &name, Paths { counts_panics: depths.counts_panics, has_all, top }, sheet);
    }
    cycles(&others, "recursion in std or a dependency", top.unwrap_or(RECURSIONS_OF_OTHERS), &place, sheet);
    sheet.notes("assumed", depths.assumptions.clone());
    what_is_unknown(depths, top.unwrap_or(UNKNOWNS_OF_A_KIND).max(1), sheet);
}

/// Whether the deepest path of `root` contains that of `other`, which then need not be printed. The path of
/// firmware's start contains that of `main`, and those of the handlers on top.
fn has_path_of(root: &Root, other: &Root) -> bool {
    let (whole, part) = (&root.without_panics.path, &other.without_panics.path);
    let is_same = |steps: &[Step]| steps.iter().map(|it| &it.name).eq(part.iter().map(|it| &it.name));
    root.artifact == other.artifact && whole.windows(part.len().max(1)).any(is_same)
}

/// Says in which artifact something is, where there are several.
type Place<'a> = &'a dyn Fn(&str) -> Option<String>;

fn roots(depths: &Depths, top: usize, place: Place<'_>, sheet: &mut impl Sheet) {
    let rows = depths.roots.iter().take(top).map(|root| {
        let stack = Stack::of(root, depths);
        let runs = root.runs.as_ref().filter(|&name| *name != root.name);
        let remarks = [
            place(&root.artifact),
            runs.map(|name| format!("runs {}", short_name(name))),
            root.future_bytes.map(|bytes| format!("future: {bytes}")),
            stack.room(),
        ];
        let style =
            if matches!(stack.fit(), Fit::No | Fit::Doubtful) { Style::new().red() } else { Style::new() };
        (
            [root.kind.to_string(), notes::cell(&root.with_panics), notes::cell(&root.without_panics)],
            style,
            short_name(&root.name),
            remarks.into_iter().flatten().collect(),
        )
    });
    let columns = [("", Align::Left), ("worst case", Align::Right), ("without panics", Align::Right)];
    sheet.table(columns, "bytes of stack used by", rows.collect(), depths.roots.len());
}

/// The worst case as a sum: the root's own code, and each level of interrupts on top.
fn levels(figure: &Figure, name: &str, sheet: &mut impl Sheet) {
    let mut total = figure.below_handlers();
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
    sheet.table(columns, &format!("worst case of {name}, with each level of interrupts on top"), rows, count);
}

#[derive(Clone, Copy)]
struct Paths {
    counts_panics: bool,
    /// Whether to print the paths with a panic and with guessed calls too.
    has_all: bool,
    top: Option<usize>,
}

fn paths(root: &Root, name: &str, Paths { counts_panics, has_all, top }: Paths, sheet: &mut impl Sheet) {
    let (plain, worst) = (&root.without_panics, &root.with_panics);
    let has_deeper_panic = counts_panics && worst.bytes > plain.bytes;
    let mut printed = BTreeSet::new();
    let mut print = |steps: &[Step], kind: &str| {
        if printed.insert(Vec::from_iter(steps.iter().map(|step| step.name.clone()))) {
            path(steps, &format!("deepest path of {name}{kind}"), top, sheet);
        }
    };
    print(surest(plain), if has_deeper_panic { ", without panics" } else { "" });
    if has_all {
        let (held, kind) = if has_deeper_panic { (worst, ", with a panic") } else { (plain, "") };
        print(surest(held), kind);
        print(&held.path, &format!("{kind}, with guessed calls"));
    }
}

/// Without a bound, guesses can lead far from any real run, so the known path comes first.
fn surest(figure: &Figure) -> &[Step] {
    if figure.known_path.is_empty() || figure.bounded { &figure.path } else { &figure.known_path }
}

/// A long path is cut to its root and its largest steps.
fn path(steps: &[Step], title: &str, top: Option<usize>, sheet: &mut impl Sheet) {
    // The calls at its end that take no stack say nothing.
    let steps = &steps
        [..steps.iter().rposition(|step| step.bytes > Bytes::ZERO).map_or(steps.len(), |last| last + 1)];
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
    sheet.table([("bytes", Align::Right), ("total", Align::Right)], title, rows.collect(), steps.len());
}

/// A note for each kind, and one for all that only a panic meets.
fn what_is_unknown(depths: &Depths, most: usize, sheet: &mut impl Sheet) {
    let of_all = |counts_panics| -> BTreeSet<&Unknown> {
        depths.roots.iter().flat_map(|root| &root.figure(counts_panics).unknowns).collect()
    };
    let (plain, all) = (of_all(false), of_all(depths.counts_panics));
    let listed = |kind: &Kind<'_>, most: usize| {
        let names = kind.names.iter().take(most).map(|name| format!("`{}`", short_name(name)));
        let names = Vec::from_iter(names.chain((kind.names.len() > most).then(|| "…".to_owned())));
        format!("{} ({})", kind.count(), names.join(", "))
    };
    let with_advice = |kind: &Kind<'_>| format!("{}; for a bound, {}", listed(kind, most), kind.advice());
    sheet
        .notes("unknown", unknowns::by_kind(plain.iter().copied(), depths).iter().map(with_advice).collect());
    let in_panic = unknowns::by_kind(&all - &plain, depths);
    let in_panic = in_panic.iter().map(|kind| listed(kind, most.div_ceil(UNKNOWNS_OF_A_KIND)));
    let note = in_panic.reduce(|all, kind| format!("{all}, {kind}"));
    sheet.notes(
        "unknown in a panic",
        Vec::from_iter(note.map(|it| it + "; `--without-panics` leaves these out")),
    );
    if !all.is_empty() {
        sheet.settings(unknowns::file(depths), &unknowns::toml(&unknowns::by_kind(all, depths), depths));
    }
}

fn cycles(cycles: &[&Cycle], title: &str, top: usize, place: Place<'_>, sheet: &mut impl Sheet) {
    let rows = cycles.iter().take(top).map(|cycle| {
        let doubt = cycle.through_pointer.then(|| "possible, through a pointer".to_owned());
        let remarks = [place(&cycle.artifact), notes::levels(cycle), doubt].into_iter().flatten();
        (
            [cycle.bytes_per_level.to_string()],
            Style::new(),
            notes::members(cycle, NAMES_OF_A_CYCLE),
            remarks.collect(),
        )
    });
    sheet.table([("bytes per level", Align::Right)], title, rows.collect(), cycles.len());
}
