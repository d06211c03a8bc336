//! Which edits a snapshot or a budget passes.

use super::{App, FAILED};

const ALL: &str = r#"assert_frames_snapshot!("app::*")"#;
/// `decode`, `render` and `parse`.
const LARGEST: &str = r#"assert_frames_snapshot!(Functions::matching("app::*").only_largest(3))"#;
const APART: &str = "#[inline(never)] fn decode";
const INLINED: &str = "#[inline(always)] fn decode";
const HANDLE: &str = "fn handle() { decode();";

#[test]
fn an_exact_snapshot_fails_on_an_improvement_but_not_on_a_comment() {
    let app = App::asserting(r#"assert_frames_snapshot!(Functions::matching("app::*").exact())"#);
    app.accept().change("use std", "// A comment.\nuse std").passes();
    app.change("buffer!(1000)", "buffer!(900)").fails("app::parse");
}

#[test]
fn a_newcomer_to_the_largest_fails_with_a_4_kb_buffer() {
    let app = App::asserting(LARGEST);
    assert!(!app.accept().read(&app.snapshot()).contains("app::log"));
    app.change("buffer!(200)", "buffer!(1200)").passes();
    app.change("buffer!(1200)", "buffer!(4096)").fails("error: app::log is new").says("new to the largest");
}

#[test]
fn a_small_change_that_reorders_large_frames_passes() {
    let app = App::asserting(r#"assert_frames_snapshot!(Functions::matching("app::*").only_largest(1))"#);
    app.change("buffer!(2000)", "buffer!(5950)").accept().change("buffer!(5950)", "buffer!(6050)").passes();
}

#[test]
fn inlining_and_splitting_out_again_pass() {
    for snapshot in [ALL, LARGEST] {
        let app = App::asserting(snapshot);
        app.accept().change(APART, INLINED).passes();
        std::fs::remove_file(app.path(app.snapshot())).unwrap();
        assert!(!app.accept().read(&app.snapshot()).contains("app::decode"));
        app.change(INLINED, APART).passes();
    }
}

#[test]
fn inlining_into_a_recursive_function_or_beside_a_deep_call_fails() {
    for snapshot in [ALL, LARGEST] {
        for call in ["if black_box(false) { handle(); }", "deep();"] {
            let app = App::asserting(snapshot);
            app.append("src/main.rs", "#[inline(never)] fn deep() { buffer!(900); render(); }");
            app.change(HANDLE, &format!("{HANDLE} {call}")).accept();
            app.change(APART, INLINED).fails("error: app::handle ");
        }
    }
}

#[test]
fn a_deep_tail_call_hides_no_buffer() {
    let app = App::asserting(ALL);
    app.change("buffer!(1000); }", "{ buffer!(1000); } decode() }").accept();
    app.change("buffer!(1000)", "buffer!(5000)").fails("error: app::parse grew by 4,0");
}

#[test]
fn a_rename_passes() {
    for snapshot in [ALL, LARGEST] {
        App::asserting(snapshot).accept().change("decode", "unpack").change("6000", "6016").passes();
    }
}

#[test]
fn growth_during_a_move_to_another_module_fails() {
    let app = App::asserting(ALL);
    let moved = "use text::parse; mod text { #[inline(never)] pub fn parse() { buffer!(3500); } }";
    app.accept().change("#[inline(never)] fn parse() { buffer!(1000); }", moved);
    app.fails("error: app::text::parse grew by 2,");
}

#[test]
fn a_function_that_was_merged_with_its_twin_is_judged_under_its_own_name() {
    let app = App::asserting(
        r#"assert_frames_snapshot!(Functions::matching("app::second").of(Build::new().lib()))"#,
    );
    let twin = |name, bytes| {
        format!("#[inline(never)] pub fn {name}() {{ std::hint::black_box(&mut [0u8; {bytes}]); }}")
    };
    app.write("src/lib.rs", &(twin("first", 1000) + &twin("second", 1000)));
    app.accept().write("src/lib.rs", &(twin("first", 1000) + &twin("second", 3500)));
    app.fails("error: app::second grew by 2,");
}

#[test]
fn the_manifests_settings_judge_only_the_chosen_functions() {
    let app = App::asserting(r#"assert_frames_snapshot!("app::parse")"#);
    let settings = "[package.metadata.frame-diff]\nmax-frame = 1200\nbudgets = { 'other::main' = 8 }";
    app.append("Cargo.toml", settings);
    app.accept().change("buffer!(1000)", "buffer!(1100)").change("buffer!(2000)", "buffer!(9000)").passes();
    app.change("buffer!(1100)", "buffer!(1300)").fails("error: app::parse has a frame of 1,3");
}

#[test]
fn a_test_can_give_its_own_thresholds() {
    let app = App::asserting(
        r#"assert_frames_snapshot!(Functions::matching("app::*").judged_by("max-growth = 32".parse().unwrap()))"#,
    );
    app.accept().change("buffer!(1000)", "buffer!(1064)").fails("over max-growth = 32");
}

#[test]
fn asking_for_other_functions_asks_for_a_new_snapshot() {
    let app = App::asserting(LARGEST);
    app.accept().edit("tests/frames.rs", "only_largest(3)", "only_largest(4)");
    app.fails("the test now asks for the largest 4 of `app::*`");
}

#[test]
fn a_budget_holds_every_function_that_matches() {
    let app = App::with_tests(
        r#"#[test] fn literal() { assert_frame_size!("app::parse", <= 1100); }
           #[test] fn owned() { assert_frame_size!(&String::from("app::parse"), <= size_of::<[u8; 1100]>()); }
           #[test] fn dev() { assert_frame_size!(format!("app::log"), <= 4 * 1024, Build::new().profile("dev")); }
           #[test] fn all() { assert_frame_size!("app::*", <= 1500); }"#,
    );
    let run = app.fails("3 passed; 1 failed").says("over its budget of 1,500").says("at tests/frames.rs:5");
    let run = run.says("app::decode has a frame of 6,0").says("app::render has a frame of 2,0");
    assert!(!run.stdout.contains("app::parse"), "{}", run.stdout);
}

#[test]
fn a_pattern_that_matches_nothing_fails_and_says_why_it_may() {
    let app = App::with_tests(
        r#"#[test] fn budget() { assert_frame_size!("app::decode", <= 8000); }
           #[test] fn snapshot() { assert_frames_snapshot!(&String::from("app::prase")); }
           #[test] fn one_of_two() { assert_frames_snapshot!(Functions::matching("app::log").and("app::gone")); }"#,
    );
    app.change(APART, INLINED)
        .test()
        .exits(FAILED)
        .says("0 passed; 3 failed")
        .says("`app::decode` matches no function: it may be inlined (see `#[inline(never)]`), generic")
        .says("Did you mean `app::parse`?")
        .says("`app::gone` matches no function");
    assert!(!app.path("tests/snapshots").exists());
}

#[test]
fn an_earlier_improvement_of_a_callee_hides_no_buffer() {
    let app = App::asserting(ALL);
    app.accept().change("buffer!(6000)", "buffer!(100)").passes();
    app.change(HANDLE, "fn handle() { buffer!(4096); decode();").fails("error: app::handle grew");
}
