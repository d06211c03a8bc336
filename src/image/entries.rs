//! Where a program is entered from outside.

use std::ops::Range;

use object::{ExportTarget, File, Object, ObjectKind, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};

use super::loaded::Image;

use crate::runtime::c::ENTRY_POINT;

/// The stack pointer, 15 exceptions and at most 496 interrupts.
const MOST_VECTORS: u64 = 512;
const VECTOR_BYTES: u8 = 4;

/// The table from which a Cortex-M starts, and takes its handlers.
pub(crate) struct VectorTable {
    pub extent: Range<u64>,
    /// Each routine, with the number of its vector.
    pub handlers: Vec<(usize, u32)>,
}

impl Image<'_> {
    pub(super) fn linked_file(&self) -> Option<&File<'_>> {
        self.objects.first().map(|object| &object.file).filter(|file| file.kind() != ObjectKind::Relocatable)
    }

    /// The routine that a function pointer of this value calls.
    pub fn routine_at(&self, pointer: u64) -> Option<usize> {
        let is_thumb =
            self.platform.is_thumb || (self.platform.has_a32 && !self.memory.a32.contains(pointer));
        let thumb_bit = u64::from(is_thumb);
        self.routines.entered_at(pointer ^ thumb_bit).filter(|_| pointer & thumb_bit == thumb_bit)
    }

    /// A position-independent program has the kind of a shared library, and differs by having a start.
    pub fn is_library(&self) -> bool {
        self.linked_file().is_none_or(|file| {
            file.kind() != ObjectKind::Executable
                && self.start().is_none_or(|start| !self.routines.all()[start].symbols.contains(&ENTRY_POINT))
        })
    }

    pub fn start(&self) -> Option<usize> {
        self.routine_at(self.linked_file()?.entry() | u64::from(self.platform.is_thumb))
    }

    /// The routines that other files can call. A damaged export table ends the list and is no error, since frames can
    /// be measured without it.
    pub fn exports(&self) -> Vec<usize> {
        let addresses: Vec<u64> = match self.linked_file() {
            // A Mach-O program lists all its global symbols, and nothing calls them.
            Some(file)
                if file.kind() == ObjectKind::Executable && file.format() == object::BinaryFormat::MachO =>
            {
                Vec::new()
            }
            Some(file) => (file.exports().into_iter().flatten().map_while(Result::ok))
                .filter_map(|export| match export.target() {
                    ExportTarget::Address { address } => Some(address),
                    _ => None,
                })
                .collect(),
            None => (self.objects.iter())
                .flat_map(|object| {
                    let symbols = object.file.symbols();
                    let global =
                        symbols.filter(|symbol| symbol.is_global() && symbol.kind() != SymbolKind::Data);
                    global.filter_map(|symbol| object.placed_address(&symbol))
                })
                .collect(),
        };
        addresses.into_iter().filter_map(|address| self.routine_at(address)).collect()
    }

    /// Finds a Cortex-M's vector table: it lies at the start of a section, and its second word points to the program's
    /// entry point.
    pub fn vector_table(&self) -> Option<VectorTable> {
        let start = self.start().filter(|_| self.platform.is_thumb)?;
        let word = |table: u64, number: u64| {
            self.memory.read_at_start(table.checked_add(number * u64::from(VECTOR_BYTES))?, VECTOR_BYTES)
        };
        let section = self.objects.first()?.constant_sections().find(|section| {
            word(section.address(), 1).and_then(|pointer| self.routine_at(pointer)) == Some(start)
        })?;
        let table = section.address();
        // In a section of its own every word is a vector. Elsewhere, the first that is no handler ends the table.
        let is_whole_section =
            section.kind() != SectionKind::Text && section.name().is_ok_and(|it| it.contains("vector"));
        // The address of a label that has no type lacks the bit that marks Thumb code.
        let handler = |pointer: u64| match pointer {
            0 => None,
            _ if is_whole_section => self.routines.containing(pointer & !1),
            _ => self.routine_at(pointer | 1),
        };
        let (mut handlers, mut count) = (Vec::new(), 2);
        for number in 2..MOST_VECTORS.min(section.size() / u64::from(VECTOR_BYTES)) {
            match word(table, number).map(|pointer| (pointer, handler(pointer))) {
                Some((_, Some(handler))) => handlers.push((handler, number as u32)),
                // Some vendors keep a checksum in a reserved vector among the first sixteen.
                Some((pointer, None)) if pointer == 0 || number < 16 || is_whole_section => {}
                _ => break,
            }
            count = number + 1;
        }
        Some(VectorTable { extent: table..table.saturating_add(count * u64::from(VECTOR_BYTES)), handlers })
    }
}
