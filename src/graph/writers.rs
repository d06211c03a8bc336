//! Charges a `dyn Write` that is only lent to the function that lends it.
//!
//! Otherwise each `write!` would reach every writer of the program. A lent writer is called while its lender is on
//! the stack, so the lender gets an edge to it, at the offset of the deepest call of a writer below. `println!`
//! passes its values down to the function that has the writer, so a lender of values gets such edges too.
//!
//! An adapter is a writer that calls another, as the one of `{:#?}` does. Its stack counts once for each lender.

use std::collections::{BTreeMap, BTreeSet};

use fixedbitset::FixedBitSet;

use super::Paths;
use super::candidates::Candidate;
use super::components::Components;
use super::lending::{Borrow, Lenders};
use super::nodes::{Edge, Label, Node, NodeId};
use super::result::Via;
use crate::model::pointer::TakenAddress;
use crate::model::{Artifact, Function};
use crate::runtime::rust_std::fmt;
use crate::runtime::rust_std::pointers::PointerKind;
use crate::units::Bytes;

/// The methods of one vtable.
type Writer = Vec<NodeId>;

pub(super) struct Writers<'a> {
    artifact: &'a Artifact,
    /// Each writer that is lent, sorted. A set of writers holds indexes into this list.
    lent: Vec<Writer>,
    /// For each function that takes the address of a writer's vtable, the writers that it lends. The set is empty if
    /// the function only stores them.
    taken: BTreeMap<NodeId, FixedBitSet>,
    /// For each node, the offset of its deepest own call of a lent pointer, and whether any such call is no guess.
    borrows: Vec<(Option<Bytes>, bool)>,
}

/// What a caller needs to know of a function to charge the writers that are called below it.
#[derive(Clone, Default)]
struct Summary {
    /// The most stack from its start down to a call of a writer that it is handed.
    to_writer: Option<Bytes>,
    /// At least one such call can only be of a writer that the function's caller hands in.
    needs_writer: bool,
    /// The writers to which it can format values that it is handed, and the stack of the adapters among them.
    writers: FixedBitSet,
    adapters: Bytes,
    /// It leads into a recursion with a limit, so `to_writer` holds for one level only.
    recurses: bool,
}

/// One choice of edges, and the summaries found so far.
struct Pass<'w> {
    all: &'w Writers<'w>,
    nodes: &'w [Node],
    paths: Paths,
    /// For each node, whether it can be handed values to format, and whether it can be handed a writer.
    is_handed: Vec<(bool, bool)>,
    summaries: Vec<Summary>,
}

impl<'a> Writers<'a> {
    pub fn of(
        artifact: &'a Artifact,
        candidates: &[(Candidate<'_>, NodeId)],
        lenders: &Lenders<'_>,
        borrows: &[Borrow],
        count: usize,
    ) -> Self {
        let mut vtables = BTreeMap::<&TakenAddress, Writer>::new();
        for &(Candidate { address, kind, .. }, method) in candidates {
            if let (
                Some(address),
                PointerKind::LentWriter | PointerKind::LentWriterOfStd | PointerKind::WritesText,
            ) = (address, kind)
            {
                vtables.entry(address).or_default().extend(kind.is_lent().then_some(method));
            }
        }
        let vtables =
            Vec::from_iter(vtables.into_iter().map(|(address, writer)| (lenders.of(address), writer)));
        let lent = vtables.iter().filter(|(takers, writer)| !takers.is_empty() && !writer.is_empty());
        let lent = Vec::from_iter(BTreeSet::from_iter(lent.map(|(_, writer)| writer.clone())));
        let mut all = Self { artifact, lent, taken: BTreeMap::new(), borrows: vec![(None, false); count] };
        for (takers, writer) in vtables {
            let index = all.lent.binary_search(&writer).ok();
            takers.into_iter().for_each(|taker| all.taken.entry(taker).or_default().extend(index));
        }
        // A call of a value's `fmt` hands a writer on.
        for borrow in borrows.iter().filter(|borrow| borrow.kind != PointerKind::Catch) {
            let (offset, is_sure) = &mut all.borrows[borrow.caller];
            (*offset, *is_sure) = ((*offset).max(Some(borrow.offset)), *is_sure || !borrow.is_guess);
        }
        all
    }

    /// The edges from lenders to writers along `paths`. `takes_values` tells for each node whether it can be handed
    /// values to format.
    ///
    /// A setting bounds the recursions of `limited` nodes. A writer is called below all their levels, so the
    /// recursion itself gets the edges to it, and adapters are charged to all calls of their lenders.
    pub fn loans(
        &self,
        nodes: &[Node],
        paths: Paths,
        takes_values: &[bool],
        limited: &BTreeSet<NodeId>,
    ) -> Charges {
        let takes_writer = |node: NodeId| match nodes[node].label {
            Label::Function(id) => self.takes_writer(&self.artifact.functions[id], node, paths),
            _ => true,
        };
        let ids = || NodeId::all(nodes.len());
        let is_handed = ids().map(|node| (takes_values[node], takes_writer(node))).collect();
        let summaries = vec![Summary::default(); nodes.len()];
        let mut pass = Pass { all: self, nodes, paths, is_handed, summaries };
        let components =
            Components::of(nodes.len(), ids().flat_map(|from| pass.inputs(from).map(move |to| (from, to))));
        let (mut charges, mut strays, mut levels) = (Charges::default(), Vec::new(), Vec::new());
        let mut below_levels = FixedBitSet::new();
        for members in components.iter() {
            let is_cycle = members.len() > 1 || pass.inputs(members[0]).any(|it| it == members[0]);
            let is_limited = is_cycle && members.iter().any(|member| limited.contains(member));
            if is_cycle {
                pass.go_round(members, is_limited);
            }
            let found: Vec<_> = members.iter().map(|&it| pass.summarize(it, &mut charges.calls)).collect();
            for (&node, summary) in members.iter().zip(found) {
                // A function that needs a writer and is handed none has read it from somewhere else.
                let is_stray = summary.needs_writer && !pass.is_handed[node].1;
                strays.extend(summary.to_writer.filter(|_| is_stray).map(|offset| (node, offset)));
                levels.extend(summary.to_writer.filter(|_| is_limited).map(|offset| (node, offset)));
                if summary.recurses {
                    below_levels.union_with(&summary.writers);
                    charges.padding.push((node, summary.adapters));
                }
                pass.summaries[node] = summary;
            }
        }
        let adapters: Bytes =
            self.lent.iter().map(|writer| pass.as_adapter(writer).unwrap_or_default()).sum();
        for (node, offset) in levels {
            let methods = self.in_set(&below_levels).flatten();
            charges.calls.extend(methods.map(|&method| (node, method, offset)));
        }
        for (node, offset) in strays {
            let methods = self.lent.iter().flatten();
            charges.guesses.extend(methods.map(|&method| (node, method, offset + adapters)));
        }
        charges
    }

    fn in_set<'s>(&'s self, set: &'s FixedBitSet) -> impl Iterator<Item = &'s Writer> {
        set.ones().map(|index| &self.lent[index])
    }

    fn takes_writer(&self, function: &Function, node: NodeId, paths: Paths) -> bool {
        // Without types, a function that has a writer of its own is unlikely to be handed another.
        let is_likely = || !self.taken.contains_key(&node) || fmt::is_handed_writer(function, paths.guesses);
        function.is_handed_no_writer.map_or_else(is_likely, |none| !none)
    }
}

#[derive(Default)]
pub(super) struct Charges {
    /// Each is a lender, a writer's method, and the stack between them.
    pub calls: Vec<(NodeId, NodeId, Bytes)>,
    /// Like `calls`, for the functions that get their writer from an unknown place, and so may call any writer.
    pub guesses: Vec<(NodeId, NodeId, Bytes)>,
    /// Stack to add to all calls of a node.
    pub padding: Vec<(NodeId, Bytes)>,
}

impl<'w> Pass<'w> {
    fn edges(&self, node: NodeId) -> impl Iterator<Item = &'w Edge> {
        let matters = |edge: &&Edge| self.paths.follows(edge) && self.is_handed[edge.to] != (false, false);
        self.nodes[node].edges.iter().filter(matters)
    }

    fn own_writers(&self, node: NodeId) -> impl Iterator<Item = &'w Writer> + use<'w> {
        let all = self.all;
        all.taken.get(&node).into_iter().flat_map(|own| all.in_set(own))
    }

    /// The nodes from whose summaries this one's is made.
    fn inputs(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        let methods = self.own_writers(node).flatten().copied().filter(|&it| self.is_handed[it].1);
        self.edges(node).map(|edge| edge.to).chain(methods)
    }

    fn to_writer(&self, node: NodeId) -> Option<Bytes> {
        self.summaries[node].to_writer.filter(|_| self.is_handed[node].1)
    }

    /// The stack between a call of this writer and its call of the next, if it makes one.
    fn as_adapter(&self, writer: &Writer) -> Option<Bytes> {
        writer.iter().filter_map(|&method| self.to_writer(method)).max()
    }

    /// Gives all members of a cycle one summary, with the largest figures that any of them has without going round.
    fn go_round(&mut self, members: &[NodeId], is_limited: bool) {
        let mut all = Summary::default();
        for one in members.iter().map(|&member| self.summarize(member, &mut Vec::new())) {
            all.writers.union_with(&one.writers);
            all.recurses |= one.recurses;
            (all.to_writer, all.adapters) =
                (all.to_writer.max(one.to_writer), all.adapters.max(one.adapters));
        }
        all.recurses |= is_limited && all.to_writer.is_some();
        members.iter().for_each(|&member| self.summaries[member] = all.clone());
    }

    /// Adds the writers that `node` lends to `calls`.
    fn summarize(&self, node: NodeId, calls: &mut Vec<(NodeId, NodeId, Bytes)>) -> Summary {
        let (mut in_callees, needs_writer) = self.all.borrows[node];
        let mut summary = Summary { needs_writer, ..Summary::default() };
        let (mut values, mut nested_adapters) = (Vec::new(), BTreeMap::new());
        for edge in self.edges(node) {
            let (below, is_value) = (&self.summaries[edge.to], edge.via == Some(Via::Formatting));
            let (takes_values, takes_writer) = self.is_handed[edge.to];
            let to_writer = self.to_writer(edge.to).map(|it| edge.offset + it);
            if is_value {
                // A value's way to the writer has its own adapters already.
                let counted = if takes_values && self.paths.guesses { below.adapters } else { Bytes::ZERO };
                values.extend(to_writer.map(|offset| (offset, counted)));
            } else {
                in_callees = in_callees.max(to_writer);
            }
            summary.needs_writer |= takes_writer && !is_value && below.needs_writer;
            summary.recurses |= takes_writer && below.recurses;
            if takes_values {
                summary.writers.union_with(&below.writers);
            }
            match (takes_values, is_value) {
                // One value can hold another, so a guess has all their adapters on the stack at once.
                (true, true) if self.paths.guesses => nested_adapters
                    .extend((below.adapters > Bytes::ZERO).then_some((edge.to, below.adapters))),
                (true, _) => summary.adapters = summary.adapters.max(below.adapters),
                (false, _) => {}
            }
        }
        let own_adapters = self.own_writers(node).filter_map(|writer| self.as_adapter(writer)).sum();
        summary.adapters = summary.adapters + own_adapters + nested_adapters.into_values().sum();
        self.all.taken.get(&node).inspect(|own| summary.writers.union_with(own));
        let in_callees = in_callees.map(|offset| offset + own_adapters);
        let in_values = values.iter().map(|&(offset, counted)| offset + summary.adapters - counted).max();

        let own = self.own_writers(node).filter_map(|writer| Some((writer, in_callees?)));
        let of_values = self.all.in_set(&summary.writers).map_while(|writer| Some((writer, in_values?)));
        for (writer, last) in own.chain(of_values) {
            let offset = last - self.as_adapter(writer).unwrap_or_default();
            calls.extend(writer.iter().map(|&method| (node, method, offset)));
        }
        let wraps = |writer: &Writer| self.as_adapter(writer).is_some();
        let only_wraps = |own: &FixedBitSet| !own.is_clear() && self.all.in_set(own).all(wraps);
        summary.needs_writer &= self.all.taken.get(&node).is_none_or(only_wraps);
        // Its values write to a writer that it is handed only if one of its callees can.
        summary.to_writer = in_callees.and(in_callees.max(in_values));
        summary
    }
}
