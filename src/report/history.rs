//! What `history` prints.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use owo_colors::Style;
use serde::Serialize;

use super::screen::{Align, Screen};
use super::style::{heading, labelled};
use super::wording;
use crate::name::short_name;
use crate::units::{Bytes, counted};

const ROWS: usize = 10;
const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
const MOST_BARS: usize = 40;

/// The JSON report of `history`.
#[derive(Serialize)]
pub(crate) struct Timeline<'a> {
    pub format: u64,
    pub target: &'a str,
    pub profile: Option<&'a str>,
    pub measure: Measure,
    /// Oldest first.
    pub commits: Vec<Point<'a>>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Measure {
    Depth,
    Frame,
}

#[derive(Serialize)]
pub(crate) struct Point<'a> {
    pub commit: &'a str,
    pub date: &'a str,
    pub subject: &'a str,
    pub functions: Vec<Figure>,
    /// Why the commit could not be measured.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

#[derive(Serialize)]
pub(crate) struct Figure {
    pub name: String,
    pub artifact: String,
    /// `None` for a frame that could not be measured.
    pub bytes: Option<Bytes>,
    /// False where `bytes` is only a lower bound.
    pub exact: bool,
}

/// One function, over all commits.
pub(super) struct Series<'a> {
    pub name: String,
    pub figures: Vec<Option<&'a Figure>>,
}

/// A commit at which a figure differs from the one before.
pub(super) struct Step {
    pub place: usize,
    pub change: i64,
}

impl Timeline<'_> {
    /// A series for each function. Those that vary most come first.
    pub(super) fn series(&self) -> Vec<Series<'_>> {
        let mut by_name = BTreeMap::new();
        for (place, point) in self.commits.iter().enumerate() {
            for it in &point.functions {
                by_name.entry((&it.artifact, &it.name)).or_insert_with(|| vec![None; self.commits.len()])
                    [place] = Some(it);
            }
        }
        let has_several = by_name.keys().next().map(|it| it.0) != by_name.keys().next_back().map(|it| it.0);
        let series = by_name.into_iter().map(|((artifact, name), figures)| {
            let place = if has_several { format!(" in {artifact}") } else { String::new() };
            Series { name: short_name(name) + &place, figures }
        });
        let mut series = Vec::from_iter(series);
        series.sort_by_cached_key(|it| Reverse(it.range().map(|[least, most]| (most - least, most))));
        series
    }

    pub(super) fn title(&self) -> String {
        let what = match self.measure {
            Measure::Depth => "the deepest known stack of each root, without panics,",
            Measure::Frame => "frames",
        };
        format!("{what} over {}", counted(self.commits.len(), "commit"))
    }
}

impl Series<'_> {
    /// Each figure that is known, with the place of its commit.
    pub fn known(&self) -> impl Iterator<Item = (usize, Bytes)> + Clone {
        self.figures.iter().enumerate().filter_map(|(place, it)| Some((place, (*it)?.bytes?)))
    }

    pub fn range(&self) -> Option<[Bytes; 2]> {
        let sizes = self.known().map(|(_, bytes)| bytes);
        Some([sizes.clone().min()?, sizes.max()?])
    }

    pub fn steps(&self) -> impl Iterator<Item = Step> {
        let steps = self.known().zip(self.known().skip(1));
        steps
            .map(|((_, before), (place, now))| Step { place, change: now.signed_minus(before) })
            .filter(|it| it.change != 0)
    }

    /// A dot stands for commits without a figure.
    fn sparkline(&self) -> String {
        let [least, most] = self.range().unwrap_or_default();
        let bar = |bytes: Bytes| {
            let height = u128::from((bytes - least).0) * (BARS.len() as u128 - 1);
            BARS[height.div_ceil((most - least).0.max(1).into()) as usize]
        };
        let groups = self.figures.chunks(self.figures.len().div_ceil(MOST_BARS).max(1));
        groups.map(|group| group.iter().filter_map(|it| (*it)?.bytes).max().map_or('·', bar)).collect()
    }
}

pub(crate) fn terminal(timeline: &Timeline<'_>, screen: Screen) -> String {
    let (series, top) = (timeline.series(), screen.top.unwrap_or(ROWS));
    let build = wording::build(timeline.profile, timeline.target);
    let mut lines = vec![heading("History", &format!("{} · {build}", timeline.title()))];
    let rows = series.iter().take(top).map(|it| {
        let mut figures = it.figures.iter().flatten().map(ToString::to_string);
        let first = figures.next().unwrap_or_default();
        let last = figures.next_back().unwrap_or_else(|| first.clone());
        let change: i128 = it.steps().map(|step| i128::from(step.change)).sum();
        ([first, last, wording::signed(change), it.sparkline()], Style::new(), it.name.clone(), Vec::new())
    });
    let columns = [
        ("first", Align::Right),
        ("last", Align::Right),
        ("change", Align::Right),
        ("by commit", Align::Left),
    ];
    lines.extend(screen.table(columns, "function", rows.collect(), series.len()));

    let mut steps = Vec::from_iter(series.iter().flat_map(|it| it.steps().map(move |step| (it, step))));
    let total = steps.len();
    steps.sort_by_key(|(_, step)| Reverse(step.change.unsigned_abs()));
    steps.truncate(top);
    steps.sort_by_key(|(_, step)| step.place);
    let rows = steps.iter().map(|(it, step)| {
        let Point { commit, date, subject, .. } = timeline.commits[step.place];
        let now = it.figures[step.place].map(ToString::to_string).unwrap_or_default();
        let cells = [format!("{commit:.7}"), date.to_owned(), now, wording::signed(step.change.into())];
        let style = if step.change > 0 { Style::new().red() } else { Style::new().green() };
        (cells, style, it.name.clone(), vec![subject.to_owned()])
    });
    let columns =
        [("commit", Align::Left), ("date", Align::Left), ("bytes", Align::Right), ("change", Align::Right)];
    lines.extend(screen.table(columns, "function", rows.collect(), total));

    let skipped = Vec::from_iter(timeline.commits.iter().filter(|it| it.problem.is_some()));
    if !skipped.is_empty() {
        let hashes =
            Vec::from_iter(skipped.iter().take(top).map(|it| format!("{:.7}", it.commit))).join(", ");
        let text = format!("{} could not be measured: {hashes}", counted(skipped.len(), "commit"));
        lines.extend([String::new(), labelled("warning", &text)]);
    }
    lines.join("\n") + "\n"
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.bytes {
            Some(bytes) => write!(f, "{}{bytes}", if self.exact { "" } else { "≥" }),
            None => f.write_str("unknown"),
        }
    }
}
