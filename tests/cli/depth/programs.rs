//! Roots and indirect calls in compiled programs. Each buffer's size tells which function was reached.

use serde_json::Value;

use super::{checked, figure};
use crate::inputs::{column, named};
use crate::support::Project;

const PRELUDE: &str = "
use std::hint::black_box;
macro_rules! buffer { ($kib:expr) => {
    let mut buffer = std::mem::MaybeUninit::<[u8; $kib * 1024]>::uninit();
    black_box(&mut buffer);
} }
";

const SHAPES: &str = "
trait Shape { fn area(&self) -> u8; fn draw(&self) -> u8; }
struct Dot(u8);
struct Disc(u64);
impl Shape for Dot { fn area(&self) -> u8 { buffer!(1); self.0 } fn draw(&self) -> u8 { buffer!(20); 1 } }
impl Shape for Disc { fn area(&self) -> u8 { buffer!(8); self.0 as u8 } fn draw(&self) -> u8 { buffer!(30); 2 } }
fn small() -> u8 { buffer!(2); 3 }
fn large() -> u8 { buffer!(4); 4 }
struct Hooks { _before: [usize; 3], run: fn() -> u8 }
static mut HOOK: fn() -> u8 = large;
#[inline(never)] fn by_slot(shape: &dyn Shape) -> u8 { shape.area() ^ 1 }
#[inline(never)] fn by_slot_in_a_loop(shape: &dyn Shape) -> u8 { let mut sum = 0; while black_box(sum) == 0 { sum ^= shape.area() } sum }
#[inline(never)] fn by_slot_of_a_caller(shape: &dyn Shape) -> u8 { by_slot(shape) ^ 6 }
#[inline(never)] fn by_other_slot(shape: &dyn Shape) -> u8 { shape.draw() ^ 2 }
#[inline(never)] fn by_pointer(run: fn() -> u8) -> u8 { run() ^ 3 }
#[inline(never)] fn by_static() -> u8 { unsafe { HOOK() ^ 4 } }
#[inline(never)] fn by_field(hooks: &Hooks) -> u8 { (hooks.run)() ^ 5 }
fn main() {
    black_box(&raw mut HOOK);
    for shape in black_box([&Dot(1) as &dyn Shape, &Disc(2)]) {
        println!(\"{}\", by_slot_of_a_caller(shape) ^ by_slot_in_a_loop(shape) ^ by_other_slot(shape));
    }
    black_box(by_pointer(black_box(small)) ^ by_static() ^ by_field(black_box(&Hooks { _before: [1; 3], run: small })));
}";

fn depth_of(source: &str, flags: &[&str], arguments: &[&str]) -> Value {
    let project = Project::empty();
    project.write("app.rs", &format!("{PRELUDE}{source}"));
    project.run("rustc", &[&["app.rs", "--edition=2021", "-o", "app.out"], flags].concat()).exits(0);
    project.frame_diff(&[&["depth", "app.out", "--format=json"], arguments].concat()).exits(0).json()
}

#[test]
fn an_indirect_call_reaches_what_it_can_and_no_more() {
    for flags in
        [["-Copt-level=0"; 2], ["-O", "-Csymbol-mangling-version=v0"], ["-O", "-Crelocation-model=static"]]
    {
        let report = depth_of(SHAPES, &flags, &["--root=app::by_*"]);
        for (root, kib) in [
            ("by_slot", 8),
            ("by_slot_in_a_loop", 8),
            ("by_slot_of_a_caller", 8),
            ("by_other_slot", 30),
            ("by_pointer", 4),
            ("by_static", 4),
        ] {
            let root = checked(named(&report["roots"], &format!("app::{root}")));
            let (bytes, is_bound) = figure(&root["without_panics"]);
            assert!(is_bound && bytes / 1024 == kib, "{flags:?}: {root:#}");
        }
        // A field at a method's offset cannot be told from that method.
        assert!(named(&report["roots"], "app::by_field")["bytes"].as_u64() > Some(4096));
    }
}

#[test]
fn main_and_each_thread_are_roots() {
    let source = "fn main() { std::thread::spawn(|| { buffer!(50); }).join().unwrap(); }";
    for flag in ["-Copt-level=0", "-O"] {
        let report = depth_of(source, &[flag], &[]);
        let mut kinds = column(&report["roots"], "kind");
        kinds.sort_unstable();
        assert_eq!(kinds, ["main", "thread"], "{flag}");
        let thread =
            report["roots"].as_array().unwrap().iter().find(|root| root["kind"] == "thread").unwrap();
        assert_eq!(figure(&checked(thread)["without_panics"]).0 / 1024, 50, "{flag}");
        assert!(
            column(&named(&report["roots"], "app::main")["unknowns"], "name").contains(&"pthread_create")
        );
    }
}

#[test]
fn a_librarys_exports_are_roots_and_its_callbacks_are_unknown() {
    let source = "#[no_mangle] pub extern \"C\" fn plain() { buffer!(3); }
        #[no_mangle] pub extern \"C\" fn each(callback: extern \"C\" fn()) { callback(); black_box(1); }";
    for kind in ["--crate-type=cdylib", "--crate-type=rlib"] {
        let report = depth_of(source, &["-O", kind], &[]);
        let (bytes, is_bound) = figure(named(&report["roots"], "plain"));
        assert!(is_bound && bytes / 1024 == 3, "{kind}");
        assert!(
            column(&named(&report["roots"], "each")["unknowns"], "kind").contains(&"unresolved-call"),
            "{kind}"
        );
    }
}

#[test]
fn a_pointer_to_an_import_leaves_no_bound() {
    let source = "extern \"C\" { fn getpid() -> i32; }
        #[inline(never)] fn call(ask: unsafe extern \"C\" fn() -> i32) -> i32 { unsafe { ask() ^ 1 } }
        fn main() { black_box(call(black_box(getpid))); }";
    for flag in ["-Crelocation-model=pic", "-Crelocation-model=static"] {
        let report = depth_of(source, &["-O", flag], &["--root=app::call"]);
        assert!(column(&report["roots"][0]["unknowns"], "name").contains(&"getpid"), "{flag}: {report:#}");
    }
}

#[test]
fn the_gate_sees_a_new_call_of_a_deep_function_against_a_cached_baseline() {
    let project = Project::program(&format!("{PRELUDE}{SHAPES}"));
    project.edit("src/main.rs", "{ run() ^ 3 }", "{ run() ^ by_other_slot(black_box(&Dot(3))) }");
    for _ in 0..2 {
        let run = project.gate(&["--root=app::by_pointer", "--max-depth-growth=16KiB"]).exits(1);
        assert_eq!(
            column(&run.says("app::by_pointer got 26,").json()["violations"], "rule"),
            ["max-depth-growth"]
        );
    }
}

/// `deep` takes 40 KiB, and `run` reaches it by a pointer that is easy to mistake.
#[test]
fn a_pointer_is_followed_whatever_it_looks_like() {
    let table_like_a_vtable = "
        #[repr(C)] struct Task { run: fn(&Task) -> u8, delay: usize, retries: usize, period: usize }
        impl Task { fn idle(&self) -> u8 { 1 } fn poll(&self) -> u8 { deep() } }
        static TASKS: [Task; 2] = [Task { run: Task::idle, delay: 0, retries: 0, period: 8 }, Task { run: Task::poll, delay: 5, retries: 1, period: 3 }];
        #[inline(never)] fn run() -> u8 { let task = black_box(&TASKS[black_box(1) & 1]); (task.run)(task) ^ 1 }";
    let made_by_the_allocator = "
        use std::alloc::{GlobalAlloc, Layout, System};
        trait Sink { fn put(&self) -> u8; }
        struct Logging;
        impl Sink for Logging { fn put(&self) -> u8 { deep() } }
        #[inline(never)] fn log(sink: &dyn Sink) -> u8 { sink.put() ^ 1 }
        unsafe impl GlobalAlloc for Logging {
            #[inline(always)] unsafe fn alloc(&self, layout: Layout) -> *mut u8 { black_box(log(black_box(&Logging))); System.alloc(layout) }
            unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) { System.dealloc(pointer, layout) }
        }
        #[global_allocator] static ALLOCATOR: Logging = Logging;
        #[inline(never)] fn run() -> u8 { *black_box(Box::new(1)) }";
    let inside_catch_unwind =
        "#[inline(never)] fn run() -> u8 { std::panic::catch_unwind(deep).unwrap_or(0) }";
    let merged_with_a_fmt = "
        use std::fmt::{Debug, Formatter, Result};
        trait Job { fn go(&self, log: &mut u8) -> Result; }
        struct Same(u8);
        impl Debug for Same { fn fmt(&self, _: &mut Formatter) -> Result { black_box(deep()); Ok(()) } }
        impl Job for Same { fn go(&self, _: &mut u8) -> Result { black_box(deep()); Ok(()) } }
        #[inline(never)] fn run() -> u8 {
            black_box(&Same(1) as &dyn Debug);
            black_box(&Same(2) as &dyn Job).go(&mut 0).is_ok() as u8
        }";
    for source in [table_like_a_vtable, made_by_the_allocator, inside_catch_unwind, merged_with_a_fmt] {
        let source = format!(
            "{source}\n#[inline(never)] fn deep() -> u8 {{ buffer!(40); 2 }} fn main() {{ black_box(run()); }}"
        );
        for flag in ["-Copt-level=0", "-O"] {
            let report = depth_of(&source, &[flag], &["--root=app::run"]);
            assert!(figure(&report["roots"][0]["without_panics"]).0 > 40 * 1024, "{flag}: {source}");
        }
    }
}

#[test]
fn a_threads_depth_is_not_that_of_its_spawner() {
    let source = "fn work() { buffer!(500); } fn main() { std::thread::spawn(|| work()).join().unwrap(); }";
    for flag in ["-Copt-level=0", "-O"] {
        let report = depth_of(source, &[flag], &[]);
        assert!(figure(named(&report["roots"], "app::main")).0 < 500 * 1024, "{flag}");
    }
    let report = depth_of(&source.replace("|| work()", "black_box(work as fn())"), &["-O"], &[]);
    let mut threads = report["roots"].as_array().unwrap().iter().filter(|root| root["kind"] == "thread");
    assert!(threads.any(|thread| thread["runs"] == "app::work"), "{report:#}");
}

#[test]
fn a_spawned_task_is_a_root() {
    let main = "fn main() {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        runtime.block_on(async { tokio::spawn(async { work() }).await.unwrap() });
    }
    #[inline(never)] fn work() { buffer!(70); }";
    let project = Project::program(&format!("{PRELUDE}{main}"));
    project.append("Cargo.toml", "[dependencies]\ntokio = { version = \"1\", features = [\"rt\"] }\n");
    let report = project.frame_diff(&["depth", "--offline", "--format=json"]).exits(0).json();
    let task = report["roots"].as_array().unwrap().iter().find(|root| root["kind"] == "task").unwrap();
    assert_eq!(task["runs"], "app::work");
    assert!(figure(&checked(task)["without_panics"]).0 > 70 * 1024, "{task:#}");
}
