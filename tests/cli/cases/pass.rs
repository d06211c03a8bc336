//! Edits that leave the stack no deeper, or hardly so.

use std::fs;

use serde_json::Value;

use super::{BOTH_PROFILES, BOTH_PROFILES_AND_MANGLINGS, Case, RELEASE, RELEASE_V0, source};

/// Each frame is over `max-new-frame`, so a function that loses its partner fails the gate.
const PARSER: &str = "
mod reader {
    pub struct Lexer(pub u32);
    impl Lexer {
        #[inline(never)]
        pub fn scan(&self) -> u32 { buffer!(6000); self.0 + 1 }
    }
    #[inline(never)]
    pub fn parse(depth: u32) -> u32 { buffer!(9000); Lexer(depth).scan() + 2 }
}
fn main() { black_box(reader::parse(black_box(1))); }
";

const CALLER_AND_LARGE_CALLEE: &str = "
#[inline(never)]
fn decode() { buffer!(6000); }
#[inline(never)]
fn handle() { buffer!(200); decode(); black_box(1); }
fn main() { handle(); }
";

#[test]
fn nothing_changed() {
    for build in BOTH_PROFILES {
        let case = Case::program(build, PARSER);
        case.project.commit();
        case.passes().shows_no_change();
    }
}

#[test]
fn the_checkout_moved() {
    for build in BOTH_PROFILES {
        let case = Case::program(build, PARSER);
        let batch = case.project.path("../before.json");
        let batch = batch.to_str().unwrap();
        case.project.frame_diff(&["save", "--profile", build.profile, "--output", batch]).exits(0);

        let moved = Case::uncommitted(build, "");
        fs::rename(case.project.path("src"), moved.project.path("src")).unwrap();
        moved.judged(&["--baseline", batch], 0).shows_no_change();
    }
}

#[test]
fn comments_added() {
    for build in BOTH_PROFILES {
        Case::program(build, PARSER)
            .edit("#[inline(never)]", "// A comment\n// of two lines.\n#[inline(never)]")
            .passes()
            .shows_no_change();
    }
}

#[test]
fn the_package_version_bumped() {
    for build in BOTH_PROFILES_AND_MANGLINGS {
        let case = Case::program(build, PARSER);
        case.project.edit("Cargo.toml", "0.1.0", "0.2.0");
        case.passes().shows_no_change();
    }
}

#[test]
fn a_module_renamed() {
    for build in BOTH_PROFILES {
        Case::program(build, PARSER).edit("reader", "syntax").passes().shows_no_change();
    }
}

#[test]
fn a_type_renamed() {
    for build in BOTH_PROFILES_AND_MANGLINGS {
        Case::program(build, PARSER).edit("Lexer", "Scanner").passes().shows_no_change();
    }
}

#[test]
fn a_module_renamed_with_a_small_edit_to_a_large_function_in_it() {
    for build in BOTH_PROFILES {
        let report = Case::program(build, PARSER)
            .edit("reader", "syntax")
            .edit("buffer!(9000)", "buffer!(9064)")
            .passes();
        assert_eq!(report.change("app::syntax::parse")["base_name"], "app::reader::parse");
    }
}

#[test]
fn a_type_renamed_with_a_small_edit_to_a_large_method_of_it() {
    for build in BOTH_PROFILES_AND_MANGLINGS {
        let report = Case::program(build, PARSER)
            .edit("Lexer", "Scanner")
            .edit("buffer!(6000)", "buffer!(6064)")
            .passes();
        assert_eq!(report.change("app::reader::Scanner::scan")["base_name"], "app::reader::Lexer::scan");
    }
}

#[test]
fn a_closure_inserted_before_other_closures() {
    let main = "
        #[inline(never)]
        fn run(job: &dyn Fn()) { black_box(job)() }
        fn main() {
            // first
            run(&|| { buffer!(300); });
            run(&|| { buffer!(9000); });
            run(&|| { buffer!(5000); });
        }";
    for build in BOTH_PROFILES_AND_MANGLINGS {
        let report = Case::program(build, main).edit("// first", "run(&|| { buffer!(600); });").passes();
        let added = report.has_status("app::main::{{closure}}", "added");
        assert!(
            added.change("app::main::{{closure}}")["new_bytes"].as_u64().unwrap() < 1000,
            "{:#}",
            added.0
        );
    }
}

/// LLVM inlines a long function only while it has a single caller.
#[test]
fn an_unrelated_function_added_though_it_shifts_inlining_elsewhere() {
    let main = format!(
        "fn decode(seed: u32) {{ buffer!(6000); {steps} }}
        #[inline(never)]
        fn step(value: u32) {{ black_box(value); }}
        #[inline(never)]
        fn handle() {{ buffer!(200); decode(black_box(1)); black_box(1); }}
        fn main() {{ handle(); /* more */ }}",
        steps = "step(seed);".repeat(60)
    );
    let unrelated = "#[inline(never)] fn audit() { decode(black_box(2)); black_box(2); } audit();";
    for build in [RELEASE, RELEASE_V0] {
        let case = Case::program(build, &main);
        case.edit("/* more */", unrelated)
            .passes()
            .has_status("app::decode", "moved")
            .has_status("app::handle", "moved");

        case.project.commit();
        case.edit(unrelated, "").passes().shows_inlining("app::decode", "app::handle");
    }
}

#[test]
fn a_call_to_sort_added() {
    let main = "
        #[inline(never)]
        fn rank(scores: &mut Vec<u32>) { scores.push(1); }
        fn main() { rank(black_box(&mut vec![3, 2])); }";
    for build in BOTH_PROFILES_AND_MANGLINGS {
        let report =
            Case::program(build, main).edit("scores.push(1);", "scores.push(1); scores.sort();").passes();
        let mut added = report.list("changes").iter().filter(|change| change["status"] == "added");
        assert!(added.any(|change| change["new_bytes"].as_u64() > Some(4096)), "{:#}", report.0);
    }
}

#[test]
fn a_large_callee_inlined_into_a_caller_that_calls_nothing_else_deep_and_split_out_again() {
    let (apart, inlined) = ("#[inline(never)]\nfn decode", "#[inline(always)]\nfn decode");
    for build in BOTH_PROFILES {
        let case = Case::program(build, CALLER_AND_LARGE_CALLEE);
        case.edit(apart, inlined)
            .passes()
            .shows_inlining("app::decode", "app::handle")
            .has_status("app::handle", "moved");

        case.project.commit();
        case.edit(inlined, apart)
            .passes()
            .has_status("app::decode", "moved")
            .has_status("app::handle", "moved");
    }
}

#[test]
fn a_dyn_call_made_static_and_inlined() {
    let main = "
        trait Job { fn run(&self); }
        struct Decode;
        impl Job for Decode { fn run(&self) { buffer!(8000); } }
        #[inline(never)]
        fn handle() { black_box(&Decode as &dyn Job).run(); black_box(1); }
        fn main() { handle(); }";
    Case::program(RELEASE, main)
        .edit("black_box(&Decode as &dyn Job)", "Decode")
        .passes()
        .shows_inlining("<app::Decode as app::Job>::run", "app::handle")
        .has_status("app::handle", "moved");
}

#[test]
fn a_first_use_of_fs_copy() {
    for build in BOTH_PROFILES {
        let report = Case::program(build, "fn main() { black_box(1); }")
            .edit("black_box(1)", r#"black_box(std::fs::copy("from", "to"))"#)
            .passes();
        let has_copy_buffer = |change: &Value| change["new_bytes"].as_u64() > Some(8192);
        assert!(report.list("changes").iter().any(has_copy_buffer), "{:#}", report.0);
    }
}

#[test]
fn one_more_call_in_a_library_of_two_tiny_functions() {
    let library = "
        #[inline(never)]
        pub fn double(value: u32) -> u32 { black_box(value) << 1 }
        #[inline(never)]
        pub fn scale(value: u32) -> u32 { double(value) ^ 1 }";
    for build in BOTH_PROFILES {
        let case = Case::uncommitted(build, "");
        case.project.write("src/lib.rs", &source(library)).commit();
        case.project.edit(
            "src/lib.rs",
            "double(value) ^ 1",
            "double(value) ^ double(!value) ^ black_box(value)",
        );
        let report = case.passes().has_status("app::scale", "worsened");
        assert!(report.0["summary"]["avg_growth"].as_f64() > Some(5.0), "{:#}", report.0);
    }
}

#[test]
fn a_failing_change_once_the_printed_allowance_is_pasted_in() {
    for build in BOTH_PROFILES_AND_MANGLINGS {
        let case = Case::program(build, PARSER);
        let failure = case.edit("buffer!(6000)", "buffer!(6000); buffer!(4096)").fails();
        case.project.append("Cargo.toml", failure.0["allowances"]["toml"].as_str().unwrap());
        case.passes().has_status("app::reader::Lexer::scan", "allowed");
    }
}
