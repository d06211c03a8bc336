//! Names each function after its symbols, and adds the names that only debug info has, such as those of tasks.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::image::Routines;
use crate::image::dwarf::{DebugInfo, Subprogram};
use crate::model::firmware::TaskFuture;
use crate::model::{Details, Frame, Function, FunctionId, Mangling};
use crate::name;
use crate::runtime::{self, rtic, rust_std::crates, started, tokio};

const UNNAMED_CODE: &str = "(code without a symbol)";

/// A function with several symbols gets the name that a runtime prefers, or else the first in sorted order, unless
/// that is a variant of another (see `is_variant`). The other names become aliases.
pub(super) fn function(symbols: &[&str], frame: Frame, details: Details) -> Function {
    let mut names: Vec<_> = symbols.iter().map(|symbol| name::demangle(symbol)).collect();
    let is_other = |name: &str| !runtime::is_preferred_name(name);
    names.sort_unstable_by(|a, b| (is_other(&a.name), &a.name).cmp(&(is_other(&b.name), &b.name)));
    names.dedup_by(|a, b| a.name == b.name);
    if let Some(plain) =
        names.first().and_then(|first| names.iter().rposition(|it| is_variant(&first.name, &it.name)))
    {
        names[..=plain].rotate_right(1);
    }
    let mut names = names.into_iter();
    let first = names.next().unwrap_or_else(|| name::demangle(UNNAMED_CODE));
    let mangling = match symbols {
        [] => Mangling::NoSymbol,
        _ if symbols.iter().any(|symbol| symbol.starts_with("_ZN")) => Mangling::Legacy,
        _ if symbols.iter().all(|symbol| symbol.starts_with("_R")) => Mangling::V0,
        _ => Mangling::Plain,
    };
    let details = Details {
        aliases: names.map(|other| other.name).collect(),
        symbols: symbols.iter().map(|&symbol| symbol.to_owned()).collect(),
        mangling,
        origin: crates::origin(first.crate_name.as_deref(), None),
        crate_name: first.crate_name,
        ..details
    };
    Function::with_details(first.name, frame, details)
}

/// A C library gives one function its standard name and variants of that, such as `sniprintf` for `snprintf`.
/// Programs call the standard one.
fn is_variant(name: &str, of: &str) -> bool {
    let mut letters = name.chars();
    let is_of_c = !name.contains(':') && !runtime::is_preferred_name(name);
    is_of_c && of.len() < name.len() && of.chars().all(|letter| letters.any(|it| it == letter))
}

/// A legacy symbol does not say which closure or future a runtime's wrapper was made for.
pub(super) fn add_instances(debug_info: &DebugInfo<'_>, functions: &mut [Function]) {
    for function in functions.iter_mut().filter(|function| started::is_wrapper(function)) {
        function.instance_of = made_for(debug_info, function);
    }
}

fn made_for(debug_info: &DebugInfo<'_>, function: &Function) -> Option<String> {
    let in_name = || Some(name::respell_type(name::first_argument(&debug_info.instance(function)?)?));
    debug_info.future_body_of(function).or_else(in_name)
}

/// Returns the futures that a runtime hides behind a `dyn`, and names them as the tasks of the roots that poll one.
/// Call this after `add_instances`.
pub(super) fn add_erased_tasks(
    debug_info: &DebugInfo<'_>,
    functions: &mut [Function],
) -> BTreeSet<TaskFuture> {
    let erasers = functions.iter().filter(|it| tokio::erases_future(&it.name));
    let futures = BTreeSet::from_iter(erasers.filter_map(|eraser| {
        let (type_name, bytes) =
            (made_for(debug_info, eraser)?, debug_info.first_type_argument_bytes(eraser)?);
        Some(TaskFuture { type_name, bytes, stored_bytes: bytes, copies: None })
    }));
    for root in
        functions.iter_mut().filter(|it| it.instance_of.as_deref().is_some_and(tokio::is_erased_future))
    {
        root.tasks = futures.iter().map(|future| future.type_name.clone()).collect();
    }
    futures
}

/// Records the source file of each `static` C function that shares its name with another, to tell them apart.
pub(super) fn add_files(routines: &Routines<'_>, functions: &mut [Function]) {
    if routines.files.is_empty() {
        return;
    }
    let mut uses = FxHashMap::<String, usize>::default();
    let of_c = functions.iter().filter(|function| function.crate_name.is_none());
    of_c.for_each(|function| *uses.entry(function.name.clone()).or_default() += 1);
    for (function, routine) in functions.iter_mut().zip(routines.all()) {
        if let Some(&file) =
            routines.files.get(&routine.entry).filter(|_| uses.get(&function.name) > Some(&1))
        {
            function.unit = Some(file.to_owned());
        }
    }
}

/// RTIC inlines its tasks into handlers, which have only the names of their interrupts.
pub(super) fn add_tasks(debug_info: &DebugInfo<'_>, functions: &mut [Function]) {
    if !functions.iter().any(rtic::runs_init) {
        return;
    }
    let signatures = |function: &Function| {
        let Some(Subprogram { signature, inlined, .. }) = debug_info.subprogram(function) else {
            return Vec::new();
        };
        Vec::from_iter(std::iter::once(signature).chain(inlined.into_iter().map(|it| it.signature)))
    };
    for id in FunctionId::all(functions.len()) {
        let polls = signatures(&functions[id]).into_iter().filter(|it| rtic::polls_task(&it.function));
        let software = polls.filter_map(|poll| Some(name::respell_type(&poll.futures.first()?.id)));
        let names = |function: &Function| signatures(function).into_iter().map(|it| it.function).collect();
        let tasks = BTreeSet::from_iter(software.chain(rtic::hardware_task(functions, id, names)));
        functions[id].tasks = tasks.into_iter().collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_of_c_has_its_standard_name() {
        for (symbols, name) in [
            (&["sniprintf", "snprintf"][..], "snprintf"),
            (&["_svfiprintf_r", "_svfprintf_r"], "_svfprintf_r"),
            (&["__libc_write", "write", "__write"], "write"),
            (&["stop", "halt"], "halt"),
        ] {
            let function = function(symbols, Frame::Unknown, Details::default());
            assert_eq!((&*function.name, function.aliases.len()), (name, symbols.len() - 1));
        }
    }
}
