//! What each thread and task runs, in the user's words, and the sizes that its thread was started with.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::answers::RootKind;
use super::spawning::{forwards_call, may_run_boxed_closure, workers_of};
use super::{embassy, tokio};
use crate::model::pointer::{TakenAddress, Through};
use crate::model::stack::AskedSize;
use crate::model::{Artifact, Function, FunctionId, Origin};
use crate::name::{CLOSURE, first_argument, without_closures, without_generics};

/// How many functions a search from a root looks into. No runtime has as many between a root and the user's code.
const MOST_SEARCHED: usize = 200;

pub(crate) struct Started {
    pub name: String,
    /// The type of a task's future, if a name or debug info tells it.
    pub future: Option<String>,
    /// The function that starts a thread.
    pub spawner: Option<FunctionId>,
    /// A thread's sizes. It has none if they were not recorded.
    pub sizes: BTreeSet<AskedSize>,
}

struct Uses<'a> {
    functions: &'a [Function],
    /// For each function: the functions that take its plain address, and those that call it if either is std's.
    users: FxHashMap<FunctionId, Vec<FunctionId>>,
    /// For each function: the vtables that hold it.
    vtables: FxHashMap<FunctionId, Vec<&'a TakenAddress>>,
}

/// One entry for each root that is a thread or a task, unless C code starts it.
pub(crate) fn all(artifact: &Artifact, kinds: &[Option<RootKind>]) -> BTreeMap<FunctionId, Started> {
    let of_kind = |kind| {
        artifact
            .ids()
            .filter(move |&id| kinds[id] == Some(kind) && artifact.functions[id].task_stacks.is_empty())
    };
    if of_kind(RootKind::Thread).chain(of_kind(RootKind::Task)).next().is_none() {
        return BTreeMap::new();
    }
    let uses = Uses::of(artifact);
    let tasks: Vec<_> = of_kind(RootKind::Task).map(|task| (task, uses.wrappers_below(task))).collect();
    let mut reached_by = FxHashMap::<FunctionId, usize>::default();
    tasks.iter().flat_map(|(_, below)| below).for_each(|&id| *reached_by.entry(id).or_default() += 1);
    let schedulers =
        1 + usize::from(artifact.functions.iter().any(|it| tokio::is_of_second_scheduler(&it.name)));
    let in_glue =
        |&id: &FunctionId| tokio::future_in_glue(&artifact.functions[id].name, reached_by[&id], schedulers);
    let tasks =
        tasks.iter().map(|(task, below)| (*task, uses.task(*task, below, below.iter().find_map(in_glue))));
    of_kind(RootKind::Thread).map(|thread| (thread, uses.thread(thread))).chain(tasks).collect()
}

/// Whether each instance of the function is made for one closure or future, and runs it.
pub(crate) fn is_wrapper(function: &Function) -> bool {
    super::rust_std::is_body(function) || super::listed_root(function) == Some(RootKind::Task)
}

/// `start` and what `next` leads to from there, the nearest first.
pub(crate) fn search<I: IntoIterator<Item = FunctionId>>(
    start: impl IntoIterator<Item = FunctionId>,
    next: impl Fn(FunctionId) -> I,
) -> Vec<FunctionId> {
    let mut found = Vec::from_iter(start);
    let mut seen = BTreeSet::from_iter(found.iter().copied());
    for place in 0..MOST_SEARCHED {
        let Some(&function) = found.get(place) else { break };
        found.extend(next(function).into_iter().filter(|&it| seen.insert(it)));
    }
    found
}

impl<'a> Uses<'a> {
    fn of(artifact: &'a Artifact) -> Self {
        let (mut users, mut vtables) = (FxHashMap::<_, Vec<_>>::default(), FxHashMap::<_, Vec<_>>::default());
        let functions = &artifact.functions;
        for user in artifact.ids() {
            // Only std's wrappers lie between a thread's closure and the function that starts it.
            let is_wanted = |&it: &FunctionId| {
                functions[it].origin == Origin::Std || functions[user].origin == Origin::Std
            };
            functions[user]
                .callees()
                .filter(is_wanted)
                .for_each(|it| users.entry(it).or_default().push(user));
        }
        for address in artifact.addresses() {
            for &(through, function) in &address.functions {
                match through {
                    Through::Slot(_) => vtables.entry(function).or_default().push(address),
                    _ => users.entry(function).or_default().extend(&address.takers),
                }
            }
        }
        Self { functions, users, vtables }
    }

    fn is_std(&self, function: FunctionId) -> bool {
        self.functions[function].origin == Origin::Std
    }

    fn users(&self, function: FunctionId) -> impl Iterator<Item = FunctionId> {
        self.users.get(&function).into_iter().flatten().copied()
    }

    fn vtables(&self, function: FunctionId) -> &[&'a TakenAddress] {
        self.vtables.get(&function).map_or(&[], Vec::as_slice)
    }

    fn thread(&self, root: FunctionId) -> Started {
        let is_body = |id: FunctionId| super::rust_std::is_body(&self.functions[id]);
        let bodies = Vec::from_iter(std::iter::once(root).chain(self.users(root)).filter(|&it| is_body(it)));
        let is_boxed = |id: FunctionId| {
            !self.vtables(id).is_empty() && self.functions[id].names().any(may_run_boxed_closure)
        };
        let above =
            search(bodies.clone(), |id| self.users(id).filter(move |&it| !is_boxed(id) && self.is_std(it)));
        // `main` shares its body with the threads that start from a `fn()`.
        let starts_main = |vtable: &TakenAddress| {
            vtable.functions.iter().any(|&(_, id)| super::is_stack_entry_point(&self.functions[id].name))
        };
        let is_threads =
            |&id: &FunctionId| is_boxed(id) && !self.vtables(id).iter().copied().any(starts_main);
        let closures = Vec::from_iter(above.into_iter().filter(is_threads));
        let vtables = || closures.iter().flat_map(|&closure| self.vtables(closure));

        let takers = vtables().flat_map(|vtable| vtable.takers.iter().copied());
        let above = search(takers, |id| self.users(id).filter(move |_| self.is_std(id)));
        let spawner = above.into_iter().find(|&id| !self.is_std(id));
        let sizes = closures.iter().flat_map(|&closure| match &self.functions[closure].thread_stacks[..] {
            [] => &[AskedSize::Unknown],
            sizes => sizes,
        });

        let forwarded = || {
            let only_callee = |&id: &FunctionId| match &self.functions[id].calls[..] {
                [call] if self.is_std(id) => call.function(),
                _ => None,
            };
            let mut chain = std::iter::successors(Some(root), only_callee).take(MOST_SEARCHED).skip(1);
            let first = chain.next().filter(|&id| forwards_call(&self.functions[id].name));
            first.and(chain.next()).filter(|&id| !self.is_std(id)).map(|id| &*self.functions[id].name)
        };
        // Glue that drops the same things is merged, and then has the name of any one of its types.
        let in_drop_glue = || {
            let glue =
                vtables().flat_map(|it| &it.functions).find(|(through, _)| *through == Through::Slot(0));
            let glue = glue.filter(|(_, glue)| self.vtables(*glue).len() == 1)?.1;
            first_argument(first_argument(&self.functions[glue].name)?)
        };
        let function = &self.functions[root];
        let name = (!self.is_std(root)).then_some(&*function.name).or_else(|| {
            let mut types = [type_of(function), forwarded(), in_drop_glue()].into_iter().flatten();
            types.find(|name| is_path(name))
        });
        let name =
            name.map(str::to_owned).or_else(|| Some(format!("{}{CLOSURE}", self.functions[spawner?].name)));
        let name = name.unwrap_or_else(|| UNNAMED_THREAD.to_owned());
        Started { name, future: None, spawner, sizes: sizes.copied().collect() }
    }

    /// A task's root, the functions of std and of its runtime below it, and the first ones that are not.
    fn wrappers_below(&self, root: FunctionId) -> Vec<FunctionId> {
        let is_wrapper =
            |id| self.is_std(id) || self.functions[id].crate_name == self.functions[root].crate_name;
        search([root], |id| self.functions[id].callees().filter(move |_| is_wrapper(id)))
    }

    fn task(&self, root: FunctionId, below: &[FunctionId], in_drop_glue: Option<&str>) -> Started {
        let function = &self.functions[root];
        // Prefer a name without `{{impl}}`, which stands where debug info has a number in place of an `impl`'s
        // type.
        let future =
            [type_of(function), in_drop_glue].into_iter().flatten().min_by_key(|it| it.contains("{{impl}}"));
        let only_closure = || {
            let functions = below.iter().map(|&id| &self.functions[id]);
            let mut closures =
                functions.filter(|it| it.origin == Origin::Workspace && it.name.ends_with(CLOSURE));
            closures.next().filter(|_| closures.next().is_none()).map(|closure| &*closure.name)
        };
        // rayon's root is the loop of a worker, which runs every job.
        let is_one_task = workers_of(&function.name).is_none_or(|workers| workers.needs_builder);
        let name = future.or_else(only_closure).filter(|_| is_one_task);
        let name = function.tasks.first().map(String::as_str).or(name);
        let name = name.map_or_else(|| function.name.clone(), task_name);
        Started { name, future: future.map(str::to_owned), spawner: None, sizes: BTreeSet::new() }
    }
}

const UNNAMED_THREAD: &str = "(thread)";
const BOXED_TASK: &str = "(boxed task)";

/// The closure or the future that an instance of a runtime's generic function was made for.
fn type_of(function: &Function) -> Option<&str> {
    let in_name = || first_argument(&function.name).filter(|name| is_path(name));
    in_name().or(function.instance_of.as_deref())
}

/// Whether a type's name is a path to the user's code, and not a type parameter, a `fn()` or a `Box<dyn FnOnce()>`.
fn is_path(name: &str) -> bool {
    name.contains("::") && !["fn(", "core::", "alloc::"].iter().any(|start| name.starts_with(start))
}

/// Looks through wrappers such as `Pin<Box<…>>`, as long as they hold a closure or an `async` block.
fn innermost_future(mut name: &str) -> &str {
    while !name.ends_with(CLOSURE)
        && let Some(inner) = first_argument(name).filter(|inner| inner.contains(CLOSURE))
    {
        name = inner;
    }
    name
}

/// The name of the `async fn` that a future belongs to: `app::run::{{closure}}` gives `app::run`. An `async` block
/// is a closure too, and so gets the name of the function that contains it.
pub(crate) fn async_fn(future: &str) -> String {
    let plain = without_generics(future);
    let name = without_closures(&plain);
    embassy::task_name(name).unwrap_or_else(|| name.to_owned())
}

pub(crate) fn task_name(future: &str) -> String {
    if tokio::is_erased_future(future) {
        return BOXED_TASK.to_owned();
    }
    let future = innermost_future(future);
    // `main` is a root of its own, so a task in it keeps `{{closure}}` to have a different name.
    let is_in_main = without_closures(&without_generics(future)).ends_with("::main");
    async_fn(future) + if is_in_main { CLOSURE } else { "" }
}
