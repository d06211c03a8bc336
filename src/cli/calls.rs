//! The `calls` command.

use super::arguments::Calls;
use super::choose::patterns_in;
use super::depth::one_build;
use super::format::Format;
use crate::error::Failure;
use crate::gate::GateError;
use crate::graph::CallGraph;
use crate::report::calls::Listing;

pub(super) fn calls(
    Calls { input, function, config_file, selection, output }: &Calls,
) -> Result<(), Failure> {
    let destinations = output.destinations(&[Format::Terminal, Format::Json, Format::Dot])?;
    let (settings, batch) = one_build(input.as_deref(), config_file.as_deref(), selection, output)?;
    if !batch.source.has_calls() {
        return Err(GateError::NoCalls(batch.source).into());
    }
    let patterns = patterns_in(function, &batch)?;
    let assumptions = settings.depth.assumptions();
    let graphs = batch.artifacts.iter().map(|artifact| CallGraph::of(artifact, &batch.target, &assumptions));
    let listing = Listing::of(&graphs.collect::<Vec<_>>(), &patterns);
    destinations.iter().try_for_each(|destination| match destination.format {
        Format::Json => output.write(destination, &(serde_json::to_string(&listing)? + "\n")),
        Format::Dot => output.write(destination, &listing.dot()),
        _ => output.write(destination, &listing.terminal(output.top)),
    })
}
