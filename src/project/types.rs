//! Gives a batch the types of its pointers, from a second build with debug info.

use super::baseline::Baseline;
use super::input;
use super::rebuild::Purpose;
use super::transplant::transplant;
use super::working_tree::Project;
use crate::error::Failure;
use crate::model::Batch;

impl Project<'_> {
    /// Call this after `measure`. It builds nothing where types would tell nothing new.
    pub fn add_types(&self, new: &mut Batch) -> Result<(), Failure> {
        if new.lacks_types() {
            let mut typed = self.build_again(Purpose::Types)?.batch;
            input::shorten_paths(&mut typed, self.workspace.root());
            transplant(&typed, new);
        }
        Ok(())
    }

    /// Call this only if the baseline `can_get_types`.
    pub fn add_types_to_both(
        &self,
        baseline: &Baseline,
        base: &mut Batch,
        new: &mut Batch,
    ) -> Result<(), Failure> {
        self.progress.note("the verdict or its cause hangs on what only debug info can tell");
        self.add_types(new)?;
        if base.lacks_types()
            && let Some(typed) = self.build_baseline(baseline, Purpose::Types)?
        {
            *base = typed;
        }
        Ok(())
    }
}

impl Baseline {
    /// Whether builds with debug info would add types, and leave both sides with them. Types on one side alone are of
    /// no use, and a baseline file cannot be built again.
    pub fn can_get_types(&self, base: &Batch, new: &Batch) -> bool {
        if base.lacks_types() {
            matches!(self, Self::Commit(..) | Self::Published { .. })
        } else {
            new.lacks_types()
        }
    }
}
