//! Who calls what, and how that is known: as JSON, for a terminal, and for Graphviz.

use std::collections::BTreeMap;

use owo_colors::OwoColorize;
use serde::Serialize;

use super::depth::dot::escaped;
use super::style::left_out;
use super::text::one_line;
use super::wording::short_name;
use crate::gate::outcome::FORMAT;
use crate::graph::result::ResolvedBy;
use crate::graph::{CallGraph, Target};
use crate::model::pointer::{Doubt, Through};
use crate::model::{Callee, FunctionId, Pattern, Spellings};
use crate::units::{Bytes, counted};

const TARGETS_SHOWN: usize = 10;

#[derive(Serialize)]
pub(crate) struct Listing<'a> {
    format: u64,
    functions: Vec<Caller<'a>>,
    /// The name of each function that is listed or called, by its id.
    names: BTreeMap<usize, &'a str>,
}

#[derive(Serialize)]
struct Caller<'a> {
    /// Unique in the listing: the numbers go on from one artifact to the next.
    id: usize,
    name: &'a str,
    artifact: &'a str,
    symbols: &'a [String],
    calls: Vec<Listed<'a>>,
}

#[derive(Serialize)]
struct Listed<'a> {
    via: &'static str,
    /// The `dyn` or `fn` type that a pointer has, or several that it may have, with ` | ` between them.
    #[serde(rename = "type", skip_serializing_if = "String::is_empty")]
    types: String,
    resolved_by: ResolvedBy,
    /// The stack in use when the callee starts.
    offset: Bytes,
    #[serde(skip_serializing_if = "Option::is_none")]
    through: Option<Through>,
    targets: Vec<usize>,
    /// For a call that was resolved by type: the targets that have no type, and so stay as guesses.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    guessed: Vec<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    imports: Vec<&'a str>,
}

impl<'a> Listing<'a> {
    /// Lists the calls of the functions that match one of `patterns`, or of all functions if there is no pattern.
    pub fn of(graphs: &[CallGraph<'a>], patterns: &[Pattern]) -> Self {
        let (mut listing, mut first_id) =
            (Self { format: FORMAT, functions: Vec::new(), names: BTreeMap::new() }, 0);
        for graph in graphs {
            for (id, function) in graph.artifact.ids().zip(&graph.artifact.functions) {
                if patterns.is_empty() || patterns.iter().any(|it| it.matches(&Spellings::of(function))) {
                    listing.add(graph, id, first_id);
                }
            }
            first_id += graph.artifact.functions.len();
        }
        listing
    }

    fn add(&mut self, graph: &CallGraph<'a>, caller: FunctionId, first_id: usize) {
        let (artifact, function) = (graph.artifact, &graph.artifact.functions[caller]);
        let mut id_of = |function: FunctionId| {
            self.names.insert(first_id + function.index(), &artifact.functions[function].name);
            first_id + function.index()
        };
        let id = id_of(caller);
        let calls = function.calls.iter().enumerate().filter_map(|(place, call)| {
            let found = graph.targets(caller, place);
            // It was only a chance that such a call exists, and the types have ruled it out.
            if found.is_empty() && call.doubt != Doubt::None {
                return None;
            }
            let through = if let Callee::Indirect(through) = call.callee { Some(through) } else { None };
            let (mut targets, mut guessed, mut imports) = (Vec::new(), Vec::new(), Vec::new());
            let resolved_by = found.iter().map(|&(_, how)| how).min().unwrap_or(ResolvedBy::Any);
            for &(target, how) in &found {
                match target {
                    Target::Function(callee) => {
                        targets.push(id_of(callee));
                        guessed.extend(targets.last().filter(|_| how.is_guess() && !resolved_by.is_guess()));
                    }
                    Target::Import(name) => imports.push(name),
                }
            }
            let types = Vec::from_iter(graph.matched_types(caller, place).iter().map(ToString::to_string))
                .join(" | ");
            let via = if through.is_some() { "pointer" } else { "direct" };
            Some(Listed { via, types, resolved_by, offset: call.offset, through, targets, guessed, imports })
        });
        let (name, calls) = (&*function.name, calls.collect());
        self.functions.push(Caller { id, name, artifact: &artifact.name, symbols: &function.symbols, calls });
    }

    pub fn terminal(&self, top: Option<usize>) -> String {
        let (mut lines, top) = (Vec::new(), top.unwrap_or(TARGETS_SHOWN));
        for caller in &self.functions {
            lines.push(one_line(caller.name).bold().to_string());
            lines.extend(caller.calls.is_empty().then(|| "  calls nothing".to_owned()));
            for call in &caller.calls {
                let functions = call.targets.iter().map(|id| {
                    let remark = if call.guessed.binary_search(id).is_ok() { " (a guess)" } else { "" };
                    format!("{}{remark}", one_line(self.names[id]))
                });
                let imports = call.imports.iter().map(|name| format!("{} (an import)", one_line(name)));
                let names: Vec<_> = functions.chain(imports).collect();
                if call.through.is_none() {
                    lines.extend(names.iter().map(|name| format!("  calls {name}")));
                    continue;
                }
                lines.push(format!(
                    "  calls a pointer, with {}: {}",
                    counted(names.len(), "target"),
                    call.reason()
                ));
                lines.extend(names.iter().take(top).map(|name| format!("    {name}")));
                lines.extend(left_out(names.len(), top).map(|line| format!("  {line}")));
            }
        }
        lines.join("\n") + "\n"
    }

    /// A call through a pointer is dashed, and a guess is also grey.
    pub fn dot(&self) -> String {
        let mut lines = vec!["digraph calls {\n  node [shape=box];".to_owned()];
        lines.extend(
            self.names
                .iter()
                .map(|(id, name)| format!("  n{id} [label=\"{}\"];", escaped(&short_name(name)))),
        );
        for (caller, call) in
            self.functions.iter().flat_map(|it| it.calls.iter().map(move |call| (it.id, call)))
        {
            let style = match call.through {
                Some(_) if call.resolved_by.is_guess() => " [style=dashed, color=grey]",
                Some(_) => " [style=dashed]",
                None => "",
            };
            lines.extend(call.targets.iter().map(|callee| format!("  n{caller} -> n{callee}{style};")));
            lines.extend(
                call.imports
                    .iter()
                    .map(|name| format!("  n{caller} -> \"import {}\"{style};", escaped(name))),
            );
        }
        lines.join("\n") + "\n}\n"
    }
}

impl Listed<'_> {
    /// Why a call through a pointer has these targets.
    fn reason(&self) -> String {
        match (self.resolved_by, self.through) {
            (ResolvedBy::Address, _) => "the code names them".to_owned(),
            (ResolvedBy::Setting, _) => "the setting `depth.calls` names them".to_owned(),
            (ResolvedBy::Type, _) if self.types.is_empty() => {
                "formatting calls only writers and `fmt` methods".to_owned()
            }
            (ResolvedBy::Type, _) => format!("it goes through {}", one_line(&self.types)),
            (_, Some(Through::Slot(slot))) => format!(
                "a guess, since it reads word {slot} of a record: that slot of each vtable, and each function whose address is taken"
            ),
            (_, Some(Through::Variable)) => "a guess: each function whose address is taken".to_owned(),
            (_, Some(Through::Signature(_))) => {
                "a guess: each function of its wasm type in a table".to_owned()
            }
            (_, Some(Through::Nowhere)) => "the file has no function at its address".to_owned(),
            _ => "a guess, since it cannot be traced: each method, and each function whose address is taken"
                .to_owned(),
        }
    }
}
