//! Shapes of machine code, each with its frame worked out from the instructions.

use serde_json::json;

use super::{Functions, OBJECT_AND_LINKED, assembled, function};

/// Asserts the frame of `f`.
#[track_caller]
fn assert_frame(assembly: &str, bytes: Option<u64>, certainty: &str) {
    let project = assembled(assembly);
    for file in OBJECT_AND_LINKED {
        let functions = Functions::shown(&project, file);
        let f = functions.named("f");
        assert_eq!(
            json!([f["bytes"], f["slots"], f["certainty"]]),
            json!([bytes, bytes.map(|bytes| bytes.div_ceil(8)), certainty]),
            "in {file}"
        );
    }
}

#[track_caller]
fn assert_exact(body: &str, bytes: u64) {
    assert_frame(&function("f", body), Some(bytes), "exact");
}

#[track_caller]
fn assert_dynamic(body: &str, at_least: u64) {
    assert_frame(&function("f", body), Some(at_least), "dynamic");
}

#[test]
fn a_frame_has_saved_registers_and_locals_but_no_return_address() {
    assert_exact(
        "push rbp; push rbx; sub rsp, 40; call other; add rsp, 40; pop rbx; pop rbp; ret",
        8 + 8 + 40,
    );
}

#[test]
fn the_red_zone_is_not_in_the_frame_but_is_saved_beside_it() {
    let project = assembled(&function("f", "push rbx; mov [rsp - 72], rdi; pop rbx; ret"));
    let functions = Functions::saved(&project, "app.o");
    assert_eq!([&functions.named("f")["bytes"], &functions.named("f")["red_zone"]], [8, 72]);
}

#[test]
fn adding_a_negative_number_and_lea_allocate_too() {
    assert_exact("add rsp, -128; lea rsp, [rsp - 24]; lea rsp, [rsp + 152]; ret", 128 + 24);
}

#[test]
fn unrolled_probes_add_up() {
    let probe = "sub rsp, 4096; mov qword ptr [rsp], 0;";
    assert_exact(&format!("{probe} {probe} sub rsp, 904; call other; add rsp, 9096; ret"), 4096 + 4096 + 904);
}

#[test]
fn a_probe_loop_runs_to_its_limit() {
    let body = "
        push rbx
        mov r11, rsp; sub r11, 98304
        2: sub rsp, 4096; mov qword ptr [rsp], 0; cmp rsp, r11; jne 2b
        sub rsp, 1696
        call other
        add rsp, 100000; pop rbx; ret";
    assert_exact(body, 8 + 98304 + 1696);
}

/// After the push the stack pointer is a multiple of 16, so at most 48 above a multiple of 64.
#[test]
fn realignment_counts_its_worst_padding() {
    assert_exact(
        "push rbp; mov rbp, rsp; and rsp, -64; sub rsp, 128; call other; mov rsp, rbp; pop rbp; ret",
        8 + 48 + 128,
    );
}

#[test]
fn pushed_arguments_count_for_the_call_that_has_most() {
    let body = "
        sub rsp, 24
        push 1; push 2; push 3; push 4; call other; add rsp, 32
        push 1; push 2; call other; add rsp, 16
        add rsp, 24; ret";
    assert_exact(body, 24 + 32);
}

#[test]
fn a_prologue_after_a_branch_counts() {
    assert_exact("test edi, edi; jne 2f; ret; 2: sub rsp, 1000; call other; add rsp, 1000; ret", 1000);
}

#[test]
fn frames_on_different_paths_do_not_add_up() {
    assert_exact(
        "test edi, edi; jne 2f; sub rsp, 200; add rsp, 200; ret; 2: sub rsp, 1000; add rsp, 1000; ret",
        1000,
    );
}

#[test]
fn each_arm_of_a_jump_table_starts_at_the_depth_of_the_jump() {
    let body = "
        push rbx
        lea rax, [rip + .Ltable]; movsxd rcx, dword ptr [rax + 4 * rdi]; add rcx, rax; jmp rcx
        .Lsmall: sub rsp, 96; call other; add rsp, 96; pop rbx; ret
        .Llarge: sub rsp, 704; call other; add rsp, 704
        .Lnone: pop rbx; ret
        .pushsection .rodata
        .Ltable: .long .Lsmall - .Ltable, .Llarge - .Ltable, .Lnone - .Ltable
        .popsection";
    assert_exact(body, 8 + 704);
}

/// No jump leads to a landing pad. The unwinder enters it with the frame of the call.
#[test]
fn a_landing_pad_starts_with_the_frame_in_place() {
    let body = "
        sub rsp, 40; call other; add rsp, 40; ret
        push 1; push 2; call cleanup; add rsp, 16; call _Unwind_Resume";
    assert_exact(body, 40 + 16);
}

#[test]
fn the_code_after_a_call_that_never_returns_has_its_own_depth() {
    for callee in ["stop", "abort", "unseen"] {
        let body = format!(
            "sub rsp, 24; test edi, edi; jne 2f
            push 1; push 2; call {callee}
            2: call other; add rsp, 24; ret"
        );
        assert_frame(&(function("f", &body) + &function("stop", "ud2")), Some(24 + 16), "exact");
    }
}

#[test]
fn a_size_from_run_time_is_dynamic() {
    assert_dynamic("push rbp; mov rbp, rsp; sub rsp, 32; sub rsp, rdi; call other; leave; ret", 8 + 32);
}

#[test]
fn a_push_in_a_loop_is_dynamic() {
    assert_dynamic("push rbp; mov rbp, rsp; 2: push rax; dec edi; jne 2b; leave; ret", 8 + 8);
}

#[test]
fn a_probe_loop_with_a_limit_from_run_time_is_dynamic() {
    let body = "
        push rbp; mov rbp, rsp
        mov r11, rsp; sub r11, rdi
        2: sub rsp, 4096; mov qword ptr [rsp], 0; cmp rsp, r11; jne 2b
        leave; ret";
    assert_dynamic(body, 8 + 4096);
}

/// 0x06 was `push es`, which 64-bit mode lacks.
#[test]
fn code_that_cannot_be_decoded_is_unknown_and_has_no_figure() {
    assert_frame(
        &(function("f", "push rax; .byte 0x06; pop rax; ret") + &function("g", "ret")),
        None,
        "unknown",
    );
}

#[test]
fn data_that_the_code_jumps_over_is_not_decoded() {
    assert_exact(
        "push rbx; jmp 2f; .byte 0x06, 0x48, 0xb8; 2: sub rsp, 64; add rsp, 64; pop rbx; ret",
        8 + 64,
    );
}

#[test]
fn a_jump_over_a_lock_prefix_leads_to_the_same_instruction() {
    assert_exact("push rbx; test esi, esi; je 2f; .byte 0xf0; 2: cmpxchg [rdi], ebx; pop rbx; ret", 8);
}

#[test]
fn a_label_without_size_or_type_is_a_function_up_to_its_return() {
    let assembly = "
        .globl f, g
        f: sub rsp, 56; call other; add rsp, 56; ret
        g: sub rsp, 504; call other; add rsp, 504; ret";
    assert_frame(assembly, Some(56), "exact");
}

#[test]
fn a_cold_piece_counts_with_its_parent() {
    let parent = function("f", "push rbx; test edi, edi; jne f.cold; .Lback: pop rbx; ret");
    let piece = function("f.cold", "sub rsp, 320; call other; add rsp, 320; jmp .Lback");
    let project = assembled(&format!("{parent} .pushsection .text.unlikely, \"ax\"\n{piece} .popsection"));
    for file in OBJECT_AND_LINKED {
        let functions = Functions::shown(&project, file);
        assert_eq!(functions.names(), ["f"]);
        assert_eq!(functions.named("f")["bytes"], 8 + 320);
    }
}
