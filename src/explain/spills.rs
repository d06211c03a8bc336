//! The loops in which a function spills.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use crate::build::LoopSpills;
use crate::location::Location;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Loop {
    #[serde(flatten)]
    pub remarked: LoopSpills,
    /// The compiler places a `for` loop on a line of its iterator, in std. These are the lines that call that code,
    /// and so where the loop is written.
    pub inlined_at: Vec<Location>,
}

pub(super) fn loops(evidence: &Evidence) -> Vec<Loop> {
    let remarked = evidence.remarks.iter().flat_map(|remarks| &remarks.loops);
    let with_callers = |remarked: &LoopSpills| {
        let in_std = remarked.location.iter().filter(|at| at.is_in_std());
        Loop { inlined_at: in_std.flat_map(|at| callers(at, evidence)).collect(), remarked: remarked.clone() }
    };
    let mut loops: Vec<_> = remarked.map(with_callers).collect();
    loops.sort_by(|a, b| b.remarked.spills.cost.total_cmp(&a.remarked.spills.cost));
    loops
}

/// The lines that call the inlined function which is declared last before `place`.
fn callers(place: &Location, evidence: &Evidence) -> Vec<Location> {
    let inlined = evidence.subprogram.iter().flat_map(|subprogram| &subprogram.inlined);
    let before = inlined.filter_map(|inlined| {
        let declared =
            inlined.declared_at.as_ref().filter(|at| at.file == place.file && at.line <= place.line)?;
        Some((declared.line, &inlined.called_at))
    });
    let nearest = before.clone().map(|(line, _)| line).max();
    let mut callers: Vec<_> =
        before.filter(|(line, _)| Some(*line) == nearest).flat_map(|(_, at)| at.iter().cloned()).collect();
    callers.sort_by(|a, b| (&a.file, a.line).cmp(&(&b.file, b.line)));
    callers.dedup();
    callers
}

impl Loop {
    /// The line to go to, if there is just one.
    pub fn location(&self) -> Option<&Location> {
        match &self.inlined_at[..] {
            [only] => Some(only),
            _ => self.remarked.location.as_ref(),
        }
    }
}

impl fmt::Display for Loop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.inlined_at[..], self.location()) {
            ([first, second], _) => write!(f, "the loop at {first} or {second}"),
            ([first, second, third], _) => write!(f, "the loop at {first}, {second} or {third}"),
            (_, Some(location)) => write!(f, "the loop at {location}"),
            (_, None) => f.write_str("a loop without a line"),
        }
    }
}
