//! Traces a function pointer back to where it came from.
//!
//! Rust code cannot hold an entry of a vtable as a value. So an entry is only ever in a register, in a spill slot
//! or, where LLVM loads it in a caller, in an argument. A pointer that comes any other way is an ordinary one.
//!
//! Following loaded words in the walk was rejected: few calls are indirect, and all would pay for it.

use std::cell::Cell;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::effect::{Effect, Flow, Operand, Operation, Register};
use super::listing::Listing;
use super::program::Program;
use super::value::{Value, evaluate};
use crate::model::pointer::Through;

/// How many steps backwards one search may take. A pointer that comes from further away counts as unknown. The
/// limit keeps the work linear.
const MOST_STEPS: usize = 600;
/// A routine has this many extra steps for each of its instructions. Its searches for a called pointer share them,
/// while those for the base address of a load get only `MOST_STEPS`.
const SPARE_STEPS: usize = 32;
/// An address takes up to three instructions to make, as in `adrp`, `ldr` from the GOT and `add`.
const MOST_PARTS: usize = 3;
const MOST_SLOTS: u64 = 1 << 12;

/// A call or a jump.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Site {
    pub instruction: usize,
    /// The bit set of registers that point into the stack there.
    pub stack_addresses: u64,
}

/// What a walk leaves behind, so that a routine's registers can be traced later without another.
#[derive(Default)]
pub(super) struct CallRecord {
    /// The address ranges that the walk decoded. Decoding them again gives the same instruction indices.
    pub pieces: Vec<Range<u64>>,
    /// The instructions that are also reached by a way that the listing does not show.
    pub hidden: Vec<usize>,
    /// Each direct call, as the routine that it calls and its site.
    pub direct_calls: Vec<(usize, Site)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    Address(u64),
    Kept(Through),
    /// What this register held at the routine's entry.
    Argument(Register),
    /// This word of the record that the register pointed to at the routine's entry.
    Field(Register, u32),
    /// The pointer was stored on the stack and loaded again. If that place was a variable and not a spill slot,
    /// other code may have written another pointer there in between.
    Replaced,
}

impl Source {
    const VARIABLE: Self = Self::Kept(Through::Variable);
    const UNKNOWN: [Self; 2] = [Self::Kept(Through::UNKNOWN[0]), Self::Kept(Through::UNKNOWN[1])];
}

/// A point between effects: an instruction, and how many of its effects lie before.
type Point = (usize, usize);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Register(Register),
    /// A word of the stack, at an offset from a register.
    Stack(Register, i64),
}

/// What gave a place its value, on one path.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Computed(Point, Operation, Operand, Operand),
    StackPointer,
    Argument(Register),
    /// A call's result, or what the program itself wrote to memory.
    Value,
    Replaced,
    Unknown,
}

pub(super) struct Tracer<'a> {
    program: &'a Program<'a, 'a>,
    listing: &'a Listing,
    entry: Option<usize>,
    /// The target of each branch, and the branch. Sorted.
    branches: Vec<(usize, usize)>,
    /// One entry for each instruction.
    ways_in: Vec<WaysIn>,
    spare_steps: Cell<usize>,
}

/// What leads to an instruction, besides the one before it.
#[derive(Clone, Copy, Default)]
struct WaysIn {
    branch: bool,
    hidden: bool,
}

struct Search {
    site: Site,
    origins: Vec<Origin>,
    pending: Vec<(Point, Place)>,
    /// Going backwards, paths meet only at branches, so only those are noted.
    seen: FxHashSet<(usize, Place)>,
}

impl<'a> Tracer<'a> {
    pub fn new(program: &'a Program<'a, 'a>, routine: usize, listing: &'a Listing, hidden: &[usize]) -> Self {
        let mut branches: Vec<_> = listing.branches().map(|(branch, target)| (target, branch)).collect();
        branches.sort_unstable();
        let mut ways_in = vec![WaysIn::default(); listing.instructions.len()];
        branches.iter().for_each(|&(target, _)| ways_in[target].branch = true);
        hidden.iter().for_each(|&index| ways_in[index].hidden = true);
        let entry = listing.index_of(program.routine(routine).entry);
        let spare_steps = Cell::new(SPARE_STEPS * listing.instructions.len());
        Self { program, listing, entry, branches, ways_in, spare_steps }
    }

    /// All that a register can hold at a call.
    pub fn sources(&self, site: Site, register: Register) -> Vec<Source> {
        use Operation::{Add, Load, LoadEntry, Or};
        let (mut sources, mut steps) = (Vec::new(), MOST_STEPS + self.spare_steps.get());
        let origins = self.search(site, self.end_of(site.instruction), register, &mut steps);
        self.spare_steps.set(steps.min(self.spare_steps.get()));
        for origin in origins {
            match origin {
                Origin::Computed(point, Load(_), Operand::Register(base), Operand::Constant(offset)) => {
                    sources.extend(self.loaded_from(site, point, base, offset))
                }
                Origin::Computed(point, LoadEntry(_), table, _) => match self.entries(site, point, table) {
                    Some(entries) => sources.extend(entries.map(Source::Address)),
                    None => sources.push(Source::VARIABLE),
                },
                Origin::Computed(_, Load(_), Operand::Constant(_), Operand::ZERO)
                | Origin::Computed(_, Add | Or, ..) => sources
                    .push(self.constant(site, origin, MOST_PARTS).map_or(Source::VARIABLE, Source::Address)),
                Origin::Value => sources.push(Source::VARIABLE),
                Origin::Argument(register) => sources.push(Source::Argument(register)),
                Origin::Replaced => sources.push(Source::Replaced),
                _ => sources.extend(Source::UNKNOWN),
            }
        }
        if sources.iter().all(|&source| source == Source::Replaced) {
            sources.extend(Source::UNKNOWN);
        }
        sources.sort_unstable();
        sources.dedup();
        sources
    }

    /// What a word at an offset from a register can be.
    fn loaded_from(&self, site: Site, point: Point, base: Register, offset: u64) -> Vec<Source> {
        use Operation::{Add, And, Subtract};
        let (origins, word_bytes) = (self.origins(site, point, base), self.program.architecture.word_bytes);
        // A vtable is read-only. So if the address is known but the word there is not, the record is a writable
        // static, and the word is an ordinary pointer.
        let at_known_address = |&origin: &Origin| {
            let place = self.constant(site, origin, MOST_PARTS)?.wrapping_add(offset);
            Some(self.program.image.memory.read(place, word_bytes).map_or(Source::VARIABLE, Source::Address))
        };
        if let Some(known @ [_, ..]) =
            origins.iter().map(at_known_address).collect::<Option<Vec<_>>>().as_deref()
        {
            return known.to_vec();
        }
        let is_moved = |origin: &Origin| {
            matches!(
                origin,
                Origin::StackPointer | Origin::Computed(_, Add | Subtract | And, Operand::Register(_), _)
            )
        };
        let slot = offset / u64::from(word_bytes);
        match origins[..] {
            _ if origins.iter().any(is_moved)
                || !offset.is_multiple_of(word_bytes.into())
                || slot >= MOST_SLOTS =>
            {
                Source::UNKNOWN.into()
            }
            [Origin::Argument(register)] => vec![Source::Field(register, slot as u32)],
            _ => vec![Source::Kept(Through::Slot(slot as u32))],
        }
    }

    /// The functions in a read-only table, if a symbol says where it ends. They can be among other fields.
    fn entries(&self, site: Site, point: Point, table: Operand) -> Option<impl Iterator<Item = u64>> {
        let (image, word_bytes) = (self.program.image, self.program.architecture.word_bytes);
        let start = self.value(site, point, table, MOST_PARTS)?;
        let places = (start..self.program.end_of_data(start)?).step_by(word_bytes.into());
        let words = places.take(MOST_SLOTS as usize + 1).map(|place| image.memory.read(place, word_bytes));
        let mut words = words.collect::<Option<Vec<_>>>().filter(|all| all.len() <= MOST_SLOTS as usize)?;
        words.retain(|&word| self.program.is_function(word));
        (!words.is_empty()).then(|| words.into_iter())
    }

    /// The value that an origin gives, if it is made of at most this many constant parts.
    fn constant(&self, site: Site, origin: Origin, parts: usize) -> Option<u64> {
        let Origin::Computed(point, operation, left, right) = origin else { return None };
        let value = |operand| self.value(site, point, operand, parts - 1).map(Value::Constant);
        let (architecture, memory) = (self.program.architecture, &self.program.image.memory);
        match evaluate(operation, Some(value(left)?), Some(value(right)?), architecture, memory)? {
            Value::Constant(value) => Some(value),
            _ => None,
        }
    }

    fn value(&self, site: Site, point: Point, operand: Operand, parts: usize) -> Option<u64> {
        match operand {
            Operand::Constant(value) => Some(value),
            Operand::Register(register) if parts > 0 => match self.origins(site, point, register)[..] {
                [only] => self.constant(site, only, parts),
                _ => None,
            },
            Operand::Register(_) => None,
        }
    }

    fn end_of(&self, instruction: usize) -> Point {
        (instruction, self.listing.effects(instruction..=instruction).len())
    }

    fn origins(&self, site: Site, point: Point, register: Register) -> Vec<Origin> {
        self.search(site, point, register, &mut { MOST_STEPS })
    }

    /// Goes backwards along every path, through copies and spills, and uses up `steps`.
    fn search(&self, site: Site, point: Point, register: Register, steps: &mut usize) -> Vec<Origin> {
        let pending = vec![(point, Place::Register(register))];
        let mut search = Search { site, origins: Vec::new(), pending, seen: FxHashSet::default() };
        while *steps > 0
            && let Some(((index, before), place)) = search.pending.pop()
        {
            *steps -= 1;
            match before.checked_sub(1) {
                _ if place == Place::Register(Register::STACK) => search.origins.push(Origin::StackPointer),
                Some(last) => {
                    self.undo(self.listing.effects(index..=index)[last], (index, last), place, &mut search)
                }
                None => self.step_back(index, place, &mut search),
            }
        }
        search.origins.extend((!search.pending.is_empty()).then_some(Origin::Unknown));
        search.origins.dedup();
        search.origins
    }

    /// Goes on from the point before an effect, or finds that the effect gave the place its value.
    fn undo(&self, effect: Effect, point: Point, place: Place, search: &mut Search) {
        let is_stack = |base: Register| search.site.stack_addresses & base.bit() != 0;
        let earlier = match (place, effect) {
            (Place::Register(wanted), _) if !effect.writes(wanted) => Ok(place),
            (Place::Register(_), Effect::Set(_, Operation::Add, Operand::Register(from), Operand::ZERO)) => {
                Ok(Place::Register(from))
            }
            (
                Place::Register(_),
                Effect::Set(_, Operation::Load(_), Operand::Register(base), Operand::Constant(offset)),
            ) if is_stack(base) => {
                let reports_stores = self.program.architecture.passing.is_some();
                search.origins.push(Origin::Replaced);
                Some(Place::Stack(base, offset.cast_signed()))
                    .filter(|_| reports_stores)
                    .ok_or(Origin::Unknown)
            }
            (Place::Register(_), Effect::Set(_, operation, left, right)) => {
                Err(Origin::Computed(point, operation, left, right))
            }
            (Place::Register(_), Effect::Either(_, other)) => {
                search.pending.push((point, Place::Register(other)));
                Ok(place)
            }
            (Place::Stack(base, offset), Effect::Store(value, to, at)) if (to, at) == (base, offset) => {
                Ok(Place::Register(value))
            }
            (Place::Stack(Register::STACK, 0), Effect::Push(_)) => Err(Origin::Unknown),
            (Place::Stack(Register::STACK, offset), Effect::Push(bytes)) => {
                Ok(Place::Stack(Register::STACK, offset.wrapping_sub(bytes.into())))
            }
            (Place::Stack(base, _), _) if !effect.writes(base) => Ok(place),
            (
                Place::Stack(_, offset),
                Effect::Set(
                    _,
                    operation @ (Operation::Add | Operation::Subtract),
                    Operand::Register(from),
                    Operand::Constant(by),
                ),
            ) => {
                let by = if operation == Operation::Add { by } else { by.wrapping_neg() };
                // Before the frame was made, nothing of this function's was there.
                Some(Place::Stack(from, offset.wrapping_add(by.cast_signed())))
                    .filter(|place| !matches!(place, Place::Stack(Register::STACK, ..0)))
                    .ok_or(Origin::Value)
            }
            _ => Err(Origin::Unknown),
        };
        match earlier {
            Ok(place) => search.pending.push((point, place)),
            Err(origin) => search.origins.push(origin),
        }
    }

    fn step_back(&self, index: usize, place: Place, search: &mut Search) {
        let flow = |index: usize| self.listing.instructions[index].flow;
        let previous = index.checked_sub(1).filter(|&previous| {
            self.listing.after(previous).is_some()
                && !matches!(flow(previous), Flow::Jump(_) | Flow::Return | Flow::Trap | Flow::Invalid)
        });
        let branches = if self.ways_in[index].branch { self.branches_to(index) } else { &[] };
        match place {
            Place::Register(register) if self.entry == Some(index) => {
                search.origins.push(Origin::Argument(register))
            }
            _ if self.entry == Some(index) || self.ways_in[index].hidden || branches.len() > MOST_STEPS => {
                search.origins.push(Origin::Unknown)
            }
            _ => {}
        }
        let is_result = matches!(place, Place::Register(register) if self.program.architecture.caller_saved & register.bit() != 0);
        for earlier in previous.into_iter().chain(branches.iter().take(MOST_STEPS).map(|&(_, branch)| branch))
        {
            match flow(earlier) {
                Flow::Call(_) if is_result => search.origins.push(Origin::Value),
                Flow::Branch(_) | Flow::Jump(_) if !search.seen.insert((earlier, place)) => {}
                _ => search.pending.push((self.end_of(earlier), place)),
            }
        }
    }

    fn branches_to(&self, index: usize) -> &[(usize, usize)] {
        let [start, end] =
            [index, index + 1].map(|index| self.branches.partition_point(|&(target, _)| target < index));
        &self.branches[start..end]
    }
}
