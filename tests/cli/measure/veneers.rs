//! What the linker puts between a call and its target, and into the middle of a function.

use serde_json::json;

use super::Functions;
use super::a32::{assembled, summary};
use crate::no_core::link;
use crate::support::Project;

#[test]
fn a_call_through_a_thunk_is_one_of_its_target() {
    let arm = "push {r4, lr}; bl far; pop {r4, lr}; b other";
    let aarch64 = "stp x29, x30, [sp, #-16]!; bl far; ldp x29, x30, [sp], #16; b other";
    let cases = [
        ("armv7r-none-eabi", [".arm", ".thumb"], arm, "bx lr", 8),
        ("armv7r-none-eabi", [".thumb", ".arm"], arm, "bx lr", 8),
        ("armv4t-none-eabi", [".arm", ".thumb"], arm, "bx lr", 8),
        ("aarch64-unknown-none", ["", ""], aarch64, "ret", 16),
    ];
    for (target, [near, far], body, back, bytes) in cases {
        let project = assembled(target, &[(near, "_start", body), (far, "far", back), (far, "other", back)]);
        project.write(
            "far.ld",
            "SECTIONS { .near 0x1000 : { *(.text._start) } .far 0x40000000 : { *(.text.*) } }",
        );
        for kind in ["--no-pie", "--pic-veneer"] {
            link(&project, "gnu", &["app.o", "-Tfar.ld", kind, "-o", "app"]);
            let functions = Functions::saved(&project, "app");
            assert_eq!(functions.names(), ["_start", "far", "other"], "{target} {kind}");
            let expected = json!([bytes, "exact", [["far", bytes], ["other", 0]]]);
            assert_eq!(summary(&functions, "_start"), expected, "{target} {kind}");
        }
    }
}

#[test]
fn the_patch_for_the_cortex_a53_is_part_of_its_function() {
    // The erratum needs an `adrp` in the last words of a page.
    let body = ".balign 4096; stp x29, x30, [sp, #-16]!; .rept 1022; mov x3, x4; .endr
        adrp x0, slot; ldr x1, [x1]; ldr x2, [x0, :lo12:slot]; sub sp, sp, #64; blr x2; add sp, sp, #64
        ldp x29, x30, [sp], #16; ret
        .section .rodata; .balign 8; slot: .quad work; .previous";
    let project = assembled("aarch64-unknown-none", &[("", "_start", body), ("", "work", "ret")]);
    link(&project, "gnu", &["app.o", "--fix-cortex-a53-843419", "-o", "app"]);
    let linked = std::fs::read(project.path("app")).unwrap();
    assert!(String::from_utf8_lossy(&linked).contains("__CortexA53843419_"));
    let functions = Functions::saved(&project, "app");
    assert_eq!(functions.names(), ["_start", "work"]);
    assert_eq!(summary(&functions, "_start"), json!([80, "exact", [["work", 80]]]));
}

#[test]
fn the_veneers_of_gnu_ld_hide_no_call_and_take_no_address() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/c_firmware/mixed.linked");
    let depths =
        Project::empty().frame_diff(&["depth", file, "--root=main", "--format=json"]).exits(0).json();
    let main = &depths["roots"][0];
    let path =
        Vec::from_iter(main["path"].as_array().unwrap().iter().map(|step| step["name"].as_str().unwrap()));
    assert_eq!(path, ["main", "far_a32", "onward", "far_thumb", "last", "memset"]);
    assert_eq!(main["bounded"], true);
}
