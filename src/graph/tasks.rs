//! The stack of an RTOS's task. The handlers run on another, so an interrupt leaves only the task's registers.

use super::result::{Step, Via};
use super::{CallGraph, Paths, Stack, levels};
use crate::model::FunctionId;
use crate::model::firmware::Mark;
use crate::model::stack::AskedSize;
use crate::runtime::rtos;
use crate::runtime::systems::{self, Processor};

impl CallGraph<'_> {
    /// The registers that an interrupt and the RTOS save on top of a task's deepest path. Empty for any other root.
    pub(super) fn on_top_of_task(&self, root: FunctionId, paths: Paths) -> Vec<Step> {
        let functions = &self.artifact.functions;
        if functions[root].task_stacks.is_empty() {
            return Vec::new();
        }
        // The registers of the FPU are saved only for a task that has used it.
        let reached = self.first_to_reach([root].into_iter(), paths);
        let has = |id: FunctionId, mark| reached[id].is_some() && functions[id].marks.contains(&mark);
        let uses_floats = self.artifact.ids().any(|id| has(id, Mark::UsesFloats));
        let Some(context) = rtos::saved_context(&functions[root], &self.target, uses_floats) else {
            return Vec::new();
        };
        let is_secure = functions.iter().any(|function| function.marks.contains(&Mark::IsSecure));
        let (frame, context) = match systems::processor(&self.target) {
            Some(Processor::CortexM) => (levels::cortex_m_frame(uses_floats, is_secure), Some(context)),
            _ => (context, None),
        };
        let frame = self.stated_exception_frame.unwrap_or(frame);
        let step = |name: &str, bytes| Step {
            name: name.to_owned(),
            bytes,
            via: Some(Via::Exception),
            ..Step::default()
        };
        let context = context.map(|bytes| step("(saved context)", bytes));
        std::iter::once(step(levels::EXCEPTION_FRAME, frame)).chain(context).collect()
    }

    /// The smallest stack that the task is created with. `None` if the sizes differ and the tasks may run different
    /// code.
    pub(super) fn own_stack(&self, root: FunctionId) -> Option<Stack> {
        let stacks = &self.artifact.functions[root].task_stacks;
        let smallest = stacks.iter().min_by_key(|stack| stack.size)?;
        let AskedSize::Bytes(bytes) = smallest.size else { return None };
        let is_one_size = stacks.iter().all(|stack| stack.size == smallest.size);
        let source = format!("`{}`", smallest.given_by);
        (is_one_size || !self.may_run_other_code(root)).then_some(Stack { bytes, source, is_stated: true })
    }
}
