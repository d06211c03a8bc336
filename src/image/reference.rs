//! Relocations, in words that fit every format.

use object::{Relocation, RelocationKind};

use super::field::Field;

pub(super) const PAGE_BITS: u8 = 12;

#[derive(Clone, Copy)]
pub(super) struct Reference {
    pub formula: Formula,
    pub field: Field,
    pub addend: i64,
    /// Whether what the field holds is added too.
    pub adds_field: bool,
    /// Whether the target is replaced by a slot that holds its address.
    pub is_through_slot: bool,
    /// How many low bits of the result the field leaves out.
    pub shift: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Formula {
    Absolute,
    Negated,
    /// From the place of the field.
    Relative,
    /// From the page of the field to the page of the target.
    PageRelative,
    /// The target is another relocated field, whose result this one shares, as with RISC-V's `%pcrel_lo`.
    SameAsAtTarget,
}

impl Reference {
    pub fn new(formula: Formula, field: Field, relocation: &Relocation) -> Self {
        Self {
            formula,
            field,
            addend: relocation.addend(),
            adds_field: relocation.has_implicit_addend(),
            is_through_slot: false,
            shift: if formula == Formula::PageRelative { PAGE_BITS } else { 0 },
        }
    }

    /// The relocations that fill in whole bytes, which `object` describes well enough.
    pub fn to_data(relocation: &Relocation) -> Option<Self> {
        let plain = |formula| Self::new(formula, Field::Data(relocation.size()), relocation);
        match relocation.kind() {
            _ if !relocation.size().is_multiple_of(8) => None,
            // An image of object files starts at 0, and so does each debug section.
            RelocationKind::Absolute | RelocationKind::ImageOffset | RelocationKind::SectionOffset => {
                Some(plain(Formula::Absolute))
            }
            RelocationKind::Relative | RelocationKind::PltRelative => Some(plain(Formula::Relative)),
            RelocationKind::GotRelative => Some(plain(Formula::Relative).through_slot()),
            _ => None,
        }
    }

    pub fn through_slot(self) -> Self {
        Self { is_through_slot: true, ..self }
    }

    pub fn shifted(self, shift: u8) -> Self {
        Self { shift, ..self }
    }

    /// The result for a target, to which the addends have been added.
    pub fn result(&self, target: u64, place: u64) -> u64 {
        match self.formula {
            Formula::Absolute | Formula::Negated | Formula::SameAsAtTarget => target,
            Formula::Relative => target.wrapping_sub(place),
            Formula::PageRelative => target.wrapping_sub(place >> PAGE_BITS << PAGE_BITS),
        }
    }
}
