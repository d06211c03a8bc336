//! Which machine code is the body of which `async fn`.
//!
//! The compiler makes a closure of the body, and `#[instrument]`, `#[async_trait]`, `#[tokio::main]` and
//! `select!` wrap that in more. An optimiser then inlines most of them into whatever polls them.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use super::rust_std::futures::{is_drop_glue, is_resumed_panic};
use super::started::{self, search};
use crate::model::{Artifact, Callee, FunctionId};
use crate::name::{CLOSURE, closures_in, without_closures, without_generics};

/// For the type of each future: the functions that its code was inlined into.
type Hosts = BTreeMap<String, BTreeSet<FunctionId>>;

/// Sets `async_fn` and `inlined_async_fns` of each function.
pub(crate) fn mark(artifact: &mut Artifact) {
    let pollers = pollers(artifact);
    if pollers.is_empty() {
        return;
    }
    let mut with_own_code = FxHashSet::default();
    for &id in &pollers {
        let function = &mut artifact.functions[id];
        if function.name.ends_with(CLOSURE) {
            with_own_code.insert(without_generics(&function.name).into_owned());
            function.async_fn = Some(started::async_fn(&function.name));
        }
    }
    let tasks = task_hosts(artifact, &pollers);
    // `#[instrument]` moves the body into an `async` block, so the block's code counts as the future's own. A
    // spawned block has the same kind of name, but is a task and not the body.
    let has_own_code = |future: &str| {
        let block = format!("{future}{CLOSURE}");
        with_own_code.contains(future) || (with_own_code.contains(&block) && !tasks.contains_key(&block))
    };
    let mut hosts = awaiting_hosts(artifact, &pollers);
    hosts.extend(tasks.clone());
    for (future, hosts) in hosts.into_iter().filter(|(future, _)| !has_own_code(future)) {
        let name = started::async_fn(&future);
        for host in hosts {
            let function = &mut artifact.functions[host];
            if function.async_fn.as_ref() != Some(&name) && !function.inlined_async_fns.contains(&name) {
                function.inlined_async_fns.push(name.clone());
            }
        }
    }
}

/// The functions that hold the code of some `async` body. Each body panics if it is polled after its end.
pub(crate) fn pollers(artifact: &Artifact) -> BTreeSet<FunctionId> {
    let functions = &artifact.functions;
    let panics = Vec::from_iter(artifact.ids().filter(|&id| functions[id].names().any(is_resumed_panic)));
    let is_poller = |&id: &FunctionId| {
        functions[id].calls.iter().any(|call| match &call.callee {
            Callee::Function(callee) => panics.contains(callee),
            Callee::Import(name) => is_resumed_panic(name),
            Callee::Indirect(_) => false,
        })
    };
    artifact.ids().filter(is_poller).collect()
}

/// The code of a task's future is in the first poller below its root.
fn task_hosts(artifact: &Artifact, pollers: &BTreeSet<FunctionId>) -> Hosts {
    let (functions, mut hosts) = (&artifact.functions, Hosts::new());
    for (root, task) in started::all(artifact, &super::roots(artifact)) {
        let is_wrapper = |id: FunctionId| !pollers.contains(&id) && !is_drop_glue(&functions[id].name);
        let below = search([root], |id| functions[id].callees().filter(move |_| is_wrapper(id)));
        let poller = below.into_iter().find(|id| pollers.contains(id));
        if let Some((future, poller)) =
            task.future.as_deref().and_then(|it| closures_in(it).next()).zip(poller)
        {
            hosts.entry(future).or_default().insert(poller);
        }
    }
    hosts
}

/// An `.await` drops the future that it has polled to its end, so a future's code is where it is dropped.
fn awaiting_hosts(artifact: &Artifact, pollers: &BTreeSet<FunctionId>) -> Hosts {
    let (functions, mut hosts) = (&artifact.functions, Hosts::new());
    let mut droppers = FxHashMap::<FunctionId, Vec<FunctionId>>::default();
    for &caller in pollers {
        let glue = functions[caller].callees().filter(|&it| is_drop_glue(&functions[it].name));
        glue.for_each(|glue| droppers.entry(glue).or_default().push(caller));
    }
    let mut glue_of = BTreeMap::<String, Vec<FunctionId>>::new();
    for &glue in droppers.keys() {
        let futures = functions[glue].names().flat_map(closures_in);
        futures.for_each(|future| glue_of.entry(future).or_default().push(glue));
    }
    for (future, glue) in glue_of {
        let found = BTreeSet::from_iter(glue.iter().flat_map(|glue| &droppers[glue]).copied());
        // A function that awaits the real host also drops the host's future, and this future inside it. So of two
        // candidates, the one that is called by the other is the host.
        let awaits_another = |&host: &FunctionId| {
            let mut below = functions[host].callees().flat_map(|it| functions[it].callees().chain([it]));
            below.any(|it| it != host && found.contains(&it))
        };
        let is_own =
            |&host: &FunctionId| without_closures(&functions[host].name) == without_closures(&future);
        let innermost = found.iter().copied().filter(|host| !awaits_another(host) || is_own(host)).collect();
        hosts.insert(future, innermost);
    }
    hosts
}
