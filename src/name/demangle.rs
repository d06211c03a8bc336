//! Turns a symbol into a name, and tells its crate.

use std::fmt::{self, Write};

use super::brackets::{closing_bracket, is_word, split_outside_brackets};
use super::respell::respell;

/// Starts the name of code that the compiler cut out of its callers. The number after it means nothing.
pub(crate) const OUTLINED: &str = "OUTLINED_FUNCTION";
/// What compilers append to a function that they cloned, split or renamed.
const SUFFIXES: &[&str] =
    &["__uniq", "cold", "constprop", "isra", "llvm", "localalias", "lto_priv", "part", "specialized", "warm"];
/// Limits a demangled name to this many times the length of its symbol. A part of a C++ symbol can repeat an earlier
/// one twice, so a few hundred bytes can stand for gigabytes.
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

pub(crate) fn without_suffixes(symbol: &str) -> &str {
    let mut rest = symbol.split_once('@').map_or(symbol, |(unversioned, _)| unversioned);
    // GCC for Xtensa writes `parse$isra$0`.
    while let Some((numbered, _)) = rest.rsplit_once('$').filter(|(_, last)| last.parse::<u32>().is_ok())
        && let Some((stem, _)) = numbered.rsplit_once('$').filter(|(_, last)| SUFFIXES.contains(last))
    {
        rest = stem;
    }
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

/// The crate that a v0 symbol is defined in. It is read from the symbol itself, since the demangled name of a method
/// does not say which crate has the `impl`.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_and_compiler_suffixes_are_dropped() {
        for (symbol, expected) in [
            ("_ZN3app5parse17h0123456789abcdefE.llvm.123456", "app::parse"),
            ("_RNvCs1234_3app5parse.12", "app::parse"),
            ("parse.isra.0.constprop.3", "parse"),
            ("parse$part$12", "parse"),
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
}
