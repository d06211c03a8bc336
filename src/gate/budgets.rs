//! Fixed limits for chosen functions. They hold whatever the baseline, `ignore` or an allowance says.

use super::GateError;
use super::outcome::{Budget, Violation};
use super::settings::Settings;
use super::thresholds::limit::Size;
use crate::diff::Diff;
use crate::model::{Frame, Pattern, PatternIndex, Spellings};
use crate::units::Bytes;

pub(crate) const BUDGET: &str = "budget";

pub(super) fn check(
    diff: &Diff<'_>,
    settings: &Settings,
    violations: &mut Vec<Violation>,
) -> Result<Vec<Budget>, GateError> {
    if settings.budgets.is_empty() {
        return Ok(Vec::new());
    }
    let patterns = Vec::from_iter(settings.budgets.keys().cloned().map(Pattern::from));
    let (index, mut matches) = (PatternIndex::new(&patterns), vec![Vec::new(); patterns.len()]);
    for (entry, function) in diff.entries.iter().filter_map(|entry| Some((entry, entry.sides.current()?))) {
        index.matching(&Spellings::of(function)).into_iter().for_each(|place| matches[place].push(entry));
    }
    let mut budgets = Vec::new();
    for (((text, &Size(limit)), pattern), matching) in settings.budgets.iter().zip(&patterns).zip(matches) {
        let tightest = matching.iter().map(|entry| entry.sides.latest()).min_by_key(|function| {
            (headroom(function.frame, limit), std::cmp::Reverse(function.frame.bytes()))
        });
        let Some(function) = tightest else {
            if settings.is_about_unselected(pattern) {
                continue;
            }
            return Err(GateError::UnusedBudget(pattern.explain_no_match(diff.new)));
        };
        violations.extend(matching.iter().filter_map(|entry| {
            Some(Violation::of(entry, BUDGET, &overrun(entry.sides.latest().frame, limit)?))
        }));
        let frame = function.frame;
        budgets.push(Budget {
            pattern: text.clone(),
            limit,
            function: function.name.clone(),
            bytes: frame.bytes(),
            certainty: frame.certainty(),
            headroom: headroom(frame, limit),
        });
    }
    Ok(budgets)
}

fn headroom(frame: Frame, limit: Bytes) -> Option<Bytes> {
    match frame {
        Frame::Exact(bytes) if bytes <= limit => Some(limit - bytes),
        _ => None,
    }
}

/// How a frame breaks a budget, going on from the function's name. `None` if it keeps to it.
pub(crate) fn overrun(frame: Frame, limit: Bytes) -> Option<String> {
    match frame {
        Frame::Exact(bytes) | Frame::Dynamic(bytes) if bytes > limit => {
            Some(format!("has a frame of {frame} bytes, {} over its budget of {limit}", bytes - limit))
        }
        Frame::Exact(_) => None,
        Frame::Dynamic(_) => {
            Some(format!("grows at run time, so it may be over its budget of {limit} bytes"))
        }
        Frame::Unknown => {
            Some(format!("could not be measured, so it may be over its budget of {limit} bytes"))
        }
    }
}
