//! The kinds of file that can be measured, and those that cannot.

use serde_json::json;

use super::{Functions, function, rustc};
use crate::support::Project;

/// `outer` calls `inner`, which has a frame of 8 + 1,000 bytes.
fn project() -> Project {
    let inner = function("inner", "push rbx; sub rsp, 1000; add rsp, 1000; pop rbx; ret");
    let source = format!(
        r#"mod assembly {{ std::arch::global_asm!({inner:?}); }}
        extern "C" {{ fn inner(); }}
        #[no_mangle]
        pub extern "C" fn outer() {{ unsafe {{ inner() }} }}
        pub fn main() {{ outer() }}"#
    );
    let project = Project::empty();
    project.write("app.rs", &source);
    project
}

#[track_caller]
fn assert_measured(file: &str, flags: &[&str]) {
    let project = project();
    rustc(&project, file, flags);
    let functions = Functions::saved(&project, file);
    assert_eq!(
        json!([functions.named("inner")["bytes"], functions.named("inner")["certainty"]]),
        json!([1008, "exact"])
    );
    let calls = functions.named("outer")["calls"].as_array().unwrap();
    assert!(calls.iter().any(|call| call["to"] == "inner"), "{calls:?}");
    let inexact: Vec<_> = functions.0.iter().filter(|function| function["certainty"] == "unknown").collect();
    assert!(inexact.is_empty(), "{inexact:#?}");
}

#[track_caller]
fn assert_refused(file: &str, flags: &[&str], advice: &str) {
    let project = project();
    rustc(&project, file, flags);
    project.frame_diff(&["show", file]).exits(2).says(file).says(advice);
}

#[test]
fn an_executable_is_measured() {
    assert_measured("app", &[]);
}

#[test]
fn an_executable_at_a_fixed_address_is_measured() {
    assert_measured("app", &["-Crelocation-model=static"]);
}

#[test]
fn a_shared_library_is_measured() {
    assert_measured("libapp.so", &["--crate-type=cdylib"]);
}

#[test]
fn an_object_file_is_measured() {
    assert_measured("app.o", &["--crate-type=lib", "--emit=obj"]);
}

#[test]
fn an_rlib_is_measured_with_the_calls_between_its_members() {
    assert_measured("libapp.rlib", &["--crate-type=rlib", "-Ccodegen-units=4"]);
}

#[test]
fn a_static_library_is_measured() {
    assert_measured("libapp.a", &["--crate-type=staticlib"]);
}

#[test]
fn a_stripped_executable_is_refused() {
    assert_refused("app", &["-Cstrip=symbols"], "strip = false");
}

#[test]
#[cfg(target_os = "linux")]
fn an_executable_that_the_linker_stripped_is_refused_with_the_flag() {
    assert_refused("app", &["-Clink-arg=-s"], "`-s`");
}

#[test]
fn a_stripped_shared_library_is_refused_though_it_has_exports() {
    assert_refused("libapp.so", &["--crate-type=cdylib", "-Cstrip=symbols"], "strip = false");
}

#[test]
fn bitcode_is_refused() {
    assert_refused("app.bc", &["--crate-type=lib", "--emit=llvm-bc"], "LLVM bitcode");
}

#[test]
fn an_rlib_of_bitcode_is_refused() {
    assert_refused("libapp.rlib", &["--crate-type=rlib", "-Clinker-plugin-lto"], "LLVM bitcode");
}
