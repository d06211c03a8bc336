//! What the compiler's figure leaves out on AArch64, Thumb and RISC-V, read from the assembly text.

use std::collections::HashMap;

use capstone::{Arch, Capstone, ExtraMode, Mode};
use object::Architecture;

use super::super::Result;
use super::code::Function;
use super::{Uncounted, most_padding};

struct Instruction {
    /// Without the `.w` of a wide Thumb encoding or the `c.` of a compressed RISC-V one.
    mnemonic: String,
    /// Registers and numbers, without punctuation.
    operands: Vec<String>,
    writes_back: bool,
}

pub fn uncounted(architecture: Architecture, functions: &[Function<'_>]) -> Result<Vec<(String, Uncounted)>> {
    let (arch, mode, extra_mode) = match architecture {
        Architecture::Aarch64 => (Arch::ARM64, Mode::Arm, None),
        Architecture::Arm => (Arch::ARM, Mode::Thumb, Some(ExtraMode::MClass)),
        Architecture::Riscv32 => (Arch::RISCV, Mode::RiscV32, Some(ExtraMode::RiscVC)),
        Architecture::Riscv64 => (Arch::RISCV, Mode::RiscV64, Some(ExtraMode::RiscVC)),
        other => return Err(format!("there is no scan for {other:?}").into()),
    };
    let mut capstone = Capstone::new_raw(arch, mode, extra_mode.into_iter(), None)?;
    capstone.set_skipdata(true)?;

    let mut outlined = HashMap::new();
    for function in functions.iter().filter(|function| function.symbol.starts_with("OUTLINED_FUNCTION_")) {
        outlined.insert(function.address, disassemble(&capstone, function)?);
    }
    let scan = |function| Ok(scan(&disassemble(&capstone, function)?, &outlined));
    functions.iter().map(|function| scan(function).map(|found| (function.symbol.clone(), found))).collect()
}

fn disassemble(capstone: &Capstone, function: &Function<'_>) -> Result<Vec<Instruction>> {
    let decoded = capstone.disasm_all(function.bytes, function.address)?;
    let instructions = decoded.iter().map(|instruction| {
        let [mnemonic, operands] =
            [instruction.mnemonic(), instruction.op_str()].map(Option::unwrap_or_default);
        Instruction {
            mnemonic: mnemonic.trim_end_matches(".w").trim_start_matches("c.").to_owned(),
            operands: operands
                .split([' ', ',', '#', '[', ']', '{', '}', '!'])
                .filter(|word| !word.is_empty())
                .map(str::to_owned)
                .collect(),
            writes_back: operands.ends_with('!'),
        }
    });
    Ok(instructions.collect())
}

fn scan(code: &[Instruction], outlined: &HashMap<u64, Vec<Instruction>>) -> Uncounted {
    Uncounted {
        pushed: 0,
        outlined: most_outlined(code, outlined),
        padding: most_padding(code.windows(3).filter_map(alignment)),
    }
}

/// The outliner runs after the figure is reported. It saves the link register around a call to
/// outlined code, or inside it.
fn most_outlined(code: &[Instruction], outlined: &HashMap<u64, Vec<Instruction>>) -> u64 {
    let calls = code.iter().enumerate().filter(|(_, call)| matches!(&*call.mnemonic, "bl" | "b"));
    let saved = calls.filter_map(|(index, call)| {
        let callee = outlined.get(&call.last_number()?)?;
        let around = code[..index].last().and_then(Instruction::saved_link_bytes);
        let inside = callee.iter().find_map(Instruction::saved_link_bytes);
        Some(around.unwrap_or(0) + inside.unwrap_or(0) + most_outlined(callee, outlined))
    });
    saved.max().unwrap_or(0)
}

/// The alignment, if the last of three instructions gives the stack pointer an aligned value.
fn alignment(window: &[Instruction]) -> Option<u64> {
    let [_, before, last] = window else { return None };
    if last.operands.first()? != "sp" {
        return None;
    }
    match (&*before.mnemonic, &*last.mnemonic) {
        (_, "and" | "andi") => Some(last.last_number()?.wrapping_neg()),
        (_, "slli") => 1u64.checked_shl(last.last_number()?.try_into().ok()?),
        ("bfc" | "lsls", "mov") => 1u64.checked_shl(before.last_number()?.try_into().ok()?),
        _ => None,
    }
}

impl Instruction {
    /// Negative numbers wrap.
    fn last_number(&self) -> Option<u64> {
        let text = self.operands.last()?;
        let digits = text.trim_start_matches('-');
        let magnitude = match digits.strip_prefix("0x") {
            Some(hex) => u64::from_str_radix(hex, 16).ok()?,
            None => digits.parse().ok()?,
        };
        Some(if text.starts_with('-') { magnitude.wrapping_neg() } else { magnitude })
    }

    /// Reads `str lr, [sp, #-8]!`.
    fn saved_link_bytes(&self) -> Option<u64> {
        let [value, base, _] = &self.operands[..] else { return None };
        let saves =
            self.mnemonic == "str" && self.writes_back && base == "sp" && (value == "lr" || value == "x30");
        self.last_number().filter(|_| saves).map(u64::wrapping_neg)
    }
}
