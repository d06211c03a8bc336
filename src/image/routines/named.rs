//! Turns labels into routines: one for each address, with all its names and split-off pieces.

use std::collections::BTreeMap;
use std::ops::Range;

use object::SymbolKind;
use rustc_hash::FxHashMap;

use super::routine::{Extent, Routine};
use crate::image::code_map::Label;
use crate::runtime;

/// How many later labels a routine with no size may run through. The limit keeps the work linear.
const MOST_INNER_LABELS: usize = 32;

/// The routines that the labels name. `labels` must be sorted by address, then largest first.
pub(super) fn routines<'data>(labels: &[Label<'data>]) -> Vec<Routine<'data>> {
    join_pieces(routines_of(labels))
}

/// Each patch becomes a piece of the routine that it jumps back to.
pub(super) fn add_patches(routines: &mut [Routine<'_>], patches: Vec<(Range<u64>, u64)>) {
    let mut by_return = BTreeMap::from_iter(patches.into_iter().map(|(patch, back)| (back, patch)));
    for routine in routines {
        if by_return.is_empty() {
            return;
        }
        for piece in routine.pieces.clone().into_iter().filter(|piece| !piece.is_empty()) {
            while let Some((&back, _)) = by_return.range(piece.start + 1..=piece.end).next() {
                routine.pieces.extend(by_return.remove(&back));
            }
        }
        routine.pieces.sort_unstable_by_key(|piece| piece.start);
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
        // A plain label at the start of a function is a linker's marker, such as `_stext`. ST's default
        // handler is such a label too, and only its aliases have a type.
        let is_name =
            |label: &&Label<'_>| label.kind == SymbolKind::Text || runtime::is_preferred_name(label.name);
        let names = place.iter().filter(|label| !has_function || is_name(label));
        let symbols = names.map(|label| label.name).filter(|name| !name.is_empty()).collect();
        routines.push((Routine::new(symbols, largest.address..end, extent), largest.scope));
    }
    routines
}

/// The symbol that `parse.cold`, `parse.cold.1` or `parse.warm` was split from.
fn parent_symbol(symbol: &str) -> Option<&str> {
    let parents = std::iter::successors(Some(symbol), |piece| {
        let unnumbered =
            piece.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix('.').unwrap_or(piece);
        unnumbered.strip_suffix(".cold").or_else(|| unnumbered.strip_suffix(".warm"))
    });
    parents.skip(1).last()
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
            for &symbol in &routine.symbols {
                by_symbol.extend([((symbol, Some(*scope)), index), ((symbol, None), index)]);
            }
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
