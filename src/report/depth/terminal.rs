//! The report of `depth` for a terminal.

use super::outline::{self, Sheet};
use crate::gate::outcome::DepthOutcome;
use crate::report::screen::{Align, Row, Screen};
use crate::report::style::{heading, labelled, terms};
use crate::report::wording;

struct Terminal {
    screen: Screen,
    lines: Vec<String>,
}

pub(crate) fn report(outcome: &DepthOutcome, screen: Screen) -> String {
    let mut terminal = Terminal { screen, lines: vec![heading("Depth", &wording::depth_title(outcome))] };
    outline::write(outcome, screen.top, &mut terminal);
    let (mut lines, (label, verdict)) = (terminal.lines, wording::depth_verdict(outcome));
    lines.extend(terms(&lines.concat(), screen));
    lines.push(format!("\n{}\n", labelled(label, &verdict)));
    lines.join("\n")
}

impl Sheet for Terminal {
    fn table<const N: usize>(
        &mut self,
        columns: [(&str, Align); N],
        subject: &str,
        rows: Vec<Row<N>>,
        total: usize,
    ) {
        self.lines.extend(self.screen.table(columns, subject, rows, total));
    }

    fn notes(&mut self, label: &str, texts: Vec<String>) {
        self.lines.extend((!texts.is_empty()).then(String::new));
        self.lines.extend(texts.iter().map(|text| labelled(label, text)));
    }

    /// A terminal gets no TOML: each note has already named its key, and tables for all kinds would bury the rest.
    fn settings(&mut self, _: &str, _: &str) {}
}
