//! One page that needs no other file and no network. Scripts only add to what it shows.

mod blocks;
mod changes;
mod depth;
pub(crate) mod history;
mod icicle;
mod layouts;
mod stacks;
mod text;
mod verdict;

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use ring::digest::{SHA256, digest};

use self::text::{plain, prose};
use super::{glossary, wording};
use crate::gate::outcome::{DepthOutcome, Outcome, Verdict};
use crate::units::counted;

const STYLE: &str = include_str!("page.css");
const SCRIPTS: [&str; 3] = [include_str!("changes.js"), include_str!("copy.js"), include_str!("depth.js")];

pub(crate) fn outcomes(outcomes: &[Outcome], top: Option<usize>) -> String {
    let has_many = outcomes.len() > 1;
    let subject = match outcomes {
        [only] => wording::title(only),
        _ => counted(outcomes.len(), "build"),
    };
    let body = html! {
        @if has_many { (verdict::builds(outcomes)) }
        @for (place, outcome) in outcomes.iter().enumerate() {
            article id={ "build-" (place) } {
                @if has_many {
                    h2.build { (verdict::badge(outcome.verdict)) " " (plain(&wording::title(outcome))) }
                }
                (verdict::section(outcome))
                @if let Some(depths) = &outcome.depth { (depth::section(depths, &outcome.violations, top)) }
                (layouts::section(&outcome.explanations))
                (changes::section(outcome))
            }
        }
    };
    page(&verdict::badge(Verdict::of(outcomes)), &wording::verdict(outcomes), &subject, &body)
}

pub(crate) fn depth(outcome: &DepthOutcome, top: Option<usize>) -> String {
    let DepthOutcome { depths, violations, .. } = outcome;
    let (label, headline) = wording::depth_verdict(outcome);
    let badge = if !["pass", "fail"].contains(&label) {
        html! { span.badge.same { "No verdict" } }
    } else {
        verdict::badge(outcome.verdict)
    };
    let body = html! {
        @for violation in violations { (verdict::violation(violation)) }
        (verdict::warnings(&outcome.warnings))
        section.stacks { h2 { "Does it fit?" } (stacks::bars(depths, violations)) }
        (depth::section(depths, violations, top))
    };
    page(&badge, &headline, &wording::depth_title(outcome), &body)
}

fn page(badge: &Markup, headline: &str, subject: &str, body: &Markup) -> String {
    let policy = format!(
        "default-src 'none'; base-uri 'none'; form-action 'none'; style-src {}; script-src {}",
        hash(STYLE),
        SCRIPTS.map(hash).join(" ")
    );
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "frame-diff: " (plain(headline)) }
                style { (PreEscaped(with_line_feeds(STYLE))) }
            }
            body {
                header {
                    h1 { (badge) " " span { (prose(headline)) } }
                    p.quiet { "cargo frame-diff · " (plain(subject)) }
                }
                main { (body) }
                footer.quiet {
                    @for term in glossary::used_in(&[headline, &body.0].concat()) {
                        p { b { (term.word) ": " } (prose(term.meaning)) }
                    }
                }
                @for script in SCRIPTS { script type="module" { (PreEscaped(with_line_feeds(script))) } }
            }
        }
    };
    page.into_string() + "\n"
}

/// The hash by which the page's Content-Security-Policy lets this code run, and no other.
fn hash(code: &str) -> String {
    format!("'sha256-{}'", BASE64_STANDARD.encode(digest(&SHA256, with_line_feeds(code).as_bytes())))
}

/// A browser hashes what it parsed, and a checkout on Windows can have CRLF.
fn with_line_feeds(code: &str) -> String {
    code.replace("\r\n", "\n")
}
