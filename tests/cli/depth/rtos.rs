//! The tasks of an RTOS, the threads of C code, and start-up code as ST writes it.
//!
//! The kernels are empty functions here. `cross/c_firmware.sh` runs the real FreeRTOS.

use serde_json::{Value, json};

use super::checked;
use crate::inputs::named;
use crate::no_core::{self, buffer_function, compile, link, remarked};
use crate::support::{Project, skipped};

const CORTEX_M: &str = "thumbv7m-none-eabi";
const START_UP: &str = r#"global_asm!("
.section .isr_vector, \"a\"
.word _estack, Reset_Handler
.irp name, NMI, HardFault, MemManage, BusFault, UsageFault, A, B, C, D, SVC, DebugMon, E, PendSV, SysTick
.word \\name\\()_Handler
.weak \\name\\()_Handler
.thumb_set \\name\\()_Handler, Default_Handler
.endr
.word 0xF108F85F, Untyped_Handler
.text
.globl Reset_Handler, Default_Handler
.thumb_func
Reset_Handler: ldr r0, =_estack; mov sp, r0; bl main; b .
.ltorg
.thumb_func
.globl sink
sink: bx lr
Default_Handler: b .
.size Default_Handler, . - Default_Handler
.thumb_func
stop: b .
.size stop, . - stop
Untyped_Handler: sub sp, #200; add sp, #200; bx lr
.irp name, xTaskCreate, osThreadNew, z_impl_k_thread_create
.globl \\name
.thumb_func
\\name: bx lr
.endr
.bss
.space 1000
");"#;
const SCRIPT: &str =
    "ENTRY(Reset_Handler) _estack = 0x20002000; _Min_Heap_Size = 0x200; _Min_Stack_Size = 0x400;
SECTIONS {
    .isr_vector 0x08000000 : { KEEP(*(.isr_vector)) } .text : { *(.text*) } .rodata : { *(.rodata*) }
    .data 0x20000000 : { *(.data*) } .bss 0x20000100 : { *(.bss*) _ebss = .; }
    ._user_heap_stack : { . += _Min_Heap_Size + _Min_Stack_Size; } /DISCARD/ : { *(.ARM.exidx*) }
}";
const KERNELS: &str = r#"
impl Copy for usize {}
type Task = unsafe extern "C" fn();
extern "C" {
    fn xTaskCreate(task: Task, name: usize, words: usize, argument: usize, priority: usize, handle: usize);
    fn osThreadNew(task: Task, argument: usize, attributes: &[usize; 9]);
    fn z_impl_k_thread_create(thread: usize, stack: usize, bytes: usize, task: Task);
}
#[inline(never)] #[no_mangle] unsafe fn spawn(words: usize, task: Task) { xTaskCreate(task, 0, words, 0, 1, 0) }
"#;

/// Links firmware whose `main` has this body, and returns the compiler's messages.
fn firmware(project: &Project, output: &str, tasks: &[(&str, u64)], main: &str, level: &str) -> String {
    let tasks = String::from_iter(tasks.iter().map(|&(name, bytes)| buffer_function(name, bytes)));
    let items = format!("{START_UP}{KERNELS}{tasks} #[no_mangle] unsafe extern \"C\" fn main() {{ {main} }}");
    let messages = compile(project, &items, CORTEX_M, "app.o", &[level, "-Cremark=prologepilog"]);
    project.write("link.ld", SCRIPT);
    let clear =
        ["__aeabi_memclr", "__aeabi_memclr4", "__aeabi_memclr8"].map(|name| format!("--defsym={name}=sink"));
    let clear = clear.each_ref().map(String::as_str);
    link(project, "gnu", &[&["-Tlink.ld", "app.o", "-o", output], &clear[..]].concat());
    messages
}

fn roots(project: &Project, file: &str) -> Value {
    project.frame_diff(&["depth", file, "--format=json"]).exits(0).json()["roots"].take()
}

#[test]
fn a_task_that_outgrows_its_stack_fails_with_no_settings() {
    let project = no_core::project();
    for (file, bytes) in [("base", 300), ("little", 340), ("much", 700)] {
        firmware(&project, file, &[("blink", bytes)], "xTaskCreate(blink, 0, 128, 0, 1, 0)", "-O");
    }
    let compare =
        |new| project.frame_diff(&["compare", "base", new, "--fail-on-regression", "--max-avg-growth=off"]);
    compare("little").exits(0);
    compare("much").exits(1).says("blink can use").says("over its stack of 512 bytes (from `xTaskCreate`)");
    project.frame_diff(&["save", "base", "--output=saved"]).exits(0);
    assert_eq!(named(&roots(&project, "saved"), "blink")["stack_size"], 512);
}

#[test]
fn each_kernels_call_gives_a_task_its_own_stack() {
    let project = no_core::project();
    let tasks = [("wrapped", 16), ("of_cmsis", 32), ("by_default", 48), ("of_zephyr", 64), ("defined", 80)];
    let main = r#"
        spawn(200, wrapped);
        osThreadNew(of_cmsis, 0, &[0, 0, 0, 0, 0, 640, 24, 0, 0]);
        osThreadNew(by_default, 0, &[0, 0, 0, 0, 0, 0, 24, 0, 0]);
        z_impl_k_thread_create(0, 0, 1536, of_zephyr);
        mod by_macro {
            global_asm!(".data", ".type _k_thread_data_log, %object", "_k_thread_data_log: .word 0, 0, 2048, defined");
        }"#;
    for level in ["-Copt-level=0", "-Copt-level=3"] {
        let messages = firmware(&project, "app", &tasks, main, level);
        let roots = roots(&project, "app");
        let stacks = tasks.map(|(name, _)| checked(named(&roots, name))["stack_size"].clone());
        assert_eq!(json!(stacks), json!([800, 640, null, 1536, 2048]), "{level}");
        // The processor's frame with its padding, r4 to r11 with lr, and the unused top of the stack.
        assert_eq!(named(&roots, "wrapped")["bytes"], remarked(&messages, "wrapped") + 36 + 36 + 8);
        assert_eq!(named(&roots, "wrapped")["kind"], "task");
    }
}

#[test]
fn a_program_of_esp_idf_counts_a_stack_in_bytes() {
    let project = no_core::project();
    let main = r#"
        extern "C" { fn xTaskCreatePinnedToCore(task: Task, name: usize, bytes: usize); }
        #[no_mangle] unsafe fn app_main() { spawn(2048, plain); xTaskCreatePinnedToCore(pinned, 0, 3072) }"#;
    let items = [KERNELS, &buffer_function("plain", 16), &buffer_function("pinned", 32), main].concat();
    for level in ["-Copt-level=0", "-Copt-level=3"] {
        compile(&project, &items, "riscv32imc-unknown-none-elf", "app.o", &[level]);
        let roots = roots(&project, "app.o");
        assert_eq!(
            json!(["plain", "pinned"].map(|name| &named(&roots, name)["stack_size"])),
            json!([2048, 3072])
        );
    }
}

#[test]
fn the_start_up_file_of_st_gives_each_handler_once_and_the_ram_that_is_left() {
    let project = no_core::project();
    let messages = firmware(&project, "app", &[], "", "-O");
    let roots = roots(&project, "app");
    let reset = checked(named(&roots, "Reset_Handler"));
    assert_eq!(reset["stack_size"], 0x2000 - 0x100 - 1000 - 0x200);
    assert_eq!(reset["bytes"], remarked(&messages, "main") + (36 + 200) + 36);
    assert_eq!(reset["bounded"], true);
    assert_eq!(named(&roots, "Untyped_Handler")["kind"], "interrupt");
}

#[test]
#[cfg(target_os = "linux")]
fn a_thread_of_c_has_the_size_in_its_attributes() {
    let source = "#include <pthread.h>
        void *small(void *it) { return it; }
        void *plain(void *it) { return 0; }
        int main(void) {
            pthread_t thread;
            pthread_attr_t attributes;
            pthread_attr_init(&attributes);
            pthread_attr_setstacksize(&attributes, 40960);
            pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
            pthread_create(&thread, &attributes, small, 0);
            pthread_attr_init(&attributes);
            return pthread_create(&thread, &attributes, plain, 0);
        }";
    let project = Project::empty();
    project.write("app.c", source);
    for level in ["-O0", "-O2"] {
        let Ok(status) = project.command("gcc").args(["app.c", level, "-pthread", "-o", "app"]).status()
        else {
            return skipped("gcc");
        };
        assert!(status.success());
        let roots = roots(&project, "app");
        let found =
            ["small", "plain"].map(|name| ["kind", "stack_size"].map(|key| &named(&roots, name)[key]));
        assert_eq!(json!(found), json!([["thread", 40960], ["thread", null]]), "{level}");
    }
}

#[test]
fn a_task_that_is_also_a_callback_counts_on_the_stack_of_its_caller() {
    let project = no_core::project();
    let main = r#"
        global_asm!(".text", ".globl worker", ".thumb_func",
            "worker: push {{r7, lr}}; ldr r0, =CALLBACK; ldr r0, [r0]; blx r0; b .", ".ltorg", ".size worker, . - worker",
            ".data", ".balign 4", "CALLBACK: .word big");"#;
    let main = format!(
        "mod code {{ {main} }} extern \"C\" {{ fn worker(); }}
        xTaskCreate(big, 0, 512, 0, 1, 0); xTaskCreate(worker, 0, 128, 0, 1, 0)"
    );
    firmware(&project, "app", &[("big", 700)], &main, "-O");
    let bytes = named(&roots(&project, "app"), "worker")["bytes"].as_u64();
    assert!(bytes > Some(700), "{bytes:?}");
}

#[test]
fn a_task_that_cannot_be_found_is_not_passed_over_in_silence() {
    let project = no_core::project();
    let warnings = |main: &str| {
        firmware(&project, "app", &[("blink", 16)], main, "-O");
        project.frame_diff(&["depth", "app", "--format=json"]).exits(0).json()["warnings"].to_string()
    };
    assert_eq!(warnings("spawn(200, blink)"), "[]");
    let chosen = r#"mod code { global_asm!(".text", ".globl choose", ".thumb_func", "choose: ldr r0, [r1]; bx lr"); }
        extern "C" { fn choose() -> Task; }
        spawn(200, blink); spawn(200, choose())"#;
    assert!(warnings(chosen).contains("`spawn` starts a task or a thread whose function is no constant"));
}
