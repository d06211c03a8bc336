//! What to do about each kind of cause, in a program that has a heap and in one that has none.

use super::cause::CauseKind;
use crate::location::Location;
use crate::model::Artifact;
use crate::runtime::rust_std::values::has_allocator;

/// What a program can do with a large value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Means {
    Heap,
    NoHeap,
    /// The code is not Rust, and gets advice that suits C.
    C,
}

impl Means {
    /// `at` is the place that the advice is for.
    pub fn of(artifact: &Artifact, at: Option<&Location>) -> Self {
        let is_rust = at.map_or_else(
            || artifact.functions.iter().any(|it| it.crate_name.is_some()),
            |at| at.file.ends_with(".rs") || at.file.ends_with(".toml") || at.file.ends_with(".lock"),
        );
        match is_rust {
            true if has_allocator(artifact) => Self::Heap,
            true => Self::NoHeap,
            false => Self::C,
        }
    }

    /// `kind` is `None` where the cause is not known.
    pub fn advice(self, kind: Option<CauseKind>) -> &'static str {
        use CauseKind::*;
        match (kind.unwrap_or(Unknown), self) {
            (Spills, _) => "keep fewer values alive at once, or move the cold part to a function of its own",
            (Inlined, Self::C) => "mark it `noinline`, so that its locals take room only while it runs",
            (Inlined, _) => "mark it `#[inline(never)]`, so that its locals take room only while it runs",
            (Unknown | AddedCallee, Self::Heap) => "move large values to the heap",
            (Unknown | AddedCallee, _) => "make large values smaller, or keep them in a `static`",
            (_, Self::C) => "make it smaller, or keep it elsewhere and pass a pointer to it",
            (MatchArms, _) => "move the body of each arm to a function of its own, or set `opt-level = 1`",
            (Boxed, _) => {
                "build it on the heap, as `vec![0; N].into_boxed_slice()` or `Box::new_uninit` does"
            }
            (Future, Self::Heap) => {
                "keep it on the heap, end its scope before the `.await`, or `Box::pin` the future"
            }
            (Future, _) => "make it smaller, end its scope before the `.await`, or keep it in a `static`",
            (Copies, Self::Heap) => "pass it by reference or box it, since each move of it can be a copy",
            (Copies, _) => "pass it by reference, since each move of it can be a copy",
            (Array, Self::Heap) => "make it smaller, or keep it on the heap in a `Vec`",
            (EnumVariant, Self::Heap) => "box the fields of that variant",
            (EnumVariant, _) => "make that variant smaller, or let it hold a reference",
            (Value, Self::Heap) => "box it, or its largest fields",
            (Array | Value, _) => "make it smaller, or keep it in a `static`",
        }
    }

    /// For a cause in code that the user cannot edit.
    pub fn advice_on_dependency(self, kind: Option<CauseKind>) -> &'static str {
        match (kind, self) {
            (Some(CauseKind::Future), Self::Heap) => {
                "`Box::pin` the future where your code makes or awaits it"
            }
            (_, Self::Heap) => {
                "this is in a dependency: pass it smaller values, box those that it returns, or try another version of it"
            }
            _ => "this is in a dependency: pass it smaller values, or try another version of it",
        }
    }
}
