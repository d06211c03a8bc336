//! The threshold on the spill cost of one function.

use super::GateError;
use super::classify::Judged;
use super::outcome::{Threshold, Violation};
use super::thresholds::InForce;
use super::thresholds::limit::Limit;
use crate::diff::Diff;
use crate::model::{Batch, Origin};
use crate::name;
use crate::units::counted;

/// A threshold that no function can be held against must not pass.
pub(super) fn check_known(diff: &Diff<'_>, limit: InForce) -> Result<(), GateError> {
    let lacks_them = |batch: &Batch| batch.functions().all(|(_, function)| function.spills.is_none());
    match [("new build", Some(diff.new)), ("baseline", diff.base)]
        .into_iter()
        .find(|(_, batch)| batch.is_none_or(lacks_them))
    {
        Some((side, _)) if limit.is_on() => Err(GateError::NoSpills(side)),
        _ => Ok(()),
    }
}

pub(super) fn violation(judged: &Judged<'_>, limit: InForce) -> Option<Violation> {
    let [before, after] = costs(judged)?;
    let is_over = match limit.limit {
        Limit::Cost(most) => growth(before, after) > most,
        Limit::Share(most) => 100.0 * growth(before, after) > most.0 * before,
        _ => false,
    };
    let finding = || format!("has a spill cost of {after}, up from {before}, over {limit}");
    is_over.then(|| Violation::of(judged.entry, limit.name, &finding()))
}

/// Names the workspace's functions without a spill cost. A prebuilt std never has one, so it is left out.
pub(super) fn warning(functions: &[Judged<'_>], limit: InForce) -> Option<String> {
    limit.is_on().then_some(())?;
    let is_unjudged = |judged: &&Judged<'_>| {
        let is_own = judged.function().origin == Origin::Workspace && judged.function().crate_name.is_some();
        is_own
            && judged.is_held_to_thresholds()
            && judged.entry.sides.base().is_some()
            && judged.spills().is_none()
    };
    let names: Vec<_> = functions.iter().filter(is_unjudged).map(|judged| &judged.function().name).collect();
    Some(format!(
        "{} cannot be checked for {} whose spills are not known, such as `{}`",
        limit.name,
        counted(names.len(), "function"),
        name::shortened(names.first()?, 80)
    ))
}

/// The report's row, which is there only if the threshold is on.
pub(super) fn threshold(functions: &[Judged<'_>], limit: InForce) -> Option<Threshold> {
    limit.is_on().then_some(())?;
    let largest =
        functions.iter().filter_map(costs).map(|[before, after]| growth(before, after)).fold(0.0, f64::max);
    Some(Threshold {
        name: limit.name.to_owned(),
        value: largest.to_string(),
        limit: limit.limit.to_string(),
        exceeded: functions.iter().any(|judged| violation(judged, limit).is_some()),
        is_unsure: false,
    })
}

fn costs(judged: &Judged<'_>) -> Option<[f64; 2]> {
    Some(judged.spills().filter(|_| judged.is_held_to_thresholds())?.map(|spills| spills.cost))
}

/// Costs have two decimals, and so does their difference.
fn growth(before: f64, after: f64) -> f64 {
    ((after - before) * 100.0).round() / 100.0
}
