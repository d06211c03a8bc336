//! Measures a binary from the best source of figures that there is for it.

use std::path::Path;

use crate::build::Remarks;
use crate::error::InputError;
use crate::image::{Image, ImageError, Platform, Sidecars, wasm};
use crate::measure::{self, Detail, stated};
use crate::model::pointer::Linkage;
use crate::model::{Artifact, Batch, Function, Source};

const UNIVERSAL_TARGET: &str = "universal-apple-darwin";

/// `remarks` are those of the build that made the file, if it was asked for any.
///
/// A universal Mach-O file gives one artifact for each architecture.
pub(crate) fn measure(
    contents: &[u8],
    file: &Path,
    name: String,
    wanted: Detail,
    remarks: Option<&Remarks>,
) -> Result<Batch, InputError> {
    let mut batches = Vec::new();
    for slice in Image::slices(contents)? {
        let Some(architecture) = slice.architecture else {
            return measure_slice(slice.data, file, name, wanted, remarks);
        };
        let batch = measure_slice(slice.data, file, format!("{name} ({architecture})"), wanted, remarks)?;
        batches.push(Batch { target: UNIVERSAL_TARGET.to_owned(), ..batch });
    }
    Batch::joined(batches).ok_or(ImageError::UnlikeSlices.into())
}

fn measure_slice(
    contents: &[u8],
    file: &Path,
    name: String,
    wanted: Detail,
    remarks: Option<&Remarks>,
) -> Result<Batch, InputError> {
    let (platform, source, (functions, linkage)) = if wasm::recognises(contents) {
        of_wasm(contents, wanted)?
    } else {
        of_image(contents, file, wanted, remarks)?
    };
    let artifact = Artifact::linked(name, functions, linkage);
    let batch = Batch::of_figures(source, platform.word_bytes, artifact);
    Ok(Batch { target: platform.target, rustc: platform.rustc, ..batch })
}

type Measured = (Platform, Source, (Vec<Function>, Linkage));

fn of_wasm(contents: &[u8], wanted: Detail) -> Result<Measured, InputError> {
    let modules = wasm::parse(contents)?;
    Ok((wasm::platform(&modules), Source::Code, measure::wasm::measure(&modules, wanted)))
}

fn of_image(
    contents: &[u8],
    file: &Path,
    wanted: Detail,
    remarks: Option<&Remarks>,
) -> Result<Measured, InputError> {
    let sidecars = Sidecars::beside(file);
    let image = Image::parse(contents, &sidecars)?;
    let unsupported = match measure::measure(&image, wanted) {
        Ok(measured) => return Ok((image.platform, Source::Code, measured)),
        Err(unsupported) => unsupported,
    };
    let (source, functions) = if let Some(remarks) = remarks {
        let functions = stated::measure(&image, wanted, |routine| {
            routine.symbols.iter().filter_map(|symbol| remarks.bytes_of(symbol)).max()
        });
        (Source::Remarks, functions)
    } else {
        let sizes = image.stack_sizes()?;
        (Source::StackSizes, stated::measure(&image, wanted, |routine| sizes.get(&routine.entry).copied()))
    };
    // A library of generic code has no functions at all, so missing remarks are no error there.
    let has_none = functions.iter().all(|function| function.frame.bytes().is_none());
    let is_bpf = image.platform.architecture == object::Architecture::Bpf;
    match source {
        _ if is_bpf && has_none => Err(InputError::Bpf),
        Source::StackSizes if has_none => Err(InputError::NoStackSizes(unsupported)),
        _ if has_none && !functions.is_empty() => Err(InputError::NoRemarks(unsupported)),
        _ => Ok((
            Platform { word_bytes: image.pointer_bytes(), ..image.platform },
            source,
            (functions, Linkage::default()),
        )),
    }
}
