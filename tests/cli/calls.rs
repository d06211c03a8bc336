//! The `calls` command, on a program whose source says who calls what.

use serde_json::{Value, json};

use crate::inputs::{batch_of, column, function, named, with};
use crate::no_core;
use crate::support::{Project, Run};

const PROGRAM: &str = "
use std::hint::black_box;
extern \"C\" { fn getpid() -> i32; }
trait Sink { fn put(&self) -> u8; fn flush(&self) -> u8; }
struct File(u8);
struct Socket(u8);
impl Sink for File { fn put(&self) -> u8 { self.0 ^ 1 } fn flush(&self) -> u8 { self.0 ^ 2 } }
impl Sink for Socket { fn put(&self) -> u8 { self.0 ^ 3 } fn flush(&self) -> u8 { self.0 ^ 4 } }
#[inline(never)] fn checksum() -> u8 { black_box(5) }
#[inline(never)] fn send(sink: &dyn Sink) -> u8 { sink.put() ^ checksum() ^ unsafe { getpid() } as u8 }
fn main() { for sink in black_box([&File(1) as &dyn Sink, &Socket(2)]) { black_box(send(sink)); } }";

const PUTS: [&str; 2] = ["<app::File as app::Sink>::put", "<app::Socket as app::Sink>::put"];

fn built() -> Project {
    let project = Project::empty();
    project.write("app.rs", PROGRAM).write("config.toml", "");
    project.run("rustc", &["app.rs", "--edition=2021", "-O", "-o", "app"]).exits(0);
    project
}

fn calls(project: &Project, arguments: &[&str]) -> Run {
    project.frame_diff(&[&["calls", "app", "--config-file=config.toml"], arguments].concat())
}

/// The call of `app::send` through the first method of a vtable, and the names of its targets.
fn pointer_call(listing: &Value) -> (&Value, Vec<&str>) {
    let calls = named(&listing["functions"], "app::send")["calls"].as_array().unwrap();
    let [call] = calls.iter().filter(|call| call["through"] == json!({"slot": 3})).collect::<Vec<_>>()[..]
    else {
        panic!("{calls:#?}")
    };
    let targets = call["targets"].as_array().unwrap().iter();
    (call, targets.map(|id| listing["names"][id.to_string()].as_str().unwrap()).collect())
}

#[test]
fn json_gives_each_call_its_targets_and_how_they_are_known() {
    let listing = calls(&built(), &["--format=json"]).exits(0).json();
    assert_eq!(listing["format"], 1);
    let functions = &listing["functions"];
    let send = named(functions, "app::send");
    assert!(send["symbols"][0].as_str().unwrap().contains("3app4send"), "{send:#}");
    let has_direct_call = |field: &str, value: Value| {
        let mut calls = send["calls"].as_array().unwrap().iter();
        calls.any(|call| call["via"] == "direct" && call["resolved_by"] == "address" && call[field] == value)
    };
    assert!(has_direct_call("targets", json!([named(functions, "app::checksum")["id"]])), "{send:#}");
    assert!(has_direct_call("imports", json!(["getpid"])), "{send:#}");

    let (call, targets) = pointer_call(&listing);
    assert_eq!([&call["via"], &call["resolved_by"]], ["pointer", "slot"]);
    assert!(PUTS.iter().all(|put| targets.contains(put)), "{targets:#?}");
    assert!(!targets.iter().any(|name| name.ends_with("Sink>::flush")), "{targets:#?}");
    for function in functions.as_array().unwrap() {
        assert_eq!(listing["names"][function["id"].to_string()], function["name"]);
    }
}

#[test]
fn a_pattern_chooses_the_callers_and_must_match() {
    let project = built();
    let listed =
        |patterns: &[&str]| calls(&project, &[patterns, &["--format=json"]].concat()).exits(0).json();
    let (all, chosen) = (listed(&[]), listed(&["--function=app::se*", "--function=app::checksum"]));
    assert_eq!(column(&chosen["functions"], "name"), ["app::checksum", "app::send"]);
    assert_eq!(pointer_call(&chosen), pointer_call(&all));
    calls(&project, &["--function=app::send", "--function=app::sned"]).exits(2).says("app::sned");
}

#[test]
fn the_terminal_says_why_a_pointer_has_its_targets() {
    let project = built();
    calls(&project, &["--function=app::send", "--function=app::checksum", "--top=1000"])
        .exits(0)
        .says("app::checksum\n  calls nothing\napp::send\n  calls app::checksum\n")
        .says("  calls getpid (an import)\n")
        .says("a guess, since it reads word 3 of a record")
        .says(&format!("    {}\n    {}\n", PUTS[0], PUTS[1]));
    let short = calls(&project, &["--function=app::send", "--top=1"]).exits(0).says(" more");
    assert!(!short.stdout.contains(PUTS[1]), "{}", short.stdout);
}

#[test]
fn dot_draws_a_guess_dashed_and_grey() {
    let project = built();
    let listing = calls(&project, &["--format=json"]).exits(0).json();
    let [send, checksum, put] =
        ["app::send", "app::checksum", PUTS[0]].map(|name| &named(&listing["functions"], name)["id"]);
    calls(&project, &["--function=app::send", "--format=dot"])
        .exits(0)
        .says(&format!("  n{send} [label=\"app::send\"];\n"))
        .says(&format!("  n{send} -> n{checksum};\n"))
        .says(&format!("  n{send} -> n{put} [style=dashed, color=grey];\n"))
        .says(&format!("  n{send} -> \"import getpid\";\n"));
}

#[test]
fn a_setting_replaces_the_guess() {
    let project = built();
    project.write("config.toml", "[depth]\ncalls = { \"app::send\" = [\"*Sink>::put\"] }\n");
    let listing = calls(&project, &["--format=json"]).exits(0).json();
    let (call, targets) = pointer_call(&listing);
    assert_eq!(call["resolved_by"], "setting");
    assert_eq!(targets, PUTS);
    calls(&project, &["--function=app::send"])
        .exits(0)
        .says("2 targets: the setting `depth.calls` names them");
    calls(&project, &["--function=app::send", "--format=dot"]).exits(0).says(" [style=dashed];");
}

#[test]
fn odd_names_stay_text() {
    const ODD: &str = "a\"]; b -> c\n\u{1b}[31m\\";
    let calls_of_main = json!({"calls": [{"to": ODD, "offset": 16}, {"import": ODD, "offset": 16}]});
    let batch = batch_of([function(ODD, 8), with(function("main", 8), calls_of_main)]);
    let project = Project::empty();
    project.write("app", &batch.to_string()).write("config.toml", "");

    let listing = calls(&project, &["--format=json"]).exits(0).json();
    assert_eq!(column(&listing["functions"], "name"), [ODD, "main"]);
    // Two functions and their three lines; or the head of two lines, two nodes, two edges and the end.
    for (format, lines) in [("--format=terminal", 5), ("--format=dot", 7)] {
        let text = calls(&project, &[format]).exits(0).stdout;
        assert!(text.lines().count() == lines && !text.contains('\u{1b}'), "{text}");
    }
    let dot = calls(&project, &["--format=dot"]).stdout.replace("\\\\", "").replace("\\\"", "");
    let outside_quotes: String = dot.split('"').step_by(2).collect();
    assert!(!outside_quotes.contains("b -> c") && outside_quotes.ends_with("}\n"), "{dot}");
}

#[test]
fn an_input_without_calls_is_refused() {
    let project = Project::empty();
    project.write("app.su", "app.c:1:5:main\t16\tstatic\n");
    let run = project.frame_diff(&["calls", "app.su"]).exits(2);
    assert!(run.stdout.is_empty() && run.stderr.contains("calls"), "{}", run.stderr);
}

#[test]
fn a_number_is_an_address_only_in_a_program_that_cannot_move() {
    let code = r#"global_asm!(".text", ".globl first, _start", ".type first, @function", "first: ret", ".size first, 1",
        ".type _start, @function", "_start: mov eax, 0x110000", "mov [rdi], rax", "call [rsi]", "ud2",
        ".size _start, . - _start");"#;
    let project = no_core::project();
    no_core::compile(&project, code, "x86_64-unknown-linux-gnu", "app.o", &[]);
    for (flag, is_target) in [("--pie", false), ("--no-pie", true)] {
        no_core::link(&project, "gnu", &["app.o", "-o", "app", "--image-base=0", "-Ttext=0x110000", flag]);
        let listing = project.frame_diff(&["calls", "app", "--function=_start"]).exits(0).stdout;
        assert_eq!(listing.contains("first"), is_target, "{flag}: {listing}");
    }
}
