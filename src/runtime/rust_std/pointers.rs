//! What Rust's types say of which code can call which pointer, as far as names show those types.
//!
//! Without this, every call through a pointer would lead all over std.

use serde::Deserialize;
use serde::de::IntoDeserializer;

use super::crates::{PERSONALITY, holds_only_std, may_be_prebuilt};
use super::{fmt, panics, threads};
use crate::model::pointer::{FIRST_METHOD_SLOT, TakenAddress, Through};
use crate::model::{Callee, Function, FunctionId, Mangling};
use crate::name;
use crate::runtime::c::START_UP_CODE;

/// The traits and types whose pointers std gives to its users.
const HANDED_OUT: [&str; 4] = ["core::error::Error", "core::any::Any", "::task::", "::default_hook"];
/// The starts of the names of functions whose address std's generic code takes, and that its users cannot name.
const PRIVATE: [&str; 3] =
    ["__rustc::", "<std::io::default_write_fmt::Adapter", "<rustc_demangle::SizeLimitedFmtAdapter"];

/// What a pointer is for. The names for serde are those of format 1 of the batch file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum PointerKind {
    #[default]
    General,
    #[serde(rename = "formatter")]
    FormatsValue,
    #[serde(rename = "writer")]
    WritesText,
    /// std's own code makes it, and never hands it out.
    #[serde(rename = "std")]
    PrivateToStd,
    /// It starts the program or a thread.
    #[serde(rename = "start")]
    StartsStack,
    /// The user's `main`, where std calls it. It is a root, so the call adds to no depth.
    #[serde(skip)]
    RustMain,
    /// One half of a `catch_unwind`.
    Catch,
    /// A value's `fmt`, which `core::fmt` has only for the length of one call.
    LentValue,
    /// A method of a writer that `core::fmt` has only for the length of one call.
    LentWriter,
    /// Like `LentWriter`, for a writer that std makes for itself.
    LentWriterOfStd,
    /// A writer's `write_fmt`.
    WritesArguments,
    /// The function by which embassy's executor polls a task.
    PollsTask,
}

/// What a function is part of, which says which kinds of pointer it can hold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum CodeKind {
    #[default]
    General,
    /// It has a `fmt::Formatter`, and so may the functions that it calls.
    #[serde(rename = "formatting")]
    HasFormatter,
    /// A generic part of `core::fmt`, into which the user's code can be inlined.
    GenericFmt,
    /// std's own code, into which none of the user's can be inlined.
    Std,
    /// The part of std that starts the program or a thread.
    #[serde(rename = "runtime")]
    StartUp,
    /// The part of std that formats values.
    Fmt,
    /// The part of std that only pads and writes text.
    Padding,
    /// The function that runs every `catch_unwind`.
    Catch,
}

/// Reads the word that format 1 has for a kind.
pub(crate) fn from_format_1<'a, Kind: Deserialize<'a> + Default>(word: &'a str) -> Kind {
    Kind::deserialize(IntoDeserializer::<serde::de::value::Error>::into_deserializer(word))
        .unwrap_or_default()
}

impl CodeKind {
    pub fn of(function: &Function) -> Self {
        let name = &function.name;
        match (may_be_prebuilt(function), fmt::has_formatter(function)) {
            _ if panics::runs_catches(function) => Self::Catch,
            _ if fmt::is_plain_formatter_method(name) => Self::Fmt,
            (false, _) if fmt::is_in_core_fmt(function) => Self::GenericFmt,
            (false, true) => Self::HasFormatter,
            (false, false) => Self::General,
            _ if name.starts_with(threads::LANG_START) || threads::is_thread_start(name) => Self::StartUp,
            _ if !holds_only_std(function) => Self::Std,
            _ if fmt::only_writes_text(function) => Self::Padding,
            // The `fmt` methods of `std` itself also call its closures, to print a backtrace.
            (_, true) if !name.contains("std::") => Self::Fmt,
            _ => Self::Std,
        }
    }

    pub fn only_formats(self) -> bool {
        matches!(self, Self::Fmt | Self::Padding)
    }

    pub fn can_hold(self, kind: PointerKind) -> bool {
        use PointerKind::*;
        match self {
            Self::General => matches!(kind, General | LentWriter | WritesArguments | PollsTask),
            Self::HasFormatter => !matches!(kind, PrivateToStd | StartsStack | Catch),
            Self::GenericFmt => !matches!(kind, PrivateToStd | StartsStack | Catch | WritesArguments),
            Self::Std => !matches!(kind, StartsStack | Catch),
            Self::StartUp => kind != Catch,
            Self::Fmt => matches!(kind, FormatsValue | LentValue | WritesText | LentWriter | LentWriterOfStd),
            Self::Padding => matches!(kind, WritesText | LentWriter | LentWriterOfStd),
            Self::Catch => kind == Catch,
        }
    }
}

impl PointerKind {
    /// Such a pointer counts as called by the function that takes its address.
    pub fn is_lent(self) -> bool {
        matches!(
            self,
            Self::LentValue | Self::LentWriter | Self::LentWriterOfStd | Self::Catch | Self::RustMain
        )
    }
}

/// What holds for all the functions behind one taken address.
pub(crate) struct AddressFacts {
    /// Whoever has the address can make a `fmt::Formatter`.
    pub is_writer: bool,
    pub is_of_std: bool,
    /// Only `core::fmt` calls it, and only while one of its takers is on the stack.
    pub is_lent: bool,
    starts_stack: bool,
    is_private_to_std: bool,
    is_lent_writer: bool,
}

impl AddressFacts {
    pub fn of(address: &TakenAddress, all: &[Function], may_be_lent: bool) -> Self {
        let members = || address.functions.iter().map(|&(_, id)| &all[id]);
        let has_name = |test: &dyn Fn(&str) -> bool| members().flat_map(Function::names).any(test);
        let is_only_taken_by = |test: &dyn Fn(&Function) -> bool| {
            address.only_takers().is_some_and(|takers| takers.iter().all(|&taker| test(&all[taker])))
        };
        let is_of_std = members().all(may_be_prebuilt);
        let is_part_of_system =
            |function: &Function| function.names().all(|name| name.starts_with("std::sys::"));
        let is_runtime = |taker: &Function| holds_only_std(taker) || START_UP_CODE.contains(&&*taker.name);
        let is_writer = has_name(&fmt::is_writer_method);
        let is_adapter = || has_name(&fmt::is_adapter_method);
        let lends_writer = |taker: &Function| is_adapter() || fmt::lends_writer(taker, all);
        // `core::fmt` borrows no `dyn` of the user's own traits, such as a subtrait of `Write`.
        let is_of_other_trait =
            address.types.iter().any(|it| it.trait_name().is_some() && !fmt::is_lent_trait(it));
        let may_be_lent = may_be_lent && (!is_of_other_trait || is_only_taken_by(&fmt::never_stores));
        Self {
            is_of_std,
            is_lent: may_be_lent && is_lent(address, all),
            is_lent_writer: may_be_lent && is_writer && is_only_taken_by(&lends_writer),
            is_writer,
            starts_stack: has_name(&crate::runtime::is_stack_entry_point)
                || has_name(&threads::is_spawned_closure)
                || (has_name(&|name| name::last_segment(name) == "main")
                    && is_only_taken_by(&|taker| threads::starts_rust_main(taker, all))),
            is_private_to_std: has_name(&|name| PRIVATE.iter().any(|start| name.starts_with(start)))
                || (address.functions.len() == 1 && members().all(is_part_of_system))
                || (is_of_std
                    && is_only_taken_by(&is_runtime)
                    && !has_name(&|name| HANDED_OUT.iter().any(|mark| name.contains(mark)))),
        }
    }

    /// What the address is for, leaving formatting aside.
    pub fn kind(&self) -> PointerKind {
        match self {
            Self { starts_stack: true, .. } => PointerKind::StartsStack,
            Self { is_private_to_std: true, .. } => PointerKind::PrivateToStd,
            _ => PointerKind::General,
        }
    }

    /// All that a pointer to one of the address's functions can be for.
    pub fn kinds_of(&self, through: Through, function: &Function, all: &[Function]) -> Vec<PointerKind> {
        if is_called_by_system(&function.name) {
            return Vec::new();
        } else if panics::is_half_of_catch(function) {
            return vec![PointerKind::Catch];
        } else if crate::runtime::embassy::polls_task(function) {
            return vec![PointerKind::PollsTask];
        } else if self.is_writer && function.name.ends_with("::write_fmt") {
            return vec![PointerKind::WritesArguments];
        } else if self.is_lent_writer && through == Through::Slot(0) {
            return vec![self.kind()];
        } else if self.is_lent_writer && matches!(through, Through::Slot(_)) {
            return vec![if self.is_private_to_std {
                PointerKind::LentWriterOfStd
            } else {
                PointerKind::LentWriter
            }];
        } else if function.mangling == Mangling::NoSymbol {
            return vec![PointerKind::General, PointerKind::FormatsValue, PointerKind::WritesText];
        }
        let calls_one = |is_wanted: fn(&str) -> bool| {
            function.calls.iter().any(|call| match &call.callee {
                Callee::Function(callee) => is_wanted(&all[*callee].name),
                Callee::Import(name) => is_wanted(name),
                Callee::Indirect(_) => false,
            })
        };
        // A `fmt` that formats nothing may have been merged with any method, whose name is then gone.
        let only_formats = function.names().all(fmt::is_of_formatting_trait)
            && (may_be_prebuilt(function) || calls_one(|name| name.contains("core::fmt::")));
        let formats =
            fmt::is_fmt_method(function) || calls_one(|name| name.starts_with("core::fmt::Formatter"));
        let kinds = [
            (!only_formats, self.kind()),
            (formats, if self.is_lent { PointerKind::LentValue } else { PointerKind::FormatsValue }),
            (self.is_writer, PointerKind::WritesText),
        ];
        kinds.into_iter().filter_map(|(applies, kind)| applies.then_some(kind)).collect()
    }
}

/// `format_args!` always lends a `fmt`. A `dyn Debug` can also be stored, unless its taker formats it.
fn is_lent(address: &TakenAddress, all: &[Function]) -> bool {
    let Some(takers) = address.only_takers() else { return false };
    let formats = |id: FunctionId| all[id].names().any(fmt::is_of_formatting_trait);
    let only_lends = |taker: &Function| {
        fmt::has_formatter(taker) || taker.callees().any(|callee| fmt::borrows_debug(&all[callee].name))
    };
    match address.functions[..] {
        [(Through::Variable, id)] => formats(id),
        [(Through::Slot(FIRST_METHOD_SLOT), id)]
        | [(Through::Slot(0), _), (Through::Slot(FIRST_METHOD_SLOT), id)] => {
            formats(id) && takers.iter().all(|&taker| only_lends(&all[taker]))
        }
        _ => false,
    }
}

fn is_called_by_system(name: &str) -> bool {
    ["main", PERSONALITY].contains(&name)
        || threads::is_thread_start(name)
        || (name.starts_with("std::sys::") && name.ends_with("::signal_handler"))
}

/// Whether a function can fill the first word of a vtable.
pub(crate) fn is_drop_glue(symbol: &str) -> bool {
    symbol.contains("drop_")
}

/// Whether a function's name shows a trait's method or drop glue. Data that only looks like a vtable holds none.
pub(crate) fn is_of_trait(function: &Function) -> bool {
    const MARKS: [&str; 6] = [" as ", "{{vtable.shim}}", "{{impl}}", "impl$", "drop_in_place", "drop_glue"];
    function.names().any(|name| MARKS.iter().any(|mark| name.contains(mark)))
}
