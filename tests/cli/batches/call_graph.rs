//! The `.ci` files of GCC's `-fcallgraph-info=su`. The `.su` files of the same run are the reference.

use serde_json::{Value, json};

use crate::inputs::named;
use crate::support::{Project, skipped};

const MAIN: &str = "
void use(char *), parse(void), on_error(void);
__attribute__((weak)) void on_error(void) {}
static void step(void) { char buffer[40]; use(buffer); on_error(); }
void handler(void (*callback)(void)) { callback(); }
int main(void) { step(); parse(); return 0; }";
const PARSE: &str = "
void use(char *buffer) { *buffer = 0; }
static void step(void) { char buffer[900]; use(buffer); }
void parse(void) { step(); }
void on_error(void) { char buffer[2000]; use(buffer); }";

/// `None` without a GCC that writes such files.
fn compiled(project: &Project, folder: &str, parse: &str) -> Option<()> {
    project.write(&format!("{folder}/main.c"), MAIN).write(&format!("{folder}/parse.c"), parse);
    let mut gcc = project.command("gcc");
    gcc.current_dir(project.path(folder)).args([
        "-c",
        "-fcallgraph-info=su",
        "-fstack-usage",
        "main.c",
        "parse.c",
    ]);
    let has_run = gcc.output().is_ok_and(|output| output.status.success());
    if !has_run {
        skipped("GCC 10 or later");
    }
    has_run.then_some(())
}

fn stated(project: &Project, file: &str, name: &str) -> u64 {
    let text = project.read(file);
    let (_, rest) = text.split_once(&format!(":{name}\t")).unwrap();
    rest.split('\t').next().unwrap().parse().unwrap()
}

fn depths(project: &Project, input: &str) -> Value {
    project.frame_diff(&["depth", input, "--format=json"]).exits(0).json()["roots"].take()
}

#[test]
fn a_folder_of_graphs_is_linked_as_the_linker_would() {
    let project = Project::empty();
    let Some(()) = compiled(&project, "build", PARSE) else { return };
    let path = [("main", "main"), ("main", "step"), ("parse", "on_error"), ("parse", "use")];
    let bytes: u64 =
        path.iter().map(|(file, name)| stated(&project, &format!("build/{file}.su"), name)).sum();
    project.frame_diff(&["save", "build", "--output=saved.json"]).exits(0);
    for input in ["build", "saved.json"] {
        let roots = depths(&project, input);
        let (main, handler) = (named(&roots, "main"), named(&roots, "handler"));
        assert_eq!(json!([main["bytes"], main["bounded"]]), json!([bytes, true]));
        assert_eq!(handler["unknowns"][0]["kind"], "unresolved-call");
    }
}

#[test]
fn the_gate_holds_a_folder_of_graphs_to_a_stack() {
    let project = Project::empty();
    let Some(()) = compiled(&project, "base", PARSE) else { return };
    compiled(&project, "new", &PARSE.replace("{ char buffer[2000];", "{ char buffer[2000]; parse();"));
    let compare =
        |new| project.frame_diff(&["compare", "base", new, "--fail-on-regression", "--max-depth=2500"]);
    compare("new").exits(1).says("main can use 3,");
    let same = project.frame_diff(&["compare", "base", "base", "--fail-on-regression"]).exits(0);
    assert!(!same.stdout.contains("convention"), "{}", same.stdout);
}

#[test]
fn a_missing_graph_leaves_the_su_files_and_a_cut_one_is_refused() {
    let project = Project::empty();
    let Some(()) = compiled(&project, "build", PARSE) else { return };
    project.write("build/parse.ci", project.read("build/parse.ci").trim_end().trim_end_matches('}'));
    project.frame_diff(&["show", "build"]).exits(2).says("parse.ci").says("ends before its graph");
    std::fs::remove_file(project.path("build/parse.ci")).unwrap();
    project.frame_diff(&["show", "build"]).exits(0).says("8 functions");
}
