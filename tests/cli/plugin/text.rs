//! What a snapshot's file is called, and what it holds.

use super::App;

/// Has each kind of row. Users commit such files, so it must open without an edit.
const FORMAT_1: &str = include_str!("format-1.txt");

fn body(snapshot: &str) -> &str {
    snapshot.split_once("\n---\n").unwrap().1
}

#[test]
fn a_row_holds_the_frame_and_the_depth() {
    let app =
        App::asserting(r#"assert_frames_snapshot!(Functions::matching("app::handle").and("app::decode"))"#);
    let text = app.accept().read(&app.snapshot());
    let rows: Vec<Vec<_>> =
        body(&text).lines().skip(5).map(|line| line.split_whitespace().collect()).collect();
    let size = |row: usize, column: usize| rows[row][column].parse::<u64>().unwrap();
    assert_eq!([rows[0][2], rows[1][2]], ["app::decode", "app::handle"]);
    // A red zone may hold 128 bytes of the buffer.
    assert!((6000 - 128..6100).contains(&size(0, 0)) && (6000..6100).contains(&size(0, 1)), "{text}");
    assert!(size(1, 0) < 100 && (6000..6200).contains(&size(1, 1)), "{text}");
}

#[test]
fn the_text_has_no_hash_address_path_or_line() {
    let app = App::asserting(r#"assert_frames_snapshot!(Functions::matching("*").exact())"#);
    app.append("Cargo.toml", "[profile.release]\ndebug = true");
    let text = app.accept().read(&app.snapshot());
    let body = body(&text);
    assert!(body.contains("  std::") && body.contains("  app::parse\n"), "{body}");
    assert!(!["0x", ".rs", "/", ".llvm"].iter().any(|part| body.contains(part)), "{body}");
    assert!(body.split(|c: char| !c.is_ascii_hexdigit()).all(|digits| digits.len() < 12), "{body}");

    // The version changes every hash, and the lines above move every line.
    app.edit("Cargo.toml", "0.1.0", "0.2.0");
    app.change("use std", "\n\nuse std").passes();
}

#[test]
fn each_target_and_profile_has_its_own_file() {
    let app = App::asserting(
        r#"assert_frames_snapshot!(Functions::largest(5));
           assert_frames_snapshot!("named", Functions::largest(5).of(Build::new().bin("app").profile("dev")))"#,
    );
    let foreign = "frames__frames@other-target-release.snap";
    app.write(&format!("tests/snapshots/{foreign}"), &FORMAT_1.replace("1000", "8"));
    let host = app.host();
    let mut expected = [
        foreign.to_owned(),
        format!("frames__frames@{host}-release.snap"),
        format!("frames__named@{host}-dev.snap"),
    ];
    expected.sort();
    assert_eq!(app.accept().passes().snapshot_files(), expected);
}

#[test]
fn a_snapshot_of_format_1_still_opens_also_with_crlf() {
    let app = App::asserting(r#"assert_frames_snapshot!("app::*")"#);
    for line_end in ["\n", "\r\n"] {
        app.write(&app.snapshot(), &FORMAT_1.lines().collect::<Vec<_>>().join(line_end));
        app.passes().change("buffer!(1000)", "buffer!(5096)").fails("error: app::parse grew by");
        app.change("buffer!(5096)", "buffer!(1000)");
    }
}

#[test]
fn a_snapshot_that_cannot_be_read_fails_with_the_reason() {
    let app = App::asserting(r#"assert_frames_snapshot!("app::*")"#);
    for (text, reason) in [
        (FORMAT_1.replace("format 1", "format 2"), "upgrade cargo-frame-diff"),
        (FORMAT_1.replace("[app]", "[app]\n<<<<<<< HEAD"), "`<<<<<<< HEAD` is not a row"),
        (FORMAT_1.split_inclusive("[app]").take(1).collect(), "it has no rows"),
    ] {
        app.write(&app.snapshot(), &text);
        app.fails(reason);
    }
}

#[test]
fn a_report_has_a_snapshot_without_paths_or_colour() {
    let app = App::asserting(
        r#"let (plain, traced) = (Build::new().measure().unwrap(), Build::new().features("trace").measure().unwrap());
           assert_report_snapshot!(plain.compare(&traced).unwrap().judge(&Build::new().gate().unwrap()).unwrap())"#,
    );
    app.append("Cargo.toml", "[profile.release]\ndebug = true");
    app.change("buffer!(1000)", r#"buffer!(if cfg!(feature = "trace") { 5096 } else { 1000 })"#);
    let text = app.accept().read(&app.snapshot());
    assert!(text.contains("error: app::parse grew by 4,096 bytes"), "{text}");
    assert!(!["/", ".rs", "\u{1b}"].iter().any(|part| body(&text).contains(part)), "{text}");
    app.change("use std", "\n\nuse std").passes();
    app.change("5096", "6120").fails("grew by 5,120 bytes");
}

#[test]
fn a_failure_spells_out_what_would_act_on_a_terminal() {
    let app = App::with_tests(
        r#"const ODD: &str = "odd\u{1b}]0;title";
        #[test] fn size() { assert_frame_size!(ODD, <= 8); }
        #[test] fn depth() { assert_stack_depth!(ODD, <= 8); }
        #[test] fn snapshot() { assert_frames_snapshot!(ODD); }
        #[test] fn file() { Frames::read(ODD).unwrap(); }
        #[test] fn settings() { format!("'{ODD}' = 1").parse::<Gate>().unwrap(); }"#,
    );
    let log = app.fails("5 failed").stdout;
    assert!(!log.contains('\u{1b}') && log.matches(r"odd\u{1b}]0").count() >= 5, "{log}");
}
