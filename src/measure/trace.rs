//! Traces the destination of an indirect call back to the load that it came from.
//!
//! Following loaded words in the walk was rejected: few calls are indirect, and all would pay for it.

use rustc_hash::{FxHashMap, FxHashSet};

use super::arch::Architecture;
use super::effect::{Effect, Flow, Operand, Operation, Register};
use super::listing::Listing;
use crate::batch::pointer::Through;

/// A pointer that comes from further away counts as unknown. The limit keeps the work linear.
const MOST_STEPS: usize = 400;
const MOST_SLOTS: u64 = 1 << 12;
const DROP_GLUE: Through = Through::Slot(0);

/// A call or a jump through a register whose value the walk does not know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Site {
    pub instruction: usize,
    pub register: Register,
    /// The bit set of registers that point into the stack there.
    pub stack_addresses: u64,
}

/// A point between effects: an instruction, and how many of its effects lie before.
type Point = (usize, usize);

/// What gave a register its value, on one path.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Computed(Point, Operation, Operand, Operand),
    StackPointer,
    Argument,
    Unknown,
}

pub(super) struct Tracer<'a> {
    listing: &'a Listing,
    architecture: &'a Architecture,
    /// By instruction: those that branch to it.
    branches: FxHashMap<usize, Vec<usize>>,
    /// Whether the walk also came to an instruction by a way that the listing does not show.
    has_hidden_way: &'a dyn Fn(usize) -> bool,
    entry: Option<usize>,
    /// Whether the routine could have read drop glue out of a vtable, and then spilled it.
    loads_first_word: bool,
}

impl<'a> Tracer<'a> {
    pub fn new(
        listing: &'a Listing,
        architecture: &'a Architecture,
        entry: u64,
        has_hidden_way: &'a dyn Fn(usize) -> bool,
    ) -> Self {
        let mut branches = FxHashMap::<usize, Vec<usize>>::default();
        for (index, instruction) in listing.instructions.iter().enumerate() {
            if let Flow::Branch(target) | Flow::Jump(Operand::Constant(target)) = instruction.flow
                && let Some(target) = listing.index_of(target)
            {
                branches.entry(target).or_default().push(index);
            }
        }
        let loads_first_word = listing.effects(0..=listing.instructions.len() - 1).iter().any(|effect| {
            matches!(*effect, Effect::Set(_, Operation::Load(_), Operand::Register(base), Operand::ZERO) if base != Register::STACK)
        });
        Self {
            listing,
            architecture,
            branches,
            has_hidden_way,
            entry: listing.index_of(entry),
            loads_first_word,
        }
    }

    /// Every place that the destination may have been kept in.
    pub fn sources(&self, site: Site) -> Vec<Through> {
        let at_call = (site.instruction, self.listing.effects(site.instruction..=site.instruction).len());
        let mut sources = Vec::new();
        for origin in self.origins(at_call, site.register) {
            match origin {
                Origin::Computed(
                    _,
                    Operation::Add | Operation::Load(_) | Operation::LoadEntry(_),
                    Operand::Constant(_),
                    _,
                )
                | Origin::Computed(_, Operation::LoadEntry(_), _, _) => sources.push(Through::Variable),
                Origin::Computed(
                    point,
                    Operation::Load(_),
                    Operand::Register(base),
                    Operand::Constant(offset),
                ) => match self.loaded_from(point, base, offset, site) {
                    Some(through) => sources.push(through),
                    None => sources.extend(self.any()),
                },
                // LLVM can load a method in the caller, and pass it in place of the vtable.
                Origin::Argument => sources.extend(self.any()),
                _ => sources.extend([Through::Any, DROP_GLUE]),
            }
        }
        if sources.is_empty() {
            sources.extend([Through::Any, DROP_GLUE]);
        }
        sources.sort_unstable();
        sources.dedup();
        sources
    }

    fn any(&self) -> impl Iterator<Item = Through> {
        std::iter::once(Through::Any).chain(self.loads_first_word.then_some(DROP_GLUE))
    }

    /// `None` for a word that may have been spilled, or whose place in a record is not known.
    fn loaded_from(&self, point: Point, base: Register, offset: u64, site: Site) -> Option<Through> {
        if site.stack_addresses & base.bit() != 0 {
            return None;
        }
        let origins = self.origins(point, base);
        let is_moved = |origin: &Origin| {
            matches!(
                origin,
                Origin::StackPointer
                    | Origin::Computed(
                        _,
                        Operation::Add | Operation::Subtract | Operation::And,
                        Operand::Register(_),
                        _
                    )
            )
        };
        let word_bytes = u64::from(self.architecture.word_bytes);
        match origins[..] {
            _ if origins.iter().any(is_moved) => None,
            // The walk would have read a vtable at one known address, so this is a static.
            [Origin::Computed(_, Operation::Add, Operand::Constant(_), _)] => Some(Through::Variable),
            _ if offset.is_multiple_of(word_bytes) && offset / word_bytes < MOST_SLOTS => {
                Some(Through::Slot((offset / word_bytes) as u32))
            }
            _ => None,
        }
    }

    /// Searches backwards along every path, and through copies.
    fn origins(&self, point: Point, register: Register) -> Vec<Origin> {
        let (mut origins, mut pending, mut seen) =
            (Vec::new(), vec![(point, register)], FxHashSet::default());
        while let Some(((index, before), register)) = pending.pop() {
            if !seen.insert((index, before, register.0)) {
                continue;
            }
            if seen.len() > MOST_STEPS {
                origins.push(Origin::Unknown);
                break;
            }
            let effects = &self.listing.effects(index..=index)[..before];
            match effects.iter().enumerate().rfind(|(_, effect)| effect.writes(register)) {
                _ if register == Register::STACK => origins.push(Origin::StackPointer),
                Some((place, &Effect::Set(_, Operation::Add, Operand::Register(from), Operand::ZERO))) => {
                    pending.push(((index, place), from));
                }
                Some((place, &Effect::Set(_, operation, left, right))) => {
                    origins.push(Origin::Computed((index, place), operation, left, right));
                }
                Some(_) => origins.push(Origin::Unknown),
                None => self.step_back(index, register, &mut origins, &mut pending),
            }
        }
        origins.dedup();
        origins
    }

    fn step_back(
        &self,
        index: usize,
        register: Register,
        origins: &mut Vec<Origin>,
        pending: &mut Vec<(Point, Register)>,
    ) {
        let flow = |index: usize| self.listing.instructions[index].flow;
        let previous = index.checked_sub(1).filter(|&previous| {
            self.listing.after(previous).is_some()
                && !matches!(flow(previous), Flow::Jump(_) | Flow::Return | Flow::Trap | Flow::Invalid)
        });
        let branches = self.branches.get(&index).map_or(&[][..], Vec::as_slice);
        if self.entry == Some(index) {
            origins.push(Origin::Argument);
        } else if (self.has_hidden_way)(index) || branches.len() > MOST_STEPS {
            origins.push(Origin::Unknown);
        }
        for earlier in previous.into_iter().chain(branches.iter().take(MOST_STEPS).copied()) {
            if matches!(flow(earlier), Flow::Call(_)) && self.architecture.caller_saved & register.bit() != 0
            {
                origins.push(Origin::Unknown);
            } else {
                pending.push(((earlier, self.listing.effects(earlier..=earlier).len()), register));
            }
        }
    }
}
