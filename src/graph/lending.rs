//! Charges a pointer that is only lent to the function that lends it.
//!
//! `write!` lends each value's `fmt` method to `core::fmt` for the length of one call. Taken as calls of
//! `core::fmt`, those would make all formatting one recursion. So the lender gets an edge to the method, whose
//! offset is the most stack that lies between the two.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use rustc_hash::FxHashMap;

use super::Paths;
use super::candidates::{Candidate, Target};
use super::nodes::{Edge, Label, Node, NodeId};
use super::result::{ResolvedBy, Via};
use super::writers::Writers;
use crate::model::pointer::TakenAddress;
use crate::model::{Artifact, Function, FunctionId, Origin};
use crate::runtime::rust_std::fmt;
use crate::runtime::rust_std::pointers::PointerKind;
use crate::units::Bytes;

/// A call through a pointer that may have been lent, such as the one by which `core::fmt::write` calls a value's
/// `fmt`.
pub(super) struct Borrow {
    pub caller: NodeId,
    pub kind: PointerKind,
    pub offset: Bytes,
    pub is_guess: bool,
}

/// For each lender, the functions that it lends.
type Loans = BTreeMap<NodeId, Vec<NodeId>>;

/// `limited` has the functions whose recursion a setting limits.
pub(super) fn charge(
    artifact: &Artifact,
    candidates: &[(Candidate<'_>, NodeId)],
    borrows: &[Borrow],
    limited: &BTreeSet<NodeId>,
    nodes: &mut [Node],
) {
    let lenders = Lenders::new(artifact);
    charge_catches(&lenders.loans(candidates, PointerKind::Catch), borrows, nodes);
    if borrows.iter().all(|borrow| borrow.kind == PointerKind::Catch) {
        return;
    }
    let values = lenders.loans(candidates, PointerKind::LentValue);
    let writers = Writers::of(artifact, candidates, &lenders, borrows, nodes.len());
    let borrows: Vec<_> = borrows.iter().filter(|borrow| borrow.kind == PointerKind::LentValue).collect();
    let mut callers = vec![Vec::new(); nodes.len()];
    for from in NodeId::all(nodes.len()) {
        nodes[from].edges.iter().for_each(|&edge| callers[edge.to].push((from, edge)));
    }
    // The edges to writers are added after all four passes. Otherwise a later pass would mistake them for edges to
    // values.
    let (mut to_writers, mut padding) = (Vec::new(), Vec::new());
    for (panics, guesses) in [(false, false), (true, false), (false, true), (true, true)] {
        let paths = Paths { panics, guesses };
        let passes_on = |node: NodeId| match nodes[node].label {
            Label::Function(id) => {
                let function = &artifact.functions[id];
                // Without types, a function outside std that formats values of its own is assumed not to be handed
                // its caller's values too, unless guesses count.
                let is_likely = || function.origin == Origin::Std || !values.contains_key(&node);
                function.is_handed_no_arguments.map_or_else(|| guesses || is_likely(), |none| !none)
            }
            _ => true,
        };
        let passes_on: Vec<_> = NodeId::all(nodes.len()).map(passes_on).collect();
        // It is only a guess that one lent value holds another, and the sum over all such nestings can be far more
        // than any run takes.
        let nested = if guesses { &values } else { &Loans::new() };
        let reach = reach(&callers, nested, &borrows, &passes_on, |edge| paths.follows(edge));
        for (&lender, lent) in &values {
            let Some(all) = reach[lender] else { continue };
            // Another lent value can lie between the lender and a value, but the value cannot lie above itself.
            let own_part = |to: NodeId| reach[to].filter(|&own| guesses && passes_on[to] && own < all);
            let targets = lent.iter().map(|&to| (to, all - own_part(to).unwrap_or_default()));
            add_edges(&mut nodes[lender], targets, paths);
        }
        let charges = writers.loans(nodes, paths, &passes_on, limited);
        to_writers.extend([(charges.calls, paths), (charges.guesses, Paths { panics, guesses: true })]);
        // All views share the padding, so it leaves out what only the report of a panic adds.
        if !panics {
            padding = charges.padding;
        }
    }
    for (loans, paths) in to_writers {
        for of_lender in loans.chunk_by(|a, b| a.0 == b.0) {
            add_edges(
                &mut nodes[of_lender[0].0],
                of_lender.iter().map(|&(_, to, offset)| (to, offset)),
                paths,
            );
        }
    }
    for (node, bytes) in padding {
        nodes[node].edges.iter_mut().for_each(|edge| edge.offset = edge.offset + bytes);
    }
}

/// Adds edges that only the view of `paths` and wider views follow. One is left out if that view already has an edge
/// to the same target with at least its offset.
fn add_edges(lender: &mut Node, targets: impl Iterator<Item = (NodeId, Bytes)>, paths: Paths) {
    let mut deepest = FxHashMap::<NodeId, Option<Bytes>>::default();
    let mut is_deepest = |to, offset| {
        let known = deepest.entry(to).or_default();
        std::mem::replace(known, Some(offset).max(*known)) < Some(offset)
    };
    lender
        .edges
        .iter()
        .filter(|edge| paths.follows(edge))
        .for_each(|edge| _ = is_deepest(edge.to, edge.offset));
    let resolved_by = if paths.guesses { ResolvedBy::Any } else { ResolvedBy::Address };
    lender.edges.extend(targets.filter(|&(to, offset)| is_deepest(to, offset)).map(|(to, offset)| Edge {
        resolved_by,
        in_panic: paths.panics,
        ..Edge::new(to, offset, Some(Via::Formatting))
    }));
}

/// Tells which functions lend an address. Without optimisation, the address is taken by a wrapper that only returns
/// it, so the lenders are the wrapper's callers.
pub(super) struct Lenders<'a> {
    functions: &'a [Function],
    /// The functions that can read a stored `dyn` of `core::fmt`.
    readers: Vec<FunctionId>,
    callers_of_wrappers: BTreeMap<FunctionId, Vec<FunctionId>>,
}

impl<'a> Lenders<'a> {
    fn new(artifact: &'a Artifact) -> Self {
        let wrappers = artifact.ids().filter(|&id| fmt::returns_loan(&artifact.functions[id]));
        let mut callers_of_wrappers: BTreeMap<_, _> = wrappers.map(|id| (id, Vec::new())).collect();
        for caller in artifact.ids() {
            for callee in artifact.functions[caller].callees() {
                callers_of_wrappers.entry(callee).and_modify(|callers| callers.push(caller));
            }
        }
        let functions = &artifact.functions;
        let readers = artifact.ids().filter(|&id| !functions[id].stored_traits.is_empty()).collect();
        Self { functions, readers, callers_of_wrappers }
    }

    pub fn of(&self, address: &TakenAddress) -> Vec<NodeId> {
        let (mut lenders, mut seen, mut pending) = (Vec::new(), BTreeSet::new(), address.takers.clone());
        while let Some(taker) = pending.pop() {
            match self.callers_of_wrappers.get(&taker) {
                Some(callers) if seen.insert(taker) => pending.extend(callers),
                Some(_) => {}
                None => lenders.push(taker.into()),
            }
        }
        // A lender may also store the `dyn`. Whoever can read it from there lends it again.
        if !address.takers.iter().all(|&taker| fmt::never_stores(&self.functions[taker])) {
            let can_read = |&reader: &FunctionId| {
                self.functions[reader].stored_traits.iter().any(|it| address.types.contains(it))
                    && address.functions.iter().all(|&(_, method)| method != reader)
            };
            lenders.extend(self.readers.iter().copied().filter(can_read).map(NodeId::from));
        }
        lenders
    }

    fn loans(&self, candidates: &[(Candidate<'_>, NodeId)], kind: PointerKind) -> Loans {
        let mut loans = Loans::new();
        for (candidate, lent) in
            candidates.iter().filter(|(it, _)| it.kind == kind && matches!(it.target, Target::Function(_)))
        {
            let lenders = candidate.address.into_iter().flat_map(|address| self.of(address));
            lenders.for_each(|lender| loans.entry(lender).or_default().push(*lent));
        }
        for lent in loans.values_mut() {
            lent.sort_unstable();
            lent.dedup();
        }
        loans
    }
}

/// For each node, the most stack from its start down to a call of a pointer that it lends or passes on.
///
/// For a node that leads into a recursion there is no maximum, and its depth has no bound anyway. It gets the stack
/// along the way with the fewest calls.
fn reach(
    callers: &[Vec<(NodeId, Edge)>],
    loans: &Loans,
    borrows: &[&Borrow],
    passes_on: &[bool],
    follows: impl Fn(&Edge) -> bool,
) -> Vec<Option<Bytes>> {
    let above = |node: NodeId| callers[node].iter().filter(|(_, edge)| passes_on[edge.to] && follows(edge));
    let mut own = vec![None; callers.len()];
    borrows.iter().for_each(|borrow| own[borrow.caller] = own[borrow.caller].max(Some(borrow.offset)));

    let (mut nearest, mut waiting_for) = (own.clone(), vec![0_usize; callers.len()]);
    let mut pending: VecDeque<_> = NodeId::all(own.len()).filter(|&node| own[node].is_some()).collect();
    while let Some(node) = pending.pop_front() {
        for &(caller, edge) in above(node) {
            waiting_for[caller] += 1;
            if nearest[caller].is_none() {
                nearest[caller] = nearest[node].map(|below| edge.offset + below);
                pending.push_back(caller);
            }
        }
    }
    // A lent value can hold the lender's other values, as `Arguments` does, and then lies above them.
    let mut lenders = vec![Vec::new(); callers.len()];
    for (&lender, lent) in loans.iter().filter(|(lender, _)| nearest[**lender].is_some()) {
        for &value in lent.iter().filter(|&&value| passes_on[value] && nearest[value].is_some()) {
            waiting_for[lender] += 1;
            lenders[value].push(lender);
        }
    }

    let (mut deepest, mut nested) = (own, vec![Bytes::ZERO; callers.len()]);
    pending
        .extend(NodeId::all(deepest.len()).filter(|&node| nearest[node].is_some() && waiting_for[node] == 0));
    while let Some(node) = pending.pop_front() {
        let below = deepest[node].unwrap_or_default() + nested[node];
        nearest[node] = Some(below);
        above(node)
            .for_each(|&(caller, edge)| deepest[caller] = deepest[caller].max(Some(edge.offset + below)));
        lenders[node].iter().for_each(|&lender| nested[lender] = nested[lender] + below);
        for waiting in above(node).map(|&(caller, _)| caller).chain(lenders[node].iter().copied()) {
            waiting_for[waiting] -= 1;
            pending.extend((waiting_for[waiting] == 0).then_some(waiting));
        }
    }
    nearest
}

/// Without optimisation, every `catch_unwind` passes two function pointers, one to run the closure and one to catch
/// its panic, to one shared function. Taken as calls of that function, they would lead from any `catch_unwind` into
/// the body of every thread. So each lender gets edges to its own two.
fn charge_catches(loans: &Loans, borrows: &[Borrow], nodes: &mut [Node]) {
    let inside = borrows.iter().filter(|it| it.kind == PointerKind::Catch).map(|it| it.offset).max();
    for (&lender, halves) in loans {
        let deepest = nodes[lender].edges.iter().map(|edge| edge.offset).max().unwrap_or_default();
        let offset = deepest + inside.unwrap_or_default();
        nodes[lender].edges.extend(halves.iter().map(|&half| Edge::new(half, offset, None)));
    }
}

#[cfg(test)]
mod tests {
    use crate::graph::result::Figure;
    use crate::graph::testing::{artifact, id};
    use crate::graph::{Assumptions, CallGraph};
    use crate::model::pointer::{TakenAddress, Through};

    /// `core::fmt::write` calls a value through word 1 of a record, and a writer through slot 3. A `fmt`
    /// that called nothing of `core::fmt` could have been merged with any function, and so be any pointer's target.
    const FORMATTING: &str = "
        core::fmt::write 10 *1 *3
        <Leaf:core::fmt::Display>::fmt 100 *3 core::fmt::Formatter::flags
        core::fmt::Formatter::flags 0
        <Pair:core::fmt::Display>::fmt 200 core::fmt::write
        Pad::write_str 5 *3
        Small::write_str 1000
        Large::write_str 9000";

    /// Each loan is a lender and what it lends, by a part of their names.
    fn figure(lines: &str, loans: &[(&str, &str)], root: &str) -> Figure {
        let mut artifact = artifact(&format!("{lines}{FORMATTING}"));
        let find = |part| artifact.ids().find(|&id| artifact.functions[id].name.contains(part)).unwrap();
        let address = |&(lender, lent)| {
            let is_value = artifact.functions[find(lent)].name.ends_with("::fmt");
            let through = if is_value { Through::Variable } else { Through::Slot(3) };
            TakenAddress {
                functions: vec![(through, find(lent))],
                takers: vec![find(lender)],
                ..Default::default()
            }
        };
        artifact.linkage.addresses = Some(loans.iter().map(address).collect());
        CallGraph::of(&artifact, "x86_64", &Assumptions::default()).figure(id(&artifact, root), true, true)
    }

    #[test]
    fn each_write_reaches_only_its_own_writer() {
        // one ─▶ write ╌▶ Pair ─▶ write ╌▶ Leaf ╌▶ Small
        // two ─▶ write ╌▶ Large
        let lines = "one 1 core::fmt::write \n two 2 core::fmt::write";
        let loans = [("one", "Pair"), ("Pair", "Leaf"), ("one", "Small"), ("two", "Large")];
        let [one, two] = ["one", "two"].map(|root| figure(lines, &loans, root));
        assert_eq!((one.bytes.0, one.bounded), (1 + 10 + 200 + 10 + 100 + 1000, true));
        assert_eq!((two.bytes.0, two.bounded), (2 + 10 + 9000, true));
    }

    #[test]
    fn a_value_that_is_passed_down_reaches_the_writer_below() {
        // main ─▶ print ─▶ write ╌▶ Leaf ╌▶ Small
        let loans = [("main", "Leaf"), ("print", "Small")];
        let main = figure("main 1 print \n print 20 core::fmt::write", &loans, "main");
        assert_eq!((main.bytes.0, main.bounded), (1 + 20 + 10 + 100 + 1000, true));
    }

    #[test]
    fn an_adapter_lies_between_a_value_and_the_writer() {
        // main ─▶ write ╌▶ Pair ─▶ write ╌▶ Leaf ╌▶ Pad ╌▶ Small
        let loans = [("main", "Pair"), ("main", "Small"), ("Pair", "Leaf"), ("Pair", "Pad")];
        let main = figure("main 1 core::fmt::write", &loans, "main");
        assert_eq!((main.bytes.0, main.bounded), (1 + 10 + 200 + 10 + 100 + 5 + 1000, true));
    }

    #[test]
    fn a_value_that_lends_itself_is_a_recursion() {
        let loans = [("main", "Pair"), ("main", "Small"), ("Pair", "Pair")];
        assert!(!figure("main 1 core::fmt::write", &loans, "main").bounded);
    }
}
