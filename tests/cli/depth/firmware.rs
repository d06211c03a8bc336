//! Firmware in assembly, whose every frame stands in its source. `cross/frameworks.sh` runs real frameworks.

use serde_json::{Value, json};

use super::checked;
use crate::inputs::column;
use crate::no_core;
use crate::support::Project;

const SCRIPT: &str = "ENTRY(_start)
    SECTIONS { .vectors 0x1000 : { KEEP(*(.vectors)) } .text : { KEEP(*(.text*)) } .bss 0x20000000 : { KEEP(*(.bss*)) } }
    _ram_end = 0x20004000; _stack_end = 0x20000100; PROVIDE(_stack_start = _ram_end);\n";
const V6M: &str = "thumbv6m-none-eabi";
const V7M: &str = "thumbv7em-none-eabi";

/// Each function is its name and its instructions.
fn build(target: &str, data: &str, functions: &[(&str, &str)], script: &str) -> Project {
    let kind = if target.starts_with("thumb") { ".thumb_func\n" } else { "" };
    let code = functions.iter().map(|(name, body)| {
        let end = if target.starts_with("thumb") { ".ltorg" } else { "" };
        format!(".global {name}\n.type {name}, %function\n{kind}{name}:\n{body}\n{end}\n.size {name}, . - {name}\n")
    });
    let statics = ".section .bss\n.type COUNT, %object\nCOUNT: .zero 4\n.size COUNT, 4";
    let source =
        format!("global_asm!(r#\"{statics}\n{data}\n.text\n{}\"#, options(raw));", String::from_iter(code));
    let project = no_core::project();
    project.write(
        "app.rs",
        &no_core::base_crate(&source).replacen("#![no_core]", "#![no_core]\n#![no_main]", 1),
    );
    project.write("link.ld", &format!("{script}{SCRIPT}"));
    project.run("rustc", &["app.rs", "--edition=2021", "--target", target, "-Clink-arg=-Tlink.ld"]).exits(0);
    project
}

/// Its start runs `start` in a frame of 8 bytes. Interrupts 0 and 1 have frames of 200 and 400 bytes.
fn cortex_m(target: &str, start: &str, script: &str) -> Project {
    cortex_m_with(target, start, script, &[])
}

fn cortex_m_with(target: &str, start: &str, script: &str, more: &[(&str, &str)]) -> Project {
    let vectors = ".section .vectors, \"a\"\n.word _stack_start, _start\n.zero 56\n.word small, large";
    let start = format!("push {{r7, lr}}\n{start}\n1: b 1b");
    let functions = [
        ("_start", &*start),
        ("small", "sub sp, #200\nadd sp, #200\nbx lr"),
        ("large", "sub sp, #400\nadd sp, #400\nbx lr"),
    ];
    build(target, vectors, &[&functions, more].concat(), script)
}

fn start_root(project: &Project, flags: &[&str]) -> Value {
    let report = project.frame_diff(&[&["depth", "app", "--root=_start", "--format=json"], flags].concat());
    checked(&report.exits(0).json()["roots"][0]).clone()
}

const NESTED: u64 = 8 + 36 + 200 + 36 + 400;
const ONE_LEVEL: u64 = 8 + 36 + 400;

#[test]
fn handlers_share_a_level_only_if_every_write_gives_them_one_priority() {
    let set = |interrupt, priority| format!("movs r0, #{interrupt}\nmovs r1, #{priority}\nbl set_priority\n");
    let both = set(0, 0x80) + &set(1, 0x80);
    let replace_byte = |mask: u32, priority: u32| {
        format!(
            "ldr r0, =0xE000E400\nldr r1, [r0]\nldr r2, ={mask}\nbics r1, r2\nldr r2, ={priority}\norrs r1, r2\nstr r1, [r0]\n"
        )
    };
    let unknown = "ldr r3, =COUNT\nldr r3, [r3]\n";
    let setter = [("set_priority", "ldr r2, =0xE000E400\nstrb r1, [r2, r0]\nbx lr")];
    for (start, bytes) in [
        (both.clone(), ONE_LEVEL),
        (replace_byte(0xFF, 0x80) + &replace_byte(0xFF00, 0x8000), ONE_LEVEL),
        (replace_byte(0xFF, 0x80) + &replace_byte(0xFF00, 0x4000), NESTED),
        (String::new(), NESTED),
        (set(0, 0x80), NESTED),
        (both.clone() + &set(1, 0x40), NESTED),
        (format!("{both}{unknown}movs r0, #1\nmovs r1, r3\nbl set_priority"), NESTED),
        (format!("{both}{unknown}movs r0, r3\nmovs r1, #0x40\nbl set_priority"), NESTED),
        (format!("{both}ldr r0, =0xE000E401\nldr r1, =COUNT\nstr r0, [r1]"), NESTED),
    ] {
        // A linker leaves out a function that nothing calls.
        let more = if start.contains("set_priority") { &setter[..] } else { &[] };
        for target in [V6M, V7M] {
            let project = cortex_m_with(target, &start, "", more);
            assert_eq!(start_root(&project, &[])["bytes"], bytes, "{target}:\n{start}");
        }
    }
}

#[test]
fn a_setting_states_the_priorities_that_the_code_does_not() {
    let project = cortex_m(V7M, "", "");
    project.frame_diff(&["depth", "app"]).exits(0).says("no priority is known for 2 handlers");
    project.write("settings.toml", "depth.priorities = { small = 64, large = 64 }");
    let root = start_root(&project, &["--config-file=settings.toml"]);
    assert_eq!(
        root["nested"],
        json!([{"priority": 64, "handler": "large", "exception_frame": 36, "bytes": 400}])
    );
}

#[test]
fn the_exception_frame_has_the_registers_that_the_program_uses() {
    let floats = ".fpu fpv4-sp-d16\nvmov s0, r0\n";
    // `blxns r0`, which the assembler takes only with a feature.
    let secure = ".inst.n 0x4784\n";
    for (target, start, frame, levels) in [
        (V7M, floats.to_owned(), 108, 2),
        ("thumbv8m.main-none-eabi", secure.to_owned(), 76, 3),
        ("thumbv8m.main-none-eabi", format!("{floats}{secure}"), 212, 3),
    ] {
        assert_eq!(
            start_root(&cortex_m(target, &start, ""), &[])["bytes"],
            8 + 600 + levels * frame,
            "{start}"
        );
    }
}

#[test]
fn starting_another_program_ends_a_path() {
    let start =
        "ldr r0, =0x8000\nldr r3, =0xE000ED08\nstr r0, [r3]\nldr r1, [r0]\nldr r2, [r0, #4]\nmsr msp, r1\n";
    let with_pointer = "ldr r0, =callback\nldr r1, =COUNT\nstr r0, [r1]\nbl leave";
    let root = |last| {
        let leave = format!("{start}{last}");
        start_root(&cortex_m_with(V7M, with_pointer, "", &[("leave", &leave), ("callback", "bx lr")]), &[])
    };
    assert_eq!([&root("bx r2")["bounded"], &root("bx r2")["bytes"]], [&json!(true), &json!(NESTED)]);
    assert_eq!(column(&root("bl small")["unknowns"], "kind"), ["dynamic-frame", "moved-vectors"]);
}

#[test]
fn a_stack_in_another_region_has_no_size_and_no_bound_passes_without_one() {
    assert_eq!(start_root(&cortex_m(V7M, "", ""), &[])["stack_size"], 0x4000 - 0x100);
    let project = cortex_m(V7M, "", "_stack_start = 0x2000F400;\n");
    assert_eq!(start_root(&project, &[])["stack_size"], Value::Null);
    project.frame_diff(&["depth", "app"]).exits(0).says("so set `stack-size`");

    let flags = ["depth", "app", "--require-bound", "--fail-on-regression"];
    project.frame_diff(&flags).exits(0);
    cortex_m(V7M, "bl _start", "").frame_diff(&flags).exits(1).says("because of recursion in `_start`");
}

#[test]
fn an_overflow_of_the_ram_that_is_left_is_said_whatever_limit_passes() {
    let project = cortex_m(V7M, "sub sp, #16384", "");
    project.frame_diff(&["depth", "app"]).exits(0).says("a stack overflows, but no limit fails on that");
    project
        .frame_diff(&["depth", "app", "--stack-size=32KiB"])
        .exits(0)
        .says("leave its stack only 16,128 bytes");
    project.frame_diff(&["depth", "app", "--min-headroom=0", "--fail-on-regression"]).exits(1);
}

#[test]
fn show_lists_the_statics() {
    let report = cortex_m(V7M, "", "").frame_diff(&["show", "app", "--format=json"]).exits(0).json();
    assert_eq!(report["statics"], json!([{"name": "COUNT", "artifact": "app", "bytes": 4}]));
}

/// `main` has 1,024 bytes. Each entry of a trap has 64, and each handler 256 or 512.
fn riscv(vectors: &[&str], before_return: &str) -> Project {
    let frame = |bytes, body| format!("addi sp, sp, -{bytes}\n{body}\naddi sp, sp, {bytes}\nret");
    let (main, small, large) = (frame(1024, ""), frame(256, ""), frame(512, ""));
    let entry = |handler| format!("addi sp, sp, -64\ncall {handler}\nj leave");
    let (to_small, to_large) = (entry("small"), entry("large"));
    let leave = format!("{before_return}\naddi sp, sp, 64\nmret");
    let start = "la sp, _stack_start\nla t0, table\ncsrw mtvec, t0\nla t0, main\njr t0";
    let table = String::from_iter(vectors.iter().map(|entry| format!("j {entry}\n")));
    let mut functions = vec![
        ("_start", start),
        ("main", &main),
        ("table", &table),
        ("leave", &leave),
        ("small", &small),
        ("large", &large),
    ];
    functions.extend(
        [("to_small", &*to_small), ("to_large", &to_large)].into_iter().filter(|it| vectors.contains(&it.0)),
    );
    build("riscv32imac-unknown-none-elf", "", &functions, "")
}

#[test]
fn a_trap_lies_on_top_of_main_and_nests_only_if_it_lets_interrupts_in() {
    let nests = "csrsi mstatus, 8\ncsrw mepc, t1";
    let figure = |project: &Project, flags| {
        let root = start_root(project, flags);
        (root["bytes"].as_u64().unwrap(), column(&root["unknowns"], "kind").join(","))
    };
    assert_eq!(figure(&riscv(&["to_small", "to_large"], ""), &[]), (1024 + 64 + 512, String::new()));
    assert_eq!(
        figure(&riscv(&["to_small", "to_large"], nests), &[]),
        (1024 + 64 + 256 + 64 + 512, String::new())
    );

    let one_entry = riscv(&["to_large"], nests);
    assert_eq!(figure(&one_entry, &[]), (1024 + 64 + 512, "nested-traps".to_owned()));
    one_entry.write("settings.toml", "depth.nesting = 3");
    assert_eq!(figure(&one_entry, &["--config-file=settings.toml"]), (1024 + 3 * (64 + 512), String::new()));
}

#[test]
fn a_jump_to_an_absolute_address_in_t0_is_no_return() {
    let start = "lui t0, %hi(main)\naddi t0, t0, %lo(main)\njr t0";
    let functions = [("_start", start), ("main", "addi sp, sp, -2000\n1: j 1b")];
    assert_eq!(start_root(&build("riscv32imac-unknown-none-elf", "", &functions, ""), &[])["bytes"], 2000);
}

#[test]
fn a_trap_entry_without_a_frame_counts_the_handler_that_it_calls() {
    let functions = [
        ("_start", "la t1, trap\ncsrw mtvec, t1\n1: j 1b"),
        ("trap", "csrw mscratch, ra\ncall handler\nj restore"),
        ("restore", "csrr ra, mscratch\nmret"),
        ("handler", "addi sp, sp, -2000\naddi sp, sp, 2000\nret"),
    ];
    assert_eq!(start_root(&build("riscv32imac-unknown-none-elf", "", &functions, ""), &[])["bytes"], 2000);
}

#[test]
fn a_recursion_that_is_handed_a_priority_register_leaves_the_priorities_unknown() {
    let start = "ldr r0, =0xE000E400\nmovs r1, #0x80\nstrb r1, [r0]\nstrb r1, [r0, #1]\nbl twice";
    let twice = "push {r4, lr}\nmov r4, r0\ncbz r2, 1f\nbl twice\nmov r0, r4\nbl twice\n1: pop {r4, pc}";
    let project = cortex_m_with(V7M, start, "", &[("twice", twice)]);
    assert_eq!(start_root(&project, &[])["bytes"], NESTED + 8);
}
