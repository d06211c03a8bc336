//! The lists of candidates, and which of them a call through a pointer leads into.
//!
//! A call leads to a few lists, and each list to its members. An edge from each call to each of its targets
//! would take room by the square of the program's size.

use rustc_hash::FxHashMap;

use super::assumptions::Precision;
use super::candidates::{Candidate, Target};
use super::labels::{Fit, Labeller, Language, TypeLabel, is_only_called};
use super::nodes::{Edge, Node, NodeId};
use super::result::{ResolvedBy, Via};
use crate::model::pointer::{Doubt, FIRST_METHOD_SLOT, Through};
use crate::model::types::{PointerType, Signature};
use crate::model::{Artifact, Call, Function, FunctionId};
use crate::name;
use crate::runtime::rust_std::pointers::{CodeKind, PointerKind};
use crate::runtime::rust_std::threads;
use crate::units::Bytes;

/// One place that a call leads to: a list, or a function.
#[derive(Clone, Copy)]
pub(super) struct Lead<'a> {
    pub to: NodeId,
    pub kind: PointerKind,
    pub resolved_by: ResolvedBy,
    /// The type of the call that matched it, if one did.
    pub by_type: Option<&'a PointerType>,
}

pub(super) struct Lists<'a> {
    precision: Precision,
    /// `None` where types are not used.
    labeller: Option<Labeller<'a>>,
    lists: FxHashMap<(Through, TypeLabel<'a>), Vec<(PointerKind, NodeId)>>,
    /// For each function, the candidates whose address it takes itself.
    taken_by: FxHashMap<FunctionId, Vec<(Through, PointerKind, NodeId)>>,
    /// The user's `main`, which std is handed.
    main: Option<NodeId>,
}

impl<'a> Lists<'a> {
    /// Adds the lists to `nodes`. Each candidate comes with its own node.
    pub fn new(
        artifact: &'a Artifact,
        precision: Precision,
        candidates: &[(Candidate<'a>, NodeId)],
        nodes: &mut Vec<Node>,
    ) -> Self {
        let labeller = (precision == Precision::Types).then(|| Labeller::of(artifact));
        let is_main = |(candidate, _): &&(Candidate<'_>, NodeId)| {
            let is_named =
                |id: FunctionId| artifact.functions[id].names().any(|it| name::last_segment(it) == "main");
            candidate.kind == PointerKind::StartsStack
                && matches!(candidate.target, Target::Function(id) if is_named(id))
        };
        let main = candidates.iter().find(is_main).map(|&(_, node)| node);
        let (lists, taken_by) = Default::default();
        let mut all = Self { precision, labeller, lists, taken_by, main };
        let first_list = nodes.len();
        for &(candidate @ Candidate { through, kind, in_panic, .. }, to) in candidates {
            let mut labels = all.labeller.as_ref().map_or(Vec::new(), |it| it.of_candidate(&candidate));
            labels.push(TypeLabel::Every);
            let places = std::iter::once(through).chain(is_method(through).then_some(Through::Any));
            for key in places.flat_map(|place| labels.iter().map(move |label| (place, label.clone()))) {
                let of_kinds = all.lists.entry(key).or_default();
                let list = of_kinds.iter().find(|(other, _)| *other == kind).map(|&(_, list)| list);
                let list = list.unwrap_or_else(|| {
                    of_kinds.push((kind, NodeId::new(nodes.len())));
                    super::nodes::add(nodes, Node::default())
                });
                nodes[list].edges.push(Edge { in_panic, ..Edge::new(to, Bytes::ZERO, Some(Via::Pointer)) });
            }
            let address =
                candidate.address.filter(|it| all.labeller.is_some() && !is_only_called(it, artifact));
            for &taker in address.into_iter().flat_map(|it| &it.takers) {
                all.taken_by.entry(taker).or_default().push((through, kind, to));
            }
        }
        for list in &mut nodes[first_list..] {
            list.edges.sort_unstable_by_key(|edge| (edge.to, edge.in_panic));
            list.edges.dedup_by_key(|edge| edge.to);
        }
        all
    }

    fn labelled(
        &self,
        through: Through,
        label: TypeLabel<'a>,
        code: CodeKind,
    ) -> impl Iterator<Item = (PointerKind, NodeId)> {
        // A call that reads a word of a record cannot tell a vtable from a struct with a function pointer.
        let other = matches!(through, Through::Any | Through::Slot(_)).then_some(Through::Variable);
        std::iter::once(through).chain(other).flat_map(move |place| {
            // `format_args!` keeps each `fmt` in a record of two words.
            let is_past_arguments = place == Through::Variable && matches!(through, Through::Slot(2..));
            let lists = self.lists.get(&(place, label.clone())).into_iter().flatten().copied();
            lists.filter(move |&(kind, _)| {
                code.can_hold(kind) && !(is_past_arguments && kind == PointerKind::LentValue)
            })
        })
    }

    /// All that a call can reach if its types are ignored.
    pub fn without_types(&self, through: Through, code: CodeKind) -> Vec<Lead<'a>> {
        self.untyped(through, TypeLabel::Every, code)
    }

    fn untyped(&self, through: Through, label: TypeLabel<'a>, code: CodeKind) -> Vec<Lead<'a>> {
        let resolved_by = match through {
            // In std's formatting, a pointer can only be one of a `dyn Write` or of a value's `fmt`.
            _ if code.only_formats() && self.precision > Precision::Format1 => ResolvedBy::Type,
            Through::Slot(_) => ResolvedBy::Slot,
            _ => ResolvedBy::Any,
        };
        let lists = self.labelled(through, label, code);
        lists.map(|(kind, to)| Lead { to, kind, resolved_by, by_type: None }).collect()
    }

    /// All that a call of `caller` can reach.
    pub fn leads(
        &self,
        caller: FunctionId,
        call: &'a Call,
        through: Through,
        code: CodeKind,
    ) -> Vec<Lead<'a>> {
        let Some(labeller) = &self.labeller else { return self.without_types(through, code) };
        let Some(types) = &call.types else {
            return self.untyped(through, labeller.of_untyped_call(caller, through), code);
        };
        // The types say better than any name whether the code has a formatter.
        let typed_code = if code == CodeKind::General { CodeKind::HasFormatter } else { code };
        let guess = if let Through::Slot(_) = through { ResolvedBy::Slot } else { ResolvedBy::Any };
        let found = |label, by_type: Option<&'a PointerType>, code| {
            let resolved_by = if by_type.is_some() { ResolvedBy::Type } else { guess };
            self.labelled(through, label, code).map(move |(kind, to)| Lead { to, kind, resolved_by, by_type })
        };
        let (mut leads, mut is_matched) = (Vec::new(), false);
        for called in types.iter().chain(call.merged_types.as_deref().unwrap_or_default()) {
            for (label, fit) in labeller.of_call(through, called, types) {
                let (fit, before) = (if types.contains(called) { fit } else { Fit::Guess }, leads.len());
                let code = if fit == Fit::Guess { code } else { typed_code };
                leads.extend(found(label, (fit == Fit::Typed).then_some(called), code));
                is_matched |= fit != Fit::Guess && leads.len() > before;
            }
        }
        if call.doubt == Doubt::MayBeSpill && types.is_empty() {
            return leads;
        } else if matches!(through, Through::Any | Through::Variable | Through::Signature(_)) {
            // A pointer that is transmuted just before its call has no `fn` type in any scope.
            leads.extend(found(TypeLabel::UnknownSignature, None, code));
        }
        // Many types have no drop glue, so a `dyn` can lack a match in that slot.
        let has_dyn = types.iter().any(|it| it.trait_name().is_some());
        let is_idle = through == Through::Slot(0) && has_dyn;
        if !is_matched && !is_idle && call.doubt == Doubt::None {
            // Where nothing has any of the types, the call may go through one that was missed.
            if has_dyn || types.is_empty() {
                return self.without_types(through, code);
            }
            // A `fn` that no function has is a hook that is never set, or one for functions that are cast to it.
            for Signature { sizes, .. } in types.iter().filter_map(PointerType::signature) {
                let labels = [Language::Rust, Language::C].map(|it| TypeLabel::Sizes(sizes, it));
                leads.extend(labels.into_iter().flat_map(|label| found(label, None, code)));
            }
        }
        // A pointer that the function makes and calls at once needs no variable, and so shows no type.
        let is_read =
            |place: Through| place == through || (through == Through::Any && place != Through::Slot(0));
        let own = self.taken_by.get(&caller).into_iter().flatten();
        let own = own.filter(|&&(place, kind, _)| is_read(place) && code.can_hold(kind));
        leads.extend(own.map(|&(_, kind, to)| Lead { to, kind, resolved_by: guess, by_type: None }));
        leads.sort_by_key(|lead| (lead.to, lead.resolved_by));
        leads.dedup_by_key(|lead| lead.to);
        leads
    }

    /// The lead from a function of std that may call the user's `main`. No list gives that lead, since `main` is in
    /// none of the lists that such code can reach.
    pub fn to_main(&self, caller: &Function) -> Option<Lead<'a>> {
        let to = self.main.filter(|_| threads::may_call_main(caller))?;
        Some(Lead { to, kind: PointerKind::RustMain, resolved_by: ResolvedBy::Any, by_type: None })
    }

    /// Whether any function's address is handed around as a plain pointer.
    pub fn has_plain_pointers(&self) -> bool {
        self.labelled(Through::Variable, TypeLabel::Every, CodeKind::General).next().is_some()
    }
}

fn is_method(through: Through) -> bool {
    matches!(through, Through::Slot(FIRST_METHOD_SLOT..))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::graph::testing::{artifact, id};
    use crate::graph::{Assumptions, CallGraph};
    use crate::model::Callee;
    use crate::model::pointer::TakenAddress;

    fn of_trait(name: &str) -> PointerType {
        PointerType::Trait(name.into())
    }

    fn of_function(name: &str) -> PointerType {
        PointerType::Function(Signature { name: Some(name.into()), sizes: "1".into() })
    }

    /// The targets of a call with these types, each with `?` after it if it is a guess.
    fn targets(through: Through, types: &[PointerType], change: impl Fn(&mut Call)) -> Vec<String> {
        let mut program =
            artifact("app::caller 8 *3\napp::other 8 *3\nx::a 8\nx::b 8\nx::byte 8\nx::cast 8\nx::drop_b 8");
        let address = |place, name, own| TakenAddress {
            functions: vec![(place, id(&program, name))],
            is_in_data: true,
            types: vec![own],
            ..TakenAddress::default()
        };
        program.linkage.addresses = Some(vec![
            address(Through::Slot(3), "x::a", of_trait("core::A")),
            address(Through::Slot(3), "x::b", of_trait("core::B")),
            address(Through::Slot(0), "x::drop_b", of_trait("core::B")),
            address(Through::Variable, "x::byte", of_function("fn(u8)")),
            address(Through::Variable, "x::cast", of_function("fn(i8)")),
        ]);
        program.linkage.has_types = true;
        let [caller, other] = ["app::caller", "app::other"].map(|name| id(&program, name));
        program.functions[other].calls[0].types = Some([of_function("fn(u8)")].into());
        let call = &mut program.functions[caller].calls[0];
        (call.callee, call.types) = (Callee::Indirect(through), Some(types.into()));
        change(call);
        let found = CallGraph::of(&program, "", &Assumptions::default()).targets(caller, 0);
        let shown = |(target, how): (Target<'_>, ResolvedBy)| {
            let Target::Function(id) = target else { panic!("{target:?} is no function") };
            format!("{}{}", &program.functions[id].name[3..], if how.is_guess() { "?" } else { "" })
        };
        found.into_iter().map(shown).collect()
    }

    #[test]
    fn the_types_of_a_merged_caller_add_guesses() {
        assert_eq!(targets(Through::Slot(3), &[of_trait("core::A")], |_| {}), ["a"]);
        let merge = |call: &mut Call| call.merged_types = Some([of_trait("core::B")].into());
        assert_eq!(targets(Through::Slot(3), &[of_trait("core::A")], merge), ["a", "b?"]);
    }

    #[test]
    fn a_call_without_a_match_falls_back_on_all_unless_it_drops() {
        assert_eq!(targets(Through::Slot(3), &[of_trait("core::C")], |_| {}), ["a?", "b?", "byte?", "cast?"]);
        assert!(targets(Through::Slot(0), &[of_trait("core::A")], |_| {}).is_empty());
    }

    #[test]
    fn a_function_whose_signature_no_call_has_may_be_transmuted() {
        assert_eq!(targets(Through::Variable, &[of_function("fn(u8)")], |_| {}), ["byte", "cast?"]);
        assert_eq!(targets(Through::Any, &[of_trait("core::A")], |_| {}), ["a", "cast?"]);
    }

    #[test]
    fn a_signature_that_no_function_has_reaches_no_method() {
        assert_eq!(targets(Through::Any, &[of_function("fn(bool)")], |_| {}), ["byte?", "cast?"]);
    }

    #[test]
    fn a_call_that_may_be_none_does_not_fall_back() {
        assert_eq!(targets(Through::Variable, &[], |_| {}), ["byte?", "cast?"]);
        assert!(targets(Through::Variable, &[], |call| call.doubt = Doubt::MayBeSpill).is_empty());
        assert_eq!(targets(Through::Any, &[], |call| call.doubt = Doubt::MayBeDirect), ["cast?"]);
    }
}
