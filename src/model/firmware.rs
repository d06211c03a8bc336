//! What firmware shows of its processor, and what debug info tells of a program's tasks.

use serde::{Deserialize, Serialize};

use crate::units::Bytes;

/// Something that a function's code does, and that changes what lies on a stack.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Mark {
    /// On a Cortex-M: it uses the floating-point unit.
    UsesFloats,
    /// On Armv8-M: it goes between the secure and the non-secure state.
    IsSecure,
    /// RISC-V's `mret` or `sret`, or the return from an exception of a Cortex-R or a Cortex-A.
    ReturnsFromTrap,
    /// It writes RISC-V's `mepc` or `sepc`.
    SetsTrapReturn,
    /// It sets bits of RISC-V's `mstatus` or `sstatus`, one of which lets interrupts in.
    SetsStatus,
    /// On a Cortex-R or a Cortex-A: it can switch to another mode, and so to that one's stack.
    ChangesMode,
    /// It starts a task or a thread with a function that is no constant, so that stack has no root.
    StartsUnknownTask,
}

/// The future of a task, as debug info describes it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct TaskFuture {
    #[serde(rename = "type")]
    pub type_name: String,
    pub bytes: Bytes,
    /// The size of all that the runtime keeps for the task, including the future.
    pub stored_bytes: Bytes,
    /// How many can exist at once, where the runtime's type states that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copies: Option<u64>,
}
