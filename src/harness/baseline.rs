//! Pairs the rows of a stored snapshot with the functions of a build, for the gate to judge.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::functions::Functions;
use super::rows::Row;
use crate::diff::{Entry, Recorded, Shift, Sides, shifts_from_records};
use crate::graph::{CallGraph, Paths, direct_depths};
use crate::model::{Artifact, Callee, Frame, Function, FunctionId};
use crate::name::{last_segment, without_generics};
use crate::units::Bytes;

pub(super) struct Baseline<'a> {
    pub functions: &'a Functions,
    /// The smallest frame in the snapshot, if that holds only the largest N functions and has all N rows. No function
    /// that it left out had a larger frame.
    pub floor: Option<Bytes>,
    pub max_growth: Option<Bytes>,
}

/// What the snapshot says of a function of the build.
#[derive(Clone, Copy)]
enum Past<'a> {
    Row(&'a Row),
    /// The function is new: the snapshot would have a row for it if it had existed then.
    Newcomer,
    /// The snapshot does not cover the function. It counts as unchanged, so that the average is taken over the whole
    /// program, as the command's is.
    NotChosen,
}

/// One artifact of the build.
struct Measured<'a> {
    graph: &'a CallGraph<'a>,
    /// The depth of each function, counted as in the snapshot's `depth` column.
    depths: Vec<Bytes>,
}

impl Baseline<'_> {
    /// `graph` is that of `artifact`.
    pub fn entries<'a>(
        &self,
        rows: &'a [Row],
        artifact: &'a Artifact,
        graph: &CallGraph<'_>,
    ) -> Vec<Entry<'a>> {
        let (functions, measured) =
            (&artifact.functions, Measured { graph, depths: direct_depths(artifact) });
        let (pasts, removed) = self.pair(rows, &measured);
        let record = |id: FunctionId| match pasts[id] {
            Past::Row(row) => {
                Some(Recorded { frame: row.function.frame, depth: measured.usable_depth(id, &pasts) })
            }
            Past::Newcomer => None,
            Past::NotChosen => Some(Recorded { frame: functions[id].frame, depth: None }),
        };
        let shifts =
            shifts_from_records(graph, &measured.depths, &Vec::from_iter(artifact.ids().map(record)));
        let current = functions.iter().zip(&pasts).map(|(new, past)| match past {
            Past::Row(row) => Sides::Both { base: &row.function, new },
            Past::Newcomer => Sides::Added(new),
            Past::NotChosen => Sides::Both { base: new, new },
        });
        let removed = removed.into_iter().map(|row| (Sides::Removed(&row.function), Shift::default()));
        let entry = |(sides, shift)| Entry { artifact, sides, shift, may_have_existed: self.floor.is_some() };
        current.zip(shifts).chain(removed).map(entry).collect()
    }

    /// What the snapshot says of each function, and the rows that are left without a function.
    fn pair<'a>(&self, rows: &'a [Row], measured: &Measured<'_>) -> (Vec<Past<'a>>, Vec<&'a Row>) {
        let artifact = measured.graph.artifact;
        let mut largest_first: Vec<_> = artifact.ids().collect();
        largest_first.sort_by_key(|&id| Reverse(artifact.functions[id].frame.bytes()));
        let mut unpaired: Vec<_> = rows.iter().collect();
        unpaired.sort_by_key(|row| Reverse(row.function.frame.bytes()));

        // The instances of a generic can share a name, so each row is taken once.
        let (mut pasts, mut newcomers) = (vec![Past::NotChosen; largest_first.len()], Vec::new());
        for id in largest_first {
            let Some(name) = self.functions.name_of(&artifact.functions[id]) else { continue };
            if let Some(position) = unpaired.iter().position(|row| row.function.name == name) {
                pasts[id] = Past::Row(unpaired.remove(position));
            } else if !self.may_have_been_left_out(&artifact.functions[id]) {
                pasts[id] = Past::Newcomer;
                newcomers.push(id);
            }
        }
        let names: HashSet<_> = artifact.functions.iter().flat_map(Function::names).collect();
        unpaired.retain(|row| {
            let is_gone = !names.contains(row.function.name.as_str());
            let heir = self.heir(row, &newcomers, measured).filter(|_| is_gone);
            let heir = heir.or_else(|| namesake(&row.function, &newcomers, &artifact.functions));
            newcomers.retain(|&newcomer| Some(newcomer) != heir);
            heir.inspect(|&heir| pasts[heir] = Past::Row(row)).is_none()
        });
        (pasts, unpaired)
    }

    /// Whether the function may have existed, and been too small for the snapshot. That includes a frame just above
    /// `floor`, since a small change can have lifted it there.
    fn may_have_been_left_out(&self, function: &Function) -> bool {
        let sizes = function.frame.bytes().zip(self.floor);
        sizes.is_some_and(|(bytes, floor)| bytes <= floor || function.frame.is_near(Frame::Exact(floor)))
    }

    /// For a row whose function is gone: the newcomer that the function was renamed to, or inlined into.
    fn heir(&self, row: &Row, newcomers: &[FunctionId], measured: &Measured<'_>) -> Option<FunctionId> {
        let (before, depth) = (row.function.frame, row.depth?);
        let frame = |id: FunctionId| measured.graph.artifact.functions[id].frame;
        let fits = |&id: &FunctionId| {
            let (is_near, recurses) =
                (frame(id).is_near(before), measured.graph.view(Paths::KNOWN).recurses(id));
            if self.floor.is_none() {
                return is_near && (!recurses || frame(id) == before);
            }
            // The newcomer may be an old caller that was below the floor until it inlined the function. That is
            // accepted only if the stack is no deeper than `max-growth` allows.
            (is_near || frame(id).bytes() > before.bytes())
                && !recurses
                && self.max_growth.is_none_or(|growth| measured.depths[id] - depth <= growth)
        };
        let distance = |&id: &FunctionId| Some(frame(id).bytes()?.0.abs_diff(before.bytes()?.0));
        newcomers.iter().copied().filter(fits).min_by_key(distance)
    }
}

/// The newcomer whose name differs from a row's only in its generic arguments, or else in its module.
fn namesake(row: &Function, newcomers: &[FunctionId], functions: &[Function]) -> Option<FunctionId> {
    let (name, name_of) =
        (without_generics(&row.name), |id: FunctionId| without_generics(&functions[id].name));
    let has_moved = |&id: &FunctionId| {
        functions[id].crate_name == row.crate_name && last_segment(&name_of(id)) == last_segment(&name)
    };
    let moved: Vec<_> = newcomers.iter().copied().filter(has_moved).collect();
    newcomers.iter().copied().find(|&id| name_of(id) == name).or((moved.len() == 1).then(|| moved[0]))
}

impl Measured<'_> {
    /// The stored depth of a function, as far as it may excuse the growth of its frame.
    fn usable_depth(&self, id: FunctionId, pasts: &[Past<'_>]) -> Option<Bytes> {
        const LARGEST_RETURN_ADDRESS: Bytes = Bytes(8);
        let stored = |id: FunctionId| match pasts[id] {
            Past::Row(row) => row.function.frame.bytes().zip(row.depth),
            Past::Newcomer | Past::NotChosen => None,
        };
        let ((frame, depth), function) = (stored(id)?, &self.graph.artifact.functions[id]);
        // The depth of a tail call stays the same while the frame grows, so it can excuse nothing.
        let is_deepest_by_tail_call = function.calls.iter().any(|call| {
            matches!(call.callee, Callee::Function(callee)
                if call.is_tail && call.offset + self.depths[callee] >= self.depths[id])
        });
        // A passing test does not rewrite the snapshot. So what the deepest callee has saved since is taken off the
        // stored depth, or it would excuse the caller's growth for good.
        let callees = function.callees().filter_map(|callee| Some((stored(callee)?.1, self.depths[callee])));
        let deepest = callees.filter(|&(was, _)| was + frame + LARGEST_RETURN_ADDRESS >= depth);
        (!is_deepest_by_tail_call)
            .then(|| depth - deepest.map(|(was, is)| was - is).min().unwrap_or_default())
    }
}
