//! The `.su` files of GCC and clang, and the kernel's `stackusage` list.

use std::process::Command;

use serde_json::{Value, json};

use super::{changes, compare, compare_texts, folder_with, functions, sample, samples};
use crate::inputs::{column, named};
use crate::support::{Project, skipped};

const CONVENTIONS: &str = "different conventions";

/// Each function as its name, bytes, certainty, file and line, largest first.
fn rows(project: &Project, file: &str) -> Value {
    let row = |function: &Value| {
        let location = &function["location"];
        json!([
            function["name"],
            function["bytes"],
            function["certainty"],
            location["file"],
            location["line"]
        ])
    };
    functions(project, &[file]).as_array().unwrap().iter().map(row).collect()
}

#[test]
fn gcc_on_windows_gives_drive_letters_and_names_with_colons_and_spaces() {
    assert_eq!(
        rows(&samples(), "gcc-windows.su"),
        json!([
            [
                "T Ring<T, N>::pop() [with T = Packet; unsigned int N = 8]",
                1056,
                "exact",
                "C:/proj/fw/src/ring.hpp",
                41
            ],
            [")", 80, "exact", "C:/proj/fw/src/log.h", 9],
            ["int main()", 48, "exact", "C:/proj/fw/src/main.cpp", 12],
            ["read_line", 32, "dynamic", "C:/proj/fw/src/parse.c", 77],
            ["virtual Uart::~Uart()", 16, "exact", "C:/proj/fw/src/uart.cpp", 20],
            ["virtual Uart::~Uart()", 8, "exact", "C:/proj/fw/src/uart.cpp", 20],
        ])
    );
}

#[test]
fn clang_gives_mangled_names_no_column_and_sometimes_no_line() {
    assert_eq!(
        rows(&samples(), "clang.su"),
        json!([
            ["Ring<Packet, (unsigned int)8>::pop()", 1048, "exact", "src/ring.cpp", 41],
            ["read_line", 24, "dynamic", "src/parse.c", 77],
            ["__clang_call_terminate", 8, "exact", null, null],
        ])
    );
}

#[test]
fn the_kernels_list_gives_the_name_a_column_of_its_own() {
    assert_eq!(
        rows(&samples(), "stackusage.txt"),
        json!([
            ["queue_drain", 208, "exact", "net/queue.c", 310],
            ["queue_grow", 96, "exact", "net/queue.c", 402],
            ["8", 64, "exact", "mm/pool.c", 58],
        ])
    );
}

#[test]
fn a_name_with_colons_needs_no_line_and_a_path_may_have_spaces() {
    let project = folder_with(&[("list", "d:\\my src\\a.cpp:int io::read(char*)\t16\tstatic\n")]);
    assert_eq!(rows(&project, "list"), json!([["int io::read(char*)", 16, "exact", null, null]]));
}

#[test]
fn a_namespace_is_not_taken_for_a_crate_of_std() {
    let project = folder_with(&[("list", "a.cpp:1:1:void core::run()\t16\tstatic\n")]);
    let function = &functions(&project, &["list"])[0];
    assert_eq!(json!([function["crate"], function["origin"]]), json!([null, "workspace"]));
}

#[test]
fn functions_pair_by_file_and_name_and_never_by_line() {
    let base = "a.c:1:1:init\t16\tstatic\nb.c:1:1:init\t32\tstatic\na.c:5:1:old\t48\tstatic\n";
    let new = "b.c:9:2:init\t16\tstatic\n./a.c:7:1:init\t32\tstatic\na.c:5:1:new\t48\tstatic\n";
    assert_eq!(
        changes(compare_texts(base, new)),
        ["added new null→48", "improved init 32→16", "removed old 48→null", "worsened init 16→32"]
    );
}

#[test]
fn repeated_keys_pair_whatever_their_order() {
    let file = |sizes: [u32; 3]| sizes.map(|size| format!("a.cpp:1:1:A::~A()\t{size}\tstatic\n")).concat();
    assert_eq!(changes(compare_texts(&file([8, 16, 64]), &file([64, 24, 8]))), ["worsened A::~A() 16→24"]);
}

#[test]
fn two_checkouts_pair_although_their_absolute_paths_differ() {
    let base = sample("gcc-windows.su") + "/usr/include/io.h:1:1:put\t8\tstatic\n";
    let new = base.replace('\\', "/").replace("C:/proj/fw", "/builds/7").replace("\t48\t", "\t96\t");
    assert_eq!(changes(compare_texts(&base, &new)), ["worsened int main() 48→96"]);
}

#[test]
fn a_frame_that_turns_dynamic_fails_and_one_that_stays_bounded_does_not() {
    for (qualifier, rules) in [("dynamic", &["certainty"][..]), ("dynamic,bounded", &[])] {
        let report = compare_texts("a.c:1:1:f\t16\tstatic", &format!("a.c:1:1:f\t16\t{qualifier}")).json();
        assert_eq!(column(&report["violations"], "rule"), rules);
    }
}

#[test]
fn a_damaged_row_is_an_error_with_its_place() {
    let sound = "a.c:1:1:f\t16\tstatic\n";
    let run_together = "a.c:2:1:g\t4096\tstatic\ra.c:3:1:h\t8\tstatic";
    for damaged in
        [run_together, "a.c:2:1:g\t4096\tsta", "a.c:2:1:g\t4096", "a.c:2:1:g", "a.c:2:1:g\t4,096\tstatic"]
    {
        compare_texts(sound, &[sound, damaged].concat())
            .exits(2)
            .says("new: line 2 is not a place, a size and");
    }
}

#[test]
fn gcc_against_clang_gets_a_warning_on_the_return_address() {
    let (gcc, clang, kernel) = ("a.c:1:1:f\t16\tstatic", "a.c:1:f\t8\tstatic", "./a.c:1\tf\t16\tstatic");
    compare_texts(gcc, clang).says(CONVENTIONS).says("return address");
    compare_texts(clang, kernel).says(CONVENTIONS);
    for (base, new) in [(gcc, gcc), (clang, clang), (gcc, kernel), ("01 2 a.c fn f", gcc)] {
        assert_eq!(compare_texts(base, new).exits(0).json()["warnings"], json!([]));
    }
}

/// Builds `source` into `old` with `SIZE` 200, and further down the file into `new` with 4,296.
/// `None` where the compiler is not installed.
fn compiled(compiler: &str, file: &str, source: &str) -> Option<Project> {
    if Command::new(compiler).arg("--version").output().is_err() {
        skipped(compiler);
        return None;
    }
    let project = Project::empty();
    for (side, size, blank_lines) in [("old", 200, 0), ("new", 4296, 3)] {
        let path = format!("{side}/{file}");
        project.write(&path, &format!("{}#define SIZE {size}\n{source}", "\n".repeat(blank_lines)));
        let absolute = project.path(&path);
        project
            .run(
                compiler,
                &["-c", "-fstack-usage", absolute.to_str().unwrap(), "-o", &format!("{side}/unit.o")],
            )
            .exits(0);
    }
    Some(project)
}

/// Asserts that just one function changed, by the 4,096 bytes that its buffer grew.
#[track_caller]
fn assert_only_growth(project: &Project, name: &str) {
    let report = compare(project, &["old", "new", "--fail-on-regression"]).exits(1).json();
    assert_eq!(report["summary"]["matched"], project.read("new/unit.su").lines().count());
    let [change] = &report["changes"].as_array().unwrap()[..] else { panic!("{report:#}") };
    assert!(change["name"].as_str().unwrap().contains(name), "{change}");
    assert_eq!(change["counted_growth"], 4096);
}

#[test]
fn real_files_from_gcc_compare_where_it_is_installed() {
    let source = "
        void use(char *);
        void fixed(void) { char buffer[SIZE]; use(buffer); }
        void sized_at_run_time(int n) { char buffer[n]; use(buffer); }";
    let Some(project) = compiled("gcc", "unit.c", source) else { return };
    assert_only_growth(&project, "fixed");
    assert_eq!(column(&functions(&project, &["new"]), "certainty"), ["exact", "dynamic"]);

    // Against our own figure for the same code, GCC's has the return address.
    let report = compare(&project, &["new/unit.su", "new/unit.o"]).exits(0).says(CONVENTIONS).json();
    let fixed = named(&report["changes"], "fixed");
    assert_eq!(fixed["base_bytes"], fixed["new_bytes"].as_u64().unwrap() + 8);
}

#[test]
fn real_files_from_gxx_compare_where_it_is_installed() {
    let source = "
        void use(char *);
        template <class T, unsigned N> struct Ring { T pop() { char buffer[SIZE]; use(buffer); return N; } };
        struct Uart { virtual ~Uart(); int operator()(int x) { return x; } };
        Uart::~Uart() {}
        namespace { int hidden(int x) { return x; } }
        static int early = hidden(3);
        int run(int x) {
            auto small = [&] { return x; };
            auto large = [&] { char buffer[300]; use(buffer); return x; };
            return small() + large() + Ring<int, 8>().pop() + Uart()(early);
        }";
    let Some(project) = compiled("g++", "unit.cpp", source) else { return };
    assert_only_growth(&project, "::pop()");
}

#[test]
fn stm32cubeide_adds_a_word_to_the_qualifier() {
    let text = "../Src/main.c:7:6:idle\t8\tstatic,ignoring_inline_asm\n../Src/main.c:9:6:fill\t24\tdynamic,ignoring_inline_asm\n";
    assert_eq!(
        rows(
            &folder_with(&[("Debug/main.su", text), ("Debug/main.cyclo", "../Src/main.c:7:6:idle\t1\n")]),
            "Debug"
        ),
        json!([["fill", 24, "dynamic", "../Src/main.c", 9], ["idle", 8, "exact", "../Src/main.c", 7]])
    );
}
