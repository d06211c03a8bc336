//! One module or object file: its functions, and its stack pointer.

mod custom;
mod parse;

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use wasmparser::{FunctionBody, GlobalType};

use super::Contents;
use crate::image::{dwarf, lines};
use crate::location::Location;

#[derive(Default)]
pub(crate) struct Module<'data> {
    /// By function index, so the imports come first.
    pub functions: Vec<Function<'data>>,
    /// The index of the global that is the stack pointer. `None` if no function has a frame.
    pub stack_pointer: Option<u32>,
    /// By type index: a hash of the type, which does not change with the order of types.
    pub signatures: Vec<u32>,
    /// Whether another file can put functions into its tables.
    pub is_open: bool,
    /// Known only if the stack comes first in memory, as Rust lays it out.
    pub stack_size: Option<u64>,
    /// The initial memory and table. `None` unless this is a linked 32-bit module whose segments have fixed places.
    pub contents: Option<Contents<'data>>,
    globals: Vec<Global<'data>>,
    pub(super) is_64: bool,
    pub is_object: bool,
    pub(super) rustc: Option<&'data str>,
    /// Debug info counts addresses from here.
    pub code_start: u64,
    custom_sections: FxHashMap<&'data str, &'data [u8]>,
}

#[derive(Default)]
pub(crate) struct Function<'data> {
    pub symbols: Vec<&'data str>,
    /// The symbols that other object files can call, and whether each is weak.
    pub global_symbols: Vec<(&'data str, bool)>,
    /// `None` for an import.
    pub body: Option<FunctionBody<'data>>,
    pub type_index: u32,
    pub is_exported: bool,
    pub is_in_table: bool,
}

struct Global<'data> {
    name: &'data str,
    ty: GlobalType,
    initial: Option<u64>,
}

impl<'data> Module<'data> {
    /// The functions that have code, each with its index.
    pub fn defined(&self) -> impl Iterator<Item = (usize, &Function<'data>, &FunctionBody<'data>)> {
        let functions = self.functions.iter().enumerate();
        functions.filter_map(|(index, function)| Some((index, function, function.body.as_ref()?)))
    }

    /// Where each function starts in the source, by its index, as far as there is debug info.
    pub fn source_lines(&self) -> FxHashMap<usize, Location> {
        let (entries, indices): (Vec<_>, Vec<_>) =
            self.defined().map(|(index, _, body)| (body.range().start - self.code_start, index)).unzip();
        let lines = lines::in_sections(|name| self.custom_section(name), &entries).into_iter();
        lines.filter_map(|(entry, line)| Some((indices[entries.binary_search(&entry).ok()?], line))).collect()
    }

    pub fn debug_sections(&self) -> dwarf::Sections<'data> {
        dwarf::Sections::load(true, |name| self.custom_section(name))
    }

    fn custom_section(&self, name: &str) -> Option<Cow<'data, [u8]>> {
        self.custom_sections.get(name).map(|&data| data.into())
    }
}
