//! The call edges of a saved batch. An offset counts the return address that a call pushes.

use serde_json::{Value, json};

use super::{Functions, OBJECT_AND_LINKED, assembled, function};

/// Asserts the calls of a function that has `callee` beside it.
#[track_caller]
fn assert_calls(body: &str, calls: Value) {
    let project = assembled(&(function("caller", body) + &function("callee", "ret")));
    for file in OBJECT_AND_LINKED {
        assert_eq!(Functions::saved(&project, file).named("caller")["calls"], calls, "in {file}");
    }
}

#[test]
fn a_direct_call_is_recorded_at_its_deepest() {
    let body = "sub rsp, 24; call callee; push 1; push 2; call callee; add rsp, 40; ret";
    assert_calls(body, json!([{"to": "callee", "offset": 24 + 16 + 8}]));
}

#[test]
fn a_call_through_the_got_names_its_callee() {
    assert_calls(
        "push rax; call [rip + callee@GOTPCREL]; pop rax; ret",
        json!([{"to": "callee", "offset": 16}]),
    );
}

#[test]
fn a_saved_register_loaded_from_the_got_holds_its_callee_across_a_call() {
    let body = "push rbx; mov rbx, [rip + callee@GOTPCREL]; call memcpy; call rbx; pop rbx; ret";
    assert_calls(body, json!([{"to": "callee", "offset": 16}, {"import": "memcpy", "offset": 16}]));
}

#[test]
fn a_scratch_register_does_not_hold_its_callee_across_a_call() {
    let body = "push rax; mov rax, [rip + callee@GOTPCREL]; call memcpy; call rax; pop rax; ret";
    assert_calls(body, json!([{"import": "memcpy", "offset": 16}, {"through": "variable", "offset": 16}]));
}

#[test]
fn a_tail_call_adds_nothing_to_the_stack() {
    for jump in ["jmp callee", "jmp [rip + callee@GOTPCREL]", "test edi, edi; jne callee; ret"] {
        assert_calls(
            &format!("push rbx; pop rbx; {jump}"),
            json!([{"to": "callee", "offset": 0, "tail": true}]),
        );
    }
}

#[test]
fn an_import_is_named_through_the_plt_and_through_the_got() {
    let body = "push rax; call memcpy@PLT; call [rip + memset@GOTPCREL]; pop rax; ret";
    assert_calls(body, json!([{"import": "memcpy", "offset": 16}, {"import": "memset", "offset": 16}]));
}

#[test]
fn a_pointer_in_writable_data_may_lead_anywhere() {
    let body = "
        push rax; call [rip + .Lhook]; pop rax; ret
        .pushsection .data
        .Lhook: .quad callee
        .popsection";
    assert_calls(body, json!([{"through": "variable", "offset": 16}]));
}

#[test]
fn a_call_through_a_record_names_its_slot_also_after_a_spill() {
    let expected = json!([{"through": {"slot": 4}, "offset": 32}]);
    assert_calls("sub rsp, 24; call [rsi + 32]; add rsp, 24; ret", expected);
    let body = "sub rsp, 24; mov rax, [rsi + 32]; mov [rsp + 8], rax; xor eax, eax; call [rsp + 8]; add rsp, 24; ret";
    assert_calls(
        body,
        json!([{"through": "variable", "offset": 32, "doubt": "may-be-spill"}, {"through": {"slot": 4}, "offset": 32}]),
    );
}

#[test]
fn a_call_of_a_spectre_thunk_is_a_call_through_its_register() {
    for thunk in ["__x86_indirect_thunk_r11", "__llvm_retpoline_r11", "__llvm_external_retpoline_r11"] {
        let body = format!("push rax; mov r11, [rsi + 32]; call {thunk}; pop rax; ret");
        assert_calls(&body, json!([{"through": {"slot": 4}, "offset": 16}]));
    }
    let body = "lea r11, [rip + callee]; test edi, edi; jne __llvm_retpoline_r11; ret";
    assert_calls(body, json!([{"to": "callee", "offset": 0, "tail": true}]));
}

#[test]
fn a_thunk_that_is_given_its_own_address_is_an_ordinary_callee() {
    let thunk = "__llvm_retpoline_r11";
    let body = format!("push rax; mov r11, [rip + {thunk}@GOTPCREL]; call {thunk}; pop rax; ret");
    assert_calls(&body, json!([{"import": thunk, "offset": 16}]));
}

#[test]
fn the_stack_probe_of_macos_keeps_the_frame_exact_and_the_depth_a_bound() {
    for (target, code) in [
        (
            "x86_64-apple-darwin",
            "push rbp; mov eax, 40000; call ___chkstk_darwin; sub rsp, rax; add rsp, 40000; pop rbp; ret",
        ),
        (
            "aarch64-apple-darwin",
            "stp x29, x30, [sp, #-16]!; mov w9, #40960; adrp x16, ___chkstk_darwin@GOTPAGE; \
            ldr x16, [x16, ___chkstk_darwin@GOTPAGEOFF]; blr x16; sub sp, sp, #10, lsl #12; \
            add sp, sp, #10, lsl #12; ldp x29, x30, [sp], #16; ret",
        ),
    ] {
        let (project, code) = (crate::no_core::project(), code.replace("; ", "\n"));
        let items = format!("global_asm!({:?});", format!(".globl _large\n_large:\n{code}"));
        crate::no_core::compile(&project, &items, target, "app.o", &[]);
        let bytes = if target.starts_with("x86") { 8 + 40000 } else { 16 + 40960 };
        let functions = Functions::shown(&project, "app.o");
        let large = functions.named("large");
        assert_eq!(
            (large["bytes"].as_u64(), large["certainty"].as_str()),
            (Some(bytes), Some("exact")),
            "{target}"
        );
        let depth = project.frame_diff(&["depth", "app.o", "--root=large", "--format=json"]).exits(0).json();
        assert_eq!(depth["roots"][0]["bounded"], true, "{depth:#}");
    }
}

#[test]
fn assembly_falls_through_its_padding_into_the_next_function() {
    for (body, calls) in [
        ("xor eax, eax", json!([{"to": "next", "offset": 0, "tail": true}])),
        ("ret", Value::Null),
        ("int3", Value::Null),
        ("xor eax, eax; int3", Value::Null),
    ] {
        let label = format!(".globl first\n.type first, @function\nfirst: {body}\n.p2align 5\n");
        let project = assembled(&(label + &function("next", "ret")));
        assert_eq!(Functions::saved(&project, "app.so").named("first")["calls"], calls, "{body}");
    }
}

#[test]
fn a_loop_of_many_instructions_in_a_recursion_is_measured() {
    let body = "push rax; 2:\n.rept 60000\ninc eax\n.endr\njne 2b; call caller; ud2";
    let project = assembled(&function("caller", body));
    assert_eq!(Functions::saved(&project, "app.so").named("caller")["bytes"], 8);
}
