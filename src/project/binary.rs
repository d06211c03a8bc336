//! Measures a binary from the best source of figures that there is for it.

use crate::batch::{Artifact, Batch, Function, Origin, Source};
use crate::build::Remarks;
use crate::error::InputError;
use crate::image::{Image, Platform, wasm};
use crate::measure::{self, Lines, stated};

/// `remarks` are those of the build that made the file, if it was asked for any.
pub(super) fn measure(
    contents: &[u8],
    name: String,
    lines: Lines,
    remarks: Option<&Remarks>,
) -> Result<Batch, InputError> {
    let (platform, source, mut functions) =
        if wasm::recognises(contents) { of_wasm(contents)? } else { of_image(contents, lines, remarks)? };
    for function in &mut functions {
        function.origin = Origin::of(function.crate_name.as_deref(), None);
    }
    Ok(Batch {
        target: platform.target,
        rustc: platform.rustc,
        ..Batch::of_figures(source, platform.word_bytes, Artifact::new(name, functions))
    })
}

type Measured = (Platform, Source, Vec<Function>);

fn of_wasm(contents: &[u8]) -> Result<Measured, InputError> {
    let modules = wasm::parse(contents)?;
    Ok((wasm::platform(&modules), Source::Code, measure::wasm::measure(&modules)))
}

fn of_image(contents: &[u8], lines: Lines, remarks: Option<&Remarks>) -> Result<Measured, InputError> {
    let image = Image::parse(contents)?;
    let unsupported = match measure::measure(&image, lines) {
        Ok(functions) => return Ok((image.platform, Source::Code, functions)),
        Err(unsupported) => unsupported,
    };
    let (source, functions) = if let Some(remarks) = remarks {
        let functions = stated::measure(&image, lines, |routine| {
            routine.symbols.iter().filter_map(|symbol| remarks.bytes_of(symbol)).max()
        });
        (Source::Remarks, functions)
    } else {
        let sizes = image.stack_sizes()?;
        (Source::StackSizes, stated::measure(&image, lines, |routine| sizes.get(&routine.entry).copied()))
    };
    // A library of generic code has no functions, and so lacks no figures.
    let has_none = functions.iter().all(|function| function.frame.bytes().is_none());
    match source {
        Source::StackSizes if has_none => Err(InputError::NoStackSizes(unsupported)),
        _ if has_none && !functions.is_empty() => Err(InputError::NoRemarks(unsupported)),
        _ => Ok((Platform { word_bytes: image.pointer_bytes(), ..image.platform }, source, functions)),
    }
}
