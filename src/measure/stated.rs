//! Takes the compiler's word for the frames of an architecture that has no decoder.

use super::Detail;
use crate::image::{Image, Routine};
use crate::model::{Details, Frame, Function, Reason, Uncertainty};
use crate::name;
use crate::units::Bytes;

/// One function for each routine. Those for which the compiler stated nothing are unknown.
pub(crate) fn measure(
    image: &Image<'_>,
    wanted: Detail,
    stated: impl Fn(&Routine<'_>) -> Option<u64>,
) -> Vec<Function> {
    let mut lines = if wanted.lines() { image.source_lines() } else { Default::default() };
    let functions = image.routines.all().iter().map(|routine| {
        // LLVM outlines code after it has laid out frames, so it states 0 even where that code pushes.
        let is_outlined = routine.symbols.iter().any(|symbol| symbol.contains(name::OUTLINED));
        let bytes = stated(routine).filter(|_| !is_outlined);
        let frame = bytes.map_or(Frame::Unknown, |bytes| Frame::Exact(Bytes(bytes)));
        let details = Details {
            uncertainty: bytes.is_none().then(|| Uncertainty::of(Reason::NotStated)),
            start: image.is_linked().then_some(routine.entry),
            code_size: Some(Bytes(routine.code_bytes())),
            location: lines.remove(&routine.entry),
            ..Details::default()
        };
        super::naming::function(&routine.symbols, frame, details)
    });
    functions.collect()
}
