//! Why a root has a smaller stack than in the baseline.

use super::facts::{Finding, RootFacts};
use crate::gate::outcome::Frameless;
use crate::name::short_name;
use crate::runtime;
use crate::units::Bytes;

impl Finding {
    /// Adds that the stack shrank, if it did. That is the cause, unless the root got deeper by even more.
    pub(super) fn with_smaller_stack(mut self, facts: &RootFacts<'_>) -> Self {
        let size = facts.sides.new.stack_of(facts.function).map(|it| it.bytes);
        let sizes = facts
            .base_stack()
            .zip(size)
            .filter(|&(before, now)| before > now && facts.root.stack_size == size);
        let (Some((before, now)), Some(words)) = (sizes, &mut self.words) else { return self };
        *words += &format!("; the stack shrank from {}", before.in_words());
        let cause = match grown_static(facts) {
            Some((name, growth)) => {
                *words += &format!(", as {growth}");
                let message = format!("{growth}, which leaves too little RAM for the stack");
                let help = "make it smaller, or free other RAM: the stack gets what the statics leave";
                Frameless { help, taker: Some((name, message)) }
            }
            None => Frameless { help: "make the stack larger again", taker: None },
        };
        let is_the_cause = before - now > facts.figure().growth();
        Self { frameless: is_the_cause.then_some(cause).or(self.frameless), ..self }
    }
}

/// On bare metal, the static that grew most, and so took the stack's RAM. Gives its name, or that of the task that it
/// holds, and its growth in words.
fn grown_static(facts: &RootFacts<'_>) -> Option<(String, String)> {
    let old_statics = &facts.sides.base.as_ref()?.graph.artifact.linkage.statics;
    let old_bytes = |name: &str| old_statics.iter().filter(|it| it.name == name).map(|it| it.bytes).max();
    let statics = facts.sides.new.artifact.linkage.statics.iter();
    let grown = statics.map(|it| (it.bytes - old_bytes(&it.name).unwrap_or_default(), it));
    let (growth, largest) = grown.filter(|(growth, _)| *growth > Bytes::ZERO).max()?;
    let task = runtime::task_in_static(&largest.name);
    let holds =
        task.as_ref().map(|task| format!(", which holds the future of `{task}`,")).unwrap_or_default();
    let words = format!(
        "the static `{}`{holds} grew by {growth} bytes to {}",
        short_name(&largest.name),
        largest.bytes
    );
    Some((task.unwrap_or_else(|| largest.name.clone()), words))
}
