//! How the compiler spells traits in symbols and in debug info, and which of std's traits belong together.

use crate::model::types::PointerType;
use crate::name;

/// The family of `Debug`, `Display` and their like.
pub(crate) const FORMATTING: &str = "core::fmt";
const CLOSURES: &str = "core::ops::function::Fn";
/// The signature of a waker's `wake`, `wake_by_ref` and `drop`. Other functions on untyped data have it too, such
/// as rayon's jobs.
pub(crate) const WAKER_SIGNATURE: &str = "fn(*const ())";
/// What a vtable's name has in place of a trait that has no methods, such as `Send`.
const NO_TRAIT: &str = "_";

/// `(dyn app::Sink<u8, Output=()> + Send)` gives `app::Sink<u8>`, which is how a vtable names it.
pub(crate) fn of_dyn_type(type_name: &str) -> Option<String> {
    let bare = type_name.strip_prefix("(dyn ").and_then(|rest| rest.strip_suffix(')'));
    let principal = name::split_list(bare.or(type_name.strip_prefix("dyn "))?, " + ").next()?;
    Some(if principal.starts_with("core::marker::") { NO_TRAIT.to_owned() } else { canonical(principal) })
}

/// Whether a type is `&dyn A`, `&mut &mut (dyn A + Send)` or the like.
pub(crate) fn is_dyn_reference(type_name: &str) -> bool {
    type_name.starts_with('&')
        && of_dyn_type(type_name.replace("&mut ", "").trim_start_matches('&')).is_some()
}

/// `drop_in_place<alloc::boxed::Box<dyn app::Sink, alloc::alloc::Global>>` gives `app::Sink`.
pub(crate) fn dropped_by(function: &str) -> Option<String> {
    let dropped = ["drop_in_place<", "drop_glue<"].iter().find_map(|start| function.strip_prefix(start))?;
    let dropped = dropped.strip_suffix('>')?;
    let boxed = dropped.strip_prefix("alloc::boxed::Box<").and_then(|it| it.strip_suffix('>'));
    of_dyn_type(name::split_list(boxed.unwrap_or(dropped), ", ").next()?)
}

/// Whether a function of prebuilt std may have been merged with one that drops another `dyn`.
pub(crate) fn may_drop_any_dyn(function: &str) -> bool {
    function.contains("drop") && !function.contains("io::error::")
}

/// Whether the name of a type has this `dyn` in it, or for a function any `fn`.
pub(crate) fn is_spelt_in(type_name: &str, pointer: &PointerType) -> bool {
    match pointer.trait_name() {
        Some(NO_TRAIT) => type_name.contains("dyn core::marker::"),
        Some(path) => type_name.contains(&format!("dyn {}", path.split('<').next().unwrap_or(path))),
        None => type_name.contains("fn("),
    }
}

/// `<app::File as app::Sink<u8>>::{vtable}` gives `app::Sink<u8>`.
pub(crate) fn of_vtable(variable: &str) -> Option<String> {
    name::trait_of(variable).filter(|_| variable.ends_with(">::{vtable}")).map(canonical)
}

/// The trait that a method's name shows. For a method that the trait itself provides, a legacy symbol has
/// just the trait's path, so this is also the module of a free function.
pub(crate) fn of_method(method: &str) -> Option<&str> {
    name::trait_of(method).or_else(|| Some(method.split('<').next()?.rsplit_once("::")?.0))
}

/// Leaves out associated types. The vtable of an `Fn` also serves as one of `FnMut` and of `FnOnce`.
fn canonical(path: &str) -> String {
    let (start, arguments) = path.strip_suffix('>').and_then(|it| it.split_once('<')).unwrap_or((path, ""));
    let is_associated =
        |it: &str| it.split_once('=').is_some_and(|(key, _)| key.chars().all(char::is_alphanumeric));
    let arguments: Vec<_> =
        name::split_list(arguments, ", ").filter(|it| !it.is_empty() && !is_associated(it)).collect();
    let start = if start.starts_with(CLOSURES) { CLOSURES } else { start };
    if arguments.is_empty() { start.to_owned() } else { format!("{start}<{}>", arguments.join(", ")) }
}

/// What symbols and debug info agree on: a trait's crate and its last name. `Debug`, `Display` and their like
/// are one family, since the compiler often merges their methods.
pub(crate) fn family(path: &str) -> String {
    let path = path.split('<').next().unwrap_or(path);
    match (path.split("::").next(), path.rsplit("::").next()) {
        _ if is_of_closures(path) => CLOSURES.to_owned(),
        _ if path.starts_with("core::fmt::") && path != "core::fmt::Write" => FORMATTING.to_owned(),
        (first, last) => format!("{}::{}", first.unwrap_or_default(), last.unwrap_or_default()),
    }
}

pub(crate) fn is_of_closures(path: &str) -> bool {
    path.starts_with(CLOSURES)
}

pub(crate) fn is_of_std(path: &str) -> bool {
    path == NO_TRAIT || path.split("::").next().is_some_and(super::crates::is_std)
}

/// Whether this name in debug info is that of the function behind a closure that was cast to `fn`.
pub(crate) fn is_closure_shim(name: &str) -> bool {
    name.starts_with("call_once<")
}

/// Whether a call with these types can be of a waker's function.
pub(crate) fn has_waker(types: &[PointerType]) -> bool {
    types.iter().filter_map(|it| it.signature()?.name.as_deref()).any(|it| it == "fn(*const ()) -> RawWaker")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dyn_type_and_its_vtable_name_one_trait() {
        for (dyn_type, vtable) in [
            ("dyn app::Sink", "<app::File as app::Sink>::{vtable}"),
            (
                "(dyn app::Tr<u8, Item=(u8, u8)> + core::marker::Send)",
                "<fn() -> u8 as app::Tr<u8>>::{vtable}",
            ),
            (
                "dyn core::future::Future<Output=()>",
                "<a::f::{async_fn_env#0} as core::future::Future>::{vtable}",
            ),
            (
                "dyn core::ops::function::FnMut<(u8, i8), Output=u8>",
                "<a::C as core::ops::function::Fn<(u8, i8)>>::{vtable}",
            ),
            ("dyn core::marker::Send", "<u8 as _>::{vtable}"),
        ] {
            assert_eq!(of_dyn_type(dyn_type).unwrap(), of_vtable(vtable).unwrap());
        }
        let boxed = "drop_in_place<alloc::boxed::Box<(dyn app::Tr<u8, i8> + core::marker::Send), Global>>";
        assert_eq!(dropped_by(boxed).unwrap(), "app::Tr<u8, i8>");
        assert_eq!(dropped_by("drop_in_place<(u8, alloc::boxed::Box<dyn app::Sink>)>"), None);
        assert_eq!(of_dyn_type("&dyn app::Sink"), None);
        assert_ne!(of_dyn_type("dyn app::Tr<u8>"), of_dyn_type("dyn app::Tr<u16>"));
    }
}
