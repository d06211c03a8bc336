//! Architectures without a decoder, for which the compiler's own figures are taken.

use serde_json::{Value, json};

use crate::no_core::{self, buffer_function, compile, link, named, remarked};
use crate::support::{Project, manifest};

/// Big-endian A32 is not decoded, and needs no linker but the one that comes with the compiler.
const UNDECODED: &str = "armebv7r-none-eabi";
const STACK_SIZES: [&str; 3] = ["-O", "-Zemit-stack-sizes", "-Cremark=prologepilog"];

fn shown(project: &Project, arguments: &[&str]) -> Value {
    project.frame_diff(&[&["show", "--format", "json"], arguments].concat()).exits(0).json()
}

fn assembly_function(name: &str) -> String {
    format!(
        "global_asm!(\".globl {name}\", \".type {name}, %function\", \"{name}: nop\", \".size {name}, . - {name}\");"
    )
}

#[test]
fn stack_sizes_are_read_whatever_the_byte_order_and_the_size_of_a_pointer() {
    let project = no_core::project();
    let items = buffer_function("small", 40) + &buffer_function("large", 400);
    let targets = [
        ("i686-unknown-linux-gnu", 4, "-O"),
        (UNDECODED, 4, "-O"),
        ("powerpc-unknown-linux-gnu", 4, "-O"),
        ("s390x-unknown-linux-gnu", 8, "-O"),
        ("msp430-none-elf", 2, "-O"),
        ("avr-none", 2, "-Ctarget-cpu=atmega328p"),
    ];
    for (target, slot_bytes, flag) in targets {
        let messages = compile(&project, &items, target, "app.o", &[&STACK_SIZES[..], &[flag]].concat());
        let batch = shown(&project, &["app.o"]);
        assert_eq!(
            json!([batch["source"], batch["slot_bytes"]]),
            json!(["stack-sizes", slot_bytes]),
            "{target}"
        );
        for name in ["small", "large"] {
            assert_eq!(named(&batch, name)["bytes"], remarked(&messages, name), "{name} on {target}");
        }
    }
}

#[test]
fn in_a_linked_file_a_function_without_an_entry_and_an_outlined_one_are_unknown() {
    let project = no_core::project();
    let items = buffer_function("work", 400)
        + &buffer_function("OUTLINED_FUNCTION_0", 8)
        + &assembly_function("by_hand");
    let messages = compile(&project, &items, "i686-unknown-linux-gnu", "app.o", &STACK_SIZES);
    link(&project, "gnu", &["-shared", "app.o", "-o", "app.so"]);
    let batch = shown(&project, &["app.so"]);
    assert_eq!(named(&batch, "work")["bytes"], remarked(&messages, "work"));
    for name in ["by_hand", "OUTLINED_FUNCTION"] {
        assert_eq!(named(&batch, name)["certainty"], "unknown");
        assert_eq!(named(&batch, name)["uncertainty"]["reason"], "not-stated");
    }
    project
        .frame_diff(&["show", "app.so"])
        .exits(0)
        .says("`.stack_sizes`, which may leave out pushed call arguments");
}

#[test]
fn a_file_without_stack_sizes_is_refused_with_the_flags_that_give_them() {
    let project = no_core::project();
    compile(&project, &buffer_function("work", 40), UNDECODED, "app.o", &[]);
    project.frame_diff(&["show", "app.o"]).exits(2).says("-Zemit-stack-sizes").says("-fstack-size-section");
}

#[test]
fn the_default_average_spares_a_small_growth_and_different_targets_are_not_compared() {
    let project = no_core::project();
    compile(&project, &buffer_function("work", 40), UNDECODED, "base.o", &STACK_SIZES);
    compile(&project, &buffer_function("work", 80), UNDECODED, "new.o", &STACK_SIZES);
    compile(&project, &buffer_function("work", 40), "i686-unknown-linux-gnu", "other.o", &STACK_SIZES);
    project
        .frame_diff(&["compare", "base.o", "new.o", "--fail-on-regression"])
        .exits(0)
        .says("under 256 bytes");
    project.frame_diff(&["compare", "base.o", "other.o"]).exits(2).says("target");
}

/// A program with a dependency that cargo treats as it does one from a registry, a build script
/// with a function of the program's name, and flags without which it does not link.
fn undecoded_program() -> (Project, Project) {
    let dependency = no_core::project();
    let items = buffer_function("of_dependency", 200) + &assembly_function("sink");
    dependency
        .write("Cargo.toml", &manifest("base", ""))
        .write("src/lib.rs", &no_core::base_crate(&items))
        .commit();

    let project = no_core::project();
    let home = project.path("../home");
    let project = project.with_env("CARGO_HOME", home.to_str().unwrap());
    let url = format!("file://{}", dependency.path("").display()).replace(' ', "%20");
    let flags = r#"["-Clink-arg=--unresolved-symbols=ignore-all", "-Clink-arg=--no-gc-sections"]"#;
    let script = "#[no_mangle] #[inline(never)] fn work() { std::hint::black_box([0u8; 9000]); }\nfn main() { work() }";
    project
        .write("Cargo.toml", &manifest("app", &format!("[dependencies]\nbase = {{ git = \"{url}\" }}\n")))
        .write(
            ".cargo/config.toml",
            &format!("[build]\ntarget = \"{UNDECODED}\"\n[target.{UNDECODED}]\nrustflags = {flags}"),
        )
        .write("build.rs", script);
    write_main(&project, 64).commit();
    (project, dependency)
}

fn write_main(project: &Project, bytes: u64) -> &Project {
    let start = "#[no_mangle] unsafe extern \"C\" fn _start() { work(); base::of_dependency() }";
    project.write("src/main.rs", &no_core::program(&(buffer_function("work", bytes) + start)))
}

#[test]
fn our_own_build_takes_the_compilers_remarks_also_for_a_dependency_that_cargo_reuses() {
    let (project, _dependency) = undecoded_program();
    let reference = no_core::project();
    let items = buffer_function("work", 64) + &buffer_function("of_dependency", 200);
    let messages = compile(&reference, &items, UNDECODED, "app.o", &STACK_SIZES);
    let check = || {
        let batch = shown(&project, &[]);
        assert_eq!(batch["source"], "remarks");
        for name in ["work", "of_dependency"] {
            assert_eq!(named(&batch, name)["bytes"], remarked(&messages, name), "{name}");
        }
        assert_eq!(named(&batch, "sink")["certainty"], "unknown");
    };
    check();
    check();
    let own_build = project.run("cargo", &["build", "--release"]).exits(0);
    assert!(!own_build.stderr.contains("Compiling"), "{}", own_build.stderr);

    // As if the build had been interrupted before they were written.
    for folder in std::fs::read_dir(project.path("target/frame-diff")).unwrap() {
        let _ = std::fs::remove_dir_all(folder.unwrap().path().join("remarks"));
    }
    check();

    write_main(&project, 64 + 4096);
    project
        .frame_diff(&["--fail-on-regression"])
        .exits(1)
        .says("work grew by 4,")
        .says("the compiler's remarks");

    project.edit(".cargo/config.toml", "rustflags = [", "rustflags = [\"-Zemit-stack-sizes\", ");
    assert_eq!(shown(&project, &[])["source"], "stack-sizes");
    project.frame_diff(&[]).exits(0).says("the two sides have different sources");
}

#[test]
fn a_bpf_file_is_refused_without_the_advice_that_fails_for_it() {
    let project = no_core::project();
    compile(&project, &buffer_function("work", 40), "i686-unknown-linux-gnu", "app.o", &[]);
    // rustc leaves BPF code to a linker that it does not come with, so the file only names that machine.
    let mut object = std::fs::read(project.path("app.o")).unwrap();
    object[18..20].copy_from_slice(&object::elf::EM_BPF.0.to_le_bytes());
    std::fs::write(project.path("app.o"), object).unwrap();
    let run = project.frame_diff(&["show", "app.o"]).exits(2).says("BPF").says("-fstack-size-section");
    assert!(!run.stderr.contains("-Zemit-stack-sizes"), "{}", run.stderr);
}
