//! Generated programs with pointers, a thread and a recursion, each with one planted edit. A run of both
//! sides says whether the edit did harm, and the default verdict must agree. A harmful edit should give one
//! finding, in a function that was edited.
//!
//! `PLANTED_SEEDS=0..500` runs other seeds. `PLANTED_FOLDER=PATH` keeps the programs there, and a later
//! run compiles only those that changed.

mod edits;
mod program;

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use self::edits::{Edit, Planted};
use self::program::Program;
use crate::support::{Project, Run};

/// One seed for each edit.
const USUAL_SEEDS: Range<u64> = 10..23;
/// A call that needs no more than this in addition is unharmed. An outlined function has a return
/// address and saved registers.
const HARMLESS_BYTES: u64 = 256;
/// Twice the default of `max-growth`.
const HARMFUL_BYTES: u64 = 4096;
/// An edit that grows no frame is judged by a whole stack, against a default of at most 64 KiB.
const HARMFUL_DEPTH: u64 = 96 * 1024;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Label {
    Harmless,
    Harmful,
    /// It needs more stack, but so little that either verdict is right.
    Between,
}

/// Compiles one side in `folder`, and returns the program's path.
fn compile(program: &Program, flags: &[&str], folder: &Path) -> PathBuf {
    let (source, file, binary) =
        (format!("{}// {flags:?}\n", program.source()), folder.join("app.rs"), folder.join("app"));
    if !binary.exists() || fs::read_to_string(&file).ok().as_ref() != Some(&source) {
        fs::create_dir_all(folder).unwrap();
        fs::write(&file, source).unwrap();
        let mut rustc = Command::new("rustc");
        rustc.args(["--edition=2021", "-Cdebuginfo=2", "-Ccodegen-units=1"]).args(flags);
        Run::of(rustc.arg(&file).arg("-o").arg(&binary)).exits(0);
    }
    binary
}

/// The bytes of stack that a call of each function took, or `None` if the program overflowed a stack.
fn needs(binary: &Path) -> Option<Vec<u64>> {
    let run = Run::of(
        Command::new("/bin/sh").args(["-c", "ulimit -c 0 && ulimit -s 8192 && exec \"$0\""]).arg(binary),
    );
    if run.stderr.contains("has overflowed its stack") {
        return None;
    }
    Some(run.exits(0).stdout.lines().map(|line| line.parse().unwrap()).collect())
}

fn label(planted: &Planted, [base, new]: &[PathBuf; 2]) -> Label {
    let before = needs(base).expect("the baseline fits its stacks");
    let Some(after) = needs(new) else { return Label::Harmful };
    // A function that was inlined has no call to measure, and its caller's figure stands for it.
    let ids = (0..before.len()).filter(|&id| !planted.base.functions[id].is_inlined);
    let growth = |id: usize| after[id].saturating_sub(before[id]);
    let most = ids.map(growth).max().unwrap();
    let is_harmful = match planted.edit {
        Edit::NestedCalls | Edit::LongerChain => {
            planted.roots.into_iter().any(|id| growth(id) >= HARMFUL_DEPTH)
        }
        _ => most >= HARMFUL_BYTES,
    };
    match most {
        _ if is_harmful => Label::Harmful,
        ..=HARMLESS_BYTES => Label::Harmless,
        _ => Label::Between,
    }
}

/// Each function of a program is one line.
fn has_one_finding_at_the_edit(planted: &Planted, result: &str) -> bool {
    let (base, new) = (planted.base.source(), planted.new.source());
    let result: Value = serde_json::from_str(result).unwrap();
    let [finding] = &result["findings"].as_array().unwrap()[..] else { return false };
    let place = &finding["location"];
    let line = place["line"].as_u64().and_then(|line| new.lines().nth(line as usize - 1));
    let is_own = place["file"].as_str().is_some_and(|file| file.ends_with("app.rs"));
    is_own && line.is_some_and(|line| base.lines().all(|before| before != line))
}

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var("PLANTED_SEEDS") else { return USUAL_SEEDS };
    let (start, end) = range.split_once("..").expect("PLANTED_SEEDS is a range such as 0..500");
    start.parse().unwrap()..end.parse().unwrap()
}

#[test]
fn the_default_verdict_agrees_with_a_run() {
    let (mut wrong, mut harmful, mut misplaced) = (Vec::new(), 0, Vec::new());
    for seed in seeds() {
        let project = Project::empty();
        let folder = std::env::var_os("PLANTED_FOLDER").map_or_else(|| project.path(""), PathBuf::from);
        let planted = edits::plant(seed);
        let binaries = [("base", &planted.base), ("new", &planted.new)].map(|(side, program)| {
            compile(program, &planted.rustc_flags, &folder.join(format!("{seed}-{side}")))
        });
        let label = label(&planted, &binaries);
        let [base, new] = binaries.each_ref().map(|path| path.to_str().unwrap());
        let run = project.frame_diff(&[
            "compare",
            base,
            new,
            "--fail-on-regression",
            "--format=terminal",
            "--format=json=result.json",
        ]);
        let is_right = match label {
            Label::Harmless => run.status == Some(0),
            Label::Harmful => run.status == Some(1),
            Label::Between => matches!(run.status, Some(0 | 1)),
        };
        println!("seed {seed}: {:?} is {label:?}, and exits with {:?}", planted.edit, run.status);
        if !is_right {
            println!("{}{}", run.stdout, run.stderr);
            wrong.push(seed);
        } else if label == Label::Harmful {
            harmful += 1;
            if !has_one_finding_at_the_edit(&planted, &project.read("result.json")) {
                println!("seed {seed} has not one finding at its edit:\n{}", run.stdout);
                misplaced.push(seed);
            }
        }
    }
    assert!(wrong.is_empty(), "the seeds {wrong:?} got the wrong verdict");
    println!("{} of {harmful} harmful edits have one finding at the edit", harmful - misplaced.len());
    assert!(misplaced.len() * 20 <= harmful, "the findings of the seeds {misplaced:?} are wrong");
}
