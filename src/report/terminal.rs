//! Reports for a terminal. They always hold colour, which the stream that shows them may drop.

use owo_colors::{OwoColorize, Style};

use super::depth::fit::{self, Answer};
use super::depth::notes;
use super::ram::Occupants;
use super::screen::{Align, Screen};
use super::style::{heading, labelled, left_out, terms};
use super::text::{indented, one_line};
use super::wording;
use crate::gate::findings::Finding;
use crate::gate::outcome::{Outcome, Status, Verdict};
use crate::model::{Batch, Certainty};
use crate::name::told_apart;
use crate::units::{Grouped, counted};

/// A report that passes lists fewer changes, since none of them needs action.
const ROWS_OF_A_PASS: usize = 5;
const ROWS_OF_A_FAILURE: usize = 10;
const ROWS: usize = 20;
const MOST_LINES_TO_ACCEPT: usize = 100;

pub(crate) fn outcomes(outcomes: &[Outcome], screen: Screen) -> String {
    if let [only] = outcomes {
        return outcome(only, screen);
    }
    let builds = outcomes
        .iter()
        .map(|each| format!("{}\n{}\n", heading("Build", &wording::title(each)), outcome(each, screen)));
    let label = if Verdict::of(outcomes) == Verdict::Pass { "pass" } else { "fail" };
    let verdict = format!("over {}, {}", counted(outcomes.len(), "build"), wording::verdict(outcomes));
    builds.chain([labelled(label, &verdict), "\n".to_owned()]).collect()
}

/// In the order of a reader's questions: what got worse, does it still fit, why, and what to do.
fn outcome(outcome: &Outcome, screen: Screen) -> String {
    let build = wording::build(outcome.profile.as_deref(), &outcome.target);
    let mut lines = vec![heading("Baseline", &format!("{} · {build}", outcome.baseline))];
    lines.extend(outcome.warnings.iter().map(|warning| labelled("warning", warning)));
    let findings = &outcome.findings[..outcome.findings.len().min(screen.top.unwrap_or(ROWS).max(1))];
    lines.extend(findings.iter().flat_map(|finding| error(finding, outcome, screen.top)));
    lines.extend(left_out(outcome.findings.len(), findings.len()));
    lines.extend(paragraph(fit::answers(outcome).into_iter().map(|Answer { name, words, .. }| {
        labelled("stack", &(name.map(|name| format!("`{name}` ")).unwrap_or_default() + &words))
    })));
    for note in notes::of(outcome) {
        lines.push(format!("\n{}", labelled("depth", &note.text)));
        lines.extend(note.details.iter().map(|detail| format!("  {}", one_line(detail))));
    }
    lines.extend(changes(outcome, screen));
    lines.extend(paragraph(figures(outcome).map(|line| format!("  {}", one_line(&line)))));

    let label = if outcome.verdict == Verdict::Pass { "pass" } else { "fail" };
    let verdict = labelled(label, &wording::verdict(std::slice::from_ref(outcome)));
    lines.extend(terms(&(lines.concat() + &verdict), screen));
    lines.extend(remedies(findings, outcome, screen.top));
    lines.push(format!("\n{verdict}"));
    lines.extend(wording::next_steps(outcome).map(|help| format!("  {}", labelled("help", &help))));
    lines.join("\n") + "\n"
}

/// Puts an empty line before the lines, if there are any.
fn paragraph(lines: impl Iterator<Item = String>) -> Option<String> {
    Some(String::from_iter(lines.map(|line| format!("\n{line}")))).filter(|text| !text.is_empty())
}

fn error(finding: &Finding, outcome: &Outcome, top: Option<usize>) -> Vec<String> {
    let mut lines = vec![format!("\n{}", labelled("error", &wording::headline(finding, outcome)))];
    let place = finding.location.as_ref().map(ToString::to_string);
    lines.extend(place.map(|place| format!("  {} {}", "-->".blue().bold(), one_line(&place))));
    let consequences = wording::consequences(finding, outcome, top);
    lines.extend(consequences.iter().map(|it| format!("    {} {}", "=".blue().bold(), one_line(&it.text))));
    lines
}

fn figures(outcome: &Outcome) -> impl Iterator<Item = String> {
    let budgets =
        outcome.budgets.iter().map(|it| format!("budget {}: {}", it.pattern, wording::budget_use(it)));
    let totals = [wording::counts(&outcome.summary), wording::totals(outcome)].into_iter();
    totals.chain(wording::metrics(outcome)).chain(budgets)
}

fn changes(outcome: &Outcome, screen: Screen) -> Vec<String> {
    let top = screen.top.unwrap_or(if outcome.verdict == Verdict::Pass {
        ROWS_OF_A_PASS
    } else {
        ROWS_OF_A_FAILURE
    });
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
    screen.table(columns, "function", rows.collect(), shown.len())
}

fn remedies(findings: &[Finding], outcome: &Outcome, top: Option<usize>) -> Vec<String> {
    let accept = |toml: &str| {
        let file = one_line(&outcome.allowances.as_ref()?.file);
        // A table that is cut short would accept nothing.
        let count = toml.lines().count();
        if count > MOST_LINES_TO_ACCEPT.max(top.unwrap_or_default()) {
            return Some(format!(
                "\nTo accept this, add to {file} the {} lines that `--top {count}` shows.",
                Grouped(count)
            ));
        }
        Some(format!("\nTo accept this, add to {file}:\n\n{}", indented(toml, "")))
    };
    let mut lines = Vec::new();
    for finding in findings.iter().filter(|it| it.help.is_some() || it.accept.is_some()) {
        let title = wording::reminder(finding, outcome)
            .map(|it| format!("For {}:", one_line(&it)).bold().to_string());
        lines.extend(paragraph(
            title.into_iter().chain(finding.help.iter().map(|help| labelled("help", help))),
        ));
        lines.extend(finding.accept.as_deref().and_then(accept));
    }
    // A result that an earlier release wrote has no `accept` in its findings, only one text with all allowances.
    let is_apart = outcome.findings.iter().any(|finding| finding.accept.is_some());
    lines.extend(outcome.allowances.iter().filter(|_| !is_apart).filter_map(|it| accept(&it.toml)));
    lines
}

/// The largest frames of a batch.
pub(crate) fn frames(batch: &Batch, screen: Screen) -> String {
    let functions = batch.largest_first();
    let names: Vec<_> = batch.artifacts.iter().map(|artifact| artifact.name.as_str()).collect();
    let shown = functions.iter().take(screen.top.unwrap_or(ROWS)).map(|(_, function)| &*function.name);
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
    lines.extend(screen.table(columns, "function", rows.collect(), functions.len()));
    lines.extend(Occupants::of(batch).into_iter().flat_map(|it| it.tables(screen, names.len() > 1)));
    let count = |certainty| {
        Grouped(functions.iter().filter(|(_, function)| function.frame.certainty() == certainty).count())
    };
    lines.push(format!(
        "\n  {} · {} exact · {} dynamic · {} unknown · a slot is {} bytes\n",
        counted(functions.len(), "function"),
        count(Certainty::Exact),
        count(Certainty::Dynamic),
        count(Certainty::Unknown),
        batch.slot_bytes
    ));
    lines.join("\n")
}
