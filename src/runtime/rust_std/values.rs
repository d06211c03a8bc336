//! What std's functions and types do with values on the stack.

use crate::model::{Artifact, Callee, Function};
use crate::units::Bytes;

/// Functions that move their argument to the heap.
pub(crate) const BOXERS: [&str; 6] = [
    "alloc::boxed::Box::new",
    "alloc::boxed::Box::pin",
    "alloc::rc::Rc::new",
    "alloc::rc::Rc::pin",
    "alloc::sync::Arc::new",
    "alloc::sync::Arc::pin",
];
/// Debug info spells out this argument of every collection, which the source never does.
pub(crate) const DEFAULT_ALLOCATOR: &str = ", alloc::alloc::Global";

/// Whether this word of the source starts a type or a value whose contents are on the heap.
pub(crate) fn holds_on_heap(word: &str) -> bool {
    ["Box", "Vec", "vec", "Rc", "Arc", "VecDeque", "HashMap", "BTreeMap"].contains(&word)
}

/// Whether `Box` and `Vec` can be used. A library that std is not linked into yet calls it by imports.
pub(crate) fn has_allocator(artifact: &Artifact) -> bool {
    let allocates = |name: &str| {
        ["alloc::", "std::"].iter().any(|it| name.starts_with(it)) || name.contains("__rust_alloc")
    };
    let imports = |function: &Function| {
        function.calls.iter().any(|it| matches!(&it.callee, Callee::Import(name) if allocates(name)))
    };
    artifact.functions.iter().any(|function| allocates(&function.name) || imports(function))
}

/// The part of a frame in std that no edit of the user's could make smaller.
pub(crate) fn unavoidable_bytes(function: &Function) -> Bytes {
    const COPY_BUFFER: Bytes = Bytes::kibibytes(8);
    const SORT_BUFFER: Bytes = Bytes::kibibytes(4);
    let frame = function.frame.bytes().unwrap_or_default();
    if function.name.starts_with("std::backtrace_rs::") {
        // Every program that can panic has these, and they take over 10 KB.
        frame
    } else if function.name.starts_with("std::") && function.name.contains("copy") && frame > COPY_BUFFER {
        // `io::copy` and `fs::copy`, and what they call.
        COPY_BUFFER
    } else if function.name.starts_with("core::slice::sort::") && frame > SORT_BUFFER + SORT_BUFFER {
        // Without optimisation, `sort` holds a second copy of its buffer.
        SORT_BUFFER
    } else {
        Bytes::ZERO
    }
}

/// Whether a type keeps a lock or a borrow until it is dropped, by the names that std, parking_lot, tokio,
/// spin and their like agree on.
pub(crate) fn is_guard<'a>(name: &str, mut fields: impl Iterator<Item = &'a str>) -> bool {
    let name = name.split('<').next().unwrap_or(name);
    match name {
        "Ref" | "RefMut" => fields.any(|field| field == "borrow"),
        "StdinLock" | "StdoutLock" | "StderrLock" => true,
        _ => {
            name.ends_with("Guard")
                && ["Mutex", "Lock", "Read", "Write"].iter().any(|kind| name.contains(kind))
        }
    }
}

/// How the name of a `Pin` starts in debug info.
pub(crate) const PIN: &str = "Pin<";
