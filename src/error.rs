//! Why a job could not be done.

use std::path::{Path, PathBuf};

use crate::build::BuildError;
use crate::diff::DiffError;
use crate::files::FileError;
use crate::gate::GateError;
use crate::gate::settings::SettingsError;
use crate::image::ImageError;
use crate::image::stack_sizes::DamagedStackSizes;
use crate::image::wasm::WasmError;
use crate::measure::UnsupportedArchitecture;
use crate::model::call_graph::CallGraphError;
use crate::model::five_column::ColumnsError;
use crate::model::folded::FoldedError;
use crate::model::saved::SavedError;
use crate::model::stack_usage::DamagedLine;
use crate::report::json::ResultError;
use crate::units::Grouped;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Build(#[from] BuildError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Diff(#[from] DiffError),
    #[error(transparent)]
    Gate(#[from] GateError),
    #[error("cannot write JSON: {0}")]
    Json(#[from] serde_json::Error),
    #[error("cannot use {}: {source}", file.display())]
    Input { file: PathBuf, source: Box<InputError> },
    #[error("in the settings of {}: {source}", file.display())]
    Settings { file: PathBuf, source: SettingsError },
    #[error("in {side}: {source}")]
    Side { side: String, source: Box<Failure> },
    #[error(
        "nothing was measured: these flags select no binary or library; choose one with `-p`, `--bin`, `--example` or `--tests`"
    )]
    NothingSelected,
    #[error("it has none of the selected packages and targets")]
    NotInBaseline,
    #[error(
        "the baseline, {0}, has nothing of the selected packages; write it again with `cargo frame-diff save --workspace`, or pass `--baseline-rev REV`"
    )]
    OfOtherMembers(String),
    #[error("{0}")]
    Usage(String),
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum InputError {
    #[error(transparent)]
    Image(#[from] ImageError),
    #[error(transparent)]
    Wasm(#[from] WasmError),
    #[error(transparent)]
    StackSizes(#[from] DamagedStackSizes),
    #[error(
        "{0}. It has no `.stack_sizes` section either; let `cargo frame-diff` build it, or compile it with `-Zemit-stack-sizes` (rustc) or `-fstack-size-section` (clang), or pass the `.su` files of `-fstack-usage`"
    )]
    NoStackSizes(UnsupportedArchitecture),
    #[error(
        "BPF code is not decoded, and it has no `.stack_sizes` section. For C, compile it with clang's `-fstack-size-section`. rustc leaves BPF code to its linker, so no flag of rustc gives figures; the kernel refuses a program that needs over 512 bytes when it is loaded"
    )]
    Bpf,
    #[error("its `.stack_sizes` section has none of the workspace's functions")]
    FewStackSizes,
    #[error("{0}. The compiler printed no figures for its functions either")]
    NoRemarks(UnsupportedArchitecture),
    #[error(transparent)]
    Saved(#[from] SavedError),
    #[error(transparent)]
    Result(#[from] ResultError),
    #[error(transparent)]
    Columns(#[from] ColumnsError),
    #[error(transparent)]
    Folded(#[from] FoldedError),
    #[error(transparent)]
    StackUsage(#[from] DamagedLine),
    #[error(transparent)]
    CallGraph(#[from] CallGraphError),
    #[error(
        "it holds no binary and no batch; for `.su` files, compile with `-fstack-usage`, and for `.ci` files with `-fcallgraph-info=su`"
    )]
    EmptyFolder,
    #[error("it holds batches of different kinds or builds; pass one file, or a folder with one build")]
    MixedFolder,
    #[error(
        "it is not a binary, an object file, an archive or a batch (ours, five columns, `.su` or `.ci`), or it is empty; a batch needs a row within its first 64 KiB"
    )]
    Unrecognised,
    #[error(transparent)]
    TooLarge(std::io::Error),
    #[error("it is over the limit of {0} lines; split it, and compare the parts")]
    TooManyLines(Grouped<usize>),
}

impl Failure {
    pub fn input(file: &Path, error: impl Into<InputError>) -> Self {
        Self::Input { file: file.to_owned(), source: Box::new(error.into()) }
    }

    /// Whether the baseline is missing only because its commit has none of the selected packages and targets yet.
    pub fn is_of_new_crate(&self) -> bool {
        match self {
            Self::Side { source, .. } => source.is_of_new_crate(),
            other => matches!(other, Self::NotInBaseline),
        }
    }

    /// Whether one commit cannot be built or judged, as against a fault of the machine or of the settings.
    pub fn is_of_the_commit(&self) -> bool {
        match self {
            Self::Side { source, .. } => source.is_of_the_commit(),
            Self::Build(error) => {
                matches!(error, BuildError::InCheckout { .. } | BuildError::NotFetched { .. })
            }
            Self::Gate(error) => !matches!(error, GateError::Rule(_)),
            other => matches!(other, Self::NotInBaseline | Self::NothingSelected | Self::Diff(_)),
        }
    }

    /// The first line of the message, without the compiler's errors or the advice that follow it.
    pub fn first_line(&self) -> String {
        self.to_string().lines().next().unwrap_or_default().trim_end_matches(':').to_owned()
    }

    pub fn in_side(self, side: impl Into<String>) -> Self {
        Self::Side { side: side.into(), source: Box::new(self) }
    }
}
