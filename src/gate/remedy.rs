//! Writes the tables that accept one finding, and nothing else.

use std::collections::BTreeSet;
use std::path::Path;
use std::ptr;

use super::classify::{needs_inexact_allowance, size_to_allow};
use super::outcome::Acceptance;
use super::owners::AllOwners;
use super::scope;
use super::settings::{Allowance, Home};
use super::thresholds::limit::Size;
use crate::diff::Entry;
use crate::model::{Mangling, Origin, PatternIndex, Spellings};
use crate::name;
use crate::units::Bytes;

const REASON: &str = "say why this is safe";

impl Home {
    /// Where a new table belongs, in words.
    pub(super) fn file(&self) -> String {
        match self {
            Self::Package => "the package's Cargo.toml".to_owned(),
            Self::Workspace => "the workspace's Cargo.toml".to_owned(),
            Self::File(path) => path.display().to_string(),
            Self::Nowhere => "a file that you pass with --config-file".to_owned(),
        }
    }

    /// The table of `Cargo.toml` that holds the settings, if they are there.
    pub(super) fn table_name(&self) -> Option<&'static str> {
        match self {
            Self::Package => Some("package.metadata.frame-diff"),
            Self::Workspace => Some("workspace.metadata.frame-diff"),
            Self::File(_) | Self::Nowhere => None,
        }
    }

    fn table(&self, name: &str, keys: &[(&str, Option<String>)]) -> String {
        let prefix = self.table_name().map(|table| format!("{table}.")).unwrap_or_default();
        let lines = keys.iter().filter_map(|(key, value)| Some(format!("{key} = {}\n", value.as_ref()?)));
        format!("[[{prefix}{name}]]\n{}reason = \"{REASON}\"\n", String::from_iter(lines))
    }
}

impl Allowance {
    /// The narrowest allowance for the `needed` frames, which are among `all`. `None` if `needed` is empty.
    pub(super) fn for_frames<'a>(
        needed: &[&'a Entry<'a>],
        all: &'a [Entry<'a>],
        owners: &mut AllOwners<'a>,
    ) -> Option<Self> {
        let (mut names, mut generic_code) = (BTreeSet::new(), false);
        let mut needed = needed.to_vec();
        // Frames with few names to choose from go first, so that the others can often reuse a name that the table
        // has.
        needed.sort_by_cached_key(|entry| {
            let count = entry.id().map_or(0, |id| owners.of(entry.artifact).names(id).len());
            (count == 0, count)
        });
        for entry in &needed {
            let (function, owners) = (entry.sides.latest(), owners.of(entry.artifact));
            let users = entry
                .id()
                .filter(|_| !owners.is_own(function) && !is_plain(entry))
                .map(|id| owners.names(id));
            match users.filter(|users| !(users.is_empty() && names.is_empty())) {
                None => _ = names.insert(function.written_name().to_owned()),
                Some(users) => {
                    generic_code = true;
                    if !users.iter().any(|user| names.contains(user)) {
                        names.extend(users.into_iter().next());
                    }
                }
            }
        }
        let mut allowance = Self {
            function: names.into_iter().map(Into::into).collect(),
            file: None,
            up_to: Size(needed.iter().map(|entry| size_to_allow(entry)).max()?),
            total: None,
            generic_code,
            inexact: needed.iter().any(|entry| needs_inexact_allowance(entry.sides)),
            reason: REASON.to_owned(),
        };
        let addresses = BTreeSet::from_iter(needed.iter().map(|&entry| ptr::from_ref(entry).addr()));
        let is_needed = |entry: &Entry<'_>| addresses.contains(&ptr::from_ref(entry).addr());
        let index = PatternIndex::new(&allowance.function);
        let current = all.iter().filter(|entry| entry.sides.current().is_some());
        let mut covered = Vec::from_iter(current.filter(|entry| {
            !index.matching(&Spellings::of(entry.sides.latest())).is_empty()
                || allowance.has_generic_code(entry, owners)
        }));
        if allowance.function.len() == 1 && !generic_code {
            allowance.file = telling_file(&needed, covered.iter().copied().filter(|it| !is_needed(it)));
            covered.retain(|entry| allowance.is_in_file(entry.sides.latest()));
        }
        // One `up-to` for several frames would let each grow to the size of the largest.
        let is_tight = covered.iter().all(|it| is_needed(it) && size_to_allow(it) == allowance.up_to.0);
        allowance.total = (generic_code || !is_tight).then(|| Size(scope::total(covered.into_iter())));
        Some(allowance)
    }

    pub(super) fn to_toml(&self, home: &Home) -> String {
        let function = match &self.function[..] {
            [only] => quoted(&only.to_string()),
            all => format!(
                "[\n{}]",
                String::from_iter(all.iter().map(|it| format!("  {},\n", quoted(&it.to_string()))))
            ),
        };
        let keys = [
            ("function", Some(function)),
            ("file", self.file.as_deref().map(quoted)),
            ("generic-code", flag(self.generic_code)),
            ("up-to", number(self.up_to.0)),
            ("total", self.total.and_then(|total| number(total.0))),
            ("inexact", flag(self.inexact)),
        ];
        home.table("allow", &keys)
    }
}

impl Acceptance {
    /// Whether it differs from the other at most by a larger figure.
    pub(super) fn covers(&self, other: &Self) -> bool {
        let with_figure = |mut table: Self, figure| {
            let (Self::Root { up_to, .. } | Self::Recursion { up_to, .. }) = &mut table;
            (std::mem::replace(up_to, figure), table)
        };
        let [own, others] = [self, other].map(|it| with_figure(it.clone(), Bytes::ZERO));
        own.1 == others.1 && own.0 >= others.0
    }

    pub(super) fn to_toml(&self, home: &Home) -> String {
        let (table, function, up_to, flags) = match self {
            Self::Root { function, up_to, unbounded, lacks_room } => (
                "allow-root",
                function,
                up_to,
                vec![("unbounded", flag(*unbounded)), ("lacks-room", flag(*lacks_room))],
            ),
            Self::Recursion { function, up_to, endless } => {
                ("allow-recursion", function, up_to, vec![("endless", flag(*endless))])
            }
        };
        home.table(
            table,
            &[vec![("function", Some(quoted(function))), ("up-to", number(*up_to))], flags].concat(),
        )
    }
}

/// Whether a function of std or of a dependency is known not to be generic, so that its name means only itself. A
/// legacy symbol omits generic arguments, and so cannot show that. The prebuilt std has v0 symbols, which do.
fn is_plain(entry: &Entry<'_>) -> bool {
    let function = entry.sides.latest();
    let shows_arguments = function.mangling != Mangling::Legacy && !function.name.contains("::{");
    function.origin != Origin::Workspace
        && shows_arguments
        && name::without_generics(&function.name) == function.name
}

/// The shortest end of the one file of the `needed` functions that no namesake's file has.
fn telling_file<'a>(needed: &[&Entry<'_>], namesakes: impl Iterator<Item = &'a Entry<'a>>) -> Option<String> {
    let file = needed.first()?.sides.latest().file()?;
    let others =
        Vec::from_iter(namesakes.filter_map(|it| it.sides.latest().file()).filter(|&other| other != file));
    if others.is_empty() || needed.iter().any(|it| it.sides.latest().file() != Some(file)) {
        return None;
    }
    let mut ends = file.rmatch_indices('/').map(|(slash, _)| &file[slash + 1..]).chain([file]);
    ends.find(|end| !others.iter().any(|other| Path::new(other).ends_with(end))).map(str::to_owned)
}

fn flag(is_set: bool) -> Option<String> {
    is_set.then(|| true.to_string())
}

fn number(Bytes(bytes): Bytes) -> Option<String> {
    Some(bytes.to_string())
}

/// A JSON string is a TOML string too, and always stays on one line.
fn quoted(name: &str) -> String {
    serde_json::Value::from(name).to_string()
}
