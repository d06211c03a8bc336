//! The functions, types and constants of one source file, with their variables, fields and variants.

use std::ops::Range;

use super::tokens::{self, Token, after, outside_angles, siblings};
use crate::location::Location;

/// Limits the items inside each other. The search for the end of each takes a pass over it.
const MOST_NESTING: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum ItemKind {
    Function,
    Struct,
    Enum,
    /// A `const`, a `static`, an alias of a type or a macro.
    Constant,
}

#[derive(Clone)]
pub(super) struct Item {
    pub kind: ItemKind,
    pub name: String,
    /// The type of its `impl`, or its trait.
    pub owner: Option<String>,
    /// As in `app::queue::Queue::pop`.
    pub path: String,
    pub location: Location,
    /// With its attributes, and without the items inside it.
    pub tokens: Vec<Token>,
    /// Where a function's signature ends.
    pub body: usize,
    pub bindings: Vec<Binding>,
}

/// A `let`, a field or a variant.
#[derive(Clone)]
pub(super) struct Binding {
    pub name: String,
    pub line: u64,
    /// Where its tokens are, among those of its item.
    pub range: Range<usize>,
}

/// An item, an `impl` or a module that the walk is inside.
struct Scope {
    end: usize,
    path: String,
    owner: Option<String>,
    item: Option<usize>,
}

/// `module` is the path of the file's module.
pub(super) fn items(file: &str, module: &str, source: &str) -> Vec<Item> {
    let tokens = tokens::of(source);
    let mut items = Vec::<Item>::new();
    let mut scopes = vec![Scope { end: usize::MAX, path: module.to_owned(), owner: None, item: None }];
    // The attributes and qualifiers of an item are those since the last statement or item.
    let mut start = 0;
    for (place, token) in tokens.iter().enumerate() {
        scopes.truncate(scopes.partition_point(|scope| scope.end > place));
        let Some(outer) = scopes.last() else { break };
        let declared = declaration(&tokens, place).filter(|_| scopes.len() < MOST_NESTING);
        if let Some((kind, name, end)) = declared {
            let path = format!("{}::{}", outer.path, name.text);
            let item = kind.map(|kind| {
                let outer_item = outer.item.map(|it| &mut items[it].tokens);
                outer_item.into_iter().for_each(|it| it.truncate(it.len().saturating_sub(place - start)));
                items.push(Item {
                    kind,
                    name: name.text.clone(),
                    owner: outer.owner.clone(),
                    path: path.clone(),
                    location: Location { file: file.to_owned(), line: name.line },
                    tokens: tokens[start..place].to_vec(),
                    body: 0,
                    bindings: Vec::new(),
                });
                items.len() - 1
            });
            let owner = token.is_any(&["impl", "trait"]).then(|| name.text.clone());
            scopes.push(Scope { end, path, owner, item });
        }
        if let Some(item) = scopes.last().and_then(|scope| scope.item) {
            items[item].tokens.push(token.clone());
        }
        if token.is_any(&[";", "{", "}"]) {
            start = place + 1;
        }
    }
    items.iter_mut().for_each(Item::find_bindings);
    items
}

/// What the keyword at `place` declares: the kind, which a module or an `impl` lacks, the name, and the end.
fn declaration(tokens: &[Token], place: usize) -> Option<(Option<ItemKind>, &Token, usize)> {
    let follows = |texts: &[&str]| tokens[..place].last().is_some_and(|before| before.is_any(texts));
    let name = || tokens[place + 1..].iter().find(|it| !it.is_any(&["mut", "!"])).filter(|it| it.is_word());
    let end_at = |enders: &[&str]| {
        siblings(tokens, place).find(|&it| tokens[it].is_any(enders)).map(|it| after(tokens, it))
    };
    let kind = match &*tokens[place].text {
        "fn" => Some(ItemKind::Function),
        "struct" => Some(ItemKind::Struct),
        "union" if !follows(&[".", ":", "fn"]) => Some(ItemKind::Struct),
        "enum" => Some(ItemKind::Enum),
        "macro_rules" => Some(ItemKind::Constant),
        "mod" | "trait" => None,
        "const" | "static" | "type" if !follows(&["*", "<", ",", "'", "raw"]) => {
            let name = name().filter(|name| !name.is_any(&["fn", "unsafe", "async", "extern", "move"]))?;
            return Some((Some(ItemKind::Constant), name, end_at(&[";"])?));
        }
        "impl" if place == 0 || follows(&["}", ";", "]", "{", "unsafe"]) => {
            let header = outside_angles(tokens, place + 1).map(|it| &tokens[it]);
            let name =
                header.take_while(|it| !it.is_any(&["{", "where"])).filter(|it| it.is_word()).last()?;
            return Some((None, name, end_at(&["{"])?));
        }
        _ => return None,
    };
    Some((kind, name()?, end_at(&[";", "{"])?))
}

impl Item {
    pub fn text_of(&self, binding: &Binding) -> &[Token] {
        &self.tokens[binding.range.clone()]
    }

    pub fn signature(&self) -> &[Token] {
        &self.tokens[..self.body]
    }

    pub fn is_type(&self) -> bool {
        matches!(self.kind, ItemKind::Struct | ItemKind::Enum)
    }

    pub fn is_async(&self) -> bool {
        self.signature().iter().any(|token| token.is("async"))
    }

    pub fn at(&self, line: u64) -> Location {
        Location { file: self.location.file.clone(), line }
    }

    /// Whether an `.await` follows the variable in its block.
    pub fn awaits_after(&self, binding: &Binding) -> bool {
        let rest = siblings(&self.tokens, binding.range.end).last();
        let end = rest.map_or(binding.range.end, |last| after(&self.tokens, last));
        self.tokens[binding.range.end..end].iter().any(|token| token.is_any(&["await", "select", "join"]))
    }

    fn find_bindings(&mut self) {
        let tokens = &self.tokens;
        let last_group = siblings(tokens, 0).filter(|&it| tokens[it].is_any(&["{", "("])).last();
        self.body = last_group.filter(|&it| tokens[it].is("{")).unwrap_or(tokens.len());
        self.bindings = match last_group {
            Some(group) if self.is_type() => members(tokens, group),
            _ => (0..tokens.len()).filter_map(|place| variable(tokens, place)).collect(),
        };
    }
}

fn variable(tokens: &[Token], place: usize) -> Option<Binding> {
    if !tokens[place].is("let") || tokens[..place].last().is_some_and(|it| it.is_any(&["if", "while", "&"])) {
        return None;
    }
    let is_name =
        |it: &&Token| it.is_word() && !it.is_any(&["mut", "ref"]) && !it.text.starts_with(char::is_uppercase);
    let end = siblings(tokens, place).find(|&it| tokens[it].is(";"))?;
    let name = tokens[place + 1..end].iter().find(is_name)?;
    Some(Binding { name: name.text.clone(), line: name.line, range: place..end })
}

/// The fields or variants inside the bracket at `group`. The fields of a tuple struct are named by their numbers.
fn members(tokens: &[Token], group: usize) -> Vec<Binding> {
    let places = Vec::from_iter(outside_angles(tokens, group + 1));
    let (mut members, close) = (Vec::new(), after(tokens, group) - 1);
    let mut parts = places.split_inclusive(|&it| tokens[it].is(",")).peekable();
    while let Some(part) = parts.next() {
        let end = parts.peek().map_or(close, |next| next[0]);
        let Some(&first) =
            part.iter().find(|&&it| !tokens[it].is_any(&["#", "pub", "("]) && !is_attribute(tokens, it))
        else {
            continue;
        };
        let name = if tokens[group].is("(") { members.len().to_string() } else { tokens[first].text.clone() };
        let end = end - usize::from(tokens[end - 1].is(","));
        members.push(Binding { name, line: tokens[first].line, range: first..end.max(first) });
    }
    members
}

fn is_attribute(tokens: &[Token], place: usize) -> bool {
    tokens[place].is("[") && tokens[place - 1].is("#")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_have_their_paths_and_bindings_their_lines() {
        let source = "/// A frame.
            pub enum Frame<const N: usize> { #[default] Null,
                Pair(Map<u8, fn() -> u8>, u8), Named { at: u8 } }
            struct Id(pub [u8; 4], u8);
            mod inner { impl<T: Into<u8>> fmt::Debug for Queue<T> where T: Copy {
                #[inline] async fn pop(&self) -> impl Sized {
                    const MOST: usize = 4;
                    let mut first: *const u8 = { let nested = 1; nested };
                    if let Some(other) = first {}
                }
            } }";
        let outline = |item: &Item| {
            let bindings = item.bindings.iter().map(|it| format!(" {}:{}", it.name, it.line));
            format!("{}:{}{}", item.path, item.location.line, String::from_iter(bindings))
        };
        assert_eq!(
            Vec::from_iter(items("a.rs", "app", source).iter().map(outline)),
            [
                "app::Frame:2 Null:2 Pair:3 Named:3",
                "app::Id:4 0:4 1:4",
                "app::inner::Queue::pop:6 first:8 nested:8",
                "app::inner::Queue::pop::MOST:7"
            ]
        );
    }
}
