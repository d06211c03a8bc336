//! `trace` on real crashes, held against the debugger's stack pointers. Also what a debugger prints, as a name.

use serde_json::Value;

use crate::inputs::{column, named};
use crate::support::{Project, Run, TOOL, skipped_even_in_ci};

const DEV: &str = "target/debug/app";
const RELEASE: &str = "target/release/app";
const OPTIMISED_WITH_DEBUG_INFO: &str = "target/inlining/app";

fn built(profiles: &[&str]) -> Project {
    let project = Project::program(include_str!("../fixtures/crash.rs"));
    project.append("Cargo.toml", "[profile.inlining]\ninherits = \"release\"\ndebug = 2\n");
    for profile in profiles {
        project.run("cargo", &["build", "--profile", profile]).exits(0);
    }
    project
}

fn traced(project: &Project, text: &str, arguments: &[&str]) -> Value {
    project.write("crash.txt", text);
    project.frame_diff(&[&["trace", "crash.txt", "--format=json"], arguments].concat()).exits(0).json()
}

/// Each command of `debugger` prints the backtrace, and then the innermost and the outermost stack pointer.
fn adds_up_under(debugger: &str, commands: &[&str], pointer_mark: &str) {
    if Project::empty().command(debugger).arg("--version").output().is_err() {
        return skipped_even_in_ci(debugger);
    }
    let project = built(&["dev", "release", "inlining"]);
    for (binary, mode, largest) in [
        (DEV, "recursion", "app::expr"),
        (RELEASE, "recursion", "app::expr"),
        (OPTIMISED_WITH_DEBUG_INFO, "recursion", "app::expr"),
        (DEV, "futures", "app::handle::{{closure}}"),
    ] {
        let session = project.run(debugger, &[commands, &[binary, mode]].concat()).stdout;
        let pointers = session.lines().filter_map(|line| line.split_once(pointer_mark));
        let pointers =
            Vec::from_iter(pointers.map(|(_, digits)| u64::from_str_radix(digits.trim(), 16).unwrap()));
        assert_eq!(pointers.len(), 2, "{session}");
        let (used, report) = (pointers[1] - pointers[0], traced(&project, &session, &[binary]));
        let bytes = report["bytes"].as_u64().unwrap();
        eprintln!("{debugger}, {binary}, {mode}: {bytes} against {used}");
        assert!(bytes.abs_diff(used) <= used / 100, "{binary} {mode}: {used} were used\n{report:#}");
        assert_eq!(report["frames"][0]["name"], largest);
        assert_eq!((&report["stack_size"], &report["truncated"]), (&(2 << 20).into(), &false.into()));
        assert_eq!(report["warnings"], serde_json::json!([]));
        // Only the C library is in another file.
        assert_eq!(report["not_found"].as_array().unwrap().len(), 2, "{report:#}");
    }
}

#[test]
fn a_backtrace_of_gdb_adds_up_to_its_stack_pointers() {
    let commands = ["run", "bt", "printf \"sp=%lx\\n\", $sp", "up 100000", "printf \"sp=%lx\\n\", $sp"];
    let commands = Vec::from_iter(commands.into_iter().flat_map(|command| ["-ex", command]));
    adds_up_under(
        "gdb",
        &[&["-nx", "-batch", "-iex", "set debuginfod enabled off"], &commands[..], &["--args"]].concat(),
        "sp=",
    );
}

#[test]
fn a_backtrace_of_lldb_adds_up_to_its_stack_pointers() {
    let commands = ["run", "bt", "register read sp", "frame select -r 100000", "register read sp"];
    let commands = Vec::from_iter(commands.into_iter().flat_map(|command| ["-o", command]));
    adds_up_under("lldb", &[&["--batch"], &commands[..], &["--"]].concat(), "sp = 0x");
}

/// The program panics in the 41st level.
fn panic_of(project: &Project, binary: &str, style: &str) -> String {
    let mut command = project.command(project.path(binary).to_str().unwrap());
    Run::of(command.env("PANIC", "1").env("RUST_BACKTRACE", style)).stderr
}

#[test]
fn rusts_own_backtrace_gives_the_same_levels_with_addresses_and_without() {
    let project = built(&["dev", "inlining"]);
    for binary in [DEV, OPTIMISED_WITH_DEBUG_INFO] {
        let [full, short] =
            ["full", "1"].map(|style| traced(&project, &panic_of(&project, binary, style), &[binary]));
        assert_eq!(named(&full["frames"], "app::expr")["count"], 41);
        let term = named(&full["frames"], "app::term");
        assert!(term["count"] == 40 && term["bytes"].as_u64().unwrap() < 40 * 400, "{term}");
        // std cuts a short backtrace off after 100 frames.
        assert_eq!((&full["truncated"], &short["truncated"]), (&false.into(), &true.into()));
        assert_eq!(full["recursions"][0]["bytes_per_level"], short["recursions"][0]["bytes_per_level"]);
        assert_eq!(named(&short["frames"], "app::term")["ambiguous"], false);
    }
}

#[test]
fn a_pasted_report_is_read_from_standard_input_and_explained() {
    let project = built(&["dev"]);
    let quoted =
        String::from_iter(panic_of(&project, DEV, "full").lines().take(150).map(|it| format!("> {it}\r\n")));
    project.write(
        "report.md",
        &format!("It died, like #12 (again).\n1: run target/debug/app\n```\n{quoted}```\nThanks!"),
    );
    let input = std::fs::File::open(project.path("report.md")).unwrap();
    let run = Run::of(project.command(TOOL).args(["trace", "-", "--explain"]).stdin(input)).exits(0);
    run.says("truncated").says("window: [u8; 5000]").says("of 2MiB").says("fill the stack");

    project.run("cargo", &["build", "--release"]).exits(0);
    project.frame_diff(&["trace", "report.md", RELEASE]).exits(0).says("not those of this build");
    project.frame_diff(&["trace", "Cargo.toml", DEV]).exits(2).says("there is no backtrace in Cargo.toml");
    project.write("other.txt", "#0  0x1234 in other::run ()\n");
    project.frame_diff(&["trace", "other.txt", DEV]).exits(2).says("no frame of the backtrace");
}

#[test]
fn a_symbol_or_an_address_names_one_of_two_namesakes() {
    use object::{Object, ObjectSymbol};
    let project = built(&["dev"]);
    let json =
        |words: &[&str]| project.frame_diff(&[words, &[DEV, "--format=json"]].concat()).exits(0).json();
    let both = json(&["show", "--function=app::term"]);
    assert_eq!(both["functions"].as_array().unwrap().len(), 2);
    let small = &both["functions"][1];
    let symbol = small["symbols"][0].as_str().unwrap();
    let contents = std::fs::read(project.path(DEV)).unwrap();
    let file = object::File::parse(&*contents).unwrap();
    let address = file.symbols().find(|it| it.name() == Ok(symbol)).unwrap().address() + 5;
    let mut names = vec![format!("{symbol}.llvm.123"), format!("{address:#x}")];
    names.extend(symbol.starts_with("_ZN").then(|| format!("app`{} + 12", rustc_demangle::demangle(symbol))));
    for name in &names {
        assert_eq!(json(&["show", "--function", name])["functions"], serde_json::json!([small]), "{name}");
        assert_eq!(json(&["calls", "--function", name])["functions"].as_array().unwrap().len(), 1);
        assert_eq!(json(&["depth", "--root", name])["roots"].as_array().unwrap().len(), 1);
        assert_eq!(json(&["explain", name])["explanations"][0]["new_bytes"], small["bytes"]);
    }
    project.frame_diff(&["explain", "app::{impl#0}::apply<900>", DEV]).exits(0).says("scratch: [u8; 900]");
    project.frame_diff(&["explain", "app::expr::h0123456789abcdef", DEV]).exits(0).says("window");
    project.frame_diff(&["show", DEV, "--function=0x1"]).exits(2).says("is in no function");
    let own = json(&["show", "--own-code"]);
    assert!(column(&own["functions"], "name").iter().all(|name| !name.starts_with("std::")));
    named(&own["functions"], "app::expr");
}
