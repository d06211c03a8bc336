//! Links object files in memory, so that the walk sees an archive as it sees an executable.

use object::{Object, ObjectSection, ObjectSymbol, Symbol};
use rustc_hash::FxHashMap;

use super::error::ImageError;
use super::imports::Imports;
use super::loaded::Image;
use super::memory::{Memory, Region};
use super::placed::{PlacedObject, Resolver, span};
use super::routines::Routines;

const FIRST_SECTION: u64 = 0x1_0000;
/// Imports get made-up addresses from here on, within reach of a 32-bit displacement.
const FIRST_IMPORT: u64 = 0x7000_0000;
const SLOT_BYTES: u64 = 8;

pub(super) fn link(objects: Vec<PlacedObject<'_>>, input_bytes: usize) -> Result<Image<'_>, ImageError> {
    let mut linker = Linker {
        next_address: FIRST_SECTION,
        unplaced_bytes: input_bytes,
        definitions: FxHashMap::default(),
        imports: Imports::starting_at(FIRST_IMPORT),
        slots: FxHashMap::default(),
        detours: Vec::new(),
        copies: Vec::new(),
    };
    let objects = objects.into_iter().map(|object| linker.place(object)).collect::<Result<Vec<_>, _>>()?;
    let has_code = |object: &&PlacedObject<'_>| object.code_sections().any(|(_, range)| !range.is_empty());
    let first = objects.iter().find(has_code).or(objects.first()).ok_or(ImageError::NoObjects)?;
    let platform = first.container.platform(&first.file);
    if objects.iter().filter(has_code).any(|object| object.file.architecture() != platform.architecture) {
        return Err(ImageError::MixedArchitectures);
    }

    linker.collect_definitions(&objects);
    let first_slot = linker.next_address;
    let mut regions = Vec::new();
    for object in &objects {
        for section in object.constant_sections() {
            let bytes = object.relocated(&section, section.data()?.into(), &mut linker)?;
            regions.push(Region { start: object.section_address(&section), bytes });
        }
    }
    regions.push(Region {
        start: first_slot,
        bytes: vec![0; (linker.next_address - first_slot) as usize].into(),
    });

    let pointers = linker.slots.iter().map(|(&target, &slot)| (slot, Some(target))).collect();
    let mut memory = Memory::new(regions, pointers, platform.word_bytes);
    memory.add_copies(&linker.copies);
    let literals = linker.copies.iter().map(|&(_, literal)| literal).collect();
    let mut routines = Routines::find(&objects, &mut memory, literals)?;
    let mut imports = linker.imports.names;
    for (address, target) in linker.detours {
        match imports.get(&target) {
            Some(&name) => drop(imports.insert(address, name)),
            None => routines.add_thunk(address, target),
        }
    }
    Ok(Image { platform, memory, routines, imports, objects })
}

struct Linker<'data> {
    next_address: u64,
    /// The input's size, less the sections placed so far. Sections that together claim more than the input holds must
    /// overlap, and copying them could exhaust memory.
    unplaced_bytes: usize,
    definitions: FxHashMap<&'data str, u64>,
    imports: Imports<'data>,
    /// The GOT slot of each address that has one.
    slots: FxHashMap<u64, u64>,
    /// For each branch that cannot reach its target: the made-up address that it leads to instead, and the target.
    detours: Vec<(u64, u64)>,
    /// For each literal that an instruction cannot reach: the address of the copy that it reads, and the literal's own.
    copies: Vec<(u64, u64)>,
}

impl<'data> Linker<'data> {
    fn place(&mut self, object: PlacedObject<'data>) -> Result<PlacedObject<'data>, ImageError> {
        let mut starts = Vec::new();
        let is_xtensa = object.file.architecture() == object::Architecture::Xtensa;
        for section in object.constant_sections() {
            let size = section.data()?.len();
            self.unplaced_bytes = self.unplaced_bytes.checked_sub(size).ok_or(ImageError::Oversized)?;
            // Code is followed by the detours of its branches. Xtensa's also has copies of its literals before it.
            let room = if object.container.holds_functions(&section) {
                span(size) << u8::from(is_xtensa)
            } else {
                0
            };
            self.next_address += if is_xtensa { room } else { 0 };
            starts.push((section.index(), self.next_address));
            self.next_address += span(size) + room;
        }
        object.with_sections_at(starts)
    }

    fn collect_definitions(&mut self, objects: &[PlacedObject<'data>]) {
        for object in objects {
            for symbol in object.file.symbols().filter(|symbol| symbol.is_global()) {
                if let (Ok(name), Some(address)) = (symbol.name(), object.placed_address(&symbol))
                    && !(symbol.is_weak() && self.definitions.contains_key(name))
                {
                    self.definitions.insert(name, address);
                }
            }
        }
    }
}

impl<'data> Resolver<'data> for Linker<'data> {
    /// Writable data has no place in memory, and all of it gets address 0.
    fn symbol(&mut self, object: &PlacedObject<'data>, symbol: &Symbol<'data, '_>) -> u64 {
        let name = symbol.name().unwrap_or_default();
        // Two members of an archive can define one name. Each then calls its own, unless that is weak.
        if symbol.is_global()
            && (symbol.is_weak() || object.placed_address(symbol).is_none())
            && let Some(&address) = self.definitions.get(name)
        {
            return address;
        }
        if !symbol.is_undefined() {
            return object.placed_address(symbol).unwrap_or(0);
        }
        let pointee = object.container.pointee(name);
        let name = pointee.unwrap_or(name);
        let defined = self.definitions.get(name).copied();
        let address = defined.unwrap_or_else(|| self.imports.address_of(object.container.plain_name(name)));
        if pointee.is_some() { self.slot(address) } else { address }
    }

    fn slot(&mut self, target: u64) -> u64 {
        *self.slots.entry(target).or_insert_with(|| {
            self.next_address += SLOT_BYTES;
            self.next_address - SLOT_BYTES
        })
    }

    fn detour(&mut self, address: u64, target: u64) {
        self.detours.push((address, target));
    }

    fn copy(&mut self, address: u64, literal: u64) {
        self.copies.push((address, literal));
    }
}
