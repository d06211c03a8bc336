//! Compares the types of two builds, and follows one that grew down to the innermost declaration that changed.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::evidence::Evidence;
use super::rows::identity;
use crate::image::dwarf::{Future, Shape, Type, Variable};
use crate::location::Location;
use crate::name;
use crate::units::Bytes;

/// Without optimisation, a frame can hold this many copies of one value.
pub(super) const MOST_COPIES: u64 = 40;
const MOST_KEPT: usize = 32;
/// Only damaged debug info nests deeper.
const MOST_STEPS: usize = 128;

/// A value that grew, and so may be why a frame did.
#[derive(Clone, Debug)]
pub(crate) struct Growth {
    /// By how much one value grew.
    pub bytes: Bytes,
    /// The path from that value inwards, through the member that grew most at each level.
    pub(super) steps: Vec<Step>,
}

/// A member that is new or larger, and what it is a member of.
#[derive(Clone, Debug)]
pub(super) struct Step {
    pub role: Role,
    /// The path of the function, or of the type.
    pub holder: String,
    /// The holder's type before and now. A function has none.
    pub whole: Option<(Option<Type>, Type)>,
    /// `None` for a temporary, or a future that is awaited.
    pub name: Option<String>,
    pub before: Option<Type>,
    pub after: Type,
    pub location: Option<Location>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Variable,
    HeldAcrossAwait,
    /// An argument of an `async fn`, or a capture of an `async` block, that outlives no `.await`.
    PassedToFuture,
    Capture,
    Field,
    Variant,
}

/// The members of a type that grew, on both sides.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct TypeChange {
    pub name: String,
    pub base_bytes: Bytes,
    pub new_bytes: Bytes,
    /// Largest change first.
    pub members: Vec<MemberChange>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct MemberChange {
    pub name: String,
    pub base: Option<Type>,
    pub new: Option<Type>,
}

/// The baseline's types by their paths, from all functions that are explained together.
#[derive(Default)]
pub(super) struct BaseTypes(FxHashMap<String, Type>);

/// A field, a variant, a capture or a value in a future.
struct Member<'a> {
    name: Option<&'a str>,
    value: &'a Type,
    location: Option<&'a Location>,
    role: Role,
}

impl BaseTypes {
    pub fn of<'a>(bases: impl Iterator<Item = &'a Evidence>) -> Self {
        let (mut types, mut waiting) = (Self::default(), Vec::from_iter(bases.flat_map(handled)));
        while let Some(value) = waiting.pop() {
            if value.path.is_empty() || types.0.insert(value.path.to_string(), value.clone()).is_none() {
                waiting.extend(inner_types(&value).into_iter().cloned());
            }
        }
        types
    }

    fn get(&self, value: &Type) -> Option<&Type> {
        self.0.get(&*value.path)
    }

    /// Descends from a type that is larger than `before`, or that the baseline lacks.
    fn follow<'a>(&'a self, mut before: Option<&'a Type>, mut after: &'a Type, steps: &mut Vec<Step>) {
        // `#[instrument]` moves the body of an `async fn` into a block, which is then compared with the function.
        let mut last_future: Option<&Type> = None;
        while steps.len() < MOST_STEPS {
            if let (Some(Shape::Array(old)), Shape::Array(new)) = (before.map(|it| &it.shape), &after.shape) {
                if old.bytes >= new.bytes {
                    return;
                }
                (before, after) = (Some(&**old), &**new);
                continue;
            }
            let is_same_fn = |old: &&Type| {
                future_of(old).zip(future_of(after)).is_some_and(|(a, b)| a.function == b.function)
            };
            let earlier = before.or_else(|| self.get(after)).or(last_future.filter(is_same_fn));
            let has_futures = !after.futures.is_empty();
            // A member that has another type now was itself edited, so the two types are not compared. Futures and
            // closures are, since their paths change with unrelated edits.
            let is_comparable = |old: &Type| old.path == after.path || has_futures || is_closure(after);
            if !earlier.map_or(has_futures, is_comparable) {
                return;
            }
            let Some((step, old, new)) = most_grown_member(earlier, after) else { return };
            steps.push(step);
            if old.is_none() && new.futures.is_empty() {
                return;
            }
            last_future = earlier.filter(|it| future_of(it).is_some()).or(last_future);
            (before, after) = (old, new);
        }
    }
}

/// The values that can account for `frame_growth`, the likeliest first.
pub(super) fn find(
    base: Option<&Evidence>,
    new: &Evidence,
    frame_growth: Bytes,
    types: &BaseTypes,
) -> Vec<Growth> {
    let fits = |bytes: Bytes| bytes > Bytes::ZERO && bytes.0.saturating_mul(MOST_COPIES) >= frame_growth.0;
    let mut found = Vec::new();
    let mut earlier = FxHashMap::<_, Vec<&Variable>>::default();
    base.into_iter()
        .flat_map(Evidence::variables)
        .for_each(|it| earlier.entry(identity(it)).or_default().push(it));
    let function = new.subprogram.as_ref().map_or("", |it| &it.signature.function);
    for variable in new.variables().filter(|it| it.location.as_ref().is_some_and(|at| !at.is_in_std())) {
        let Some(after) = &variable.value else { continue };
        let namesakes = earlier.get(&identity(variable)).into_iter().flatten().flat_map(|it| &it.value);
        let before = namesakes.max_by_key(|it| (it.name == after.name, it.bytes));
        let bytes = after.bytes - before.map_or(Bytes::ZERO, |it| it.bytes);
        if fits(bytes) {
            let mut steps = vec![Step {
                role: Role::Variable,
                holder: variable.inlined_from.as_deref().unwrap_or(function).to_owned(),
                whole: None,
                name: Some(variable.name.clone()).filter(|name| !name.starts_with("__")),
                before: before.cloned(),
                after: after.clone(),
                location: variable.location.clone(),
            }];
            types.follow(before, after, &mut steps);
            found.push(Growth { bytes, steps });
        }
    }
    // A temporary has no variable, and a variable of std says nothing to the user. So all types that the function
    // handles are compared too.
    let (mut seen, mut waiting) = (FxHashSet::default(), Vec::from_iter(handled(new)));
    while let Some(after) = waiting.pop() {
        let before = types.get(&after);
        let bytes = after.bytes - before.map_or(Bytes::ZERO, |it| it.bytes);
        if !fits(bytes) || (!after.path.is_empty() && !seen.insert(after.path.clone())) {
            continue;
        }
        let mut steps = Vec::new();
        types.follow(before, &after, &mut steps);
        match steps.is_empty() {
            true => waiting.extend(inner_types(&after).into_iter().cloned()),
            false => found.push(Growth { bytes, steps }),
        }
    }
    found.sort_by_key(|it| {
        (Reverse(it.share_of(frame_growth)), it.exceeds(frame_growth), Reverse(it.steps.len()))
    });
    let mut ends = FxHashSet::default();
    found.retain(|it| {
        it.steps
            .last()
            .is_some_and(|last| ends.insert((last.holder.clone(), last.name.clone(), last.role as u8)))
    });
    found.truncate(MOST_KEPT);
    found
}

impl Growth {
    /// How many quarters of a frame's growth one such value accounts for.
    pub(super) fn share_of(&self, frame_growth: Bytes) -> u64 {
        (self.bytes.0.saturating_mul(9) / frame_growth.0.max(1) / 2).min(4)
    }

    /// A frame that grew by much less than the value may only point to it.
    pub(super) fn exceeds(&self, frame_growth: Bytes) -> bool {
        self.bytes.0 - self.bytes.0 / 4 > frame_growth.0
    }

    /// The members of the innermost type that both sides have, side by side.
    pub(super) fn type_change(&self) -> Option<TypeChange> {
        let (step, before, after) = self.steps.iter().rev().find_map(|step| {
            let (before, after) = step.whole.as_ref()?;
            Some((step, before.as_ref()?, after))
        })?;
        let (mut old, new) = (members(before), members(after));
        let change = |old: Option<&Member<'_>>, new: Option<&Member<'_>>| MemberChange {
            name: old.or(new).and_then(|it| it.name).unwrap_or("(temporary)").to_owned(),
            base: old.map(|it| it.value.clone()),
            new: new.map(|it| it.value.clone()),
        };
        let mut changes = Vec::from_iter(new.iter().map(|new| {
            let partner = old.iter().position(|old| old.is_same(new)).map(|place| old.remove(place));
            change(partner.as_ref(), Some(new))
        }));
        changes.extend(old.iter().map(|old| change(Some(old), None)));
        changes.sort_by_key(|it| {
            let [base, new] = [&it.base, &it.new].map(|side| side.as_ref().map_or(0, |value| value.bytes.0));
            Reverse((base.abs_diff(new), new))
        });
        let name = match step.role {
            Role::Field | Role::Variant => after.name.clone(),
            Role::Capture => format!("a closure of {}", step.holder),
            _ => format!("the future of {}", step.holder),
        };
        Some(TypeChange { name, base_bytes: before.bytes, new_bytes: after.bytes, members: changes })
    }
}

impl Member<'_> {
    fn is_same(&self, other: &Self) -> bool {
        let kind = |it: &Self| name::without_generics(&it.value.path).into_owned();
        self.name == other.name && (self.name.is_some() || kind(self) == kind(other))
    }
}

/// The step to the member that grew most, and the old and the new type to descend into. Those are the member's, or,
/// for a variant that both sides have, those of its field that grew most.
fn most_grown_member<'a>(
    before: Option<&'a Type>,
    after: &'a Type,
) -> Option<(Step, Option<&'a Type>, &'a Type)> {
    let earlier = before.map(members).unwrap_or_default();
    let pairs = members(after).into_iter().map(|new| {
        let partners = earlier.iter().filter(|old| old.is_same(&new)).map(|old| old.value);
        let old = partners.max_by_key(|old| (old.path == new.value.path, old.bytes));
        (new.value.bytes - old.map_or(Bytes::ZERO, |old| old.bytes), old, new)
    });
    let (growth, old, member) = pairs.max_by_key(|(growth, _, new)| (*growth, new.name.is_some()))?;
    let whole_growth = after.bytes - before.map_or(Bytes::ZERO, |it| it.bytes);
    // A member may account for only a small part of the growth, as when many copies of one type each grew a little.
    // It is still followed, down to one part in `MOST_COPIES`.
    if growth == Bytes::ZERO
        || whole_growth == Bytes::ZERO
        || growth.0.saturating_mul(MOST_COPIES) < whole_growth.0
    {
        return None;
    }
    let (old, new) = match old.filter(|_| member.role == Role::Variant) {
        Some(old) => most_grown_member(Some(old), member.value).map(|(_, field, new)| match field {
            Some(field) => (Some(field), new),
            None => (Some(old), member.value),
        })?,
        None => (old, member.value),
    };
    let holder = match future_of(after) {
        Some(future) => &future.function,
        None if is_closure(after) => after.path.split("::{closure").next().unwrap_or_default(),
        None => &*after.path,
    };
    let step = Step {
        role: member.role,
        holder: holder.to_owned(),
        whole: Some((before.cloned(), after.clone())),
        name: member.name.map(str::to_owned),
        before: old.cloned(),
        after: new.clone(),
        location: member.location.cloned(),
    };
    Some((step, old, new))
}

fn members(whole: &Type) -> Vec<Member<'_>> {
    let (parts, role) = match &whole.shape {
        Shape::Struct(parts) if is_closure(whole) => (parts, Role::Capture),
        Shape::Struct(parts) => (parts, Role::Field),
        Shape::Enum(parts) => (parts, Role::Variant),
        Shape::Future(future) => {
            return Vec::from_iter(future.held.iter().map(|held| Member {
                name: held.name.as_deref(),
                value: &held.value,
                location: held.declared_at.as_ref().or(held.awaited_at.as_ref()),
                role: if held.awaited_at.is_some() { Role::HeldAcrossAwait } else { Role::PassedToFuture },
            }));
        }
        _ => return Vec::new(),
    };
    let members = parts.iter();
    members
        .map(|it| Member { name: Some(&it.name), value: &it.value, location: it.location.as_ref(), role })
        .collect()
}

fn inner_types(whole: &Type) -> Vec<&Type> {
    match &whole.shape {
        Shape::Array(element) => vec![element],
        _ => members(whole).into_iter().map(|member| member.value).collect(),
    }
}

/// The types of a function's values, and of the futures that it points to.
fn handled(evidence: &Evidence) -> impl Iterator<Item = Type> {
    evidence.types().cloned().chain(evidence.shared_futures().cloned().map(Type::of_future))
}

pub(super) fn future_of(value: &Type) -> Option<&Future> {
    if let Shape::Future(future) = &value.shape { Some(future) } else { None }
}

fn is_closure(value: &Type) -> bool {
    value.name.starts_with("{closure")
}
