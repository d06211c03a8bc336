//! What a file says about the addresses in its code: the raw material for its routines.

use std::collections::BTreeSet;
use std::ops::Range;

use object::SymbolKind;

/// The labels, the data and the linker's additions in the sections that hold functions.
#[derive(Default)]
pub(super) struct CodeMap<'data> {
    pub labels: Vec<Label<'data>>,
    /// Literal pools, jump tables and vector tables.
    pub data: Vec<Range<u64>>,
    /// The statics that share a writable section with code, as when firmware puts a function into `.data`.
    pub variables: Vec<Range<u64>>,
    /// Code in another instruction set than the platform's.
    pub foreign: Vec<Range<u64>>,
    /// The A32 code of a platform that mixes it with Thumb.
    pub a32: Vec<Range<u64>>,
    /// The words that Xtensa code and thunks load their constants from. Unlike `data`, a few may be wrong.
    pub literals: BTreeSet<u64>,
    /// Each piece of code that the linker moved out of a function, with the address in that function to which it jumps
    /// back.
    pub patches: Vec<(Range<u64>, u64)>,
    /// Code that is no function, and so needs no symbol.
    pub ignored: Vec<Range<u64>>,
    /// Where the linker put a jump to a far function, and that function's symbol.
    pub thunks: Vec<(u64, &'data str)>,
    /// See `Routine::other_entries`.
    pub funclets: Vec<u64>,
    /// The address of each `static` function of C or C++, with the name of its source file.
    pub files: Vec<(u64, &'data str)>,
    /// The `Label::scope` that the next labels get. It rises with each object file and each source file.
    pub scope: usize,
}

pub(super) struct Label<'data> {
    /// Empty for a function of which only the extent is known.
    pub name: &'data str,
    pub address: u64,
    pub size: u64,
    pub kind: SymbolKind,
    pub section_end: u64,
    /// Tells apart the local symbols of different source files.
    pub scope: usize,
}

impl<'data> CodeMap<'data> {
    pub fn add_label(
        &mut self,
        name: &'data str,
        kind: SymbolKind,
        address: u64,
        size: u64,
        section_end: u64,
    ) {
        self.labels.push(Label { name, address, size, kind, section_end, scope: self.scope });
    }

    /// Gives a size to each label from index `first` on that has none. Such a label ends where the next label starts,
    /// or at the next address in `starts` if that comes first.
    pub fn size_up_to_next(&mut self, first: usize, mut starts: Vec<u64>) {
        let labels = &mut self.labels[first..];
        starts.extend(labels.iter().map(|label| label.address));
        starts.sort_unstable();
        for label in labels.iter_mut().filter(|label| label.size == 0) {
            let next = starts.get(starts.partition_point(|&start| start <= label.address));
            label.size = next.map_or(label.section_end, |&next| next.min(label.section_end)) - label.address;
        }
    }
}

impl Label<'_> {
    pub fn end(&self) -> u64 {
        self.address.saturating_add(self.size).min(self.section_end)
    }

    pub fn is_plain(&self) -> bool {
        self.size == 0 && self.kind != SymbolKind::Text
    }
}
