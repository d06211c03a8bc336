//! A value that is built on the stack only to be moved to the heap.

use super::case::{Case, GrownSlot, LEAST_COPIED, at, best_named, growth_of, mention, type_name};
use super::named::{Cause, CauseKind};
use crate::image::dwarf::Variable;
use crate::name;
use crate::runtime::rust_std::values::BOXERS;
use crate::units::Bytes;

/// `Rc` and `Arc` put their counts before the value, and then move the whole.
const MOST_HEADER_BYTES: Bytes = Bytes(32);

/// Takes the slots that it accounts for out of `grown`.
pub(super) fn find(case: &Case<'_>, grown: &mut Vec<GrownSlot<'_>>) -> Vec<Cause> {
    let mut causes = Vec::new();
    for (call, called_at) in case.evidence.calls() {
        let boxer = name::without_generics(&call.function);
        let Some(value) = call.parameters.first().filter(|_| BOXERS.contains(&&*boxer)) else { continue };
        let sizes = value.bytes..=value.bytes + MOST_HEADER_BYTES;
        let holds_it = |slot: &mut GrownSlot<'_>| {
            let is_argument = |it: &Variable| it.inlined_from.as_ref() == Some(&call.function);
            // With optimisation, a variable that merely has the type need not be what is boxed.
            let may_be_it = slot.new.variables.iter().any(is_argument)
                || slot.new.owner().is_none_or(|owner| {
                    owner.is_inlined_from_std()
                        || case.evidence.is_unoptimised()
                            && owner.value.as_ref().is_some_and(|own| own.name == value.name)
                });
            value.bytes >= LEAST_COPIED && sizes.contains(&slot.new.bytes) && may_be_it
        };
        let slots: Vec<_> = grown.extract_if(.., holds_it).collect();
        if slots.is_empty() {
            continue;
        }
        let variable = best_named(&slots);
        let named = variable.filter(|variable| !variable.is_inlined_from_std());
        let message = format!(
            "{} is built on the stack for `{}`{}",
            named.map_or_else(|| format!("a `{}`", type_name(value)), mention),
            boxer.splitn(3, "::").last().unwrap_or_default(),
            at(called_at)
        );
        let cause = Cause::new(CauseKind::Boxed, growth_of(&slots), message).about(variable);
        let location = called_at.or(cause.location.as_ref()).or(case.evidence.location()).cloned();
        causes.push(Cause { location, ..cause });
    }
    causes
}
