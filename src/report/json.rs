//! Reports for programs.

use rayon::prelude::*;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::ram::Occupants;
use crate::gate::findings::Finding;
use crate::gate::outcome::{Change, FORMAT, Outcome, Summary, Verdict, Violation};
use crate::location::Location;
use crate::model::{Artifact, Batch, Certainty, Function, Origin, Source, Uncertainty, nesting};
use crate::spills::Spills;
use crate::units::{Bytes, Slots};

const ROWS_PER_TASK: usize = 256;

/// The JSON report of `show`, without its list of functions.
#[derive(Serialize)]
struct Frames<'a> {
    format: u64,
    target: &'a str,
    slot_bytes: u8,
    profile: Option<&'a str>,
    rustc: Option<&'a str>,
    source: Source,
    #[serde(skip_serializing_if = "Option::is_none")]
    leaves_out: Option<String>,
    #[serde(flatten)]
    occupants: Option<Occupants<'a>>,
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    aliases: &'a [String],
    symbols: &'a [String],
    artifact: &'a str,
    bytes: Option<Bytes>,
    slots: Option<Slots>,
    certainty: Certainty,
    #[serde(skip_serializing_if = "Option::is_none")]
    uncertainty: Option<Uncertainty>,
    red_zone: Bytes,
    #[serde(skip_serializing_if = "Option::is_none")]
    spills: Option<Spills>,
    #[serde(rename = "crate")]
    crate_name: Option<&'a str>,
    origin: Origin,
    location: Option<&'a Location>,
}

/// The results of several builds: the fields of one, over all of them, and then each by itself.
#[derive(Serialize)]
struct Merged<'a> {
    format: u64,
    verdict: Verdict,
    summary: Summary,
    findings: Vec<Finding>,
    violations: Vec<&'a Violation>,
    changes: Vec<&'a Change>,
    results: &'a [Outcome],
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ResultError {
    #[error("it is not a result of the gate ({0}); write one with `--format json=FILE`")]
    Json(#[from] serde_json::Error),
    #[error("it has format {0}, and this version reads format {FORMAT}; upgrade cargo-frame-diff")]
    Newer(u64),
    #[error("it holds no result")]
    Empty,
}

pub(crate) fn outcomes(outcomes: &[Outcome]) -> serde_json::Result<String> {
    let text = match outcomes {
        [outcome] => serde_json::to_string_pretty(outcome),
        _ => serde_json::to_string_pretty(&Merged {
            format: FORMAT,
            verdict: Verdict::of(outcomes),
            summary: outcomes.iter().fold(Summary::default(), |total, outcome| total.plus(&outcome.summary)),
            findings: merged_findings(outcomes),
            violations: outcomes.iter().flat_map(|outcome| &outcome.violations).collect(),
            changes: outcomes.iter().flat_map(|outcome| &outcome.changes).collect(),
            results: outcomes,
        }),
    };
    Ok(text? + "\n")
}

/// The findings of all builds. Their indices of violations are shifted to fit the merged list of violations.
fn merged_findings(outcomes: &[Outcome]) -> Vec<Finding> {
    let (mut findings, mut before) = (Vec::new(), 0);
    for outcome in outcomes {
        let moved = |it: &Finding| Finding {
            violations: it.violations.iter().map(|place| place + before).collect(),
            ..it.clone()
        };
        findings.extend(outcome.findings.iter().map(moved));
        before += outcome.violations.len();
    }
    findings
}

/// Reads what `outcomes` wrote.
pub(crate) fn read_outcomes(text: &str) -> Result<Vec<Outcome>, ResultError> {
    #[derive(Deserialize)]
    struct Head {
        format: u64,
        results: Option<IgnoredAny>,
    }
    #[derive(Deserialize)]
    struct Results {
        results: Vec<Outcome>,
    }
    nesting::check(text)?;
    let mut outcomes: Vec<Outcome> = match serde_json::from_str(text)? {
        Head { format, .. } if format > FORMAT => return Err(ResultError::Newer(format)),
        Head { results: Some(_), .. } => serde_json::from_str::<Results>(text)?.results,
        Head { results: None, .. } => vec![serde_json::from_str(text)?],
    };
    outcomes.iter_mut().for_each(Outcome::complete_findings);
    if outcomes.is_empty() { Err(ResultError::Empty) } else { Ok(outcomes) }
}

/// Every function, largest frame first.
pub(crate) fn frames<'a>(batch: &'a Batch) -> serde_json::Result<String> {
    let row = |&(artifact, function): &(&'a Artifact, &'a Function)| Row {
        name: &function.name,
        aliases: &function.aliases,
        symbols: &function.symbols,
        artifact: &artifact.name,
        bytes: function.frame.bytes(),
        slots: function.frame.bytes().map(|bytes| bytes.slots(batch.slot_bytes)),
        certainty: function.frame.certainty(),
        uncertainty: function.uncertainty,
        red_zone: function.red_zone,
        spills: function.spills,
        crate_name: function.crate_name.as_deref(),
        origin: function.origin,
        location: function.location.as_ref(),
    };
    let lists = batch
        .largest_first()
        .par_chunks(ROWS_PER_TASK)
        .map(|functions| serde_json::to_string(&Vec::from_iter(functions.iter().map(row))))
        .collect::<Result<Vec<_>, _>>()?;
    let frames = Frames {
        format: FORMAT,
        target: &batch.target,
        slot_bytes: batch.slot_bytes,
        profile: batch.profile.as_deref(),
        rustc: batch.rustc.as_deref(),
        source: batch.source,
        leaves_out: batch.leaves_out(),
        occupants: Occupants::of(batch),
    };
    // The lists were written on all cores, and are joined inside the object without their brackets.
    let head = serde_json::to_string(&frames)?;
    let rows = lists.iter().flat_map(|list| [",", &list[1..list.len() - 1]]).skip(1);
    let parts = [&head[..head.len() - 1], ",\"functions\":["].into_iter().chain(rows).chain(["]}\n"]);
    Ok(Vec::from_iter(parts).concat())
}
