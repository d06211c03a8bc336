//! What std's names say of a recursion: which calls can end one, and which type a recursive drop is of.

use super::crates;

/// The starts of the names of functions that a working program never reaches. A path into one of them does not
/// count as the base case of a recursion.
const MISHAPS: [&str; 11] = [
    "alloc::alloc::handle_alloc_error",
    "alloc::raw_vec::capacity_overflow",
    "alloc::raw_vec::handle_error",
    "core::panicking::panic_bounds_check",
    "core::panicking::panic_cannot_unwind",
    "core::panicking::panic_const::",
    "core::panicking::panic_in_cleanup",
    "core::panicking::panic_misaligned_pointer_dereference",
    "core::panicking::panic_null_pointer_dereference",
    "core::result::unwrap_failed",
    "_Unwind_Resume",
];
/// The functions that format what `format_args!` makes, at once and in any case.
const FORMATTERS: [&str; 6] = [
    "alloc::fmt::format",
    "alloc::fmt::format::format_inner",
    "core::fmt::Formatter::write_fmt",
    "core::fmt::write",
    "std::io::stdio::_eprint",
    "std::io::stdio::_print",
];
pub(super) const DROP_GLUE: [&str; 2] = ["core::ptr::drop_in_place", "core::ptr::drop_glue"];

pub(crate) fn is_mishap(name: &str) -> bool {
    MISHAPS.iter().any(|mark| name.starts_with(mark))
}

/// Whether this is `Option::expect` or the like, whose panic is the caller's own once it is inlined.
pub(crate) fn panics_for_its_caller(name: &str) -> bool {
    let plain = crate::name::without_generics(name);
    plain.contains("core::option::Option") && (plain.ends_with("::expect") || plain.ends_with("::unwrap"))
}

/// The compiler names std's files by its own commit, or by their place in the toolchain if that has them.
pub(crate) fn is_source_of_std(path: &str) -> bool {
    path.starts_with("/rustc/") || path.replace('\\', "/").contains("/rustlib/src/rust/library/")
}

pub(crate) fn exits(name: &str) -> bool {
    ["std::process::exit", "std::process::abort"].contains(&name)
}

pub(crate) fn formats_arguments(name: &str) -> bool {
    FORMATTERS.contains(&name)
}

/// Whether the function only puts together what `format_args!` makes.
pub(crate) fn builds_arguments(name: &str) -> bool {
    name.starts_with("core::fmt::rt::")
        || (name.starts_with("core::fmt::Arguments") && name.contains("::new"))
}

/// For drop glue: the outermost type in its name that is not std's, as `app::Node` in `Box<app::Node>`.
pub(crate) fn dropped_type(name: &str) -> Option<&str> {
    let arguments = DROP_GLUE.iter().find_map(|start| name.strip_prefix(start))?;
    let mut paths = arguments.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':');
    paths.find(|path| {
        path.split_once("::").is_some_and(|(start, _)| !start.is_empty() && !crates::is_std(start))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn drop_glue_names_the_outermost_type_that_is_not_of_std() {
        let boxed = "core::ptr::drop_in_place<core::option::Option<alloc::boxed::Box<app::Node<dep::Id>>>>";
        assert_eq!(dropped_type(boxed), Some("app::Node"));
        assert_eq!(dropped_type("core::ptr::drop_in_place<alloc::string::String>"), None);
        assert_eq!(dropped_type("app::free<app::Node>"), None);
    }
}
