//! Frames against the compiler's figures.

use std::path::Path;

use super::{Build, TARGETS};
use crate::accuracy::check::{Row, compare};
use crate::measure::Functions;
use crate::no_core::{self, buffer_function, compile, remarked};
use crate::support::{Project, TOOL};

/// Those for which the compiler's outliner found something in the probe.
const OUTLINING: [&str; 5] = [
    "aarch64-apple-darwin",
    "aarch64-unknown-linux-gnu",
    "riscv32imac-unknown-none-elf",
    "riscv64gc-unknown-none-elf",
    "thumbv7em-none-eabihf",
];

fn compared(build: Build) -> Row {
    let mut row = Row::default();
    compare(Path::new(TOOL), Path::new(&build.linked()), &build.figures(), &mut row).unwrap();
    row
}

/// The name, bytes and certainty of the probe's functions, without what the linker added.
fn frames(file: &str) -> Vec<String> {
    let Functions(functions) = Functions::shown(&Project::empty(), file);
    let mut frames: Vec<_> = functions
        .iter()
        .map(|function| format!("{} {} {}", function["name"], function["bytes"], function["certainty"]))
        .filter(|frame| frame.contains("probe::") || frame.starts_with("\"run\""))
        .collect();
    frames.sort();
    frames
}

#[test]
fn every_frame_is_the_compilers_figure_or_above_it_for_a_reason() {
    for build in Build::all() {
        let row = compared(build);
        assert!(row.passes(), "{build:?}: {row:#?}");
        assert!(row.equal >= 20 && row.realigns > 0, "{build:?} has shapes that were not compared: {row:#?}");
    }
}

#[test]
fn every_function_that_the_compiler_reports_is_found_by_its_symbol() {
    let project = Project::empty();
    for build in Build::all() {
        for file in build.files() {
            let Functions(functions) = Functions::shown(&project, &file);
            let symbols: Vec<_> =
                functions.iter().flat_map(|function| function["symbols"].as_array().unwrap()).collect();
            for symbol in build.figures().keys() {
                assert!(symbols.iter().any(|&found| found == symbol), "{symbol} is not in {file}");
            }
        }
    }
}

#[test]
fn an_object_file_or_archive_has_the_frames_of_what_is_linked_from_it() {
    for build in Build::all() {
        assert_eq!(frames(&build.unlinked()), frames(&build.linked()), "{build:?}");
    }
}

#[test]
fn the_numbers_of_outlined_functions_play_no_part_in_a_batch() {
    let project = Project::empty();
    for target in OUTLINING {
        let file = Build::small(target).linked();
        let mut bytes = std::fs::read(&file).unwrap();
        let [first, second] = [b"OUTLINED_FUNCTION_0\0", b"OUTLINED_FUNCTION_1\0"].map(|name| {
            bytes.windows(name.len()).position(|window| window == name).unwrap() + name.len() - 2
        });
        bytes.swap(first, second);
        std::fs::write(project.path("small.linked"), bytes).unwrap();

        let report = project.frame_diff(&["compare", &file, "small.linked"]).exits(0);
        report.says(" 0 worsened · 0 improved");
        assert_eq!(
            Functions::saved(&project, "small.linked").0,
            Functions::saved(&project, &file).0,
            "{target}"
        );
    }
}

#[test]
fn registers_that_a_riscv_library_routine_saves_count_with_its_caller() {
    let project = no_core::project();
    let flags = ["-O", "-Ctarget-feature=+save-restore", "-Cremark=prologepilog"];
    for target in ["riscv32imac-unknown-none-elf", "riscv64gc-unknown-none-elf"] {
        let messages = compile(&project, &buffer_function("work", 400), target, "app.o", &flags);
        let functions = Functions::saved(&project, "app.o");
        let work = functions.named("work");
        assert!(work["calls"].to_string().contains("__riscv_save_"), "{work}");
        assert_eq!(work["bytes"], remarked(&messages, "work"), "{target}");
    }
}

#[test]
fn a_slot_is_a_word_of_the_target() {
    let project = Project::empty();
    for target in TARGETS {
        let word_bytes = if target.split('-').next().unwrap().contains("64") { 8 } else { 4 };
        for file in Build::small(target).files() {
            let shown = project.frame_diff(&["show", &file, "--format", "json"]).exits(0).json();
            assert_eq!(shown["slot_bytes"], word_bytes, "{file}");
        }
    }
}
