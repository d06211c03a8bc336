//! `--baseline-version`, with a folder for the registry.

use crate::inputs::{kib_of, program, work};
use crate::support::{Project, manifest};

fn publish(project: &Project, name: &str, version: &str, rest: &str, (file, source): (&str, &str)) {
    let folder = format!("../home/packages/{name}-{version}");
    project
        .write(&format!("{folder}/Cargo.toml"), &manifest(name, rest).replace("0.1.0", version))
        .write(&format!("{folder}/.cargo-checksum.json"), r#"{"files":{}}"#)
        .write(&format!("{folder}/src/{file}"), source);
}

/// In no git repository, since a published version needs none.
fn with_registry() -> Project {
    let project = Project::empty();
    let home = project.path("").with_file_name("home");
    let config = "[source]\ncrates-io.replace-with = 'own'\nown.directory = 'home/packages'\n";
    project.write("../home/config.toml", config);
    project.with_env("CARGO_HOME", home.to_str().unwrap())
}

#[test]
fn a_program_is_compared_with_its_release_on_the_working_trees_dependencies() {
    let (project, uses_dep) = (with_registry(), "[dependencies]\ndep = \"1\"\n");
    publish(&project, "dep", "1.0.0", "", ("lib.rs", "pub const KIB: usize = 1;"));
    publish(&project, "app", "0.0.9", uses_dep, ("main.rs", &program("dep::KIB")));
    project.write("Cargo.toml", &manifest("app", uses_dep)).write("src/main.rs", &program("dep::KIB + 7"));
    project.run("cargo", &["generate-lockfile"]).exits(0);
    publish(&project, "dep", "1.1.0", "", ("lib.rs", "pub const KIB: usize = 30;"));

    let run = project.gate(&["--baseline-version", "0.0.9"]).exits(1).says("the published version 0.0.9");
    assert_eq!(kib_of(&run, "app::work"), [1, 8]);
    let again = project.gate(&["--baseline-version", "v0.0.9"]).exits(1);
    assert!(!again.stderr.contains("Fetching") && !again.stderr.contains("Compiling"), "{}", again.stderr);
    project.frame_diff(&["explain", "work", "--baseline-version=0.0.9"]).exits(0).says("was `[u8; 1024]`");

    project.gate(&["--baseline-version", "0.0.8"]).exits(2).says("cannot be fetched");
    project.gate(&["--baseline-version", "latest"]).exits(2).says("all three numbers");
}

#[test]
fn a_library_gets_the_profile_that_publishing_dropped() {
    let project = with_registry();
    publish(&project, "codec", "0.1.0", "", ("lib.rs", &work(1)));
    let settings = "[package.metadata.frame-diff]\nbaseline-version = \"0.1.0\"\nprofile = \"small\"\n";
    let profile = "[profile.small]\ninherits = \"release\"\nopt-level = \"s\"\n";
    project
        .write("Cargo.toml", &format!("[workspace]\nresolver = \"2\"\nmembers = [\"codec\"]\n{profile}"))
        .write("codec/Cargo.toml", &manifest("codec", settings))
        .write("codec/src/lib.rs", &work(1));
    project.gate(&[]).exits(0);
    project.write("codec/src/lib.rs", &work(8));
    assert_eq!(kib_of(&project.gate(&[]).exits(1), "codec::work"), [1, 8]);
}
