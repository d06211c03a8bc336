//! Which frames an `[[allow]]` table is about.

use std::path::Path;

use super::classify::size_to_allow;
use super::owners::AllOwners;
use super::settings::Allowance;
use crate::diff::Entry;
use crate::model::{Frame, Function, Spellings};
use crate::units::Bytes;

/// Smaller frames stay out of a `total` until they grow: they are many, and any edit changes some.
const LEAST_COUNTED: Bytes = Bytes::kibibytes(1);

impl Allowance {
    /// A function whose file is not known may be in any.
    pub(super) fn is_in_file(&self, function: &Function) -> bool {
        self.file
            .as_deref()
            .zip(function.file())
            .is_none_or(|(wanted, file)| Path::new(file).ends_with(wanted))
    }

    /// Whether `generic-code` makes the table cover this entry: a function of std or of a dependency that is large or
    /// grew, and runs for a function that the table names. One with no known user may run for any, and so is covered.
    pub(super) fn has_generic_code<'a>(&self, entry: &Entry<'a>, owners: &mut AllOwners<'a>) -> bool {
        let Some(id) = entry.id().filter(|_| self.generic_code && is_counted(entry)) else { return false };
        let owners = owners.of(entry.artifact);
        let is_named = |name: String| self.names(&Function::new(name, Frame::Unknown));
        let names = (!owners.is_own(entry.sides.latest())).then(|| owners.names(id));
        names.is_some_and(|names| names.is_empty() || names.into_iter().any(is_named))
    }

    fn names(&self, function: &Function) -> bool {
        let spellings = Spellings::of(function);
        self.function.iter().any(|pattern| pattern.matches(&spellings)) && self.is_in_file(function)
    }
}

/// What is held against a table's `total`, given all entries that it is about.
pub(super) fn total<'a>(entries: impl Iterator<Item = &'a Entry<'a>>) -> Bytes {
    entries.filter(|entry| is_counted(entry)).map(size_to_allow).sum()
}

fn is_counted(entry: &Entry<'_>) -> bool {
    let [before, after] = entry.sides.bytes();
    after > before || after >= Some(LEAST_COUNTED) || size_to_allow(entry) > after.unwrap_or_default()
}
