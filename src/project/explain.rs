//! Gathers the evidence on some functions from the builds with debug info.

use std::path::Path;

use rayon::prelude::*;

use super::baseline::Baseline;
use super::counterparts::{Counterpart, Counterparts};
use super::input;
use super::rebuild::{Purpose, Rebuild};
use super::working_tree::Project;
use crate::build::{FunctionRemarks, RemarkTopic};
use crate::diff::{Diff, Entry, Sides};
use crate::error::Failure;
use crate::explain::{self, Evidence, Explanation};
use crate::files;
use crate::image::dwarf::DebugInfo;
use crate::model::{Artifact, Batch, Function};

impl Project<'_> {
    /// Explains the `chosen` entries, from builds with debug info. `all` are the entries of the whole diff of `base`
    /// and `new`, in which added callees are looked up. Call this after `measure`.
    pub fn explain<'a>(
        &self,
        base: Option<(&Baseline, &Batch)>,
        new: &Batch,
        chosen: &[&'a Entry<'a>],
        all: &'a [Entry<'a>],
    ) -> Result<Vec<Explanation>, Failure> {
        explain::with_added_callees(chosen, all, |entries| self.explain_each(base, new, entries))
    }

    /// Explains from the debug info that the user's own profile has, with no further build of the working tree. That
    /// gives types and variables, but no slots. `None` if the profile has no such debug info.
    pub fn explain_as_built(
        &self,
        baseline: &Baseline,
        diff: &Diff<'_>,
        chosen: &[&Entry<'_>],
    ) -> Option<Vec<Explanation>> {
        let root = self.workspace.root().to_owned();
        let after =
            Rebuild { root, artifacts: self.artifacts.clone() }.as_built(diff.new, chosen, Sides::current);
        after.iter().flatten().find(|it| it.has_types())?;
        let base: Rebuild = self.build_baseline(baseline, Purpose::Binaries).ok()??;
        // The cached frames have no symbols to find the debug info by.
        let batch = self.measure_rebuild(&base).ok()?;
        let counterparts = Counterparts::of(diff.base?, &batch, &base).ok()?;
        let before = base.as_built(&batch, chosen, |sides| Some(counterparts.get(sides.base()?)?.function));
        Some(explain_sides(chosen, before, after))
    }

    fn explain_each(
        &self,
        base: Option<(&Baseline, &Batch)>,
        new: &Batch,
        entries: &[&Entry<'_>],
    ) -> Result<Vec<Explanation>, Failure> {
        let functions: Vec<_> = entries.iter().map(|entry| entry.sides.current()).collect();
        let after = self.gather(&self.rebuild(RemarkTopic::Layouts)?, new, &functions)?;

        let functions: Vec<_> = entries.iter().map(|entry| entry.sides.base()).collect();
        let of_baseline = |(baseline, batch)| match self.rebuild_baseline(baseline, RemarkTopic::Layouts)? {
            Some(rebuild) => self.gather(&rebuild, batch, &functions),
            None => Ok(Vec::new()),
        };
        let before = base.filter(|_| functions.iter().any(Option::is_some)).map(of_baseline).transpose();
        // A baseline that cannot be rebuilt is only noted, since the layout of the new side is useful by itself.
        let before = before.inspect_err(|failure| self.progress.note(&failure.to_string()));
        let mut before = before.ok().flatten().unwrap_or_default().into_iter();
        let subjects =
            entries.iter().zip(after).map(|(&entry, after)| (entry, [before.next().flatten(), after]));
        Ok(explain::explain(&subjects.collect::<Vec<_>>()))
    }

    /// The evidence that `rebuild` has on each of `functions`, which belong to `measured`.
    fn gather(
        &self,
        rebuild: &Rebuild,
        measured: &Batch,
        functions: &[Option<&Function>],
    ) -> Result<Vec<Option<Evidence>>, Failure> {
        let batch = self.measure_rebuild(rebuild)?;
        let counterparts = Counterparts::of(measured, &batch, rebuild)?;
        let found = |function| {
            counterparts
                .stand_in(function)
                .map(|it| (it, true))
                .or(counterparts.get(function).map(|it| (it, false)))
        };
        let found: Vec<_> = functions.iter().map(|function| function.and_then(found)).collect();
        let mut gathered: Vec<_> = functions.iter().map(|_| None).collect();
        for built in &rebuild.artifacts {
            let is_here =
                |(counterpart, _): &(Counterpart<'_>, bool)| counterpart.artifact.name == built.name;
            if !found.iter().flatten().any(is_here) {
                continue;
            }
            input::with_debug_info(&built.file, &rebuild.root, |debug_info| {
                gathered.par_iter_mut().zip(&found).for_each(|(place, found)| {
                    let Some((counterpart, is_stand_in)) = found.filter(is_here) else { return };
                    let stand_in = is_stand_in.then(|| counterpart.function.name.clone());
                    *place = evidence(counterpart, &batch, debug_info, &rebuild.root)
                        .map(|it| Evidence { stand_in, ..it });
                });
            })?;
        }
        Ok(gathered)
    }
}

/// As `explain_as_built`, for two binaries.
pub(crate) fn explain_files(
    files: [&Path; 2],
    diff: &Diff<'_>,
    chosen: &[&Entry<'_>],
) -> Option<Vec<Explanation>> {
    let root = std::env::current_dir().ok().filter(|_| files.iter().all(|file| file.is_file()))?;
    let after = in_file(files[1], &root, diff.new, chosen.iter().map(|entry| entry.sides.current()));
    after.iter().flatten().find(|it| it.has_types())?;
    let before = in_file(files[0], &root, diff.base?, chosen.iter().map(|entry| entry.sides.base()));
    Some(explain_sides(chosen, before, after))
}

/// Explains from the debug info of `file`, the binary that `batch` was measured from. `None` if it has none.
pub(crate) fn explain_binary(file: &Path, batch: &Batch, chosen: &[&Entry<'_>]) -> Option<Vec<Explanation>> {
    let root = std::env::current_dir().unwrap_or_default();
    let found = in_file(file, &root, batch, chosen.iter().map(|entry| entry.sides.current()));
    found.iter().flatten().next()?;
    Some(explain::explain(&Vec::from_iter(
        chosen.iter().copied().zip(found.into_iter().map(|it| [None, it])),
    )))
}

fn explain_sides(
    chosen: &[&Entry<'_>],
    before: Vec<Option<Evidence>>,
    after: Vec<Option<Evidence>>,
) -> Vec<Explanation> {
    let with_types = |evidence: Option<Evidence>| evidence.filter(Evidence::has_types);
    let sides = before.into_iter().zip(after).map(|(before, after)| [before, after].map(with_types));
    explain::explain(&Vec::from_iter(chosen.iter().copied().zip(sides)))
}

impl Rebuild {
    /// The evidence on each of `chosen`. `side` gives the function of `batch` that an entry is about.
    fn as_built<'a, 'e>(
        &self,
        batch: &Batch,
        chosen: &[&Entry<'e>],
        side: impl Fn(Sides<'e>) -> Option<&'a Function>,
    ) -> Vec<Option<Evidence>> {
        let mut gathered = Vec::from_iter(chosen.iter().map(|_| None));
        for (built, artifact) in self
            .artifacts
            .iter()
            .filter_map(|built| Some((built, batch.artifacts.iter().find(|it| it.name == built.name)?)))
        {
            let functions = chosen.iter().map(|entry| side(entry.sides).filter(|it| has(artifact, it)));
            let found = in_file(&built.file, &self.root, batch, functions);
            gathered.iter_mut().zip(found).filter(|(_, it)| it.is_some()).for_each(|(place, it)| *place = it);
        }
        gathered
    }
}

fn has(artifact: &Artifact, function: &Function) -> bool {
    artifact.functions.as_ptr_range().contains(&std::ptr::from_ref(function))
}

/// The evidence that the debug info of `file` has on each of `functions`, which were measured from that file.
fn in_file<'a>(
    file: &Path,
    root: &Path,
    batch: &Batch,
    functions: impl Iterator<Item = Option<&'a Function>>,
) -> Vec<Option<Evidence>> {
    let counterpart = |function: Option<&'a Function>| {
        let artifact = batch
            .artifacts
            .iter()
            .find(|it| it.linkage.has_types && function.is_some_and(|function| has(it, function)))?;
        Some(Counterpart { function: function?, artifact, remarks: None })
    };
    let found = Vec::from_iter(functions.map(counterpart));
    let mut gathered = Vec::from_iter(found.iter().map(|_| None));
    if found.iter().any(Option::is_some) {
        // Debug info that cannot be read counts as absent.
        let _ = input::with_debug_info(file, root, |debug_info| {
            gathered = found.par_iter().map(|it| evidence((*it)?, batch, debug_info, root)).collect();
        });
    }
    gathered
}

fn evidence(
    counterpart: Counterpart<'_>,
    batch: &Batch,
    debug_info: &DebugInfo<'_>,
    root: &Path,
) -> Option<Evidence> {
    let Counterpart { function, artifact, remarks } = counterpart;
    let mut remarks = remarks.cloned();
    for each in remarks.iter_mut().flat_map(|remarks| &mut remarks.loops) {
        each.location = each.location.take().map(|location| location.relative_to(root));
    }
    let subprogram = debug_info.subprogram(function);
    let is_unoptimised = remarks.as_ref().is_some_and(FunctionRemarks::is_unoptimised);
    let location = subprogram.as_ref().and_then(|it| it.location.as_ref()).filter(|_| is_unoptimised);
    let file = location.map(|location| root.join(&location.file)).filter(|file| file.is_file());
    Some(Evidence {
        bytes: function.frame.bytes().or(remarks.as_ref().map(|remarks| remarks.bytes))?,
        stand_in: None,
        target: batch.target.clone(),
        slot_bytes: batch.slot_bytes,
        callees: function.callees().filter_map(|it| debug_info.signature(&artifact.functions[it])).collect(),
        source: file.and_then(|file| files::read_text(&file).ok()),
        remarks,
        subprogram,
    })
}
