//! The `depth` command.

use std::path::Path;

use super::arguments::Depth;
use super::format::Format;
use super::output::Output;
use super::process::{leave_to_exit, open_first_build};
use crate::build::Selection;
use crate::error::Failure;
use crate::gate::judge_depth;
use crate::gate::outcome::Verdict;
use crate::gate::settings::Settings;
use crate::measure::Detail;
use crate::model::Batch;
use crate::progress::Progress;
use crate::project::{Build, input, read_config_file};
use crate::report::depth::{dot, folded, terminal};
use crate::report::{html, markdown};
use crate::units::counted;

/// Returns whether the exit status is to be that of a regression.
pub(super) fn depth(
    Depth { input, config_file, flags, selection, output, fail_on_regression, .. }: &Depth,
) -> Result<bool, Failure> {
    let destinations = output.destinations(&[
        Format::Terminal,
        Format::Json,
        Format::Markdown,
        Format::Html,
        Format::Dot,
        Format::Folded,
    ])?;
    let (configured, batch) = one_build(input.as_deref(), config_file.as_deref(), selection, output)?;
    let sets_status = *fail_on_regression || configured.fail_on_regression == Some(true);
    let outcome = judge_depth(&batch, &flags.settings().over(configured))?;
    leave_to_exit(batch);
    for destination in &destinations {
        let report = match destination.format {
            Format::Json => serde_json::to_string_pretty(&outcome)? + "\n",
            Format::Markdown => markdown::depth(&outcome, output.top, output.markdown_limit()),
            Format::Html => html::depth(&outcome, output.top),
            Format::Dot => dot::report(&outcome.depths),
            Format::Folded => folded::report(&outcome.depths),
            _ => terminal::report(&outcome, output.screen(destination)),
        };
        output.write(destination, &report)?;
    }
    Ok(sets_status && outcome.verdict == Verdict::Fail)
}

/// The settings and the batch of a file, or else of the project.
pub(super) fn one_build(
    input: Option<&Path>,
    config_file: Option<&Path>,
    selection: &Selection,
    output: &Output,
) -> Result<(Settings, Batch), Failure> {
    if let Some(file) = input {
        let settings = read_config_file(config_file)?;
        let batch = input::read(file, Detail::Calls, input::DEFAULT_SLOT_BYTES)?;
        let callers = batch.functions().filter(|(_, it)| it.calls_indirectly()).count();
        if batch.lacks_types() && callers > 0 {
            let callers = counted(callers, "function");
            output.note(&format!("this file has no types, so the pointer calls of {callers} go by guesses; a build with `debug = 2` narrows each to its trait or signature, which can lower a depth or give it a bound"));
        }
        return Ok((settings, batch));
    }
    let Build { mut project, settings } = open_first_build(selection, config_file, output)?;
    let mut batch = project.measure()?;
    project.add_types(&mut batch)?;
    Ok((settings, batch))
}
