//! The stack that each root runs on, and the name by which the user knows the root.

use std::collections::BTreeMap;

use super::{CallGraph, Paths, levels};
use crate::model::stack::{AskedSize, StackSource};
use crate::model::{FunctionId, Origin};
use crate::runtime::rust_std::{THREAD_SETTING, THREAD_STACK};
use crate::runtime::spawning::{self, LEAST_STACK, Workers};
use crate::runtime::started::{self, Started};
use crate::runtime::systems::{self, Processor};
use crate::runtime::{RootKind, second_core, tokio};
use crate::units::Bytes;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Stack {
    pub bytes: Bytes,
    /// Where the size comes from, in words that can follow "from", such as "the PE header".
    pub source: String,
    /// Whether the binary says so, as against a platform's default.
    pub is_stated: bool,
}

/// What is found once for all roots.
pub(super) struct Threads {
    started: BTreeMap<FunctionId, Started>,
    has_main: bool,
    has_std: bool,
    has_second_core: bool,
    /// The roots that build a tokio runtime, if all the program's runtimes are single-threaded. Tasks then run on the
    /// stack of such a root.
    hosts: Option<Vec<FunctionId>>,
}

impl CallGraph<'_> {
    /// `None` where the size is not known. The root may be any function.
    pub fn stack_of(&self, root: FunctionId) -> Option<Stack> {
        let is_symbols = self.artifact.linkage.stack_source == Some(StackSource::LinkerSymbols);
        match self.kinds[root] {
            _ if !self.artifact.functions[root].task_stacks.is_empty() => self.own_stack(root),
            Some(RootKind::Thread) => self.thread_stack(root),
            Some(RootKind::Interrupt)
                if systems::processor(&self.target) == Some(Processor::CortexAOrR)
                    && !levels::is_handler_on_main_stack(self.artifact, root) =>
            {
                None
            }
            // Which core's executor runs a task is not known.
            Some(RootKind::Task) if self.threads().has_second_core => None,
            _ if is_symbols || systems::has_one_stack(&self.target) => self.main_stack(),
            Some(RootKind::Task) => self.task_stack(root),
            _ if self.threads().has_main => self.main_stack(),
            // Any thread can call a library.
            _ => self.default_thread_stack(),
        }
    }

    /// The part of a stack of this size that the program's own frames cannot use.
    pub fn reserved_of(&self, stack: Bytes) -> Bytes {
        let reserved = systems::reserved_of(stack, &self.target);
        if reserved > Bytes::ZERO && self.threads().has_std { reserved } else { Bytes::ZERO }
    }

    pub fn root_name(&self, root: FunctionId) -> String {
        let started = self.threads().started.get(&root);
        started.map_or(&self.artifact.functions[root].name, |started| &started.name).clone()
    }

    /// One function can be the root of several tasks, which were inlined into it.
    pub fn root_names(&self, root: FunctionId) -> Vec<String> {
        let others = self.artifact.functions[root].tasks.iter().skip(1).map(|task| started::task_name(task));
        std::iter::once(self.root_name(root)).chain(others).collect()
    }

    fn threads(&self) -> &Threads {
        self.threads.get_or_init(|| Threads {
            started: started::all(self.artifact, &self.kinds),
            has_main: self.kinds.iter().any(|kind| matches!(kind, Some(RootKind::Main | RootKind::Start))),
            has_std: self.artifact.functions.iter().any(|function| function.origin == Origin::Std),
            has_second_core: !self.artifact.linkage.statics.is_empty()
                && second_core::is_started(self.artifact),
            hosts: self.hosts(),
        })
    }

    fn hosts(&self) -> Option<Vec<FunctionId>> {
        let named = |test: fn(&str) -> bool| {
            self.artifact.ids().find(|&id| self.artifact.functions[id].names().any(test))
        };
        let maker =
            named(tokio::makes_single_threaded).filter(|_| named(tokio::makes_multi_threaded).is_none())?;
        let stacks = self
            .artifact
            .ids()
            .filter(|&id| matches!(self.kinds[id], Some(RootKind::Main | RootKind::Thread)));
        let reaches_maker =
            |&root: &FunctionId| self.first_to_reach([root].into_iter(), Paths::KNOWN)[maker].is_some();
        Some(stacks.filter(reaches_maker).collect())
    }

    fn main_stack(&self) -> Option<Stack> {
        let linkage = &self.artifact.linkage;
        let is_obeyed = linkage.stack_source.is_none_or(|source| systems::obeys(&self.target, source));
        if let Some(bytes) = linkage.stack_size.filter(|_| is_obeyed) {
            let source = linkage.stack_source.map_or("the binary".to_owned(), |source| source.to_string());
            return Some(Stack { bytes, source, is_stated: true });
        }
        let (bytes, source) = systems::default_main_stack(&self.target)?;
        Some(Stack { bytes, source: source.to_owned(), is_stated: false })
    }

    fn thread_stack(&self, root: FunctionId) -> Option<Stack> {
        let thread = self.threads().started.get(&root)?;
        let spawner = thread.spawner.map_or(&thread.name, |id| &self.artifact.functions[id].name);
        if let Some(workers) = spawning::workers_of(&thread.name).or(spawning::workers_of(spawner)) {
            return self.pool_stack(workers);
        }
        if thread.sizes.len() > 1 && self.may_run_other_code(root) {
            return None;
        }
        let stacks: Option<Vec<_>> =
            thread.sizes.iter().map(|&size| self.asked(size, THREAD_SETTING, spawner)).collect();
        stacks?.into_iter().min_by_key(|stack| stack.bytes)
    }

    /// Whether the threads of one root can differ in what they run, since they are handed a pointer to it.
    pub(super) fn may_run_other_code(&self, root: FunctionId) -> bool {
        let functions = &self.artifact.functions;
        let is_own = |&id: &FunctionId| {
            functions[id].origin != Origin::Std || spawning::forwards_call(&functions[id].name)
        };
        let own = started::search([root], |id| functions[id].callees().filter(is_own));
        own.into_iter().any(|id| functions[id].calls_indirectly())
    }

    fn task_stack(&self, root: FunctionId) -> Option<Stack> {
        let Some(workers) = spawning::workers_of(&self.artifact.functions[root].name) else {
            return self.default_thread_stack();
        };
        let threads = self.threads();
        let future = threads.started.get(&root)?.future.as_deref();
        let is_in_pool = !workers.needs_builder || future.is_some_and(tokio::is_blocking);
        match threads.hosts.as_deref().filter(|_| !is_in_pool) {
            Some(&[host]) => self.stack_of(host),
            Some(_) => None,
            None => self.pool_stack(workers),
        }
    }

    /// Which pool a task goes to is not known, so its stack is known only if all pools ask for the same size.
    fn pool_stack(&self, workers: &Workers) -> Option<Stack> {
        let all = self.artifact.linkage.pools.iter().filter(|pool| pool.runtime == workers.runtime);
        // A runtime's own code builds only the pool that it falls back on.
        let (own, users): (Vec<_>, Vec<_>) =
            all.partition(|pool| spawning::workers_of(&pool.built_in).is_some());
        let pools = if users.is_empty() || workers.needs_builder { [users, own].concat() } else { users };
        let first = pools.first().filter(|first| pools.iter().all(|pool| pool.size == first.size))?;
        self.asked(first.size, workers.setting, &first.built_in)
    }

    fn asked(&self, size: AskedSize, setting: &str, asker: &str) -> Option<Stack> {
        match size {
            AskedSize::Default => self.default_thread_stack(),
            AskedSize::Unknown => None,
            // Windows takes 0 for the size of the main stack.
            AskedSize::Bytes(Bytes::ZERO) => None,
            AskedSize::Bytes(bytes) => Some(Stack {
                bytes: bytes.max(LEAST_STACK),
                source: format!("`{setting}` in `{asker}`"),
                is_stated: true,
            }),
        }
    }

    /// On a system that we do not know, such as ESP-IDF, std's threads can have a far smaller stack.
    fn default_thread_stack(&self) -> Option<Stack> {
        systems::default_main_stack(&self.target)?;
        let source = "the default of Rust's threads".to_owned();
        Some(Stack { bytes: THREAD_STACK, source, is_stated: false })
    }
}
