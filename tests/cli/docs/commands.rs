//! Tries the commands of the `sh` blocks, and the settings of the `toml` blocks, on a small program.

use super::{Block, Page, host, pages};
use crate::support::{Project, Run, manifest};

/// Has the functions that the pages name.
const PROGRAM: &str = "
use std::hint::black_box;
macro_rules! function {
    ($name:ident, $bytes:expr) => {
        #[inline(never)]
        pub fn $name() { std::hint::black_box(&mut [0u8; $bytes]); }
    };
}
function!(parse, 1024);
function!(on_interrupt, 150);
function!(worker, 300);
mod handlers { function!(get, 400); }
mod generated { function!(table, 500); }
#[inline(never)]
fn dispatch() { black_box(handlers::get as fn())(); black_box(1); }
#[inline(never)]
fn parse_value(levels: u32) { if black_box(levels) > 0 { parse_value(levels - 1); } black_box(2); }
fn main() { parse(); on_interrupt(); worker(); generated::table(); dispatch(); parse_value(3); }
";

/// `PROGRAM`, with a release behind it, a change at hand, a profile and a backtrace.
fn app() -> Project {
    let app = Project::program(PROGRAM);
    app.git(&["tag", "v1.2.0"]);
    app.write("crash.txt", "#0  app::parse ()\n#1  app::main ()\n").commit();
    app.edit("src/main.rs", "1024", "1040").write("app.folded", "app::main;app::parse 10\n");
    app
}

fn blocks_in(language: &str) -> Vec<Block> {
    let blocks: Vec<_> =
        pages().iter().flat_map(Page::blocks).filter(|block| block.is_in(language)).collect();
    assert!(!blocks.is_empty());
    blocks
}

/// The arguments of each `cargo` line, up to a pipe or a redirection.
fn cargo_commands() -> Vec<Vec<String>> {
    let script: String = blocks_in("sh").iter().map(|block| block.text.replace("\\\n", " ")).collect();
    let arguments = |line| {
        let words = shell_words::split(line).unwrap().into_iter();
        words.take_while(|word| !word.starts_with(['|', '>', '&'])).collect()
    };
    script.lines().filter_map(|line| line.strip_prefix("cargo ")).map(arguments).collect()
}

#[test]
fn every_command_of_the_tool_does_its_job() {
    let app = app();
    for mut words in cargo_commands().into_iter().filter(|words| words[0] == "frame-diff") {
        // Only the host's std is sure to be installed.
        if let Some(flag) = words.iter().position(|word| word == "--target") {
            words[flag + 1] = host();
        }
        let run = app.frame_diff(&words[1..].iter().map(String::as_str).collect::<Vec<_>>());
        assert_eq!(run.status, Some(0), "{words:?}\n{}{}", run.stderr, run.stdout);
    }
}

/// These install, test or time the tool itself, which is too much for a test.
#[test]
fn cargo_accepts_the_arguments_of_every_other_command() {
    for words in cargo_commands().into_iter().filter(|words| words[0] != "frame-diff") {
        let for_cargo = words.iter().take_while(|word| *word != "--");
        Run::of(Project::empty().command("cargo").args(for_cargo).arg("--help")).exits(0);
    }
}

#[test]
fn the_gate_takes_every_block_of_settings() {
    let app = app();
    for block in blocks_in("toml") {
        let table: toml::Table = toml::from_str(&block.text).unwrap();
        if table.keys().all(|key| key == "dev-dependencies") {
            // Cargo would go to the network for them.
            continue;
        }
        app.write("Cargo.toml", &manifest("app", &block.text));
        let report = app.frame_diff(&["--format", "json"]).exits(0).json();
        for result in report["results"].as_array().map_or(std::slice::from_ref(&report), Vec::as_slice) {
            assert_eq!(result["warnings"], serde_json::json!([]), "{}", block.text);
        }
    }
}
