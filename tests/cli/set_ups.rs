//! Ways to set up rustup, cargo and git under which both sides must still be built alike.

use std::path::Path;

use crate::inputs::{kib_of, program, resize};
use crate::support::{Project, Run, TOOL, skipped_even_in_ci};

const WIDE: &str = "if cfg!(wide) { 3 } else { 1 }";

/// A rustup of its own with the toolchains `narrow`, the default, and `wide`. They are the running one, but
/// the compiler of `wide` adds `--cfg=wide`.
#[cfg(unix)]
fn with_two_toolchains(project: Project) -> Option<Project> {
    if project.command("rustup").arg("--version").output().is_err() {
        skipped_even_in_ci("rustup");
        return None;
    }
    let sysroot = project.run("rustc", &["--print=sysroot"]).exits(0).stdout;
    let home = project.path("../rustup");
    for (name, flag) in [("narrow", ""), ("wide", "--cfg=wide")] {
        for (tool, flag) in [("cargo", ""), ("rustc", flag)] {
            let file = format!("../rustup/toolchains/{name}/bin/{tool}");
            let real = format!("'{}/bin/{tool}' {flag} \"$@\"", sysroot.trim());
            // Cargo and the gate tell compilers apart by their versions.
            let version = format!("{real} | sed 's/^rustc .*/& {name}/'");
            project.write(&file, &format!("#!/bin/sh\n[ \"$1\" = -vV ] || exec {real}\n{version}\n"));
            project.run("chmod", &["+x", &file]).exits(0);
        }
    }
    project.write("../rustup/settings.toml", "version = '12'\ndefault_toolchain = 'narrow'\n");
    Some(project.with_env("RUSTUP_HOME", home.to_str().unwrap()))
}

#[test]
#[cfg(unix)]
fn a_toolchain_that_no_commit_names_builds_both_sides() {
    let file = "[toolchain]\nchannel = 'narrow'\n";
    for chosen_by in ["override", "override and a new file", "ignored file", "variable and a new file"] {
        let Some(project) = with_two_toolchains(Project::program(&program(WIDE))) else { return };
        project.edit("src/main.rs", "if", "7 + if");
        // As the Action runs it: not through cargo, which rustup would hand its choice to.
        let without_cargo = |program| {
            let mut command = project.command(program);
            command.env_remove("CARGO").env_remove("RUSTUP_TOOLCHAIN").env_remove("RUSTUP_TOOLCHAIN_SOURCE");
            command
        };
        let mut gate = without_cargo(TOOL);
        match chosen_by.split(' ').next().unwrap() {
            "override" => drop(Run::of(without_cargo("rustup").args(["override", "set", "wide"])).exits(0)),
            "variable" => drop(gate.env("RUSTUP_TOOLCHAIN", "wide")),
            _ => drop(
                project
                    .append(".gitignore", "rust-*")
                    .write("rust-toolchain.toml", &file.replace("narrow", "wide")),
            ),
        }
        if chosen_by.ends_with("new file") {
            project.write("rust-toolchain.toml", file).git(&["add", "--all"]);
        }
        assert_eq!(kib_of(&Run::of(gate.arg("--format=json")), "app::work"), [3, 10], "{chosen_by}");
    }
}

#[test]
#[cfg(unix)]
fn a_change_of_the_toolchain_file_is_a_change_like_any_other() {
    let Some(project) = with_two_toolchains(Project::program(&program(WIDE))) else { return };
    project.write("rust-toolchain.toml", "[toolchain]\nchannel = 'wide'\n").git(&["add", "--all"]);
    let path = std::env::var_os("PATH").unwrap();
    let folders =
        Path::new(TOOL).parent().map(Path::to_owned).into_iter().chain(std::env::split_paths(&path));
    let mut cargo = project.command("cargo");
    cargo.env_remove("CARGO").env_remove("RUSTUP_TOOLCHAIN").env_remove("RUSTUP_TOOLCHAIN_SOURCE");
    cargo.env("PATH", std::env::join_paths(folders).unwrap()).args(["frame-diff", "--format=json"]);
    assert_eq!(kib_of(&Run::of(&mut cargo), "app::work"), [1, 3]);
}

fn cargo_reads_includes() -> bool {
    let project = Project::program("fn main() {}");
    project.write(".cargo/config.toml", "include = ['missing.toml']");
    let reads = project.run("cargo", &["metadata", "--no-deps"]).status != Some(0);
    if !reads {
        skipped_even_in_ci("a cargo that reads `include`");
    }
    reads
}

#[test]
fn included_config_that_no_commit_holds_serves_both_sides_as_it_is_now() {
    if !cargo_reads_includes() {
        return;
    }
    for (config, include, included) in [
        (".cargo/config.toml", "{ path = 'own/local.toml', optional = true }", ".cargo/own/local.toml"),
        (".cargo/config.toml", "'../../shared.toml'", "../shared.toml"),
        ("../.cargo/config.toml", "'outer.toml'", "../.cargo/outer.toml"),
    ] {
        let project = Project::program(&program(WIDE));
        project.append(".gitignore", "own/").write(config, &format!("include = [{include}]")).commit();
        project.write(included, "").edit("src/main.rs", "if", "7 + if");
        assert_eq!(kib_of(&project.gate(&[]), "app::work"), [1, 8], "{included}");
        let deeper = included.replace(".toml", "-deeper.toml");
        project.write(&deeper, "build.rustflags = ['--cfg=wide']");
        project.write(included, &format!("include = [{:?}]", Path::new(&deeper).file_name().unwrap()));
        assert_eq!(kib_of(&project.gate(&[]), "app::work"), [3, 10], "{included}");
    }
}

#[test]
fn included_flags_are_kept_in_cargos_order_when_one_is_overridden() {
    if !cargo_reads_includes() {
        return;
    }
    // Of two such flags the later counts, and the including file's come last.
    let project = Project::program(&program(format!("{WIDE} + 4 * cfg!(debug_assertions) as usize")));
    project
        .write(".cargo/config.toml", "include = ['a.toml', 'b.toml']\nbuild.rustflags = ['-Cstrip=symbols']")
        .write(".cargo/a.toml", "build.rustflags = ['--cfg=wide', '-Cdebug-assertions=off']")
        .write(".cargo/b.toml", "build.rustflags = ['-Cdebug-assertions=on']")
        .commit();
    assert_eq!(kib_of(&resize(&project, 20).gate(&[]).exits(1).says("strip"), "app::work"), [7, 20]);
}

#[test]
fn stripping_is_undone_whatever_tables_the_profile_has_for_packages() {
    for (file, tables) in [
        ("Cargo.toml", "[profile.release]\nstrip = true\n[profile.release.package.app]\nopt-level = 2"),
        ("Cargo.toml", "[profile.release.package.app]\nstrip = true"),
        ("Cargo.toml", "[profile.small.package.'app@0.1']\nstrip = 'symbols'"),
        (".cargo/config.toml", "[profile.release.package.app]\nstrip = true"),
    ] {
        let project = Project::program(&program(1));
        project.append("Cargo.toml", "[profile.small]\ninherits = 'release'").write(".cargo/config.toml", "");
        let run = resize(project.append(file, tables).commit(), 8).gate(&["--profile=small"]);
        assert_eq!(kib_of(&run.exits(1).says("strip"), "app::work"), [1, 8], "{tables}");
    }
}

#[test]
fn refs_in_a_reftable_reach_the_baselines_build_script() {
    for by_variable in [false, true] {
        let mut project = Project::empty();
        if project.run("git", &["init", "--quiet", "--initial-branch=main", "--ref-format=reftable"]).status
            != Some(0)
        {
            return skipped_even_in_ci("git 2.45");
        }
        if by_variable {
            project = project.with_env("GIT_DEFAULT_REF_FORMAT", "reftable");
        }
        project.write("../gitconfig", "[init]\ndefaultRefFormat = reftable\n").write(".gitignore", "target/");
        let script = r#"fn main() {
            let tag = std::process::Command::new("git").args(["describe", "--tags"]).output().unwrap();
            assert_eq!(tag.stdout, b"v1\n", "{tag:?}");
        }"#;
        project.write("Cargo.toml", &crate::support::manifest("app", "")).write("build.rs", script);
        resize(&project, 1).commit().git(&["tag", "--annotate", "--message=first", "v1"]);
        assert_eq!(kib_of(&resize(&project, 8).gate(&[]).exits(1), "app::work"), [1, 8]);
    }
}
