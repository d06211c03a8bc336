//! The report of `depth` in Markdown.

use super::text::{code, details, fenced, prose, quoting_prose, row, terms};
use crate::gate::outcome::DepthOutcome;
use crate::report::depth::outline::{self, Sheet};
use crate::report::screen::{ARROW, Align, Row};
use crate::report::wording;
use crate::units::{Bytes, Grouped};

#[derive(Default)]
struct Blocks(Vec<String>);

/// At most `limit` bytes. The blocks that matter most come first, so those at the end are left out.
pub(crate) fn depth(outcome: &DepthOutcome, top: Option<usize>, limit: Bytes) -> String {
    let (label, verdict) = wording::depth_verdict(outcome);
    let mark = super::sure_mark(["pass", "fail"].contains(&label).then_some(label == "pass"));
    let mut blocks = Blocks(vec![format!("{}\n", prose(&wording::depth_title(outcome)))]);
    outline::write(outcome, top, &mut blocks);
    let heading = format!("### {mark} frame-diff depth: {}\n", quoting_prose(&verdict));
    let with = |blocks: &[String]| blocks.iter().fold(heading.clone(), |text, block| text + "\n" + block);
    let cut = format!("\nThe rest is left out to fit {limit} bytes; the JSON report has it.\n");
    let drafts = (0..blocks.0.len()).rev().map(|count| with(&blocks.0[..count]) + &cut);
    let mut drafts = std::iter::once(terms(with(&blocks.0))).chain(drafts);
    drafts
        .find(|draft| draft.len() as u64 <= limit.0)
        .unwrap_or_else(|| format!("### frame-diff depth: {label}\n{cut}"))
}

impl Sheet for Blocks {
    fn table<const N: usize>(
        &mut self,
        columns: [(&str, Align); N],
        subject: &str,
        rows: Vec<Row<N>>,
        total: usize,
    ) {
        if rows.is_empty() {
            return;
        }
        let rules = columns.map(|(_, align)| if matches!(align, Align::Right) { "-:" } else { "-" });
        let titles = columns.iter().map(|&(title, _)| title).chain([subject, ""]);
        let mut table = row(titles.map(prose)) + &format!("|{}|-|-|\n", rules.join("|"));
        let more = total.checked_sub(rows.len()).filter(|&more| more > 0);
        for (cells, _, name, remarks) in rows {
            let name = Vec::from_iter(name.split(ARROW).map(code)).join(ARROW);
            table += &row(cells.into_iter().chain([name, quoting_prose(&remarks.join(" · "))]));
        }
        table.extend(more.map(|more| format!("\n… and {} more; `--top N` shows them.\n", Grouped(more))));
        self.0.push(table);
    }

    fn notes(&mut self, label: &str, texts: Vec<String>) {
        let items =
            String::from_iter(texts.iter().map(|text| format!("- **{label}:** {}\n", quoting_prose(text))));
        self.0.extend((!items.is_empty()).then_some(items));
    }

    fn settings(&mut self, file: &str, toml: &str) {
        let body = format!("Add this to {}, and fill it in:\n\n{}\n", prose(file), fenced("toml", toml));
        self.0.push(details("To get a bound", &body));
    }
}
