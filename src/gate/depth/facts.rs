//! What a check may know of one root, and what it can find.

use std::cell::OnceCell;

use super::hidden;
use super::parting::Change;
use super::sides::Sides;
use crate::gate::outcome::Frameless;
use crate::gate::settings::Settings;
use crate::gate::thresholds::Thresholds;
use crate::graph::Precision;
use crate::graph::result::{Figure, Gap, Parting, Root, Unknown};
use crate::model::FunctionId;
use crate::units::Bytes;

pub(in crate::gate) struct RootFacts<'a> {
    pub(super) function: FunctionId,
    pub(super) root: &'a Root,
    pub(super) sides: &'a Sides<'a>,
    pub(super) settings: &'a Settings,
    pub(super) limits: &'a Thresholds,
    /// Caches [`RootFacts::hidden_growth`] for all roots of the artifact.
    pub(super) hidden_growth: &'a OnceCell<Bytes>,
}

pub(in crate::gate) struct Finding {
    /// The rest of a sentence that starts with the root's name. `None` for a doubt that is not worth a warning.
    pub(super) words: Option<String>,
    /// `None` unless it is a violation.
    pub(super) need: Option<Need>,
    /// Knowing the types of the calls through pointers could turn this finding into a violation, or remove it.
    pub(super) hangs_on_guess: bool,
    /// The function to look at, where that is not the root itself.
    pub(super) culprit: Option<FunctionId>,
    pub(super) parting: Option<Parting>,
    pub(super) frameless: Option<Frameless>,
}

/// What an `[[allow-root]]` table must say to accept a violation.
#[derive(Clone, Copy, Default)]
pub(super) struct Need {
    pub up_to: Bytes,
    pub unbounded: bool,
    pub lacks_room: bool,
}

impl Finding {
    pub(super) fn warning(words: String) -> Self {
        Self {
            words: Some(words),
            need: None,
            hangs_on_guess: false,
            culprit: None,
            parting: None,
            frameless: None,
        }
    }

    pub(super) fn violation(words: String, depth: Bytes) -> Self {
        Self { need: Some(Need { up_to: depth, ..Need::default() }), ..Self::warning(words) }
    }

    pub(super) fn unbounded(words: String, known_depth: Bytes, unknown: &Unknown) -> Self {
        Self {
            need: Some(Need { up_to: known_depth, unbounded: true, lacks_room: false }),
            ..Self::warning(words)
        }
        .hanging_if(unknown.kind == Gap::PossibleRecursion)
    }

    pub(super) fn doubt_if(is_in_doubt: bool) -> Option<Self> {
        is_in_doubt.then_some(Self { words: None, hangs_on_guess: true, ..Self::warning(String::new()) })
    }

    pub(super) fn showing(self, change: Change<'_>) -> Self {
        let help = "give it the priority of another handler, or make its frames smaller";
        let finding = if change.has_new_priority() { self.advising(help) } else { self };
        Self { culprit: change.culprit(), parting: change.parting(), ..finding }
    }

    /// Adds advice for a cause that lies in no frame, such as a new priority.
    pub(super) fn advising(self, help: &'static str) -> Self {
        Self { frameless: Some(Frameless { help, taker: None }), ..self }
    }

    pub(super) fn hanging_if(self, hangs_on_guess: bool) -> Self {
        Self { hangs_on_guess, ..self }
    }
}

impl RootFacts<'_> {
    /// With or without panics, as the settings ask.
    pub(super) fn figure(&self) -> &Figure {
        self.root.figure(self.settings.depth.counts_panics())
    }

    /// The most growth that can lie behind a guessed call of the artifact, where no root's depth need show it.
    pub(super) fn hidden_growth(&self) -> Bytes {
        *self.hidden_growth.get_or_init(|| hidden::growth(self.sides))
    }

    /// What has no upper limit in the workspace's own code, where the baseline had no such thing.
    pub(super) fn new_own_unknown(&self) -> Option<Unknown> {
        let (base, partner) = self.sides.partner(self.function)?;
        self.sides.new.own_unknown(self.function).filter(|_| base.own_unknown(partner).is_none())
    }

    /// As in "its stack of 1 MiB (from the PE header)".
    pub(super) fn stack_in_words(&self) -> Option<String> {
        Some(format!(
            "its stack of {} (from {}){}",
            self.root.stack_size?.in_words(),
            self.root.stack_source.as_ref()?,
            self.root
                .stack_reserved
                .map(|it| format!(", less the {} that std keeps", it.in_words()))
                .unwrap_or_default()
        ))
    }

    /// The size of the same root's stack in the baseline.
    pub(super) fn base_stack(&self) -> Option<Bytes> {
        let (base, partner) = self.sides.partner(self.function)?;
        // Format 1 does not record every size that a binary states, so its silence means nothing.
        let records_sizes = Precision::of(base.artifact) > Precision::Format1;
        let stack = base.stack_of(partner).filter(|stack| stack.is_stated || records_sizes);
        stack.map(|stack| stack.bytes).or(self.root.stack_size)
    }
}
