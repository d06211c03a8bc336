//! Builds the nodes of an artifact's graph: resolves its indirect calls, and applies the user's assumptions.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::assumptions::{Assumptions, Precision, best_match};
use super::candidates::{self, Candidate, Target};
use super::lending::{self, Borrow};
use super::lists::{Lead, Lists};
use super::nodes::{self, Edge, Label, Node, NodeId};
use super::result::{CallCounts, Gap, ResolvedBy, Via};
use crate::model::pointer::Through;
use crate::model::{Artifact, Call, Callee, Frame, Function, FunctionId, Pattern, Spellings};
use crate::runtime;
use crate::runtime::rust_std::pointers::{CodeKind, PointerKind};

/// Every edge of a graph, before any is left out.
#[derive(Default)]
pub(super) struct Resolved<'a> {
    pub nodes: Vec<Node>,
    pub imports: Vec<&'a str>,
    /// Where each indirect call can lead. The key is the caller, and the index of the call among the caller's calls.
    pub indirect: FxHashMap<(FunctionId, usize), Vec<Lead<'a>>>,
    /// The handlers that the user says are in a vector table that the program makes at run time.
    pub installed_handlers: Vec<FunctionId>,
    pub counts: CallCounts,
}

struct Resolver<'a, 'b> {
    artifact: &'a Artifact,
    assumptions: &'b Assumptions,
    /// The names of each function, for matching patterns. Empty where no assumption has a pattern.
    spellings: &'b [Spellings<'a>],
    /// For each node, whether a call of it starts a panic.
    starts_panic: Vec<bool>,
    /// For each function, whether a task of embassy calls it, directly or through others.
    is_in_task: Vec<bool>,
    imports: FxHashMap<&'a str, NodeId>,
    borrows: Vec<Borrow>,
    /// The functions that each target of a `calls` setting matches.
    matches: FxHashMap<String, Vec<FunctionId>>,
    resolved: Resolved<'a>,
}

pub(super) fn resolve<'a>(
    artifact: &'a Artifact,
    assumptions: &Assumptions,
    spellings: &[Spellings<'a>],
) -> Resolved<'a> {
    let functions = &artifact.functions;
    let starts_panic: Vec<_> = functions.par_iter().map(|it| runtime::starts_panic(&it.name)).collect();
    let precision = assumptions.precision.min(Precision::of(artifact));
    let (candidates, mut kinds) = candidates::find(artifact, &starts_panic, precision);
    let resolved = Resolved { nodes: vec![Node::default(); functions.len()], ..Resolved::default() };
    let (imports, borrows, matches) = Default::default();
    let is_in_task = candidates::in_tasks(artifact, &candidates);
    let mut resolver = Resolver {
        artifact,
        assumptions,
        spellings,
        starts_panic,
        is_in_task,
        imports,
        borrows,
        matches,
        resolved,
    };
    let candidates: Vec<_> = candidates.into_iter().map(|candidate| resolver.with_node(candidate)).collect();
    let lists = Lists::new(artifact, precision, &candidates, &mut resolver.resolved.nodes);
    resolver.starts_panic.resize(resolver.resolved.nodes.len(), false);

    let mut is_followed = FxHashSet::default();
    candidates::spread_formatters(artifact, &resolver.starts_panic, &mut kinds, |through| {
        let leads = lists.without_types(through, CodeKind::General).into_iter();
        let members = leads
            .filter(|lead| is_followed.insert(lead.to))
            .flat_map(|lead| &resolver.resolved.nodes[lead.to].edges);
        members
            .map(|edge| FunctionId::new(edge.to.index()))
            .filter(|id| id.index() < functions.len())
            .collect()
    });
    for id in artifact.ids() {
        resolver.resolved.nodes[id] = resolver.node(id, kinds[id], &lists);
    }
    let limited = NodeId::all(spellings.len())
        .filter(|&node| best_match(&assumptions.recursion, &spellings[node.index()]).is_some())
        .collect();
    lending::charge(artifact, &candidates, &resolver.borrows, &limited, &mut resolver.resolved.nodes);
    for (id, names) in artifact.ids().zip(spellings) {
        resolver
            .with_cost(Label::Function(id), names)
            .into_iter()
            .for_each(|node| resolver.resolved.nodes[id] = node);
    }
    resolver.resolved
}

impl<'a> Resolver<'a, '_> {
    fn with_node(&mut self, candidate: Candidate<'a>) -> (Candidate<'a>, NodeId) {
        let node = match candidate.target {
            Target::Function(function) => function.into(),
            Target::Import(name) => self.import(name),
        };
        (Candidate { in_panic: candidate.in_panic || self.starts_panic[node], ..candidate }, node)
    }

    fn node(&mut self, id: FunctionId, code: CodeKind, lists: &Lists<'a>) -> Node {
        let (function, names) = (&self.artifact.functions[id], self.spellings.get(id.index()));
        let gap = match function.frame {
            Frame::Exact(_) => None,
            Frame::Dynamic(_) => Some(Gap::DynamicFrame),
            Frame::Unknown => Some(Gap::UnknownFrame),
        };
        let own = function.frame.bytes().unwrap_or_default() + function.red_zone;
        let (label, edges) = (Label::Function(id), Vec::with_capacity(function.calls.len()));
        let mut node = Node { label, own, edges, gaps: Vec::from_iter(gap), ..Node::default() };
        let stated = names.and_then(|names| best_match(&self.assumptions.calls, names));
        for (place, call) in function.calls.iter().enumerate() {
            let to = match &call.callee {
                Callee::Function(callee) => {
                    self.resolved.counts.direct += 1;
                    NodeId::from(*callee)
                }
                Callee::Import(name) => {
                    self.resolved.counts.to_imports += 1;
                    self.import(name)
                }
                Callee::Indirect(through) => {
                    let mut leads = match stated {
                        Some(stated) => self.stated_leads(stated, &mut node),
                        None => self.found_leads(
                            lists.leads(id, call, *through, code),
                            *through,
                            lists,
                            code,
                            &mut node,
                        ),
                    };
                    // Only its executor polls a task. As a guess, that would make every task recursive.
                    let polls =
                        |it: &Lead<'_>| it.kind == PointerKind::PollsTask && it.resolved_by.is_guess();
                    leads.retain(|lead| !(self.is_in_task[id] && polls(lead)));
                    self.follow(id, code, call, &leads, &mut node);
                    leads.extend(lists.to_main(function).filter(|_| stated.is_none()));
                    self.resolved.indirect.insert((id, place), leads);
                    continue;
                }
            };
            node.edges.push(self.edge(to, call));
        }
        if function.moves_vectors && !runtime::keeps_vectors(function) {
            self.add_installed_handlers(stated, lists, &mut node);
        }
        node
    }

    fn edge(&self, to: NodeId, call: &Call) -> Edge {
        let is_indirect = matches!(call.callee, Callee::Indirect(_));
        let via = if is_indirect { Some(Via::Pointer) } else { call.is_tail.then_some(Via::TailCall) };
        Edge { in_panic: self.starts_panic[to], ..Edge::new(to, call.offset, via) }
    }

    fn follow(
        &mut self,
        caller: FunctionId,
        code: CodeKind,
        call: &Call,
        leads: &[Lead<'_>],
        node: &mut Node,
    ) {
        // Even if no target is known, the call itself takes this much stack.
        node.own = node.own.max(call.offset);
        for &Lead { to, kind, resolved_by, .. } in leads {
            // Code that shows no sign of a formatter can only have a writer that its lender also stored.
            let is_guess = resolved_by.is_guess();
            if kind.is_lent() && !(is_guess && code == CodeKind::General) {
                self.borrows.push(Borrow { caller: caller.into(), kind, offset: call.offset, is_guess });
            } else {
                node.edges.push(Edge { resolved_by, ..self.edge(to, call) });
            }
        }
    }

    fn found_leads(
        &mut self,
        leads: Vec<Lead<'a>>,
        through: Through,
        lists: &Lists<'a>,
        code: CodeKind,
        node: &mut Node,
    ) -> Vec<Lead<'a>> {
        // In a whole program each vtable is known, so drop glue that none has is never called.
        let has_target = !leads.is_empty()
            || through == Through::Slot(0)
            || code == CodeKind::Catch
            || !lists.without_types(through, code).is_empty();
        self.count(has_target && !self.artifact.linkage.is_open, node);
        leads
    }

    fn stated_leads(&mut self, stated: &(Pattern, Vec<Pattern>), node: &mut Node) -> Vec<Lead<'a>> {
        let (functions, is_resolved) = self.stated_targets(stated, node);
        self.count(is_resolved, node);
        let (kind, resolved_by) = (PointerKind::General, ResolvedBy::Setting);
        functions
            .into_iter()
            .map(|function| Lead { to: function.into(), kind, resolved_by, by_type: None })
            .collect()
    }

    /// An indirect call that is not resolved leaves a gap in its node.
    fn count(&mut self, is_resolved: bool, node: &mut Node) {
        self.resolved.counts.resolved += usize::from(is_resolved);
        self.resolved.counts.unresolved += usize::from(!is_resolved);
        node.gaps.extend((!is_resolved).then_some(Gap::UnresolvedCall));
    }

    /// The functions that a `calls` setting names, and whether each of its patterns matched one. A pattern without a
    /// match may be about a function that was renamed, so the call then stays unresolved.
    fn stated_targets(
        &mut self,
        stated: &(Pattern, Vec<Pattern>),
        node: &mut Node,
    ) -> (Vec<FunctionId>, bool) {
        let ((caller, targets), spellings) = (stated, self.spellings);
        let matching = |target: &Pattern| {
            let search =
                || FunctionId::all(spellings.len()).filter(|&id| target.matches(&spellings[id])).collect();
            self.matches.entry(target.to_string()).or_insert_with(search).clone()
        };
        let found: Vec<_> = targets.iter().map(matching).collect();
        let names: Vec<_> = targets.iter().map(|target| format!("`{target}`")).collect();
        let reach =
            if names.is_empty() { "nothing".to_owned() } else { format!("only {}", names.join(", ")) };
        node.assumptions = vec![format!("the indirect calls of `{caller}` reach {reach}")];
        (found.concat(), found.iter().all(|functions| !functions.is_empty()))
    }

    /// A vector table in RAM can hold any function whose address is taken, unless the user says which.
    fn add_installed_handlers(
        &mut self,
        stated: Option<&(Pattern, Vec<Pattern>)>,
        lists: &Lists<'_>,
        node: &mut Node,
    ) {
        let has_none = !lists.has_plain_pointers();
        let (handlers, is_known) = stated.map_or((Vec::new(), has_none), |it| self.stated_targets(it, node));
        self.resolved.installed_handlers.extend(handlers);
        node.gaps.extend((!is_known).then_some(Gap::MovedVectors));
    }

    fn import(&mut self, name: &'a str) -> NodeId {
        if let Some(&known) = self.imports.get(name) {
            return known;
        }
        let (label, function) =
            (Label::Import(self.resolved.imports.len()), Function::new(name.to_owned(), Frame::Unknown));
        self.resolved.imports.push(name);
        let unknown = || match runtime::c::is_stack_probe(name) {
            true => Node { label, own: runtime::c::STACK_PROBE_BYTES, ..Node::default() },
            false => Node { label, gaps: vec![Gap::Import], ..Node::default() },
        };
        let node = self.with_cost(label, &Spellings::of(&function)).unwrap_or_else(unknown);
        let id = nodes::add(&mut self.resolved.nodes, node);
        self.starts_panic.push(runtime::starts_panic(name));
        self.imports.insert(name, id);
        id
    }

    fn with_cost(&self, label: Label, names: &Spellings<'_>) -> Option<Node> {
        let is_import = matches!(label, Label::Import(_));
        // Alone, `*` is the default for imports: on every function, it would replace all that was measured.
        let (pattern, cost) = best_match(&self.assumptions.costs, names)
            .filter(|(pattern, _)| is_import || pattern.to_string() != "*")?;
        let subject =
            if pattern.to_string() == "*" { "each other import".to_owned() } else { format!("`{pattern}`") };
        let assumptions = vec![format!("{subject} uses at most {cost} bytes")];
        Some(Node { label, own: *cost, assumptions, ..Node::default() })
    }
}
