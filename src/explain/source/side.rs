//! The items of one side, by name.

use rustc_hash::FxHashMap;

use super::outline::{Item, ItemKind};
use crate::name;

#[derive(Default)]
pub(super) struct Side {
    pub items: Vec<Item>,
    by_name: FxHashMap<String, Vec<usize>>,
}

impl Side {
    pub fn new(items: Vec<Item>) -> Self {
        let mut by_name = FxHashMap::<_, Vec<_>>::default();
        items
            .iter()
            .enumerate()
            .for_each(|(id, item)| by_name.entry(item.name.clone()).or_default().push(id));
        Self { items, by_name }
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = (usize, &Item)> + Clone + use<'_> {
        self.by_name.get(name).into_iter().flatten().map(|&id| (id, &self.items[id]))
    }

    /// The items that a word in `user` can mean. One in the same file hides the others.
    pub fn meant(&self, word: &str, user: &Item) -> Vec<(usize, &Item)> {
        let is_local =
            |(_, item): &(usize, &Item)| item.location.file == user.location.file && item.owner.is_none();
        let has_local = self.named(word).any(|it| is_local(&it));
        self.named(word).filter(|it| !has_local || is_local(it) || it.1.owner.is_some()).collect()
    }

    /// The items that best fit a path from a binary. Several fit equally only under different `cfg`s or traits. A
    /// closure's path gives its function.
    pub fn find(&self, path: &str, is_wanted: impl Fn(&Item) -> bool) -> Vec<usize> {
        let plain = name::without_generics(path);
        let plain = name::without_trait(&plain).unwrap_or_else(|| plain.into_owned());
        let segments = Vec::from_iter(plain.split("::").filter(|segment| !segment.starts_with('{')));
        let Some((last, outer)) = segments.split_last() else { return Vec::new() };
        let fit = |item: &Item| {
            let shared = item.path.split("::").filter(|segment| segments.contains(segment)).count();
            let has_owner = item.owner.as_deref().is_none_or(|owner| outer.last() == Some(&owner));
            (has_owner, shared, std::cmp::Reverse(item.path.matches("::").count()))
        };
        // Without a common crate, module or type, it is only a namesake.
        let candidates = self.named(last).filter(|(_, item)| is_wanted(item) && fit(item).1 > 1);
        let best = candidates.clone().map(|(_, item)| fit(item)).max();
        candidates.filter(|(_, item)| Some(fit(item)) == best).map(|(id, _)| id).collect()
    }

    pub fn functions(&self, path: &str) -> Vec<usize> {
        self.find(path, |item| item.kind == ItemKind::Function)
    }
}
