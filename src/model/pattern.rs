//! The patterns by which users name functions.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};
use wildmatch::WildMatchPattern;

use super::{Batch, Function, backtrace};
use crate::name::{self, Printed};

/// A longer pattern gets no spell check: the edit distance takes time and memory by the square of the length.
const LONGEST_SPELL_CHECKED: usize = 256;
const MOST_SPELL_CHECKED: usize = 10;

/// How much higher a program's addresses are in a debugger: not at all, or where Linux loads it without
/// randomisation on x86-64 and on AArch64.
pub(crate) const DEBUGGER_OFFSETS: [u64; 3] = [0, 0x5555_5555_4000, 0xAAAA_AAAA_0000];

/// `*` is the only wildcard: `?` and `[` occur in names.
type Glob = WildMatchPattern<'*', '\0'>;

/// A function's name in either mangling's spelling, with `*` for any text.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(crate) struct Pattern {
    text: String,
    whole: Glob,
    plain: Glob,
    names_types: bool,
    /// Set where the user gave an address or a hash: of several namesakes, only the one with this symbol matches.
    symbol: Option<String>,
}

/// The ways to write one function's names, worked out once for all patterns.
pub(crate) struct Spellings<'a> {
    whole: Vec<Cow<'a, str>>,
    plain: Vec<String>,
    names_types: bool,
    /// The `async fn`s that were inlined into it.
    inlined: Vec<String>,
    symbols: &'a [String],
}

impl Pattern {
    /// Resolves a pattern that was pasted from a debugger: an address, or a symbol with its hash, module, offset or
    /// suffix. If the batch lacks the hash, as after a rebuild, the name alone is matched.
    pub fn in_batch(self, batch: &Batch) -> Self {
        let functions = || batch.functions().map(|(_, function)| function);
        let matches_any = |pattern: &Self| functions().any(|it| pattern.matches(&Spellings::of(it)));
        let printed = Printed::parse(&self.text);
        let exact = match backtrace::address(self.text.trim()) {
            Some(address) => DEBUGGER_OFFSETS.iter().find_map(|&offset| {
                functions()
                    .find(|it| it.code().is_some_and(|code| code.contains(&address.wrapping_sub(offset))))
            }),
            None => printed.mark.as_ref().and_then(|mark| functions().find(|it| it.has_mark(mark))),
        };
        match exact {
            Some(function) => Self {
                text: self.text,
                symbol: function.symbols.first().cloned(),
                ..function.name.clone().into()
            },
            None if matches_any(&self) => self,
            None => Some(Self::from(printed.pattern())).filter(matches_any).unwrap_or(self),
        }
    }

    pub fn matches(&self, function: &Spellings<'_>) -> bool {
        self.names_it(function) || self.is_inlined_into(function)
    }

    /// Whether the pattern names an `async fn` that was inlined into the function. A pattern with `*` never does, or
    /// `app::*` would match the frames of the executor.
    pub fn is_inlined_into(&self, function: &Spellings<'_>) -> bool {
        function.inlined.iter().any(|name| self.plain.matches(name)) && !self.text.contains('*')
    }

    /// Whether the pattern matches one of the function's own names. The legacy mangling drops the type arguments of an
    /// instance, so those are compared only if both the pattern and the name have them.
    pub fn names_it(&self, function: &Spellings<'_>) -> bool {
        if let Some(symbol) = self.symbol.as_ref().filter(|_| !function.symbols.is_empty()) {
            return function.symbols.contains(symbol);
        }
        function.whole.iter().any(|name| self.whole.matches(name) || *name == self.text)
            || !(self.names_types && function.names_types)
                && function.plain.iter().any(|name| self.plain.matches(name))
    }

    /// The spellings of the pattern that `matches` compares names with.
    pub(super) fn spellings(&self) -> [String; 3] {
        [self.text.clone(), self.whole.to_string(), self.plain.to_string()]
    }

    /// Says which of `hosts` stand for the `async fn` that the pattern names, if that was inlined.
    pub fn explain_inlining(&self, hosts: &[&Function]) -> Option<String> {
        let hosts = hosts.iter().filter(|function| self.is_inlined_into(&Spellings::of(function)));
        let names = hosts.map(|it| format!("`{}`", name::shortened(&it.name, name::WIDTH_IN_A_SENTENCE)));
        let names = Vec::from_iter(BTreeSet::from_iter(names)).join(" and ");
        (!names.is_empty())
            .then(|| format!("`{self}` is inlined into {names}, and so stands for all of that frame"))
    }

    /// Says that the pattern matches nothing, and what the cause may be.
    pub fn explain_no_match(&self, batch: &Batch) -> String {
        if backtrace::address(self.text.trim()).is_some() {
            return format!(
                "`{self}` is in no function: the address is of another build or library, or the system moved the program. `cargo frame-diff trace` finds out by how much."
            );
        }
        let nearest = self
            .nearest(batch.functions().map(|(_, function)| function))
            .map(|name| format!(" Did you mean `{name}`?"));
        format!(
            "`{self}` matches no function: it may be inlined (see `#[inline(never)]`), generic and never instantiated, or renamed.{}",
            nearest.unwrap_or_default()
        )
    }

    /// As `explain_no_match` for each. Only the first few get a suggestion, which takes a pass over all names.
    pub fn explain_no_matches<'a>(patterns: impl Iterator<Item = &'a Self>, batch: &Batch) -> Vec<String> {
        let explain = |(place, pattern): (usize, &Self)| match place < MOST_SPELL_CHECKED {
            true => pattern.explain_no_match(batch),
            false => format!("`{pattern}` matches no function"),
        };
        patterns.enumerate().map(explain).collect()
    }

    fn nearest<'a>(&self, functions: impl Iterator<Item = &'a Function>) -> Option<&'a str> {
        let wanted = name::without_generics(&self.text);
        let scored = functions.filter_map(|function| {
            let plain = name::without_generics(&function.name);
            let distance = if name::last_segment(&plain) == name::last_segment(&wanted) {
                0
            } else if wanted.len() <= LONGEST_SPELL_CHECKED && plain.len().abs_diff(wanted.len()) <= 2 {
                strsim::damerau_levenshtein(&plain, &wanted)
            } else {
                return None;
            };
            (distance <= 2).then_some(((distance, function.origin), function.name.as_str()))
        });
        scored.min().map(|(_, name)| name)
    }
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        let whole = name::respell(text.trim());
        let plain = name::without_generics(&whole);
        Self {
            names_types: names_types(&whole, &plain),
            plain: Glob::new(&plain),
            whole: Glob::new(&whole),
            symbol: None,
            text,
        }
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.text
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

impl<'a> Spellings<'a> {
    pub fn of(function: &'a Function) -> Self {
        let names = || function.names().chain(function.async_fn.as_deref());
        let mut whole: Vec<Cow<'a, str>> = names().map(Cow::from).collect();
        whole.extend(names().filter_map(name::without_trait).map(Cow::from));
        let mut plain: Vec<String> =
            whole.iter().map(|name| name::without_generics(name).into_owned()).collect();
        let names_types = names_types(&function.name, &plain[0]);
        let bare: Vec<_> = plain.iter().map(|name| name::without_parameters(name).to_owned()).collect();
        plain.extend(bare);
        plain.dedup();
        let inlined =
            function.inlined_async_fns.iter().flat_map(|it| [Some(it.clone()), name::without_trait(it)]);
        Self { whole, plain, names_types, inlined: inlined.flatten().collect(), symbols: &function.symbols }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &str> {
        self.whole
            .iter()
            .map(|name| &**name)
            .chain(self.plain.iter().chain(&self.inlined).map(String::as_str))
    }
}

/// Whether a name has generic arguments that are real types, and not just parameters such as `T`.
fn names_types(whole: &str, plain: &str) -> bool {
    let lower_words = |text: &str| {
        text.split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|word| word.starts_with(|c: char| c.is_lowercase() || c.is_numeric()))
            .count()
    };
    lower_words(whole) > lower_words(plain)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Frame;

    fn matches(pattern: &str, name: &str) -> bool {
        Pattern::from(pattern.to_owned())
            .matches(&Spellings::of(&Function::new(name.to_owned(), Frame::Unknown)))
    }

    #[test]
    fn a_pattern_outlives_a_change_of_mangling() {
        for (pattern, name) in [
            ("<app::Q>::go", "app::Q::go"),
            ("app::f::{closure#1}", "app::f::{{closure}}"),
            ("app::f", "app::f<u8>"),
            ("app::f::<u8>", "app::f"),
            ("app::Q<T>::go", "app::Q<u8>::go"),
            ("app::Q<u8>::go", "app::Q<T>::go"),
            ("app::*", "<app::Q as core::fmt::Debug>::fmt"),
            ("Ring::pop", "Ring<Packet>::pop(int)"),
        ] {
            assert!(matches(pattern, name), "{pattern} on {name}");
        }
    }

    #[test]
    fn a_pattern_matches_whole_names_and_the_types_it_gives() {
        for (pattern, name) in [
            ("app::f", "app::f2"),
            ("f", "app::f"),
            ("app::f", "app::f::{{closure}}"),
            ("app::f<u8>", "app::f<u16>"),
            ("app::f<64>", "app::f<4096>"),
            ("app::*", "core::drop<app::Q>"),
        ] {
            assert!(!matches(pattern, name), "{pattern} on {name}");
        }
    }
}
