//! RTIC 2, which runs each task in the handler of an interrupt.

use super::answers::{RootKind, Runtime};
use super::spawning::forwards_call;
use super::started::search;
use crate::model::pointer::Entry;
use crate::model::{Artifact, Function, FunctionId};
use crate::name::{CLOSURE, without_generics};

const RUNS_INIT: &str = "::main::__rtic_init_resources";
const GENERATED: &str = "__rtic_internal_";

pub(super) const RUNTIME: Runtime = Runtime {
    find_roots,
    task_holder: Some(("rtic", "AsyncTaskExecutor<")),
    task_in_static: |name| {
        let (module, own) = name.split_once(GENERATED)?;
        Some(format!("{module}{}", own.strip_suffix("_EXEC")?))
    },
    ..Runtime::NOTHING
};

fn find_roots(artifact: &Artifact, kinds: &mut [Option<RootKind>]) {
    for (function, kind) in artifact.functions.iter().zip(kinds) {
        if !function.tasks.is_empty() && matches!(kind, None | Some(RootKind::Interrupt)) {
            *kind = Some(RootKind::Task);
        }
    }
}

pub(crate) fn runs_init(function: &Function) -> bool {
    function.name.contains(RUNS_INIT) && without_generics(&function.name).ends_with(RUNS_INIT)
}

/// The calls that are made while interrupts are still off, each as its caller and its callee.
///
/// Interrupts go on before the generated function returns. So its own frame, with all of `init` that was
/// inlined there, can lie below every handler.
pub(crate) fn calls_during_init(artifact: &Artifact) -> Vec<(FunctionId, FunctionId)> {
    let functions = &artifact.functions;
    let Some(outer) = artifact.ids().find(|&id| runs_init(&functions[id])) else { return Vec::new() };
    let is_closure =
        |id: &FunctionId| functions[*id].name.strip_suffix(CLOSURE).is_some_and(|it| it.ends_with("::main"));
    let enables = |id: &FunctionId| {
        ["::interrupt::enable", "__cpsie"].iter().any(|it| functions[*id].name.ends_with(it))
    };
    let generated = functions[outer].callees().filter(is_closure).chain([outer]);
    let calls = generated.flat_map(|caller| functions[caller].callees().map(move |callee| (caller, callee)));
    calls.filter(|(_, callee)| !is_closure(callee) && !enables(callee)).collect()
}

pub(crate) fn polls_task(name: &str) -> bool {
    name.starts_with("rtic::export::executor::AsyncTaskExecutor") && name.ends_with("::poll")
}

/// The task that a handler is bound to: the first of the user's functions that RTIC's own code there leads to.
///
/// `names_in` gives the name of a function, and then those of all that was inlined into it.
pub(crate) fn hardware_task(
    functions: &[Function],
    handler: FunctionId,
    names_in: impl Fn(&Function) -> Vec<String>,
) -> Option<String> {
    let inner = format!("::{}::", functions[handler].name);
    let is_wrapper =
        |name: &str| name.starts_with("rtic::") || name.contains(GENERATED) || name.contains(&inner);
    let is_library = |name: &str| ["core::", "cortex_m::", "<"].iter().any(|start| name.starts_with(start));
    let below = |id: FunctionId| {
        let is_followed =
            id == handler || is_wrapper(&functions[id].name) || forwards_call(&functions[id].name);
        functions[id].callees().filter(move |_| is_followed)
    };
    let code = search(Some(handler).filter(|&it| functions[it].entry == Some(Entry::Interrupt)), below);
    let names = Vec::from_iter(code.into_iter().flat_map(|id| names_in(&functions[id])).skip(1));
    let is_bound = names.iter().any(|it| it.starts_with("rtic::")) && !names.iter().any(|it| polls_task(it));
    names.into_iter().find(|name| is_bound && name.contains("::") && !is_wrapper(name) && !is_library(name))
}
