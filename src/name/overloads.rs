//! Shortens the names of C++, where only parameters and template arguments tell overloads and instances apart.

use std::collections::BTreeMap;

use super::brackets::{closing_bracket, is_word, split_outside_brackets};
use super::{WIDTH_IN_A_SENTENCE, short_name, without_generics, without_middle};

/// The template arguments that nobody writes, since they are the defaults of std's containers.
const DEFAULTS: [&str; 3] = [", std::allocator<", ", std::char_traits<", ", std::default_delete<"];
/// The path of a function gets at least this much, however long its parameters are.
const LEAST_FOR_PATH: usize = 24;
/// How much is shown from the place at which two names differ.
const DIFFERENCE_WIDTH: usize = 24;

/// Shortens a C++ name to `width`, keeping as much of its parameter list as possible. `None` for a name without such a
/// list, or if `width` is too small for both parts.
pub(super) fn shortened(name: &str, width: usize) -> Option<String> {
    let name = without_defaults(name);
    let (path, parameters) = split_parameters(&name).filter(|_| width > 2 * LEAST_FOR_PATH)?;
    let length = |text: &str| text.chars().count();
    if length(&name) <= width {
        return Some(name);
    }
    let parameters = without_middle(&without_namespaces(parameters), width - LEAST_FOR_PATH);
    let room = width - length(&parameters);
    let path = if length(path) > room { without_generics(path) } else { path.into() };
    Some(without_middle(&path, room) + &parameters)
}

/// Short names for a list. Two names of C++ that would look alike also show where they differ.
pub(crate) fn told_apart(names: &[&str]) -> Vec<String> {
    let mut short = Vec::from_iter(names.iter().map(|name| short_name(name)));
    let mut alike = BTreeMap::<String, Vec<usize>>::new();
    for (index, name) in names.iter().enumerate() {
        if short[index] != *name && split_parameters(name).is_some() {
            alike.entry(short[index].clone()).or_default().push(index);
        }
    }
    for mut group in alike.into_values() {
        // Once sorted, each name shares its longest prefix with one of its two neighbours.
        group.sort_by_key(|&index| names[index]);
        let namesakes = Vec::from_iter(group.chunk_by(|&a, &b| names[a] == names[b]));
        for (place, indices) in namesakes.iter().enumerate() {
            let name = names[indices[0]];
            let neighbours =
                [place.wrapping_sub(1), place + 1].into_iter().filter_map(|it| namesakes.get(it));
            let Some(start) = neighbours.map(|other| first_difference(name, names[other[0]])).max() else {
                continue;
            };
            let difference = String::from_iter(name[start..].chars().take(DIFFERENCE_WIDTH));
            let rest = super::shortened(name, WIDTH_IN_A_SENTENCE - DIFFERENCE_WIDTH + 4);
            indices.iter().for_each(|&index| short[index] = format!("{rest} […{difference}…]"));
        }
    }
    short
}

/// The start of the word in which `name` first differs from `other`. In a long word, a place shortly before the
/// difference.
fn first_difference(name: &str, other: &str) -> usize {
    let same = name.chars().zip(other.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum();
    let in_word = name[..same].chars().rev().take(DIFFERENCE_WIDTH / 2).take_while(|&it| is_word(it));
    same - in_word.map(char::len_utf8).sum::<usize>()
}

/// Splits `Ring::pop(int)` into `Ring::pop` and `(int)`. `None` for a Rust name, which has round brackets only in types
/// such as `fn(u8)`.
fn split_parameters(name: &str) -> Option<(&str, &str)> {
    let skipped = name.rfind("(anonymous namespace)::").filter(|&at| !name[..at].contains('('));
    let from = skipped.map_or(0, |at| at + 1);
    let (before, _) = split_outside_brackets(&name[from..], "(")?;
    let is_type = ["fn", "Fn", "FnMut", "FnOnce", " ", "&", "["].iter().any(|end| before.ends_with(end));
    (!before.is_empty() && !is_type).then(|| name.split_at(from + before.len()))
}

fn without_defaults(name: &str) -> String {
    let mut name = name.replace("std::__cxx11::", "std::").replace("std::__1::", "std::");
    for default in DEFAULTS {
        while let Some(start) = name.rfind(default)
            && let Some(length) = closing_bracket(&name[start + default.len()..])
        {
            name.replace_range(start..=start + default.len() + length, "");
        }
    }
    name.replace(" >", ">").replace("std::basic_string<char>", "std::string")
}

fn without_namespaces(text: &str) -> String {
    let mut parts = text.split("::").peekable();
    let mut plain = String::new();
    while let Some(part) = parts.next() {
        plain += if parts.peek().is_some() { part.trim_end_matches(is_word) } else { part };
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overloads_keep_their_parameters() {
        let send = |of| {
            format!("net::Link<net::Config>::send(std::vector<{of}, std::allocator<{of}> > const&, bool)")
        };
        assert_eq!(short_name(&send("int")), "net::Link<net::Config>::send(std::vector<int> const&, bool)");
        assert_eq!(
            short_name(&send("telemetry::wire::Temperature")),
            "net::Link<net::Config>::send(vector<Temperature> const&, bool)"
        );
    }

    #[test]
    fn names_that_would_look_alike_show_where_they_differ() {
        let long = "AVeryLongNameOfAType, ".repeat(4);
        let [a, b] = ["Left", "Right"].map(|it| format!("draw({long}{it}, {long}int)"));
        let short = told_apart(&[&a, &b, &a]);
        assert!(short[0].contains("…Left, ") && short[1].contains("…Right, "), "{short:?}");
        assert_eq!(short[0], short[2]);
    }
}
