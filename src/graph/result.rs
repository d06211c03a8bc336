//! What is found out about depth. It is the JSON of `depth`, and part of the gate's.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::model::{FunctionId, Origin};
use crate::runtime::RootKind;
use crate::runtime::ram::RamUse;
use crate::units::Bytes;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Depths {
    /// Whether the limits and the headroom are about the depth with panics.
    pub counts_panics: bool,
    /// Deepest first.
    pub roots: Vec<Root>,
    /// The workspace's first, then those of direct calls, then the costliest.
    pub cycles: Vec<Cycle>,
    /// Each setting that a figure rests on, in words.
    pub assumptions: Vec<String>,
    pub calls: CallCounts,
    /// The use of RAM of each artifact that is firmware.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ram: Vec<RamChange>,
    /// The table of `Cargo.toml` that holds the settings. `None` for a file of settings alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settings_table: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RamChange {
    pub artifact: String,
    #[serde(flatten)]
    pub now: RamUse,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<RamUse>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Root {
    pub name: String,
    pub artifact: String,
    pub kind: RootKind,
    /// For a thread or a task that has a library's name: the first of the user's functions on its path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runs: Option<String>,
    /// For a task, where debug info tells it: the size of its future.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub future_bytes: Option<Bytes>,
    #[serde(flatten)]
    pub with_panics: Figure,
    pub without_panics: Figure,
    pub stack_size: Option<Bytes>,
    /// The size of the baseline's stack, if that was different.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_stack_size: Option<Bytes>,
    /// Where the size comes from, in words that can follow "from", such as "the PE header".
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stack_source: Option<String>,
    /// The part of that size which std keeps for itself.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stack_reserved: Option<Bytes>,
    /// Whether the size is only the platform's default.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_default_stack: bool,
    /// Negative where the stack is too small.
    pub headroom: Option<i64>,
    /// The tightest recursion that it reaches without a guess. Its levels eat up the headroom.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recursion: Option<RootLevels>,
    /// Whether it is notably deeper than in the baseline.
    pub deepened: bool,
    /// Where its path differs from the baseline's. Only a root that breaks a default rule has this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parting: Option<Parting>,
}

/// A root's deepest known path in the baseline and now, from where the two part.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Parting {
    pub before: Vec<Step>,
    pub now: Vec<Step>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RootLevels {
    /// The member with the largest frame, among the workspace's if it has any.
    pub function: String,
    /// No way round it takes more.
    pub bytes_per_level: Bytes,
    /// Whether no member is the workspace's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_foreign: bool,
    /// How many levels are sure to fit the root's stack, where its size is known.
    pub levels: Option<u64>,
}

/// How the target of a call is known, the surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ResolvedBy {
    /// The code names it.
    Address,
    /// The user names it.
    Setting,
    /// It implements the trait, or has the signature, that the call goes through.
    Type,
    /// A guess: it is in the slot of a vtable that the call reads.
    Slot,
    /// A guess: its address is taken.
    Any,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Figure {
    /// The worst case by all calls, guesses included.
    pub bytes: Bytes,
    /// The depth of the deepest path without a guess. The results of older releases lack it.
    pub known_bytes: Option<Bytes>,
    /// Whether nothing is unknown, so that no run can use more than `bytes`.
    pub bounded: bool,
    /// From the root down. Its steps add up to `bytes`.
    pub path: Vec<Step>,
    /// The path of `known_bytes`, where that is less than `bytes`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub known_path: Vec<Step>,
    pub unknowns: Vec<Unknown>,
    /// The handlers that lie on top of the root's own code in the worst case. `bytes` includes them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nested: Vec<Nested>,
    /// Other deep paths.
    pub branches: Vec<Branch>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_bytes: Option<Bytes>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_known_bytes: Option<Bytes>,
    /// The steps of the baseline's path that this one lacks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_path: Vec<Step>,
}

/// One level of interrupts in a root's worst case.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Nested {
    pub priority: Priority,
    /// The deepest handler of that level, or the task that it runs. `None` if the handler runs on another stack.
    pub handler: Option<String>,
    pub exception_frame: Bytes,
    pub bytes: Bytes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Priority {
    Unknown,
    /// A Cortex-M's NMI or HardFault, or an Xtensa's exception, which can come at any time.
    Fault,
    /// Any trap of a RISC-V.
    Trap,
    /// An exception of a RISC-V, which can come within a trap.
    Exception,
    /// An Xtensa's level of interrupts, where more is more urgent.
    Level(u8),
    /// As it stands in a Cortex-M's register, where less is more urgent.
    #[serde(untagged)]
    Set(u8),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Step {
    pub name: String,
    /// What it holds while the next step runs: its frame at that call, and the return address.
    pub bytes: Bytes,
    /// How the step before it gets here, unless by a plain call.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub via: Option<Via>,
    /// How much its frame grew since the baseline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub growth: Option<i64>,
    /// Whether the step is new to the path: the baseline's deepest path did not go through it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub joined: bool,
    #[serde(skip)]
    pub function: Option<FunctionId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Via {
    TailCall,
    Pointer,
    /// The step before lends it to `core::fmt`, whose frames count as that step's.
    Formatting,
    /// The step stands for all but the last level of a recursion that has a limit.
    Recursion,
    Exception,
}

/// A path that shares its first `shared` steps with the deepest one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Branch {
    pub shared: usize,
    pub bytes: Bytes,
    pub path: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Unknown {
    pub kind: Gap,
    pub name: String,
}

/// Why a figure is no bound. Those that can hide the most come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Gap {
    Recursion,
    DynamicFrame,
    UnknownFrame,
    UnresolvedCall,
    /// The program sets up a vector table at run time, and may put other handlers there.
    MovedVectors,
    /// A RISC-V's trap lets interrupts in again, which then enter at the same place.
    NestedTraps,
    /// A call through a pointer may lead back to its caller.
    PossibleRecursion,
    Import,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Cycle {
    /// In the order of their calls.
    pub functions: Vec<String>,
    pub artifact: String,
    pub bytes_per_level: Bytes,
    /// Among the origins of its functions, the one nearest to the user: the workspace, then a dependency, then std.
    pub origin: Origin,
    /// Whether one of its calls goes through a pointer. If so, the program may never take the cycle.
    pub through_pointer: bool,
    pub stack_size: Option<Bytes>,
    /// How many levels fit that stack, beside the deepest path of the root that leaves the least room.
    pub levels: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_bytes_per_level: Option<Bytes>,
    pub deepened: bool,
    #[serde(skip)]
    pub members: Vec<FunctionId>,
}

/// Each callee of a function counts once.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct CallCounts {
    pub direct: usize,
    pub to_imports: usize,
    pub resolved: usize,
    pub unresolved: usize,
}

impl AddAssign for CallCounts {
    fn add_assign(&mut self, other: Self) {
        self.direct += other.direct;
        self.to_imports += other.to_imports;
        self.resolved += other.resolved;
        self.unresolved += other.unresolved;
    }
}

impl Root {
    /// The part of its stack that frames can use.
    pub fn usable_stack(&self) -> Option<Bytes> {
        Some(self.stack_size? - self.stack_reserved.unwrap_or_default())
    }

    pub fn figure(&self, counts_panics: bool) -> &Figure {
        if counts_panics { &self.with_panics } else { &self.without_panics }
    }
}

impl Priority {
    /// Whether it can come while interrupts are off.
    pub fn is_fault(self) -> bool {
        matches!(self, Self::Fault | Self::Exception)
    }
}

impl fmt::Display for Priority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Set(priority) => write!(f, "priority 0x{priority:02X}"),
            Self::Level(level) => write!(f, "level {level}"),
            Self::Unknown => f.write_str("priority unknown"),
            Self::Fault => f.write_str("fault"),
            Self::Trap => f.write_str("trap"),
            Self::Exception => f.write_str("exception"),
        }
    }
}

impl ResolvedBy {
    pub fn is_guess(self) -> bool {
        self >= Self::Slot
    }
}

impl Figure {
    pub fn known(&self) -> Bytes {
        self.known_bytes.unwrap_or(self.bytes)
    }

    /// What the root's own code takes.
    pub fn below_handlers(&self) -> Bytes {
        self.nested.iter().fold(self.bytes, |rest, level| rest - level.exception_frame - level.bytes)
    }

    pub fn growth(&self) -> Bytes {
        self.base_bytes.map_or(Bytes::ZERO, |base| self.bytes - base)
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.bounded, self.known()) {
            (true, _) => self.bytes.fmt(f),
            (false, known) if known == self.bytes => write!(f, "at least {known}"),
            (false, known) => write!(f, "at least {known} (with guessed calls, {})", self.bytes),
        }
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Recursion => "recursion in",
            Self::DynamicFrame => "the dynamic frame of",
            Self::UnknownFrame => "the unknown frame of",
            Self::UnresolvedCall => "an unresolved call in",
            Self::MovedVectors => "a vector table that is moved in",
            Self::NestedTraps => "interrupts that can nest in",
            Self::PossibleRecursion => "possible recursion through a pointer in",
            Self::Import => "the import",
        })
    }
}

impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} `{}`", self.kind, crate::name::shortened(&self.name, 80))
    }
}
