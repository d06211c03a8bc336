//! Rust source as a flat list of tokens.
//!
//! Tokens are enough to find declarations, so this needs no parser that must know the newest syntax.

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};

/// A word, a literal, a bracket, or one character of an operator.
#[derive(Clone)]
pub(super) struct Token {
    pub text: String,
    pub line: u64,
}

/// Comments are left out, also those that document. A file that is no valid Rust has no tokens.
pub(super) fn of(source: &str) -> Vec<Token> {
    let token = |text: String, span: Span| Token { text, line: span.start().line as u64 };
    let mut tokens = Vec::<Token>::new();
    let mut open = vec![(source.parse::<TokenStream>().unwrap_or_default().into_iter(), None)];
    while let Some((trees, closer)) = open.last_mut() {
        match trees.next() {
            Some(TokenTree::Group(group)) => {
                let [opener, closer] = match group.delimiter() {
                    Delimiter::Brace => ["{", "}"],
                    Delimiter::Bracket => ["[", "]"],
                    Delimiter::Parenthesis | Delimiter::None => ["(", ")"],
                };
                let is_doc = || group.stream().into_iter().next().is_some_and(|it| it.to_string() == "doc");
                if opener == "[" && tokens.last().is_some_and(|last| last.is("#")) && is_doc() {
                    tokens.pop();
                    continue;
                }
                tokens.push(token(opener.to_owned(), group.span_open()));
                open.push((group.stream().into_iter(), Some(token(closer.to_owned(), group.span_close()))));
            }
            Some(tree) => {
                tokens.push(token(tree.to_string().trim_start_matches("r#").to_owned(), tree.span()))
            }
            None => {
                tokens.extend(closer.take());
                open.pop();
            }
        }
    }
    tokens
}

impl Token {
    pub fn is(&self, text: &str) -> bool {
        self.text == text
    }

    pub fn is_any(&self, texts: &[&str]) -> bool {
        texts.contains(&&*self.text)
    }

    pub fn is_word(&self) -> bool {
        self.text.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && !self.text.ends_with(['"', '\'', '#'])
    }

    fn opens(&self) -> bool {
        self.is_any(&["(", "[", "{"])
    }

    fn closes(&self) -> bool {
        self.is_any(&[")", "]", "}"])
    }
}

/// Tokens are equal whatever their lines.
impl PartialEq for Token {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

/// The place after the token at `start`, or after the whole group if it opens one.
pub(super) fn after(tokens: &[Token], start: usize) -> usize {
    let mut depth = 0_usize;
    let last = tokens[start..].iter().position(|token| {
        depth = (depth + usize::from(token.opens())).saturating_sub(token.closes().into());
        depth == 0
    });
    last.map_or(tokens.len(), |last| start + last + 1)
}

/// The places from `start` on that are inside no further brackets, up to the end of the enclosing group.
pub(super) fn siblings(tokens: &[Token], start: usize) -> impl Iterator<Item = usize> {
    let is_inside = |place: &usize| tokens.get(*place).is_some_and(|token| !token.closes());
    std::iter::successors(Some(start).filter(is_inside), move |&place| {
        Some(after(tokens, place)).filter(is_inside)
    })
}

/// As `siblings`, without those between angle brackets. It is for types, in which `<` is no operator.
pub(super) fn outside_angles(tokens: &[Token], start: usize) -> impl Iterator<Item = usize> {
    let mut depth = 0_usize;
    siblings(tokens, start).filter(move |&place| {
        let closes = tokens[place].is(">") && !tokens[..place].last().is_some_and(|it| it.is("-"));
        depth = (depth + usize::from(tokens[place].is("<"))).saturating_sub(closes.into());
        depth == 0 && !closes
    })
}
