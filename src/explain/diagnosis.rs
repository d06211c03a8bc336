//! Weighs all that is known of one grown function, and names its one cause.

use std::cmp::Reverse;

use super::cause::{CauseKind, type_name};
use super::explanation::Explanation;
use super::growth::{Growth, Role, Step, future_of};
use super::source::{Grown, Sources};
use crate::image::dwarf::Shape;
use crate::location::Location;
use crate::name::{self, short_name};
use crate::runtime::rust_std::crates::is_std;
use crate::units::Bytes;

#[derive(Clone, Debug)]
pub(crate) struct Diagnosis {
    /// Diagnoses with equal keys have the same cause, and their violations become one finding.
    pub key: String,
    /// `None` where only the place is known.
    pub message: Option<String>,
    pub location: Option<Location>,
    pub kind: Option<CauseKind>,
    /// The crate that has the cause, unless that is the user's.
    pub dependency: Option<String>,
    pub grounds: Grounds,
}

/// What a diagnosis rests on, the most telling last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Grounds {
    Source,
    Slots,
    Types,
}

impl Diagnosis {
    pub(super) fn at(location: Location) -> Self {
        Self {
            key: location.to_string(),
            message: None,
            location: Some(location),
            kind: None,
            dependency: None,
            grounds: Grounds::Source,
        }
    }

    /// `is_own` tells the workspace's crates from others.
    pub fn of(
        grown: &Grown<'_>,
        explanation: Option<&Explanation>,
        sources: &Sources,
        is_own: &dyn Fn(&str) -> bool,
    ) -> Option<Self> {
        let in_source = sources.diagnose(grown);
        let Some(explanation) = explanation else { return in_source };
        let by_types =
            explanation.growths.iter().filter_map(|it| Some((it, Self::of_growth(it, sources, is_own)?)));
        let by_types = by_types.min_by_key(|(growth, (diagnosis, is_edited))| {
            let is_future = diagnosis.kind == Some(CauseKind::Future);
            (growth.exceeds(grown.growth), Reverse((growth.share_of(grown.growth), *is_edited, is_future)))
        });
        let by_slots = Self::of_slots(explanation, sources);
        let is_new_variable = |growth: &Growth| matches!(&growth.steps[..], [only] if only.before.is_none() && only.role == Role::Variable);
        // Where the types only show a new variable, the slots can say more: that it is boxed or in a `match` arm, or
        // how it came into the frame if its line was not edited.
        let says_more = |slots: &Self, is_edited: bool| match slots.kind {
            Some(CauseKind::Boxed | CauseKind::MatchArms) => true,
            _ => !is_edited,
        };
        let (found, is_edited) = match (by_types, by_slots) {
            (Some((growth, (_, is_edited))), Some(slots))
                if is_new_variable(growth) && says_more(&slots.0, is_edited) =>
            {
                slots
            }
            (Some((_, types)), _) => types,
            (None, Some(slots)) => slots,
            (None, None) => return in_source,
        };
        Some(match in_source.filter(|_| !is_edited) {
            Some(edit) if edit.message.is_some() => edit,
            Some(edit) => Self { key: edit.key, location: edit.location, ..found },
            None => found,
        })
    }

    /// The diagnosis by the frame's slots, and whether its place is an edited line.
    fn of_slots(explanation: &Explanation, sources: &Sources) -> Option<(Self, bool)> {
        let cause = explanation
            .main_cause()
            .filter(|it| !matches!(it.kind, CauseKind::Unknown | CauseKind::Future))?;
        let own = cause.location.or(explanation.location.clone()).filter(Location::is_editable)?;
        let edit = sources.edit_behind(&own);
        let diagnosis = Self {
            message: Some(format!("in {}, {}", short_name(&explanation.function), cause.message)),
            kind: Some(cause.kind),
            grounds: Grounds::Slots,
            ..Self::at(edit.clone().unwrap_or(own))
        };
        Some((diagnosis, edit.is_some()))
    }

    /// The diagnosis by a type that grew, and whether its place is an edited line. `None` for growth that lies wholly
    /// in std, or in generic code of a dependency.
    fn of_growth(growth: &Growth, sources: &Sources, is_own: &dyn Fn(&str) -> bool) -> Option<(Self, bool)> {
        let place = |step: &Step| match &step.location {
            Some(location) => Some(location.clone()).filter(Location::is_editable),
            None => {
                sources.member_of(&step.holder, step.name.as_deref()?).filter(|_| is_own(step.crate_name()))
            }
        };
        let steps = || growth.steps.iter().rev();
        let edited = steps().find_map(|step| Some((step, sources.edit_behind(&place(step)?)?)));
        let is_users =
            |step: &&Step| place(step).is_some() || (step.location.is_none() && is_own(step.crate_name()));
        let last = growth.steps.last()?;
        // If a dependency's type grew and kept its name and its generic arguments, the dependency itself changed it.
        let kept_its_name = last
            .whole
            .as_ref()
            .is_none_or(|(before, after)| before.as_ref().is_some_and(|it| it.path == after.path));
        let upgrade = sources.upgrade_of(last.crate_name());
        let is_theirs =
            !is_users(&last) && !is_std(last.crate_name()) && kept_its_name && last.name.is_some();
        let is_theirs = is_theirs && edited.is_none() && (upgrade.is_some() || last.whole.is_some());
        let step = edited
            .as_ref()
            .map(|(step, _)| *step)
            .or(is_theirs.then_some(last))
            .or_else(|| steps().find(is_users))?;
        let (mut message, upgrade) = (step.describe(), upgrade.filter(|_| is_theirs));
        message.extend(upgrade.map(|it| format!(" ({} {})", it.package, it.versions)));
        let edit = edited.map(|(_, edit)| edit).or(upgrade.map(|it| it.location.clone()));
        let key = edit.as_ref().map(Location::to_string).unwrap_or_else(|| {
            let holder = name::without_generics(&step.holder);
            format!("{} {}", name::without_closures(&holder), step.name.as_deref().unwrap_or_default())
        });
        let diagnosis = Self {
            key,
            message: Some(message),
            location: edit.clone().or_else(|| steps().find_map(place)),
            kind: Some(step.kind()),
            dependency: is_theirs.then(|| last.crate_name().to_owned()),
            grounds: Grounds::Types,
        };
        Some((diagnosis, edit.is_some()))
    }
}

impl Step {
    /// The crate of the holder. It is empty for a name from C, which has no path.
    fn crate_name(&self) -> &str {
        self.holder.trim_start_matches('<').split_once("::").map_or("", |(start, _)| start)
    }

    fn kind(&self) -> CauseKind {
        match self.role {
            Role::HeldAcrossAwait | Role::PassedToFuture => CauseKind::Future,
            Role::Variant => CauseKind::EnumVariant,
            Role::Variable if matches!(self.after.shape, Shape::Array(_)) => CauseKind::Array,
            _ => CauseKind::Value,
        }
    }

    fn describe(&self) -> String {
        let (function, bytes) = (short_name(name::without_closures(&self.holder)), self.after.bytes);
        let grew = |before: Bytes, after| format!("grew from {before} to {after} bytes");
        let whole = match &self.whole {
            Some((Some(before), after)) => grew(before.bytes, after.bytes),
            Some((None, after)) => format!("has {} bytes", after.bytes),
            None => String::new(),
        };
        let Some(name) = &self.name else {
            return match future_of(&self.after)
                .filter(|it| self.before.is_none() && it.function != self.holder)
            {
                Some(awaited) => format!(
                    "{function} now awaits {}, whose future has {bytes} bytes",
                    short_name(&awaited.function)
                ),
                None if self.whole.is_some() => format!("the future of {function} {whole}"),
                None => format!("a temporary of {function} has {bytes} bytes now"),
            };
        };
        let retyped = self.before.as_ref().filter(|before| before.name != self.after.name);
        let retyped =
            retyped.map(|before| format!("is `{}`, and was `{}`", type_name(&self.after), type_name(before)));
        let change = self.before.as_ref().map(|before| grew(before.bytes, bytes));
        let of_variable = change
            .clone()
            .map(|change| change + &retyped.iter().map(|it| format!(": it {it}")).collect::<String>());
        let of_member = |member: &str| match retyped.as_ref().or(change.as_ref()) {
            Some(change) => format!("{member} `{name}` {change}"),
            None => format!("new {member} `{name}`"),
        };
        let owner = self.whole.as_ref().map(|(_, after)| type_name(after)).unwrap_or_default();
        match (self.role, of_variable) {
            (Role::Variable, None) => format!("{function} has a new variable `{name}` ({bytes} bytes)"),
            (Role::Variable, Some(change)) => format!("`{name}` in {function} {change}"),
            (Role::HeldAcrossAwait, None) => {
                format!("{function} now holds `{name}` ({bytes} bytes) across an .await")
            }
            (Role::HeldAcrossAwait, Some(change)) => {
                format!("`{name}`, which {function} holds across an .await, {change}")
            }
            (Role::PassedToFuture, _) => format!("the future of {function} {whole}: {}", of_member("value")),
            (Role::Capture, _) => format!("a closure of {function} {whole}: {}", of_member("capture")),
            (Role::Field, _) => format!("`{owner}` {whole}: {}", of_member("field")),
            (Role::Variant, _) => format!("`{owner}` {whole}: {}", of_member("variant")),
        }
    }
}
