//! Reads the standard sections of a module, and finds its stack pointer.

use wasmparser::{ExternalKind, Parser, Payload, TypeRef, ValType};

use super::{Function, Global, Module};
use crate::image::error::ImageError;
use crate::image::wasm::error::WasmError;
use crate::image::wasm::{Contents, tables};

impl<'data> Module<'data> {
    pub fn parse(data: &'data [u8]) -> Result<Self, WasmError> {
        let mut module = Self::default();
        let (mut custom_sections, mut exports) = (Vec::new(), Vec::new());
        let (mut types_of_bodies, mut in_tables, mut first_data) =
            (Vec::new().into_iter(), Vec::new(), u64::MAX);
        let (mut segments, mut elements) = (None, None);
        for payload in Parser::new(0).parse_all(data) {
            match payload? {
                Payload::ImportSection(imports) => {
                    for import in imports.into_imports() {
                        module.add_import(import?);
                    }
                }
                Payload::TypeSection(section) => module.signatures = tables::signatures(section)?,
                Payload::FunctionSection(types) => {
                    types_of_bodies = types.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter()
                }
                Payload::ElementSection(section) => {
                    in_tables = tables::members(elements.insert(section).clone())?
                }
                Payload::DataSection(section) => {
                    first_data = tables::first_data(segments.insert(section).clone())?
                }
                Payload::MemorySection(memories) => {
                    for memory in memories {
                        module.is_64 |= memory?.memory64;
                    }
                }
                Payload::GlobalSection(globals) => {
                    for global in globals {
                        let wasmparser::Global { ty, init_expr } = global?;
                        module.globals.push(Global { name: "", ty, initial: tables::constant(&init_expr) });
                    }
                }
                Payload::ExportSection(section) => exports = section.into_iter().collect::<Result<_, _>>()?,
                Payload::CodeSectionStart { unchecked_range, .. } => {
                    module.code_start = unchecked_range.start
                }
                Payload::CodeSectionEntry(body) => {
                    let type_index = types_of_bodies.next().unwrap_or_default();
                    module.functions.push(Function { body: Some(body), type_index, ..Function::default() });
                }
                Payload::CustomSection(section) => custom_sections.push(section),
                _ => {}
            }
        }
        for section in &custom_sections {
            module.add_custom(section)?;
        }
        // The exports alone will not do: a regression in any other function would pass unseen.
        let unnamed = module.defined().filter(|(_, function, _)| function.symbols.is_empty()).count();
        if 2 * unnamed > module.defined().count() {
            return Err(ImageError::Stripped.into());
        }
        // The name section keeps only one name of functions that were merged, so the exports supply the others.
        for export in exports.iter().filter(|export| export.kind == ExternalKind::Func) {
            if !module.is_object {
                module.name_function(export.index, export.name);
            }
            if let Some(function) = module.functions.get_mut(export.index as usize) {
                function.is_exported = true;
            }
        }
        for index in in_tables {
            if let Some(function) = module.functions.get_mut(index as usize) {
                function.is_in_table = true;
            }
        }
        module.is_open |= module.is_object || exports.iter().any(|export| export.kind == ExternalKind::Table);
        module.stack_pointer = module.find_stack_pointer()?;
        let stack_top = module.stack_pointer.and_then(|index| module.globals[index as usize].initial);
        module.stack_size = stack_top.filter(|&top| top <= first_data);
        module.contents = Contents::read(segments, elements).filter(|_| !module.is_object && !module.is_64);
        Ok(module)
    }

    fn add_import(&mut self, import: wasmparser::Import<'data>) {
        match import.ty {
            TypeRef::Func(type_index) | TypeRef::FuncExact(type_index) => {
                let symbols = vec![import.name];
                self.functions.push(Function { symbols, type_index, ..Function::default() });
            }
            TypeRef::Global(ty) => self.globals.push(Global { name: import.name, ty, initial: None }),
            TypeRef::Memory(memory) => self.is_64 |= memory.memory64,
            TypeRef::Table(_) => self.is_open = true,
            TypeRef::Tag(_) => {}
        }
    }

    /// Finds the stack pointer by its name, or else as the only global that could be one. Several candidates are an
    /// error, since a wrong guess would make every frame 0.
    fn find_stack_pointer(&self) -> Result<Option<u32>, WasmError> {
        let globals = || (0..).zip(&self.globals);
        if let Some((index, _)) = globals().find(|(_, global)| global.name.ends_with("__stack_pointer")) {
            return Ok(Some(index));
        }
        let is_kept_by_host =
            self.functions.iter().any(|function| function.symbols.contains(&"__wasm_get_stack_pointer"));
        // An object file can only import its stack pointer, as `__stack_pointer`, so no other global is a candidate.
        let mut candidates = globals().filter(|(_, global)| !self.is_object && global.may_be_stack_pointer());
        match (candidates.next(), candidates.next()) {
            (only, None) if !is_kept_by_host => Ok(only.map(|(index, _)| index)),
            _ => Err(WasmError::NoStackPointer),
        }
    }
}

impl Global<'_> {
    fn may_be_stack_pointer(&self) -> bool {
        let is_other = self.name == "__tls_base" || self.name.starts_with("GOT.");
        self.ty.mutable && matches!(self.ty.content_type, ValType::I32 | ValType::I64) && !is_other
    }
}
