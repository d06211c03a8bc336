//! What is measured in a file: frames, calls and names.

mod a32;
mod calls;
mod damaged;
mod files;
mod frames;
mod gcc;
mod instruction_sets;
mod names;
mod reasons;
mod veneers;
mod xtensa;

use serde_json::Value;

use crate::support::Project;

/// The entries of `functions` in the JSON of `show` or `save`.
pub struct Functions(pub Vec<Value>);

impl Functions {
    #[track_caller]
    pub fn shown(project: &Project, file: &str) -> Self {
        Self::of(&project.frame_diff(&["show", file, "--format", "json"]).exits(0).json())
    }

    #[track_caller]
    pub fn saved(project: &Project, file: &str) -> Self {
        project.frame_diff(&["save", file, "--output", "batch.json"]).exits(0);
        Self::of(&serde_json::from_str(&project.read("batch.json")).unwrap())
    }

    fn of(json: &Value) -> Self {
        Self(json["functions"].as_array().unwrap().clone())
    }

    pub fn names(&self) -> Vec<&str> {
        let mut names: Vec<_> = self.0.iter().map(|function| function["name"].as_str().unwrap()).collect();
        names.sort_unstable();
        names
    }

    #[track_caller]
    pub fn named(&self, name: &str) -> &Value {
        let matching: Vec<_> = self.0.iter().filter(|function| function["name"] == name).collect();
        assert_eq!(matching.len(), 1, "{name} among {:#?}", self.names());
        matching[0]
    }
}

/// A function in Intel syntax, with the type and the size that a compiler gives its symbol.
fn function(name: &str, body: &str) -> String {
    format!(
        ".globl {name}\n.protected {name}\n.type {name}, @function\n{name}:\n{body}\n.size {name}, . - {name}\n"
    )
}

/// Compiles `app.rs` to `output`.
#[track_caller]
fn rustc(project: &Project, output: &str, flags: &[&str]) {
    project.run("rustc", &[&["app.rs", "--edition=2021", "-o", output], flags].concat()).exits(0);
}

/// Links without the C library and its start-up code, so that the file has only the given functions.
#[track_caller]
fn link_shared(project: &Project, object: &str, output: &str) {
    project.run("cc", &["-shared", "-nostdlib", object, "-o", output]).exits(0);
}

/// The files that `assembled` writes. Relocations are still open in one, and resolved in the other.
const OBJECT_AND_LINKED: [&str; 2] = ["app.o", "app.so"];

#[track_caller]
fn assembled(assembly: &str) -> Project {
    let [object, linked] = OBJECT_AND_LINKED;
    let project = Project::empty();
    project.write("app.rs", &format!("#![no_std]\ncore::arch::global_asm!({assembly:?}, options(raw));"));
    rustc(&project, object, &["--crate-type=lib", "--emit=obj"]);
    link_shared(&project, object, linked);
    project
}
