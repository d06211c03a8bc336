//! Bounds what the compiler's figure leaves out of each function.
//!
//! These are linear scans that share no code with the product, so they can vouch for its walk.

mod code;
mod risc;
mod wasm;
mod x86_64;

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use object::{Architecture, Object};

use super::Result;

/// The most bytes that a function can use beyond the compiler's figure.
#[derive(Clone, Copy, Default)]
pub struct Uncounted {
    pub pushed: u64,
    pub outlined: u64,
    pub padding: u64,
}

pub fn uncounted_by_symbol(executable: &Path) -> Result<HashMap<String, Uncounted>> {
    let data = fs::read(executable)?;
    let found = if wasmparser::Parser::is_core_wasm(&data) {
        wasm::uncounted(&data)?
    } else {
        let file = object::File::parse(data.as_slice())?;
        let functions = code::functions(&file)?;
        match file.architecture() {
            Architecture::X86_64 => functions
                .into_iter()
                .map(|function| (function.symbol, x86_64::uncounted(function.bytes)))
                .collect(),
            architecture => risc::uncounted(architecture, &functions)?,
        }
    };
    // Each codegen unit can have its own copy of a local symbol.
    let mut by_symbol = HashMap::<_, Uncounted>::new();
    for (symbol, found) in found {
        let most = by_symbol.entry(symbol).or_default();
        most.pushed = most.pushed.max(found.pushed);
        most.outlined = most.outlined.max(found.outlined);
        most.padding = most.padding.max(found.padding);
    }
    Ok(by_symbol)
}

/// Aligning skips less than the alignment, and the frame's size is then rounded up to it too.
fn most_padding(alignments: impl Iterator<Item = u64>) -> u64 {
    alignments.max().unwrap_or(0).saturating_mul(2)
}
