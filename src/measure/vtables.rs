//! Finds Rust's vtables in a program's data. They have no symbols, so they are recognised by their shape.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::image::Image;
use crate::model::pointer::FIRST_METHOD_SLOT;
use crate::runtime::rust_std::pointers as runtime;

const BYTES_BEFORE_FUNCTIONS: u64 = 128;
const LARGEST_ALIGNMENT: u64 = 1 << 29;

pub(super) struct Vtable {
    pub start: u64,
    /// Each slot that holds a routine, in order. The last may belong to whatever data follows.
    pub slots: Vec<(u32, usize)>,
}

#[derive(Default)]
pub(super) struct Vtables {
    pub all: Vec<Vtable>,
    /// Spans all data that holds a function, with some room before it for the start of its table.
    pub extent: Range<u64>,
    /// For the address of each word of a vtable: the vtable's index in `all`, and the slot.
    words: FxHashMap<u64, (usize, u32)>,
}

impl Vtables {
    /// `stored` has the places in the data that hold an address, in order.
    pub fn find(image: &Image<'_>, stored: &[(u64, u64)]) -> Self {
        let mut places =
            stored.iter().filter(|(_, value)| image.routine_at(*value).is_some()).map(|(place, _)| *place);
        let (first, last) =
            places.next().map_or((0, 0), |first| (first, places.next_back().unwrap_or(first)));
        let mut found = Self {
            extent: first.saturating_sub(BYTES_BEFORE_FUNCTIONS)..last.saturating_add(1),
            ..Self::default()
        };
        let word_bytes = u64::from(image.platform.word_bytes);
        for &(place, value) in stored {
            if image.routine_at(value).is_none() || found.words.contains_key(&place) {
                continue;
            }
            // The first function in a vtable is its drop glue, or its first method if the type needs no drop.
            let starts = [Some(place), place.checked_sub(u64::from(FIRST_METHOD_SLOT) * word_bytes)];
            let is_free_start = |start: &u64| !found.words.contains_key(start) && is_header(image, *start);
            if let Some(start) = starts.into_iter().flatten().find(is_free_start) {
                found.add(image, start);
            }
        }
        found
    }

    /// The vtable that an address points into, and the slot.
    pub fn word_at(&self, address: u64) -> Option<(usize, u32)> {
        self.words.get(&address).copied()
    }

    fn add(&mut self, image: &Image<'_>, start: u64) {
        let word_bytes = image.platform.word_bytes;
        let place = |slot: u32| start.wrapping_add(u64::from(slot) * u64::from(word_bytes));
        let word = |slot| image.memory.read(place(slot), word_bytes);
        // A method that cannot be called is null, and a supertrait's vtable can come between methods.
        let methods = (FIRST_METHOD_SLOT..).take_while(|&slot| {
            !is_header(image, place(slot))
                && word(slot).is_some_and(|word| {
                    word == 0 || image.routine_at(word).is_some() || is_header(image, word)
                })
        });
        let slots: Vec<_> = std::iter::once(0)
            .chain(methods)
            .filter_map(|slot| Some((slot, image.routine_at(word(slot)?)?)))
            .collect();
        let last = slots.last().map_or(0, |&(slot, _)| slot);
        self.words.extend((0..=last).map(|slot| (place(slot), (self.all.len(), slot))));
        self.all.push(Vtable { start, slots });
    }
}

/// Whether the words at `address` look like the start of a vtable: drop glue or null, a size, and an alignment that
/// divides the size.
fn is_header(image: &Image<'_>, address: u64) -> bool {
    let word_bytes = image.platform.word_bytes;
    let word = |slot: u64| image.memory.read(address.checked_add(slot * u64::from(word_bytes))?, word_bytes);
    let (Some(alignment), Some(size), Some(drop)) = (word(2), word(1), word(0)) else { return false };
    // The name must be that of drop glue, since a vtable's last method and the two words after it can have the
    // shape of a header too.
    let is_drop_glue = |routine: usize| {
        image.routines.all()[routine].symbols.iter().any(|symbol| runtime::is_drop_glue(symbol))
    };
    alignment.is_power_of_two()
        && alignment <= LARGEST_ALIGNMENT
        && size.is_multiple_of(alignment)
        && image.routine_at(size).is_none()
        && (drop == 0 || image.routine_at(drop).is_some_and(is_drop_glue))
}
