//! The traces that an `async` body leaves in a binary without debug info.

pub(crate) fn is_resumed_panic(name: &str) -> bool {
    name.starts_with("core::panicking::") && name.contains("async_fn_resumed")
}

pub(crate) fn is_drop_glue(name: &str) -> bool {
    super::recursion::DROP_GLUE.iter().any(|start| name.starts_with(start))
}
