//! Puts together the explanation of one function from the evidence on its two sides.

use serde::{Deserialize, Serialize};

use super::cause::{self, Cause, Futures};
use super::evidence::Evidence;
use super::growth::{self, BaseTypes, Growth, TypeChange};
use super::notation;
use super::rows::{self, Row, Transition};
use super::state::State;
use crate::diff::Entry;
use crate::location::Location;
use crate::model::{Frame, Function, Origin};
use crate::units::Bytes;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Explanation {
    pub function: String,
    /// For a generic function, the last segment of its name with the types of this instance.
    pub instance: Option<String>,
    pub artifact: String,
    pub location: Option<Location>,
    /// The measured frames, as the gate has them.
    pub base_bytes: Option<Bytes>,
    pub new_bytes: Option<Bytes>,
    pub base: Option<State>,
    pub new: Option<State>,
    /// Only where the function is paired, and both states are known.
    pub change: Option<Transition>,
    /// The slots of both states side by side, largest change first.
    pub rows: Vec<Row>,
    /// The causes of its growth, or of its size if it did not grow. The one with most bytes is first.
    pub causes: Vec<Cause>,
    pub notes: Vec<String>,
    /// The innermost type that grew, if that accounts for the frame's growth.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub type_change: Option<TypeChange>,
    #[serde(skip)]
    pub growths: Vec<Growth>,
}

/// Explains each entry, given the evidence on its base and on its new side.
pub(crate) fn explain(subjects: &[(&Entry<'_>, [Option<Evidence>; 2])]) -> Vec<Explanation> {
    // An added function has no past, but the futures in it may have one in the other functions.
    let bases = subjects.iter().flat_map(|(_, [base, _])| base);
    let base_futures = cause::with_nested(bases.clone().flat_map(Evidence::futures));
    let base_types = BaseTypes::of(bases);
    let explanation = |(entry, evidence): &(&Entry<'_>, [Option<Evidence>; 2])| {
        let ([base, new], growth) = (evidence, entry.shift.growth);
        // Without the baseline's side, every variable would seem new.
        let is_compared = base.is_some() || entry.sides.base().is_none();
        let new = new.as_ref().filter(|_| growth > Bytes::ZERO && is_compared);
        let growths =
            new.map(|new| growth::find(base.as_ref(), new, growth, &base_types)).unwrap_or_default();
        let type_change = growths.first().and_then(Growth::type_change);
        Explanation { growths, type_change, ..Explanation::of(entry, evidence, &base_futures) }
    };
    subjects.iter().map(explanation).collect()
}

impl Explanation {
    /// The first cause, for a report that has room for only one. It also mentions any copies of its value.
    pub fn main_cause(&self) -> Option<Cause> {
        let (first, others) = self.causes.split_first()?;
        let copies = others.iter().find(|it| it.is_copies_of(first));
        let more = copies.map(|copies| format!("; {}", copies.message)).unwrap_or_default();
        Some(Cause { message: format!("{}{more}", first.message), ..first.clone() })
    }

    fn of(entry: &Entry<'_>, [base, new]: &[Option<Evidence>; 2], base_futures: &Futures<'_>) -> Self {
        let new_evidence = new.as_ref();
        // The states of two different functions are never compared.
        let base_evidence =
            base.as_ref().filter(|base| new_evidence.is_none_or(|new| new.stand_in == base.stand_in));
        let [mut base, mut new] = [base_evidence, new_evidence].map(|side| side.map(State::of));
        let rows = rows::side_by_side(base.as_ref(), new.as_ref());
        notation::write_lines(&rows, base.as_mut(), new.as_mut());
        let find = |new| cause::find(base.as_ref().zip(base_evidence), new, &rows, base_futures);
        let mut causes = new.as_ref().zip(new_evidence).map(find).unwrap_or_default();
        causes
            .iter_mut()
            .for_each(|cause| cause.advise(entry.artifact, new_evidence.and_then(Evidence::location)));
        let [base_bytes, new_bytes] = entry.sides.bytes();
        let growth = new_bytes.unwrap_or_default() - base_bytes.unwrap_or_default();
        if growth > Bytes::ZERO
            && new.as_ref().is_none_or(|new| base.as_ref().is_some_and(|base| new.bytes <= base.bytes))
        {
            causes = vec![Cause::unseen(growth)];
        }
        let sides = [
            ("the baseline", entry.sides.base(), base_evidence),
            ("the new build", entry.sides.current(), new_evidence),
        ];
        let mut notes: Vec<_> = sides
            .into_iter()
            .flat_map(|(side, measured, evidence)| notes(side, measured, evidence))
            .collect();
        notes.dedup();
        let function = entry.sides.latest();
        let own = new_evidence.or(base_evidence).filter(|evidence| evidence.stand_in.is_none());
        let subprogram = own.and_then(|evidence| evidence.subprogram.as_ref());
        Self {
            function: function.name.clone(),
            instance: subprogram.and_then(|subprogram| subprogram.instance.clone()),
            artifact: entry.artifact.name.clone(),
            location: subprogram.and_then(|it| it.location.clone()).or_else(|| function.location.clone()),
            base_bytes,
            new_bytes,
            change: base.as_ref().zip(new.as_ref()).map(|(base, new)| Transition::between(base, new, &rows)),
            causes,
            base,
            new,
            rows,
            notes,
            type_change: None,
            growths: Vec::new(),
        }
    }
}

/// Where the layout of one side falls short of the frame that was measured.
fn notes(side: &str, measured: Option<&Function>, evidence: Option<&Evidence>) -> Vec<String> {
    let Some(measured) = measured else { return Vec::new() };
    let Some(evidence) = evidence else { return vec![format!("there is no layout of it for {side}")] };
    let differs = match &evidence.stand_in {
        Some(other) => Some(format!("with debug info, inlining differs in {side}; the layout is of `{other}`, which then has most of this frame")),
        None => measured.frame.bytes().filter(|&bytes| bytes != evidence.bytes).map(|bytes| {
            format!("with debug info, its frame in {side} has {} bytes and not {bytes}; the layout is of that build", evidence.bytes)
        }),
    };
    let inexact = match measured.frame {
        Frame::Exact(_) => None,
        Frame::Dynamic(_) => Some(format!("in {side} it also grows at run time, which no layout shows")),
        Frame::Unknown => Some(format!("in {side} it could not be measured; the figure is the compiler's")),
    };
    let lacks = match (evidence.slots().is_some(), evidence.subprogram.is_some()) {
        (true, true) => None,
        (true, false) => Some("there is no DWARF for it, so the types of its variables are not known"),
        (false, _) if measured.origin == Origin::Std => {
            Some("std is prebuilt, so the compiler lists no slots for it; this is what its debug info has")
        }
        (false, _) => Some(
            "the compiler lists no slots for it, as for C, assembly or a binary that is already built; this is what its debug info has",
        ),
    };
    differs.into_iter().chain(inexact).chain(lacks.map(str::to_owned)).collect()
}
