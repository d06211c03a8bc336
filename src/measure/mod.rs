//! Measures the frame and the calls of every function in an image.

mod arch;
mod blocks;
mod constants;
mod effect;
mod listing;
mod program;
mod state;
pub(crate) mod stated;
mod value;
mod walk;
pub(crate) mod wasm;

use rayon::prelude::*;

use self::listing::Listing;
use self::program::{Destination, Program};
use self::walk::Walked;
use crate::batch::{Call, Callee, Function, Location, name};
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
pub(crate) fn measure(image: &Image<'_>, lines: Lines) -> Result<Vec<Function>, UnsupportedArchitecture> {
    let architecture =
        arch::for_platform(&image.platform).ok_or(UnsupportedArchitecture(image.platform.architecture))?;
    let program = Program::new(image, architecture);
    let routines = image.routines.all();
    let walk = |listing: &mut Listing, (index, routine)| {
        function(routine, walk::walk(&program, index, listing), architecture.return_address_bytes)
    };
    let (mut lines, mut functions): (_, Vec<_>) = rayon::join(
        || if lines == Lines::Read { image.source_lines() } else { Default::default() },
        || {
            routines
                .par_iter()
                .enumerate()
                .with_max_len(ROUTINES_PER_TASK)
                .map_init(Listing::default, walk)
                .collect()
        },
    );
    for (function, routine) in functions.iter_mut().zip(routines) {
        let source = lines.remove(&routine.entry);
        function.location = source.map(|source| Location { file: source.file, line: source.line });
    }
    Ok(functions)
}

fn function(routine: &Routine<'_>, walked: Walked<'_>, return_address_bytes: u8) -> Function {
    let calls = walked.calls.into_iter().map(|site| Call {
        callee: match site.destination {
            Destination::Routine(index) => Callee::Function(index),
            Destination::Import(symbol) => Callee::Import(name::demangle(symbol).name),
            Destination::Unknown => Callee::Indirect,
        },
        offset: Bytes(site.depth.max(0).cast_unsigned())
            + Bytes(if site.is_tail { 0 } else { return_address_bytes.into() }),
        is_tail: site.is_tail,
    });
    Function {
        red_zone: walked.red_zone,
        code_size: Some(Bytes(routine.code_bytes())),
        calls: calls.collect(),
        ..Function::of_symbols(&routine.symbols, walked.frame)
    }
}
