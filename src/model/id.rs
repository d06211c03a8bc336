//! The id of a function within its artifact.

crate::id::id_type! {
    /// The place of a function in its artifact's list.
    FunctionId
}
