//! Makes a function of its symbols.

use rustc_hash::FxHashMap;

use crate::image::Routines;
use crate::image::dwarf::DebugInfo;
use crate::model::{Details, Frame, Function, Mangling};
use crate::name;
use crate::runtime::{self, rust_std::crates, started};

const UNNAMED_CODE: &str = "(code without a symbol)";

/// It is named by the first of its symbols in the order of their names. The others are aliases.
pub(super) fn function(symbols: &[&str], frame: Frame, details: Details) -> Function {
    let mut names: Vec<_> = symbols.iter().map(|symbol| name::demangle(symbol)).collect();
    let is_other = |name: &str| !runtime::is_preferred_name(name);
    names.sort_unstable_by(|a, b| (is_other(&a.name), &a.name).cmp(&(is_other(&b.name), &b.name)));
    names.dedup_by(|a, b| a.name == b.name);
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

/// A legacy symbol does not say which closure or future a runtime's wrapper was made for.
pub(super) fn add_instances(debug_info: &DebugInfo<'_>, functions: &mut [Function]) {
    for function in functions.iter_mut().filter(|function| started::is_wrapper(function)) {
        let instance = debug_info.instance(function);
        let in_name = || instance.as_deref().and_then(name::first_argument).map(name::respell_type);
        function.instance_of = debug_info.future_body_of(function).or_else(in_name);
    }
}

/// Gives the `static` functions of C their files, where nothing else tells them from a namesake.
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
