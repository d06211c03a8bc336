//! C's structs, arrays and namesakes, in two binaries.

use serde_json::{Value, json};

use super::text;
use crate::support::{Project, skipped};

const FIRST: &str = "void keep(void *);
typedef struct {
    int id;
    char name[16];
} Row;
__attribute__((noinline)) static void helper(void) {
    short grid[4][8];
    keep(grid);
}
void first(void) { Row row; keep(&row); helper(); keep(0); }
";
const SECOND: &str = "void first(void);
__attribute__((noipa)) void keep(void *it) { (void)it; }
__attribute__((noinline)) static void helper(void) { char line[100]; keep(line); }
int main(void) { first(); helper(); return 0; }
";

/// `None` without GCC.
fn with_baseline(flags: &[&str]) -> Option<Project> {
    let project = Project::empty();
    if !cfg!(target_os = "linux") || project.command("gcc").arg("--version").output().is_err() {
        skipped("gcc");
        return None;
    }
    project.write("first.c", FIRST).write("second.c", SECOND).write("limits.toml", "");
    compile(&project, "base", flags);
    Some(project)
}

fn compile(project: &Project, output: &str, flags: &[&str]) {
    project.run("gcc", &[&["-O1", "first.c", "second.c", "-o", output], flags].concat()).exits(0);
}

fn findings(project: &Project, flags: &[&str]) -> Vec<Value> {
    compile(project, "new", flags);
    let run = project.frame_diff(&["compare", "base", "new", "--format=json", "--config-file=limits.toml"]);
    run.exits(0).json()["findings"].as_array().unwrap().clone()
}

#[test]
fn a_structs_field_and_an_arrays_length_are_named() {
    let Some(project) = with_baseline(&["-g"]) else { return };
    project.edit("first.c", "name[16]", "name[5000]").edit("first.c", "grid[4]", "grid[200]");
    let found = findings(&project, &["-g"]);
    assert_eq!(
        Vec::from_iter(found.iter().map(|it| json!([it["message"], it["location"]["line"]]))),
        [
            json!(["`Row` grew from 20 to 5,004 bytes: field `name` is `char[5000]`, and was `char[16]`", 4]),
            json!([
                "`grid` in helper grew from 64 to 3,200 bytes: it is `short int[200][8]`, and was `short int[4][8]`",
                7
            ])
        ]
    );
    assert!(found.iter().all(|it| !["Vec", "box"].iter().any(|word| text(&it["help"]).contains(word))));
}

#[test]
fn namesakes_are_told_apart_by_their_file() {
    for flags in [&["-g"][..], &[]] {
        let Some(project) = with_baseline(flags) else { return };
        project.edit("first.c", "grid[4]", "grid[400]");
        let table = text(&findings(&project, flags)[0]["accept"]).to_owned();
        assert!(table.contains("function = \"helper\"\nfile = \"first.c\"\n"), "{table}");
        project.write("limits.toml", &table);
        assert_eq!(findings(&project, flags), [] as [Value; 0]);

        project.edit("second.c", "line[100]", "line[4000]");
        let [other] = &findings(&project, flags)[..] else { panic!("not one finding") };
        assert!(text(&other["accept"]).contains("file = \"second.c\""), "{other:#}");
    }
}
