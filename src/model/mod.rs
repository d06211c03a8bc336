//! The model: the frames of one build, and what it was built by.

mod artifact;
pub(crate) mod backtrace;
pub(crate) mod call_graph;
mod coverage;
pub(crate) mod firmware;
pub(crate) mod five_column;
pub(crate) mod folded;
mod frame;
mod function;
mod id;
pub(crate) mod nesting;
mod origin;
mod pattern;
mod pattern_index;
pub(crate) mod pointer;
pub(crate) mod saved;
mod source;
pub(crate) mod stack;
pub(crate) mod stack_usage;
pub(crate) mod types;
mod uncertainty;

use std::cmp::Reverse;
use std::fmt;

use serde::{Deserialize, Serialize};

pub(crate) use self::artifact::Artifact;
pub(crate) use self::coverage::Unseen;
pub(crate) use self::frame::{Certainty, Frame};
pub(crate) use self::function::{Call, Callee, Details, Function, Mangling};
pub(crate) use self::id::FunctionId;
pub(crate) use self::origin::Origin;
pub(crate) use self::pattern::{DEBUGGER_OFFSETS, Pattern, Spellings};
pub(crate) use self::pattern_index::PatternIndex;
pub(crate) use self::source::Source;
pub(crate) use self::uncertainty::{Reason, Uncertainty};

/// The target of another tool's batch, which states none.
pub(crate) const UNKNOWN_TARGET: &str = "unknown";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Batch {
    pub target: String,
    pub slot_bytes: u8,
    /// `None` for a file that cargo did not build for us. Its `target` is then a guess.
    pub profile: Option<String>,
    pub rustc: Option<String>,
    pub source: Source,
    pub artifacts: Vec<Artifact>,
    /// The lines of its files that gave no figure.
    pub skipped: Vec<SkippedLine>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SkippedLine {
    pub file: String,
    pub line: usize,
    pub text: String,
    pub problem: String,
}

impl Batch {
    /// Whether a build with debug info would add types that the batch needs. Never for MSVC, since a PDB's types are
    /// not read.
    pub fn lacks_types(&self) -> bool {
        !self.target.ends_with("-msvc") && self.artifacts.iter().any(Artifact::lacks_types)
    }

    /// A batch of which nothing is known but its figures.
    pub fn of_figures(source: Source, slot_bytes: u8, artifact: Artifact) -> Self {
        Self {
            target: UNKNOWN_TARGET.to_owned(),
            slot_bytes,
            profile: None,
            rustc: None,
            source,
            artifacts: vec![artifact],
            skipped: Vec::new(),
        }
    }

    /// An empty batch with this one's target, profile and compiler.
    pub fn without_artifacts(&self) -> Self {
        let (target, profile, rustc) = (self.target.clone(), self.profile.clone(), self.rustc.clone());
        Self { target, profile, rustc, artifacts: Vec::new(), skipped: Vec::new(), ..*self }
    }

    /// One batch with the artifacts of all. `None` unless they are distinct parts of one build.
    pub fn joined(batches: Vec<Self>) -> Option<Self> {
        let mut batches = batches.into_iter();
        let mut whole = batches.next()?;
        for part in batches {
            let is_same_build = (&part.target, &part.profile, part.slot_bytes, part.source)
                == (&whole.target, &whole.profile, whole.slot_bytes, whole.source);
            whole.artifacts.extend(is_same_build.then_some(part.artifacts)?);
        }
        whole.artifacts.sort_by(|a, b| a.name.cmp(&b.name));
        whole.artifacts.is_sorted_by(|a, b| a.name < b.name).then_some(whole)
    }

    pub fn functions(&self) -> impl Iterator<Item = (&Artifact, &Function)> {
        self.artifacts
            .iter()
            .flat_map(|artifact| artifact.functions.iter().map(move |function| (artifact, function)))
    }

    pub fn functions_mut(&mut self) -> impl Iterator<Item = &mut Function> {
        self.artifacts.iter_mut().flat_map(|artifact| &mut artifact.functions)
    }

    /// All functions, the largest frame first. Unknown frames come before those, since they may be larger still.
    pub fn largest_first(&self) -> Vec<(&Artifact, &Function)> {
        let mut functions: Vec<_> = self.functions().collect();
        functions.sort_by_cached_key(|(_, function)| function.frame.bytes().map(Reverse));
        functions
    }

    pub fn leaves_out(&self) -> Option<String> {
        self.source.leaves_out(&self.target)
    }

    /// A warning for each library of which much was not measured.
    pub fn coverage_warnings(&self) -> impl Iterator<Item = String> {
        self.artifacts.iter().filter_map(|artifact| {
            Some(artifact.unseen.as_ref().filter(|unseen| unseen.is_much())?.describe(&artifact.name))
        })
    }

    pub fn has_figures(&self) -> bool {
        self.functions().any(|(_, function)| function.frame.bytes().is_some())
    }
}

impl fmt::Display for SkippedLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: skipped `{:.80}`, since {}", self.file, self.line, self.text, self.problem)
    }
}
