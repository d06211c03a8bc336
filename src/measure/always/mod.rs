//! Finds the calls that a function makes on every path, for the few functions that can lead back to themselves.
//!
//! The answer errs towards "not always". A jump table, a panic that the function itself starts, and an earlier call
//! that can exit or halt each count as a path that avoids the call. A panic inside an earlier call does not, since
//! nearly every call can lead to one.

mod pointers;

use std::collections::VecDeque;

use petgraph::algo::{kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, NodeIndex};
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use self::pointers::Follower;
use super::contents::{Contents, Value, only};
use super::effect::{Flow, Operand, Register};
use super::listing::Listing;
use super::program::{Destination, Program};
use super::trace::CallRecord;
use super::vtables::Vtables;
use super::walk::{How, Mention};
use crate::model::{Callee, Function, FunctionId, Origin};
use crate::runtime;
use crate::runtime::c::ends_run;
use crate::runtime::rust_std::{fmt, recursion};

/// How many of a function's callees in its own cycle are examined. A function with more of them is all but sure to
/// choose between them, and so to call none on every path.
const MOST_TARGETS: usize = 16;
/// How many functions below a call are searched for an exit or a halt, the nearest first.
const MOST_BELOW: usize = 256;
/// How many instructions may lie between taking the address of a value's `fmt` and the call that formats it.
const MOST_STEPS_TO_FORMAT: usize = 256;
/// How many instructions before a panic are searched for the address of its `Location`.
const MOST_STEPS_TO_PANIC: usize = 16;
const LONGEST_PATH: u64 = 4096;

/// The results of walking the whole program. Each slice has one entry for each routine.
pub(super) struct Walks<'a> {
    pub program: &'a Program<'a, 'a>,
    pub functions: &'a [Function],
    pub records: &'a [CallRecord],
    pub mentions: &'a [Vec<Mention>],
    pub vtables: &'a Vtables,
}

/// For each routine: the routines that it is sure to call through a pointer, each with the index of the call
/// instruction that leads there.
type PointerCalls = FxHashMap<usize, Vec<(usize, usize)>>;

struct Body<'a> {
    walks: &'a Walks<'a>,
    routine: usize,
    listing: &'a Listing,
    /// For each instruction that calls or jumps to one known routine or import: that callee.
    callees: FxHashMap<usize, Callee>,
}

impl Walks<'_> {
    /// Each routine that calls a member of its own cycle on every path, with those members.
    pub fn always_calls(&self) -> Vec<(usize, Vec<FunctionId>)> {
        let by_pointer = self.pointer_calls();
        let by_pointer = |routine: usize| by_pointer.get(&routine).map_or(&[][..], Vec::as_slice);
        let cycles = self.cycles(|from| {
            let formats = self.taken_formats(from).map(|(to, _)| to);
            formats.chain(by_pointer(from).iter().map(|&(to, _)| to))
        });
        let members = cycles.par_iter().flat_map(|all| all.par_iter().map(move |&routine| (routine, all)));
        let found = members.map_init(Listing::default, |listing, (routine, all)| {
            let pieces = &self.records[routine].pieces;
            let listing = listing.decode(self.program.architecture, &self.program.image.memory, pieces)?;
            Some((routine, Body::new(self, routine, listing).always_calls(all, by_pointer(routine))))
        });
        found.flatten().filter(|(_, callees)| !callees.is_empty()).collect()
    }

    /// Finds the pointer calls whose target is certain. To save time, it examines only the routines that take the
    /// address of a function that can lead back to them.
    fn pointer_calls(&self) -> PointerCalls {
        let vtables: FxHashMap<_, _> = self.vtables.all.iter().map(|it| (it.start, &it.slots)).collect();
        let taken = |routine: usize| {
            self.mentions[routine].iter().flat_map(|&Mention { address, .. }| {
                let methods = vtables.get(&address).into_iter().copied().flatten().map(|&(_, it)| it);
                methods.chain(self.program.image.routine_at(address)).map(move |target| (address, target))
            })
        };
        let cycles = self.cycles(|from| taken(from).map(|(_, to)| to));
        let members = cycles.par_iter().flat_map(|all| all.par_iter().map(move |&routine| (routine, all)));
        let found = members.filter_map(|(routine, all)| {
            let leads_back = |&(_, target): &(u64, usize)| {
                all.binary_search(&target).is_ok() && !fmt::is_fmt_method(&self.functions[target])
            };
            let addresses = Vec::from_iter(taken(routine).filter(leads_back).map(|(address, _)| address));
            addresses.first()?;
            Some((routine, Follower::calls(self, routine, &addresses)?))
        });
        found.collect()
    }

    /// The sets of routines that lead to each other, each sorted. The edges are the direct calls, and those that
    /// `others` gives for a routine. Routines of std count too, since the user's code can be inlined into its
    /// generics.
    fn cycles<I: Iterator<Item = usize>>(&self, others: impl Fn(usize) -> I) -> Vec<Vec<usize>> {
        let mut graph = DiGraph::<(), ()>::new();
        self.functions.iter().for_each(|_| _ = graph.add_node(()));
        for (from, record) in self.records.iter().enumerate() {
            let called = record.direct_calls.iter().map(|&(to, _)| to);
            for to in called.chain(others(from)) {
                graph.add_edge(NodeIndex::new(from), NodeIndex::new(to), ());
            }
        }
        let mut cycles = kosaraju_scc(&graph);
        cycles.retain(|all| all.len() > 1 || graph.contains_edge(all[0], all[0]));
        cycles.iter_mut().for_each(|all| all.sort_unstable());
        cycles.iter().map(|all| all.iter().map(|member| member.index()).collect()).collect()
    }

    /// Each `fmt` method whose address a routine takes without a condition choosing it, and where.
    fn taken_formats(&self, routine: usize) -> impl Iterator<Item = (usize, &Mention)> {
        let by_address = self.mentions[routine].chunk_by(|a, b| a.address == b.address);
        by_address.filter(|all| all.iter().all(|it| it.how != How::Chosen)).flatten().filter_map(|mention| {
            let method = self.program.image.routine_at(mention.address)?;
            fmt::is_fmt_method(&self.functions[method]).then_some((method, mention))
        })
    }

    fn name<'c>(&'c self, callee: &'c Callee) -> &'c str {
        match callee {
            Callee::Function(function) => &self.functions[*function].name,
            Callee::Import(name) => name,
            Callee::Indirect(_) => "",
        }
    }

    /// Whether a call is taken to return: the callee starts no panic, and nothing below it exits or halts.
    fn comes_back(&self, callee: &Callee) -> bool {
        if recursion::panics_for_its_caller(self.name(callee)) || runtime::starts_panic(self.name(callee)) {
            return false;
        }
        let (mut pending, mut seen) = (VecDeque::from([callee]), FxHashSet::default());
        while let Some(callee) = pending.pop_front().filter(|_| seen.len() < MOST_BELOW) {
            let name = self.name(callee);
            match *callee {
                _ if recursion::exits(name) => return false,
                _ if runtime::starts_panic(name) || recursion::is_mishap(name) => {}
                Callee::Import(_) if ends_run(name) => return false,
                Callee::Function(id) if self.functions[id].origin != Origin::Std && seen.insert(id) => {
                    if self.can_halt(id.index()) {
                        return false;
                    }
                    pending.extend(self.functions[id].calls.iter().map(|call| &call.callee));
                }
                _ => {}
            }
        }
        true
    }

    /// Whether a routine never returns, or has a `loop {}`.
    fn can_halt(&self, routine: usize) -> bool {
        let mut listing = Listing::default();
        let Some(listing) = self.program.decode(routine, &mut listing) else { return true };
        let flow = |index: usize| listing.instructions[index].flow;
        let is_straight = |index| matches!(flow(index), Flow::Next | Flow::Padding | Flow::Call(_));
        let spins = |(jump, head): (usize, usize)| {
            matches!(flow(jump), Flow::Jump(_)) && head <= jump && (head..jump).all(is_straight)
        };
        self.program.returns(Destination::Routine(routine)) == Some(false) || listing.branches().any(spins)
    }
}

impl<'a> Body<'a> {
    fn new(walks: &'a Walks<'a>, routine: usize, listing: &'a Listing) -> Self {
        let imports =
            walks.functions[routine].calls.iter().filter(|it| matches!(it.callee, Callee::Import(_)));
        let imports = imports.filter_map(|call| Some((listing.index_of(call.site)?, call.callee.clone())));
        let direct = walks.records[routine].direct_calls.iter();
        let direct = direct.map(|&(to, site)| (site.instruction, Callee::Function(FunctionId::new(to))));
        let is_sure = |(index, _): &(usize, _)| {
            listing
                .instructions
                .get(*index)
                .is_some_and(|it| matches!(it.flow, Flow::Call(_) | Flow::Jump(_)))
        };
        Self { walks, routine, listing, callees: imports.chain(direct).filter(is_sure).collect() }
    }

    /// The members of `cycle` that this routine calls on every path.
    fn always_calls(&self, cycle: &[usize], by_pointer: &[(usize, usize)]) -> Vec<FunctionId> {
        let (mut sites, mut loans) = (by_pointer.to_vec(), Vec::new());
        for (&index, callee) in &self.callees {
            let Callee::Function(callee) = *callee else { continue };
            sites.push((callee.index(), index));
            // Without optimisation, a helper such as `Argument::new_display` takes the address of `fmt` and returns
            // it.
            if fmt::returns_loan(&self.walks.functions[callee]) {
                loans.extend(self.walks.taken_formats(callee.index()).map(|(method, _)| (method, index)));
            }
        }
        let place = |mention: &Mention| self.listing.owner_of_effect(0, mention.position as usize);
        let taken = self.walks.taken_formats(self.routine).filter(|_| !self.listing.instructions.is_empty());
        loans.extend(taken.map(|(method, mention)| (method, place(mention))));
        sites.extend(loans.into_iter().filter(|&(_, index)| self.goes_on_to_format(index)));
        sites.retain(|(target, _)| cycle.binary_search(target).is_ok());
        sites.sort_unstable();

        let targets = sites.chunk_by(|a, b| a.0 == b.0).take(MOST_TARGETS);
        let is_always = |sites: &&[(usize, usize)]| {
            let earlier = self.calls_before(|index| sites.binary_search_by_key(&index, |it| it.1).is_ok());
            earlier.is_some_and(|earlier| earlier.into_iter().all(|callee| self.walks.comes_back(callee)))
        };
        targets.filter(is_always).map(|sites| FunctionId::new(sites[0].0)).collect()
    }

    /// Whether the code from `index` on reaches a call that formats, such as `fmt::write`, without a branch.
    fn goes_on_to_format(&self, mut index: usize) -> bool {
        for _ in 0..MOST_STEPS_TO_FORMAT {
            let name = self.callees.get(&index).map(|callee| self.walks.name(callee));
            let next = match (self.listing.instructions.get(index).map(|it| it.flow), name) {
                (_, Some(name)) if !recursion::builds_arguments(name) => {
                    return recursion::formats_arguments(name);
                }
                (Some(Flow::Next | Flow::Padding), _) | (Some(Flow::Call(_)), Some(_)) => {
                    self.listing.after(index)
                }
                (Some(Flow::Jump(Operand::Constant(target))), _) => self.listing.index_of(target),
                _ => None,
            };
            let Some(next) = next else { break };
            index = next;
        }
        false
    }

    /// Whether a panic is given a `Location` in std's source, and so came with inlined code of std.
    fn blames_std(&self, call: usize) -> bool {
        let image = self.walks.program.image;
        let (memory, word) = (&image.memory, image.platform.word_bytes);
        let is_straight = |&index: &usize| self.listing.instructions[index].flow == Flow::Next;
        let start = (0..call).rev().take(MOST_STEPS_TO_PANIC).take_while(is_straight).last().unwrap_or(call);
        let mut contents = Contents::default();
        self.listing.effects(start..=call).iter().for_each(|&effect| contents.apply(effect, memory));
        let file = |register| {
            let Value::Constant(location) = only(&contents.get(register))? else { return None };
            let (text, length) =
                (memory.read(location, word)?, memory.read(location.checked_add(word.into())?, word)?);
            str::from_utf8(memory.bytes(&(text..text.checked_add(length.min(LONGEST_PATH))?))?).ok()
        };
        Register::all_in(self.walks.program.architecture.caller_saved)
            .filter_map(file)
            .any(recursion::is_source_of_std)
    }

    /// The callees on the paths from the entry to an instruction for which `is_goal` holds. `None` if some path
    /// avoids all such instructions.
    fn calls_before(&self, is_goal: impl Fn(usize) -> bool) -> Option<Vec<&Callee>> {
        let listing = self.listing;
        let entry = listing.index_of(self.walks.program.routine(self.routine).entry)?;
        let (mut pending, mut seen) = (vec![entry], FxHashSet::from_iter([entry]));
        let (mut earlier, mut steps, mut goals) = (Vec::new(), Vec::new(), Vec::new());
        while let Some(index) = pending.pop() {
            let next = match listing.instructions[index].flow {
                _ if is_goal(index) => {
                    goals.push(index);
                    continue;
                }
                Flow::Next | Flow::Padding => [listing.after(index)?; 2],
                Flow::Branch(target) => [listing.after(index)?, listing.index_of(target)?],
                Flow::Jump(Operand::Constant(target)) => [listing.index_of(target)?; 2],
                Flow::Call(_) => {
                    let callee = self.callees.get(&index);
                    let name = callee.map_or("", |callee| self.walks.name(callee));
                    if recursion::is_mishap(name) || (runtime::starts_panic(name) && self.blames_std(index)) {
                        continue;
                    }
                    let next = listing.after(index)?;
                    if callee.is_none() && listing.instructions[next].flow == Flow::Trap {
                        return None;
                    }
                    earlier.extend(callee);
                    [next; 2]
                }
                // A trap does not count as avoiding the goal. Either it is one of std's checks, as on an `Arc`'s
                // count, or it follows a call, which `comes_back` judges.
                Flow::Trap => continue,
                Flow::Jump(_) | Flow::Return | Flow::Invalid => return None,
            };
            steps.extend(next.map(|next| (next, index)));
            pending.extend(next.into_iter().filter(|&next| seen.insert(next)));
        }
        // A loop on the way to a goal is taken to end, unless the function never returns. There, a loop that can go
        // round without a goal may be the main loop, which the function never leaves.
        let returns = listing.instructions.iter().any(|it| it.flow == Flow::Return);
        (!goals.is_empty() && !can_loop(steps, if returns { goals } else { Vec::new() })).then_some(earlier)
    }
}

/// Whether there is a loop that leads to none of the instructions in `ends`. Each step is a pair `(to, from)`.
fn can_loop(mut steps: Vec<(usize, usize)>, mut ends: Vec<usize>) -> bool {
    steps.sort_unstable();
    let mut leads_to_an_end = FxHashSet::default();
    while let Some(end) = ends.pop() {
        let ways_in = steps[steps.partition_point(|&(to, _)| to < end)..].iter().take_while(|it| it.0 == end);
        ends.extend(ways_in.map(|&(_, from)| from).filter(|&from| leads_to_an_end.insert(from)));
    }
    steps.retain(|(_, from)| !leads_to_an_end.contains(from));
    // petgraph's own test for a cycle recurses, and so overflows our stack on a long loop.
    toposort(&DiGraph::<(), (), usize>::from_edges(steps), None).is_err()
}
