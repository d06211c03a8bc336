//! Turns symbols into routines: one for each address, with all its names and split-off pieces.

use std::ops::Range;

use object::{Object, ObjectSection, ObjectSymbol, Section, SectionKind, SymbolKind};
use rayon::slice::ParallelSliceMut;
use rustc_hash::FxHashMap;

use super::relocatable::PlacedObject;
use super::{ImageError, Memory, elf};

/// A shorter stretch between symbols is alignment or a literal, not a function.
const LEAST_UNNAMED_BYTES: usize = 64;
/// How many later labels a routine with no size may run through. The limit keeps the work linear.
const MOST_INNER_LABELS: usize = 32;

/// The machine code of one function.
pub(crate) struct Routine<'data> {
    pub symbols: Vec<&'data str>,
    pub entry: u64,
    /// Sorted by address. There are several where the compiler split off cold code.
    pub pieces: Vec<Range<u64>>,
    /// Places in the pieces that the system calls with a stack of their own: exception funclets.
    pub other_entries: Vec<u64>,
    pub extent: Extent,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    /// The symbol gives the size, so all the code in the pieces is this function's.
    Sized,
    /// An assembly label. The piece may run on into other functions.
    Open,
    /// Code that no symbol covers. Nothing says where functions start in it.
    Unnamed,
}

pub(crate) struct Routines<'data> {
    all: Vec<Routine<'data>>,
    /// Every piece with the index of its routine, by start address.
    owners: Vec<(Range<u64>, usize)>,
    /// Nearly every call is to the start of a piece, and this spares it the search.
    by_start: FxHashMap<u64, usize>,
}

struct Label<'data> {
    name: &'data str,
    address: u64,
    size: u64,
    kind: SymbolKind,
    section_end: u64,
    /// Tells apart the local symbols of different source files.
    scope: usize,
}

impl<'data> Routines<'data> {
    pub(super) fn find(objects: &[PlacedObject<'data>], memory: &Memory<'_>) -> Result<Self, ImageError> {
        let mut labels = labels(objects)?;
        labels.par_sort_unstable_by_key(|label| (label.address, std::cmp::Reverse(label.size), label.name));
        let mut all = join_pieces(routines_of(&labels));

        let mut covered: Vec<_> = all.iter().flat_map(|routine| routine.pieces.iter().cloned()).collect();
        let named_bytes = total_bytes(&covered);
        covered.extend(labels.iter().map(|label| label.address..label.end()));
        let unnamed = unnamed_code(objects, memory, covered);
        if total_bytes(&unnamed) > named_bytes {
            return Err(ImageError::Stripped);
        }
        all.extend(unnamed.into_iter().map(|piece| Routine {
            symbols: Vec::new(),
            entry: piece.start,
            pieces: vec![piece],
            other_entries: Vec::new(),
            extent: Extent::Unnamed,
        }));

        let pieces = all
            .iter()
            .enumerate()
            .flat_map(|(index, routine)| routine.pieces.iter().map(move |piece| (piece.clone(), index)));
        let mut owners: Vec<_> = pieces.collect();
        owners.sort_unstable_by_key(|(piece, index)| (piece.start, *index));
        let by_start = owners.iter().map(|(piece, index)| (piece.start, *index)).collect();
        Ok(Self { all, owners, by_start })
    }

    pub fn all(&self) -> &[Routine<'data>] {
        &self.all
    }

    /// The index of the routine that `address` lies in.
    pub fn containing(&self, address: u64) -> Option<usize> {
        if let Some(&index) = self.by_start.get(&address) {
            return Some(index);
        }
        let following = self.owners.partition_point(|(piece, _)| piece.start <= address);
        let (piece, index) = &self.owners[following.checked_sub(1)?];
        piece.contains(&address).then_some(*index)
    }
}

impl Routine<'_> {
    pub fn code_bytes(&self) -> u64 {
        total_bytes(&self.pieces)
    }
}

impl Label<'_> {
    fn end(&self) -> u64 {
        self.address.saturating_add(self.size).min(self.section_end)
    }

    fn is_plain(&self) -> bool {
        self.size == 0 && self.kind != SymbolKind::Text
    }
}

fn total_bytes(ranges: &[Range<u64>]) -> u64 {
    ranges.iter().fold(0, |total, range| total.saturating_add(range.end.saturating_sub(range.start)))
}

fn code_sections<'a, 'data>(
    object: &'a PlacedObject<'data>,
) -> impl Iterator<Item = (Section<'data, 'a>, Range<u64>)> {
    let sections = object
        .file
        .sections()
        .filter(|section| section.kind() == SectionKind::Text && !elf::holds_stubs(section));
    sections.map(|section| {
        let start = object.section_address(&section);
        let end = start.saturating_add(section.size());
        (section, start..end)
    })
}

fn labels<'data>(objects: &[PlacedObject<'data>]) -> Result<Vec<Label<'data>>, ImageError> {
    let mut labels = Vec::new();
    let mut scope = 0;
    for object in objects {
        let sections: FxHashMap<_, _> =
            code_sections(object).map(|(section, range)| (section.index(), range)).collect();
        scope += 1;
        for symbol in object.file.symbols() {
            let kind = symbol.kind();
            scope += usize::from(kind == SymbolKind::File);
            let Some(section) = symbol.section_index().and_then(|index| sections.get(&index)) else {
                continue;
            };
            let (name, address) = (symbol.name()?, object.symbol_address(&symbol));
            let is_marker = kind != SymbolKind::Text
                && (name.is_empty() || name.starts_with(".L") || name.starts_with('$'));
            if section.contains(&address) && !is_marker {
                labels.push(Label {
                    name,
                    address,
                    size: symbol.size(),
                    kind,
                    section_end: section.end,
                    scope,
                });
            }
        }
    }
    Ok(labels)
}

/// One routine for each address that has a function, with the scope of its symbol.
fn routines_of<'data>(labels: &[Label<'data>]) -> Vec<(Routine<'data>, usize)> {
    let places: Vec<_> = labels.chunk_by(|a, b| a.address == b.address).collect();
    let mut routines = Vec::with_capacity(places.len());
    let mut sized_until = 0;
    for (index, place) in places.iter().enumerate() {
        let largest = &place[0];
        let inside_another = largest.address < sized_until;
        sized_until = sized_until.max(largest.end());
        let has_function = place.iter().any(|label| label.kind == SymbolKind::Text);
        if !has_function && (inside_another || largest.kind == SymbolKind::Data) {
            continue;
        }
        let (end, extent) = if largest.size > 0 {
            (largest.end(), Extent::Sized)
        } else {
            let mut later = places[index + 1..].iter().enumerate();
            let boundary = later
                .find(|(passed, place)| *passed == MOST_INNER_LABELS || !place.iter().all(Label::is_plain));
            (boundary.map_or(u64::MAX, |(_, place)| place[0].address).min(largest.section_end), Extent::Open)
        };
        // A plain label at the start of a function is a linker's marker, such as `_stext`.
        let names = place.iter().filter(|label| !has_function || label.kind == SymbolKind::Text);
        let symbols = names.map(|label| label.name).collect();
        let piece = largest.address..end;
        routines.push((
            Routine {
                symbols,
                entry: largest.address,
                pieces: vec![piece],
                other_entries: Vec::new(),
                extent,
            },
            largest.scope,
        ));
    }
    routines
}

/// The symbol that `parse.cold`, `parse.cold.1` or `parse.warm` was split from.
fn parent_symbol(symbol: &str) -> Option<&str> {
    let unnumbered =
        symbol.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix('.').unwrap_or(symbol);
    let parent = unnumbered.strip_suffix(".cold").or_else(|| unnumbered.strip_suffix(".warm"))?;
    Some(parent_symbol(parent).unwrap_or(parent))
}

fn join_pieces(routines: Vec<(Routine<'_>, usize)>) -> Vec<Routine<'_>> {
    let is_piece =
        |routine: &Routine<'_>| routine.symbols.iter().all(|symbol| parent_symbol(symbol).is_some());
    let (pieces, mut parents): (Vec<_>, Vec<_>) =
        routines.into_iter().partition(|(routine, _)| is_piece(routine));
    let mut by_symbol = FxHashMap::default();
    if !pieces.is_empty() {
        for (index, (routine, scope)) in parents.iter().enumerate() {
            by_symbol.extend(
                routine
                    .symbols
                    .iter()
                    .flat_map(|&symbol| [((symbol, Some(*scope)), index), ((symbol, None), index)]),
            );
        }
    }
    for (piece, scope) in pieces {
        let names = piece.symbols.iter().filter_map(|symbol| parent_symbol(symbol));
        match names.flat_map(|name| [(name, Some(scope)), (name, None)]).find_map(|key| by_symbol.get(&key)) {
            Some(&parent) => parents[parent].0.pieces.extend(piece.pieces),
            None => parents.push((piece, scope)),
        }
    }
    let mut routines: Vec<_> = parents.into_iter().map(|(routine, _)| routine).collect();
    for routine in &mut routines {
        routine.pieces.sort_unstable_by_key(|piece| piece.start);
    }
    routines
}

/// The stretches of code that no symbol covers, as a partial strip leaves them.
fn unnamed_code(
    objects: &[PlacedObject<'_>],
    memory: &Memory<'_>,
    mut covered: Vec<Range<u64>>,
) -> Vec<Range<u64>> {
    covered.sort_unstable_by_key(|range| range.start);
    let mut gaps = Vec::new();
    let sections = objects.iter().flat_map(code_sections);
    for (_, section) in sections.filter(|(section, _)| !elf::holds_leftovers(section)) {
        let inside = &covered[covered.partition_point(|range| range.start < section.start)..];
        let mut position = section.start;
        for range in
            inside.iter().take_while(|range| range.start < section.end).chain([&(section.end..section.end)])
        {
            if range.start > position {
                gaps.push(position..range.start);
            }
            position = position.max(range.end);
        }
    }
    gaps.retain(|gap| {
        memory.bytes(gap).is_some_and(|bytes| bytes.len() >= LEAST_UNNAMED_BYTES && !is_filler(bytes))
    });
    gaps
}

/// Padding repeats a few no-op or trap instructions, so it has few distinct bytes.
fn is_filler(bytes: &[u8]) -> bool {
    let mut seen = [false; 256];
    for &byte in bytes {
        seen[usize::from(byte)] = true;
    }
    seen.iter().filter(|&&seen| seen).count() <= 12
}
