//! `--explain` on the gate.

use super::{assert_adds_up, assert_says, edited, explained, grown_parser, line_with, list};

const CAUSE: &str = "`window: [u8; 4160]` at src/main.rs:6 was `[u8; 64]`";

#[test]
fn every_format_has_the_cause_and_report_keeps_it() {
    let project = grown_parser();
    let formats = ["terminal", "markdown", "github", "sarif", "junit", "gitlab"];
    let flags = formats.map(|format| format!("--format={format}={format}.out"));
    let flags: Vec<_> = flags.iter().map(String::as_str).collect();
    let check = || {
        for format in formats {
            let report = project.read(&format!("{format}.out"));
            assert!(
                report.contains("grew from 64 to 4,160 bytes: it is `[u8; 4160]`, and was `[u8; 64]`"),
                "{report}"
            );
            assert!(
                report.contains("keep it on the heap") && !report.contains("frame-diff explain"),
                "{report}"
            );
            std::fs::remove_file(project.path(format!("{format}.out"))).unwrap();
        }
    };
    let run = project.gate(&[&["--explain", "--max-avg-growth=0%"], &flags[..]].concat()).exits(1);
    check();
    let report = run.json();
    let [of_function, of_average] = list(&report["violations"]) else { panic!("{report:#}") };
    assert_eq!(of_function["cause"]["message"], CAUSE);
    assert_eq!(of_function["location"], line_with(&project, "fn parse"));
    assert_says(&of_average["cause"]["message"], "in `app::parse`, which grew most, `window");

    project.write("result.json", &run.stdout);
    let merged = [&["report", "result.json", "result.json", "--format=json"], &flags[..]].concat();
    let merged = project.frame_diff(&merged).exits(0).json();
    check();
    assert_eq!(merged["results"][1], report);
    assert_adds_up(&merged["results"][1]["explanations"][0]);
}

#[test]
fn without_it_the_help_is_a_command_that_works_as_it_is() {
    let main = "
        struct Codec;
        trait Read<T> { fn read(&self); }
        impl Read<[u8; 2]> for Codec {
            #[inline(never)] fn read(&self) { let mut window = [0u8; 64]; black_box(&mut window); }
        }
        fn main() { Codec.read() }";
    let project = edited(main, "; 64]", "; 4160]");
    let run = project.frame_diff(&["--profile=dev", "--baseline-rev=main"]).exits(0);
    let command = "cargo frame-diff explain '<app::Codec as app::Read<[u8; 2]>>::read' --profile=dev --baseline-rev=main";
    run.says(&format!("help: see what grew with `{command}`"));
    let words = shell_words::split(command).unwrap();
    project
        .frame_diff(&words[2..].iter().map(String::as_str).collect::<Vec<_>>())
        .exits(0)
        .says("was `[u8; 64]`");
}

#[test]
fn a_pass_builds_nothing_more_and_a_failure_to_explain_changes_no_verdict() {
    let project = grown_parser();
    let script =
        "fn main() { assert!(!std::env::var(\"CARGO_ENCODED_RUSTFLAGS\").unwrap().contains(\"remark\")) }";
    project.write("build.rs", script);
    project.gate(&["--explain", "--max-growth=off", "--max-avg-growth=off"]).exits(0);
    assert!(!project.path("target/frame-diff/layouts").exists());

    let report = project.gate(&["--explain"]).exits(1).json();
    assert_says(&report["warnings"][0], "the violations cannot be explained");
    assert_eq!(report["violations"], project.gate(&[]).exits(1).json()["violations"]);
}

#[test]
fn the_gate_names_the_copies_that_explain_does() {
    let main = "
        #[derive(Clone, Copy)]
        struct Board { cells: [u64; 100], turn: u64 }
        #[inline(never)]
        fn play(board: &Board) {
            let (mut first, mut second, mut third) = (*board, *board, *board);
            black_box((&mut first, &mut second, &mut third));
        }
        fn main() { play(black_box(Box::leak(Box::new(Board { cells: [0; _], turn: 1 })))) }";
    let project = edited(main, "; 100]", "; 300]");
    let explanation = explained(&project, &["app::play"]);
    let report = project.gate(&["--explain"]).exits(1).json();
    let violation = list(&report["violations"]).iter().find(|it| it["function"] == "app::play").unwrap();
    assert_says(&violation["cause"]["message"], "3 slots have the 2,408 bytes of a `Board`");
    for cause in list(&explanation["causes"]) {
        assert_says(&violation["cause"]["message"], cause["message"].as_str().unwrap());
    }
}
