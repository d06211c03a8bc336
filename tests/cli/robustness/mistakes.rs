//! A slip in a command or a manifest loses no file, and turns off no limit in silence.

use crate::inputs::{Pair, program, resize};
use crate::support::{Project, manifest};

#[test]
fn no_report_replaces_a_file_that_was_given() {
    let pair = Pair::of(&[("app::f", 8)], &[("app::f", 16)]);
    pair.compare(&["--format", "json=result.json"]).exits(0);
    pair.0
        .write("limits.toml", "")
        .write("app.folded", "app::f 1\n")
        .write("folder/a.su", "a.c:1:1:f\t8\tstatic\n");
    for (command, file) in [
        ("compare base.json new.json --format json=base.json", "base.json"),
        ("compare base.json new.json --output folder/../new.json", "new.json"),
        ("compare base.json new.json --config-file limits.toml -o limits.toml", "limits.toml"),
        ("compare base.json new.json --weights app.folded -o app.folded", "app.folded"),
        ("report result.json --format markdown=./result.json", "result.json"),
        ("show folder -o folder/a.su", "folder/a.su"),
        ("save new.json --format classic=new.json", "new.json"),
    ] {
        let before = pair.0.read(file);
        pair.0.frame_diff(&Vec::from_iter(command.split(' '))).exits(2).says("is an input");
        assert_eq!(pair.0.read(file), before, "{command}");
    }
    // An earlier report beside the inputs is none of them.
    for _ in 0..2 {
        pair.0.frame_diff(&["show", "folder", "-o", "folder/report.txt"]).exits(0);
    }
}

#[test]
fn no_report_replaces_a_file_that_the_project_names() {
    let project = Project::program(&program(1));
    for _ in 0..2 {
        project.frame_diff(&["save", "--output", "base.json"]).exits(0);
    }
    project.append("Cargo.toml", "[package.metadata.frame-diff]\nbaseline = 'base.json'");
    let binary = format!("target/release/app{}", std::env::consts::EXE_SUFFIX);
    for file in ["base.json", "Cargo.toml", &binary] {
        let before = std::fs::read(project.path(file)).unwrap();
        project.frame_diff(&["--format", &format!("json={file}")]).exits(2).says("is an input");
        assert!(std::fs::read(project.path(file)).unwrap() == before, "{file}");
    }
}

#[test]
fn a_table_of_settings_that_is_misspelt_or_misplaced_is_an_error() {
    let project = Project::program(&program(1));
    resize(&project, 2);
    for table in [
        "package.metadata.framediff",
        "package.metadata.Frame-Diff",
        "package.metadata.frame-dif",
        "package.metadata.cargo_frame_diff",
        "package.Metadata.frame-diff",
        "package.frame-diff",
        "workspace.metadata.frames-diff",
        "metadata.frame-diff",
        "frame-diff",
    ] {
        project.write("Cargo.toml", &manifest("app", &format!("[{table}]\nmax-growth = 8")));
        project.gate(&[]).exits(2).says(&format!("`[{table}]` is not read")).says(".metadata.frame-diff]`");
    }
    let others = "[package.metadata.frame-pointer]\nmax-growth = 8\n[features]\nframe-diff = []";
    project.write("Cargo.toml", &manifest("app", others)).gate(&["--max-avg-growth=off"]).exits(0);
}

#[test]
fn a_tolerance_that_outdoes_max_growth_is_a_warning() {
    for (grown, flags, is_warned_of) in [
        (8, &["--tolerance=512", "--max-growth=256"][..], true),
        (8, &["--tolerance=256", "--max-growth=256"], false),
        (8, &["--tolerance=512", "--max-growth=off"], false),
        (3000, &["--tolerance=4KiB"], true),
        (1000, &["--tolerance=4KiB"], false),
    ] {
        let pair = Pair::of(&[("app::f", 8)], &[("app::f", grown)]);
        let warnings =
            pair.gate(&[flags, &["--max-avg-growth=off"]].concat()).exits(0).json()["warnings"].to_string();
        assert_eq!(warnings.contains("is above max-growth"), is_warned_of, "{flags:?}: {warnings}");
    }
}
