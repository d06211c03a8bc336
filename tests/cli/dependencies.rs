//! A dependency that is the same on both sides is compiled once, and one that differs is not shared.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::SystemTime;

use crate::inputs::{kib_of, program};
use crate::support::{Project, Run, manifest};

/// It reads `WIDTH` without telling cargo.
const SCRIPT: &str = r#"fn main() {
    let width = std::env::var("WIDTH").unwrap_or("0".to_owned());
    let width = std::fs::read_to_string(&width).unwrap_or(width);
    std::fs::write(std::env::var("OUT_DIR").unwrap() + "/width.rs", width).unwrap();
}"#;
const DEPENDENCY: &str = r#"pub const KIB: usize =
    inner::KIB + 2 * cfg!(feature = "wide") as usize + include!(concat!(env!("OUT_DIR"), "/width.rs"));"#;

/// Adds a package to the folder that stands for the registry.
fn publish(project: &Project, registry: &str, name: &str, version: &str, library: &str) {
    let folder = format!("{registry}/{name}-{version}");
    let rest = if name == "dep" { "[dependencies]\ninner = \"0.1\"\n[features]\nwide = []\n" } else { "" };
    project
        .write(&format!("{folder}/Cargo.toml"), &manifest(name, rest).replace("0.1.0", version))
        .write(&format!("{folder}/.cargo-checksum.json"), r#"{"files":{}}"#)
        .write(&format!("{folder}/build.rs"), SCRIPT)
        .write(&format!("{folder}/src/lib.rs"), library);
}

/// `app` has a buffer of `dep::KIB` KiB, which is 1. Nothing is committed yet.
fn with_registry(registry: &str, config: &str) -> Project {
    let project = Project::repository();
    let home = project.path("").with_file_name("home");
    let project = project.with_env("CARGO_HOME", home.to_str().unwrap());
    publish(&project, registry, "dep", "0.1.0", DEPENDENCY);
    publish(&project, registry, "inner", "0.1.0", "pub const KIB: usize = 1;");
    let folder = registry.trim_start_matches("../");
    project
        .write(config, &format!("[source]\ncrates-io.replace-with = 'own'\nown.directory = '{folder}'\n"))
        .write("Cargo.toml", &manifest("app", "[dependencies]\ndep = \"=0.1.0\"\n"))
        .write("src/main.rs", &program("dep::KIB"));
    project
}

fn downloading() -> Project {
    with_registry("../home/packages", "../home/config.toml")
}

fn compilations(run: &Run, package: &str) -> usize {
    run.stderr.matches(&format!("Compiling {package} ")).count()
}

fn users_build(project: &Project) -> BTreeMap<PathBuf, (Vec<u8>, SystemTime)> {
    let entries = walkdir::WalkDir::new(project.path("target/release")).into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path);
    // Cargo writes this one again whenever it runs.
    let files = files.filter(|file| !file.ends_with("release/app.d"));
    let version = |file: &PathBuf| (fs::read(file).unwrap(), file.metadata().unwrap().modified().unwrap());
    files.map(|file| (file.clone(), version(&file))).collect()
}

#[test]
fn a_dependency_that_is_the_same_on_both_sides_is_compiled_once() {
    let apart = Project::empty();
    let stripping = downloading();
    stripping.append("Cargo.toml", "[profile.release]\nstrip = true\n");
    let with_build_dir = downloading().with_env("CARGO_BUILD_BUILD_DIR", apart.path("").to_str().unwrap());
    for project in [downloading(), stripping, with_build_dir] {
        let run = project.commit().write("src/main.rs", &program("10 + dep::KIB")).gate(&[]);
        assert_eq!(kib_of(&run, "app::work"), [1, 11]);
        assert_eq!(["dep", "inner", "app"].map(|name| compilations(&run, name)), [1, 1, 2], "{}", run.stderr);
    }
}

#[test]
fn the_cached_baseline_does_not_depend_on_the_build_that_lent_its_dependencies() {
    let project = downloading();
    project.commit().write("src/main.rs", &program("10 + dep::KIB")).gate(&[]).exits(1);
    fs::remove_dir_all(project.path("target/release")).unwrap();
    project.gate(&[]).exits(1).says("Reusing");
}

#[test]
fn a_dependency_that_the_baseline_compiles_otherwise_leaves_the_users_build_alone() {
    let project = downloading();
    project
        .write("inner/Cargo.toml", &manifest("inner", ""))
        .write("inner/src/lib.rs", "pub const KIB: usize = 2;");
    project.append("Cargo.toml", "[patch.crates-io]\ninner.path = 'inner'\n").commit();
    project.edit("inner/src/lib.rs", "2", "12").run("cargo", &["build", "--release"]).exits(0);
    let before = users_build(&project);
    assert_eq!(kib_of(&project.gate(&[]), "app::work"), [2, 12]);
    assert!(users_build(&project) == before);
}

#[test]
fn another_version_or_feature_of_a_dependency_is_each_sides_own() {
    let project = downloading();
    publish(&project, "../home/packages", "dep", "0.1.1", "pub const KIB: usize = 9;");
    project.commit().edit("Cargo.toml", "\"=0.1.0\"", "{ version = '=0.1.0', features = ['wide'] }");
    assert_eq!(kib_of(&project.gate(&[]), "app::work"), [1, 3]);
    let run = project.commit().edit("Cargo.toml", "=0.1.0", "=0.1.1").gate(&[]);
    assert_eq!((kib_of(&run, "app::work"), compilations(&run, "inner")), ([3, 9], 0));
}

#[test]
fn a_dependency_that_a_variable_configures_is_each_sides_own() {
    let by_value = downloading();
    by_value.write(".cargo/config.toml", "[env]\nWIDTH = '1'").commit().edit(".cargo/config.toml", "1", "8");
    let by_file = downloading();
    by_file.write(".cargo/config.toml", "[env]\nWIDTH = { value = 'width', relative = true }");
    by_file.write("width", "1").commit().write("width", "8");
    for project in [by_value, by_file] {
        assert_eq!(kib_of(&project.gate(&[]), "app::work"), [2, 9]);
    }
}

#[test]
fn a_vendored_dependency_that_was_edited_is_each_sides_own() {
    let project = with_registry("vendor", ".cargo/config.toml");
    project.commit().edit("vendor/inner-0.1.0/src/lib.rs", "1", "8");
    assert_eq!(kib_of(&project.gate(&[]), "app::work"), [1, 8]);
}
