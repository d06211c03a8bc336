//! Names the causes that the evidence shows.

mod arms;
mod boxed;
mod copies;
mod future;
mod value;

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

pub(super) use self::future::{Futures, with_nested};
use super::{Contents, Evidence, Explanation, Row, SlotKind, State, rows};
use crate::image::dwarf::{Type, Variable};
use crate::location::Location;
use crate::name;
use crate::units::{Bytes, counted};

/// A smaller value is not worth an allocation, nor a word where nothing grew.
const LARGE: Bytes = Bytes(256);
/// Smaller slots have equal sizes by chance.
const LEAST_COPIED: Bytes = Bytes(64);
/// A cause accounts for at least this part of the growth.
const LEAST_SHARE: u64 = 10;
const MOST_CAUSES: usize = 5;
const TYPE_WIDTH: usize = 60;
const IN_A_DEPENDENCY: &str = "this is in a dependency: pass it smaller values, box those that it returns, or try another version of it";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Cause {
    pub kind: CauseKind,
    /// What it accounts for. Two causes can account for the same bytes.
    pub bytes: Bytes,
    /// Names and types are in backticks.
    pub message: String,
    pub remedy: Option<String>,
    pub variable: Option<Variable>,
    pub location: Option<Location>,
}

/// Of two that account for as much, the earlier says more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum CauseKind {
    AddedCallee,
    Future,
    Boxed,
    Inlined,
    MatchArms,
    Copies,
    Array,
    EnumVariant,
    Value,
    Spills,
    /// The evidence shows nothing.
    Unknown,
}

/// What is being explained: the growth from `base`, or without one the whole frame.
struct Case<'a> {
    base: Option<(&'a State, &'a Evidence)>,
    new: &'a State,
    evidence: &'a Evidence,
}

/// A local or a temporary that is new or larger.
#[derive(Clone, Copy)]
struct Grown<'a> {
    base: Option<&'a Contents>,
    new: &'a Contents,
    growth: Bytes,
}

pub(super) fn find(
    base: Option<(&State, &Evidence)>,
    (new, evidence): (&State, &Evidence),
    rows: &[Row],
    base_futures: &Futures<'_>,
) -> Vec<Cause> {
    let case = Case { base: base.filter(|(base, _)| new.extent() > base.extent()), new, evidence };
    let total = new.extent() - case.base.map_or(Bytes::ZERO, |(base, _)| base.extent());
    let whole = case.base.is_none().then(|| rows::side_by_side(None, Some(new)));
    let rows = whole.as_deref().unwrap_or(rows);
    let mut grown: Vec<_> = rows.iter().filter_map(Grown::of).collect();
    let grown_count = grown.len();

    let mut causes = future::find(&case, &mut grown, base_futures);
    causes.extend(boxed::find(&case, &mut grown));
    causes.extend(arms::find(&case, &grown));
    causes.extend(value::find(&case, &grown));
    let least = Bytes(total.0 / LEAST_SHARE).max(if case.base.is_some() { Bytes(1) } else { LARGE });
    causes.retain(|cause| cause.bytes >= least);
    let spilled = rows.iter().find(|row| row.kind == SlotKind::Spill).map(Row::growth);
    causes.extend(spills(base.map(|(base, _)| base), new, spilled.filter(|&bytes| bytes >= least)));
    causes.sort_by_key(|cause| (Reverse(cause.bytes), cause.kind));
    causes.truncate(MOST_CAUSES);
    causes.iter_mut().for_each(|cause| cause.keep_to_own_code(evidence.location()));

    let named: Bytes = causes.iter().map(|cause| cause.bytes).sum();
    if causes.is_empty() || case.base.is_some() && named + named < total {
        causes.push(unknown(&case, total - named, grown_count));
    }
    causes
}

/// `bytes` is the growth of the spill slots, where that matters.
fn spills(base: Option<&State>, new: &State, bytes: Option<Bytes>) -> Option<Cause> {
    let costs = base.and_then(|base| base.spills).zip(new.spills).map(|(base, new)| (base.cost, new.cost));
    let rise = costs.filter(|(before, after)| after > before);
    let rise = rise.map(|(before, after)| format!("its spill cost rose from {before} to {after}"));
    let room = bytes.map(|bytes| format!("spilled registers account for {bytes} bytes"));
    let mut message = room.into_iter().chain(rise).reduce(|room, rise| format!("{room}, and {rise}"))?;
    let hottest = new.loops.first();
    message.extend(hottest.map(|it| format!("; {it} has a cost of {}", it.remarked.spills.cost)));
    let remedy = "keep fewer values alive at once, or move the cold part to a function of its own";
    Some(Cause {
        location: hottest.and_then(|it| it.location().cloned()),
        ..Cause::new(CauseKind::Spills, bytes.unwrap_or_default(), message, remedy)
    })
}

fn unknown(case: &Case<'_>, bytes: Bytes, slots: usize) -> Cause {
    let spread = match slots {
        0 | 1 => String::new(),
        _ => format!(", which are spread over {}", counted(slots, "slot")),
    };
    let message = match case.base {
        Some(_) => format!("the evidence shows no cause for {bytes} bytes of the growth{spread}"),
        None => "the evidence shows no large value in this frame".to_owned(),
    };
    Cause { remedy: None, ..Cause::new(CauseKind::Unknown, bytes, message, "") }
}

impl Cause {
    /// For growth that the measured frames have, and their layouts do not.
    pub(super) fn unseen(growth: Bytes) -> Self {
        let message = "the build with debug info does not have this growth, so the evidence shows no cause";
        Self { remedy: None, ..Self::new(CauseKind::Unknown, growth, message.to_owned(), "") }
    }

    /// For the `growth` that a function which shrank is judged by.
    pub(super) fn added_callee(growth: Bytes, callee: &Explanation) -> Self {
        let name = name::shortened(&callee.function, name::WIDTH_IN_A_SENTENCE);
        let frame = callee.new_bytes.map(|bytes| format!(", whose frame has {bytes} bytes"));
        let message = format!("it now leads to the added `{name}`{}", frame.unwrap_or_default());
        let remedy = "move the large values of that function to the heap";
        let plain = Self::new(CauseKind::AddedCallee, growth, message, remedy);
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

    /// Whether this names the copies of the one value that `other` is about.
    pub(super) fn is_copies_of(&self, other: &Self) -> bool {
        use CauseKind::{Array, Copies, EnumVariant, Inlined, Value};
        let [own, others] = [self, other].map(|it| it.variable.as_ref().map(|it| (&it.name, &it.location)));
        self.kind == Copies && matches!(other.kind, Array | EnumVariant | Inlined | Value) && own == others
    }

    /// Nobody can edit a dependency. Std's generic code is left as it is: its values are the user's.
    fn keep_to_own_code(&mut self, function: Option<&Location>) {
        let is_foreign = |at: &Location| !at.is_in_project() && !at.is_in_std();
        if self.remedy.is_none() || !self.location.as_ref().or(function).is_some_and(is_foreign) {
            return;
        }
        let remedy = match self.kind {
            CauseKind::Future => "`Box::pin` the future where your code makes or awaits it",
            CauseKind::Inlined if function.is_some_and(Location::is_in_project) => {
                "make that call from a function of your own, and mark that one `#[inline(never)]`"
            }
            _ => IN_A_DEPENDENCY,
        };
        self.remedy = Some(remedy.to_owned());
    }

    fn new(kind: CauseKind, bytes: Bytes, message: String, remedy: &str) -> Self {
        Self { kind, bytes, message, remedy: Some(remedy.to_owned()), variable: None, location: None }
    }

    fn about(self, variable: Option<&Variable>) -> Self {
        Self { location: variable.and_then(Variable::place).cloned(), variable: variable.cloned(), ..self }
    }
}

impl<'a> Grown<'a> {
    fn of(row: &'a Row) -> Option<Self> {
        let new = row.new.as_ref().filter(|_| row.kind.is_value() && row.growth() > Bytes::ZERO)?;
        Some(Self { base: row.base.as_ref(), new, growth: row.growth() })
    }
}

fn best_named<'a>(slots: &[Grown<'a>]) -> Option<&'a Variable> {
    let owners = slots.iter().filter_map(|slot| slot.new.owner());
    owners.min_by_key(|owner| (owner.is_inlined_from_std(), owner.location.as_ref().map(|at| at.line)))
}

fn growth_of(slots: &[Grown<'_>]) -> Bytes {
    slots.iter().map(|slot| slot.growth).sum()
}

pub(crate) fn type_name(value: &Type) -> String {
    name::shortened(&value.name, TYPE_WIDTH).into_owned()
}

/// `` `window: [u8; 4160]` at src/codec.rs:41 ``, or for a name inside std, the user's line.
fn mention(variable: &Variable) -> String {
    let what = match &variable.value {
        Some(value) if variable.is_inlined_from_std() => format!("a `{}`", type_name(value)),
        Some(value) => format!("`{}: {}`", variable.name, type_name(value)),
        None => format!("`{}`", variable.name),
    };
    what + &at(variable.place())
}

fn at(location: Option<&Location>) -> String {
    location.map(|location| format!(" at {location}")).unwrap_or_default()
}
