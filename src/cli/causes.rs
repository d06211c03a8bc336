//! Gathers the clues to a failure: from the source, from debug info, and under `--explain` from new builds.

use std::path::Path;

use super::arguments::Gate;
use crate::build::{Selection, shell_word};
use crate::diff::{Diff, Entry};
use crate::gate::findings::Clues;
use crate::gate::outcome::Outcome;
use crate::model::Batch;
use crate::project::{Baseline, Project, explain_files};

/// Only the functions that grew most are looked up in the debug info.
const MOST_EXPLAINED: usize = 200;

/// How the user asked for a build to be judged.
pub(super) struct Asked<'a> {
    pub arguments: &'a Gate,
    pub explains: bool,
    pub is_one_of_several: bool,
}

/// Gathers the clues to the `suspects`. It returns no error, since the verdict stands without clues.
pub(super) fn investigate<'a>(
    outcome: &mut Outcome,
    suspects: &[&'a Entry<'a>],
    diff: &'a Diff<'a>,
    asked: &Asked<'_>,
    project: &Project<'_>,
    (baseline, base): (&Baseline, &Batch),
) -> Clues {
    let suspects = &suspects[..suspects.len().min(MOST_EXPLAINED)];
    let mut explanations = Vec::new();
    if !asked.explains {
        outcome.explain_command =
            outcome.first_culprit().map(|function| command(function, asked, project.selection()));
        explanations = project.explain_as_built(baseline, diff, suspects).unwrap_or_default();
    } else if outcome.first_culprit().is_some() {
        let chosen = [suspects, &outcome.culprits(diff)].concat();
        match project.explain(Some((baseline, base)), diff.new, &chosen, &diff.entries) {
            Ok(all) => {
                explanations = all;
                outcome.add_explanations(explanations.split_off(suspects.len()));
            }
            Err(failure) => outcome.warnings.push(format!("the violations cannot be explained: {failure}")),
        }
    }
    Clues { sources: project.sources(Some(baseline), diff.new), explanations }
}

/// For two binaries, which have no source but may have debug info.
pub(super) fn investigate_files(suspects: &[&Entry<'_>], diff: &Diff<'_>, files: [&Path; 2]) -> Clues {
    let explanations = explain_files(files, diff, &suspects[..suspects.len().min(MOST_EXPLAINED)]);
    Clues { explanations: explanations.unwrap_or_default(), ..Clues::default() }
}

fn command(function: &str, asked: &Asked<'_>, built: &Selection) -> String {
    let Gate { selection, baseline, judging, .. } = asked.arguments;
    let mut flags = built.arguments();
    // Without the flag, the settings could choose another profile.
    let names_profile = asked.is_one_of_several || selection.release || selection.profile.is_some();
    flags.retain(|flag| flag != "--profile=release" || names_profile);
    let paths = [
        ("manifest-path", &selection.manifest_path),
        ("target-dir", &selection.target_dir),
        ("config-file", &judging.config_file),
        ("baseline", &baseline.baseline),
    ];
    flags.extend(
        paths.iter().filter_map(|(name, path)| Some(format!("--{name}={}", path.as_ref()?.display()))),
    );
    flags.extend(baseline.baseline_rev.iter().map(|revision| format!("--baseline-rev={revision}")));
    flags.extend(baseline.baseline_version.iter().map(|it| format!("--baseline-version={}", it.0)));
    let flags: String = flags.iter().map(|flag| format!(" {}", shell_word(flag))).collect();
    format!("cargo frame-diff explain {}{flags}", shell_word(function))
}
