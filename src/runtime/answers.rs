//! `Runtime`, the record of what is known about one runtime, and the kinds of root.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::ram::Symbols;
use super::rtos::Tasks;
use super::spawning::{Part, Workers};
use crate::model::Artifact;
use crate::units::Bytes;

/// What is known of one runtime. Start from [`Runtime::NOTHING`], and give what applies.
pub(crate) struct Runtime {
    /// The functions at which a stack or a task starts, by their paths without generic arguments.
    pub roots: &'static [(&'static str, RootKind)],
    /// Marks the roots that cannot be recognised by a name alone. It gets the kind of each function as known so
    /// far.
    pub find_roots: fn(&Artifact, &mut [Option<RootKind>]),
    /// The starts of the names of functions that call a closure as the first frame of a stack.
    pub stack_entry_points: &'static [&'static str],
    /// Pairs of linker symbols at the top and the bottom of the main stack, the surest first.
    pub stack_symbols: &'static [(&'static str, &'static str)],
    /// Narrows the range between the `stack_symbols` to what one core's stack may use. It returns `None` where the
    /// symbols do not settle that.
    pub settle_stack: fn(Range<u64>, Symbols<'_>) -> Option<Range<u64>>,
    /// The symbols at the top and the bottom of a heap that the linker reserves.
    pub heap_symbols: Option<(&'static str, &'static str)>,
    /// The symbol whose value is the size of a heap that lies at the bottom of the stack's range.
    pub heap_size_symbol: Option<&'static str>,
    /// The functions that set the stack pointer to the top of the main stack.
    pub stack_setters: &'static [&'static str],
    /// Whether a function of this name is known to install no handler, although it uses the register that holds the
    /// address of a Cortex-M's vector table.
    pub keeps_vectors: fn(&str) -> bool,
    /// How the runtime starts a function on a stack of its own, as an RTOS does.
    pub tasks: Option<Tasks>,
    /// The type that holds a task's future as its first type argument: its crate, and the start of its name, as in
    /// `("tokio", "Core<")`.
    pub task_holder: Option<(&'static str, &'static str)>,
    /// The task whose state a static of this name holds.
    pub task_in_static: fn(&str) -> Option<String>,
    /// Words that the setting `stack-size` takes in place of a size.
    pub named_stacks: &'static [(&'static str, Bytes)],
    /// Whether a function or an import of this name is called only to panic.
    pub starts_panic: fn(&str) -> bool,
    /// Parts of paths, such as `::thread::`. Only a function whose name contains one is passed to `spawning_part`.
    pub spawning_modules: &'static [&'static str],
    /// The part that a function plays in starting a thread, given its path without generic arguments.
    pub spawning_part: fn(&str) -> Option<Part>,
    /// The pool of threads on which the runtime runs its tasks.
    pub workers: Option<Workers>,
}

impl Runtime {
    pub const NOTHING: Self = Self {
        roots: &[],
        find_roots: |_, _| {},
        stack_entry_points: &[],
        stack_symbols: &[],
        settle_stack: |stack, _| Some(stack),
        heap_symbols: None,
        heap_size_symbol: None,
        stack_setters: &[],
        keeps_vectors: |_| false,
        tasks: None,
        task_holder: None,
        task_in_static: |_| None,
        named_stacks: &[],
        starts_panic: |_| false,
        spawning_modules: &[],
        spawning_part: |_| None,
        workers: None,
    };
}

/// Why a depth is measured from a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RootKind {
    Start,
    Main,
    Interrupt,
    Thread,
    Task,
    Export,
    Chosen,
    /// Nothing calls the function, and its file has no other roots.
    Uncalled,
}

impl fmt::Display for RootKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}
