//! What `explain` prints.

use owo_colors::{OwoColorize, Style};
use serde::Serialize;

use super::screen::{Align, Screen};
use super::style::{cause, heading, labelled};
use super::text::one_line;
use super::wording;
use crate::explain::{Contents, Explanation, Row, SlotKind, State, Transition, TypeChange, type_name};
use crate::image::dwarf::Variable;
use crate::name;
use crate::spills::Spills;
use crate::units::{Bytes, counted};

const ROWS: usize = 12;
const MOST_LISTED: usize = 3;
const PATH_WIDTH: usize = 32;

/// The JSON report of `explain`.
#[derive(Serialize)]
pub(crate) struct Explained<'a> {
    pub format: u64,
    pub baseline: Option<&'a str>,
    pub target: &'a str,
    pub profile: Option<&'a str>,
    pub explanations: Vec<Explanation>,
}

/// A line of the table: its sizes on the two sides, what it is, and remarks.
type Line = ([Option<i128>; 2], String, Vec<String>);

pub(crate) fn terminal(explained: &Explained<'_>, screen: Screen) -> String {
    let build = wording::build(explained.profile, explained.target);
    let mut lines = vec![match explained.baseline {
        Some(baseline) => heading("Baseline", &format!("{baseline} · {build}")),
        None => heading("Build", &build),
    }];
    for explanation in &explained.explanations {
        lines.push(heading("Function", &title(explanation, explained.baseline.is_some())));
        lines.extend(explanation.notes.iter().map(|note| labelled("note", note)));
        lines.extend(slots(explanation, screen));
        lines.extend(explanation.type_change.iter().flat_map(|it| members(it, screen)));
        lines.push(String::new());
        for (label, text) in states(explanation) {
            lines.push(format!("  {:>8}  {}", label.bold(), one_line(&text)));
        }
        lines.push(String::new());
        lines.extend(explanation.causes.iter().flat_map(cause));
        lines.push(String::new());
    }
    lines.join("\n").trim_end().to_owned() + "\n"
}

pub(super) fn title(explanation: &Explanation, has_baseline: bool) -> String {
    let sizes = match (explanation.base_bytes, explanation.new_bytes) {
        (Some(base), Some(new)) => format!("{base} → {new} bytes"),
        (None, Some(new)) if has_baseline => format!("added, {new} bytes"),
        (None, Some(new)) => format!("{new} bytes"),
        (Some(base), None) => format!("had {base} bytes"),
        (None, None) => "not measured".to_owned(),
    };
    let instance = explanation.instance.as_ref().filter(|_| !explanation.function.ends_with('>'));
    let parts = [
        Some(wording::short_name(&explanation.function)),
        instance.map(|instance| format!("as {}", wording::short_name(instance))),
        explanation.location.as_ref().map(ToString::to_string),
        Some(sizes),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// The table of a frame's slots. Each column adds up to its last line, which is the frame.
fn slots(explanation: &Explanation, screen: Screen) -> Vec<String> {
    let states = [&explanation.base, &explanation.new].map(Option::as_ref);
    let number = |bytes: Bytes| i128::from(bytes.0);
    let (shown, rest) = explanation.rows.split_at(screen.top.unwrap_or(ROWS).min(explanation.rows.len()));
    let mut lines: Vec<Line> = Vec::from_iter(shown.iter().map(|row| {
        let sizes = [&row.base, &row.new].map(|side| side.as_ref().map(|contents| number(contents.bytes)));
        let (what, remarks) = describe(row);
        (sizes, what, remarks)
    }));
    if !rest.is_empty() {
        let sizes = [0, 1].map(|side| Some(rest.iter().map(|row| number(row.sizes()[side])).sum()));
        lines.push((sizes, format!("… {} more", rest.len()), vec!["`--top N` shows them".to_owned()]));
    }
    if states.iter().flatten().any(|state| state.red_zone > Bytes::ZERO) {
        let sizes = states.map(|state| state.map(|state| -number(state.red_zone)));
        lines.push((sizes, "in the red zone, below the frame".to_owned(), Vec::new()));
    }
    let frames = states.map(|state| state.map(|state| number(state.bytes)));
    lines.push((frames, "the frame".to_owned(), Vec::new()));

    let cell =
        |size: Option<i128>| size.map_or("-".to_owned(), |size| wording::signed(size).replace('+', ""));
    match states {
        [None, None] => Vec::new(),
        [Some(_), Some(_)] => {
            let rows = lines.into_iter().map(|([base, new], what, remarks)| {
                let change = new.unwrap_or(0) - base.unwrap_or(0);
                let style =
                    [Style::new().green(), Style::new(), Style::new().red()][(change.signum() + 1) as usize];
                ([cell(base), cell(new), wording::signed(change)], style, what, remarks)
            });
            screen.table(
                ["base", "new", "change"].map(|title| (title, Align::Right)),
                "slot",
                rows.collect(),
                0,
            )
        }
        [_, new] => {
            let side = usize::from(new.is_some());
            let rows = lines
                .into_iter()
                .map(|(sizes, what, remarks)| ([cell(sizes[side])], Style::new(), what, remarks));
            screen.table([("bytes", Align::Right)], "slot", rows.collect(), 0)
        }
    }
}

/// The layout of a type that grew, on both sides.
fn members(change: &TypeChange, screen: Screen) -> Vec<String> {
    let cells = |[base, new]: [Option<Bytes>; 2]| {
        let cell = |size: Option<Bytes>| size.map_or("-".to_owned(), |size| size.to_string());
        let difference = new.unwrap_or_default().signed_minus(base.unwrap_or_default());
        [cell(base), cell(new), wording::signed(difference.into())]
    };
    let rows = change.members.iter().take(screen.top.unwrap_or(ROWS)).map(|member| {
        let [base, new] = [&member.base, &member.new].map(|side| side.as_ref().map(type_name));
        let own_type = new.clone().or(base.clone()).filter(|name| *name != member.name);
        let what = own_type.map_or(member.name.clone(), |own| format!("{}: {own}", member.name));
        let was = base.filter(|base| new.is_some_and(|new| new != *base)).map(|base| format!("was {base}"));
        let sizes = [&member.base, &member.new].map(|side| side.as_ref().map(|value| value.bytes));
        (cells(sizes), Style::new(), what, Vec::from_iter(was))
    });
    let whole = (
        cells([Some(change.base_bytes), Some(change.new_bytes)]),
        Style::new(),
        "the whole".to_owned(),
        Vec::new(),
    );
    let columns = ["base", "new", "change"].map(|title| (title, Align::Right));
    screen.table(
        columns,
        &format!("in {}", change.name),
        rows.chain([whole]).collect(),
        change.members.len() + 1,
    )
}

pub(super) fn describe(row: &Row) -> (String, Vec<String>) {
    let Some(contents) = row.new.as_ref().or(row.base.as_ref()) else { return Default::default() };
    let owner = contents.owner();
    let sharers = &contents.variables[usize::from(owner.is_some())..];
    let earlier = row.base.as_ref().and_then(|base| match (base.owner(), owner) {
        (Some(before), Some(now)) if before.name != now.name => Some(variable(before)),
        (None, Some(_)) | (Some(_), None) => Some(value(base)),
        _ => base
            .value()
            .map(type_name)
            .filter(|before| Some(before) != contents.value().map(type_name).as_ref()),
    });
    let remarks = [
        owner.and_then(Variable::place).map(ToString::to_string),
        owner.and_then(|it| it.inlined_from.as_ref()).map(|callee| format!("from {}", short_path(callee))),
        earlier.map(|earlier| format!("was {earlier}")),
        (!sharers.is_empty()).then(|| format!("shared with {}", some_of(sharers.iter().map(variable)))),
    ];
    (slot_name(row.kind, contents), remarks.into_iter().flatten().collect())
}

pub(super) fn slot_name(kind: SlotKind, contents: &Contents) -> String {
    match kind {
        SlotKind::Local | SlotKind::Temporary => value(contents),
        SlotKind::Spill => "spill slots".to_owned(),
        SlotKind::SavedRegister => "saved registers".to_owned(),
        SlotKind::OutgoingArguments => "outgoing arguments".to_owned(),
        SlotKind::Padding => "padding".to_owned(),
        SlotKind::Unknown => "not described".to_owned(),
    }
}

fn value(contents: &Contents) -> String {
    match (contents.owner(), &contents.likely_type) {
        (Some(owner), _) if contents.is_part() => format!("a part of {}", variable(owner)),
        (Some(owner), _) => variable(owner),
        (None, Some(likely)) => format!("a temporary of the size of {}", type_name(likely)),
        (None, None) => "a temporary".to_owned(),
    }
}

fn variable(variable: &Variable) -> String {
    let Variable { name, value, .. } = variable;
    value.as_ref().map_or(name.clone(), |value| format!("{name}: {}", type_name(value)))
}

/// Cuts a long name to its last two segments.
fn short_path(function: &str) -> String {
    if function.len() <= PATH_WIDTH {
        return function.to_owned();
    }
    let plain = name::without_generics(function).replace('>', "");
    let start = plain.rmatch_indices("::").nth(1).map_or(0, |(position, _)| position + 2);
    plain[start..].to_owned()
}

fn some_of(items: impl ExactSizeIterator<Item = String>) -> String {
    let rest = (items.len() > MOST_LISTED).then(|| format!("and {} more", items.len() - MOST_LISTED));
    items.take(MOST_LISTED).chain(rest).collect::<Vec<_>>().join(", ")
}

/// What there is to say besides the slots, each line with its label.
pub(super) fn states(Explanation { base, new, change, .. }: &Explanation) -> Vec<(&'static str, String)> {
    let mut lines = Vec::from_iter(change.as_ref().map(|change| match change {
        Transition::Unchanged => ("shape", "unchanged".to_owned()),
        Transition::Resized => ("shape", "resized".to_owned()),
        Transition::Reshaped { reason } => ("shape", format!("reshaped: {reason}")),
    }));
    lines.extend(base.iter().map(|state| ("base", state.line.clone())));
    lines.extend(new.iter().map(|state| ("new", state.line.clone())));
    let Some(latest) = new.as_ref().or(base.as_ref()) else { return lines };
    lines.extend(latest.locks.iter().map(|lock| {
        ("lock", variable(lock) + &lock.place().map(|at| format!(" at {at}")).unwrap_or_default())
    }));
    // Without slots or variables, this is all that debug info has.
    if latest.locals.is_empty() && latest.stack.iter().any(|slot| slot.kind == SlotKind::Unknown) {
        let inlined = some_of(latest.inlined.iter().map(|callee| wording::short_name(callee)));
        lines.extend((!inlined.is_empty()).then_some(("inlined", inlined)));
    }
    let totals: Vec<_> = [base, new].into_iter().flatten().filter_map(|state: &State| state.spills).collect();
    if totals.iter().any(|total| *total != Spills::default()) {
        lines.push(("spills", totals.into_iter().map(spills).collect::<Vec<_>>().join(" → ")));
    }
    let loops = latest.loops.iter().take(MOST_LISTED);
    lines.extend(loops.map(|it| ("", format!("{} in {it}", spills(it.remarked.spills)))));
    lines
}

fn spills(Spills { stores, reloads, cost }: Spills) -> String {
    format!("{}, {}, cost {cost}", counted(stores as usize, "spill"), counted(reloads as usize, "reload"))
}
