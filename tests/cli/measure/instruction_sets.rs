//! Shapes of AArch64 and RISC-V code, each with its frame worked out from the instructions.

use object::elf::{EM_AARCH64 as AARCH64, EM_RISCV as RISCV, Machine};
use serde_json::{Value, json};

use super::{Functions, assembled, function};

/// Where an ELF header names its machine.
const MACHINE_FIELD: std::ops::Range<usize> = 18..20;

/// The bytes and the certainty of code that is written as a disassembler prints it.
#[track_caller]
fn frame(machine: Machine, code: &str) -> Value {
    let data: Vec<_> = code.split(' ').map(|word| format!(".{}byte 0x{word}", word.len() / 2)).collect();
    // The host's assembler writes the object file, which then only has to name another machine.
    let project = assembled(&function("f", &data.join("\n")));
    let mut object = std::fs::read(project.path("app.o")).unwrap();
    object[MACHINE_FIELD].copy_from_slice(&machine.0.to_le_bytes());
    std::fs::write(project.path("app.o"), object).unwrap();
    let functions = Functions::shown(&project, "app.o");
    json!([functions.named("f")["bytes"], functions.named("f")["certainty"]])
}

#[test]
fn aarch64_indexed_addresses_move_the_stack_pointer() {
    // str d8, [sp, #-32]!; stp x29, x30, [sp, #-16]!; ldp x29, x30, [sp], #16; ldr d8, [sp], #32;
    // sub sp, sp, #64; add sp, sp, #64; retaa
    let code = "fc1e0fe8 a9bf7bfd a8c17bfd fc4207e8 d10103ff 910103ff d65f0bff";
    assert_eq!(frame(AARCH64, code), json!([64, "exact"]));
    // str d8, [sp, #-32]!; stp x29, x30, [sp, #-16]!; brk #1
    let code = "fc1e0fe8 a9bf7bfd d4200020";
    assert_eq!(frame(AARCH64, code), json!([32 + 16, "exact"]));
}

#[test]
fn aarch64_builds_a_large_size_in_parts() {
    // mov w8, #0x2340; movk w8, #1, lsl #16; sub sp, sp, x8; sub sp, sp, #2, lsl #12; udf #0
    let code = "52846808 72a00028 cb2863ff d1400bff 00000000";
    assert_eq!(frame(AARCH64, code), json!([0x12340 + 0x2000, "exact"]));
}

#[test]
fn aarch64_probes_down_to_a_realigned_frame() {
    // stp x29, x30, [sp, #-16]!; mov x29, sp; sub x9, sp, #24, lsl #12; and x9, x9, #-64;
    // 0: sub sp, sp, #4096; cmp sp, x9; b.le 1f; str xzr, [sp]; b 0b; 1: mov sp, x9; mov sp, x29;
    // ldp x29, x30, [sp], #16; ret
    let code = "a9bf7bfd 910003fd d14063e9 927ae529 d14007ff eb2963ff 5400006d f90003ff 17fffffc 9100013f \
        910003bf a8c17bfd d65f03c0";
    assert_eq!(frame(AARCH64, code), json!([16 + 24 * 4096 + 48, "exact"]));
    // stp x29, x30, [sp, #-16]!; mov x29, sp; sub x9, sp, #24, lsl #12; and x9, x9, #-64;
    // sub sp, sp, #4096; cmp sp, x9; b.le 1f; 0: str xzr, [sp]; sub sp, sp, #4096; cmp sp, x9; b.gt 0b;
    // 1: mov sp, x9; mov sp, x29; ldp x29, x30, [sp], #16; ret
    let code = "a9bf7bfd 910003fd d14063e9 927ae529 d14007ff eb2963ff 540000ad f90003ff d14007ff eb2963ff \
        54ffffac 9100013f 910003bf a8c17bfd d65f03c0";
    assert_eq!(frame(AARCH64, code), json!([16 + 24 * 4096 + 48, "exact"]));
}

#[test]
fn aarch64_probes_down_to_a_frame_that_is_aligned_to_pages() {
    // stp x29, x30, [sp, #-16]!; mov x29, sp; sub x9, sp, #24, lsl #12; and x9, x9, #-8192;
    // 0: sub sp, sp, #4096; cmp sp, x9; b.le 1f; str xzr, [sp]; b 0b; 1: mov sp, x9; mov sp, x29;
    // ldp x29, x30, [sp], #16; ret
    let code = "a9bf7bfd 910003fd d14063e9 9273c929 d14007ff eb2963ff 5400006d f90003ff 17fffffc 9100013f \
        910003bf a8c17bfd d65f03c0";
    assert_eq!(frame(AARCH64, code), json!([16 + 24 * 4096 + 8176, "exact"]));
    // stp x29, x30, [sp, #-16]!; mov x29, sp; sub x9, sp, #24, lsl #12; and x9, x9, #-8192;
    // sub sp, sp, #4096; cmp sp, x9; b.le 1f; 0: str xzr, [sp]; sub sp, sp, #4096; cmp sp, x9; b.gt 0b;
    // 1: mov sp, x9; mov sp, x29; ldp x29, x30, [sp], #16; ret
    let code = "a9bf7bfd 910003fd d14063e9 9273c929 d14007ff eb2963ff 540000ad f90003ff d14007ff eb2963ff \
        54ffffac 9100013f 910003bf a8c17bfd d65f03c0";
    assert_eq!(frame(AARCH64, code), json!([16 + 24 * 4096 + 8176, "exact"]));
}

#[test]
fn aarch64_reads_a_system_register_that_has_no_name() {
    // mov x8, #16; msr s3_7_c15_c15_7, x8; sub sp, sp, x8; mrs x8, s3_7_c15_c15_7; sub sp, sp, x8; ret
    let code = "d2800208 d51fffe8 cb2863ff d53fffe8 cb2863ff d65f03c0";
    assert_eq!(frame(AARCH64, code), json!([16, "dynamic"]));
}

#[test]
fn aarch64_forgets_a_size_that_is_overwritten() {
    // mov x8, #16; ldp x9, x8, [x0]; sub sp, sp, x8; ret
    let code = "d2800208 a9402009 cb2863ff d65f03c0";
    assert_eq!(frame(AARCH64, code), json!([0, "dynamic"]));
    // mov x8, #16; ldadd x9, x8, [x0]; sub sp, sp, x8; ret
    let code = "d2800208 f8290008 cb2863ff d65f03c0";
    assert_eq!(frame(AARCH64, code), json!([0, "dynamic"]));
}

#[test]
fn aarch64_scalable_vectors_make_a_frame_dynamic() {
    // str x29, [sp, #-16]!; addvl sp, sp, #-2; ret
    let code = "f81f0ffd 043f57df d65f03c0";
    assert_eq!(frame(AARCH64, code), json!([16, "dynamic"]));
    // addsvl sp, sp, #-2; ret
    let code = "043f5fdf d65f03c0";
    assert_eq!(frame(AARCH64, code), json!([0, "dynamic"]));
}

#[test]
fn aarch64_goes_past_arithmetic_that_is_newer_than_the_decoder() {
    // umax x0, x1, x2; sub sp, sp, #32; add sp, sp, #32; ret
    let code = "9ac26420 d10083ff 910083ff d65f03c0";
    assert_eq!(frame(AARCH64, code), json!([32, "exact"]));
    // .inst 0x02000000; ret
    let code = "02000000 d65f03c0";
    assert_eq!(frame(AARCH64, code), json!([null, "unknown"]));
}

#[test]
fn riscv_builds_a_large_size_in_parts() {
    // addi sp, sp, -496; lui a0, 24; addiw a0, a0, -32; sub sp, sp, a0; lui a0, 0xfffff; add sp, sp, a0;
    // andi sp, sp, -64; unimp
    let code = "7141 6561 3501 40a10133 757d 912a fc017113 0000";
    assert_eq!(frame(RISCV, code), json!([496 + (24 * 4096 - 32) + 4096 + 48, "exact"]));
}

#[test]
fn riscv_probes_down_to_a_limit() {
    // lui a0, 24; sub t1, sp, a0; lui t2, 1; 0: sub sp, sp, t2; sd zero, 0(sp); bne sp, t1, 0b; unimp
    let code = "6561 40a10333 6385 40710133 e002 fe611de3 0000";
    assert_eq!(frame(RISCV, code), json!([24 * 4096, "exact"]));
}

#[test]
fn riscv_tells_reading_the_stack_pointer_from_writing_it() {
    // csrw mscratch, sp; sd sp, 0(a0); sd sp, 8(sp); mret
    let code = "34011073 00253023 e40a 30200073";
    assert_eq!(frame(RISCV, code), json!([0, "exact"]));
    // csrrw sp, mscratch, sp; mret
    let code = "34011173 30200073";
    assert_eq!(frame(RISCV, code), json!([0, "dynamic"]));
}

#[test]
fn riscv_goes_past_extensions_that_are_newer_than_the_decoder() {
    // clz a0, a1; c.zext.b a0; vadd.vv v2, v4, v6; li t0, -500; sh3add sp, t0, sp; unimp
    let code = "60059513 9d61 02430157 e0c00293 2022e133 0000";
    assert_eq!(frame(RISCV, code), json!([500 * 8, "exact"]));
}

#[test]
fn riscv_tells_a_push_from_the_store_with_the_same_encoding() {
    // cm.push {ra, s0-s2}, -48; cm.pop {ra, s0-s2}, 48; addi sp, sp, -16; unimp
    let code = "b876 ba76 1141 0000";
    assert_eq!(frame(RISCV, code), json!([48, "exact"]));
    // addi sp, sp, -64; fsd fs5, 48(sp); unimp
    let code = "7139 b856 0000";
    assert_eq!(frame(RISCV, code), json!([64, "exact"]));
}
