//! Reads source lines from the `.debug$S` sections of an object file, before there is a PDB.

use object::{Object, ObjectSection};

use crate::image::memory::little_endian;
use crate::image::placed::PlacedObject;
use crate::location::Location;

// Kinds of subsection.
const LINES: usize = 0xF2;
const STRINGS: usize = 0xF3;
const FILES: usize = 0xF4;
// Byte offsets in a `LINES` subsection. Each such subsection describes one function, and starts with its address.
const FIRST_FILE: usize = 12;
const FIRST_LINE: usize = 28;
const LINE_MASK: usize = 0xFF_FFFF;

/// The first line of each function.
pub(super) fn source_lines(object: &PlacedObject<'_>) -> Vec<(u64, Location)> {
    let sections = object.file.sections().filter(|section| section.name() == Ok(".debug$S"));
    let contents: Vec<_> = sections.filter_map(|section| object.debug_contents(&section)).collect();
    let of_kind = |wanted| {
        let all = contents.iter().flat_map(|section| subsections(section));
        all.filter_map(move |(kind, bytes)| (kind == wanted).then_some(bytes))
    };
    let Some((files, strings)) = of_kind(FILES).next().zip(of_kind(STRINGS).next()) else {
        return Vec::new();
    };
    let first_line = |lines| {
        let name = strings.get(word(files, word(lines, FIRST_FILE)?)?..)?.split(|&byte| byte == 0).next()?;
        let line = Some(word(lines, FIRST_LINE)? & LINE_MASK).filter(|&line| line > 0)?;
        Some((
            word(lines, 0)? as u64,
            Location { file: String::from_utf8_lossy(name).into_owned(), line: line as u64 },
        ))
    };
    of_kind(LINES).filter_map(first_line).collect()
}

/// Splits a `.debug$S` section, which is a version word and then subsections: each a kind, a length and that many
/// bytes.
fn subsections(section: &[u8]) -> impl Iterator<Item = (usize, &[u8])> {
    let mut rest = section.get(4..).unwrap_or_default();
    std::iter::from_fn(move || {
        let (kind, length, body) = (word(rest, 0)?, word(rest, 4)?, rest.get(8..)?);
        let bytes = body.get(..length)?;
        rest = body.get(length.next_multiple_of(4)..).unwrap_or_default();
        Some((kind, bytes))
    })
}

fn word(bytes: &[u8], offset: usize) -> Option<usize> {
    usize::try_from(little_endian(bytes.get(offset..)?.get(..4)?)).ok()
}
