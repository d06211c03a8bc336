//! `assert_stack_depth!`, and depths against what `measure_stack` finds at run time.

use std::fs;
use std::hint::black_box;
use std::path::Path;

use frame_diff::measure_stack;
use serde_json::Value;

use super::App;
use super::generated::{Generator, PRELUDE};
use crate::inputs::named;

pub struct Example {
    pub program: String,
    /// The numbers that it prints.
    pub marks: Vec<u64>,
    /// Its `depth` report.
    pub report: Value,
}

impl App {
    /// Builds an example with these flags for the compiler, and runs it.
    pub fn example(&self, source: &str, flags: &[&str], root: &str) -> Example {
        self.write("examples/run.rs", source);
        let arguments = ["rustc", "--offline", "--example=run", "--message-format=json", "--"];
        let messages = self.run("cargo", &[&arguments, flags].concat()).exits(0).stdout;
        let executable =
            |line: &str| Some(serde_json::from_str::<Value>(line).ok()?["executable"].as_str()?.to_owned());
        let program = messages.lines().rev().find_map(executable).unwrap();
        let marks =
            self.run(&program, &[]).exits(0).stdout.lines().map(|line| line.parse().unwrap()).collect();
        let report = self.depth(&program, root, "");
        Example { program, marks, report }
    }

    /// The compiler calls `memcpy` and `memset` by itself, and they need no stack.
    pub fn depth(&self, program: &str, root: &str, settings: &str) -> Value {
        self.write("depth.toml", &format!("[depth]\ncosts = {{ memcpy = 0, memset = 0 }}\n{settings}"));
        let arguments = ["depth", program, "--format=json", "--config-file=depth.toml", "--root", root];
        self.frame_diff(&arguments).exits(0).json()
    }
}

#[test]
fn measure_stack_finds_a_buffer_and_passes_on_a_panic() {
    #[inline(never)]
    fn hold<const BYTES: usize>() {
        black_box(&mut [1_u8; BYTES]);
    }
    assert!(measure_stack(|| ()) < 128);
    assert_eq!(measure_stack(hold::<{ 3 << 20 }>) - measure_stack(hold::<{ 1 << 20 }>), 2 << 20);
    assert!(std::panic::catch_unwind(|| measure_stack(|| std::panic::resume_unwind(Box::new(())))).is_err());
}

#[test]
fn a_depth_is_asserted_with_all_that_a_function_calls() {
    let app = App::asserting(r#"assert_stack_depth!("app::handle", <= 6500)"#);
    app.passes().change("buffer!(6000)", "buffer!(7000)").fails("over max-depth = 6500").says("app::decode");
    app.change("buffer!(7000)", "if black_box(false) { handle() }").fails("recursion in `app::");
    app.change("fn handle()", "fn renamed()")
        .change("handle()", "renamed()")
        .fails("`app::handle` matches no function");
}

/// `FRAME_DIFF_PROGRAMS=200` tries that many. `FRAME_DIFF_KEEP=FOLDER` keeps each with its source and its marks.
#[test]
fn no_bound_of_a_generated_program_is_below_its_high_water_mark_and_most_are_within_2_percent() {
    let count = std::env::var("FRAME_DIFF_PROGRAMS").map_or(6, |count| count.parse().unwrap());
    let (app, mut runner, mut generator) =
        (App::with_tests(""), crate::support::runner(count), Generator::default());
    let (mut roots, mut too_low, mut loose) = (0, Vec::new(), Vec::new());
    for (number, level) in (0..count).zip(["3", "0", "z", "1", "2", "s"].into_iter().cycle()) {
        let (name, source) = (format!("{number:03}-opt-{level}"), generator.program(&mut runner));
        let flags = [&format!("-Copt-level={level}"), "-Cdebuginfo=2", "-Cstrip=none"];
        let Example { program, marks, report } = app.example(&source, &flags, "run::root*");
        if let Some(folder) = std::env::var_os("FRAME_DIFF_KEEP") {
            let kept = Path::new(&folder).join(&name);
            fs::create_dir_all(&folder).unwrap();
            fs::copy(program, &kept).unwrap();
            fs::write(kept.with_extension("rs"), source).unwrap();
            fs::write(kept.with_extension("marks"), serde_json::to_string(&marks).unwrap()).unwrap();
        }
        for (index, measured) in marks.into_iter().enumerate() {
            let figure = &named(&report["roots"], &format!("run::root{index}"))["without_panics"];
            let bound = figure["bytes"].as_u64().filter(|_| figure["bounded"] == true);
            let finding = format!("{name}, root{index}: a mark of {measured}, and the bound {bound:?}");
            roots += 1;
            match bound {
                Some(bound) if bound < measured => too_low.push(finding),
                Some(bound) if 100 * bound <= 102 * measured => {}
                _ => loose.push(finding),
            }
        }
    }
    println!("{roots} roots, {} too low, {} without a bound within 2%", too_low.len(), loose.len());
    assert!(too_low.is_empty(), "{too_low:#?}");
    // No generated program has a recursion, so every root counts.
    assert!(roots > 0 && 100 * loose.len() <= 5 * roots, "{loose:#?}");
}

#[test]
fn what_is_lent_to_formatting_and_also_stored_counts_where_it_is_used_later() {
    let source = r#"
        #[inline(never)] fn deep() { black_box(&mut [1_u8; 9000]); }
        struct Large; struct Small;
        impl Write for Large { fn write_str(&mut self, _: &str) -> fmt::Result { Ok(deep()) } }
        impl Write for Small { fn write_str(&mut self, it: &str) -> fmt::Result { black_box(it); Ok(()) } }
        impl Debug for Large { fn fmt(&self, to: &mut Formatter) -> fmt::Result { deep(); to.pad("") } }
        trait Console: Write {} impl Console for Large {}
        static mut WRITER: Option<&mut dyn Write> = None;
        static mut CONSOLE: Option<&mut dyn Console> = None;
        static mut VALUE: Option<&dyn Debug> = None;
        #[inline(never)] fn store() {
            let (writer, value): (&mut dyn Write, &dyn Debug) = (Box::leak(Box::new(Large)), &Large);
            let console: &mut dyn Console = Box::leak(Box::new(Large));
            fmt::write(writer, format_args!("{}", black_box(1)));
            black_box(Ok::<u8, Large>(1)).unwrap();
            unsafe { (WRITER, CONSOLE, VALUE) = black_box((Some(writer), Some(console), Some(value))) };
        }
        macro_rules! later { ($name:ident, $place:ident, $it:ident => $call:expr) => {
            #[inline(never)] fn $name() -> u8 {
                fmt::write(&mut Small, format_args!("{}", black_box(2)));
                let Some($it) = (unsafe { &mut *black_box(&raw mut $place) }) else { return 0 };
                $call.is_ok() as u8
            }
        } }
        later!(root0, WRITER, it => it.write_str("0"));
        later!(root1, CONSOLE, it => it.write_str("1"));
        later!(root2, VALUE, it => fmt::write(&mut Small, format_args!("{it:?}")));
        fn main() {
            store();
            let overhead = mark!(nothing);
            [mark!(root0), mark!(root1), mark!(root2)].map(|mark| println!("{}", mark - overhead));
        }"#;
    let app = App::with_tests("");
    for level in ["0", "2"] {
        let flags = [&format!("-Copt-level={level}"), "-Cdebuginfo=2", "-Cstrip=none"];
        let Example { marks, report, .. } = app.example(&[PRELUDE, source].concat(), &flags, "run::root*");
        for (index, mark) in marks.into_iter().enumerate() {
            let figure = &named(&report["roots"], &format!("run::root{index}"))["without_panics"];
            assert!(
                mark > 9000 && figure["bytes"].as_u64() >= Some(mark),
                "level {level}, {mark}: {figure:#}"
            );
        }
    }
}

#[test]
fn the_bytes_per_level_of_nested_json_arrays_match_the_measured_slope() {
    let app = App::with_tests("");
    app.edit("Cargo.toml", "[dev-dependencies]\n", "[dev-dependencies]\nserde_json = '1'\n");
    let source = r#"
        #[inline(never)] fn parse(text: &str) -> serde_json::Value { serde_json::from_str(text).unwrap() }
        fn main() {
            for levels in [20, 120] {
                let text = "[".repeat(levels) + &"]".repeat(levels);
                println!("{}", frame_diff::measure_stack(|| parse(&text)));
            }
        }"#;
    for level in ["0", "3"] {
        let Example { marks, report, .. } =
            app.example(source, &[&format!("-Copt-level={level}")], "run::parse");
        let slope = (marks[1] - marks[0]) / 100;
        let of_arrays = report["cycles"].as_array().unwrap().iter().find(|cycle| {
            let names = cycle["functions"].to_string();
            names.contains("serde_json::value::Value as serde") && !names.contains("visit_map")
        });
        let bytes = of_arrays.unwrap_or_else(|| panic!("{:#}", report["cycles"]))["bytes_per_level"]
            .as_u64()
            .unwrap();
        println!("opt-level {level}: {bytes} bytes a level, and a slope of {slope}");
        assert!(bytes.abs_diff(slope) <= 1, "a slope of {slope}: {:#}", report["cycles"]);
    }
}
