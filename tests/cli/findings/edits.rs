//! Each kind of edit, with and without debug info.

use super::{MODES, findings, line_with, only_finding, program, text};
use crate::support::{Project, manifest};

const PARSER: &str = "
enum Frame {
    Number(u64),
    List(Vec<Frame>),
}
struct Header {
    length: u64,
    tag: [u8; 16],
}
struct Packet {
    header: Header,
    sequence: u64,
}
struct Ring<const N: usize>([u8; N]);
const LINE: usize = 64;

#[inline(never)]
fn parse(depth: u32) -> Frame {
    let mut inner = if depth == 0 { Frame::Number(1) } else { parse(black_box(depth - 1)) };
    black_box(&mut inner);
    Frame::List(vec![inner])
}
#[inline(never)]
fn receive() -> Packet {
    let mut packet = Packet { header: Header { length: 1, tag: [0; _] }, sequence: 2 };
    black_box(&mut packet);
    packet
}
#[inline(never)]
fn route() {
    let mut first = receive();
    black_box(&mut first);
}
#[inline(never)]
fn read_line() {
    let mut line = [0u8; LINE];
    black_box(&mut line);
}
#[inline(never)]
fn queue() {
    let mut ring = Ring::<32>([0; _]);
    black_box(&mut ring);
}
#[inline(never)]
fn log() {
    // Before.
    black_box(7);
}
#[inline(never)]
fn call(mut job: impl FnMut()) {
    black_box(&mut job)();
}
#[inline(never)]
fn submit(table: &[u8; 3000], id: u64) {
    call(move || {
        black_box(id);
    });
}
fn main() {
    black_box(parse(black_box(3)));
    route();
    read_line();
    queue();
    log();
    submit(black_box(&[1; 3000]), black_box(1));
}";

const SCRATCH: &str = "let mut scratch = [0u8; 4096];\nblack_box(&mut scratch);";

#[track_caller]
fn check(from: &str, to: &str, line: &str, words: &[&str]) -> Project {
    let project = program(PARSER);
    project.edit("src/main.rs", from, to);
    let mut tables =
        MODES.map(|flags| text(&only_finding(&project, flags, line, words)["accept"]).to_owned());
    // Whichever mode printed a table, the plain gate of the same profile takes it.
    tables.reverse();
    for (flags, table) in [MODES[0], MODES[1]].iter().zip(tables) {
        project.write("Cargo.toml", &manifest("app", &table)).gate(flags).exits(0);
    }
    project.write("Cargo.toml", &manifest("app", ""));
    project
}

#[test]
fn a_new_variable() {
    check("// Before.", SCRATCH, "let mut scratch", &["app::log has a new variable `scratch` (4,096 bytes)"]);
}

#[test]
fn a_new_variant_is_blamed_and_its_recursion_comes_first() {
    let project = check(
        "    List(Vec",
        "    Inline([u8; 2500]),\n    List(Vec",
        "Inline(",
        &["`Frame`", "new variant `Inline`"],
    );
    let report = project.gate(&["--explain", "--format=terminal=report"]).exits(1).json();
    let finding = &report["findings"][0];
    assert_eq!(finding["message"], "`Frame` grew from 24 to 2,504 bytes: new variant `Inline`");
    let first = finding["violations"][0].as_u64().unwrap() as usize;
    assert_eq!(report["violations"][first]["rule"], "max-recursion-growth");
    assert_eq!(project.read("report").matches("error:").count(), 1);

    let run = project.frame_diff(&["explain", "app::parse"]).exits(0).says("in Frame");
    let row = run.stdout.lines().find(|line| line.ends_with("  Inline")).unwrap();
    assert_eq!(Vec::from_iter(row.split_whitespace()), ["-", "2,500", "+2,500", "Inline"]);
}

#[test]
fn a_field_of_a_field() {
    check("tag: [u8; 16]", "tag: [u8; 3000]", "tag: [u8; 3000]", &["`Header`", "field `tag`", "3"]);
}

#[test]
fn a_constant_that_is_a_length() {
    check(
        "LINE: usize = 64",
        "LINE: usize = 4 * 1024",
        "const LINE",
        &["`line` in app::read_line grew from 64 to 4,096 bytes"],
    );
}

#[test]
fn a_const_generic() {
    check("Ring::<32>", "Ring::<5000>", "Ring::<5000>", &["`ring` in app::queue grew"]);
}

#[test]
fn a_closures_capture() {
    let project = program(PARSER);
    project.edit(
        "src/main.rs",
        "    call(move || {\n",
        "    let copy = *table;\n    call(move || {\n        black_box(&copy);\n",
    );
    only_finding(&project, MODES[0], "let copy", &[]);
    only_finding(&project, MODES[1], "let copy", &["`copy`"]);
    only_finding(&project, MODES[2], "let copy", &["`copy`"]);
}

#[test]
fn two_edits_of_one_size_are_two_findings() {
    let project = program(PARSER);
    project.edit("src/main.rs", "// Before.", SCRATCH);
    project.edit(
        "src/main.rs",
        "    queue();\n",
        "    queue();\n    let mut other = [0u8; 4096];\n    black_box(&mut other);\n",
    );
    for flags in MODES {
        let mut places = Vec::from_iter(findings(&project, flags).iter().map(|it| it["location"].clone()));
        places.sort_by_key(|place| place["line"].as_u64());
        assert_eq!(
            places,
            ["let mut scratch", "let mut other"].map(|it| line_with(&project, it)),
            "{flags:?}"
        );
    }
}

#[test]
fn edits_that_grow_nothing_take_no_blame() {
    let project = program(PARSER);
    project.edit("src/main.rs", "tag: [u8; 16]", "tag: [u8; 3000]").edit(
        "src/main.rs",
        "sequence: 2",
        "sequence: 3",
    );
    project.edit(
        "src/main.rs",
        "black_box(&mut first);",
        "black_box(&mut first);\n    let count = black_box(1);",
    );
    for flags in MODES {
        only_finding(&project, flags, "tag: [u8; 3000]", &["field `tag`"]);
    }
}

#[test]
fn without_source_or_debug_info_the_calls_and_the_sizes_group_them() {
    let project = program(PARSER);
    project.frame_diff(&["save", "--output=base.json"]).exits(0);
    project.edit("src/main.rs", "tag: [u8; 16]", "tag: [u8; 3000]");
    project.edit("src/main.rs", "// Before.", &SCRATCH.replace("4096", "7700"));
    project.frame_diff(&["save", "--output=new.json"]).exits(0);
    let report = project.frame_diff(&["compare", "base.json", "new.json", "--format=json"]).exits(0).json();
    let functions = report["findings"].as_array().unwrap().iter().map(|finding| {
        let places = finding["violations"].as_array().unwrap().iter().map(|it| it.as_u64().unwrap() as usize);
        let mut names = Vec::from_iter(places.filter_map(|it| report["violations"][it]["function"].as_str()));
        names.sort_unstable();
        names
    });
    assert_eq!(Vec::from_iter(functions), [vec!["app::log"], vec!["app::receive", "app::route"]]);
}

#[test]
fn a_dependencys_type_has_its_two_versions() {
    let mut project = Project::repository();
    for (version, bytes) in [("1.0.0", 16), ("1.1.0", 4000)] {
        let source = format!(
            "pub struct Config {{ pub name: [u8; {bytes}], pub id: u8 }}\n#[inline(never)] pub fn load() -> Config {{ Config {{ name: [1; {bytes}], id: 0 }} }}"
        );
        project.write(&format!("{version}/Cargo.toml"), &manifest("part", "").replace("0.1.0", version));
        project.write(&format!("{version}/src/lib.rs"), &source);
    }
    project.write(
        "app/Cargo.toml",
        &manifest("app", "[workspace]\n[dependencies]\npart = { path = \"../1.0.0\" }\n"),
    );
    project.write(
        "app/src/main.rs",
        "fn main() { let mut config = part::load(); std::hint::black_box(&mut config); }",
    );
    project.enter("app");
    project.run("cargo", &["generate-lockfile", "--offline"]).exits(0);
    project
        .commit()
        .edit("Cargo.toml", "1.0.0", "1.1.0")
        .run("cargo", &["generate-lockfile", "--offline"])
        .exits(0);
    for (flags, words) in
        MODES.iter().zip(["the dependency `part`", "`Config` grew from 17 to 4,001 bytes", "field `name`"])
    {
        let all = findings(&project, flags);
        let [finding] = &all[..] else { panic!("{all:#?}") };
        assert!(
            [words, "1.0.0 → 1.1.0"].iter().all(|it| text(&finding["message"]).contains(it)),
            "{finding:#}"
        );
        assert_eq!(finding["location"], serde_json::json!({"file": "Cargo.toml", "line": 7}));
        assert!(text(&finding["help"]).starts_with("this is in a dependency"), "{finding:#}");
    }
}

#[test]
fn a_program_without_an_allocator_is_not_told_to_use_the_heap() {
    let library = "#![no_std]\n#[inline(never)] pub fn sample() {\nlet mut window = [0u8; 64];\ncore::hint::black_box(&mut window);\n}";
    let project = Project::repository();
    project.write("Cargo.toml", &manifest("app", "")).write("src/lib.rs", library).commit();
    project.edit("src/lib.rs", "; 64]", "; 4096]");
    for flags in MODES {
        let run = project.gate(&[flags, &["--format=terminal=report"]].concat()).exits(1);
        let reports = run.stdout + &project.read("report");
        assert!(reports.contains("keep it in a `static`"), "{reports}");
        assert!(!["heap", "Vec", "Box", " box"].iter().any(|word| reports.contains(word)), "{reports}");
    }
}

#[test]
fn a_stack_that_got_smaller_is_not_blamed_on_a_frame() {
    let main = "#[inline(never)] fn work() { black_box(&mut [0u8; 100_000]); }
        fn main() {
            std::thread::Builder::new().stack_size(512 * 1024).spawn(work).unwrap().join().unwrap();
        }";
    let project = program(main);
    project.edit("src/main.rs", "512 * 1024", "64 * 1024");
    let finding = only_finding(&project, &[], "stack_size", &["the stack shrank from 512KiB"]);
    assert_eq!(finding["help"], "make the stack larger again");
}
