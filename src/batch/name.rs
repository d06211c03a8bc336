//! One spelling for a function, whichever way the compiler mangled it.

use std::borrow::Cow;
use std::fmt::{self, Write};

/// Starts the name of code that the compiler cut out of its callers. The number after it means nothing.
pub(crate) const OUTLINED: &str = "OUTLINED_FUNCTION";
const CLOSURE: &str = "{{closure}}";
/// What compilers append to a function that they cloned, split or renamed.
const SUFFIXES: &[&str] =
    &["__uniq", "cold", "constprop", "isra", "llvm", "localalias", "lto_priv", "part", "specialized", "warm"];
/// A part of a C++ symbol can repeat an earlier one twice, so a few hundred bytes can stand for gigabytes.
const MOST_EXPANSION: usize = 1_000;

pub(crate) struct Demangled {
    pub name: String,
    pub crate_name: Option<String>,
}

pub(crate) fn demangle(symbol: &str) -> Demangled {
    let symbol = if symbol.starts_with(OUTLINED) { OUTLINED } else { without_suffixes(symbol) };
    let is_cpp = symbol.starts_with("_Z") && !has_rust_hash(symbol);
    let mut text = String::with_capacity(symbol.len());
    if is_cpp && let Some(name) = demangle_cpp(symbol) {
        Demangled { name, crate_name: None }
    } else if symbol.starts_with('_')
        && rustc_demangle::try_demangle(symbol).is_ok_and(|name| write!(text, "{name:#}").is_ok())
    {
        Demangled {
            crate_name: v0_crate(symbol).or_else(|| crate_of(&text)).map(str::to_owned),
            name: respell(&text),
        }
    } else {
        // A PDB gives a private function's path as it is.
        let crate_name = leading_crate(symbol).map(str::to_owned);
        Demangled { name: symbol.to_owned(), crate_name }
    }
}

fn demangle_cpp(symbol: &str) -> Option<String> {
    let options = cpp_demangle::DemangleOptions::new().no_return_type();
    let mut name = Bounded { text: String::new(), most: symbol.len().saturating_mul(MOST_EXPANSION) };
    cpp_demangle::Symbol::new(symbol).ok()?.structured_demangle(&mut name, &options).ok()?;
    Some(name.text)
}

/// A text that refuses to grow past a length.
struct Bounded {
    text: String,
    most: usize,
}

impl Write for Bounded {
    fn write_str(&mut self, part: &str) -> fmt::Result {
        if self.text.len() + part.len() > self.most { Err(fmt::Error) } else { self.text.write_str(part) }
    }
}

fn has_rust_hash(symbol: &str) -> bool {
    let tail = symbol.len().checked_sub(20).and_then(|start| symbol.get(start..));
    tail.is_some_and(|tail| tail.starts_with("17h") && tail.ends_with('E'))
}

fn without_suffixes(symbol: &str) -> &str {
    let mut rest = symbol.split_once('@').map_or(symbol, |(unversioned, _)| unversioned);
    while let Some((stem, last)) = rest.rsplit_once('.')
        && !last.is_empty()
        && (last.bytes().all(|byte| byte.is_ascii_digit())
            || SUFFIXES.contains(&last)
            || stem.ends_with(".llvm"))
    {
        rest = stem;
    }
    if rest.is_empty() { symbol } else { rest }
}

/// A v0 symbol starts with the path of its definition, which for an impl the demangled name drops.
fn v0_crate(symbol: &str) -> Option<&str> {
    let mut rest = symbol.strip_prefix("_R")?;
    loop {
        let (tag, after) = rest.split_at_checked(1)?;
        let without_disambiguator =
            || if after.starts_with('s') { Some(after.split_once('_')?.1) } else { Some(after) };
        rest = match tag {
            "N" => after.get(1..)?,
            "I" => after,
            "M" | "X" => without_disambiguator()?,
            "C" => {
                let named = without_disambiguator()?;
                let (length, name) = named.split_at(named.find(|c: char| !c.is_ascii_digit())?);
                return name.strip_prefix('_').unwrap_or(name).get(..length.parse().ok()?);
            }
            _ => return None,
        };
    }
}

/// The crate that defines a function. An impl belongs to its type's crate or to its trait's.
fn crate_of(demangled: &str) -> Option<&str> {
    let Some(inside) = demangled.strip_prefix('<') else { return leading_crate(demangled) };
    let inside = &inside[..closing_bracket(inside)?];
    let (self_type, trait_path) = split_outside_brackets(inside, " as ").unwrap_or((inside, ""));
    let crates = [leading_crate(self_type), leading_crate(trait_path)].into_iter().flatten();
    crates.min_by_key(|name| matches!(*name, "core" | "alloc" | "std")).or(Some("core"))
}

fn leading_crate(path: &str) -> Option<&str> {
    let (start, _) = path.split('<').next()?.split_once("::")?;
    start.rsplit(|c| !is_word(c)).next().filter(|name| !name.is_empty())
}

/// Rewrites a Rust path from either mangling to the spelling that reports use.
///
/// Closure numbers go, since the legacy mangling has none and an inserted closure shifts them.
pub(super) fn respell(demangled: &str) -> String {
    let text = impl_block_as_type(demangled);
    let mut spelled = String::with_capacity(text.len());
    // For each open `<`: its place, if it may be the needless one of `<app::Q>::go`.
    let mut open: Vec<Option<usize>> = Vec::new();
    let mut rest = &*text;
    while let Some(position) = rest.bytes().position(|byte| matches!(byte, b'<' | b'>' | b'{' | b',' | b' '))
    {
        spelled.push_str(&rest[..position]);
        let (mark, mut after) = rest[position..].split_at(1);
        match mark {
            "<" => {
                if spelled.ends_with("::") {
                    spelled.truncate(spelled.len() - 2);
                }
                let is_path = after.starts_with(is_word) && !after.starts_with("fn(");
                open.push((is_path && !takes_arguments(&spelled)).then_some(spelled.len()));
                spelled.push('<');
            }
            ">" if spelled.ends_with(['-', '.']) => spelled.replace_range(spelled.len() - 1.., "->"),
            ">" => match open.pop().flatten() {
                Some(start) if after.starts_with("::") => drop(spelled.remove(start)),
                _ => spelled.push('>'),
            },
            "{" => after = respell_braces(after, &mut spelled),
            "," if !after.starts_with([' ', ')']) => spelled.push_str(", "),
            _ => {
                // Brackets are needed around `T as Trait` and `dyn Trait`.
                if let Some(innermost) = open.last_mut() {
                    *innermost = None;
                }
                spelled.push_str(mark);
            }
        }
        rest = after;
    }
    spelled + rest
}

/// `{closure#2}` becomes `{{closure}}`, and `::{shim:vtable#0}` becomes `{{vtable.shim}}`.
fn respell_braces<'a>(after_brace: &'a str, spelled: &mut String) -> &'a str {
    let numbered = after_brace.find(['{', '}']).map(|end| after_brace.split_at(end));
    let Some(((kind, _), after)) =
        numbered.and_then(|(inside, after)| inside.split_once('#').zip(after.strip_prefix('}')))
    else {
        spelled.push('{');
        return after_brace;
    };
    if let Some(shim) = kind.strip_prefix("shim:") {
        spelled.truncate(spelled.strip_suffix("::").unwrap_or(spelled).len());
        spelled.extend(["{{", shim, ".shim}}"]);
    } else {
        spelled.extend(["{{", kind, "}}"]);
    }
    after
}

/// The legacy mangling writes `app::io::<impl Read for Q>::go` where v0 has `<Q as Read>::go`.
fn impl_block_as_type(text: &str) -> Cow<'_, str> {
    let parts = split_outside_brackets(text, "::<impl ")
        .and_then(|(_, block)| Some(block.split_at(closing_bracket(block)?)));
    match parts {
        None => text.into(),
        Some((inside, rest)) => match split_outside_brackets(inside, " for ") {
            Some((trait_path, self_type)) => format!("<{self_type} as {trait_path}{rest}").into(),
            None => format!("<{inside}{rest}").into(),
        },
    }
}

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
    let mut owner = without_parameters(plain_name);
    while let Some(outer) = owner.strip_suffix(CLOSURE).and_then(|outer| outer.strip_suffix("::")) {
        owner = outer;
    }
    owner.rfind("::").map_or(plain_name, |position| &plain_name[position + 2..])
}

/// Whether a function of std, or an import, is called only to panic or to go on unwinding.
pub(crate) fn starts_panic(name: &str) -> bool {
    const UNWINDERS: [&str; 3] = ["_Unwind_Resume", "_Unwind_RaiseException", "_CxxThrowException"];
    const MARKS: [&str; 8] = [
        "core::panicking::",
        "std::panicking::begin",
        "::resume_unwind",
        "_fail",
        "::panic_",
        "::handle_error",
        "::handle_alloc_error",
        "::capacity_overflow",
    ];
    let is_marked = |name: &str| MARKS.iter().any(|mark| name.contains(mark));
    let is_in_std = ["core::", "alloc::", "std::"].iter().any(|start| name.starts_with(start));
    UNWINDERS.contains(&name)
        || (is_in_std
            && is_marked(name)
            && is_marked(&without_generics(name))
            && !name.contains("::panic_count"))
}

/// `Ring::pop(int) const` becomes `Ring::pop`.
pub(super) fn without_parameters(name: &str) -> &str {
    split_outside_brackets(name, "(").map(|(path, _)| path).filter(|path| !path.is_empty()).unwrap_or(name)
}

/// `<app::Q as Debug>::fmt` becomes `app::Q::fmt`.
pub(super) fn without_trait(name: &str) -> Option<String> {
    let inside = name.strip_prefix('<')?;
    let (inside, rest) = inside.split_at(closing_bracket(inside)?);
    let (self_type, _) = split_outside_brackets(inside, " as ")?;
    Some(format!("{self_type}{}", &rest[1..]))
}

/// Cuts the generic arguments out of a name that is longer than `width`, then its middle.
pub(crate) fn shortened(name: &str, width: usize) -> Cow<'_, str> {
    if name.chars().count() <= width {
        return name.into();
    }
    let plain = without_generics(name);
    let marked = if plain.len() < name.len() { format!("{plain}<…>") } else { plain.into_owned() };
    let characters: Vec<char> = marked.chars().collect();
    if characters.len() <= width {
        return marked.into();
    }
    let (head, tail) = (&characters[..width / 3], &characters[characters.len() - (width - width / 3 - 1)..]);
    head.iter().chain(&['…']).chain(tail).collect::<String>().into()
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn takes_arguments(before_bracket: &str) -> bool {
    before_bracket.ends_with(|c| is_word(c) || c == '}')
}

/// Each byte position of `text` with the number of angle brackets that are open before it.
fn nesting(text: &str) -> impl Iterator<Item = (usize, u8, usize)> {
    let mut previous = 0;
    text.bytes().enumerate().scan(0_usize, move |open, (position, byte)| {
        let before = *open;
        let is_arrow = matches!(std::mem::replace(&mut previous, byte), b'-' | b'.');
        match byte {
            b'<' => *open += 1,
            b'>' if is_arrow => return Some((position, b'-', before)),
            b'>' => *open = open.saturating_sub(1),
            _ => {}
        }
        Some((position, byte, before))
    })
}

/// The place of the `>` that closes a bracket opened just before `text`.
fn closing_bracket(text: &str) -> Option<usize> {
    nesting(text).find(|&(_, byte, open)| byte == b'>' && open == 0).map(|(position, ..)| position)
}

fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    if !text.contains(separator) {
        return None;
    }
    let (position, ..) = nesting(text).find(|&(position, _, open)| {
        open == 0 && text.as_bytes()[position..].starts_with(separator.as_bytes())
    })?;
    Some((&text[..position], &text[position + separator.len()..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_manglings_get_one_spelling() {
        for (legacy, v0, expected) in [
            ("app::Q::go", "<app::Q>::go", "app::Q::go"),
            ("app::f::{{closure}}", "app::f::{closure#3}", "app::f::{{closure}}"),
            ("app::io::<impl app::Q>::go", "<app::Q>::go", "app::Q::go"),
            ("app::io::<impl app::Tr for u8>::go", "<u8 as app::Tr>::go", "<u8 as app::Tr>::go"),
            ("core::slice::<impl [T]>::len", "<[T]>::len", "<[T]>::len"),
            (
                "drop<(u8,a::Q::go::{{closure}})>",
                "drop::<(u8, <a::Q>::go::{closure#0})>",
                "drop<(u8, a::Q::go::{{closure}})>",
            ),
            ("drop<fn() .> u8>", "drop::<fn() -> u8>", "drop<fn() -> u8>"),
            ("a::Map<K,V>::get", "<a::Map<K, V>>::get", "a::Map<K, V>::get"),
            ("a::call{{vtable.shim}}", "a::call::{shim:vtable#0}", "a::call{{vtable.shim}}"),
        ] {
            assert_eq!([respell(legacy), respell(v0), respell(expected)], [expected; 3]);
        }
    }

    #[test]
    fn hashes_and_compiler_suffixes_are_dropped() {
        for (symbol, expected) in [
            ("_ZN3app5parse17h0123456789abcdefE.llvm.123456", "app::parse"),
            ("_RNvCs1234_3app5parse.12", "app::parse"),
            ("parse.isra.0.constprop.3", "parse"),
            ("memcpy@@GLIBC_2.14", "memcpy"),
            ("_ZN4RingI6PacketLj8EE3popEv", "Ring<Packet, (unsigned int)8>::pop()"),
            ("RNvC", "RNvC"),
            ("OUTLINED_FUNCTION_12", "OUTLINED_FUNCTION"),
        ] {
            assert_eq!(demangle(symbol).name, expected);
        }
    }

    #[test]
    fn an_impl_belongs_to_the_crate_that_is_not_std() {
        for (name, expected) in [
            ("app::f", "app"),
            ("<&mut app::Q as core::fmt::Debug>::fmt", "app"),
            ("<alloc::vec::Vec<dep::X> as app::Tr>::go", "app"),
            ("<alloc::vec::Vec<app::X> as core::ops::Drop>::drop", "alloc"),
            ("<[u8]>::len", "core"),
        ] {
            assert_eq!(crate_of(name), Some(expected), "{name}");
        }
    }

    #[test]
    fn under_v0_an_impl_for_a_std_type_belongs_to_the_crate_that_has_it() {
        let from = demangle("_RNvXs0_NtCs1234_3app2iohINtNtCs5678_4core7convert4FromtE4from");
        assert_eq!(
            (&*from.name, from.crate_name.as_deref()),
            ("<u8 as core::convert::From<u16>>::from", Some("app"))
        );
    }

    #[test]
    fn generic_arguments_go_and_the_trait_stays() {
        assert_eq!(
            without_generics("<a::Q<fn() -> u8> as Tr<u8>>::go<u16>::{{closure}}"),
            "<a::Q as Tr>::go::{{closure}}"
        );
        assert_eq!(last_segment("<a::Q as b::Tr>::go::{{closure}}"), "go::{{closure}}");
    }
}
