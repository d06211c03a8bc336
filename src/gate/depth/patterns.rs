//! Finds the patterns of the depth settings that match nothing.

use std::collections::BTreeSet;

use crate::gate::GateError;
use crate::gate::settings::Settings;
use crate::graph::Assumptions;
use crate::model::{Batch, Callee, Frame, Function, Pattern, Spellings};
use crate::runtime::{self, started};

/// A root that matches nothing is an error, since its limit would pass unjudged. The rest are warnings.
pub(super) fn check(
    batch: &Batch,
    settings: &Settings,
    assumptions: &Assumptions,
) -> Result<Vec<String>, GateError> {
    if settings.root.iter().any(|table| table.function.is_empty()) {
        return Err(GateError::UnusedRoot("of a `[[root]]` table names no `function`".to_owned()));
    }
    let roots = || settings.depth.roots.iter().chain(settings.root.iter().flat_map(|table| &table.function));
    if roots().chain(assumptions.patterns()).next().is_none() {
        return Ok(Vec::new());
    }
    let defined: Vec<_> = batch.functions().map(|(_, function)| Spellings::of(function)).collect();
    let is_idle = |pattern: &Pattern, names: &[Spellings<'_>]| {
        !settings.is_about_unselected(pattern) && !names.iter().any(|names| pattern.matches(names))
    };
    let started = batch.artifacts.iter().flat_map(|it| started::all(it, &runtime::roots(it)).into_values());
    let inlined =
        batch.functions().flat_map(|(_, function)| &function.tasks).map(|it| started::task_name(it));
    let names = started.map(|root| root.name).chain(inlined);
    let started: Vec<_> = names.map(|name| Function::new(name, Frame::Unknown)).collect();
    let reported: Vec<_> = started.iter().map(Spellings::of).collect();
    if let Some(pattern) = roots().find(|pattern| is_idle(pattern, &defined) && is_idle(pattern, &reported)) {
        return Err(GateError::UnusedRoot(pattern.explain_no_match(batch)));
    }
    let imports = imports(batch);
    let imported: Vec<_> = imports.iter().map(Spellings::of).collect();
    let idle =
        assumptions.patterns().filter(|pattern| is_idle(pattern, &defined) && is_idle(pattern, &imported));
    Ok(idle.map(|pattern| format!("in the `depth` settings, {}", pattern.explain_no_match(batch))).collect())
}

fn imports(batch: &Batch) -> Vec<Function> {
    let calls = batch.functions().flat_map(|(_, function)| &function.calls);
    let names =
        calls.filter_map(|call| if let Callee::Import(name) = &call.callee { Some(name) } else { None });
    BTreeSet::from_iter(names).into_iter().map(|name| Function::new(name.clone(), Frame::Unknown)).collect()
}
