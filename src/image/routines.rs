//! Turns symbols into routines: one for each address, with all its names and split-off pieces.

use std::collections::BTreeSet;
use std::ops::Range;

use object::SymbolKind;
use rayon::slice::ParallelSliceMut;
use rustc_hash::FxHashMap;

use super::container::{Label, Survey};
use super::placed::PlacedObject;
use super::ranges::{Ranges, total_bytes};
use super::{ImageError, Memory};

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
    /// Code that cannot be walked: no symbol says where functions start in it, or it is not
    /// in the platform's instruction set.
    Unnamed,
}

pub(crate) struct Routines<'data> {
    all: Vec<Routine<'data>>,
    /// Every piece with the index of its routine, by start address.
    owners: Vec<(Range<u64>, usize)>,
    /// Nearly every call is to the start of a piece, and this spares it the search.
    by_start: FxHashMap<u64, usize>,
}

impl<'data> Routines<'data> {
    pub(super) fn find(objects: &[PlacedObject<'data>], memory: &Memory<'_>) -> Result<Self, ImageError> {
        let mut survey = Survey::default();
        for object in objects {
            survey.scope += 1;
            object.container.survey(object, memory, &mut survey)?;
        }
        let Survey { mut labels, data, foreign, ignored, thunks, funclets, .. } = survey;
        let mut covered = [&data[..], &ignored].concat();
        let (data, foreign) = (Ranges::new(data), Ranges::new(foreign));
        labels.retain(|label| {
            label.kind == SymbolKind::Text || label.size > 0 || !data.contains(label.address)
        });
        labels.par_sort_unstable_by_key(|label| (label.address, std::cmp::Reverse(label.size), label.name));
        let mut all = join_pieces(routines_of(&labels));

        let named_bytes = all.iter().map(Routine::code_bytes).fold(0, u64::saturating_add);
        covered.extend(all.iter().flat_map(|routine| routine.pieces.iter().cloned()));
        covered.extend(labels.iter().map(|label| label.address..label.end()));
        all.iter_mut().for_each(|routine| routine.keep_to_code(&data, &foreign));
        let unnamed = unnamed_code(objects, memory, &Ranges::new(covered));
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
        let mut routines = Self { all, owners, by_start };
        routines.add_named_thunks(&thunks);
        for entry in BTreeSet::from_iter(funclets) {
            if let Some(parent) = routines.containing(entry) {
                routines.all[parent].other_entries.push(entry);
            }
        }
        Ok(routines)
    }

    /// Makes `address` lead to the routine that `target` lies in.
    pub(super) fn add_thunk(&mut self, address: u64, target: u64) {
        if let Some(index) = self.containing(target) {
            self.by_start.insert(address, index);
        }
    }

    /// Where the name is not that of exactly one routine, the walk reads the thunk's code.
    fn add_named_thunks(&mut self, thunks: &[(u64, &str)]) {
        let mut targets: FxHashMap<_, _> = thunks.iter().map(|&(_, symbol)| (symbol, Vec::new())).collect();
        for routine in &self.all {
            for symbol in &routine.symbols {
                targets.get_mut(*symbol).into_iter().for_each(|entries| entries.push(routine.entry));
            }
        }
        for (address, symbol) in thunks {
            if let [entry] = targets[symbol][..] {
                self.add_thunk(*address, entry);
            }
        }
    }

    pub fn all(&self) -> &[Routine<'data>] {
        &self.all
    }

    /// The index of the routine whose entry this is, or that a thunk here leads to.
    pub fn entered_at(&self, address: u64) -> Option<usize> {
        self.by_start.get(&address).copied().filter(|&index| {
            let routine = &self.all[index];
            routine.entry == address || routine.pieces.iter().all(|piece| piece.start != address)
        })
    }

    /// The index of the routine that `address` lies in, or that a thunk there leads to.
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

    fn keep_to_code(&mut self, data: &Ranges, foreign: &Ranges) {
        if data.contains(self.entry) || self.pieces.iter().any(|piece| foreign.overlaps(piece)) {
            self.extent = Extent::Unnamed;
        } else if self.pieces.iter().any(|piece| data.overlaps(piece)) {
            self.pieces = self.pieces.iter().flat_map(|piece| data.gaps_in(piece)).collect();
        }
    }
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
        let symbols = names.map(|label| label.name).filter(|name| !name.is_empty()).collect();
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
        by_symbol.reserve(2 * parents.iter().map(|(routine, _)| routine.symbols.len()).sum::<usize>());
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
fn unnamed_code(objects: &[PlacedObject<'_>], memory: &Memory<'_>, covered: &Ranges) -> Vec<Range<u64>> {
    let sections = objects.iter().flat_map(PlacedObject::code_sections);
    let mut gaps: Vec<_> = sections.flat_map(|(_, section)| covered.gaps_in(&section)).collect();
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
