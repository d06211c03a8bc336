//! Which of a microcontroller's handlers can be active together, and what the processor stacks for each.

use std::collections::{BTreeMap, BTreeSet};

use super::assumptions::{Assumptions, Precision, best_match};
use super::result::Priority;
use crate::model::firmware::Mark;
use crate::model::pointer::Entry;
use crate::model::{Artifact, FunctionId, Spellings};
use crate::runtime::systems::{self, Processor};
use crate::runtime::{riscv_rt, started, xtensa_lx_rt};
use crate::units::{Bytes, counted};

pub(super) const EXCEPTION_FRAME: &str = "(exception frame)";

/// Eight registers, and a word to align them.
const BASIC_FRAME: Bytes = Bytes(36);
/// s0 to s15, their status, and a reserved word.
const FLOAT_STATE: Bytes = Bytes(72);
/// What non-secure code must not see: r4 to r11 with a signature and a reserved word, and s16 to s31.
const SECURE_STATE: Bytes = Bytes(40);
const SECURE_FLOAT_STATE: Bytes = Bytes(64);

/// No Cortex-M has more entries in its vector table.
const MOST_VECTORS: usize = 512;

/// Handlers that cannot interrupt each other.
pub(super) struct Level {
    /// Empty for a level whose handlers run on another stack, and leave only their exception frame on this one.
    pub handlers: Vec<FunctionId>,
    pub priority: Priority,
}

#[derive(Default)]
pub(super) struct Levels {
    /// The least urgent first, as far as that is known.
    pub all: Vec<Level>,
    /// What the processor pushes on entering each level. A RISC-V pushes nothing, since its handlers save the
    /// registers.
    pub frame: Bytes,
    /// How many of the levels other than faults can be active at once, if the user says so.
    pub nesting: Option<usize>,
    /// The function through which all traps enter, if a handler enables interrupts again and no setting limits the
    /// nesting. The depth then has no bound.
    pub reentered: Option<FunctionId>,
    /// The rules that were applied, in words.
    pub assumptions: Vec<String>,
}

impl Levels {
    /// `installed` are the handlers that the program puts in place at run time.
    pub fn of(
        artifact: &Artifact,
        installed: &[FunctionId],
        target: &str,
        assumptions: &Assumptions,
    ) -> Self {
        // Format 1 records neither priorities nor marks, so they are ignored where either side is of that format.
        let is_recorded = assumptions.precision > Precision::Format1;
        let mut levels = if target.starts_with("riscv") {
            of_riscv(artifact, is_recorded, assumptions)
        } else if target.starts_with("xtensa") {
            of_xtensa(artifact, assumptions)
        } else if systems::processor(target) == Some(Processor::CortexAOrR) {
            of_cortex_a_or_r(artifact, assumptions)
        } else {
            of_cortex_m(artifact, installed, target, is_recorded, assumptions)
        };
        match assumptions.nesting {
            _ if levels.all.is_empty() => Self::default(),
            Some(0) => {
                Self { assumptions: vec!["no exception uses the main stack".to_owned()], ..Self::default() }
            }
            nesting => {
                let stated = nesting.map(|most| counted(most, "interrupt handler"));
                let stated = stated.map(|most| format!("{most} can be active at once, and faults on top"));
                levels.assumptions.extend(stated);
                Self { nesting, ..levels }
            }
        }
    }
}

pub(super) fn cortex_m_frame(has_floats: bool, is_secure: bool) -> Bytes {
    let more =
        [(has_floats, FLOAT_STATE), (is_secure, SECURE_STATE), (is_secure && has_floats, SECURE_FLOAT_STATE)];
    BASIC_FRAME
        + more.into_iter().filter_map(|(is_stacked, bytes)| is_stacked.then_some(bytes)).sum::<Bytes>()
}

fn of_cortex_m(
    artifact: &Artifact,
    installed: &[FunctionId],
    target: &str,
    is_recorded: bool,
    assumptions: &Assumptions,
) -> Levels {
    let entered_as = |entry| artifact.ids().filter(move |&id| artifact.functions[id].entry == Some(entry));
    let vectors = |id: FunctionId| 1 + usize::from(artifact.functions[id].more_vectors);
    let (mut by_priority, mut unknown) = (BTreeMap::<u8, Vec<_>>::new(), Vec::new());
    for (id, is_installed) in
        entered_as(Entry::Interrupt).map(|id| (id, false)).chain(installed.iter().map(|&id| (id, true)))
    {
        let function = &artifact.functions[id];
        let known = match best_match(&assumptions.priorities, &Spellings::of(function)) {
            Some(&(_, priority)) => vec![priority; vectors(id)],
            None if is_recorded && !is_installed => function.priorities.clone(),
            None => Vec::new(),
        };
        unknown.extend(std::iter::repeat_n(id, vectors(id).saturating_sub(known.len())));
        known.into_iter().for_each(|priority| by_priority.entry(priority).or_default().push(id));
    }
    unknown.truncate(MOST_VECTORS);

    let has = |mark| is_recorded && artifact.functions.iter().any(|function| function.marks.contains(&mark));
    let (has_floats, is_secure) = (target.ends_with("hf") || has(Mark::UsesFloats), has(Mark::IsSecure));
    let frame = assumptions.exception_frame.unwrap_or(cortex_m_frame(has_floats, is_secure));

    let unknown_rule = format!(
        "no priority is known for {}, so each can preempt every other handler, once; `depth.priorities` can state them",
        counted(unknown.len(), "handler")
    );
    let stated = [
        (!by_priority.is_empty(), "handlers of one priority do not interrupt each other".to_owned()),
        (!unknown.is_empty() && assumptions.nesting.is_none(), unknown_rule),
        (true, format!("each exception stacks {frame} bytes")),
    ];
    let alone = |priority| move |id| Level { handlers: vec![id], priority };
    let known =
        by_priority.into_iter().rev().map(|(it, handlers)| Level { handlers, priority: Priority::Set(it) });
    let faults = entered_as(Entry::Fault).flat_map(|id| std::iter::repeat_n(id, vectors(id).min(2)));
    let all = (known.chain(unknown.into_iter().map(alone(Priority::Unknown))))
        .chain(faults.map(alone(Priority::Fault)))
        .chain(is_secure.then(|| Level { handlers: Vec::new(), priority: Priority::Fault }));
    let assumptions = stated.into_iter().filter_map(|(applies, words)| applies.then_some(words)).collect();
    Levels { all: all.collect(), frame, assumptions, ..Levels::default() }
}

/// The handlers save the registers themselves, so the processor stacks nothing.
fn without_frames(all: Vec<Level>, rule: &str, assumptions: &Assumptions) -> Levels {
    let frame = assumptions.exception_frame.unwrap_or_default();
    Levels { all, frame, assumptions: vec![rule.to_owned()], ..Levels::default() }
}

fn of_xtensa(artifact: &Artifact, assumptions: &Assumptions) -> Levels {
    let vectors = xtensa_lx_rt::vectors(artifact).into_iter();
    let all = vectors.map(|(level, id)| Level {
        handlers: vec![id],
        priority: level.map_or(Priority::Fault, Priority::Level),
    });
    without_frames(
        all.collect(),
        "each level of interrupts can be active once, and one exception on top",
        assumptions,
    )
}

/// Each kind of exception has a mode with a stack of its own, which its handler can leave for the program's.
fn of_cortex_a_or_r(artifact: &Artifact, assumptions: &Assumptions) -> Levels {
    let shared = artifact.ids().filter(|&id| is_handler_on_main_stack(artifact, id)).take(MOST_VECTORS);
    let all = shared.map(|id| Level { handlers: vec![id], priority: Priority::Unknown });
    without_frames(all.collect(), "a handler that changes its mode runs on the main stack, once", assumptions)
}

/// Whether a handler of a Cortex-R or a Cortex-A changes the processor's mode, and so moves to the main stack.
pub(super) fn is_handler_on_main_stack(artifact: &Artifact, handler: FunctionId) -> bool {
    let functions = &artifact.functions;
    let jumps =
        |id: FunctionId| functions[id].calls.iter().filter(|it| it.is_tail).filter_map(|it| it.function());
    functions[handler].entry == Some(Entry::Interrupt)
        && started::search([handler], jumps)
            .into_iter()
            .any(|id| functions[id].marks.contains(&Mark::ChangesMode))
}

/// A trap turns interrupts off. So all interrupts share one level, unless a handler enables them again.
fn of_riscv(artifact: &Artifact, is_recorded: bool, assumptions: &Assumptions) -> Levels {
    let functions = &artifact.functions;
    let takes_exceptions = |&id: &FunctionId| riscv_rt::takes_exceptions(&functions[id]);
    let is_entry = |id: &FunctionId| {
        takes_exceptions(id) || (is_recorded && functions[*id].entry == Some(Entry::Interrupt))
    };
    let entries = Vec::from_iter(artifact.ids().filter(is_entry));
    let level = |handlers, priority| Level { handlers, priority };
    let nests = is_recorded && artifact.ids().any(|id| lets_interrupts_in(artifact, id));
    let (mut all, rule) = match entries[..] {
        [] => return Levels::default(),
        _ if !nests && assumptions.nesting.is_none_or(|most| most <= 1) => (
            vec![level(entries.clone(), Priority::Trap)],
            "one interrupt can be active, and one exception on top",
        ),
        [only] => {
            let times = 0..assumptions.nesting.unwrap_or(1).min(MOST_VECTORS);
            let rule = "a handler lets interrupts in again; `depth.nesting` states how many can be active";
            (times.map(|_| level(vec![only], Priority::Unknown)).collect(), rule)
        }
        _ => {
            let rule = "a handler lets interrupts in again, so each vector can preempt every other, once; `depth.nesting` can state how many";
            (entries.iter().take(MOST_VECTORS).map(|&id| level(vec![id], Priority::Unknown)).collect(), rule)
        }
    };
    all.extend(entries.iter().copied().find(takes_exceptions).map(|id| level(vec![id], Priority::Exception)));
    Levels {
        all,
        frame: assumptions.exception_frame.unwrap_or_default(),
        nesting: None,
        reentered: entries
            .first()
            .copied()
            .filter(|_| nests && entries.len() == 1 && assumptions.nesting.is_none()),
        assumptions: Vec::from_iter(assumptions.nesting.is_none().then(|| rule.to_owned())),
    }
}

/// Whether a function allows a nested trap. That trap overwrites the return address of the first, so such code writes
/// both the status register and that address.
fn lets_interrupts_in(artifact: &Artifact, function: FunctionId) -> bool {
    let functions = &artifact.functions;
    let accessors =
        |id: FunctionId| functions[id].callees().filter(|&it| riscv_rt::is_accessor(&functions[it]));
    let code = started::search([function], accessors);
    let marks = BTreeSet::from_iter(code.into_iter().flat_map(|id| &functions[id].marks));
    marks.contains(&Mark::SetsTrapReturn) && marks.contains(&Mark::SetsStatus)
}
