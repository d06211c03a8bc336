//! `core::fmt`, which calls each value's `fmt` method and each writer through a pointer.

use super::crates::holds_only_std;
use super::traits;
use crate::model::Function;
use crate::model::types::{PointerType, Signature};
use crate::name;

/// Stands for the signature of any value's `fmt`, whose first parameter `format_args!` erases.
pub(crate) const VALUE_SIGNATURE: &str = "fn(_, &mut Formatter)";

pub(super) const WRITER_TRAIT: &str = "core::fmt::Write";

/// Where formatting has nothing left to call but its `dyn Write`.
const PADDING: [&str; 6] = [
    "<core::fmt::Formatter as",
    "core::fmt::Formatter::pad",
    "core::fmt::Formatter::write_",
    "core::fmt::PostPadding",
    "core::fmt::num::",
    "<core::fmt::builders::PadAdapter as",
];

pub(super) fn only_writes_text(function: &Function) -> bool {
    let subject = function.name.strip_prefix('<').and_then(|rest| rest.split_once(" as core::fmt::"));
    let is_primitive = subject
        .is_some_and(|(name, _)| name.bytes().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit()));
    is_primitive || PADDING.iter().any(|start| function.name.starts_with(start))
}

pub(crate) fn is_fmt_method(function: &Function) -> bool {
    function.names().any(|name| name.ends_with("::fmt"))
}

pub(super) fn has_formatter(function: &Function) -> bool {
    function.name.starts_with("core::fmt::") || is_fmt_method(function)
}

pub(super) fn is_writer_method(name: &str) -> bool {
    name.contains("core::fmt::Write") || name.ends_with("::write_str") || name.ends_with("::write_char")
}

/// Whether the function is `core::fmt`'s own, which never calls a writer's `write_fmt` through its vtable.
pub(super) fn is_in_core_fmt(function: &Function) -> bool {
    function.name.starts_with("core::fmt::") || function.name.starts_with("<core::fmt::")
}

/// Whether this is `Formatter::write_fmt`. Each crate gets its own copy of it, but it has no type parameter, so
/// none of the user's code is inlined into it.
pub(super) fn is_plain_formatter_method(name: &str) -> bool {
    name == "core::fmt::Formatter::write_fmt"
}

/// `{:#?}` puts this writer in front of the real one, to indent.
pub(super) fn is_adapter_method(name: &str) -> bool {
    name.contains("core::fmt::builders::PadAdapter")
}

pub(super) fn is_of_formatting_trait(name: &str) -> bool {
    name.ends_with("::fmt") && name.contains("core::fmt::")
}

/// Whether the function takes a `&dyn Debug` only to format it before it returns.
pub(super) fn borrows_debug(name: &str) -> bool {
    const STARTS: [&str; 4] = [
        "core::fmt::builders::",
        "core::fmt::Formatter::debug_",
        "core::result::unwrap_failed",
        "core::panicking::assert_",
    ];
    STARTS.iter().any(|start| name.starts_with(start))
}

/// Whether a function that takes the address of a writer's vtable uses it to format something.
pub(super) fn lends_writer(taker: &Function, all: &[Function]) -> bool {
    let formats = |function: &Function| {
        function.name == "core::fmt::write"
            || function.name.starts_with("core::fmt::Formatter::")
            || function.names().any(is_of_formatting_trait)
    };
    formats(taker) || taker.callees().any(|callee| formats(&all[callee]))
}

/// Whether a type of this crate has its writer only for the length of one `write!`.
pub(crate) fn only_borrows(crate_name: &str, type_name: &str) -> bool {
    crate_name == "core" && ["Formatter", "PadAdapter"].contains(&type_name)
}

/// Whether a function makes a `dyn` of `core::fmt` for no other purpose than to format.
pub(crate) fn never_stores(taker: &Function) -> bool {
    let path = name::without_generics(&taker.name);
    has_formatter(taker)
        || holds_only_std(taker)
        || ["write_fmt", "to_string"].iter().any(|it| path.ends_with(it))
}

/// For a function without debug info that makes a writer of its own: whether its caller also hands it one. With
/// `may`, the answer is whether that is possible, and without, whether its name makes it likely.
pub(crate) fn is_handed_writer(function: &Function, may: bool) -> bool {
    let path = name::without_generics(&function.name);
    let starts_writing = path.ends_with("write_fmt") || path == "alloc::fmt::format::format_inner";
    !starts_writing && (may || has_formatter(function) || is_writer_method(&path))
}

/// Whether the function only wraps a value's `fmt` or a writer and returns the result, so that its caller is the
/// one that lends it to `core::fmt`.
pub(crate) fn returns_loan(function: &Function) -> bool {
    let name = &function.name;
    (name.starts_with("core::fmt::rt::Argument") && name.contains("::new"))
        || name.starts_with("core::fmt::builders::PadAdapter::wrap")
        || name.starts_with("core::fmt::Formatter::wrap_buf")
}

/// Whether this is the type of the pointer that `format_args!` keeps with each value.
pub(crate) fn is_value_signature(name: &str) -> bool {
    let erased = ["fn(NonNull<()>, ", "fn(&core::fmt::rt::{extern#0}::Opaque, "];
    name.contains("&mut core::fmt::Formatter)") && erased.iter().any(|start| name.starts_with(start))
}

pub(crate) fn is_formatting_trait(path: &str) -> bool {
    traits::family(path) == traits::FORMATTING
}

/// Whether a pointer of this type can lead to what `format_args!` makes. A `dyn` can hide anything.
pub(crate) fn can_carry_arguments(pointer: &PointerType) -> bool {
    match pointer {
        PointerType::Trait(name) => &**name != WRITER_TRAIT,
        PointerType::Function(Signature { name, .. }) => name.as_deref().is_some_and(is_value_signature),
    }
}

/// Whether a pointer of this type can lead to a `dyn Write`.
pub(crate) fn can_carry_writer(pointer: &PointerType) -> bool {
    matches!(pointer, PointerType::Trait(_))
}

/// Whether this is `dyn Write`, `dyn Debug` or another trait of `core::fmt`.
pub(crate) fn is_lent_trait(pointer: &PointerType) -> bool {
    pointer.trait_name().is_some() && is_part_of_formatting(pointer)
}

/// Whether this is the type of a writer, of a value to format, or of its `fmt`.
pub(crate) fn is_part_of_formatting(pointer: &PointerType) -> bool {
    match pointer {
        PointerType::Trait(name) => name.starts_with("core::fmt::"),
        PointerType::Function(it) => {
            it.name.as_deref().is_some_and(|it| it.contains("core::fmt::Formatter)"))
        }
    }
}

/// The trait that a function of std calls, if it is one of those that only hand text on to a writer.
pub(crate) fn called_by(function: &str) -> Option<&'static str> {
    let owners = ["core::fmt::Formatter::", "<core::fmt::Formatter as core::fmt::Write>::"];
    let method = owners.iter().find_map(|owner| function.strip_prefix(owner))?;
    ["write_str", "write_char"].contains(&method).then_some(WRITER_TRAIT)
}
