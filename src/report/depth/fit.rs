//! Answers the question that a reader has first: does the program still fit its stacks?

use std::cmp::Reverse;

use super::notes::{is_part_of_start, over_a_limit};
use crate::gate::outcome::{Outcome, Violation};
use crate::gate::thresholds::table::ENDLESS_RECURSION;
use crate::graph::result::{Cycle, Depths, Figure, Root};
use crate::name::short_name;
use crate::units::{Bytes, Grouped};

const MOST_ANSWERS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::report) enum Fit {
    Yes,
    /// What is known fits, but the figure is no bound.
    AsFarAsKnown,
    /// It depends on how many levels a recursion of the workspace runs.
    UpToLevels,
    /// The known calls fit, but the stack overflows if the guessed calls are real.
    Doubtful,
    No,
    SizeUnknown,
}

pub(in crate::report) struct Answer {
    pub fit: Fit,
    /// The function that is the subject of the sentence. `words` are the rest of it.
    pub name: Option<String>,
    pub words: String,
}

/// A root, held against its stack.
#[derive(Clone, Copy)]
pub(in crate::report) struct Stack<'a> {
    pub root: &'a Root,
    pub figure: &'a Figure,
}

impl<'a> Stack<'a> {
    pub fn of(root: &'a Root, depths: &Depths) -> Self {
        Self { root, figure: root.figure(depths.counts_panics) }
    }

    /// The bound, or else what a run can take without a guess.
    pub fn used(self) -> Bytes {
        if self.figure.bounded { self.figure.bytes } else { self.figure.known() }
    }

    pub fn used_before(self) -> Option<Bytes> {
        self.figure.base_known_bytes.filter(|_| !self.figure.bounded).or(self.figure.base_bytes)
    }

    pub fn fit(self) -> Fit {
        match self.root.usable_stack() {
            None => Fit::SizeUnknown,
            Some(size) if self.figure.known() > size => Fit::No,
            Some(size) if self.figure.bytes > size => Fit::Doubtful,
            Some(_) if self.levels().is_some() => Fit::UpToLevels,
            Some(_) if self.figure.bounded => Fit::Yes,
            Some(_) => Fit::AsFarAsKnown,
        }
    }

    /// How many levels of the workspace's recursion fit, in words. This is reported in place of the headroom, which
    /// says little where each level takes some of it.
    fn levels(self) -> Option<String> {
        let recursion = self.root.recursion.as_ref().filter(|it| !it.is_foreign)?;
        Some(format!("{} levels of `{}`", Grouped(recursion.levels?), short_name(&recursion.function)))
    }

    /// The room that is left, as the rest of a sentence that starts with "it". `None` if the stack's size is unknown.
    pub fn room(self) -> Option<String> {
        let (size, whole) = (self.root.usable_stack()?, self.root.stack_size?);
        let source = self.root.stack_source.as_ref().map(|it| format!(" (from {it})")).unwrap_or_default();
        let (stack, left) = (format!("a stack of {}{source}", whole.in_words()), size - self.used());
        Some(match self.fit() {
            Fit::No => format!("overflows {stack} by {} bytes", self.used() - size),
            Fit::Doubtful => {
                format!(
                    "overflows {stack} by {} bytes if the guessed calls are real",
                    self.figure.bytes - size
                )
            }
            Fit::UpToLevels => format!("has room for {} in {stack}", self.levels()?),
            Fit::Yes => format!("leaves {left} bytes of headroom in {stack}"),
            Fit::AsFarAsKnown | Fit::SizeUnknown => {
                let levels = self.root.recursion.as_ref().and_then(|it| it.levels).map(|levels| {
                    format!(
                        ", which is room for {} levels of a recursion in std or a dependency",
                        Grouped(levels)
                    )
                });
                format!("leaves at most {left} bytes of headroom in {stack}{}", levels.unwrap_or_default())
            }
        })
    }

    /// Whether the root fits, as the rest of a sentence that starts with its name.
    pub fn answer(self) -> String {
        let at_least = if self.figure.bounded { "" } else { "at least " };
        let before = match self.used_before() {
            Some(before) if before == self.used() => ", as before".to_owned(),
            Some(before) => format!(" ({before} before)"),
            None => String::new(),
        };
        // Growth is judged and reported without panics, and a reader must not wonder why the figures differ.
        let with_panic =
            if self.figure.known() > self.root.without_panics.known() { " with a panic" } else { "" };
        let uses = format!("uses {at_least}{} bytes{with_panic}{before}", self.used());
        let room = self.room().unwrap_or_default();
        let verdict = match self.fit() {
            Fit::Yes => "fits",
            Fit::AsFarAsKnown => "fits, as far as is known",
            Fit::UpToLevels => return format!("fits unless its recursion goes too deep: it {room}"),
            Fit::Doubtful => "may not fit",
            Fit::No => "does not fit",
            Fit::SizeUnknown => {
                return format!("{uses}, of a stack whose size is not known; set `stack-size`");
            }
        };
        format!("{verdict}: it {uses}, and {room}")
    }

    fn has_less_room(self) -> bool {
        let has_shrunk = self.root.base_stack_size > self.root.stack_size;
        has_shrunk || self.root.deepened || self.used_before().is_some_and(|before| before < self.used())
    }

    /// How much of its stack the root uses, in millionths.
    fn share(self) -> Option<u64> {
        self.used().0.saturating_mul(1_000_000).checked_div(self.root.stack_size?.0)
    }
}

/// The stacks that break a limit come first, then those that have less room than before, and then the fullest. The
/// flag marks the ones to report: those that break a limit or, if none does, those that have less room.
pub(in crate::report) fn stacks<'a>(depths: &'a Depths, violations: &[Violation]) -> Vec<(Stack<'a>, bool)> {
    let broken = over_a_limit(violations);
    let is_broken = |root: &Root| {
        let recursive = root.recursion.iter().map(|it| &it.function);
        let is_tightest = |cycle: &&Cycle| recursive.clone().any(|name| cycle.functions.contains(name));
        let members = depths.cycles.iter().filter(is_tightest).flat_map(|cycle| &cycle.functions);
        members.chain([&root.name]).any(|name| broken.contains(&(&root.artifact, name)))
    };
    let roots = depths.roots.iter().filter(|root| !is_part_of_start(root, depths));
    let mut stacks =
        Vec::from_iter(roots.map(|root| (Stack::of(root, depths), !broken.is_empty() && is_broken(root))));
    stacks.sort_by_key(|&(it, is_broken)| Reverse((is_broken, it.has_less_room(), it.share())));
    let has_broken = stacks.first().is_some_and(|&(_, is_broken)| is_broken);
    stacks
        .into_iter()
        .map(|(it, is_broken)| (it, if has_broken { is_broken } else { it.has_less_room() }))
        .collect()
}

/// The name of a function whose recursion has no end.
pub(in crate::report) fn endless(outcome: &Outcome) -> Option<String> {
    outcome.violations.iter().find(|it| it.rule == ENDLESS_RECURSION.name)?.short_name()
}

/// An answer for each stack that the change made worse, or else for the fullest.
pub(in crate::report) fn answers(outcome: &Outcome) -> Vec<Answer> {
    let Some(depths) = &outcome.depth else {
        let words = "it is not known whether the program fits its stack, since these inputs have no calls or no entry point";
        let answer = Answer { fit: Fit::SizeUnknown, name: None, words: words.to_owned() };
        return Vec::from_iter((!outcome.findings.is_empty()).then_some(answer));
    };
    if let name @ Some(_) = endless(outcome) {
        return vec![Answer {
            fit: Fit::No,
            name,
            words: "fits no stack: each call of it overflows".to_owned(),
        }];
    }
    let all = stacks(depths, &outcome.violations).into_iter().enumerate();
    let shown = all.take(MOST_ANSWERS).filter(|&(place, (_, is_worse))| place == 0 || is_worse);
    let answer = |(_, (stack, _)): (_, (Stack<'_>, _))| {
        let place = (outcome.artifacts.len() > 1).then(|| format!("in {} ", stack.root.artifact));
        let words = place.unwrap_or_default() + &stack.answer();
        Answer { fit: stack.fit(), name: Some(short_name(&stack.root.name)), words }
    };
    shown.map(answer).collect()
}

#[cfg(feature = "cli")]
impl Fit {
    /// `None` where nothing is sure.
    pub fn is_sure_to_fit(self) -> Option<bool> {
        match self {
            Self::Yes => Some(true),
            Self::No => Some(false),
            _ => None,
        }
    }
}
