//! The few settings that suit a project, each with its reason as a comment.

use crate::build::{BuildKeys, Selection};
use crate::graph::result::Depths;
use crate::model::{Batch, Origin};
use crate::project::Survey;
use crate::runtime::{RootKind, systems};
use crate::units::Bytes;

/// Firmware is asked to keep one in this many bytes of its stack free.
const PARTS_OF_THE_STACK: u64 = 10;
const HEADROOM_STEP: u64 = 256;

pub(super) fn lacks_generic_code(batch: &Batch) -> bool {
    !batch.has_figures()
        || batch.artifacts.iter().flat_map(|it| &it.unseen).any(|unseen| unseen.functions > 0)
}

pub(super) fn settings(
    survey: &Survey,
    chosen: &Selection,
    batch: &Batch,
    depths: Option<&Depths>,
) -> String {
    let table = format!("{}.metadata.frame-diff", survey.section);
    let mut lines = vec![format!("[{table}]"), "fail-on-regression = true".to_owned()];
    let mut keys = chosen.clone();
    if survey.section == "package" {
        keys.package.clear();
    }
    let comment = "# Generic code has a frame only where it is used, as in the tests.";
    lines.extend(keys.tests.then(|| comment.to_owned()));
    // Whether the network is there is a matter of the machine, and not of the project.
    lines.extend(BuildKeys::of(&Selection { offline: false, frozen: false, ..keys }).lines());
    let Some(depths) = depths.filter(|_| survey.has_programs) else { return lines.join("\n") + "\n" };

    let is_firmware = systems::is_bare_metal(&batch.target);
    if let Some(bytes) = headroom_to_keep(depths).filter(|_| is_firmware) {
        lines.push(
            "# At most a tenth of the stack. Statics share its RAM, so they use this up too.".to_owned(),
        );
        lines.push(format!("min-headroom = \"{}\"", bytes.as_setting()));
    }
    let is_hosted = !systems::has_one_stack(&batch.target);
    if is_hosted && survey.runs_on_windows && !batch.target.contains("-windows-") {
        lines.push("# The main thread has 1 MiB on Windows, where Linux gives it 8.".to_owned());
        lines.push("stack-size = \"windows\"".to_owned());
    }
    let recurses = depths.cycles.iter().any(|it| it.origin == Origin::Workspace && !it.through_pointer);
    let has_tasks = depths.roots.iter().any(|root| root.kind == RootKind::Task);
    if is_hosted && (recurses || has_tasks) && chosen.profile.is_none() && !chosen.release {
        lines.push("\n# Recursions and futures take far more stack without optimisation.".to_owned());
        lines.extend(["release", "dev"].map(|profile| format!("[[{table}.build]]\nprofile = \"{profile}\"")));
    }
    lines.join("\n") + "\n"
}

/// The `min-headroom` to suggest. `None` unless every root has twice as much today, so that the next small edit does
/// not fail.
fn headroom_to_keep(depths: &Depths) -> Option<Bytes> {
    let smallest = depths.roots.iter().map(|root| root.stack_size).min()??;
    let bytes = smallest.0 / PARTS_OF_THE_STACK / HEADROOM_STEP * HEADROOM_STEP;
    let least = Bytes::of_depth(depths.roots.iter().map(|root| root.headroom).min()??);
    (bytes > 0 && least.0 >= 2 * bytes).then_some(Bytes(bytes))
}
