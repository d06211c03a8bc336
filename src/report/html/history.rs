//! The page of `history`: a chart for each function, and the commits that changed it.

use maud::{Markup, html};

use super::text::{code, head, left_out, plain};
use crate::report::history::{Series, Timeline};
use crate::report::wording;
use crate::units::Bytes;

const CHARTS: usize = 20;
const WIDTH: f64 = 1000.0;
const HEIGHT: f64 = 170.0;
/// Room for the labels on the left, and for the dots and dates on the other sides.
const LEFT: f64 = 80.0;
const MARGIN: f64 = 22.0;

pub(crate) fn page(timeline: &Timeline<'_>, top: Option<usize>) -> String {
    let (series, shown) = (timeline.series(), top.unwrap_or(CHARTS));
    let body = html! {
        @for it in series.iter().take(shown) {
            section {
                h2 { (code(&it.name)) }
                (chart(it, timeline))
                @if it.steps().next().is_some() { (steps(it, timeline)) }
            }
        }
        (left_out(series.len(), shown))
        @for point in &timeline.commits {
            @if let Some(problem) = &point.problem {
                p.quiet { (code(&format!("{:.7}", point.commit))) " could not be measured: " (plain(problem)) }
            }
        }
    };
    super::page(&html! {}, &timeline.title(), &wording::build(timeline.profile, timeline.target), &body)
}

/// The scale starts at 0, so that a few bytes do not look like a cliff.
fn chart(series: &Series<'_>, timeline: &Timeline<'_>) -> Markup {
    let ([_, most], commits) = (series.range().unwrap_or_default(), &timeline.commits);
    let x =
        |place: usize| (LEFT + (WIDTH - LEFT - MARGIN) * (place as f64 + 0.5) / commits.len() as f64).round();
    let y = |bytes: Bytes| {
        (HEIGHT - MARGIN - (HEIGHT - 2.0 * MARGIN) * bytes.0 as f64 / most.0.max(1) as f64).round()
    };
    let line =
        Vec::from_iter(series.known().map(|(place, bytes)| format!("{},{}", x(place), y(bytes)))).join(" ");
    html! {
        svg viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label={ "Bytes by commit of " (plain(&series.name)) } fill="currentColor" {
            @for level in [Bytes::ZERO, most] {
                line x1=(LEFT) x2=(WIDTH - MARGIN) y1=(y(level)) y2=(y(level)) stroke="currentColor" opacity="0.25" {}
                text x=(LEFT - 8.0) y=(y(level) + 4.0) text-anchor="end" { (level) }
            }
            @for (point, x, anchor) in [(commits.first(), LEFT, "start"), (commits.last(), WIDTH - MARGIN, "end")] {
                @if let Some(point) = point { text x=(x) y=(HEIGHT - 4.0) text-anchor=(anchor) { (plain(point.date)) } }
            }
            polyline points=(line) fill="none" stroke="currentColor" stroke-width="1.5" {}
            @for (place, bytes) in series.known() {
                circle cx=(x(place)) cy=(y(bytes)) r="3.5" {
                    title { (bytes) " bytes at " (format!("{:.7} ", commits[place].commit)) (plain(commits[place].subject)) }
                }
            }
        }
    }
}

fn steps(series: &Series<'_>, timeline: &Timeline<'_>) -> Markup {
    html! {
        table {
            (head(&["bytes", "change"], &["commit", "date", "subject"]))
            tbody {
                @for step in series.steps() {
                    @let point = &timeline.commits[step.place];
                    tr {
                        td.number { @if let Some(figure) = series.figures[step.place] { (figure) } }
                        td.number { (wording::signed(step.change.into())) }
                        td { (code(&format!("{:.7}", point.commit))) }
                        td { (plain(point.date)) }
                        td { (plain(point.subject)) }
                    }
                }
            }
        }
    }
}
