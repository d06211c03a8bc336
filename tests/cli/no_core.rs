//! Code for other targets, from the host's compiler: without `core`, it needs nothing installed.

use serde_json::Value;

use crate::support::Project;

const ATTRIBUTES: &str = "#![feature(no_core, lang_items, rustc_attrs, asm_experimental_arch, intrinsics)]
#![no_core]
#![allow(internal_features, unused, missing_abi)]
";

const LANGUAGE: &str = r#"
#[lang = "pointee_sized"] pub trait PointeeSized {}
#[lang = "meta_sized"] pub trait MetaSized: PointeeSized {}
#[lang = "sized"] pub trait Sized: MetaSized {}
#[lang = "copy"] pub trait Copy {}
impl Copy for u8 {}
#[rustc_builtin_macro] macro_rules! global_asm { () => {} }
"#;

pub fn project() -> Project {
    Project::repository().with_env("RUSTC_BOOTSTRAP", "1")
}

/// A crate that defines what the compiler needs of `core`.
pub fn base_crate(items: &str) -> String {
    format!("{ATTRIBUTES}{LANGUAGE}{items}")
}

/// A program that takes those definitions from a dependency.
pub fn program(items: &str) -> String {
    format!("{ATTRIBUTES}#![no_main]\n{items}")
}

/// A function whose frame holds `bytes` and little else. It passes them to the import `sink`.
pub fn buffer_function(name: &str, bytes: u64) -> String {
    format!(
        "#[no_mangle] #[inline(never)] pub unsafe extern \"C\" fn {name}() {{
            extern \"C\" {{ fn sink(buffer: &mut [u8; {bytes}]); }}
            sink(&mut [0; {bytes}]);
        }}\n"
    )
}

/// Compiles `items` to an object file, and returns the compiler's messages.
#[track_caller]
pub fn compile(project: &Project, items: &str, target: &str, output: &str, flags: &[&str]) -> String {
    project.write("app.rs", &base_crate(items));
    let fixed =
        ["app.rs", "--edition=2021", "--crate-type=lib", "--emit=obj", "--target", target, "-o", output];
    project.run("rustc", &[&fixed, flags].concat()).exits(0).stderr
}

/// Runs the linker that comes with the compiler.
#[track_caller]
pub fn link(project: &Project, flavor: &str, arguments: &[&str]) {
    let libraries = project.run("rustc", &["--print=target-libdir"]).exits(0).stdout;
    let linker = format!("{}/../bin/rust-lld", libraries.trim());
    project.run(&linker, &[&["-flavor", flavor], arguments].concat()).exits(0);
}

/// The figure for `symbol` among the messages of `-Cremark=prologepilog`.
#[track_caller]
pub fn remarked(messages: &str, symbol: &str) -> u64 {
    let (before, _) = messages.split_once(&format!(" stack bytes in function '{symbol}'")).expect(messages);
    before.rsplit(' ').next().unwrap().parse().unwrap()
}

/// The entry of a function in the JSON of `show` or `save`.
#[track_caller]
pub fn named<'a>(batch: &'a Value, name: &str) -> &'a Value {
    let mut functions = batch["functions"].as_array().unwrap().iter();
    functions.find(|function| function["name"] == name).unwrap_or_else(|| panic!("no {name} in {batch:#}"))
}
