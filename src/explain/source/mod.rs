//! The workspace's source on both sides: where things are declared, and what was edited.
//!
//! A binary without debug info has no lines or variables, and Rust's debug info has no lines for types. The source
//! has both. The edits only group and place violations, and never change a verdict. `place_async_fns` can change one,
//! since it decides which frames a pattern for an inlined `async fn` matches.

mod edits;
mod files;
mod outline;
mod reach;
mod side;
mod sizes;
mod tokens;
mod words;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use self::edits::{Edit, Edits};
pub(crate) use self::files::{SourceFile, Upgrade};
use self::outline::ItemKind;
use self::side::Side;
use super::diagnosis::{Diagnosis, Grounds};
use super::growth::MOST_COPIES;
use crate::location::Location;
use crate::model::{Artifact, Batch, Origin};
use crate::units::Bytes;

/// A generic function gets its types from a caller, which counts as this far away.
const DISTANCE_OF_A_CALLER: usize = 2;

#[derive(Default)]
pub(crate) struct Sources {
    new: Side,
    edits: Edits,
    /// The functions that have machine code.
    with_frames: FxHashSet<usize>,
    crates: BTreeSet<String>,
    upgrades: Vec<Upgrade>,
    /// The first edited line of each other file that goes into the build, such as a manifest or C.
    other_edits: Vec<Location>,
}

/// A function that grew, as far as its source can be looked up.
pub(crate) struct Grown<'a> {
    /// The function's own name. For generic code of std or a dependency, the names of the workspace's functions that
    /// it is instantiated for.
    pub names: &'a [String],
    pub callers: &'a [String],
    /// Zero where a stack got worse, and this frame did not.
    pub growth: Bytes,
    /// Its crate, if that is a dependency.
    pub dependency: Option<&'a str>,
    pub is_own: bool,
}

impl Sources {
    pub fn new(files: &[SourceFile], batch: &Batch) -> Self {
        let (mut before, mut after) = (Vec::new(), Vec::new());
        let is_compared = files.iter().any(SourceFile::has_changed);
        for file in files.iter().filter(|file| file.path.ends_with(".rs")) {
            let items = |text: &String| outline::items(&file.path, &file.module, text);
            let now = file.text.as_ref().map(items).unwrap_or_default();
            match &file.before {
                _ if !is_compared => {}
                _ if !file.has_changed() => before.extend_from_slice(&now),
                text => before.extend(text.iter().flat_map(items)),
            }
            after.extend(now);
        }
        let new = Side::new(after);
        let own = batch.functions().map(|(_, it)| it).filter(|it| it.origin == Origin::Workspace);
        let names = own.flat_map(|it| it.names()).filter(|name| !name.ends_with('}'));
        Self {
            with_frames: names.flat_map(|name| new.functions(name)).collect(),
            edits: if is_compared { edits::between(&Side::new(before), &new) } else { Edits::default() },
            crates: files.iter().filter_map(|it| it.module.split("::").next()).map(str::to_owned).collect(),
            upgrades: files::upgrades(files),
            other_edits: files.iter().filter_map(SourceFile::other_edit).collect(),
            new,
        }
    }

    pub fn has_crate(&self, name: &str) -> bool {
        self.crates.contains(name)
    }

    pub fn declaration_of(&self, function: &str) -> Option<Location> {
        self.new.functions(function).first().map(|&id| self.new.items[id].location.clone())
    }

    /// The line of a field, a variant or a variable, or else of the type or function that has it.
    pub(super) fn member_of(&self, holder: &str, member: &str) -> Option<Location> {
        let item = &self.new.items[*self.new.find(holder, |it| it.kind != ItemKind::Constant).first()?];
        let line = item.bindings.iter().find(|it| it.name == member).map(|it| it.line);
        Some(item.at(line.unwrap_or(item.location.line)))
    }

    /// The edit of the declaration on this line: the line itself, or a constant that it names.
    pub(super) fn edit_behind(&self, at: &Location) -> Option<Location> {
        let declares = |edit: &&Edit| {
            let item = &self.new.items[edit.item];
            edit.binding.is_some_and(|it| item.at(item.bindings[it].line) == *at)
        };
        let of_binding = self.edits.all.iter().find(declares).map(|edit| edit.location.clone());
        of_binding.or_else(|| self.edits.lines.contains(&(at.file.clone(), at.line)).then(|| at.clone()))
    }

    pub(super) fn upgrade_of(&self, crate_name: &str) -> Option<&Upgrade> {
        self.upgrades.iter().find(|it| it.package.replace('-', "_") == crate_name)
    }

    /// The edit that made the function grow, if only one can have, or only one has the right size.
    pub fn diagnose(&self, grown: &Grown<'_>) -> Option<Diagnosis> {
        let own = Vec::from_iter(grown.names.iter().flat_map(|name| self.new.functions(name)));
        let callers = grown.callers.iter().flat_map(|name| self.new.functions(name));
        let is_generic =
            own.iter().any(|&id| self.new.items[id].signature().iter().any(|it| it.is_any(&["<", "impl"])));
        let callers = callers.filter(|_| is_generic).map(|id| (id, DISTANCE_OF_A_CALLER));
        let starts = callers.chain(own.iter().map(|&id| (id, 0)));
        let reached = reach::from(&self.new, starts, &self.with_frames);
        let mut candidates = Vec::from_iter(self.edits.all.iter().filter_map(|edit| {
            let reach = reached.get(&edit.item).filter(|it| it.has_body || edit.is_in_signature);
            let misfit = misfit(edit, grown.growth);
            // Code that belongs to none of the workspace's functions, such as an executor's, can hold any value. So
            // any edit of the right size is a candidate.
            let is_anyones = grown.names.is_empty() && misfit.is_some();
            Some((misfit, reach.map(|it| it.distance).or(is_anyones.then_some(1))?, edit))
        }));
        candidates.sort_by_key(|&(misfit, distance, edit)| {
            (misfit.is_none(), distance > 0 || !grown.is_own, misfit, distance, Reverse(edit.growth()))
        });
        let upgrade = grown.dependency.and_then(|name| self.upgrade_of(name));
        let places =
            BTreeSet::from_iter(candidates.iter().map(|(.., it)| (&it.location.file, it.location.line)));
        match candidates.first() {
            Some(&(Some(_), _, edit)) => Some(self.describe(edit, true)),
            _ if upgrade.is_some() => upgrade.map(Upgrade::diagnosis),
            Some(&(_, 0, edit)) => Some(self.describe(edit, false)),
            Some(&(.., edit)) if places.len() == 1 && self.upgrades.is_empty() => {
                Some(self.describe(edit, self.new.items[edit.item].is_type()))
            }
            _ => self.only_edit(grown),
        }
    }

    /// The edit of a static, a type or a function that a message names in backticks.
    pub fn diagnose_by_name(&self, message: &str) -> Option<Diagnosis> {
        let names = message.split('`').skip(1).step_by(2);
        let items = Vec::from_iter(names.flat_map(|name| self.new.find(name, |_| true)));
        let edit = items.iter().rev().find_map(|&id| self.edits.all.iter().find(|edit| edit.item == id))?;
        Some(self.describe(edit, false))
    }

    /// The diagnosis for a static or a task that is already known to be the cause. It is placed at the item's edit,
    /// or else at its declaration.
    pub fn diagnose_item(&self, name: String, message: String) -> Diagnosis {
        let declaration =
            || self.new.find(&name, |_| true).first().map(|&id| self.new.items[id].location.clone());
        let edit = self.diagnose_by_name(&format!("`{name}`")).and_then(|it| it.location);
        let location = edit.or_else(declaration);
        Diagnosis {
            key: name,
            message: Some(message),
            location,
            kind: None,
            dependency: None,
            grounds: Grounds::Source,
        }
    }

    /// If the whole change is one edit, that is the cause of everything.
    fn only_edit(&self, grown: &Grown<'_>) -> Option<Diagnosis> {
        let places = self.edits.all.iter().map(|it| (&it.location.file, it.location.line));
        match (BTreeSet::from_iter(places).len(), &self.upgrades[..], &self.other_edits[..]) {
            (1, [], []) => {
                let edit = &self.edits.all[0];
                Some(self.describe(edit, misfit(edit, grown.growth).is_some()))
            }
            (0, [upgrade], _) => Some(upgrade.diagnosis()),
            (0, [], [location]) => Some(Diagnosis::at(location.clone())),
            _ => None,
        }
    }

    /// Gives each `async fn` that left no trace in the binary the frames of those that await it.
    pub fn place_async_fns(&self, artifact: &mut Artifact) {
        let held = artifact.functions.iter().flat_map(|it| it.async_fn.iter().chain(&it.inlined_async_fns));
        let placed = FxHashSet::from_iter(held.flat_map(|name| self.new.functions(name)));
        for function in artifact
            .functions
            .iter_mut()
            .filter(|it| it.async_fn.is_some() || !it.inlined_async_fns.is_empty())
        {
            let held = function.async_fn.iter().chain(&function.inlined_async_fns);
            let mut waiting = Vec::from_iter(held.flat_map(|name| self.new.functions(name)));
            while let Some(id) = waiting.pop() {
                for (id, item) in reach::mentioned(&self.new, &self.new.items[id], true) {
                    let is_lost = item.kind == ItemKind::Function && item.is_async() && !placed.contains(&id);
                    if is_lost && !function.inlined_async_fns.contains(&item.path) {
                        function.inlined_async_fns.push(item.path.clone());
                        waiting.push(id);
                    }
                }
            }
        }
    }
}

/// How far a frame's growth is from a whole number of copies of what the edit added, in steps of a twentieth.
/// `None` if the edit cannot account for it.
fn misfit(edit: &Edit, growth: Bytes) -> Option<u64> {
    let (added, growth) = (edit.growth().0, growth.0);
    // A future or an enum grows by less than its new part, where that shares room with others.
    if added == 0 || growth < added / 8 || growth / added > MOST_COPIES {
        return None;
    }
    let copies = (growth.saturating_add(added / 2) / added).max(1);
    Some(growth.abs_diff(copies.saturating_mul(added)).saturating_mul(20) / added + copies / 4)
}
