//! All that is known by a name of std or of a crate. No other stage spells such a name.
//!
//! To add a runtime, write a file like `tokio.rs` with a [`Runtime`], and list it in [`ALL`].

mod aarch32_rt;
mod answers;
pub(crate) mod async_fns;
pub(crate) mod c;
mod cmsis;
pub(crate) mod cortex_m_rt;
pub(crate) mod embassy;
pub(crate) mod freertos;
pub(crate) mod futures;
mod other_stacks;
pub(crate) mod panic_probe;
mod pthread;
pub(crate) mod ram;
mod rayon;
pub(crate) mod riscv_rt;
pub(crate) mod rtic;
pub(crate) mod rtos;
pub(crate) mod rust_std;
pub(crate) mod second_core;
mod smol;
pub(crate) mod spawning;
pub(crate) mod started;
pub(crate) mod systems;
pub(crate) mod tokio;
pub(crate) mod xtensa_lx_rt;
mod zephyr;

pub(crate) use self::answers::{RootKind, Runtime};
use crate::model::pointer::Entry;
use crate::model::{Artifact, Function};
use crate::name;
use crate::units::Bytes;

const ALL: &[Runtime] = &[
    rust_std::RUNTIME,
    c::RUNTIME,
    // riscv-rt also has the `__sheap` that cortex-m-rt falls back on, so it is asked first.
    riscv_rt::RUNTIME,
    cortex_m_rt::RUNTIME,
    aarch32_rt::RUNTIME,
    cmsis::RUNTIME,
    embassy::RUNTIME,
    freertos::RUNTIME,
    other_stacks::RUNTIME,
    pthread::RUNTIME,
    rayon::RUNTIME,
    rtic::RUNTIME,
    second_core::RUNTIME,
    smol::RUNTIME,
    systems::RUNTIME,
    tokio::RUNTIME,
    xtensa_lx_rt::RUNTIME,
    zephyr::RUNTIME,
];

/// For each function of an artifact, the kind of root that it is, if it is one.
pub(crate) fn roots(artifact: &Artifact) -> Vec<Option<RootKind>> {
    let kind = |function: &Function| match function.entry {
        Some(Entry::Start) => Some(RootKind::Start),
        Some(Entry::Fault | Entry::Interrupt) => Some(RootKind::Interrupt),
        Some(Entry::Export) => rtos::root_kind(function).or(Some(RootKind::Export)),
        None => rtos::root_kind(function).or_else(|| listed_root(function)),
    };
    let mut kinds: Vec<_> = artifact.functions.iter().map(kind).collect();
    ALL.iter().for_each(|runtime| (runtime.find_roots)(artifact, &mut kinds));
    kinds
}

/// The kind of root that a function is by its name.
pub(crate) fn listed_root(function: &Function) -> Option<RootKind> {
    let mut listed = ALL.iter().flat_map(|runtime| runtime.roots);
    listed.find(|(path, _)| is_named(function, path)).map(|(_, kind)| *kind)
}

/// Whether a function has this path, whatever its generic arguments.
fn is_named(function: &Function, path: &str) -> bool {
    // Taking the arguments out is slow, and most names differ from the first letters on.
    let start = path.get(..4).unwrap_or(path);
    function.names().any(|name| name.starts_with(start) && name::without_generics(name) == path)
}

/// Whether a function or an import of this name is called only to panic, or to go on unwinding.
pub(crate) fn starts_panic(name: &str) -> bool {
    ALL.iter().any(|runtime| (runtime.starts_panic)(name))
}

/// Whether the function calls a closure as the first frame of a stack.
pub(crate) fn is_stack_entry_point(name: &str) -> bool {
    ALL.iter().flat_map(|runtime| runtime.stack_entry_points).any(|start| name.starts_with(start))
}

/// Whether the function sets the stack pointer to the top of the main stack, as start-up code does.
pub(crate) fn sets_up_stack(function: &Function) -> bool {
    function.names().any(|name| ALL.iter().any(|runtime| runtime.stack_setters.contains(&name)))
}

/// Whether a type of this crate and name in debug info holds the future of a task.
pub(crate) fn holds_task(crate_name: &str, name: &str) -> bool {
    let mut holders = ALL.iter().filter_map(|runtime| runtime.task_holder);
    holders.any(|(runtime, start)| crate_name == runtime && name.starts_with(start))
}

/// The task whose state a static of this name holds.
pub(crate) fn task_in_static(name: &str) -> Option<String> {
    ALL.iter().find_map(|runtime| (runtime.task_in_static)(name))
}

/// Whether it is firmware on a framework that keeps its tasks for the whole run.
pub(crate) fn has_static_tasks(artifact: &Artifact) -> bool {
    !artifact.linkage.statics.is_empty()
        && artifact
            .functions
            .iter()
            .any(|function| embassy::polls_task(function) || rtic::runs_init(function))
}

/// The stack that a word such as `tokio` stands for in the setting `stack-size`.
pub(crate) fn named_stack(word: &str) -> Option<Bytes> {
    ALL.iter().flat_map(|runtime| runtime.named_stacks).find(|(name, _)| *name == word).map(|(_, size)| *size)
}

/// Whether a function that sets the address of the vector table is known to install no handler.
pub(crate) fn keeps_vectors(function: &Function) -> bool {
    function.names().any(|name| {
        (function.entry == Some(Entry::Start) && name == cortex_m_rt::RESET)
            || ALL.iter().any(|runtime| (runtime.keeps_vectors)(name))
    })
}

/// Whether a function that has several names should go by this one.
pub(crate) fn is_preferred_name(name: &str) -> bool {
    [cortex_m_rt::DEFAULT_HANDLER, cmsis::DEFAULT_HANDLER, c::ENTRY_POINT].contains(&name)
}
