//! What a function is called, and where it comes from.

use serde_json::json;

use super::{Functions, assembled, function, rustc};
use crate::support::Project;

const LIBRARY: &str = "\
pub struct Queue;
impl Queue {
    #[inline(never)]
    pub fn push(&self) -> fn() -> u8 {
        std::hint::black_box(|| 7)
    }
}
";

/// The expected names are those that `c++filt` prints.
#[test]
fn cpp_names_are_demangled_and_overloads_stay_apart() {
    let symbols = ["_ZN3net4Ring4pushEi", "_ZN3net4Ring4pushEPKc", "_ZNK3net4Ring4sizeEv.isra.0"];
    let project = assembled(&symbols.map(|symbol| function(symbol, "ret")).concat());
    let functions = Functions::shown(&project, "app.o");
    assert_eq!(
        functions.names(),
        ["net::Ring::push(char const*)", "net::Ring::push(int)", "net::Ring::size() const"]
    );
    assert_eq!(functions.named("net::Ring::push(int)")["symbols"], json!([symbols[0]]));
}

#[test]
fn two_symbols_at_one_address_are_one_function() {
    let project = assembled(&function("first", &function("second", "ret")));
    let functions = Functions::shown(&project, "app.o");
    assert_eq!(functions.names(), ["first"]);
    assert_eq!(functions.named("first")["symbols"], json!(["first", "second"]));
}

#[test]
fn both_manglings_give_the_same_name_and_crate() {
    let project = Project::empty();
    project.write("app.rs", LIBRARY);
    for mangling in [&[][..], &["-Csymbol-mangling-version=v0"]] {
        rustc(&project, "libapp.rlib", &[&["--crate-type=lib"], mangling].concat());
        let functions = Functions::saved(&project, "libapp.rlib");
        for name in ["app::Queue::push", "app::Queue::push::{{closure}}"] {
            assert_eq!(
                [&functions.named(name)["crate"], &functions.named(name)["origin"]],
                ["app", "workspace"]
            );
        }
    }
}

#[test]
fn a_function_of_std_belongs_to_std() {
    let project = Project::empty();
    project.write("app.rs", "fn main() {}");
    rustc(&project, "app", &["-Cstrip=debuginfo"]);
    let functions = Functions::saved(&project, "app");
    let panic = functions.named("core::panicking::panic_fmt");
    assert_eq!([&panic["crate"], &panic["origin"]], ["core", "std"]);
}

#[test]
fn debug_info_gives_file_and_line() {
    let project = Project::empty();
    project.write("app.rs", &format!("{LIBRARY}pub fn main() {{ Queue.push(); }}"));
    for (file, kind) in [("app", "--crate-type=bin"), ("libapp.rlib", "--crate-type=lib")] {
        rustc(&project, file, &[kind, "-Cdebuginfo=line-tables-only"]);
        let functions = Functions::shown(&project, file);
        let location = &functions.named("app::Queue::push")["location"];
        assert!(
            location["file"].as_str().is_some_and(|file| file.ends_with("app.rs")),
            "{location} in {file}"
        );
        assert_eq!(location["line"], 4);
    }
}

#[test]
fn a_function_that_starts_with_inlined_code_is_still_in_its_own_file() {
    let source = "
        #[inline(never)]
        pub fn work(count: u64) {
            if count.rotate_left(9).swap_bytes().wrapping_mul(count) == 7 {
                std::hint::black_box(&mut [0u8; 3000]);
            }
        }";
    let project = Project::empty();
    project.write("app.rs", source);
    rustc(&project, "libapp.rlib", &["--crate-type=lib", "-O", "-Cdebuginfo=line-tables-only"]);
    let functions = Functions::shown(&project, "libapp.rlib");
    assert_eq!(functions.named("app::work")["location"], json!({"file": "app.rs", "line": 4}));
}

#[test]
fn without_debug_info_there_is_no_location() {
    let project = Project::empty();
    project.write("app.rs", LIBRARY);
    rustc(&project, "libapp.rlib", &["--crate-type=lib"]);
    assert!(Functions::shown(&project, "libapp.rlib").named("app::Queue::push")["location"].is_null());
}
