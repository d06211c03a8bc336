//! Finds the patterns that match a function without trying each, since settings can hold thousands.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::{Pattern, Spellings};

/// Indexes each pattern by the text before its first `*` or by the text after its last, whichever is longer.
pub(crate) struct PatternIndex<'a> {
    patterns: Vec<&'a Pattern>,
    starts: Literals,
    ends: Literals,
}

#[derive(Default)]
struct Literals {
    /// For each literal text, the indices of the patterns that have it.
    places: FxHashMap<String, Vec<usize>>,
    lengths: BTreeSet<usize>,
}

impl<'a> PatternIndex<'a> {
    pub fn new(patterns: impl IntoIterator<Item = &'a Pattern>) -> Self {
        let patterns = Vec::from_iter(patterns);
        let (mut starts, mut ends) = (Literals::default(), Literals::default());
        for (place, pattern) in patterns.iter().enumerate() {
            for text in pattern.spellings() {
                let [start, end] =
                    [text.split('*').next(), text.rsplit('*').next()].map(Option::unwrap_or_default);
                let (literals, literal) =
                    if start.len() >= end.len() { (&mut starts, start) } else { (&mut ends, end) };
                literals.lengths.insert(literal.len());
                literals.places.entry(literal.to_owned()).or_default().push(place);
            }
        }
        Self { patterns, starts, ends }
    }

    /// The indices of the patterns that match, in order.
    pub fn matching(&self, function: &Spellings<'_>) -> Vec<usize> {
        let mut places = Vec::new();
        for name in function.all() {
            places.extend(self.starts.find(name.len(), |length| name.get(..length)));
            places.extend(self.ends.find(name.len(), |length| name.get(name.len() - length..)));
        }
        places.sort_unstable();
        places.dedup();
        places.retain(|&place| self.patterns[place].matches(function));
        places
    }
}

impl Literals {
    /// The indices of the patterns whose literal text a name has. `part(n)` gives the name's first or last `n` bytes,
    /// and `longest` is the name's length.
    fn find<'n>(
        &self,
        longest: usize,
        part: impl Fn(usize) -> Option<&'n str>,
    ) -> impl Iterator<Item = usize> {
        self.lengths
            .range(..=longest)
            .filter_map(move |&length| self.places.get(part(length)?))
            .flatten()
            .copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Frame, Function};

    #[test]
    fn it_finds_just_what_trying_each_pattern_finds() {
        let names = [
            "app::f",
            "app::f<u8>",
            "app::f::{{closure}}",
            "<app::Q as core::fmt::Debug>::fmt",
            "Ring<Packet>::pop(int)",
            "größe::operator*",
        ];
        let globs = [
            "*",
            "app::*",
            "*::fmt",
            "*::Q*",
            "a*::f::{closure#0}",
            " app::f::<u8> ",
            "Ring::pop",
            "gr*",
            "g",
        ];
        let patterns = Vec::from_iter(names.iter().chain(&globs).map(|&text| Pattern::from(text.to_owned())));
        let index = PatternIndex::new(&patterns);
        for name in names {
            let function = Function::new(name.to_owned(), Frame::Unknown);
            let spellings = Spellings::of(&function);
            let tried =
                Vec::from_iter((0..patterns.len()).filter(|&place| patterns[place].matches(&spellings)));
            assert!(tried.len() > 1);
            assert_eq!(index.matching(&spellings), tried, "{name}");
        }
    }
}
