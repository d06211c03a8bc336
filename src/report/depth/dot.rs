//! The deep paths as a graph for Graphviz. The deepest of each root is bold.

use std::collections::BTreeMap;

use crate::graph::result::{Depths, Step, Via};
use crate::model::FunctionId;
use crate::report::text::one_line;
use crate::report::wording::short_name;

#[derive(Default)]
struct Drawing<'a> {
    /// Instances of a generic share a name, so a node goes by its artifact and its index too.
    nodes: BTreeMap<(&'a str, &'a str, Option<FunctionId>), usize>,
    /// The attributes of each edge. The deepest paths are drawn first, so an edge that another path shares stays
    /// bold.
    edges: BTreeMap<(usize, usize), String>,
    statements: String,
}

pub(crate) fn report(depths: &Depths) -> String {
    let mut drawing = Drawing::default();
    let figures = || depths.roots.iter().map(|root| (root, root.figure(depths.counts_panics)));
    for (root, figure) in figures() {
        drawing.add_path(&root.artifact, figure.path.iter(), ", penwidth=3, color=firebrick");
        if let Some(first) = figure.path.first() {
            let node = drawing.node(&root.artifact, first);
            let label = format!("{}\\n{figure} bytes in all", escaped(&short_name(&root.name)));
            drawing.statements += &format!("  n{node} [label=\"{label}\", peripheries=2];\n");
        }
    }
    for (root, figure) in figures() {
        for branch in &figure.branches {
            let caller = branch.shared.checked_sub(1).and_then(|place| figure.path.get(place));
            drawing.add_path(&root.artifact, caller.into_iter().chain(&branch.path), "");
        }
    }
    let edges: String = drawing
        .edges
        .iter()
        .map(|((from, to), attributes)| format!("  n{from} -> n{to} [{attributes}];\n"))
        .collect();
    format!("digraph depth {{\n  node [shape=box];\n{}{edges}}}\n", drawing.statements)
}

impl<'a> Drawing<'a> {
    fn node(&mut self, artifact: &'a str, step: &'a Step) -> usize {
        let next = self.nodes.len();
        *self.nodes.entry((artifact, &step.name, step.function)).or_insert_with(|| {
            let label = format!("{}\\n{} bytes", escaped(&short_name(&step.name)), step.bytes);
            self.statements += &format!("  n{next} [label=\"{label}\"];\n");
            next
        })
    }

    fn add_path(&mut self, artifact: &'a str, steps: impl Iterator<Item = &'a Step>, emphasis: &str) {
        let mut caller = None;
        for step in steps {
            let callee = self.node(artifact, step);
            let style = match step.via {
                Some(Via::Pointer | Via::Formatting | Via::Exception) => "dashed",
                Some(Via::TailCall) => "dotted",
                Some(Via::Recursion) | None => "solid",
            };
            if let Some(caller) = caller.replace(callee) {
                self.edges.entry((caller, callee)).or_insert_with(|| format!("style={style}{emphasis}"));
            }
        }
    }
}

/// Graphviz also reads entities, such as `&lt;`, in a quoted label.
pub(in crate::report) fn escaped(text: &str) -> String {
    one_line(text).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
