//! GitHub-flavoured Markdown, for a comment or a job summary.

mod depth;
mod text;

pub(crate) use self::depth::depth;
pub(crate) use self::text::code;
use self::text::{details, fenced, prose, quoting_prose, row, terms};
use super::depth::{fit, notes};
use super::wording;
use crate::gate::findings::Finding;
use crate::gate::outcome::{Change, Outcome, Verdict};
use crate::units::{Bytes, Grouped, counted};

/// Leaves some room under GitHub's limit of 65,536 characters for a comment.
pub(crate) const DEFAULT_LIMIT: Bytes = Bytes(60_000);
pub(crate) const LEAST_LIMIT: Bytes = Bytes(256);
const OPEN_ROWS: usize = 10;
const OPEN_LINES_OF_TOML: usize = 16;
/// How many characters are kept from each end of a long error message.
const ENDS_OF_A_FAILURE: usize = 2000;

/// At most `limit` bytes: each list is halved until the whole fits.
pub(crate) fn report(outcomes: &[Outcome], top: Option<usize>, limit: Bytes) -> String {
    let limit = usize::try_from(limit.0).unwrap_or(usize::MAX);
    let heading = format!(
        "### {} frame-diff: {}\n",
        mark(Verdict::of(outcomes) == Verdict::Fail),
        prose(&wording::verdict(outcomes))
    );
    let lengths = outcomes.iter().flat_map(|outcome| {
        [outcome.changes.len(), outcome.violations.len(), outcome.warnings.len(), outcome.budgets.len(), 1]
    });
    let longest = lengths.max().unwrap_or(1).min(limit / 16);
    let halves = std::iter::successors(Some(longest), |&rows| (rows > 0).then_some(rows / 2));
    let drafts = halves.map(|rows| {
        let sections = outcomes.iter().map(|outcome| {
            Section { outcome, open_rows: top.unwrap_or(OPEN_ROWS), rows, limit }.render(outcomes.len() > 1)
        });
        let draft = heading.clone() + &sections.collect::<String>();
        if rows == 0 { draft } else { terms(draft) }
    });
    let cut =
        format!("\nAll details are left out to fit {} bytes; the JSON report has them.\n", Grouped(limit));
    let verdict = if Verdict::of(outcomes) == Verdict::Pass { "pass" } else { "fail" };
    drafts
        .chain([heading.clone() + &cut])
        .find(|draft| draft.len() <= limit)
        .unwrap_or_else(|| format!("### frame-diff: {verdict}\n{cut}"))
}

/// For a gate that could not reach a verdict. A long message keeps its end, which says what to do.
pub(crate) fn failure(message: &str) -> String {
    let shown = match message.chars().count().checked_sub(2 * ENDS_OF_A_FAILURE) {
        Some(excess @ 1..) => {
            let end = message.chars().skip(ENDS_OF_A_FAILURE + excess);
            message.chars().take(ENDS_OF_A_FAILURE).chain("\n…\n".chars()).chain(end).collect()
        }
        _ => message.to_owned(),
    };
    format!("### ⚠️ frame-diff: the stack could not be judged\n\n{}\n", fenced("text", &shown))
}

struct Section<'a> {
    outcome: &'a Outcome,
    open_rows: usize,
    /// The most items of any one list.
    rows: usize,
    limit: usize,
}

impl Section<'_> {
    fn render(&self, has_title: bool) -> String {
        let outcome = self.outcome;
        let title =
            format!("#### {} {}\n", mark(outcome.verdict == Verdict::Fail), prose(&wording::title(outcome)));
        let warnings = outcome.warnings.iter().take(self.rows);
        let warnings = warnings.map(|warning| format!("> **Warning:** {}\n", quoting_prose(warning)));
        let build = wording::build(outcome.profile.as_deref(), &outcome.target);
        let metrics = wording::metrics(outcome).filter(|_| self.rows > 0);
        let totals = [
            self.thresholds(),
            format!("{}\n", wording::counts(&outcome.summary)),
            wording::weighted(&outcome.summary).map(|weighted| weighted + "\n").unwrap_or_default(),
            metrics.map(|metrics| prose(&metrics) + "\n").unwrap_or_default(),
        ];
        let findings = outcome.findings.iter().take(self.rows);
        let why = if outcome.verdict == Verdict::Fail { "Why" } else { "What changed" };
        paragraphs([
            if has_title { title } else { String::new() },
            format!("Baseline: {} · {}\n", prose(&outcome.baseline), prose(&build)),
            warnings.collect::<Vec<_>>().join(">\n"),
            answer("What got worse", [findings.map(|finding| self.finding(finding)).collect()]),
            answer("Does it still fit?", [self.stacks()]),
            answer(why, [self.depth(), self.changes()]),
            answer("What to do", [self.remedies(), self.allowances().unwrap_or_default()]),
            details("Thresholds and totals", paragraphs(totals).trim_start()),
            self.left_out(),
        ])
    }

    fn finding(&self, finding: &Finding) -> String {
        let with_name = |text: &str, name: Option<String>| match name.filter(|name| text.starts_with(name)) {
            Some(name) => code(&name) + &quoting_prose(&text[name.len()..]),
            None => quoting_prose(text),
        };
        let message = with_name(
            &wording::headline(finding, self.outcome),
            wording::leading_name(finding, self.outcome),
        );
        let place = finding.location.as_ref().map(|location| format!(" ({})", code(&location.to_string())));
        let mut item = format!("- **Error:** {message}{}\n", place.unwrap_or_default());
        let consequences = wording::consequences(finding, self.outcome, None).into_iter().take(self.rows);
        item.extend(consequences.map(|it| format!("  - {}\n", with_name(&it.text, it.function))));
        item
    }

    fn stacks(&self) -> String {
        let items = fit::answers(self.outcome).into_iter().take(self.rows).map(|answer| {
            let name = answer.name.map(|name| code(&name) + " ").unwrap_or_default();
            format!("- {} {name}{}\n", sure_mark(answer.fit.is_sure_to_fit()), quoting_prose(&answer.words))
        });
        items.collect()
    }

    fn remedies(&self) -> String {
        let helps = self.outcome.findings.iter().filter_map(|finding| {
            let subject = wording::reminder(finding, self.outcome).map(|it| format!(" for {}", code(&it)));
            Some(format!(
                "- **Fix**{}: {}\n",
                subject.unwrap_or_default(),
                quoting_prose(finding.help.as_ref()?)
            ))
        });
        let steps = wording::next_steps(self.outcome)
            .map(|step| format!("- On your machine, {}\n", quoting_prose(&step)));
        helps.chain(steps).take(self.rows.saturating_mul(3)).collect()
    }

    fn thresholds(&self) -> String {
        let thresholds = self.outcome.thresholds.iter().filter(|it| !it.is_off()).map(|threshold| {
            let mark = sure_mark(threshold.holds());
            row([mark, prose(&threshold.name), prose(&threshold.value), prose(&threshold.limit)])
        });
        let budgets = self.outcome.budgets.iter().take(self.rows).map(|budget| {
            row([
                mark(budget.headroom.is_none()),
                format!("budget {}", code(&budget.pattern)),
                wording::budget_use(budget),
                budget.limit.as_setting(),
            ])
        });
        "| | Threshold | Value | Limit |\n|-|-|-:|-:|\n".to_owned()
            + &thresholds.chain(budgets).collect::<String>()
    }

    fn depth(&self) -> String {
        let notes = notes::of(self.outcome).into_iter().take(self.rows).map(|note| {
            let details =
                note.details.iter().take(self.rows).map(|detail| format!("  - {}\n", quoting_prose(detail)));
            format!("- {}\n{}", quoting_prose(&note.text), details.collect::<String>())
        });
        notes.collect()
    }

    fn changes(&self) -> String {
        let shown = &self.outcome.changes[..self.outcome.changes.len().min(self.rows)];
        let (open, rest) = shown.split_at(shown.len().min(self.open_rows));
        let folded = (!rest.is_empty())
            .then(|| format!("\n{}", details(&counted(rest.len(), "more change"), &self.table(rest))));
        self.table(open) + &folded.unwrap_or_default()
    }

    fn table(&self, changes: &[Change]) -> String {
        let rows = changes.iter().map(|change| {
            let [base, new, difference] = wording::sizes(change);
            let name = code(&change.short_name());
            let remarks = prose(&wording::remarks(change, self.outcome).join(" · "));
            row([change.status.to_string(), name, base, new, difference, remarks])
        });
        let head = "| | Function | Frame before, in bytes | Now | Change | |\n|-|-|-:|-:|-:|-|\n";
        if changes.is_empty() { String::new() } else { head.to_owned() + &rows.collect::<String>() }
    }

    /// The allowances are shown whole or not at all, since a part would not make the gate pass.
    fn allowances(&self) -> Option<String> {
        let allowances = self.outcome.allowances.as_ref()?;
        let (file, toml) = (prose(&allowances.file), fenced("toml", &allowances.toml));
        let body = format!(
            "If the change is safe, accept it by adding this to {file}, with your reason:\n\n{toml}\n"
        );
        let is_short = allowances.toml.lines().count() <= OPEN_LINES_OF_TOML;
        (self.rows > 0 && allowances.toml.len() < self.limit / 4)
            .then(|| if is_short { body } else { details("To accept this", &body) })
    }

    fn left_out(&self) -> String {
        let Outcome { changes, warnings, budgets, allowances, .. } = self.outcome;
        let lists = [
            (self.outcome.findings.len(), "finding"),
            (changes.len(), "change"),
            (warnings.len(), "warning"),
            (budgets.len(), "budget"),
        ];
        let cut = lists.into_iter().filter(|&(length, _)| length > self.rows);
        let mut parts: Vec<_> = cut.map(|(length, noun)| counted(length - self.rows, noun)).collect();
        if allowances.is_some() && self.allowances().is_none() {
            parts.push("the allowances".to_owned());
        }
        if parts.is_empty() {
            return String::new();
        }
        let (limit, parts) = (Grouped(self.limit), parts.join(", "));
        format!("To fit {limit} bytes, these are left out: {parts}. The JSON report has them.\n")
    }
}

/// Each block that is not empty, after an empty line.
fn paragraphs<const N: usize>(blocks: [String; N]) -> String {
    blocks.iter().filter(|block| !block.is_empty()).flat_map(|block| ["\n", block]).collect()
}

fn answer<const N: usize>(question: &str, blocks: [String; N]) -> String {
    let body = paragraphs(blocks);
    if body.is_empty() { body } else { format!("**{question}**\n{body}") }
}

/// `None` where it is not sure whether something holds.
fn sure_mark(holds: Option<bool>) -> String {
    holds.map_or("❔".to_owned(), |holds| mark(!holds))
}

fn mark(has_failed: bool) -> String {
    if has_failed { "❌" } else { "✅" }.to_owned()
}
