//! Says what an edit did.

use super::Sources;
use super::edits::Edit;
use super::outline::ItemKind;
use super::sizes::Size;
use crate::explain::CauseKind;
use crate::explain::diagnosis::Diagnosis;
use crate::name::short_name;

impl Sources {
    /// Only an edit that `is_sure` to be the cause is put into words. Any other just gives its line.
    pub(super) fn describe(&self, edit: &Edit, is_sure: bool) -> Diagnosis {
        let (item, place) = (&self.new.items[edit.item], Diagnosis::at(edit.location.clone()));
        let Some(binding) = edit.binding.map(|it| &item.bindings[it]).filter(|_| is_sure) else {
            return place;
        };
        let (name, function) = (&binding.name, short_name(&item.path));
        let exact = |size: Size| (size.is_exact && size.bytes.0 > 0).then_some(size.bytes);
        let size = exact(edit.after).map(|bytes| format!(" ({bytes} bytes)")).unwrap_or_default();
        let grew = match edit.before.and_then(exact).zip(exact(edit.after)) {
            Some((before, after)) => format!("grew from {before} to {after} bytes"),
            None => exact(edit.after).map_or("grew".to_owned(), |after| format!("grew to {after} bytes")),
        };
        let is_held = item.kind == ItemKind::Function && item.awaits_after(binding);
        let (kind, member) = match item.kind {
            ItemKind::Enum => (CauseKind::EnumVariant, "variant"),
            ItemKind::Struct => (CauseKind::Value, "field"),
            _ if is_held => (CauseKind::Future, "variable"),
            _ if item.text_of(binding).iter().any(|it| it.is("[")) => (CauseKind::Array, "variable"),
            _ => (CauseKind::Value, "variable"),
        };
        let mut message = match edit.before {
            None if item.is_type() => format!("`{}` has a new {member} `{name}`{size}", item.name),
            Some(_) if item.is_type() => format!("the {member} `{name}` of `{}` {grew}", item.name),
            None if is_held => format!("{function} now holds `{name}`{size} across an .await"),
            Some(_) if is_held => format!("`{name}`, which {function} holds across an .await, {grew}"),
            None => format!("{function} has a new variable `{name}`{size}"),
            Some(_) => format!("`{name}` in {function} {grew}"),
        };
        message.extend(edit.constant.map(|id| format!(", by the edit of `{}`", self.new.items[id].name)));
        Diagnosis { message: Some(message), kind: Some(kind), ..place }
    }
}
