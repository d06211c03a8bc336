//! What a program says of its stacks, and the statics that compete with the main one for RAM.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::units::Bytes;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum StackSource {
    PeHeader,
    LcMain,
    /// FreeBSD gives this size to the main thread, but Linux goes by `ulimit -s` alone. musl makes it the
    /// default of other threads.
    PtGnuStack,
    WasmLayout,
    /// The stack has the RAM that the statics leave.
    LinkerSymbols,
}

/// A variable that takes RAM for the whole run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Static {
    pub name: String,
    pub bytes: Bytes,
}

/// The stack that a program asks for, when it starts a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum AskedSize {
    Default,
    /// The size is no constant, or could not be traced.
    Unknown,
    #[serde(untagged)]
    Bytes(Bytes),
}

/// The stack that a task of an RTOS, or a thread of C code, is created with.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct TaskStack {
    /// The function that is called to create the task, or the static that describes the task.
    pub given_by: String,
    pub size: AskedSize,
}

/// A place at which a program builds a runtime's pool of threads.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Pool {
    pub runtime: String,
    /// The name of the function that builds the pool.
    pub built_in: String,
    pub size: AskedSize,
}

impl fmt::Display for StackSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::PeHeader => "the PE header",
            Self::LcMain => "the Mach-O header",
            Self::PtGnuStack => "the ELF header",
            Self::WasmLayout => "the layout of the wasm module's memory",
            Self::LinkerSymbols => "the linker's symbols",
        })
    }
}
