//! A32, alone and mixed with Thumb. Frames are the compiler's, or are worked out from the instructions.

use serde_json::{Value, json};

use super::Functions;
use crate::inputs::named;
use crate::no_core::{self, buffer_function, compile, link, remarked};
use crate::support::Project;

const CORTEX_R: &str = "armv7r-none-eabi";

/// Writes `app.o`, and `app` with `_start` as its entry. Each function has its instruction set, its name and its body.
pub(super) fn assembled(target: &str, functions: &[(&str, &str, &str)]) -> Project {
    let text = String::from_iter(functions.iter().map(|(set, name, body)| {
        format!(".section .text.{name}, \"ax\"\n{set}\n.balign 4\n.globl {name}\n.type {name}, %function\n{name}:\n{body}\n.size {name}, . - {name}\n")
    }));
    let project = no_core::project();
    compile(&project, &format!("global_asm!({text:?}, options(raw));"), target, "app.o", &[]);
    link(&project, "gnu", &["app.o", "-o", "app"]);
    project
}

/// Its bytes, its certainty, and each callee with the stack that is in use at the call.
pub(super) fn summary(functions: &Functions, name: &str) -> Value {
    let function = functions.named(name);
    let calls = function["calls"].as_array().into_iter().flatten();
    let calls = calls.map(|call| json!([call.get("to").or(call.get("import")), call["offset"]]));
    json!([function["bytes"], function["certainty"], Vec::from_iter(calls)])
}

#[test]
fn frames_are_the_compilers_from_armv4t_on() {
    let sizes = [24, 1000, 5000, 100_000];
    let items = String::from_iter(sizes.map(|bytes| buffer_function(&format!("holds_{bytes}"), bytes)));
    let project = no_core::project();
    for (target, level) in [("armv4t-none-eabi", "2"), (CORTEX_R, "0"), ("armv7a-none-eabihf", "z")] {
        let flags = [&format!("-Copt-level={level}"), "-Cremark=prologepilog"];
        let messages = compile(&project, &items, target, "app.o", &flags);
        let functions = Functions::saved(&project, "app.o");
        for name in sizes.map(|bytes| format!("holds_{bytes}")) {
            let (found, bytes) = (summary(&functions, &name), remarked(&messages, &name));
            assert_eq!((&found[0], &found[1]), (&json!(bytes), &json!("exact")), "{name} on {target}");
            assert!(found[2].as_array().unwrap().contains(&json!(["sink", bytes])), "{found} on {target}");
        }
    }
}

#[test]
fn conditions_tables_and_calls_between_the_sets_are_followed() {
    let early = "push {r4, lr}; sub sp, #8; cmp r0, #0; addeq sp, #8; movne r0, #1; popeq {r4, pc}
        strd r0, r1, [sp, #-16]!; blne in_thumb; ldrd r0, r1, [sp], #16; add sp, #8; pop {r4, pc}";
    let table = "cmp r0, #1; ldrls pc, [pc, r0, lsl #2]; bx lr; .word 1f, 2f
        1: bx lr; 2: sub sp, #400; add sp, #400; bx lr";
    let row = "cmp r0, #1; addls pc, pc, r0, lsl #2; b 1f; b 1f; b 2f; 1: bx lr; 2: sub sp, #40; add sp, #40; bx lr";
    let old_call = "str lr, [sp, #-8]!; ldr r3, 1f; mov lr, pc; bx r3; ldr pc, [sp], #8; 1: .word in_thumb";
    let project = assembled(
        CORTEX_R,
        &[
            (".arm", "_start", early),
            (".arm", "table", table),
            (".arm", "row", row),
            (".arm", "old_call", old_call),
            (".thumb", "in_thumb", "push {r4, lr}; bl table; pop {r4, pc}"),
        ],
    );
    for file in ["app.o", "app"] {
        let functions = Functions::saved(&project, file);
        let expected = [
            ("_start", json!([32, "exact", [["in_thumb", 32]]])),
            ("table", json!([400, "exact", []])),
            ("row", json!([40, "exact", []])),
            ("old_call", json!([8, "exact", [["in_thumb", 8]]])),
            ("in_thumb", json!([8, "exact", [["table", 8]]])),
        ];
        for (name, expected) in expected {
            assert_eq!(summary(&functions, name), expected, "{name} in {file}");
        }
    }
}

#[test]
fn only_a_handler_that_changes_its_mode_lies_on_the_main_stack() {
    let shared = "srsdb sp!, #31; cps #31; push {lr}; and lr, sp, #7; sub sp, sp, lr; push {r0, lr}; bl work
        pop {r0, lr}; add sp, sp, lr; pop {lr}; rfeia sp!";
    let project = assembled(
        CORTEX_R,
        &[
            (".arm", "_start", "mov sp, #0x8000; bl work; b ."),
            (".arm", "work", "sub sp, #96; add sp, #96; bx lr"),
            (".arm", "irq", shared),
            (".arm", "fiq", "push {r0, lr}; bl work; ldm sp!, {r0, pc}^"),
        ],
    );
    let roots = project.frame_diff(&["depth", "app", "--format=json"]).exits(0).json()["roots"].take();
    let found =
        ["_start", "irq", "fiq"].map(|name| ["bytes", "bounded"].map(|key| &named(&roots, name)[key]));
    let irq = 8 + 4 + 4 + 8 + 96;
    assert_eq!(json!(found), json!([[96 + irq, true], [irq, true], [8 + 96, true]]));
}
