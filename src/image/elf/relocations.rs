//! ELF's relocations: those for the linker, and those for the loader.

use object::elf::{self, RelocationType};
use object::{
    Architecture, File, Object, ObjectSymbol, ObjectSymbolTable, Relocation, RelocationFlags, RelocationKind,
    RelocationTarget,
};

use crate::image::field::Field;
use crate::image::imports::Imports;
use crate::image::memory::Pointers;
use crate::image::reference::Formula::{Absolute, Negated, PageRelative, Relative, SameAsAtTarget};
use crate::image::reference::Reference;

pub(super) fn reference(architecture: Architecture, relocation: &Relocation) -> Option<Reference> {
    let RelocationFlags::Elf { r_type } = relocation.flags() else { return None };
    let particular = match architecture {
        Architecture::Aarch64 => aarch64(r_type, relocation),
        Architecture::Arm => arm(r_type, relocation),
        Architecture::Riscv32 | Architecture::Riscv64 => riscv(r_type, relocation),
        Architecture::Xtensa => xtensa(r_type, relocation),
        _ => None,
    };
    particular.or_else(|| Reference::to_data(relocation))
}

fn aarch64(r_type: RelocationType, relocation: &Relocation) -> Option<Reference> {
    let new = |formula, field| Reference::new(formula, field, relocation);
    Some(match r_type {
        elf::R_AARCH64_CALL26 | elf::R_AARCH64_JUMP26 => new(Relative, Field::A64Branch26),
        elf::R_AARCH64_CONDBR19 | elf::R_AARCH64_LD_PREL_LO19 => new(Relative, Field::A64Branch19),
        elf::R_AARCH64_TSTBR14 => new(Relative, Field::A64Branch14),
        elf::R_AARCH64_ADR_PREL_LO21 => new(Relative, Field::A64Address),
        elf::R_AARCH64_ADR_PREL_PG_HI21 | elf::R_AARCH64_ADR_PREL_PG_HI21_NC => {
            new(PageRelative, Field::A64Address)
        }
        elf::R_AARCH64_ADD_ABS_LO12_NC
        | elf::R_AARCH64_LDST8_ABS_LO12_NC
        | elf::R_AARCH64_LDST16_ABS_LO12_NC
        | elf::R_AARCH64_LDST32_ABS_LO12_NC
        | elf::R_AARCH64_LDST64_ABS_LO12_NC
        | elf::R_AARCH64_LDST128_ABS_LO12_NC => new(Absolute, Field::A64Low12),
        elf::R_AARCH64_ADR_GOT_PAGE => new(PageRelative, Field::A64Address).through_slot(),
        elf::R_AARCH64_LD64_GOT_LO12_NC => new(Absolute, Field::A64Low12).through_slot(),
        elf::R_AARCH64_MOVW_UABS_G0 | elf::R_AARCH64_MOVW_UABS_G0_NC => new(Absolute, Field::A64Move),
        elf::R_AARCH64_MOVW_UABS_G1 | elf::R_AARCH64_MOVW_UABS_G1_NC => {
            new(Absolute, Field::A64Move).shifted(16)
        }
        _ => return None,
    })
}

fn arm(r_type: RelocationType, relocation: &Relocation) -> Option<Reference> {
    let new = |formula, field| Reference::new(formula, field, relocation);
    Some(match r_type {
        // `R_ARM_THM_PC22` is the old name of `R_ARM_THM_CALL`.
        elf::R_ARM_THM_PC22 | elf::R_ARM_THM_JUMP24 => new(Relative, Field::ThumbBranch24),
        elf::R_ARM_THM_JUMP19 => new(Relative, Field::ThumbBranch20),
        elf::R_ARM_THM_PC11 => new(Relative, Field::ThumbBranch11),
        elf::R_ARM_THM_MOVW_ABS_NC => new(Absolute, Field::ThumbMove),
        elf::R_ARM_THM_MOVT_ABS => new(Absolute, Field::ThumbMove).shifted(16),
        elf::R_ARM_THM_MOVW_PREL_NC => new(Relative, Field::ThumbMove),
        elf::R_ARM_THM_MOVT_PREL => new(Relative, Field::ThumbMove).shifted(16),
        elf::R_ARM_CALL | elf::R_ARM_JUMP24 | elf::R_ARM_PC24 | elf::R_ARM_PLT32 => {
            new(Relative, Field::A32Branch)
        }
        elf::R_ARM_MOVW_ABS_NC => new(Absolute, Field::A32Move),
        elf::R_ARM_MOVT_ABS => new(Absolute, Field::A32Move).shifted(16),
        elf::R_ARM_MOVW_PREL_NC => new(Relative, Field::A32Move),
        elf::R_ARM_MOVT_PREL => new(Relative, Field::A32Move).shifted(16),
        elf::R_ARM_REL32 => new(Relative, Field::Data(32)),
        elf::R_ARM_GOT_PREL => new(Relative, Field::Data(32)).through_slot(),
        _ => return None,
    })
}

fn xtensa(r_type: RelocationType, relocation: &Relocation) -> Option<Reference> {
    let new = |formula, field| Reference::new(formula, field, relocation);
    Some(match r_type {
        // Both the relocation and the word itself can hold an addend.
        elf::R_XTENSA_32 | elf::R_XTENSA_PLT => {
            Reference { adds_field: true, ..new(Absolute, Field::Data(32)) }
        }
        elf::R_XTENSA_32_PCREL => new(Relative, Field::Data(32)),
        elf::R_XTENSA_SLOT0_OP => new(Relative, Field::XtensaOperand),
        _ => return None,
    })
}

fn riscv(r_type: RelocationType, relocation: &Relocation) -> Option<Reference> {
    let new = |formula, field| Reference::new(formula, field, relocation);
    // The linker may shorten code, so a difference of two labels is left to it, as two relocations.
    let term = |formula, bits| Reference { adds_field: true, ..new(formula, Field::Data(bits)) };
    Some(match r_type {
        elf::R_RISCV_CALL | elf::R_RISCV_CALL_PLT => new(Relative, Field::RiscvCall),
        elf::R_RISCV_BRANCH => new(Relative, Field::RiscvBranch),
        elf::R_RISCV_JAL => new(Relative, Field::RiscvJump),
        elf::R_RISCV_RVC_BRANCH => new(Relative, Field::RiscvShortBranch),
        elf::R_RISCV_RVC_JUMP => new(Relative, Field::RiscvShortJump),
        elf::R_RISCV_HI20 => new(Absolute, Field::RiscvHigh),
        elf::R_RISCV_LO12_I => new(Absolute, Field::RiscvLow),
        elf::R_RISCV_LO12_S => new(Absolute, Field::RiscvStoreLow),
        elf::R_RISCV_PCREL_HI20 => new(Relative, Field::RiscvHigh),
        elf::R_RISCV_GOT_HI20 => new(Relative, Field::RiscvHigh).through_slot(),
        elf::R_RISCV_PCREL_LO12_I => new(SameAsAtTarget, Field::RiscvLow),
        elf::R_RISCV_PCREL_LO12_S => new(SameAsAtTarget, Field::RiscvStoreLow),
        elf::R_RISCV_32_PCREL => new(Relative, Field::Data(32)),
        elf::R_RISCV_SET8 => new(Absolute, Field::Data(8)),
        elf::R_RISCV_SET16 => new(Absolute, Field::Data(16)),
        elf::R_RISCV_SET32 => new(Absolute, Field::Data(32)),
        elf::R_RISCV_ADD8 => term(Absolute, 8),
        elf::R_RISCV_ADD16 => term(Absolute, 16),
        elf::R_RISCV_ADD32 => term(Absolute, 32),
        elf::R_RISCV_ADD64 => term(Absolute, 64),
        elf::R_RISCV_SUB8 => term(Negated, 8),
        elf::R_RISCV_SUB16 => term(Negated, 16),
        elf::R_RISCV_SUB32 => term(Negated, 32),
        elf::R_RISCV_SUB64 => term(Negated, 64),
        _ => return None,
    })
}

pub(super) fn loader_pointers<'data>(file: &File<'data>, imports: &mut Imports<'data>) -> Pointers {
    // In a program at a fixed address, a pointer to an import is the address of its stub.
    let with_stubs = file.dynamic_symbols().filter(|symbol| symbol.is_undefined() && symbol.address() != 0);
    imports.names.extend(with_stubs.filter_map(|symbol| Some((symbol.address(), symbol.name().ok()?))));
    let symbols = file.dynamic_symbol_table();
    let mut symbol_address = |target| {
        let RelocationTarget::Symbol(index) = target else { return None };
        let symbol = symbols.as_ref()?.symbol_by_index(index).ok()?;
        Some(if symbol.is_undefined() { imports.address_of(symbol.name().ok()?) } else { symbol.address() })
    };
    let relocations = file.dynamic_relocations().into_iter().flatten();
    relocations
        .filter_map(|(place, relocation)| {
            let base = match fixup(file.architecture(), &relocation) {
                // The word holds the address already.
                Fixup::Address if relocation.has_implicit_addend() => return None,
                Fixup::Address => Some(0),
                Fixup::Symbol => symbol_address(relocation.target()),
                Fixup::Unknown => None,
            };
            Some((place, base.map(|base| base.wrapping_add_signed(relocation.addend()))))
        })
        .collect()
}

/// What the loader writes for a dynamic relocation.
enum Fixup {
    Address,
    Symbol,
    Unknown,
}

fn fixup(architecture: Architecture, relocation: &Relocation) -> Fixup {
    use Architecture::{Aarch64, Arm, Riscv32, Riscv64, X86_64};
    let RelocationFlags::Elf { r_type } = relocation.flags() else { return Fixup::Unknown };
    match (architecture, r_type) {
        (X86_64, elf::R_X86_64_RELATIVE)
        | (Aarch64, elf::R_AARCH64_RELATIVE)
        | (Arm, elf::R_ARM_RELATIVE)
        | (Riscv32 | Riscv64, elf::R_RISCV_RELATIVE) => Fixup::Address,
        (X86_64, elf::R_X86_64_GLOB_DAT | elf::R_X86_64_JUMP_SLOT)
        | (Aarch64, elf::R_AARCH64_GLOB_DAT | elf::R_AARCH64_JUMP_SLOT)
        | (Arm, elf::R_ARM_GLOB_DAT | elf::R_ARM_JUMP_SLOT)
        | (Riscv32 | Riscv64, elf::R_RISCV_JUMP_SLOT) => Fixup::Symbol,
        _ if relocation.kind() == RelocationKind::Absolute => Fixup::Symbol,
        _ => Fixup::Unknown,
    }
}
