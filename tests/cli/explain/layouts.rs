//! The slots of a frame, and the builds that they come from.

use serde_json::{Value, json};

use super::{PARSER, PROFILES, assert_adds_up, assert_says, edited, explained, grown_parser, list, number};
use crate::no_core;
use crate::support::manifest;

fn bytes_of(state: &Value, kind: &str) -> u64 {
    list(&state["stack"]).iter().filter(|slot| slot["kind"] == kind).map(|slot| number(&slot["bytes"])).sum()
}

#[test]
fn the_terminal_report_sets_base_and_new_side_by_side() {
    let main = "
#[inline(never)]
fn parse(hits: &std::sync::Mutex<u32>) {
    let mut window = [0u8; 512];
    let guard = hits.lock().unwrap();
    black_box(&mut window);
    { let mut head = [0u32; 100]; black_box(&mut head); }
    { let mut tail = [0u16; 100]; black_box(&mut tail); }
}
fn main() { parse(black_box(&Default::default())) }";
    let project = edited(main, "; 512]", "; 4608]");
    let run = project.frame_diff(&["explain", "parse"]).exits(0);
    let run = run.says("512  4,608  +4,096  window: [u8; 4608]  src/main.rs:6 · was [u8; 512]");
    let run = run.says("400    400       0  head: [u32; 100]  src/main.rs:9 · shared with tail: [u16; 100]");
    let run = run.says("shape  resized").says("new  [locals: [window,head|tail").says("locks: [guard]]");
    run.says("cause: `window: [u8; 4608]` at src/main.rs:6 was `[u8; 512]`\n help: make it smaller");
}

#[test]
fn every_layout_of_a_program_adds_up_to_its_measured_frame() {
    let main = "
        #[repr(align(256))] struct Aligned([u8; 256]);
        #[inline(never)] fn aligned() { let mut block = Aligned([0; 256]); black_box(&mut block); }
        #[inline(never)] extern \"C\" fn many(a: u64, b: u64, c: u64, d: u64, e: u64, f: u64, g: u64, h: u64, i: u64, j: u64) {
            black_box([a, b, c, d, e, f, g, h, i, j]);
        }
        #[inline(never)] fn passes(n: u64) { black_box(many as extern \"C\" fn(_, _, _, _, _, _, _, _, _, _))(n, n, n, n, n, n, n, n, n, n); black_box(1); }
        fn main() {
            aligned();
            passes(black_box(1));
            let mut words: Vec<_> = std::env::args().map(|word| (word.len(), word)).collect();
            words.sort();
            println!(\"{words:?}\");
        }";
    let project = edited(main, "black_box(1)", "black_box(2)");
    for profile in PROFILES {
        let flags = ["explain", "*", "--every", "--no-baseline", "--format=json", "--profile", profile];
        let report = project.frame_diff(&flags).exits(0).json();
        let all = list(&report["explanations"]);
        assert!(all.len() > 300, "{}", all.len());
        all.iter().for_each(assert_adds_up);
        let own = |name: &str| all.iter().find(|it| it["function"] == name).expect(name);
        for explanation in ["app::aligned", "app::many", "app::passes", "app::main"].map(own) {
            assert_eq!(explanation["new"]["bytes"], explanation["new_bytes"], "{explanation:#}");
            assert_eq!(bytes_of(&explanation["new"], "unknown"), 0, "{explanation:#}");
        }
        // At least two of its ten arguments find no register, on any target.
        assert!(bytes_of(&own("app::passes")["new"], "outgoing-arguments") >= 16, "{:#}", own("app::passes"));
        assert_eq!(bytes_of(&own("app::aligned")["new"], "outgoing-arguments"), 0);
    }
}

#[test]
fn a_function_of_prebuilt_std_gets_what_its_debug_info_has() {
    let explanation = explained(&grown_parser(), &["std::rt::lang_start_internal"]);
    assert_says(&explanation["notes"][0], "std is prebuilt");
    assert_says(&explanation["location"]["file"], "rt.rs");
    assert_eq!(json!(bytes_of(&explanation["new"], "unknown")), explanation["new_bytes"]);
    assert!(!list(&explanation["new"]["inlined"]).is_empty());
}

#[test]
fn a_frame_that_debug_info_changes_is_said_to_differ() {
    let project =
        edited("fn add(a: u64, b: u64) -> u64 { a ^ b }\nfn main() { black_box(add(1, 2)); }", "^", "|");
    project.append("Cargo.toml", "[profile.dev]\ndebug = false\n");
    project.edit("src/main.rs", "{ a | b }", "{ let c = a | b; black_box(c); c }");
    let explanation = explained(&project, &["app::add", "--profile=dev", "--no-baseline"]);
    assert!(number(&explanation["new"]["bytes"]) > number(&explanation["new_bytes"]));
    assert_says(&explanation["notes"][0], "with debug info, its frame in the new build has");
}

#[test]
fn the_builds_keep_the_users_flags_and_folder_and_are_made_once() {
    let project = edited(&PARSER.replace("64", "if cfg!(large) { 640 } else { 1 }"), "640", "6400");
    let project = project.with_env("RUSTFLAGS", "--cfg=large --check-cfg=cfg(large)");
    project.append("Cargo.toml", "[profile.release]\nstrip = \"debuginfo\"\nlto = true\n").commit();
    project.edit("src/main.rs", "6400", "9000");
    project.frame_diff(&[]).exits(0);
    assert!(!project.path("target/frame-diff/layouts").exists());

    let cause = "`window: [u8; 9000]` at src/main.rs:6 was `[u8; 6400]`";
    project.frame_diff(&["explain", "parse"]).exits(0).says(cause);
    let again = project.frame_diff(&["explain", "parse"]).exits(0).says(cause);
    assert!(!again.stderr.contains("Compiling"), "{}", again.stderr);
    // Another commit is built over the first, whose entry must not outlive its files.
    project.frame_diff(&["explain", "parse", "--baseline-rev=HEAD~"]).exits(0).says("was `[u8; 640]`");
    project.frame_diff(&["explain", "parse"]).exits(0).says(cause);
    assert_eq!(project.git(&["status", "--porcelain"]), "M src/main.rs");
    let own_build = project.run("cargo", &["build", "--release"]).exits(0);
    assert!(!own_build.stderr.contains("Compiling"), "{}", own_build.stderr);
}

#[test]
fn a_library_is_explained_for_thumb_and_the_other_targets() {
    let items = "extern \"C\" { fn sink(buffer: &mut [u8; 300]); }
        #[no_mangle] pub unsafe extern \"C\" fn work() {
            let mut samples = [0; 300];
            sink(&mut samples);
        }";
    let project = no_core::project();
    project
        .write("Cargo.toml", &manifest("app", ""))
        .write("src/lib.rs", &no_core::base_crate(items))
        .commit();
    project.edit("src/lib.rs", "300", "4396");
    let line = project.read("src/lib.rs").lines().position(|line| line.contains("let mut")).unwrap() + 1;
    let targets = [
        "thumbv7em-none-eabihf",
        "thumbv6m-none-eabi",
        "riscv32imac-unknown-none-elf",
        "aarch64-apple-darwin",
        "wasm32-unknown-unknown",
    ];
    for target in targets {
        let explanation = explained(&project, &["work", "--target", target]);
        let expected = format!("`samples: [u8; 4396]` at src/lib.rs:{line} was `[u8; 300]`");
        assert_eq!(explanation["causes"][0]["message"], expected);
        assert_eq!(explanation["new"]["bytes"], explanation["new_bytes"]);
        assert_eq!(bytes_of(&explanation["new"], "unknown"), 0);
    }
    // MSVC has no DWARF, so there are names and lines but no types.
    let explanation = explained(&project, &["work", "--target=x86_64-pc-windows-msvc"]);
    assert_eq!(
        explanation["causes"][0]["message"],
        format!("`samples` at src/lib.rs:{line} takes 4,096 bytes more")
    );
}
