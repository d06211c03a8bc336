//! The `.ci` files of GCC's `-fcallgraph-info=su`: each function's frame, and its calls.
//!
//! GCC writes a line for each node and each edge:
//!
//! ```text
//! node: { title: "ring.c:fill" label: "fill\nring.c:3:13\n24 bytes (static)" }
//! edge: { sourcename: "ring.c:fill" targetname: "memcpy" label: "ring.c:5:3" }
//! ```

use rustc_hash::FxHashMap;

use super::pointer::{Linkage, Through};
use super::{Artifact, Batch, Call, Callee, Function, FunctionId, Source, stack_usage};
use crate::name;

/// Stands for the target of every call through a pointer.
const INDIRECT: &str = "__indirect_call";

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum CallGraphError {
    #[error("line {0} is no node or edge as GCC writes them; compile with `-fcallgraph-info=su` again")]
    Damaged(usize),
    #[error(
        "the function on line {0} has no size; compile with `-fcallgraph-info=su`, and not without `=su`"
    )]
    NoFigure(usize),
    #[error("it ends before its graph does; compile with `-fcallgraph-info=su` again")]
    CutShort,
}

/// The graphs of one or more files.
#[derive(Default)]
pub(crate) struct CallGraphs {
    functions: Vec<Function>,
    /// The symbol of each of `functions`, in the same order.
    symbols: Vec<Symbol>,
    /// For each call: the caller, the callee's symbol, and the callee's id if the caller's file defines it.
    calls: Vec<(FunctionId, String, Option<FunctionId>)>,
}

struct Symbol {
    name: String,
    /// GCC puts the source file before the symbol of a `static` function, and also before a weak one's.
    is_static_or_weak: bool,
}

/// The nodes and edges of one source file.
#[derive(Default)]
struct Graph<'a> {
    defined: FxHashMap<&'a str, FunctionId>,
    /// For each edge: its line number, and the titles of the caller and the callee.
    edges: Vec<(usize, &'a str, &'a str)>,
}

pub(crate) fn starts_graph(line: &str) -> bool {
    record(line).is_some_and(|(kind, _)| kind == "graph")
}

/// Whether a graph was written with `=su`, or has no function that would show it.
pub(crate) fn has_figures(text: &str) -> bool {
    text.contains(" bytes (") || !text.contains("label")
}

/// Splits a line such as `node: { title: … }` into its kind, `node`, and the text after the brace.
fn record(line: &str) -> Option<(&str, &str)> {
    let (kind, rest) = line.split_once(':')?;
    Some((kind.trim(), rest.trim_start().strip_prefix('{')?))
}

/// The quoted value of the first `key`, and what follows it. GCC leaves quotes out of its values.
fn field<'a>(text: &'a str, key: &str) -> Option<(&'a str, &'a str)> {
    text.split_once(key)?.1.trim_start().strip_prefix(':')?.trim_start().strip_prefix('"')?.split_once('"')
}

fn symbol_of(title: &str) -> &str {
    // A star marks a name that `asm("…")` gave.
    title.rsplit(':').next().unwrap_or(title).trim_start_matches('*')
}

impl CallGraphs {
    /// A file can hold several graphs, as after `cat *.ci`.
    pub fn add_file(&mut self, text: &str) -> Result<(), CallGraphError> {
        let mut open = None::<Graph<'_>>;
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            let damaged = CallGraphError::Damaged(number);
            match (record(line), &mut open) {
                (Some(("graph", _)), None) => open = Some(Graph::default()),
                (Some(("node", fields)), Some(graph)) if line.ends_with('}') => {
                    self.add_node(fields, number, graph)?
                }
                (Some(("edge", fields)), Some(graph)) => {
                    let ends = field(fields, "sourcename")
                        .and_then(|(from, rest)| Some((number, from, field(rest, "targetname")?.0)));
                    graph.edges.push(ends.ok_or(damaged)?);
                }
                (None, Some(_)) if line == "}" => {
                    open.take().into_iter().try_for_each(|it| self.close(it))?
                }
                _ if line.is_empty() || line.starts_with('#') => {}
                // Text around the graphs, such as a title, hides no function.
                (None, None) => {}
                _ => return Err(damaged),
            }
        }
        open.map_or(Ok(()), |_| Err(CallGraphError::CutShort))
    }

    fn add_node<'a>(
        &mut self,
        fields: &'a str,
        line: usize,
        graph: &mut Graph<'a>,
    ) -> Result<(), CallGraphError> {
        let damaged = || CallGraphError::Damaged(line);
        let (title, rest) = field(fields, "title").ok_or_else(damaged)?;
        let (label, rest) = field(rest, "label").ok_or_else(damaged)?;
        // An ellipse is a function that the file only calls.
        if rest.contains("ellipse") {
            return Ok(());
        }
        let (before, qualifier) = label.split_once(" bytes (").ok_or(CallGraphError::NoFigure(line))?;
        let parts = || {
            // A Windows path can have `\n` in it, so the place is what lies between the other parts.
            let (name, rest) = before.split_once("\\n")?;
            let (place, size) = rest.rsplit_once("\\n")?;
            let frame = stack_usage::frame(size, qualifier.split_once(')')?.0)?;
            let mut numbers = place.rsplitn(3, ':').skip(1);
            let line = numbers.next().and_then(|line| line.parse().ok());
            Some(stack_usage::function(name, frame, numbers.next().unwrap_or(place), line))
        };
        let (mut function, symbol) = (parts().ok_or_else(damaged)?, symbol_of(title));
        // The name is the one in a `.su` file. For C++, a binary spells it in another way.
        let plain = name::demangle(symbol).name;
        function.aliases = Vec::from_iter((plain != function.name).then_some(plain));
        graph.defined.insert(title, FunctionId::new(self.functions.len()));
        self.functions.push(function);
        self.symbols.push(Symbol { name: symbol.to_owned(), is_static_or_weak: title.contains(':') });
        Ok(())
    }

    fn close(&mut self, graph: Graph<'_>) -> Result<(), CallGraphError> {
        for (line, from, to) in graph.edges {
            let caller = *graph.defined.get(from).ok_or(CallGraphError::Damaged(line))?;
            self.calls.push((caller, symbol_of(to).to_owned(), graph.defined.get(to).copied()));
        }
        Ok(())
    }

    /// Links the graphs. Where several functions could be the callee, the call leads to each of them.
    pub fn into_batch(self, slot_bytes: u8) -> Batch {
        let Self { mut functions, symbols, calls } = self;
        let (mut strong, mut by_name) =
            (FxHashMap::<_, Vec<_>>::default(), FxHashMap::<_, Vec<_>>::default());
        for (id, symbol) in FunctionId::all(symbols.len()).zip(&symbols) {
            by_name.entry(name::demangle(&symbol.name).name).or_default().push(id);
            if !symbol.is_static_or_weak {
                strong.entry(&symbol.name).or_default().push(id);
            }
        }
        for (caller, symbol, own) in calls {
            // A function of the same file may be a weak one that another file replaces.
            let replacing =
                strong.get(&symbol).filter(|_| own.is_none_or(|id| symbols[id].is_static_or_weak));
            let mut targets = Vec::from_iter(own.into_iter().chain(replacing.into_iter().flatten().copied()));
            // A call of a C++ constructor names an alias, which has the same name once demangled.
            let plain = name::demangle(&symbol).name;
            if targets.is_empty() {
                targets.extend(by_name.get(&plain).into_iter().flatten());
            }
            let outside = targets.is_empty().then(|| match &*symbol {
                INDIRECT => Callee::Indirect(Through::Nowhere),
                _ => Callee::Import(plain),
            });
            let offset = functions[caller].frame.bytes().unwrap_or_default();
            let callees = targets.into_iter().map(Callee::Function).chain(outside);
            functions[caller].calls.extend(callees.map(|callee| Call::new(callee, offset, false)));
        }
        let linkage = Linkage { hides_entries: true, ..Linkage::default() };
        let artifact = Artifact::linked(stack_usage::ARTIFACT.to_owned(), functions, linkage);
        Batch::of_figures(Source::GccCallGraph, slot_bytes, artifact)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const GRAPH: &str = r#"graph: { title: "C:\new\a.c"
node: { title: "C:\new\a.c:fill" label: "fill\nC:\new\a.c:3:13\n24 bytes (dynamic)\n1 dynamic objects\n b a.c:3:59" }
edge: { sourcename: "C:\new\a.c:fill" targetname: "memcpy" }
}"#;

    #[test]
    fn a_windows_path_does_not_end_a_part_of_a_label() {
        let mut graphs = CallGraphs::default();
        graphs.add_file(GRAPH).unwrap();
        let function = &graphs.into_batch(4).artifacts[0].functions[0];
        assert_eq!(function.location.as_ref().unwrap().to_string(), "C:/new/a.c:3");
        assert_eq!(function.frame.to_string(), "≥24");
    }

    #[test]
    fn damage_that_would_drop_a_function_or_a_call_is_an_error() {
        let error = |from, to| CallGraphs::default().add_file(&GRAPH.replacen(from, to, 1)).unwrap_err();
        assert_eq!(error("\n}", ""), CallGraphError::CutShort);
        assert_eq!(error("24 bytes", "2x bytes"), CallGraphError::Damaged(2));
        assert_eq!(error("targetname", ""), CallGraphError::Damaged(3));
        assert_eq!(error("edge", "dge"), CallGraphError::Damaged(3));
    }
}
