//! The `init` command.

mod suggest;
mod workflow;

use std::path::{Path, PathBuf};

use clap::Args;

use super::format::Format;
use super::output::Output;
use super::process::{open_first_build, open_project};
use crate::build::Selection;
use crate::error::Failure;
use crate::files::{self, OnFile};
use crate::gate::settings::Settings;
use crate::gate::{GateError, judge_depth};
use crate::model::Batch;
use crate::project::{Build, Survey, WORKFLOWS};
use crate::report::init::{self as report, Edit};

#[derive(Args)]
pub(super) struct Init {
    /// Show what would be written, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Have the workflow use the Action, which also comments on the pull request
    #[arg(long, value_name = "OWNER/REPO@REF")]
    uses: Option<String>,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    pub output: Output,
}

pub(super) fn init(Init { dry_run, uses, selection, output }: &Init) -> Result<(), Failure> {
    let destinations = output.destinations(&[Format::Terminal])?;
    let Build { project, settings } = open_first_build(selection, None, output)?;
    let survey = project.survey()?;
    let mut chosen = project.selection().clone();
    chosen.workspace |= survey.needs_workspace_flag && !survey.has_settings;
    let mut batch = measure(&chosen, output)?;
    let is_widened = !survey.has_settings && !chosen.names_targets() && suggest::lacks_generic_code(&batch);
    if is_widened {
        let (bins, examples) = (survey.has_programs, survey.has_examples);
        let wider = Selection { lib: true, tests: true, bins, examples, ..chosen.clone() };
        match measure(&wider, output) {
            Ok(more) => (chosen, batch) = (wider, more),
            Err(failure) => output.warn(&format!("the tests are left out, since {}", failure.first_line())),
        }
    }
    if !batch.has_figures() {
        return Err(crate::diff::DiffError::NothingMeasured("project").into());
    }
    let depth = match judge_depth(&batch, &settings) {
        Err(GateError::NoRoots | GateError::NoCalls(_)) => None,
        judged => Some(judged?),
    };

    let shown = |file: &Path| file.strip_prefix(&survey.top).unwrap_or(file).display().to_string();
    let (mut edits, mut kept, mut writes) = (Vec::new(), Vec::new(), Vec::<(PathBuf, Vec<u8>)>::new());
    if survey.has_settings {
        kept.push("the settings, which are there already".to_owned());
    } else {
        let text = suggest::settings(&survey, &chosen, &batch, depth.as_ref().map(|it| &it.depths));
        writes.push((survey.manifest.clone(), with_appended(&survey, &text)?));
        edits.push(Edit { file: shown(&survey.manifest), text });
    }
    let file = survey.workflow.clone().unwrap_or_else(|| survey.top.join(WORKFLOWS).join("frame-diff.yml"));
    if file.symlink_metadata().is_ok() {
        kept.push(format!("{}, which is there already", shown(&file)));
    } else {
        let text = workflow::text(&survey, uses.as_deref());
        writes.push((file.clone(), text.clone().into_bytes()));
        edits.push(Edit { file: shown(&file), text });
    }
    for (file, contents) in writes.iter().filter(|_| !dry_run) {
        files::write_atomically(file, contents)?;
    }
    let text = |screen| report::terminal(depth.as_ref(), &edits, &kept, *dry_run, screen);
    destinations
        .iter()
        .try_for_each(|destination| output.write(destination, &text(output.screen(destination))))
}

fn measure(selection: &Selection, output: &Output) -> Result<Batch, Failure> {
    let mut project = open_project(selection, output)?;
    let mut batch = project.measure()?;
    if batch.artifacts.iter().any(crate::runtime::has_static_tasks) {
        project.add_types(&mut batch)?;
    }
    Ok(batch)
}

/// The manifest, byte for byte, and then the settings, with the line ends that the manifest uses.
fn with_appended(Survey { manifest, .. }: &Survey, settings: &str) -> Result<Vec<u8>, Failure> {
    let mut contents = std::fs::read(manifest).on_file("read", manifest)?;
    let line_end = if contents.contains(&b'\r') { "\r\n" } else { "\n" };
    let gap = if contents.ends_with(b"\n") { "\n" } else { "\n\n" };
    contents.extend(format!("{gap}{settings}").replace('\n', line_end).bytes());
    // The result is parsed, since TOML forbids adding to an inline table such as `metadata = { … }`.
    Settings::from_config(&files::decode(&contents), manifest).map_err(|error| {
        let file = manifest.display();
        Failure::Usage(format!(
            "the settings cannot be appended to {file}: {error}\nAdd them by hand:\n\n{settings}"
        ))
    })?;
    Ok(contents)
}
