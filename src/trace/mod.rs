//! Says where the stack of a backtrace went.

mod index;
mod recursion;
mod resolve;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use self::index::{Index, Placement};
pub(crate) use self::recursion::Recursion;
use self::resolve::Resolved;
use crate::graph::{Assumptions, CallGraph, Paths, Stack};
use crate::location::Location;
use crate::model::backtrace::Backtrace;
use crate::model::{Artifact, Batch, Certainty, Function, FunctionId};
use crate::units::{Bytes, counted};

/// The stack is said to end within the innermost frame only if that frame is over 1/100 of the stack. For a smaller one
/// that cannot be told, since a thread's own data takes an unknown part of its stack.
const LARGE_SHARE_OF_A_STACK: u64 = 100;

/// The JSON report of `trace`, without its `format` field.
#[derive(Serialize)]
pub(crate) struct Traced<'a> {
    pub artifact: &'a str,
    /// The stack in use: the sum of `frames`, less `overflow_bytes`.
    pub bytes: Bytes,
    /// The part of a large innermost frame that lay past the end of the stack.
    pub overflow_bytes: Bytes,
    pub stack_size: Option<Bytes>,
    /// Where `stack_size` comes from, in words that follow "from" in a sentence.
    pub stack_source: Option<String>,
    pub truncated: bool,
    /// How many lines the backtrace left out, judging by the gaps in their numbers.
    pub missing: u64,
    /// The lines of inlined functions, whose bytes are in their hosts' frames.
    pub inlined: usize,
    /// Largest first.
    pub frames: Vec<Share<'a>>,
    pub recursions: Vec<Recursion>,
    /// The frames that have no size here, and so are not in `bytes`.
    pub not_found: Vec<NotFound>,
    pub warnings: Vec<String>,
}

/// All the frames of one function.
#[derive(Serialize)]
pub(crate) struct Share<'a> {
    pub name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub async_fn: Option<&'a str>,
    pub bytes: Bytes,
    pub count: usize,
    pub certainty: Certainty,
    /// Whether it is the largest of several namesakes that the backtrace does not tell apart.
    pub ambiguous: bool,
    pub location: Option<&'a Location>,
    #[serde(skip)]
    pub subject: (&'a Artifact, &'a Function),
}

#[derive(Serialize)]
pub(crate) struct NotFound {
    pub name: String,
    pub count: usize,
}

/// Takes the deepest of the backtraces, in the artifact that has most of its frames. `None` if none has any.
pub(crate) fn trace<'a>(
    backtraces: &[Backtrace],
    batch: &'a Batch,
    assumptions: &Assumptions,
    stack_size: Option<Bytes>,
) -> Option<Traced<'a>> {
    let indexes = Vec::from_iter(batch.artifacts.iter().map(Index::of));
    let matched = backtraces.iter().filter_map(|backtrace| {
        let each = indexes.iter().map(|index| Matched::of(backtrace, index, batch));
        each.filter(|it| !it.stack.is_empty())
            .max_by_key(|it| (matches!(it.placement, Placement::At(_)), it.stack.len()))
    });
    let matched = Vec::from_iter(matched);
    // A lone frame does not count as a backtrace: a debugger prints the innermost one by itself when the program stops.
    let others = matched.iter().filter(|it| it.stack.len() > 1).count().saturating_sub(1);
    let deepest =
        matched.into_iter().max_by_key(|it| it.stack.iter().map(|&(_, bytes)| bytes).sum::<Bytes>())?;
    let mut traced = deepest.report(&CallGraph::of(deepest.artifact, &batch.target, assumptions), stack_size);
    traced
        .warnings
        .extend((others > 0).then(|| format!("this is the deepest of {}", counted(others + 1, "backtrace"))));
    Some(traced)
}

/// A backtrace, with the function of each frame.
struct Matched<'a, 'b> {
    backtrace: &'b Backtrace,
    artifact: &'a Artifact,
    placement: Placement,
    resolved: Vec<Resolved>,
    /// The frames that have a size, the outermost first.
    stack: Vec<(FunctionId, Bytes)>,
}

impl<'a, 'b> Matched<'a, 'b> {
    fn of(backtrace: &'b Backtrace, index: &Index<'a>, batch: &Batch) -> Self {
        let (artifact, placement) = (index.artifact, index.placement(&backtrace.frames));
        let resolved = resolve::resolve(&backtrace.frames, index, placement);
        let is_x86 = ["x86", "i386", "i586", "i686"].iter().any(|start| batch.target.starts_with(start))
            || artifact.name.ends_with("(x86_64)");
        let return_address = Bytes(if is_x86 { batch.slot_bytes.into() } else { 0 });
        let (mut stack, mut callee) = (Vec::new(), None);
        for each in resolved.iter().filter(|&&it| it != Resolved::Inlined) {
            let id = if let Resolved::Function { id, .. } = *each { Some(id) } else { None };
            stack.extend(id.and_then(|id| {
                // A frame is the most that a function holds anywhere, and at this call it may hold less.
                let function = &artifact.functions[id];
                let call = function
                    .calls
                    .iter()
                    .find(|it| !it.is_tail && callee.is_some() && it.function() == callee);
                let whole = function.frame.bytes()? + return_address;
                Some((id, call.filter(|_| !function.calls_indirectly()).map_or(whole, |call| call.offset)))
            }));
            callee = id;
        }
        stack.reverse();
        Self { backtrace, artifact, placement, resolved, stack }
    }

    fn report(&self, graph: &CallGraph<'_>, given_size: Option<Bytes>) -> Traced<'a> {
        let Backtrace { frames, missing, is_cut_short } = self.backtrace;
        let root = self.stack.iter().map(|&(id, _)| id).find(|&id| graph.kinds[id].is_some());
        let stack = match given_size {
            Some(bytes) => Some(Stack { bytes, source: "`stack-size`".to_owned(), is_stated: true }),
            None => root.map_or_else(|| self.only_stack_that_reaches(graph), |root| graph.stack_of(root)),
        };
        let total: Bytes = self.stack.iter().map(|&(_, bytes)| bytes).sum();
        let innermost = self.stack.last().map_or(Bytes::ZERO, |&(_, bytes)| bytes);
        let ends_in_innermost =
            |size: &Bytes| total - innermost < *size && innermost.0 > size.0 / LARGE_SHARE_OF_A_STACK;
        let stack_size = stack.as_ref().map(|stack| stack.bytes);
        let overflow_bytes = stack_size.filter(ends_in_innermost).map_or(Bytes::ZERO, |size| total - size);
        let unmarked = self.resolved.iter().filter(|&&it| it == Resolved::Inlined).count();
        let warning = match self.placement {
            Placement::Foreign => Some(
                "the addresses of the backtrace are not those of this build, so its frames are found by name, and their sizes may differ; pass the binary that crashed, or its `--profile`",
            ),
            Placement::Unchecked(_) => Some(
                "the backtrace has only addresses to go by, so these figures hold only if this very binary crashed",
            ),
            Placement::At(_) | Placement::Absent => None,
        };
        Traced {
            artifact: &self.artifact.name,
            bytes: total - overflow_bytes,
            overflow_bytes,
            stack_size,
            stack_source: stack.map(|stack| stack.source),
            truncated: *missing > 0 || *is_cut_short || root.is_none(),
            missing: *missing,
            inlined: unmarked + frames.iter().map(|frame| frame.inlined).sum::<usize>(),
            frames: self.shares(),
            recursions: recursion::find(self.stack.clone(), self.artifact),
            not_found: self.not_found(),
            warnings: Vec::from_iter(warning.map(str::to_owned)),
        }
    }

    /// The stack of a backtrace that was cut off before its root. `None` unless all the roots that reach its outermost
    /// frame have stacks of one size.
    fn only_stack_that_reaches(&self, graph: &CallGraph<'_>) -> Option<Stack> {
        let &(outermost, _) = self.stack.first()?;
        let mut by_size = BTreeMap::<_, Vec<_>>::new();
        for root in self.artifact.ids().filter(|&id| graph.kinds[id].is_some()) {
            by_size.entry(graph.stack_of(root).map(|stack| stack.bytes)).or_default().push(root);
        }
        let mut reaching = by_size.values().filter_map(|roots| {
            Some(roots[graph.first_to_reach(roots.iter().copied(), Paths::KNOWN)[outermost]?])
        });
        graph.stack_of(reaching.next().filter(|_| reaching.next().is_none())?)
    }

    fn shares(&self) -> Vec<Share<'a>> {
        let mut shares = BTreeMap::new();
        for &(id, bytes) in &self.stack {
            let function = &self.artifact.functions[id];
            let share = shares.entry(id).or_insert_with(|| Share {
                name: &function.name,
                async_fn: function.async_fn.as_deref(),
                bytes: Bytes::ZERO,
                count: 0,
                certainty: function.frame.certainty(),
                ambiguous: self.resolved.contains(&Resolved::Function { id, is_ambiguous: true }),
                location: function.location.as_ref(),
                subject: (self.artifact, function),
            });
            (share.bytes, share.count) = (share.bytes + bytes, share.count + 1);
        }
        let mut shares = Vec::from_iter(shares.into_values());
        shares.sort_by_key(|share| Reverse(share.bytes));
        shares
    }

    fn not_found(&self) -> Vec<NotFound> {
        let mut counts = BTreeMap::<String, usize>::new();
        for (frame, resolved) in self.backtrace.frames.iter().zip(&self.resolved) {
            let name = match (*resolved, frame.address) {
                (Resolved::Function { id, .. }, _) if self.artifact.functions[id].frame.bytes().is_none() => {
                    self.artifact.functions[id].name.clone()
                }
                (Resolved::NotFound, Some(address)) if frame.name.name.is_empty() => format!("{address:#x}"),
                (Resolved::NotFound, None) if frame.name.name.is_empty() => "??".to_owned(),
                (Resolved::NotFound, _) => frame.name.name.clone(),
                _ => continue,
            };
            *counts.entry(name).or_default() += 1;
        }
        let mut listed = Vec::from_iter(counts.into_iter().map(|(name, count)| NotFound { name, count }));
        listed.sort_by_key(|it| Reverse(it.count));
        listed
    }
}
