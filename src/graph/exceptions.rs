//! The worst case of a microcontroller's main stack: its own deepest path, and a handler of each level on top.
//!
//! An executor can call any task, but one task is on the stack only once. So the depth of a *job*, which is a task or
//! a RISC-V's handler of exceptions, is found apart from the code that calls it. Each job is then counted on only one
//! level of interrupts.

use std::cmp::Reverse;

use super::levels::{EXCEPTION_FRAME, Level};
use super::result::{Nested, Priority, Step, Via};
use super::{CallGraph, Paths};
use crate::model::{Artifact, FunctionId};
use crate::runtime::{embassy, futures, riscv_rt};
use crate::units::Bytes;

/// Every way to share out the jobs among the levels is tried, which takes exponential time. If more levels than this
/// can run jobs, each of them counts as running the deepest job.
const MOST_RUNNERS: usize = 5;
/// A frame that no real path comes near. With this as the frame of every job, the deepest path ends in a job if any
/// path does, and its depth less `PROBE` is the stack in use when that job starts.
pub(super) const PROBE: Bytes = Bytes(1 << 48);

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Job {
    pub function: FunctionId,
    /// Whether it can be on the stack only once.
    is_single: bool,
}

/// How a view of the graph treats the jobs: it drops the calls to them, or gives each the frame `PROBE`. Both kinds
/// of view drop the calls that are made with interrupts off.
#[derive(Clone, Copy)]
pub(super) enum Jobs {
    LeftOut,
    Probed,
}

/// The code of one level: where it starts, and the job that it goes on to.
#[derive(Clone, Copy)]
struct Part {
    start: FunctionId,
    job: Option<FunctionId>,
    bytes: Bytes,
}

/// The deepest that a level gets without a job, and on its way to one.
struct Choices<'l> {
    /// `None` for the root's own code.
    level: Option<&'l Level>,
    alone: Option<Part>,
    to_job: Option<Part>,
}

pub(super) struct WorstCase<'g> {
    graph: &'g CallGraph<'g>,
    paths: Paths,
    /// The root's own code runs with interrupts off, so that only faults come on top.
    is_masked: bool,
    parts: Vec<(Option<&'g Level>, Option<Part>)>,
}

pub(super) fn jobs(artifact: &Artifact, has_types: bool) -> Vec<Job> {
    let tasks = Vec::from_iter(artifact.ids().filter(|&id| embassy::polls_task(&artifact.functions[id])));
    let futures = futures::by_task(artifact);
    // The compiler merges tasks with the same code into one function, which can then be on the stack twice. With as
    // many functions as futures, none was merged.
    let are_apart = has_types && futures.len() == tasks.len();
    let tasks = tasks.into_iter().map(|function| {
        let own_type = artifact.functions[function].instance_of.as_ref();
        let future = futures.values().find(|future| Some(&future.type_name) == own_type);
        Job { function, is_single: are_apart && future.is_some_and(|future| future.copies == Some(1)) }
    });
    let handlers = artifact.ids().filter_map(|function| {
        Some(Job { function, is_single: riscv_rt::handles_only_exceptions(&artifact.functions[function])? })
    });
    tasks.chain(handlers).collect()
}

impl<'g> WorstCase<'g> {
    pub fn of(graph: &'g CallGraph<'g>, root: FunctionId, paths: Paths) -> Self {
        let mut jobs = graph.jobs.clone();
        jobs.sort_by_key(|job| Reverse(graph.view(paths).depth(job.function)));
        let mut case = Self { graph, paths, is_masked: false, parts: Vec::new() };
        let levels = graph.levels.all.iter().map(|level| case.choices(Some(level), &level.handlers));
        let mut choices = Vec::from_iter(std::iter::once(case.choices(None, &[root])).chain(levels));
        let has_dropped = case.keep_deepest(&mut choices, &jobs);
        let runners = choices.iter().filter(|it| it.to_job.is_some()).count();
        // Sharing out the jobs could make a level that was dropped the deeper one.
        if has_dropped || runners > MOST_RUNNERS {
            jobs.iter_mut().for_each(|job| job.is_single = false);
        }
        case.parts =
            choices.iter().map(|it| it.level).zip(case.share_out(&choices, &jobs, runners)).collect();
        if graph.masked_calls.is_empty() {
            return case;
        }
        let own = Part { start: root, job: None, bytes: graph.view(paths).depth(root) };
        let faults = case.parts.iter().filter(|(level, _)| level.is_some_and(|it| it.priority.is_fault()));
        let parts = std::iter::once((None, Some(own))).chain(faults.copied()).collect();
        std::cmp::max_by_key(Self { graph, paths, is_masked: true, parts }, case, Self::bytes)
    }

    pub fn bytes(&self) -> Bytes {
        let frames = self.parts.iter().filter_map(|(level, _)| level.map(|_| self.graph.levels.frame));
        frames.chain(self.parts.iter().filter_map(|(_, part)| Some(part.as_ref()?.bytes))).sum()
    }

    pub fn steps(&self) -> Vec<Step> {
        let frame = Step {
            name: EXCEPTION_FRAME.to_owned(),
            bytes: self.graph.levels.frame,
            via: Some(Via::Exception),
            ..Step::default()
        };
        let steps = self.parts.iter().flat_map(|(level, part)| {
            level.map(|_| frame.clone()).into_iter().chain(part.iter().flat_map(|&part| self.path(part)))
        });
        steps.collect()
    }

    pub fn nested(&self) -> Vec<Nested> {
        let nested = self.parts.iter().filter_map(|&(level, part)| {
            Some(Nested {
                priority: level?.priority,
                handler: part.map(|part| self.graph.root_name(part.job.unwrap_or(part.start))),
                exception_frame: self.graph.levels.frame,
                bytes: part.map_or(Bytes::ZERO, |part| part.bytes),
            })
        });
        nested.collect()
    }

    fn path(&self, Part { start, job, .. }: Part) -> Vec<Step> {
        let whole = self.graph.view(self.paths);
        let Some(job) = job else {
            let is_whole = self.is_masked && self.parts[0].1.is_some_and(|own| own.start == start);
            return if is_whole { whole } else { self.graph.view_with(Jobs::LeftOut, self.paths) }
                .path(start);
        };
        let (mut above, mut below) =
            (self.graph.view_with(Jobs::Probed, self.paths).path(start), whole.path(job));
        if let Some((probe, first)) = above.pop().zip(below.first_mut()) {
            first.via = probe.via;
        }
        [above, below].concat()
    }

    fn choices(&self, level: Option<&'g Level>, starts: &[FunctionId]) -> Choices<'g> {
        let deepest = |jobs| {
            let view = self.graph.view_with(jobs, self.paths);
            let parts = starts.iter().rev().map(|&start| Part { start, job: None, bytes: view.depth(start) });
            parts.max_by_key(|part| part.bytes)
        };
        let to_job = deepest(Jobs::Probed).filter(|part| part.bytes >= PROBE);
        let to_job = to_job.map(|part| Part { bytes: part.bytes - PROBE, ..part });
        // An exception enters where the interrupts do, and never runs their handlers.
        let needs_job = to_job.is_some() && level.is_some_and(|level| level.priority == Priority::Exception);
        Choices { level, alone: deepest(Jobs::LeftOut).filter(|_| !needs_job), to_job }
    }

    /// Applies the setting `nesting`, and tells whether that dropped a level. `jobs` has the deepest first.
    fn keep_deepest(&self, choices: &mut Vec<Choices<'_>>, jobs: &[Job]) -> bool {
        let is_interrupt = |choices: &Choices<'_>| choices.level.is_some_and(|it| !it.priority.is_fault());
        let mut places = Vec::from_iter((0..choices.len()).filter(|&place| is_interrupt(&choices[place])));
        places.sort_by_key(|&place| Reverse(self.part(&choices[place], jobs.first()).map(|part| part.bytes)));
        let mut dropped = places.split_off(self.graph.levels.nesting.unwrap_or(usize::MAX).min(places.len()));
        dropped.sort_unstable();
        dropped.iter().rev().for_each(|&place| _ = choices.remove(place));
        !dropped.is_empty()
    }

    /// The deeper of a level's code with this job, and without any.
    fn part(&self, choices: &Choices<'_>, job: Option<&Job>) -> Option<Part> {
        let with_job = choices.to_job.zip(job).map(|(part, job)| {
            let bytes = part.bytes + self.graph.view(self.paths).depth(job.function);
            Part { job: Some(job.function), bytes, ..part }
        });
        with_job.into_iter().chain(choices.alone).max_by_key(|part| part.bytes)
    }

    /// The part of each level in the deepest way to share out the jobs. `jobs` has the deepest first.
    fn share_out(&self, choices: &[Choices<'_>], jobs: &[Job], runners: usize) -> Vec<Option<Part>> {
        let Some((first, rest)) = choices.split_first() else { return Vec::new() };
        // The first job that can be on the stack several times is open to every level, so no level would choose a
        // shallower one.
        let until_shared = jobs.iter().position(|job| !job.is_single).map_or(jobs.len(), |place| place + 1);
        let offered = jobs.iter().take(until_shared.min(runners)).filter(|_| first.to_job.is_some());
        let is_contested = first.to_job.is_none() || jobs.first().is_none_or(|job| job.is_single);
        let ways = offered.map(Some).chain(is_contested.then_some(None)).map(|job| {
            let left = Vec::from_iter(jobs.iter().copied().filter(|it| !it.is_single || Some(it) != job));
            [vec![self.part(first, job)], self.share_out(rest, &left, runners)].concat()
        });
        let total = |parts: &Vec<Option<Part>>| parts.iter().flatten().map(|part| part.bytes).sum::<Bytes>();
        ways.min_by_key(|parts| Reverse(total(parts))).unwrap_or_default()
    }
}
