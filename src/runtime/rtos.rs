//! The calls by which C code starts a task or a thread, and what a context switch saves on that task's stack.

use super::ALL;
use super::answers::RootKind;
use super::systems::{self, Processor};
use crate::model::Function;
use crate::units::Bytes;

/// What is known of one system's tasks.
pub(crate) struct Tasks {
    pub kind: RootKind,
    pub calls: &'static [(&'static str, TaskCall)],
    /// For tasks that a static defines, without a call: the start of the static's name, and the indices of its
    /// words that hold the task's function and the size of its stack.
    pub statics: Option<(&'static str, [u64; 2])>,
    /// The bytes that the system keeps on a task's stack on a Cortex-M, besides the exception frame. The arguments
    /// are whether the processor is an Armv8-M, and whether the task uses the FPU.
    pub saved_on_cortex_m: fn(bool, bool) -> Bytes,
}

/// The numbers count a call's arguments from 0.
#[derive(Clone, Copy)]
pub(crate) enum TaskCall {
    Creates {
        function: usize,
        size: StackSize,
    },
    /// Stores this argument as the stack size, in the attributes that the first argument points to. Their real
    /// layout is not known, so the simulation keeps the size in their first word.
    SetsSize(usize),
    /// Changes attributes, and leaves their size alone.
    SetsOther,
}

#[derive(Clone, Copy)]
pub(crate) enum StackSize {
    Bytes(usize),
    /// In words, unless the program is one of ESP-IDF.
    Words(usize),
    /// In bytes, in a word of the record that the argument points to.
    Field {
        argument: usize,
        word: u64,
    },
}

fn all() -> impl Iterator<Item = &'static Tasks> {
    ALL.iter().filter_map(|runtime| runtime.tasks.as_ref())
}

/// What a call of this name does. The name is returned as a `'static` string, so that the caller can keep it.
pub(crate) fn call(name: &str) -> Option<(&'static str, TaskCall)> {
    all().flat_map(|tasks| tasks.calls).find(|(known, _)| *known == name).copied()
}

/// The words of a static of this name that hold a task's function and the size of its stack.
pub(crate) fn words_of_static(name: &str) -> Option<[u64; 2]> {
    all().filter_map(|tasks| tasks.statics).find(|(start, _)| name.starts_with(start)).map(|(_, words)| words)
}

/// `None` unless a task starts with this function.
fn system_of(function: &Function) -> Option<&'static Tasks> {
    let giver = &function.task_stacks.first()?.given_by;
    all().find(|tasks| {
        tasks.calls.iter().any(|(name, _)| name == giver)
            || tasks.statics.is_some_and(|(start, _)| giver.starts_with(start))
    })
}

pub(crate) fn root_kind(function: &Function) -> Option<RootKind> {
    Some(system_of(function)?.kind)
}

/// What lies on top of a task while it is switched out, besides the frame that a Cortex-M itself pushes.
///
/// Other processors push nothing themselves, so their figures are the whole context, as the largest of the usual
/// ports saves it.
pub(crate) fn saved_context(task: &Function, target: &str, uses_floats: bool) -> Option<Bytes> {
    let tasks = system_of(task)?;
    Some(match systems::processor(target)? {
        Processor::CortexM => (tasks.saved_on_cortex_m)(target.starts_with("thumbv8m"), uses_floats),
        // Eighteen words, and 32 double registers with their status.
        Processor::CortexAOrR => Bytes(if uses_floats { 80 + 260 } else { 80 }),
        // Forty words, and 32 float registers with their status. The letters of the ISA give their width.
        Processor::RiscV => {
            let (word, isa) = (if target.starts_with("riscv64") { 8 } else { 4 }, target.split('-').next()?);
            let float = if isa.contains(['g', 'd']) { 8 } else { 4 * u64::from(isa.contains('f')) };
            Bytes(40 * word + 36 * float)
        }
        // A frame of 192 bytes, and the ESP32-S3's room for its coprocessors.
        Processor::Xtensa => Bytes(192 + 320),
    })
}
