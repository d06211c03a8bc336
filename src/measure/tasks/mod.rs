//! Finds the tasks of an RTOS and the threads of C code, each with the size of its stack.
//!
//! Each function that creates one is simulated, to see what it passes. Where that depends on its own arguments, as
//! in a wrapper, its callers are simulated in its place.

mod machine;

use std::collections::{BTreeMap, BTreeSet};

use self::machine::Machine;
use super::effect::{Effect, Flow, Operand, Register};
use super::listing::Listing;
use super::program::{Destination, Program};
use super::trace::CallRecord;
use super::value::Value;
use super::worklist::Worklist;
use crate::model::firmware::Mark;
use crate::model::pointer::Linkage;
use crate::model::stack::{AskedSize, TaskStack};
use crate::model::{Callee, Function, FunctionId, Origin};
use crate::name::without_suffixes;
use crate::runtime::rtos::{self, StackSize, TaskCall};
use crate::runtime::{RootKind, c, freertos};
use crate::units::Bytes;

/// How many instructions are simulated for a whole program, at most.
const MOST_STEPS: usize = 1_000_000;
/// How many callers deep a task's function and size are followed.
const MOST_WRAPPERS: usize = 3;

/// What one call that creates a task passes. `None` is a value that is not a constant.
#[derive(Clone, Copy)]
struct Creation {
    /// The routine that makes the call.
    caller: usize,
    call: &'static str,
    routine: Option<usize>,
    bytes: Option<u64>,
}

struct Search<'a, 'data> {
    program: &'a Program<'a, 'data>,
    records: &'a [CallRecord],
    functions: &'a [Function],
    /// The bytes in one unit of a FreeRTOS stack size: a word, or 1 in ESP-IDF.
    unit: u64,
    /// The routines that create a task from their own arguments, and so are simulated as part of their callers.
    wrappers: BTreeSet<usize>,
    steps_left: usize,
}

pub(super) fn add(
    program: &Program<'_, '_>,
    records: &[CallRecord],
    functions: &mut [Function],
    linkage: &mut Linkage,
) {
    let mut found = in_statics(program);
    let (in_calls, unresolved) = in_calls(program, records, functions);
    found.extend(in_calls);
    // Marks are kept sorted, and this one sorts last, so it can be pushed.
    unresolved.into_iter().for_each(|caller| functions[caller].marks.push(Mark::StartsUnknownTask));
    // std's own threads all start in one function, and are found by their closures.
    found.retain(|&(routine, _)| functions[routine].origin != Origin::Std);
    if found.is_empty() {
        return;
    }
    found.into_iter().for_each(|(routine, stack)| functions[routine].task_stacks.push(stack));
    // A task that never returns is called only by the kernel, so it is no target of the program's pointer calls. If
    // it were guessed as one, it would seem to call itself. A task that does return can be a callback too.
    let is_task = |id: FunctionId| {
        rtos::root_kind(&functions[id]) == Some(RootKind::Task)
            && program.returns(Destination::Routine(id.index())) == Some(false)
    };
    if let Some(addresses) = &mut linkage.addresses {
        addresses.retain(|address| !matches!(address.functions[..], [(_, id)] if is_task(id)));
    }
}

fn task_stack(given_by: &str, bytes: Option<u64>) -> TaskStack {
    let size = bytes.map_or(AskedSize::Unknown, |bytes| AskedSize::Bytes(Bytes(bytes)));
    TaskStack { given_by: given_by.to_owned(), size }
}

fn in_statics(program: &Program<'_, '_>) -> BTreeSet<(usize, TaskStack)> {
    let image = program.image;
    // Only 32-bit firmware defines tasks in statics, and a large program's symbols take long to search.
    let statics = image.data_symbols().take_while(|_| image.platform.word_bytes == 4);
    let tasks = statics.filter_map(|(name, start)| {
        let read = |word| image.initial_word(start.wrapping_add(word * u64::from(image.platform.word_bytes)));
        let [function, size] = rtos::words_of_static(name)?.map(read);
        Some((image.routine_at(function?)?, task_stack(name, size)))
    });
    tasks.collect()
}

/// The tasks that calls create, and the routines that create a task whose function stays unknown.
fn in_calls(
    program: &Program<'_, '_>,
    records: &[CallRecord],
    functions: &[Function],
) -> (Vec<(usize, TaskStack)>, BTreeSet<usize>) {
    let creates = |name: &str| matches!(rtos::call(name), Some((_, TaskCall::Creates { .. })));
    let is_creator = Vec::from_iter(functions.iter().map(|function| function.names().any(creates)));
    let callers_of = |is_callee: &dyn Fn(&Callee) -> bool| {
        let calls =
            |&it: &usize| !is_creator[it] && functions[it].calls.iter().any(|call| is_callee(&call.callee));
        Vec::from_iter((0..functions.len()).filter(calls).filter(|&it| functions[it].origin != Origin::Std))
    };
    let mut pending = callers_of(&|callee| match callee {
        Callee::Function(id) => is_creator[*id],
        Callee::Import(name) => creates(name),
        Callee::Indirect(_) => false,
    });
    if pending.is_empty() {
        return Default::default();
    }
    let mut names = functions.iter().flat_map(Function::names).chain(program.image.imports.values().copied());
    let unit = if names.any(freertos::shows_esp_idf) { 1 } else { program.architecture.word_bytes.into() };
    let mut search =
        Search { program, records, functions, unit, wrappers: BTreeSet::new(), steps_left: MOST_STEPS };

    let mut by_caller = BTreeMap::new();
    for _ in 0..=MOST_WRAPPERS {
        by_caller.extend(pending.iter().map(|&caller| (caller, search.run(caller, Machine::at_entry(), 0))));
        let is_open = |caller: &usize| by_caller[caller].iter().any(|it| it.routine.zip(it.bytes).is_none());
        let open = BTreeSet::from_iter(pending.into_iter().filter(is_open));
        pending = callers_of(&|callee| matches!(callee, Callee::Function(id) if open.contains(&id.index())));
        search.wrappers.extend(open);
    }
    // A wrapper simulated on its own gives an unknown size. Drop that if some caller gives the same task a size.
    let all = by_caller.values().flatten().filter_map(|it| Some((it.routine?, it.call, it.bytes)));
    let sized = BTreeSet::from_iter(all.clone().filter(|it| it.2.is_some()).map(|it| it.0));
    let kept = all.filter(|(routine, _, bytes)| bytes.is_some() || !sized.contains(routine));
    let called =
        BTreeSet::from_iter(by_caller.keys().flat_map(|&it| {
            functions[it].callees().map(FunctionId::index).filter(move |&callee| callee != it)
        }));
    let outermost = by_caller.iter().filter(|(it, _)| !called.contains(it));
    let unresolved = outermost.flat_map(|(_, all)| all).filter(|it| it.routine.is_none()).map(|it| it.caller);
    (kept.map(|(routine, call, bytes)| (routine, task_stack(call, bytes))).collect(), unresolved.collect())
}

impl Search<'_, '_> {
    /// Runs a routine along all its paths. `depth` is how many wrappers the run has gone into.
    fn run(&mut self, routine: usize, entry: Machine, depth: usize) -> Vec<Creation> {
        let (program, record) = (self.program, &self.records[routine]);
        let mut listing = Listing::with_moves();
        listing.decode(program.architecture, &program.image.memory, &record.pieces);
        let joins =
            BTreeSet::from_iter(listing.branches().map(|it| it.1).chain(record.hidden.iter().copied()));
        // Only the last pass over a call holds for all the paths to it.
        let (mut blocks, mut by_call) = (Worklist::new(Machine::join), BTreeMap::new());
        listing.index_of(program.routine(routine).entry).into_iter().for_each(|it| blocks.reach(it, &entry));
        while let Some((mut index, mut machine)) = blocks.pop() {
            loop {
                let Some(steps_left) = self.steps_left.checked_sub(1) else { return Vec::new() };
                self.steps_left = steps_left;
                listing.effects(index..=index).iter().for_each(|&effect| machine.apply(effect, program));
                let flow = listing.instructions[index].flow;
                let target = match flow {
                    Flow::Branch(to) => Some(Operand::Constant(to)),
                    Flow::Jump(target) | Flow::Call(target) => Some(target),
                    _ => None,
                };
                let target = target.map(|target| machine.get(target).map(Value::Constant));
                let inside = program.code_address(target.flatten()).and_then(|it| listing.index_of(it));
                match (flow, target, inside) {
                    (Flow::Call(_), Some(target), _) => {
                        by_call.insert(
                            index,
                            self.call(routine, program.destination(target), &mut machine, depth),
                        );
                    }
                    (_, _, Some(block)) => blocks.reach(block, &machine),
                    (_, Some(None), _) => record.hidden.iter().for_each(|&case| blocks.reach(case, &machine)),
                    (_, Some(target), _) => {
                        by_call.insert(
                            index,
                            self.call(routine, program.destination(target), &mut machine.clone(), depth),
                        );
                    }
                    _ => {}
                }
                let goes_on = match flow {
                    Flow::Call(_) => program.returns(program.destination(target.flatten())) != Some(false),
                    _ => matches!(flow, Flow::Next | Flow::Padding | Flow::Branch(_)),
                };
                match listing.after(index).filter(|_| goes_on) {
                    Some(next) if joins.contains(&next) => break blocks.reach(next, &machine),
                    Some(next) => index = next,
                    None => break,
                }
            }
        }
        by_call.into_values().flatten().collect()
    }

    /// Leaves the machine as it is after the call.
    fn call(
        &mut self,
        caller: usize,
        callee: Destination<'_>,
        machine: &mut Machine,
        depth: usize,
    ) -> Vec<Creation> {
        let (program, architecture) = (self.program, self.program.architecture);
        let names = match callee {
            Destination::Routine(routine) => self.functions[routine].names().collect(),
            Destination::Import(symbol) => vec![without_suffixes(symbol)],
            _ => Vec::new(),
        };
        let arguments = architecture.arguments.map(|register| machine.get(register));
        let mut created = Vec::new();
        match (names.iter().find_map(|name| rtos::call(name)), arguments) {
            (Some((call, TaskCall::Creates { function, size })), _) => created.push(Creation {
                caller,
                call,
                routine: arguments[function].and_then(|pointer| program.image.routine_at(pointer)),
                // A size of 0 asks for the system's default.
                bytes: self.bytes(size, arguments, machine).filter(|&bytes| bytes > 0),
            }),
            (Some((_, TaskCall::SetsSize(size))), [Some(attributes), ..]) => {
                machine.store(attributes, architecture.word_bytes.into(), arguments[size])
            }
            (Some(_), _) => {}
            (None, [Some(to), Some(from), Some(length), _])
                if names.iter().any(|it| c::COPIERS.contains(it)) =>
            {
                machine.copy([to, from, length], program)
            }
            (None, _) => {
                if let Destination::Routine(wrapper) = callee
                    && self.wrappers.contains(&wrapper)
                    && depth < MOST_WRAPPERS
                {
                    let mut entry = machine.clone();
                    entry.apply(Effect::Push(architecture.return_address_bytes), program);
                    created = self.run(wrapper, entry, depth + 1);
                }
                arguments.into_iter().flatten().for_each(|address| machine.overwrite(address));
            }
        }
        machine.forget(architecture.caller_saved | Register::VECTORS);
        created
    }

    fn bytes(&self, size: StackSize, arguments: [Option<u64>; 4], machine: &Machine) -> Option<u64> {
        let (image, word_bytes) = (self.program.image, self.program.architecture.word_bytes);
        match size {
            StackSize::Bytes(argument) => arguments[argument],
            StackSize::Words(argument) => arguments[argument]?.checked_mul(self.unit),
            StackSize::Field { argument, word } => {
                let record = arguments[argument].filter(|&address| address != 0)?;
                let field = record.checked_add(word * u64::from(word_bytes))?;
                machine.load(field, word_bytes, || image.initial_word(field))
            }
        }
    }
}
