//! A program in memory, whichever container it came from.

use object::{Object, ObjectKind, ObjectSymbol, SymbolKind};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::dwarf;
use super::memory::Memory;
use super::placed::PlacedObject;
use super::platform::Platform;
use super::routines::Routines;
use crate::location::Location;

/// A program as it lies in memory. Object files are linked together first.
pub(crate) struct Image<'data> {
    pub platform: Platform,
    pub memory: Memory<'data>,
    pub routines: Routines<'data>,
    /// The addresses, most of them made up, that stand for functions of other files.
    pub imports: FxHashMap<u64, &'data str>,
    pub(super) objects: Vec<PlacedObject<'data>>,
}

impl<'data> Image<'data> {
    /// Whether its addresses are the file's own. Those of an object file are made up.
    pub fn is_linked(&self) -> bool {
        self.objects.iter().all(|object| object.file.kind() != ObjectKind::Relocatable)
    }

    /// Whether the image can be loaded at any address, so that no plain number in its code is an address.
    pub fn is_position_independent(&self) -> bool {
        self.objects.iter().all(PlacedObject::is_position_independent)
    }

    /// Where each routine starts in the source, by entry address, as far as there is debug info.
    pub fn source_lines(&self) -> FxHashMap<u64, Location> {
        let mut entries: Vec<u64> = self.routines.all().iter().map(|routine| routine.entry).collect();
        entries.sort_unstable();
        self.objects
            .par_iter()
            .flat_map_iter(|object| object.container.source_lines(object, &entries))
            .collect()
    }

    /// The size of each piece of data whose symbol states one, by its address.
    pub fn data_sizes(&self) -> FxHashMap<u64, u64> {
        let sizes = self.objects.iter().flat_map(|object| {
            let data = object.file.symbols().filter(|it| it.kind() == SymbolKind::Data && it.size() > 0);
            data.filter(|it| it.is_definition()).map(|symbol| (object.symbol_address(&symbol), symbol.size()))
        });
        // Of two symbols at one address, the larger comes last and stays.
        let mut sizes: Vec<_> = sizes.collect();
        sizes.sort_unstable();
        sizes.into_iter().collect()
    }

    /// The debug sections of each file. `stored` is the result of `stored_addresses`, which is needed to find the
    /// vtables of a Mach-O program.
    pub fn debug_sections(&self, stored: &[(u64, u64)]) -> Vec<dwarf::Sections<'data>> {
        self.objects.iter().flat_map(|object| object.container.debug_sections(object, stored)).collect()
    }
}
