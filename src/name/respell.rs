//! One spelling for a Rust path, whichever way the compiler mangled it.

use std::borrow::Cow;

use super::brackets::{closing_bracket, is_word, split_outside_brackets, takes_arguments};

/// Rewrites a Rust path from either mangling to the spelling that reports use.
///
/// Closure numbers go, since the legacy mangling has none and an inserted closure shifts them.
pub(crate) fn respell(demangled: &str) -> String {
    let text = impl_block_as_type(demangled);
    let mut spelled = String::with_capacity(text.len());
    // For each open `<`: its place in `spelled`, if it may have to be removed, as when `<app::Q>::go` becomes
    // `app::Q::go`.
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

/// As `respell`, for a type name from debug info. There the state of a closure or an `async fn` has a name such as
/// `{closure_env#0}`, which becomes `{{closure}}`.
pub(crate) fn respell_type(name: &str) -> String {
    let bodies = ["closure", "async_fn", "async_block"];
    let kinds =
        bodies.into_iter().flat_map(|body| [format!("{{{{{body}_env}}}}"), format!("{{{{{body}}}}}")]);
    kinds.fold(respell(name), |name, kind| name.replace(&kind, "{{closure}}"))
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
}
