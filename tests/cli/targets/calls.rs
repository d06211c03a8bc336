//! Call edges, against the probe's source.

use serde_json::Value;

use super::Build;
use crate::measure::Functions;
use crate::support::Project;

const OUTLINED: &str = "OUTLINED_FUNCTION";

fn each_batch(check: impl Fn(Build, &str, &Functions)) {
    let project = Project::empty();
    for build in Build::all() {
        for file in build.files() {
            check(build, &file, &Functions::saved(&project, &file));
        }
    }
}

fn calls<'a>(functions: &'a Functions, caller: &str) -> &'a [Value] {
    functions.named(caller)["calls"].as_array().map_or(&[], Vec::as_slice)
}

/// Leaves out which instance of a generic function is called.
fn callee(call: &Value) -> Option<&str> {
    call["to"].as_str().or(call["import"].as_str())?.split('#').next()
}

#[track_caller]
fn call<'a>(functions: &'a Functions, caller: &str, wanted: &str, file: &str) -> &'a Value {
    let calls = calls(functions, caller);
    let found = calls.iter().find(|call| callee(call) == Some(wanted));
    found.unwrap_or_else(|| panic!("{caller} does not call {wanted} in {file}: {calls:#?}"))
}

#[test]
fn a_direct_call_starts_its_callee_below_the_whole_frame() {
    each_batch(|build, file, functions| {
        let return_address = if build.target.starts_with("x86_64") { 8 } else { 0 };
        let figures = build.figures();
        let (_, figure) =
            figures.iter().find(|(symbol, _)| symbol.contains("prologue_after_branch")).unwrap();
        let call = call(functions, "probe::prologue_after_branch", "probe::sink", file);
        assert_eq!(call["offset"], figure[0] + return_address, "{file}");
    });
}

#[test]
fn a_call_in_one_arm_of_a_jump_table_is_found() {
    each_batch(|_, file, functions| {
        for wanted in ["probe::prologue_after_branch", "probe::stop"] {
            assert!(
                call(functions, "probe::jump_table", wanted, file)["offset"].as_u64() > Some(0),
                "{file}"
            );
        }
    });
}

/// Whether `caller` calls `wanted`, itself or by way of outlined code.
fn reaches(functions: &Functions, caller: &Value, wanted: &str) -> bool {
    caller["calls"].as_array().into_iter().flatten().any(|call| match callee(call) {
        Some(OUTLINED) => {
            let number =
                call["to"].as_str().unwrap().split_once('#').map_or(1, |(_, it)| it.parse().unwrap());
            let mut outlined = functions.0.iter().filter(|function| function["name"] == OUTLINED);
            reaches(functions, outlined.nth(number - 1).unwrap(), wanted)
        }
        other => other == Some(wanted),
    })
}

#[test]
fn a_call_is_found_when_it_was_outlined() {
    each_batch(|_, file, functions| {
        let instances = functions.0.iter().filter(|function| function["name"] == "probe::repeats");
        let calling = instances.filter(|repeats| reaches(functions, repeats, "probe::holds"));
        assert_eq!(calling.count(), 4, "{file}");
    });
}

#[test]
fn a_tail_call_adds_nothing_to_the_stack() {
    each_batch(|build, file, functions| {
        let call = call(functions, "probe::tail_call", "probe::prologue_after_branch", file);
        // For these two, the compiler writes an ordinary call.
        if !["thumbv6m-none-eabi", "wasm32-unknown-unknown"].contains(&build.target) {
            assert_eq!((&call["tail"], &call["offset"]), (&true.into(), &0.into()), "{file}");
        }
    });
}

#[test]
fn a_call_through_a_pointer_has_no_callee() {
    each_batch(|_, file, functions| {
        let calls = calls(functions, "probe::pushes_arguments");
        assert!(calls.iter().any(|call| callee(call).is_none()), "{file}: {calls:#?}");
    });
}

#[test]
fn a_library_function_is_named_through_stubs_and_relocations() {
    each_batch(|build, file, functions| {
        let calls = calls(functions, "probe::calls_memcpy");
        let is_named = calls.iter().filter_map(callee).any(|name| name.ends_with("memcpy"));
        // wasm copies memory with an instruction.
        assert_eq!(is_named, !build.target.starts_with("wasm"), "{file}: {calls:#?}");
    });
}
