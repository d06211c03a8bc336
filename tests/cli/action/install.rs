//! A machine without the tool.

use std::fs;
use std::path::Path;

use super::job::Job;
use crate::support::TOOL;

/// Notes each `cargo install`, and answers it with the tool that is already built.
fn stand_in_cargo() -> String {
    format!(
        r#"#!/bin/sh
[ "$1" = install ] || exec '{cargo}' "$@"
echo "$PWD $*" >>"$0.log"
while [ "$1" != --root ]; do shift; done
mkdir -p "$2/bin"
ln -s '{TOOL}' "$2/bin/"
"#,
        cargo = env!("CARGO")
    )
}

#[test]
fn the_tool_is_installed_from_the_actions_own_sources_and_then_cached() {
    let mut job = Job::pull_request(5);
    job.remote.write("../bin/cargo", &stand_in_cargo()).run("chmod", &["+x", "../bin/cargo"]).exits(0);
    job.programs.retain(|folder| !folder.join("cargo-frame-diff").exists());
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().to_owned();
    job.programs.splice(0..0, [job.place("bin"), toolchain]);

    job.run(&[]).ends(1, "fail");
    job.run(&[]).ends(1, "fail");
    let installs = fs::read_to_string(job.place("bin/cargo.log")).unwrap();
    assert_eq!(installs.lines().count(), 1, "{installs}");
    assert!(
        installs.starts_with(concat!(env!("CARGO_MANIFEST_DIR"), " install --locked --path . ")),
        "{installs}"
    );
}
