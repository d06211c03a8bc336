//! Lists the functions in a Rust source file, and which of them may get machine code only in the crates that call
//! them.
//!
//! Tokens are enough for an estimate, so this needs no parser that must know the newest syntax.
//! Functions that macros write are not listed.

use std::collections::BTreeSet;

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};

pub(super) struct Declared {
    pub name: String,
    /// Whether the function may get machine code only in the crates that call it. That holds for one that is generic,
    /// async or `#[inline]`, and for a public one that the compiler finds small enough to inline.
    pub may_lack_code: bool,
    /// The length of its signature and body.
    pub tokens: usize,
    /// Every identifier in its signature and body. The names of its callees are among them.
    pub mentions: BTreeSet<String>,
}

pub(super) fn functions(source: &str) -> Vec<Declared> {
    let mut functions = Vec::new();
    let mut scopes = vec![(source.parse::<TokenStream>().unwrap_or_default(), false)];
    while let Some((scope, is_generic)) = scopes.pop() {
        let tokens: Vec<_> = scope.into_iter().collect();
        for item in tokens.split_inclusive(|token| is_punct(token, ';') || block(token).is_some()) {
            let Some(body) = item.last().and_then(block).filter(|_| !is_conditional(item)) else { continue };
            let is_keyword = |token| ["fn", "impl", "trait", "mod"].iter().any(|word| is_word(token, word));
            let Some(start) = item.iter().position(is_keyword) else { continue };
            let (qualifiers, rest) = item.split_at(start);
            match rest {
                [keyword, TokenTree::Ident(name), signature @ ..] if is_word(keyword, "fn") => {
                    let may_lack_code = is_generic
                        || has_parameters(signature)
                        || takes_impl_trait(signature)
                        || qualifiers.iter().any(|token| is_word(token, "async") || is_word(token, "pub"))
                        || attributes(qualifiers).any(|it| it == "inline" || it == "inline(always)");
                    let words = flattened(signature);
                    let mentions = words.iter().filter(|it| matches!(it, TokenTree::Ident(_)));
                    functions.push(Declared {
                        name: name.to_string().trim_start_matches("r#").to_owned(),
                        may_lack_code,
                        tokens: words.len(),
                        mentions: mentions.map(ToString::to_string).collect(),
                    });
                }
                // A trait's provided methods are generic over `Self`.
                [keyword, header @ ..] => {
                    scopes.push((body.stream(), is_word(keyword, "trait") || has_parameters(header)));
                }
                [] => {}
            }
        }
    }
    functions
}

/// Whether the tokens start with `<…>`, and that holds more than lifetimes.
fn has_parameters(tokens: &[TokenTree]) -> bool {
    let inside = tokens.windows(2).take_while(|pair| !is_punct(&pair[0], '>'));
    tokens.first().is_some_and(|first| is_punct(first, '<'))
        && inside.into_iter().any(|pair| matches!(pair[1], TokenTree::Ident(_)) && !is_punct(&pair[0], '\''))
}

fn takes_impl_trait(signature: &[TokenTree]) -> bool {
    let arguments = signature.iter().find(|token| matches!(token, TokenTree::Group(_)));
    flattened(arguments.map_or(&[], std::slice::from_ref)).iter().any(|token| is_word(token, "impl"))
}

/// Whether the build may have left the item out. The source alone does not tell, so it is not listed.
fn is_conditional(item: &[TokenTree]) -> bool {
    attributes(item).any(|it| it == "test" || it.starts_with("cfg("))
}

/// What is inside each `#[…]`, without spaces.
fn attributes(tokens: &[TokenTree]) -> impl Iterator<Item = String> {
    tokens.windows(2).filter_map(|pair| match pair {
        [hash, TokenTree::Group(group)] if is_punct(hash, '#') => {
            Some(group.stream().to_string().replace(' ', ""))
        }
        _ => None,
    })
}

/// The tokens with all those inside their brackets, in no particular order.
fn flattened(tokens: &[TokenTree]) -> Vec<TokenTree> {
    let (mut all, mut pending) = (Vec::new(), tokens.to_vec());
    while let Some(token) = pending.pop() {
        if let TokenTree::Group(group) = &token {
            pending.extend(group.stream());
        }
        all.push(token);
    }
    all
}

fn block(token: &TokenTree) -> Option<&Group> {
    match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => Some(group),
        _ => None,
    }
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

fn is_punct(token: &TokenTree, character: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == character)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn generic_async_inline_and_public_functions_may_lack_code() {
        let source = "
            fn plain<'a, 'b: 'a>(text: &'a str) -> impl Sized { \"fn quoted<T>() {}\" }
            #[inline(never)] fn apart() {}
            impl<'a> Reader<'a> { fn method(&self) {} fn typed<T>() {} }
            mod inner { async fn waits() {} pub fn open() {} #[inline] fn small() {} }
            impl<const N: usize> Ring<N> { fn push(&self) {} }
            fn calls(callback: &[impl Fn()]) {}
            trait Visit { fn required(&self); fn provided(&self) {} }
            struct Table { entry: fn(u8) }
            macro_rules! make { () => { fn made<T>() {} } }
            #[cfg(test)] mod tests { fn helper<T>() {} }";
        let names = |may_lack_code| {
            let functions = functions(source).into_iter().filter(|it| it.may_lack_code == may_lack_code);
            Vec::from_iter(functions.map(|it| it.name).collect::<BTreeSet<_>>())
        };
        assert_eq!(names(false), ["apart", "method", "plain"]);
        assert_eq!(names(true), ["calls", "open", "provided", "push", "small", "typed", "waits"]);
    }
}
