//! The routines of an image, and which of them an address leads to.

mod named;
mod routine;
mod unnamed;

use std::collections::BTreeSet;
use std::ops::Range;

use object::SymbolKind;
use rayon::slice::ParallelSliceMut;
use rustc_hash::FxHashMap;

pub(crate) use self::routine::{Extent, Routine};
use super::code_map::CodeMap;
use super::error::ImageError;
use super::memory::Memory;
use super::placed::PlacedObject;
use super::ranges::{Ranges, total_bytes};

pub(crate) struct Routines<'data> {
    all: Vec<Routine<'data>>,
    /// Every piece with the index of its routine, by start address.
    owners: Vec<(Range<u64>, usize)>,
    /// Nearly every call is to the start of a piece, and this spares it the search.
    by_start: FxHashMap<u64, usize>,
    /// The lowest and the highest key of `by_start`. Most numbers in code lie outside them, and so need no lookup.
    bounds: (u64, u64),
    /// What the symbols of routines cover, with the literal pools that their pieces leave out.
    extents: Ranges,
    literals: Ranges,
    /// The source file of each `static` function of C or C++, by its entry address.
    pub files: FxHashMap<u64, &'data str>,
}

impl<'data> Routines<'data> {
    /// Also tells `memory` which of its code is A32, and which bytes among the code are statics.
    /// `literals` are those that are known already.
    pub(super) fn find(
        objects: &[PlacedObject<'data>],
        memory: &mut Memory<'_>,
        literals: BTreeSet<u64>,
    ) -> Result<Self, ImageError> {
        let mut map = CodeMap { literals, ..CodeMap::default() };
        for object in objects {
            map.scope += 1;
            object.container.map_code(object, memory, &mut map)?;
        }
        let CodeMap {
            mut labels,
            data,
            foreign,
            ignored,
            thunks,
            funclets,
            files,
            a32,
            variables,
            literals,
            patches,
            ..
        } = map;
        (memory.a32, memory.variables) = (Ranges::new(a32), Ranges::new(variables));
        let literals = Vec::from_iter(literals.into_iter().map(|word| word..word.saturating_add(4)));
        let mut covered = [&data[..], &ignored, &literals].concat();
        let literals = Ranges::new(literals);
        let (data, foreign) = (Ranges::new(data), Ranges::new(foreign));
        labels.retain(|label| {
            label.kind == SymbolKind::Text
                || label.size > 0
                || !(data.contains(label.address) || literals.contains(label.address))
        });
        labels.par_sort_unstable_by_key(|label| (label.address, std::cmp::Reverse(label.size), label.name));
        let mut all = named::routines(&labels);
        named::add_patches(&mut all, patches);

        let named_bytes = all.iter().map(Routine::code_bytes).fold(0, u64::saturating_add);
        covered.extend(all.iter().flat_map(|routine| routine.pieces.iter().cloned()));
        covered.extend(labels.iter().map(|label| label.address..label.end()));
        let extents = Ranges::new(all.iter().flat_map(|routine| routine.pieces.iter().cloned()).collect());
        all.iter_mut().for_each(|routine| routine.keep_to_code(&data, &foreign));
        let unnamed = unnamed::stretches(objects, memory, &Ranges::new(covered));
        if total_bytes(&unnamed) > named_bytes {
            return Err(ImageError::Stripped);
        }
        all.extend(unnamed.into_iter().map(|piece| Routine::new(Vec::new(), piece, Extent::Unnamed)));

        let pieces = all
            .iter()
            .enumerate()
            .flat_map(|(index, routine)| routine.pieces.iter().map(move |piece| (piece.clone(), index)));
        let mut owners: Vec<_> = pieces.collect();
        owners.sort_unstable_by_key(|(piece, index)| (piece.start, *index));
        let mut routines = Self {
            all,
            owners: Vec::new(),
            by_start: FxHashMap::default(),
            bounds: (u64::MAX, 0),
            extents,
            literals,
            files: files.into_iter().collect(),
        };
        routines.by_start.reserve(owners.len());
        owners.iter().for_each(|(piece, index)| routines.add_start(piece.start, *index));
        routines.owners = owners;
        if !thunks.is_empty() {
            routines.add_named_thunks(&thunks);
        }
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
            self.add_start(address, index);
        }
    }

    fn add_start(&mut self, address: u64, index: usize) {
        self.by_start.insert(address, index);
        self.bounds = (self.bounds.0.min(address), self.bounds.1.max(address));
    }

    /// Makes each thunk lead to the routine that its symbol names. If no routine or several have that name, the thunk
    /// is left for the walk to decode.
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
        if !(self.bounds.0..=self.bounds.1).contains(&address) {
            return None;
        }
        self.by_start.get(&address).copied().filter(|&index| {
            let routine = &self.all[index];
            routine.entry == address || routine.pieces.iter().all(|piece| piece.start != address)
        })
    }

    /// Whether `address` lies in a routine or in its literal pool.
    pub fn covers(&self, address: u64) -> bool {
        self.extents.contains(address)
    }

    /// Whether Xtensa code or a thunk loads this word. Such a word is not counted as an address in the data, since the
    /// walk sees what the code does with it.
    pub(super) fn is_literal(&self, address: u64) -> bool {
        self.literals.contains(address)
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
