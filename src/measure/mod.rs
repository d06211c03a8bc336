//! Measures the frame and the calls of every function in an image.
//!
//! Code that no visible path reaches, such as a landing pad, is walked from the depth of the function's shallowest
//! call or of its deepest unresolved jump. The compiler's `OUTLINED_FUNCTION_n` are not listed, since their numbers
//! shift with any edit. Nor is the old code in BOLT's `.bolt.org.text`.

mod across_files;
mod always;
mod arch;
mod arguments;
mod blocks;
mod constants;
mod contents;
mod effect;
mod listing;
mod merged;
mod naming;
mod pointers;
mod priorities;
mod program;
mod spawns;
mod state;
pub(crate) mod stated;
mod stored;
mod tasks;
mod trace;
mod traps;
mod typing;
mod value;
mod vtables;
mod walk;
pub(crate) mod wasm;
mod worklist;

use rayon::prelude::*;

use self::arch::Architecture;
use self::listing::Listing;
use self::program::Program;
use self::vtables::Vtables;
use self::walk::Walked;
use crate::image::Image;
use crate::image::dwarf::DebugInfo;
use crate::model::pointer::Linkage;
use crate::model::{Details, Function};
use crate::units::Bytes;

/// How many routines a thread walks in one go. Routines differ so much in size that with larger shares, one thread
/// would still be at work long after the others.
const ROUTINES_PER_TASK: usize = 128;

#[derive(Debug, thiserror::Error)]
#[error("the code of its architecture, {0:?}, cannot be decoded")]
pub(crate) struct UnsupportedArchitecture(object::Architecture);

/// What to measure besides frames. Source lines and calls each take about as long again as the frames.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Detail {
    /// For a list of frames.
    Lines,
    /// The calls, and the pointers that they go through. For a baseline, and for depths.
    Calls,
    LinesAndCalls,
}

impl Detail {
    fn lines(self) -> bool {
        self != Self::Calls
    }

    fn calls(self) -> bool {
        self != Self::Lines
    }
}

/// One function for each routine, in the image's order.
pub(crate) fn measure(
    image: &Image<'_>,
    wanted: Detail,
) -> Result<(Vec<Function>, Linkage), UnsupportedArchitecture> {
    let architecture =
        arch::for_platform(&image.platform).ok_or(UnsupportedArchitecture(image.platform.architecture))?;
    // Firmware always gets its calls measured. It is small, and even the list of its frames reports its use of RAM,
    // which is recorded only together with the calls.
    let wants_calls = wanted.calls() || image.ram().is_some();
    let (mut lines, (mut functions, linkage)) = rayon::join(
        || if wanted.lines() { image.source_lines() } else { Default::default() },
        || if wants_calls { with_calls(image, architecture) } else { without_calls(image, architecture) },
    );
    for (function, routine) in functions.iter_mut().zip(image.routines.all()) {
        function.location = lines.remove(&routine.entry);
    }
    naming::add_files(&image.routines, &mut functions);
    Ok((functions, linkage))
}

fn without_calls(image: &Image<'_>, architecture: &'static Architecture) -> (Vec<Function>, Linkage) {
    let program = Program::new(image, architecture, None);
    (walk_all(&program).map(|(function, _)| function).collect(), Linkage::default())
}

fn with_calls(image: &Image<'_>, architecture: &'static Architecture) -> (Vec<Function>, Linkage) {
    let stored = image.stored_addresses();
    let vtables = Vtables::find(image, &stored);
    let mut program = Program::new(image, architecture, Some(&vtables));
    let sections = image.debug_sections(&stored);
    program.wants_constants = DebugInfo::has_types(&sections);
    let (debug_info, (mut functions, walked)) =
        rayon::join(|| typing::read(&sections), || walk_all(&program).unzip::<_, _, Vec<_>, Vec<_>>());
    let code = walked.iter().zip(image.routines.all()).map(|(walked, routine)| {
        // Position-independent code reads the address of another crate's static from a table.
        let behind =
            walked.constants.iter().filter_map(|&it| image.memory.read(it, image.platform.word_bytes));
        let mentions = walked.constants.iter().copied().chain(behind).filter(|_| image.is_linked());
        typing::Code { entry: routine.entry, mentions: mentions.collect(), vtables: Vec::new() }
    });
    let mut code: Vec<_> = code.take(if debug_info.is_some() { usize::MAX } else { 0 }).collect();
    for vtable in vtables.all.iter().filter(|_| debug_info.is_some()) {
        vtable.slots.iter().for_each(|&(_, routine)| code[routine].vtables.push(vtable.start));
    }
    let with_system_address = Vec::from_iter((0..walked.len()).filter(|&it| walked[it].has_system_address));
    let (mentions, open, records): (Vec<_>, Vec<_>, Vec<_>) =
        walked.into_iter().map(|walked| (walked.mentions, walked.of_arguments, walked.record)).collect();
    let mut linkage =
        pointers::linkage(image, &vtables, &stored, &mentions, debug_info.as_ref(), &mut functions);
    arguments::resolve(&program, &records, open.concat(), &linkage, &mut functions);
    let walks = always::Walks {
        program: &program,
        functions: &functions,
        records: &records,
        mentions: &mentions,
        vtables: &vtables,
    };
    for (routine, callees) in walks.always_calls() {
        functions[routine].always_calls = callees;
    }
    priorities::add(&program, &records, with_system_address, &linkage, &mut functions);
    traps::add(&mut functions, &mut linkage);
    tasks::add(&program, &records, &mut functions, &mut linkage);
    spawns::add(&program, &records, &mut functions, &mut linkage);
    if let Some(debug_info) = &debug_info {
        naming::add_instances(debug_info, &mut functions);
        naming::add_tasks(debug_info, &mut functions);
        let mut futures = naming::add_erased_tasks(debug_info, &mut functions);
        futures.extend(debug_info.task_futures());
        linkage.futures = futures.into_iter().collect();
        typing::add(debug_info, &code, &mut functions, &mut linkage);
        if sections.len() > 1 || !image.is_linked() {
            across_files::add(debug_info, &code, &linkage, image.is_linked(), &mut functions);
        }
    }
    (functions, linkage)
}

/// Each routine's function, and the rest of what its walk found.
fn walk_all(program: &Program<'_, '_>) -> impl IndexedParallelIterator<Item = (Function, Walked)> {
    let routines = program.image.routines.all().par_iter().enumerate().with_max_len(ROUTINES_PER_TASK);
    routines.map_init(Listing::default, |listing, (index, routine)| {
        let mut walked = walk::walk(program, index, listing);
        let details = Details {
            uncertainty: walked.uncertainty,
            red_zone: walked.red_zone,
            moves_vectors: walked.moves_vectors,
            marks: std::mem::take(&mut walked.marks),
            start: program.image.is_linked().then_some(routine.entry),
            code_size: Some(Bytes(routine.code_bytes())),
            calls: std::mem::take(&mut walked.calls),
            ..Details::default()
        };
        (naming::function(&routine.symbols, walked.frame, details), walked)
    })
}
