//! Measures WebAssembly modules, and links the calls between those of an archive.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::Lines;
use super::arch::wasm::read;
use crate::batch::{Call, Callee, Function, Location, name};
use crate::image::wasm::Module;
use crate::units::Bytes;

pub(crate) fn measure(modules: &[Module<'_>], lines: Lines) -> Vec<Function> {
    let defined: Vec<_> = (modules.iter().enumerate())
        .flat_map(|(file, module)| {
            module.defined().map(move |(index, function, body)| (file, index, function, body))
        })
        .collect();
    let (mut by_index, mut by_symbol) = (FxHashMap::default(), FxHashMap::default());
    for (position, &(file, index, function, _)) in defined.iter().enumerate() {
        by_index.insert((file, index), position);
        for &(symbol, is_weak) in &function.global_symbols {
            if !(is_weak && by_symbol.contains_key(symbol)) {
                by_symbol.insert(symbol, position);
            }
        }
    }
    let callee = |file: usize, index: u32| {
        if let Some(&position) = by_index.get(&(file, index as usize)) {
            return Some(Callee::Function(position));
        }
        let symbol = modules[file].functions.get(index as usize)?.symbols.first()?;
        let definition = by_symbol.get(symbol).copied().map(Callee::Function);
        Some(definition.unwrap_or_else(|| Callee::Import(name::demangle(symbol).name)))
    };
    let sources: Vec<_> =
        modules.par_iter().filter(|_| lines == Lines::Read).map(Module::source_lines).collect();
    let functions = defined.par_iter().map(|&(file, index, function, body)| {
        let (frame, sites) = read(body, modules[file].stack_pointer);
        let calls = sites.into_iter().map(|site| Call {
            callee: site.callee.and_then(|index| callee(file, index)).unwrap_or(Callee::Indirect),
            offset: site.depth,
            is_tail: site.is_tail,
        });
        let source = sources.get(file).and_then(|lines| lines.get(&index));
        Function {
            location: source.map(|source| Location { file: source.file.clone(), line: source.line }),
            code_size: Some(Bytes(body.as_bytes().len() as u64)),
            calls: calls.collect(),
            ..Function::of_symbols(&function.symbols, frame)
        }
    });
    functions.collect()
}
