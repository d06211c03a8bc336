//! One function of a batch.

use std::ops::{Deref, DerefMut, Range};
use std::sync::{Arc, LazyLock};

use serde::{Deserialize, Serialize};

use super::firmware::Mark;
use super::id::FunctionId;
use super::pointer::{Doubt, Entry, Format1Pointer, Through};
use super::stack::{AskedSize, TaskStack};
use super::types::PointerType;
use super::{Frame, Origin, Uncertainty};
use crate::location::Location;
use crate::name;
use crate::spills::Spills;
use crate::units::Bytes;

/// One function. Through `Deref`, the fields of `Details` read as its own. They take many times the room of the name
/// and the frame, and so are allocated on the first write: another tool's batch can have millions of functions, and no
/// details.
#[derive(Clone, Debug, Default)]
pub(crate) struct Function {
    pub name: String,
    pub frame: Frame,
    details: Option<Box<Details>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Details {
    /// The names of other functions that were merged into the same code.
    pub aliases: Vec<String>,
    pub symbols: Vec<String>,
    /// How its symbols are mangled. This is a field because a batch file leaves out the symbols themselves.
    pub mangling: Mangling,
    pub crate_name: Option<String>,
    /// The source file, where that is part of what names the function, as in a `.su` file.
    pub unit: Option<String>,
    pub origin: Origin,
    /// Why its frame is not exact. Known only where the function was measured in this run.
    pub uncertainty: Option<Uncertainty>,
    /// Bytes in use below the stack pointer.
    pub red_zone: Bytes,
    /// The address of its code in a linked binary. A batch file leaves it out.
    pub start: Option<u64>,
    pub code_size: Option<Bytes>,
    pub calls: Vec<Call>,
    /// The functions that it calls on every path, directly or by formatting a value. Only those that can lead back to
    /// it are listed, since the list serves to find endless recursion.
    pub always_calls: Vec<FunctionId>,
    pub entry: Option<Entry>,
    /// How many vectors besides the first lead to this handler. Always 0 for a default handler.
    pub more_vectors: u16,
    /// The priorities of its interrupts, for those that the program sets to a single constant.
    pub priorities: Vec<u8>,
    /// What its code does that changes what lies on a stack. Sorted.
    pub marks: Vec<Mark>,
    /// From debug info: the tasks of a framework whose code is in this function, each named by its function or its
    /// future. Sorted.
    pub tasks: Vec<String>,
    /// Only from format 1: how its address is handed around, and which pointers its own code can hold.
    pub format_1: (Vec<Format1Pointer>, Option<String>),
    /// Whether its code reaches the register that says where a Cortex-M's vector table is.
    pub moves_vectors: bool,
    /// Whether its parameters' types show that it cannot be handed what `format_args!` makes.
    pub is_handed_no_arguments: Option<bool>,
    /// Whether its parameters' types show that it cannot be handed a `Formatter` or a `dyn Write`.
    pub is_handed_no_writer: Option<bool>,
    /// The traits of `core::fmt` of which it can read a `dyn` from a static, a field or a result. Sorted.
    pub stored_traits: Vec<PointerType>,
    /// If it is the boxed closure that threads start with: the sizes of their stacks. Sorted.
    pub thread_stacks: Vec<AskedSize>,
    /// If tasks of an RTOS or threads of C code start with it: their stacks. Sorted.
    pub task_stacks: Vec<TaskStack>,
    /// From debug info, for a runtime's wrapper around a closure or a future: that type.
    pub instance_of: Option<String>,
    /// The `async fn` whose body it is, or the function that has it as an `async` block. Neither this nor
    /// `inlined_async_fns` is in a batch file: `runtime/` finds them from the calls.
    pub async_fn: Option<String>,
    /// The `async fn`s whose bodies were inlined into this function.
    pub inlined_async_fns: Vec<String>,
    pub location: Option<Location>,
    /// Known only under `--spills`, and only for optimised code that the build compiled.
    pub spills: Option<Spills>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Mangling {
    /// Neither of Rust's manglings, as in C or in a PDB.
    #[default]
    Plain,
    Legacy,
    /// Only these symbols name the types of a generic's instance.
    V0,
    NoSymbol,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Call {
    pub callee: Callee,
    /// The stack in use when the callee starts, the return address included.
    pub offset: Bytes,
    pub is_tail: bool,
    /// For a call through a pointer: the types that it can go through, if debug info has them. Sorted.
    pub types: Option<Arc<[PointerType]>>,
    /// The compiler may have merged other functions with the same code into the caller. These are the types that the
    /// call has in those functions. Sorted.
    pub merged_types: Option<Arc<[PointerType]>>,
    pub doubt: Doubt,
    /// The address of its instruction. A batch file leaves it out.
    pub site: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Callee {
    Function(FunctionId),
    Import(String),
    Indirect(Through),
}

impl Call {
    /// The callee, if the call is direct and stays within the artifact.
    pub fn function(&self) -> Option<FunctionId> {
        if let Callee::Function(callee) = self.callee { Some(callee) } else { None }
    }

    /// The fields that decide the call's targets. Two calls that agree in them reach the same functions.
    fn reach(&self) -> impl Ord {
        (&self.callee, &self.types, &self.merged_types)
    }

    pub fn new(callee: Callee, offset: Bytes, is_tail: bool) -> Self {
        Self { callee, offset, is_tail, types: None, merged_types: None, doubt: Doubt::None, site: 0 }
    }
}

impl Function {
    pub fn new(name: String, frame: Frame) -> Self {
        Self { name, frame, details: None }
    }

    pub fn with_details(name: String, frame: Frame, details: Details) -> Self {
        Self { name, frame, details: Some(Box::new(details)) }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.name).chain(&self.aliases).map(String::as_str)
    }

    /// The name that the user wrote, which for the body of an `async fn` is not the compiler's.
    pub fn written_name(&self) -> &str {
        self.async_fn.as_ref().unwrap_or(&self.name)
    }

    /// Its source file, if that is known.
    pub fn file(&self) -> Option<&str> {
        self.location.as_ref().map(|at| &*at.file).or(self.unit.as_deref())
    }

    /// The address of this value in our own memory, as a key that tells it even from functions of the same name.
    pub fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }

    /// The addresses of its code, if it is in a linked binary.
    pub fn code(&self) -> Option<Range<u64>> {
        Some(self.start?..self.start?.saturating_add(self.code_size?.0))
    }

    /// Whether one of its symbols has this hash, or is this symbol.
    pub fn has_mark(&self, mark: &str) -> bool {
        self.symbols.iter().any(|symbol| name::without_suffixes(symbol).ends_with(mark))
    }

    /// The functions of the same artifact that it calls.
    pub fn callees(&self) -> impl Iterator<Item = FunctionId> {
        self.calls.iter().filter_map(Call::function)
    }

    pub fn calls_indirectly(&self) -> bool {
        self.calls.iter().any(|call| matches!(call.callee, Callee::Indirect(_)))
    }

    /// Gives each callee its id from `new_index`. Of several calls with the same targets, only the deepest is kept.
    pub(super) fn renumber_callees(&mut self, new_index: &[FunctionId]) {
        let Some(Details { calls, always_calls, .. }) = self.details.as_deref_mut() else { return };
        always_calls.iter_mut().for_each(|callee| *callee = new_index[*callee]);
        always_calls.sort_unstable();
        for call in &mut *calls {
            if let Callee::Function(index) = &mut call.callee {
                *index = new_index[*index];
            }
        }
        calls
            .sort_unstable_by(|a, b| (a.reach(), b.offset, a.is_tail).cmp(&(b.reach(), a.offset, b.is_tail)));
        calls.dedup_by(|later, first| {
            let is_same = later.reach() == first.reach();
            if is_same {
                first.doubt = first.doubt.min(later.doubt);
            }
            is_same
        });
    }
}

impl Deref for Function {
    type Target = Details;

    fn deref(&self) -> &Details {
        static NONE: LazyLock<Details> = LazyLock::new(Details::default);
        self.details.as_deref().unwrap_or_else(|| &NONE)
    }
}

impl DerefMut for Function {
    fn deref_mut(&mut self) -> &mut Details {
        self.details.get_or_insert_default()
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, self.frame, &**self) == (&other.name, other.frame, &**other)
    }
}
