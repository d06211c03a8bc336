//! Keeps the result of a gate that passed, so that a run after which nothing changed measures nothing.
//!
//! A failure is not kept: its findings also depend on source files that the build need not have read, so they can
//! change while the built files do not.

use std::fmt::Debug;
use std::fs;
use std::path::Path;

use super::baseline::Baseline;
use super::cache::{CacheEntry, Inputs};
use super::side::note_libraries;
use super::working_tree::Project;
use crate::build::Built;
use crate::digest::digest;
use crate::error::Failure;
use crate::files;
use crate::gate::outcome::{Outcome, Verdict};
use crate::model::Batch;

const FOLDER: &str = "passes";

pub(crate) enum WorkingTree {
    /// The same build has passed against the same baseline, with this result.
    Passed(Box<Outcome>),
    Measured(Batch, Question),
}

/// A digest of all that decides a verdict, other than the baseline.
pub(crate) struct Question(String);

impl Project<'_> {
    /// Builds the working tree, and measures it unless the same files have passed before. `asked` holds all settings
    /// and flags that can change the result.
    pub fn measure_unless_passed(
        &mut self,
        baseline: &Baseline,
        asked: impl Debug,
    ) -> Result<WorkingTree, Failure> {
        let (built, _guard) = self.build()?;
        let question = Question(digest((format!("{asked:?}"), self.workspace.root(), versions(&built))));
        let is_reused = built.local_files.iter().all(|&(_, is_reused)| is_reused);
        let kept = || serde_json::from_str(&self.entry_of_pass(baseline, &question)?.load().ok()?).ok();
        let Some(outcome) = is_reused.then(kept).flatten() else {
            return Ok(WorkingTree::Measured(self.measure_built(built)?, question));
        };
        built.artifacts.iter().for_each(|artifact| files::note_input(&artifact.file));
        note_libraries(&built.artifacts, self.progress);
        log::debug!("cache hit for the baseline, {}, and for the verdict", baseline.description());
        self.progress.status("Reusing", &format!("the cached baseline, {}", baseline.description()));
        Ok(WorkingTree::Passed(outcome))
    }

    pub fn keep_if_passed(&self, baseline: &Baseline, question: &Question, outcome: &Outcome) {
        if outcome.verdict == Verdict::Pass
            && let Some(entry) = self.entry_of_pass(baseline, question)
            && let Ok(text) = serde_json::to_string(outcome)
        {
            // Without the entry, the next run merely measures again.
            let _ = entry.store(Inputs::default(), &text, 0);
        }
    }

    /// `None` unless the baseline is a commit whose batch is in the cache, and still valid.
    fn entry_of_pass(&self, baseline: &Baseline, question: &Question) -> Option<CacheEntry> {
        let Baseline::Commit(repository, revision) = baseline else { return None };
        let batch = self.cached_batch_digest(repository, &revision.commit)?;
        let key = (
            &question.0,
            &revision.commit,
            &revision.description,
            batch,
            self.workspace.selection.arguments(),
        );
        Some(CacheEntry::new(&self.own_folder().join(FOLDER), key))
    }
}

/// The size and time of each file to measure, and of this program. They stand for the contents, since cargo writes a
/// file anew whenever something that goes into it has changed.
fn versions(built: &Built) -> impl std::hash::Hash {
    let version = |file: &Path| fs::metadata(file).ok().map(|metadata| files::version(&metadata));
    let measured = built.artifacts.iter().map(|it| (&it.name, &it.file, &it.features, version(&it.file)));
    (Vec::from_iter(measured), std::env::current_exe().ok().and_then(|program| version(&program)))
}
