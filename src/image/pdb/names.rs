//! Respells the names that rustc writes for Microsoft's debuggers as Rust.
//!
//! A PDB has the mangled symbol only of a public function. The others have names like `app::impl$3::go<ref$<str$> >`,
//! which do not say what the impl is for. The impl's number is dropped, since an impl inserted above would shift it:
//! `app::{{impl}}::go<&str>`.

/// Keeps the recursion within the stack.
const DEEPEST_NESTING: usize = 128;

/// The names of the functions at one address. There are several where the linker folded equal code.
pub(super) fn chosen(mut publics: Vec<String>, procedures: &[String]) -> Vec<String> {
    // Microsoft's C++ mangling says no more than the procedure's name does.
    publics.retain(|public| procedures.is_empty() || !public.starts_with('?'));
    let is_public = |procedure: &&String| {
        let path = procedure.split('<').next().unwrap_or_default();
        let own = path.rsplit("::").find(|segment| !segment.contains('$')).unwrap_or_default();
        publics.iter().any(|public| procedures.len() <= publics.len() || public.contains(own))
    };
    let private: Vec<_> =
        procedures.iter().filter(|procedure| !is_public(procedure)).map(|name| respelled(name)).collect();
    publics.extend(private);
    publics.sort_unstable();
    publics.dedup();
    publics
}

fn respelled(name: &str) -> String {
    let mut parser = Parser { rest: name };
    parser.item(0).filter(|_| parser.rest.is_empty()).unwrap_or_else(|| name.to_owned())
}

struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    /// A path, a type or a constant.
    fn item(&mut self, depth: usize) -> Option<String> {
        if depth > DEEPEST_NESTING {
            return None;
        }
        let mut spelled = self.segment(depth)?;
        while self.take("::") {
            spelled.extend(["::", &self.segment(depth)?]);
        }
        while self.take("(*)(") {
            let result = if spelled == "void" { String::new() } else { format!(" -> {spelled}") };
            spelled = format!("fn({}){result}", self.list(")", depth)?.join(", "));
        }
        Some(spelled)
    }

    fn segment(&mut self, depth: usize) -> Option<String> {
        let end = self.rest.find(['<', '>', ',', ':', '(', ')']).unwrap_or(self.rest.len());
        let (word, rest) = self.rest.split_at(end);
        self.rest = rest;
        let word = word.trim();
        let arguments = if self.take("<") { self.list(">", depth)? } else { Vec::new() };
        Some(match (word, &arguments[..]) {
            ("", _) => return None,
            ("str$", []) => "str".to_owned(),
            ("never$", []) => "!".to_owned(),
            ("ref$", [target]) => format!("&{target}"),
            ("ref_mut$", [target]) => format!("&mut {target}"),
            ("ptr_const$", [target]) => format!("*const {target}"),
            ("ptr_mut$", [target]) => format!("*mut {target}"),
            ("slice2$", [element]) => format!("[{element}]"),
            ("array$", [element, length]) => format!("[{element}; {length}]"),
            ("enum2$", [path]) => path.clone(),
            ("assoc$", [name, value]) => format!("{name} = {value}"),
            ("tuple$", [only]) => format!("({only},)"),
            ("tuple$", all) => format!("({})", all.join(", ")),
            ("dyn$", traits) => format!("dyn {}", traits.join(" + ")),
            (_, []) => unnumbered(word),
            (_, all) => format!("{}<{}>", unnumbered(word), all.join(", ")),
        })
    }

    fn list(&mut self, closing: &str, depth: usize) -> Option<Vec<String>> {
        let mut items = Vec::new();
        while !self.take(closing) {
            items.push(self.item(depth + 1)?);
            self.take(",");
        }
        Some(items)
    }

    fn take(&mut self, mark: &str) -> bool {
        self.rest.trim_start().strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }
}

/// `impl$3` becomes `{{impl}}`. `closure_env$2` and `async_fn$0` both become `{{closure}}`, as in a demangled symbol.
fn unnumbered(word: &str) -> String {
    let Some((kind, _)) = word.split_once('$').filter(|(_, number)| number.parse::<u32>().is_ok()) else {
        return word.to_owned();
    };
    let is_closure = ["closure", "async", "coroutine", "gen"].iter().any(|start| kind.starts_with(start));
    ["{{", if is_closure { "closure" } else { kind }, "}}"].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_debugger_s_names_are_spelled_as_rust() {
        for (name, expected) in [
            ("app::impl$3::go::closure$1", "app::{{impl}}::go::{{closure}}"),
            ("app::f<ref$<str$>,ref_mut$<slice2$<u8> > >", "app::f<&str, &mut [u8]>"),
            ("enum2$<app::E<array$<u8,4> > >::go<tuple$<> >", "app::E<[u8; 4]>::go<()>"),
            ("app::f<void (*)(ptr_mut$<u8>),u8 (*)()>", "app::f<fn(*mut u8), fn() -> u8>"),
            (
                "app::f<dyn$<app::Tr<assoc$<Item,never$> >,app::Send> >",
                "app::f<dyn app::Tr<Item = !> + app::Send>",
            ),
            ("app::f<tuple$<app::g::async_fn_env$0> >", "app::f<(app::g::{{closure}},)>"),
            ("Ring::operator<", "Ring::operator<"),
        ] {
            assert_eq!(respelled(name), expected);
        }
    }
}
