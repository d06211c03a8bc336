//! Measures the frame and the calls of every function in an image.

mod arch;
mod arguments;
mod blocks;
mod catches;
mod constants;
mod effect;
mod listing;
mod pointers;
mod program;
mod purpose;
mod state;
pub(crate) mod stated;
mod trace;
mod value;
mod vtables;
mod walk;
pub(crate) mod wasm;

use rayon::prelude::*;

use self::arguments::Questions;
use self::listing::Listing;
use self::program::Program;
use self::vtables::Vtables;
use self::walk::Walked;
use crate::batch::pointer::Linkage;
use crate::batch::{Function, Location};
use crate::image::{Image, Routine};
use crate::units::Bytes;

/// Routines differ so much in size that a larger share would leave a thread waiting at the end.
const ROUTINES_PER_TASK: usize = 128;

#[derive(Debug, thiserror::Error)]
#[error("the code of its architecture, {0:?}, cannot be decoded")]
pub(crate) struct UnsupportedArchitecture(object::Architecture);

/// Reading debug info can take longer than measuring, so it is done only for a side that is shown.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lines {
    Read,
    Skip,
}

/// One function for each routine, in the image's order.
pub(crate) fn measure(
    image: &Image<'_>,
    lines: Lines,
) -> Result<(Vec<Function>, Linkage), UnsupportedArchitecture> {
    let architecture =
        arch::for_platform(&image.platform).ok_or(UnsupportedArchitecture(image.platform.architecture))?;
    let stored = image.stored_addresses();
    let vtables = Vtables::find(image, &stored);
    let program = Program::new(image, architecture, &vtables);
    let routines = image.routines.all();
    let walk = |listing: &mut Listing, (index, routine): (usize, &Routine<'_>)| {
        let Walked { frame, red_zone, calls, mentions, of_arguments, .. } =
            walk::walk(&program, index, &Questions::default(), listing);
        let code_size = Some(Bytes(routine.code_bytes()));
        (
            Function { red_zone, code_size, calls, ..Function::of_symbols(&routine.symbols, frame) },
            (mentions, of_arguments),
        )
    };
    let (mut lines, (mut functions, (mentions, open))): (_, (Vec<_>, (Vec<_>, Vec<_>))) = rayon::join(
        || if lines == Lines::Read { image.source_lines() } else { Default::default() },
        || {
            routines
                .par_iter()
                .enumerate()
                .with_max_len(ROUTINES_PER_TASK)
                .map_init(Listing::default, walk)
                .unzip()
        },
    );
    for (function, routine) in functions.iter_mut().zip(routines) {
        let source = lines.remove(&routine.entry);
        function.location = source.map(|source| Location { file: source.file, line: source.line });
    }
    arguments::resolve(&program, open.into_iter().flatten().collect(), &mut functions);
    let linkage = pointers::add(image, &vtables, &stored, &mentions, &mut functions);
    Ok((functions, linkage))
}
