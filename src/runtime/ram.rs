//! How firmware's linker script shares out its RAM.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{ALL, embassy};
use crate::model::Artifact;
use crate::model::stack::Static;
use crate::name;
use crate::units::Bytes;

/// What embedded-alloc's macro and esp-alloc's call the static that they make a heap of.
const HEAPS: [&str; 2] = ["HEAP_MEM", "HEAP"];

/// Gives the value of a linker's symbol.
pub(super) type Symbols<'a> = &'a dyn Fn(&str) -> Option<u64>;

#[derive(Debug, PartialEq)]
pub(crate) struct Ram {
    /// `None` where the symbols do not settle it.
    pub stack: Option<Bytes>,
    pub heap: Option<Bytes>,
}

impl Ram {
    /// `None` for a program that has no known symbols for its stack. `sections` are those that take memory.
    pub fn of<'a>(
        symbols: Symbols<'_>,
        sections: impl Iterator<Item = (&'a str, Range<u64>)>,
    ) -> Option<Self> {
        let range = |&(top, bottom): &(&str, &str)| {
            Some((symbols(top)?, symbols(bottom)?)).map(|(top, bottom)| bottom..top)
        };
        let (runtime, stack) =
            ALL.iter().find_map(|it| Some((it, it.stack_symbols.iter().find_map(range)?)))?;
        // A script can put more sections after the symbol for the bottom.
        let inside = sections.filter(|(name, extent)| {
            !is_main_stack(name) && !extent.is_empty() && extent.start < stack.end && extent.end > stack.start
        });
        let bottom = inside.map(|(_, extent)| extent.end).max().unwrap_or(stack.start);
        let heap_at_bottom =
            runtime.heap_size_symbol.and_then(symbols).map(|it| bottom..bottom.saturating_add(it));
        let bottom = heap_at_bottom.as_ref().map_or(bottom, |heap| heap.end);
        let size = |range: Range<u64>| (!range.is_empty()).then(|| Bytes(range.end - range.start));
        Some(Self {
            stack: (runtime.settle_stack)(bottom..stack.end, symbols).and_then(size),
            heap: runtime.heap_symbols.as_ref().and_then(range).or(heap_at_bottom).and_then(size),
        })
    }
}

/// Where the RAM of firmware goes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RamUse {
    /// The statics, without those that hold futures or a heap.
    pub statics: Bytes,
    pub futures: Bytes,
    pub heap: Bytes,
    pub stack: Option<Bytes>,
}

impl RamUse {
    /// `None` unless the artifact's statics share their RAM with its stack.
    pub fn of(Artifact { linkage, .. }: &Artifact) -> Option<Self> {
        let (statics, futures) = Default::default();
        let mut used =
            Self { statics, futures, heap: linkage.heap_size.unwrap_or_default(), stack: linkage.stack_size };
        for Static { name, bytes } in &linkage.statics {
            let share = match name::last_segment(name) {
                _ if super::task_in_static(name).is_some() || name == embassy::ARENA => &mut used.futures,
                own if HEAPS.contains(&own) => &mut used.heap,
                _ => &mut used.statics,
            };
            *share = *share + *bytes;
        }
        (!linkage.statics.is_empty()).then_some(used)
    }
}

/// Whether a section only reserves the main stack, as `.stack`, `.stacks` and ST's `._user_heap_stack` do. One such as
/// `.task_stacks` takes that room away.
fn is_main_stack(section: &str) -> bool {
    section.trim_start_matches(['.', '_']).starts_with("stack") || section.ends_with("stack")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stack(symbols: &[(&str, u64)], sections: &[(&str, Range<u64>)]) -> Option<u64> {
        let value = |name: &str| symbols.iter().find(|it| it.0 == name).map(|it| it.1);
        Ram::of(&value, sections.iter().cloned()).unwrap().stack.map(|bytes| bytes.0)
    }

    #[test]
    fn a_stack_has_a_size_only_within_one_region() {
        let within = |bottom, top| {
            stack(
                &[("_ram_start", 1000), ("_ram_end", 2000), ("_stack_end", bottom), ("_stack_start", top)],
                &[],
            )
        };
        assert_eq!(within(1200, 2000), Some(800));
        assert_eq!(within(1200, 9000), None, "only the top was moved to a second region");
        assert_eq!(within(8000, 9000), Some(1000), "both ends were");
        assert_eq!(within(200, 1000), Some(800), "flip-link puts the stack below the statics");
        assert_eq!(within(1200, 500), None);
    }

    #[test]
    fn a_section_above_the_bottom_takes_from_the_stack() {
        let symbols = [("_stack_end", 1200), ("_stack_start", 2000)];
        assert_eq!(stack(&symbols, &[(".bss", 1000..1200), (".buffers", 1200..1500)]), Some(500));
        assert_eq!(stack(&symbols, &[(".stack", 1200..2000)]), Some(800));
        assert_eq!(stack(&symbols, &[(".task_stacks", 1200..1500)]), Some(500));
    }

    #[test]
    fn each_of_several_harts_has_its_share() {
        let of_harts = |last| {
            stack(
                &[
                    ("__estack", 0),
                    ("_stack_start", 9000),
                    ("_hart_stack_size", 2048),
                    ("_max_hart_id", last),
                ],
                &[],
            )
        };
        assert_eq!([of_harts(0), of_harts(1)], [Some(9000), Some(2048)]);
    }
}
