//! Which of the user's functions and tasks a function of std or of a dependency runs for.
//!
//! A large future grows the executor's generic functions, whose names are the same for every task. Only the
//! calls tell their instances apart.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{Artifact, Function, FunctionId, Origin};
use crate::name::closures_in;
use crate::runtime::rust_std::futures::is_drop_glue;
use crate::runtime::started::{self, search};
use crate::runtime::{self, RootKind};

/// A search for the user's code gives up after this many functions. No runtime puts as many between that code and its
/// own.
const MOST_SEARCHED: usize = 400;

pub(super) struct Owners<'a> {
    pub artifact: &'a Artifact,
    /// For each function, the functions that call it or take its address.
    users: Vec<Vec<FunctionId>>,
    /// The user's tasks and threads, by their roots.
    started: FxHashMap<FunctionId, String>,
    /// For a function of std or of a dependency, the tasks whose futures it drops, directly or through other such
    /// functions.
    handled: FxHashMap<FunctionId, BTreeSet<String>>,
    crates: FxHashSet<&'a str>,
}

/// The `Owners` of each artifact, found when first asked for.
#[derive(Default)]
pub(super) struct AllOwners<'a>(BTreeMap<&'a str, Owners<'a>>);

impl<'a> AllOwners<'a> {
    pub fn of(&mut self, artifact: &'a Artifact) -> &Owners<'a> {
        self.0.entry(&artifact.name).or_insert_with(|| Owners::new(artifact))
    }
}

impl<'a> Owners<'a> {
    fn new(artifact: &'a Artifact) -> Self {
        let (functions, kinds) = (&artifact.functions, runtime::roots(artifact));
        let mut users = vec![Vec::new(); functions.len()];
        artifact.ids().for_each(|user| functions[user].callees().for_each(|it| users[it].push(user)));
        for address in artifact.addresses() {
            address.functions.iter().for_each(|&(_, it)| users[it].extend(&address.takers));
        }
        // In a bare binary all outside std counts as the workspace's, but an executor is known for what it is.
        let executors = functions.iter().filter(|it| runtime::listed_root(it) == Some(RootKind::Task));
        let executors = FxHashSet::from_iter(executors.filter_map(|it| it.crate_name.as_deref()));
        let own = functions.iter().filter(|it| {
            it.origin == Origin::Workspace && it.location.as_ref().is_none_or(|at| at.is_editable())
        });
        let crates =
            own.filter_map(|it| it.crate_name.as_deref()).filter(|it| !executors.contains(it)).collect();
        let mut owners =
            Self { artifact, users, started: FxHashMap::default(), handled: FxHashMap::default(), crates };

        let mut tasks = FxHashMap::default();
        for (root, started) in started::all(artifact, &kinds) {
            let start = started.name.trim_start_matches('<').split_once("::");
            if start.is_some_and(|(start, _)| owners.is_own_crate(start)) {
                let future = started.future.as_deref().and_then(|it| closures_in(it).next());
                tasks.extend(future.map(|future| (future, started.name.clone())));
                owners.started.insert(root, started.name);
            }
        }
        for glue in artifact.ids().filter(|&id| !tasks.is_empty() && is_drop_glue(&functions[id].name)) {
            let names =
                Vec::from_iter(functions[glue].names().flat_map(closures_in).filter_map(|it| tasks.get(&it)));
            let is_of_others = |id: &FunctionId| !owners.is_own(&functions[*id]);
            let start = (!names.is_empty()).then_some(glue);
            for id in search(start, |id| owners.users[id].iter().copied().filter(is_of_others)) {
                owners.handled.entry(id).or_default().extend(names.iter().map(|&name| name.clone()));
            }
        }
        owners
    }

    pub fn is_own_crate(&self, name: &str) -> bool {
        self.crates.contains(name)
    }

    pub fn is_own(&self, function: &Function) -> bool {
        function.origin == Origin::Workspace
            && function.crate_name.as_deref().is_none_or(|it| self.is_own_crate(it))
    }

    /// The name that the user wrote for a function of their own, and else those of its nearest users.
    /// There are none for a function that only a table of pointers leads to.
    pub fn names(&self, id: FunctionId) -> Vec<String> {
        let function = &self.artifact.functions[id];
        match self.handled.get(&id).filter(|tasks| tasks.len() == 1) {
            _ if self.is_own(function) => vec![function.written_name().to_owned()],
            Some(task) => task.iter().cloned().collect(),
            None => self.nearest(vec![id]),
        }
    }

    /// The nearest of the user's functions that lead to this one.
    pub fn callers(&self, id: FunctionId) -> Vec<String> {
        self.nearest(self.users[id].clone())
    }

    fn nearest(&self, mut level: Vec<FunctionId>) -> Vec<String> {
        let mut seen = FxHashSet::from_iter(level.iter().copied());
        while !level.is_empty() && seen.len() < MOST_SEARCHED {
            let own = level.iter().map(|&id| &self.artifact.functions[id]).filter(|it| self.is_own(it));
            let tasks = level.iter().filter_map(|id| self.started.get(id)).map(String::as_str);
            let names = BTreeSet::from_iter(own.map(Function::written_name).chain(tasks));
            if !names.is_empty() {
                return names.into_iter().map(str::to_owned).collect();
            }
            level =
                level.iter().flat_map(|&id| &self.users[id]).copied().filter(|&it| seen.insert(it)).collect();
        }
        Vec::new()
    }
}
