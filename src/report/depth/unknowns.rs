//! Why a figure is no bound, by kind, and the settings that settle each kind.

use std::collections::{BTreeMap, BTreeSet};

use crate::graph::result::{Depths, Gap, Unknown};
use crate::model::Origin;
use crate::units::counted;

/// A table of settings names at most this many functions.
const MOST_SETTINGS: usize = 8;

pub(in crate::report) struct Kind<'a> {
    gap: Gap,
    pub names: Vec<&'a str>,
}

/// The kinds that can hide the most come first, and within a kind the functions of the workspace's own recursions.
pub(in crate::report) fn by_kind<'a>(
    unknowns: impl IntoIterator<Item = &'a Unknown>,
    depths: &Depths,
) -> Vec<Kind<'a>> {
    let own = depths.cycles.iter().filter(|cycle| cycle.origin == Origin::Workspace);
    let own = BTreeSet::from_iter(own.flat_map(|cycle| &cycle.functions));
    let mut unknowns = Vec::from_iter(unknowns);
    unknowns.sort_by_key(|it| (it.kind, !own.contains(&it.name)));
    let kinds = unknowns.chunk_by(|a, b| a.kind == b.kind);
    kinds.map(|all| Kind { gap: all[0].kind, names: all.iter().map(|it| &*it.name).collect() }).collect()
}

/// Where the settings belong, in words.
pub(in crate::report) fn file(depths: &Depths) -> &'static str {
    if depths.settings_table.is_some() { "Cargo.toml" } else { "a file that you pass with --config-file" }
}

/// The settings that would give a bound, for the user to paste and fill in. Kinds that share a table are merged,
/// since TOML allows each table and each key only once.
pub(in crate::report) fn toml(kinds: &[Kind<'_>], depths: &Depths) -> String {
    let prefix = depths.settings_table.as_ref().map(|table| format!("{table}.")).unwrap_or_default();
    let (mut tables, mut seen) = (BTreeMap::<_, String>::new(), BTreeSet::new());
    for kind in kinds {
        let (key, value, what) = kind.setting();
        if kind.gap == Gap::NestedTraps {
            tables.insert(format!("{prefix}depth"), format!("# State {what}.\n{key} = {value}\n"));
            continue;
        }
        let names = kind.names.iter().take(MOST_SETTINGS).filter(|&&name| seen.insert((key, name)));
        let lines = names.map(|&name| format!("{} = {value}\n", toml::Value::from(name)));
        let rest = kind.names.len().checked_sub(MOST_SETTINGS + 1).map(|more| match kind.gap {
            Gap::Import => format!("\"*\" = {value}   # each of the other imports\n"),
            _ => format!("# And {}, which the JSON report lists.\n", counted(more + 1, "more function")),
        });
        let table = tables.entry(format!("{prefix}depth.{key}")).or_default();
        table.extend([format!("# State {what}.\n")].into_iter().chain(lines).chain(rest));
    }
    Vec::from_iter(tables.iter().map(|(name, lines)| format!("[{name}]\n{lines}"))).join("\n")
}

impl Kind<'_> {
    /// `3 imports`
    pub fn count(&self) -> String {
        let noun = match self.gap {
            Gap::Recursion => "recursive function",
            Gap::DynamicFrame => "dynamic frame",
            Gap::UnknownFrame => "unknown frame",
            Gap::UnresolvedCall => "unresolved call",
            Gap::MovedVectors => "moved vector table",
            Gap::NestedTraps => "nesting trap handler",
            Gap::PossibleRecursion => "possible recursion",
            Gap::Import => "import",
        };
        counted(self.names.len(), noun)
    }

    /// The key of the settings, a placeholder for its value, and what to put in place of that. The placeholder
    /// is no valid value, since a figure that nobody checked must not make a bound.
    fn setting(&self) -> (&'static str, &'static str, &'static str) {
        match self.gap {
            Gap::Recursion | Gap::PossibleRecursion => {
                ("recursion", "\"LEVELS\"", "how often each can be on the stack at once")
            }
            Gap::DynamicFrame | Gap::UnknownFrame | Gap::Import => {
                ("costs", "\"BYTES\"", "the most stack that each takes, with its callees")
            }
            Gap::UnresolvedCall => {
                ("calls", "[FUNCTIONS]", "the functions that each calls through a pointer")
            }
            Gap::MovedVectors => ("calls", "[HANDLERS]", "the handlers that are installed at run time"),
            Gap::NestedTraps => ("nesting", "\"LEVELS\"", "how many traps can be active at once"),
        }
    }

    pub fn advice(&self) -> String {
        let (key, _, what) = self.setting();
        format!("state in `depth.{key}` {what}")
    }
}
