//! Finds who takes which address in a linked module, and adds the types of its debug info.

use rustc_hash::{FxHashMap, FxHashSet};
use wasmparser::{FunctionBody, Operator};

use super::vtables::Data;
use crate::image::wasm::{Contents, Module};
use crate::measure::typing::{self, Code};
use crate::model::pointer::{Linkage, TakenAddress, Through};
use crate::model::types::PointerType;
use crate::model::{Function, FunctionId};

/// An `i32.const` with the five bytes that the compiler leaves for the linker to fill in.
const RELOCATED_CONSTANT_BYTES: u64 = 6;
/// From here on, a number needs all five bytes by itself.
const LEAST_LONG_CONSTANT: u64 = 1 << 27;

/// The numbers in a function's code that can be pointers.
#[derive(Default)]
struct Mentions {
    constants: Vec<u64>,
    /// The offsets in its load instructions, which can be addresses of data.
    offsets: Vec<u64>,
}

/// Does nothing unless the module is as the linker wrote it.
pub(super) fn add(module: &Module<'_>, functions: &mut [Function], linkage: &mut Linkage) {
    let Some(contents) = &module.contents else { return };
    let mentions: Option<Vec<_>> = module.defined().map(|(_, _, body)| Mentions::of(body).ok()).collect();
    let Some(mentions) = mentions else { return };
    // A tool that rewrites the code shortens the constants, and then they cannot be told from other numbers.
    if !mentions.iter().flat_map(|it| &it.constants).any(|&it| it < LEAST_LONG_CONSTANT) {
        return;
    }
    let sections = [module.debug_sections()];
    let debug_info = typing::read(&sections);
    let data = Data::find(module, contents, debug_info.as_ref(), mentions.iter().flat_map(Mentions::all));
    let indices = module.defined().map(|(index, _, _)| index);
    let ids: FxHashMap<_, _> = indices.zip(FunctionId::all(functions.len())).collect();
    add_addresses(contents, &data, &mentions, &ids, linkage.addresses.get_or_insert_default());
    if let Some(debug_info) = &debug_info {
        let code = module.defined().zip(&mentions).map(|((_, _, body), own)| Code {
            entry: body.range().start - module.code_start,
            mentions: own.all().collect(),
            vtables: Vec::new(),
        });
        let mut code: Vec<_> = code.collect();
        for (&start, vtable) in &data.vtables {
            vtable
                .slots
                .iter()
                .filter_map(|(_, it)| ids.get(it))
                .for_each(|&id| code[id].vtables.push(start));
        }
        typing::add(debug_info, &code, functions, linkage);
    }
}

/// `addresses` has the entries of the table, and `ids` the function that each index of the module stands for.
fn add_addresses(
    contents: &Contents<'_>,
    data: &Data,
    mentions: &[Mentions],
    ids: &FxHashMap<usize, FunctionId>,
    addresses: &mut Vec<TakenAddress>,
) {
    let id = |index: usize| ids.get(&index).copied();
    let of_vtables = data.vtables.iter().map(|(&start, vtable)| {
        let slots = vtable.slots.iter().filter_map(|&(slot, it)| Some((Through::Slot(slot), id(it)?)));
        let types = vtable.traits.iter().map(|name| PointerType::Trait(name.as_str().into())).collect();
        (
            start,
            TakenAddress { functions: slots.collect(), is_in_data: true, types, ..TakenAddress::default() },
        )
    });
    let mut vtables: FxHashMap<_, _> = of_vtables.filter(|(_, it)| !it.functions.is_empty()).collect();
    let methods: FxHashSet<_> = vtables.values().flat_map(|it| &it.functions).map(|&(_, id)| id).collect();

    // For each function: the functions that get hold of its address, and how many places besides vtables have it.
    let (mut takers, mut uses) = (vec![Vec::new(); ids.len()], vec![0; ids.len()]);
    data.pointers.values().copied().filter_map(id).for_each(|it| uses[it] += 1);
    for (taker, own) in FunctionId::all(ids.len()).zip(mentions) {
        let taken = own.constants.iter().filter_map(|it| contents.table.get(it).copied());
        taken.clone().filter_map(id).for_each(|it| uses[it] += 1);
        let read = own.all().flat_map(|address| data.functions_at(address));
        taken.chain(read).filter_map(id).for_each(|it| takers[it].push(taker));
        for address in &own.constants {
            vtables.entry(*address).and_modify(|vtable| vtable.takers.push(taker));
        }
    }
    for address in &mut *addresses {
        let [(_, id)] = address.functions[..] else { continue };
        address.takers = std::mem::take(&mut takers[id]);
        address.is_only_method = uses[id] == 0 && methods.contains(&id);
        address.may_be_merged = uses[id] != 1 || methods.contains(&id);
    }
    addresses.extend(vtables.into_values());
}

impl Mentions {
    fn of(body: &FunctionBody<'_>) -> wasmparser::Result<Self> {
        let (mut found, mut operators) = (Self::default(), body.get_operators_reader()?);
        while !operators.eof() {
            let start = operators.original_position();
            match operators.read()? {
                Operator::I32Const { value }
                    if operators.original_position() - start == RELOCATED_CONSTANT_BYTES =>
                {
                    found.constants.push(value.cast_unsigned().into());
                }
                Operator::I32Load { memarg } | Operator::I64Load { memarg }
                    if operators.original_position() - start > RELOCATED_CONSTANT_BYTES =>
                {
                    found.offsets.push(memarg.offset);
                }
                _ => {}
            }
        }
        Ok(found)
    }

    fn all(&self) -> impl Iterator<Item = u64> {
        self.constants.iter().chain(&self.offsets).copied()
    }
}
