//! What the walk of one routine needs to know about the others.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use super::arch::{self, Architecture};
use super::constants;
use super::effect::{Effect, Flow, Operand, Operation, Register};
use super::listing::Listing;
use super::state::{Observed, State};
use super::value::{Table, Value};
use super::vtables::Vtables;
use crate::image::{Extent, Image, Routine};
use crate::model::{Reason, Uncertainty};
use crate::name::OUTLINED;
use crate::runtime::c::{IMPORTS_THAT_NEVER_RETURN, is_stack_probe};

const MOST_TABLE_ENTRIES: usize = 1 << 16;
const LONGEST_STUB_BYTES: usize = 32;
/// A thunk can lead to another, and that to an entry of the PLT.
const MOST_STUBS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Destination<'data> {
    Routine(usize),
    Import(&'data str),
    /// Whatever this register points to, which the walk does not know.
    Pointer(Register),
    /// No function is at the address.
    Unknown,
}

/// How a callee departs from the calling convention.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Ordinary,
    /// Checks the pages of a frame that its caller then allocates, and keeps all registers.
    StackProbe,
    /// Instructions that the compiler cut out of several functions to share them. They may be part of a
    /// prologue.
    Outlined,
    /// Leaves the return address and this many registers on its caller's stack.
    SavesRegisters(u8),
    /// Jumps through this register, in a way that the processor cannot predict (a retpoline).
    Thunk(Register),
    /// Returns for the function that jumps to it, under `-mfunction-return=thunk`.
    ReturnThunk,
}

pub(super) struct Program<'a, 'data> {
    pub image: &'a Image<'data>,
    pub architecture: &'static Architecture,
    /// Whether each walk lists the constants in its code, which show the statics that debug info describes.
    pub wants_constants: bool,
    /// `None` where only frames are wanted.
    vtables: Option<&'a Vtables>,
    roles: Vec<Role>,
    /// For each routine: whether it can return, once it has been decoded.
    returns: Vec<OnceLock<bool>>,
    /// For each routine: the constants that its code mentions, once they have been needed.
    constants: Vec<OnceLock<Vec<u64>>>,
    /// The addresses that the program's data holds, sorted. Few programs need them here.
    stored_addresses: OnceLock<Vec<u64>>,
    data_sizes: OnceLock<rustc_hash::FxHashMap<u64, u64>>,
}

impl<'a, 'data> Program<'a, 'data> {
    pub fn new(
        image: &'a Image<'data>,
        architecture: &'static Architecture,
        vtables: Option<&'a Vtables>,
    ) -> Self {
        let routines = image.routines.all();
        Self {
            image,
            architecture,
            wants_constants: false,
            vtables,
            roles: routines
                .iter()
                .map(|routine| {
                    routine.symbols.iter().find_map(|symbol| Role::of(symbol)).unwrap_or(Role::Ordinary)
                })
                .collect(),
            returns: vec![OnceLock::new(); routines.len()],
            constants: vec![OnceLock::new(); routines.len()],
            stored_addresses: OnceLock::new(),
            data_sizes: OnceLock::new(),
        }
    }

    /// What a call or a jump to `value` reaches, through a linker's stub if there is one.
    pub fn destination(&self, value: Option<Value>) -> Destination<'data> {
        let Some(address) = self.code_address(value) else { return Destination::Unknown };
        let stubs = std::iter::successors(Some(address), |&stub| {
            self.owner(stub).map_or_else(|| self.stub_target(stub), |_| None)
        });
        let behind_stubs = || stubs.take(1 + MOST_STUBS).find_map(|address| self.owner(address));
        self.owner(address).or_else(behind_stubs).unwrap_or(Destination::Unknown)
    }

    pub fn destination_of(&self, target: Operand, state: &State) -> Destination<'data> {
        match (state.value(target), target) {
            (value @ Some(Value::Constant(_)), _) => self.destination(value),
            (_, Operand::Register(register)) => Destination::Pointer(register),
            _ => Destination::Unknown,
        }
    }

    /// Whether `pointer` is the address of a routine or of an import.
    pub fn is_function(&self, pointer: u64) -> bool {
        self.image.routine_at(pointer).is_some() || self.image.imports.contains_key(&pointer)
    }

    /// Whether an address lies among the vtables and the other data that holds functions.
    pub fn may_start_table(&self, address: u64) -> bool {
        self.vtables.is_some_and(|vtables| vtables.extent.contains(&address))
    }

    /// The end of the data symbol that starts at this address.
    pub fn end_of_data(&self, start: u64) -> Option<u64> {
        start.checked_add(*self.data_sizes.get_or_init(|| self.image.data_sizes()).get(&start)?)
    }

    pub fn is_in_vtable(&self, address: u64) -> bool {
        self.vtables.is_some_and(|vtables| vtables.word_at(address).is_some())
    }

    /// Whether the walk also collects calls, and the functions whose address is taken.
    pub fn follows_calls(&self) -> bool {
        self.vtables.is_some()
    }

    /// Whether a call comes back. `None` where its code is not here to tell.
    pub fn returns(&self, destination: Destination<'_>) -> Option<bool> {
        match destination {
            // Outlined code can end in a jump to any function, also to one that never returns.
            Destination::Routine(index) if self.roles[index] == Role::Outlined => None,
            Destination::Routine(index) if self.routine(index).extent == Extent::Unnamed => None,
            Destination::Routine(index) => Some(self.returns[index].get().copied().unwrap_or_else(|| {
                self.decode(index, &mut Listing::default()).is_none_or(|it| self.has_way_out(index, it))
            })),
            Destination::Import(name) if IMPORTS_THAT_NEVER_RETURN.contains(&name) => Some(false),
            Destination::Import(_) | Destination::Pointer(_) | Destination::Unknown => None,
        }
    }

    pub fn role(&self, destination: Destination<'_>) -> Role {
        match destination {
            Destination::Routine(index) => self.roles[index],
            Destination::Import(name) => Role::of(name).unwrap_or(Role::Ordinary),
            Destination::Pointer(_) | Destination::Unknown => Role::Ordinary,
        }
    }

    /// The register that a call or a jump to `target` really goes through, if it reaches a Spectre thunk.
    ///
    /// x86-64's decoder gives a target as a constant or in the scratch register. Any other register is
    /// already a thunk's, and is not followed further, since it could point to that same thunk.
    pub fn through_thunk(&self, target: Operand, destination: Destination<'_>) -> Option<Operand> {
        match (self.role(destination), target) {
            (Role::Thunk(register), Operand::Constant(_) | Operand::Register(Register::SCRATCH)) => {
                Some(register.into())
            }
            _ => None,
        }
    }

    /// The address of the code that a value points to.
    pub fn code_address(&self, value: Option<Value>) -> Option<u64> {
        let Value::Constant(pointer) = value? else { return None };
        Some(self.without_mode(pointer))
    }

    /// A code pointer without the bit that marks Thumb code.
    fn without_mode(&self, pointer: u64) -> u64 {
        arch::wrapped(pointer & self.architecture.code_address_mask, self.architecture.word_bytes)
    }

    /// The instructions of routine `owner` that a jump table leads to.
    ///
    /// An exhaustive `match` checks no bound, so the table is read until another one starts or an
    /// entry leads elsewhere.
    pub fn table_targets(&self, table: Table, owner: usize, listing: &Listing) -> Vec<usize> {
        let constants = self.constants[owner].get_or_init(|| constants::mentioned(listing));
        let end = constants
            .get(constants.partition_point(|&constant| constant <= table.start))
            .copied()
            // A table inside the code ends at the next instruction. A constant may point into its middle.
            .filter(|_| !self.is_among_code(table, owner))
            .unwrap_or(u64::MAX);
        let mut targets = Vec::new();
        let places = (table.start..end).step_by(table.width.bytes.into()).take(MOST_TABLE_ENTRIES);
        for place in places.take_while(|&place| listing.index_of(place).is_none()) {
            let Some(entry) = self.image.memory.read(place, table.width.bytes) else { break };
            let entry = table.width.extend(entry);
            let address = self.without_mode(table.base.wrapping_add(entry << table.shift));
            let target = listing.index_of(address);
            // LLVM points the entries of unreachable cases at the end of the function.
            let fits = target.is_some()
                || self.routine(owner).pieces.last().is_some_and(|piece| piece.end == address);
            let may_start_another = table.base == table.start && place != table.start;
            if !fits || (may_start_another && self.starts_foreign_table(place, entry, owner)) {
                break;
            }
            targets.extend(target);
        }
        targets.sort_unstable();
        targets.dedup();
        targets
    }

    /// A target of a jump table at which Xtensa's decoder, which must guess where padding ends, found no code.
    pub fn missed_case(&self, table: Table, listing: &Listing) -> Option<u64> {
        if self.image.platform.architecture != object::Architecture::Xtensa || table.base != 0 {
            return None;
        }
        let places = (table.start..u64::MAX).step_by(4).take(MOST_TABLE_ENTRIES);
        let cases = places.map_while(|place| self.image.memory.read(place, 4));
        let mut cases = cases.take_while(|case| listing.pieces().any(|piece| piece.contains(case)));
        cases.find(|&case| listing.index_of(case).is_none_or(|index| listing.instructions[index].length == 1))
    }

    /// The instructions of routine `owner` whose address its code or the program's data holds, as after
    /// `&&label` in C. A computed `goto` can lead to any of them.
    pub fn taken_labels(&self, owner: usize, listing: &Listing) -> Vec<usize> {
        let stored = self.stored_addresses.get_or_init(|| {
            let mut stored =
                Vec::from_iter(self.image.stored_addresses().iter().map(|&(_, address)| address));
            stored.sort_unstable();
            stored
        });
        let mut addresses = constants::mentioned(listing);
        for piece in listing.pieces() {
            let [start, end] = [piece.start, piece.end].map(|limit| stored.partition_point(|&it| it < limit));
            addresses.extend(stored.get(start..end).unwrap_or_default());
        }
        for &effect in listing.all_effects() {
            match effect {
                Effect::Keep(Operand::Constant(address)) | Effect::KeepNumber(address) => {
                    addresses.push(address)
                }
                Effect::Set(
                    _,
                    Operation::Load(width),
                    Operand::Constant(pool),
                    Operand::Constant(offset),
                ) => {
                    addresses.extend(self.image.memory.read(pool.wrapping_add(offset), width.bytes));
                }
                _ => {}
            }
        }
        // A pointer to Thumb code is odd, which tells it from a read of the program counter.
        addresses.retain(|address| !self.image.platform.is_thumb || address & 1 == 1);
        let labels = addresses.into_iter().map(|address| self.without_mode(address));
        let labels = labels.filter(|&label| label != self.routine(owner).entry);
        Vec::from_iter(BTreeSet::from_iter(labels.filter_map(|label| listing.index_of(label))))
    }

    /// Whether the table lies right after a piece of the routine's code, as Thumb's do.
    pub fn is_among_code(&self, table: Table, owner: usize) -> bool {
        self.routine(owner).pieces.iter().any(|piece| piece.end == table.start)
    }

    /// Whether another routine's jump table starts at `place`. That table's entries are offsets from `place`.
    /// Misread as offsets from the start of the table before it, they can seem to lead into `owner`.
    fn starts_foreign_table(&self, place: u64, entry: u64, owner: usize) -> bool {
        let other = self.image.routines.containing(place.wrapping_add(entry)).filter(|&other| other != owner);
        other.is_some_and(|other| {
            let constants = self.constants[other].get_or_init(|| {
                self.decode(other, &mut Listing::default()).map(constants::mentioned).unwrap_or_default()
            });
            constants.binary_search(&place).is_ok()
        })
    }

    /// Describes the instruction at `address` of a routine as the cause of an inexact frame.
    pub fn uncertainty(&self, routine: usize, reason: Reason, address: u64) -> Uncertainty {
        let Routine { entry, pieces, .. } = self.routine(routine);
        let is_in_main_piece = pieces.iter().any(|piece| piece.contains(entry) && piece.contains(&address));
        let offset = address.checked_sub(*entry).filter(|_| is_in_main_piece);
        Uncertainty { reason, offset, address: self.image.is_linked().then_some(address) }
    }

    pub fn routine(&self, index: usize) -> &'a Routine<'data> {
        &self.image.routines.all()[index]
    }

    pub fn decode<'l>(&self, index: usize, listing: &'l mut Listing) -> Option<&'l Listing> {
        let listing = listing.decode(self.architecture, &self.image.memory, &self.routine(index).pieces)?;
        // Noting this now saves decoding the routine again when a caller asks whether it returns.
        self.returns[index].get_or_init(|| self.has_way_out(index, listing));
        Some(listing)
    }

    /// Whether a routine goes on into the next one through the padding that ends at instruction `last`. Only assembly
    /// does that, as before a `.p2align`. A compiler ends a function with padding only where no run gets.
    pub fn falls_through_padding(&self, routine: usize, listing: &Listing, last: usize) -> bool {
        self.routine(routine).extent == Extent::Open && listing.runs_through_padding(last, &self.image.memory)
    }

    fn has_way_out(&self, routine: usize, listing: &Listing) -> bool {
        listing.has_way_out() || self.falls_through_padding(routine, listing, listing.instructions.len())
    }

    fn owner(&self, address: u64) -> Option<Destination<'data>> {
        let import = self.image.imports.get(&address).copied().map(Destination::Import);
        import.or_else(|| self.image.routines.containing(address).map(Destination::Routine))
    }

    /// Where the linker's stub at `address` jumps to, such as an entry of the PLT.
    pub fn stub_target(&self, address: u64) -> Option<u64> {
        let length = self.image.memory.starting_at(address)?.len().min(LONGEST_STUB_BYTES);
        let mut listing = Listing::default();
        listing.append_from(
            self.architecture,
            &self.image.memory,
            &(address..address.checked_add(length as u64)?),
        )?;
        let mut state = State::default();
        for (index, instruction) in listing.instructions.iter().enumerate() {
            for &effect in listing.effects(index..=index) {
                state.apply(effect, self.architecture, &self.image.memory, &mut Observed::default());
            }
            match instruction.flow {
                Flow::Next | Flow::Padding => {}
                // RISC-V's stubs end in a call, whose link tells the loader which one it was.
                Flow::Jump(target) | Flow::Call(target) if state.depth == 0 => {
                    return self.code_address(state.value(target));
                }
                _ => break,
            }
        }
        None
    }
}

impl Role {
    fn of(symbol: &str) -> Option<Self> {
        if is_stack_probe(symbol) {
            Some(Self::StackProbe)
        } else if symbol.starts_with(OUTLINED) {
            Some(Self::Outlined)
        } else if let Some(register) = arch::thunk_register(symbol) {
            Some(Self::Thunk(register))
        } else if symbol.ends_with("__x86_return_thunk") {
            Some(Self::ReturnThunk)
        } else {
            Some(Self::SavesRegisters(symbol.strip_prefix("__riscv_save_")?.parse().ok()?))
        }
    }
}
