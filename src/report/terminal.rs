//! Reports for a terminal. They always hold colour, which the stream that shows them may drop.

use owo_colors::{OwoColorize, Style};

use super::depth::notes;
use super::ram::Occupants;
use super::style::{Align, heading, labelled, left_out, table};
use super::text::{indented, one_line};
use super::wording;
use crate::gate::outcome::{Outcome, Status, Verdict};
use crate::model::{Batch, Certainty};
use crate::name::told_apart;
use crate::units::{Grouped, counted};

/// A report that passes lists fewer changes, since none of them needs action.
const ROWS_OF_A_PASS: usize = 5;
const ROWS: usize = 20;

pub(crate) fn outcomes(outcomes: &[Outcome], top: Option<usize>) -> String {
    if let [only] = outcomes {
        return outcome(only, top);
    }
    let builds = outcomes
        .iter()
        .map(|each| format!("{}\n{}\n", heading("Build", &wording::title(each)), outcome(each, top)));
    let label = if Verdict::of(outcomes) == Verdict::Pass { "pass" } else { "fail" };
    let verdict = format!("over {}, {}", counted(outcomes.len(), "build"), wording::verdict(outcomes));
    builds.chain([labelled(label, &verdict), "\n".to_owned()]).collect()
}

fn outcome(outcome: &Outcome, top: Option<usize>) -> String {
    let rows = top.unwrap_or(if outcome.verdict == Verdict::Pass { ROWS_OF_A_PASS } else { ROWS });
    let build = wording::build(outcome.profile.as_deref(), &outcome.target);
    let mut lines = vec![heading("Baseline", &format!("{} · {build}", outcome.baseline))];
    lines.extend(outcome.warnings.iter().map(|warning| labelled("warning", warning)));
    lines.extend(changes(outcome, rows));
    lines.push(String::new());
    let budgets =
        outcome.budgets.iter().map(|it| format!("budget {}: {}", it.pattern, wording::budget_use(it)));
    let totals = [wording::counts(&outcome.summary), wording::totals(outcome)].into_iter();
    let figures = totals.chain(wording::metrics(outcome)).chain(budgets);
    lines.extend(figures.map(|line| format!("  {}", one_line(&line))));
    for note in notes::of(outcome) {
        lines.push(format!("\n{}", labelled("depth", &note.text)));
        lines.extend(note.details.iter().map(|detail| format!("  {}", one_line(detail))));
    }
    lines.push(String::new());
    lines.extend(verdict(outcome, top));
    lines.join("\n") + "\n"
}

fn changes(outcome: &Outcome, top: usize) -> Vec<String> {
    let shown: Vec<_> = outcome.changes.iter().filter(|change| change.status != Status::Ignored).collect();
    let names = shown.iter().take(top).map(|change| &**change.async_fn.as_ref().unwrap_or(&change.name));
    let rows = shown.iter().zip(told_apart(&Vec::from_iter(names))).map(|(change, name)| {
        let [base, new, difference] = wording::sizes(change);
        let style = match change.status {
            Status::Worsened | Status::Uncertain => Style::new().red(),
            Status::Added => Style::new().yellow(),
            Status::Improved => Style::new().green(),
            _ => Style::new().dimmed(),
        };
        let cells = [change.status.to_string(), base, new, difference];
        (cells, style, name, wording::remarks(change, outcome))
    });
    let columns =
        [("", Align::Left), ("base", Align::Right), ("new", Align::Right), ("change", Align::Right)];
    table(columns, "function", rows.collect(), shown.len())
}

fn verdict(outcome: &Outcome, top: Option<usize>) -> Vec<String> {
    let verdict = wording::verdict(std::slice::from_ref(outcome));
    if outcome.verdict == Verdict::Pass {
        return vec![labelled("pass", &verdict)];
    }
    let accept = |toml: &str| {
        let file = one_line(&outcome.allowances.as_ref()?.file);
        Some(format!("\nTo accept this, add to {file}:\n\n{}", indented(toml, "")))
    };
    let mut lines = Vec::new();
    let shown = top.unwrap_or(ROWS).max(1);
    for finding in outcome.findings.iter().take(shown) {
        lines.push(labelled("error", &wording::headline(finding, outcome)));
        let place = finding.location.as_ref().map(ToString::to_string);
        lines.extend(place.map(|place| format!("  {} {}", "-->".blue().bold(), one_line(&place))));
        let consequences = wording::consequences(finding, outcome, top);
        lines.extend(
            consequences.iter().map(|it| format!("    {} {}", "=".blue().bold(), one_line(&it.text))),
        );
        lines.extend(finding.help.iter().map(|help| format!("  {}", labelled("help", help))));
        lines.extend(finding.accept.as_deref().and_then(accept));
        lines.push(String::new());
    }
    lines.extend(left_out(outcome.findings.len(), shown));
    // The result of an earlier release has its tables only all together.
    let is_apart = outcome.findings.iter().any(|finding| finding.accept.is_some());
    lines.extend(outcome.allowances.iter().filter(|_| !is_apart).filter_map(|it| accept(&it.toml)));
    lines.push(labelled("fail", &verdict));
    lines.extend(wording::next_steps(outcome).map(|help| format!("  {}", labelled("help", &help))));
    lines
}

/// The largest frames of a batch.
pub(crate) fn frames(batch: &Batch, top: Option<usize>) -> String {
    let functions = batch.largest_first();
    let names: Vec<_> = batch.artifacts.iter().map(|artifact| artifact.name.as_str()).collect();
    let shown = functions.iter().take(top.unwrap_or(ROWS)).map(|(_, function)| &*function.name);
    let rows =
        functions.iter().zip(told_apart(&Vec::from_iter(shown))).map(|((artifact, function), name)| {
            let slots =
                function.frame.bytes().map(|bytes| Grouped(bytes.slots(batch.slot_bytes).0).to_string());
            let cells = [function.frame.to_string(), slots.unwrap_or("?".to_owned())];
            let remarks = (names.len() > 1)
                .then(|| format!("in {}", artifact.name))
                .into_iter()
                .chain(function.uncertainty.as_ref().map(ToString::to_string))
                .chain(function.spills.filter(|it| it.cost > 0.0).map(|it| format!("spill cost {}", it.cost)))
                .chain(function.location.as_ref().map(ToString::to_string));
            (cells, Style::new(), name, remarks.collect())
        });
    let build = wording::build(batch.profile.as_deref(), &batch.target);
    let mut lines = vec![heading("Frames", &format!("{} · {build}", names.join(", ")))];
    lines.extend(batch.leaves_out().map(|text| labelled("note", &text)));
    let columns = [("bytes", Align::Right), ("slots", Align::Right)];
    lines.extend(table(columns, "function", rows.collect(), functions.len()));
    lines.extend(Occupants::of(batch).into_iter().flat_map(|it| it.tables(top, names.len() > 1)));
    let count = |certainty| {
        Grouped(functions.iter().filter(|(_, function)| function.frame.certainty() == certainty).count())
    };
    lines.push(format!(
        "\n  {} · {} exact · {} dynamic · {} unknown\n",
        counted(functions.len(), "function"),
        count(Certainty::Exact),
        count(Certainty::Dynamic),
        count(Certainty::Unknown)
    ));
    lines.join("\n")
}
