//! What is particular to Xtensa's files, which have no symbols that tell literals from code.

use std::ops::Range;

use object::{File, Object, ObjectSection, ObjectSymbol, SymbolKind, SymbolSection};

use crate::image::code_map::CodeMap;
use crate::image::memory::Memory;
use crate::image::placed::PlacedObject;
use crate::image::ranges::Ranges;

/// Where every ESP32 and the ESP8266 have the code of their ROM.
const ROM: Range<u64> = 0x4000_0000..0x4007_0000;
/// A function without a size is assembly, and no longer than this.
const MOST_UNSIZED_BYTES: u64 = 1024;
const L32R: u8 = 1;
/// `entry a1, N`, with which every windowed function starts.
const ENTRY: u8 = 0x36;

/// Whether its functions use register windows, as those of an ESP32 do and those of an ESP8266 do not.
pub(super) fn is_windowed(file: &File<'_>) -> bool {
    let mut functions = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
    let starts_with_entry = functions.any(|symbol| {
        let section = symbol.section_index().and_then(|index| file.section_by_index(index).ok());
        section.is_some_and(|section| section.data_range(symbol.address(), 1) == Ok(Some(&[ENTRY])))
    });
    let stated = file.section_by_name(".xtensa.info").and_then(|section| section.data().ok());
    starts_with_entry || String::from_utf8_lossy(stated.unwrap_or_default()).contains("ABI=0")
}

/// Adds the literals of an object's code, and the functions that have no symbol. Its labels start at `first_label`.
pub(super) fn map_code<'data>(
    object: &PlacedObject<'data>,
    first_label: usize,
    memory: &Memory<'_>,
    map: &mut CodeMap<'data>,
) {
    let functions = map.labels[first_label..].iter().filter(|label| label.kind == SymbolKind::Text);
    let mut functions = Vec::from_iter(functions.map(|label| (label.address, label.size)));
    functions.sort_unstable();
    let ends = functions.iter().skip(1).map(|&(next, _)| next).chain([u64::MAX]);
    let named = Vec::from_iter(functions.iter().zip(ends).map(|(&(start, size), next)| {
        let left = memory.starting_at(start).map_or(0, |bytes| bytes.len() as u64);
        start..start.saturating_add(left.min(if size == 0 { MOST_UNSIZED_BYTES } else { size })).min(next)
    }));
    map.literals.extend(named.iter().flat_map(|code| literals_of(code, memory)));

    // Espressif strips the symbols of `static` functions from its libraries.
    let named = Ranges::new(named);
    let mut unnamed = Vec::new();
    for (section, extent) in object.code_sections() {
        let mut own_name = section.name().ok().and_then(|name| name.strip_prefix(".text."));
        let gaps = named.gaps_in(&extent).into_iter();
        for code in gaps.flat_map(|gap| windowed_functions(&gap, memory)) {
            unnamed.push((
                own_name.take().filter(|_| !named.overlaps(&extent)).unwrap_or_default(),
                code,
                extent.end,
            ));
        }
    }
    // A literal lies before the code that loads it. Going backwards, a literal that looks like an `entry` instruction
    // is thus known as a literal before it could be taken for a function.
    for (name, code, section_end) in unnamed.into_iter().rev() {
        if map.literals.range(code.start.saturating_sub(3)..=code.start).next().is_none() {
            let end = start_of_pool(&code, map);
            map.literals.extend(literals_of(&(code.start..end), memory));
            map.add_label(name, SymbolKind::Text, code.start, end - code.start, section_end);
        }
    }
}

/// Where the literals start that lie between a function and the next. They must fill at least half of the words from
/// there on, since a lone literal amid code is one that `literals_of` misread.
fn start_of_pool(code: &Range<u64>, map: &CodeMap<'_>) -> u64 {
    let from_the_end = (1..).zip(map.literals.range(code.clone()).rev());
    let dense = from_the_end.filter(|&(count, &literal)| code.end - literal <= 2 * 4 * count);
    dense.last().map_or(code.end, |(_, &literal)| literal)
}

/// The functions in a gap between symbols: each runs from an aligned `entry a1, N` up to the next. `N` is a multiple of
/// 16, and here less than 4 KiB.
fn windowed_functions(gap: &Range<u64>, memory: &Memory<'_>) -> Vec<Range<u64>> {
    let is_entry = |&address: &u64| memory.read(address, 3).is_some_and(|word| word & 0xE0_1FFF == 0x0136);
    let first = gap.start.checked_next_multiple_of(4).unwrap_or(gap.end);
    let end =
        gap.end.min(gap.start.saturating_add(memory.starting_at(gap.start).map_or(0, |it| it.len() as u64)));
    let starts = Vec::from_iter((first..end).step_by(4).filter(is_entry));
    starts.iter().zip(starts.iter().skip(1).chain([&end])).map(|(&start, &end)| start..end).collect()
}

/// The addresses that the `l32r` instructions of a function read. Padding can put the search out of step for a
/// few bytes, so a few may be missing or wrong.
fn literals_of(code: &Range<u64>, memory: &Memory<'_>) -> Vec<u64> {
    let (mut rest, mut found) = (memory.bytes(code).unwrap_or_default(), Vec::new());
    while let &[first, low, high, ..] = rest {
        let address = code.end - rest.len() as u64;
        if first & 0xF == L32R {
            let back = 4 * ((1 << 16) - u64::from(u16::from_le_bytes([low, high])));
            found.extend((address.saturating_add(3) & !3).checked_sub(back));
        }
        let is_padding = first == 0 && (low == 0 || address % 4 == 3);
        rest = &rest[if is_padding { 1 } else { 3 - usize::from(first & 0xF >= 8) }..];
    }
    found
}

/// The functions of the ROM that the linker's scripts name. They count as imports.
pub(super) fn in_rom<'data>(file: &File<'data>) -> impl Iterator<Item = (u64, &'data str)> {
    let absolute = file.symbols().filter(|symbol| symbol.section() == SymbolSection::Absolute);
    let in_rom = absolute.filter(|symbol| ROM.contains(&symbol.address()));
    in_rom.filter_map(|symbol| Some((symbol.address(), symbol.name().ok()?)))
}
