//! What the remarks say about each function.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::location::Location;
use crate::spills::Spills;
use crate::units::Bytes;

/// The remarks on each function, by symbol. Each codegen unit can have a copy of an inline function.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Remarks(pub(super) BTreeMap<String, Vec<FunctionRemarks>>);

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct FunctionRemarks {
    pub bytes: Bytes,
    /// From the top of the frame down.
    pub slots: Option<Vec<RemarkedSlot>>,
    /// `None` without optimisation, whose register allocator reports nothing.
    pub spills: Option<Spills>,
    pub loops: Vec<LoopSpills>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RemarkedSlot {
    /// The offset of its lowest byte from the stack pointer at entry.
    pub offset: i64,
    pub bytes: Bytes,
    pub alignment: Bytes,
    /// Whether it holds a register, as against a value that lives in memory.
    pub is_spill: bool,
    pub variables: Vec<(String, Location)>,
}

/// The spills of a loop, those of its inner loops included.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct LoopSpills {
    pub location: Option<Location>,
    #[serde(flatten)]
    pub spills: Spills,
}

impl Remarks {
    /// The compiler's figure for a frame. Of several copies of the function, the largest counts.
    pub fn bytes_of(&self, symbol: &str) -> Option<u64> {
        self.copies(symbol).iter().map(|copy| copy.bytes.0).max()
    }

    /// The remarks on the copy of a function that best fits its measured `frame`: the largest copy that is no larger,
    /// since a measured frame is never below the compiler's figure.
    pub fn of(&self, symbols: &[String], frame: Bytes) -> Option<&FunctionRemarks> {
        let cost = |copy: &FunctionRemarks| copy.spills.map_or(0.0, |spills| spills.cost);
        let fit = |copy: &FunctionRemarks| (copy.bytes <= frame, copy.bytes);
        let copies = symbols.iter().flat_map(|symbol| self.copies(symbol));
        // The order of the copies changes from build to build, so it must not decide.
        copies.max_by(|a, b| fit(a).cmp(&fit(b)).then(cost(a).total_cmp(&cost(b))))
    }

    pub fn symbols(&self) -> impl Iterator<Item = &String> {
        self.0.keys()
    }

    fn copies(&self, symbol: &str) -> &[FunctionRemarks] {
        // 32-bit Windows puts `_` before each name.
        self.0.get(symbol).or_else(|| self.0.get(symbol.strip_prefix('_')?)).map_or(&[], Vec::as_slice)
    }
}

impl FunctionRemarks {
    pub fn is_unoptimised(&self) -> bool {
        self.spills.is_none()
    }
}
