//! Five-column batches, and the classic report.

use super::{changes, compare, compare_texts, folder_with, sample, samples};
use crate::inputs::{Pair, column};

#[test]
fn the_demo_pair_gives_the_classic_text_from_two_files_or_from_one() {
    let project = samples();
    project.write("both", &(sample("SP.demo.01") + &sample("SP.demo.02")));
    for (inputs, place) in [(&["SP.demo.01", "SP.demo.02"][..], "SP.demo.02:7"), (&["both"], "both:13")] {
        let run = project.frame_diff(&[&["compare", "--format", "classic"], inputs].concat()).exits(0);
        assert_eq!(run.stdout, sample("SP.demo.classic.txt"));
        assert!(run.stderr.contains(place), "{}", run.stderr);
    }
}

#[test]
fn the_default_thresholds_fail_the_demo_pair_on_its_average() {
    let report = compare(&samples(), &["SP.demo.01", "SP.demo.02", "--fail-on-regression"]).exits(1).json();
    assert_eq!(column(&report["violations"], "rule"), ["max-avg-growth"]);
}

#[test]
fn the_first_label_met_is_the_base_and_two_files_of_one_label_are_in_order() {
    let grown = ["worsened det pred a 8→16"];
    assert_eq!(changes(compare_texts("z 1 det pred a", "a 2 det pred a")), grown);
    assert_eq!(changes(compare_texts("01 1 det pred a", "01 2 det pred a")), grown);
    assert_eq!(
        changes(compare_texts("z 1 det pred a\na 5 det pred b", "a 2 det pred a\nz 5 det pred b")),
        grown
    );
}

#[test]
fn a_third_label_is_an_error_with_its_place() {
    let (two, third) = ("01 1 det pred a\n02 1 det pred a\n", "\n03 1 det pred a\n");
    compare_texts(two, third).exits(2).says("new:2 has a third label, `03`");
    compare(&folder_with(&[("all", &[two, third].concat())]), &["all"])
        .exits(2)
        .says("all:4 has a third label");
}

#[test]
fn one_batch_where_two_are_needed_and_two_where_one_is_are_errors() {
    let project = samples();
    for file in ["SP.demo.01", "clang.su"] {
        compare(&project, &[file]).exits(2).says("give a second file");
    }
    project.write("both", "01 1 det pred a\n02 1 det pred a\n");
    project.frame_diff(&["show", "both"]).exits(2).says("two batches, `01` and `02`");
}

#[test]
fn repeated_names_pair_in_their_order_and_not_by_size() {
    assert_eq!(
        changes(compare_texts(
            "01 1 det pred a\n01 9 det pred a",
            "02 9 det pred a\n02 1 det pred a\n02 3 det pred a"
        )),
        ["added det pred a#3 null→24", "improved det pred a#2 72→8", "worsened det pred a 8→72"]
    );
}

#[test]
fn no_renaming_pass_applies() {
    let [base, new] =
        ["u8", "u16"].map(|argument| format!("01 1 det pred a\n01 7 det pred m::f<{argument}>"));
    assert_eq!(
        changes(compare_texts(&base, &new)),
        ["added det pred m::f<u16> null→56", "removed det pred m::f<u8> 56→null"]
    );
}

#[test]
fn a_line_that_gives_no_procedure_is_reported_with_its_place_and_skipped() {
    let run = compare_texts("01 1 det pred a", "02 1 det pred a\n02 1 det pred b c\n\n02 -1 det pred d\n02")
        .says("new:2: skipped `02 1 det pred b c`, since it has 6 fields, not 5")
        .says("new:4: skipped `02 -1 det pred d`, since its second field is not a number")
        .says("new:5: skipped `02`, since it has 1 field, not 5");
    assert!(changes(run).is_empty());
}

#[test]
fn batches_with_nothing_in_common_exit_2() {
    let project = folder_with(&[("both", "01 1 det pred a\n02 1 det pred b\n")]);
    let run = project
        .frame_diff(&["compare", "both", "--format", "classic"])
        .exits(2)
        .says("no function is in both");
    assert_eq!(run.stdout, "");
}

#[test]
fn the_largest_number_of_slots_is_a_regression_and_no_crash() {
    let run = compare_texts(
        "01 1 det pred a\n01 1 det pred b",
        &format!("02 {0} det pred a\n02 {0} det pred b", u64::MAX),
    );
    assert_eq!(run.exits(0).json()["verdict"], "fail");
}

#[test]
fn the_classic_report_takes_any_kind_of_input() {
    let pair = Pair::of(&[("app::a", 16), ("app::b", 80)], &[("app::a", 17), ("app::b", 8), ("app::c", 24)]);
    assert_eq!(
        pair.compare(&["--format", "classic"]).exits(0).stdout,
        "error: mismatch for app::c\n\
         base slots:    12,  6.00, 100.00\n\
         new  slots:     4,  2.00,  33.33\n\
         number of procedures: 2\n\
         base better: 1, 50.00\n\
         new  better: 1, 50.00\n\
         \nimproved:\napp::b  10->1\n\
         \nworsened:\napp::a  2->3\n"
    );
}

#[test]
fn save_writes_five_columns_from_any_input() {
    let project = samples();
    let run = project.frame_diff(&["save", "clang.su", "--format", "classic", "--label", "v2"]).exits(0);
    assert_eq!(
        run.says("cannot mark 1 frame as inexact").stdout,
        "v2 3 src/parse.c fn read_line\n\
         v2 131 src/ring.cpp fn Ring<Packet,_(unsigned_int)8>::pop()\n\
         v2 1 src/ring.cpp fn __clang_call_terminate\n"
    );
    project
        .frame_diff(&["save", "clang.su", "--format", "classic", "--label", "v 2"])
        .exits(2)
        .says("one word");
}

#[test]
fn save_keeps_the_order_of_repeated_names_and_a_number_sign_that_is_part_of_a_name() {
    let repeats: String = (1..=12).map(|slots| format!("01 {slots} det pred a\n")).collect();
    let text = repeats + "01 5 det pred b#7\n";
    let run = folder_with(&[("batch", &text)]).frame_diff(&["save", "batch", "--format", "classic"]);
    assert_eq!(run.exits(0).stdout, text);
}
