//! Xtensa: GCC's code without register windows, and windowed code as an ESP32 runs it.

use serde_json::json;

use super::a32::summary;
use super::{Functions, function};
use crate::inputs::named;
use crate::no_core;
use crate::support::Project;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/xtensa");

#[test]
fn call0_frames_are_gccs_and_far_calls_and_jump_tables_are_followed() {
    let project = Project::empty();
    let stated = Functions::shown(&project, &format!("{FIXTURES}/app.su"));
    for file in ["app.object", "app.linked"].map(|name| format!("{FIXTURES}/{name}")) {
        let functions = Functions::saved(&project, &file);
        assert_eq!(functions.names(), stated.names(), "{file}");
        for name in stated.names() {
            let [ours, gccs] =
                [&functions, &stated].map(|it| ["bytes", "certainty"].map(|key| &it.named(name)[key]));
            assert_eq!(ours, gccs, "{name} in {file}");
        }
        let frame = &stated.named("choose")["bytes"];
        assert_eq!(summary(&functions, "choose")[2], json!([["holds_1000", frame], ["holds_24", frame]]));
        assert_eq!(functions.named("sink").get("addresses"), None, "a far call takes no address");
        assert_eq!(
            functions.named("blink")["task_stacks"],
            json!([{"given_by": "xTaskCreate", "size": 2048}])
        );
    }
}

/// An object file of code that is written as a disassembler prints it. A word of eight digits is a literal.
fn windowed(functions: &[(&str, &str)]) -> Project {
    let bytes = |code: &str| {
        let words = code
            .split_whitespace()
            .flat_map(|word| (0..word.len()).step_by(2).rev().map(move |at| &word[at..at + 2]));
        String::from_iter(words.map(|byte| format!(".byte 0x{byte}\n")))
    };
    let text = functions.iter().map(|(name, code)| match *name {
        "" => format!(".balign 32, 0\n{}", bytes(code)),
        _ => format!(".balign 32, 0\n{}", function(name, &bytes(code))),
    });
    let text = String::from_iter(text);
    // Another target's assembler writes the file, which then only has to name this machine.
    let project = no_core::project();
    no_core::compile(
        &project,
        &format!("global_asm!({text:?}, options(raw));"),
        "i686-unknown-linux-gnu",
        "app.o",
        &[],
    );
    no_core::link(&project, "gnu", &["app.o", "-Ttext=0x40080000", "-o", "app"]);
    let mut program = std::fs::read(project.path("app")).unwrap();
    program[18..20].copy_from_slice(&object::elf::EM_XTENSA.0.to_le_bytes());
    std::fs::write(project.path("app"), program).unwrap();
    project
}

#[test]
fn a_windowed_frame_is_its_entry_and_what_movsp_adds() {
    let project = windowed(&[
        // At 0x00: a literal of 100,016.
        ("", "000186b0"),
        // At 0x20: entry a1, 32; l32r a8, 0x00; sub a8, a1, a8; movsp a1, a8; call8 0x40; retw.n
        ("_start", "004136 fff781 c08180 001810 000125 f01d"),
        // At 0x40, stripped of its symbol: entry a1, 48; call8 0x60; retw.n
        ("", "006136 0001e5 f01d"),
        // At 0x60: entry a1, 224; movi a8, 63; movi a9, 64; and a8, a1, a8; sub a8, a9, a8; add a1, a1, a8; retw.n
        ("aligns", "01c136 3fa082 40a092 108180 c08980 801180 f01d"),
        // entry a1, 32; sub a8, a1, a2; movsp a1, a8; retw.n
        ("allocates", "004136 c08120 001810 f01d"),
    ]);
    let functions = Functions::saved(&project, "app");
    assert_eq!(summary(&functions, "aligns"), json!([224, "exact", []]));
    assert_eq!(summary(&functions, "allocates"), json!([32, "dynamic", []]));
    let roots = project.frame_diff(&["depth", "app", "--format=json"]).exits(0).json()["roots"].take();
    // The last 16 bytes are where the processor spills registers, below the stack pointer.
    assert_eq!(json!([roots[0]["bytes"], roots[0]["bounded"]]), json!([32 + 100_016 + 48 + 224 + 16, true]));
}

#[test]
fn each_level_of_interrupts_lies_on_the_main_stack_once() {
    let project = windowed(&[
        // At 0x00: entry a1, 32; retw.n
        ("_start", "004136 f01d"),
        // At 0x20: addmi a1, a1, -256; call4 0x00; l32i.n a1, a1, 12; rsync; rfi 2
        ("__default_naked_exception", "ffd112 fffdd5 3118 002010 003210"),
        // At 0x40 and 0x60: call0 0x20
        ("_UserExceptionVector", "fffdc5"),
        ("_Level2InterruptVector", "fffbc5"),
    ]);
    let roots = project.frame_diff(&["depth", "app", "--format=json"]).exits(0).json()["roots"].take();
    let start = named(&roots, "_start");
    assert_eq!(json!([start["bytes"], start["bounded"]]), json!([48 + 2 * (256 + 48), true]));
    assert_eq!(start["nested"][1]["priority"], json!({"level": 2}));
}
