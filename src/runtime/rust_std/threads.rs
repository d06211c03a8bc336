//! Finds `main` and the body of each thread.

use std::collections::BTreeSet;

use crate::model::{Artifact, Function, FunctionId, Origin};
use crate::runtime::answers::RootKind;
use crate::runtime::spawning::Part;
use crate::units::Bytes;

pub(super) const LANG_START: &str = "std::rt::lang_start";
/// std calls `main` and each thread's closure through an instance of this, which is never inlined.
const BODY: &str = "::__rust_begin_short_backtrace";
/// A function with no larger frame holds none of the user's code.
const THIN_FRAME: Option<Bytes> = Some(Bytes(64));

pub(super) fn find_roots(artifact: &Artifact, kinds: &mut [Option<RootKind>]) {
    let functions = &artifact.functions;
    let main = main(artifact);
    // In a hosted Rust program, the entry point only calls into the C library, so it is not listed as a root.
    if main.is_some() && functions.iter().any(|function| function.name.starts_with("std::rt::")) {
        kinds.iter_mut().for_each(|kind| _ = kind.take_if(|kind| *kind == RootKind::Start));
    }
    threads(artifact).for_each(|thread| kinds[thread] = Some(RootKind::Thread));
    main.into_iter().for_each(|main| kinds[main] = Some(RootKind::Main));
}

/// Whether this is the `main` that the compiler writes, which hands the user's to std.
pub(super) fn starts_rust_main(function: &Function, all: &[Function]) -> bool {
    let is_start = |callee: FunctionId| all[callee].name.starts_with(LANG_START) || is_body(&all[callee]);
    function.name == "main" && function.callees().any(is_start)
}

/// Whether std calls the user's `main` from here, through a pointer. Without optimisation, a shim does it.
pub(crate) fn may_call_main(function: &Function) -> bool {
    is_body(function) || (function.origin == Origin::Std && function.name.ends_with("::call_once"))
}

/// Rust's `main` if std starts it, and else C's.
fn main(artifact: &Artifact) -> Option<FunctionId> {
    let functions = &artifact.functions;
    let is_rusts = |name: &str| name.strip_suffix("::main").is_some_and(|owner| !owner.contains("::"));
    let of_c = artifact.ids().find(|&id| functions[id].names().any(|name| name == "main"));
    if of_c.is_some_and(|main| !starts_rust_main(&functions[main], functions)) {
        return of_c;
    }
    // A dependency can have a function called `main` too.
    let is_handed_to_std = |id: FunctionId| {
        let mut taken = artifact.addresses().iter().filter(|it| of_c.is_some_and(|c| it.takers.contains(&c)));
        taken.any(|address| address.functions.iter().any(|&(_, function)| function == id))
            || functions[id].format_1.0.iter().any(|pointer| pointer.purpose == "start")
    };
    let named = artifact.ids().filter(|&id| functions[id].names().any(is_rusts));
    named.min_by_key(|&id| !is_handed_to_std(id)).or(of_c)
}

pub(crate) fn is_body(function: &Function) -> bool {
    function.origin == Origin::Std && function.name.contains(BODY)
}

/// What the user gave to `spawn`, or else the function of std that it was inlined into.
fn threads(artifact: &Artifact) -> impl Iterator<Item = FunctionId> {
    let functions = &artifact.functions;
    // `main` also runs through an instance of `BODY`, which it shares with the threads that start from a `fn()`.
    let starts_main = |function: &Function| function.name == "main" || function.name.contains(LANG_START);
    let is_body: Vec<_> = functions.iter().map(is_body).collect();
    let spawners = functions.iter().filter(|function| function.callees().any(|callee| is_body[callee]));
    let shims = shims_of_main(artifact);
    let spawners =
        spawners.filter(|&it| !starts_main(it) && !shims.iter().any(|&shim| std::ptr::eq(shim, it)));
    let bodies: BTreeSet<_> =
        spawners.flat_map(Function::callees).filter(|&callee| is_body[callee]).collect();
    bodies.into_iter().filter_map(|id| {
        let (body, callees): (_, Vec<_>) = (&functions[id], functions[id].callees().collect());
        let is_thin = body.calls.len() == 1 && body.frame.bytes() <= THIN_FRAME;
        let is_stds_closure = |name: &str| name.starts_with("std::thread::") && name.ends_with("{{closure}}");
        match callees[..] {
            _ if runs_hooks(callees.iter().map(|&callee| &*functions[callee].name)) => None,
            [only] if is_stds_closure(&functions[only].name) => None,
            [only] if is_thin && functions[only].origin != Origin::Std => Some(only),
            _ => Some(id),
        }
    })
}

/// Whether these are the callees of a thread's second instance of `BODY`, which only runs std's spawn hooks. After
/// link-time optimisation, all that shows is the call that drops the hooks. A real body that starts a thread drops
/// hooks too, but it also makes them.
fn runs_hooks<'a>(callees: impl Iterator<Item = &'a str> + Clone) -> bool {
    let calls = |part: &str| callees.clone().any(|name| name.contains(part));
    calls("SpawnHooks::run")
        || (calls("spawnhook::SpawnHooks as ") && !calls("::run_spawn_hooks") && !calls("Thread::new"))
}

/// The functions in the vtable of the closure that calls `main`. A legacy symbol does not show whose they are.
fn shims_of_main(artifact: &Artifact) -> Vec<&Function> {
    let functions = &artifact.functions;
    let members = artifact.addresses().iter().map(|it| it.functions.iter().map(|&(_, id)| &functions[id]));
    let of_main = members.filter(|members| members.clone().any(|member| member.name.starts_with(LANG_START)));
    let is_in_format_1 = |function: &&Function| {
        function.calls.len() == 1 && function.format_1.0.iter().any(|pointer| pointer.purpose == "start")
    };
    of_main.flatten().chain(functions.iter().filter(is_in_format_1)).collect()
}

/// The C function with which a thread starts.
pub(super) fn is_thread_start(name: &str) -> bool {
    name.starts_with("std::sys::") && name.ends_with("::thread_start")
}

/// Whether this is a shim of the closure that `spawn` hands to the new thread.
pub(super) fn is_spawned_closure(name: &str) -> bool {
    name.starts_with("core::") && name.contains("std::thread::") && name.contains("spawn_unchecked")
}

pub(super) fn spawning_part(name: &str) -> Option<Part> {
    if name.starts_with("std::sys::") && name.ends_with("::Thread::new") {
        return Some(Part::Start { place: 0, is_of_system: false });
    }
    match name.strip_prefix("std::thread::")?.trim_start_matches("builder::") {
        "Builder::new" | "Builder::name" | "Builder::stack_size" => Some(Part::Method),
        "lifecycle::spawn_unchecked::{{closure}}"
        | "Builder::spawn_unchecked_::{{closure}}"
        | "min_stack" => Some(Part::DefaultSize),
        _ => None,
    }
}
