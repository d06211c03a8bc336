//! The lock and borrow guards that a function holds.

use super::evidence::Evidence;
use crate::image::dwarf::{Shape, Type, Variable};

/// The name of a guard that lives for one statement.
const UNNAMED: &str = "(temporary)";

/// The guards that a function holds. A guard passes through many variables of std on its way, so those count only
/// where the user has no variable of that type.
pub(super) fn held(evidence: &Evidence) -> Vec<Variable> {
    let is_guard = |value: &&Type| matches!(value.shape, Shape::Guard);
    let guards =
        || evidence.variables().filter(|variable| variable.value.iter().any(|value| is_guard(&value)));
    let is_named_by_author = |guard: &&Variable| {
        guard.inlined_from.is_none() || guard.location.as_ref().is_some_and(|at| at.is_in_project())
    };
    let mut locks: Vec<_> = guards().filter(is_named_by_author).cloned().collect();
    locks.sort_by_key(|lock| lock.location.as_ref().map(|at| at.line));

    let in_libraries = guards().map(|guard| (guard.value.as_ref(), guard.inlined_at.as_ref()));
    let returned = evidence.calls().map(|(call, at)| (call.returns.as_ref(), at));
    for (value, at) in in_libraries.chain(returned) {
        if let Some(value) = value.filter(is_guard)
            && !locks.iter().flat_map(|lock| &lock.value).any(|known| known.name == value.name)
        {
            let (name, value) = (UNNAMED.to_owned(), Some(value.clone()));
            locks.push(Variable { name, value, location: at.cloned(), ..Variable::default() });
        }
    }
    locks
}
