//! The names of functions: how a symbol becomes one, and the parts that it has.

mod brackets;
mod demangle;
mod overloads;
mod printed;
mod respell;

use std::borrow::Cow;

pub(crate) use self::brackets::split_list;
use self::brackets::{closing_bracket, split_outside_brackets, takes_arguments};
pub(crate) use self::demangle::{OUTLINED, demangle, without_suffixes};
pub(crate) use self::overloads::told_apart;
pub(crate) use self::printed::{Printed, ending, has_unnamed_type};
pub(crate) use self::respell::{respell, respell_type};

pub(crate) const WIDTH_IN_A_SENTENCE: usize = 72;
/// Ends the name of a closure, of an `async` block, and of the body of an `async fn`.
pub(crate) const CLOSURE: &str = "::{{closure}}";

/// `<app::Q<u8> as Tr<u8>>::go<u16>` becomes `<app::Q as Tr>::go`.
pub(crate) fn without_generics(name: &str) -> Cow<'_, str> {
    if !name.contains('<') {
        return name.into();
    }
    let mut plain = String::with_capacity(name.len());
    let mut rest = name;
    while let Some((before, after)) = rest.split_once('<') {
        plain.push_str(before);
        if !takes_arguments(&plain) || plain.ends_with("operator") {
            plain.push('<');
            rest = after;
        } else if let Some(end) = closing_bracket(after) {
            rest = &after[end + 1..];
        } else {
            return name.into();
        }
    }
    (plain + rest).into()
}

/// The function's own name, without its module or type. A closure goes by the function it is in.
pub(crate) fn last_segment(plain_name: &str) -> &str {
    let owner = without_closures(without_parameters(plain_name));
    owner.rfind("::").map_or(plain_name, |position| &plain_name[position + 2..])
}

/// The function that a closure is in, or else the name as it is.
pub(crate) fn without_closures(name: &str) -> &str {
    name.trim_end_matches(CLOSURE)
}

/// The closures that a type is or has among its arguments, the outermost first and without their own arguments.
pub(crate) fn closures_in(type_name: &str) -> impl Iterator<Item = String> {
    let mut waiting = std::collections::VecDeque::from([type_name]);
    let parts = std::iter::from_fn(move || {
        let part = waiting.pop_front()?.trim();
        let tuple = part.strip_prefix('(').and_then(|it| it.strip_suffix(')'));
        waiting.extend(tuple.or_else(|| arguments(part)).into_iter().flat_map(|list| split_list(list, ",")));
        Some(part)
    });
    parts.filter(|part| part.ends_with(CLOSURE)).map(|part| without_generics(part).into_owned())
}

/// `Ring::pop(int) const` becomes `Ring::pop`.
pub(crate) fn without_parameters(name: &str) -> &str {
    split_outside_brackets(name, "(").map(|(path, _)| path).filter(|path| !path.is_empty()).unwrap_or(name)
}

/// `<app::Q as Debug>::fmt` becomes `app::Q::fmt`.
pub(crate) fn without_trait(name: &str) -> Option<String> {
    let inside = name.strip_prefix('<')?;
    let (inside, rest) = inside.split_at(closing_bracket(inside)?);
    let (self_type, _) = split_outside_brackets(inside, " as ")?;
    Some(format!("{self_type}{}", &rest[1..]))
}

/// `<app::Q as app::Tr<u8>>::go` gives `app::Tr<u8>`.
pub(crate) fn trait_of(name: &str) -> Option<&str> {
    let inside = name.strip_prefix('<')?;
    Some(split_outside_brackets(&inside[..closing_bracket(inside)?], " as ")?.1)
}

/// Whether both are methods, with neither their trait nor their type in common, whatever their modules.
pub(crate) fn are_unrelated_methods(one: &str, other: &str) -> bool {
    let parts = |name: &str| {
        let plain = without_generics(name);
        let inside = plain.strip_prefix('<')?;
        let (self_type, of_trait) = split_outside_brackets(&inside[..closing_bracket(inside)?], " as ")?;
        Some([self_type, of_trait].map(|path| last_segment(path).to_owned()))
    };
    parts(one).zip(parts(other)).is_some_and(|(one, other)| one[0] != other[0] && one[1] != other[1])
}

/// `a::Q<b::R<u8>, u16>::go` gives `b::R<u8>`.
pub(crate) fn first_argument(name: &str) -> Option<&str> {
    let arguments = arguments(name)?;
    Some(split_outside_brackets(arguments, ",").map_or(arguments, |(first, _)| first))
}

/// The first list of generic arguments in a name, without its brackets.
fn arguments(name: &str) -> Option<&str> {
    let (start, _) = name.match_indices('<').find(|&(start, _)| takes_arguments(&name[..start]))?;
    let inside = &name[start + 1..];
    Some(&inside[..closing_bracket(inside)?])
}

/// The compiler merges functions that have the same code. Of their names, a caller most likely used one of its own
/// crate, and there one of its own module.
pub(crate) fn nearest<'a>(name: &'a str, aliases: &'a [String], caller: &str) -> &'a str {
    fn path(name: &str) -> impl Iterator<Item = &str> {
        name.trim_start_matches('<').split("::")
    }
    let shared =
        |name: &str| path(name).zip(path(caller)).take_while(|(ours, theirs)| ours == theirs).count();
    let others = aliases.iter().filter(|&alias| alias != caller);
    others.fold(name, |best, alias| if shared(alias) > shared(best) { alias } else { best })
}

/// A name that fits in a sentence.
pub(crate) fn short_name(name: &str) -> String {
    shortened(name, WIDTH_IN_A_SENTENCE).into_owned()
}

/// Cuts the generic arguments out of a name that is longer than `width`, then its middle.
pub(crate) fn shortened(name: &str, width: usize) -> Cow<'_, str> {
    if name.chars().count() <= width {
        return name.into();
    }
    if let Some(short) = overloads::shortened(name, width) {
        return short.into();
    }
    let plain = without_generics(name);
    let marked = if plain.len() < name.len() { format!("{plain}<…>") } else { plain.into_owned() };
    without_middle(&marked, width).into()
}

fn without_middle(text: &str, width: usize) -> String {
    let characters: Vec<char> = text.chars().collect();
    if characters.len() <= width {
        return text.to_owned();
    }
    let (head, tail) = (&characters[..width / 3], &characters[characters.len() - (width - width / 3 - 1)..]);
    head.iter().chain(&['…']).chain(tail).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generic_arguments_go_and_the_trait_stays() {
        assert_eq!(
            without_generics("<a::Q<fn() -> u8> as Tr<u8>>::go<u16>::{{closure}}"),
            "<a::Q as Tr>::go::{{closure}}"
        );
        assert_eq!(last_segment("<a::Q as b::Tr>::go::{{closure}}"), "go::{{closure}}");
    }

    #[test]
    fn a_merged_function_goes_by_the_name_that_is_nearest_to_its_caller() {
        let aliases = ["app::net::len", "app::ui::len"].map(str::to_owned);
        let names =
            ["app::ui::draw", "app::main", "log::write"].map(|it| nearest("alloc::len", &aliases, it));
        assert_eq!(names, ["app::ui::len", "app::net::len", "alloc::len"]);
    }

    #[test]
    fn closures_are_found_in_tuples_and_in_arguments() {
        let glue = "drop<(a::run<b::stop::{{closure}}>::{{closure}}, c::Timed<a::Q::go::{{closure}}, u8>)>";
        let found = ["a::run::{{closure}}", "b::stop::{{closure}}", "a::Q::go::{{closure}}"];
        assert_eq!(Vec::from_iter(closures_in(glue)), found);
    }
}
