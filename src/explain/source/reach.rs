//! Which items can take room in the frame of a function, going by the names in its source.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};

use super::outline::{Item, ItemKind};
use super::side::Side;
use super::tokens::Token;
use crate::runtime::rust_std::values::holds_on_heap;

/// Limits the search in a large workspace, where names such as `new` lead everywhere.
const MOST_ITEMS: usize = 5000;

#[derive(Clone, Copy)]
pub(super) struct Reach {
    /// How many mentions lead from the function to the item: 0 for the function itself, 1 for what it names.
    pub distance: usize,
    /// Whether the item's body can take room too. It cannot for a function with a frame of its own, of which a caller
    /// holds only the arguments and the result.
    pub has_body: bool,
}

/// `with_frames` are the functions that the binary has code for. Any other may be inlined.
pub(super) fn from(
    side: &Side,
    starts: impl Iterator<Item = (usize, usize)>,
    with_frames: &FxHashSet<usize>,
) -> FxHashMap<usize, Reach> {
    let mut waiting =
        VecDeque::from_iter(starts.map(|(id, distance)| (id, Reach { distance, has_body: true })));
    let mut reached = FxHashMap::from_iter(waiting.iter().copied());
    while let Some((id, reach)) = waiting.pop_front().filter(|_| reached.len() < MOST_ITEMS) {
        let item = &side.items[id];
        for (next, other) in mentioned(side, item, reach.has_body) {
            let has_body =
                other.kind != ItemKind::Function || !with_frames.contains(&next) || returns_its_state(other);
            reached.entry(next).or_insert_with(|| {
                let reach = Reach { distance: reach.distance + 1, has_body };
                waiting.push_back((next, reach));
                reach
            });
        }
    }
    reached
}

/// A future or a closure holds the variables of the function that makes it.
fn returns_its_state(function: &Item) -> bool {
    function.is_async() || function.signature().windows(2).any(|pair| pair[0].is(">") && pair[1].is("impl"))
}

pub(super) fn mentioned<'a>(side: &'a Side, item: &'a Item, has_body: bool) -> Vec<(usize, &'a Item)> {
    let by_value =
        |tokens: &'a [Token]| tokens.iter().take_while(|it| !holds_on_heap(&it.text) && !it.is("&"));
    let words: Vec<_> = match item.kind {
        _ if item.is_type() => item.bindings.iter().flat_map(|it| by_value(item.text_of(it))).collect(),
        _ if has_body => item.tokens.iter().collect(),
        _ => item.signature().iter().collect(),
    };
    let mut seen = FxHashSet::default();
    let words = words.into_iter().filter(|it| it.is_word()).map(|it| &*it.text).chain(item.owner.as_deref());
    let items = words.filter(|word| seen.insert(*word)).flat_map(|word| side.meant(word, item));
    // Fields and parameters often have the names of functions.
    items
        .filter(|(_, other)| other.kind != ItemKind::Function || (has_body && is_called(other, item)))
        .collect()
}

/// A call that names another type, as `Queue::new` does, is no call of this function.
fn is_called(function: &Item, caller: &Item) -> bool {
    let tokens = &caller.tokens;
    (1..tokens.len()).filter(|&place| tokens[place].text == function.name).any(|place| {
        let qualifier =
            place.checked_sub(3).filter(|_| tokens[place - 1].is(":") && tokens[place - 2].is(":"));
        match qualifier.map(|it| &tokens[it].text).filter(|it| it.starts_with(char::is_uppercase)) {
            Some(name) if name == "Self" => function.owner == caller.owner,
            Some(name) => name.len() == 1 || function.owner.as_ref() == Some(name),
            None if tokens[place - 1].is(".") => {
                function.owner.is_some() && tokens.get(place + 1).is_some_and(|it| it.is_any(&["(", ":"]))
            }
            None => {
                !caller.is_type()
                    && !tokens[place - 1].is("fn")
                    && (function.owner.is_none() || qualifier.is_some())
            }
        }
    })
}
