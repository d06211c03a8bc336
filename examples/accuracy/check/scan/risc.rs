//! What the compiler's figure leaves out on AArch64, Thumb and RISC-V, read from the assembly text.

use std::collections::HashMap;

use capstone::{Arch, Capstone, ExtraMode, Mode};
use object::Architecture;

use super::super::Result;
use super::code::Function;
use super::{Uncounted, most_padding};

struct Instruction {
    address: u64,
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
            address: instruction.address(),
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

type Outlined = HashMap<u64, Vec<Instruction>>;

fn scan(code: &[Instruction], outlined: &Outlined) -> Uncounted {
    let mut whole = Vec::new();
    for (index, instruction) in code.iter().enumerate() {
        match outlined_callee(&code[..=index], outlined) {
            Some(callee) => whole.extend(callee),
            None => whole.push(instruction),
        }
    }
    Uncounted {
        pushed: 0,
        outlined: most_outlined(code, outlined),
        padding: most_padding((0..whole.len()).filter_map(|index| alignment(&whole[..=index]))),
    }
}

/// The outlined code that the last instruction calls.
fn outlined_callee<'a>(code: &[Instruction], outlined: &'a Outlined) -> Option<&'a [Instruction]> {
    let target = match code {
        [.., call] if matches!(&*call.mnemonic, "bl" | "b") => call.last_number()?,
        [.., upper, call] if upper.mnemonic == "auipc" && call.mnemonic == "jalr" => {
            let pages = (upper.last_number()? as i32) << 12;
            upper.address.wrapping_add_signed(pages.into()).wrapping_add(call.last_number().unwrap_or(0))
        }
        _ => return None,
    };
    outlined.get(&target).map(Vec::as_slice)
}

/// The outliner runs after the figure is reported. It saves the link register around a call to
/// outlined code, or inside it.
fn most_outlined(code: &[Instruction], outlined: &Outlined) -> u64 {
    let saved = (0..code.len()).filter_map(|index| {
        let callee = outlined_callee(&code[..=index], outlined)?;
        let around = code[..index].last().and_then(Instruction::saved_link_bytes);
        let inside = callee.iter().find_map(Instruction::saved_link_bytes);
        Some(around.unwrap_or(0) + inside.unwrap_or(0) + most_outlined(callee, outlined))
    });
    saved.max().unwrap_or(0)
}

/// The alignment, if the last instruction aligns the stack pointer or the bound of a probe loop.
fn alignment(code: &[&Instruction]) -> Option<u64> {
    let [.., before, last] = code else { return None };
    let written = last.operands.first()?;
    let is_bound = || {
        let mut writes = code.iter().rev().skip(1).filter(|it| it.operands.first() == Some(written));
        let origin = writes.find(|it| it.mnemonic != "sub" || it.operands.get(1) != Some(written));
        origin.is_some_and(|it| it.mnemonic == "sub" && it.operands.get(1).is_some_and(|from| from == "sp"))
    };
    match (&*before.mnemonic, &*last.mnemonic) {
        (_, "and") if is_bound() => Some(last.last_number()?.wrapping_neg()),
        _ if written != "sp" => None,
        (_, "and" | "andi") => Some(last.last_number()?.wrapping_neg()),
        (_, "slli") | ("bfc" | "lsls", "mov") => {
            let shift = if last.mnemonic == "mov" { before } else { last };
            1u64.checked_shl(shift.last_number()?.try_into().ok()?)
        }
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
