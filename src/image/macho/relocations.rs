//! The relocations of Mach-O's object files.

use object::{Architecture, Relocation, RelocationFlags, RelocationTarget, macho};

use crate::image::field::Field;
use crate::image::reference::Formula::{Absolute, PageRelative, Relative};
use crate::image::reference::Reference;

pub(super) fn reference(
    architecture: Architecture,
    place: u64,
    relocation: &Relocation,
) -> Option<Reference> {
    let RelocationFlags::MachO { r_type, r_pcrel, .. } = relocation.flags() else { return None };
    let in_instruction =
        |formula, field| Reference { adds_field: false, ..Reference::new(formula, field, relocation) };
    Some(match (architecture, r_type) {
        (Architecture::Aarch64, macho::ARM64_RELOC_BRANCH26) => in_instruction(Relative, Field::A64Branch26),
        (Architecture::Aarch64, macho::ARM64_RELOC_PAGE21) => in_instruction(PageRelative, Field::A64Address),
        (Architecture::Aarch64, macho::ARM64_RELOC_PAGEOFF12) => in_instruction(Absolute, Field::A64Low12),
        (Architecture::Aarch64, macho::ARM64_RELOC_GOT_LOAD_PAGE21) => {
            in_instruction(PageRelative, Field::A64Address).through_slot()
        }
        (Architecture::Aarch64, macho::ARM64_RELOC_GOT_LOAD_PAGEOFF12) => {
            in_instruction(Absolute, Field::A64Low12).through_slot()
        }
        (Architecture::X86_64, _) if r_pcrel => {
            let addend = match relocation.target() {
                // The field holds a distance already, so only the moves of the two sections count.
                RelocationTarget::Section(_) => place.cast_signed(),
                // The field itself allows for an immediate operand after it.
                _ => -4,
            };
            let is_through_slot = matches!(r_type, macho::X86_64_RELOC_GOT | macho::X86_64_RELOC_GOT_LOAD);
            Reference { addend, is_through_slot, ..Reference::new(Relative, Field::Data(32), relocation) }
        }
        _ => return Reference::to_data(relocation),
    })
}
