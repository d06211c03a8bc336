//! Compares the items of the two sides, and lists what was edited.

use rustc_hash::{FxHashMap, FxHashSet};

use super::outline::{Binding, Item, ItemKind};
use super::side::Side;
use super::sizes::{Estimator, Size};
use super::tokens::Token;
use crate::location::Location;
use crate::units::Bytes;

/// A smaller array is no more telling than any other edited line.
const LEAST_GROWTH: Bytes = Bytes(32);

pub(super) struct Edit {
    /// The index of the edited item, among those of the new side.
    pub item: usize,
    pub location: Location,
    /// The variable, field or variant, if the edit is about one.
    pub binding: Option<usize>,
    /// `None` for something new.
    pub before: Option<Size>,
    pub after: Size,
    /// The edited constant through which the binding grew. `location` is then that constant's.
    pub constant: Option<usize>,
    /// Whether the function's signature changed, which can change the frames of its callers too.
    pub is_in_signature: bool,
}

/// What differs between the two sides.
#[derive(Default)]
pub(super) struct Edits {
    pub all: Vec<Edit>,
    /// The lines of the new side's items that the baseline lacks.
    pub lines: FxHashSet<(String, u64)>,
}

struct Comparison<'a> {
    base: &'a Side,
    new: &'a Side,
    /// For each item of the new side, the same item in the baseline.
    partners: Vec<Option<&'a Item>>,
    /// The baseline's items that are gone, or have another name now.
    removed: Vec<&'a Item>,
}

impl Edit {
    pub fn growth(&self) -> Bytes {
        self.after.bytes - self.before.map_or(Bytes::ZERO, |before| before.bytes)
    }
}

pub(super) fn between(base: &Side, new: &Side) -> Edits {
    let comparison = Comparison::new(base, new);
    let mut edits = Edits::default();
    let changed = Vec::from_iter((0..new.items.len()).filter(|&id| comparison.has_changed(id)));
    let lines_of = FxHashMap::from_iter(changed.iter().map(|&id| (id, comparison.changed_lines(id))));
    for (&id, lines) in &lines_of {
        edits.lines.extend(lines.iter().map(|line| (new.items[id].location.file.clone(), line[0].line)));
    }
    let (mut members, has_constant) =
        (FxHashSet::default(), changed.iter().any(|&id| new.items[id].kind == ItemKind::Constant));
    let mut order =
        Vec::from_iter((0..new.items.len()).filter(|id| has_constant || lines_of.contains_key(id)));
    order.sort_by_key(|&id| (!new.items[id].is_type(), new.items[id].kind == ItemKind::Constant));
    for id in order {
        let item = &new.items[id];
        // A new field or variant brings edits to all that builds or matches it, and those are no causes.
        let is_own =
            |tokens: &[Token]| item.is_type() || !tokens.iter().any(|it| members.contains(&*it.text));
        let bindings = (0..item.bindings.len()).filter(|&it| is_own(item.text_of(&item.bindings[it])));
        let mut found = Vec::from_iter(bindings.filter_map(|binding| comparison.of_binding(id, binding)));
        let mut edited_members = Vec::new();
        if item.is_type() {
            let names = found.iter().filter(|_| comparison.partners[id].is_some());
            let names = names.filter_map(|edit| Some(&*item.bindings[edit.binding?].name));
            edited_members.extend(
                names.map(|name| if name.starts_with(char::is_numeric) { &*item.name } else { name }),
            );
            found = Vec::from_iter(found.into_iter().rev().max_by_key(Edit::growth));
        } else {
            found.retain(|edit| edit.growth() >= LEAST_GROWTH);
        }
        let is_told = edits.all.iter().any(|edit| edit.constant == Some(id));
        if let Some(lines) = lines_of.get(&id).filter(|_| found.is_empty() && !is_told) {
            let is_sequel = !lines.iter().all(|line| is_own(line));
            let own = lines.iter().copied().filter(|line| is_own(line));
            found.extend(
                comparison.of_lines(id, own).filter(|edit| !is_sequel || edit.growth() >= LEAST_GROWTH),
            );
        }
        members.extend(edited_members);
        edits.all.append(&mut found);
    }
    edits
}

impl<'a> Comparison<'a> {
    fn new(base: &'a Side, new: &'a Side) -> Self {
        let mut partners = vec![None; new.items.len()];
        let mut is_taken = vec![false; base.items.len()];
        let tests: [fn(&Item, &Item) -> bool; 4] = [
            |a, b| a.path == b.path && a.tokens == b.tokens,
            |a, b| a.path == b.path,
            |a, b| a.owner == b.owner,
            |a, b| a.tokens == b.tokens,
        ];
        for is_same in tests {
            for (item, partner) in new.items.iter().zip(&mut partners).filter(|(_, it)| it.is_none()) {
                let mut namesakes = base.named(&item.name);
                let found =
                    namesakes.find(|&(id, old)| !is_taken[id] && old.kind == item.kind && is_same(old, item));
                if let Some((id, old)) = found {
                    (is_taken[id], *partner) = (true, Some(old));
                }
            }
        }
        let removed = base.items.iter().zip(is_taken).filter(|(_, is_taken)| !is_taken);
        Self { base, new, partners, removed: removed.map(|(item, _)| item).collect() }
    }

    fn has_changed(&self, id: usize) -> bool {
        self.partners[id].is_none_or(|old| old.tokens != self.new.items[id].tokens)
    }

    /// The lines of an item that the baseline lacks. If lines were only removed, it is the line that follows them.
    fn changed_lines(&self, id: usize) -> Vec<&'a [Token]> {
        let lines = |item: &'a Item| item.tokens.chunk_by(|a, b| a.line == b.line);
        let text = |line: &'a [Token]| Vec::from_iter(line.iter().map(|token| &*token.text));
        let (item, old) = (&self.new.items[id], self.partners[id]);
        let mut left = FxHashMap::<_, usize>::default();
        old.into_iter().flat_map(lines).for_each(|line| *left.entry(text(line)).or_default() += 1);
        let mut is_new = |line: &&'a [Token]| match left.get_mut(&text(line)) {
            Some(count @ 1..) => {
                *count -= 1;
                false
            }
            _ => true,
        };
        let added = Vec::from_iter(lines(item).filter(&mut is_new));
        let mut pairs = lines(item).zip(old.into_iter().flat_map(lines));
        let moved_up = pairs.find(|(now, before)| now != before).map(|(now, _)| now);
        if added.is_empty() { Vec::from_iter(moved_up) } else { added }
    }

    /// `None` for a binding that is as it was.
    fn of_binding(&self, id: usize, place: usize) -> Option<Edit> {
        let item = &self.new.items[id];
        let binding = &item.bindings[place];
        let text = item.text_of(binding);
        let olds = self.partners[id].map_or_else(|| self.removed.clone(), |old| vec![old]);
        let namesakes = olds.into_iter().flat_map(|old| old.bindings.iter().map(move |it| (old, it)));
        let is_kept = |old: &Item, it: &Binding| {
            item.bindings
                .iter()
                .any(|other| other.range != binding.range && item.text_of(other) == old.text_of(it))
        };
        let earlier = namesakes
            .filter(|(old, it)| it.name == binding.name && (old.text_of(it) == text || !is_kept(old, it)))
            .min_by_key(|(old, it)| old.text_of(it) != text);
        let is_as_written = earlier.is_some_and(|(old, it)| old.text_of(it) == text);
        // The growth of a type that it merely names is an edit of that type.
        let size = |side, item, text| Estimator::new(side, !is_as_written).size(text, item);
        let edit = Edit {
            item: id,
            location: item.at(binding.line),
            binding: Some(place),
            before: earlier.map(|(old, it)| size(self.base, old, old.text_of(it))),
            after: size(self.new, item, text),
            constant: None,
            is_in_signature: false,
        };
        if !is_as_written {
            return Some(edit);
        }
        let constant = self.edited_constant(text, item, 0).filter(|_| edit.growth() > Bytes::ZERO)?;
        Some(Edit { location: self.new.items[constant].location.clone(), constant: Some(constant), ..edit })
    }

    /// An edited constant that the tokens name, directly or by way of other constants.
    fn edited_constant(&self, tokens: &[Token], user: &Item, depth: usize) -> Option<usize> {
        const MOST_DEPTH: usize = 4;
        let words =
            tokens.iter().filter(|it| it.text.starts_with(char::is_uppercase) && it.text != user.name);
        let mut constants = words.flat_map(|word| self.new.meant(&word.text, user));
        constants.find_map(|(id, item)| match item.kind {
            ItemKind::Constant if self.has_changed(id) => Some(id),
            ItemKind::Constant if depth < MOST_DEPTH => self.edited_constant(&item.tokens, item, depth + 1),
            _ => None,
        })
    }

    /// One edit for all of an item's changed `lines`. It is placed at the line with the largest array, or else at the
    /// first.
    fn of_lines(&self, id: usize, lines: impl DoubleEndedIterator<Item = &'a [Token]>) -> Option<Edit> {
        let (item, old) = (&self.new.items[id], self.partners[id]);
        let sized = lines.rev().map(|line| (line, Estimator::new(self.new, false).size(line, item)));
        let (line, after) = sized.max_by_key(|(_, size)| size.bytes)?;
        Some(Edit {
            item: id,
            location: item.at(line[0].line),
            binding: None,
            before: old.map(|_| Size::NONE),
            after: Size { is_exact: false, ..after },
            constant: None,
            is_in_signature: old.is_some_and(|old| old.signature() != item.signature()),
        })
    }
}
