//! Turns a file of any kind into a batch.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use memmap2::Mmap;

use crate::batch::{Artifact, Batch, Origin, saved};
use crate::error::{Failure, InputError};
use crate::files::{self, OnFile};
use crate::image::Image;
use crate::measure::{self, Lines};

/// Recognises the kind of file by its contents.
pub(crate) fn read(path: &Path, lines: Lines) -> Result<Batch, Failure> {
    let mut file = File::open(path).on_file("open", path)?;
    let batch = if file.metadata().on_file("read", path)?.is_file() {
        // SAFETY: the map is only read, and compilers replace their output and do not rewrite it.
        parse(&unsafe { Mmap::map(&file) }.on_file("read", path)?, path, lines)
    } else {
        let mut contents = Vec::new();
        file.read_to_end(&mut contents).on_file("read", path)?;
        parse(&contents, path, lines)
    };
    batch.map_err(|source| Failure::Input { file: path.to_owned(), source })
}

fn parse(contents: &[u8], path: &Path, lines: Lines) -> Result<Batch, InputError> {
    if Image::recognises(contents) {
        return measure_binary(contents, path, lines);
    }
    let text = files::decode(contents);
    if text.trim_start().starts_with('{') { Ok(saved::read(&text)?) } else { Err(InputError::Unrecognised) }
}

fn measure_binary(contents: &[u8], path: &Path, lines: Lines) -> Result<Batch, InputError> {
    let image = Image::parse(contents)?;
    let mut functions = measure::measure(&image, lines)?;
    for function in &mut functions {
        function.origin = Origin::of(function.crate_name.as_deref(), None);
    }
    let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let platform = image.platform;
    Ok(Batch {
        target: platform.target,
        slot_bytes: platform.word_bytes,
        profile: None,
        rustc: platform.rustc,
        artifacts: vec![Artifact::new(name, functions)],
    })
}

/// Writes each source path under `root` relative to it, as editors and code hosts expect.
pub(crate) fn shorten_paths(batch: &mut Batch, root: &Path) {
    let shorten = |file: &mut String| {
        if let Ok(relative) = Path::new(file).strip_prefix(root) {
            *file = relative.to_string_lossy().replace('\\', "/");
        }
    };
    batch.artifacts.iter_mut().flat_map(|artifact| &mut artifact.manifest).for_each(shorten);
    batch
        .functions_mut()
        .flat_map(|function| &mut function.location)
        .for_each(|location| shorten(&mut location.file));
}
