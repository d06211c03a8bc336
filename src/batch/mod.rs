//! The model: the frames of one build, and what it was built by.

mod components;
pub(crate) mod five_column;
pub(crate) mod folded;
mod function;
mod graph;
pub(crate) mod name;
mod pattern;
pub(crate) mod pointer;
pub(crate) mod saved;
mod source;
pub(crate) mod stack_usage;

use std::cmp::Reverse;
use std::fmt;
use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub(crate) use components::Components;
pub(crate) use function::{Details, Function};
pub(crate) use graph::CallGraph;
pub(crate) use pattern::{Pattern, Spellings};
pub(crate) use source::Source;

use self::pointer::{Linkage, Through};
use crate::units::Bytes;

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

/// One file that a build produces.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Artifact {
    pub name: String,
    pub features: Option<Vec<String>>,
    /// Its package's `Cargo.toml`.
    pub manifest: Option<String>,
    pub linkage: Linkage,
    /// Sorted by name, then largest first.
    pub functions: Vec<Function>,
}

/// The instructions that move registers to the frame and back, for want of more registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spills {
    #[serde(rename = "spills")]
    pub stores: u64,
    pub reloads: u64,
    /// How many of them run in one call, by the compiler's estimate.
    pub cost: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Frame {
    Exact(Bytes),
    /// At least this large: it grows at run time.
    Dynamic(Bytes),
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Certainty {
    Exact,
    Dynamic,
    Unknown,
}

/// The nearest to the user comes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Origin {
    #[default]
    Workspace,
    Dependency,
    Std,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Call {
    pub callee: Callee,
    /// The stack in use when the callee starts, the return address included.
    pub offset: Bytes,
    pub is_tail: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Callee {
    /// An index into the artifact's functions.
    Function(usize),
    Import(String),
    Indirect(Through),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Location {
    pub file: String,
    pub line: u64,
}

impl Batch {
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

    /// Those without a figure come first, since they may be larger still.
    pub fn largest_first(&self) -> Vec<(&Artifact, &Function)> {
        let mut functions: Vec<_> = self.functions().collect();
        functions.sort_by_cached_key(|(_, function)| function.frame.bytes().map(Reverse));
        functions
    }

    pub fn leaves_out(&self) -> Option<String> {
        self.source.leaves_out(&self.target)
    }

    pub fn has_figures(&self) -> bool {
        self.functions().any(|(_, function)| function.frame.bytes().is_some())
    }
}

impl Artifact {
    /// Puts the functions in an order that does not depend on addresses or hashes.
    pub fn new(name: String, mut functions: Vec<Function>) -> Self {
        let compare = |&a: &usize, &b: &usize| {
            let (a, b) = (&functions[a], &functions[b]);
            a.name
                .cmp(&b.name)
                .then_with(|| (b.frame.bytes(), b.code_size).cmp(&(a.frame.bytes(), a.code_size)))
        };
        let callee_names = |index: usize| {
            let mut names: Vec<_> =
                functions[index].callees().map(|callee| &functions[callee].name).collect();
            names.sort_unstable();
            names
        };
        let mut order: Vec<usize> = (0..functions.len()).collect();
        order.par_sort_by(compare);
        order
            .par_chunk_by_mut(|a, b| compare(a, b).is_eq())
            .for_each(|equals| equals.sort_by_cached_key(|&index| callee_names(index)));

        let mut new_index = vec![0; order.len()];
        for (new, &old) in order.iter().enumerate() {
            new_index[old] = new;
        }
        functions.par_iter_mut().for_each(|function| function.renumber_callees(&new_index));
        for place in 0..functions.len() {
            while new_index[place] != place {
                let destination = new_index[place];
                functions.swap(place, destination);
                new_index.swap(place, destination);
            }
        }
        Self { name, functions, ..Self::default() }
    }
}

impl Frame {
    /// `None` if the two contradict each other.
    pub fn from_parts(bytes: Option<Bytes>, certainty: Certainty) -> Option<Self> {
        match (certainty, bytes) {
            (Certainty::Exact, Some(bytes)) => Some(Self::Exact(bytes)),
            (Certainty::Dynamic, Some(bytes)) => Some(Self::Dynamic(bytes)),
            (Certainty::Unknown, None) => Some(Self::Unknown),
            _ => None,
        }
    }

    pub fn bytes(self) -> Option<Bytes> {
        match self {
            Self::Exact(bytes) | Self::Dynamic(bytes) => Some(bytes),
            Self::Unknown => None,
        }
    }

    pub fn certainty(self) -> Certainty {
        match self {
            Self::Exact(_) => Certainty::Exact,
            Self::Dynamic(_) => Certainty::Dynamic,
            Self::Unknown => Certainty::Unknown,
        }
    }

    /// Whether a small edit could have made one of the other.
    pub fn is_near(self, other: Self) -> bool {
        self.bytes().zip(other.bytes()).is_some_and(|(a, b)| a.0.abs_diff(b.0) <= b.0 / 16)
    }

    pub fn is_exact(self) -> bool {
        matches!(self, Self::Exact(_))
    }
}

pub(crate) fn is_in_project(file: &str) -> bool {
    !Path::new(file).has_root() && !file.contains(":\\")
}

impl Location {
    pub fn relative_to(self, root: &Path) -> Self {
        match Path::new(&self.file).strip_prefix(root) {
            Ok(relative) => Self { file: relative.to_string_lossy().replace('\\', "/"), ..self },
            Err(_) => self,
        }
    }

    /// Paths are made relative to the workspace, so any other is absolute.
    pub fn is_in_project(&self) -> bool {
        is_in_project(&self.file)
    }

    pub fn is_in_std(&self) -> bool {
        let file = self.file.replace('\\', "/");
        file.starts_with("/rustc/") || file.contains("/lib/rustlib/src/")
    }
}

/// Cuts the compiler's and the registry's folders from a path, since they only take up room.
impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = self.file.replace('\\', "/");
        let after_folder =
            |marker| path.split_once(marker).and_then(|(_, rest)| rest.split_once('/')).map(|(_, rest)| rest);
        let in_std = after_folder("/rustc/").or_else(|| after_folder("/lib/rustlib/src/"));
        let file = after_folder("/registry/src/")
            .or_else(|| path.strip_prefix("/rust/deps/"))
            .or_else(|| in_std.filter(|rest| rest.starts_with("library/")));
        write!(f, "{}:{}", file.unwrap_or(&path), self.line)
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Exact(bytes) => bytes.fmt(f),
            Self::Dynamic(bytes) => f.pad(&format!("≥{bytes}")),
            Self::Unknown => f.pad("unknown"),
        }
    }
}

impl fmt::Display for SkippedLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: skipped `{:.80}`, since {}", self.file, self.line, self.text, self.problem)
    }
}

impl Origin {
    /// `workspace` names the workspace's crates. Without it, all outside std is the user's own.
    pub fn of(crate_name: Option<&str>, workspace: Option<&[String]>) -> Self {
        const STD: &[&str] = &[
            "__rustc",
            "alloc",
            "compiler_builtins",
            "core",
            "panic_abort",
            "panic_unwind",
            "proc_macro",
            "std",
            "std_detect",
            "test",
            "unwind",
        ];
        match (crate_name, workspace) {
            (Some(name), Some(crates)) if crates.iter().any(|member| member == name) => Self::Workspace,
            (Some(name), _) if STD.contains(&name) => Self::Std,
            (Some(_), Some(_)) => Self::Dependency,
            _ => Self::Workspace,
        }
    }
}
