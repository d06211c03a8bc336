//! What only GCC emits, held against what a run of the same program takes of a painted stack.

use serde_json::Value;

use super::Functions;
use crate::inputs::column;
use crate::support::{Project, skipped};

/// Runs `subject` on a painted stack, from each alignment that the ABI allows up to 256 bytes. Prints the
/// most bytes that were written below its return address.
const PAINTER: &str = r#"
#include <stdio.h>
#include <string.h>
void subject(long n);
static _Alignas(256) unsigned char stack[1 << 16];
int main(int count, char **arguments) {
    long most = 0;
    for (int shift = 0; shift < 256; shift += 16) {
        unsigned char *top = stack + sizeof stack - shift, *lowest = stack;
        long n = count - 1;
        memset(stack, 0xA5, sizeof stack);
        __asm__ volatile("mov %%rsp, %%rbx; mov %1, %%rsp; call subject; mov %%rbx, %%rsp"
            : "+D"(n) : "r"(top) : "rax", "rbx", "rcx", "rdx", "rsi", "r8", "r9", "r10", "r11", "memory");
        while (*lowest == 0xA5) lowest++;
        if (top - 8 - lowest > most) most = top - 8 - lowest;
    }
    printf("%ld", most);
}"#;

/// A call of `use` writes a return address just below its caller's frame, and nothing deeper.
const USE: &str = r#"void use(void *, ...); __asm__(".type use, @function; use: ret; .size use, 1");"#;

/// The program `app`, or `None` where there is no GCC.
#[track_caller]
fn built(source: &str, flags: &[&str]) -> Option<Project> {
    let project = Project::empty();
    if project.command("gcc").arg("--version").output().is_err() {
        skipped("gcc");
        return None;
    }
    project.write("main.c", PAINTER).write("subject.c", &format!("{USE}\n{source}"));
    project
        .run("gcc", &[&["-c", "subject.c", "-fcf-protection=none", "-fno-stack-protector"], flags].concat())
        .exits(0);
    project.run("gcc", &["-no-pie", "main.c", "subject.o", "-o", "app"]).exits(0);
    Some(project)
}

/// What `subject(n)` takes in a run.
fn painted(project: &Project, n: usize) -> u64 {
    let program = project.path("app").display().to_string();
    project.run(&program, &vec!["x"; n]).exits(0).stdout.trim().parse().unwrap()
}

fn depth_of_subject(project: &Project, file: &str) -> Value {
    project.write("config.toml", "");
    let arguments = ["depth", file, "--root=subject", "--format=json", "--config-file=config.toml"];
    project.frame_diff(&arguments).exits(0).json()["roots"][0].clone()
}

const THROUGH_POINTER: &str = "
    static void large(void) { char buffer[4000]; use(buffer); }
    __attribute__((noipa)) static void (*choose(void))(void) { return large; }";

#[test]
fn a_call_through_a_retpoline_counts_its_callee() {
    // With `thunk-extern` the user supplies the thunks, and may leave the retpoline out.
    let own_thunk =
        r#"__asm__(".type __x86_indirect_thunk_rax, @function; __x86_indirect_thunk_rax: jmp *%rax");"#;
    for call in ["choose()(); use(0);", "choose()();"] {
        for (flags, more) in [
            (["-mindirect-branch=thunk", "-mfunction-return=keep"], ""),
            (["-mindirect-branch=thunk", "-mfunction-return=thunk"], ""),
            (["-mindirect-branch=keep", "-mfunction-return=thunk"], ""),
            (["-mindirect-branch=thunk-inline", "-mfunction-return=thunk-inline"], ""),
            (["-mindirect-branch=thunk-extern", "-mfunction-return=keep"], own_thunk),
        ] {
            let source = format!("{more} {THROUGH_POINTER} void subject(long n) {{ {call} }}");
            let Some(project) = built(&source, &[&flags[..], &["-O2"]].concat()) else { return };
            let (run, root) = (painted(&project, 0), depth_of_subject(&project, "app"));
            assert!(run > 4000 && root["bytes"].as_u64().unwrap() >= run, "{flags:?} takes {run}: {root:#}");
            assert_eq!(Functions::shown(&project, "app").named("subject")["certainty"], "exact", "{flags:?}");
        }
    }
}

#[test]
fn an_alloca_in_a_loop_of_computed_gotos_is_dynamic() {
    for labels in [
        "void *volatile next[] = {&&again, &&out};",
        "void *volatile next[2]; next[0] = &&again; use(0); next[1] = &&out;",
        "static void *volatile next[] = {&&again, &&out};",
    ] {
        for flags in
            [["-O2", "-fpie"], ["-O2", "-fno-pie"], ["-O0", "-fpie"], ["-O2", "-mindirect-branch=thunk"]]
        {
            let body = "again: use(__builtin_alloca(1000)); goto *next[n-- == 0]; out: use(0);";
            let Some(project) = built(&format!("void subject(long n) {{ {labels} {body} }}"), &flags) else {
                return;
            };
            assert!(painted(&project, 10) >= painted(&project, 0) + 10_000);
            // The writable data of an object file is not read.
            for file in ["app"].into_iter().chain((!labels.starts_with("static")).then_some("subject.o")) {
                let functions = Functions::shown(&project, file);
                assert_eq!(functions.named("subject")["certainty"], "dynamic", "{labels} {flags:?} {file}");
            }
        }
    }
}

#[test]
fn computed_gotos_without_an_alloca_leave_the_frame_exact() {
    let source = "void subject(long n) {
        void *volatile next[] = {&&again, &&out}; char buffer[1000];
        again: use(buffer); goto *next[n-- == 0]; out: use(0);
    }";
    let Some(project) = built(source, &["-O2", "-fno-omit-frame-pointer"]) else { return };
    assert_is_exactly_as_run(&project);
}

#[test]
fn a_realigned_frame_is_exact_and_equals_its_worst_run() {
    // Pushed arguments make GCC keep the old stack pointer in r10, or in r13 if there is a tail call.
    let pushes = "use(buffer, 1, 2, 3, 4, 5, 6, n);";
    let tail_call = format!("{{ _Alignas(32) char buffer[300]; {pushes} }} use(0);");
    let bodies = [32, 256].into_iter().flat_map(|alignment| {
        ["use(buffer);", pushes].map(|call| format!("_Alignas({alignment}) char buffer[300]; {call}"))
    });
    for body in bodies.chain([tail_call]) {
        for level in ["-O0", "-O2", "-Os"] {
            let Some(project) = built(&format!("void subject(long n) {{ {body} }}"), &[level]) else {
                return;
            };
            assert_is_exactly_as_run(&project);
        }
    }
}

#[track_caller]
fn assert_is_exactly_as_run(project: &Project) {
    const RETURN_ADDRESS: u64 = 8;
    let (functions, source) = (Functions::shown(project, "app"), project.read("subject.c"));
    let subject = functions.named("subject");
    assert_eq!(subject["certainty"], "exact", "{source}");
    assert_eq!(subject["bytes"], painted(project, 3) - RETURN_ADDRESS, "{source}");
}

#[test]
fn a_pointer_that_may_hold_an_import_leaves_no_bound() {
    let choices = [
        "int (*volatile print)(const char *) = n ? puts : quiet;",
        "static int (*volatile print)(const char *) = quiet; if (n) print = puts;",
        "static int (*volatile table[])(const char *) = {quiet, puts}; int (*print)(const char *) = table[n];",
    ];
    for choice in choices {
        for [compiled, linked] in [["-fpie", "-pie"], ["-fno-pie", "-no-pie"]] {
            let source = format!(
                "int puts(const char *); static int quiet(const char *text) {{ return 0; }}
                void subject(long n) {{ {choice} print(\"\"); use(0); }}"
            );
            let Some(project) = built(&source, &["-O2", compiled]) else { return };
            project.run("gcc", &[compiled, linked, "main.c", "subject.o", "-o", "app"]).exits(0);
            let root = depth_of_subject(&project, "app");
            assert!(painted(&project, 1) > root["bytes"].as_u64().unwrap(), "{root:#}");
            assert_eq!(root["bounded"], false, "{choice} {linked}");
            assert!(column(&root["unknowns"], "name").contains(&"puts"), "{choice} {linked}: {root:#}");
        }
    }
}

/// Firmware runs some functions from RAM, which makes the section of its statics executable.
#[test]
fn a_pointer_beside_code_in_a_writable_section_can_change() {
    let source = r#"
        __asm__(".section .ram, \"awx\"; .type fast, @function; fast: ret; .size fast, 1;"
            ".balign 8; .globl hook; .type hook, @object; hook: .quad small; .size hook, 8; .text");
        extern void (*hook)(void);
        void small(void) { use(0); }
        static void large(void) { char buffer[4000]; use(buffer); }
        __attribute__((noipa)) static void choose(void) { hook = large; }
        void subject(long n) { choose(); hook(); use(0); }"#;
    let Some(project) = built(source, &["-O2"]) else { return };
    let (run, root) = (painted(&project, 0), depth_of_subject(&project, "app"));
    assert!(run > 4000 && root["bytes"].as_u64().unwrap() >= run, "it takes {run}: {root:#}");
}

#[test]
fn a_member_of_an_archive_calls_its_own_function_and_not_a_namesake() {
    let source = "__attribute__((noipa)) void init(void) { char buffer[4000]; use(buffer); }
        void subject(long n) { init(); use(0); }";
    let Some(project) = built(source, &["-O2"]) else { return };
    project.write("other.c", "void init(void) {}").run("gcc", &["-c", "other.c"]).exits(0);
    project.run("ar", &["rc", "both.a", "subject.o", "other.o"]).exits(0);
    let (run, root) = (painted(&project, 0), depth_of_subject(&project, "both.a"));
    assert!(run > 4000 && root["bytes"].as_u64().unwrap() >= run, "it takes {run}: {root:#}");
}
