//! The reports of `depth` as a person reads them.

use crate::support::{Project, Run};

const PARSER: &str = "
#[inline(never)]
fn value(input: &mut dyn Iterator<Item = u8>) -> usize {
    std::hint::black_box(&mut [0u8; 128]);
    if input.next() == Some(b'[') { value(input).max(value(input)) + 1 } else { 0 }
}
fn main() {
    let text = std::io::read_to_string(std::io::stdin()).unwrap();
    println!(\"{}\", std::thread::spawn(move || value(&mut text.bytes())).join().unwrap());
}";

#[test]
fn a_parsers_levels_come_first_and_each_row_fits_the_terminal() {
    let project = Project::program(PARSER);
    let mut command = project.command(env!("CARGO_BIN_EXE_cargo-frame-diff"));
    let report = Run::of(command.args(["frame-diff", "depth"]).env("COLUMNS", "90")).exits(0).stdout;
    let head = Vec::from_iter(report.lines().take(4)).join("\n");
    assert!(head.contains("app::value") && head.contains("levels fit 2MiB"), "{report}");
    let rows = report.lines().filter(|line| line.starts_with("  "));
    assert_eq!(rows.filter(|row| row.chars().count() > 90).collect::<Vec<_>>(), [""; 0]);
    assert!(report.contains("level: one round of a recursion") && report.contains("no limit was checked"));

    let markdown = |flags: &[&str]| {
        project.frame_diff(&[&["depth", "--format=markdown"], flags].concat()).exits(0).stdout
    };
    let whole = markdown(&["--max-depth=64"]);
    assert!(whole.starts_with("### ❌ frame-diff depth: ") && whole.contains("| `app::value` |"), "{whole}");
    assert!(whole.contains("[package.metadata.frame-diff.depth.recursion]\n"), "{whole}");
    let cut = markdown(&["--markdown-limit=600"]);
    assert!(cut.len() <= 600 && cut.contains("levels fit"), "{cut}");
}
