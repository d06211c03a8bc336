//! The help is something that the user can do in their own code.

use serde_json::Value;

use super::{assert_says, edited, explained, line_with, list};
use crate::inputs::package;
use crate::support::Project;

/// `app` with a dependency outside its workspace, where a registry's are too.
fn with_dependency(library: &str, main: &str) -> Project {
    let project = Project::repository();
    package(&project, "part", "part", "", ("lib.rs", &format!("use std::hint::black_box;\n{library}")));
    let dependency = "[dependencies]\npart = { path = \"../part\" }\n[workspace]\n";
    package(&project, "app", "app", dependency, ("main.rs", main));
    project.commit();
    project
}

fn first_cause(project: &Project, function: &str) -> Value {
    explained(project, &[function, "--manifest-path=app/Cargo.toml"])["causes"][0].clone()
}

#[test]
fn a_dependencys_function_is_not_to_be_marked_or_edited() {
    let library = "
        #[inline(never)]
        pub fn decode() { let mut scratch = [0u16; 1500]; black_box(&mut scratch); }
        #[inline(never)] pub fn drive() { decode(); black_box(1); }";
    let main = "
        #[inline(never)] fn handle() { part::decode(); std::hint::black_box(2); }
        fn main() { handle(); part::drive() }";
    let project = with_dependency(library, main);
    project.edit("part/src/lib.rs", "#[inline(never)]\n", "#[inline(always)]\n");
    let [own, foreign] = ["app::handle", "part::drive"].map(|function| first_cause(&project, function));
    assert_eq!([&own["kind"], &foreign["kind"]], ["inlined"; 2]);
    assert_says(&own["remedy"], "from a function of your own");
    assert_says(&foreign["remedy"], "this is in a dependency");
}

#[test]
fn an_executors_new_copies_of_a_future_lead_to_the_users_variable() {
    let library = "
        #[inline(never)]
        pub fn spawn<F: std::future::Future>(make: impl Fn() -> F) {
            let mut task = make();
            black_box(&mut task);
            // more
            black_box(&mut task);
        }";
    let main = "
        async fn serve() {
            let mut request = [0u8; 3000];
            std::future::ready(()).await;
            std::hint::black_box(&mut request);
        }
        fn main() { part::spawn(serve) }";
    let project = with_dependency(library, main);
    project.edit("part/src/lib.rs", "// more", "let mut queued = (make(), 1u64); black_box(&mut queued);");
    let cause = first_cause(&project, "part::spawn");
    assert_eq!([&cause["kind"], &cause["variable"]["name"]], ["future", "request"]);
    assert_says(&cause["message"], "the future of `async fn app::serve`");
    assert_says(&cause["message"], "fills 1 new slot; in it, `request: [u8; 3000]`");
    assert_says(&cause["message"], "the `.await` at src/main.rs:4");
    assert_says(&cause["remedy"], "`Box::pin`");
}

#[test]
fn a_small_value_is_not_to_be_boxed() {
    let main = "
        #[inline(never)]
        fn count(hits: &std::sync::Mutex<u32>) {
            // more
            black_box(hits);
        }
        fn main() { count(black_box(&std::sync::Mutex::new(1))) }";
    let project = edited(main, "// more", "let mut guard = hits.lock().unwrap(); black_box(&mut guard);");
    let explanation = explained(&project, &["app::count"]);
    let causes = list(&explanation["causes"]);
    let guard = causes.iter().find(|cause| cause["variable"]["name"] == "guard").unwrap();
    assert_eq!((&guard["variable"]["type"]["bytes"], &guard["remedy"]), (&16.into(), &Value::Null));
}

#[test]
fn a_function_that_shrank_is_explained_by_its_added_callee() {
    let main = "
        #[inline(never)] fn helper() { let mut table = [0u8; 3500]; black_box(&mut table); }
        #[inline(never)] fn work() { let mut line = [0u8; 400]; black_box(&mut line); }
        fn main() { work() }";
    let project = edited(main, "400]; black_box(&mut line);", "300]; helper(); black_box(&mut line);");
    let report = project.gate(&["--explain", "--max-avg-growth=off"]).exits(1).json();
    let [violation] = list(&report["violations"]) else { panic!("{report:#}") };
    let cause = &violation["cause"];
    assert_eq!([&violation["function"], &cause["kind"]], ["app::work", "added-callee"]);
    assert_says(&cause["message"], "the added `app::helper`");
    assert_says(&cause["message"], "`table: [u8; 3500]`");
    assert_eq!(cause["location"], line_with(&project, "let mut table"));
    assert_eq!(&explained(&project, &["app::work"])["causes"][0], cause);
}
