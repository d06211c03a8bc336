//! Lists the addresses that a program hands around, and marks the functions that are entered from outside.

use std::collections::{BTreeMap, BTreeSet};

use super::vtables::Vtables;
use super::walk::{How, Mention};
use crate::image::dwarf::DebugInfo;
use crate::image::{Image, VectorTable};
use crate::model::firmware::Mark;
use crate::model::pointer::{Entry, Linkage, TakenAddress, Through};
use crate::model::types::PointerType;
use crate::model::{Callee, Function, FunctionId, Origin};
use crate::name;
use crate::runtime::cortex_m_rt::is_default_handler;
use crate::runtime::{c::LOADERS, rust_std::pointers::is_of_trait};

/// Further from the start of a table, a function is more likely in an array than in a struct.
const MOST_TABLE_WORDS: u32 = 32;
const NMI_AND_HARD_FAULT: [u32; 2] = [2, 3];

struct Addresses<'a, 'data> {
    image: &'a Image<'data>,
    vtables: &'a Vtables,
    of_functions: BTreeMap<usize, TakenAddress>,
    of_imports: BTreeMap<&'data str, TakenAddress>,
    of_vtables: Vec<TakenAddress>,
    /// For each vtable: the first slot that something points to directly. Other data is taken to start there.
    ends: Vec<u32>,
}

/// `stored` has the addresses in the data, and `mentions` those in the code of each function.
pub(super) fn linkage(
    image: &Image<'_>,
    vtables: &Vtables,
    stored: &[(u64, u64)],
    mentions: &[Vec<Mention>],
    debug_info: Option<&DebugInfo<'_>>,
    functions: &mut [Function],
) -> Linkage {
    let vector_table = image.vector_table();
    add_entries(image, vector_table.as_ref(), functions);
    let traits_at = |address| {
        let names = debug_info.into_iter().flat_map(|it| it.traits_at(address));
        Vec::from_iter(BTreeSet::from_iter(names).into_iter().map(|name| PointerType::Trait(name.into())))
    };
    let of_vtables = vtables.all.iter().map(|vtable| TakenAddress {
        functions: vtable
            .slots
            .iter()
            .map(|&(slot, it)| (Through::Slot(slot), FunctionId::new(it)))
            .collect(),
        types: traits_at(vtable.start),
        ..TakenAddress::default()
    });
    let mut addresses = Addresses {
        image,
        vtables,
        of_functions: BTreeMap::new(),
        of_imports: BTreeMap::new(),
        of_vtables: of_vtables.collect(),
        ends: vec![u32::MAX; vtables.all.len()],
    };
    for (taker, mentioned) in FunctionId::all(mentions.len()).zip(mentions) {
        for places in mentioned.chunk_by(|a, b| a.address == b.address) {
            let Some(entry) = addresses.entry(places[0].address) else { continue };
            entry.may_be_merged |=
                !entry.takers.is_empty() || places.windows(2).any(|it| it[0].how == it[1].how);
            let is_spill = places.iter().all(|place| place.how == How::Spilled);
            entry.may_be_spill = is_spill && (entry.may_be_spill || entry.takers.is_empty());
            entry.takers.push(taker);
        }
    }
    let mentioned = mentions.iter().flatten().map(|mention| mention.address);
    let table_starts: BTreeSet<_> = mentioned
        .chain(stored.iter().map(|&(_, address)| address))
        .filter(|it| vtables.extent.contains(it))
        .collect();
    let is_vector = |place| vector_table.as_ref().is_some_and(|table| table.extent.contains(&place));
    let is_method = |place, address| vtables.word_at(place).is_some() && image.routine_at(address).is_some();
    for &(place, address) in stored.iter().filter(|&&(place, it)| !is_vector(place) && !is_method(place, it))
    {
        let Some(entry) = addresses.entry(address) else { continue };
        // An address in a literal pool does not count as data. Only the pool's own function reads it, and that
        // function is already among the takers.
        if !entry.takers.is_empty() && image.routines.covers(place) {
            continue;
        }
        entry.may_be_merged |= entry.is_in_data || !entry.takers.is_empty();
        entry.is_in_data = true;
        let start = table_starts.range(..=place).next_back().filter(|_| image.routine_at(address).is_some());
        let word = start
            .and_then(|start| u32::try_from((place - start) / u64::from(image.platform.word_bytes)).ok());
        entry.words.extend(word.filter(|word| *word < MOST_TABLE_WORDS && !entry.words.contains(word)));
    }
    addresses.free_what_is_no_method(functions);

    let loads_code = |function: &Function| {
        let is_loader =
            |callee: &Callee| matches!(callee, Callee::Import(name) if LOADERS.contains(&&**name));
        function.origin != Origin::Std && function.calls.iter().any(|call| is_loader(&call.callee))
    };
    let Addresses { mut of_functions, mut of_imports, mut of_vtables, .. } = addresses;
    of_functions.values_mut().for_each(|address| address.words.sort_unstable());
    of_vtables.iter_mut().chain(of_imports.values_mut()).for_each(|address| address.may_be_merged = false);
    let ((stack_size, stack_source), ram) = (image.stack_size().unzip(), image.ram());
    Linkage {
        is_open: image.is_library() || functions.iter().any(loads_code),
        stack_size,
        stack_source,
        heap_size: ram.as_ref().and_then(|ram| ram.heap),
        statics: if ram.is_some() { image.statics() } else { Vec::new() },
        addresses: Some(
            of_functions.into_values().chain(of_imports.into_values()).chain(of_vtables).collect(),
        ),
        ..Linkage::default()
    }
}

fn add_entries(image: &Image<'_>, vector_table: Option<&VectorTable>, functions: &mut [Function]) {
    let handlers = || vector_table.iter().flat_map(|table| &table.handlers);
    let exports = image.exports().into_iter().map(|index| (index, Entry::Export));
    let entered = handlers().map(|&(index, vector)| {
        (index, if NMI_AND_HARD_FAULT.contains(&vector) { Entry::Fault } else { Entry::Interrupt })
    });
    let start = image.start().filter(|_| !image.is_library()).map(|index| (index, Entry::Start));
    for (index, entry) in exports.chain(entered).chain(start) {
        let known = &mut functions[index].entry;
        *known = Some(known.map_or(entry, |known| known.min(entry)));
    }
    // Handlers with the same code are merged, and can still preempt each other.
    let mut seen = BTreeSet::new();
    for &(index, _) in handlers().filter(|&&(index, _)| !seen.insert(index)) {
        functions[index].more_vectors += u16::from(!is_default_handler(&functions[index]));
    }
    // Code that the walk cannot read may use the FPU too.
    if let Some(start) = image.start().filter(|_| image.platform.has_fpu) {
        let marks = &mut functions[start].marks;
        if let Err(place) = marks.binary_search(&Mark::UsesFloats) {
            marks.insert(place, Mark::UsesFloats);
        }
    }
}

impl Addresses<'_, '_> {
    /// `None` for an address at which no function, import or vtable starts.
    fn entry(&mut self, address: u64) -> Option<&mut TakenAddress> {
        if let Some(symbol) = self.image.imports.get(&address) {
            let import =
                || TakenAddress { import: Some(name::demangle(symbol).name), ..TakenAddress::default() };
            return Some(self.of_imports.entry(symbol).or_insert_with(import));
        }
        match (self.image.routine_at(address), self.vtables.word_at(address)) {
            (Some(routine), _) => Some(self.of_function(routine)),
            (_, Some((vtable, 0))) => Some(&mut self.of_vtables[vtable]),
            (_, Some((vtable, slot))) => {
                self.ends[vtable] = self.ends[vtable].min(slot);
                None
            }
            _ => None,
        }
    }

    fn of_function(&mut self, routine: usize) -> &mut TakenAddress {
        let functions = vec![(Through::Variable, FunctionId::new(routine))];
        self.of_functions.entry(routine).or_insert(TakenAddress { functions, ..TakenAddress::default() })
    }

    /// A plain table of functions can follow a vtable, or look like one. Where that may be so, its members count
    /// both as methods and as plain function pointers.
    fn free_what_is_no_method(&mut self, functions: &[Function]) {
        for (index, vtable) in self.vtables.all.iter().enumerate() {
            let (taken, end) = (&self.of_vtables[index], self.ends[index]);
            let mut own = vtable.slots.iter().filter(|&&(slot, _)| slot < end);
            let is_real = (taken.is_in_data || !taken.takers.is_empty())
                && (!taken.types.is_empty() || own.any(|&(_, routine)| is_of_trait(&functions[routine])));
            for &(_, routine) in vtable.slots.iter().filter(|&&(slot, _)| slot >= end || !is_real) {
                self.of_function(routine).is_in_data = true;
            }
        }
    }
}
