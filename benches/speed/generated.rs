//! Inputs of any size. They are streamed, since a child's peak memory starts at its parent's.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::json;

use crate::Result;

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Base,
    /// A hundredth of the frames have grown.
    New,
}

impl Side {
    fn slots(self, index: u64) -> u64 {
        2 * (scattered(index) % 32) + 1 + if self == Self::New && index.is_multiple_of(100) { 2 } else { 0 }
    }
}

/// Writes x86-64 assembly whose size grows with a count.
pub type Program = fn(&mut dyn Write, u64, Side) -> Result<()>;

fn scattered(index: u64) -> u64 {
    index.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 24
}

/// A hundred procedures to a module, as a compiler writes them, and in no order of names.
pub fn five_columns(file: &Path, lines: u64, side: Side) -> Result<()> {
    let mut out = BufWriter::new(File::create(file)?);
    let label = if side == Side::Base { "base" } else { "new" };
    for index in 0..lines {
        let (module, procedure) = (scattered(index / 100) >> 12, scattered(index) >> 12);
        writeln!(out, "{label} {} module_{module:x} pred proc_{procedure:x}/3-0", side.slots(index))?;
    }
    Ok(out.flush()?)
}

fn function(out: &mut dyn Write, symbol: &str, slots: u64, body: &str) -> Result<()> {
    let bytes = 8 * slots;
    writeln!(out, ".globl {symbol}\n.type {symbol}, @function\n{symbol}:")?;
    Ok(writeln!(out, "sub ${bytes}, %rsp\n{body}\nadd ${bytes}, %rsp\nret\n.size {symbol}, .-{symbol}")?)
}

/// Instances of one generic function, in a tree of calls.
pub fn namesakes(out: &mut dyn Write, count: u64, side: Side) -> Result<()> {
    let symbol = |index: u64| format!("_ZN3app4work17h{index:016x}E");
    function(out, "main", 1, &format!("call {}", symbol(0)))?;
    (0..count).try_for_each(|index| {
        let callees = (2 * index + 1..=2 * index + 2).filter(|&callee| callee < count);
        let calls: Vec<_> = callees.map(|callee| format!("call {}", symbol(callee))).collect();
        function(out, &symbol(index), side.slots(index), &calls.join("\n"))
    })
}

pub fn chain(out: &mut dyn Write, count: u64, side: Side) -> Result<()> {
    function(out, "main", 1, "call link0")?;
    function(out, &format!("link{count}"), 1, "")?;
    (0..count).try_for_each(|index| {
        function(out, &format!("link{index}"), side.slots(index), &format!("call link{}", index + 1))
    })
}

/// A hundred bytes for each of `count`, with branches, loops, spills and calls of every kind.
pub fn giant(out: &mut dyn Write, count: u64, side: Side) -> Result<()> {
    let part = "
        1: lea leaf(%rip), %rbx; mov %rbx, 8(%rsp); test %eax, %eax; jz 2f; call *%rbx
        2: mov (%r12), %rax; call *24(%rax); push %rax; push %rcx; call leaf; add $16, %rsp
        movups (%r13), %xmm0; movups %xmm0, -16(%r14); imul $1000, %rax, %rdx; mov $1, %edi
        movabs $0x1122334455667788, %rsi; xor %rsi, %rdx; shl $3, %rdx; mov %rdx, 4096(%r15)
        lea 64(%r15), %r15; dec %ebp; jnz 1b";
    function(out, "leaf", 1, "")?;
    function(out, "main", side.slots(0) + 2, &format!(".rept {count}\n{part}\n.endr"))
}

/// A saved batch whose functions each call `calls` others, all over the program. On the new side each eighth grows.
pub fn batch(count: u64, calls: u64, side: Side) -> String {
    let functions = (0..count).map(|place| {
        let bytes = if place % 8 == 0 { 32 + 4096 * side as u64 } else { 32 };
        let calls = Vec::from_iter((0..calls).map(|call| json!({"to": format!("app::f{}", scattered(scattered(place * calls + call)) % count), "offset": bytes + 8})));
        let name = format!("app::f{place}");
        json!({"artifact": "app", "name": name, "bytes": bytes, "certainty": "exact", "origin": "workspace", "calls": calls})
    });
    let functions = Vec::from_iter(functions);
    json!({"format": 1, "target": "x86_64-unknown-linux-gnu", "slot_bytes": 8, "functions": functions})
        .to_string()
}

/// Settings that accept the growth in a `batch` of `count` functions, with a table for each that grows.
pub fn allowances(count: u64) -> String {
    let table = |place| format!("[[allow]]\nfunction = 'app::f{place}'\nup-to = 5000\nreason = 'safe'\n");
    (0..count).step_by(8).map(table).collect()
}
