//! A cause that was found, with its remedy.

use serde::{Deserialize, Serialize};

use crate::explain::Means;
use crate::image::dwarf::Variable;
use crate::location::Location;
use crate::model::Artifact;
use crate::units::Bytes;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Cause {
    pub kind: CauseKind,
    /// The bytes of the frame that this cause accounts for. Two causes can account for the same bytes.
    pub bytes: Bytes,
    /// Names and types are in backticks.
    pub message: String,
    pub remedy: Option<String>,
    pub variable: Option<Variable>,
    pub location: Option<Location>,
}

/// The order breaks ties: of two causes with equal bytes, the earlier kind is more specific.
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

impl Cause {
    /// For growth that the measured frames have, and their layouts do not.
    pub fn unseen(growth: Bytes) -> Self {
        let message = "the build with debug info does not have this growth, so the evidence shows no cause";
        Self::new(CauseKind::Unknown, growth, message.to_owned())
    }

    /// Whether this names the copies of the one value that `other` is about.
    pub fn is_copies_of(&self, other: &Self) -> bool {
        use CauseKind::{Array, Copies, EnumVariant, Inlined, Value};
        let [own, others] = [self, other].map(|it| it.variable.as_ref().map(|it| (&it.name, &it.location)));
        self.kind == Copies && matches!(other.kind, Array | EnumVariant | Inlined | Value) && own == others
    }

    /// Whether the cause can be trusted. It cannot if it blames a variable of std or of a dependency whose type is
    /// unknown, as with a PDB: that may hold anything, such as a future of the user's.
    pub fn is_sure(&self) -> bool {
        self.variable
            .as_ref()
            .is_none_or(|it| it.value.is_some() || it.location.as_ref().is_some_and(Location::is_editable))
    }

    /// Fits the remedy to the program. Nobody can edit a dependency, but the values in std's generic code are
    /// the user's.
    pub fn advise(&mut self, artifact: &Artifact, function: Option<&Location>) {
        let place = self.location.as_ref().or(function);
        let (means, is_foreign) =
            (Means::of(artifact, place), place.is_some_and(|at| !at.is_in_project() && !at.is_in_std()));
        let remedy = match self.kind {
            _ if !is_foreign => means.advice(Some(self.kind)),
            CauseKind::Inlined if function.is_some_and(Location::is_in_project) => {
                "make that call from a function of your own, and mark that one `#[inline(never)]`"
            }
            kind => means.advice_on_dependency(Some(kind)),
        };
        self.remedy = self.remedy.as_ref().map(|_| remedy.to_owned());
    }

    pub fn new(kind: CauseKind, bytes: Bytes, message: String) -> Self {
        let remedy = (kind != CauseKind::Unknown).then(|| Means::Heap.advice(Some(kind)).to_owned());
        Self { kind, bytes, message, remedy, variable: None, location: None }
    }

    pub fn about(self, variable: Option<&Variable>) -> Self {
        Self { location: variable.and_then(Variable::place).cloned(), variable: variable.cloned(), ..self }
    }
}
