//! Turns the addresses that a file's debug info gives its statics into those of the image.

use gimli::DebugInfoOffset;

use super::DebugInfo;

pub(in crate::image) enum Placing {
    Linked,
    /// An object file. Only its constants have addresses in the image, so the address of a writable static means
    /// nothing.
    Unlinked,
    /// An object file that a Mach-O program names as the home of its debug info. Lists the address of each symbol in
    /// the object file, sorted, with the addresses that the symbol may have in the program.
    Moved(Vec<(u64, Vec<u64>)>),
}

impl Placing {
    pub(super) fn addresses(&self, (base, offset): (u64, u64)) -> Vec<u64> {
        let address = base.wrapping_add(offset);
        match self {
            // A linker gives address 0 to what it drops.
            Self::Linked if base == 0 => Vec::new(),
            Self::Linked | Self::Unlinked => vec![address],
            Self::Moved(symbols) => {
                let before = &symbols[..symbols.partition_point(|&(start, _)| start <= address)];
                let Some((start, places)) = before.last() else { return Vec::new() };
                places.iter().map(|place| place.wrapping_add(address - start)).collect()
            }
        }
    }
}

impl DebugInfo<'_> {
    /// The address of each static, the index of its file, and its type.
    pub fn statics(&self) -> impl Iterator<Item = (u64, usize, DebugInfoOffset)> {
        self.0.iter().enumerate().flat_map(|(file, index)| {
            index.statics.iter().filter_map(move |&(address, at)| {
                Some((address, file, index.node_at(at)?.type_node()?.offset()?))
            })
        })
    }
}
