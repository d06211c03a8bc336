//! A function's name as a debugger or a backtrace prints it.

use super::brackets::{is_word, split_list, split_outside_brackets};
use super::demangle::{demangle, without_suffixes};
use super::respell::respell;
use super::{CLOSURE, last_segment, without_closures, without_generics};

const HASH_DIGITS: usize = 16;
/// Debug info numbers an `impl` block, and does not say which type it is for.
const IMPL: &str = "{{impl}}";
const SHIM: &str = "{{vtable.shim}}";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Printed {
    /// The name as reports spell it.
    pub name: String,
    /// What tells the function from its namesakes: its hash, or its whole symbol if the tool printed that still
    /// mangled.
    pub mark: Option<String>,
}

impl Printed {
    /// Takes off the module, the offset, the arguments and the compiler's suffixes.
    pub fn parse(text: &str) -> Self {
        let is_module = |text: &str| text.chars().all(|c| is_word(c) || ".-+".contains(c));
        let text = text.trim();
        let text = text.split_once(['`', '!']).filter(|(start, _)| is_module(start)).map_or(text, |it| it.1);
        let text = ["(", "+"].iter().fold(text, |text, end| {
            split_outside_brackets(text, end).map_or(text, |(before, _)| before.trim_end())
        });
        let text = without_suffixes(text);
        // Mach-O puts another underscore before each symbol.
        let symbol = text.strip_prefix('_').filter(|rest| rest.starts_with('_')).unwrap_or(text);
        if symbol.starts_with("_ZN") || symbol.starts_with("_R") {
            return Self { name: demangle(symbol).name, mark: Some(symbol.to_owned()) };
        }
        let is_hash = |hash: &str| hash.len() == HASH_DIGITS && hash.bytes().all(|it| it.is_ascii_hexdigit());
        let Some((path, hash)) = text.rsplit_once("::h").filter(|(_, hash)| is_hash(hash)) else {
            return Self { name: from_debug_info(text), mark: None };
        };
        // lldb leaves the escapes of a legacy symbol in, so the symbol is put together again.
        let segments = path.split("::").map(|segment| format!("{}{segment}", segment.len()));
        let name = match path.contains('$') {
            true => demangle(&format!("_ZN{}17h{hash}E", String::from_iter(segments))).name,
            false => respell(path),
        };
        Self { name, mark: Some(format!("17h{hash}E")) }
    }

    /// The name as a pattern, with `*` for what debug info leaves out.
    pub fn pattern(&self) -> String {
        let plain = without_generics(&self.name);
        match (plain.split_once("::"), plain.rsplit_once(IMPL)) {
            (Some((crate_name, _)), Some((_, rest))) => format!("*{crate_name}::*{rest}"),
            _ => self.name.clone(),
        }
    }

    /// Whether it has no path, as probe-rs and line tables give a name.
    pub fn is_bare(&self) -> bool {
        !without_closures(&without_generics(&self.name)).contains("::")
    }
}

/// Whether a function's own name leaves out the type that it is a method of, as in a PDB or for a shim.
pub(crate) fn has_unnamed_type(name: &str) -> bool {
    name.contains(IMPL) || name.ends_with(SHIM)
}

/// The part of a name on which every debugger agrees: `go::{{closure}}` of `<app::Q as Go>::go::{{closure}}`.
pub(crate) fn ending(name: &str) -> String {
    last_segment(&without_generics(name)).replace(SHIM, "")
}

/// Reads gdb's `app::{impl#0}::go::{async_fn#0}`, Microsoft's `app::impl$0::go::async_fn$0`, and `std[1f]::io`.
fn from_debug_info(text: &str) -> String {
    let mut bare = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('[') {
        bare.push_str(before);
        let is_id = |id: &str| before.ends_with(is_word) && id.bytes().all(|it| it.is_ascii_hexdigit());
        rest = match after.split_once(']').filter(|(id, _)| is_id(id)) {
            Some((_, after)) => after,
            None => {
                bare.push('[');
                after
            }
        };
    }
    bare.push_str(rest);
    let segments = split_list(&bare, "::").map(|segment| {
        match segment.trim_start_matches('{').split_once(['#', '$']).map(|(kind, _)| kind) {
            Some("impl") => IMPL,
            Some("closure" | "async_fn" | "async_block" | "async_closure") => CLOSURE.trim_start_matches(':'),
            _ => segment,
        }
    });
    respell(&Vec::from_iter(segments).join("::"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_debugger_gives_the_name_of_reports() {
        for (text, name) in [
            ("app::parse::h0123456789abcdef.llvm.77 ()", "app::parse"),
            ("app`_$LT$app..Q$u20$as$u20$app..Go$GT$::go::h0123456789abcdef + 52", "<app::Q as app::Go>::go"),
            ("__ZN3app5parse17h0123456789abcdefE", "app::parse"),
            ("<std[e282]::thread::Thread>::new::start", "std::thread::Thread::new::start"),
            ("app::top::{async_fn#0}<(u8, fn(u8))> (n=1)", "app::top::{{closure}}"),
            ("app.exe!app::impl$3::go::closure$0+0x34", "app::{{impl}}::go::{{closure}}"),
            ("<[u8] as app::Go>::go", "<[u8] as app::Go>::go"),
            ("__rust_try ()", "__rust_try"),
        ] {
            assert_eq!(Printed::parse(text).name, name);
        }
    }
}
