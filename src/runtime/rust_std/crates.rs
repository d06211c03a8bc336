//! Which code is std's.

use crate::model::{Function, Mangling, Origin};

const CRATES: [&str; 11] = [
    "__rustc",
    "alloc",
    "compiler_builtins",
    "core",
    "panic_abort",
    "panic_unwind",
    "proc_macro",
    "std",
    "std_detect",
    "test",
    "unwind",
];
/// std has its own copies of these, and a program can depend on them too.
const VENDORED: [&str; 6] = ["addr2line", "gimli", "hashbrown", "miniz_oxide", "object", "rustc_demangle"];
/// The one function of std that has no Rust symbol.
pub(super) const PERSONALITY: &str = "rust_eh_personality";

pub(crate) fn is_std(crate_name: &str) -> bool {
    CRATES.contains(&crate_name)
}

/// Whether this path in debug info is one that the build of a toolchain gives to std and its dependencies.
pub(crate) fn is_prebuilt_source(path: &[u8]) -> bool {
    path.starts_with(b"/rustc/") || path.starts_with(b"/rust/deps")
}

/// `workspace` names the workspace's crates. Without it, all outside std is the user's own.
pub(crate) fn origin(crate_name: Option<&str>, workspace: Option<&[String]>) -> Origin {
    match (crate_name, workspace) {
        (Some(name), Some(crates)) if crates.iter().any(|member| member == name) => Origin::Workspace,
        (Some(name), _) if is_std(name) => Origin::Std,
        (Some(_), Some(_)) => Origin::Dependency,
        _ => Origin::Workspace,
    }
}

/// Whether none of the user's code can have been inlined into a function. Only v0 symbols name the types
/// of an instance, and so can show that.
pub(crate) fn holds_only_std(function: &Function) -> bool {
    // These hold the user's panic handler and allocator, or `main` if LTO resolves its pointer.
    let may_hold_users_code =
        || function.name.starts_with("__rustc::") || function.name.contains("__rust_begin_short_backtrace");
    function.name == PERSONALITY
        || (function.mangling == Mangling::V0 && names_only_std(function, &[]) && !may_hold_users_code())
}

/// Whether a function can come from the toolchain's prebuilt std. That has no legacy symbols. The test is not for
/// v0 symbols, because a PDB gives std's private functions no symbol at all.
pub(super) fn may_be_prebuilt(function: &Function) -> bool {
    function.name == PERSONALITY
        || (function.mangling != Mangling::Legacy && names_only_std(function, &VENDORED))
}

fn names_only_std(function: &Function, others: &[&str]) -> bool {
    let is_std = |start: &str| is_std(start) || others.contains(&start);
    let paths =
        function.names().flat_map(|name| name.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':'));
    function.crate_name.as_deref().is_some_and(is_std)
        && paths.filter_map(|path| path.split_once("::")).all(|(start, _)| start.is_empty() || is_std(start))
}
