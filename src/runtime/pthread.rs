//! The threads that C code starts with `pthread_create`.

use super::answers::{RootKind, Runtime};
use super::freertos;
use super::rtos::{StackSize, TaskCall, Tasks};

pub(super) const RUNTIME: Runtime = Runtime {
    tasks: Some(Tasks {
        kind: RootKind::Thread,
        calls: &[
            (
                "pthread_create",
                TaskCall::Creates { function: 2, size: StackSize::Field { argument: 1, word: 0 } },
            ),
            ("pthread_attr_setstacksize", TaskCall::SetsSize(1)),
            ("pthread_attr_setstack", TaskCall::SetsSize(2)),
            ("pthread_attr_setdetachstate", TaskCall::SetsOther),
            ("pthread_attr_setguardsize", TaskCall::SetsOther),
            ("pthread_attr_setinheritsched", TaskCall::SetsOther),
            ("pthread_attr_setschedparam", TaskCall::SetsOther),
            ("pthread_attr_setschedpolicy", TaskCall::SetsOther),
            ("pthread_attr_setscope", TaskCall::SetsOther),
        ],
        statics: None,
        // On a microcontroller, pthreads are the tasks of some RTOS, so FreeRTOS's figure stands in.
        saved_on_cortex_m: freertos::saved_on_cortex_m,
    }),
    ..Runtime::NOTHING
};
