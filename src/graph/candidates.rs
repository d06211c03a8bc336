//! Works out from the taken addresses what a pointer can lead to, and which code can hold which pointer.

use rayon::prelude::*;

use super::assumptions::Precision;
use crate::model::pointer::{TakenAddress, Through};
use crate::model::{Artifact, Callee, Function, FunctionId};
use crate::name;
use crate::runtime::embassy;
use crate::runtime::rust_std::fmt::is_fmt_method;
use crate::runtime::rust_std::pointers::{AddressFacts, CodeKind, PointerKind, from_format_1};

/// One way in which a call through a pointer can get to a function or an import.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub target: Target<'a>,
    pub through: Through,
    pub kind: PointerKind,
    /// Only a panic runs the code that takes the address.
    pub in_panic: bool,
    /// The same address gives a second candidate, which is lent to `core::fmt`; see `lending.rs`.
    pub is_also_lent: bool,
    /// `None` for a batch of format 1.
    pub address: Option<&'a TakenAddress>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Target<'a> {
    Function(FunctionId),
    Import(&'a str),
}

/// The candidates, and the kind of each function's code. `starts_panic` has one entry for each function.
pub(super) fn find<'a>(
    artifact: &'a Artifact,
    starts_panic: &[bool],
    precision: Precision,
) -> (Vec<Candidate<'a>>, Vec<CodeKind>) {
    let Some(addresses) = &artifact.linkage.addresses else { return of_format_1(artifact) };
    let functions = &artifact.functions;
    let facts: Vec<_> = addresses
        .par_iter()
        .map(|address| AddressFacts::of(address, functions, precision > Precision::Format1))
        .collect();
    let runs_without_panic = runs_without_panic(artifact, starts_panic);
    let candidates = addresses.par_iter().zip(&facts).flat_map_iter(|(address, facts)| {
        let in_panic = address.only_takers().is_some_and(|all| !all.iter().any(|&it| runs_without_panic[it]));
        let candidate = move |target, through, kind| Candidate {
            target,
            through,
            kind,
            in_panic,
            is_also_lent: facts.is_lent && kind != PointerKind::LentValue,
            address: Some(address),
        };
        let import = address
            .import
            .iter()
            .map(move |it| candidate(Target::Import(it), Through::Variable, facts.kind()));
        import.chain(address.functions.iter().flat_map(move |&(through, id)| {
            let kinds = facts.kinds_of(through, &functions[id], functions).into_iter();
            kinds.map(move |kind| candidate(Target::Function(id), through, kind))
        }))
    });
    (candidates.collect(), code_kinds(artifact, &facts))
}

fn of_format_1(artifact: &Artifact) -> (Vec<Candidate<'_>>, Vec<CodeKind>) {
    let candidate = |target, through, kind, in_panic| Candidate {
        target,
        through,
        kind,
        in_panic,
        is_also_lent: false,
        address: None,
    };
    let of_functions = artifact.ids().flat_map(|id| {
        let pointers = artifact.functions[id].format_1.0.iter();
        pointers.map(move |it| {
            candidate(Target::Function(id), it.through, from_format_1(&it.purpose), it.in_panic)
        })
    });
    let imports = artifact.linkage.pointed_imports.iter();
    let of_imports =
        imports.map(|name| candidate(Target::Import(name), Through::Variable, PointerKind::General, false));
    let kind = |function: &Function| function.format_1.1.as_deref().map(from_format_1).unwrap_or_default();
    (of_functions.chain(of_imports).collect(), artifact.functions.iter().map(kind).collect())
}

fn code_kinds(artifact: &Artifact, facts: &[AddressFacts]) -> Vec<CodeKind> {
    let functions = &artifact.functions;
    let is_outlined = |function: &Function| function.name == name::OUTLINED;
    // Finding the kind of code is slow, so it is done only for the functions whose kind is ever read.
    let kind = |function: &Function| {
        let calls_outlined = || function.callees().any(|callee| is_outlined(&functions[callee]));
        let matters = function.calls_indirectly() || is_fmt_method(function) || calls_outlined();
        if matters { CodeKind::of(function) } else { CodeKind::General }
    };
    let mut kinds: Vec<_> = functions.par_iter().map(kind).collect();
    // Outlined code can call whatever its callers can.
    for id in artifact.ids() {
        if !matches!(kinds[id], CodeKind::General | CodeKind::HasFormatter | CodeKind::GenericFmt) {
            functions[id]
                .callees()
                .filter(|&it| is_outlined(&functions[it]))
                .for_each(|it| kinds[it] = CodeKind::Std);
        }
    }
    for (address, facts) in artifact.addresses().iter().zip(facts) {
        // A wasm module does not show who takes an address, so any of its functions may have a writer.
        let is_in_table = matches!(address.functions[..], [(Through::Signature(_), _)]);
        let anyone = artifact.ids().take(if is_in_table && facts.is_writer { usize::MAX } else { 0 });
        for taker in address.takers.iter().copied().chain(anyone) {
            kinds[taker] = match kinds[taker] {
                CodeKind::General if facts.is_writer => CodeKind::HasFormatter,
                // Where a program has only one writer, LTO can inline that into std's formatting.
                CodeKind::Fmt | CodeKind::Padding if !facts.is_of_std => CodeKind::Std,
                kind => kind,
            };
        }
    }
    kinds
}

/// For each function, whether it can run without a panic. It cannot if only the code of a panic calls it or takes its
/// address.
fn runs_without_panic(artifact: &Artifact, starts_panic: &[bool]) -> Vec<bool> {
    let (functions, addresses) = (&artifact.functions, artifact.addresses());
    let mut taken = vec![Vec::new(); functions.len()];
    for (index, address) in addresses.iter().enumerate() {
        address.takers.iter().for_each(|&taker| taken[taker].push(index));
    }
    let members = |address: usize| addresses[address].functions.iter().map(|&(_, function)| function);
    let reach = |mut pending: Vec<FunctionId>, follows_panics: bool| {
        let (mut is_reached, mut is_taken) = (vec![false; functions.len()], vec![false; addresses.len()]);
        while let Some(id) = pending.pop() {
            if (follows_panics || !starts_panic[id]) && !std::mem::replace(&mut is_reached[id], true) {
                let newly_taken = taken[id].iter().filter(|&&it| !std::mem::replace(&mut is_taken[it], true));
                pending.extend(functions[id].callees().chain(newly_taken.flat_map(|&it| members(it))));
            }
        }
        is_reached
    };
    let after_panic = reach(artifact.ids().filter(|&id| starts_panic[id]).collect(), true);
    let others = artifact.ids().filter(|&id| !after_panic[id] || functions[id].entry.is_some());
    let in_data = (0..addresses.len()).filter(|&it| addresses[it].only_takers().is_none()).flat_map(members);
    reach(others.chain(in_data).collect(), false)
}

/// For each function, whether direct calls lead to it from a task's poll function without passing an executor.
pub(super) fn in_tasks(artifact: &Artifact, candidates: &[Candidate<'_>]) -> Vec<bool> {
    let polls = candidates.iter().filter(|it| it.kind == PointerKind::PollsTask).filter_map(|it| it.address);
    let mut pending: Vec<_> = polls.flat_map(|address| &address.functions).map(|&(_, id)| id).collect();
    let mut is_reached = vec![false; artifact.functions.len()];
    while let Some(id) = pending.pop() {
        let function = &artifact.functions[id];
        if !embassy::is_executor(function) && !std::mem::replace(&mut is_reached[id], true) {
            pending.extend(function.callees());
        }
    }
    is_reached
}

/// Marks the callees of a function that has a formatter as having one too, since it can be passed on. `behind` gives
/// the functions that a call through a general pointer can reach, and leaves out the lists that it has given before.
pub(super) fn spread_formatters(
    artifact: &Artifact,
    starts_panic: &[bool],
    kinds: &mut [CodeKind],
    mut behind: impl FnMut(Through) -> Vec<FunctionId>,
) {
    let mut pending: Vec<_> = artifact
        .ids()
        .filter(|&id| matches!(kinds[id], CodeKind::HasFormatter | CodeKind::GenericFmt))
        .collect();
    let mut is_seen = vec![false; kinds.len()];
    while let Some(id) = pending.pop() {
        let passes_none = starts_panic[id] || kinds[id].only_formats();
        if passes_none || std::mem::replace(&mut is_seen[id], true) {
            continue;
        }
        if kinds[id] == CodeKind::General {
            kinds[id] = CodeKind::HasFormatter;
        }
        for call in &artifact.functions[id].calls {
            match call.callee {
                Callee::Function(callee) => pending.push(callee),
                Callee::Indirect(through) => pending.extend(behind(through)),
                Callee::Import(_) => {}
            }
        }
    }
}
