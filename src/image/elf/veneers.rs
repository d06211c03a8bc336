//! The code that linkers for Arm and AArch64 add: jumps to far functions, and patches for errata.

use object::SymbolKind;

use crate::image::code_map::CodeMap;
use crate::image::field::Field;
use crate::image::memory::Memory;

/// The length of lld's longest thunk, which stands in for the size that lld does not state.
const MOST_THUNK_BYTES: u64 = 28;
const MOST_BYTES_TO_LITERAL: u64 = 16;
/// A patch is two instructions: the one that was moved out of a function, and the jump back.
const PATCH_BYTES: u64 = 8;
/// The patches of lld and of GNU ld for errata 843419 and 835769 of the Cortex-A53.
const A53_PATCHES: [&str; 4] =
    ["__CortexA53843419_", "e843419@", "__erratum_843419_veneer", "__erratum_835769_veneer"];
/// lld's patch for the Cortex-A8 is a lone jump, to where a branch of the function led.
const A8_PATCH: &str = "__CortexA8657417_";

/// Adds the symbol to `map` if it names a thunk or a patch of the linker's, which is no function. Returns whether it
/// does.
pub(super) fn add<'data>(
    (name, address, size): (&'data str, u64, u64),
    section_end: u64,
    memory: &Memory<'_>,
    map: &mut CodeMap<'data>,
) -> bool {
    let size = if A53_PATCHES.iter().any(|start| name.starts_with(start)) {
        let jump = address.saturating_add(PATCH_BYTES / 2);
        let distance = memory.starting_at(jump).and_then(|bytes| Field::A64Branch26.read(bytes));
        map.patches
            .extend(distance.map(|it| (address..address.saturating_add(PATCH_BYTES), jump.wrapping_add(it))));
        PATCH_BYTES
    } else if let Some(target) = thunk_target(name) {
        map.thunks.push((address, target));
        // A thunk's own word for its target is no pointer that the program could call.
        let words = address & !3..address.saturating_add(if size == 0 {
            MOST_BYTES_TO_LITERAL
        } else {
            size.min(MOST_THUNK_BYTES)
        });
        map.literals.extend(words.step_by(4));
        if size == 0 { MOST_THUNK_BYTES } else { size }
    } else if name.starts_with(A8_PATCH) {
        MOST_THUNK_BYTES
    } else {
        return false;
    };
    map.ignored.push(address..address.saturating_add(size));
    // A data label does not become a routine, but it still ends a preceding function that has no size.
    map.add_label(name, SymbolKind::Data, address, 1, section_end);
    true
}

/// The `parse` of lld's `__Thumbv7ABSLongThunk_parse` and of GNU ld's `__parse_veneer`.
fn thunk_target(symbol: &str) -> Option<&str> {
    let name = symbol.strip_prefix("__")?;
    let of_lld = name.split_once('_').filter(|(kind, _)| {
        kind.ends_with("Thunk") && ["AArch64", "ARM", "Thumb"].iter().any(|set| kind.starts_with(set))
    });
    let of_gnu = || {
        ["_bti_veneer", "_veneer", "_from_thumb", "_from_arm"]
            .iter()
            .find_map(|ending| name.strip_suffix(ending))
    };
    of_lld.map(|(_, target)| target).or_else(of_gnu)
}
