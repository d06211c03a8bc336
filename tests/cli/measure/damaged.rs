//! A damaged file gets an answer or an error, and never a panic.

use std::fs;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};

use super::{link_shared, rustc};
use crate::support::{Project, Run, runner};

/// Small, so that a changed byte is likely to be one that is read. It has a jump table and a probe loop.
const LIBRARY: &str = r#"
#![no_std]
extern "C" { fn sink(bytes: *mut u8) -> u32; }
#[no_mangle]
pub unsafe fn choose(kind: u8, value: u32) -> u32 {
    match kind {
        0 => value ^ 3,
        1 => sink(core::mem::MaybeUninit::<[u8; 100_000]>::uninit().as_mut_ptr().cast()),
        2 => choose(value as u8, value >> 8) >> 1,
        3 => value.rotate_left(5),
        _ => 0,
    }
}"#;

/// An object file, a shared library and an archive.
fn sound_files(project: &Project) -> [Vec<u8>; 3] {
    project.write("app.rs", LIBRARY);
    let flags = ["--crate-type=lib", "-O", "-Cdebuginfo=line-tables-only", "-Cembed-bitcode=no"];
    rustc(project, "app.o", &[&flags[..], &["--emit=obj"]].concat());
    rustc(project, "libapp.rlib", &flags);
    link_shared(project, "app.o", "app.so");
    ["app.o", "app.so", "libapp.rlib"].map(|file| fs::read(project.path(file)).unwrap())
}

fn show(project: &Project, bytes: &[u8]) -> Run {
    fs::write(project.path("damaged"), bytes).unwrap();
    project.frame_diff(&["show", "damaged", "--format", "json"])
}

#[test]
fn a_truncated_file_is_an_error() {
    let project = Project::empty();
    for file in sound_files(&project) {
        show(&project, &file).exits(0);
        let property = |length: usize| {
            show(&project, &file[..length]).exits(2).says("damaged");
            Ok(())
        };
        // An archive may end with a byte of padding, which it is whole without.
        runner(25).run(&(0..file.len() - 1), property).unwrap();
    }
}

#[test]
fn a_corrupted_file_gets_an_answer_or_an_error() {
    let project = Project::empty();
    // The extremes are what makes sums of sizes and addresses overflow.
    let damage = prop_oneof![vec(any::<u8>(), 1..4), select(vec![vec![0; 8], vec![0xFF; 8], vec![0x7F; 8]])];
    for file in sound_files(&project) {
        let property = |changes: Vec<(Index, Vec<u8>)>| {
            let mut bytes = file.clone();
            for (place, damage) in changes {
                bytes[place.index(file.len())..].iter_mut().zip(damage).for_each(|(byte, new)| *byte = new);
            }
            let run = show(&project, &bytes);
            let is_answer = run.status == Some(0) && run.json()["functions"].is_array();
            prop_assert!(
                is_answer || (run.status == Some(2) && run.stderr.contains("error")),
                "{:?}: {}",
                run.status,
                run.stderr
            );
            Ok(())
        };
        runner(100).run(&vec((any::<Index>(), &damage), 1..12), property).unwrap();
    }
}
