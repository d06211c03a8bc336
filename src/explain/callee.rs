//! A function that shrank can still count as grown, by the added functions that it calls.

use std::ptr;

use rustc_hash::{FxHashMap, FxHashSet};

use super::cause::{Cause, CauseKind};
use super::explanation::Explanation;
use crate::diff::{Entry, Sides};
use crate::model::{Function, Origin};
use crate::name;
use crate::units::Bytes;

/// The workspace's added functions.
struct Added<'a>(FxHashMap<*const Function, &'a Entry<'a>>);

/// Runs `explain` on `chosen`, and on the largest added callee of each one that shrank but counts as grown. The
/// callee's main cause then becomes the first cause of its caller.
pub(crate) fn with_added_callees<'a, E>(
    chosen: &[&'a Entry<'a>],
    all: &'a [Entry<'a>],
    explain: impl FnOnce(&[&Entry<'_>]) -> Result<Vec<Explanation>, E>,
) -> Result<Vec<Explanation>, E> {
    let added = Added::among(all);
    let (callers, callees): (Vec<_>, Vec<_>) =
        (0..chosen.len()).filter_map(|caller| Some((caller, added.largest_below(chosen[caller])?))).unzip();
    let mut explanations = explain(&[chosen, &callees].concat())?;
    for (caller, callee) in callers.into_iter().zip(explanations.split_off(chosen.len())) {
        let causes = &mut explanations[caller].causes;
        causes.retain(|cause| cause.kind != CauseKind::Unknown);
        causes.insert(0, Cause::added_callee(chosen[caller], &callee));
    }
    Ok(explanations)
}

impl<'a> Added<'a> {
    fn among(entries: &'a [Entry<'a>]) -> Self {
        let added = entries.iter().filter_map(|entry| match entry.sides {
            Sides::Added(it) if it.origin == Origin::Workspace => Some((ptr::from_ref(it), entry)),
            _ => None,
        });
        Self(added.collect())
    }

    /// The largest added function that `caller` reaches through added functions alone.
    fn largest_below(&self, caller: &'a Entry<'a>) -> Option<&'a Entry<'a>> {
        let [base, new] = caller.sides.bytes();
        if new? >= base? || caller.shift.growth == Bytes::ZERO {
            return None;
        }
        let (mut seen, mut waiting, mut reached) =
            (FxHashSet::default(), vec![caller], Vec::<&Entry<'_>>::new());
        while let Some(entry) = waiting.pop() {
            for index in entry.sides.latest().callees().filter(|&index| seen.insert(index)) {
                let callee = self.0.get(&ptr::from_ref(&caller.artifact.functions[index])).copied();
                waiting.extend(callee);
                reached.extend(callee);
            }
        }
        reached.into_iter().max_by_key(|callee| callee.sides.bytes())
    }
}

impl Cause {
    /// The cause for a caller whose own frame shrank, and that counts as grown by the added `callee`.
    fn added_callee(caller: &Entry<'_>, callee: &Explanation) -> Self {
        let name = name::shortened(&callee.function, name::WIDTH_IN_A_SENTENCE);
        let frame = callee.new_bytes.map(|bytes| format!(", whose frame has {bytes} bytes"));
        let message = format!("it now leads to the added `{name}`{}", frame.unwrap_or_default());
        let mut plain = Self::new(CauseKind::AddedCallee, caller.shift.growth, message);
        plain.advise(caller.artifact, None);
        match callee.main_cause().filter(|cause| cause.kind != CauseKind::Unknown) {
            Some(cause) => Self {
                message: format!("{}; there, {}", plain.message, cause.message),
                remedy: cause.remedy,
                variable: cause.variable,
                location: cause.location,
                ..plain
            },
            None => Self { location: callee.location.clone(), ..plain },
        }
    }
}
