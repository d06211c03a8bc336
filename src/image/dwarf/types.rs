//! The name, the size and the make-up of a type.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::location::Location;
use crate::units::Bytes;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Type {
    /// As in the source, without module paths.
    pub name: String,
    pub bytes: Bytes,
    /// The name with its module path. Empty unless the type is a struct, an enum, a closure or a future.
    #[serde(skip)]
    pub path: Arc<str>,
    #[serde(skip)]
    pub shape: Shape,
    /// The outermost futures that a value of it is or contains.
    #[serde(skip)]
    pub futures: Vec<Arc<Future>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Shape {
    /// With the type of an element.
    Array(Arc<Type>),
    Future(Arc<Future>),
    /// Largest field first.
    Struct(Arc<[Part]>),
    /// Largest variant first.
    Enum(Arc<[Part]>),
    /// A type such as `MutexGuard`, which keeps a lock or a borrow until it is dropped.
    Guard,
    #[default]
    Other,
}

/// A field or a variant.
#[derive(Debug)]
pub(crate) struct Part {
    pub name: String,
    /// For a variant, this is a struct of its fields, whose size is the sum of theirs.
    pub value: Type,
    /// Where the field is declared. C's debug info states that, and Rust's does not.
    pub location: Option<Location>,
}

impl Type {
    pub fn of_future(future: Arc<Future>) -> Self {
        let (name, path) = (without_paths(&future.id), Arc::from(&*future.id));
        Self { name, bytes: future.bytes, path, shape: Shape::Future(future.clone()), futures: vec![future] }
    }
}

/// `Vec<app::Row, alloc::alloc::Global>` becomes `Vec<Row>`. A closure keeps its function's name.
pub(super) fn without_paths(name: &str) -> String {
    let is_in_path = |c: char| c.is_alphanumeric() || "_:{}#".contains(c);
    let name = name.replace(crate::runtime::rust_std::values::DEFAULT_ALLOCATOR, "");
    let shortened = name.split_inclusive(|c| !is_in_path(c)).map(|path| {
        let mut starts = path.rmatch_indices("::").map(|(position, _)| position + 2);
        &path[starts.find(|&start| !path[start..].starts_with('{')).unwrap_or(0)..]
    });
    shortened.collect()
}

#[derive(Debug)]
pub(crate) struct Future {
    /// The full path of its type.
    pub id: String,
    /// The `async fn`, or the function that has the `async` block.
    pub function: String,
    pub is_block: bool,
    pub bytes: Bytes,
    pub held: Vec<Held>,
}

/// A value that lives in a future.
#[derive(Debug)]
pub(crate) struct Held {
    /// `None` for a temporary, and for the future that is awaited.
    pub name: Option<String>,
    pub value: Type,
    pub declared_at: Option<Location>,
    /// The first `.await` across which the value is held. `None` for an argument that is held across none.
    pub awaited_at: Option<Location>,
}
