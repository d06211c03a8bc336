//! Says what is in a frame, what changed in it, and why. No I/O.

mod advice;
mod callee;
mod cause;
mod diagnosis;
mod evidence;
mod explanation;
mod growth;
mod layout;
mod locks;
mod names;
mod notation;
mod rows;
mod slot;
mod source;
mod spills;
mod state;

pub(crate) use self::advice::Means;
pub(crate) use self::callee::with_added_callees;
pub(crate) use self::cause::{Cause, CauseKind, type_name};
pub(crate) use self::diagnosis::Diagnosis;
pub(crate) use self::evidence::Evidence;
pub(crate) use self::explanation::{Explanation, explain};
pub(crate) use self::growth::TypeChange;
pub(crate) use self::rows::{Row, Transition};
pub(crate) use self::slot::{Contents, SlotKind};
pub(crate) use self::source::{Grown, SourceFile, Sources};
pub(crate) use self::state::State;
