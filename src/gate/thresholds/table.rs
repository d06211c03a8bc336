//! Every threshold. Its flag, key, help, input of the Action and row in the report all come from here.

use super::limit::{COST, COUNT, Limit, PERCENT, SIZE, STACK_SIZE_OR_PRESET, SWITCH};
use super::{Check, Row};
use crate::gate::depth::{defaults, futures, limits as depth};
use crate::gate::per_function;
use crate::units::{Bytes, Percent};

/// In the order of `--help` and of the report.
pub(crate) const ALL: &[Row] = &[
    MAX_AVG_GROWTH,
    MAX_WORSENED,
    TOLERANCE,
    MAX_GROWTH,
    MAX_NEW_FRAME,
    MAX_FRAME,
    MAX_DEPTH,
    MAX_DEPTH_GROWTH,
    MAX_RECURSION_GROWTH,
    ENDLESS_RECURSION,
    LOST_BOUND,
    STACK_SIZE,
    MIN_HEADROOM,
    MAX_FUTURE,
    TASK_ARENA,
    MAX_SPILL_COST_GROWTH,
];

pub(crate) const MAX_AVG_GROWTH: Row = Row {
    name: "max-avg-growth",
    help: "The most that the average frame may grow",
    unit: PERCENT,
    default: Limit::Share(Percent(5.0)),
    check: Check::Elsewhere,
};

pub(crate) const MAX_WORSENED: Row = Row {
    name: "max-worsened",
    help: "The most functions that may worsen, as a count or a percentage",
    unit: COUNT,
    default: Limit::Off,
    check: Check::Elsewhere,
};

pub(crate) const TOLERANCE: Row = Row {
    name: "tolerance",
    help: "A change of at most this size is neither worsened nor improved",
    unit: SIZE,
    default: Limit::Size(Bytes::ZERO),
    check: Check::Elsewhere,
};

pub(crate) const MAX_GROWTH: Row = Row {
    name: "max-growth",
    help: "The most that one frame may grow",
    unit: SIZE,
    default: Limit::Size(Bytes::kibibytes(2)),
    check: Check::Function { figure: per_function::growth, finding: per_function::grew_too_much },
};

pub(crate) const MAX_NEW_FRAME: Row = Row {
    name: "max-new-frame",
    help: "The largest frame of an added function; twice this outside the workspace",
    unit: SIZE,
    default: Limit::Size(Bytes::kibibytes(4)),
    check: Check::Function { figure: per_function::new_frame, finding: per_function::is_new_and_large },
};

pub(crate) const MAX_FRAME: Row = Row {
    name: "max-frame",
    help: "The largest frame of any function",
    unit: SIZE,
    default: Limit::Off,
    check: Check::Function {
        figure: |judged| judged.function().frame.bytes(),
        finding: |judged, limit| {
            let frame = judged.function().frame;
            (frame.bytes()? > limit.bytes()?).then(|| format!("has a frame of {frame} bytes, over {limit}"))
        },
    },
};

pub(crate) const MAX_DEPTH: Row = Row {
    name: "max-depth",
    help: "The most stack that any root may use",
    unit: SIZE,
    default: Limit::Off,
    check: Check::Root {
        needs_baseline: false,
        is_about_room: false,
        is_minimum: false,
        figure: depth::bytes,
        finding: depth::is_too_deep,
    },
};

pub(crate) const MAX_DEPTH_GROWTH: Row = Row {
    name: "max-depth-growth",
    help: "The most that the depth of any root may grow",
    unit: SIZE,
    default: Limit::Derived("5% of its stack, at most 64KiB"),
    check: Check::Root {
        needs_baseline: true,
        is_about_room: false,
        is_minimum: false,
        figure: depth::growth,
        finding: depth::got_too_much_deeper,
    },
};

pub(crate) const MAX_RECURSION_GROWTH: Row = Row {
    name: "max-recursion-growth",
    help: "The most that one level of a recursion may grow",
    unit: SIZE,
    default: Limit::Derived("25% and 256 bytes"),
    check: Check::Cycle,
};

pub(crate) const ENDLESS_RECURSION: Row = Row {
    name: "endless-recursion",
    help: "Fail a function that newly calls itself on every path",
    unit: SWITCH,
    default: Limit::On,
    check: Check::Cycle,
};

pub(crate) const LOST_BOUND: Row = Row {
    name: "lost-bound",
    help: "Fail a root that had a bound, which the workspace's code took away",
    unit: SWITCH,
    default: Limit::On,
    check: Check::Root {
        needs_baseline: true,
        is_about_room: false,
        is_minimum: false,
        figure: |_| None,
        finding: defaults::lost_its_bound,
    },
};

pub(crate) const STACK_SIZE: Row = Row {
    name: "stack-size",
    help: "The stack that there is: a size, windows, thread, tokio, wasm, linux or macos",
    unit: STACK_SIZE_OR_PRESET,
    default: Limit::Derived("the binary's, or else the platform's"),
    check: Check::Root {
        needs_baseline: false,
        is_about_room: true,
        is_minimum: false,
        figure: depth::bytes,
        finding: depth::overflows,
    },
};

pub(crate) const MIN_HEADROOM: Row = Row {
    name: "min-headroom",
    help: "The least that any root must leave of its stack",
    unit: SIZE,
    default: Limit::Off,
    check: Check::Root {
        needs_baseline: false,
        is_about_room: true,
        is_minimum: true,
        figure: depth::headroom,
        finding: depth::has_too_little_room,
    },
};

pub(crate) const MAX_FUTURE: Row = Row {
    name: "max-future",
    help: "The largest future of any task",
    unit: SIZE,
    default: Limit::Off,
    check: Check::Root {
        needs_baseline: false,
        is_about_room: false,
        is_minimum: false,
        figure: futures::bytes,
        finding: futures::is_too_large,
    },
};

pub(crate) const TASK_ARENA: Row = Row {
    name: "task-arena",
    help: "Fail tasks that outgrow the arena which their executor keeps them in",
    unit: SWITCH,
    default: Limit::On,
    check: Check::Root {
        needs_baseline: false,
        is_about_room: true,
        is_minimum: false,
        figure: |_| None,
        finding: futures::fill_arena,
    },
};

pub(crate) const MAX_SPILL_COST_GROWTH: Row = Row {
    name: "max-spill-cost-growth",
    help: "The most that one function's spill cost may grow, as a number or a percentage",
    unit: COST,
    default: Limit::Off,
    check: Check::Elsewhere,
};
